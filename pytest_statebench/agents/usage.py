"""Counting an agent's tokens once, though it may report the very calls that the built-in client saw."""

from abc import abstractmethod

from pytest_statebench.agents.base import BaseAgent
from pytest_statebench.agents.protocol import Agent, Seat
from pytest_statebench.clients.meter import Meter, current_meter
from pytest_statebench.records.events import ModelCalled
from pytest_statebench.records.usage import COST_FIELDS, ModelCall, Spend, TokenUsage

_COUNTS = ("input_tokens", "cached_input_tokens", "output_tokens", "reasoning_output_tokens")


class ReportingAgent(Agent):
    """An agent that calls models by its own means, and tells us of each call."""

    meter: Meter
    """The episode's, for code that runs on a thread which does not know it."""

    def __init__(self, label: str | None) -> None:
        """`label` is the user's name for the model. It prices the calls that name none."""
        self._label = label or ""
        self._calls: list[ModelCall] = []
        self._claimed = 0

    @abstractmethod
    def take_turn(self, seat: Seat) -> str: ...

    def respond(self, seat: Seat) -> str:
        self.meter = current_meter()
        return self.take_turn(seat)

    def add_call(self, call: ModelCall, reasoning: str = "") -> None:
        seen = self.meter.calls[self._claimed :]
        for count in (1, len(seen)) if seen else ():
            if _counts(*seen[:count]) == _counts(call):  # It reports what the built-in client has counted.
                self._claimed += count
                return
        if not (call.model or call.deployment):
            call = call.model_copy(update={"deployment": self._label})
        self._calls.append(call)
        self.meter.on_event(ModelCalled(role="agent", call=call, reasoning=reasoning))

    def usage(self, metered: Spend) -> tuple[TokenUsage, Spend]:
        return super().usage(metered.model_copy(update={"calls": [*metered.calls, *self._calls]}))


def reconciled(
    agent: BaseAgent, seen: Spend, model: str | None, label: str | None
) -> tuple[TokenUsage, Spend]:
    """The agent's own reports, completed by what the built-in client saw and the agent left out.

    If that client saw nothing, they are priced by the name of the client's `model`, or by the run's `label`.
    """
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
        else {"model": model or "", "deployment": label or ""}
    )
    calls = []
    own_making = []
    for call in told.calls:
        if twin := next((other for other in unclaimed if _counts(other) == _counts(call)), None):
            unclaimed.remove(twin)
            calls.append(twin.model_copy(update={"category": call.category}))
        else:
            own_making.append(call.model_copy(update=names))
    if own_making and unclaimed:
        categories = {call.category for call in own_making}
        if len(categories) == 1 and _counts(*own_making) == _counts(*unclaimed):
            # They are sums of the very calls, which know what the cache read and wrote.
            category = {"category": categories.pop()}
            own_making = [call.model_copy(update=category) for call in unclaimed]
        # Only what the agent falls short by is certain to be unreported.
        short = {
            name: sum(getattr(call, name) for call in metered) - getattr(usage, name) for name in _COUNTS
        }
        unclaimed = [ModelCall.model_validate(names | {name: max(0, count) for name, count in short.items()})]
    if not (usage.total_tokens and not told.calls):
        for call in unclaimed:
            usage.add_tokens(call)
    return usage, Spend(
        calls=[*calls, *own_making, *unclaimed], reported=reported, incomplete=seen.incomplete
    )


def _counts(*calls: ModelCall) -> tuple[int, int]:
    return sum(call.input_tokens for call in calls), sum(call.output_tokens for call in calls)
