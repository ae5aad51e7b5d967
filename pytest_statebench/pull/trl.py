"""A domain as the `environment_factory` of TRL's `GRPOTrainer`. Nothing here imports TRL.

TRL offers the model every public method of an environment but `reset` and `get_reward`, and reads a tool's
schema from its signature and docstring. It has no user turns, so speaking to the customer is a tool.
"""

import asyncio
import json
import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from inspect import Parameter, Signature
from keyword import iskeyword
from os import PathLike
from typing import Any, Literal

from pytest_statebench.data.learnings import unlike
from pytest_statebench.episodes.episode import Episode
from pytest_statebench.episodes.speech import calls_work
from pytest_statebench.errors import AgentError, BenchError
from pytest_statebench.lanes.conversations import Conversations
from pytest_statebench.pull.conversations import open_domains
from pytest_statebench.pull.rollout import Rollout, checked_reward
from pytest_statebench.records.result import Result
from pytest_statebench.records.transcript import Json
from pytest_statebench.settings import Settings

INSTRUCTION = (
    "The customer hears only what you send with the tool tell_customer, which returns their reply. Keep "
    "calling tools until you are told that the conversation is over."
)
OVER = "The conversation is over. Call no more tools."

_TYPES = {"string": str, "integer": int, "number": float, "boolean": bool, "array": list, "object": dict}


class TrlFactory:
    """Pass it as `environment_factory`, and its `rows()` as the dataset."""

    def __init__(self, tasks: Conversations, reward: str) -> None:
        self._tasks, self._reward = tasks, checked_reward(reward)
        domain = tasks.domain
        # The trainer has parsed every call that reaches us, so one that is quoted in a message is no outage.
        calls_work.add(domain)
        schemas = domain.environment(domain.task(domain.task_ids("all")[0])).tools
        self._class = type(domain.name, (_Environment,), {one["name"]: _method(one) for one in schemas})

    def __call__(self) -> Any:
        return self._class(self._tasks, self._reward)

    def rows(self, split: str = "train", *, hold_out: bool = False) -> list[Json]:
        """One for each task: its `prompt`, its id as `task`, and the domain's name as `environment`.

        `hold_out` leaves out the dev split, so that the trained model can be scored on it.
        """
        domain = self._tasks.domain
        task_ids = domain.task_ids(split)
        if hold_out:
            task_ids = unlike(domain, task_ids, domain.task_ids("dev"))
        if not task_ids:
            raise BenchError(f"the {split} split of {domain.name} has no tasks{' beside dev' * hold_out}")
        self._tasks.protocol.validate(task_ids)
        return [
            {
                "prompt": [
                    {"role": "system", "content": f"{domain.system_prompt(task).rstrip()}\n\n{INSTRUCTION}"},
                    {"role": "user", "content": task.opening_message},
                ],
                "task": task.task_id,
                "environment": domain.name,
            }
            for task in map(domain.task, task_ids)
        ]


def trl_environment(
    domain: str,
    *,
    reward: str = "pass",
    protocol: str | None = None,
    data: str | PathLike[str] | None = None,
    timeout: float | None = None,
) -> TrlFactory:
    """A factory of environments for TRL's `GRPOTrainer`. The options are those of `make_env("statebench")`."""
    settings = Settings.parse({"protocol": protocol, "data": data, "timeout": timeout}, prefix="")
    return TrlFactory(open_domains(settings)(domain), reward)


