"""A small disk for the store, which can be filled. The machine's own disk never is."""

import os
import resource
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_BLOCK = 1 << 20


class Disk:
    """A tmpfs where mounting is allowed. Elsewhere, a limit on the size of processes' files."""

    def __init__(self, folder: Path, mount: bool) -> None:
        self.folder, self.mounted = folder, False
        folder.mkdir()
        if mount:
            command = ["mount", "-t", "tmpfs", "-o", "size=512m", "tmpfs", str(folder)]
            with suppress(OSError):
                subprocess.run(command, capture_output=True)
            self.mounted = os.path.ismount(folder)

    @contextmanager
    def full(self, pids: list[int]) -> Iterator[None]:
        with self._ballast() if self.mounted else _no_writing(pids):
            yield

    @contextmanager
    def _ballast(self) -> Iterator[None]:
        ballast = self.folder / "ballast"
        try:
            with ballast.open("wb", buffering=0) as file:
                for size in (_BLOCK, 4096):
                    with suppress(OSError):
                        while file.write(bytes(size)):
                            pass
            yield
        finally:
            ballast.unlink()

    def close(self) -> None:
        if self.mounted:
            subprocess.run(["umount", "--lazy", str(self.folder)], check=True)


@contextmanager
def _no_writing(pids: list[int]) -> Iterator[None]:
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    for pid in pids:
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (0, usual[1]))
    try:
        yield
    finally:
        for pid in pids:
            resource.prlimit(pid, resource.RLIMIT_FSIZE, usual)
