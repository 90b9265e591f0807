"""Makes sure that there is a Chromium to drive. Run it with the project's Python."""

import os
import shutil
import subprocess
import sys
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType

PACKAGES = {
    "apt-get": [["apt-get", "update"], ["apt-get", "install", "-y", "chromium"]],
    "dnf": [["dnf", "install", "-y", "chromium"]],
    "apk": [["apk", "add", "chromium"]],
    "pacman": [["pacman", "-S", "--noconfirm", "chromium"]],
    "zypper": [["zypper", "--non-interactive", "install", "chromium"]],
    "brew": [["brew", "install", "--cask", "google-chrome"]],
}


def finder() -> ModuleType:
    """Loaded by its path: importing the package would make every `make` slower."""
    source = Path(__file__).resolve().parents[1] / "oracles/page/chromium.py"
    spec = spec_from_file_location("chromium", source)
    assert spec and spec.loader
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def succeeds(command: list[str], seconds: int = 900) -> bool:
    environment = os.environ | {"DEBIAN_FRONTEND": "noninteractive"}
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, timeout=seconds, env=environment)
    except (OSError, subprocess.TimeoutExpired):
        return False
    return done.returncode == 0


def main() -> int:
    chromium = finder()
    if chromium.find_chromium():
        return 0
    if os.environ.get("DONEGATE_BROWSER"):
        print(chromium.no_browser(), file=sys.stderr)
        return 1

    def starts() -> bool:
        # Playwright's download is of no use on a system that lacks its libraries.
        found = chromium.find_chromium()
        return bool(found) and (os.name == "nt" or succeeds([found, "--version"], 60))

    print("No Chromium or Chrome was found. Installing one.", file=sys.stderr)
    playwright = [sys.executable, "-m", "playwright", "install", "--no-shell", "chromium"]
    if succeeds(playwright) and starts():
        return 0
    manager = next((name for name in PACKAGES if shutil.which(name)), None)
    if manager is None:
        print(f"Run this, then try again:\n  {' '.join(playwright)} --with-deps", file=sys.stderr)
        return 1
    elevate = manager != "brew" and os.geteuid() != 0
    for command in PACKAGES[manager]:
        succeeds(["sudo", "-n", *command] if elevate else command)
    if starts():
        return 0
    line = " && ".join("sudo " * elevate + " ".join(command) for command in PACKAGES[manager])
    print(f"Run this, then try again:\n  {line}", file=sys.stderr)
    return 1


if __name__ == "__main__":
    sys.exit(main())
