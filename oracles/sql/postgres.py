"""PostgreSQL, in one read-only snapshot that is always rolled back."""

import math
import re
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

import psycopg

from donegate.core.errors import CannotLook
from donegate.core.matchers import as_text
from donegate.core.text import quote
from donegate.oracles.sql.session import NoSuchTable, Session, Table
from donegate.oracles.sql.statement import identifier

# Read from the raw text, so that no quoting trick hides a call. `x.f` also calls `f(x)`.
_CALLED = re.compile(
    r'(?<![\w$])([\w$]+)(?="?\s*(?:\(|/\*|--))|(?:\.|\*/|--[^\r\n]*+)\s*+"?(?=([\w$]+))'
)
_HARMLESS = ("random", "clock_timestamp", "gen_random_uuid")
_VOLATILE = """SELECT proname FROM pg_catalog.pg_proc
    WHERE lower(proname) = ANY(%s) AND provolatile = 'v' AND prokind = 'f'
    AND prorettype NOT IN ('trigger'::regtype, 'tsm_handler'::regtype)"""
_TABLES = """SELECT c.oid::regclass::text, ARRAY(
        SELECT a.attname::text FROM pg_catalog.pg_index i JOIN pg_catalog.pg_attribute a
        ON a.attrelid = i.indrelid AND a.attnum = ANY(i.indkey)
        WHERE i.indrelid = c.oid AND i.indisprimary ORDER BY a.attnum)
    FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace WHERE """
_OWN = """c.relkind IN ('r', 'p') AND NOT c.relispartition
    AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'"""


class _Postgres:
    def __init__(self, connection: psycopg.Connection[Any], deadline: float) -> None:
        self.connection, self.deadline = connection, deadline

    def _allow_time(self) -> None:
        left = max(1, int((self.deadline - time.monotonic()) * 1000))
        self.connection.execute("SELECT set_config('statement_timeout', %s, true)", [str(left)])

    def _tables(self, condition: str, *values: str) -> list[Table]:
        self._allow_time()
        found = self.connection.execute(_TABLES + condition, values)
        return [Table(sql.replace('"', ""), sql, key) for sql, key in found]

    def table(self, name: str) -> Table:
        for spelling in (name, name.lower()):
            if found := self._tables("c.oid = to_regclass(%s)", identifier(*spelling.split("."))):
                return found[0]
        raise NoSuchTable(f"there is no table {quote(name)}")

    def tables(self) -> list[Table]:
        return self._tables(_OWN)

    def _refuse_side_effects(self, query: str) -> None:
        # A read-only transaction still lets a function read files, signal and connect elsewhere.
        if re.search(r'(?i)u&"', query):
            raise CannotLook('the query may not spell a name as U&"…"')
        names = {name.lower() for pair in _CALLED.findall(query) for name in pair}
        for (name,) in self.connection.execute(_VOLATILE, [sorted(names - {"", *_HARMLESS})]):
            fix = "If it only reads, declare it STABLE."
            raise CannotLook(f"the query may not call {quote(name)}, which is VOLATILE. {fix}")

    def rows(self, query: str, values: list[Any]) -> tuple[list[str], Iterator[Any]]:
        self._allow_time()
        self._refuse_side_effects(query)
        # A declared cursor takes one SELECT and nothing else, and does not load every row at once.
        cursor: psycopg.RawServerCursor[Any] = psycopg.RawServerCursor(self.connection, "donegate")
        try:
            # As text, each value takes its column's type: order 17 also finds the text '17'.
            cursor.execute(query, [None if v is None else as_text(v) for v in values])
        except psycopg.Error as error:
            cursor.close()
            if isinstance(error, psycopg.errors.UndefinedTable):
                raise NoSuchTable(_said(error)) from None
            raise

        def stream() -> Iterator[Any]:
            with cursor:
                while batch := cursor.fetchmany(2_000):
                    yield from batch
                    self._allow_time()

        return [column.name for column in cursor.description or ()], stream()


def _said(error: psycopg.Error) -> str:
    return f"the database says {quote(error.diag.message_primary or str(error), 300)}"


@contextmanager
def connect(url: str, timeout: float) -> Iterator[Session]:
    deadline = time.monotonic() + timeout
    try:
        connection = psycopg.connect(
            url,
            connect_timeout=math.ceil(timeout),
            tcp_user_timeout=int(timeout * 1000),
            application_name="donegate",
            prepare_threshold=None,
        )
    except psycopg.OperationalError as error:
        raise CannotLook(f"cannot connect to PostgreSQL: {quote(str(error), 300)}") from None
    except (psycopg.Error, ValueError):
        # The library's text would repeat the URL, password and all.
        raise CannotLook("the URL in `url_env` is not a valid PostgreSQL URL") from None
    with closing(connection):
        connection.read_only = True
        connection.isolation_level = psycopg.IsolationLevel.REPEATABLE_READ
        try:
            connection.execute("SET LOCAL timezone = 'UTC'")
            yield _Postgres(connection, deadline)
        except psycopg.errors.QueryCanceled:
            raise CannotLook(f"the query did not finish within {timeout:g} s") from None
        except psycopg.Error as error:
            raise CannotLook(_said(error)) from None
