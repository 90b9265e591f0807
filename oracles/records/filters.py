"""Filters that would hide a wrong payment."""

import re
from collections.abc import Iterable

_AMOUNT = re.compile(r"(?i)amount|total|price|cents|quantity|currency|(^|[\W_])(sum|qty|amt)($|_)")


def amount_among(names: Iterable[str]) -> str | None:
    return next((name for name in names if _AMOUNT.search(name)), None)
