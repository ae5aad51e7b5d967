"""`stop-when-decided`."""

import json
import random
from itertools import product

import pytest

from pytest_statebench.lanes.base import Benchmark
from pytest_statebench.records.provenance import Provenance, Setup
from pytest_statebench.records.result import Result
from pytest_statebench.runs.run import Run
from pytest_statebench.settings import Settings

from support.saved import DOMAIN, writing_tasks


class Foregone(Benchmark):
    """Its verdicts are given."""

    def __init__(self, settings, name, tasks):
        setup = Setup(domain=name, protocol="offline", lock_digest="0", agent="given")
        self.settings, self.split_ids = settings, [f"task{number}" for number in range(tasks)]
        self.provenance = Provenance(setup=setup, version="0", benchmark_version="0")

    def blank(self, slot, verdict=None):
        passed = {"pass": 1, "fail": 0}.get(verdict)
        return Result.blank(self.provenance, *slot, verdict=verdict, task_completion_pass=passed)

    play = score = None


def drive(verdict_of, domains, tasks, workers, chance, until=None, **options):
    """A run whose episodes end in any order. `until` cuts it short after so many."""
    settings, in_flight, played = Settings(**options), [], 0
    benchmarks = {name: Foregone(settings, name, tasks) for name in domains}
    with Run(settings, benchmarks.values(), "--", saves=bool(settings.output_dir)) as run:
        run.begin({name: one.slots() for name, one in benchmarks.items()})
        waiting = [(name, slot) for name, one in benchmarks.items() for slot in one.slots()][:until]
        while waiting or in_flight:
            if waiting and len(in_flight) < workers:
                name, slot = waiting.pop(0)
                in_flight += [(name, slot)] * bool(
                    slot not in run.tallies[name].kept and run.claim(name, slot)
                )
            else:
                name, slot = in_flight.pop(chance.randrange(len(in_flight)))
                run.record(name, slot, benchmarks[name].blank(slot, verdict_of[name, *slot]), final=True)
                played += 1
        return run.finish({}), played


