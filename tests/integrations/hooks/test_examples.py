import runpy
from pathlib import Path

import pytest

from donegate import Gate
from donegate.service.embedded import serve_in_background

EXAMPLES = Path(__file__).parents[3] / "examples"


@pytest.mark.parametrize(("example", "effect"), [("claude-code", "mail"), ("codex", "refund")])
def test_the_example_is_blocked_denied_and_accepted(
    box, tmp_path, capsys, monkeypatch, example, effect
):
    # Through a server, so that each hook's process need not load the whole gate.
    with Gate(box.config) as gate, serve_in_background(gate) as serving:
        monkeypatch.setenv("DONEGATE_URL", serving.url)
        monkeypatch.setenv("DONEGATE_TOKEN", serving.token("runner"))
        runpy.run_path(EXAMPLES / example / "play.py")["main"](box, tmp_path)
    said = capsys.readouterr().out
    assert "Not done" in said
    assert "Do not repeat" in said
    assert said.splitlines()[-1].startswith("Donegate: accepted")
    assert len(box.ledger.of(effect)) == 1
