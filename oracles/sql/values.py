"""A database's values as JSON, and when they equal what a person wrote."""

import hashlib
import math
import re
from datetime import UTC, date, datetime, time
from decimal import Decimal
from typing import Any

from donegate.core.matchers import as_text, number, same_value
from donegate.oracles.records.jsonpath import parse_json, storable

_MOMENT = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d.*")
_BLOB_BYTES = 1_000


def plain(value: Any) -> Any:
    if value is None or isinstance(value, bool | int):
        return value
    if isinstance(value, float):
        # A sum of 0.1 and 0.2 is 0.3 to whoever wrote the contract.
        return float(f"{value:.15g}") if math.isfinite(value) else str(value)
    if isinstance(value, Decimal):
        if value.is_finite() and value == value.to_integral_value() and value.adjusted() < 60:
            return int(value)
        exact = value.is_finite() and Decimal(repr(float(value))) == value
        return float(value) if exact else format(value, "f")
    if isinstance(value, bytes | memoryview):
        data = bytes(value)
        small = len(data) <= _BLOB_BYTES
        return f"\\x{data.hex()}" if small else f"sha256:{hashlib.sha256(data).hexdigest()}"
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return storable(value if isinstance(value, dict | str) else str(value))


def with_json(row: dict[str, Any], fields: Any) -> dict[str, Any]:
    """The row with JSON text parsed, in the columns that `fields` look into."""
    opened = dict(row)
    for path, spec in fields.items():
        column = re.split(r"[.\[]", path.removeprefix("$."))[0]
        nested = column != path.removeprefix("$.") or isinstance(spec, list)
        if nested and isinstance(text := opened.get(column), str):
            try:
                opened[column] = parse_json(text)
            except ValueError:
                continue
    return opened


def _moment(value: Any) -> datetime | None:
    if not (isinstance(value, str) and _MOMENT.fullmatch(value)):
        return None
    try:
        moment = datetime.fromisoformat(value)
    except ValueError:
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def same_cell(expected: Any, actual: Any) -> bool:
    if same_value(expected, actual):
        return True
    if isinstance(actual, bool):
        return number(expected) == int(actual)
    if isinstance(actual, int):
        return actual in (0, 1) and same_value(expected, bool(actual))
    if not isinstance(actual, str) or expected is None or isinstance(expected, dict | list):
        return False
    if actual.startswith("\\x"):
        text = as_text(expected)
        return actual[2:] in (re.sub(r"^(\\|0)x", "", text.lower()), text.encode().hex())
    return _moment(actual) is not None and _moment(actual) == _moment(expected)
