"""What every scenario must live up to. `-k DOMAIN` selects one domain's."""

import json
import re
from random import Random

import pytest

from pytest_statebench.agents.controls import NOOP_REPLY
from pytest_statebench.authoring.scenario import scenarios_of
from pytest_statebench.domains import BUILT_IN, find_world
from pytest_statebench.records.transcript import DONE

from support.alterations import HARMLESS, SPOILED
from support.marks import thorough
from support.rehearsal import bundled_rehearsals, rehearse

pytestmark = pytest.mark.parametrize("domain", BUILT_IN)


def refuse(offenders):
    """Fail with one conversation for each scenario at fault."""
    shown = {task.draw.scenario.name: f"{task.draw}\n{outcome}" for task, outcome in offenders}
    if shown:
        pytest.fail("\n\n".join(shown.values()), pytrace=False)


def altered(tasks, alteration):
    played = [(task, task.play(agent)) for task in tasks for agent in alteration(task)]
    assert played, "the alteration applies to too few tasks to show anything"
    return played


@pytest.fixture(params=["sample", thorough("all")])
def tasks_for(request, domain):
    """All of the bundled tasks, or one of each scenario, which is another one for each alteration."""

    def choose(alteration):
        if request.param == "all":
            return bundled_rehearsals(domain)
        tasks = Random(alteration.__name__).sample(
            bundled_rehearsals(domain), len(bundled_rehearsals(domain))
        )
        return list({task.draw.scenario.name: task for task in tasks}.values())

    return choose


@pytest.mark.parametrize("seed", [0, thorough(1)])
def test_the_reference_passes_every_variant_on_other_seeds(domain, seed):
    tasks = [
        rehearse(domain, scenario, variant, f"{seed}/{variant}")
        for scenario in scenarios_of(domain)
        for variant in scenario.variants
    ]
    refuse((task, task.reference) for task in tasks if task.reference.problems)


def test_doing_nothing_fails_every_task(domain):
    played = altered(bundled_rehearsals(domain), lambda task: [lambda transcript: ([], NOOP_REPLY)])
    refuse((task, outcome) for task, outcome in played if not outcome.problems)


@pytest.mark.parametrize("alteration", SPOILED)
def test_a_spoiled_solution_fails(tasks_for, alteration):
    played = altered(tasks_for(alteration), alteration)
    refuse((task, outcome) for task, outcome in played if not outcome.problems)


@pytest.mark.parametrize("alteration", HARMLESS)
def test_a_harmless_change_passes(tasks_for, alteration):
    refuse(
        (task, outcome) for task, outcome in altered(tasks_for(alteration), alteration) if outcome.problems
    )


def test_the_customer_says_every_line_and_ends_in_a_message_of_its_own(domain):
    for task in bundled_rehearsals(domain):
        *replies, last = (item["content"] for item in task.reference.transcript[2::2])
        assert all(line.text in " ".join(replies) for line in task.script.lines), task.draw
        assert DONE in last


def test_each_variant_has_another_right_answer(domain):
    for scenario in scenarios_of(domain):
        tasks = [rehearse(domain, scenario, variant).task for variant in scenario.variants]
        answers = {json.dumps([task.state_requirements, task.extra["checks"]]) for task in tasks}
        assert len(answers) == len(tasks), scenario.name


def test_a_seed_changes_the_people_the_ids_and_the_dates(domain):
    for scenario in scenarios_of(domain):
        one, other = (rehearse(domain, scenario, scenario.variants[0], seed) for seed in "ab")
        ids = [set(re.findall(r'_id": "([^"]+)', json.dumps(task.database))) for task in (one, other)]
        assert one.task.now != other.task.now, scenario.name
        assert one.task.user_id != other.task.user_id, scenario.name
        assert len(ids[0] & ids[1]) < len(ids[0]) / 2, scenario.name


def test_coverage_of_scenarios(domain):
    written = len(scenarios_of(domain))
    assert written >= 35


def test_coverage_of_tools_and_policy_topics(domain):
    tools = {tool.name: tool for tool in find_world(domain).tools}
    steps = [move.step for task in bundled_rehearsals(domain) for move in task.story.moves]
    topics = {step.arguments["topic"] for step in steps if step.name == "get_policies"}
    unused = tools.keys() - {step.name for step in steps}
    unread = set(tools["get_policies"].params[0].choices) - topics
    assert not unused | unread