class _Environment:
    """One rollout at a time. A subclass adds the domain's tools."""

    result: Result | None = None
    """The scored trajectory, once `get_reward` has been called."""

    def __init__(self, tasks: Conversations, reward: str) -> None:
        self._tasks, self._reward = tasks, reward
        self._rollout: Rollout | None = None
        self._error: Exception | None = None
        # Rollouts wait for their customers and judges together, and each one's messages stay in order.
        self._thread = ThreadPoolExecutor(1, "statebench-rollout")

    def reset(self, task: str | None = None, **row: object) -> None:
        if task is None:
            raise BenchError("the dataset has no column named task; make it from the factory's rows()")
        if self._rollout:
            self._rollout.episode.close()
        self._rollout, self._error, self.result = Rollout(self._tasks, task, self._reward), None, None

    async def tell_customer(self, message: str) -> str:
        """Send a message to the customer, and get their reply.

        Args:
            message: What to say.
        """
        if not isinstance(message, str):
            return json.dumps({"error": "The message must be a string."})

        def say(episode: Episode) -> str:
            episode.say(message)
            return episode.message

        return await asyncio.wrap_future(self._thread.submit(self._move, say))

    async def get_reward(self) -> float:
        return await asyncio.wrap_future(self._thread.submit(self._settle))

    def _move(self, move: Callable[[Episode], str]) -> str:
        """TRL would show an exception to the model and carry on, so it is kept for `get_reward`."""
        assert self._rollout, "reset comes first"
        answer = OVER
        if not self._over:
            try:
                with self._rollout.moving() as episode:
                    answer = move(episode)
            except Exception as error:
                self._error = error
            if self._rollout.episode.ended_by:
                # TRL asks for the rewards one after another, so the judges start now.
                self._thread.submit(self._rollout.settle)
        return OVER if self._over else answer

    @property
    def _over(self) -> bool:
        return bool(self._error or (self._rollout and self._rollout.episode.ended_by))

    def _settle(self) -> float:
        rollout = self._rollout
        assert rollout, "reset comes first"
        if self._error:
            raise self._error
        if not self._over:
            rollout.episode.blame(AgentError("the rollout stopped before the conversation was over"))
        try:
            rollout.settle()
        finally:
            self.result = rollout.result
        return rollout.earned


def _method(schema: Json) -> Callable[..., str]:
    """A tool as a method, from which transformers reads the same schema back."""
    name, parameters = schema["name"], schema["parameters"]
    properties = parameters.get("properties", {})
    if name.startswith("_") or hasattr(_Environment, name):
        raise BenchError(f"a tool for TRL cannot be named {name}; rename it")
    for key in properties:
        if not key.isidentifier() or iskeyword(key) or key in ("self", "cls"):
            raise BenchError(
                f"TRL needs Python names for arguments, but the tool {name} has {key!r}; rename it"
            )

    def method(self: _Environment, /, **arguments: Any) -> str:
        # The arguments are not checked here, so that the tool answers bad ones as it does in a benchmark.
        return self._move(lambda episode: json.dumps(episode.call(name, arguments), ensure_ascii=False))

    hints = {key: _hint(one) for key, one in properties.items()}
    defaults = dict.fromkeys(parameters.get("required", ()), Parameter.empty)
    named = [
        Parameter(key, Parameter.KEYWORD_ONLY, default=defaults.get(key), annotation=hint)
        for key, hint in hints.items()
    ]
    described = [f"    {key}: {_prose(_description(key, parameters))}" for key in properties]
    method.__name__ = method.__qualname__ = name
    method.__doc__ = "\n".join([_prose(schema.get("description") or name), "", "Args:", *described])
    method.__annotations__ = hints
    vars(method)["__signature__"] = Signature([Parameter("self", Parameter.POSITIONAL_ONLY), *named])
    return method


def _hint(schema: Json) -> Any:
    if "enum" in schema:
        return Literal[tuple(schema["enum"])]
    if schema.get("type") == "array" and "items" in schema:
        return list[_hint(schema["items"])]  # type: ignore[misc]
    return _TYPES.get(str(schema.get("type")), Any)


def _description(key: str, parameters: Json) -> str:
    """With the argument's whole schema, where a type hint cannot carry it."""
    schema = dict(parameters["properties"][key])
    text: str = schema.pop("description", None) or key
    if schema.keys() <= {"type", "enum", "items"} and schema.get("items", {}).keys() <= {"type", "enum"}:
        return text
    if "$ref" in json.dumps(schema):
        schema["$defs"] = parameters.get("$defs", {})
    return f"{text} JSON Schema: {json.dumps(schema, ensure_ascii=False)}"


def _prose(text: str) -> str:
    """On one line, and with nothing that reads as the heading of a docstring's section."""
    return re.sub(r"(Args|Returns|Raises):", r"\1 :", " ".join(text.split()))
