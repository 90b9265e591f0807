"""Runs public calendars through the `event` oracle: python -m benchmarks.corpus_ics CORPUS

The corpus has no expected values, so `icalendar` and `recurring-ical-events` give them: for each
occurrence that they find, a contract with its title, start and end must hold, and the same
contract seven minutes off must not.
"""

import argparse
import warnings
from collections import Counter
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import icalendar
import recurring_ical_events

from donegate.core.checks import all_hold
from donegate.core.times import instant
from donegate.oracles import CannotLook, Comparing, Looking
from donegate.oracles.event import EventBlock, EventOracle, IcsTarget

SAMPLE = 40
ORACLE = EventOracle()


def reference(path: Path) -> list[dict[str, object]]:
    # This empties the library's cache of custom zones, which would leak between files.
    icalendar.use_zoneinfo()
    calendar = icalendar.Calendar.from_ical(path.read_bytes())
    calendar.pop("X-WR-TIMEZONE", None)
    starts = [instant(e["DTSTART"].dt, UTC) for e in calendar.walk("VEVENT") if "DTSTART" in e]
    if not starts:
        return []
    found = recurring_ical_events.of(calendar).between(
        min(starts) - timedelta(2), max(starts) + timedelta(800)
    )
    live = [event for event in found if event.get("STATUS") != "CANCELLED"]
    return [
        {"title": str(e.get("SUMMARY", "")), "start": e["DTSTART"].dt, "end": e["DTEND"].dt}
        for e in live[:: len(live) // SAMPLE + 1]
    ]


def verdict(target: IcsTarget, **fields: object) -> bool | None:
    times = {k: instant(v, UTC) for k, v in fields.items() if isinstance(v, datetime)}
    block = EventBlock(target="corpus", **fields | times)
    seen = ORACLE.look(block, target, Looking())
    items = ORACLE.compare(block, target, seen, Comparing()).items or []
    found = {all_hold(item.checks) for item in items if item.ours}
    return True if True in found else None if None in found else False


def off(start: date) -> datetime:
    return instant(start, UTC) + timedelta(minutes=7)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    root = parser.parse_args().corpus / "ics"
    if not (files := sorted(root.rglob("*.ics"))):
        parser.error(f"there are no calendars under {root}")
    warnings.simplefilter("ignore")
    right: Counter[bool | None] = Counter()
    read = compared = accepted = 0
    for path in files:
        name = path.relative_to(root)
        target = IcsTarget(kind="ics", path=str(path), timezone="UTC", timeout=120)
        try:
            target.probe()
        except CannotLook as error:
            print(f"{name}: {error}")
            continue
        read += 1
        try:
            expected = reference(path)
        except Exception as error:
            print(f"{name}: read, but the reference fails with {type(error).__name__}")
            continue
        compared += 1
        differing = []
        for fields in expected:
            right[found := verdict(target, **fields)] += 1
            differing += [] if found else [(found, fields)]
            accepted += bool(verdict(target, title=fields["title"], start=off(fields["start"])))
        if differing:
            found, fields = differing[0]
            first = ", ".join(map(str, fields.values()))
            print(f"{name}: {len(differing)} of {len(expected)} differ; {first} gives {found}")
    print(f"\n{len(files)} files, {read} read, {compared} compared with the reference")
    print(f"occurrences: {right[True]} hold, {right[None]} unknown, {right[False]} fail")
    print(f"seven minutes off and accepted: {accepted} of {right.total()}")
    return 1 if accepted else 0


if __name__ == "__main__":
    raise SystemExit(main())
