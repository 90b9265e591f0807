"""What the apps of one sandbox share."""

import threading
from dataclasses import dataclass, field
from pathlib import Path

from donegate.sandbox.faults import Faults
from donegate.sandbox.later import Later
from donegate.sandbox.ledger import Ledger

HOST = "127.0.0.1"
USER = "agent@example.com"
# These guard nothing: they are here so that the oracles have to sign in, as they do elsewhere.
PASSWORD = "sandbox-only-password"
API_TOKEN = "Bearer sandbox-only-token"
TIME_ZONE = "Europe/Berlin"


@dataclass
class World:
    folder: Path
    url: str = ""
    faults: Faults = field(default_factory=Faults)
    ledger: Ledger = field(default_factory=Ledger)
    later: Later = field(default_factory=Later)
    lock: threading.RLock = field(default_factory=threading.RLock)
    """Held for each tool call, so that calls from many threads do not interleave."""


class Movable:
    """A file or folder that an outage takes from its place, while the tools keep using it."""

    def __init__(self, world: World, name: str, outage: str) -> None:
        self.home = self.path = world.folder / name
        self._world, self._outage = world, outage
        world.faults.watch(self._move)

    def _move(self) -> None:
        with self._world.lock:
            down = self._world.faults.down(self._outage)
            wanted = self.home.with_name(f"{self.home.name}.offline") if down else self.home
            if wanted != self.path:
                self.path = self.path.replace(wanted)
