"""Events that were booked or changed since `open`."""

from collections.abc import Iterator

from donegate.core.checks import all_hold
from donegate.oracles.comparison import Item
from donegate.oracles.event.changes import NOTES, Changes, badness
from donegate.oracles.event.events import Event
from donegate.oracles.event.fields import check_fields, label


class Bookings(Changes):
    def _own(self) -> Iterator[tuple[str, Item]]:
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

    def _already_there(self, untouched: dict[str, Item]) -> list[tuple[str, Item]]:
        """The very event that is asked for. Called missing, it would be booked a second time."""
        block = self.block
        right = [(k, i) for k, i in untouched.items() if all_hold(i.checks) is not False]
        right.sort(key=lambda pair: badness(pair[1].checks))
        if right and (block.start or block.uid or block.occurrence) and not block.wants_none:
            if block.count is None:
                return right[:1]
            if block.count.test(len(right)):
                return right
        for item in list(untouched.values())[-NOTES:]:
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
