"""Real local services with switchable faults, for trying agents and the gate itself."""

from donegate.sandbox.box import Sandbox
from donegate.sandbox.errors import ToolError, ToolRefused, ToolTimeout
from donegate.sandbox.faults import FAULTS

__all__ = ["FAULTS", "Sandbox", "ToolError", "ToolRefused", "ToolTimeout"]
