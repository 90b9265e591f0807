import subprocess
import sys

import pytest
import yaml

from donegate import Gate
from tests.integrations.office import EXAMPLES
from tests.support.gates import FILES, write_config

pytest_plugins = ["pytester"]

ALONE = ("-p", "donegate.integrations.pytest_plugin", "--disable-plugin-autoload")
TESTS = """
from pathlib import Path

NOTE = {"requirements": {"note": {"file": {"target": "out", "path": "${name}", "text": "Hello"}}},
        "params": {"name": {}}}

def write(name, text):
    Path("out", name).write_text(text)

def test_right(acceptance):
    with acceptance.expect(NOTE, params={"name": "a"}):
        write("a", "Hello")
    acceptance.check(NOTE, params={"name": "a"})

def test_wrong(acceptance):
    with acceptance.expect(NOTE, params={"name": "b"}):
        write("b", "Goodbye")

def test_true_before(acceptance):
    write("c", "Hello")
    with acceptance.expect(NOTE, params={"name": "c"}):
        pass

def test_own_claim(acceptance):
    with acceptance.expect(NOTE, params={"name": "d"}) as run:
        write("d", "Hello")
        run.claim(answer="Which?", outcome="needs_input")

def test_state(acceptance):
    acceptance.check(NOTE, params={"name": "e"})

def test_repaired(acceptance):
    texts = ["Hello", "Hi"]
    acceptance.supervise(NOTE, lambda prompt: write("f", texts.pop()), params={"name": "f"})

def test_crashed(acceptance):
    acceptance.supervise(NOTE, lambda prompt: write("g", "Hello") or 1 / 0, params={"name": "g"})

def test_cannot_look(acceptance):
    with acceptance.expect(NOTE, params={"name": "h"}):
        Path("out").rename("gone")
"""


@pytest.fixture
def project(pytester):
    write_config(pytester.path, FILES)
    pytester.makepyfile(test_agent=TESTS)
    return pytester


def test_only_acceptance_passes_and_the_message_has_the_mismatches(project):
    reports = project.runpytest_subprocess(*ALONE, "--tb=short")
    reports.assert_outcomes(passed=2, failed=6)
    reports.stdout.fnmatch_lines(
        [
            "E*Donegate did not accept run *: repair",
            "E*note: fail (wrong)*",
            'E*text: expected "Hello", found "Goodbye"',
            "E*note: unknown (already_true)*",
            "E*did not accept run *: waiting",
            "E*did not accept the state: repair",
            "E*ZeroDivisionError*",
            "E*note: unknown (unobservable)*",
        ]
    )
    with Gate(project.path / "donegate.toml") as gate:
        assert not [case for case in gate.queue() if case["decision"] == "review"]


def test_a_failed_run_gets_its_report(project):
    config = (project.path / "donegate.toml").rename(project.path / "other.toml")
    options = ("--donegate-config", config, "--donegate-report", "reports", "-k", "test_wrong")
    project.runpytest_subprocess(*ALONE, *options).assert_outcomes(failed=1)
    [report] = (project.path / "reports").glob("test_wrong-r*.html")
    assert "Goodbye" in report.read_text()


def test_the_example_passes(pytester):
    options = ("-p", "no:cacheprovider", EXAMPLES / "pytest")
    pytester.runpytest_subprocess(*ALONE, *options).assert_outcomes(passed=2)


def test_the_workflow_uploads_what_pytest_writes():
    steps = yaml.safe_load((EXAMPLES / "pytest/workflow.yml").read_text())["jobs"]["acceptance"]
    test, upload = steps["steps"][-2:]
    assert test["run"].endswith(f"--donegate-report {upload['with']['path']}")


def test_other_projects_load_nothing_of_the_gate():
    code = "import sys, donegate.integrations.pytest_plugin; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"donegate.gate", "pydantic", "yaml", "httpx", "sqlalchemy"} & set(loaded)
