"""An observation against its baseline: what changed, whose it is, and whether it is right."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from datetime import tzinfo

from donegate.core.checks import Check, all_hold
from donegate.core.matchers import Matcher
from donegate.core.text import normalise, quote
from donegate.oracles.comparison import Comparing, Comparison, Item
from donegate.oracles.event.block import EventBlock
from donegate.oracles.event.events import Event, EventObservation, Slot
from donegate.oracles.event.fields import check_fields, check_repeats, label, may_be_ours
from donegate.oracles.records.ownership import Mentions

NOTES = 3
_BEST_FIRST = {True: 0, None: 1, False: 2}


class Changes(ABC):
    """What bookings and removals have in common."""

    def __init__(
        self,
        block: EventBlock,
        local: tzinfo | None,
        seen: EventObservation,
        comparing: Comparing[EventObservation],
    ) -> None:
        self.block, self.local = block, local
        self.has_baseline = comparing.baseline is not None
        self.old = comparing.baseline or EventObservation()
        self.new = _under_old_keys(seen, self.old)
        self.results = json.dumps([call.result for call in comparing.calls], default=str)
        given = Mentions(comparing.calls).args
        self.given = {normalise(value) for _, value in given if isinstance(value, str)} - {""}
        """The texts that the serving calls were given."""
        self.notes: list[str] = []
        """Hints, for as long as the effect is not there."""
        self.warnings: list[str] = []
        self.changed = [k for k, h in self.new.hashes.items() if self.old.hashes.get(k) != h]
        self.vanished = [key for key in self.old.hashes if key not in self.new.hashes]

    @abstractmethod
    def _own(self) -> Iterator[tuple[str, Item]]:
        """Our items, each under its event's key."""

    def compare(self) -> Comparison:
        ours = dict(self._own())
        others = [self._other(key) for key in self.changed if key not in ours]
        # Deleting an event and booking it anew is one way to move it.
        others += [self._other(k) for k in self.vanished if k not in ours and not self._was_ours(k)]
        done = any(all_hold(item.checks) for item in ours.values())
        notes = [] if done or self.block.wants_none else self.notes[:NOTES]
        return Comparison(items=[*ours.values(), *others], notes=self.warnings[:NOTES] + notes)

    def _changed(self, key: str) -> bool:
        return self.old.hashes.get(key) != self.new.hashes.get(key)

    def _ours(self, event: Event) -> bool:
        return may_be_ours(self.block, event, self.local)

    def _was_ours(self, key: str) -> bool:
        return key in self.old.events and self._ours(self.old.events[key])

    def _checks(self, event: Event, slot: Slot) -> list[Check]:
        return check_fields(self.block, event.uid, slot, self.local, self.block.given)

    def _occurrence(self, *events: Event | None) -> str | None:
        asked = self.block.occurrence.spec if self.block.occurrence else None
        return next((e.asked[asked] for e in events if e and asked in e.asked), None)

    def _named(self, event: Event) -> bool:
        return len(event.uid) >= 6 and json.dumps(event.uid)[1:-1] in self.results

    def _item(self, key: str, event: Event, slot: Slot, checks: list[Check]) -> Item:
        values = slot.model_dump(exclude={"hosts", "cancelled"}) | {"uid": event.uid}
        named = self._named(event)
        return Item(key, label(slot, self.block, self.local), checks, named=named, values=values)

    def _other(self, key: str) -> Item:
        event = self.new.events.get(key) or self.old.events.get(key)
        slot = event.main if event else self.old.strangers.get(key)
        name = label(slot, self.block, self.local) if slot else f"event {quote(key)}"
        removed = key not in self.new.hashes or (slot and slot.cancelled)
        return Item(key, f"the removal of {name}" if removed else name, [], ours=False)

    def _judge(self, key: str, event: Event, before: Event | None) -> Item:
        """An event that takes place, against every field."""
        block = self.block
        if event.unreadable:
            check = Check("event", "an event", None, None, event.unreadable)
            return Item(key, "an event that cannot be read", [check])
        if block.occurrence:
            return self._judge_occurrence(key, event, before)
        repeats = [check_repeats(block.repeats, event)] if block.repeats else []
        became_a_series = self.has_baseline and event.repeats and not (before and before.repeats)
        if became_a_series and not repeats and not (block.wants_none or block.gone):
            repeats = [check_repeats(Matcher(False), event)]
        whole = event.repeats and (block.repeats or not block.start)
        slots = [] if whole else event.occurrences()
        judged = [(slot, self._checks(event, slot)) for slot in slots or [event.main]]
        slot, checks = min(judged, key=lambda pair: badness(pair[1]))
        if not (slots or whole):
            checks.append(Check("status", "taking place", "cancelled", False))
        if event.doubt and block.start and not whole:
            checks = [
                c if c.field not in ("start", "end") else replace(c, ok=None, note=event.doubt)
                for c in checks
            ]
        return self._item(key, event, slot, checks + repeats)

    def _judge_occurrence(self, key: str, event: Event, before: Event | None) -> Item:
        which = self._occurrence(before, event)
        slot = event.at(which) if which else None
        wanted = self.block.occurrence and self.block.occurrence.spec
        checks = self._checks(event, slot) if slot else []
        if event.doubt:
            checks = [Check("occurrence", wanted, None, None, event.doubt)]
        elif slot is None:
            checks = [Check("occurrence", wanted, "cancelled" if which else "none then", False)]
        checks += self._rest(event, before, which)
        if slot and key not in self.old.hashes and not self.block.wants_none:
            checks += self._left_behind(event)
        return self._item(f"{key} {which}" if which else key, event, slot or event.main, checks)

    def _left_behind(self, booked: Event) -> Iterator[Check]:
        """A new event on the occurrence's day is no move while the series still has its own."""
        for key, series in self.old.events.items():
            which, now = self._occurrence(series), self.new.events.get(key)
            if not (which and self._ours(series) and series.at(which)):
                continue
            if now is None or now.main.cancelled:
                yield from self._rest(booked if booked.repeats else None, series, which)
            elif slot := now.at(which):
                still = f"a new event, beside the {label(slot, self.block, self.local)}"
                yield Check("occurrence", "the series' own", still, False)

    def _rest(self, event: Event | None, before: Event | None, which: str | None) -> list[Check]:
        if before is None or not self.block.rest_unchanged or (before.doubt and not which):
            return []
        if not (before.repeats or before.overrides):
            return []
        actual = "unchanged"
        if event is None or event.main.cancelled:
            actual = "the whole series was removed"
        elif event.main.says() != before.main.says() or event.rule != before.rule:
            actual = "the whole series was changed"
        elif event.says(but=which) != before.says(but=which):
            actual = "other occurrences were changed"
        return [Check("rest_unchanged", "unchanged", actual, actual == "unchanged")]


def badness(checks: list[Check]) -> tuple[int, int]:
    return _BEST_FIRST[all_hold(checks)], sum(check.ok is False for check in checks)


def _under_old_keys(seen: EventObservation, old: EventObservation) -> EventObservation:
    """Some feeds make up UIDs at each request, which would make every old event new."""
    vanished: dict[str, list[str]] = {}
    for key, content in old.hashes.items():
        if key not in seen.hashes:
            vanished.setdefault(content, []).append(key)
    renamed = {
        key: vanished[content].pop()
        for key, content in seen.hashes.items()
        if key not in old.hashes and vanished.get(content)
    }
    if not renamed:
        return seen
    return EventObservation(
        hashes={renamed.get(key, key): value for key, value in seen.hashes.items()},
        events={renamed.get(key, key): value for key, value in seen.events.items()},
    )
