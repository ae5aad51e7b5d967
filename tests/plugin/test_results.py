"""The results folder: its formats, its history, and what things cost."""

import json
import os

import pytest

from pytest_statebench.results.store import ResultsFolder

from support import shop
from support.server import say
from support.shop import Model, findings, number_of

FOLDER = "outputs/customer_support"
PRICES = "m=1000/100/2000"
PER_CALL = (80 * 1000 + 20 * 100 + 10 * 2000) / 1e6


def stable(document):
    """As text, so that the snapshot also holds the order of the keys."""
    varying = ("timestamp", "started_at", "duration_seconds", "lock_digest", "version", "rules", "reason")
    varying += ("lock_parts",)

    def blank(pairs):
        return {key: "<varies>" if key in varying else value for key, value in pairs}

    rounded = json.loads(
        json.dumps(document), object_pairs_hook=blank, parse_float=lambda n: round(float(n), 9)
    )
    return json.dumps(rounded, indent=1, ensure_ascii=False)


def test_the_formats(project, bench, snapshot):
    project.serve(Model(lazy=[2]))
    bench(prices=PRICES, agent_model_name=" label ")
    assert stable(project.trajectories()[1]) == snapshot(name="trajectory")
    assert stable(project.metrics()) == snapshot(name="metrics")
    assert stable(project.json(f"{FOLDER}/per_task_metrics/2-cancel_order.json")) == snapshot(name="per task")


def test_a_new_run_moves_earlier_results_to_history(project, bench):
    project.serve(Model(lazy=[1]))
    bench(num_runs=2)
    project.write(f"{FOLDER}/notes.txt", "mine")
    project.serve(Model())
    bench().stdout.fnmatch_lines([f"earlier  results were moved to {FOLDER}/.history/*"])
    [earlier] = (project.path / FOLDER / ".history").iterdir()
    assert (len(project.trajectories(earlier)), project.metrics(earlier)["aggregate"]["passed"]) == (4, 2)
    assert len(project.trajectories()) == 2
    assert (project.path / FOLDER / "notes.txt").exists()


def test_further_runs_join_results_of_the_same_settings_only(project, bench):
    project.serve(Model())
    bench()
    assert bench(num_runs_idx_start=2, num_runs=2).ret == 0
    assert (project.metrics()["runs"], project.metrics()["aggregate"]["scored"]) == ([1, 2, 3], 6)
    assert "already holds run 3" in bench(num_runs_idx_start=3).stderr.str()
    os.environ["STATE_BENCH_AGENT_MODEL"] = "other"
    assert "agent model: m against other" in bench(num_runs_idx_start=4).stderr.str()
    assert len(project.trajectories()) == 6


def test_a_subset_leaves_a_whole_run_where_it_is(project, bench):
    project.serve(Model())
    bench("-k", "1-cancel")
    assert project.metrics()["complete"] is False
    bench()
    whole = project.metrics()
    bench("-k", "1-cancel")
    assert (project.metrics(), whole["complete"]) == (whole, True)
    assert project.metrics(f"{FOLDER}/partial")["aggregate"]["count"] == 1


def test_a_selection_of_every_task_is_a_whole_run(project, bench):
    project.serve(Model())
    bench("-k", "run1", num_runs=3)
    assert project.metrics()["complete"] is True
    assert project.statebench("metrics", "--results-dir", FOLDER).ret == 0


def test_results_stay_together_when_an_agent_changes_folder(project, bench, agent, tmp_path):
    project.serve(Model())
    bench(
        agent_class=agent(
            f"def ingest_trajectory(self, _): os.chdir({str(tmp_path)!r})", base="StateBenchAgent"
        )
    )
    assert (len(project.trajectories()), list(tmp_path.iterdir())) == (2, [])


def test_two_runs_cannot_write_one_folder(project, bench):
    project.serve(Model())
    with ResultsFolder(project.path / FOLDER).locked():
        result = bench()
    assert result.ret == 4
    assert "another run is writing" in result.stderr.str()


def test_every_role_is_priced_and_the_mean_is_the_agents_alone(project, bench):
    project.serve(Model(ux=lambda request: findings() if number_of(request) == 2 else None))
    bench(prices=PRICES)
    cost = {role: entry["usd"] / PER_CALL for role, entry in project.metrics()["cost"].items()}
    assert cost == pytest.approx({"agent": 8, "simulator": 2, "judge": 6})
    assert project.metrics()["metrics"]["mean_cost_usd"] == pytest.approx(4 * PER_CALL)


def test_a_listed_model_is_priced_by_the_name_in_its_responses(project, bench):
    project.serve(Model(agent=lambda request: say("No.", model="gpt-5.1", tokens=(1000, 200, 100, 0))))
    result = bench()
    assert project.trajectories()[0]["cost_usd"] == pytest.approx((800 * 1.25 + 200 * 0.125 + 100 * 10) / 1e6)
    result.stdout.fnmatch_lines(["cost     agent $0.004*, judge unknown, simulator unknown"])
    assert project.metrics()["models"]["agent"] == ["gpt-5.1"]


@pytest.mark.parametrize(
    ("report", "expected"),
    [
        ("self.add_cost_usd(1)", 1),
        ("self.add_cost_usd(1, category='memory_retrieval')", 1 + 4 * PER_CALL),
        (
            "self.add_token_usage(input_tokens=1000, output_tokens=0, category='memory_retrieval')",
            1 + 4 * PER_CALL,
        ),
        ("self.client.complete_chat([{'role': 'user', 'content': 'Plan.'}])", 5 * PER_CALL),
    ],
)
def test_nothing_that_an_agent_uses_is_counted_twice_or_missed(project, bench, agent, report, expected):
    project.serve(Model())
    name = agent(f"def ingest_trajectory(self, trajectory): {report}", base="StateBenchAgent")
    bench(agent_class=name, prices=PRICES, tasks=shop.task_id(1))
    assert project.trajectories()[0]["cost_usd"] == pytest.approx(expected)


def test_a_response_without_usage_has_an_unknown_cost_not_a_free_one(project, bench):
    project.serve(Model(agent=lambda request: say("No.", tokens=None)))
    bench(prices=PRICES).stdout.fnmatch_lines(["cost     agent unknown, *"])
    assert project.metrics()["metrics"]["mean_cost_usd"] is None
