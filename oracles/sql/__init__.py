"""The `sql` oracle: rows in SQLite or PostgreSQL, and how they changed since `open`."""

from donegate.oracles.sql.oracle import SqlOracle
from donegate.oracles.sql.target import SqlTarget

__all__ = ["SqlOracle", "SqlTarget"]
