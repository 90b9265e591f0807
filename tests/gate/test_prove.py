import pytest
import yaml

from donegate import Conflict
from tests.support.gates import BOSS, calls, contract, note, sent


def proof(gate, box, block):
    run = gate.open(contract(mail={"email": block}))
    box.send(attachments={"q3.txt": b"Revenue grew"})
    assert run.claim().accepted
    return run.prove()


def test_a_weak_contract_is_exposed_and_its_fixes_clear_it(gate, box):
    block = {"target": "mail", "subject": {"contains": "Q3"}}
    weak = proof(gate, box, block)
    assert any(BOSS in world["fix"] for world in weak["survivors"])
    caught = {world["world"] for world in weak["worlds"] if not world["accepted"]}
    assert caught >= {"nothing happened", "the target was unreachable"}
    for world in weak["survivors"]:
        block |= yaml.safe_load(world["fix"])
    tight = proof(gate, box, block)
    assert (tight["survivors"], tight["caught"]) == ([], tight["tried"])


def test_trust_in_the_trace_or_in_an_old_state_is_a_hole(gate, out):
    (out / "note.txt").write_text("Hello")
    run = gate.open(contract(m={"tool": "send_email", "verify": "trace"}, n=note(before="any")))
    with pytest.raises(Conflict, match="accepted"):
        run.prove()
    run.claim(calls(sent()))
    (out / "note.txt").unlink()
    holes = {(w["requirement"], w["world"][-16:]) for w in run.prove()["survivors"]}
    assert holes >= {("m", "nothing happened"), ("n", "nothing happened")}


def test_a_protected_tree_is_tried_with_an_edit_and_a_deletion(gate, out):
    (out / "test_a.py").write_text("assert True")
    run = gate.open(contract(kept={"file": {"target": "out", "path": ".", "unchanged": True}}))
    assert run.claim().accepted
    assert [w["diagnosis"] for w in run.prove()["worlds"] if "file" in w["world"]] == [
        "violated"
    ] * 2
