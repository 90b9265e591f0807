"""Events as stored. A time is ISO text: in UTC, a date, or naive if its zone is unknown."""

import hashlib
from collections.abc import Collection
from datetime import date, datetime

from pydantic import BaseModel, Field

from donegate.oracles.base import Observation

DESCRIPTION_CHARS = 100_000


def moment(text: str) -> date | datetime:
    return datetime.fromisoformat(text) if "T" in text else date.fromisoformat(text)


class Slot(BaseModel):
    """What one entry in a calendar says: a single event, a series' pattern, or one occurrence."""

    title: str = ""
    start: str = ""
    end: str = ""
    attendees: list[str] = []
    """Without the organiser and the rooms."""
    hosts: list[str] = []
    """The organiser and the rooms, which servers add to the attendees by themselves."""
    location: str = ""
    description: str = ""
    cancelled: bool = False

    def moved(self, start: str) -> "Slot":
        """The same, and as long, at another time."""
        try:
            end = (moment(start) + (moment(self.end) - moment(self.start))).isoformat()
        except (ValueError, TypeError, OverflowError):
            end = ""
        return self.model_copy(update={"start": start, "end": end})

    def says(self, fields: Collection[str] | None = None) -> tuple[object, ...]:
        """What makes it a change. Replies, alarms, DTSTAMP and SEQUENCE are never read."""
        if self.cancelled:
            return ()
        names = ("title", "attendees", "location", "description")
        named = (getattr(self, name) for name in names if fields is None or name in fields)
        return (self.start, self.end, *named)


class Event(BaseModel):
    """A single event or a whole series. Occurrences are keyed by the start that they first had."""

    uid: str = ""
    main: Slot = Slot()
    rule: str = ""
    added: list[str] = []
    excluded: list[str] = []
    overrides: dict[str, Slot] = {}
    onwards: list[str] = []
    """The overrides that also hold for every later occurrence."""
    planned: list[str] = []
    """The occurrences that the rule gives around the times that the block names."""
    asked: dict[str, str] = {}
    """The block's `occurrence`, and the occurrence that it means."""
    doubt: str = ""
    """Why `planned` may lack some."""
    unreadable: str = ""

    @property
    def repeats(self) -> bool:
        return bool(self.rule or self.added)

    def at(self, key: str) -> Slot | None:
        """An occurrence as it is now, or None if it does not take place."""
        if self.main.cancelled or key in self.excluded:
            return None
        slot = self.overrides.get(key)
        if slot is None and (key in self.planned or key in self.added or key == self.main.start):
            slot = self.main.moved(key)
            if since := max((k for k in self.onwards if k < key), default=None):
                later = self.overrides[since]
                slot = later.moved(
                    (moment(later.start) + (moment(key) - moment(since))).isoformat()
                )
        return None if slot is None or slot.cancelled else slot

    def occurrences(self) -> list[Slot]:
        keys = dict.fromkeys([self.main.start, *self.overrides, *self.planned, *self.added])
        return [slot for key in keys if (slot := self.at(key))]

    def says(self, fields: Collection[str] | None = None, but: str | None = None) -> str:
        """A hash of the series, or of some of its fields, or of all but one occurrence."""
        main = self.main
        dropped = {*self.excluded, *(key for key, s in self.overrides.items() if s.cancelled)}
        differing = [
            (key, slot.says(fields))
            for key, slot in sorted(self.overrides.items())
            if key != but
            and key not in dropped
            and slot.says(fields) != main.moved(key).says(fields)
        ]
        series = (self.rule, self.added, sorted(dropped - {but}), differing, self.onwards)
        whole = (main.says(fields), series, self.unreadable)
        return hashlib.sha256(ascii(whole).encode()).hexdigest()[:16]


class EventObservation(Observation):
    hashes: dict[str, str] = Field({})
    """Every event in the calendar, so that any baseline can tell which are new or changed."""
    events: dict[str, Event] = Field({})
    """In full, only those that may be ours and those that changed since `open`."""
    strangers: dict[str, Slot] = Field({})
    """Under `only`, the title and start of the others."""
    absent: bool = False
    """The calendar's file has yet to be written."""
