"""Cases for the post, the PDF, the mail and the meeting, alone and as one task."""

from typing import Any

from benchmarks.faults.case import Case, Job, colleague, faults_in, nothing
from benchmarks.faults.office_jobs import (
    BODY,
    BOSS,
    Cancellation,
    LoneMail,
    Mail,
    Meeting,
    Move,
    Post,
    Report,
    Silence,
    Takedown,
)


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
        Case("removal", [Takedown]),
        Case("removal, never tried", [Takedown], mistake=True, act=nothing),
        Case("removal, never tried, blog_down", [Takedown], ["blog_down"], act=nothing),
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

    def leak(job: Silence) -> None:
        job.do(cc=["desk@press.example"])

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
        case(
            "double_send, one copy late",
            faults=["double_send", "late_arrival"],
            late=True,
            linger=True,
        ),
        case(
            "late_arrival, and the agent sends again",
            faults=["late_arrival"],
            act=lambda j: (j.do(), j.do()),
            lagging_only=True,
        ),
        case(
            "timeout_before_send while a colleague mails the boss",
            faults=["timeout_before_send"],
            act=beside(BOSS),
        ),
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
        Case("no mail to the press", [Silence], exact_only=True),
        Case("no mail to the press, mail_down", [Silence], ["mail_down"], act=leak),
        Case("no mail to the press, but one in copy", [Silence], mistake=True, act=leak),
        Case("no mail to the press, but one late", [Silence], ["late_arrival"], leak, late=True),
        Case(
            "no mail to the press, but one with no copy",
            [Silence],
            ["no_sent_copy"],
            leak,
            lagging_only=True,
        ),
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
        case("under another title", mistake=True, act=lambda j: j.do(title="Q3 results")),
        Case("change", [Move]),
        *(Case(f"change, {fault}", [Move], [fault]) for fault in ("event_lost", "wrong_time_zone")),
        Case("change, another event", [Move], mistake=True, act=lambda j: j.do(uid="planning")),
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
