"""Radicale. It is under the GPL, so it runs as a process of its own and is never imported."""

import asyncio
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from donegate.core.errors import GateError
from donegate.sandbox.servers.loop import Door, Loop, listen
from donegate.sandbox.world import HOST, PASSWORD, World

CALENDAR_USER = "agent"
CALENDAR_PATH = f"/{CALENDAR_USER}/team/"

_CONFIG = """\
[auth]
type = htpasswd
htpasswd_filename = users
htpasswd_encryption = plain
[storage]
filesystem_folder = collections
[web]
type = none
[logging]
level = info
"""


class CalDavServer:
    """Oracles come through `port`, which an outage shuts. The tools use `direct_port`."""

    def __init__(self, world: World, loop: Loop) -> None:
        home = world.folder / ".radicale"
        shutil.rmtree(home, ignore_errors=True)
        home.mkdir()
        (home / "config").write_text(_CONFIG)
        (home / "users").write_text(f"{CALENDAR_USER}:{PASSWORD}\n")
        self._home = home
        self._launch()
        self._door = Door(loop, self._forward, lambda: world.faults.down("calendar"))
        self.port = self._door.port
        world.faults.watch(self._door.apply)

    def wait(self) -> None:
        """Trust only Radicale's own word: whoever answers on the port may have taken it first."""
        deadline, tries = time.monotonic() + 120, 3
        while "server ready" not in (said := (self._home / "log").read_text(errors="replace")):
            died = self._process.poll() is not None
            tries -= died
            if not tries or time.monotonic() > deadline:
                raise GateError(f"the sandbox's calendar server did not start:\n{said[-800:]}")
            if died:
                self._process.communicate()
                self._launch()
            time.sleep(0.03)

    def close(self) -> None:
        self._door.close()
        # A forked child may hold the pipe too. A byte ends the tether even then.
        self._process.communicate(b"\n")

    def _launch(self) -> None:
        with listen() as probe:
            self.direct_port: int = probe.getsockname()[1]
        tether = [sys.executable, "-I", "-S", str(Path(__file__).with_name("tether.py"))]
        options = ["--config", "config", "--hosts", f"{HOST}:{self.direct_port}"]
        with (self._home / "log").open("wb") as log:
            self._process = subprocess.Popen(
                [*tether, sys.executable, "-m", "radicale", *options],
                cwd=self._home,
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
            )

    async def _forward(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        answer, ask = await asyncio.open_connection(HOST, self.direct_port)
        await asyncio.gather(_pipe(reader, ask), _pipe(answer, writer))


async def _pipe(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
    try:
        with suppress(OSError):
            while chunk := await source.read(65_536):
                sink.write(chunk)
                await sink.drain()
    finally:
        sink.close()
