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
WRITE_FACTOR, HOUR_WRITE_FACTOR = 1.25, 2.0
"""What providers that bill cache writes ask for them, against plain input. For prices that do not say."""


class Tokens(NamedTuple):
    """A call's tokens, each counted once, by the rate that it is billed at."""

    input: int = 0
    cached_input: int = 0
    output: int = 0
    write: int = 0
    hour_write: int = 0

    @classmethod
    def of(cls, call: ModelCall) -> "Tokens":
        cached = min(call.cached_input_tokens, call.input_tokens)
        written = min(call.cache_write_tokens, call.input_tokens - cached)
        hour = min(call.cache_write_1h_tokens, written)
        return cls(call.input_tokens - cached - written, cached, call.output_tokens, written - hour, hour)


class Rates(NamedTuple):
    """Dollars for a million tokens of each kind."""

    input: float
    cached_input: float
    output: float
    write: float
    hour_write: float
    request: float = 0.0
    """Dollars for each request, which a few providers charge."""

    def cost(self, tokens: Tokens) -> float:
        return sum(count * rate for count, rate in zip(tokens, self, strict=False)) / 1e6 + self.request


class Prices:
    """The user's prices, then those that genai-prices ships with. Nothing is fetched."""

    def __init__(self, given: Iterable[str] = ()) -> None:
        self._given = dict(map(_parse, given))

    def knows(self, model: str) -> bool:
        return model in self._given or _is_listed(model)

    def of_call(self, call: ModelCall) -> float | None:
        if call.cost_usd is not None or not call.counted:
            return call.cost_usd
        tokens = Tokens.of(call)
        if rates := self._given.get(call.deployment) or self._given.get(call.model):
            return rates.cost(tokens)
        if not (model := next(filter(_is_listed, (call.model, call.deployment)), None)):
            return None
        if call.input_tokens < UNTIERED_TOKENS:
            return _lowest_tier(model).cost(tokens)
        return _listed_price(model, tokens)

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
            # With what replayed calls first cost, as these are the figures that compare agents.
            paid, replayed = (self._by_field(agent, replayed=kind)[0] for kind in (False, True))
            costs = {field: paid[field] + replayed[field] for field in paid}
            total = math.fsum(costs.values())
            update |= {"token_usage": result.token_usage | costs | {"total_cost_usd": total}}
            update |= {"cost_usd": total or None}
        return result.model_copy(update=update)

    def _priced(self, usage: dict[Role, Spend]) -> dict[Role, Spend]:
        def priced(role: Role, spend: Spend) -> Spend:
            costs, complete = self._by_field(spend, replayed=False)
            first, first_known = self._by_field(spend, replayed=True)
            # Our own roles cost nothing when they call nothing. A silent agent may have called anything.
            known = (
                complete and not spend.incomplete and bool(role != "agent" or spend.calls or spend.reported)
            )
            total = math.fsum(costs.values())
            update = {
                "cost_usd": total if known else None,
                "known_cost_usd": total,
                "replayed_cost_usd": math.fsum(first.values()) if first_known else None,
            }
            return spend.model_copy(update=update)

        return {
            role: priced(role, spend) if spend.cost_usd is None else spend for role, spend in usage.items()
        }

    def _by_field(self, spend: Spend, *, replayed: bool) -> tuple[dict[str, float], bool]:
        """The cost in each category of the replayed calls or of the others, and whether each had a price.

        An agent that reports what its turns cost is taken at its word. Otherwise tokens are priced,
        except in a category for which it reported a cost, so that nothing is counted twice.
        """
        costs, complete = dict.fromkeys(COST_FIELDS, 0.0), True
        for field, usd in spend.reported.items():
            share = _replayed_share(spend, field)
            costs[field] = usd * (share if replayed else 1 - share)
        for call in (call for call in spend.calls if call.replayed == replayed):
            field = cost_field(call.category)
            if not spend.reported.keys() & {"agent_turn_cost_usd", field}:
                price = self.of_call(call)
                costs[field] += price or 0.0
                complete &= price is not None
        return costs, complete


def _replayed_share(spend: Spend, field: str) -> float:
    """How much of a cost that the agent reported is for replayed calls, going by their tokens."""
    tokens = {False: 0, True: 0}
    for call in spend.calls:
        own = cost_field(call.category)
        if field == (own if own in spend.reported else "agent_turn_cost_usd"):
            tokens[call.replayed] += call.input_tokens + call.output_tokens or 1
    return tokens[True] / (sum(tokens.values()) or 1)


def _parse(text: str) -> tuple[str, Rates]:
    model, _, figures = text.rpartition("=")
    try:
        plain, cached, output, *rest = map(float, figures.split("/"))
        (write,) = rest or [plain * WRITE_FACTOR]
        rates = Rates(plain, cached, output, write, plain * HOUR_WRITE_FACTOR)
    except ValueError:
        rates = None
    if not model or not rates or not all(0 <= rate < math.inf for rate in rates):
        raise BenchError(
            f"cannot read the price {text!r}; write MODEL=INPUT/CACHED/OUTPUT in dollars for a million "
            "tokens, such as my-deployment=2.50/0.25/15, with /WRITE after it if cache writes have a price"
        )
    return model.strip(), rates


@cache
def _is_listed(model: str) -> bool:
    try:
        return bool(model) and _listed_price(model, Tokens(input=1, output=1)) >= 0
    except LookupError:
        return False


@cache
def _lowest_tier(model: str) -> Rates:
    """genai-prices takes half a millisecond to price a call, and an episode has a dozen. So ask it once."""
    fee = _listed_price(model, Tokens())
    probes = (Tokens(**{kind: 1000}) for kind in Tokens._fields)
    return Rates._make([*(round((_listed_price(model, probe) - fee) * 1000, 9) for probe in probes), fee])


def _listed_price(model: str, tokens: Tokens) -> float:
    from genai_prices import Usage, calc_price  # A second to import, which offline runs never need.

    written = tokens.write + tokens.hour_write
    usage = Usage(
        input_tokens=tokens.input + tokens.cached_input + written,
        cache_read_tokens=tokens.cached_input,
        cache_write_tokens=written,
        cache_write_1h_tokens=tokens.hour_write,
        output_tokens=tokens.output,
    )
    return float(calc_price(usage, model).total_price)
