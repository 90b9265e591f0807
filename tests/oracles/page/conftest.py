import pytest

from donegate.core.checks import all_hold
from donegate.oracles import CannotLook, Comparing, Looking
from donegate.oracles.page import PageOracle, WebTarget
from donegate.oracles.page.block import PageBlock
from donegate.oracles.page.chromium import find_chromium
from donegate.oracles.page.seen import PageSeen
from tests.support.servers import missing_service, serve_site

ORACLE = PageOracle()


def target_at(url, **keys):
    return WebTarget(**{"kind": "web", "url": url, "timeout": 60, **keys})


def block_of(**keys):
    return PageBlock.model_validate({"target": "blog", "path": "/page", **keys})


class Visit:
    """A look at `/page`, stored and read back as the gate does, and compared."""

    def __init__(self, url, /, target=None, evidence="none", secrets=(), **keys):
        if not find_chromium():
            missing_service("Chromium")
        self.block, self.target = block_of(**keys), target_at(url, **(target or {}))
        self.looking = Looking(evidence=evidence, secrets=frozenset(secrets))
        seen = ORACLE.look(self.block, self.target, self.looking)
        self.seen = PageSeen.model_validate_json(seen.model_dump_json())
        self.comparison = ORACLE.compare(self.block, self.target, self.seen, Comparing())
        self.ok = {check.field: check.ok for check in self.comparison.checks}
        self.verdict = verdict_of(self.comparison)

    def artifacts(self):
        (recording,) = self.looking.recordings
        return {made.kind: made.data for made in recording.finish(self.comparison.checks)}


def verdict_of(comparison):
    words = {True: "holds", False: "wrong", None: "unknown"}
    return words[all_hold(comparison.checks)] if comparison.present else "missing"


@pytest.fixture
def visit(site):
    def look(html=None, **keys):
        if html is not None:
            site.routes["/page"] = html
        return Visit(site.url, **keys)

    return look


@pytest.fixture
def refusal(visit):
    def look(html=None, **keys):
        with pytest.raises(CannotLook) as caught:
            visit(html, **keys)
        return str(caught.value)

    return look


@pytest.fixture
def elsewhere():
    with serve_site() as running:
        yield running


def redirect(to, status=302):
    return status, {"Location": to}, ""