def test_stopping_early_never_changes_the_exit_status(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    stopped = set()
    for seed in range(160):
        chance = random.Random(seed)
        domains, tasks, runs = "abc"[: chance.randint(1, 3)], chance.randint(3, 6), chance.randint(1, 3)
        slots = list(product(domains, [f"task{number}" for number in range(tasks)], range(1, runs + 1)))
        odds = {
            name: [chance.random() ** 0.3, chance.random() ** 3, chance.choice([0, 0.1])] for name in domains
        }
        verdicts, earlier = (
            {slot: chance.choices(["pass", "fail", "void"], odds[slot[0]])[0] for slot in slots} for _ in "12"
        )
        case = domains, tasks, chance.randint(1, 4), chance
        max_void, rate = chance.choice([0, 0.2, 1]), chance.choice([0, 1, 0.5, 2 / 3, chance.random()])
        gate = {"num_runs": runs, "min_pass_rate": rate, "max_void": max_void}
        kind = {0: "baseline", 1: "resume"}.get(seed % 8, "fresh")
        if kind == "baseline":
            gate["baseline"] = tmp_path / f"base{seed}"
            drive(
                dict.fromkeys(product(domains, [s[1] for s in slots], range(1, 6)), "pass"),
                *case,
                output_dir=gate["baseline"],
            )
        cut, found = chance.randrange(len(slots)), []
        for stops in (False, True):
            if kind == "resume":
                gate |= {"output_dir": tmp_path / f"{seed}{stops}", "resume": True}
                drive(earlier, *case, until=cut, **gate)
            found.append(drive(verdicts, *case, **gate, stop_when_decided=stops))
        (whole, every), (early, played) = found
        too_void = any(one.aggregate.void / one.planned > max_void for one in whole.metrics.values())
        assert early.status == whole.status or (too_void and played < every), seed
        if played < every:
            stopped.add((kind, early.status))
    assert stopped >= {*product(["fresh", "resume"], [0, 1]), ("baseline", 1)}
    assert ("baseline", 0) not in stopped


@pytest.fixture
def gated(project):
    tasks = ",".join(task.task_id for task in writing_tasks(6))
    usual = {"domain": DOMAIN, "tasks": tasks, "num_runs": 2, "stop_when_decided": True}
    return lambda *args, **options: project.pytest(*args, **usual | options)


def test_a_lost_gate_stops_the_run_and_the_results_say_so(project, gated):
    result = gated(agent="noop", min_pass_rate=0.9)
    assert (result.ret, len(project.trajectories())) == (1, 2)
    why = (
        "stop-when-decided left out 10 of 12 episodes: "
        "the pass rate is certain to miss 0.9, as at most 10 of 12 can pass"
    )
    result.stdout.fnmatch_lines([f"partial  {why}", "gate missed: *"])
    assert project.metrics()["stopped_early"] == why
    assert "to resume" not in result.stdout.str()


def test_partial_results_are_no_baseline_until_they_are_finished(project, gated):
    options = {"agent": "reference", "output_dir": "base"}
    assert gated(min_pass_rate=0.6, **options).ret == 0
    assert len(project.trajectories("base")) == 8  # So every task has a score.
    assert project.statebench("metrics", "--results-dir", "base", "--ignore-missing-runs").ret == 0
    refused = gated(agent="reference", baseline="base", stop_when_decided=None)
    assert refused.ret == 4
    refused.stderr.fnmatch_lines(["*the baseline is partial (stop-when-decided left out 4 of 12*"])
    project.statebench("compare", "base", "base").stdout.fnmatch_lines(["warning: the baseline is partial*"])

    # What is kept has decided the gate already, but says nothing of the agent as it is now.
    assert gated(min_pass_rate=0.6, resume=True, **options).ret == 0
    assert len(project.trajectories("base")) == 9
    assert gated(resume=True, stop_when_decided=None, **options).ret == 0
    assert "stopped_early" not in project.metrics("base")
    assert gated(agent="reference", baseline="base", min_pass_rate=0.1).ret == 0
    assert len(project.trajectories()) == 12


@pytest.mark.parametrize(
    ("args", "workers"), [((), 1), ((), 3), (("-n", "1"), 2)], ids=["serial", "threads", "xdist"]
)
def test_a_domain_that_has_met_the_gate_makes_way_for_the_next(project, args, workers):
    project.write(
        "conftest.py",
        """
        import pytest

        @pytest.fixture(scope="module", autouse=True)
        def service(request):
            yield
            with open("closed", "a") as log:
                print(request.node.name, file=log)
        """,
    )
    options = {"agent": "reference", "num_runs": 1, "num_workers": workers, "min_pass_rate": 0.04}
    result = project.pytest(
        *args, "--json-report", domain=f"travel,{DOMAIN}", stop_when_decided=True, **options
    )
    assert result.ret == 0
    assert all(
        2 <= len(project.trajectories(f"outputs/{name}")) <= 1 + workers for name in ("travel", DOMAIN)
    )
    assert (project.path / "closed").read_text().split() == ["travel", DOMAIN]


def test_one_domains_miss_ends_them_all_and_the_rest_can_be_reported(project):
    options = {"agent": "noop", "num_runs": 1, "min_pass_rate": 1, "stop_when_decided": True}
    result = project.pytest(domain=f"travel,{DOMAIN}", **options)
    assert (result.ret, project.trajectories()) == (1, [])
    result.stdout.fnmatch_lines(["gate missed: *", "gate left undecided*"])
    report = project.statebench("report", "outputs", "--markdown")
    report.stdout.fnmatch_lines(["- Stopped early: *"])
    report.stderr.fnmatch_lines([f"note: *{DOMAIN} is left out*"])


def test_bench_lists_only_what_it_played(project):
    run = project.statebench(
        "bench", "pull_starter", "--agent=noop", "--min-pass-rate=1", "--stop-when-decided"
    )
    document = json.loads(run.stdout.str())
    assert (run.ret, [row["verdict"] for row in document["per_task"]]) == (1, ["fail"])
    assert "certain to miss 1" in document["stopped"]


def test_it_needs_a_pass_rate(gated):
    gated(agent="noop").stderr.fnmatch_lines(["*stop-when-decided needs --statebench-min-pass-rate*"])
