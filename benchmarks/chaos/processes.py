"""Servers and workers as processes. Only these and their descendants are ever signalled."""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO

import psutil

from tests.support.servers import free_port


def until(holds: Callable[[], object], what: str, seconds: float = 180) -> None:
    deadline = time.monotonic() + seconds
    while not holds():
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds:.0f} s for {what}")
        time.sleep(0.05)


class Process:
    """`donegate serve` or `donegate worker`. A server comes back on the same port."""

    def __init__(self, command: str, config: Path, *options: str, scratch: str = "") -> None:
        self.command = [sys.executable, "-m", "donegate", command, "-c", str(config), *options]
        self.url = ""
        if command == "serve":
            port = free_port()
            self.command += ["--port", str(port)]
            self.url = f"http://127.0.0.1:{port}"
        # A killed browser leaves its profile behind.
        self._env = os.environ | ({"TMPDIR": scratch} if scratch else {})
        self.log: list[str] = []
        self._left: list[psutil.Process] = []
        self.start()

    def start(self) -> None:
        pipe = subprocess.PIPE
        self.popen = subprocess.Popen(
            self.command,
            stdin=subprocess.DEVNULL,
            stdout=pipe,
            stderr=pipe,
            text=True,
            env=self._env,
        )
        self.printed: list[str] = []
        self._readers = [
            threading.Thread(target=_keep, args=pair, daemon=True)
            for pair in ((self.popen.stdout, self.printed), (self.popen.stderr, self.log))
        ]
        for reader in self._readers:
            reader.start()

    def wait_until_ready(self) -> None:
        until(lambda: self.printed or self.popen.poll() is not None, "a process to start")
        if self.popen.poll() is not None:
            self._readers[1].join(5)
            raise RuntimeError(f"donegate {self.command[3]} ended: {''.join(self.log[-20:])}")

    def descendants(self) -> list[psutil.Process]:
        # Once it has been waited for, its id may be another process's.
        if self.popen.poll() is not None:
            return []
        return psutil.Process(self.popen.pid).children(recursive=True)

    def browsers(self) -> list[psutil.Process]:
        """Chromium's main processes and its renderers."""
        found = []
        for child in self.descendants():
            with suppress(psutil.Error):
                line = " ".join(child.cmdline())
                if "chrom" in child.name() and ("--type=" not in line or "=renderer" in line):
                    found.append(child)
        return found

    def kill(self) -> None:
        self._left += self.descendants()
        self.popen.kill()
        self.popen.wait()

    def orphans(self) -> list[psutil.Process]:
        """What killed processes had started, and is still running."""
        found = []
        for child in self._left:
            with suppress(psutil.Error):
                if child.is_running() and child.status() != psutil.STATUS_ZOMBIE:
                    found.append(child)
        return found

    def stop(self) -> int:
        """SIGTERM. Gives the exit code."""
        self._left += self.descendants()
        self.popen.terminate()
        with suppress(subprocess.TimeoutExpired):
            self.popen.wait(120)
        self.close()
        for reader in self._readers:
            reader.join(5)
        return self.popen.returncode

    def close(self) -> None:
        self.kill()
        for child in self.orphans():
            with suppress(psutil.Error):
                child.kill()


def _keep(stream: IO[str], lines: list[str]) -> None:
    with stream:
        for line in stream:
            lines.append(line)
