"""Agents that are functions, and the ways to name any agent."""

import functools
import os

import pytest

import pytest_statebench as sb

from support import solver
from support.server import error, say

SOLVER = """
    from support.solver import next_step

    def agent(turn):
        made = []
        while (step := next_step(turn.system_prompt, [*turn.conversation, *made])).tool_calls:
            for one in step.tool_calls:
                made.append({"role": "assistant", "tool_calls": [turn.call(one.name, one.arguments)]})
        return step.text
"""


def push(agent, **options):
    options = {"protocol": "offline", "tasks": solver.some_tasks(1)} | options
    return sb.run_bench("customer_support", agent, control_mode="push", **options)["per_task"]


def test_the_example_passes_with_64_in_flight_on_one_client(project, bench, provider):
    server = provider()
    result = bench(
        agent="agents.function_example:agent", tasks=solver.some_tasks(32), num_runs=2, num_workers=64
    )
    result.assert_outcomes(passed=64)
    assert project.metrics()["cost"]["agent"]["usd"] == pytest.approx(len(server.requests) * solver.CALL_COST)
    assert project.statebench("verify", "outputs/customer_support").ret == 0


@pytest.mark.parametrize(
    "how", [{"agent": "mine:agent"}, {"agent_class": "mine:agent"}, {"agent": " ./mine.py : agent "}]
)
def test_the_ways_to_name_one(project, bench, how):
    project.write("mine.py", SOLVER)
    bench(min_pass_rate=1, **how).assert_outcomes(passed=1)


@pytest.mark.parametrize("key", ["statebench_agent", "statebench_agent_class"])
def test_the_command_line_wins_over_either_ini_key(project, bench, key):
    project.write("pytest.ini", f"[pytest]\n{key} = noop\n")
    bench().assert_outcomes(failed=1)
    bench(agent_class="reference").assert_outcomes(passed=1)


@pytest.mark.parametrize("value", ["mine.agent", "'mine:agent'", "mine.Solver", "'reference'"])
def test_a_fixture_may_give_any_kind(project, bench, value):
    solver_class = """
    import pytest_statebench as sb

    class Solver(sb.BaseAgent):
        def generate_next_turn(self, *, system_prompt, conversation, tools):
            return next_step(system_prompt, conversation)
    """
    project.write("mine.py", SOLVER + solver_class)
    project.write(
        "conftest.py", f"import mine, pytest\n@pytest.fixture\ndef statebench_agent(): return {value}"
    )
    bench().assert_outcomes(passed=1)


def test_a_fixture_that_names_nothing_scores_nothing(project, bench):
    project.write("conftest.py", "import pytest\n@pytest.fixture\ndef statebench_agent(): return 'no:such'")
    assert bench().ret == 10


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("def agent(message, history): ...", "must take one argument, its turn"),
        ("agent = 3", "must be a function of its turn"),
        ("agent = 'other'", "is text"),
        ("class agent: ...", "must be a subclass of BaseAgent"),
        ("import pytest_statebench as sb; agent = sb.BaseAgent()", "give its class"),
        ("other = 1", "has no attribute 'agent'"),
    ],
)
def test_what_is_no_agent_is_refused_beforehand(project, bench, source, message):
    project.write("mine.py", source)
    result = bench(agent="mine:agent")
    assert result.ret == 4
    assert message in result.stderr.str()


