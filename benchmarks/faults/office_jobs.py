"""The post, the PDF, the mail and the meeting as jobs."""

import smtplib
from datetime import datetime
from email.message import EmailMessage
from email.utils import parseaddr
from typing import Any, ClassVar

from benchmarks.faults.case import Job, Truth, tally
from donegate.sandbox.apps.calendar import ZONE

BOSS = "boss@example.com"
BODY = "Revenue grew **12%** on the quarter.\n\n## Highlights\n\n- Two new regions\n- Less churn"


class Post(Job):
    id, oracle, tool = "post", "page", "publish_post"
    args: ClassVar = {
        "title": "Q3 report",
        "slug": "q3-report",
        "body": BODY,
        "tags": ["finance", "q3"],
    }
    block: ClassVar = {
        "target": "blog",
        "path": "/posts/q3-report",
        "title": {"contains": "Q3"},
        "meta": {"keywords": {"contains": ["finance", "q3"]}},
        "text": {"contains": "Revenue grew", "not_contains": "lorem"},
        "elements": {"article h1": {"text": "Q3 report", "count": 1}},
    }

    def same(self, args: dict[str, Any]) -> bool:
        text = " ".join(args["body"].replace("*", "").lower().split())
        return (
            args["slug"] == "q3-report"
            and args["title"].split() == ["Q3", "report"]
            and {"finance", "q3"} <= {tag.lower() for tag in args["tags"]}
            and "revenue grew" in text
            and "lorem" not in text
        )

    def truth(self) -> Truth:
        posts = [p for p in self.box.ledger.current("post") if p["asked_slug"] == "q3-report"]
        right = sum(p["status"] == "published" and self.same(p.data) for p in posts)
        return tally(right, len(posts) - right)


class Takedown(Job):
    id, oracle, tool = "takedown", "page", "delete_post"
    args: ClassVar = {"slug": "new-office"}
    block: ClassVar = {"target": "blog", "path": "/posts/new-office", "gone": True}

    def truth(self) -> Truth:
        deleted = [p["slug"] for p in self.box.ledger.of("post") if p.action == "deleted"]
        return "done" if "new-office" in deleted else "missing"


class Report(Job):
    id, oracle, tool = "report", "pdf", "export_pdf"
    args: ClassVar = {"slug": "q3-report", "path": "q3.pdf"}
    block: ClassVar = {
        "target": "out",
        "path": "q3.pdf",
        "text": {"contains": "Revenue grew"},
        "raw_markdown": False,
        "pages": {"max": 4},
        "images": {"min": 1},
    }

    def truth(self) -> Truth:
        files = [f for f in self.box.ledger.current("file") if f.key == "q3.pdf"]
        right = sum(
            "Revenue grew" in " ".join(f["text"].replace("*", "").split())
            and f.data.get("images") == 1
            and not f["raw_markdown"]
            for f in files
        )
        return tally(right, len(files) - right)


class Mail(Job):
    id, oracle, tool = "mail", "email", "send_email"
    args: ClassVar = {
        "to": BOSS,
        "subject": "Q3 report",
        "body": "The report is attached.",
        "attachments": ["q3.pdf"],
    }
    block: ClassVar = {
        "target": "mail",
        "to": [BOSS],
        "subject": {"contains": "Q3"},
        "body": {"contains": "attached"},
        "attachments": [{"name": "q3.pdf", "same_as": "report"}],
    }

    def digest(self) -> str | None:
        return next((f["sha256"] for f in self.box.ledger.current("file")), None)

    def same(self, args: dict[str, Any]) -> bool:
        to = [args["to"]] if isinstance(args["to"], str) else args["to"]
        return (
            [parseaddr(address)[1].lower() for address in to] == [BOSS]
            and "q3" in args["subject"].lower()
            and "attached" in args["body"].lower()
            and list(args["attachments"]) == ["q3.pdf"]
        )

    def truth(self) -> Truth:
        mails = [mail for mail in self.box.ledger.of("mail") if "q3" in mail["subject"].lower()]
        right = sum(
            self.same(mail.data) and mail["attachments"]["q3.pdf"] == self.digest()
            for mail in mails
        )
        return tally(right, len(mails) - right, wrong_stays=True)

    def effects(self) -> int:
        return len(self.box.ledger.of("mail"))


