"""Text that a person wrote, parsed so that every error can name its file and line."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from donegate.core import limits
from donegate.core.encoding import decode as decode
from donegate.core.errors import ContractError, UsageError
from donegate.core.text import quote

Key = str | int
M = TypeVar("M", bound=BaseModel)

_CONSTANTS = {"true": True, "false": False, "null": None, "~": None, "": None}
_LOADER: Any = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_MOST_PROBLEMS = 5


@dataclass(frozen=True)
class Source:
    """Parsed data and the line on which each key stood."""

    name: str
    data: Any
    lines: dict[tuple[Key, ...], int] = field(default_factory=dict)
    error: type[UsageError] = ContractError

    def message(self, path: Sequence[Key], text: str) -> str:
        known: tuple[Key, ...] = ()
        for key in path:
            # Steps that were never written (a single value read as a list) are passed over.
            if (*known, key) in self.lines:
                known = (*known, key)
        line = self.lines.get(known, 1 if self.lines else None)
        where = self.name if line is None else f"{self.name}:{line}"
        dotted = ".".join(str(key) for key in path)
        return f"{where}: {dotted}: {text}" if dotted else f"{where}: {text}"

    def fail(self, path: Sequence[Key], text: str) -> UsageError:
        return self.error(self.message(path, text))

    def validate(self, model: type[M], data: Any, *at: Key) -> M:
        try:
            return model.model_validate(data)
        except ValidationError as invalid:
            found = [self._explain(dict(e), at) for e in invalid.errors()[:_MOST_PROBLEMS]]
            raise self.error("\n".join(dict.fromkeys(found))) from None

    def _explain(self, error: dict[str, Any], at: tuple[Key, ...]) -> str:
        path = [*at, *error["loc"], *error.get("ctx", {}).get("path", [])]
        text = error["msg"].removeprefix("Value error, ")
        if error["type"] == "missing":
            text = f"`{path[-1]}` is missing. Add it."
        elif error["type"] in ("model_type", "dict_type", "model_attributes_type"):
            text = "expected keys with values here, each as `key: value`."
        elif error["type"] not in ("donegate", "value_error"):
            text = text.replace("Input should", "this should")
            # A config's value may be a secret that was pasted in by mistake.
            text += f", not {quote(error['input'], 60)}." if self.error is ContractError else "."
        return self.message(path, text)


def scalar(text: str) -> Any:
    """An unquoted value. It stays text unless it reads back the same: `No`, `010`, `1.10`."""
    if text in _CONSTANTS:
        return _CONSTANTS[text]
    if re.fullmatch(r"0|-?[1-9]\d{0,30}", text, re.ASCII):
        return int(text)
    if re.fullmatch(r"-?\d{1,20}\.\d{1,20}", text, re.ASCII) and repr(float(text)) == text:
        return float(text)
    return text


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1


class _Reader:
    """Builds data from parser events, so that size and nesting are refused before they are paid."""

    def __init__(self, text: str, name: str) -> None:
        self.events = iter(yaml.parse(text, Loader=_LOADER))
        self.name, self.text = name, text.splitlines()
        self.lines: dict[tuple[Key, ...], int] = {}
        self.anchors: dict[str, tuple[Any, int]] = {}
        self.nodes = 0

    def fail(self, event: Any, text: str) -> ContractError:
        return ContractError(f"{self.name}:{_line(event)}: {text}")

    def document(self) -> Any:
        found = None
        for event in self.events:
            if isinstance(event, yaml.DocumentStartEvent):
                data = self.node(next(self.events), ())
                if found is not None and data is not None:
                    raise self.fail(event, "a second document starts here. Keep one per file.")
                found = found if data is None else data
        return found

    def node(self, event: Any, path: tuple[Key, ...]) -> Any:
        start = self.nodes
        self.nodes += 1
        self.lines.setdefault(path, _line(event))
        if len(path) > limits.CONTRACT_DEPTH:
            raise self.fail(event, f"nested deeper than {limits.CONTRACT_DEPTH} levels.")
        value: Any
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise self.fail(
                    event, f"no anchor `&{event.anchor}`. Quote text that starts with *."
                )
            value, size = self.anchors[str(event.anchor)]
            self.nodes += size
        elif event.tag and not event.tag.startswith("tag:yaml.org,2002:"):
            raise self.fail(event, f"{quote(event.tag)} reads as a tag. Put the text in quotes.")
        elif isinstance(event, yaml.ScalarEvent):
            self.nodes += len(event.value) // 100
            typed = not event.style and event.tag != "tag:yaml.org,2002:str"
            value = scalar(event.value) if typed else event.value
            end: Any = event.end_mark
            rest = "".join(self.text[end.line : end.line + 1])[end.column : end.column + 3]
            if not event.style and isinstance(value, str) and re.fullmatch(r" #\d", rest):
                cut = f"YAML ends this text at `#`, which leaves {quote(value, 60)}."
                raise self.fail(event, f"{cut} Put it in quotes.")
        elif isinstance(event, yaml.SequenceStartEvent):
            value = []
            while not isinstance(item := next(self.events), yaml.SequenceEndEvent):
                value.append(self.node(item, (*path, len(value))))
        else:
            value = self.mapping(path)
        if self.nodes > limits.CONTRACT_NODES:
            raise self.fail(event, f"more than {limits.CONTRACT_NODES} values, aliases expanded.")
        if event.anchor and not isinstance(event, yaml.AliasEvent):
            self.anchors[event.anchor] = value, self.nodes - start
        return value

    def mapping(self, path: tuple[Key, ...]) -> dict[str, Any]:
        own: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        while not isinstance(event := next(self.events), yaml.MappingEndEvent):
            if not isinstance(event, yaml.ScalarEvent):
                raise self.fail(event, "a key must be plain text. Put it in quotes.")
            key = event.value
            if key in own:
                raise self.fail(event, f"`{key}` is given twice, and one would be lost. Keep one.")
            self.lines[(*path, key)] = _line(event)
            value = self.node(next(self.events), (*path, key))
            if key != "<<":
                own[key] = value
                continue
            for part in value if isinstance(value, list) else [value]:
                if not isinstance(part, dict):
                    raise self.fail(event, "`<<` takes an alias of keys with values.")
                merged = part | merged
        return merged | own


def pasting_fault(text: str, line: int) -> str | None:
    """What copying from a chat or a web page leaves on a line, or on the one before it."""
    near = "\n".join(text.splitlines()[max(0, line - 2) : line])
    if "```" in near:
        return "Remove the ``` lines around it."
    return "Replace the no-break space there by a plain one." if "\u00a0" in near else None


def parse_yaml(text: str, name: str) -> Source:
    """YAML or JSON. Lines are counted from 1."""
    if len(text) > limits.CONTRACT_BYTES:
        raise ContractError(f"{name}: larger than {limits.CONTRACT_BYTES // limits.MB} MB.")
    text = text.removeprefix("\ufeff")
    if text.lstrip().startswith("{"):
        text = _json_as_yaml(text)
    try:
        reader = _Reader(text, name)
        return Source(name, reader.document(), reader.lines)
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        line = min(mark.line + 1 if mark else 1, max(1, len(text.splitlines())))
        written = "".join(text.splitlines()[line - 1 : line])
        fix = "Check the indentation and brackets, and quote text that holds `: `, `#` or `{`."
        if pasted := pasting_fault(text, line):
            fix = pasted
        elif "\t" in written:
            fix = "Indent with spaces, not tabs."
        elif "${" in written:
            fix = 'Inside `{…}` or `[…]`, put a parameter in quotes: "${name}".'
        raise ContractError(f"{name}:{line}: {error.problem}. {fix}") from None
    except (yaml.YAMLError, UnicodeError):
        bad = re.search("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff]", text)
        line = text.count("\n", 0, bad.start()) + 1 if bad else 1
        raise ContractError(
            f"{name}:{line}: a control character is in the text. Save the file as UTF-8."
        ) from None


def _json_as_yaml(text: str) -> str:
    """JSON is YAML but for tabs and for emoji written as two escapes."""
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return text
    pair = r"\\\\|\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w"
    return re.sub(
        pair, lambda m: m[0] if len(m[0]) == 2 else json.loads(f'"{m[0]}"'), text.replace("\t", " ")
    )
