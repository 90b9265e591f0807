"""`donegate report`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from donegate.cli.common import ConfigOption, JsonOption, RunArgument, open_gate, print_json, warn
from donegate.core.errors import UsageError


def _paths(out: Path) -> dict[str, Path]:
    page = out if out.suffix.lower() in (".html", ".htm") else out / "report.html"
    return {"html": page, "markdown": page.with_suffix(".md"), "junit": page.with_suffix(".xml")}


def report(
    run: RunArgument,
    out: Annotated[
        Path | None,
        typer.Option("--out", "-o", help="A folder, or the page's name. Default: donegate-RUN/."),
    ] = None,
    max_mb: Annotated[
        float, typer.Option(min=0, help="Leave out evidence that would make the page larger.")
    ] = 20,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Write a run as one self-contained page with its videos, as Markdown and as JUnit."""
    from donegate.operator_ui.report.junit import as_junit
    from donegate.operator_ui.report.markdown import as_markdown
    from donegate.operator_ui.report.page import as_html
    from donegate.operator_ui.story import Story

    with open_gate(config) as gate:
        story = Story(gate.backend.record(run), partial(gate.backend.evidence, run))
        page = as_html(story, max_mb)
    paths = _paths(out or Path(f"donegate-{story.run}"))
    texts = {"html": page.text, "markdown": as_markdown(story), "junit": as_junit(story)}
    for kind, path in paths.items():
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            # The page's policy names its script by a hash, which other line ends would break.
            path.write_bytes(texts[kind].encode(errors="replace"))
        except OSError as error:
            raise UsageError(
                f"cannot write {path}: {error.strerror}. Give another --out."
            ) from None
    if page.left_out:
        warn(f"Evidence left out of the page: {page.left_out}. Raise --max-mb to include it.")
    if as_json:
        print_json({kind: str(path) for kind, path in paths.items()} | {"left_out": page.left_out})
    else:
        print("\n".join(map(str, paths.values())))
