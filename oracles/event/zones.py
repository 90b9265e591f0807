"""What a TZID means in one document."""

import re
from bisect import bisect_right
from datetime import UTC, datetime, timedelta, tzinfo
from functools import lru_cache

from donegate.core.errors import CannotLook
from donegate.core.times import zone
from donegate.oracles.event.recurrence import ToUtc, expand
from donegate.oracles.event.syntax import Component, parse_time

_OFFSET = re.compile(r"([+-]?)([01]\d|2[0-3]):?(\d\d):?(\d\d)?")
_ALL_TIME = (datetime.fromisoformat("1900-01-01"), datetime.fromisoformat("2200-01-01"))


class Zones:
    def __init__(self, calendar: Component, local: tzinfo | None, deadline: float) -> None:
        self._defined = {c.text("TZID"): c for c in calendar.children if c.name == "VTIMEZONE"}
        self._local = local
        self._deadline = deadline
        self._known: dict[str, ToUtc] = {}
        self.complete = True
        """False once a zone's rules could not be read, which the next look may manage."""

    def get(self, tzid: str) -> ToUtc:
        """From wall-clock time to UTC. Where nothing settles the zone, the time stays naive."""
        if tzid not in self._known:
            self._known[tzid] = self._resolve(tzid)
        return self._known[tzid]

    def _resolve(self, tzid: str) -> ToUtc:
        # Clients trust their own database for such a name, as exports often carry stale rules.
        found = _named(tzid) if "/" in tzid or tzid == "UTC" else None
        if found is None and tzid and tzid in self._defined:
            try:
                return self._definition(self._defined[tzid])
            except CannotLook:
                self.complete = False
                # The target's zone would be a guess against the document's own word.
                return in_zone(_windows(tzid))
            except (ValueError, OverflowError):
                pass
        return in_zone(found or _named(tzid) or _windows(tzid) or self._local)

    def _definition(self, definition: Component) -> ToUtc:
        changes: list[tuple[datetime, timedelta, timedelta]] = []
        for part in definition.children:
            before, after = (_offset(part.text(key)) for key in ("TZOFFSETFROM", "TZOFFSETTO"))
            start = wall(part.text("DTSTART"))
            onsets = [start, *(wall(v) for p in part.all("RDATE") for v in p.value.split(","))]
            for rule in part.all("RRULE"):
                onsets += expand(rule.value, start, _ALL_TIME, _at_offset(before), self._deadline)
            # A time in the hour that is skipped is read with the offset from before it.
            changes += [
                (onset + max(after - before, timedelta()), before, after) for onset in onsets
            ]
        if not changes:
            raise ValueError("the zone has no rules")
        changes.sort()

        def to_utc(time: datetime) -> datetime:
            passed = bisect_right(changes, time, key=lambda change: change[0])
            return _at_offset(changes[passed - 1][2] if passed else changes[0][1])(time)

        return to_utc


def in_zone(where: tzinfo | None) -> ToUtc:
    return lambda time: time.replace(tzinfo=where).astimezone(UTC) if where else time


def wall(text: str) -> datetime:
    """A time as the clock on the wall shows it. A date starts at midnight."""
    return datetime.fromisoformat(parse_time(text).isoformat()).replace(tzinfo=None)


def _at_offset(offset: timedelta) -> ToUtc:
    return lambda time: (time - offset).replace(tzinfo=UTC)


def _offset(text: str) -> timedelta:
    if not (found := _OFFSET.fullmatch(text)):
        raise ValueError("not an offset")
    size = timedelta(hours=int(found[2]), minutes=int(found[3]), seconds=int(found[4] or 0))
    return -size if found[1] == "-" else size


@lru_cache(256)
def _named(tzid: str) -> tzinfo | None:
    """Also behind a vendor's prefix: /mozilla.org/20050126_1/Europe/Berlin."""
    parts = tzid[:200].strip("/").split("/")
    for at in range(len(parts) if tzid.startswith("/") else 1):
        try:
            return zone("/".join(parts[at:]))
        except ValueError:
            continue
    return None


def _windows(tzid: str) -> tzinfo | None:
    if not tzid:
        return None
    from icalendar.timezone.windows_to_olson import WINDOWS_TO_OLSON

    return _named(WINDOWS_TO_OLSON[tzid]) if tzid in WINDOWS_TO_OLSON else None
