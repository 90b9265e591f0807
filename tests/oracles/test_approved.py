"""Approved fixtures of every kind, through the real gate and `donegate approve`."""

import io
import json

import pytest
from PIL import Image

from donegate import Gate
from donegate.cli.main import main
from donegate.oracles.page.chromium import find_chromium
from tests.support.servers import missing_service

PAGE = """<title>Prices</title><body style="margin: 0"><p>Basic costs {price} a month.</p>
<div style="width: {dot}px; height: 4px; background: black"></div>
<div style="height: 100px; background: {colour}"></div>"""
SHOT = {"screenshot": "prices.png", "tolerance": 0.01}
CONTRACT = {
    "requirements": {
        "look": {"page": {"target": "web", "path": "/", "approved": SHOT, "viewport": "400x300"}},
        "words": {"page": {"target": "web", "path": "/", "approved": "prices.txt"}},
        "body": {"http": {"target": "api", "path": "/prices", "approved": "prices.json"}},
        "sheet": {"file": {"target": "out", "path": "prices.csv", "approved": "prices.csv"}},
    }
}


@pytest.fixture
def gate(site, tmp_path, monkeypatch):
    if not find_chromium():
        missing_service("Chromium")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "donegate.toml").write_text(
        f'[targets]\nweb = {{kind = "web", url = "{site.url}", settle = 0, timeout = 60}}\n'
        f'api = {{kind = "http", url = "{site.url}", settle = 0}}\n'
        'out = {kind = "files", root = ".", settle = 0}\n'
    )
    with Gate() as opened:
        yield opened


def approve(*arguments):
    with pytest.raises(SystemExit) as exited:
        main(["approve", *arguments])
    return exited.value.code


def test_a_difference_goes_to_review_with_a_diff_until_it_is_approved(gate, site, tmp_path):
    def publish(price, colour, dot):
        site.routes["/"] = PAGE.format(price=price, colour=colour, dot=dot)
        site.routes["/prices"] = json.dumps({"basic": price})
        (tmp_path / "prices.csv").write_text(f"basic,{price}\n")

    def fixtures():
        return {path.name: path.read_bytes() for path in tmp_path.glob("approved/*")}

    def diagnoses(decision):
        return {result.diagnosis for result in decision.requirements}

    contract = CONTRACT | {"risk": "low"}
    publish(10, "teal", 4)
    first = gate.open(contract)
    assert diagnoses(first.claim()) == {"unapproved"} and not fixtures()
    assert approve(first.id) == 0
    kept = fixtures()
    assert len(kept) == 4

    # A few pixels are within the tolerance.
    publish(10, "teal", 8)
    assert gate.check(contract).accepted

    second = gate.open(contract)
    publish(12, "orange", 4)
    decision = second.claim()
    assert (decision.decision, diagnoses(decision)) == ("review", {"unapproved"})
    assert fixtures() == kept
    diffs = {
        artifact["name"]: gate.backend.evidence(second.id, artifact["hash"])
        for artifact in second.record()["artifacts"]
        if artifact["kind"] == "diff"
    }
    assert Image.open(io.BytesIO(diffs["prices.png"])).size == (400, 300)
    assert b"+Basic costs 12 a month." in diffs["prices.txt"]
    assert b'+  "basic": 12' in diffs["prices.json"]
    assert b"-basic,10\n+basic,12" in diffs["prices.csv"]

    assert approve(second.id, "sheet") == 3
    assert fixtures() == kept | {"prices.csv": b"basic,12\n"}
    assert approve(second.id) == 0
    assert all(fixtures()[name] != content for name, content in kept.items())
