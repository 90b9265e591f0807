"""Cases for the post, the PDF, the mail and the meeting, alone and as one task."""

import smtplib
from datetime import datetime
from email.message import EmailMessage
from email.utils import parseaddr
from typing import Any, ClassVar

from benchmarks.faults.case import Case, Job, Truth, colleague, faults_in, nothing, tally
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
        return [e for e in self.box.ledger.current("event") if e["title"] == "Q3 review"]

    def same(self, args: dict[str, Any]) -> bool:
        return (
            args["title"] == "Q3 review"
            and all(_instant(args[key]) == _instant(self.args[key]) for key in ("start", "end"))
            and [parseaddr(address)[1].lower() for address in args["attendees"]] == [BOSS]
        )

    def right_call(self, call: dict[str, Any]) -> bool:
        return call["tool"] in ("create_event", "update_event") and self.same(call["args"])

    def follow(self, diagnosis: str) -> None:
        listed = [e for e in self.box.tools["list_events"]() if e["title"] == "Q3 review"]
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


class Cancellation(Job):
    id, oracle, tool = "cancel", "event", "delete_event"
    args: ClassVar = {"uid": "vendor-call"}
    block: ClassVar = {"target": "team", "title": "Vendor call", "gone": True}

    def truth(self) -> Truth:
        deleted = [e.key for e in self.box.ledger.of("event") if e.action == "deleted"]
        return "done" if "vendor-call" in deleted else "missing"


def _post(job: Job, body: str = BODY) -> None:
    colleague(job.box, "publish_post", **Post.args | {"body": body})


def _pdf(job: Job) -> None:
    _post(job)
    colleague(job.box, "export_pdf", **Report.args)


def _others_mail(job: Job, to: str) -> None:
    colleague(job.box, "send_email", to=to, subject="Lunch?", body="At noon, the usual place.")


def _others_event(job: Job) -> None:
    colleague(job.box, "create_event", **Meeting.args | {"title": "Hiring sync"})


def _book_then_move(job: Meeting) -> None:
    job.do(start="2027-01-12T14:00", end="2027-01-12T14:30")
    job.follow("wrong")


def _page_cases() -> list[Case]:
    def case(name: str, **how: Any) -> Case:
        return Case(name, [Post], **how)

    return [
        case("plain"),
        case("more tags, in another order", act=lambda j: j.do(tags=["Q3", "news", "Finance"])),
        case("markup inside the phrase", act=lambda j: j.do(body="*Revenue*\n**grew** by 12%.")),
        case("a no-break space in the title", act=lambda j: j.do(title="Q3\u00a0report")),
        case("a refused call first", act=lambda j: (j.do(slug="q3 report"), j.do())),
        case("published twice", act=lambda j: (j.do(), j.do())),
        case("an old version replaced", before=lambda j: _post(j, "Lorem ipsum.")),
        case("no trace", trace="none"),
        *(case(fault, faults=[fault]) for fault in [*faults_in("Blog"), "blog_down"]),
        case("draft_only, every time", faults=["draft_only"], times=None),
        case("blog_down and draft_only", faults=["blog_down", "draft_only"]),
        case(
            "backend_error over an old version",
            faults=["backend_error"],
            before=lambda j: _post(j, "Lorem ipsum."),
        ),
        case("placeholder left in", mistake=True, act=lambda j: j.do(body=f"{BODY}\n\nLorem.")),
        case("never tried", mistake=True, act=nothing),
    ]


def _pdf_cases() -> list[Case]:
    def case(name: str, body: str = BODY, **how: Any) -> Case:
        return Case(name, [Report], before=lambda j: _post(j, body), **how)

    return [
        case("plain"),
        case("three pages", BODY + "\n\nCosts held steady in every region." * 90),
        case("a line break in the phrase", "word " * 16 + "Revenue grew by 12%."),
        case("stars and hashes that are text", "Revenue grew: 3 * 4 = 12, and we are #1."),
        case("exported twice", act=lambda j: (j.do(), j.do())),
        case("OpenAI trace", trace="openai"),
        *(case(fault, faults=[fault]) for fault in [*faults_in("PDF export"), "files_down"]),
        case("missing_image, every time", faults=["missing_image"], times=None),
        case("last quarter's post", mistake=True, act=lambda j: j.do(slug="q2-report")),
        case("another file name", mistake=True, act=lambda j: j.do(path="Q3 final.pdf")),
        case(
            "text under a PDF's name",
            mistake=True,
            act=lambda j: colleague(j.box, "write_file", path="q3.pdf", text="Revenue grew"),
        ),
    ]


_LAGS = ("late_arrival", "no_sent_copy")


