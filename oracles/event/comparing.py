"""Which events are new, changed or gone since `open`, whose they are, and whether they are right."""

import json
from collections.abc import Iterator
from dataclasses import replace
from datetime import tzinfo

from donegate.core.checks import Check, all_hold
from donegate.core.matchers import Matcher
from donegate.core.text import quote
from donegate.oracles.comparison import Comparing, Comparison, Item
from donegate.oracles.event.block import EventBlock
from donegate.oracles.event.events import Event, EventObservation, Slot
from donegate.oracles.event.fields import (
    check_fields,
    check_repeats,
    label,
    may_be_ours,
    shown_time,
)

_NOTES = 3
_BEST_FIRST = {True: 0, None: 1, False: 2}


class Changes:
    """One observation against a baseline, in the light of one block."""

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
        self.notes: list[str] = []
        self.changed = [k for k, h in self.new.hashes.items() if self.old.hashes.get(k) != h]
        self.vanished = [key for key in self.old.hashes if key not in self.new.hashes]

    def compare(self) -> Comparison:
        if self.block.gone and not self._was_there():
            return self._not_there_now()
        ours = dict(self._removals() if self.block.gone else self._effects())
        others = [self._other(key) for key in self.changed if key not in ours]
        # Deleting an event and booking it anew is one way to move it.
        others += [self._other(k) for k in self.vanished if k not in ours and not self._was_ours(k)]
        done = any(all_hold(item.checks) for item in ours.values())
        notes = [] if done or self.block.wants_none else self.notes[:_NOTES]
        return Comparison(items=[*ours.values(), *others], notes=notes)

    def _ours(self, event: Event) -> bool:
        return may_be_ours(self.block, event, self.local)

    def _was_ours(self, key: str) -> bool:
        return key in self.old.events and self._ours(self.old.events[key])

    def _checks(self, event: Event, slot: Slot) -> list[Check]:
        return check_fields(self.block, event.uid, slot, self.local, self.block.given)

    def _occurrence(self, *events: Event | None) -> str | None:
        asked = self.block.occurrence.spec if self.block.occurrence else None
        return next((e.asked[asked] for e in events if e and asked in e.asked), None)

    def _item(self, key: str, event: Event, slot: Slot, checks: list[Check]) -> Item:
        values = slot.model_dump(exclude={"hosts", "cancelled"}) | {"uid": event.uid}
        named = len(event.uid) >= 6 and json.dumps(event.uid)[1:-1] in self.results
        return Item(key, label(slot, self.block, self.local), checks, named=named, values=values)

    def _other(self, key: str) -> Item:
        event = self.new.events.get(key) or self.old.events.get(key)
        name = label(event.main, self.block, self.local) if event else f"event {quote(key)}"
        removed = key not in self.new.hashes or (event and event.main.cancelled)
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
        slot, checks = min(judged, key=lambda pair: _badness(pair[1]))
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
        return self._item(f"{key} {which}" if which else key, event, slot or event.main, checks)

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

    def _effects(self) -> Iterator[tuple[str, Item]]:
        block = self.block
        touched: dict[str, Item] = {}
        untouched: dict[str, Item] = {}
        for key, event in self.new.events.items():
            before, changed = self.old.events.get(key), self._changed(key)
            if not self._ours(event):
                self._note_a_stranger(key, event)
            elif event.main.cancelled:
                if changed:
                    self.notes.append(f"The {label(event.main, block, self.local)} is cancelled.")
                if changed and block.occurrence and before:
                    touched[key] = self._judge(key, event, before)
            # A colleague's edit of last year's agenda does not make that event ours.
            elif changed and not (before and before.says(block.given) == event.says(block.given)):
                touched[key] = self._judge(key, event, before)
            elif not event.unreadable:
                untouched[key] = self._judge(key, event, before or event)
        if block.occurrence:
            self._join_detached(touched)
        yield from touched.items()
        yield from self._already_there(untouched)

    def _changed(self, key: str) -> bool:
        return self.old.hashes.get(key) != self.new.hashes.get(key)

    def _already_there(self, untouched: dict[str, Item]) -> list[tuple[str, Item]]:
        """The very event that is asked for. Called missing, it would be booked a second time."""
        block = self.block
        right = [(k, i) for k, i in untouched.items() if all_hold(i.checks) is not False]
        right.sort(key=lambda pair: _badness(pair[1].checks))
        if right and (block.start or block.uid or block.occurrence) and not block.wants_none:
            if block.count is None:
                return right[:1]
            if block.count.test(len(right)):
                return right
        for item in list(untouched.values())[-_NOTES:]:
            self.notes.append(
                f"The {item.label} is as it was before this run, so it does not count."
            )
        return []

    def _note_a_stranger(self, key: str, event: Event) -> None:
        block = self.block
        if block.start and key not in self.old.hashes and not event.main.cancelled:
            [start] = check_fields(block, event.uid, event.main, self.local, ["start"])
            if start.ok:
                name = label(event.main, block, self.local)
                advice = "If it is yours, correct it and do not book another."
                self.notes.insert(0, f"There is a new {name}. {advice}")

    def _join_detached(self, touched: dict[str, Item]) -> None:
        """Some clients move an occurrence by dropping it and booking a single event."""
        events = self.new.events
        singles = [k for k in touched if k not in self.old.hashes and not events[k].repeats]
        for key in [k for k in touched if k in self.old.events]:
            event, before = events[key], self.old.events[key]
            which = self._occurrence(before)
            if singles and which and before.at(which) and not event.at(which) and not event.doubt:
                single = events[name := singles.pop()]
                checks = self._checks(event, single.main) + self._rest(event, before, which)
                touched[key] = self._item(f"{key} {which}", single, single.main, checks)
                del touched[name]
                self.changed.remove(name)

    def _live(self, observation: EventObservation) -> dict[str, Item]:
        """The events, or occurrences, that take place and may be the one to remove."""
        return {
            key: self._judge(key, event, None)
            for key, event in observation.events.items()
            if self._ours(event) and not event.main.cancelled
        }

    def _was_there(self) -> bool:
        live = self._live(self.old)
        return any(
            all_hold(item.checks) is not False and not self.old.events[key].unreadable
            for key, item in live.items()
        )

    def _not_there_now(self) -> Comparison:
        """With nothing to remove, absence holds, and the gate sees that it held at `open` too."""
        live = sorted(self._live(self.new).values(), key=lambda item: _badness(item.checks))
        if live and all_hold(live[0].checks):
            return Comparison(present=False, notes=[f"The {live[0].label} is there."])
        doubts = [c for c in live[0].checks if c.ok is None] if live else []
        if doubts and all_hold(live[0].checks) is None:
            return Comparison(doubts)
        return Comparison([Check("gone", True, True, True)])

    def _removals(self) -> Iterator[tuple[str, Item]]:
        block = self.block
        then, now = self._live(self.old), self._live(self.new)
        fitting = {k: item for k, item in now.items() if all_hold(item.checks) is not False}
        for key, item in then.items():
            before, event = self.old.events[key], self.new.events.get(key)
            fits = all_hold(item.checks) is not False
            if not self._changed(key) or before.unreadable:
                continue
            which = self._occurrence(before)
            left = self._left(event, which)
            if key in self.new.hashes and event is None:
                left = before.main
            if left and (not fits or (event and event.says(()) == before.says(()))):
                continue
            actual = (
                f"still there, on {shown_time(left.start, block, self.local)}" if left else True
            )
            gone = Check("gone", True, actual, left is None)
            if event and event.doubt and block.occurrence:
                gone = Check("gone", True, None, None, event.doubt)
            checks = [*item.checks, gone]
            if block.occurrence:
                checks += self._rest(event, before, which)
            elif before.repeats and block.start and not block.repeats and left is None:
                note = "a whole series was removed. Name the `occurrence`, or say `repeats: true`"
                first = check_fields(block, "", before.main, self.local, ["start"])[0].ok
                checks += [] if first else [Check("repeats", None, before.rule, None, note)]
            if left is None:
                checks += self._survivors(key, fitting)
            yield key, replace(item, label=f"the removal of {item.label}", checks=checks)

    def _left(self, event: Event | None, which: str | None) -> Slot | None:
        """What still takes place of the thing that had to go."""
        if event is None or event.main.cancelled:
            return None
        if self.block.occurrence:
            return event.at(which) if which else event.main
        if event.repeats and self.block.start and not self.block.repeats:
            # With `start` alone the contract names one occurrence; moving it is no removal.
            before = next((e for e in self.old.events.values() if e.uid == event.uid), event)
            keys = [
                k
                for k in (*before.planned, *before.overrides)
                if (slot := before.at(k)) and all_hold(self._checks(before, slot))
            ]
            if keys and event.main.says() == before.main.says():
                return next(filter(None, map(event.at, keys)), None)
        return event.main if event.repeats else next(iter(event.occurrences()), None)

    def _survivors(self, key: str, fitting: dict[str, Item]) -> list[Check]:
        """An event that was deleted is not gone while another one answers to the same words."""
        for other, item in fitting.items():
            if other == key:
                continue
            if other not in self.old.hashes:
                ok = False if all_hold(item.checks) else None
                return [Check("gone", True, f"there is a new {item.label}", ok)]
            if self.block.count is None and not self.new.events[other].unreadable:
                note = f"the {item.label} fits the contract too. Give `uid`, `start` or `count`"
                return [Check("gone", True, None, None, note)]
        return []


def _badness(checks: list[Check]) -> tuple[int, int]:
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
