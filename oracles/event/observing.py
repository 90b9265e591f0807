"""From a whole calendar to an observation that is small enough to store."""

from datetime import UTC, date, datetime, timedelta, tzinfo

from donegate.core.errors import CannotLook
from donegate.core.times import When, instant
from donegate.oracles.event.block import EventBlock
from donegate.oracles.event.events import Event, EventObservation, Slot
from donegate.oracles.event.fields import check_time, may_be_ours
from donegate.oracles.event.reading import Calendar, Entry
from donegate.oracles.event.recurrence import expand

# Wider than any zone's offset, as the rule runs on the wall clock.
_MARGIN = timedelta(days=2)
_OPEN_END = timedelta(days=400)
_KEPT = 20

Window = tuple[datetime, datetime]


def observe(
    block: EventBlock,
    calendar: Calendar,
    baseline: EventObservation | None,
    local: tzinfo | None,
    deadline: float,
) -> EventObservation:
    events, strangers = {}, {}
    by_time = {"start", "end"} & set(block.identifying)
    for key, entry in calendar.entries.items():
        event = entry.event
        if by_time or may_be_ours(block, event, local):
            event = _expanded(block, entry, local, deadline)
        changed = baseline is not None and baseline.hashes.get(key) != calendar.hashes[key]
        if changed or may_be_ours(block, event, local):
            events[key] = event
        elif block.only:
            # Enough to say which event it was, should it be removed.
            strangers[key] = Slot(title=event.main.title, start=event.main.start)
    return EventObservation(hashes=calendar.hashes, events=events, strangers=strangers)


def _expanded(block: EventBlock, entry: Entry, local: tzinfo | None, deadline: float) -> Event:
    if not (entry.event.repeats or entry.event.overrides or block.occurrence):
        return entry.event
    # The entry is shared with other looks, whose blocks name other times.
    event = entry.event.model_copy(update={"planned": [], "asked": {}})
    try:
        if block.start:
            found = _planned(entry, block.start, local, deadline)
            fitting = (k for k in found if check_time("", block.start, k, local).ok is not False)
            # A later change may have moved any of them onto the time that is asked for.
            live = (k for k in (found if event.onwards else fitting) if k not in event.excluded)
            event.planned += list(live)[:_KEPT]
        if block.occurrence:
            found = _planned(entry, block.occurrence, local, deadline)
            _find_occurrence(event, entry, block.occurrence, found, local)
    except CannotLook as error:
        event.doubt = str(error)
    except (OverflowError, ValueError):
        event.doubt = "the series' dates are out of range"
    return event


def _find_occurrence(
    event: Event, entry: Entry, wanted: When, found: dict[str, datetime], local: tzinfo | None
) -> None:
    day = wanted.named[0]
    bounds = wanted if isinstance(day, datetime) else When({"min": day, "max": day})
    others = dict.fromkeys([event.main.start, *event.added, *event.overrides])
    fits = {k: check_time("", bounds, k, local) for k in others | found}
    keys = [key for key, check in fits.items() if check.ok]
    if not isinstance(day, datetime):
        # A day is the series' own day, which in UTC may be the one before or after.
        keys = [k for k in keys if k not in found] + [k for k in found if found[k].date() == day]
    if len(keys) == 1:
        event.asked[wanted.spec] = keys[0]
        event.planned.append(keys[0])
    elif keys:
        event.doubt = "the series has several occurrences on that day. Give `occurrence` a time"
    else:
        event.doubt = event.doubt or next((c.note for c in fits.values() if c.ok is None), "")


def _planned(
    entry: Entry, when: When, local: tzinfo | None, deadline: float
) -> dict[str, datetime]:
    """The occurrences around the times that a matcher names, with their wall-clock times."""
    if entry.start is None:
        return {}
    times = [
        time
        for rule in entry.event.rule.split()
        for window in _windows(when, entry.start, local)
        for time in expand(rule, entry.start, window, entry.to_utc, deadline)
    ]
    return {entry.key(time): time for time in (entry.start, *times)}


def _windows(when: When, start: datetime, local: tzinfo | None) -> list[Window]:
    def plain(time: date) -> datetime:
        return instant(time, local or UTC).replace(tzinfo=None)

    exact = when.moments.get("equals") or when.moments.get("one_of")
    if exact:
        return [(plain(time) - _MARGIN, plain(time) + _MARGIN) for time in exact]
    low = plain(when.moments["min"][0]) if "min" in when.moments else start
    high = plain(when.moments["max"][0]) if "max" in when.moments else max(low, start) + _OPEN_END
    return [(low - _MARGIN, high + _MARGIN)]
