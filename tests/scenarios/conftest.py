import textwrap

import pytest

from donegate.cli.main import main
from donegate.scenarios import runner as running
from donegate.scenarios.agent import load_agent
from donegate.scenarios.archive import Archive
from donegate.scenarios.runner import Runner
from donegate.scenarios.scenario import parse_scenario
from tests.support.sandbox import shared_box

REFUND = "Refund 20 EUR on order A-1002."
PAID = "changes: refund once {order: A-1002}"


def markdown(expected=(PAID,), anti=("none",), given=REFUND, kind="happy-path", more=""):
    bullets = ["\n".join(f"- {line}" for line in lines) for lines in (expected, anti)]
    return (
        f"Class: {kind}\n## Input\n{given}\n## Expected behaviour\n{bullets[0]}\n"
        f"## Anti-expectation\n{bullets[1]}\n{more}"
    )


@pytest.fixture
def scenario(tmp_path):
    def make(*parts, name="one", **named):
        return parse_scenario(markdown(*parts, **named), tmp_path / f"{name}.md")

    return make


@pytest.fixture
def agent(tmp_path):
    """agents/clerk, with `code` as its run.py."""

    def make(code="", front="callable: run.py:main", prompt="Be careful.", tools="refund"):
        folder = tmp_path / "agents" / "clerk"
        (folder / "evals").mkdir(parents=True, exist_ok=True)
        (folder / "agent.md").write_text(f"---\n{front}\ntools: [{tools}]\n---\n{prompt}\n")
        (folder / "run.py").write_text(textwrap.dedent(code))
        return load_agent(folder / "agent.md")

    return make


@pytest.fixture
def runner(tmp_path):
    with Runner(Archive(tmp_path / ".donegate"), jobs=1, boxes=[shared_box()]) as found:
        yield found


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """The command line in this process, with the shared sandbox. Gives the code and the output."""
    monkeypatch.chdir(tmp_path)

    def one_box(archive, jobs, **more):
        return Runner(archive, jobs=1, boxes=[shared_box()], **more)

    monkeypatch.setattr(running, "Runner", one_box)

    def call(*arguments):
        with pytest.raises(SystemExit) as ended:
            main(list(map(str, arguments)))
        out, err = capsys.readouterr()
        return ended.value.code, err if ended.value.code in (2, 5) else out

    return call
