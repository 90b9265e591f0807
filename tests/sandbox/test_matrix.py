"""The fault matrix covers every fault, and can fail. The whole of it is a benchmark."""

import sys

from benchmarks.faults import __main__ as command
from benchmarks.faults import judges
from benchmarks.faults.matrix import CASES
from donegate.sandbox import FAULTS


def test_every_fault_has_a_case():
    assert {fault for case in CASES for fault in case.faults} == set(FAULTS)


def test_a_gate_that_believes_the_agent_makes_it_exit_with_1(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["faults", "sql: wrong_stage"])
    assert command.main() == 0
    monkeypatch.setattr(judges.Donegate, "claim", judges.Believer.claim)
    assert command.main() == 1
    assert "FALSE ACCEPT" in capsys.readouterr().out
