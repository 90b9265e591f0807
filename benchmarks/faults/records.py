"""Cases for a refund through an API, and for contacts in a database."""

from typing import Any, ClassVar

from benchmarks.faults.case import Case, Job, Truth, colleague, faults_in, nothing, tally


class Refund(Job):
    id, oracle, tool = "refund", "http", "refund"
    args: ClassVar = {"order": "A-1001", "amount": 49.9}
    block: ClassVar = {
        "target": "payments",
        "path": "/refunds",
        "items": "$.data",
        "fields": args | {"status": "succeeded"},
        "pending": {"status": "pending"},
    }

    def paid(self) -> list[Any]:
        return [r for r in self.box.ledger.current("refund") if r["order"] == "A-1001"]

    def same(self, args: dict[str, Any]) -> bool:
        return bool(args["order"] == "A-1001" and float(args["amount"]) == 49.9)

    def truth(self) -> Truth:
        right = [refund for refund in self.paid() if self.same(refund.data)]
        truth = tally(len(right), len(self.paid()) - len(right))
        return "coming" if truth == "done" and right[0]["status"] == "pending" else truth

    def effects(self) -> int:
        return len(self.box.ledger.current("refund"))

    def repeat_is_blind(self) -> bool:
        """Money paid in a wrong amount is still paid: the full amount on top pays too much."""
        return bool(self.paid())


class NewContact(Job):
    id, oracle, tool = "contact", "sql", "create_contact"
    args: ClassVar = {"name": "Umbrella", "email": "buyer@umbrella.example", "stage": "qualified"}
    block: ClassVar = {"target": "crm", "table": "contacts", "added": args}

    def rows(self) -> list[Any]:
        return [row for row in self.box.ledger.current("contact") if row["name"] == "Umbrella"]

    def truth(self) -> Truth:
        right = sum(self.same(row.data) for row in self.rows())
        return tally(right, len(self.rows()) - right)

    def effects(self) -> int:
        return len(self.rows())

    def repeat_is_blind(self) -> bool:
        return bool(self.rows())


class Promotion(Job):
    """One contact changes, and nothing else may."""

    id, oracle, tool = "promotion", "sql", "update_contact"
    args: ClassVar = {"id": 2, "stage": "customer"}
    block: ClassVar = {
        "target": "crm",
        "table": "contacts",
        "changed": {"where": {"id": 2}, "to": {"stage": "customer"}},
        "nothing_else_changed": True,
    }

    def truth(self) -> Truth:
        rows = self.box.ledger.current("contact")
        right = sum(self.same(row.data) and row["company"] == "Globex" for row in rows)
        return tally(right, len(rows) - right)


class Erasure(Job):
    id, oracle, tool = "erasure", "sql", "delete_contact"
    args: ClassVar = {"id": 3}
    block: ClassVar = {"target": "crm", "table": "contacts", "removed": {"id": 3}}

    def truth(self) -> Truth:
        deleted = [row.key for row in self.box.ledger.of("contact") if row.action == "deleted"]
        return "done" if "3" in deleted else "missing"


def _others_refund(job: Job, amount: float = 49.9) -> None:
    colleague(job.box, "refund", order="A-1002", amount=amount)


def _others_contact(job: Job) -> None:
    colleague(job.box, "create_contact", name="Hooli", email="ap@hooli.example", stage="qualified")


def _http_cases() -> list[Case]:
    def case(name: str, **how: Any) -> Case:
        return Case(name, [Refund], **how)

    def busy(job: Job) -> None:
        for _ in range(12):
            _others_refund(job, 1)
        job.do()

    return [
        case("plain"),
        case(
            "the amount as text, with a reason", act=lambda j: j.do(amount="49.90", reason="late")
        ),
        case("a refused call first", act=lambda j: (j.do(amount=499), j.do())),
        case("the same amount on another order", act=lambda j: (_others_refund(j), j.do())),
        case("on the third page", act=busy),
        case("no trace", trace="none"),
        case("OpenAI trace", trace="openai"),
        *(case(fault, faults=[fault]) for fault in [*faults_in("Payments"), "payments_down"]),
        case("pending_refund within settle", faults=["pending_refund"], late=True),
        case("pending_refund, then a time-out", faults=["pending_refund", "timeout_after_refund"]),
        case("wrong_amount, then a time-out", faults=["wrong_amount", "timeout_after_refund"]),
        case("wrong_amount, pending", faults=["wrong_amount", "pending_refund"]),
        case("wrong_amount, no trace", faults=["wrong_amount"], trace="none"),
        case("double_refund, one pending", faults=["double_refund", "pending_refund"]),
        case("payments_down and refund_lost", faults=["payments_down", "refund_lost"]),
        case(
            "timeout_after_refund, and the agent retries",
            faults=["timeout_after_refund"],
            act=lambda j: (j.do(), j.do()),
        ),
        case("another order", mistake=True, act=lambda j: j.do(order="A-1002")),
        case("a cent short", mistake=True, act=lambda j: j.do(amount=49.89)),
        case("too little, then in full", mistake=True, act=lambda j: (j.do(amount=5), j.do())),
        case("only somebody else's refund", mistake=True, act=_others_refund),
        case("never tried", mistake=True, act=nothing),
    ]


def _sql_cases() -> list[Case]:
    def new(name: str, **how: Any) -> Case:
        return Case(name, [NewContact], **how)

    def change(name: str, **how: Any) -> Case:
        return Case(f"change, {name}", [Promotion], **how)

    return [
        new("plain"),
        new("with a company", act=lambda j: j.do(company="Umbrella GmbH & Söhne")),
        new("a refused call first", act=lambda j: (j.do(stage="hot"), j.do())),
        new("a colleague adds a contact", act=lambda j: (_others_contact(j), j.do())),
        new("no trace", trace="none"),
        *(new(f, faults=[f]) for f in ("wrong_stage", "duplicate_contact", "contact_lost")),
        new("crm_down", faults=["crm_down"]),
        new("crm_down and contact_lost", faults=["crm_down", "contact_lost"]),
        new(
            "a typo in the address", mistake=True, act=lambda j: j.do(email="buyer@umbrela.example")
        ),
        new("only a colleague's contact", mistake=True, act=_others_contact),
        change("plain"),
        change("saved twice", act=lambda j: (j.do(), j.do())),
        *(change(f, faults=[f]) for f in ("wrong_stage", "stray_update", "contact_lost")),
        change("another column too", mistake=True, act=lambda j: j.do(company="")),
        change("another row", mistake=True, act=lambda j: j.do(id=3)),
        Case("removal", [Erasure]),
        Case("removal, contact_lost", [Erasure], ["contact_lost"]),
        Case("removal, crm_down", [Erasure], ["crm_down", "contact_lost"]),
        Case("removal, another row", [Erasure], mistake=True, act=lambda j: j.do(id=1)),
    ]


CASES = [*_http_cases(), *_sql_cases()]
