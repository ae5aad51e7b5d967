"""The ready baseline agent."""

import inspect
import json
import runpy
from unittest.mock import patch

import bm25s
import pytest

from pytest_statebench import load_domain
from pytest_statebench.agents.loader import load_root_agent_class

from support.server import call, say
from support.shared import CHECKOUT, OFFICIAL, needs_shared


@pytest.fixture
def module(project):
    return inspect.getmodule(load_root_agent_class("BM25MemoryAgent"))


def made(name, result, **arguments):
    return {"name": name, "arguments": arguments, "result": result}


def test_a_trajectory_becomes_a_short_procedure(module):
    rules = {"pets": "Dogs ride below.", "fees": {"late_change": "A late change costs $150."}}
    calls = [
        made("retrieve_learnings", ["an older lesson"], query="change"),
        made("get_policies", {"rules": rules}, topic="change"),
        *(made("search_flights", {"flights": []}, date=date) for date in ("May 1", "May 2")),
        made("update_booking", {"error": "No such flight."}, booking_id="BK-1"),
        made("update_booking", {"status": "rejected", "reason": "Too late."}, change_reason="medical"),
    ]
    conversation = [
        {"role": "system", "content": "Dogs ride below."},
        {"role": "user", "content": "Move my\nflight."},
        {"role": "assistant", "content": "A late change costs extra.", "tool_calls": calls},
    ]
    assert module.distil(conversation).splitlines() == [
        "Request: Move my flight.",
        "Tools, in order: get_policies(topic=change) > search_flights > update_booking [error] > "
        "update_booking(change_reason=medical) [rejected]",
        "Policy: late change: A late change costs $150.",
        "Policy: pets: Dogs ride below.",
        "Error met: update_booking: No such flight.",
        "Error met: update_booking: Too late.",
    ]


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("Cancel the HOTEL", ["cancel hotel", "cancel flight"]),
        ("zebra", []),
        ("the 42 ?", []),
        ("café", ["café"]),
    ],
)
def test_search_returns_only_matches_with_the_best_first(module, query, found):
    library = module.Library([{"procedure": text} for text in ("cancel flight", "cancel hotel", "café")])
    assert [entry["procedure"] for entry in library.search(query, 50)] == found


def test_episodes_on_threads_share_one_index(project, domain, learn, run):
    opening = domain.task(domain.task_ids("train")[3]).opening_message

    def model(request):
        first = len(request.body["input"]) == 1 and not request.body["previous_response_id"]
        return call("retrieve_learnings", {"query": opening}) if first else say("Hello.")

    project.serve(model, roles=["AGENT"])
    learn("BM25MemoryAgent")
    with patch.object(bm25s, "BM25", wraps=bm25s.BM25) as index:
        run("BM25MemoryAgent", num_runs=4, num_workers=4)

    assert index.call_count == 1
    found = {json.dumps(saved["retrievals"]) for saved in project.trajectories("outputs/travel")}
    ((retrieval,),) = map(json.loads, found)
    assert any(f"Request: {opening[:60]}" in text for text in retrieval["result"]["learnings"])
    assert project.metrics("outputs/travel")["learning"]["retrievals"] == 4


@needs_shared
def test_it_beats_random_choice_on_state_benchs_tasks(project):
    measure = runpy.run_path(str(CHECKOUT / "benchmarks/retrieval.py"))["measure"]
    count, found, chance = measure(load_domain("travel", OFFICIAL))
    assert count == 50
    assert found > 1.5 * chance
