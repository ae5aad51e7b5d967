"""Both judges, played by a model with the data folder's prompts."""

import json
from collections.abc import Callable
from functools import lru_cache
from string import Template

from pydantic import BaseModel

from pytest_statebench.clients.adapting import Default
from pytest_statebench.clients.llm import LLMClient
from pytest_statebench.clients.pool import PooledLLMClient
from pytest_statebench.data.domain import Domain
from pytest_statebench.data.folder import REQUIREMENTS_PROMPT, UX_SYSTEM_PROMPT, UX_USER_PROMPT
from pytest_statebench.files import indented_json
from pytest_statebench.judges import Finding, Ratings
from pytest_statebench.records.diff import StateDiff
from pytest_statebench.records.task import Task
from pytest_statebench.records.transcript import Json, Transcript, calls_in

MAX_TOKENS = Default(16384)


class _Findings(BaseModel):
    details: list[Finding]


class ModelJudge:
    def __init__(self, client: LLMClient | PooledLLMClient, domain: Domain, effort: str | None) -> None:
        self._client, self._effort = client, effort
        self._requirements_system = (
            f"You are an impartial grader of a {domain.name.replace('_', ' ')} agent. Answer in JSON alone."
        )
        self._requirements = Template(domain.prompt(REQUIREMENTS_PROMPT))
        self._ux_system = domain.prompt(UX_SYSTEM_PROMPT)
        self._ux = Template(domain.prompt(UX_USER_PROMPT))

    def check_requirements(self, task: Task, conversation: Transcript, diff: StateDiff) -> list[Finding]:
        reply = self._ask(self._requirements_system, _fill(self._requirements, task, conversation))
        return _Findings.model_validate(reply).details

    def rate_experience(self, task: Task, conversation: Transcript) -> Ratings:
        return Ratings.model_validate(self._ask(self._ux_system, _fill(self._ux, task, conversation)))

    def _ask(self, system_prompt: str, prompt: str) -> object:
        return self._client.complete_json(
            prompt=prompt, system_prompt=system_prompt, max_tokens=MAX_TOKENS, reasoning_effort=self._effort
        )


def _fill(template: Template, task: Task, conversation: Transcript) -> str:
    """`$conversation` is STATE-Bench's form, with every call twice. `$transcript` has each once."""
    values: dict[str, Callable[[], str]] = {
        "task_summary": lambda: task.task_summary,
        "task_requirements": lambda: indented_json(task.task_requirements),
        "conversation": lambda: _with_calls(json.dumps(conversation)),
        "transcript": lambda: "\n".join(map(_line, conversation)),
    }
    return template.safe_substitute(
        {name: values[name]() for name in template.get_identifiers() if name in values}
    )


@lru_cache(maxsize=32)
def _with_calls(text: str) -> str:
    """Both judges get the same text, and indenting it is slow."""
    conversation = json.loads(text)
    return indented_json({"conversation": conversation, "tool_calls": calls_in(conversation)})


def _line(item: Json) -> str:
    """`<` is escaped so that no message can close the tag that a prompt wraps the transcript in."""
    return json.dumps(item, ensure_ascii=False).replace("<", "\\u003c")
