"""iCalendar's lines and components.

`icalendar.Calendar` is not used to read them: it keeps one document's custom zones for the next,
and it evaluates their rules in this process, where nothing can stop it.
"""

import re
from dataclasses import dataclass, field
from datetime import date, datetime

_FOLD = re.compile(rb"\r*\n[ \t]|\r[ \t]")
_LINE = re.compile(r'([\w.-]++)((?:;(?:"[^"]*+"|[^:"])*+)?+):(.*)', re.DOTALL)
_PARAMETER = re.compile(r';([\w-]+)=((?:"[^"]*+"|[^;"])*+)')
_ESCAPE = re.compile(r"\\([nN,;:\\\"])")
_TIME = re.compile(r"\d{4}-?\d\d-?\d\d(T\d\d:?\d\d(:?\d\d)?(Z|[+-]\d\d:?\d\d)?)?")
_DEPTH = 20


@dataclass(frozen=True)
class Property:
    value: str
    parameters: str = ""

    def parameter(self, name: str) -> str:
        found = (v for key, v in _PARAMETER.findall(self.parameters) if key.upper() == name)
        return str(next(found, "")).replace('"', "").strip()


@dataclass
class Component:
    name: str
    properties: dict[str, list[Property]] = field(default_factory=dict)
    children: list["Component"] = field(default_factory=list)

    def all(self, name: str) -> list[Property]:
        return self.properties.get(name, [])

    def first(self, name: str) -> Property | None:
        return next(iter(self.all(name)), None)

    def text(self, name: str) -> str:
        value = found.value.strip() if (found := self.first(name)) else ""
        return _ESCAPE.sub(lambda m: "\n" if m[1] in "nN" else m[1], value)


def parse(data: bytes) -> list[Component]:
    """The calendars in a document. ValueError says what it is, if it is not whole calendars."""
    if data[:2] in (b"\xff\xfe", b"\xfe\xff"):
        data = data.decode("utf-16", "replace").encode()
    # Before decoding: some writers fold in the middle of a character.
    data = _FOLD.sub(b"", data.removeprefix(b"\xef\xbb\xbf").lstrip())
    if data[:15].upper() != b"BEGIN:VCALENDAR":
        raise ValueError("a web page, perhaps a login" if data[:1] == b"<" else "not a calendar")
    stack = [root := Component("")]
    for raw in data.splitlines():
        try:
            line = _LINE.match(raw.decode())
        except UnicodeDecodeError:
            line = _LINE.match(raw.decode("cp1252", "replace"))
        if line is None:
            continue
        name = line[1].upper()
        if name == "BEGIN":
            stack.append(Component(line[3].strip().upper()))
            stack[-2].children.append(stack[-1])
            misplaced = stack[-1].name == "VEVENT" and len(stack) != 3
            if misplaced or len(stack) > _DEPTH:
                raise ValueError("a damaged calendar")
        elif name == "END":
            if len(stack) == 1 or not line[3].strip().upper().startswith(stack.pop().name):
                raise ValueError("a calendar that is damaged or cut short")
        else:
            stack[-1].properties.setdefault(name, []).append(Property(line[3], line[2]))
    # The events that were cut off would pass for deleted.
    if len(stack) > 1:
        raise ValueError("a calendar that is cut short")
    return root.children


def parse_time(text: str) -> date | datetime:
    text = text.strip().upper()
    if not _TIME.fullmatch(text):
        raise ValueError("not a time")
    return datetime.fromisoformat(text) if "T" in text else date.fromisoformat(text)
