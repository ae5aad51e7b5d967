"""Each control mode as the same few things: some episodes, and a way to get the result of one."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from pytest_statebench.agents.base import BaseAgent
from pytest_statebench.agents.factory import ClassFactory, agent_factory
from pytest_statebench.errors import BenchError, unknown
from pytest_statebench.harness import Harness, provenance_of
from pytest_statebench.identity.agent import AgentSource
from pytest_statebench.protocols import default_protocol, open_protocol
from pytest_statebench.pull.harness import PullHarness
from pytest_statebench.pull.policies import load_policy
from pytest_statebench.pull.suite import SuiteSource
from pytest_statebench.records.provenance import Provenance
from pytest_statebench.records.result import Result
from pytest_statebench.results.rows import Slot
from pytest_statebench.settings import Settings


@dataclass(frozen=True)
class Lane:
    name: str
    provenance: Provenance
    split_ids: Sequence[str]
    slots: Sequence[Slot]
    blank: Callable[[str, int], Result]
    run: Callable[[str, int], Result]
    protocol_defaulted: bool
    """Nobody chose a protocol, and it fell to `offline`."""


def pull_lane(suite: SuiteSource, agent: object, settings: Settings) -> Lane:
    harness = PullHarness(settings, suite, load_policy(agent))
    return Lane(
        harness.suite.name,
        harness.provenance,
        harness.task_ids,
        planned(harness.task_ids, settings),
        harness.blank,
        harness.run,
        harness.protocol_defaulted,
    )


def push_lane(domain: str, agent: object, settings: Settings) -> Lane:
    protocol = open_protocol(settings.protocol or default_protocol(), domain, settings.data)
    agent = agent.get("type") if isinstance(agent, Mapping) else agent
    if isinstance(agent, str) and agent.strip():
        agents = agent_factory(settings.model_copy(update={"agent_class": agent.strip()}), protocol.domain)
    elif isinstance(agent, type) and issubclass(agent, BaseAgent):
        agents = ClassFactory(agent, settings, protocol.domain)
    else:
        raise BenchError(
            "control_mode='push' needs a subclass of BaseAgent, its name, reference or noop; "
            "a policy goes with control_mode='pull'"
        )
    source = AgentSource(agents.definitions)
    provenance = provenance_of(protocol, settings, **agents.identity, sources=source.known)
    harness = Harness(settings, protocol, agents, source, provenance)
    harness.output_dir = settings.output_dir
    split_ids = protocol.domain.task_ids(settings.chosen_split)
    slots = planned(split_ids, settings)
    harness.validate(list(settings.tasks or split_ids))
    return Lane(
        protocol.domain.name,
        harness.provenance,
        split_ids,
        slots,
        harness.blank,
        lambda task_id, run: harness.run(protocol.domain.task(task_id), run),
        protocol.name == "offline" and not settings.protocol,
    )


def planned(split_ids: Sequence[str], settings: Settings) -> list[Slot]:
    for task_id in settings.tasks:
        if task_id not in split_ids:
            raise unknown("task", task_id, split_ids)
    if not split_ids:
        raise BenchError(f"the {settings.chosen_split} split has no tasks")
    return [Slot(task_id, run) for run in settings.runs for task_id in settings.tasks or split_ids]
