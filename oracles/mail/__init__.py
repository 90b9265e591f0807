"""The `email` oracle and the `imap` target."""

from donegate.oracles.mail.block import EmailBlock
from donegate.oracles.mail.oracle import EmailOracle
from donegate.oracles.mail.target import ImapTarget

__all__ = ["EmailBlock", "EmailOracle", "ImapTarget"]
