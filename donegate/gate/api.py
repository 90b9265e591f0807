"""`Gate` and `Run`: the same calls embedded and over HTTP."""

import os
from collections.abc import Iterable
from typing import Any, Self

from donegate.core.decision import Decision
from donegate.core.errors import UsageError
from donegate.gate.backend import Backend, Json, Params
from donegate.gate.documents import Claim, attachment, contract_document, trace_document


class Run:
    """One contract, opened. It holds no state of its own: every call asks the gate."""

    def __init__(self, backend: Backend, run: str, opened: Json | None = None) -> None:
        self.id = run
        self.backend = backend
        self._opened = opened

    def __repr__(self) -> str:
        return f"Run({self.id!r})"

    @property
    def opened(self) -> Json:
        """What `donegate open --json` prints."""
        if self._opened is None:
            self._opened = self.backend.about(self.id)
        return self._opened

    @property
    def brief(self) -> str:
        """The criteria in words, for the agent's prompt."""
        return str(self.opened["brief"])

    @property
    def warnings(self) -> list[str]:
        return list(self.opened["warnings"])

    @property
    def claim_token(self) -> str | None:
        """Over HTTP, a token that is good for this run's claims alone."""
        return self.opened.get("claim_token")

    def claim(
        self,
        trace: Any = None,
        answer: str | None = None,
        outcome: str | None = None,
        *,
        wait: float = 0,
        key: str | None = None,
        attach: Iterable[Any] = (),
    ) -> Decision:
        """Say "done". If that goes to review, wait up to `wait` seconds for it to be settled."""
        files = tuple(map(attachment, attach))
        claim = Claim(trace_document(trace), answer, outcome, key, files)
        decision = self.backend.claim(self.id, claim)
        return self.wait(wait) if wait > 0 and decision.decision == "review" else decision

    def show(self) -> Decision:
        return self.backend.show(self.id)

    def recheck(self) -> Decision:
        """Look again. It uses no attempt."""
        return self.backend.recheck(self.id)

    def wait(self, seconds: float) -> Decision:
        """Wait until the run is out of review. Waiting never turns into acceptance."""
        return self.backend.wait(self.id, seconds)

    def check(self, requirement: str | None = None, trace: Any = None) -> Decision:
        """How one requirement stands after its own step. It uses no attempt and records nothing."""
        return self.backend.peek(self.id, requirement, trace_document(trace))

    def guard(self, tool: str, args: Json, trace: Any = None) -> str | None:
        """Why making this call now would be an unsafe repeat, or None if it may go ahead."""
        return self.backend.guard(self.id, tool, args, trace_document(trace))

    def rule(
        self, subject: str, ruling: str, note: str = "", *, revision: int | None = None
    ) -> Decision:
        """Rule `done` or `not-done` on a requirement, a finding, or the whole `run`."""
        return self.backend.rule(self.id, subject, ruling, note, revision)

    def approve(self, requirement: str | None = None) -> Decision:
        """Make what the last claim saw the approved fixture."""
        return self.backend.approve(self.id, requirement)

    def grant(self, note: str = "") -> Decision:
        """Give a rejected run another attempt."""
        return self.backend.grant(self.id, note)

    def cancel(self, note: str = "") -> Decision:
        """Close the run as rejected, so that it no longer has a right to any mail or record."""
        return self.backend.cancel(self.id, note)

    def record(self) -> Json:
        return self.backend.record(self.id)

    def prove(self) -> Json:
        """The wrong worlds that this accepted run's contract would accept too."""
        return self.backend.prove(self.id)


class Gate:
    """Embedded, from `donegate.toml`; or with `url` and `token`, a client of `donegate serve`.

    With neither `config` nor `url`, DONEGATE_URL and DONEGATE_TOKEN are used if they are set.
    """

    def __init__(
        self,
        config: str | os.PathLike[str] | None = None,
        *,
        url: str | None = None,
        token: str | None = None,
    ) -> None:
        if config is not None and url:
            raise UsageError("give Gate a `config` or a `url`, not both.")
        url = url or (os.environ.get("DONEGATE_URL") if config is None else None)
        self.backend: Backend
        if url:
            from donegate.gate.remote import Remote

            self.backend = Remote(url, token or os.environ.get("DONEGATE_TOKEN"))
        else:
            from donegate.gate.configuration import load_config
            from donegate.gate.engine import Engine

            self.backend = Engine(load_config(config))

    def open(self, contract: Any, *, key: str | None = None, params: Params = None) -> Run:
        """Freeze a contract (a path, a dict or a Contract) and look at the world as it is now."""
        opened = self.backend.open(contract_document(contract), key, params)
        return Run(self.backend, opened["run"], opened)

    def run(self, run: str) -> Run:
        """A run that was opened earlier, by its id."""
        return Run(self.backend, run)

    def check(self, contract: Any, *, params: Params = None) -> Decision:
        """The state now: no run, no baseline, no audit."""
        return self.backend.check(contract_document(contract), params)

    def queue(self, limit: int = 200) -> list[Json]:
        return self.backend.queue(limit)

    def doctor(self) -> list[Json]:
        return self.backend.doctor()

    def close(self) -> None:
        """Finish the evidence that is still being made, and drop warm connections."""
        self.backend.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc: object) -> None:
        self.close()
