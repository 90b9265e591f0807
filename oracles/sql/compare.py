"""Holding rows to the block."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from donegate.core.checks import Check, all_hold
from donegate.core.text import quote
from donegate.oracles.comparison import Comparing, Comparison, Item
from donegate.oracles.records.changes import Change, Ledger, Records, Wanted
from donegate.oracles.records.jsonpath import check_value
from donegate.oracles.sql.block import SqlBlock
from donegate.oracles.sql.look import SqlObservation
from donegate.oracles.sql.values import same_cell

_MOST_SHOWN = 5


def ledger(block: SqlBlock, seen: SqlObservation, comparing: Comparing[SqlObservation]) -> Ledger:
    now, old = seen.records, comparing.baseline.records if comparing.baseline else None
    if old is not None and old.by_key and now.by_key and old.key != now.key:
        # The ids stopped or began being unique, so the keys no longer say which row is which.
        now, old = (Records(by_key=r.by_key, filter=r.filter) for r in (now, old))
    return Ledger(now, old, block.filter, comparing.calls, noun="row", equal=same_cell)


def compare(
    block: SqlBlock, seen: SqlObservation, comparing: Comparing[SqlObservation]
) -> Comparison:
    old = comparing.baseline
    if seen.absent:
        if block.unchanged and old is not None and not old.absent:
            return Comparison([Check("unchanged", True, "the table is gone", False)])
        if old is None and not (block.unchanged or _wants_none(block)):
            return Comparison(present=False, notes=[seen.absent])
        # A mistyped table must not read as "no such row", and send the agent to do it again.
        return Comparison([Check("table", block.source, None, None, seen.absent)])
    rows = ledger(block, seen, comparing)
    if block.unchanged:
        return Comparison(list(_unchanged(block, seen, old, rows)))
    if not block.wanted:
        return _state(block, seen, old, rows)
    found = _changes(block, rows)
    if block.changed and not rows.seen.key and rows.now:
        note = "the rows have no primary key or unique `id`. Give `key`"
        return Comparison([Check("changed", True, None, None, note)])
    if block.nothing_else_changed and old is not None:
        found = replace(found, checks=[*found.checks, _tables("nothing_else_changed", seen, old)])
    return found


def _wants_none(block: SqlBlock) -> bool:
    return bool(block.removed or block.rows == [] or (block.count and block.count.test(0)))


def _differs(block: SqlBlock, change: Change) -> bool:
    if change.old is None or change.new is None:
        return True
    names = (n for n in change.old | change.new if not block.ignores(block.source, n))
    return any(change.old.get(name) != change.new.get(name) for name in names)


def _changes(block: SqlBlock, rows: Ledger) -> Comparison:
    each = [rows.compare(w, block.count is not None) for w in block.wanted]
    if len(each) == 1:
        found = each[0]
    elif rows.baseline is None:
        pairs = [(w, rows.matching(w, rows.now)) for w in block.wanted]
        holds = all(not m if w.kind == "removed" else [*m.values()] == [True] for w, m in pairs)
        return Comparison(present=holds)
    else:
        found = _several(block.wanted, [comparison.items or [] for comparison in each])
    if found.items is None:
        return found
    changes = {change.key: change for change in rows.changes(_compared(block, rows))}
    real = [
        i for i in found.items if i.ours or i.key not in changes or _differs(block, changes[i.key])
    ]
    return replace(found, items=real)


def _compared(block: SqlBlock, rows: Ledger) -> list[str]:
    return [
        name for name in next(iter(rows.now.values()), {}) if not block.ignores(block.source, name)
    ]


def _several(wanted: list[Wanted], views: list[list[Item]]) -> Comparison:
    """Each listed row needs a change of its own, or one done twice would hide one not done."""
    fits = [[item.key for item in view if item.ours and all_hold(item.checks)] for view in views]
    owners = _pair(fits)
    best: dict[str, Item] = {}
    for item in sorted((i for view in views for i in view), key=_closeness):
        best[item.key] = item
    lacking = [want for at, want in enumerate(wanted) if at not in owners.values()]
    checks = [
        Check(w.kind.replace("any", "fields"), dict(w.fields), None, False, "not there")
        for w in lacking
    ]
    # Where none has happened, it is simply missing.
    return Comparison(checks if owners else [], items=list(best.values()))


def _closeness(item: Item) -> tuple[bool, int]:
    return item.ours, -sum(not check.ok for check in item.checks)


def _pair(fits: list[list[str]]) -> dict[str, int]:
    """The largest pairing of rows with patterns. A greedy one would depend on their order."""
    owners: dict[str, int] = {}
    for start in range(len(fits)):
        reached: dict[str, int] = {}
        queue, free = [start], None
        for pattern in queue:
            fresh = [key for key in fits[pattern] if key not in reached]
            reached |= dict.fromkeys(fresh, pattern)
            if (free := next((key for key in fresh if key not in owners), None)) is not None:
                break
            queue.extend(owners[key] for key in fresh)
        held = {pattern: key for key, pattern in owners.items()}
        while free is not None:
            owners[free] = reached[free]
            free = held.get(reached[free])
    return owners


def _tables(field: str, seen: SqlObservation, old: SqlObservation) -> Check:
    names = old.tables.keys() | seen.tables.keys()
    changed = sorted(name for name in names if old.tables.get(name) != seen.tables.get(name))
    if not changed:
        return Check(field, True, True, True)
    return Check(field, True, {"changed tables": changed[:20]}, False)


def _unchanged(
    block: SqlBlock, seen: SqlObservation, old: SqlObservation | None, rows: Ledger
) -> Iterator[Check]:
    if old is None:
        yield Check("unchanged", True, None, None, "only a run has an `open` to compare with")
    elif not (block.table or block.query):
        yield _tables("unchanged", seen, old)
    else:
        found: dict[str, list[Any]] = {}
        for change in rows.changes(_compared(block, rows)):
            if _differs(block, change):
                how = "removed" if change.new is None else "changed" if change.old else "added"
                found.setdefault(how, []).append(change.key if rows.seen.key else change.record)
        shown = {how: keys[:_MOST_SHOWN] for how, keys in found.items()}
        yield Check("unchanged", True, shown or True, not found)


def _state(
    block: SqlBlock, seen: SqlObservation, old: SqlObservation | None, rows: Ledger
) -> Comparison:
    checks = [block.count.check("count", seen.count)] if block.count else []
    first = next(iter(seen.records.by_key.values()), {})
    if block.value is not None and seen.count:
        if seen.count == 1 and len(first) == 1:
            [value] = first.values()
            checks.append(check_value("value", block.value.spec, value, same_cell))
        elif len(first) == 1:
            checks.append(Check("value", block.value.spec, f"{seen.count} rows", False))
        else:
            checks.append(Check("value", block.value.spec, None, None, "select one column"))
    if block.rows is not None:
        checks += _rows(block, seen, rows)
    if not seen.count and (block.value is not None or all_hold(checks) is False):
        return Comparison(checks, present=False, notes=["no row is there"])
    same = old is not None and (old.count, old.records) == (seen.count, seen.records)
    if same and all_hold(checks) is False:
        notes = [f"{c.field} is still {quote(c.actual)}" for c in checks if c.ok is False]
        return Comparison(checks, present=False, notes=notes)
    return Comparison(checks, values=first)


def _rows(block: SqlBlock, seen: SqlObservation, rows: Ledger) -> Iterator[Check]:
    wanted, found = block.rows or [], seen.records.by_key
    if len(wanted) != seen.count:
        yield Check("rows", {"count": len(wanted)}, {"count": seen.count}, False)
        return
    places, spare = list(range(len(wanted))), list(found)
    if not block.ordered:
        fits = [[k for k in found if all_hold(rows.checks(w, found[k]))] for w in wanted]
        owners = _pair(fits)
        places, spare = (
            [n for n in places if n not in owners.values()],
            [k for k in found if k not in owners],
        )
        yield Check("rows", {"count": len(wanted)}, {"count": seen.count}, True)
    for at in places:
        options = {
            key: rows.checks(wanted[at], found[key]) for key in spare[: 1 if block.ordered else 100]
        }
        key = max(options, key=lambda k: sum(bool(check.ok) for check in options[k]))
        spare.remove(key)
        yield from (replace(check, field=f"rows.{at}.{check.field}") for check in options[key])
