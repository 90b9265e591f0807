"""What the tests of `supervise` and of the adapters share."""

import importlib.util
import sys
from pathlib import Path

import pytest

from donegate import Gate
from tests.support.gates import contract, mail

EXAMPLES = Path(__file__).parents[2] / "examples"
LETTER = {"to": "boss@example.com", "subject": "Q3 report", "body": "Revenue grew."}
SEND = ("send_email", LETTER)
MAIL = contract("Mail the Q3 report.", mail=mail()) | {"audit": {"writes": ["send_email"]}}
ASK = "Which quarter?\nOUTCOME: needs_input"


@pytest.fixture
def gate(box):
    with Gate(box.config) as opened:
        yield opened


def example(name):
    """An example's script as a module."""
    module = f"example_{name.replace('-', '_')}"
    if module not in sys.modules:
        spec = importlib.util.spec_from_file_location(module, EXAMPLES / name / "main.py")
        loaded = importlib.util.module_from_spec(spec)
        sys.modules[module] = loaded
        spec.loader.exec_module(loaded)
    return sys.modules[module]


def mails(box):
    return len(box.ledger.of("mail"))


def calls_on_record(result):
    """The last claim's calls."""
    claims = [e for e in result.handle.record()["events"] if e["kind"] == "claim"]
    return claims[-1]["trace"]["calls"]
