"""Runs a command for as long as stdin stays open.

The pipe closes however its other end dies, so the command cannot outlive a killed sandbox.
"""

import os
import signal
import subprocess
import sys
import threading


def main() -> None:
    child = subprocess.Popen(sys.argv[1:], stdin=subprocess.DEVNULL)
    for name in (signal.SIGINT, signal.SIGTERM):
        signal.signal(name, lambda *_: child.kill())

    def follow() -> None:
        os.read(0, 1)
        child.kill()

    threading.Thread(target=follow, daemon=True).start()
    child.wait()


if __name__ == "__main__":
    main()
