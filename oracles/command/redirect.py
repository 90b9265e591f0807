"""Copied, as `sitecustomize`, into Pythons that run in a copy of the tree as it was at `open`.

An editable install would import today's code there, and a good test would look as if it had
passed before the change. This runs in the project's interpreter, so it imports nothing of ours.
"""

import atexit
import os
import sys


def redirect(real: str, copy: str, marker: str) -> None:
    def ours(path: str) -> bool:
        path = os.path.realpath(path) + os.sep
        # The dependencies may live inside the project, and the copy leaves them out.
        homes = {os.path.realpath(home) + os.sep for home in (sys.prefix, sys.base_prefix)}
        installed = path.startswith(tuple(h for h in homes if h.startswith(real + os.sep)))
        return path.startswith(real + os.sep) and not installed

    def moved(path: str) -> str:
        inside = os.path.isabs(path) and ours(path)
        return copy + os.path.realpath(path)[len(real) :] if inside else path

    def report() -> None:
        for module in list(sys.modules.values()):
            path = getattr(module, "__dict__", {}).get("__file__")
            if isinstance(path, str) and os.path.isabs(path) and ours(path):
                with open(marker, "w", encoding="utf-8", errors="replace") as file:
                    file.write(os.path.relpath(os.path.realpath(path), real))
                return

    sys.path[:] = map(moved, sys.path)
    for name, finder in list(sys.modules.items()):
        if name.startswith("__editable__"):
            mapping = getattr(finder, "MAPPING", {})
            mapping.update({package: moved(path) for package, path in mapping.items()})
            for paths in getattr(finder, "NAMESPACES", {}).values():
                paths[:] = map(moved, paths)
    atexit.register(report)


if __name__ == "sitecustomize":
    redirect(*os.environ["DONEGATE_REDIRECT"].split("\n"))
