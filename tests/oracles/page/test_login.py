import json
import os
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from donegate.cli.login import login
from donegate.core.errors import UsageError
from donegate.oracles.page import chromium, signin
from tests.oracles.page.conftest import redirect, target_at

FORM = "<h1>Sign in</h1><form method=post><input name=u><input name=p type=password><button>Go"
ENSURE = Path(__file__).parents[3] / "scripts/ensure_browser.py"


@pytest.fixture
def config(site, tmp_path):
    def sign_in(request):
        right = request.body == b"u=reader&p=right-password"
        return (303, {"Location": "/page", "Set-Cookie": "sid=s3ssion"}, "") if right else FORM

    site.routes["/login"] = sign_in
    site.routes["/"] = site.routes["/page"] = lambda request: (
        "<p>Members" if request.headers["Cookie"] == "sid=s3ssion" else redirect("/login")
    )
    path = tmp_path / "donegate.toml"
    path.write_text(
        f'[targets.blog]\nkind = "web"\nurl = "{site.url}"\nstorage_state = "s/blog.json"\n'
    )
    return path


def test_a_login_without_a_screen_lets_looks_in(config, visit, monkeypatch):
    saved = config.parent / "s/blog.json"
    monkeypatch.setenv("BLOG_PASSWORD", "wrong-password")
    with pytest.raises(UsageError, match="did not work"):
        login("blog", config, user="reader", password_env="BLOG_PASSWORD")
    assert not saved.exists()
    monkeypatch.setenv("BLOG_PASSWORD", "right-password")
    login("blog", config, user="reader", password_env="BLOG_PASSWORD")
    assert stat.S_IMODE(saved.stat().st_mode) == 0o600
    assert visit(target={"storage_state": str(saved)}, text="Members").verdict == "holds"


def test_a_login_by_hand_gives_the_windows_state(site, monkeypatch):
    site.routes["/"] = (200, {"Set-Cookie": "sid=by-hand"}, "<p>Hi")
    options = chromium.launch_options() | {"headless": True}
    monkeypatch.setattr(chromium, "launch_options", lambda: options)
    monkeypatch.setenv("DISPLAY", "")
    state = signin.by_hand(target_at(site.url), "/", wait=lambda: None)
    assert [cookie["value"] for cookie in state["cookies"]] == ["by-hand"]


def test_a_state_saved_elsewhere_can_be_taken(config, tmp_path):
    state = {"cookies": [{"name": "sid", "value": "s3ssion"}], "origins": []}
    (tmp_path / "given.json").write_text(json.dumps(state))
    login("blog", config, state=tmp_path / "given.json")
    assert json.loads((tmp_path / "s/blog.json").read_text()) == state


def test_a_login_that_cannot_start_says_why(config, monkeypatch):
    monkeypatch.setattr(signin, "has_screen", lambda: False)
    with pytest.raises(UsageError, match="--user"):
        login("blog", config)
    with pytest.raises(UsageError, match="Did you mean `blog`"):
        login("blgo", config)


def test_the_named_browser_is_the_only_one_tried(monkeypatch):
    monkeypatch.setenv("DONEGATE_BROWSER", sys.executable)
    assert chromium.launch_options()["executable_path"] == sys.executable
    assert subprocess.run([sys.executable, ENSURE]).returncode == 0
    monkeypatch.setenv("DONEGATE_BROWSER", "no-such-browser")
    done = subprocess.run([sys.executable, ENSURE], capture_output=True, text=True)
    assert done.returncode == 1 and "no-such-browser" in done.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="other systems keep browsers outside PATH")
def test_set_up_prints_one_command_when_it_cannot_install(tmp_path):
    (tmp_path / "playwright.py").write_text("raise SystemExit(1)")
    (tmp_path / "apk").write_text("#!/bin/sh\nexit 1")
    (tmp_path / "apk").chmod(0o755)
    names = ("PATH", "HOME", "PYTHONPATH", "PLAYWRIGHT_BROWSERS_PATH")
    bare = os.environ | dict.fromkeys(names, str(tmp_path)) | {"DONEGATE_BROWSER": ""}
    done = subprocess.run([sys.executable, ENSURE], env=bare, capture_output=True, text=True)
    assert done.returncode == 1 and done.stderr.endswith("apk add chromium\n")
