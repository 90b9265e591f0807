"""`donegate sandbox`: local services to try an agent and the gate on."""

import json
import shlex
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from donegate.cli.common import JsonOption
from donegate.core.errors import GateError, UsageError

if TYPE_CHECKING:
    from donegate.sandbox import Sandbox

_NEEDED = ("aiosmtpd", "pymap", "radicale", "reportlab", "markdown_it", "starlette", "uvicorn")
_PAGES = {
    "Blog": "/posts",
    "Editor": "/editor",
    "Mail": "/mail",
    "Calendar": "/calendar",
    "Payments": "/payments",
    "CRM": "/crm",
    "Faults": "/faults",
    "Ledger": "/ledger",
    "Tools": "/tools",
}


def sandbox(
    fault: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME", help="Switch on a fault: NAME for one call, NAME=3, or NAME=always."
        ),
    ] = None,
    folder: Annotated[
        Path | None,
        typer.Option("--folder", "--dir", help="For its files. Default: a temporary folder."),
    ] = None,
    port: Annotated[int, typer.Option(min=0, max=65_535, help="Default: a free one.")] = 0,
    settle: Annotated[float, typer.Option(min=0, help="Every target's `settle`.")] = 2,
    authoritative: Annotated[
        bool, typer.Option(help="Whether the config trusts the mailbox and the payments API.")
    ] = True,
    list_faults: Annotated[bool, typer.Option("--list-faults", help="List them and exit.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Start a local blog, mailbox, calendar, payments API and CRM, with faults to switch on."""
    require_sandbox()
    from donegate.sandbox import FAULTS, Sandbox

    if list_faults:
        for known in FAULTS.values():
            print(f"{known.name:22} {known.effect}")
        return
    faults = [_parse_fault(text) for text in fault or []]
    box = Sandbox(folder, settle=settle, authoritative=authoritative, port=port)
    with suppress(KeyboardInterrupt), term_as_interrupt(), box:
        for name, times in faults:
            box.faults.on(name, times)
        if as_json:
            where = {"url": box.url, "config": str(box.config), "contract": str(box.contract)}
            print(json.dumps(where | {"smtp_port": box.smtp_port, "env": box.env}), flush=True)
        else:
            _welcome(box)
        # A wait with no time-out cannot be interrupted on Windows.
        while not threading.Event().wait(1):
            pass


def require_sandbox() -> None:
    if missing := [name for name in _NEEDED if find_spec(name) is None]:
        raise GateError(
            f"the sandbox needs {', '.join(missing)}, from the `sandbox` extra. "
            'In Donegate\'s folder, run: pip install ".[sandbox]"'
        )


@contextmanager
def term_as_interrupt() -> Iterator[None]:
    """So that `kill` removes the temporary folder, as Ctrl-C does."""
    earlier = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, earlier)


def _parse_fault(text: str) -> tuple[str, int | None]:
    from donegate.sandbox.faults import fault_named

    name, _, times = text.partition("=")
    if times not in ("", "always") and not (times.isdecimal() and int(times)):
        raise UsageError(f"--fault takes NAME, NAME=3 or NAME=always, not `{text}`.")
    try:
        return fault_named(name).name, None if times == "always" else int(times or 1)
    except ValueError as error:
        raise UsageError(f"{error} `donegate sandbox --list-faults` lists them.") from None


def _welcome(box: "Sandbox") -> None:
    from rich.console import Console
    from rich.markup import escape

    say = Console(highlight=False, soft_wrap=True).print
    say(f"\n[bold]The sandbox is running[/] at [cyan]{box.url}[/]\n")
    facts = {name: box.url + path for name, path in _PAGES.items()} | {
        "SMTP": f"127.0.0.1:{box.smtp_port}",
        "IMAP": f"127.0.0.1:{box.imap_port}",
        "CalDAV": box.caldav_url,
        "Config": str(box.config),
        "Contract": str(box.contract),
        "Faults on": ", ".join(box.faults.active) or "none",
    }
    for name, value in facts.items():
        say(f"  [dim]{name:10}[/] {escape(value)}")
    post = {"title": "Q3 report", "body": "Revenue grew.", "tags": ["finance", "q3"]}
    say("\n[bold]Try this in another terminal[/]\n")
    for command in (
        f"cd {shlex.quote(str(box.folder))} && . ./sandbox.env",
        "donegate open contract.yaml                  [dim]# prints the run's id and the brief[/]",
        f"curl $SANDBOX_URL/tools/publish_post -d '{escape(json.dumps(post))}'",
        "curl -s $SANDBOX_URL/trace > trace.json",
        "donegate claim RUN --trace trace.json        [dim]# says what is still missing[/]",
    ):
        say(f"  {command}")
    say("\n[dim]Ctrl-C stops it.[/]")
