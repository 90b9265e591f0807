"""Records that are new, changed or gone since `open`, as the items that the gate counts."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from pydantic import BaseModel

from donegate.core.checks import Check, all_hold
from donegate.core.errors import CannotJudge
from donegate.core.matchers import MISSING, Equal, as_text, same_value
from donegate.core.text import quote, shorten
from donegate.core.trace import Call
from donegate.oracles.comparison import Card, Comparison, Item
from donegate.oracles.records.jsonpath import check_path, select
from donegate.oracles.records.ownership import Mentions, naming_fields, near, visible

Record = dict[str, Any]
Kind = Literal["any", "added", "changed", "removed"]

_ON_ITS_WAY = ("pending", "processing", "queued", "in_progress")
_MOST_CARDS = 50


class Records(BaseModel):
    """A whole collection. A look that could not see all of it gives none."""

    by_key: dict[str, Record] = {}
    key: list[str] = []
    """The fields that the keys are made of. With none, a key is the record's content."""
    filter: dict[str, Any] = {}
    """What narrowed the look."""


@dataclass(frozen=True)
class Wanted:
    """One change that a block asks for."""

    kind: Kind
    fields: Mapping[str, Any]
    identify: Sequence[str] = ()
    pending: Mapping[str, Any] = field(default_factory=dict)
    was: Mapping[str, Any] = field(default_factory=dict)
    """What the record that changed held at `open`."""
    may_change: Callable[[str], bool] | None = None
    """Where given, the fields besides `fields` that are free to change."""


@dataclass(frozen=True)
class Change:
    key: str
    old: Record | None
    new: Record | None

    @property
    def record(self) -> Record:
        return self.new if self.new is not None else self.old or {}


def key_of(record: Record, fields: Sequence[str]) -> str | None:
    values = [select(name, record) for name in fields]
    if any(v is MISSING or v is None or isinstance(v, dict | list) for v in values):
        return None
    return ",".join(
        f"{name.removeprefix('$.')}={as_text(value).replace(',', ',,')}"
        for name, value in zip(fields, values, strict=True)
    )


def _value(name: str, record: Record | None) -> Any:
    try:
        return MISSING if record is None else select(name, record)
    except CannotJudge:
        return MISSING


