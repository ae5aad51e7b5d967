"""What every process of a run works out from the options, before any model is called."""

from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

import pytest

from pytest_statebench.agents.factory import CONTROLS, default_agent
from pytest_statebench.agents.loader import load_root_agent_class
from pytest_statebench.data.domain import Domain, load_domain
from pytest_statebench.data.lock import check_lock
from pytest_statebench.domains import expand
from pytest_statebench.errors import BenchError, unknown
from pytest_statebench.harness import Harness
from pytest_statebench.identity.files import source_file
from pytest_statebench.options import OPTIONS
from pytest_statebench.plugin.job import Host, Job
from pytest_statebench.protocols import default_protocol, fell_to_offline
from pytest_statebench.records.result import Result
from pytest_statebench.results.rows import Slot
from pytest_statebench.settings import Settings

if TYPE_CHECKING:
    from pytest_statebench.pull.harness import PullHarness

PREFIX = "--statebench-"
_REROLLING_OPTIONS = {"lf": "--lf", "stepwise": "--sw"}


@dataclass
class Part:
    """One domain, or one pull suite: a module of items and a results folder."""

    name: str
    task_ids: list[str]
    split_ids: list[str]
    harness: "Harness | PullHarness | None"
    """None in a dry run."""

    def blank(self, slot: Slot) -> Result:
        assert self.harness
        return self.harness.blank(*slot)


@dataclass
class Run:
    settings: Settings
    parts: dict[str, Part]
    overridden: dict[str, str]
    """The fixtures of ours that the user defines too, and where."""
    dry: bool
    """pytest only collects, or only sets up: no episode runs and no result is touched."""
    host: Host | None = None
    jobs: set[Job] = field(default_factory=set)
    """Those that this process has under way."""
    aborted: bool = False

    def abort(self) -> None:
        self.aborted = True
        for job in self.jobs.copy():
            job.abort()


RUN = pytest.StashKey[Run]()


def prepare_run(config: pytest.Config, overridden: dict[str, str], *, validate: bool = True) -> Run:
    settings = _read_settings(config)
    dry = any(
        config.getoption(name, False) for name in ("collectonly", "setuponly", "setupplan", "showfixtures")
    )
    _refuse_conflicts(config, settings)
    files = _plugin_files(config)
    if settings.suite:
        parts = [_suite_part(settings, files)]
    else:
        refuse_fallbacks(settings, own_agent="statebench_agent" in overridden)
        if settings.retry_attempts > 1 and overridden.keys() & {"statebench_agent", "statebench_env"}:
            raise BenchError(
                f"{PREFIX}retry-attempts needs a new agent and env, but a fixture gives only one"
            )
        parts = [
            _domain_part(settings, name, overridden, files, dry, validate) for name in expand(settings.domain)
        ]
    known = [task_id for part in parts for task_id in part.split_ids]
    for task_id in settings.tasks:
        if task_id not in known:
            raise unknown(f"{settings.split} task" if settings.split else "task", task_id, known)
    return Run(settings, {part.name: part for part in parts}, overridden, dry)


def _read_settings(config: pytest.Config) -> Settings:
    values = {}
    for option in OPTIONS:
        values[option.field] = config.getoption(option.dest)
        if values[option.field] is None:
            try:
                values[option.field] = config.getini(option.dest)
            except (TypeError, ValueError) as error:
                raise BenchError(f"{config.inipath}: {option.dest}: {error}") from None
    # A lane that is named on the command line replaces the ini file's.
    for given, other in (("domain", "suite"), ("suite", "domain")):
        if config.getoption(f"statebench_{given}") and config.getoption(f"statebench_{other}") is None:
            values[other] = None
    return Settings.parse(values, PREFIX)


def _plugin_files(config: pytest.Config) -> list[Path]:
    """The plugins, and the conftest.py files that apply. Which others load depends on the arguments."""
    here = config.invocation_params.dir.resolve()
    modules = (plugin for plugin in config.pluginmanager.get_plugins() if isinstance(plugin, ModuleType))
    files = filter(None, map(source_file, modules))
    return [file for file in files if file.name != "conftest.py" or here.is_relative_to(file.parent)]


def _refuse_conflicts(config: pytest.Config, settings: Settings) -> None:
    dist = config.getoption("dist", "no")
    if settings.num_workers > 1 and dist != "no":
        raise BenchError(
            f"{PREFIX}num-workers runs threads in one process, and -n runs processes; choose one, or pass -n 0"
        )
    if dist == "each":
        raise BenchError(f"--dist=each would play episodes twice and keep one; use {PREFIX}num-runs instead")
    for name, flag in _REROLLING_OPTIONS.items():
        if settings.gated and config.getoption(name, False):
            raise BenchError(f"a gate cannot go with {flag}, which re-rolls only the failures; drop one")


def refuse_fallbacks(settings: Settings, *, own_agent: bool) -> None:
    """A missing CI secret must not turn a build green."""
    agent = "statebench_agent" if own_agent else settings.agent_class or default_agent(settings)
    if agent == "reference" and not settings.agent_class and (settings.gated or settings.agent_model_name):
        what = "a gate" if settings.gated else f"{PREFIX}agent-model-name"
        raise BenchError(
            f"{what} needs an agent, but no STATE_BENCH_AGENT_* variable is set, so the run fell to `reference`. "
            f"Set the variables, or name one with {PREFIX}agent-class"
        )
    if settings.gated and not settings.protocol and default_protocol() == "offline" and agent not in CONTROLS:
        raise fell_to_offline(PREFIX)


def _domain_part(
    settings: Settings, name: str, overridden: dict[str, str], files: list[Path], dry: bool, validate: bool
) -> Part:
    harness = None if dry else Harness.assemble(settings, name, tuple(sorted(overridden)), files)
    domain = harness.domain if harness else load_domain(name, settings.data)
    split_ids = domain.task_ids(settings.chosen_split)
    if not split_ids:
        raise BenchError(f"the {settings.chosen_split} split of {domain.name} has no tasks")
    task_ids = _named(settings, split_ids)
    if not harness:
        _check_without_models(settings, domain, task_ids)
    elif validate:
        harness.validate(task_ids)
    return Part(domain.name, task_ids, split_ids, harness)


def _check_without_models(settings: Settings, domain: Domain, task_ids: list[str]) -> None:
    check_lock(domain)
    domain.validate(task_ids)
    if settings.agent_class and settings.agent_class not in CONTROLS:
        load_root_agent_class(settings.agent_class)


def _suite_part(settings: Settings, files: list[Path]) -> Part:
    from pytest_statebench.pull.harness import PullHarness

    if settings.gated and not settings.policy:
        raise BenchError(
            f"a gate needs a policy, but the run fell to `reference`; name one with {PREFIX}policy"
        )
    harness = PullHarness.assemble(settings, files)
    if settings.gated and harness.protocol_defaulted and settings.policy not in CONTROLS:
        raise fell_to_offline(PREFIX)
    return Part(
        harness.provenance.setup.domain, _named(settings, harness.task_ids), harness.task_ids, harness
    )


def _named(settings: Settings, task_ids: list[str]) -> list[str]:
    return [task_id for task_id in task_ids if not settings.tasks or task_id in settings.tasks]
