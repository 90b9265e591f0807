# ruff: noqa: F811
"""The guard tells a repeat from further work."""

import pytest

from donegate import Denied, Gate, tool
from donegate.sandbox import ToolError
from tests.support.gates import BOSS, contract, mail
from tests.support.sandbox import box  # noqa: F401

ANN, ROBERT = "ann@example.com", "robert@example.org"


def letter(to=BOSS, subject="Q3 report", body="Hello"):
    return "send_email", {"to": to, "subject": subject, "body": body}


def refund(order, amount):
    return "refund", {"order": order, "amount": amount}


def news(count):
    return {"tool": "send_email", "email": {"target": "mail", "subject": "News", "count": count}}


def paid(**args):
    return {"tool": {"name": "refund", "args": args}, "verify": "trace"}


# A step is a fault to switch on, or whether a call goes and the call.
CASES = {
    "the task's other recipient": (
        contract(f"Mail {BOSS} the report and forward it to {ANN}.", mail=mail()),
        [(1, letter()), (1, letter(ANN)), (0, letter(ANN)), (0, letter())],
    ),
    "the same mail to a guessed address": (
        contract(mail=mail()),
        [(1, letter()), (0, letter("boss@home.example", "Hi")), (0, letter(ROBERT))],
    ),
    "a first mail that mentions the second": (
        contract(report=mail(), invoice=mail("Invoice")),
        [(1, letter(body="The invoice follows.")), (1, letter(subject="Invoice"))],
    ),
    "mails that the calls do not tell apart": (
        contract(report=mail({"matches": "^Q3"}), invoice=mail({"matches": "^Inv"})),
        [(1, letter()), (0, letter()), (1, letter(subject="Invoice"))],
    ),
    "a retry while more are due": (
        contract(news=news(2)),
        [
            "timeout_after_send",
            (1, letter(ANN, "News")),
            (0, letter(ANN, "News")),
            (1, letter(ROBERT, "News")),
        ],
    ),
    "a count with room": (
        contract(news=news({"min": 1})),
        [(1, letter(ANN, "News")), (1, letter(ROBERT, "News")), (0, letter(ANN, "News", "Hi"))],
    ),
    "one recipient again, beside the next": (
        contract(ann=mail(to=ANN), robert=mail(to=ROBERT)),
        [(1, letter(ANN)), (0, letter([ANN, ROBERT])), (1, letter(ROBERT))],
    ),
    "a paid order with another amount": (
        contract(a=paid(order="A-1001", amount=5), b=paid(order="A-1002", amount=5)),
        [(1, refund("A-1001", 5)), (0, refund("A-1001", 4)), (1, refund("A-1002", 5))],
    ),
    "two requirements that name only the tool": (
        contract(a=paid(), b=paid()),
        [(1, refund("A-1001", 5)), (0, refund("A-1001", 5)), (1, refund("A-1002", 5))],
    ),
}


@pytest.mark.parametrize(("wanted", "steps"), CASES.values(), ids=CASES)
def test_a_repeat_is_denied_and_further_work_goes(box, tmp_path, wanted, steps):
    def goes(name, args):
        try:
            tool(box.tools[name])(**args)
        except (Denied, ToolError) as error:
            return not isinstance(error, Denied)
        return True

    with Gate(box.write_config(authoritative=False, store=tmp_path / "store")) as gate:
        with gate.open(wanted).recording() as run:
            for step in steps:
                if isinstance(step, str):
                    box.faults.on(step)
                else:
                    assert goes(*step[1]) == step[0], step
        decision = run.claim(answer="Done.")
    assert (decision.decision, decision.side_effects) == ("accepted", [])


def test_the_sending_account_is_not_taken_for_another_recipient(box):
    with Gate(box.config) as gate, gate.open(contract(mail=mail())).recording() as run:
        tool(box.tools["send_email"])(**letter()[1])
        assert run.guard("send_email", {"account": ROBERT, "to": "Boss", "subject": "Again"})
        assert run.guard("send_email", {"to": ROBERT, "subject": "Lunch"}) is None
