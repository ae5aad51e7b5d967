"""One conversation: the rules of turn-taking, the limits and the blame, for every kind of agent."""

import time
from collections.abc import Callable, Sequence
from copy import deepcopy
from datetime import UTC, datetime
from functools import partial
from typing import Any

from pytest_statebench.agents.base import AgentToolCallRequest
from pytest_statebench.agents.loop import resolved
from pytest_statebench.agents.protocol import Agent, Handler
from pytest_statebench.data.domain import Domain
from pytest_statebench.domains.environment import Environment
from pytest_statebench.episodes.approval import left_on_approval
from pytest_statebench.episodes.faults import blame_agent, describe
from pytest_statebench.episodes.log import EventLog
from pytest_statebench.episodes.memory import MemoryTools
from pytest_statebench.episodes.speech import check_no_call, spoken
from pytest_statebench.episodes.timing import OutOfTime, TimedThread
from pytest_statebench.episodes.verdicts import with_verdict
from pytest_statebench.errors import Abandoned, AgentError, InfrastructureError
from pytest_statebench.records.events import Failed, Said, ToolCalled
from pytest_statebench.records.result import Ending, Fault, Result
from pytest_statebench.records.task import Task
from pytest_statebench.records.transcript import EfficiencyMetrics, Json, Transcript, call_record, plain
from pytest_statebench.records.usage import TokenUsage
from pytest_statebench.simulators import Simulator

MAX_STEPS_PER_TURN = 8
MAX_TOOL_CALLS = 1000


class Ended(Exception):
    """Raised with an `Ending` and any `Fault`, by a replay that knows how it ends or a policy at its step cap."""


