"""A model for `ModelServer` that plays the bundled tasks' known solutions, from a request with the whole history."""

import functools

import pytest_statebench as sb
from pytest_statebench.agents.controls import reference_step, script_of

from support.server import calls, say

MODEL = "gpt-5.1"
CALL_COST = (80 * 1.25 + 20 * 0.125 + 10 * 10) / 1e6
"""Of the test server's usual tokens, at that model's list price."""


@functools.cache
def tasks(domain="customer_support"):
    found = sb.load_domain(domain)
    return [found.task(task_id) for task_id in found.task_ids("test")]


def some_tasks(count):
    """As the tasks option takes them."""
    return ",".join(task.task_id for task in tasks()[:count])


def next_step(system_prompt, transcript):
    """The reference's step. This turn's calls so far are `tool_calls` of assistant items after the last message."""
    opening = transcript[0]["content"]
    task = next(task for task in tasks() if task.opening_message in opening and task.user_id in system_prompt)
    return reference_step(script_of(task), transcript)


def solve(request):
    """Answers Chat Completions and the Responses API alike."""
    items = request.body.get("messages") or request.body["input"]
    prompts = [_text(item) for item in items if item.get("role") in ("system", "developer")]
    transcript = [
        {"role": "user", "content": _text(item)} if is_user else {"role": "assistant", "tool_calls": [item]}
        for item in items
        if (is_user := item.get("role") == "user")
        or item.get("role") == "tool"
        or item.get("type") == "function_call_output"
    ]
    step = next_step(" ".join([request.body.get("instructions") or "", *prompts]), transcript)
    return (
        calls(*((one.name, one.arguments) for one in step.tool_calls)) if step.tool_calls else say(step.text)
    )


def _text(item):
    content = item["content"]
    return content if isinstance(content, str) else "".join(part["text"] for part in content)
