import pytest

from tests.support.postgres import postgres  # noqa: F401
from tests.support.s3 import s3  # noqa: F401
from tests.support.service import pool  # noqa: F401


@pytest.fixture
def on_postgres(postgres, monkeypatch):  # noqa: F811
    """The config's line for a new, empty database."""
    monkeypatch.setenv("TEST_STORE_URL", postgres.new_database())
    return 'database_url_env = "TEST_STORE_URL"\n'
