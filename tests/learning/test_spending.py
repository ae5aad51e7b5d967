"""`build_learnings` with a model: its client, its work folder and what it costs."""

import json
import os
import threading
from pathlib import Path

import pytest

from support.server import call, error, in_turn, say

SHELF = Path("outputs/learnings/travel/Mine")
A_DOLLAR_A_CALL = "--prices=m=0/0/100000"

AGENT = """
    import os
    from concurrent.futures import ThreadPoolExecutor
    from pytest_statebench import StateBenchAgent

    class Mine(StateBenchAgent):
        def __init__(self, *args, learnings_path, **kwargs):
            super().__init__(*args, **kwargs)

        @staticmethod
        def build_learnings(train, output, *, work_dir, client):
            def note(file):
                if not (work_dir / file.name).exists():
                    if len(list(work_dir.iterdir())) == int(os.environ.get("CRASH_AT", -1)):
                        1 / 0
                    try:
                        (work_dir / file.name).write_text(client.complete_chat(file.stem))
                    except Exception:
                        pass

            with ThreadPoolExecutor(1) as pool:
                list(pool.map(note, sorted(train.iterdir())))
            output.write_text(" ".join(sorted(file.stem for file in work_dir.iterdir())))

    class Other(Mine):
        pass
"""


@pytest.fixture
def server(project):
    project.write("agents/mine.py", AGENT)
    return project.serve(lambda request: say("A note."), roles=["AGENT"])


def test_work_and_cost_outlive_a_crash_and_reach_the_results(project, server, learn, run):
    os.environ["CRASH_AT"] = "5"
    crashed = learn("Mine", A_DOLLAR_A_CALL)
    assert crashed.ret == 4
    assert "5 model call(s), cost $5.00" in crashed.stderr.str()

    del os.environ["CRASH_AT"]
    learn("Mine", A_DOLLAR_A_CALL).stdout.fnmatch_lines(
        ["*going on from an earlier*", "*8 model call(s), cost $8.00"]
    )
    assert len(server.requests) == 8
    assert [path.name for path in SHELF.parent.iterdir()] == ["Mine"]

    run("Mine").stdout.fnmatch_lines(["learning learned from 8 trajectories: 8 model call(s), cost $8.00"])
    run("EmptyMemoryAgent", output_dir="control")
    project.statebench("compare", "control", "outputs/travel").stdout.fnmatch_lines(
        ["cost of learning*n/a*$8.00"]
    )


@pytest.mark.parametrize("other", [["Other"], ["Mine", "--hold-out"], ["Mine", "--size=7"]], ids=" ".join)
def test_the_work_folder_is_not_shared(server, learn, other):
    os.environ["CRASH_AT"] = "2"
    learn("Mine")
    assert learn(*other).ret == 4
    assert len(server.requests) == 4


def test_the_cap_holds_over_attempts_and_cannot_be_swallowed(server, learn):
    for cap, paid in ((3, 3), (3, 3), (5, 5)):
        stopped = learn("Mine", A_DOLLAR_A_CALL, f"--max-cost={cap}")
        assert (stopped.ret, len(server.requests), SHELF.exists()) == (10, paid, False)
        assert "reached max-cost" in stopped.stderr.str()
    assert learn("Mine", A_DOLLAR_A_CALL, "--max-cost=8").ret == 0


def test_one_cap_covers_every_domain(project, server):
    options = ("learn", "--domain=all", "--agent-class=Mine", "--size=2", A_DOLLAR_A_CALL)
    for cap, status in ((3, 10), (5, 10), (6, 0)):
        assert (project.statebench(*options, f"--max-cost={cap}").ret, len(server.requests)) == (status, cap)


def test_a_cap_that_cannot_be_kept_is_not_ignored(server, learn):
    assert "needs a price for the model 'm'" in learn("Mine", "--max-cost=1").stderr.str()
    server.handler = lambda request: say("A note.", tokens=None)
    assert "cannot be kept" in learn("Mine", A_DOLLAR_A_CALL, "--max-cost=9").stderr.str()
    assert len(server.requests) == 1


def test_a_swallowed_outage_shelves_nothing(server, learn):
    server.handler = in_turn(say("A note."), error(401))
    assert (learn("Mine").ret, SHELF.exists()) == (10, False)


def test_a_client_needs_a_model(project, learn):
    project.write("agents/mine.py", AGENT)
    assert "no STATE_BENCH_AGENT_* variable is set" in learn("Mine").stderr.str()


def test_progress_is_shown_while_it_learns(server, learn, monkeypatch):
    lines, ticked = [], threading.Event()

    def progress(line):
        lines.append(line)
        if " s, 1 model call(s), cost $1.00" in line:
            ticked.set()

    monkeypatch.setattr("pytest_statebench.learning.building.PROGRESS_SECONDS", 0.02)
    monkeypatch.setattr("pytest_statebench.cli.learn.progress", progress)
    server.handler = lambda request: (request.number == 0 or ticked.wait(60)) and say("A note.")
    assert learn("Mine", A_DOLLAR_A_CALL, "--size=2").ret == 0
    assert lines[0] == "travel: Mine is learning from 2 trajectories"


def test_the_rules_agent_retrieves_what_its_model_distilled(project, learn, run):
    answers = [
        {"situation": "Lost luggage", "rules": ["When a suitcase is lost, apologise."]},
        {"situation": "A refund", "rules": "When cancelling, quote the fee."},
        {"rules": [None]},
    ]
    server = project.serve(in_turn(*(say(json.dumps(answer)) for answer in answers)), roles=["AGENT"])
    assert learn("RulesMemoryAgent").ret == 0
    assert len(server.requests) == 8
    assert "tool get_" in json.dumps(server.requests[0].body)

    server.handler = lambda request: (
        call("retrieve_learnings", {"query": "the suitcase"}) if request.number == 8 else say("Hello.")
    )
    run("RulesMemoryAgent")
    (saved,) = project.trajectories("outputs/travel")
    assert saved["retrievals"][0]["result"]["learnings"] == [
        "Rules from a past case. Lost luggage\n- When a suitcase is lost, apologise."
    ]
