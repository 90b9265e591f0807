"""What the worker process runs: a rule such as "every 30 February" never gives its next date."""

from datetime import datetime
from itertools import islice, takewhile

from dateutil.rrule import rrulestr


def expand(rule: str, start: str, after: str, before: str, most: int) -> list[str]:
    """The wall-clock times that a rule without UNTIL gives between two others."""
    first, low, high = map(datetime.fromisoformat, (start, after, before))
    times = takewhile(lambda time: time <= high, rrulestr(rule, dtstart=first))
    return [time.isoformat() for time in islice((t for t in times if t >= low), most)]
