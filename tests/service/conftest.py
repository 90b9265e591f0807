import pytest

from tests.support.service import pool, serve, served  # noqa: F401


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """One server for the tests of a module that do not mind each other's runs."""
    with serve(tmp_path_factory.mktemp("shared")) as running:
        yield running
