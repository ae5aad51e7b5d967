"""`statebench doctor`"""

import argparse
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial

from pytest_statebench.agents.factory import CONTROLS, default_agent
from pytest_statebench.agents.loader import load_root_agent_class
from pytest_statebench.cli.common import say
from pytest_statebench.clients.build import connect
from pytest_statebench.clients.config import read_config
from pytest_statebench.clients.llm import LLMClient
from pytest_statebench.clients.pool import PooledLLMClient
from pytest_statebench.data.domain import load_domain
from pytest_statebench.data.lock import check_lock
from pytest_statebench.domains import expand
from pytest_statebench.episodes.faults import describe
from pytest_statebench.episodes.timing import TimedThread
from pytest_statebench.errors import BenchError, ExitStatus
from pytest_statebench.lanes.conversations import AgentConversations
from pytest_statebench.results.prices import Prices
from pytest_statebench.results.summary import describe_setup
from pytest_statebench.settings import OPTIONS, Settings

_SECONDS_PER_CALL = 120
_TOKEN_CAP = 2048  # Room for a reasoning model to think before its one word.
_PING = "Reply with the word ok."
_TOOL = {
    "type": "function",
    "name": "ping",
    "description": "Unused.",
    "parameters": {"type": "object", "properties": {}},
}

Probe = tuple[str, Callable[[], str]]


def configure(parser: argparse.ArgumentParser) -> None:
    for option in OPTIONS:
        if option.name.startswith(
            ("domain", "protocol", "data", "split", "agent-", "learn", "score-", "prices")
        ):
            parser.add_argument(f"--{option.name}", dest=option.field, **option.argparse_keywords)
    parser.set_defaults(domain="all")


def run(args: argparse.Namespace) -> int:
    settings = Settings.parse({option.field: getattr(args, option.field, None) for option in OPTIONS})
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

    yield "agent class", partial(_agent_class, settings)
    for name in expand(settings.domain):
        yield f"{name} data and lock", partial(data, name)
        if name in sound:  # Or the set-up would only list the same faults again.
            yield f"{name} set-up", partial(set_up, name)
    if benchmarks:
        yield from _model_checks(benchmarks[0])


def _agent_class(settings: Settings) -> str:
    name = settings.agent_class or default_agent(settings)
    return name if name in CONTROLS else load_root_agent_class(name).__name__


def _data(name: str, settings: Settings) -> str:
    domain = load_domain(name, settings.data)
    task_ids = domain.task_ids("all")
    if not domain.folder.upstream:  # For STATE-Bench's tasks the protocol decides whose world counts.
        domain.validate(task_ids)
    return f"{len(task_ids)} tasks, lock {check_lock(domain).digest[:12]}"


def _model_checks(benchmark: AgentConversations) -> Iterator[Probe]:
    settings, setup = benchmark.settings, benchmark.provenance.setup
    prices = Prices(settings.prices)
    if setup.agent_client:
        yield "agent model", lambda: f"not called: {setup.agent_client} is a client of your own"
    elif setup.agent_model:
        config = read_config(
            "AGENT", provider=settings.agent_provider, api_key_var=settings.agent_api_key_var
        )
        for client in _members(connect(config)):
            step = partial(client.complete_with_tools, instructions=_PING, input=_PING, tools=[_TOOL])
            yield (
                "agent model",
                partial(_call, partial(step, reasoning_effort=setup.agent_reasoning_level), prices),
            )
    for client in _members(connect(read_config("EVAL"))) if setup.protocol != "offline" else ():
        chat = partial(client.complete_chat, [{"role": "user", "content": _PING}], _TOKEN_CAP)
        yield "customer model", partial(_call, chat, prices)
        ask = partial(client.complete_json, 'Reply with the JSON {"ok": true}.', max_tokens=_TOKEN_CAP)
        yield (
            "judge model",
            partial(_call, partial(ask, reasoning_effort=setup.judge_reasoning_effort), prices),
        )


def _members(client: LLMClient | PooledLLMClient) -> list[LLMClient]:
    """A pool would route round the very deployment that is broken."""
    return list(client.clients) if isinstance(client, PooledLLMClient) else [client]


def _call(request: Callable[[], object], prices: Prices) -> str:
    with closing(TimedThread("judge", _SECONDS_PER_CALL)) as thread:
        thread.run(request)
    call = thread.meter.calls[-1]
    price = "priced" if prices.of_call(call) is not None else "price unknown"
    return f"{call.deployment} answered as {call.model} ({price})"
