"""`official` in metrics.json: true for a run by the rules, and each reason for false."""

import os

import pytest

from pytest_statebench import BenchError, load_domain
from pytest_statebench.results.metrics import Plan, compute_metrics
from pytest_statebench.results.rows import Row, Slot

from support.checkout import TEST_TASK, TRAIN_TASK, play, write
from support.server import error, say

LEARNER = {"agent": "EmptyMemoryAgent"}
TRAJECTORY = f"datasets/train_task_trajectories/travel/{TRAIN_TASK}.json"


@pytest.fixture
def reasons(assemble, server):
    def reasons(split="test", runs=5, **options):
        benchmark = assemble(split=split, **options)
        domain, task_ids = benchmark.domain, benchmark.domain.task_ids(split)
        played = {task_id: benchmark.play_and_score(task_id) for task_id in task_ids}
        slots = [Slot(task_id, run) for task_id in task_ids for run in range(1, runs + 1)]
        rows = [Row.of(played[slot.task_id], slot.run) for slot in slots]
        metrics = compute_metrics(rows, Plan(domain.name, split, task_ids, slots))
        assert metrics.official == (not metrics.unofficial_reasons)
        return metrics.unofficial_reasons

    return reasons


@pytest.mark.parametrize("options", [{}, {"split": "all"}, LEARNER, {"overridden": ("statebench_agent",)}])
def test_a_run_by_the_rules_is_official(reasons, options):
    assert reasons(**options) == []


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"runs": 4}, "4 run(s), not 5"),
        ({"runs": 6}, "6 run(s), not 5"),
        ({"split": "train"}, "the split is train, not test"),
        (
            {"split": "all", **LEARNER},
            "the split is all, not test",
        ),
        ({"retry_attempts": 2}, "re-rolls were allowed (retry-attempts 2)"),
        ({"retrieve_learnings_top_k": 5}, "top-k is 5, not 3"),
        ({"overridden": ("statebench_env",)}, "locked fixtures were overridden: statebench_env"),
        ({"score_reasoning_effort": "low"}, "the judges' reasoning effort is low, not high"),
        ({"no_ux_score": True}, "user experience was not scored"),
    ],
)
def test_each_option_that_breaks_a_rule_is_named(reasons, options, reason):
    assert reasons(**options) == [reason]


def test_the_models_are_those_that_answered(reasons, server):
    os.environ["STATE_BENCH_EVAL_MODEL"] = "gpt-5.4"
    server.handler = play(model="gpt-5.4-mini", customer=say("[BYE]", model="gpt-4o"))
    assert reasons() == [
        "the simulator's model is gpt-4o, not GPT-5.4",
        "the judge's model is gpt-5.4-mini, not GPT-5.4",
    ]


def test_a_void_makes_the_run_incomplete(reasons, server):
    server.handler = play(conduct=error(400))
    assert reasons() == ["the run is incomplete: not every task of the split was scored in every run"]


@pytest.mark.parametrize(
    ("file", "group"),
    [
        ("state_bench/scoring.py", "core"),
        (f"state_bench/domains/travel/tasks/{TEST_TASK}.json", "travel/tasks"),
        (TRAJECTORY, "travel/train"),
    ],
)
def test_an_edited_checkout_is_not_pristine(reasons, checkout, file, group):
    write(checkout / file, (checkout / file).read_text(encoding="utf-8") + "\n")
    assert reasons(**LEARNER) == [f"the checkout is not pristine: {group}"]


def test_the_main_track_does_not_need_the_train_trajectories(reasons, checkout):
    (checkout / TRAJECTORY).unlink()
    assert reasons() == []


def test_learnings_make_a_learner_of_an_agent_with_no_retrieval_tool(reasons, pytester):
    source = """
        from pytest_statebench import StateBenchAgent
        class Primed(StateBenchAgent):
            def __init__(self, *args, learnings_path, **kwargs):
                super().__init__(*args, **kwargs)
    """
    notes = pytester.makepyfile(**{"agents/primed": source})
    assert reasons(split="all", agent="Primed", learnings=notes) == [
        "the split is all, not test",
        f"the agent learned from tasks that it was scored on: {TRAIN_TASK}",
    ]


def test_learnings_from_other_trajectories_are_refused(assemble, project, server, checkout):
    learn = ["learn", "--domain=travel", f"--data={checkout}", "--agent-class=ChatAgent"]
    assert project.statebench(*learn, "--trajectories", checkout / "datasets").ret == 0
    with pytest.raises(BenchError, match="the leaderboard allows only the checkout's train trajectories"):
        assemble(agent="ChatAgent")


def test_another_protocol_is_never_official(project):
    task_id = load_domain("travel").task_ids()[0]
    project.pytest(domain="travel", tasks=task_id, num_runs=1)
    assert (
        project.metrics("outputs/travel")["unofficial_reasons"][0] == "the protocol is offline, not official"
    )
