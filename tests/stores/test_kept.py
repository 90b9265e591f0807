"""Every store that a released version wrote opens whole, and its runs go on."""

import json
import shutil
from pathlib import Path

import pytest

from donegate import Gate
from donegate.gate.store.schema import HEAD
from tests.support.gates import contract, note

KEPT = sorted(Path(__file__).parent.glob("*.zip"))


@pytest.fixture(params=KEPT, ids=lambda path: path.stem)
def kept(request, tmp_path):
    shutil.unpack_archive(request.param, tmp_path)
    (tmp_path / "out").mkdir()
    with Gate(tmp_path / "donegate.toml") as gate:
        yield gate, json.loads((tmp_path / "expected.json").read_text())


def as_far_as(old, new):
    """`new` without the keys that were added since, and with the old words for criteria."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {k: old[k] if k == "criterion" else as_far_as(old[k], new.get(k)) for k in old}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return list(map(as_far_as, old, new))
    return new


def test_the_present_format_has_a_kept_store():
    assert HEAD in [path.stem for path in KEPT]


def test_history_evidence_and_tokens_are_all_there(kept):
    gate, expected = kept
    kinds = set()
    for old in expected["runs"].values():
        new = json.loads(json.dumps(gate.run(old["run"]).record()))
        assert as_far_as(old, new) == old
        for artifact in old["artifacts"]:
            assert len(gate.backend.evidence(old["run"], artifact["hash"])) == artifact["size"]
            kinds.add(artifact["kind"])
    assert kinds >= {"video", "trace", "screenshot"}
    assert gate.backend.tokens.verify(expected["token"]).role == "viewer"


def test_its_runs_go_on(kept, tmp_path):
    gate, expected = kept
    runs = {name: gate.run(old["run"]) for name, old in expected["runs"].items()}
    assert [case["run"] for case in gate.queue()] == [runs["in_doubt"].id, runs["rejected"].id]
    assert gate.open(contract(note=note("later.txt")), key="kept").id == runs["unclaimed"].id
    for name in ("later.txt", "pending.txt", "note.txt"):
        (tmp_path / "out" / name).write_text("Hello")
    assert runs["in_doubt"].rule("mail", "done").accepted
    assert runs["unclaimed"].claim().accepted
    assert runs["undecided"].recheck().accepted
    runs["rejected"].grant()
    assert runs["rejected"].claim().accepted
    assert runs["office"].prove()["caught"]
    assert runs["records"].prove()["caught"]
