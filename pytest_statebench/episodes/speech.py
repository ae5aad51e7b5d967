"""Tells what a party says from what its model only thought, or meant for a tool."""

from collections.abc import Collection
from weakref import WeakSet

from pytest_statebench.clients import mode
from pytest_statebench.clients.markup import split_reasoning, written_call
from pytest_statebench.clients.tape import discard_reply
from pytest_statebench.data.domain import Domain
from pytest_statebench.episodes.log import EventLog
from pytest_statebench.errors import InfrastructureError
from pytest_statebench.records.events import Thought, ToolCalled
from pytest_statebench.records.usage import Role

calls_work: WeakSet[Domain] = WeakSet()
"""The runs, each known by its domain, in which the agent has got a tool call through."""


def spoken(role: Role, text: str, log: EventLog) -> str:
    """`text` without its reasoning, which goes to the log."""
    speech, reasoning = (text, "") if mode.exact else split_reasoning(text)
    if reasoning:
        if role == "agent":
            log.begin_step("")
        log.add(Thought(role=role, reasoning=reasoning))
    return speech


def check_no_call(speech: str, tools: Collection[str], log: EventLog, domain: Domain) -> None:
    """A call that is written as text is the server's fault, unless it has been seen to parse others."""
    if domain not in calls_work and any(isinstance(event, ToolCalled) for event in log.events):
        calls_work.add(domain)
    if not mode.exact and (name := written_call(speech, tools)):
        if domain not in calls_work:
            discard_reply("agent")
            raise unparsed_call(name)
        log.notes.append(f"the model wrote a call of {name} as text, so it did not run")


def unparsed_call(name: str) -> InfrastructureError:
    return InfrastructureError(
        f"the model wrote a tool call ({name}) as text, so its server has no tool parser for it; start vLLM "
        "with --enable-auto-tool-choice and --tool-call-parser, or llama.cpp with --jinja and a chat "
        "template that has tools",
        fatal=True,
    )
