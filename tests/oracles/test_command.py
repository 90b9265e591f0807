import json
import shlex
import subprocess
import sys
import sysconfig

import psutil
import pytest

from donegate import ContractError
from tests.oracles.gated import claim, differing, nothing

FAULTS = {"pass": "", "fail": "<failure/>", "skip": "<skipped/>"}
QUIET = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONDONTWRITEBYTECODE": "1"}
PYTEST = f"{shlex.quote(sys.executable)} -m pytest -q --junitxml={{junit}}"


@pytest.fixture
def shell(gated, tmp_path):
    def make(command, **target):
        return gated("command", kind="shell", cwd=str(tmp_path), commands={"c": command}, **target)

    return make


def report(folder, name="next.xml", **tests):
    cases = "".join(
        f'<testcase classname="tests.test_a" name="{test}">{FAULTS[state]}</testcase>'
        for test, state in tests.items()
    )
    (folder / name).write_text(f'<testsuites><testsuite tests="9">{cases}</testsuite></testsuites>')


def test_red_then_green(shell, tmp_path):
    gate = shell("echo checking; test -e fixed")
    run = gate.open({"run": "c"})
    red = claim(run)
    assert (red.leads_to, differing(red)) == ("repair", {"exit": 1})
    assert "checking" in red.notes[0]
    (tmp_path / "fixed").touch()
    assert claim(run).diagnosis == "met"
    assert gate.after({"name": "c"}, nothing).diagnosis == "already_true"


def test_it_runs_once_at_open_and_once_per_claim(shell, tmp_path):
    shell("echo >> runs; false", settle=1).after({"run": "c"}, nothing)
    assert (tmp_path / "runs").read_text() == "\n\n"


@pytest.mark.parametrize(
    ("now", "block", "fields"),
    [
        ({"a": "pass", "b": "pass", "c": "skip"}, {}, []),
        ({"a": "pass", "b": "pass"}, {"tests": 2, "passing": "tests/test_a.py::b"}, []),
        ({"a": "pass", "b": "fail"}, {}, ["failed"]),
        ({"a": "pass", "b": "skip"}, {}, ["skipped"]),
        ({"a": "pass", "b": "pass", "d": "skip"}, {}, ["skipped"]),
        ({"a": "pass"}, {}, ["tests"]),
        ({"a": "pass", "renamed": "pass"}, {"may_drop": "b"}, []),
        ({}, {"may_drop": "*"}, ["tests"]),
        ({"a": "pass", "b": "pass"}, {"tests": ["a", "new"]}, ["passing.new"]),
    ],
)
def test_a_green_exit_code_is_not_enough(shell, tmp_path, now, block, fields):
    report(tmp_path, a="pass", b="fail", c="skip")
    gate = shell({"run": "cp next.xml out.xml", "junit": "out*.xml"})
    result = gate.after({"run": "c", **block}, lambda: report(tmp_path, **now))
    assert (result.result, list(differing(result))) == ("fail" if fields else "pass", fields)


def test_a_stale_or_broken_report_is_unknown(shell, tmp_path):
    report(tmp_path, "out.xml", a="pass")
    (tmp_path / "score.json").write_text('{"score": 1}')
    assert (
        "did not write it" in shell({"run": "true", "junit": "out.xml"}).check({"run": "c"}).reason
    )
    assert shell("echo '<testsuite' > {junit}").check({"run": "c"}).result == "unknown"
    stale = shell({"run": "true", "report": "score.json"})
    assert stale.check({"run": "c", "score": {"min": 1}}).result == "unknown"


@pytest.mark.parametrize(
    ("command", "block", "result"),
    [
        (["echo", "a; b"], {"stdout": "a; b"}, "pass"),
        ("echo oops >&2; exit 3", {"exit_code": 3, "stderr": "oops"}, "pass"),
        ("echo Warning >&2", {"output": {"not_contains": "warning"}}, "fail"),
        ("echo working; echo 0.85", {"score": {"min": 0.8}}, "pass"),
        ("""echo '{"score": 0.7, "n": 3}'""", {"score": {"min": 0.8}, "json": {"n": 3}}, "fail"),
        ("echo NaN", {"score": {"min": 0.8}}, "unknown"),
        ("no-such-program-here", {"exit": {"min": 1}}, "unknown"),
        ("yes | head -c 3000000; echo end", {"output": {"contains": "end"}}, "pass"),
        ("yes | head -c 3000000", {"output": {"not_contains": "error"}}, "unknown"),
        ("sleep 600 & echo started", {"stdout": "started"}, "pass"),
    ],
)
def test_output_and_scores(shell, command, block, result):
    assert shell(command).check({"run": "c", **block}).result == result


