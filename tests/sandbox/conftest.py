import httpx
import pytest

from tests.support.sandbox import box  # noqa: F401


@pytest.fixture
def web(box):  # noqa: F811
    with httpx.Client(base_url=box.url, trust_env=False, timeout=60) as client:
        yield client
