"""Runs one shell line, bounded in time and output, and leaves nothing running."""

import os
import re
import selectors
import signal
import subprocess
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, cast

from donegate.core.errors import CannotLook
from donegate.core.limits import MB
from donegate.core.text import quote

KEPT_BYTES = 1 * MB
_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|\0")
_STOPPED = {
    s * sign + base for s in (signal.SIGKILL, signal.SIGTERM) for sign, base in ((-1, 0), (1, 128))
}


@dataclass(frozen=True)
class Finished:
    code: int
    stdout: str
    stderr: str
    cut: bool


class _Stream:
    """The start and the end of an output."""

    def __init__(self) -> None:
        self.data, self.cut = bytearray(), False

    def add(self, chunk: bytes) -> None:
        self.data += chunk
        if len(self.data) > KEPT_BYTES:
            del self.data[KEPT_BYTES // 2 : -KEPT_BYTES // 2]
            self.cut = True

    def text(self) -> str:
        half = KEPT_BYTES // 2
        data = self.data[:half] + b"\n[...]\n" + self.data[half:] if self.cut else self.data
        return _COLOUR.sub("", data.decode("utf-8", "replace"))


def execute(line: str, folder: Path, environment: dict[str, str], deadline: float) -> Finished:
    try:
        process = subprocess.Popen(
            line,
            shell=True,
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
    except (OSError, ValueError) as error:
        raise CannotLook(f"the command did not start: {error}") from None
    out, err = _Stream(), _Stream()
    with process, selectors.DefaultSelector() as pipes:
        try:
            pipes.register(cast(IO[bytes], process.stdout), selectors.EVENT_READ, out)
            pipes.register(cast(IO[bytes], process.stderr), selectors.EVENT_READ, err)
            code = _wait(process, pipes, deadline)
        finally:
            _end_group(process)
    done = Finished(code, out.text(), err.text(), out.cut or err.cut)
    if code in (126, 127):
        raise CannotLook(f"the command could not be run: {quote(done.stderr[-200:])}")
    if code in _STOPPED:
        raise CannotLook("the command was killed before it finished")
    return done


def _end_group(process: "subprocess.Popen[bytes]") -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)


def _wait(
    process: "subprocess.Popen[bytes]", pipes: selectors.BaseSelector, deadline: float
) -> int:
    while time.monotonic() < deadline:
        code = process.poll()
        if code is not None:
            # A server that it left behind holds the pipes open.
            _end_group(process)
        elif not pipes.get_map():
            with suppress(subprocess.TimeoutExpired):
                return process.wait(deadline - time.monotonic())
        ready = pipes.select(0.1 if code is None else 0)
        for key, _ in ready:
            if chunk := os.read(key.fd, 1 << 16):
                key.data.add(chunk)
            else:
                pipes.unregister(key.fileobj)
        if code is not None and not ready:
            return code
    raise CannotLook("the command did not finish within the target's `timeout`, and was stopped")
