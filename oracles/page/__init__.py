"""The `page` oracle and the `web` target."""

from donegate.oracles.page.oracle import PageOracle
from donegate.oracles.page.target import WebTarget

__all__ = ["PageOracle", "WebTarget"]
