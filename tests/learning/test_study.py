"""`statebench study`, against a model that succeeds only when it retrieves the right rule."""

import json
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from support.server import call, say
from support.shop import Model, number_of, solution

RULE = "When asked to cancel, read the policy, preview and confirm."
A_DOLLAR_A_CALL = "--prices=m=0/0/100000"
STUDY = ("study", "--domain=customer_support", "--data=data", "--num-runs=1", "--no-ux-score")
PLACEBO = """
    from pytest_statebench import StateBenchAgent

    class Placebo(StateBenchAgent):
        def __init__(self, *args, learnings_path, **kwargs):
            super().__init__(*args, **kwargs)

        def retrieve_learnings(self, query, top_k=3):
            return ["Smile."]

        @staticmethod
        def build_learnings(train, output):
            output.write_text(" ".join(sorted(file.stem for file in train.iterdir())))
"""


class Student(Model):
    """It distils the rule. As the agent it retrieves first, and acts only if it finds that rule."""

    def __call__(self, request):
        if "handbook" in json.dumps(request.body):
            return say(json.dumps({"situation": "Cancel an order", "rules": [RULE]}))
        return super().__call__(request)

    def agent(self, request):
        if not (previous := request.body.get("previous_response_id")):
            self._chains[f"resp_{request.number}"] = number_of(request), None
            return call("retrieve_learnings", {"query": "cancel an order"})
        n, steps = self._chains[previous]
        if steps is None:
            steps = solution(n) if RULE in json.dumps(request.body["input"]) else []
        self._chains[f"resp_{request.number}"] = n, steps[1:]
        return call(*steps[0]) if steps else say("That is all.")


@pytest.fixture
def server(project):
    project.write("agents/placebo.py", PLACEBO)
    return project.serve(Student())


def findings(project):
    rows = project.json("outputs/study/study.json")["rows"]
    return {
        row["run"]: (row["pass_rate"], row["difference"] and row["difference"]["finding"]) for row in rows
    }


def test_it_finds_the_effect_and_no_other_and_survives_a_kill(project, shop, server):
    shop(test=7, train=3)
    command = [*STUDY, "--split=test", "--agents=RulesMemoryAgent,Placebo", "--sizes=2", A_DOLLAR_A_CALL]
    student, reached, killed = server.handler, threading.Event(), threading.Event()

    def hanging(request):
        if request.number == 45:  # In the third episode of the agent that learned.
            reached.set()
            killed.wait(120)
        return student(request)

    server.handler = hanging
    with subprocess.Popen(
        [sys.executable, "-m", "pytest_statebench", *command], stdout=subprocess.DEVNULL
    ) as process:
        try:
            assert reached.wait(120)
        finally:
            process.kill()
            killed.set()
    before = project.trajectories("outputs/study/control/customer_support")

    result = project.statebench(*command)
    assert result.ret == 0
    assert findings(project) == {
        "control": (0, None),
        "RulesMemoryAgent-2": (1, "gain"),
        "Placebo-2": (0, "not significant"),
    }
    assert project.trajectories("outputs/study/control/customer_support") == before
    assert sum("handbook" in json.dumps(request.body) for request in server.requests) == 2
    result.stdout.fnmatch_lines(["RulesMemoryAgent-2 *$2.00*+100.0*gain*", "the study has cost at least*"])
    page = Path("outputs/study/report.html").read_text("utf-8")
    assert ("Learning curve" in page, page.count("<polyline")) == (True, 2)


def test_it_holds_out_dev_and_leaves_the_users_files_alone(project, shop, server):
    domain = shop(test=1, train=5)
    project.statebench("learn", "--domain=customer_support", "--data=data", "--agent-class=Placebo")
    theirs = {path: path.read_bytes() for path in Path("outputs").rglob("*") if path.is_file()}

    assert project.statebench(*STUDY, "--agents=Placebo", "--sizes=4, 1").ret == 0
    assert list(findings(project)) == ["control", "Placebo-1", "Placebo-4"]
    artifact = Path("outputs/study/learnings/customer_support/Placebo-4/learnings")
    assert set(artifact.read_text().split()) == set(domain.task_ids("train")) - set(domain.task_ids("dev"))
    assert list(project.metrics("outputs/study/Placebo-4/customer_support")["tasks"]) == domain.task_ids(
        "dev"
    )
    assert theirs == {path: path.read_bytes() for path in theirs}
    assert {path.name for path in Path("outputs").iterdir()} == {"learnings", "study"}

    paid = len(server.requests)
    for options, message in {
        ("--sizes=1", "--seed=3"): "made from other trajectories",
        ("--sizes=2,x",): "invalid sizes value",
        ("--sizes=5",): "more than the 4 trajectories",
        ("--output-dir=outputs",): "holds files that are not a study's",
        ("--agents=EmptyMemoryAgent",): "cannot learn",
        ("--control=Placebo",): "has learned from the tasks that the study scores",
        ("--max-cost=1",): "needs a price",
    }.items():
        refused = project.statebench(*STUDY, "--agents=Placebo", *options)
        assert (refused.ret, message in refused.stderr.str()) == (4, True), refused.stderr.str()
    assert len(server.requests) == paid


def test_an_edit_stops_only_the_edited_agents_resume(project, shop, server):
    shop(test=1, train=5)
    project.statebench(*STUDY, "--agents=Placebo")
    project.write("agents/placebo.py", PLACEBO + "    # Edited.\n")
    assert "made by other code" in project.statebench(*STUDY, "--agents=Placebo").stderr.str()
    Path("outputs/study/Placebo-all").rename("elsewhere")
    assert project.statebench(*STUDY, "--agents=Placebo").ret == 0


def test_one_cap_covers_learning_and_runs_across_resumes(project, shop, server):
    """Learning takes 1 call, an episode of the control 4, and one of the agent 7."""
    shop(test=2, train=1)
    command = (*STUDY, "--split=test", "--agents=RulesMemoryAgent", A_DOLLAR_A_CALL)
    for cap, paid, status in ((1, 1, 10), (5, 5, 10), (5, 5, 10), (10, 16, 10), (16, 16, 10), (17, 23, 0)):
        result = project.statebench(*command, f"--max-cost={cap}")
        assert (result.ret, len(server.requests)) == (status, paid)
        assert f"the study has cost ${paid}.00" in result.stdout.str()
        assert ("reached max-cost" in result.stderr.str()) == bool(status)
