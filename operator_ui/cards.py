"""Lays a look's cards beside those from `open`, and marks the fields that differ or are wrong."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from typing import Any

from donegate.core.text import normalise

Json = dict[str, Any]
Pieces = list[tuple[str, bool]]

# Oracles cut long lists short, so from this length on an item that is not listed may be there.
_LONG_LIST = 50
_MOST_WORDS = 3_000


@dataclass
class Field:
    name: str
    pieces: Pieces
    """The value, cut into parts that differ from the other side's and parts that do not."""
    changed: bool = False
    failed: list[Json] = field(default_factory=list)
    """The mismatches that name this field."""


@dataclass
class Shown:
    title: str
    fields: list[Field]
    key: str = ""
    state: str = ""
    """`new`, `changed`, `gone`, `unchanged`, or nothing where that cannot be told."""


@dataclass
class Sides:
    before: list[Shown] = field(default_factory=list)
    after: list[Shown] = field(default_factory=list)
    others: list[Shown] = field(default_factory=list)
    """The items of a collection that are the same as at `open`."""


def _pieces(text: str, other: str) -> Pieces:
    mine, theirs = re.findall(r"\w+|\W", text), re.findall(r"\w+|\W", other)
    if len(mine) + len(theirs) > _MOST_WORDS:
        return [(text, False)]
    matcher = SequenceMatcher(None, mine, theirs)
    # Between two unrelated texts, marking the few shared words would only hide the change.
    if matcher.ratio() < 0.5:
        return [(text, False)]
    steps = matcher.get_opcodes()
    return [("".join(mine[i:j]), step != "equal") for step, i, j, _, _ in steps if j > i]


def _shown(card: Json, other: Json | None = None, state: str = "") -> Shown:
    theirs = dict(other["fields"]) if other else {}
    fields = []
    for name, value in card["fields"]:
        changed = other is not None and theirs.get(name) != value
        pieces = _pieces(str(value), str(theirs.get(name, ""))) if changed else None
        fields.append(Field(name, pieces or [(str(value), False)], changed))
    return Shown(card["title"], fields, card["key"], state)


def _named(cards: Sequence[Json]) -> dict[tuple[str, int], Json]:
    named: dict[tuple[str, int], Json] = {}
    for card in cards:
        name = card["key"] or card["title"]
        named[name, sum(name == other for other, _ in named)] = card
    return named


def compare(before: Sequence[Json] | None, after: Sequence[Json] | None) -> Sides:
    """None is a side that was not seen, of which nothing is said."""
    if before is None or after is None:
        return Sides([_shown(c) for c in before or ()], [_shown(c) for c in after or ()])
    old, new, sides = _named(before), _named(after), Sides()
    for name, card in new.items():
        was = old.get(name)
        if was is None:
            sides.after.append(_shown(card, state="new" if len(old) < _LONG_LIST else ""))
        elif was["fields"] != card["fields"]:
            sides.before.append(_shown(was, card))
            sides.after.append(_shown(card, was, "changed"))
        elif card["key"]:
            sides.others.append(_shown(card))
        else:
            sides.before.append(_shown(was))
            sides.after.append(_shown(card, state="unchanged"))
    if len(new) < _LONG_LIST:
        sides.before += [_shown(c, state="gone") for name, c in old.items() if name not in new]
    return sides


def _holds(shown: Field, actual: Any) -> bool:
    text = normalise("".join(piece for piece, _ in shown.pieces))
    values = actual if isinstance(actual, list) else [actual]
    if actual in (None, "", []):
        return not text
    return all(normalise(str(value)) in text for value in values)


def mark(cards: Sequence[Shown], mismatches: Sequence[Json], effects: Sequence[Json]) -> None:
    """A mismatch names no item, so among several it marks those that hold the wrong value."""
    several = sum(bool(card.key) for card in cards) > 1
    for card in cards:
        lasting = [
            m for effect in effects if effect["item"] == card.key for m in effect["mismatches"]
        ]
        for shown in card.fields:
            found = [m for m in mismatches if not several or _holds(shown, m["actual"])]
            shown.failed = [m for m in lasting or found if m["field"] == shown.name]
