"""What a shell command plainly does. It catches mistakes; the `file` oracle catches the rest."""

import os
import re
import shlex
from collections.abc import Iterator
from itertools import pairwise

_HEREDOC = re.compile(r"(<<-?\s*(['\"]?)(\w+)\2[^\n]*)\n.*?\n\s*\3(?=\n|\Z)", re.DOTALL)
_SUBSTITUTION = re.compile(r"\$\(([^()]*)\)")
_SEPARATORS = frozenset(";&|()\n`")
_REDIRECT = re.compile(r"&?>[>|]?")
_ASSIGNMENT = re.compile(r"\w+=")
_SHELLS = {"sh", "bash", "zsh", "dash", "eval"}
_WRAPPERS = {"sudo", "env", "command", "exec", "time", "nohup", "do", "then", "else", "if", "{"}
_READERS = {"cat", "cd", "diff", "echo", "grep", "head", "ls", "nl", "pwd", "rg", "tail", "wc"}
_GIT_READERS = {"status", "diff", "log", "show", "blame", "grep", "ls-files", "rev-parse"}
_REMOVERS = {"rm", "unlink", "rmdir", "mv"}
_WRITERS = {"tee", "truncate", "shred"}
_COPIERS = {"cp", "mv", "ln", "install"}
_RULINGS = {"rule", "approve", "grant", "cancel", "dismiss", "dispute", "prune", "token"}
_HOOK_CHANGES = {"install", "uninstall", "reset", "trust"}


def commands(script: str, depth: int = 0) -> Iterator[list[str]]:
    """Each simple command's words, those inside `sh -c` and `$(…)` too."""
    script = _HEREDOC.sub(r"\1", script).replace("\\\n", " ")
    lexer = shlex.shlex(script, posix=True, punctuation_chars=";&|()<>\n`")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    try:
        tokens = list(lexer)
    except ValueError:
        tokens = re.findall(r"[;&|\n]+|[^\s;&|]+", script)
    words: list[str] = []
    for token in [*tokens, ";"]:
        if not token or not _SEPARATORS.issuperset(token):
            if words or not (token in _WRAPPERS or _ASSIGNMENT.match(token)):
                words.append(token)
        elif words:
            yield words
            inner = [found for word in words for found in _SUBSTITUTION.findall(word)]
            if os.path.basename(words[0]) in _SHELLS:
                inner += [word for word in words[1:] if " " in word]
            for nested in inner if depth < 4 else ():
                yield from commands(nested, depth + 1)
            words = []


def _redirected(words: list[str]) -> list[str]:
    return [to for word, to in pairwise(words) if _REDIRECT.fullmatch(word) and to != "/dev/null"]


def only_reads(script: str) -> bool:
    def reads(words: list[str]) -> bool:
        if words[0] == "git":
            return not _GIT_READERS.isdisjoint(words[1:2])
        return words[0] in _READERS or (words[:2] == ["sed", "-n"] and not _in_place(words))

    return all(reads(words) and not _redirected(words) for words in commands(script))


def _in_place(words: list[str]) -> bool:
    return any(re.match(r"-[Enprsz]*i|--in-place", word) for word in words[1:])


def written(script: str) -> Iterator[tuple[str, bool]]:
    """The paths that it changes, and whether all that is below each goes with it."""
    folder = ""
    for words in commands(script):
        name = os.path.basename(words[0])
        own = next((n for n, word in enumerate(words) if word[:1] in ("<", ">")), len(words))
        paths = [word for word in words[1:own] if not word.startswith("-")]
        found = [(path, False) for path in _redirected(words)]
        if name == "cd" and paths:
            folder = os.path.join(folder, os.path.expanduser(paths[0]))
        if name in _COPIERS and paths:
            *paths, to = paths
            found += [(to, False), *((os.path.join(to, os.path.basename(p)), False) for p in paths)]
        if name in ("sed", "perl") and _in_place(words):
            found += [(path, False) for path in paths[1:]]
        elif name in _REMOVERS | _WRITERS:
            found += [(path, name in _REMOVERS) for path in paths]
        for path, whole in found:
            yield os.path.join(folder, os.path.expanduser(path)), whole


def operator_command(script: str) -> str | None:
    """The first `donegate` command in it that is a person's to run."""
    for words in commands(script):
        names = [os.path.basename(word).removesuffix(".exe") for word in words]
        if "donegate" not in names or words[0] in _READERS or "--help" in words:
            continue
        rest = words[names.index("donegate") + 1 :]
        verb, second, *_ = [*(rest[2:] if rest[:1] in (["--config"], ["-c"]) else rest), "", ""]
        if verb in _RULINGS:
            return f"donegate {verb}"
        if verb == "hook" and second in _HOOK_CHANGES:
            return f"donegate hook {second}"
    return None
