"""The errors that Donegate raises on purpose. Each message names the cause and the fix."""


class DonegateError(Exception):
    """The base of every error that is safe to show as it is."""

    exit_code = 5


class UsageError(DonegateError):
    """The caller asked for something that makes no sense."""

    exit_code = 2


class ConfigError(UsageError):
    """`donegate.toml` is missing or wrong."""


class ContractError(UsageError):
    """A contract is wrong."""


class TraceError(UsageError):
    """A trace cannot be read."""


class NotFound(UsageError):
    """No such run, subject or piece of evidence."""


class Conflict(UsageError):
    """Somebody else got there first, or the run is past the point where this applies."""


class Forbidden(UsageError):
    """The token is missing, revoked, or has no right to do this."""


class GateError(DonegateError):
    """The gate itself did not run: its store, its server or its browser is out of order."""


class BaselineError(GateError):
    """`open` could not look at a target, so nothing could later be shown to be new."""


class Busy(GateError):
    """The gate is past its rate or its backlog."""

    def __init__(self, message: str, retry_after: float = 1.0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class CannotLook(DonegateError):
    """An oracle could not see its target. The requirement is `unknown`, never a pass or a fail."""


class CannotJudge(DonegateError):
    """A comparison could not be finished, such as a pattern that ran out of time."""
