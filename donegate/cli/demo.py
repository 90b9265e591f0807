"""`donegate demo`: a scripted agent, a real browser, and the gate between them."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from donegate.cli.common import warn
from donegate.cli.sandbox import require_sandbox, term_as_interrupt

_INTERRUPTED = 130


def demo(
    keep: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Keep the store and its evidence here.")
    ] = None,
    auto: Annotated[
        bool, typer.Option("--auto", help="Let a script play the operator, even in a terminal.")
    ] = False,
    headed: Annotated[bool, typer.Option("--headed", help="Show the agent's browser.")] = False,
) -> None:
    """Watch a scripted agent say "done" too early, repair its work, and be accepted."""
    require_sandbox()
    from donegate.sandbox.demo.play import Serve, play

    serve: Serve | None = None
    if sys.stdin.isatty() and sys.stdout.isatty() and not auto:
        from donegate.service.embedded import serve_in_background

        serve = serve_in_background
    try:
        with term_as_interrupt():
            decision = play(keep, serve, headed=headed)
    except KeyboardInterrupt:
        warn("\nThe demo was stopped.")
        raise typer.Exit(_INTERRUPTED) from None
    raise typer.Exit(decision.exit_code)
