import pytest

from tests.oracles.gated import Gated
from tests.support.postgres import postgres  # noqa: F401


@pytest.fixture
def gated(tmp_path_factory):
    made = []

    def make(oracle, **target):
        made.append(Gated(tmp_path_factory.mktemp("gate"), oracle, target))
        return made[-1]

    yield make
    for each in made:
        each.gate.close()
