"""Running a whole suite from Python, in any control mode, for one plain dict."""

from typing import Any

from pytest_statebench.bench.running import bench
from pytest_statebench.errors import unknown
from pytest_statebench.pull.suite import SuiteSource
from pytest_statebench.records.transcript import Json
from pytest_statebench.settings import Settings

OPTION_NAMES = (
    "protocol",
    "data",
    "split",
    "tasks",
    "num_runs",
    "num_workers",
    "timeout",
    "output_dir",
    "prices",
    "resume",
    "max_cost",
    "retry_attempts",
    "agent_version",
    "tools_url",
    "checks",
    "online",
    "cache",
    "replay",
)


def run_bench(
    suite: SuiteSource,
    agent: object = None,
    *,
    control_mode: str = "pull",
    submission: object = None,
    evidence_class: str | None = None,
    **options: Any,
) -> Json:
    """Play `agent` on every task of `suite`, and return `per_task` rows with their `aggregate`.

    `pull` takes a suite and a policy. `push` takes a domain's name and any agent. `artifact_in` takes a
    domain's name and, as `submission`, saved trajectories. `options` are the plugin's, with `num_runs` at 1.
    """
    return bench(
        suite, agent, checked_options(options), "", control_mode, submission, evidence_class
    ).document


def checked_options(options: Json) -> Settings:
    for name in options:
        if name not in OPTION_NAMES:
            raise unknown("option", name, OPTION_NAMES)
    return bench_settings(options, prefix="")


def bench_settings(options: Json, prefix: str) -> Settings:
    """No UX judge is paid unless trajectories are saved, because the dict has no place for its score."""
    given = {name: value for name, value in options.items() if value is not None}
    return Settings.parse({"num_runs": 1, "no_ux_score": "output_dir" not in given} | given, prefix)
