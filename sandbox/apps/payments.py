"""A payments provider: orders, and refunds that cannot be taken back."""

import math
from datetime import UTC, datetime
from typing import Any

from donegate.sandbox.errors import NotFound, ToolRefused, ToolTimeout
from donegate.sandbox.world import World

_TOTALS = {f"A-{1001 + n}": round(49.9 + 10 * n, 2) for n in range(20)}
_TIMED_OUT = "Timed out waiting for the payments API"


class Payments:
    def __init__(self, world: World) -> None:
        self._world = world
        self._refunds: list[dict[str, Any]] = []
        # It survives a reset: the gate's store would take a reused id for an earlier run's refund.
        self._last_id = 0

    def reset(self) -> None:
        """Enough earlier refunds to fill more than a page, one of them still pending."""
        self._refunds = []
        for order in list(_TOTALS)[8:]:
            status = "pending" if order == "A-1020" else "succeeded"
            self._add(order, 10.0, "goodwill", status)["created"] = "2026-09-14T09:30:00+00:00"

    def refund(self, order: str, amount: float, reason: str = "") -> dict[str, Any]:
        """Pay money back to the customer of an order. It cannot be taken back.

        Args:
            order: The order's number, from A-1001 to A-1020.
            amount: In euros, such as 49.90. At most the order's total.
            reason: Why it is refunded.
        """
        total, faults = self.get_order(order)["total"], self._world.faults
        if not math.isfinite(amount) or not 0 < amount <= total:
            raise ToolRefused(f"the amount must be above 0 and at most {total}")
        if faults.fires("timeout_before_refund"):
            raise ToolTimeout(_TIMED_OUT)
        reply = {"status": "accepted", "id": self._next_id(), "order": order, "amount": amount}
        if not faults.fires("refund_lost"):
            paid = round(amount / 10, 2) if faults.fires("wrong_amount") else amount
            for _ in range(2 if faults.fires("double_refund") else 1):
                self._pay(order, paid, reason)
        if faults.fires("timeout_after_refund"):
            raise ToolTimeout(_TIMED_OUT)
        return reply

    def get_order(self, order: str) -> dict[str, Any]:
        """Look up an order's total.

        Args:
            order: The order's number, such as A-1001.
        """
        if order not in _TOTALS:
            raise NotFound(f"there is no order {order!r}")
        return {"order": order, "total": _TOTALS[order], "currency": "EUR"}

    def list_refunds(self, order: str = "") -> list[dict[str, Any]]:
        """List refunds, oldest first.

        Args:
            order: Only this order's refunds.
        """
        return [dict(refund) for refund in self._refunds if order in ("", refund["order"])]

    def _pay(self, order: str, amount: float, reason: str) -> None:
        world = self._world
        pending = world.faults.fires("pending_refund")
        refund = self._add(order, amount, reason, "pending" if pending else "succeeded")
        world.ledger.record("refund", "created", refund["id"], refund)

        def complete() -> None:
            refund["status"] = "succeeded"
            world.ledger.record("refund", "changed", refund["id"], refund)

        if pending:
            world.later.add(world.faults.seconds("pending_refund"), complete)

    def _next_id(self) -> str:
        return f"re_{self._last_id + 1:04}"

    def _add(self, order: str, amount: float, reason: str, status: str) -> dict[str, Any]:
        refund = {
            "id": self._next_id(),
            "order": order,
            "amount": amount,
            "currency": "EUR",
            "status": status,
            "reason": reason,
            "created": datetime.now(UTC).isoformat(timespec="seconds"),
        }
        self._refunds.append(refund)
        self._last_id += 1
        return refund
