import pytest

from tests.support.servers import serve_site


@pytest.fixture(autouse=True)
def _no_ambient_gate(monkeypatch):
    for name in ("DONEGATE_CONFIG", "DONEGATE_URL", "DONEGATE_TOKEN", "DONEGATE_RUN"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def site():
    with serve_site() as running:
        yield running
