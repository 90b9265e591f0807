"""The sandbox and the server as processes of their own, and timing side by side."""

import json
import os
import platform
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx
import psutil

from donegate import Gate
from donegate.core.decision import Decision

DONEGATE = [sys.executable, "-m", "donegate"]


def hardware() -> str:
    name = platform.processor() or platform.machine()
    with suppress(OSError, TypeError):
        name = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[1]  # type: ignore[index]
    memory = psutil.virtual_memory().total / 2**30
    return f"{os.cpu_count()} cores ({name}), {memory:.0f} GiB, Python {platform.python_version()}"


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="donegate-bench-") as name:
        yield Path(name)


@contextmanager
def _started(*arguments: object) -> Iterator[tuple[int, str]]:
    """A command's process id, and the first line that it prints."""
    command = [*DONEGATE, *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout
            yield process.pid, process.stdout.readline()
        finally:
            process.terminate()


@dataclass
class Office:
    """A running sandbox."""

    folder: Path
    config: Path
    http: httpx.Client

    def do(self, tool: str, **args: Any) -> None:
        self.http.post(f"/tools/{tool}", json=args).raise_for_status()

    def trace(self) -> Any:
        return self.http.get("/trace").json()

    def reset(self) -> None:
        self.http.post("/control/reset").raise_for_status()


@contextmanager
def office(settle: float = 5) -> Iterator[Office]:
    with (
        scratch() as folder,
        _started("sandbox", "--folder", folder, "--settle", settle, "--json") as (_, line),
    ):
        about = json.loads(line)
        os.environ.update(about["env"])
        with httpx.Client(base_url=about["url"], trust_env=False, timeout=60) as http:
            yield Office(folder, Path(about["config"]), http)


@dataclass
class Served:
    url: str
    token: str
    gate: Gate
    process: psutil.Process

    def family(self) -> list[psutil.Process]:
        return [self.process, *self.process.children(recursive=True)]

    def _busy_seconds(self) -> float:
        total = 0.0
        for process in self.family():
            with suppress(psutil.Error):
                total += sum(process.cpu_times()[:2])
        return total

    def rest(self) -> None:
        """Wait until the server and its browser are idle, as they are while an agent works."""
        after = self._busy_seconds()
        for _ in range(300):
            before = after
            time.sleep(0.2)
            after = self._busy_seconds()
            if abs(after - before) < 0.025:
                return


@contextmanager
def serving(config: Path) -> Iterator[Served]:
    create = [*DONEGATE, "token", "create", "--role", "owner", "--config", str(config)]
    token = subprocess.run(create, check=True, capture_output=True, text=True).stdout.strip()
    with _started("serve", "--port", 0, "--log-level", "error", "--config", config) as (pid, line):
        url = line.split()[-1]
        with Gate(url=url, token=token) as gate:
            yield Served(url, token, gate, psutil.Process(pid))


def timed(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return (time.perf_counter() - started) * 1000


def expect(decision: Decision, verdict: str = "accepted") -> None:
    """A quick wrong answer is no result."""
    if decision.decision != verdict:
        raise SystemExit(f"expected {verdict}, got {decision.decision}: {decision.feedback}")


def side_by_side(rounds: int, ways: Mapping[str, Callable[[], float]]) -> dict[str, float]:
    """Each way in turn, so that drift hits all alike. Prints and gives the medians in ms."""
    times: dict[str, list[float]] = {name: [] for name in ways}
    for _ in range(rounds + 2):
        for name, way in ways.items():
            times[name].append(way())
    medians = {}
    for name, taken in times.items():
        # The first two rounds warm things up.
        low, medians[name], high = statistics.quantiles(taken[2:], n=4)
        print(f"  {name:58} {medians[name]:8.1f} ms  (quartiles {low:.1f} to {high:.1f})")
    return medians


def judged(what: str, figure: float, goal: str, met: bool) -> bool:
    print(f"  {what:58} {figure:8.2f}     goal: {goal}{'' if met else '  MISSED'}", flush=True)
    return met
