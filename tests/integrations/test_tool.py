# ruff: noqa: F811
import asyncio
import inspect
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import date
from decimal import Decimal

import pytest

from donegate import AsyncGate, Denied, Gate, UsageError, tool
from tests.integrations.office import LETTER, MAIL, calls_on_record, gate, mails  # noqa: F401
from tests.support.gates import contract, mail, note, rows
from tests.support.sandbox import box  # noqa: F401

PHONE = {"requirements": {"call": {"tool": "ring", "verify": "trace"}}}


@pytest.fixture
def send(box):
    return tool(box.tools["send_email"])


def test_outside_a_run_a_tool_is_as_it_was(box, send):
    assert inspect.signature(send) == inspect.signature(box.tools["send_email"])
    send(**LETTER), send(**LETTER)
    assert mails(box) == 2


def test_a_denied_call_is_no_effect_and_no_gap(box, gate, send):
    def agent(prompt):
        tool(send)(**LETTER)
        with pytest.raises(Denied, match="already done"):
            send(**LETTER)
        return "Sent."

    result = gate.supervise(MAIL, agent)
    assert (result.decision, result.error, result.findings) == ("accepted", None, [])
    assert len(calls_on_record(result)) == mails(box) == 1


def test_of_two_sends_on_threads_one_goes(box, gate):
    other_was_denied = threading.Event()

    @tool
    def send_email(**letter):
        assert other_was_denied.wait(100)
        return box.tools["send_email"](**letter)

    def one():
        try:
            send_email(**LETTER)
        except Denied:
            other_was_denied.set()

    def agent(prompt):
        with ThreadPoolExecutor() as pool:
            pool.submit(one), pool.submit(one)
        return "Sent."

    assert gate.supervise(MAIL, agent).accepted and mails(box) == 1


def test_runs_at_once_keep_their_own_calls_and_different_sends_all_go(box):
    @tool
    async def send_email(to, subject):
        await asyncio.sleep(0)
        return box.tools["send_email"](to, subject, "Hello")

    async def job(gate, subject, *people):
        async def agent(prompt):
            sends = [send_email(to, subject) for to in people * 2]
            ends = await asyncio.gather(*sends, return_exceptions=True)
            assert sum(isinstance(end, Denied) for end in ends) == len(people)
            return "Sent."

        wanted = {to.partition("@")[0]: mail(subject, to) for to in people}
        result = await gate.supervise(contract(**wanted), agent, wait=0)
        return result.decision, result.error, len(calls_on_record(result))

    async def both():
        async with AsyncGate(box.config) as gate:
            first = job(gate, "One", "ann@example.com", "robert@example.org")
            return await asyncio.gather(first, job(gate, "Two", "carla@example.net"))

    assert asyncio.run(both()) == [("accepted", None, 2), ("accepted", None, 1)]
    assert mails(box) == 3


def test_a_thread_of_no_known_run_may_not_send(box, gate, send):
    with gate.open(MAIL).recording(), gate.open(MAIL).recording(), ThreadPoolExecutor() as pool:
        assert "copy_context" in str(pool.submit(send, **LETTER).exception())
    assert mails(box) == 0


def test_a_refused_call_may_be_made_again_and_one_in_doubt_may_not(box, gate):
    class Offline(Exception):
        pass

    errors = [Offline("no line"), ValueError("invalid number"), RuntimeError("oops")]

    @tool(refusals=Offline)
    def ring():
        raise errors.pop(0)

    with gate.open(PHONE).recording() as run:
        for expected in (Offline, ValueError, RuntimeError, Denied):
            with pytest.raises(expected):
                ring()
    assert rows(run.claim()) == ("review", "in_doubt")


def test_an_error_that_is_returned_is_no_success(gate):
    ring = tool(lambda: {"ok": False, "error": "busy"}, name="ring")
    assert not gate.supervise(PHONE, lambda prompt: ring() and "Called.", wait=0)


def test_a_wrong_mail_does_not_go_out_without_end(box, gate, send):
    with gate.open(MAIL).recording() as run:
        for subject in ("Q1 report", "Q1 report", "Q2 report", "Q4 report"):
            with suppress(Denied):
                send(**LETTER | {"subject": subject})
        assert [entry["subject"] for entry in box.ledger.of("mail")] == ["Q1 report", "Q2 report"]
        assert run.claim().decision == "repair"
        send(**LETTER)
    assert run.claim().accepted


def test_an_invariant_on_the_same_tool_lets_no_repeat_through(box, gate, send):
    none = {"tool": "send_email", "email": {"target": "mail", "subject": "Salaries", "count": 0}}
    with gate.open(contract(mail=mail(), quiet=none)).recording():
        send(**LETTER)
        with pytest.raises(Denied):
            send(**LETTER)


def test_a_safe_tool_may_be_repeated(box, gate):
    write = tool(box.tools["write_file"])
    with gate.open(contract(note=note(tool="write_file"))).recording() as run:
        write("note.txt", "Hello"), write("note.txt", "Hello")
    assert run.claim().accepted


def test_values_that_are_not_json(gate):
    class Broken:
        def __str__(self):
            raise RuntimeError

    class Line:
        @tool(omit=["client"])
        async def ring(self, day, client, *rest, loud=True, **more):
            more["circle"].clear()
            return Broken()

    circle = []
    circle.append(circle)
    lines = iter(["unread"])
    more = {"circle": circle, "sum": Decimal("1.10"), "nan": float("nan"), "lines": lines}
    result = gate.supervise(PHONE, lambda p: Line().ring(date(2027, 1, 2), "key", b"\xff", **more))
    [call] = calls_on_record(result)
    assert result.accepted and call["result"] == "<Broken>" and next(lines) == "unread"
    assert call["args"] | {"lines": 0} == {
        "day": "2027-01-02",
        "rest": ["<1 bytes>"],
        "loud": True,
        "circle": "<list>",
        "sum": "1.10",
        "nan": "nan",
        "lines": 0,
    }


def test_a_trace_that_would_lack_the_send_is_not_handed_in(box, tmp_path, caplog):
    write = tool(box.tools["write_file"])

    def agent(prompt):
        write("note.txt", "Hello")
        box.faults.on("no_sent_copy")
        box.tools["send_email"](**LETTER)

    both = contract(note=note(tool="write_file"), mail=mail(tool="smtp_send"))
    with Gate(box.write_config(authoritative=False, store=tmp_path / "store")) as lagging:
        result = lagging.supervise(both, agent, wait=0)
    assert (*rows(result), mails(box)) == ("review", "met", "in_doubt", 1)
    assert "`smtp_send` is not recorded" in caplog.text


def test_recorded_calls_join_the_agents_own_trace(box, gate, send):
    def agent(prompt):
        send(**LETTER)
        with pytest.raises(Denied) as denied:
            send(**LETTER)
        told = [{"tool": "search", "args": {}, "result": "found"}]
        told += [{"tool": "send_email", "args": LETTER, "result": r} for r in ("ok", str(denied))]
        return {"calls": told, "answer": "Sent."}

    result = gate.supervise(MAIL, agent)
    assert result.accepted
    assert [call["tool"] for call in calls_on_record(result)] == ["search", "send_email"]


def test_what_cannot_be_a_tool():
    def stream():
        yield

    for words, given in {"no name": lambda: 1, "generator": stream, "name=": "send"}.items():
        with pytest.raises(UsageError, match=words):
            tool(given)