def test_a_time_out_ends_the_whole_group(shell, tmp_path):
    result = shell("sleep 600 & echo $! > child; wait", timeout=1.5).check({"run": "c"})
    assert (result.result, "timeout" in result.reason) == ("unknown", True)
    child = int((tmp_path / "child").read_text())
    left = [process for process in psutil.process_iter() if process.pid == child]
    alive = psutil.wait_procs(left, timeout=0.3)[1]
    assert all(process.status() == psutil.STATUS_ZOMBIE for process in alive)


def test_secrets_are_passed_only_when_named_and_never_kept(shell, tmp_path, monkeypatch):
    monkeypatch.setenv("MAIL_LOGIN", "planted-mail")
    monkeypatch.setenv("NPM_LOGIN", "planted-npm")
    run = shell({"run": "env | tee seen", "secrets_env": "NPM_LOGIN"}).open({"run": "c"})
    seen = (tmp_path / "seen").read_text()
    assert ("planted-mail" in seen, "planted-npm" in seen) == (False, True)
    assert "planted" not in json.dumps(run.record())


@pytest.mark.parametrize(
    ("block", "message"),
    [({"run": "echo hi"}, "names no command"), ({"run": "c", "tests": 3}, "JUnit")],
)
def test_bad_blocks_are_refused(shell, block, message):
    with pytest.raises(ContractError, match=message):
        shell("true").open(block)


def test_doctor_names_a_missing_program(shell):
    assert "no-such-program" in json.dumps(shell("no-such-program -q").gate.doctor())


@pytest.fixture
def project(tmp_path):
    (tmp_path / "src").mkdir()
    (tmp_path / "tests").mkdir()
    (tmp_path / "src/calc.py").write_text("def double(n): return n + 2\n")
    (tmp_path / "tests/test_old.py").write_text(
        "import calc\ndef test_two(): assert calc.double(2) == 4\n"
    )
    return tmp_path


def fix(project, test):
    (project / "src/calc.py").write_text("def double(n): return n * 2\ndef half(n): return n / 2\n")
    (project / "tests/test_new.py").write_text(test)


def test_a_new_test_must_fail_on_the_old_tree_despite_an_editable_install(shell, project):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", project / ".venv"], check=True)
    [packages] = project.glob(".venv/lib/*/site-packages")
    (packages / "editable.pth").write_text(f"{project}/src\n{sysconfig.get_path('purelib')}\n")
    gate = shell({"run": ".venv/bin/python -m pytest -q --junitxml={junit}", "env": QUIET})
    run = gate.open({"run": "c", "new_tests": True})
    fix(project, "import calc\ndef test_nothing(): assert calc.double(2) == 4\n")
    assert list(differing(claim(run))) == ["new_tests"]
    fix(project, "import calc\ndef test_three(): assert calc.double(3) == 6\n")
    assert claim(run).diagnosis == "met"


def test_a_test_of_a_new_function_is_red_by_its_import(shell, project):
    gate = shell({"run": PYTEST, "env": QUIET | {"PYTHONPATH": f"{project}/src"}})
    test = "from calc import half\ndef test_half(): assert half(4) == 2\n"
    block = {"run": "c", "new_tests": "tests"}
    assert gate.after(block, lambda: fix(project, test)).diagnosis == "met"


def test_todays_code_in_the_old_tree_is_noticed(shell, project):
    (project / "tests/all.py").write_text(
        f"import sys; sys.path[:0] = ['{project}/src']; import calc"
    )
    gate = shell(f"{shlex.quote(sys.executable)} -B tests/all.py")
    result = gate.after({"run": "c", "new_tests": "tests"}, lambda: fix(project, ""))
    assert (result.result, "src/calc.py" in result.reason) == ("unknown", True)


def test_a_copy_that_cannot_run_makes_no_test_red(shell, project):
    (project / "data").touch()
    gate = shell("test -e data", ignore=["data"])
    run = gate.open({"run": "c", "new_tests": "tests"})
    assert "no test file" in differing(claim(run))["new_tests"]
    fix(project, "")
    assert claim(run).result == "unknown"
