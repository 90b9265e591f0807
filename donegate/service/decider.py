"""Who decides a claim that the server takes in."""

from typing import Protocol

from donegate.core.decision import Decision
from donegate.gate.documents import Claim
from donegate.gate.engine import Engine
from donegate.service.lanes import Lanes


class Decider(Protocol):
    async def decide(self, run: str, claim: Claim, by: str) -> Decision:
        """Store the claim (`engine.claims.submit`) and give its decision, wherever it is made."""


class InProcess:
    """Submits and settles on one thread, so that no stored claim waits for a free one."""

    def __init__(self, engine: Engine, lanes: Lanes) -> None:
        self.engine, self.lanes = engine, lanes

    async def decide(self, run: str, claim: Claim, by: str) -> Decision:
        return await self.lanes.run("claims", self.engine.claim, run, claim, by)
