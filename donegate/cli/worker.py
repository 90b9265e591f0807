"""`donegate worker`: decides claims for the servers on one PostgreSQL store."""

from contextlib import closing
from importlib.util import find_spec
from typing import Annotated

import typer

from donegate.cli.common import ConfigOption, open_engine
from donegate.cli.serve import Level, LevelOption, what_is_local
from donegate.core.errors import GateError

_NEEDED = ("procrastinate", "psycopg", "psycopg_pool", "starlette")


def worker(
    concurrency: Annotated[
        int, typer.Option(min=1, max=256, help="How many claims to decide at once.")
    ] = 16,
    log_level: LevelOption = Level.info,
    config: ConfigOption = None,
) -> None:
    """Decide claims for the servers that share a PostgreSQL store."""
    if missing := [name for name in _NEEDED if find_spec(name) is None]:
        raise GateError(
            f"a worker needs {', '.join(missing)}. Install the `cluster` extra: "
            'pip install ".[cluster]".'
        )
    from donegate.service.logs import log_as_json
    from donegate.service.worker import Worker

    with closing(open_engine(config)) as engine:
        log_as_json(engine, log_level)
        lines = [f"Donegate is working on up to {concurrency} claims at once."]
        welcome = "\n".join(lines + what_is_local(engine))
        Worker(engine, concurrency).work_until_stopped(lambda: print(welcome, flush=True))
