"""A `BaseAgent`, in either of its two styles, as an `Agent`."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any

from pytest_statebench.agents import dialect
from pytest_statebench.agents.base import BaseAgent
from pytest_statebench.agents.loop import resolved
from pytest_statebench.agents.protocol import Agent, Seat
from pytest_statebench.agents.steps import read_list, read_text, take_steps
from pytest_statebench.agents.usage import reconciled
from pytest_statebench.errors import AgentError
from pytest_statebench.records.result import Result
from pytest_statebench.records.trajectory import Trajectory
from pytest_statebench.records.transcript import EfficiencyMetrics, Json, plain, user_item
from pytest_statebench.records.usage import Spend, TokenUsage

_METADATA = {
    "evaluation_protocol_id",
    "simulator_model",
    "simulator_prompt_hash",
    "agent_name",
    "agent_model",
}


class ClassAgent(Agent):
    def __init__(self, agent: BaseAgent, model: str | None, label: str | None = None) -> None:
        """`model` and `label` price the tokens that the agent reports from a client of its own."""
        self.inner, self._names = agent, (model, label)
        self._items: list[Any] = []

    @property
    def ingests(self) -> bool:
        return getattr(self.inner.ingest_trajectory, "__func__", None) is not BaseAgent.ingest_trajectory

    def respond(self, seat: Seat) -> str:
        if not self._items:
            self._watch_retrieval(seat)
        self._items.append(user_item(seat.message))
        return self._step_by_step(seat) if self.inner.uses_harness_tool_execution() else self._act(seat)

    def reflect(self, get_result: Callable[[], Result]) -> Json:
        """`ingest_trajectory` gets copies and no answers. It may add keys, but not replace ours."""
        if not self.ingests:
            return {}
        result = get_result()
        trajectory = self._trajectory(result)
        resolved(self.inner.ingest_trajectory(trajectory))  # type: ignore[func-returns-value]
        metadata = plain(dict(trajectory.metadata or {}))
        added = {key: value for key, value in metadata.items() if key not in Result.model_fields}
        ours = result.model_dump(include=set(metadata))
        clashing = {key: value for key, value in metadata.items() if key not in added and value != ours[key]}
        error = None if trajectory.error is None else str(trajectory.error)
        return added | {"error": error, "agent_metadata": clashing or None}

    def hear_verdict(self, result: Result) -> None:
        """It learns whether it passed, and not why: the reasons hold the answers."""
        trajectory = self._trajectory(result)
        trajectory.task_completion_pass = result.task_completion_pass
        resolved(self.inner.ingest_verdict(trajectory, result.verdict == "pass"))  # type: ignore[func-returns-value]

    def usage(self, metered: Spend) -> tuple[TokenUsage, Spend]:
        return reconciled(self.inner, metered, *self._names)

    def _trajectory(self, result: Result) -> Trajectory:
        return Trajectory(
            task_id=result.task_id,
            user_id=result.user_id or "",
            task_summary="",
            conversation=deepcopy(result.conversation),
            state_diff=deepcopy(result.state_diff),
            efficiency=EfficiencyMetrics.count(result.conversation),
            token_usage=self.inner.token_usage,
            metadata=result.model_dump(include=_METADATA),
        )

    def _watch_retrieval(self, seat: Seat) -> None:
        """An agent that runs its own retrieval tool keeps it among its handlers, so the watch goes there."""
        name, handlers = dialect.current.retrieval_tool_name, getattr(self.inner, "tool_handlers", None)
        if (
            isinstance(handlers, dict)
            and name in handlers
            and all(tool["name"] != name for tool in seat.tools)
        ):
            vars(self.inner)["tool_handlers"] = handlers | {name: seat.add_memory_tool(name, handlers[name])}

    def _step_by_step(self, seat: Seat) -> str:
        agent = self.inner
        schemas, handlers = list(agent.memory_tool_schemas() or ()), dict(agent.memory_tool_handlers() or {})
        for name in {*handlers, *(schema.get("name", "") for schema in schemas)}:
            seat.add_memory_tool(name, handlers.get(name))
        prompt, tools = seat.system_prompt, [*seat.tools, *schemas]
        prepared = resolved(agent.prepare_conversation(seat.conversation))
        if not isinstance(prepared, list):
            raise AgentError(f"prepare_conversation must return a list, not {type(prepared).__name__}")
        text = take_steps(
            seat,
            prepared,
            lambda seen: agent.generate_next_turn(system_prompt=prompt, conversation=seen, tools=tools),
        )
        self._items.append({"role": "assistant", "content": text})
        return text

    def _act(self, seat: Seat) -> str:
        answer: object = resolved(self.inner.act(self._items))
        if not isinstance(answer, tuple | list) or len(answer) != 3:
            raise AgentError(f"act must return (text, calls, raw_items), but returned {answer!r:.80}")
        calls, items = read_list("calls", answer[1]), read_list("raw_items", answer[2])
        if not all(isinstance(call, dict) and isinstance(call.get("name"), str) for call in calls):
            raise AgentError("act must report each call as a dict with name, arguments and result")
        self._items += items
        seat.report(
            plain([call | {key: {} for key in ("arguments", "result") if key not in call} for call in calls])
        )
        return read_text(answer[0])
