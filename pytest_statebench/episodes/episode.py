"""The push lane: the harness drives an agent through one conversation."""

from collections.abc import Callable
from contextlib import closing
from functools import partial

from pytest_statebench.agents.base import BaseAgent
from pytest_statebench.agents.memory import MemoryWatch
from pytest_statebench.agents.turns import Turns
from pytest_statebench.domains.environment import Environment
from pytest_statebench.episodes.actor import Actor, OutOfTime
from pytest_statebench.episodes.conversation import Conversation
from pytest_statebench.episodes.faults import blame_agent
from pytest_statebench.episodes.judging import with_verdict
from pytest_statebench.episodes.recording import Recorder, additions_to, agent_usage, trajectory_for
from pytest_statebench.errors import AgentError
from pytest_statebench.records.result import Result
from pytest_statebench.records.transcript import Json
from pytest_statebench.simulators import Simulator


class Episode:
    """One attempt at one task: `admit` an agent, then `play`. Whatever goes wrong ends up in the result."""

    def __init__(self, recorder: Recorder, env: Environment, simulator: Simulator, timeout: float) -> None:
        self._recorder = recorder
        self._conversation = Conversation(recorder.protocol.domain, recorder.task, env, simulator, timeout)
        self._memory = MemoryWatch(env)
        self._agent: BaseAgent | None = None
        self.actor = Actor("agent", timeout)

    def admit(self, get_agent: Callable[[], object]) -> None:
        """An agent that cannot be built has failed. Build it through `actor`, on the thread it runs on."""
        try:
            agent = get_agent()
            if not isinstance(agent, BaseAgent):
                raise AgentError(f"the agent must be a BaseAgent, not {type(agent).__name__}")
            self._agent = agent
        except BaseException as error:
            self._blame(error)

    def play(self) -> Result:
        """The result is unscored, unless a fault has already made it a fail or a void."""
        added: Json = {}
        with closing(self.actor), closing(self._conversation.customer):
            try:
                if self._agent:
                    added = self._converse(self._agent)
            except BaseException as error:
                self._blame(error)
        result = self._recorder.record(self._conversation)
        meter, setup = self.actor.meter, self._recorder.provenance.setup
        usage, spend = agent_usage(self._agent, meter.spend(), setup.agent_model)
        update = {
            **added,
            **usage.result_keys(),
            "usage": result.usage | {"agent": spend},
            "notes": [*result.notes, *sorted(meter.notes)],
            "track": "learning" if self._memory.offered or setup.learnings_digest else "main",
            "retrievals": list(self._memory.retrievals),
        }
        if self._agent and "statebench_agent" in setup.overridden_fixtures:
            update["agent_name"] = type(self._agent).__name__
        return with_verdict(result.model_copy(update=update))

    def _converse(self, agent: BaseAgent) -> Json:
        conversation = self._conversation
        turns = Turns(
            agent, conversation.env, conversation.domain.system_prompt(conversation.task), self._memory
        )
        while not conversation.ended_by:
            text, calls = self.actor.run(partial(turns.take, conversation.transcript))
            if swallowed := conversation.env.failure or self.actor.meter.outage:
                raise swallowed
            conversation.say(text, calls)
        if conversation.fault or type(agent).ingest_trajectory is BaseAgent.ingest_trajectory:
            return {}
        result = self._recorder.record(conversation)
        trajectory = trajectory_for(agent, result)
        self.actor.run(partial(agent.ingest_trajectory, trajectory))
        return additions_to(trajectory, result)

    def _blame(self, error: BaseException) -> None:
        if isinstance(error, KeyboardInterrupt):
            raise error
        if not isinstance(error, OutOfTime):
            # An agent that hides an outage, or a bug in one of our tools, has still been hit by it.
            error = self._conversation.env.failure or self.actor.meter.outage or error
        self._conversation.end(*blame_agent(error))
