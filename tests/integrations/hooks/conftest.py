import pytest

from donegate import Gate
from tests.integrations.hooks.sessions import ClaudeCode, Codex, gated
from tests.support.gates import FILES, contract, mail, note, write_config
from tests.support.sandbox import box  # noqa: F401


@pytest.fixture(autouse=True)
def _scratch_home(tmp_path, monkeypatch):
    (tmp_path / "tmp").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture(params=[ClaudeCode, Codex])
def runtime(request):
    return request.param


@pytest.fixture
def gate(tmp_path):
    with Gate(write_config(tmp_path, FILES)) as opened:
        yield opened


@pytest.fixture
def agent(tmp_path):
    """Claude Code, before its first prompt, with the task of writing out/note.txt."""
    write_config(tmp_path, FILES)
    return gated(ClaudeCode, tmp_path, contract("Write the note.", note=note()))


@pytest.fixture
def mailer(tmp_path, box):  # noqa: F811
    """Makes a session that has been asked to send the Q3 report."""

    def make(runtime=ClaudeCode, **more):
        config = box.config.read_text().replace('root = "out"', f'root = "{tmp_path / "out"}"')
        write_config(tmp_path, config)
        session = gated(runtime, tmp_path, contract("Mail the report.", mail=mail(), **more), box)
        assert "gates this work" in session.prompt()["systemMessage"]
        return session

    return make
