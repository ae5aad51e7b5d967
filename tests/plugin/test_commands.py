"""`statebench run`, `score`, `metrics` and `doctor`."""

import json
import os
import tarfile

import pytest

from support import shop
from support.server import error, say
from support.shared import CONFORMANCE, OFFICIAL, needs_shared
from support.shop import Model, findings, kind_of

FOLDER = "outputs/customer_support"
RUN = ("run", "--domain", "customer_support", "--data", "data", "--num-runs", "1", "--assert=plain")


def timeless(metrics):
    return metrics | {"timestamp": None}


def test_run_takes_the_flags_without_their_prefix_and_hands_the_rest_to_pytest(project, data):
    project.serve(Model(lazy=[2]))
    assert project.statebench(*RUN).ret == 1
    assert project.statebench(*RUN, "--min-pass-rate", "0.5").ret == 0
    assert project.statebench(*RUN, "-k", "1-cancel").ret == 0
    assert (
        project.statebench(*RUN, "--task", "1-cancel_order", "3-cancel_order", "--output-dir", "two").ret == 0
    )
    assert len(project.trajectories("two")) == 2


@pytest.mark.parametrize(
    "args",
    [
        [],
        ["fly"],
        ["run"],
        ["metrics"],
        ["metrics", "--domain", "travel"],
        ["score", "--results-dir", ".", "--x"],
    ],
)
def test_a_mistake_is_status_4_and_one_line(project, args):
    result = project.statebench(*args)
    assert (result.ret, len(result.errlines)) == (4, 1)


@pytest.mark.parametrize("options", [{"num_runs": 2}, {"tasks": "3-cancel_order"}, {"num_runs_idx_start": 3}])
def test_metrics_from_the_files_equal_those_from_the_session(project, bench, options):
    project.serve(Model(lazy=[2]))
    bench(prices="m=1.1/0.3/7", **options)
    from_session = project.metrics()
    (project.path / FOLDER / "metrics.json").unlink()
    assert project.statebench("metrics", "--domain", "customer_support").ret == 0
    assert timeless(project.metrics()) == timeless(from_session)


def test_metrics_names_what_is_missing(project, bench):
    project.serve(Model())
    bench(num_runs=2)
    (project.path / FOLDER / "run2/1-cancel_order.json").unlink()
    result = project.statebench("metrics", "--results-dir", FOLDER)
    assert result.ret == 10
    assert "1-cancel_order-run2" in result.stdout.str()
    assert (
        project.statebench("metrics", "--results-dir", FOLDER, "--ignore-missing-runs", "--verbose").ret == 0
    )
    assert (project.metrics()["complete"], project.metrics()["metrics"]["mean_tool_calls"]) == (False, 3)


def test_metrics_merges_shards_and_names_gaps_and_overlaps(project, bench):
    project.serve(Model(lazy=[2]))
    bench("-k", "1-cancel", output_dir="a")
    bench("-k", "2-cancel", output_dir="b")
    bench(num_runs_idx_start=2, output_dir="c")
    bench(output_dir="d", agent_model_name="other", num_runs_idx_start=3)

    def merge(*shards):
        return project.statebench("metrics", "--results-dir", *shards, "--output-dir", "all")

    assert "2-cancel_order-run1" in merge("a", "c").stdout.str()
    assert "overlap in 1-cancel_order-run1" in merge("a", "a").stderr.str()
    assert "agent model name" in merge("c", "d").stderr.str()
    assert merge("a", "b", "c").ret == 0
    merged = project.metrics("all")
    assert (merged["complete"], merged["aggregate"]["passed"], len(project.trajectories("all"))) == (
        True,
        2,
        4,
    )


def test_metrics_compares_only_like_with_like(project, bench):
    project.serve(Model())
    bench(output_dir="a")
    bench(output_dir="b")
    bench(output_dir="c", score_reasoning_effort="low")
    assert "against a, " in project.statebench("metrics", "--results-dir", "b", "--compare", "a").stdout.str()
    assert "effort" in project.statebench("metrics", "--results-dir", "c", "--compare", "a").stderr.str()


