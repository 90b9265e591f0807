import pytest

from tests.oracles.mail.watching import Watch
from tests.support.imap import (  # noqa: F401
    dovecot_mailbox,
    dovecot_server,
    mailbox,
    pymap_mailbox,
    pymap_server,
)


@pytest.fixture
def watch():
    """Opens a Watch on an account, and closes its connections afterwards."""
    opened = []

    def start(account, settings=None, baseline=True, **block):
        opened.append(Watch(account, settings or {}, block))
        return opened[-1].open() if baseline else opened[-1]

    yield start
    for each in opened:
        each.target.close()
