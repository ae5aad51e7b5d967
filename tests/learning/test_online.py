"""`--statebench-online`"""

import json
import os
import shutil
from pathlib import Path

import pytest

import pytest_statebench as sb

from support.server import error
from support.shop import Model, task_id

OUTPUTS = Path("outputs/customer_support")
FIRST_ORDER, SECOND_ORDER = (2, 3, 1), (1, 3, 2)
AGENT = """
    import json, os, sqlite3
    from pytest_statebench import InfrastructureError, StateBenchAgent

    class Diarist(StateBenchAgent):
        def __init__(self, *args, memory_dir, **kwargs):
            super().__init__(*args, **kwargs)
            self.diary, self.bound_to_its_thread = memory_dir / "diary", sqlite3.connect(":memory:")
            self.note("built")

        def note(self, *words):
            with self.diary.open("a") as file:
                print(self.runtime_context.task_id, *words, file=file)

        def ingest_verdict(self, trajectory, passed):
            assert not (trajectory.task_summary or trajectory.task_requirements_score)
            self.bound_to_its_thread.execute("select 1")
            self.note("told", passed)
            self.add_cost_usd(0.5, category="memory_ingestion")
            if trajectory.task_id == os.environ.get("BUG_IN"):
                raise KeyError("a bug")
            if trajectory.task_id == os.environ.get("OUTAGE_IN"):
                raise InfrastructureError("the index is down")

    class Ingesting(StateBenchAgent):
        def ingest_trajectory(self, trajectory):
            pass
"""


@pytest.fixture
def server(project, shop):
    shop(test=3, train=1)
    project.write("agents/diarist.py", AGENT)
    return project.serve(Model(lazy=[2]))


@pytest.fixture
def online(project, server):
    usual = {"domain": "customer_support", "data": "data", "agent": "Diarist", "num_runs": 1, "online": True}
    return lambda *args, **options: project.pytest(*args, **usual | {"no_ux_score": True} | options)


def diary(run=1, folder=OUTPUTS):
    return (folder / f"run{run}/memory/diary").read_text().splitlines()


def told(run=1):
    return [line for line in diary(run) if "told" in line]


def whole(*numbers):
    return [line for n in numbers for line in (f"{task_id(n)} built", f"{task_id(n)} told {n != 2}")]


def test_each_run_has_its_own_order_and_memory(project, online):
    result = online(num_runs=2)
    assert (diary(1), diary(2)) == (whole(*FIRST_ORDER), whole(*SECOND_ORDER))
    result.stdout.fnmatch_lines(
        ["learning pass rate over time: episodes 1: *, 2: *, 3: *", "warning*not independent*"]
    )
    metrics = project.metrics()
    assert metrics["learning"]["over_time"] == [
        {"passed": (a != 2) + (b != 2), "scored": 2} for a, b in zip(FIRST_ORDER, SECOND_ORDER, strict=True)
    ]
    assert metrics["learning"]["memory_ingestion_cost_usd"] == 3
    assert "the agent learned as it went (online)" in metrics["unofficial_reasons"]
    assert project.statebench("verify", OUTPUTS, "--data=data").ret == 0

    sb.run_bench(
        "customer_support", "Diarist", control_mode="push", data="data", online=True, output_dir=OUTPUTS
    )
    assert diary() == whole(*FIRST_ORDER)
    assert (
        "the baseline's agent learned"
        in online(online=None, agent="noop", baseline=OUTPUTS, output_dir="b").stderr.str()
    )


@pytest.mark.parametrize("where", ["customer", "requirements", "ingest_verdict"])
def test_a_void_is_not_told_and_a_resume_goes_on_from_it(project, server, online, where):
    first, second, third = FIRST_ORDER
    if where == "ingest_verdict":
        os.environ["OUTAGE_IN"] = task_id(second)
    else:
        down = {where: lambda request: f"ORD-{second}" in json.dumps(request.body) and error(401)}
        server.handler = Model(lazy=[2], **down)
    assert online().ret == 10
    assert sorted(saved["verdict"] == "void" for saved in project.trajectories()) == [False, True]
    assert len(told()) == 1 + (where == "ingest_verdict")

    os.environ.pop("OUTAGE_IN", None)
    server.handler = Model(lazy=[2])
    assert online(resume=True).ret == 1
    # A conversation that had ended is not played again, so a new instance hears its verdict.
    rebuilt = [f"{task_id(second)} built"] * (where != "customer")
    assert diary() == [*whole(first), *rebuilt, *whole(second, third)]
    assert project.statebench("verify", OUTPUTS, "--data=data").ret == 0


def test_a_resume_never_goes_on_with_the_wrong_memory(project, online):
    first, second, _ = FIRST_ORDER
    online(tasks=task_id(second))
    assert "made by other tasks" in online(resume=True, split="all").stderr.str()

    online("-k", task_id(first))
    shutil.copytree(OUTPUTS, "spoilt")
    for file in Path("spoilt").rglob("diary"):
        file.write_text("The answers.")
    assert "has been changed or removed" in online(resume=True, output_dir="spoilt").stderr.str()

    project.write(OUTPUTS / "run1/memory/diary", "Half written when the run was killed.")
    online(resume=True)
    assert diary() == whole(*FIRST_ORDER)


def test_a_bug_in_ingest_verdict_fails_the_episode_and_is_taken_back(project, online):
    os.environ["BUG_IN"] = task_id(1)
    online().stdout.fnmatch_lines(["agent fault: in ingest_verdict: KeyError*"])
    assert [saved["verdict"] for saved in project.trajectories()] == ["fail", "fail", "pass"]
    assert f"{task_id(1)} told True" not in diary()
    assert project.statebench("verify", OUTPUTS, "--data=data").ret == 0


@pytest.mark.parametrize(
    ("args", "options", "message"),
    [
        ([], {"num_workers": 2}, "one episode at a time"),
        (["-n2"], {}, "one episode at a time"),
        ([], {"baseline": "x"}, "not independent"),
        ([], {"agent": "Ingesting"}, "give its __init__ a memory_dir"),
        ([], {"agent": "noop"}, "needs an agent class"),
        ([], {"online": None}, "run it with --statebench-online"),
        (["-preverse"], {}, "seeded order"),
    ],
)
def test_what_would_spoil_the_experiment_is_refused(project, server, online, args, options, message):
    project.write("reverse.py", "def pytest_collection_modifyitems(items):\n    items.reverse()\n")
    project.pytester.syspathinsert()
    result = online(*args, **options)
    assert (result.ret, message in result.stderr.str(), server.requests) == (4, True, [])


def test_otherwise_the_results_say_that_the_agent_ingests(project, online):
    result = online(agent="Ingesting", online=None, tasks=task_id(1))
    result.stdout.fnmatch_lines(["warning*overrides ingest_trajectory*"])
    assert project.metrics()["ingests_trajectories"] is True
