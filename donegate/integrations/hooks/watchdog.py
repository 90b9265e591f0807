"""Runs a hook's work so that a hang, or a crash in native code, still leaves a reply."""

import json
import os
import select
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from donegate.core.errors import DonegateError, GateError
from donegate.integrations.hooks.protocol import Json

Work = Callable[[Callable[[Json], None]], None]
"""It hands its reply to the function that it is given, and may then go on to tidy up."""

_GRACE_SECONDS = 2.0


def explain(error: BaseException) -> str:
    if isinstance(error, DonegateError):
        return str(error)
    from donegate.core.secrets import Scrubber

    if os.environ.get("DONEGATE_DEBUG"):
        import traceback

        traceback.print_exception(error)
    return Scrubber().message(f"it crashed ({type(error).__name__}: {error}).")


def watched(work: Work, seconds: float, may_crash: bool) -> Json:
    """The work's reply. Raises GateError if there is none in time."""
    # Only a process with one thread is safe to fork.
    forks = may_crash and sys.platform != "win32" and threading.active_count() == 1
    outcome = (_in_child if forks else _in_thread)(work, seconds)
    if "reply" not in outcome:
        raise GateError(outcome.get("error") or f"it timed out after {seconds:g} s.")
    return dict(outcome["reply"])


def _attempt(work: Work, hand_over: Callable[[Json], None]) -> None:
    try:
        work(lambda reply: hand_over({"reply": reply}))
    except BaseException as error:
        hand_over({"error": explain(error)})


def _in_thread(work: Work, seconds: float) -> Json:
    outcomes: list[Json] = []
    thread = threading.Thread(target=_attempt, args=(work, outcomes.append), daemon=True)
    thread.start()
    thread.join(seconds)
    return outcomes[0] if outcomes else {}


def _in_child(work: Work, seconds: float) -> Json:
    reading, writing = os.pipe()
    if (child := os.fork()) == 0:
        try:
            # Anything else on standard output would make the reply unreadable, and so void.
            os.dup2(2, 1)
            signal.alarm(int(seconds + 2 * _GRACE_SECONDS) + 1)
            with open(writing, "w", buffering=1) as pipe:
                _attempt(work, lambda outcome: print(json.dumps(outcome), file=pipe))
        finally:
            os._exit(0)
    os.close(writing)
    with open(reading, "rb", buffering=0) as pipe:
        said, ended = _read(pipe.fileno(), seconds)
        if not ended:
            # An interrupt lets it end the commands and the browser that it started.
            os.kill(child, signal.SIGINT)
            if not _read(pipe.fileno(), _GRACE_SECONDS)[1]:
                os.kill(child, signal.SIGKILL)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    with suppress(ValueError):
        return dict(json.loads(said.partition(b"\n")[0]))
    return {"error": f"it crashed (exit status {code})."} if ended else {}


def _read(pipe: int, seconds: float) -> tuple[bytes, bool]:
    said, deadline = b"", time.monotonic() + seconds
    while select.select([pipe], [], [], max(0, deadline - time.monotonic()))[0]:
        if not (chunk := os.read(pipe, 65_536)):
            return said, True
        said += chunk
    return said, False
