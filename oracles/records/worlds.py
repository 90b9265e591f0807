"""Plausible wrong records, for `donegate prove`."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from donegate.core.checks import all_hold
from donegate.core.matchers import number
from donegate.core.secrets import MASK
from donegate.oracles.records.changes import Ledger, Record, Records, Wanted, key_of
from donegate.oracles.records.ownership import words

_MATTERS = frozenset(
    [
        "amount",
        "total",
        "price",
        "cents",
        "quantity",
        "qty",
        "currency",
        "status",
        "state",
        "stage",
        "order",
        "invoice",
        "charge",
        "customer",
        "account",
        "email",
        "recipient",
        "payee",
    ]
)


def flow(value: Any) -> str:
    """A value as one line of YAML."""
    return json.dumps(value, ensure_ascii=False)


def slips(record: Record, fields: Mapping[str, Any]) -> Iterator[tuple[str, Record, str]]:
    """For each field that a task cares about: its name, the record with it wrong, and the fix."""
    for name, value in record.items():
        parts = [word for word in words(name) if word != "id"]
        if not _MATTERS & set(parts[-1:]) or not isinstance(value, str | int | float):
            continue
        if isinstance(value, bool) or value in ("", MASK):
            continue
        amount = number(value)
        wrong = f"other-{len(str(value))}" if amount is None else float(amount * 10 + 1)
        written = f"$.{name}" if f"$.{name}" in fields else name
        yield name, record | {name: wrong}, flow({**fields, written: value})


def record_worlds(ledger: Ledger, wanted: Wanted, key: str) -> Iterator[tuple[str, Records, str]]:
    """Each world's name, records and fix. `key` is the block's key that holds the fields."""
    seen = ledger.seen
    items = ledger.compare(wanted, counted=True).items or []
    matches = [item for item in items if item.ours and all_hold(item.checks)]
    if not matches:
        return
    ours = matches[0]

    def having(records: dict[str, Record]) -> Records:
        return seen.model_copy(update={"by_key": records})

    if wanted.kind == "removed":
        if other := next((k for k in seen.by_key if k in ledger.old), None):
            rest = {k: record for k, record in seen.by_key.items() if k != other}
            yield f"another {ledger.noun} removed as well", having(rest), "only: true"
        return
    if ours.key not in ledger.old and not set(seen.key) & set(wanted.fields):
        twin = ours.values | {n: f"{ours.values[n]}-2" for n in seen.key if n in ours.values}
        twin_key = key_of(twin, seen.key) if twin != ours.values else None
        twice = having(seen.by_key | {twin_key or f"{ours.key}-2": twin})
        yield "done twice", twice, f"count: {len(matches)}"
    old = ledger.old.get(ours.key, {})
    for name, wrong, fix in slips(ours.values, wanted.fields):
        shared = all(item.values.get(name) == ours.values[name] for item in matches)
        # What an update left alone, or what the look filters by, cannot have come out otherwise.
        free = name not in seen.key and name not in seen.filter and name not in wanted.was
        if shared and free and old.get(name) != ours.values[name]:
            fix = f'{{"where": {flow(wanted.was)}, "to": {fix}}}' if wanted.was else fix
            yield f"another {name}", having(seen.by_key | {ours.key: wrong}), f"{key}: {fix}"
