"""A project that release 0.1 worked in: its locks, task sets and results go on serving.

That release wrote every lock and result in project_0_1/. Never edit a file there, the code included, since
results hold its digest. generated/ is seed 7's set, cut down to six tasks and locked again by that release.
"""

import shutil
from pathlib import Path

import pytest

from support.saved import edit
from support.shop import Model

OFFLINE = {"protocol": "offline", "agent_class": "reference"}
OWN = OFFLINE | {"domain": "bank:WORLD", "agent_class": "Teller"}
TRAVEL = [
    "005-change_flight",
    "007-add_bags",
    "008-delayed_flight",
    "009-change_flight",
    "021-change_flights",
    "022-change_flight",
]
CUT_SHORT = {
    "own_agent": OWN,
    "bundled_reference": OFFLINE | {"domain": "travel", "tasks": ",".join(TRAVEL)},
    "generated_reference": OFFLINE | {"domain": "shopping_assistant", "data": "generated"},
    "built_in_agent": {"domain": "customer_support", "data": "shop"},
}
"""By folder, the options of a run that Ctrl-C stopped after the first of six episodes."""


@pytest.fixture(autouse=True)
def _copied(project):
    shutil.copytree(Path(__file__).with_name("project_0_1"), project.path, dirs_exist_ok=True)


@pytest.mark.parametrize("folder", CUT_SHORT)
def test_a_run_cut_short_is_verified_resumed_reported_and_gated_on(project, folder):
    options = CUT_SHORT[folder] | {"num_runs": 1}
    source = [f"--{name}={options[name]}" for name in ("domain", "data") if name in options]
    if "protocol" not in options:
        project.serve(Model())
    verified = project.statebench("verify", folder, *source)
    verified.stdout.fnmatch_lines([f"{folder}: verified", "*1 episodes*", "  partial*"])
    [kept] = project.trajectories(folder)

    assert project.pytest(**options, output_dir=folder, resume=True).ret == 0
    first, *_ = project.trajectories(folder)
    assert (first["started_at"], first["conversation"]) == (kept["started_at"], kept["conversation"])
    verified = project.statebench("verify", folder, *source)
    verified.stdout.fnmatch_lines([f"{folder}: verified", "*6 episodes (6 scored, 0 void), pass@1 100.0%"])
    project.statebench("report", folder, *source, "--markdown").stdout.fnmatch_lines(["*pass@1*100.0%*"])
    assert project.pytest(**options, output_dir="new", baseline=folder).ret == 0


def test_an_own_domains_lock_holds_and_its_results_are_a_baseline(project):
    assert project.statebench("verify", "own_domain", "--domain=bank:WORLD").ret == 0
    assert project.pytest(**OWN, num_runs=1, output_dir="new", baseline="own_domain").ret == 0
    assert project.metrics("new")["lock_digest"] == project.metrics("own_domain")["lock_digest"]
    project.statebench("compare", "own_domain", "new").stdout.fnmatch_lines(["no task flipped"])


def test_a_fail_by_rounding_error_still_verifies_and_is_a_pass_when_played_again(project):
    [stored] = project.trajectories("rounding")
    assert (stored["state_requirements_met"], stored["task_requirements_met"]) == (0, 0)
    assert project.statebench("verify", "rounding", "--domain=bank:WORLD").ret == 0
    assert project.pytest(**OFFLINE, domain="bank:WORLD", split="train", num_runs=1).ret == 0


def test_a_fail_that_rounding_does_not_explain_is_still_named(project):
    def fail(result):
        result["state_requirements_met"] = 0
        result["task_requirements_details"][0]["passed"] = False

    edit(Path("own_domain/run1/2-half.json"), fail)
    project.statebench("verify", "own_domain", "--domain=bank:WORLD").stdout.fnmatch_lines_random(
        ["*: state_requirements_met is 0, but should be 1", "*: task_requirements_details.pays is false*"]
    )
