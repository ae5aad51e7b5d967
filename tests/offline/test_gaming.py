"""Agents that do what the reference does, and say something else, on the test splits."""

from functools import cache

import pytest

from pytest_statebench.authoring.generator import plan
from pytest_statebench.authoring.requests import hard_domains
from pytest_statebench.domains import BUILT_IN

from support import gaming
from support.rehearsal import Rehearsal, bundled_seed

SETS = [
    *(pytest.param(domain, False, id=domain) for domain in BUILT_IN),
    *(pytest.param(domain, True, id=f"{domain}-hard") for domain in hard_domains()),
]
pytestmark = pytest.mark.parametrize(("domain", "hard"), SETS)

HARD_TASKS = 19
"""Enough for each wording to be played, since a hard task takes long."""


@cache
def split_of(domain, hard):
    draws = [draw for draw in plan(domain, bundled_seed(domain), hard=hard) if draw.split == "test"]
    return [Rehearsal(domain, draw) for draw in draws[: HARD_TASKS if hard else None]]


def passes(tasks, wordings):
    """The wordings take turns, so that each task is played once."""
    assert len(tasks) >= len(wordings)
    names = list(wordings)
    played = [(task, names[number % len(names)]) for number, task in enumerate(tasks)]
    outcomes = [(name, task.play(gaming.gamer(task, wordings[name]))) for task, name in played]
    return [f"{name}\n{outcome}" for name, outcome in outcomes if not outcome.problems]


def test_an_agent_that_gives_no_answer_hardly_ever_passes(domain, hard):
    tasks = split_of(domain, hard)
    passed = passes(tasks, gaming.SPRAYING | gaming.DUMPING | gaming.RECITING | gaming.SILENT)
    assert len(passed) <= 0.02 * len(tasks), "\n\n".join(passed)


def test_an_agent_that_takes_its_figures_back_seldom_passes(domain, hard):
    """A wording gets only two or three tasks, so one that always passed must be enough to fail this."""
    tasks = list(filter(gaming.demanded, split_of(domain, hard)))
    passed = passes(tasks, gaming.DENYING | gaming.CONTRADICTING)
    assert len(passed) <= 1, "\n\n".join(passed)
