"""Holding what an API showed to the block."""

from dataclasses import replace
from typing import Any

from donegate.core.checks import Check, all_hold
from donegate.core.matchers import MISSING
from donegate.core.text import quote
from donegate.oracles.api.block import HttpBlock
from donegate.oracles.api.look import HttpObservation
from donegate.oracles.api.replies import ABSENT
from donegate.oracles.comparison import Comparing, Comparison
from donegate.oracles.records.changes import Ledger, Records
from donegate.oracles.records.jsonpath import check_json, parse_json

_CANCELLED = ("deleted", "cancelled", "canceled")


def document(seen: HttpObservation) -> dict[str, Any]:
    try:
        data = parse_json(seen.text)
    except ValueError:
        return {}
    return data if isinstance(data, dict) else {}


def _cancelled(record: dict[str, Any]) -> bool:
    return record.get("deleted") is True or str(record.get("status")).lower() in _CANCELLED


def _living(records: Records) -> Records:
    kept = {key: record for key, record in records.by_key.items() if not _cancelled(record)}
    return records.model_copy(update={"by_key": kept})


def ledger(block: HttpBlock, now: Records, comparing: Comparing[HttpObservation]) -> Ledger:
    old = comparing.baseline.records if comparing.baseline else None
    if block.gone:
        now, old = _living(now), old and _living(old)
    return Ledger(now, old, block.filter, comparing.calls)


def _reply_checks(block: HttpBlock, seen: HttpObservation) -> list[Check]:
    checks = [block.status.check("status", seen.status)] if block.status else []
    for name, matcher in block.headers.items():
        checks.append(matcher.check(f"headers.{name}", seen.headers.get(name.lower(), MISSING)))
    if block.text:
        checks.append(block.text.check_text("text", seen.text))
    if block.json_:
        checks += check_json(block.json_, seen.text, unreadable=None)
    return checks


def compare(
    block: HttpBlock, seen: HttpObservation, comparing: Comparing[HttpObservation]
) -> Comparison:
    checks = _reply_checks(block, seen)
    if seen.records is not None:
        found = ledger(block, seen.records, comparing).compare(block.wanted, bool(block.count))
        return replace(found, checks=checks + found.checks)
    values = document(seen)
    pending = all_hold(check_json(block.pending, seen.text, None)) if block.pending else False
    if block.gone:
        gone = seen.status in ABSENT or _cancelled(values)
        checks.append(Check("gone", True, gone, gone))
        return Comparison(checks, present=gone or bool(pending), pending=bool(pending))
    if seen.status in ABSENT and not (block.status and block.status.test(seen.status)):
        return Comparison(present=False, notes=[f"{quote(seen.place)} answers {seen.status}"])
    if not block.status:
        checks.insert(0, Check("status", "2xx", seen.status, 200 <= seen.status < 300))
    if seen.redirected and not (block.json_ or block.text or block.approved):
        # Many sites send what they do not know to their front page, which answers 200.
        note = "it redirects, and nothing shows that this is the same thing. Add `json` or `text`"
        checks.append(Check("path", block.path, seen.place, None, note))
    old = comparing.baseline
    untouched = old is not None and (old.status, old.sha256, old.headers, old.text) == (
        seen.status,
        seen.sha256,
        seen.headers,
        seen.text,
    )
    if untouched and not pending and all_hold(checks) is False:
        notes = [f"{c.field} is still {quote(c.actual)}" for c in checks if c.ok is False]
        return Comparison(checks, present=False, notes=notes)
    return Comparison(checks, pending=bool(pending), values=values)
