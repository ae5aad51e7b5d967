"""Counting a `BaseAgent`'s tokens once, though it may report the very calls that the built-in client saw."""

from pytest_statebench.agents.base import BaseAgent
from pytest_statebench.records.usage import COST_FIELDS, ModelCall, Spend, TokenUsage

_COUNTS = ("input_tokens", "cached_input_tokens", "output_tokens", "reasoning_output_tokens")


def reconciled(agent: BaseAgent, seen: Spend, model: str | None) -> tuple[TokenUsage, Spend]:
    """The agent's own reports, completed by what the built-in client saw and the agent left out."""
    # By field, because under the official protocol an agent may hold the checkout's class of this name.
    own = agent.token_usage
    usage = TokenUsage(**{name: getattr(own, name, zero) for name, zero in vars(TokenUsage()).items()})
    told = agent.reported_spend
    reported = told.reported | {name: cost for name in COST_FIELDS if (cost := getattr(usage, name))}
    if usage.total_cost_usd and not reported:
        reported = {"agent_turn_cost_usd": usage.total_cost_usd}

    metered, unclaimed = seen.calls, list(seen.calls)
    names = (
        {"model": metered[0].model, "deployment": metered[0].deployment}
        if metered
        else {"model": model or ""}
    )
    calls = []
    for call in told.calls:
        twin = next((other for other in unclaimed if _counts(other) == _counts(call)), None)
        if twin:
            unclaimed.remove(twin)
        calls.append(
            twin.model_copy(update={"category": call.category}) if twin else call.model_copy(update=names)
        )
    if len(metered) - len(unclaimed) < len(told.calls) and unclaimed:
        # The agent reports sums of its own making. Only what it falls short by is certain to be unreported.
        short = {
            name: sum(getattr(call, name) for call in metered) - getattr(usage, name) for name in _COUNTS
        }
        unclaimed = [ModelCall.model_validate(names | {name: max(0, count) for name, count in short.items()})]
    if not (usage.total_tokens and not told.calls):
        for call in unclaimed:
            usage.add_tokens(call)
    return usage, Spend(calls=[*calls, *unclaimed], reported=reported, incomplete=seen.incomplete)


def _counts(call: ModelCall) -> tuple[int, int]:
    return call.input_tokens, call.output_tokens
