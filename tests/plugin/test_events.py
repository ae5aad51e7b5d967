"""A trajectory's `events`."""

import json

import pytest

from support import shop
from support.server import call, error, say
from support.shop import Model

STEPWISE = """
def generate_next_turn(self, *, conversation, **kwargs):
    step = len(conversation) // 2
    if step == 1:
        return {"text": "Oops.", "tool_calls": [{"name": "teleport"}]}
    return {"text": "One moment.", "tool_calls": [{"name": "get_order", "arguments": {"order_id": "ORD-1"}}]}
"""


def outline(saved):
    return [
        (event["turn"], event["step"], event["kind"], event.get("role") or event["name"], event.get("text"))
        for event in saved["events"]
    ]


@pytest.fixture
def played(project, bench):
    def play(**options):
        bench(tasks=shop.task_id(1), **options)
        return project.trajectories()[0]

    return play


def test_every_word_call_and_model_call_has_its_turn_and_step(project, played):
    replies = iter(
        [call("get_order", {"order_id": "ORD-1"}, text="One moment."), call("teleport"), say("No.")]
    )
    project.serve(Model(agent=lambda request: next(replies)))
    saved = played()
    assert outline(saved) == [
        (1, 0, "said", "simulator", saved["conversation"][0]["content"]),
        (1, 1, "model_called", "agent", None),
        (1, 1, "said", "agent", "One moment."),
        (1, 1, "tool_called", "get_order", None),
        (1, 2, "model_called", "agent", None),
        (1, 2, "tool_called", "teleport", None),
        (1, 3, "model_called", "agent", None),
        (1, 3, "said", "agent", "No."),
        (2, 0, "model_called", "simulator", None),
        (2, 0, "said", "simulator", "Thanks. [TASK_DONE]"),
        *[(None, None, "model_called", "judge", None)] * 2,
    ]
    assert [event["ran"] for event in saved["events"] if "ran" in event] == [True, False]
    assert "One moment" not in str(saved["conversation"])
    assert "order_date" in str(saved["conversation"])
    assert "order_date" not in str(saved["events"])


def test_a_stepwise_agents_asides_and_its_failure_are_kept(project, played, agent):
    project.serve(Model())
    assert outline(played(agent_class=agent(STEPWISE)))[1:] == [
        (1, 1, "said", "agent", "One moment."),
        (1, 1, "tool_called", "get_order", None),
        (1, 2, "said", "agent", "Oops."),
        (1, 2, "tool_called", "teleport", None),
        (1, 2, "failed", "agent", None),
    ]


def test_a_judges_failure_is_an_event_until_it_is_made_good(project, played):
    project.serve(Model(ux=lambda request: error(401)))
    assert outline(played())[-1] == (None, None, "failed", "judge", None)
    project.serve(Model())
    assert "failed" not in [event["kind"] for event in played(resume=True)["events"]]


def test_an_agents_own_key_of_that_name_is_not_lost(project, played, agent):
    project.serve(Model())
    name = agent(
        "def ingest_trajectory(self, trajectory): trajectory.metadata['events'] = [1]", "StateBenchAgent"
    )
    saved = played(agent_class=name)
    assert saved["agent_metadata"] == {"events": [1]}

    # As the first release wrote it.
    file = project.path / f"outputs/customer_support/run1/{shop.task_id(1)}.json"
    file.write_text(json.dumps(saved | {"events": [1], "agent_metadata": None}))
    assert project.statebench("score", "--results-dir=outputs/customer_support").ret == 0
    assert project.trajectories()[0]["agent_metadata"] == {"events": [1]}
