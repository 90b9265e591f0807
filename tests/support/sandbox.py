"""`from tests.support.sandbox import box` gives a test a sandbox in a fresh state."""

import atexit
import functools
from contextlib import ExitStack

import pytest

from donegate.sandbox import Sandbox


@functools.cache
def shared_box():
    """One sandbox for the whole process, however many modules import the fixture."""
    stack = ExitStack()
    atexit.register(stack.close)
    return stack.enter_context(Sandbox(settle=0))


@pytest.fixture
def box(tmp_path):
    """Reset, with `settle = 0` and a store of the test's own."""
    running = shared_box()
    running.reset()
    running.write_config(store=tmp_path / ".donegate")
    return running
