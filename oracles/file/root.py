"""Whether a `files` target's folder is there, for the `file` and `pdf` oracles."""

from donegate.core.errors import CannotLook
from donegate.oracles.folder import FilesTarget


def root_is_there(target: FilesTarget, needed: bool) -> bool:
    """The agent may be the one to create the folder. Once it is `needed`, its absence is an outage.

    An unmounted share would otherwise fail work that was done, and prove any file removed.
    """
    there = target.folder.is_dir()
    if needed and not there:
        raise CannotLook(f"there is no folder {target.folder}. Restore it, or correct `root`.")
    return there
