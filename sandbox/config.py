"""The `donegate.toml` that points the gate at a sandbox, and the variables that it names."""

import itertools
import json
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from donegate.sandbox.world import API_TOKEN, PASSWORD

HEADER = "# Written by the Donegate sandbox at each start.\n"

_lock = threading.Lock()
_prefixes: set[str] = set()


@contextmanager
def exported(folder: Path) -> Iterator[tuple[str, dict[str, str]]]:
    """Set the variables, under a prefix that no other sandbox in this process is using."""
    with _lock:
        numbered = (f"SANDBOX{number}" for number in itertools.count(2))
        prefix = next(p for p in itertools.chain(["SANDBOX"], numbered) if p not in _prefixes)
        _prefixes.add(prefix)
    env = {
        f"{prefix}_PASSWORD": PASSWORD,
        f"{prefix}_API_TOKEN": API_TOKEN,
        f"{prefix}_CRM_URL": f"sqlite:///{(folder / 'crm.db').as_posix()}",
    }
    earlier = {name: os.environ[name] for name in env if name in os.environ}
    os.environ.update(env)
    try:
        yield prefix, env
    finally:
        for name in env:
            os.environ.pop(name, None)
        os.environ.update(earlier)
        _prefixes.discard(prefix)


def as_toml(store: str, targets: dict[str, dict[str, Any]], extra: str) -> str:
    lines = [f"store = {_value(store)}"]
    for name, target in targets.items():
        lines += ["", f"[targets.{name}]", *(f"{k} = {_value(v)}" for k, v in target.items())]
    return HEADER + "\n".join([*lines, "", extra]).rstrip() + "\n"


def _value(value: Any) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {_value(v)}" for key, v in value.items()) + " }"
    return json.dumps(value, ensure_ascii=False)
