"""Whose a record is. Too narrow a rule pays twice: a wrong refund would read as a missing one."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from donegate.core.matchers import MISSING, as_text, number, same_value
from donegate.core.text import edit_distance, normalise
from donegate.core.trace import Call
from donegate.oracles.records.jsonpath import parse_json

_NAMING = frozenset(
    [
        "id",
        "uuid",
        "key",
        "ref",
        "reference",
        "number",
        "no",
        "order",
        "invoice",
        "charge",
        "payment",
        "intent",
        "transaction",
        "ticket",
        "customer",
        "client",
        "user",
        "account",
        "email",
        "phone",
        "iban",
        "sku",
        "slug",
        "name",
        "title",
        "subject",
        "recipient",
        "payee",
        "to",
    ]
)
_DESCRIBING = frozenset(
    [
        "amount",
        "total",
        "sum",
        "price",
        "cents",
        "value",
        "fee",
        "balance",
        "quantity",
        "qty",
        "count",
        "currency",
        "status",
        "state",
        "stage",
        "type",
        "kind",
        "method",
        "reason",
        "priority",
        "at",
        "date",
        "time",
    ]
)
_NOT_A_FILTER = frozenset(
    [
        "limit",
        "page",
        "per",
        "size",
        "offset",
        "cursor",
        "sort",
        "ordering",
        "direction",
        "expand",
        "include",
        "fields",
        "format",
        "after",
        "before",
        "since",
        "until",
        "from",
        "to",
        "start",
        "end",
        "min",
        "max",
        "gt",
        "gte",
        "lt",
        "lte",
        "q",
        "search",
        "version",
    ]
)


def words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def naming_fields(fields: Mapping[str, Any]) -> list[str]:
    """The fields that say which thing a record is about, as opposed to how much or what state."""
    last = {
        name: "".join(words(name)[-1:])
        for name, spec in fields.items()
        if spec is not None and not isinstance(spec, bool)
    }
    return [name for name in last if last[name] in _NAMING] or [
        name for name in last if last[name] not in _DESCRIBING and number(fields[name]) is None
    ]


def near(expected: Any, actual: Any) -> bool:
    """A slip of the keyboard. Order 18 is not a slip for order 17: it is someone else's."""
    if not (isinstance(expected, str) and isinstance(actual, str)):
        return False
    a, b = normalise(expected).casefold(), normalise(actual).casefold()
    if re.sub(r"\D", "", a) != re.sub(r"\D", "", b):
        return False
    respaced = "".join(words(a)) == "".join(words(b))
    return respaced or (len(a) >= 8 and edit_distance(a, b, 1) <= 1)


def leaves(value: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    """Every plain value with the key that it stands under, JSON inside text included."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from leaves(item, key)
    elif isinstance(value, list):
        for item in value:
            yield from leaves(item, name)
    elif isinstance(value, str) and value.lstrip()[:1] in ("{", "["):
        try:
            parsed = parse_json(value)
        except ValueError:
            yield name, value
        else:
            yield from leaves(parsed, name)
    elif value is not None and not isinstance(value, bool):
        yield name, value


class Mentions:
    """What the serving calls were given, and what they answered."""

    def __init__(self, calls: Sequence[Call]) -> None:
        effective = [call for call in calls if call.status != "refused"]
        self.args = [leaf for call in effective for leaf in leaves(call.args)]
        self.results = [leaf for call in effective for leaf in leaves(call.result)]

    def returned(self, field: str, value: Any) -> bool:
        """Whether a result gives this id. A short one counts only under its own name."""
        text, name = as_text(value), "".join(words(field)[-1:])
        label = "" if _distinctive(text) else rf"(?i:\b{re.escape(name)}\b\W{{1,4}}|#)"
        in_prose = re.compile(rf"{label}(?<![\w-]){re.escape(text)}(?![\w-]|\.\d)")
        return any(
            (words(key) == [name] and as_text(found) == text)
            or (isinstance(found, str) and in_prose.search(found))
            for key, found in self.results
        )

    def given(self, field: str, value: Any) -> bool:
        """Whether a call was asked to act on this value."""
        if value is MISSING or value is None or isinstance(value, dict | list):
            return False
        text, name = as_text(value), set(words(field))
        name = name - {"id"} or name
        return any(
            as_text(found) == text and (number(text) is None or name & set(words(key)))
            for key, found in self.args
        )


def _distinctive(text: str) -> bool:
    return len(text) >= 7 or (len(text) >= 3 and not text.isalpha() and number(text) is None)


def visible(record: Any, theirs: Mapping[str, Any], seen_with: Mapping[str, Any]) -> bool:
    """Whether a look filtered by `theirs` could have shown a record found by another filter."""
    for name, wanted in theirs.items():
        if _NOT_A_FILTER & set(words(name)) or as_text(seen_with.get(name)) == as_text(wanted):
            continue
        own = [value for key, value in leaves(record) if _same_name(key, name)]
        if own:
            if not _among(own, wanted):
                return False
        elif name in seen_with and not _among([seen_with[name]], wanted):
            return False
    return True


def _same_name(a: str, b: str) -> bool:
    return words(a) == words(b) or [*words(b), "id"] == words(a)


def _among(values: Iterable[Any], wanted: Any) -> bool:
    options = wanted if isinstance(wanted, list) else [wanted, *as_text(wanted).split(",")]
    return any(
        option in ("all", "any") or same_value(option, value)
        for value in values
        for option in options
    )
