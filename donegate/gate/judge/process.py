"""Runs a judge's or a candidate's command: bounded in time and output, leaving nothing behind."""

import os
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from donegate.core.limits import MB
from donegate.core.text import quote

_OUTPUT_BYTES = 4 * MB
_ERROR_BYTES = 2000


@dataclass(frozen=True)
class Ended:
    stdout: str = ""
    problem: str | None = None
    """Why it did not end well, as the rest of a sentence."""


def clean_environment() -> dict[str, str]:
    """Without the gate's token, its config or a way to the working folder."""
    hidden = ("DONEGATE_", "SANDBOX", "PYTEST_")
    kept = {k: v for k, v in os.environ.items() if not k.startswith(hidden)}
    return {k: v for k, v in kept.items() if k not in ("PWD", "OLDPWD", "_")}


def run_process(
    command: Sequence[str],
    stdin: str,
    timeout: float,
    folder: Path | None = None,
    env: Mapping[str, str] | None = None,
    stop: threading.Event | None = None,
) -> Ended:
    # Files and not pipes: a child that it leaves behind would hold a pipe open.
    with (
        tempfile.TemporaryFile() as given,
        tempfile.TemporaryFile() as out,
        tempfile.TemporaryFile() as err,
    ):
        given.write(stdin.encode(errors="replace"))
        given.seek(0)
        try:
            process = subprocess.Popen(
                command,
                stdin=given,
                stdout=out,
                stderr=err,
                cwd=folder,
                env=clean_environment() | dict(env or {}),
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", None) or error
            return Ended(problem=f"could not start {quote(command[0])}: {cause}")
        try:
            problem = _wait(process, timeout, (out.fileno(), err.fileno()), stop)
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        if problem is None and process.returncode:
            err.seek(max(0, os.fstat(err.fileno()).st_size - _ERROR_BYTES))
            last = err.read().decode(errors="replace").strip().splitlines()[-1:]
            problem = f"exited with {process.returncode}" + "".join(f": {quote(x)}" for x in last)
        out.seek(0)
        return Ended(out.read(_OUTPUT_BYTES).decode("utf-8-sig", "replace"), problem)


def _wait(
    process: "subprocess.Popen[bytes]",
    timeout: float,
    outputs: Sequence[int],
    stop: threading.Event | None,
) -> str | None:
    deadline = time.monotonic() + timeout
    while True:
        with suppress(subprocess.TimeoutExpired):
            process.wait(0.05)
        if any(os.fstat(file).st_size > _OUTPUT_BYTES for file in outputs):
            return f"printed more than {_OUTPUT_BYTES // MB} MB"
        if process.returncode is not None:
            return None
        if stop is not None and stop.is_set():
            return "was stopped"
        if time.monotonic() > deadline:
            return f"did not finish in {timeout:g} s"
