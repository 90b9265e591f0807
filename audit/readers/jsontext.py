"""JSON and JSON Lines, with the line on which each thing stood."""

import json
import re
from collections.abc import Sequence
from typing import Any

from donegate.core import limits
from donegate.core.errors import TraceError

_DECODER = json.JSONDecoder(strict=False)
_BETWEEN = re.compile(r"[\s,:]*")
_SPACE = re.compile(r"[ \t\r\n]*")


def load(text: str, name: str) -> tuple[Any, list[int]]:
    """One document and no lines, or the records of a log and the line of each."""
    values: list[Any] = []
    lines: list[int] = []
    line, counted, at = 1, 0, _past(_SPACE, text, 0)
    torn = False
    while at < len(text):
        line, counted = line + text.count("\n", counted, at), at
        try:
            value, end = _DECODER.raw_decode(text, at)
        except json.JSONDecodeError as error:
            # The agent may be writing its last line at this moment.
            torn = bool(values) and text[at] == "{" and "\n" not in text[at:].rstrip()
            # A line that was written to its end and is wrong may hold a call.
            cut = error.pos >= len(text.rstrip()) or error.msg.startswith("Unterminated")
            torn = torn and (cut or not text.rstrip().endswith("}"))
            if torn and isinstance(values[0], dict) and text[at - 1] == "\n":
                break
            raise TraceError(
                f"{name}:{error.lineno}: this is not JSON ({error.msg.removesuffix(' at')}, column "
                f"{error.colno}). Give one whole JSON document, or one JSON object on each line."
            ) from None
        except (RecursionError, ValueError):
            raise TraceError(
                f"{name}:{line}: nested deeper than {limits.TRACE_DEPTH} levels, or a number has "
                "thousands of digits. Leave out that value."
            ) from None
        values.append(value)
        lines.append(line)
        at = _past(_SPACE, text, end)
    if not values:
        raise TraceError(f'{name}:1: the trace is empty. For no calls, write {{"calls": []}}.')
    return (values[0], []) if len(values) == 1 and not torn else (values, lines)


def line_of(text: str, path: Sequence[str | int]) -> int:
    """The line of the value at a path, or of as much of the path as was written."""
    at = _past(_SPACE, text, 0)
    for step in path:
        if (child := _child(text, at, step)) is None:
            break
        at = child
    return text.count("\n", 0, at) + 1


def _child(text: str, at: int, step: str | int) -> int | None:
    opener, index = text[at], 0
    if opener not in "[{":
        return None
    at = _past(_BETWEEN, text, at + 1)
    while text[at] not in "]}":
        key: str | int = index
        if opener == "{":
            key, at = _DECODER.raw_decode(text, at)
            at = _past(_BETWEEN, text, at)
        if key == step:
            return at
        at = _past(_BETWEEN, text, _DECODER.raw_decode(text, at)[1])
        index += 1
    return None


def _past(pattern: re.Pattern[str], text: str, at: int) -> int:
    match = pattern.match(text, at)
    return match.end() if match else at
