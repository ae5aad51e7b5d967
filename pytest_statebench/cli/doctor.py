"""`statebench doctor`"""

import argparse
from collections.abc import Callable, Iterator
from contextlib import closing
from copy import copy
from functools import partial

from pydantic import ValidationError

from pytest_statebench.agents.factory import CONTROLS, default_agent
from pytest_statebench.agents.targets import find_target
from pytest_statebench.cli.common import say
from pytest_statebench.clients.build import connect
from pytest_statebench.clients.config import read_config
from pytest_statebench.clients.llm import LLMClient
from pytest_statebench.clients.markup import written_call
from pytest_statebench.clients.pool import PooledLLMClient
from pytest_statebench.data.domain import load_domain
from pytest_statebench.data.lock import check_lock
from pytest_statebench.domains import expand
from pytest_statebench.episodes.episode import Ended
from pytest_statebench.episodes.faults import describe
from pytest_statebench.episodes.speech import unparsed_call
from pytest_statebench.episodes.timing import TimedThread
from pytest_statebench.errors import BenchError, ExitStatus, InfrastructureError
from pytest_statebench.judges import Judge, UnusableReply
from pytest_statebench.lanes.base import Given
from pytest_statebench.lanes.conversations import AgentConversations
from pytest_statebench.protocols.live import Live
from pytest_statebench.records.diff import StateDiff
from pytest_statebench.records.events import Adapted, Event
from pytest_statebench.records.result import Ending
from pytest_statebench.records.task import Task
from pytest_statebench.records.transcript import Transcript, assistant_item, user_item
from pytest_statebench.records.usage import Role
from pytest_statebench.results.prices import Prices
from pytest_statebench.results.rows import Slot
from pytest_statebench.results.summary import describe_setup
from pytest_statebench.settings import OPTIONS, Settings

_SECONDS_PER_CALL = 120
_INSTRUCTIONS = "You work for a shop. Look an order up with your tool before you say anything about it."
_TOOL = {
    "type": "function",
    "name": "get_order",
    "description": "Look up an order.",
    "parameters": {
        "type": "object",
        "properties": {"order_id": {"type": "string"}},
        "required": ["order_id"],
    },
}

Probe = tuple[str, Callable[[], str]]


def configure(parser: argparse.ArgumentParser) -> None:
    for option in OPTIONS:
        if option.name.startswith(
            ("domain", "protocol", "data", "split", "agent", "tools-", "learn", "score-", "prices")
        ):
            parser.add_argument(*option.flags(), dest=option.field, **option.argparse_keywords)
    parser.set_defaults(domain="all")


def run(args: argparse.Namespace) -> int:
    given = {option.field: getattr(args, option.field, None) for option in OPTIONS}
    settings = Settings.parse(given | {"timeout": _SECONDS_PER_CALL})
    status = ExitStatus.OK
    for label, check in _checks(settings):
        try:
            say([f"ok    {label}: {check()}"])
        except Exception as error:
            is_setup = isinstance(error, BenchError)
            say([f"FAIL  {label}: {error if is_setup else describe('harness', error).message}"])
            status = status or (ExitStatus.USAGE_ERROR if is_setup else ExitStatus.INCONCLUSIVE)
    return status


def _checks(settings: Settings) -> Iterator[Probe]:
    benchmarks: list[AgentConversations] = []
    sound: set[str] = set()

    def data(name: str) -> str:
        found = _data(name, settings)
        sound.add(name)
        return found

    def set_up(name: str) -> str:
        benchmark = AgentConversations.assemble(settings, name)
        benchmark.validate()
        benchmarks.append(benchmark)
        return "; ".join(describe_setup(benchmark.provenance))

    yield "agent", partial(_agent, settings)
    for name in expand(settings.domain):
        yield f"{name} data and lock", partial(data, name)
        if name in sound:  # Or the set-up would only list the same faults again.
            yield f"{name} set-up", partial(set_up, name)
    if benchmarks:
        yield from _model_checks(benchmarks[0])


def _agent(settings: Settings) -> str:
    agent, name, _ = find_target(settings.agent or default_agent(settings))
    return name or getattr(agent, "__name__", str(agent) if agent in CONTROLS else "a service")


def _data(name: str, settings: Settings) -> str:
    domain = load_domain(name, settings.data)
    task_ids = domain.task_ids("all")
    if not domain.folder.upstream:  # For STATE-Bench's tasks the protocol decides whose world counts.
        domain.validate(task_ids)
    return f"{len(task_ids)} tasks, lock {check_lock(domain).digest[:12]}"


