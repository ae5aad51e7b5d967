"""What an episode cost."""

import math
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from pytest_statebench.errors import BenchError
from pytest_statebench.records.result import Result
from pytest_statebench.records.usage import COST_FIELDS, ModelCall, Role, Spend, cost_field

UNTIERED_TOKENS = 30_000
"""No listed model's price goes up for a prompt shorter than this."""


class Rates(NamedTuple):
    """Dollars for a million tokens."""

    input: float
    cached_input: float
    output: float
    request: float = 0.0
    """Dollars for each request, which a few providers charge."""

    def cost(self, input_tokens: int, cached_tokens: int, output_tokens: int) -> float:
        fresh = (input_tokens - cached_tokens) * self.input
        return (fresh + cached_tokens * self.cached_input + output_tokens * self.output) / 1e6 + self.request


class Prices:
    """The user's prices, then those that genai-prices ships with. Nothing is fetched."""

    def __init__(self, given: Iterable[str] = ()) -> None:
        self._given = dict(map(_parse, given))

    def knows(self, model: str) -> bool:
        return model in self._given or _is_listed(model)

    def of_call(self, call: ModelCall) -> float | None:
        if not call.counted:
            return None
        tokens = (call.input_tokens, min(call.cached_input_tokens, call.input_tokens), call.output_tokens)
        if rates := self._given.get(call.deployment) or self._given.get(call.model):
            return rates.cost(*tokens)
        if not (model := next(filter(_is_listed, (call.model, call.deployment)), None)):
            return None
        return (
            _lowest_tier(model).cost(*tokens)
            if tokens[0] < UNTIERED_TOKENS
            else _listed_price(model, *tokens)
        )

    def applied_to(self, result: Result) -> Result:
        """`result` with a cost for each role that has none yet."""
        update: dict[str, object] = {
            "usage": self._priced(result.usage),
            "earlier_attempts": [
                attempt.model_copy(update={"usage": self._priced(attempt.usage)})
                for attempt in result.earlier_attempts
            ],
        }
        agent = result.usage.get("agent")
        if agent and agent.cost_usd is None and result.token_usage:
            costs, _ = self._by_field(agent)
            total = math.fsum(costs.values())
            update |= {"token_usage": result.token_usage | costs | {"total_cost_usd": total}}
            update |= {"cost_usd": total or None}
        return result.model_copy(update=update)

    def _priced(self, usage: dict[Role, Spend]) -> dict[Role, Spend]:
        def priced(role: Role, spend: Spend) -> Spend:
            costs, complete = self._by_field(spend)
            # Our own roles cost nothing when they call nothing. A silent agent may have called anything.
            known = (
                complete and not spend.incomplete and bool(role != "agent" or spend.calls or spend.reported)
            )
            total = math.fsum(costs.values())
            return spend.model_copy(update={"cost_usd": total if known else None, "known_cost_usd": total})

        return {
            role: priced(role, spend) if spend.cost_usd is None else spend for role, spend in usage.items()
        }

    def _by_field(self, spend: Spend) -> tuple[dict[str, float], bool]:
        """The cost in each category, and whether every call had a price.

        An agent that reports what its turns cost is taken at its word. Otherwise tokens are priced,
        except in a category for which it reported a cost, so that nothing is counted twice.
        """
        costs, complete = dict.fromkeys(COST_FIELDS, 0.0) | spend.reported, True
        for call in spend.calls:
            field = cost_field(call.category)
            if not spend.reported.keys() & {"agent_turn_cost_usd", field}:
                price = self.of_call(call)
                costs[field] += price or 0.0
                complete &= price is not None
        return costs, complete


def _parse(text: str) -> tuple[str, Rates]:
    model, _, figures = text.rpartition("=")
    try:
        plain, cached, output = map(float, figures.split("/"))
        rates = Rates(plain, cached, output)
    except ValueError:
        rates = None
    if not model or not rates or not all(0 <= rate < math.inf for rate in rates):
        raise BenchError(
            f"cannot read the price {text!r}; write MODEL=INPUT/CACHED/OUTPUT in dollars for a million "
            "tokens, such as my-deployment=2.50/0.25/15"
        )
    return model.strip(), rates


@cache
def _is_listed(model: str) -> bool:
    try:
        return bool(model) and _listed_price(model, 1, 0, 1) >= 0
    except LookupError:
        return False


@cache
def _lowest_tier(model: str) -> Rates:
    """genai-prices takes half a millisecond to price a call, and an episode has a dozen. So ask it once."""
    fee = _listed_price(model, 0, 0, 0)
    probes = ((1000, 0, 0), (1000, 1000, 0), (0, 0, 1000))
    plain, cached, output = (round((_listed_price(model, *tokens) - fee) * 1000, 9) for tokens in probes)
    return Rates(plain, cached, output, fee)


def _listed_price(model: str, input_tokens: int, cached_tokens: int, output_tokens: int) -> float:
    from genai_prices import Usage, calc_price  # A second to import, which offline runs never need.

    usage = Usage(input_tokens=input_tokens, cache_read_tokens=cached_tokens, output_tokens=output_tokens)
    return float(calc_price(usage, model).total_price)
