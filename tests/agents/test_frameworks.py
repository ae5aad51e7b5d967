"""Agents of the OpenAI Agents SDK, Pydantic AI and LangGraph, through the real libraries."""

import json
import threading

import pytest

from support import solver
from support.server import DROP, call, calls, error, in_turn, raw, say

pytestmark = pytest.mark.usefixtures("_frameworks")

# Each is made with one tool of its own, `own`, and with no retries.
SOURCES = {
    "openai_agents": """
        from agents import Agent, OpenAIChatCompletionsModel, function_tool

        model = OpenAIChatCompletionsModel("gpt-5.1", client)
        tools = [function_tool(own, failure_error_function=None)]
        agent = Agent(name="Clerk", model=model, instructions=lambda context, agent: "Mine.", tools=tools)
    """,
    "pydantic_ai": """
        from pydantic_ai import Agent
        from pydantic_ai.models.openai import OpenAIChatModel
        from pydantic_ai.providers.openai import OpenAIProvider

        model = OpenAIChatModel("gpt-5.1", provider=OpenAIProvider(openai_client=client))
        agent = Agent(model, instructions="Mine.", tools=[own])
    """,
    "langgraph": """
        from langchain.agents import create_agent
        from langchain_openai import ChatOpenAI

        model = ChatOpenAI(model="gpt-5.1", max_retries=0)
        agent = sb.langgraph_agent(
            lambda tools, prompt: create_agent(model, [own, *tools], system_prompt=f"Mine. {prompt}")
        )
    """,
}
TOP = '''
        import time
        from openai import AsyncOpenAI
        import pytest_statebench as sb

        client = AsyncOpenAI(max_retries=0)

        def own(seconds: float) -> str:
            """Wait."""
            time.sleep(seconds)
            return "rested"
'''


@pytest.fixture(params=SOURCES)
def kind(request):
    return request.param


@pytest.fixture
def play(project, bench, provider):
    """Plays one episode against a model that gives these replies, and returns its trajectory and the server."""

    def run(kind, *replies, more="", **options):
        server = provider(in_turn(*replies) if not callable(replies[0]) else replies[0])
        project.write("mine.py", TOP + SOURCES[kind] + more)
        result = bench(agent="mine:agent", **options)
        assert result.ret != 4, result.stderr.str()
        return project.trajectories()[0], server

    return run


def test_the_example_passes_with_16_in_flight(project, bench, provider, kind):
    server = provider()
    result = bench(
        agent=f"agents.{kind}_example:agent", tasks=solver.some_tasks(20), num_workers=16, min_pass_rate=1
    )
    result.assert_outcomes(passed=20)
    metrics = project.metrics()
    assert metrics["cost"]["agent"]["usd"] == pytest.approx(len(server.requests) * solver.CALL_COST)
    assert (metrics["cost"]["agent"]["unknown"], metrics["models"]["agent"]) == (0, [solver.MODEL])
    assert all(
        "Be brief" in (sent := json.dumps(one.body)) and "percent_of" in sent for one in server.requests
    )
    assert project.statebench("verify", "outputs/customer_support").ret == 0
    assert project.statebench("report", "outputs/customer_support").ret == 0


def test_calls_run_in_order_and_every_kind_of_call_is_recorded(play, kind):
    orders = [("get_order", {"order_id": f"ORD-{n}"}) for n in range(12)]
    step = calls(*orders, ("own", {"seconds": 0}), ("no_such", {}), text="<think>Hm.</think>Looking.")
    trajectory, server = play(kind, step, call("get_order", "{not json"), say("Hello."))
    made = [(one["name"], one["arguments"]) for one in trajectory["conversation"][1]["tool_calls"]]
    assert made == [*orders, ("own", {"seconds": 0})]
    events = [event for event in trajectory["events"] if event["turn"] == 1]
    assert [event["name"] for event in events if event.get("ran") is False] == ["no_such", "get_order"]
    assert [event["text"] for event in events if event.get("aside")] == ["Looking."]
    assert next(event["reasoning"] for event in events if event["kind"] == "model_called") == "Hm."
    assert trajectory["fault"] is None
    schema = next(
        tool for tool in server.requests[0].body["tools"] if tool["function"]["name"] == "process_return"
    )
    assert "confirm" not in schema["function"]["parameters"]["required"]
    assert "Mine." in server.requests[0].body["messages"][0]["content"]


