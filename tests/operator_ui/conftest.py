"""pytest-playwright's fixtures, held for one module only.

While its sync API runs, so does an event loop in the main thread, and `asyncio.run` fails there.
"""

import pytest
from playwright.sync_api import expect, sync_playwright

from donegate.oracles.page.chromium import launch_options
from tests.support.service import served  # noqa: F401

PATIENCE_MS = 90_000


@pytest.fixture(scope="session")
def browser_type_launch_args(browser_type_launch_args):
    return browser_type_launch_args | launch_options()


@pytest.fixture(scope="session")
def browser_context_args():
    return {}


@pytest.fixture(scope="module")
def playwright():
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as running:
        yield running


@pytest.fixture(scope="module")
def browser_type(playwright, browser_name):
    return getattr(playwright, browser_name)


@pytest.fixture(scope="module")
def browser(browser_type, browser_type_launch_args):
    launched = browser_type.launch(**browser_type_launch_args)
    yield launched
    launched.close()


@pytest.fixture
def page(context):
    """Fails the test if a script breaks, or the pages' own policy blocks something of theirs."""
    context.set_default_timeout(PATIENCE_MS)
    page, problems = context.new_page(), []
    page.on("pageerror", lambda error: problems.append(str(error)))
    page.on("console", lambda m: "Content Security Policy" in m.text and problems.append(m.text))
    yield page
    assert not problems