def _model_checks(benchmark: AgentConversations) -> Iterator[Probe]:
    settings, setup = benchmark.settings, benchmark.provenance.setup
    prices, task = Prices(settings.prices), benchmark.domain.task(benchmark.task_ids[0])
    if not (benchmark.agents.client or setup.agent in CONTROLS):
        yield "agent's first turn", partial(_first_turn, benchmark, task, prices)
    elif setup.agent_client:
        yield "agent model", lambda: f"not called: {setup.agent_client} is a client of your own"
    elif setup.agent_model:
        config = read_config(
            "AGENT", provider=settings.agent_provider, api_key_var=settings.agent_api_key_var
        )
        tools = ["get_order", *benchmark.domain.environment(task).tool_handlers]
        for client in _members(connect(config)):
            steps = partial(_two_steps, client, setup.agent_reasoning_level, tools)
            yield "agent model", partial(_exchange, "agent", steps, prices)
    if isinstance(benchmark.protocol, Live):
        talk = [user_item(task.opening_message), assistant_item("Could you tell me more?", [])]
        for client in _members(benchmark.protocol.client):
            protocol = copy(benchmark.protocol)
            protocol.client = client
            line = partial(protocol.simulator(task).respond, talk)
            yield "customer model", partial(_exchange, "simulator", line, prices)
            verdict = partial(_verdict, protocol.judge(), task, talk)
            yield "judge model", partial(_exchange, "judge", verdict, prices)


class _Leaving:
    def respond(self, conversation: Transcript) -> str:
        raise Ended(Ending.CUSTOMER_DONE)


def _first_turn(benchmark: AgentConversations, task: Task, prices: Prices) -> str:
    """For an agent that brings its own model, which we can only try by playing."""
    result = benchmark.play(Slot(task.task_id, 1), Given(simulator=_Leaving()))
    if result.fault:
        raise InfrastructureError(result.fault.message)
    spend = prices.applied_to(result).usage["agent"]
    cost = "cost unknown" if spend.cost_usd is None else f"${spend.cost_usd:.4f}"
    return f"{result.tool_calls} tool call(s), {len(spend.calls)} model call(s) reported, {cost}"


def _two_steps(client: LLMClient, effort: str | None, tools: list[str]) -> None:
    """A tool call, and the step after it."""
    step = partial(
        client.complete_with_tools, instructions=_INSTRUCTIONS, tools=[_TOOL], reasoning_effort=effort
    )
    first = step(input=[user_item("Where is my order ORD-1?")])
    calls = [item for item in first.output if item.type == "function_call"]
    if not calls and (name := written_call(first.output_text, tools)):
        raise unparsed_call(name)
    if not calls:
        raise InfrastructureError(
            f"{client.deployment} was told to call a tool and did not; check that the server's chat template "
            "shows tools to the model, or choose a model that can call them"
        )
    answer = {"type": "function_call_output", "output": '{"status": "shipped"}'}
    step(input=[answer | {"call_id": call.call_id} for call in calls], previous_response_id=first.id)


def _verdict(judge: Judge, task: Task, talk: Transcript) -> None:
    try:
        if not task.task_requirements:
            judge.rate_experience(task, talk)
            return
        judged = sorted(finding.id for finding in judge.check_requirements(task, talk, StateDiff()))
    except (ValidationError, UnusableReply):
        judged = None
    if judged != sorted(task.requirement_ids):
        raise InfrastructureError("its JSON is not the verdict that was asked for; choose a stronger model")


def _members(client: LLMClient | PooledLLMClient) -> list[LLMClient]:
    """A pool would route round the very deployment that is broken."""
    return list(client.clients) if isinstance(client, PooledLLMClient) else [client]


def _exchange(role: Role, play: Callable[[], object], prices: Prices) -> str:
    events: list[Event] = []
    with closing(TimedThread(role, _SECONDS_PER_CALL, events.append)) as thread:
        thread.run(play)
    call = thread.meter.calls[-1]
    price = "priced" if prices.of_call(call) is not None else "price unknown"
    found = [*(event.change for event in events if isinstance(event, Adapted)), *sorted(thread.meter.notes)]
    return "; ".join([f"{call.deployment} answered as {call.model} ({price})", *found])
