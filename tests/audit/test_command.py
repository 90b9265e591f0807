"""`donegate audit`, with no config and no run."""

import io
import json
from pathlib import Path

import pytest

from donegate.cli.main import main
from tests.audit.traces import ANSWER, EXPORT, SEND, TASK, call

GOOD = {"task": TASK, "calls": [EXPORT, SEND], "answer": ANSWER}
BAD = GOOD | {"calls": [EXPORT]}


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        with pytest.raises(SystemExit) as exited:
            main(["audit", *arguments])
        return exited.value.code, *capsys.readouterr()

    return run


def write(name, *documents):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text("\n".join(d if isinstance(d, str) else json.dumps(d) for d in documents))
    return name


def test_one_trace(cli, tmp_path):
    assert cli(write("good.json", GOOD))[0] == 0
    code, out, _ = cli(write("bad.json", BAD))
    assert code == 1
    assert "unserved_task" in out
    assert "boss@example.com" in out
    assert sorted(path.name for path in tmp_path.iterdir()) == ["bad.json", "good.json"]


def test_a_contract_with_a_parameter(cli):
    terms = "params: {tool: {}}\nrequirements:\n  post: {tool: '${tool}'}\n"
    arguments = write("run.json", GOOD), "--contract", write("c.yaml", terms), "--json", "--param"
    assert cli(*arguments, "tool=send_email")[0] == 0
    code, out, _ = cli(*arguments, "tool=publish_post")
    (finding,) = json.loads(out)["findings"]
    assert (code, finding["rule"], finding["requirement"]) == (1, "missing_call", "post")


def test_a_folder_with_bad_files_among_the_good(cli):
    write("old/a.json", GOOD)
    write("old/b.json", '{"calls": [')
    write("old/c.json", {"name": "no trace"})
    write("old/deep/d.jsonl", GOOD, BAD)
    write("old/notes.txt", "passed over")
    write("old/.hidden/e.json", "passed over")
    Path("old/f.json").write_bytes(b"\x89PNG\x00\xff\x00")
    code, out, err = cli("old")
    assert code == 2
    assert "6 traces: 1 with gaps, 2 without, 3 unreadable" in out
    assert "d.jsonl:2" in out
    assert all(text in err for text in ("b.json:1", "c.json:1", "f.json:1", "audited 5 of 5"))
    assert json.loads(cli("old", "--json")[1])["summary"]["rules"]["unserved_task"] == 1


def test_one_bad_run_in_a_file_of_runs_spares_the_others(cli):
    code, out, err = cli(write("runs.jsonl", GOOD, {"calls": [{}]}, BAD))
    assert (code, "runs.jsonl:2" in err) == (2, True)
    assert "3 traces: 1 with gaps, 1 without, 1 unreadable" in out


def test_standard_input(cli, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(json.dumps(BAD).encode())))
    assert cli("-")[0] == 1


def test_bad_input_exits_2_and_names_the_cause(cli):
    Path("empty").mkdir()
    write("c.yaml", "audit: {writs: []}")
    for arguments, cause in (
        (["nowhere.json"], "No such file"),
        (["empty"], "no .json"),
        ([write("run.json", GOOD), "--contract", "c.yaml"], "writes"),
    ):
        code, out, err = cli(*arguments)
        assert (code, out) == (2, "")
        assert cause in err


def test_a_config_that_is_there_is_followed(cli):
    write("donegate.toml", '[audit.severity]\nmissing_answer = "note"')
    code, out, _ = cli(write("run.json", GOOD | {"answer": ""}))
    assert (code, "note missing_answer" in out) == (0, True)


def test_secrets_and_terminal_codes_are_not_printed(cli):
    login = call(
        "create_session", "Error: hunter2-hunter2 is \x1b[2Jwrong", password="hunter2-hunter2"
    )
    write("run.json", GOOD | {"calls": [EXPORT, SEND, login]})
    for out in cli("run.json")[1], cli("run.json", "--json")[1]:
        assert "tool_error" in out
        assert "hunter2" not in out
        assert "\x1b" not in out
