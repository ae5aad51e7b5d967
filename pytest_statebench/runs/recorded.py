"""What `cache` and `replay` mean for a run: whose calls they cover, and what a miss does to an episode."""

import threading
from contextlib import suppress

from pydantic import RootModel

from pytest_statebench.agents.factory import CONTROLS
from pytest_statebench.clients.recording import Recording
from pytest_statebench.clients.tape import Tape
from pytest_statebench.episodes.verdicts import with_fault, with_verdict
from pytest_statebench.errors import BenchError, InfrastructureError
from pytest_statebench.files import read_model
from pytest_statebench.lanes.base import Benchmark
from pytest_statebench.records.result import Ending, Fault, Result, Reward
from pytest_statebench.records.usage import ModelCall, Sight, Spend
from pytest_statebench.results.reading import PULL

_COUNTS = ("input_tokens", "cached_input_tokens", "output_tokens", "reasoning_output_tokens")
_CURE = "use the cache option, which covers the customer and the judges"


class _Agents(RootModel[dict[str, Sight]]):
    """agents.json: what was seen of each agent when it was last recorded."""


class Coverage:
    """Whether a recording holds all the model calls of a benchmark's agent."""

    def __init__(self, recording: Recording, benchmark: Benchmark) -> None:
        """Raises BenchError for an agent that cannot be replayed."""
        setup = benchmark.provenance.setup
        self._recording, self._agent = recording, setup.agent
        self._file = recording.folder / benchmark.name / "agents.json"
        self._watched = benchmark.agent_metered is not None and setup.agent not in CONTROLS
        self._sights: set[Sight] = set()
        self._lock = threading.Lock()
        if not (recording.replays and self._watched):
            return
        sight = self._read().get(self._agent, "seen" if benchmark.agent_metered else "silent")
        # A policy has no way to say that it calls no model, and most call none.
        if sight == "unseen" or (sight == "silent" and setup.protocol != PULL):
            free = ". If it calls no model, have it report a cost of 0, and record it" * (sight == "silent")
            raise BenchError(
                f"cannot replay {self._agent}: {recording.name} holds only calls made through the built-in "
                f"client, and this agent may make others; {_CURE}{free}"
            )

    @property
    def warning(self) -> str | None:
        if self._worst in (None, "seen"):
            return None
        return f"does not cover the calls that {self._agent} makes with a client of its own, if it has one"

    def watch(self, result: Result) -> None:
        """Any thread may call this."""
        sight = result.usage.get("agent", Spend()).sight
        # An agent that was cut short may not have got as far as a call.
        if not (self._watched and sight) or (sight == "silent" and result.fault):
            return
        with self._lock:
            before = self._worst
            self._sights.add(sight)
            if (now := self._worst) and now != before and not self._recording.replays:
                # Without the file a replay is only more careful, and the episode has yet to be saved.
                with suppress(InfrastructureError):
                    agents = dict(sorted((self._read() | {self._agent: now}).items()))
                    self._recording.update(self._file, _Agents(agents))

    @property
    def _worst(self) -> Sight | None:
        ranked: tuple[Sight, ...] = ("unseen", "seen", "silent")
        return next((sight for sight in ranked if sight in self._sights), None)

    def _read(self) -> dict[str, Sight]:
        try:
            return read_model(self._file, _Agents).root if self._file.exists() else {}
        except BenchError:
            if self._recording.replays:
                raise
            return {}


def after_playing(result: Result, tape: Tape) -> Result:
    """A conversation that met with a miss is void, whatever the agent made of that."""
    metered, miss = tape.take_agents_calls(), tape.miss or tape.recording.miss
    if spend := result.usage.get("agent"):
        remote = result.provenance and result.provenance.remote_agent
        spend.sight = "unseen" if remote else _sight(spend, metered)
        if sum(call.replayed for call in spend.calls) < sum(call.replayed for call in metered):
            # The agent's own account of its tokens does not say which of them were replayed.
            spend.calls = [*metered, *filter(None, [_beyond(spend.calls, metered)])]
        if tape.recording.replays and not miss and spend.sight == "unseen":
            miss = (
                f"the agent makes model calls that a replay cannot answer, with a client of its own; {_CURE}"
            )
    return _missed(result.model_copy(update={"ended_by": Ending.OUTAGE}), miss) if miss else result


def after_judging(result: Result, tape: Tape) -> Result:
    miss = tape.miss or tape.recording.miss
    return _missed(result, miss) if miss else result


def _missed(result: Result, message: str) -> Result:
    fault = Fault(source="harness", message=message, fatal=True, not_recorded=True)
    result = with_verdict(with_fault(result, fault))
    if result.reward and result.reward.scalar is not None:
        result.reward = Reward(scalar=None, explanation=message)
    return result


def _sight(spend: Spend, metered: list[ModelCall]) -> Sight:
    """Dollars for the agent's turns may be its own price for the metered calls. A cost of 0 means no call."""
    priced_itself = any(call.cost_usd for call in spend.calls)
    paid = any(spend.reported.values()) or any(call.cost_usd is None for call in spend.calls)
    if priced_itself or _beyond(spend.calls, metered) or (paid and not metered):
        return "unseen"
    return "seen" if metered or spend.calls or spend.reported else "silent"


def _beyond(calls: list[ModelCall], metered: list[ModelCall]) -> ModelCall | None:
    """The tokens of `calls` that the built-in client did not see, as one call."""
    rest = {
        name: max(
            0, sum(getattr(call, name) for call in calls) - sum(getattr(call, name) for call in metered)
        )
        for name in _COUNTS
    }
    if not (rest["input_tokens"] or rest["output_tokens"]):
        return None
    return ModelCall.model_validate({"model": calls[0].model, "deployment": calls[0].deployment} | rest)
