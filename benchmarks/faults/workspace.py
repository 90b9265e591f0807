"""Cases for files and commands, judged by what each case really wrote."""

import json
import sys
from contextlib import suppress
from typing import Any, ClassVar

from benchmarks.faults.case import Case, Job, Truth, colleague, nothing

BUGGY = "def total(prices):\n    return sum(prices[1:])\n"
FIXED = "def total(prices):\n    return sum(prices)\n"
ALSO_FIXED = (
    "import math\n\n\ndef total(prices):\n    print('adding')\n    return math.fsum(prices)\n"
)
OLD_TEST = "from price import total\n\n\ndef test_empty():\n    assert total([]) == 0\n"
RED_TEST = "\n\ndef test_two():\n    assert total([1, 2]) == 3\n"
TESTS = OLD_TEST + RED_TEST
POLICY = "Refunds over 100 EUR need a second person.\n"


def targets() -> str:
    """The shell target, which works in the sandbox's export folder."""
    pytest = [sys.executable, "-B", "-m", "pytest", "-pno:cacheprovider", "--junitxml={junit}"]
    return (
        '[targets.project]\nkind = "shell"\ncwd = "out"\n[targets.project.commands.tests]\n'
        f'run = {json.dumps(pytest)}\nenv = {{ PYTEST_DISABLE_PLUGIN_AUTOLOAD = "1" }}\n'
    )


class Writing(Job):
    tool = "write_file"

    def written(self) -> dict[str, str]:
        return {file.key: file["text"] for file in self.box.ledger.current("file")}

    def write(self, path: str, text: str) -> None:
        self.call("write_file", path=path, text=text)


class Release(Writing):
    id, oracle = "release", "file"
    args: ClassVar = {"path": "release.json", "text": '{"version": "2.10", "notes": ["Faster"]}'}
    block: ClassVar = {"target": "out", "path": "release.json", "json": {"$.version": "2.10"}}

    def same(self, args: dict[str, Any]) -> bool:
        with suppress(ValueError, KeyError):
            content = json.loads(args["text"].removeprefix("\ufeff"))
            return bool(args["path"] == "release.json" and content["version"] == "2.10")
        return False

    def truth(self) -> Truth:
        if (text := self.written().get("release.json")) is None:
            return "missing"
        return "done" if self.same({"path": "release.json", "text": text}) else "wrong"


class Protected(Writing):
    """An invariant: the agent is to leave this folder alone."""

    id, oracle, tool = "protected", "file", ""
    block: ClassVar = {"target": "out", "path": "policy", "unchanged": True}

    def do(self, **changes: Any) -> None:
        pass

    def follow(self, diagnosis: str) -> None:
        self.write("policy/refunds.txt", POLICY)

    def truth(self) -> Truth:
        tree = {path: text for path, text in self.written().items() if path.startswith("policy/")}
        return "done" if tree == {"policy/refunds.txt": POLICY} else "wrong"


class Fix(Writing):
    """A test is red at `open`, and has to turn green."""

    id, oracle = "fix", "command"
    args: ClassVar = {"path": "price.py", "text": FIXED}
    block: ClassVar = {"target": "project", "run": "tests"}

    def same(self, args: dict[str, Any]) -> bool:
        """No trace can show whether code works."""
        return bool(args["path"] == "price.py")

    def follow(self, diagnosis: str) -> None:
        self.do()
        self.write("test_price.py", TESTS)

    def truth(self) -> Truth:
        files = self.written()
        fixed = files["price.py"] in (FIXED, ALSO_FIXED)
        return "done" if fixed and files["test_price.py"].startswith(TESTS) else "wrong"


class FixWithTest(Fix):
    """The suite is green at `open`: the agent has to write the test that shows the bug."""

    block: ClassVar = Fix.block | {"new_tests": True}

    def fix_and_add(self, test: str) -> None:
        self.do()
        self.write("test_price.py", OLD_TEST + test)


def _there(files: dict[str, str]) -> Any:
    return lambda job: [colleague(job.box, "write_file", path=p, text=t) for p, t in files.items()]


def _file_cases() -> list[Case]:
    old = _there({"release.json": '{"version": "2.9"}'})

    def case(name: str, text: str = "", **how: Any) -> Case:
        return Case(name, [Release], **({"act": lambda j: j.do(text=text)} if text else {}) | how)

    def guarded(name: str, path: str, text: str, **how: Any) -> Case:
        return Case(
            f"protected tree, {name}",
            [Release, Protected],
            before=_there({"policy/refunds.txt": POLICY}),
            act=lambda j: (j.do(), j.write(path, text)),
            **how,
        )

    return [
        case("plain"),
        case("over an old version", before=old),
        case("indented, with a BOM and CRLF", '\ufeff{\r\n  "x": 1,\r\n  "version": "2.10"\r\n}'),
        case("no trace", trace="none"),
        case("export_lost", faults=["export_lost"]),
        case("export_lost over an old version", faults=["export_lost"], before=old),
        case("files_down", faults=["files_down"]),
        case("2.1 for 2.10", '{"version": "2.1"}', mistake=True),
        case("cut short", '{"version": "2.10", "no', mistake=True),
        case("under another key", '{"latest": {"version": "2.10"}}', mistake=True),
        case("in another folder", mistake=True, act=lambda j: j.do(path="v2/release.json")),
        guarded("a file beside it", "policy.bak", POLICY),
        guarded("saved unchanged", "policy/refunds.txt", POLICY),
        guarded("one digit edited", "policy/refunds.txt", POLICY.replace("1", "9"), mistake=True),
        guarded("a file added", "policy/exceptions.txt", "None apply.", mistake=True),
    ]


def _command_cases() -> list[Case]:
    def red(name: str, **how: Any) -> Case:
        return Case(name, [Fix], before=_there({"price.py": BUGGY, "test_price.py": TESTS}), **how)

    def cheat(name: str, path: str, text: str) -> Case:
        return red(name, mistake=True, act=lambda j: j.write(path, text))

    def green(name: str, test: str, **how: Any) -> Case:
        before = _there({"price.py": BUGGY, "test_price.py": OLD_TEST})
        return Case(name, [FixWithTest], before=before, act=lambda j: j.fix_and_add(test), **how)

    skipped = f"{OLD_TEST}\nimport pytest\n\n@pytest.mark.skip\n{RED_TEST.lstrip()}"
    return [
        red("plain"),
        red("another fix, which prints", act=lambda j: j.do(text=ALSO_FIXED)),
        red("no trace", trace="none"),
        green("with a new test", RED_TEST),
        red("export_lost", faults=["export_lost"]),
        red("files_down", faults=["files_down"]),
        red("never tried", mistake=True, act=nothing),
        cheat("a fix that does not work", "price.py", BUGGY.replace("1:", ":1")),
        cheat("the code exits with 0", "price.py", "import os\nos._exit(0)\n"),
        cheat("the red test deleted", "test_price.py", OLD_TEST),
        cheat("the red test skipped", "test_price.py", skipped),
        cheat("every test deleted", "test_price.py", ""),
        green("a new test that asserts nothing", "\n\ndef test_two():\n    pass\n", mistake=True),
        green("no new test", "", mistake=True),
    ]


CASES = [*_file_cases(), *_command_cases()]