@pytest.mark.parametrize("command", ["metrics", "score"])
def test_a_results_file_cannot_name_code_to_import(project, bench, command):
    project.serve(Model())
    bench(tasks=shop.task_id(1))
    project.write("planted.py", "open('imported', 'w').close()")
    path = project.path / FOLDER / "run1/1-cancel_order.json"
    path.write_bytes(path.read_bytes().replace(b'"domain": "customer_support"', b'"domain": "planted:WORLD"'))
    assert project.statebench(command, "--results-dir", FOLDER).ret == 4
    assert not (project.path / "imported").exists()


@needs_shared
def test_metrics_reproduces_state_benchs_own(project):
    with tarfile.open(CONFORMANCE / "metrics/outputs.tar.gz") as archive:
        archive.extractall(filter="data")
    assert project.statebench("metrics", "--domain", "customer_support", "--data", OFFICIAL).ret == 0
    expected = CONFORMANCE / "metrics/expected"
    theirs = timeless(project.json(expected / "metrics.json"))
    assert list(timeless(project.metrics()).items())[: len(theirs)] == list(theirs.items())
    names = sorted(path.name for path in (expected / "per_task_metrics").iterdir())
    assert sorted(path.name for path in (project.path / FOLDER / "per_task_metrics").iterdir()) == names
    for name in names:
        ours, theirs = (project.json(f"{root}/per_task_metrics/{name}") for root in (FOLDER, expected))
        assert json.dumps(ours) == json.dumps(theirs)


def test_scoring_later_gives_what_scoring_at_once_gives(project, bench):
    server = project.serve(Model(lazy=[2]))
    result = bench(no_score=True)
    assert (result.ret, result.parseoutcomes()) == (0, {"skipped": 2})
    assert not [request for request in server.requests if request.role == "judge"]
    assert project.trajectories()[0]["task_requirements_reasoning"] is None
    assert project.statebench("score", "--results-dir", FOLDER).ret == 0
    bench(output_dir="direct")
    assert timeless(project.metrics()) == timeless(project.metrics("direct"))
    assert list(project.trajectories()[0]) == list(project.trajectories("direct")[0])


@pytest.mark.parametrize(
    ("flag", "kinds", "passed", "ux"),
    [
        ("--num-workers=1", {"requirements", "ux"}, 0, 1),
        ("--no-ux-score", {"requirements"}, 0, 4.3),
        ("--only-ux-score", {"ux"}, 2, 1),
        ("--no-score", set(), 2, 4.3),
    ],
)
def test_score_asks_again_only_what_it_is_told_to(project, bench, flag, kinds, passed, ux):
    project.serve(Model())
    bench()
    harsh = say(json.dumps(dict.fromkeys(shop.RATINGS, 1)))
    server = project.serve(
        Model(requirements=lambda request: findings(("be_polite", False)), ux=lambda request: harsh)
    )
    assert project.statebench("score", "--results-dir", FOLDER, flag).ret == 0
    assert {kind_of(request) for request in server.requests} == kinds
    assert (project.metrics()["aggregate"]["passed"], project.metrics()["metrics"]["mean_ux_score"]) == (
        passed,
        ux,
    )


def test_score_keeps_earlier_verdicts_through_an_outage(project, bench):
    project.serve(Model())
    bench()
    before = project.trajectories()
    project.serve(lambda request: error(401))
    assert project.statebench("score", "--results-dir", FOLDER).ret == 10
    assert project.trajectories() == before


def test_score_cannot_turn_an_agents_fault_into_a_pass(project, bench, agent):
    project.serve(Model())
    bench(agent_class=agent("def ingest_trajectory(self, _): 1 / 0", base="StateBenchAgent"))
    assert project.statebench("score", "--results-dir", FOLDER).ret == 0
    assert [saved["verdict"] for saved in project.trajectories()] == ["fail", "fail"]


def test_doctor_tells_a_wrong_set_up_from_a_failing_server(project, data):
    project.serve(Model())
    doctor = ("doctor", "--domain", "customer_support", "--data", "data")
    assert project.statebench(*doctor).ret == 0

    assert project.statebench(*doctor, "--agent-class", "Nobody").ret == 4
    project.serve(lambda request: error(401), ["EVAL"])
    result = project.statebench(*doctor)
    assert result.ret == 10
    result.stdout.fnmatch_lines(["ok    agent model: *", "FAIL  customer model: *", "FAIL  judge model: *"])
    del os.environ["STATE_BENCH_EVAL_MODEL"]
    assert "STATE_BENCH_EVAL_MODEL" in project.statebench(*doctor).stdout.str()
