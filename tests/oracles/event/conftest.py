import pytest

from donegate import Gate
from tests.support.caldav import PASSWORD, serve_caldav, vcalendar


@pytest.fixture(scope="session")
def caldav(tmp_path_factory):
    with serve_caldav(tmp_path_factory.mktemp("radicale")) as server:
        yield server


@pytest.fixture
def calendar(caldav, monkeypatch):
    monkeypatch.setenv("CALENDAR_PASSWORD", PASSWORD)
    return caldav.calendar()


class Feed:
    """One gate over one .ics file, as the targets `plain` and, with a zone, `berlin`."""

    def __init__(self, gate, path):
        self.gate, self.path = gate, path

    def write(self, *components):
        self.path.write_text(vcalendar(*components), newline="")

    def contract(self, block):
        return {"requirements": {"it": {"event": {"target": "plain"} | block}}}

    def decide(self, before, after, **block):
        self.write(*before)
        run = self.gate.open(self.contract(block))
        self.write(*after)
        return run.claim()

    def __call__(self, before, after, **block):
        """The diagnosis, then the fields that differ."""
        found = self.decide(before, after, **block).requirement("it")
        return " ".join(
            [found.diagnosis, *(m.field for m in found.mismatches if found.diagnosis == "wrong")]
        )

    def check(self, *components, **block):
        self.write(*components)
        return self.gate.check(self.contract(block)).requirement("it").result


@pytest.fixture
def feed(tmp_path):
    keys = 'kind = "ics"\npath = "a.ics"\nsettle = 0\ntimeout = 120\nauthoritative = true\n'
    config = tmp_path / "donegate.toml"
    config.write_text(
        f'[targets.plain]\n{keys}[targets.berlin]\n{keys}timezone = "Europe/Berlin"\n'
    )
    with Gate(config=config) as gate:
        yield Feed(gate, tmp_path / "a.ics")
