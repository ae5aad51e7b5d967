"""When a run starts no more episodes: a dead endpoint, or a budget, which is kept or refused and never ignored."""

from pytest_statebench.errors import BenchError
from pytest_statebench.records.provenance import Setup
from pytest_statebench.records.result import Result
from pytest_statebench.results.prices import Prices
from pytest_statebench.results.rows import Row
from pytest_statebench.settings import Settings

DEAD_AFTER = 5
"""Episodes in a row that could not connect, after which an endpoint that we cannot see into is taken for dead."""
_FIX = "give it with the prices option, as MODEL=INPUT/CACHED/OUTPUT in dollars for a million tokens"
_AGENTS_FIX = (
    "report it with add_usage or add_cost_usd, or report its tokens, name its model with agent-model-name "
    f"and, if that has no known price, {_FIX}"
)


class StopRules:
    def __init__(self, settings: Settings) -> None:
        self.requested = False
        self.reason: str | None = None
        self._budget, self._online = settings.max_cost, settings.online
        self._unconnected: set[object] = set()

    def request(self, reason: str) -> None:
        """Only the first reason is kept."""
        self.requested, self.reason = True, self.reason or reason

    def after_episode(self, episode: object, result: Result) -> None:
        fault = result.fault
        if fault and fault.no_connection:
            self._unconnected.add(episode)
        elif result.verdict:
            self._unconnected.clear()
        if fault and (fault.fatal or len(self._unconnected) >= DEAD_AFTER):
            self.request(fault.message)
        if self._online and fault and result.verdict == "void":
            self.request(f"online cannot go past a void ({fault.message}); resume to go on from it")

    def after_spending(self, spent: float, latest: Row | None) -> None:
        if self._budget is None:
            return
        if spent >= self._budget:
            self.request(
                f"the run has cost ${spent:,.4f}, which reaches max-cost ${self._budget:g}; raise it to go on"
            )
        # An episode that was cut short may not have got as far as reporting its cost.
        for role, cost in latest.cost.items() if latest and not latest.cause else ():
            if cost.unknown and not (cost.known or cost.usd):
                fix = _AGENTS_FIX if role == "agent" else _FIX
                self.request(f"max-cost cannot be kept, as the {role}'s cost is unknown; {fix}")


def check_priced(setup: Setup, settings: Settings) -> None:
    """A custom client may report its own cost, so it is judged by its first episode instead."""
    prices = Prices(settings.prices)
    roles = [] if setup.agent_client else [setup.agent_model]
    # The offline customer and judge have names too, but no model and so no effort.
    roles += [setup.simulator_model, setup.judge_model] if setup.judge_reasoning_effort else []
    for model in (name.strip() for names in roles if names for name in names.split(",")):
        if settings.max_cost is not None and not prices.knows(model):
            raise BenchError(f"max-cost needs a price for the model {model!r}; {_FIX}")
