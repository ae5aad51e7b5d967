"""Learning as it goes: each run plays its tasks in a seeded order, and its agent is told every verdict."""

from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from pytest_statebench.agents.classes import ClassAgent
from pytest_statebench.agents.factory import AgentFactory, ClassFactory
from pytest_statebench.data.sampling import online_order
from pytest_statebench.episodes.episode import Episode
from pytest_statebench.episodes.faults import blame_agent, describe
from pytest_statebench.episodes.timing import TimedThread
from pytest_statebench.episodes.verdicts import with_fault, with_verdict
from pytest_statebench.errors import BenchError, InfrastructureError
from pytest_statebench.lanes.base import Given
from pytest_statebench.lanes.conversations import AgentConversations
from pytest_statebench.lanes.memories import EMPTY, Memory
from pytest_statebench.records.learned import OnlineStep
from pytest_statebench.records.result import Attempt, Ending, Result
from pytest_statebench.results.rows import Row, Slot
from pytest_statebench.settings import Settings

_START = OnlineStep.model_construct(position=0, memory_digest=EMPTY)


class _Lingering(TimedThread):
    """Outlives the conversation, so that the agent hears the verdict on the thread that built it."""

    def close(self) -> None:
        if self._busy:
            self.dismiss()

    def dismiss(self) -> None:
        super().close()


