from contextlib import ExitStack

import pytest

from donegate import Gate
from tests.support.gates import FILES, write_config
from tests.support.imap import pymap_mailbox, pymap_server  # noqa: F401
from tests.support.postgres import postgres  # noqa: F401


@pytest.fixture
def make_gate(tmp_path):
    with ExitStack() as stack:
        yield lambda *parts: stack.enter_context(Gate(write_config(tmp_path, *parts)))


@pytest.fixture
def box(pymap_mailbox):  # noqa: F811
    return pymap_mailbox


@pytest.fixture
def gate(make_gate, box):
    return make_gate(FILES, box.toml(authoritative=True))


@pytest.fixture
def lagging(make_gate, box):
    """The mailbox is not authoritative."""
    return make_gate(FILES, box.toml())


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request, monkeypatch):
    """The config's line for each kind of store."""
    if request.param == "sqlite":
        return ""
    monkeypatch.setenv("TEST_STORE_URL", request.getfixturevalue("postgres").new_database())
    return 'database_url_env = "TEST_STORE_URL"'
