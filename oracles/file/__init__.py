"""The `file` oracle: one file's content, or a tree that must stay as it is."""

from donegate.oracles.file.block import FileBlock
from donegate.oracles.file.oracle import FileOracle

__all__ = ["FileBlock", "FileOracle"]