class Episode:
    """`admit` an agent and `play`, or drive it yourself by `step` and `say` until it has `ended_by`.

    It is also the `Seat` that the agent is handed. Whatever goes wrong ends up in the result.
    """

    def __init__(
        self,
        blank: Result,
        domain: Domain,
        task: Task,
        env: Environment,
        simulator: Simulator,
        timeout: float,
    ) -> None:
        self.task, self.env, self.message = task, env, task.opening_message
        self.ended_by: Ending | None = None
        self.fault: Fault | None = None
        self.agent: Agent | None = None
        self.log = EventLog(
            self.message, trusts_reports=domain.trusts_reported_calls, tools=env.tool_handlers
        )
        self.agent_thread = TimedThread("agent", timeout, self.log.add)
        self._customer_thread = TimedThread("simulator", timeout, self.log.add)
        self._memory = MemoryTools(env, self.log.add)
        self._blank, self._domain, self._simulator = blank, domain, simulator
        self._began, self._steps = time.time(), 0
        self._customer_left, self._timeout = False, timeout
        env.watch(lambda call: self.log.add(ToolCalled(**call)), MAX_TOOL_CALLS)

    def branch(self, env: Environment) -> "Episode":
        """A twin of an episode that is driven from outside, on a twin of its database."""
        twin = Episode(self._blank, self._domain, self.task, env, self._simulator, self._timeout)
        twin.log.continue_from(self.log)
        twin.message, twin._customer_left = self.message, self._customer_left
        twin._began, twin._steps = self._began, self._steps
        return twin

    def admit(self, build: Callable[[], Agent]) -> None:
        """An agent that cannot be built has failed its episode."""
        try:
            self.agent = build()
        except BaseException as error:
            self.blame(error)

    def play(self) -> Result:
        """The result is unscored, unless a fault has already made it a fail or a void."""
        added: Json = {}
        try:
            while self.agent and not self.ended_by:
                text = self.agent_thread.run(partial(self._take_turn, self.agent))
                if swallowed := self.env.failure or self.agent_thread.meter.outage:
                    raise swallowed
                self.say(text)
            if self.agent and not self.fault:
                added = self.agent_thread.run(partial(self.agent.reflect, self.result))
        except BaseException as error:
            self.blame(error)
        finally:
            self.close()
        return self.result().model_copy(update=added)

    def _take_turn(self, agent: Agent) -> str:
        with self.log.watcher.turn():
            return agent.respond(self)

    @property
    def system_prompt(self) -> str:
        return self._domain.system_prompt(self.task)

    @property
    def conversation(self) -> Transcript:
        return deepcopy(self.log.transcript())

    @property
    def tools(self) -> list[Json]:
        return self.env.tools

    def call(self, name: str, arguments: Json) -> Any:
        if self.ended_by:
            raise Abandoned
        if not (handler := self._memory.handlers.get(name) or self.env.tool_handlers.get(name)):
            self.log.add(ToolCalled(name=name, arguments=plain(arguments), ran=False))
            raise AgentError(f"the agent called {name!r}, which is not a tool")
        return resolved(handler(arguments))

    def step(self, text: str, calls: Sequence[AgentToolCallRequest]) -> list[Json]:
        self.log.begin_step(spoken("agent", text, self.log))
        records = [call_record(one.name, one.arguments, self.call(one.name, one.arguments)) for one in calls]
        self._steps += 1
        if self._steps == MAX_STEPS_PER_TURN:
            raise AgentError(
                f"the agent was still calling tools after {MAX_STEPS_PER_TURN} steps in one turn"
            )
        return records

    def add_memory_tool(self, name: str, handler: Handler | None) -> Handler:
        return self._memory.add(name, handler)

    def report(self, calls: list[Json]) -> None:
        self.log.reported = calls

    def say(self, text: str) -> None:
        """End the agent's turn, and get the customer's reply."""
        self._steps = 0
        text = spoken("agent", text, self.log)
        check_no_call(text, self.env.tool_handlers, self.log, self._domain)
        if self.log.end_turn(text) == self._domain.max_turns or self._customer_left:
            self.end(Ending.CUSTOMER_DONE if self._customer_left else Ending.TURN_LIMIT)
            return
        try:
            reply: object = self._customer_thread.run(partial(self._simulator.respond, self.conversation))
            reply = spoken("simulator", reply, self.log) if isinstance(reply, str) else reply
            if not isinstance(reply, str) or not reply.strip():
                raise InfrastructureError(f"the simulator's reply is not a message: {reply!r:.80}")
        except Ended as ended:
            self.end(*ended.args)
            return
        except Exception as error:
            self.end(Ending.OUTAGE, describe("simulator", error))
            return
        self.message = reply
        self.log.add(Said(role="simulator", text=reply))
        if self._domain.ends_conversation(reply):
            self._customer_left = True
            # On our own tasks, the agent gets one more turn in which to do what was approved.
            if not left_on_approval(self.log.transcript()) or self._domain.folder.upstream:
                self.end(Ending.CUSTOMER_DONE)

    def blame(self, error: BaseException) -> None:
        """End on an exception from the agent's side."""
        if isinstance(error, KeyboardInterrupt):
            raise error
        if not isinstance(error, OutOfTime):
            # An agent that hides an outage, or a bug in one of our tools, has still been hit by it.
            error = self.env.failure or self.agent_thread.meter.outage or error
        self.end(*error.args if isinstance(error, Ended) else blame_agent(error))

    def end(self, ending: Ending, fault: Fault | None = None) -> None:
        self.env.close()
        self._customer_thread.close()
        self.ended_by, self.fault = ending, fault
        if fault:
            self.log.add(Failed(role=fault.source, message=fault.message))

    def close(self) -> None:
        self.agent_thread.close()
        self._customer_thread.close()
        if self.agent:
            self.agent.close()

    def result(self) -> Result:
        """The record of a conversation that has ended."""
        blank, transcript = self._blank, self.log.transcript(with_unfinished=True)
        agent, customer = self.agent_thread.meter, self._customer_thread.meter
        tokens, spend = self.agent.usage(agent.spend()) if self.agent else (TokenUsage(), agent.spend())
        recorded = {
            "conversation": transcript,
            "events": list(self.log.events),
            **EfficiencyMetrics.count(transcript).to_dict(),
            "state_diff": self.env.diff(),
            "ended_by": self.ended_by,
            "fault": self.fault,
            "ended_on_approval": self.ended_by is Ending.CUSTOMER_DONE and left_on_approval(transcript),
            **tokens.result_keys(),
            "usage": {"agent": spend, "simulator": customer.spend()},
            "simulator_model": ", ".join(sorted(customer.spend().models)) or blank.simulator_model,
            "notes": [
                *self.log.notes,
                *(f"customer: {note}" for note in sorted(customer.notes)),
                *sorted(agent.notes),
            ],
            "track": "learning" if self._memory.offered else blank.track,
            "retrievals": list(self._memory.retrievals),
            "started_at": datetime.fromtimestamp(self._began, UTC).isoformat(),
            "duration_seconds": round(time.time() - self._began, 3),
        }
        return with_verdict(blank.model_copy(update=recorded))
