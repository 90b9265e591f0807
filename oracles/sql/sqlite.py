"""SQLite, opened so that nothing can be written, attached or loaded."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from donegate.core.errors import CannotLook
from donegate.core.limits import MB
from donegate.core.text import quote
from donegate.oracles.sql.session import NoSuchTable, Session, Table
from donegate.oracles.sql.statement import identifier, strict_names

_READS = (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_RECURSIVE)
_DESCRIBING = ("table_info", "data_version")


def _authorise(action: int, first: str | None, second: str | None, *_: Any) -> int:
    allowed = (
        action in _READS
        or (
            action == sqlite3.SQLITE_FUNCTION and second not in ("load_extension", "fts3_tokenizer")
        )
        or (action == sqlite3.SQLITE_PRAGMA and first in _DESCRIBING)
        # Asked, and not done, when a table such as json_each is first used.
        or (action == sqlite3.SQLITE_UPDATE and first == "sqlite_master")
    )
    return sqlite3.SQLITE_OK if allowed else sqlite3.SQLITE_DENY


class _Sqlite:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self.connection = connection

    def table(self, name: str) -> Table:
        name = name.removeprefix("main.")
        columns = self.connection.execute(f"PRAGMA table_info({identifier(name)})").fetchall()
        if not columns:
            raise NoSuchTable(f"there is no table {quote(name)}")
        key = [column[1] for column in sorted(columns, key=lambda c: c[5]) if column[5]]
        return Table(name, identifier(name), key)

    def tables(self) -> list[Table]:
        query = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT GLOB 'sqlite_*'"
        return [Table(name, identifier(name), []) for (name,) in self.connection.execute(query)]

    def rows(self, query: str, values: list[Any]) -> tuple[list[str], Iterator[Any]]:
        query = strict_names(query)
        try:
            cursor = self.connection.execute(query, {str(n): v for n, v in enumerate(values, 1)})
        except sqlite3.OperationalError as error:
            if str(error).startswith("no such table"):
                raise NoSuchTable(f"the database says {quote(str(error))}") from None
            raise
        return [column[0] for column in cursor.description or ()], cursor


@contextmanager
def connect(path: Path, timeout: float) -> Iterator[Session]:
    if not path.is_file():
        raise CannotLook(f"there is no database file {path}. Correct the target.")
    deadline = time.monotonic() + timeout
    try:
        uri = f"{path.as_uri()}?mode=ro"
        with closing(sqlite3.connect(uri, timeout, isolation_level=None, uri=True)) as connection:
            connection.text_factory = lambda raw: raw.decode("utf-8", "replace")
            connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, 50 * MB)
            connection.execute("PRAGMA query_only = ON")
            connection.execute("BEGIN")
            connection.set_authorizer(_authorise)
            connection.set_progress_handler(lambda: time.monotonic() > deadline, 1_000)
            yield _Sqlite(connection)
    except (sqlite3.Error, OverflowError, MemoryError) as error:
        if str(error) == "interrupted":
            raise CannotLook(f"the query did not finish within {timeout:g} s") from None
        raise CannotLook(f"the database says {quote(str(error))}") from None
