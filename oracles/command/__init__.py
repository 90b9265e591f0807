"""The `command` oracle: runs a command that the config names, and reads what it reports."""

from donegate.oracles.command.oracle import CommandOracle
from donegate.oracles.command.target import ShellTarget

__all__ = ["CommandOracle", "ShellTarget"]
