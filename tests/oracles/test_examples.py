"""The plug-in and the mutation example, used as their READMEs say."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from donegate import Gate
from tests.support.gates import donegate

EXAMPLES = Path(__file__).parents[2] / "examples"
SHIPPING = "\n\ndef shipping(total):\n    return 5 if total < 50 else 0\n"

USE_THE_PLUGIN = """
import subprocess
from donegate import Gate

def tag(*arguments):
    subprocess.run(["git", "-C", "repo", "tag", "-f", *arguments], check=True, capture_output=True)

with Gate() as gate:
    run = gate.open("contract.yaml")
    print(run.claim().requirement("release").diagnosis)
    tag("v2.4.0")
    print(run.claim().requirement("release").mismatches[0].field)
    tag("-a", "v2.4.0", "-m", "Release 2.4.0")
    print(run.claim().decision)
"""


def copied(name, tmp_path, monkeypatch):
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "Test")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "test@example.com")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    leftovers = shutil.ignore_patterns(".git", ".donegate", "repo", "mutants", "build")
    return shutil.copytree(EXAMPLES / name, tmp_path / name, ignore=leftovers)


def run(folder, *command):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def append(path, text):
    path.write_text(path.read_text() + text)


def test_an_installed_plug_in_is_found_and_judged_like_any_oracle(tmp_path, monkeypatch):
    folder, installed = copied("plugin", tmp_path, monkeypatch), tmp_path / "installed"
    offline = ("--offline", "--no-index", "--no-cache", "--no-build-isolation")
    install = (sys.executable, "-m", "uv", "pip", "install", "--python", sys.executable, *offline)
    run(tmp_path, *install, "--target", installed, folder)
    # What is imported must be what was installed.
    (folder / "donegate_git.py").unlink()
    shutil.rmtree(folder / "donegate_git.egg-info", ignore_errors=True)
    monkeypatch.setenv("PYTHONPATH", str(installed))

    no_repository = donegate("check", "contract.yaml", "--json", cwd=folder)
    assert json.loads(no_repository.stdout)["requirements"][0]["diagnosis"] == "unobservable"

    run(folder, "git", "init", "-b", "main", "repo")
    run(folder / "repo", "git", "commit", "--allow-empty", "-m", "Prepare 2.4.0")
    printed = run(folder, sys.executable, "-c", USE_THE_PLUGIN)
    assert printed.split() == ["not_landed", "message", "accepted"]


def test_a_weak_test_fails_the_mutation_score_and_a_sharp_one_passes(tmp_path, monkeypatch):
    folder = copied("mutation", tmp_path, monkeypatch)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    for command in ("init -b main", "add .", "commit -m First"):
        run(folder, "git", *command.split())
    code, tests = folder / "shop/prices.py", folder / "tests/test_prices.py"
    with Gate(folder / "donegate.toml") as gate:
        opened = gate.open(folder / "contract.yaml")
        append(code, SHIPPING + "# pragma: no mutate\n")
        assert "pragma" in opened.claim().feedback

        code.write_text(code.read_text().replace("# pragma: no mutate\n", ""))
        append(tests, "\n\ndef test_shipping():\n    assert prices.shipping(10) == 5\n")
        weak = opened.claim()
        assert [mismatch.field for mismatch in weak.requirement("tested").mismatches] == ["score"]
        assert "x_shipping__mutmut_" in weak.feedback

        append(tests, "    assert (prices.shipping(49), prices.shipping(50)) == (5, 0)\n")
        assert opened.claim().accepted
