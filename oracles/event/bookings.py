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
                if self._booked_by_a_call(key, event):
                    touched[key] = self._judge(key, event, before)
                elif self._at_our_time(key, event):
                    advice = "If it is yours, correct it and do not book another."
                    name = label(event.main, block, self.local)
                    self.notes.insert(0, f"There is a new {name}. {advice}")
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

    def _is_new(self, key: str, event: Event) -> bool:
        return key not in self.old.hashes and not event.main.cancelled

    def _at_our_time(self, key: str, event: Event) -> bool:
        block = self.block
        if not block.start or not self._is_new(key, event):
            return False
        return bool(check_fields(block, event.uid, event.main, self.local, ["start"])[0].ok)

    def _booked_by_a_call(self, key: str, event: Event) -> bool:
        """Called missing, our event under another title would stay beside a second booking."""
        block = self.block
        if block.identify or block.uid or block.occurrence or block.wants_none:
            return False
        if not self.has_baseline or not self._is_new(key, event):
            return False
        return self._named(event) or event.main.title in self.given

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
