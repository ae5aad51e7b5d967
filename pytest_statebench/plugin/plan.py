"""What every process of a run works out from the options, before any model is called."""

from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType

import pytest

from pytest_statebench.agents.factory import default_agent
from pytest_statebench.agents.targets import find_target
from pytest_statebench.clients.recording import recording_for
from pytest_statebench.data.domain import load_domain
from pytest_statebench.data.lock import check_lock
from pytest_statebench.domains import expand
from pytest_statebench.errors import BenchError
from pytest_statebench.identity.files import source_file
from pytest_statebench.lanes.base import Benchmark, check_tasks_known
from pytest_statebench.lanes.online import conversations_for
from pytest_statebench.settings import OPTIONS, Option, Settings

PREFIX = "--statebench-"
REROLLING_OPTIONS = {"lf": "--lf", "stepwise": "--sw"}


@dataclass
class RunPlan:
    settings: Settings
    overridden: dict[str, str]
    """The fixtures of ours that the user defines too, and where."""
    dry: bool
    """pytest only collects, or only sets up: no model need be configured, and no result is touched."""
    split_ids: dict[str, list[str]] = field(default_factory=dict)
    """By domain or suite, each of which is a module of items."""
    benchmarks: dict[str, Benchmark] = field(default_factory=dict)

    def task_ids(self, name: str) -> list[str]:
        return [task_id for task_id in self.split_ids[name] if task_id in (self.settings.tasks or [task_id])]


PLAN = pytest.StashKey[RunPlan]()


def make_plan(config: pytest.Config, overridden: dict[str, str], *, validate: bool = True) -> RunPlan:
    settings, files = _read_settings(config), _plugin_files(config)
    dry = any(
        config.getoption(name, False) for name in ("collectonly", "setuponly", "setupplan", "showfixtures")
    )
    plan, held = RunPlan(settings, overridden, dry), ExitStack()
    config.add_cleanup(held.close)
    held.enter_context(recording_for(settings))
    _refuse_conflicts(config, plan)
    benchmarks: list[Benchmark] = [_suite(settings, files)] if settings.suite else []
    for name in expand(settings.domain):
        if dry:
            _check_without_models(plan, name)
            continue
        benchmarks.append(
            conversations := conversations_for(settings).assemble(settings, name, overridden, files)
        )
        if validate:
            conversations.validate()
    plan.benchmarks = {benchmark.name: benchmark for benchmark in benchmarks}
    plan.split_ids |= {benchmark.name: list(benchmark.split_ids) for benchmark in benchmarks}
    check_tasks_known(settings, plan.split_ids.values())
    return plan


def refuse_default_agent(settings: Settings) -> None:
    """A missing CI secret must not turn a build green."""
    fell = not settings.agent and default_agent(settings) == "reference"
    if fell and (settings.gated or settings.agent_model_name):
        what = "a gate" if settings.gated else f"{PREFIX}agent-model-name"
        raise BenchError(
            f"{what} needs an agent, but no STATE_BENCH_AGENT_* variable is set, so the run fell to `reference`. "
            f"Set the variables, or name one with {PREFIX}agent"
        )


def option_values(config: pytest.Config, options: Iterable[Option]) -> dict[str, object]:
    """From the command line, or else the ini file."""
    values = {}
    for option in options:
        values[option.field] = config.getoption(option.dest)
        if values[option.field] is None:
            try:
                values[option.field] = config.getini(option.dest)
            except (TypeError, ValueError) as error:
                raise BenchError(f"{config.inipath}: {option.dest}: {error}") from None
    return values


def _read_settings(config: pytest.Config) -> Settings:
    values = option_values(config, OPTIONS)
    # A lane or a recording that is named on the command line replaces the ini file's.
    for given, other in (("domain", "suite"), ("suite", "domain"), ("cache", "replay"), ("replay", "cache")):
        if config.getoption(f"statebench_{given}") and config.getoption(f"statebench_{other}") is None:
            values[other] = None
    return Settings.parse(values, PREFIX)


def _plugin_files(config: pytest.Config) -> list[Path]:
    """The plugins, and the conftest.py files that apply. Which others load depends on the arguments."""
    here = config.invocation_params.dir.resolve()
    modules = (plugin for plugin in config.pluginmanager.get_plugins() if isinstance(plugin, ModuleType))
    files = filter(None, map(source_file, modules))
    return [file for file in files if file.name != "conftest.py" or here.is_relative_to(file.parent)]


def _refuse_conflicts(config: pytest.Config, plan: RunPlan) -> None:
    settings = plan.settings
    if config.getoption("dist", "no") == "each":
        raise BenchError(f"--dist=each would play episodes twice and keep one; use {PREFIX}num-runs instead")
    if settings.online and config.getoption("dist", "no") != "no" and config.getoption("tx", None):
        raise BenchError(f"{PREFIX}online plays one episode at a time, as each builds on the last; drop -n")
    if settings.tools_url and len(config.getoption("tx", None) or ()) > 1:
        from pytest_statebench.agents.remote.tool_server import Address

        if Address.parse(settings.tools_url).port:
            raise BenchError(
                f"several processes cannot share the port in {PREFIX}tools-url; leave it out, so that each "
                f"takes a free one, or use {PREFIX}num-workers in place of -n"
            )
    for name, flag in REROLLING_OPTIONS.items():
        if settings.gated and config.getoption(name, False):
            raise BenchError(f"a gate cannot go with {flag}, which re-rolls only the failures; drop one")
    if settings.suite and settings.gated and not settings.policy:
        raise BenchError(
            f"a gate needs a policy, but the run fell to `reference`; name one with {PREFIX}policy"
        )
    if settings.domain and "statebench_agent" not in plan.overridden:
        refuse_default_agent(settings)
    if (
        settings.domain
        and settings.retry_attempts > 1
        and plan.overridden.keys() & {"statebench_agent", "statebench_env"}
    ):
        raise BenchError(f"{PREFIX}retry-attempts needs a new agent and env, but a fixture gives only one")


def _check_without_models(plan: RunPlan, name: str) -> None:
    settings = plan.settings
    domain = load_domain(name, settings.data)
    plan.split_ids[domain.name] = domain.task_ids(settings.chosen_split)
    check_lock(domain)
    domain.validate(plan.task_ids(domain.name))
    if settings.agent:
        find_target(settings.agent)


def _suite(settings: Settings, files: list[Path]) -> Benchmark:
    from pytest_statebench.pull.benchmark import SuiteBenchmark
    from pytest_statebench.pull.policies import load_policy

    # The policy comes first, because its module may register the suite's environments.
    policy = load_policy(settings.policy or "reference")
    if policy.problem:
        raise BenchError(policy.problem)
    return SuiteBenchmark(settings, str(settings.suite), policy, files)
