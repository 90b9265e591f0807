"""How a tool fails."""


class ToolError(Exception):
    """A tool call failed. `status` is what the same call answers over HTTP."""

    status = 500


class ToolRefused(ToolError):
    """The call had no effect: its arguments were invalid."""

    status = 400

    def __init__(self, reason: str) -> None:
        super().__init__(f"Invalid arguments: {reason}")


class NotFound(ToolRefused):
    status = 404

    def __init__(self, what: str) -> None:
        ToolError.__init__(self, f"Not found: {what}")


class ToolTimeout(ToolError, TimeoutError):
    """No answer came, so the caller cannot know whether the call had its effect."""

    status = 504
