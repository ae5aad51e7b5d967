"""A customer played by a model."""

import json

from pytest_statebench.clients.llm import LLMClient
from pytest_statebench.clients.pool import PooledLLMClient
from pytest_statebench.data.domain import Domain
from pytest_statebench.data.folder import CUSTOMER_PROMPT
from pytest_statebench.records.task import Task
from pytest_statebench.records.transcript import Transcript

_ARGUMENT_CHARS_SHOWN = 200


class ModelCustomer:
    """Each request stands alone. The model never sees the summary, the requirements or a tool's result."""

    def __init__(self, client: LLMClient | PooledLLMClient, domain: Domain, task: Task) -> None:
        self._client = client
        self._system_prompt = _system_prompt(domain, task)

    def respond(self, conversation: Transcript) -> str:
        request = (
            f"The conversation so far:\n\n{_as_text(conversation)}\n\nWrite the customer's next message."
        )
        messages = [{"role": "system", "content": self._system_prompt}, {"role": "user", "content": request}]
        return self._client.complete_chat(messages).strip()


def _system_prompt(domain: Domain, task: Task) -> str:
    world, brief = domain.world, task.user_simulator
    database = world.database.load(domain.database(task), task.now)
    profile = world.customer_profile(database, task.user_id)
    role = (
        f"You play {world.customer_role}. Your opening message has been sent already. "
        "Where the rules for this task disagree with the base rules, the rules for this task win."
    )
    situation = [
        _section("Identity", [f"- {label}: {value}" for label, value in profile.items()]),
        _section("What you know", [f"- {fact}" for fact in world.known_info(database, task)]),
        _section("What you do not know", [f"- {fact}" for fact in brief.unknown_info]),
        _section("Task Context", [brief.user_sim_context]),
    ]
    base_rules = domain.prompt(CUSTOMER_PROMPT).strip()
    task_rules = _section(
        "Task-Specific Rules", [f"{n}. {rule}" for n, rule in enumerate(brief.task_rules, 1)]
    )
    # STATE-Bench's prompts get STATE-Bench's order. Ours lead with the fixed text, which providers can cache.
    middle = [*situation, base_rules] if domain.folder.upstream else [base_rules, *situation]
    return "\n\n".join(filter(None, [role, *middle, task_rules]))


def _section(title: str, lines: list[str]) -> str:
    return "\n".join([f"## {title}", *lines]) if lines else ""


def _as_text(conversation: Transcript) -> str:
    def message(item: dict[str, object]) -> str:
        return f"{'Customer' if item['role'] == 'user' else 'Agent'}: {item['content']}"

    blocks = []
    for item in conversation:
        calls = [
            f"[The agent used {call['name']} with {json.dumps(call['arguments'])[:_ARGUMENT_CHARS_SHOWN]}]"
            for call in item.get("tool_calls") or ()
        ]
        blocks.append("\n".join([*calls, message(item)]))
    return "\n\n".join(blocks)
