"""Caps on what the model calls of one command may use."""

from typing import Literal

from simengine._base.errors import RunError
from simengine._base.events import Usage

Cap = Literal["max_tokens", "max_cost"]


class BudgetStop(RunError):
    def __init__(self, cap: Cap, detail: str) -> None:
        super().__init__(f"stopped unfinished by --{cap.replace('_', '-')}: {detail}")
        self.cap = cap


class Budget:
    """The caps of one command, shared by all its gateways. Spending that is unknown counts as too much."""

    def __init__(self, max_tokens: int | None = None, max_cost: float | None = None) -> None:
        self._max_tokens, self._max_cost = max_tokens, max_cost
        self._tokens: int | None = 0
        self._cost: float | None = 0

    def charge(self, usage: Usage) -> None:
        cost = 0 if usage.estimated else usage.cost  # a scripted model is free
        self._tokens = None if self._tokens is None or usage.tokens is None else self._tokens + usage.tokens
        self._cost = None if self._cost is None or cost is None else round(self._cost + cost, 12)

    def check(self) -> None:
        """Raises BudgetStop if no further call may be made."""
        if self._max_tokens is not None:
            if self._tokens is None:
                raise BudgetStop("max_tokens", "the provider gave no usage for a call, so the budget cannot be kept")
            if self._tokens >= self._max_tokens:
                raise BudgetStop("max_tokens", f"{self._tokens:,} tokens used, of {self._max_tokens:,}")
        if self._max_cost is not None:
            if self._cost is None:
                raise BudgetStop("max_cost", "the provider gave no cost for a call, so the budget cannot be kept")
            if self._cost >= self._max_cost:
                raise BudgetStop("max_cost", f"${self._cost:g} spent, of ${self._max_cost:g}")
