"""Tells the demo in the terminal, as it happens. Every verdict in it is the gate's own."""

import time
from contextlib import AbstractContextManager
from typing import Any

from rich.console import Console, Group, RenderableType
from rich.padding import Padding
from rich.panel import Panel
from rich.rule import Rule
from rich.table import Table
from rich.text import Text

from donegate.core.decision import Decision, Mismatch, Question, RequirementResult
from donegate.core.matchers import describe, is_matcher
from donegate.core.text import quote
from donegate.sandbox.ledger import Ledger

_WIDTH = 100
_MARKS = {"pass": ("✓", "green"), "fail": ("✗", "red"), "unknown": ("?", "yellow")}
_COLOURS = {"accepted": "green", "repair": "red", "rejected": "red"}
_DEEDS = {
    "publish_post": "publishes the post",
    "export_pdf": "exports it as a PDF",
    "send_email": "mails the PDF",
    "create_event": "books the review",
    "update_event": "corrects the booking",
}


class Story:
    def __init__(self, console: Console | None = None) -> None:
        self._console = console or Console(highlight=False, markup=False)
        self._console.width = min(self._console.width, _WIDTH)

    def opening(self, task: str) -> None:
        about = (
            "A scripted agent (no model) works in a real browser, on a real blog, mailbox and "
            "calendar that run on this machine. Some of them have faults, and say “success” anyway."
        )
        text = Text.assemble((about, "dim"), "\n\n", ("Task  ", "bold cyan"), task)
        self._console.print()
        self._console.print(
            Panel(text, title="Donegate", title_align="left", border_style="cyan", padding=(1, 2))
        )

    def chapter(self, title: str) -> None:
        self._pause(0.8)
        self._console.print()
        self._console.print(Rule(Text(title, "bold"), align="left", style="dim"))

    def busy(self, what: str) -> AbstractContextManager[Any]:
        return self._console.status(Text(what, "dim"))

    def say(self, who: str, text: str | Text, colour: str = "cyan") -> None:
        grid = Table.grid(padding=(0, 1))
        grid.add_column(width=9)
        grid.add_row(Text(who, f"bold {colour}"), Text(text) if isinstance(text, str) else text)
        self._show(grid)

    def acted(self, call: dict[str, Any]) -> None:
        toast = (f"“{call['error']}”", "red") if "error" in call else (f"“{call['result']}”", "dim")
        self.say("agent", Text.assemble(f"{_DEEDS[call['tool']]:22}", toast), "magenta")

    def claimed(self, answer: str) -> None:
        self.say("agent", Text(f"“{answer}”", "italic"), "magenta")

    def decided(self, decision: Decision) -> None:
        self._pause(0.4)
        colour = _COLOURS.get(decision.decision, "yellow")
        rows = Table.grid(padding=(0, 2))
        for result in decision.requirements:
            mark, style = _MARKS[result.result]
            name = Text.assemble((f"{mark} ", style), (result.id, "bold"))
            rows.add_row(name, Text(result.diagnosis, style), _details(result))
        for finding in decision.findings:
            if finding.leads_to != "none" and not finding.requirement:
                rows.add_row(Text("! audit", "yellow"), finding.rule, Text(finding.message))
        title = Text.assemble(("gate: ", "bold"), (decision.decision, f"bold {colour}"))
        self._show(Panel(rows, title=title, title_align="left", border_style=colour))
        self._pause(1.5)

    def asked(self, question: Question) -> None:
        self.say("gate", Text(question.question, "bold"))
        self.say("", Text(f"{question.why} {question.risk}", "dim"))

    def link(self, label: str, address: str) -> None:
        """On a line of its own and unwrapped, so that it can be clicked or copied."""
        self._console.print()
        self._show(Text(label))
        self._console.print(Text(f"    {address}", "cyan"), soft_wrap=True)

    def ruled(self, decision: Decision, subject: str) -> None:
        result = next((r for r in decision.requirements if r.id == subject), None)
        if result and (ruling := result.ruling):
            note = f": “{ruling['note']}”" if ruling["note"] else ""
            self.say("operator", f"rules {ruling['ruling']}{note}", "yellow")

    def ending(self, ledger: Ledger) -> None:
        counts = {
            "post": len(ledger.current("post")),
            "PDF": len(ledger.current("file")),
            "mail": len(ledger.of("mail")),
            "meeting": len(ledger.current("event")),
        }
        facts = ", ".join(f"{count} {name}{'s' * (count != 1)}" for name, count in counts.items())
        self.say("ledger", f"{facts}. This is the sandbox's own record; the gate never reads it.")
        if counts["mail"] == 1:
            self.say("", "The mail that timed out had gone out. A retry would have sent it twice.")
        elif counts["mail"] > 1:
            self.say("", "The mail that timed out had gone out, so the ruling sent it twice.")

    def _show(self, what: RenderableType) -> None:
        self._console.print(Padding(what, (0, 2), expand=False))

    def _pause(self, seconds: float) -> None:
        if self._console.is_terminal:
            time.sleep(seconds)


def _details(result: RequirementResult) -> RenderableType:
    if result.mismatches:
        return Group(*map(_mismatch, result.mismatches))
    if result.ruling and result.result == "pass":
        return Text("by the operator's ruling", "dim")
    return Text(result.reason, "dim" if result.result == "pass" else "")


def _mismatch(mismatch: Mismatch) -> Text:
    expected = mismatch.expected
    return Text.assemble(
        (mismatch.field, "bold"),
        ("\n  expected  ", "dim"),
        (describe(expected) if is_matcher(expected) else quote(expected), "green"),
        ("\n  found     ", "dim"),
        (quote(mismatch.actual), "red"),
    )