@pytest.mark.parametrize(
    ("reply", "verdict"),
    [
        (error(503), "void"),
        (error(429), "void"),
        (error(401), "void"),
        (DROP, "void"),
        (raw(b"<html>Sign in</html>", headers={"Content-Type": "text/html"}), "void"),
        (error(400, code="context_length_exceeded"), "fail"),
        (call("own", {"seconds": -1}), "fail"),
        (call("get_policies", {"topic": "refund"}), "fail"),
    ],
    ids=["503", "429", "401", "dropped", "page", "overflow", "crash", "endless"],
)
def test_blame(play, kind, reply, verdict):
    trajectory, _ = play(kind, reply)
    assert (trajectory["verdict"], trajectory["fault"]["source"]) == (verdict, "agent")


def test_a_hang_of_its_own_fails_and_keeps_its_cost(play, kind):
    trajectory, _ = play(kind, call("own", {"seconds": 600}), timeout=2)
    assert (trajectory["verdict"], trajectory["ended_by"]) == ("fail", "timeout")
    assert trajectory["usage"]["agent"]["cost_usd"] == pytest.approx(solver.CALL_COST)


def test_a_model_that_never_answers_is_void_at_an_unknown_cost(play, kind, clock):
    over = threading.Event()

    def silent(request):
        clock.advance(5000)
        over.wait(60)
        return DROP

    trajectory, _ = play(kind, silent)
    over.set()
    assert (trajectory["verdict"], trajectory["usage"]["agent"]["incomplete"]) == ("void", True)


def test_a_reply_with_no_usage_is_not_free(play, kind):
    trajectory, _ = play(kind, say("Hello.", tokens=None))
    assert trajectory["usage"]["agent"]["cost_usd"] is None


def test_a_handoff_gains_the_tools_and_keeps_the_conversation(play):
    more = "\n        agent = Agent(name='Triage', model=model, handoffs=[agent])"
    trajectory, server = play("openai_agents", call("transfer_to_clerk"), say("Hello."), more=more)
    assert trajectory["fault"] is None
    for request in server.requests[1:]:
        assert {"own", "get_order"} <= {tool["function"]["name"] for tool in request.body["tools"]}


def test_an_agent_that_serves_as_a_tool_is_priced_by_its_own_model(play):
    more = """
        small = Agent(name="Small", model=OpenAIChatCompletionsModel("gpt-5-mini", client))
        agent = agent.clone(tools=[small.as_tool("ask", "Ask.")])
    """
    trajectory, server = play("openai_agents", call("ask", {"input": "Well?"}), say("Hello."), more=more)
    asked = [request.body["model"] for request in server.requests]
    assert [one["model"] for one in trajectory["usage"]["agent"]["calls"]] == asked
    assert asked[:3] == ["gpt-5.1", "gpt-5-mini", "gpt-5.1"]


@pytest.mark.parametrize("wanted", [False, True])
def test_nothing_is_traced_unless_asked_for(play, monkeypatch, wanted):
    from agents.tracing.provider import DefaultTraceProvider

    import agents

    traces, provider = [], DefaultTraceProvider()

    class Recorder:
        def __getattr__(self, name):
            return lambda *args: traces.append(name) if name.endswith("_start") else None

    provider.register_processor(Recorder())
    monkeypatch.setattr(agents.tracing.setup, "GLOBAL_TRACE_PROVIDER", provider)
    if wanted:
        monkeypatch.setenv("OPENAI_AGENTS_DISABLE_TRACING", "0")
    play("openai_agents", say("Hello."))
    assert bool(traces) == wanted


def test_run_with_hands_on_deps(play):
    more = """
        agent.instructions(lambda context: f"Shop {context.deps}.")
        agent = sb.run_with(agent, deps=7, instructions="More.")
    """
    _, server = play("pydantic_ai", say("Hello."), more=more)
    sent = json.dumps(server.requests[0].body["messages"])
    assert all(part in sent for part in ("Mine.", "Shop 7.", "More.", solver.tasks()[0].user_id))


def test_a_graph_with_a_checkpointer_sees_each_message_once(play):
    more = """
        from langgraph.checkpoint.memory import InMemorySaver

        saver = InMemorySaver()
        agent = sb.langgraph_agent(lambda tools, prompt: create_agent(model, tools, checkpointer=saver))
    """
    _, server = play("langgraph", say("Hello."), more=more, num_runs=2)
    lengths = [len(request.body["messages"]) for request in server.requests]
    assert lengths == [*range(1, len(lengths), 2)] * 2


def test_a_finished_graph_is_refused_with_the_cure(project, bench, provider):
    provider()
    project.write("mine.py", TOP + SOURCES["langgraph"] + "\n        agent = create_agent(model, [])")
    assert "sb.langgraph_agent(build)" in bench(agent="mine:agent").stderr.str()
