"""The dev split, and scores on tasks that the agent has learned from."""

import json
import shutil
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pytest_statebench as sb
from pytest_statebench.agents.learnings import Learnings
from pytest_statebench.data.lock import write_lock
from pytest_statebench.data.sampling import dev_of

from support.shared import OFFICIAL, needs_shared

SHELF = Path("outputs/learnings/travel/Mine")
GATE = {"protocol": "offline", "min_pass_rate": 0}
AGENT = """
    from pytest_statebench import BaseAgent

    class Mine(BaseAgent):
        def __init__(self, learnings_path):
            pass

        def generate_next_turn(self, **kwargs):
            return {"text": "Hello."}

        @staticmethod
        def build_learnings(train, output):
            output.write_text(" ".join(sorted(file.stem for file in train.iterdir())))
"""


@pytest.fixture(autouse=True)
def _agent(request):
    if "project" in request.fixturenames:
        request.getfixturevalue("project").write("agents/mine.py", AGENT)


def leaked(project):
    return project.metrics("outputs/travel")["learning"]["leaked_tasks"]


def seen():
    return set((SHELF / "learnings").read_text().split())


def test_dev_never_moves():
    assert dev_of([f"{n}-task" for n in range(10)]) == ["6-task", "8-task"]


@settings(derandomize=True, max_examples=30, database=None)
@given(st.lists(st.text(min_size=1), unique=True))
def test_dev_is_a_fifth_whatever_the_order(ids):
    assert set(dev_of(ids)) == set(dev_of(ids[::-1])) <= set(ids)
    assert 0 <= len(dev_of(ids)) - len(ids) / 5 < 1


def test_a_hold_out_is_clean_and_the_rest_is_leaked(project, domain, learn, run):
    dev = domain.task_ids("dev")
    learn("Mine", "--hold-out")
    assert seen() == set(domain.task_ids("train")) - set(dev)

    clean = run("Mine", split="dev", **GATE)
    assert (clean.ret, leaked(project)) == (0, [])
    assert "warning " not in clean.stdout.str()

    learn("Mine")
    run("Mine", split="dev").stdout.fnmatch_lines(
        ["warning  leaked: the agent learned from 2 of these tasks*"]
    )
    assert leaked(project) == sorted(dev)
    assert [saved["task_leaked"] for saved in project.trajectories("outputs/travel")] == [True, True]
    assert project.statebench("verify", "outputs/travel", "--data=data").ret == 0
    refused = run("Mine", split="dev", **GATE)
    assert (refused.ret, "a gate cannot go with a leak" in refused.stderr.str()) == (4, True)
    refused = run("noop", split="dev", protocol="offline", baseline="outputs/travel", output_dir="other")
    assert "the baseline's agent learned from the tasks" in refused.stderr.str()


def test_naming_test_tasks_is_no_leak(domain, learn, run):
    learn("Mine")
    result = run("Mine", tasks=domain.task_ids("test")[0], **GATE)
    assert (result.ret, "warning " in result.stdout.str()) == (0, False)


def test_sizes_are_seeded_and_nested(learn):
    def chosen(*options):
        assert learn("Mine", *options).ret == 0
        return seen()

    assert chosen("--size=2") < chosen("--size=4") != chosen("--size=4", "--seed=1")
    assert "more than the 6 trajectories" in learn("Mine", "--size=7", "--hold-out").stderr.str()


@pytest.mark.parametrize("name", [SHELF, SHELF / "learnings", "copy"], ids=["shelf", "file", "copy"])
def test_a_leak_is_found_however_the_artifact_is_named(project, domain, learn, run, name):
    learn("Mine", "--size=1")
    shutil.copy(SHELF / "learnings", "copy")
    other = next(task_id for task_id in domain.task_ids("train") if task_id not in seen())
    run("Mine", tasks=",".join([*seen(), other]), learnings=name)
    assert set(leaked(project)) == seen()


@pytest.mark.parametrize("change", ["renamed", "edited"])
def test_a_seen_task_is_found_in_the_test_split(project, domain, learn, run, change):
    learn("Mine")
    old, *train = domain.task_ids("train")
    new = "900-new" if change == "renamed" else old
    task = project.json(domain.folder.tasks / f"{old}.json") | {"task_id": new}
    task |= {"task_summary": "Reworded."} if change == "edited" else {}
    project.write(domain.folder.tasks / f"{new}.json", json.dumps(task))
    project.write(domain.folder.splits, json.dumps({"splits": {"train": train, "test": [new]}}))
    write_lock(sb.load_domain("travel", "data"))
    run("Mine", learnings=SHELF)
    assert leaked(project) == [new]

    project.write(SHELF / "learnings", "Touched up since.")
    run("Mine", learnings=SHELF)
    assert leaked(project) == [new]


@pytest.mark.parametrize("record", ["older", "absent"])
def test_an_artifact_that_names_no_tasks_saw_all_of_train(project, domain, learn, run, record):
    learn("Mine", "--hold-out")
    manifest = project.json(SHELF / "learned.json")
    older = {key: value for key, value in manifest.items() if key not in ("seen", "cost", "learner_digest")}
    project.write(SHELF / "learned.json", json.dumps(older if record == "older" else {}))
    run("Mine", split="dev", learnings=SHELF / "learnings" if record == "absent" else None)
    assert leaked(project) == sorted(domain.task_ids("dev"))


@needs_shared
def test_state_benchs_own_test_split_is_no_leak(project):
    project.statebench("learn", "--domain=shopping_assistant", f"--data={OFFICIAL}", "--agent-class=Mine")
    domain, learnings = (
        sb.load_domain("shopping_assistant", OFFICIAL),
        Learnings(Path("outputs/learnings/shopping_assistant/Mine/learnings")),
    )
    assert [task_id for task_id in domain.task_ids("all") if learnings.saw(domain, task_id)] == [
        task_id for task_id in domain.task_ids("all") if task_id in domain.task_ids("train")
    ]


def test_a_leak_through_a_fixture_cannot_meet_a_gate(project, learn):
    learn("Mine")
    project.write(
        "conftest.py", "import pytest\n\n@pytest.fixture\ndef statebench_agent():\n    return 'Mine'\n"
    )
    assert project.pytest(domain="travel", data="data", split="dev", num_runs=1, **GATE).ret == 10


def test_training_data_can_hold_out_dev(project, domain, run):
    rest = [task_id for task_id in domain.task_ids("train") if task_id not in domain.task_ids("dev")]
    run("reference", split="train", output_dir="played")
    project.statebench("export-train", "played", "--hold-out", "--output-dir=out")
    assert sorted(file.stem for file in Path("out/travel").iterdir()) == rest
    project.statebench("export-train", "played", "--hold-out", "--format=chat", "--output=chat.jsonl")
    assert len(Path("chat.jsonl").read_bytes().splitlines()) == len(rest)
    assert [row["task"] for row in sb.trl_environment("travel", data="data").rows(hold_out=True)] == rest