def test_a_turn_has_copies_its_own_state_and_no_answers(project):
    seen = []

    def agent(turn):
        turn.conversation.clear()
        turn.tools.clear()
        turn.state["turns"] = turn.state.get("turns", 0) + 1
        seen.append((turn.state["turns"], len(turn.conversation)))
        assert turn.conversation[-1]["content"] == turn.message
        assert turn.tools
        assert not {"task", "env"} & set(dir(turn))
        return "Hello."

    rows = push(agent, num_runs=2)
    assert not any("Assertion" in row["result"]["explanation"] for row in rows)
    assert seen[:2] == [(1, 1), (2, 3)]
    assert seen[: len(seen) // 2] == seen[len(seen) // 2 :]


def down():
    raise sb.InfrastructureError("the index is down")


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize(
    ("work", "verdict", "reason"),
    [
        (lambda turn: 1 / 0, "fail", "ZeroDivisionError"),
        (lambda turn: exit(0), "fail", "SystemExit"),
        (lambda turn: None, "fail", "as a str, not NoneType"),
        (lambda turn: turn.call("no_such_tool"), "fail", "not a tool"),
        (lambda turn: turn.add_usage(cost_usd=-1), "fail", "cost_usd"),
        (lambda turn: turn.add_usage(input_tokens=1, cached_input_tokens=2), "fail", "must include"),
        (lambda turn: down(), "void", "the index is down"),
    ],
)
def test_blame(project, is_async, work, verdict, reason):
    async def later(turn):
        return work(turn)

    [row] = push(later if is_async else work)
    assert row["verdict"] == verdict
    assert reason in row["result"]["explanation"]


def test_its_providers_outage_is_void(project, bench, provider):
    provider(lambda request: error(401))
    assert bench(agent="agents.function_example:agent").ret == 10
    assert project.trajectories()[0]["verdict"] == "void"


@pytest.mark.parametrize(
    ("reports", "options", "cost"),
    [
        ([{"cost_usd": 0}], {}, 0),
        ([{"cost_usd": 0.5}, {"model": "gpt-5.1", "input_tokens": 8000, "output_tokens": 0}], {}, 0.51),
        ([{"model": "gpt-5.1", "input_tokens": 8000, "output_tokens": 0, "cost_usd": 2}], {}, 2),
        ([{"input_tokens": 8000, "output_tokens": 0}], {"agent_model_name": "gpt-5.1"}, 0.01),
        ([{"model": "ours", "input_tokens": 8000, "output_tokens": 0}], {}, None),
        ([{"model": "gpt-5.1", "input_tokens": 8000}], {}, None),
        ([], {}, None),
    ],
)
def test_cost(project, bench, reports, options, cost):
    source = f"""
        def agent(turn):
            for usage in turn.state.pop("due", [] if len(turn.conversation) > 1 else {reports}):
                turn.add_usage(**usage)
            return "Hello."
    """
    project.write("mine.py", source)
    bench(agent="mine:agent", **options)
    assert project.trajectories()[0]["usage"]["agent"]["cost_usd"] == pytest.approx(cost)


def test_a_call_of_the_built_in_client_counts_once(project, bench):
    server = project.serve(lambda request: say("Hello."), ["AGENT"], solver.MODEL)
    source = """
        from state_bench.client import build_llm_client

        client = build_llm_client(provider="openai")

        def agent(turn):
            client.complete_chat("Hello")
            if len(turn.conversation) > 1:
                turn.add_usage(model="gpt-5.1", input_tokens=100, output_tokens=10)
            return "Hello."
    """
    project.write("mine.py", source)
    bench(agent="mine:agent")
    assert len(project.trajectories()[0]["usage"]["agent"]["calls"]) == len(server.requests) > 2


def test_a_resume_notices_an_edit_or_another_setting(project, bench):
    project.write("mine.py", SOLVER)
    bench(agent="mine:agent")
    assert bench(agent="mine:agent", resume=True, num_runs=2).ret == 0
    project.write("mine.py", SOLVER.replace("step.text", "''"))
    assert "agent source: mine.py" in bench(agent="mine:agent", resume=True).stderr.str()

    def says(words, turn):
        return words

    push(functools.partial(says, "Yes."), output_dir="out")
    with pytest.raises(sb.BenchError, match="other settings"):
        push(functools.partial(says, "No."), output_dir="out", resume=True)


def test_the_environment_stays_still_under_an_agent_on_threads(project, bench):
    source = """
        import os

        def agent(turn):
            with open("seen.txt", "a") as seen:
                print(os.environ.get("PYTEST_CURRENT_TEST"), file=seen)
            return "Hello."
    """
    project.write("mine.py", source)
    bench(agent="mine:agent", num_runs=6, num_workers=2)
    assert len(set((project.path / "seen.txt").read_text().splitlines())) == 1


def test_doctor_plays_a_first_turn(project, provider):
    args = ("doctor", "--domain", "customer_support", "--agent", "agents.function_example:agent")
    server = provider()
    result = project.statebench(*args)
    assert result.ret == 0
    result.stdout.fnmatch_lines(
        [f"ok    agent's first turn: * {len(server.requests)} model call(s) reported, $0.*"]
    )
    server.handler = lambda request: error(401)
    assert project.statebench(*args).ret == 10


@pytest.mark.parametrize("init", [None, "from .mine import agent as exported"])
def test_the_agents_folder_works_beside_an_installed_agents_package(project, bench, init):
    project.write("lib/agents/__init__.py", "from .memory import Agent")
    project.write("lib/agents/memory.py", "Agent = 'installed'")
    project.write("agents/mine.py", "def agent(turn): return 'Hi'")
    project.write(
        "agents/memory.py",
        f"""
        from agents import Agent{", exported" if init else ""}
        from agents.mine import agent

        assert Agent == "installed"
        """,
    )
    if init:
        project.write("agents/__init__.py", init)
    project.write("conftest.py", "from agents import Agent, mine")
    os.environ["PYTHONPATH"] = str(project.path / "lib")
    bench(agent="agents.memory:agent", subprocess=True).assert_outcomes(failed=1)
    assert project.trajectories()[0]["conversation"][1]["content"] == "Hi"
