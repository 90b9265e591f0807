"""What looking needs from a database: one read-only snapshot of it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Protocol

from donegate.core.errors import CannotLook


class NoSuchTable(CannotLook):
    """At `open` this is normal: the task may be to create it."""


@dataclass(frozen=True)
class Table:
    name: str
    sql: str
    """The name as it is written in a query."""
    key: list[str]


class Session(Protocol):
    def table(self, name: str) -> Table: ...

    def tables(self) -> list[Table]: ...

    def rows(self, query: str, values: list[Any]) -> tuple[list[str], Iterator[Any]]:
        """The columns' names, and the rows as they arrive. Parameters are `$1`, `$2`."""
