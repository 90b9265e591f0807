"""Times as people type them, compared as instants."""

import re
from datetime import UTC, date, datetime, tzinfo
from typing import Any
from zoneinfo import ZoneInfo

from donegate.core.checks import Check
from donegate.core.errors import CannotJudge
from donegate.core.matchers import Matcher
from donegate.core.model import as_list, problem, refuse_unknown_keys
from donegate.core.text import normalise, quote

_EXAMPLE = "Write it as 2027-01-12T10:00:00+01:00."
_ZONE_NAME = re.compile(r"[ \[]([A-Z][A-Za-z]+(?:/[A-Za-z_+-]+){1,2})\]?$")
_DAY_OR_MONTH_FIRST = re.compile(r"(?<![\d/.:-])(\d{1,2})[/.-](\d{1,2})[/.-](\d{2,4})(?!\d)")


def zone(name: str) -> tzinfo:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError(
            f"{quote(name)} is not a time zone. Use a name such as Europe/Berlin."
        ) from None


def parse_time(value: Any) -> date | datetime:
    """A date, or a date and time that is naive where no zone was given. Never guesses."""
    if isinstance(value, date):
        return value
    text = normalise(str(value))
    if named := _ZONE_NAME.search(text):
        moment = parse_time(text[: named.start()])
        if isinstance(moment, datetime) and moment.tzinfo is None:
            return moment.replace(tzinfo=zone(named[1]))
        return moment
    for parse in (date.fromisoformat, datetime.fromisoformat):
        try:
            return parse(text)
        except ValueError:
            continue
    return _parse_loosely(text)


def _parse_loosely(text: str) -> date | datetime:
    from dateutil import parser

    if found := _DAY_OR_MONTH_FIRST.search(text):
        first, second = int(found[1]), int(found[2])
        if (first != second and max(first, second) <= 12) or len(found[3]) < 4:
            raise ValueError(f"{quote(text)} can be read as more than one date. {_EXAMPLE}")

    def offset(name: str | None, seconds: int | None) -> int | None:
        if name and seconds is None:
            raise ValueError(f"the zone {quote(name)} means different offsets in different places")
        return seconds

    # dateutil reads UTC+1 the POSIX way, as an hour *behind*; people mean ahead.
    plain = re.sub(r"\b(?:UTC|GMT) ?(?=[+-]\d)", "", text)
    try:
        # Two defaults show which parts were really given.
        a, b = (
            parser.parse(plain, default=default, tzinfos=offset)
            for default in (datetime(2000, 1, 1, 1), datetime(2004, 3, 3, 2))  # noqa: DTZ001
        )
    except (ValueError, OverflowError) as error:
        cause = f": {error}" if str(error).startswith("the zone") else ""
        raise ValueError(f"{quote(text)} is not a time{cause}. {_EXAMPLE}") from None
    if a.date() != b.date():
        raise ValueError(f"{quote(text)} lacks its year, month or day. {_EXAMPLE}")
    return a if a.hour == b.hour else a.date()


def instant(moment: date | datetime, local: tzinfo | None) -> datetime:
    """The moment in UTC, where an ambiguous DST hour equals itself. A date starts at midnight."""
    if not isinstance(moment, datetime):
        return datetime(moment.year, moment.month, moment.day, tzinfo=local or UTC).astimezone(UTC)
    if moment.tzinfo is None:
        if local is None:
            raise CannotJudge(
                f"{moment.isoformat()} has no time zone. Add an offset, or give the target a "
                "`timezone`"
            )
        moment = moment.replace(tzinfo=local)
    return moment.astimezone(UTC)


class When(Matcher):
    """A matcher over times: a bare time, `one_of`, `min` and `max`. A bare date means all day."""

    def __init__(self, spec: Any) -> None:
        spec = spec.spec if isinstance(spec, Matcher) else spec
        given = spec if isinstance(spec, dict) else {"equals": spec}
        refuse_unknown_keys(given, ("equals", "one_of", "min", "max"))
        try:
            self.moments = {key: [parse_time(v) for v in as_list(given[key])] for key in given}
        except ValueError as error:
            raise problem(str(error)) from None
        if not given or any(
            not m or (len(m) > 1 and k != "one_of") for k, m in self.moments.items()
        ):
            raise problem(f"give one time, or `one_of`, `min` or `max`. {_EXAMPLE}")
        if any(not 1 < moment.year < 9999 for moment in self.named):
            raise problem(f"the year is out of range. {_EXAMPLE}")
        self.operators = {
            key: [m.isoformat() for m in found] if key == "one_of" else found[0].isoformat()
            for key, found in self.moments.items()
        }
        self.spec = self.operators if isinstance(spec, dict) else self.operators["equals"]

    @property
    def named(self) -> list[date | datetime]:
        return [moment for found in self.moments.values() for moment in found]

    @property
    def needs_zone(self) -> bool:
        return any(isinstance(m, datetime) and m.tzinfo is None for m in self.named)

    def check_time(self, field: str, actual: date | datetime, local: tzinfo | None = None) -> Check:
        """`local` is the zone of times that name none, on either side."""
        shown = actual
        offset = next((m.tzinfo for m in self.named if isinstance(m, datetime)), None) or local
        if isinstance(actual, datetime) and actual.tzinfo and offset:
            shown = actual.astimezone(offset)
        try:
            ok = all(
                any(_holds(key, moment, actual, local) for moment in found)
                for key, found in self.moments.items()
            )
        except CannotJudge as error:
            return Check(field, self.spec, shown.isoformat(), None, str(error))
        return Check(field, self.spec, shown.isoformat(), ok)


def _holds(key: str, wanted: date, actual: date, local: tzinfo | None) -> bool:
    timed = isinstance(wanted, datetime), isinstance(actual, datetime)
    if key in ("equals", "one_of") and timed[0] != timed[1]:
        return False
    if timed[0]:
        wanted, actual = instant(wanted, local), instant(actual, local)
    elif isinstance(actual, datetime):
        actual = (actual.astimezone(local) if actual.tzinfo and local else actual).date()
    return (
        wanted <= actual if key == "min" else actual <= wanted if key == "max" else wanted == actual
    )
