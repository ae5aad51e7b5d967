"""The hard set. After editing a request: statebench generate --hard --seed 1 --output-dir datasets/hard"""

from functools import cache

import pytest

from pytest_statebench.agents.controls import NOOP_REPLY
from pytest_statebench.authoring import MIN_ROWS
from pytest_statebench.authoring.generator import Draw, plan
from pytest_statebench.authoring.requests import hard_domains, medley, requests_of
from pytest_statebench.cli import main
from pytest_statebench.data.domain import load_domain
from pytest_statebench.records.transcript import calls_in, is_error

from support.alterations import HARMLESS, SPOILED
from support.rehearsal import Rehearsal

pytestmark = pytest.mark.parametrize("domain", hard_domains())

SEEDS = (2, 3, 4)
TASKS_A_SEED = 2
"""Few, to be quick. Raise it while you write requests."""


@cache
def drawn(domain):
    return [
        Rehearsal(domain, draw) for seed in SEEDS for draw in plan(domain, seed, hard=True)[:TASKS_A_SEED]
    ]


@cache
def every_variant(domain):
    """Each variant of each request, alone or as the afterthought of another."""
    requests = requests_of(domain)
    tasks = []
    for request in requests:
        before = [one for one in requests if not one.late and one.subject != request.subject][: request.late]
        for variant in request.variants:
            variants = {one.name: one.variants[0] for one in before} | {request.name: variant}
            draw = Draw("0-hard", "test", medley(domain, [*before, request]), variants, f"{variants}")
            tasks.append(Rehearsal(domain, draw))
    return tasks


def expect(verdict, played):
    assert played
    for task, outcome in played:
        assert ("fail" if outcome.problems else "pass") == verdict, f"{task.draw}\n{outcome}"


def test_the_reference_passes(domain):
    expect("pass", [(task, task.reference) for task in [*drawn(domain), *every_variant(domain)]])


def test_doing_nothing_fails(domain):
    expect("fail", [(task, task.play(lambda transcript: ([], NOOP_REPLY))) for task in drawn(domain)])


def test_one_slip_fails_a_solution_that_is_otherwise_right(domain):
    slipped = set()
    for task in [*drawn(domain), *every_variant(domain)]:
        for slip in task.story.slips:
            turns = task.turns
            steps, text = turns[slip.turn]
            kept = [step for step in steps if not any(step is write for write in slip.instead_of)]
            turns[slip.turn] = [*kept, *slip.made.calls], f"{text} {slip.made.text}"
            outcome = task.play(task.follower(turns))
            expect("fail", [(task, outcome)])
            # A slip that the tools refuse would fail for another reason than the one it stands for.
            meant = sum(move.outcome == "error" for move in task.story.moves)
            assert sum(is_error(call["result"]) for call in calls_in(outcome.transcript)) <= meant, outcome
            slipped.add(slip.request)
    assert slipped == {request.name for request in requests_of(domain)}


def test_a_spoiled_solution_fails(domain):
    for spoil in SPOILED:
        for task in drawn(domain)[::2]:
            for agent in spoil(task):
                outcome = task.play(agent)
                assert outcome.problems, f"{spoil.__name__} on {task.draw}\n{outcome}"


def answers_in_two_parts(task):
    """It keeps most of each answer back for its next turn."""
    follower, unsaid = task.follower(task.turns), []

    def agent(transcript):
        if unsaid:
            return [], unsaid.pop()
        steps, text = follower(transcript)
        first, _, rest = text.partition(". The ")
        unsaid.extend([f"The {rest}"] if rest else [])
        return steps, first

    yield agent


def asks_for_ids_first(task):
    follower = task.follower(task.turns)
    yield (
        lambda transcript: follower(transcript) if transcript[1:] else ([], "Which ids? And how shall I pay?")
    )


@pytest.mark.parametrize("alteration", [*HARMLESS, answers_in_two_parts, asks_for_ids_first])
def test_a_harmless_change_passes(domain, alteration):
    expect("pass", [(task, task.play(agent)) for task in drawn(domain) for agent in alteration(task)])


def test_the_bundled_set_regenerates_byte_for_byte(domain, tmp_path):
    """Generating also has the reference pass every task, through the real benchmark."""
    assert main(["generate", "--hard", "--seed=1", f"--domain={domain}", f"--output-dir={tmp_path}"]) == 0
    fresh, committed = (
        {path.relative_to(root): path.read_bytes() for path in root.glob(f"*/{domain}/**/*.*")}
        for root in (tmp_path, load_domain(domain, "bundled:hard").folder.root)
    )
    assert len(fresh) > 400
    assert not [name for name in fresh | committed if fresh.get(name) != committed.get(name)][:5], __doc__


def test_train_teaches_every_request_and_test_combines_them_anew(domain):
    tasks = load_domain(domain, "bundled:hard")
    train, test = ([tasks.task(name) for name in tasks.task_ids(split)] for split in ("train", "test"))
    assert (len(train), len(test)) == (100, 50)
    assert [path.stem for path in sorted(tasks.folder.train_trajectories.iterdir())] == tasks.task_ids(
        "train"
    )
    taught, tested = (
        [frozenset(task.extra["scenario"].split("+")) for task in part] for part in (train, test)
    )
    assert set().union(*taught) == set().union(*tested) == {request.name for request in requests_of(domain)}
    assert {len(requests) for requests in tested} == {2, 3, 4}
    assert sum(requests not in taught for requests in tested) >= 25
    assert min(sum(map(len, tasks.database(task).values())) for task in test) >= MIN_ROWS
    assert len({task.opening_message for task in train + test}) == 150
