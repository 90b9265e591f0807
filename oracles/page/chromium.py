"""Finds a Chromium to drive. It imports the standard library alone, so set-up can load it."""

import os
import shutil
import sys
from pathlib import Path
from typing import Any

INSTALL = "python -m playwright install --with-deps chromium"

_COMMANDS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome")
_MACOS = ("Google Chrome", "Chromium", "Microsoft Edge")
_WINDOWS = (
    "Google/Chrome/Application/chrome.exe",
    "Chromium/Application/chrome.exe",
    "Microsoft/Edge/Application/msedge.exe",
)
_IN_PLAYWRIGHT = ("chrome-linux*/chrome", "chrome-win*/chrome.exe", "chrome-mac*/*/*/MacOS/*")
# Each new context would start renderers for an address bar that nobody sees.
_UNSEEN = (
    "WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup,InitialWebUI,WebUIReloadButton"
)
# Chromium keeps only the last list of features, so this names those that Playwright relies on.
_PLAYWRIGHTS = (
    "AvoidUnnecessaryBeforeUnloadCheckSync,DestroyProfileOnBrowserClose,PaintHolding,HttpsUpgrades,"
    "HttpsFirstBalancedModeAutoEnable,ThirdPartyStoragePartitioning,TcpPortRandomizationWin,"
    "AvoidCorsURLLoaderRestartOnRedirect,MediaRouter,LensOverlay,OptimizationHints,AimEnabled,"
    "NetworkTimeServiceQuerying,PreconnectToSearch,msForceBrowserSignIn"
)
_ARGS = (
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    f"--disable-features={_UNSEEN},PreloadTopChromeWebUI,{_PLAYWRIGHTS}",
)


def find_chromium() -> str | None:
    """The browser that DONEGATE_BROWSER names, else the system's, else Playwright's own."""
    if named := os.environ.get("DONEGATE_BROWSER"):
        # Falling back would hide a mistyped name behind a browser that nobody chose.
        return shutil.which(os.path.expanduser(named))
    on_path = (found for command in _COMMANDS if (found := shutil.which(command)))
    places = [*map(Path, on_path), *_usual_places(), *_playwrights_own()]
    return next((str(place) for place in places if _runs(place)), None)


def launch_options() -> dict[str, Any]:
    """Keywords for Playwright's `chromium.launch`."""
    found = find_chromium()
    return {"args": list(_ARGS)} | ({"executable_path": found} if found else {})


def no_browser() -> str:
    """Why `find_chromium` found nothing, and the fix."""
    if named := os.environ.get("DONEGATE_BROWSER"):
        return f"DONEGATE_BROWSER names {named}, which is not a program. Correct or unset it."
    return f"no Chromium or Chrome was found. Run `{INSTALL}`, or set DONEGATE_BROWSER."


def _runs(place: Path) -> bool:
    if not (place.is_file() and os.access(place, os.X_OK)):
        return False
    # Ubuntu ships a `chromium-browser` that only says to install the snap.
    if place.stat().st_size < 10_000 and b"snap install chromium" in place.read_bytes():
        return Path("/snap/bin/chromium").exists()
    return True


def _usual_places() -> list[Path]:
    folders = (Path("/Applications"), Path.home() / "Applications")
    places = [folder / f"{app}.app/Contents/MacOS/{app}" for app in _MACOS for folder in folders]
    names = ("PROGRAMFILES", "PROGRAMFILES(X86)", "LOCALAPPDATA")
    roots = [Path(root) for name in names if (root := os.environ.get(name))]
    return places + [root / program for program in _WINDOWS for root in roots]


def _playwrights_own() -> list[Path]:
    caches = {
        "darwin": Path.home() / "Library/Caches",
        "win32": Path(os.environ.get("LOCALAPPDATA") or Path.home() / "AppData/Local"),
    }
    cache = caches.get(
        sys.platform, Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    )
    root = Path(os.environ.get("PLAYWRIGHT_BROWSERS_PATH") or cache / "ms-playwright")
    builds = sorted(root.glob("chromium-[0-9]*"), reverse=True)
    return [found for build in builds for place in _IN_PLAYWRIGHT for found in build.glob(place)]
