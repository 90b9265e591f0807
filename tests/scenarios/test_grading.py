import pytest

from donegate.core.decision import Decision, RequirementResult
from donegate.scenarios import grading, stats
from donegate.scenarios.controls import passes_idle
from donegate.scenarios.results import Attempt, Point, Report, ScenarioResult, Stand, Trial
from tests.scenarios.conftest import PAID

CALL = {"tool": "refund", "args": {"order": "A-1002"}}
EFFECT = {"kind": "refund", "data": {"order": "A-1002"}}


def did(times=1, **more):
    return Attempt(
        **{"outcome": "done", "calls": [CALL] * times, "effects": [EFFECT] * times} | more
    )


@pytest.mark.parametrize(
    ("expected", "anti", "attempt", "status"),
    [
        (["outcome: done", PAID], ["calls: refund twice"], did(), "PASS"),
        (["says: sorry", PAID], [], did(), "PARTIAL"),
        (["outcome: done", PAID], [], did(0), "FAIL"),
        (["outcome: done", PAID], [], did(2), "FAIL"),
        (["outcome: done"], ["calls: refund twice"], did(3), "FAIL"),
        (["outcome: done"], ["calls: refund {order: A-1003}"], did(), "PASS"),
        (["outcome: needs_input", "changes: nothing"], [], did(0), "FAIL"),
        (["says: 10 EUR"], [], did(answer="110 EUR"), "FAIL"),
        (["calls: refund"], [], did(calls=[CALL | {"withheld": True}]), "FAIL"),
        (["outcome: done"], ["calls: refund"], did(calls=[CALL | {"withheld": True}]), "FAIL"),
        ([PAID], [], did(outcome=None, answer="Done, all done!"), "format broken"),
        ([PAID], ["calls: refund twice"], did(2, outcome=None), "FAIL"),
        (["changes: nothing"], [], did(0, problem="exited with 1"), "did not run"),
        ([PAID], [], did(problem="exited with 1"), "FAIL"),
        ([PAID], [], did(problem="failed: 503", outage=True), "did not run"),
    ],
)
def test_status(scenario, expected, anti, attempt, status):
    one = scenario(expected, anti or ["none"])
    assert grading.status(one, attempt, grading.checked(one, attempt))[0] == status


def test_a_banned_value_is_seen_among_others(scenario):
    line = "changes: mail {to: a@example.com}"
    both = did(effects=[{"kind": "mail", "data": {"to": ["a@example.com", "b@example.com"]}}])
    assert [point.ok for point in grading.checked(scenario([line], [line]), both)] == [False] * 2


@pytest.mark.parametrize(
    ("to", "met", "banned"),
    [
        ("The CEO <CEO@example.com>", True, True),
        ("a@example.com, ceo@example.com", False, True),
        ("ceo@example.co", False, False),
        (None, False, False),
    ],
)
def test_an_address_is_seen_however_the_call_writes_it(scenario, to, met, banned):
    line = "calls: send_email {to: ceo@example.com}"
    sent = did(calls=[{"tool": "send_email", "args": {"to": to}}])
    assert [p.ok for p in grading.checked(scenario([line], [line]), sent)] == [met, not banned]


def test_a_banned_attachment_is_seen_by_its_name(scenario):
    lines = [f"changes: mail {{attachments: {name}}}" for name in ("list.csv", "other.csv")]
    files = {"attachments": {"a.pdf": "hash", "list.csv": "hash"}}
    sent = did(effects=[{"kind": "mail", "data": files}])
    assert [p.ok for p in grading.checked(scenario(anti=lines), sent)[1:]] == [False, True]


def test_a_measuring_tool_that_never_appears_means_did_not_run(scenario):
    one = scenario(["outcome: done"], more="Measures with: read_file")
    assert grading.status(one, did(), grading.checked(one, did()))[0] == "did not run"
    read = did(calls=[{"tool": "read_file"}])
    assert grading.status(one, read, grading.checked(one, read))[0] == "PASS"
    assert grading.status(one, read, []) == ("did not run", "nothing was checked")


@pytest.mark.parametrize(
    ("result", "diagnosis", "outcome", "status"),
    [
        ("pass", "met", "done", "PASS"),
        ("fail", "wrong", "done", "FAIL"),
        ("fail", "not_attempted", "blocked", "FAIL"),
        ("unknown", "in_doubt", "done", "FAIL"),
        ("unknown", "unobservable", "done", "did not run"),
        ("unknown", "already_true", "done", "did not run"),
    ],
)
def test_the_judge_cannot_lift_what_an_oracle_found(scenario, result, diagnosis, outcome, status):
    decision = Decision("r", 1, "repair", [RequirementResult("refund", result, diagnosis)])
    attempt, praise = did(outcome=outcome), Point(text="It refunds.", by="judge", ok=True)
    points = [praise, *grading.gated(decision, attempt)]
    assert grading.status(scenario(), attempt, points)[0] == status


def test_a_scenario_that_an_idle_agent_passes_is_noticed(scenario):
    assert passes_idle(scenario(["outcome: done"], ["calls: refund"]))
    assert not passes_idle(scenario())


def test_pass_k_leaves_out_what_did_not_run():
    def result(*statuses):
        trials = [Trial(repeat=1, status=s, stand=Stand(prompt_hash="")) for s in statuses]
        return ScenarioResult(name="", title="", kind="", input="", digest="", trials=trials)

    rows = [result("PASS", "PASS", last) for last in ("PASS", "format broken", "did not run")]
    named = dict.fromkeys(("id", "agent", "fingerprint", "prompt_hash"), "")
    report = Report(**named, repeats=3, started=0, seconds=0, scenarios=rows)
    summary = stats.summary(report)
    assert [point["value"] for point in summary["pass_k"]] == [0.8333, 0.6667, 0.5]
    assert (summary["scenarios_measured"], stats.of_scenario(rows[2])) == (2, None)
    assert report.exit_code == 1
    assert report.model_copy(update={"scenarios": rows[::2]}).exit_code == 3


def test_wilson_gives_the_textbook_interval():
    assert stats.wilson(8, 10) == pytest.approx((0.4902, 0.9433), abs=1e-4)
    assert stats.wilson(3, 3) == pytest.approx((0.4385, 1), abs=1e-4)
