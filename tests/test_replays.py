"""Whole splits over HTTP, against the server that replays recorded train conversations."""

import os
import subprocess
import sys
from contextlib import contextmanager

import pytest

from support.marks import thorough
from support.shared import CHECKOUT, OFFICIAL, SHARED, needs_shared

TRAIN = {"split": "train", "num_runs": 1, "num_workers": 32}


@contextmanager
def replaying(script, data, *options):
    command = [sys.executable, script, f"--data={data}", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = server.stdout.readline().strip()
            for role in ("AGENT", "EVAL"):
                os.environ.update(
                    {f"STATE_BENCH_{role}_BASE_URL": f"{url}/v1", f"STATE_BENCH_{role}_MODEL": "m"}
                )
            yield
        finally:
            server.kill()


@needs_shared
@pytest.mark.parametrize(
    ("domain", "passed"),
    [("customer_support", 82), thorough("travel", 78), thorough("shopping_assistant", 86)],
)
def test_state_benchs_train_conversations_get_its_verdicts_through_faults(project, domain, passed):
    with replaying(SHARED / "tools/model_server.py", OFFICIAL, "--faults=0.1"):
        result = project.pytest(
            domain=domain, data=OFFICIAL, min_pass_rate=0.8, **TRAIN | {"num_workers": 100}
        )
    metrics = project.metrics(f"outputs/{domain}")
    assert (metrics["aggregate"]["passed"], result.ret) == (passed, int(passed < 80))
    assert metrics["complete"]
    assert not metrics["provenance"]["not_pristine"]


@needs_shared
def test_all_of_state_benchs_tasks_collect(project):
    result = project.pytest("--co", "-q", domain="all", data=OFFICIAL, split="all", num_runs=1)
    assert (result.ret, sum("::" in line for line in result.outlines)) == (0, 450)


def test_the_live_protocol_runs_on_the_bundled_tasks(project):
    with replaying(CHECKOUT / "benchmarks/model_server.py", CHECKOUT / "datasets"):
        project.pytest("-k", "[00 or [01", domain="travel", **TRAIN)
    metrics = project.metrics("outputs/travel")
    assert (metrics["protocol"], metrics["aggregate"]["void"], metrics["aggregate"]["pass_rate"]) == (
        "live",
        0,
        1,
    )
    assert metrics["metrics"]["mean_ux_score"] > 3