class OnlineConversations(AgentConversations):
    """Episodes come one at a time, and a void stops the run, so each run's memory has a single history."""

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        if self._own_agent or not isinstance(self.agents, ClassFactory):
            raise BenchError(
                "online needs an agent class that takes a memory_dir, named with the agent option and not by "
                "a fixture"
            )
        self._classes = self.agents
        self._closed: dict[int, OnlineStep] = {}
        """By run, the last step whose verdict was told."""
        self._episode: Episode | None = None

    def slots(self) -> list[Slot]:
        return [Slot(name, run) for run in self.settings.runs for name in online_order(self.task_ids, run)]

    def prepare(self, slots: Sequence[Slot], rows: Mapping[Slot, Row], folder: Path | None) -> None:
        super().prepare(slots, rows, folder)
        for run in dict.fromkeys(slot.run for slot in slots):
            order = [slot.task_id for slot in slots if slot.run == run]
            if order != online_order(order, run):
                raise BenchError(
                    "online plays each run in a seeded order, but a plugin or an option such as --ff has "
                    "changed it; turn that off"
                )
            if flaw := self._take_up(order, [row for row in rows.values() if row.run == run], run, folder):
                raise BenchError(f"cannot resume run {run} in {folder}: {flaw}; start afresh")

    def _take_up(self, order: list[str], rows: list[Row], run: int, folder: Path | None) -> str | None:
        """Find where a run stood, or else say why it cannot go on from there."""
        saved, closed = {row.task_id: row for row in rows}, _START
        done = sum(row.scored for row in rows)
        if not set(saved) <= set(order[: done + 1]):
            return "its memory was made by other tasks than those that come first now"
        for position, task_id in enumerate(order[:done], 1):
            row = saved.get(task_id)
            if not (row and row.scored and row.online and row.online.position == position):
                return f"{task_id} is missing from its history, or was played out of turn"
            if row.online.told != (row.verdict == "pass") and done < len(order):
                return f"the agent was not told the verdict that {task_id} has now"
            closed = row.online
        if done < len(order) and not self._memory(run, folder).has(closed.memory_digest):
            return f"the memory that its first {done} episode(s) left has been changed or removed"
        self._closed[run] = closed
        return None

    def blank(self, *args: Any) -> Result:
        return super().blank(*args).model_copy(update={"track": "learning"})

    def episode(self, *args: Any, **kwargs: Any) -> Episode:
        self._dismiss()
        episode = self._episode = super().episode(*args, **kwargs)
        episode.agent_thread = _Lingering("agent", self.settings.timeout, episode.log.add)
        return episode

    def build_agent(
        self, episode: Episode, run: int, folder: Path | None, agents: AgentFactory | None = None
    ) -> object:
        """Whatever an attempt without a verdict wrote is taken back first."""
        memory, state = self._memory(run, folder), self._closed.get(run, _START).memory_digest
        memory.restore(state)
        memory.forget_all_but(state)
        return super().build_agent(episode, run, folder, self._classes.remembering(memory.path))

    def play(self, slot: Slot, given: Given) -> Result:
        result = super().play(slot, given)
        if result.verdict == "void":
            return result
        try:
            state = self._memory(slot.run, given.folder).keep()
        except (
            InfrastructureError
        ) as error:  # Its cost is kept, but without its memory it must be played again.
            lost = result.model_copy(update={"ended_by": Ending.OUTAGE})
            return with_verdict(with_fault(lost, describe("harness", error)))
        position = self._closed.get(slot.run, _START).position + 1
        result.online_step = OnlineStep(position=position, memory_digest=state)
        return result

    def score(self, result: Result, given: Given) -> Result:
        try:
            result = super().score(result, given)
            step, run = result.online_step, result.run or 1
            if not (step and result.scored):
                return result
            memory = self._memory(run, given.folder)
            result, heard = self._tell(result, given, memory, step.memory_digest)
            if result.scored:
                state = memory.keep() if heard else step.memory_digest
                memory.restore(state)
                closed = {"memory_digest": state, "told": result.verdict == "pass"}
                result.online_step = self._closed[run] = step.model_copy(update=closed)
            return result
        finally:
            self._dismiss()

    def _tell(self, result: Result, given: Given, memory: Memory, state: str) -> tuple[Result, bool]:
        """The result with what the telling cost, and whether the agent took the verdict in."""
        episode, slot = self._episode, Slot(result.task_id, result.run or 1)
        if episode and episode.ended_by and not episode.agent:
            return result, False  # It could not even be built.
        # After a resume the agent that played is gone, and one that hangs cannot be reached.
        same = bool(episode and episode.ended_by and not episode.agent_thread.meter.over.is_set())
        same &= result.ended_by is not Ending.TIMEOUT
        if not (episode and same):
            episode = self.episode(slot, given.task, simulator=given.simulator)
        thread, logged = episode.agent_thread, len(episode.log.events)
        error: BaseException | None
        try:
            if not same:
                memory.restore(state)
                where = episode, slot.run, given.folder
                built = super().build_agent(*where, self._classes.remembering(memory.path))
                episode.agent = self.wrap(built, *where)
            assert isinstance(episode.agent, ClassAgent)
            thread.run(partial(episode.agent.hear_verdict, result))
            error = thread.meter.outage
        except KeyboardInterrupt:
            raise
        except BaseException as raised:
            error = thread.meter.outage or raised
        if episode.agent:
            tokens, spend = episode.agent.usage(thread.meter.spend())
            if same:
                spend.sight = result.usage["agent"].sight
                events = [*result.events, *episode.log.events[logged:]]
                spent = {"usage": result.usage | {"agent": spend}, "events": events, **tokens.result_keys()}
                result = result.model_copy(update=spent)
            elif spend.calls or any(spend.reported.values()):
                result.earlier_attempts.append(Attempt(verdict=None, fault=None, usage={"agent": spend}))
        if error and not result.fault:
            ending, fault = blame_agent(error)
            # An outage leaves the conversation whole, so that a resume has only to tell the verdict again.
            ending = result.ended_by or ending if ending is Ending.OUTAGE else ending
            fault.message = f"in ingest_verdict: {fault.message}"
            result = with_verdict(with_fault(result.model_copy(update={"ended_by": ending}), fault))
        elif error:
            result.notes.append(f"ingest_verdict failed too: {blame_agent(error)[1].message}")
        return result, not error

    def _dismiss(self) -> None:
        episode, self._episode = self._episode, None
        if episode and isinstance(episode.agent_thread, _Lingering):
            episode.agent_thread.dismiss()

    def _memory(self, run: int, folder: Path | None) -> Memory:
        """In the run's folder, so that it goes to the history with the episodes that made it."""
        return Memory((folder or Path(self._scratch.name)) / f"run{run}")

    @cached_property
    def _scratch(self) -> TemporaryDirectory[str]:
        return TemporaryDirectory(prefix="statebench-")


def conversations_for(settings: Settings) -> type[AgentConversations]:
    return OnlineConversations if settings.online else AgentConversations
