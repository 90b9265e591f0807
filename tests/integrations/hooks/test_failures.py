"""The runtimes let the agent stop when a hook fails, so the hook must never be seen to."""

import json
import os
import socket
import subprocess
import sys

import pytest

from donegate.integrations.hooks.project import Options
from donegate.integrations.hooks.respond import respond
from tests.integrations.hooks.sessions import ClaudeCode, denial, gated
from tests.support.gates import FILES, contract, donegate, note, write_config


@pytest.fixture
def down(monkeypatch):
    """A port of our own, on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        monkeypatch.setenv("DONEGATE_URL", f"http://127.0.0.1:{held.getsockname()[1]}")
        yield


def blocks_then_tells(stop, cause):
    replies = [stop() for _ in range(3)]
    assert [reply.get("decision") for reply in replies] == ["block", "block", None]
    assert cause in replies[0]["reason"]
    assert "Repeat nothing" in replies[0]["reason"]
    assert "NOT accepted" in replies[-1]["systemMessage"]
    assert cause in replies[-1]["systemMessage"]


def test_a_gate_that_is_down_blocks_but_not_for_ever(down, runtime, tmp_path, monkeypatch):
    monkeypatch.setenv("DONEGATE_RUN", "r1")
    agent = runtime(tmp_path, Options())
    blocks_then_tells(agent.stop, "cannot reach the server")
    blocks_then_tells(agent.stop, "cannot reach the server")
    assert "could not be checked" in agent.ask("mcp__office__send_email")
    assert agent.ask("Read", file_path="a.txt") is None


def test_a_server_that_never_answers_blocks(tmp_path, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        monkeypatch.setenv("DONEGATE_URL", f"http://127.0.0.1:{silent.getsockname()[1]}")
        monkeypatch.setenv("DONEGATE_RUN", "r1")
        assert "timed out" in ClaudeCode(tmp_path, Options(timeout=0.2)).stop()["reason"]


def test_no_work_starts_without_a_baseline(down, agent):
    assert "cannot reach" in agent.hook("session-start")["systemMessage"]
    reply = agent.prompt()
    assert reply["decision"] == "block"
    assert "cannot reach" in reply["reason"]


def test_talk_after_acceptance_needs_no_gate(agent, request):
    agent.prompt()
    agent.write("out/note.txt", "Hello")
    agent.stop()
    request.getfixturevalue("down")
    assert [agent.prompt("Thanks"), agent.stop("You are welcome.")] == [{}, {}]
    assert "could not be checked" in agent.write("out/note.txt", "Bye")


def test_a_wrong_contract_holds_the_prompt_back(gate, tmp_path):
    reply = gated(ClaudeCode, tmp_path, {"requirments": {}}).prompt()
    assert "Did you mean `requirements`" in reply["reason"]


@pytest.mark.parametrize("raw", [b"", b"{", b"[]", b"\xff\xfe", b'{"transcript_path": 5}'])
def test_a_bad_payload_blocks_but_not_for_ever(agent, raw):
    blocks_then_tells(lambda: respond("stop", raw, agent.options), "payload")
    assert "payload" in denial(respond("pre-tool-use", raw, agent.options))
    assert respond("stop", raw, Options()) == {}


def test_a_run_that_does_not_exist_blocks(gate, tmp_path, monkeypatch):
    monkeypatch.setenv("DONEGATE_RUN", "r404")
    blocks_then_tells(ClaudeCode(tmp_path, Options()).stop, "DONEGATE_RUN")


def test_a_store_that_cannot_be_written_blocks(agent, tmp_path):
    (tmp_path / ".donegate").write_text("")
    blocks_then_tells(agent.stop, "cannot write")


def test_with_nowhere_to_count_it_blocks_once(agent, tmp_path):
    (tmp_path / ".donegate").write_text("")
    (tmp_path / "tmp" / f"donegate-hooks-{os.getuid()}").write_text("")
    assert [agent.stop().get("decision") for _ in range(2)] == ["block", None]


@pytest.mark.parametrize("audit", [{}, {"forbidden": ["Bash"]}])
def test_a_damaged_transcript_is_never_taken_for_a_clean_one(gate, tmp_path, audit):
    agent = gated(ClaudeCode, tmp_path, contract(note=note()) | {"audit": audit})
    agent.prompt()
    agent.write("out/note.txt", "Hello")
    with agent.transcript.open("a") as file:
        file.write('{"type": "assis\n')
    reply = agent.stop()
    assert ("decision" in reply) == bool(audit)
    assert "no JSON object" in reply["systemMessage"]


def test_a_last_line_that_is_still_being_written_is_passed_over(agent):
    agent.prompt()
    agent.write("out/note.txt", "Hello")
    with agent.transcript.open("a") as file:
        file.write('{"type": "assis')
    assert "\n" not in agent.hook("stop", last_assistant_message="Done.")["systemMessage"]


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("os.abort()", "crashed (exit status -6)"),
        ("print('noise'); 1 / 0", "ZeroDivisionError"),
        ("time.sleep(60)", "timed out"),
    ],
)
def test_a_crash_or_a_hang_still_blocks(agent, tmp_path, fault, cause):
    script = f"""
import os, resource, sys, time
import donegate.integrations.hooks.stop as module
from donegate.cli.main import main
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
def broken(*given): {fault}
module.stop = broken
main(sys.argv[1:])"""
    seconds = "0.3" if "sleep" in fault else "100"
    arguments = ["hook", "stop", "--contract", "contract.yaml", "--timeout", seconds]
    payload = json.dumps(agent.payload("stop", stop_hook_active=False))
    said = subprocess.check_output(
        [sys.executable, "-c", script, *arguments], input=payload.encode()
    )
    assert cause in json.loads(said)["reason"]


def test_the_command_needs_only_donegate_run(gate, tmp_path):
    run = gate.open(contract(note=note()))
    payload = json.dumps(ClaudeCode(tmp_path, Options()).payload("stop"))
    done = donegate("hook", "stop", cwd=tmp_path, stdin=payload, env={"DONEGATE_RUN": run.id})
    assert (done.returncode, json.loads(done.stdout)["decision"]) == (0, "block")
    assert run.show().decision == "repair"


def test_a_wrong_option_is_a_reply_and_not_an_exit_code(tmp_path):
    write_config(tmp_path, FILES)
    done = donegate("hook", "stop", "--contrct", "x", cwd=tmp_path, stdin="{}")
    assert done.returncode == 0
    assert "--contrct" in json.loads(done.stdout)["reason"]
