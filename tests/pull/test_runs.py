"""`run_bench`, `optimize` and the commands get from a run what pytest gets."""

import os
import socket
import subprocess
import sys
import threading
from functools import partial

import pytest

import pytest_statebench as sb

from support import shop
from support.project import wait_until
from support.shop import Model, kind_of, number_of

PUSH = {"control_mode": "push", "data": "data", "prices": "m=1000/100/2000"}
PER_EPISODE = 6 * 0.102


@pytest.fixture
def run_bench(project):
    shop.write_data(project.path / "data", test=4)
    return partial(sb.run_bench, "customer_support", **PUSH)


def test_a_dead_endpoint_stops_run_bench_within_a_few_episodes(project):
    tried = []

    def policy(obs):
        tried.append(obs)
        socket.create_connection(unheard.getsockname())

    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        result = sb.run_bench("travel", policy, protocol="offline")
        found = sb.optimize("travel", policy, lambda best, history: policy, rounds=9, protocol="offline")
    assert (len(tried), result["aggregate"]["void"], len(found["history"])) == (10, 50, 1)
    assert result["per_task"][-1]["error"].startswith("not played, because of this: ConnectionRefusedError")
    assert found["stopped"].startswith("ConnectionRefusedError")
    assert result["stopped"] == found["stopped"]


@pytest.mark.parametrize(("kind", "spec"), [("http", {}), ("openenv", {"reward_threshold": 1})])
def test_a_dead_environment_stops_it_too(project, kind, spec):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        env = {"kind": kind, "spec": spec | {"url": f"http://127.0.0.1:{unheard.getsockname()[1]}"}}
        result = sb.run_bench({"tasks": [{"id": n, "env": env} for n in range(8)]}, "noop")
    unplayed = [row["error"].startswith("not played") for row in result["per_task"]]
    assert unplayed == [False] * 5 + [True] * 3


@pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")
@pytest.mark.parametrize("stop", ["kill", "terminate"])
def test_a_killed_run_bench_resumes_and_only_judges_what_it_had_played(project, run_bench, stop):
    over = threading.Event()
    project.serve(Model(ux=lambda request: number_of(request) == 2 and over.wait(120) and None))
    call = f"sb.run_bench('customer_support', 'StateBenchAgent', output_dir='out', **{PUSH})"
    with subprocess.Popen([sys.executable, "-c", f"import pytest_statebench as sb; {call}"]) as process:
        wait_until(lambda: [saved["verdict"] for saved in project.trajectories("out")] == ["pass", None])
        getattr(process, stop)()
    over.set()

    server = project.serve(Model())
    result = run_bench("StateBenchAgent", output_dir="out", resume=True)
    assert [row["verdict"] for row in result["per_task"]] == ["pass"] * 4
    asked = {(number_of(request), request.role) for request in server.requests if request.role != "agent"}
    assert asked == {(2, "judge"), (3, "customer"), (3, "judge"), (4, "customer"), (4, "judge")}


def test_a_resume_needs_a_folder_and_the_same_policy(project):
    def walk(obs, way):
        return way

    with pytest.raises(sb.BenchError, match="needs the output folder"):
        sb.run_bench("pull_starter", "noop", resume=True)
    sb.run_bench("pull_starter", partial(walk, way="right"), output_dir="out")
    sb.run_bench("pull_starter", partial(walk, way="right"), output_dir="out", resume=True)
    with pytest.raises(sb.BenchError, match="the definition of walk"):
        sb.run_bench("pull_starter", partial(walk, way="left"), output_dir="out", resume=True)


def test_a_budget_holds_with_no_folder_and_across_rounds(project, run_bench):
    project.serve(Model())
    total = run_bench("StateBenchAgent", max_cost=1.5 * PER_EPISODE)["aggregate"]
    assert (total["passed"], total["void"]) == (2, 2)
    name, options = "StateBenchAgent", PUSH | {"split": "test", "max_cost": 5.5 * PER_EPISODE}
    found = sb.optimize("customer_support", name, lambda best, history: name, rounds=9, **options)
    assert [trial["result"]["aggregate"]["scored"] for trial in found["history"]] == [4, 2]


def test_any_kind_of_episode_can_be_tried_again(project):
    flaws = iter([ZeroDivisionError()])

    def policy(obs):
        for flaw in flaws:
            raise flaw
        return "right"

    sb.run_bench("pull_starter", policy, tasks="walk-to-seven", retry_attempts=2, output_dir="out")
    [saved] = project.trajectories("out")
    assert (saved["verdict"], saved["earlier_attempts"][0]["verdict"]) == ("pass", "fail")
    assert saved["provenance"]["setup"]["retry_attempts"] == 2


def test_score_keeps_to_a_budget_and_resumes(project, run_bench):
    project.serve(Model())
    run_bench("StateBenchAgent", output_dir="out")
    server = project.serve(Model())
    score = [
        "score",
        "--results-dir=out",
        "--reasoning-effort=low",
        "--num-workers=1",
        f"--prices={PUSH['prices']}",
    ]
    result = project.statebench(*score, "--max-cost=0.3")
    assert (result.ret, len(server.requests)) == (10, 4)
    assert "mixes two judges" in result.stdout.str()
    assert project.statebench(*score, "--resume").ret == 0
    assert [kind_of(request) for request in server.requests].count("ux") == 4
    assert project.metrics("out")["provenance"]["setup"]["judge_reasoning_effort"] == "low"
