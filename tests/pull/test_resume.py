"""A conversation that a policy has played is paid for, like a pushed agent's."""

import os
import signal
import threading
from functools import partial

import pytest

from support import shop
from support.marks import thorough
from support.project import wait_until
from support.server import error
from support.shop import Model, kind_of, number_of

FOLDER = "outputs/customer_support_test_pull"
OPTIONS = {"suite": "customer_support", "data": "data", "policy": "policy:act", "num_runs": 1}
TIMES = ("started_at", "duration_seconds")


@pytest.fixture
def pull(project):
    """Runs a policy that solves the first task and not the second."""
    shop.write_data(project.path / "data")
    project.write(
        "policy.py",
        f"""
        def act(obs):
            made = sum(item["role"] == "tool" for item in obs["conversation"])
            left = {shop.solution(1)!r}[made:] if "ORD-1" in obs["conversation"][0]["content"] else []
            return [{{"name": name, "arguments": arguments}} for name, arguments in left[:1]] or "Done."
        """,
    )
    return partial(project.pytest, **OPTIONS)


def saved(project):
    return [result | dict.fromkeys(TIMES) for result in project.trajectories(FOLDER)]


@pytest.mark.parametrize(
    "mode", [[], ["--statebench-num-workers=2"], thorough(["-n", "2"])], ids=["serial", "threads", "xdist"]
)
def test_after_a_judges_outage_a_resume_only_judges(project, pull, mode):
    project.serve(Model(), roles=["EVAL"])
    pull()
    undisturbed = saved(project)
    assert [result["reward"]["scalar"] for result in undisturbed] == [1.0, 0.0]
    assert [step["reward"] for step in undisturbed[0]["steps"]] == [0.0, 0.0, 0.0, 1.0]

    project.serve(Model(requirements=lambda request: error(400)), roles=["EVAL"])
    assert pull(*mode).ret == 10
    assert [(result["verdict"], result["reward"]["scalar"]) for result in saved(project)] == [
        ("void", None)
    ] * 2

    server = project.serve(Model(), roles=["EVAL"])
    pull(*mode, resume=True).assert_outcomes(passed=1, failed=1)
    assert [kind_of(request) for request in server.requests] == ["requirements"] * 2
    assert saved(project) == undisturbed


@pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")
def test_a_conversation_is_on_disk_before_it_is_judged(project, pull):
    over = threading.Event()
    project.serve(
        Model(ux=lambda request: number_of(request) == 2 and over.wait(120) and None), roles=["EVAL"]
    )
    process = project.start(**OPTIONS)
    wait_until(lambda: [result["verdict"] for result in saved(project)] == ["pass", None])
    process.send_signal(signal.SIGKILL)
    process.wait()
    over.set()

    server = project.serve(Model(), roles=["EVAL"])
    pull(resume=True).assert_outcomes(passed=1, failed=1)
    assert sorted((number_of(request), kind_of(request)) for request in server.requests) == [
        (2, "requirements"),
        (2, "ux"),
    ]
    assert saved(project)[1]["reward"]["explanation"].startswith("the final state is wrong")
