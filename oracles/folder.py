"""The `files` target: a folder that paths cannot leave."""

import os
import stat
from pathlib import Path, PurePosixPath, PureWindowsPath

from pydantic import Field

from donegate.core.errors import CannotLook
from donegate.core.limits import MB
from donegate.core.model import problem
from donegate.core.text import quote
from donegate.oracles.target import Target


def refuse_outside(path: str, *key: str) -> None:
    """Refuse, when the contract is read, a path that is not inside its target."""
    windows = PureWindowsPath(path)
    if "\0" in path or windows.anchor or ".." in windows.parts:
        raise problem(f"{quote(path)} leaves the target. Give a path inside its folder.", *key)


class FilesTarget(Target):
    root: str = Field(description="The folder that oracles may read.")

    @property
    def folder(self) -> Path:
        return self.resolve(self.root)

    def identity(self) -> str:
        return str(self.folder)

    def own_path(self, path: str) -> str:
        """Tools tend to return the whole path of what they wrote."""
        for folder in (self.folder, self._folder / os.path.expanduser(self.root)):
            if Path(path).is_relative_to(folder):
                return Path(path).relative_to(folder).as_posix()
        return path

    def locate(self, path: str) -> Path:
        """The real place of a path, which may not exist. Links that lead outside are refused."""
        folder = self.folder
        # The agent may be the one to create the folder, but not the tree above it.
        if not folder.is_dir() and (folder.exists() or not folder.parent.is_dir()):
            raise CannotLook(f"there is no folder {folder}. Create it, or correct `root`.")
        try:
            real = (folder / PurePosixPath(path.replace("\\", "/"))).resolve()
        except (OSError, RuntimeError, ValueError) as error:
            raise CannotLook(f"{quote(path)} cannot be followed: {error}") from None
        if not real.is_relative_to(folder):
            raise CannotLook(f"{quote(path)} leads outside the target's folder")
        return real

    def read(self, path: str, most: int) -> bytes | None:
        """A file's bytes, or None where there is no such file."""
        real = self.locate(path)
        try:
            # Opening a named pipe would wait for ever.
            if not stat.S_ISREG(real.stat().st_mode):
                raise CannotLook(f"{quote(path)} is not a regular file")
            with real.open("rb") as file:
                data = file.read(most + 1)
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            raise CannotLook(f"{quote(path)} cannot be read: {error.strerror}") from None
        if len(data) > most:
            raise CannotLook(f"{quote(path)} is larger than the limit of {most // MB} MB")
        return data

    def names(self, pattern: str) -> list[str]:
        """The files that a glob or a folder's name covers, as real paths from the root."""
        folder, start = self.folder, self.locate(pattern)
        found = start.rglob("*") if start.is_dir() else folder.glob(pattern)
        real = (path.resolve() for path in found if path.is_file())
        return sorted(p.relative_to(folder).as_posix() for p in real if p.is_relative_to(folder))

    def probe(self) -> str:
        if not self.locate(".").is_dir():
            raise CannotLook(f"there is no folder {self.folder}. Create it, or correct `root`.")
        if not os.access(self.folder, os.R_OK | os.X_OK):
            raise CannotLook(f"{self.folder} is not readable. Give this user read access.")
        return f"{self.folder} is readable"
