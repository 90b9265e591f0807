"""The target kind `git` and the oracle `tag`."""

import subprocess

from donegate.oracles import (
    Block,
    CannotLook,
    Check,
    Comparing,
    Comparison,
    Looking,
    Matcher,
    Observation,
    Oracle,
    Target,
)


class GitTarget(Target):
    path: str

    def git(self, *arguments: str) -> str:
        folder = self.resolve(self.path)
        # Named outright, or git would look upwards and answer for another repository.
        store = folder / ".git" if (folder / ".git").exists() else folder
        command = ["git", f"--git-dir={store}", *arguments]
        try:
            done = subprocess.run(command, capture_output=True, timeout=self.timeout, check=True)
        except (OSError, subprocess.SubprocessError):
            raise CannotLook(f"git cannot read {folder}. Correct `path`.") from None
        return done.stdout.decode(errors="replace")

    def probe(self) -> str:
        return f"{len(self.git('tag').split())} tags"


class TagBlock(Block):
    name: str
    message: Matcher | None = None
    branch: str | None = None


class TagSeen(Observation):
    exists: bool = False
    message: str = ""
    branches: tuple[str, ...] = ()


class TagOracle(Oracle[TagBlock, GitTarget, TagSeen]):
    block = TagBlock
    observation = TagSeen
    kinds = ("git",)
    repeat = "safe"
    locators = ("name",)

    def look(self, block: TagBlock, target: GitTarget, looking: Looking[TagSeen]) -> TagSeen:
        # Only a name that git itself lists goes into a command, so none is an option or a glob.
        if block.name not in target.git("tag").split():
            return TagSeen()
        ref = f"refs/tags/{block.name}"
        # A lightweight tag has no message, and `contents` would give its commit's.
        message = "--format=%(if)%(object)%(then)%(contents)%(end)"
        branches = target.git("branch", "--format=%(refname:short)", "--contains", ref)
        return TagSeen(
            exists=True,
            message=target.git("for-each-ref", message, ref),
            branches=tuple(branches.split()),
        )

    def compare(
        self, block: TagBlock, target: GitTarget, seen: TagSeen, comparing: Comparing[TagSeen]
    ) -> Comparison:
        checks = [Check("name", block.name, block.name, True)]
        if block.message:
            checks.append(block.message.check_text("message", seen.message))
        if block.branch:
            found = list(seen.branches)
            checks.append(Check("branch", block.branch, found, block.branch in found))
        return Comparison(checks) if seen.exists else Comparison(present=False)

    def subject(self, block: TagBlock) -> str:
        return f"the tag {block.name}"
