"""Points the gate at a sandbox. With a donegate.toml of your own, you need none of this."""

import pytest

from donegate import Gate
from donegate.sandbox import Sandbox


@pytest.fixture(scope="session")
def sandbox():
    with Sandbox() as box:
        yield box


@pytest.fixture(scope="session")
def donegate_gate(sandbox):
    with Gate(sandbox.config) as gate:
        yield gate