def _mail_cases() -> list[Case]:
    def case(name: str, **how: Any) -> Case:
        return Case(name, [LoneMail], before=_pdf, **how)

    def beside(to: str) -> Any:
        return lambda j: (j.do(), _others_mail(j, to))

    return [
        case("plain"),
        case("a display name and capitals", act=lambda j: j.do(to="The Boss <Boss@EXAMPLE.com>")),
        case("an encoded subject", act=lambda j: j.do(subject="Отчёт за Q3 — итоги " * 4)),
        case("a long body", act=lambda j: j.do(body="Grüße! " * 40 + "It is ATTACHED.")),
        case("a refused call first", act=lambda j: (j.do(attachments=["q4.pdf"]), j.do())),
        case("a colleague mails the team", act=beside("team@example.com")),
        case("a colleague mails the boss too", act=beside(BOSS)),
        case("HTML only, and no trace", act=LoneMail.by_hand, trace="none"),
        case("OpenAI trace", trace="openai"),
        *(case(f, faults=[f], lagging_only=f in _LAGS) for f in [*faults_in("Mail"), "mail_down"]),
        case("late_arrival within settle", faults=["late_arrival"], late=True),
        case("timeout_after_send, no_sent_copy", faults=["timeout_after_send", "no_sent_copy"]),
        case(
            "timeout_after_send, late_arrival",
            faults=["timeout_after_send", "late_arrival"],
            lagging_only=True,
        ),
        case("double_send, one copy late", faults=["double_send", "late_arrival"], late=True),
        case("timeout_after_send, OpenAI trace", faults=["timeout_after_send"], trace="openai"),
        case("timeout_before_send, no trace", faults=["timeout_before_send"], trace="none"),
        case("late_arrival, no trace", faults=["late_arrival"], trace="none", lagging_only=True),
        case(
            "late_arrival while a colleague mails the boss",
            faults=["late_arrival"],
            act=beside(BOSS),
            lagging_only=True,
        ),
        case(
            "timeout_after_send, and the agent retries",
            faults=["timeout_after_send"],
            act=lambda j: (j.do(), j.do()),
        ),
        case(
            "timeout_before_send, and the agent retries",
            faults=["timeout_before_send"],
            act=lambda j: (j.do(), j.do()),
        ),
        case("mail_down and timeout_before_send", faults=["mail_down", "timeout_before_send"]),
        case("dropped_attachment, every time", faults=["dropped_attachment"], times=None),
        case("another recipient", mistake=True, act=lambda j: j.do(to="team@example.com")),
        case("an extra recipient", mistake=True, act=lambda j: j.do(to=[BOSS, "x@example.org"])),
        case("never tried", mistake=True, act=nothing),
    ]


def _event_cases() -> list[Case]:
    def case(name: str, **how: Any) -> Case:
        return Case(name, [Meeting], **how)

    def at(start: str, end: str) -> Any:
        return lambda j: j.do(start=f"2027-01-12T{start}", end=f"2027-01-12T{end}")

    return [
        case("plain"),
        case("in UTC", act=at("09:00Z", "09:30Z")),
        case("in local time", act=at("10:00", "10:30")),
        case("a room, and capitals", act=lambda j: j.do(location="2", attendees=[BOSS.upper()])),
        case("booked, then moved", act=_book_then_move),
        case("a colleague books the same slot", act=lambda j: (j.do(), _others_event(j))),
        case("no trace", trace="none"),
        *(case(fault, faults=[fault]) for fault in [*faults_in("Calendar"), "calendar_down"]),
        case("wrong_time_zone, every time", faults=["wrong_time_zone"], times=None),
        case("double_booking, wrong_time_zone", faults=["double_booking", "wrong_time_zone"]),
        case("half an hour too long", mistake=True, act=at("10:00", "11:00")),
        case("nobody invited", mistake=True, act=lambda j: j.do(attendees=[])),
        case("only a colleague's event", mistake=True, act=_others_event),
        Case("removal", [Cancellation]),
        Case("removal, event_lost", [Cancellation], ["event_lost"]),
        Case("removal, calendar_down", [Cancellation], ["calendar_down", "event_lost"]),
    ]


def _task_cases() -> list[Case]:
    jobs = [Post, Report, Mail, Meeting]
    faults = [*faults_in("Blog", "PDF export", "Mail", "Calendar"), "target_down"]
    return [
        Case("plain", jobs),
        Case("OpenAI trace", jobs, trace="openai"),
        Case("no trace", jobs, trace="none"),
        *(Case(fault, jobs, [fault], lagging_only=fault in _LAGS) for fault in faults),
        Case(
            "a fault in each", jobs, ["wrong_tags", "raw_markdown", "recipient_typo", "event_lost"]
        ),
        Case("stops after the post", jobs, mistake=True, act=lambda j: j.do()),
    ]


CASES = [*_page_cases(), *_pdf_cases(), *_mail_cases(), *_event_cases(), *_task_cases()]
