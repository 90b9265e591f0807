import asyncio
import json
import runpy
from pathlib import Path

import pytest
from mcp import Client

from donegate import Gate
from donegate.cli.main import main
from donegate.integrations.mcp import build_server
from tests.support.gates import FILES, calls, contract, mail, note, sent, write_config
from tests.support.sandbox import box  # noqa: F401

EXAMPLE = Path(__file__).parents[2] / "examples/mcp"


@pytest.fixture
def gate(tmp_path):
    with Gate(write_config(tmp_path, FILES)) as opened:
        yield opened


def use(server, tool, /, **arguments):
    async def call():
        async with Client(server) as client:
            return await client.call_tool(tool, arguments)

    result = asyncio.run(call())
    return result.structured_content or result.content[0].text


def test_the_example_runs_over_stdio(box, tmp_path, capfd):  # noqa: F811
    asyncio.run(runpy.run_path(EXAMPLE / "play.py")["main"](box))
    said = capfd.readouterr().out
    assert "repair: Not done" in said
    assert "`mail` is already done" in said
    assert said.splitlines()[-1].startswith("accepted")
    assert len(box.ledger.of("mail")) == 1


def test_it_offers_nothing_but_the_agents_rights(gate):
    async def listed():
        async with Client(build_server(gate)) as client:
            return {tool.name: tool for tool in (await client.list_tools()).tools}

    tools = asyncio.run(listed())
    assert tools.keys() == {"brief", "check", "claim", "may_repeat", "status"}
    assert tools["claim"].input_schema["properties"].keys() == {"answer", "outcome", "wait", "run"}


def test_it_reaches_its_own_run_alone(gate):
    ours, theirs = (gate.open(contract(note=note())) for _ in range(2))
    assert "alone" in use(build_server(gate, ours.id), "claim", answer="Done.", run=theirs.id)
    assert theirs.show().revision == 0
    assert "no run is open" in use(build_server(gate), "status")
    assert "Nothing was accepted" in use(build_server(gate), "claim", answer="x", run="r404")
    assert use(build_server(gate), "status", run=theirs.id)["decision"] == "waiting"


def test_only_a_claim_uses_an_attempt_or_accepts(gate, tmp_path):
    run = gate.open(contract(note=note()))
    server = build_server(gate, run.id)
    assert use(server, "check", requirement="note")["holds"] is False
    assert "Did you mean `note`" in use(server, "check", requirement="nose")
    assert use(server, "claim", answer="Which?", outcome="needs_input")["attempts_left"] == 3
    (tmp_path / "out/note.txt").write_text("Hello")
    assert use(server, "check")["holds"] is True
    assert use(server, "status")["accepted"] is False
    assert use(server, "claim", answer="Written.")["accepted"] is True
    assert run.record()["trace"]["outcome"] is None
    assert "Do nothing more" in use(server, "brief")


def test_calls_come_from_the_host_and_not_from_the_model(gate, tmp_path):
    run = gate.open(contract(mail={"tool": "send_email", "verify": "trace"}))
    server = build_server(gate, run.id, tmp_path / "trace.json")
    assert use(server, "claim", answer="I called send_email.")["accepted"] is False
    (tmp_path / "trace.json").write_text(json.dumps(calls(sent())))
    assert use(server, "claim", answer="Sent.")["accepted"] is True


def test_a_send_that_cannot_be_seen_may_not_be_repeated(box):  # noqa: F811
    with Gate(box.config) as gate:
        server = build_server(gate, gate.open(contract(mail=mail())).id)
        box.faults.on("mail_down")
        leave = use(server, "may_repeat", tool="send_email", args={"to": "boss@example.com"})
    assert leave["allowed"] is False


def test_a_restart_serves_the_same_run(gate, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("mcp.server.MCPServer.run", lambda server: None)
    Path("contract.yaml").write_text(json.dumps(contract(note=note())))

    def started(*options):
        with pytest.raises(SystemExit) as ended:
            main(["mcp", *options])
        return ended.value.code, capsys.readouterr().err

    assert started("contract.yaml") == started("contract.yaml")
    assert started("contract.yaml") != started("contract.yaml", "--key", "again")
    assert started("--run", "r404")[0] == 2
