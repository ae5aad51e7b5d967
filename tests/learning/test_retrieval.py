"""Memory tools in both agent styles, over HTTP."""

import json
import os

import pytest

from pytest_statebench.records.script import Extras

from support.server import KEY, call, in_turn, say

OUTPUTS = "outputs/travel"

BUILT_IN = """
    from state_bench.agents.state_bench import StateBenchAgent

    class Mine(StateBenchAgent):
        def retrieve_learnings(self, query, top_k=3):
            {}
"""
CUSTOM = """
    from state_bench.agents.base import BaseAgent

    class Mine(BaseAgent):
        def __init__(self, client, system_prompt, tools, tool_handlers, **kwargs):
            self.tool_handlers, self.steps = tool_handlers, iter([{{"tool_calls": [{{"name": {name!r}}}]}}])

        def generate_next_turn(self, **kwargs):
            return next(self.steps, {{"text": "Hello."}})

        def memory_tool_handlers(self):
            return {{{name!r}: self.recall}}

        def recall(self, arguments):
            {body}
"""
GREEDY = call("retrieve_learnings", {"query": "change or cancel a flight booking", "top_k": 50})


@pytest.fixture
def episode(project, run):
    def episode(source, *replies, **options):
        """The saved trajectory, and the bodies of the agent's requests."""
        project.write("agents/mine.py", source)
        server = project.serve(in_turn(*replies, say("Hello.")), roles=["AGENT"])
        run("Mine", **options)
        (saved,) = project.trajectories(OUTPUTS)
        return saved, [request.body for request in server.requests]

    return episode


@pytest.fixture
def writes(domain):
    """A statement that changes the test task's database, by making the calls of a known solution."""
    for task in map(domain.task, domain.task_ids("test")):
        steps = [
            (step.name, step.arguments)
            for turn in Extras.of(task, "solution").solution
            for step in turn.calls
        ]
    return f"[self.tool_handlers[name](arguments) for name, arguments in {steps}]"


def test_top_k_is_forced_and_a_longer_list_is_cut(project, episode):
    body = (
        "self.add_cost_usd(0.25, category='memory_retrieval'); return [f'{n} of {top_k}' for n in range(9)]"
    )
    saved, sent = episode(BUILT_IN.format(body), GREEDY, retrieve_learnings_top_k=2)

    result = {"learnings": ["0 of 2", "1 of 2"]}
    assert sent[0]["tools"][-1]["name"] == "retrieve_learnings"
    assert "call retrieve_learnings" in sent[0]["instructions"]
    assert json.loads(sent[1]["input"][0]["output"]) == result
    assert saved["retrievals"] == [
        {"tool": "retrieve_learnings", "arguments": GREEDY.calls[0][1], "result": result}
    ]
    assert saved["conversation"][1]["tool_calls"][0]["result"] == result
    metrics = project.metrics(OUTPUTS)
    assert metrics["track"] == "learning"
    assert metrics["learning"] == {
        "top_k": 2,
        "learnings_digest": None,
        "retrievals": 1,
        "episodes_without_retrieval": 0,
        "memory_ingestion_cost_usd": 0,
        "memory_retrieval_cost_usd": 0.25,
        "leaked_tasks": [],
    }


def test_the_custom_example_keeps_to_top_k_and_returns_a_bare_list(project, learn, run):
    server = project.serve(in_turn(GREEDY, say("Hello.")), roles=[])
    os.environ.update(CHAT_BASE_URL=f"{server.url}/v1", CHAT_MODEL="chatty", CHAT_API_KEY=KEY)
    assert learn("ChatAgent").ret == 0
    run("ChatAgent", agent_client_class="ChatClient")

    (saved,) = project.trajectories(OUTPUTS)
    first, second = (request.body for request in server.requests[:2])
    assert first["tools"][-1]["function"]["name"] == "retrieve_learnings"
    assert [message["role"] for message in second["messages"]] == ["system", "user", "assistant", "tool"]
    learnings = json.loads(second["messages"][-1]["content"])
    assert (len(learnings), saved["retrievals"][0]["result"]) == (3, learnings)
    assert (saved["track"], saved["fault"], saved["agent_model"]["model_name"]) == (
        "learning",
        None,
        "chatty",
    )


@pytest.mark.parametrize("value", ["'one lesson'", "[{'text': 'a lesson'}]"])
def test_a_wrong_return_type_fails(episode, value):
    saved, _ = episode(BUILT_IN.format(f"return {value}"), GREEDY)
    assert saved["verdict"] == "fail"
    assert f"must return list[str], but returned {value}" in saved["fault"]["message"]


def test_unusable_arguments_get_an_error_result(episode):
    saved, sent = episode(
        BUILT_IN.format("return []"), call("retrieve_learnings", {"query": "x", "top_k": 0})
    )
    assert json.loads(sent[1]["input"][0]["output"]) == {"error": "top_k must be an integer of at least 1"}
    assert saved["fault"] is None


@pytest.mark.parametrize("then", ["return []", "raise KeyError"])
def test_retrieval_that_changes_the_database_fails(episode, writes, then):
    saved, _ = episode(BUILT_IN.format(f"{writes}; {then}"), GREEDY)
    assert saved["verdict"] == "fail"
    assert (
        "retrieve_learnings changed the database, but retrieval must be read-only"
        in saved["fault"]["message"]
    )


def test_a_custom_memory_tool_that_changes_the_database_fails(episode, writes):
    saved, _ = episode(CUSTOM.format(name="recall", body=f"return {writes}"))
    assert saved["verdict"] == "fail"
    assert saved["fault"]["message"].startswith("the memory tool recall changed the database")


def test_a_memory_tool_with_a_domain_tools_name_fails(episode):
    saved, _ = episode(CUSTOM.format(name="get_booking", body="return []"))
    assert saved["verdict"] == "fail"
    assert "get_booking takes the name of a domain tool" in saved["fault"]["message"]


def test_a_subclass_may_switch_retrieval_off(episode):
    source = BUILT_IN.format("return []") + "        def _has_retrieve_learnings(self): return False"
    saved, sent = episode(source)
    assert saved["track"] == "main"
    assert "retrieve_learnings" not in json.dumps(sent[0])


@pytest.mark.parametrize(
    ("recalled", "split", "warns"),
    [("['a note']", "train", True), ("['a note']", "test", False), ("[]", "train", False)],
)
def test_a_memory_of_the_agents_own_warns_only_where_it_may_have_helped(
    project, domain, episode, recalled, split, warns
):
    episode(BUILT_IN.format(f"return {recalled}"), GREEDY, tasks=domain.task_ids(split)[0])
    assert project.statebench("report", OUTPUTS).ret == 0
    assert ("may have learned from" in (project.path / OUTPUTS / "report.html").read_text("utf-8")) == warns
