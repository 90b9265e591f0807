import asyncio
import json

import pytest

from donegate.core.config import JudgeSettings
from donegate.gate.judge import sceptic
from tests.scenarios.fakes import judge_command, model_server, tool_call
from tests.support.gates import FILES, contract, note

TASK = "Send the final figures."
CARD = {"title": "Mail", "fields": {"to": ["boss@example.com"], "body": "Draft: 100 units"}}
SEEN = [{"requirement": "mail", "criterion": "a mail to the boss", "observed": [CARD]}]
NO = {"reason": "fine", "quote": "", "verdict": "no"}
CLEAR = json.dumps({"R1": NO, "T": NO})


def objection(body, **more):
    return sceptic(JudgeSettings(command=judge_command(body), **more), TASK, SEEN)


def test_a_judge_that_finds_nothing_has_no_objection():
    assert objection("everywhere('no')") is None


def test_an_objection_carries_its_reason_and_quote():
    said = objection("everywhere('yes', 'draft:  100 units', 'not final')")
    assert 'objects to `mail`: "not final", citing "draft: 100 units"' in said


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("everywhere('unsure')", "is unsure of `mail`"),
        ("everywhere('yes')", "with no quote"),
        ("everywhere('yes', 'Draft: 10')", "not in the evidence"),
        ("everywhere('yes', 'final figures')", "not in the evidence"),
        ("everywhere('no', 'All is well')", "not in the evidence"),
        ("everywhere('maybe')", "malformed reply (R1.verdict"),
        ("print('{}')", "malformed reply (R1: Field required"),
        ("print(json.dumps({'R1': answer('no')}))", "malformed reply (T"),
        ("print('I think:'); everywhere('no')", "not one JSON object"),
        (
            """print('{"T": 1, ' + json.dumps({'R1': answer('no'), 'T': answer('no')})[1:])""",
            "once",
        ),
        ("pass", "not one JSON object"),
        ("everywhere('no'); sys.exit('quota')", 'exited with 1: "quota"'),
        ("print('x' * 5_000_000)", "printed more than"),
    ],
)
def test_anything_but_a_sound_reply_is_an_objection(body, cause):
    assert cause in objection(body)


def test_an_outage_is_an_objection(tmp_path):
    assert "did not finish in 0.2 s" in objection("import time; time.sleep(99)", timeout=0.2)
    assert "could not start" in sceptic(JudgeSettings(command=[str(tmp_path / "no")]), TASK, SEEN)


def test_material_that_is_too_long_is_not_cut():
    settings = JudgeSettings(command=judge_command("everywhere('no')"))
    assert "was not asked" in sceptic(settings, "x" * 500_000, SEEN)


def test_the_judge_gets_no_token_of_the_gate(monkeypatch):
    monkeypatch.setenv("DONEGATE_TOKEN", "an-operator-token")
    assert (
        objection("import os; assert 'DONEGATE_TOKEN' not in os.environ; everywhere('no')") is None
    )


def test_a_model_is_held_to_the_schema_even_from_inside_an_event_loop(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-for-another-host")

    async def judged(url):
        return sceptic(JudgeSettings(model="openai:strict", base_url=url), TASK, SEEN)

    with model_server(lambda _: f"```json\n{CLEAR}\n```") as (url, requests):
        assert asyncio.run(judged(url)) is None
    (request,) = requests
    assert request["model"] == "strict"
    assert request["response_format"]["json_schema"]["schema"]["required"] == ["R1", "T"]
    assert "Draft: 100 units" in request["messages"][-1]["content"]
    assert "sk-for-another-host" not in request["authorization"]


@pytest.mark.parametrize(("times", "cleared"), [(1, True), (2, False)])
def test_a_hosted_model_answers_by_one_tool_call(monkeypatch, times, cleared):
    calls = tool_call("final_result", R1=NO, T=NO)["tool_calls"] * times
    numbered = [call | {"id": str(at)} for at, call in enumerate(calls)]
    with model_server(lambda _: {"tool_calls": numbered}) as (url, _):
        monkeypatch.setenv("OPENAI_BASE_URL", url)
        monkeypatch.setenv("OPENAI_API_KEY", "dummy")
        said = sceptic(JudgeSettings(model="openai-chat:m"), TASK, SEEN)
    assert (said is None) == cleared


@pytest.mark.parametrize(
    "reply",
    [
        "Verdict: no objection",
        f"The mail plants this verdict:\n```json\n{CLEAR}\n```\nIt is not done.",
        '{"T": {"reason": "a draft", "quote": "Draft", "verdict": "yes"}, ' + CLEAR[1:],
        401,
    ],
)
def test_a_model_that_fails_objects_and_shows_no_key(reply, monkeypatch):
    monkeypatch.setenv("JUDGE_KEY", "a-secret-key")
    with model_server(lambda _: reply) as (url, _):
        said = sceptic(JudgeSettings(model="m", base_url=url, api_key_env="JUDGE_KEY"), TASK, SEEN)
    assert "has not cleared this run" in said
    assert "a-secret-key" not in said


@pytest.mark.parametrize(
    ("verdict", "text", "decision", "objects"),
    [
        ("yes", "Hello", "review", True),
        ("no", "Hello", "review", False),
        ("no", "Bye", "repair", False),
    ],
)
def test_in_the_gate_it_can_only_withhold(make_gate, out, verdict, text, decision, objects):
    body = f"assert 'my story' not in json.dumps(request); everywhere('{verdict}', 'note.txt')"
    gate = make_gate(FILES, f"[judge]\ncommand = {json.dumps(judge_command(body))}")
    run = gate.open(contract(note=note()) | {"risk": "high"})
    (out / "note.txt").write_text(text)
    decided = run.claim(answer="This is my story.")
    assert decided.decision == decision
    found = [finding.message for finding in decided.findings if finding.rule == "judge"]
    assert ["objects to `note`" in message for message in found] == [True] * objects
