"""A real Donegate server on loopback, over a folder of files."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import httpx
import pytest

from donegate import Gate
from donegate.service.embedded import serve_in_background

TARGETS = '[targets.out]\nkind = "files"\nroot = "out"\nsettle = 0\n'

REPORT = {
    "task": "Write the report.",
    "requirements": {
        "report": {"file": {"target": "out", "path": "report.txt", "text": {"contains": "Revenue"}}}
    },
}
"""Accepted once out/report.txt says "Revenue"."""

CALL = {"task": "Call the customer.", "requirements": {"call": {"tool": "phone"}}}
CALLED = {"calls": [{"tool": "phone", "args": {}, "result": "ok"}]}
"""CALL has no oracle, so a claim with this trace goes to review."""


def until(holds, seconds=120):
    """The first true value that `holds` gives."""
    deadline = time.monotonic() + seconds
    while not (value := holds()):
        assert time.monotonic() < deadline, "it never came about"
        time.sleep(0.02)
    return value


def write_config(folder, text=""):
    (folder / "out").mkdir(exist_ok=True)
    (folder / "donegate.toml").write_text(f"{text}\n{TARGETS}")
    return folder / "donegate.toml"


class Slow:
    """An `http` target whose looks can be held, to catch a claim while it is being decided."""

    def __init__(self, site):
        block = {"target": "slow", "path": "/state", "status": 200}
        self.contract = {"requirements": {"up": {"repeat": "safe", "http": block}}}
        self.toml = f'[targets.slow]\nkind = "http"\nurl = "{site.url}"\n'
        self.toml += "settle = 0\ntimeout = 200\n"
        self.looks, self.status = 0, 404
        self._free = threading.Event()
        self._free.set()
        site.routes["/state"] = self._answer

    def _answer(self, request):
        self.looks += 1
        self._free.wait(200)
        return self.status, {"Content-Type": "application/json"}, "{}"

    @contextmanager
    def held(self):
        """The work is done now, but no look ends before the block does."""
        self.looks, self.status = 0, 200
        self._free.clear()
        try:
            yield
        finally:
            self._free.set()


class Served:
    def __init__(self, gate, serving, stack):
        self.embedded, self.serving, self._stack = gate, serving, stack
        self.url, self.engine, self.token = serving.url, serving.engine, serving.token
        self.service = serving.server.service
        self.out = self.engine.config.resolve("out")

    def gate(self, role="owner", name="", token=None):
        """The Python client, with a new token of this role."""
        return self._stack.enter_context(Gate(url=self.url, token=token or self.token(role, name)))

    def http(self, token=None):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        plain = {"trust_env": False, "verify": False, "timeout": 60}
        return self._stack.enter_context(httpx.Client(base_url=self.url, headers=headers, **plain))

    def review(self, gate=None):
        """A run that waits for a ruling on `call`."""
        run = (gate or self.embedded).open(CALL)
        assert run.claim(CALLED).decision == "review"
        return run


@contextmanager
def serve(folder, config="", **options):
    """`config` is more of donegate.toml. A second call on one folder shares the first's store."""
    with (
        Gate(write_config(folder, config)) as gate,
        serve_in_background(gate, **options) as serving,
        ExitStack() as stack,
    ):
        yield Served(gate, serving, stack)


@pytest.fixture
def served(tmp_path):
    with serve(tmp_path) as running:
        yield running


@pytest.fixture
def pool():
    """Threads for the calls that a test makes while it does something else."""
    with ThreadPoolExecutor(32) as threads:
        yield threads
