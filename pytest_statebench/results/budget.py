"""`max-cost`: a budget is kept or refused, never ignored."""

from pytest_statebench.errors import BenchError
from pytest_statebench.records.provenance import Setup
from pytest_statebench.results.prices import Prices
from pytest_statebench.results.rows import Row
from pytest_statebench.settings import Settings

_FIX = "give it with the prices option, as MODEL=INPUT/CACHED/OUTPUT in dollars for a million tokens"


def check_priced(setup: Setup, settings: Settings) -> None:
    """A custom client may report its own cost, so it is judged by its first episode instead."""
    if settings.max_cost is None:
        return
    roles = [] if setup.agent_client else [setup.agent_model]
    # The offline customer and judge have names too, but no model and so no effort.
    roles += [setup.simulator_model, setup.judge_model] if setup.judge_reasoning_effort else []
    prices = Prices(settings.prices)
    for model in (name.strip() for names in roles if names for name in names.split(",")):
        if not prices.knows(model):
            raise BenchError(f"max-cost needs a price for the model {model!r}; {_FIX}")


def overspent(spent: float, latest: Row | None, settings: Settings) -> str | None:
    """Why no further episode may start, if there is a reason."""
    if settings.max_cost is None:
        return None
    if spent >= settings.max_cost:
        return f"the run has cost ${spent:,.4f}, which reaches max-cost ${settings.max_cost:g}; raise it to go on"
    # An episode that was cut short may not have got as far as reporting its cost.
    for role, cost in latest.cost.items() if latest and not latest.cause else ():
        if cost.unknown and not (cost.known or cost.usd):
            return f"max-cost cannot be kept, as the {role}'s cost is unknown; report it with add_cost_usd, or {_FIX}"
    return None
