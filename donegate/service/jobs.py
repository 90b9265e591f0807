"""Procrastinate's queue. A job is only a call for a worker: the stored claim is what counts.

So a job that is lost, or whose worker dies, loses nothing, and one that runs twice decides once.
"""

import hashlib
import time
from typing import Any

import procrastinate
import sqlalchemy as sa
from procrastinate.exceptions import ProcrastinateException
from procrastinate.schema import SchemaManager

from donegate.core.errors import GateError
from donegate.gate.store.database import Database

TASK = "decide"
HEARTBEAT_SECONDS = 2.0
SILENT_SECONDS = 3 * HEARTBEAT_SECONDS
"""A worker that has been silent for this long is sent nothing more."""

_TABLES = SchemaManager.get_schema()
SCHEMA = f"donegate_jobs_{hashlib.sha256(_TABLES.encode()).hexdigest()[:8]}"
"""Named after its tables, so that an upgrade of Procrastinate needs no migration."""

_EXISTS = sa.text(f"SELECT to_regclass('{SCHEMA}.procrastinate_workers') IS NOT NULL")
_ALIVE = sa.text(
    f"SELECT count(*) FROM {SCHEMA}.procrastinate_workers "
    f"WHERE last_heartbeat > now() - interval '{SILENT_SECONDS} seconds'"
)
_COUNT_SECONDS = 0.5


class Jobs:
    """The server's side. It uses the store's own connections."""

    def __init__(self, database: Database) -> None:
        self.db = database
        self._app = procrastinate.App(connector=procrastinate.SyncPsycopgConnector())
        self._counted = (0, 0.0)

    def workers(self) -> int:
        """How many are alive."""
        count, until = self._counted
        if time.monotonic() >= until:
            with self.db.read() as connection:
                count = connection.scalar(_ALIVE) if connection.scalar(_EXISTS) else 0
            self._counted = count, time.monotonic() + _COUNT_SECONDS
        return count

    def defer(self, run: str, seq: int) -> None:
        with self.db.write() as tx:
            tx.exec_driver_sql(
                f"SET LOCAL search_path = {SCHEMA}; SET LOCAL synchronous_commit = 0"
            )
            job = self._app.configure_task(TASK, connection=tx.connection.driver_connection)
            try:
                job.defer(run=run, seq=seq)
            except ProcrastinateException:
                raise GateError("the job could not be queued.") from None


def create_tables(database: Database) -> None:
    with database.write("jobs") as tx:
        if not tx.scalar(_EXISTS):
            tx.exec_driver_sql(f"CREATE SCHEMA {SCHEMA}; SET LOCAL search_path = {SCHEMA}")
            tx.exec_driver_sql(_TABLES, execution_options={"no_parameters": True})


def worker_app(database: Database) -> procrastinate.App:
    """The worker's side, with connections of its own, since one of them listens."""

    async def configure(connection: Any) -> None:
        await connection.execute(f"SET search_path = {SCHEMA}")
        await connection.commit()

    _, address = database.engine.dialect.create_connect_args(database.engine.url)
    connector = procrastinate.PsycopgConnector(
        kwargs={key: value for key, value in address.items() if key != "context"},
        configure=configure,
        min_size=1,
        max_size=3,
        timeout=5,
    )
    return procrastinate.App(connector=connector)
