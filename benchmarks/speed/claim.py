"""One passing claim, beside the test that users write today and beside a bare look."""

import json
import os
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright

from benchmarks.speed import task
from benchmarks.speed.rig import (
    Office,
    Served,
    expect,
    judged,
    office,
    serving,
    side_by_side,
    timed,
)
from donegate.oracles.page.chromium import launch_options

SETTLE = 5
CLAIM, HURRIED = "a claim, evidence on", "a claim at once, while open's video is still being made"
FLOOR, PEER = "the floor: a bare page look in a fresh context", "the peer: a pytest-playwright test"


def _claim(box: Office, server: Served, rested: bool) -> float:
    box.reset()
    run = server.gate.open(task.contract(box, "post", "report", "mail"))
    task.work(box)
    trace = box.trace()
    if rested:
        server.rest()
    taken = timed(lambda: expect(run.claim(trace)))
    kinds = {artifact["kind"] for artifact in run.record()["artifacts"] if artifact["seq"] > 1}
    server.rest()
    kinds |= {artifact["kind"] for artifact in run.record()["artifacts"] if artifact["seq"] > 1}
    if not kinds >= {"video", "trace", "screenshot"}:
        raise SystemExit(f"the claim left only this evidence: {sorted(kinds)}")
    return taken


def _floor(box: Office, browser: Browser) -> float:
    def look() -> None:
        page = browser.new_context().new_page()
        page.goto(f"{box.http.base_url}/posts/q3-report")
        assert "Revenue grew" in page.inner_text("body")

    taken = timed(look)
    browser.contexts[0].close()
    time.sleep(0.3)
    return taken


def _peer(box: Office) -> float:
    test = Path(__file__).with_name("peer.py")
    # Other installed plug-ins would slow its start, and flatter the gate.
    plugins = ["-p", "pytest_playwright.pytest_playwright"]
    command = [sys.executable, "-m", "pytest", "-qc", os.devnull, "-p", "no:cacheprovider"]
    command += [*plugins, "--tracing", "on", "--output", str(box.folder / "results"), str(test)]
    env = os.environ | {
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        "PEER_CONFIG": str(box.config),
        "PEER_BROWSER": json.dumps(launch_options()),
    }

    def run() -> None:
        done = subprocess.run(command, env=env, cwd=box.folder, capture_output=True, text=True)
        if done.returncode:
            raise SystemExit(f"the peer failed:\n{done.stdout}{done.stderr}")

    return timed(run)


def _missing_mail(server: Served, trace: object) -> float:
    run = server.gate.open({"requirements": {"mail": task.mail("Never sent")}})
    taken = timed(lambda: expect(run.claim(trace), "repair"))
    run.cancel()
    return taken


def main(rounds: int = 15) -> bool:
    print("A passing claim on a page, a PDF and a mail")
    with office(SETTLE) as box, serving(box.config) as server, sync_playwright() as playwright:
        browser = playwright.chromium.launch(**launch_options())
        ways = {
            CLAIM: partial(_claim, box, server, True),
            HURRIED: partial(_claim, box, server, False),
            FLOOR: partial(_floor, box, browser),
            PEER: partial(_peer, box),
        }
        ms = side_by_side(rounds, ways)
        faster, over = ms[PEER] / ms[CLAIM], ms[CLAIM] / ms[FLOOR]
        met = judged("peer / claim", faster, "at least 8", faster >= 8)
        met &= judged("claim / floor", over, "at most 1.2", over <= 1.2)

        print(f"A claim on a mail that is not there, with settle = {SETTLE}")
        refused = task.sent("Never sent", error="invalid argument: `to` is required")
        ways = {
            "the tool was never called": partial(_missing_mail, server, {"calls": []}),
            "its call was refused": partial(_missing_mail, server, refused),
        }
        share = max(side_by_side(rounds, ways).values()) / 1000 / SETTLE
        return met & judged("the slower / settle", share, "far under 1", share < 0.2)