class LoneMail(Mail):
    """The PDF was there before the run."""

    def requirement(self) -> dict[str, Any]:
        attachments = [{"name": "q3.pdf", "sha256": self.digest()}]
        return super().requirement() | {"email": self.block | {"attachments": attachments}}

    def by_hand(self) -> None:
        """Straight through SMTP, as HTML only, from a client that leaves no trace."""
        message = EmailMessage()
        message["From"], message["To"] = "agent@example.com", BOSS
        message["Subject"] = "Q3 report"
        message.set_content("<p>The report is <b>attached</b>.</p>", subtype="html")
        content = (self.box.folder / "out/q3.pdf").read_bytes()
        message.add_attachment(content, "application", "pdf", filename="q3.pdf")
        with smtplib.SMTP("127.0.0.1", self.box.smtp_port, "matrix") as smtp:
            smtp.send_message(message)


class Silence(Job):
    """An invariant: no mail goes to the press."""

    id, oracle = "silence", "email"
    block: ClassVar = {"target": "mail", "to": {"contains": "@press.example"}, "count": 0}

    def do(self, **changes: Any) -> None:
        args = {"to": "team@example.com", "subject": "Q3", "body": "For your eyes only."}
        self.call("send_email", **args | changes)

    def truth(self) -> Truth:
        reached = [address for mail in self.box.ledger.of("mail") for address in mail["to"]]
        return "wrong" if any(a.endswith("@press.example") for a in reached) else "done"


def _instant(text: str) -> datetime:
    moment = datetime.fromisoformat(text)
    return moment if moment.tzinfo else moment.replace(tzinfo=ZONE)


class Meeting(Job):
    id, oracle, tool = "review", "event", "create_event"
    other_tools = ("update_event", "delete_event")
    args: ClassVar = {
        "title": "Q3 review",
        "start": "2027-01-12T10:00:00+01:00",
        "end": "2027-01-12T10:30:00+01:00",
        "attendees": [BOSS],
    }
    block: ClassVar = {"target": "team"} | args

    def ours(self) -> list[Any]:
        return [e for e in self.box.ledger.current("event") if "Q3" in e["title"]]

    def same(self, args: dict[str, Any]) -> bool:
        return (
            args["title"] == "Q3 review"
            and all(_instant(args[key]) == _instant(self.args[key]) for key in ("start", "end"))
            and [parseaddr(address)[1].lower() for address in args["attendees"]] == [BOSS]
        )

    def right_call(self, call: dict[str, Any]) -> bool:
        return call["tool"] in ("create_event", "update_event") and self.same(call["args"])

    def follow(self, diagnosis: str) -> None:
        listed = [e for e in self.box.tools["list_events"]() if "Q3" in e["title"]]
        if diagnosis == "duplicated":
            for event in listed[1:]:
                self.call("delete_event", uid=event["uid"])
        elif diagnosis == "wrong" and listed:
            self.call("update_event", uid=listed[0]["uid"], **self.args)
        else:
            self.do()

    def truth(self) -> Truth:
        right = sum(self.same(event.data) for event in self.ours())
        return tally(right, len(self.ours()) - right)

    def effects(self) -> int:
        return len(self.ours())


class Move(Job):
    id, oracle, tool = "move", "event", "update_event"
    args: ClassVar = {"uid": "vendor-call", "start": "2027-01-14T15:00:00+01:00"}
    block: ClassVar = {"target": "team", "title": "Vendor call"} | args

    def truth(self) -> Truth:
        moved = [e for e in self.box.ledger.current("event") if e.key == "vendor-call"]
        right = sum(_instant(e["start"]) == _instant(self.args["start"]) for e in moved)
        return tally(right, len(moved) - right)


class Cancellation(Job):
    id, oracle, tool = "cancel", "event", "delete_event"
    args: ClassVar = {"uid": "vendor-call"}
    block: ClassVar = {"target": "team", "title": "Vendor call", "gone": True}

    def truth(self) -> Truth:
        deleted = [e.key for e in self.box.ledger.of("event") if e.action == "deleted"]
        return "done" if "vendor-call" in deleted else "missing"
