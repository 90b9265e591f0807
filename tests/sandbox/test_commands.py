"""`donegate sandbox` and `donegate demo`, each as its own process."""

import json
import signal
import socket
import subprocess
import sys
from pathlib import Path

import httpx
import psutil
import pytest

from donegate.cli.main import main
from donegate.oracles.page.chromium import find_chromium
from tests.support.gates import donegate
from tests.support.servers import missing_service


def test_the_sandbox_starts_and_leaves_nothing_behind(tmp_path):
    command = [sys.executable, "-m", "donegate", "sandbox", "--json", "--fault", "draft_only=2"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, cwd=tmp_path, text=True, **pipes) as process:
        try:
            ready = json.loads(process.stdout.readline())
            faults = httpx.get(f"{ready['url']}/control/faults", trust_env=False, timeout=60)
            assert faults.json() == {"draft_only": 2}
            assert Path(ready["config"]).is_file()
            children = psutil.Process(process.pid).children(recursive=True)
        finally:
            process.send_signal(signal.SIGTERM)
        assert process.communicate(timeout=60) == ("", "")
    assert process.returncode == 0
    assert children and not psutil.wait_procs(children, timeout=30)[1]
    assert not Path(ready["config"]).parent.exists() and not any(tmp_path.iterdir())


def test_bad_options_are_refused_with_the_cause(capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for options, words in (
            (["--fault", "draft"], "draft_only"),
            (["--fault", "draft_only=0"], "NAME=3"),
            (["--port", str(taken.getsockname()[1])], "cannot use port"),
        ):
            with pytest.raises(SystemExit) as exited:
                main(["sandbox", *options])
            assert exited.value.code == 2 and words in capsys.readouterr().err


def test_without_a_terminal_the_demo_plays_the_ruling_and_is_accepted(tmp_path):
    if not find_chromium():
        missing_service("Chromium")
    done = donegate("demo", cwd=tmp_path)
    assert (done.returncode, done.stderr) == (0, "")
    story = " ".join(done.stdout.split())
    beats = (
        "A scripted agent",
        "gate: repair",
        "meta.keywords",
        "gate: review",
        "in_doubt",
        "the demo plays the ruling too",
        "gate: accepted",
        "1 post, 1 PDF, 1 mail, 1 meeting",
    )
    places = [story.index(beat) for beat in beats]
    assert places == sorted(places)
