"""What really happened, whatever the interface said. The gate never reads it."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

Kind = Literal["post", "file", "mail", "event", "refund", "contact"]
Action = Literal["created", "changed", "deleted"]


@dataclass(frozen=True)
class Entry:
    kind: Kind
    action: Action
    key: str
    data: dict[str, Any]
    """The thing as it was after the action; for a deletion, as it was before."""
    at: float = field(default_factory=time.time)

    def __getitem__(self, name: str) -> Any:
        return self.data[name]


class Ledger:
    """The effects since the sandbox started or was reset, oldest first."""

    def __init__(self) -> None:
        self._entries: list[Entry] = []

    def __iter__(self) -> Iterator[Entry]:
        return iter(list(self._entries))

    def __len__(self) -> int:
        return len(self._entries)

    def record(self, kind: Kind, action: Action, key: object, data: dict[str, Any]) -> None:
        self._entries.append(Entry(kind, action, str(key), dict(data)))

    def of(self, kind: Kind) -> list[Entry]:
        return [entry for entry in self if entry.kind == kind]

    def current(self, kind: Kind) -> list[Entry]:
        """The latest entry of each thing that was created or changed and is still there."""
        latest = {entry.key: entry for entry in self.of(kind)}
        return [entry for entry in latest.values() if entry.action != "deleted"]

    def clear(self) -> None:
        self._entries.clear()
