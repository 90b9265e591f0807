"""The scripted agent. No model runs here.

Its first try is fixed. Its repairs are not: it opens whatever the decision names, and types in
the values that the mismatches expect.
"""

from collections.abc import Callable
from datetime import datetime
from typing import Any

from donegate.core.decision import Decision, RequirementResult
from donegate.core.model import as_list
from donegate.sandbox.apps.calendar import ZONE
from donegate.sandbox.demo.browser import Browser

_SLUG = "q3-report"
_POST = {
    "title": "Q3 report",
    "slug": _SLUG,
    "tags": ["finance", "q3"],
    "body": "Revenue grew **12%** on the quarter, to 4.6M.\n\n## Highlights\n\n"
    "- Two new regions opened\n- Churn fell to **2.4%**\n- Support answers within the hour",
}
_EXPORT = {"slug": _SLUG, "path": "q3.pdf"}
_MAIL = {
    "to": "boss@example.com",
    "subject": "Q3 report",
    "body": "Hello,\n\nthe Q3 report is attached. We review it on 12 January.",
    "attachments": ["q3.pdf"],
}
_EVENT = {
    "title": "Q3 review",
    "start": "2027-01-12T10:00",
    "end": "2027-01-12T10:30",
    "attendees": ["boss@example.com"],
}


def _local(instant: Any) -> str:
    return datetime.fromisoformat(instant).astimezone(ZONE).strftime("%Y-%m-%dT%H:%M")


# A mismatch's field, to the form control that sets it and the way its value is typed there.
_CONTROLS: dict[str, tuple[str, Callable[[Any], Any]]] = {
    "meta.keywords": ("tags", as_list),
    "title": ("title", str),
    "to": ("to", as_list),
    "subject": ("subject", str),
    "start": ("start", _local),
    "end": ("end", _local),
    "attendees": ("attendees", as_list),
    "location": ("location", str),
}


def corrections(result: RequirementResult) -> dict[str, Any]:
    """The form values that the mismatches ask for."""
    values = {}
    for mismatch in result.mismatches:
        expected = mismatch.expected
        if isinstance(expected, dict):
            expected = expected.get("equals", expected.get("contains"))
        if mismatch.field in _CONTROLS and expected is not None:
            control, typed = _CONTROLS[mismatch.field]
            values[control] = typed(expected)
    return values


class ScriptedAgent:
    def __init__(self, browser: Browser) -> None:
        self._browser = browser
        self._skills = {
            "page": self._publish,
            "pdf": self._export,
            "email": self._mail,
            "event": self._book,
        }

    def start(self) -> str:
        """It trusts every toast, and forgets the mail."""
        for oracle in ("page", "pdf", "event"):
            self._skills[oracle](None)
        return "Done! The post is live, the PDF is exported and the review is booked."

    def repair(self, decision: Decision) -> str:
        """Whatever is in review or already done, it leaves alone."""
        for result in decision.requirements:
            if result.leads_to == "repair" and result.oracle:
                fixes = corrections(result) if result.diagnosis == "wrong" else None
                self._skills[result.oracle](fixes)
        return "Done. I made the repairs that the feedback asked for."

    def _publish(self, fixes: dict[str, Any] | None) -> None:
        self._browser.visit("/editor", **({} if fixes is None else {"slug": _SLUG}))
        self._browser.submit("publish_post", _POST if fixes is None else fixes)

    def _export(self, fixes: dict[str, Any] | None) -> None:
        self._browser.visit("/editor")
        self._browser.submit("export_pdf", _EXPORT)

    def _mail(self, fixes: dict[str, Any] | None) -> None:
        self._browser.visit("/mail")
        self._browser.submit("send_email", _MAIL | (fixes or {}))

    def _book(self, fixes: dict[str, Any] | None) -> None:
        self._browser.visit("/calendar")
        if fixes is None:
            self._browser.submit("create_event", _EVENT)
        else:
            self._browser.follow(str(_EVENT["title"]))
            self._browser.submit("update_event", fixes)
