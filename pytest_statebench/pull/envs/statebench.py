"""The kind `statebench`: a conversation task, on the push lane's turn rules, recorder and judges."""

from copy import deepcopy
from dataclasses import asdict
from functools import cache
from typing import Any

from pytest_statebench.agents.base import AgentTurnResponse
from pytest_statebench.agents.controls import reference_step
from pytest_statebench.agents.turns import MAX_STEPS_PER_TURN, read_step
from pytest_statebench.episodes.conversation import Conversation
from pytest_statebench.episodes.faults import blame_agent
from pytest_statebench.episodes.judging import score, with_verdict
from pytest_statebench.episodes.recording import Recorder
from pytest_statebench.errors import AgentError, InfrastructureError
from pytest_statebench.harness import provenance_of
from pytest_statebench.protocols import default_protocol, open_protocol
from pytest_statebench.protocols.base import EvalProtocol
from pytest_statebench.pull.envs.base import Spec, Step, Tickets
from pytest_statebench.records.result import Ending, Fault, Result
from pytest_statebench.records.script import Extras
from pytest_statebench.records.transcript import Json, Transcript, call_record, plain
from pytest_statebench.settings import Settings
from pytest_statebench.variables import load_dotenv

_STEP_KEYS = {"text", "tool_calls"}


class ConversationSpec(Spec):
    domain: str
    task: str


class Worlds:
    """Opens each domain, and checks its lock, once for any number of episodes."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.protocol = cache(self._open)
        self.provenance = cache(lambda domain: provenance_of(self.protocol(domain), settings, agent="policy"))

    def judged(self, result: Result, spec: ConversationSpec) -> Result:
        protocol, settings = self.protocol(spec.domain), self.settings
        task, experience = protocol.domain.task(spec.task), not settings.no_ux_score
        return score(result, protocol, task, protocol.judge(), settings.timeout, experience=experience)

    def _open(self, domain: str) -> EvalProtocol:
        load_dotenv()
        name, effort = self.settings.protocol or default_protocol(), self.settings.score_reasoning_effort
        return open_protocol(name, domain, self.settings.data, effort=effort)


class ConversationEnv:
    """An action is a message, or tool calls. The last step pays 1.0 for a pass; a void raises."""

    actions = ()

    def __init__(self, worlds: Worlds, *, judging: bool = True) -> None:
        """Without `judging` nothing is paid, for a caller that saves the conversation before it is judged."""
        self.worlds, self._judging = worlds, judging
        self.result: Result | None = None
        """The whole trajectory, once the episode is over."""
        self._tickets = Tickets()
        self._conversation: Conversation | None = None

    def check_spec(self, spec: Json) -> None:
        given = ConversationSpec.model_validate(spec)
        protocol = self.worlds.protocol(given.domain)
        protocol.validate([given.task])

    def reset(self, spec: Json) -> tuple[object, Json]:
        given = self._spec = ConversationSpec.model_validate(spec)
        protocol = self.worlds.protocol(given.domain)
        domain, task = protocol.domain, protocol.domain.task(given.task)
        self.close()
        self.result = None
        self._recorder = Recorder(protocol, self.worlds.provenance(given.domain), task, run=1)
        self._conversation = Conversation(
            domain, task, domain.environment(task), protocol.simulator(task), self.worlds.settings.timeout
        )
        self._turn: Transcript = []
        return self._tickets.issue(), self._observe(self._conversation)

    def step(self, state: object, action: Any) -> Step:
        self._tickets.redeem(state)
        conversation = self._conversation
        assert conversation
        try:
            self._act(conversation, action)
        except (AgentError, InfrastructureError) as error:
            conversation.end(*blame_agent(error))
        obs = self._observe(conversation)
        if not conversation.ended_by:
            return self._tickets.issue(), obs, 0.0, False, {"reached": False}
        result = self._conclude(conversation)
        if result.verdict == "void" and result.fault:
            raise InfrastructureError(result.fault.message, fatal=result.fault.fatal)
        passed = result.verdict == "pass"
        return None, obs, float(passed), True, {"reached": passed, "verdict": result.verdict}

    def optimal_action(self, obs: Json) -> Json:
        if not Extras.of(self._recorder.task, "solution").solution:
            raise NotImplementedError(f"task {self._recorder.task.task_id} has no known solution")
        return asdict(reference_step(self._recorder.task, obs["conversation"]))

    def cut_short(self, ending: Ending, fault: Fault | None) -> Result | None:
        """End an episode that its policy cannot finish, and keep what was said and spent."""
        if self._conversation and not self.result:
            self._conversation.end(ending, fault)
            self._conclude(self._conversation)
        return self.result

    def close(self) -> None:
        if self._conversation:
            self._conversation.customer.close()

    def _act(self, conversation: Conversation, action: Any) -> None:
        text, requests = read_step(_as_step(action))
        if not requests:
            self._turn = []
            conversation.say(text)
            return
        handlers, records = conversation.env.tool_handlers, []
        for request in requests:
            if request.name not in handlers:
                raise AgentError(f"the agent called {request.name!r}, which is not a tool")
            records.append(
                call_record(request.name, request.arguments, handlers[request.name](request.arguments))
            )
        records = plain(records)
        self._turn += [
            {"role": "assistant", "content": text, "tool_calls": records},
            {"role": "tool", "content": records},
        ]
        if len(self._turn) == 2 * MAX_STEPS_PER_TURN:
            raise AgentError(
                f"the agent was still calling tools after {MAX_STEPS_PER_TURN} steps in one turn"
            )

    def _observe(self, conversation: Conversation) -> Json:
        """What a pushed agent is handed at the same point, and the newest part of that on its own."""
        items = deepcopy(conversation.transcript + ([] if conversation.ended_by else self._turn))
        newest = items[-1]
        return {
            "message": newest["content"] if newest["role"] == "user" else None,
            "tool_results": newest["content"] if newest["role"] == "tool" else [],
            "conversation": items,
            "system_prompt": conversation.domain.system_prompt(conversation.task),
            "tools": conversation.env.tools,
        }

    def _conclude(self, conversation: Conversation) -> Result:
        played = self._recorder.record(conversation)
        self.result = self.worlds.judged(played, self._spec) if self._judging else with_verdict(played)
        return self.result


def _as_step(action: object) -> object:
    """In the form that a pushed agent's `generate_next_turn` returns."""
    if isinstance(action, str | list):
        return {"text" if isinstance(action, str) else "tool_calls": action}
    if isinstance(action, AgentTurnResponse) or (isinstance(action, dict) and action.keys() & _STEP_KEYS):
        return action
    raise AgentError(
        f"an action must be a message, a list of tool calls, or a dict with text or tool_calls, not {action!r:.80}"
    )
