"""What a sweep has used, in a form that can be added up across processes and resumes."""

from collections.abc import Iterable
from typing import NamedTuple, Protocol

from arms.models.budget import Budget
from simengine._base.events import Usage


class Spent(NamedTuple):
    """Whatever is unknown is None."""

    tokens: int | None = 0
    cost: float | None = 0


class Account(Protocol):
    """One run's view of the sweep's spending."""

    def charge(self, spent: Spent) -> None: ...

    def total(self) -> Spent: ...


def spent_on(usage: Usage) -> Spent:
    return Spent(usage.tokens, 0 if usage.estimated else usage.cost)


def added(amounts: Iterable[Spent]) -> Spent:
    tokens, cost = Spent()
    for each in amounts:
        tokens = None if tokens is None or each.tokens is None else tokens + each.tokens
        cost = None if cost is None or each.cost is None else round(cost + each.cost, 12)
    return Spent(tokens, cost)


def check_caps(spent: Spent, max_tokens: int | None, max_cost: float | None) -> None:
    """Raises BudgetStop if no further call may be made."""
    budget = Budget(max_tokens, max_cost)
    budget.charge(Usage(prompt_tokens=spent.tokens, completion_tokens=0, cost=spent.cost))
    budget.check()
