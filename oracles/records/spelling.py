"""Other names that people give to a block's keys."""

from collections.abc import Mapping
from typing import Any

from donegate.core.model import problem


def respell(data: Any, spellings: Mapping[str, str]) -> Any:
    """The data with each key under its own name."""
    if not isinstance(data, dict):
        return data
    written: dict[str, str] = {}
    for key in data:
        name = spellings.get(key, key)
        if name in written:
            raise problem(f"`{written[name]}` and `{key}` mean the same. Keep one.", key)
        written[name] = key
    return {name: data[key] for name, key in written.items()}