class Ledger:
    """One collection at `open` and now, as one block sees it."""

    def __init__(
        self,
        seen: Records,
        baseline: Records | None,
        filter: Mapping[str, Any],
        calls: Sequence[Call] = (),
        *,
        noun: str = "record",
        equal: Equal = same_value,
    ) -> None:
        self.seen, self.baseline, self.noun, self.equal = seen, baseline, noun, equal
        self.mentions = Mentions(calls)
        self.old = baseline.by_key if baseline else {}
        self.now = seen.by_key
        self._known: dict[str, bool] = {}
        if filter != seen.filter:
            # Another run's look: what lies outside its filter was not removed, and what lies
            # outside ours cannot be our work.
            self.now = {k: r for k, r in self.now.items() if visible(r, filter, seen.filter)}
            self.old = {k: r for k, r in self.old.items() if visible(r, seen.filter, filter)}

    def changes(self, named: Sequence[str] = ()) -> Iterator[Change]:
        gone = {key: record for key, record in self.old.items() if key not in self.now}

        def gist(record: Record) -> str:
            return repr([_value(name, record) for name in named])

        twins: dict[str, list[str]] = {}
        if not self.seen.key:
            # With no key, an old row that was touched would read as one removed and one added.
            for key, record in gone.items():
                twins.setdefault(gist(record), []).append(key)
        for key, record in self.now.items():
            old = self.old.get(key)
            if old is None and twins and (twin := twins.get(gist(record))):
                old = gone.pop(twin.pop())
            if old != record:
                yield Change(key, old, record)
        yield from (Change(key, record, None) for key, record in gone.items())

    def check(self, name: str, spec: Any, record: Record) -> Check:
        check = check_path(name, name, spec, record, self.equal)
        if check.ok is False and _value(name, record) is MISSING:
            if name not in self._known:
                every = (*self.now.values(), *self.old.values())
                self._known[name] = any(_value(name, r) is not MISSING for r in every)
            if not self._known[name]:
                # A mistyped field would hide our record, and the agent would be sent again.
                has = quote(list(record)[:20])
                return replace(check, ok=None, note=f"no {self.noun} has this field, only {has}")
        return check

    def checks(self, fields: Mapping[str, Any], record: Record) -> list[Check]:
        return [self.check(name, spec, record) for name, spec in fields.items()]

    def matching(self, wanted: Wanted, records: Mapping[str, Record]) -> dict[str, bool | None]:
        """The records that match, or that cannot be told not to."""
        found = {key: all_hold(self.checks(wanted.fields, r)) for key, r in records.items()}
        return {key: ok for key, ok in found.items() if ok is not False}

    def compare(self, wanted: Wanted, counted: bool) -> Comparison:
        """`counted`: the block gives `count`, so it does not mean the one and only record."""
        if wanted.kind != "removed":
            items = [self.item(wanted, change) for change in self.changes([*wanted.fields])]
            if counted or any(item.ours for item in items):
                return Comparison(items=items)
            return self._nothing_new(wanted, items)
        left = self.matching(wanted, self.now)
        ok = False if True in left.values() else None if left else True
        note = "is still there" if ok is False else "cannot be told apart: check the fields' names"
        still = Check("gone", True, ok, ok, "" if ok else f"{quote(next(iter(left)))} {note}")
        items = [self.item(wanted, change) for change in self.changes([*wanted.fields])]
        if not counted and not self.matching(wanted, self.old):
            return Comparison([still], present=ok is not False)
        # Deleting one of two twins, or deleting and creating again, leaves it there.
        done = any(item.ours for item in items)
        return Comparison([still] if done and not counted else [], items=items)

    def _nothing_new(self, wanted: Wanted, others: list[Item]) -> Comparison:
        """An old record may be the very one. Called missing, a refund would be paid again."""
        pins = wanted.was or {n: wanted.fields[n] for n in self.seen.key if n in wanted.fields}
        pinned = bool(wanted.was) or 0 < len(pins) == len(self.seen.key)
        if pinned and not others:
            meant = [record for record in self.old.values() if self._fits(pins, record)]
            if len(meant) == 1 and self._fits(wanted.fields, meant[0]):
                return Comparison(self.checks(wanted.fields, meant[0]), values=meant[0])
        if not (wanted.fields and self.mentions.results and len(self.seen.key) == 1):
            return Comparison(items=others)
        [field] = self.seen.key
        for key, record in self.old.items():
            fits = key in self.now and self._fits(wanted.fields, record)
            if fits and self.mentions.returned(field, _value(field, record)):
                note = f"the call returned {self.noun} {quote(key, 80)}, which was there at `open`"
                return Comparison([Check("new", True, None, None, note)], items=others)
        return Comparison(items=others)

    def item(self, wanted: Wanted, change: Change) -> Item:
        record = change.record
        checks = self.checks(wanted.fields, record)
        named = any(self.mentions.returned(k, _value(k, record)) for k in self.seen.key[:1])
        named = named and len(self.seen.key) == 1
        if self._replaced(wanted, change):
            ours = True
            note = f"an old {self.noun} was overwritten, or its key was given out again"
            checks = [Check(wanted.kind, True, None, None, note)]
        elif (wanted.kind == "removed") != (change.new is None):
            ours = False
        elif change.new is None:
            picked = [c for c in checks if not wanted.identify or c.field in wanted.identify]
            ours = all_hold(picked) is not False or named or self._asked_for(wanted, record)
        elif change.old is None:
            ours = named or self._picks(wanted, record) or self._misdirected(wanted, record)
            if wanted.kind == "changed" and self.baseline is not None:
                checks.append(Check("changed", True, False, False, f"this is a new {self.noun}"))
        else:
            ours = self._moved(wanted, change) and (
                all_hold(self.checks(wanted.was, change.old)) is not False
                if wanted.was
                else named or self._picks(wanted, record) or self._picks(wanted, change.old)
            )
            checks += self._of_old(wanted, change.old, record, named)
        pending = bool(wanted.pending) and self._fits(wanted.pending, record)
        verb = "removed " if change.new is None else "" if change.old is None else "changed "
        shown = change.key if self.seen.key else record
        label = f"{verb}{self.noun} {quote(shown, 80)}"
        return Item(change.key, label, checks, ours, ours and pending, ours and named, record)

    def _fits(self, fields: Mapping[str, Any], record: Record) -> bool:
        return all(check.ok for check in self.checks(fields, record))

    def _replaced(self, wanted: Wanted, change: Change) -> bool:
        """Whether our record took an old one's key, or another record took ours.

        SQLite gives the id of a deleted last row to the next new one. Called missing, the row
        would be added a second time, or its successor deleted.
        """
        if wanted.kind not in ("added", "removed") or change.old is None or change.new is None:
            return False
        ours, other = (change.new, change.old)[:: 1 if wanted.kind == "added" else -1]
        naming = {name: wanted.fields[name] for name in naming_fields(wanted.fields)}
        return self._fits(naming, ours) and not self._fits(naming, other)

    def _moved(self, wanted: Wanted, change: Change) -> bool:
        """Whether an old record changed in what the contract asks, and was not merely touched."""
        if wanted.kind == "added" or change.old is None:
            return False
        if not wanted.fields:
            return wanted.kind == "changed"
        if wanted.pending and self._fits(wanted.pending, change.record):
            return not self._fits(wanted.pending, change.old)
        differs = any(_value(n, change.old) != _value(n, change.new) for n in wanted.fields)
        return differs and not self._fits(wanted.fields, change.old)

    def _of_old(self, wanted: Wanted, old: Record, new: Record, named: bool) -> Iterator[Check]:
        if wanted.may_change:
            asked = {name.removeprefix("$.").partition(".")[0] for name in wanted.fields}
            for name, value in old.items():
                if new.get(name) != value and name not in asked and not wanted.may_change(name):
                    yield Check(name, value, new.get(name), False, "it was to stay as it is")
        waited = old.get("status", old.get("state")) in _ON_ITS_WAY or (
            bool(wanted.pending) and self._fits(wanted.pending, old)
        )
        pinned = any(
            name in wanted.fields or self.mentions.given(name, _value(name, old))
            for name in self.seen.key
        )
        if wanted.kind == "any" and waited and not (named or pinned):
            # An earlier payment that clears during the run is not this run's work.
            note = "it was already on its way at `open`. Say `new: true` or `changed: true`"
            yield Check("new", True, None, None, note)

    def _asked_for(self, wanted: Wanted, record: Record) -> bool:
        names = [*naming_fields(wanted.fields), *self.seen.key]
        return any(self.mentions.given(name, _value(name, record)) for name in names)

    def _misdirected(self, wanted: Wanted, record: Record) -> bool:
        """A refund that our own call sent to the wrong order is not somebody else's."""
        return bool(wanted.identify and self.mentions.args) and all(
            self.mentions.given(name, _value(name, record))
            or (name in wanted.fields and self.check(name, wanted.fields[name], record).ok)
            for name in wanted.identify
        )

    def _picks(self, wanted: Wanted, record: Record) -> bool:
        fields = {**wanted.was, **wanted.fields}
        checks = dict(zip(fields, self.checks(fields, record), strict=True))
        if identify := wanted.identify or list(wanted.was):
            return all_hold(checks[name] for name in identify) is not False
        naming = naming_fields(fields)
        if not naming:
            return True
        rest = all(check.ok for name, check in checks.items() if name not in naming)
        for name in naming:
            value = _value(name, record)
            if checks[name].ok is not False or near(fields[name], value):
                return True
            if self.mentions.given(name, value) or (rest and value in (MISSING, None, "")):
                return True
        return False


def record_cards(records: Records, noun: str, fields: Mapping[str, Any]) -> list[Card]:
    """The records that come closest to the block, and how many more there are."""

    def closeness(pair: tuple[str, Record]) -> int:
        return sum(bool(check_path("", n, spec, pair[1]).ok) for n, spec in fields.items())

    ranked = sorted(records.by_key.items(), key=closeness, reverse=True)
    cards = []
    for key, record in ranked[:_MOST_CARDS]:
        shown = {**record, **{name: _value(name, record) for name in fields}}
        title = f"{noun} {key}" if records.key else noun
        cards.append(Card(title, [(n, cell(v)) for n, v in shown.items()], key))
    if len(ranked) > _MOST_CARDS or not ranked:
        cards.append(Card("In all", [(f"{noun}s", str(len(ranked)))]))
    return cards


def cell(value: Any) -> str:
    if value is MISSING:
        return "(not there)"
    return shorten(value, 2_000) if isinstance(value, str) else quote(value, 1_000)
