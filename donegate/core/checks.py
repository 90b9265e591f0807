"""The smallest unit of a comparison."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Check:
    """One field against what the contract says of it. `expected` and `actual` are JSON values.

    `ok` is None where the field could not be read, and `note` then says why.
    """

    field: str
    expected: Any
    actual: Any
    ok: bool | None
    note: str = ""


def all_hold(checks: Iterable[Check]) -> bool | None:
    """False if any check failed, else None if any could not be made, else True."""
    found = {check.ok for check in checks}
    return False if False in found else None if None in found else True
