"""Honest agents, whatever their style, go on passing."""

from pathlib import Path

import pytest

import pytest_statebench as sb
from pytest_statebench.domains import BUILT_IN

from support.rehearsal import bundled_rehearsals
from support.shared import needs_shared, recorded_cases

_, *BLOCKS = Path(__file__).with_name("honest_replies.txt").read_text("utf-8").split("\n=== ")
REPLIES = dict(block.split("\n", 1) for block in BLOCKS)


@pytest.mark.parametrize("name", REPLIES)
def test_the_solution_in_other_words_passes_without_being_asked_again(name):
    domain, task_id = name.split()
    task = next(task for task in bundled_rehearsals(domain) if task.task.task_id == task_id)
    texts = REPLIES[name].split("\n~\n")
    outcome = task.play(
        task.follower([(steps, text) for (steps, _), text in zip(task.turns, texts, strict=True)])
    )
    assert not outcome.problems, outcome
    assert len(outcome.transcript) <= len(task.reference.transcript), outcome


@needs_shared
@pytest.mark.parametrize("domain", BUILT_IN)
def test_a_models_own_conversations_pass(domain, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cases = {
        case["task_id"]: case for case in recorded_cases("honest_conversations") if case["domain"] == domain
    }
    run = sb.run_bench(domain, control_mode="artifact_in", submission=cases, protocol="offline")
    assert run["aggregate"]["passed"] == len(cases) > 0
