"""`AsyncGate` and `AsyncRun`: the calls of `Gate` and `Run`, off the event loop."""

import asyncio
import os
import threading
import time
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from donegate.core.decision import Decision
from donegate.gate.api import Gate, Run
from donegate.gate.backend import Json, Params

P = ParamSpec("P")
R = TypeVar("R")

_WAIT_SLICE = 5.0


async def in_thread(work: Callable[[], R]) -> R:
    """On a thread of its own: the loop's few shared threads would be used up by waiting claims."""
    future: Future[R] = Future()

    def run() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(work())
            except BaseException as error:
                future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(future)


def _off_loop(
    method: Callable[Concatenate[Any, P], R],
) -> Callable[Concatenate[Any, P], Coroutine[Any, Any, R]]:
    async def call(self: Any, /, *args: P.args, **kwargs: P.kwargs) -> R:
        return await in_thread(lambda: method(self.sync, *args, **kwargs))

    call.__name__, call.__doc__ = method.__name__, method.__doc__
    return call


class AsyncRun:
    def __init__(self, run: Run) -> None:
        self.sync = run
        self.id = run.id

    @property
    def opened(self) -> Json:
        return self.sync.opened

    @property
    def brief(self) -> str:
        return self.sync.brief

    @property
    def warnings(self) -> list[str]:
        return self.sync.warnings

    @property
    def claim_token(self) -> str | None:
        return self.sync.claim_token

    claim = _off_loop(Run.claim)
    show = _off_loop(Run.show)
    recheck = _off_loop(Run.recheck)
    check = _off_loop(Run.check)
    guard = _off_loop(Run.guard)
    rule = _off_loop(Run.rule)
    approve = _off_loop(Run.approve)
    grant = _off_loop(Run.grant)
    cancel = _off_loop(Run.cancel)
    record = _off_loop(Run.record)
    prove = _off_loop(Run.prove)

    async def wait(self, seconds: float) -> Decision:
        """Wait until the run is out of review, in slices so that cancelling ends it."""
        deadline = time.monotonic() + seconds

        def some() -> Decision:
            return self.sync.wait(max(0, min(_WAIT_SLICE, deadline - time.monotonic())))

        while True:
            decision = await in_thread(some)
            if decision.decision != "review" or time.monotonic() >= deadline:
                return decision


class AsyncGate:
    def __init__(
        self,
        config: str | os.PathLike[str] | None = None,
        *,
        url: str | None = None,
        token: str | None = None,
    ) -> None:
        self.sync = Gate(config, url=url, token=token)

    async def open(
        self, contract: Any, *, key: str | None = None, params: Params = None
    ) -> AsyncRun:
        return AsyncRun(await in_thread(lambda: self.sync.open(contract, key=key, params=params)))

    def run(self, run: str) -> AsyncRun:
        return AsyncRun(self.sync.run(run))

    check = _off_loop(Gate.check)
    queue = _off_loop(Gate.queue)
    doctor = _off_loop(Gate.doctor)
    close = _off_loop(Gate.close)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exc: object) -> None:
        await self.close()
