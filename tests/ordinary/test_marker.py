"""The marker, the five fixtures and `play`, among a project's own tests."""

import os

import pytest

from support.shop import Model, write_data

TOP = """
import os, pytest, pytest_statebench as sb
SHOP, TASK = "customer_support", "008-return_item"
marked = pytest.mark.statebench(SHOP, TASK)
"""
KEY = "sk-test-9fQ2xLr7Vb4NwZ81kTe5"


@pytest.fixture
def run(project):
    def run(tests, *args, **options):
        project.write("test_mine.py", TOP + project.write("test_mine.py", tests).read_text())
        return project.pytest("--strict-markers", *args, **options)

    return run


@pytest.mark.parametrize("mode", [[], ["-n", "1"]])
def test_the_fixtures_beside_other_tests(project, run, mode):
    tests = """
        def test_other(): pass

        @marked
        def test_all(statebench_task, statebench_env, statebench_simulator, statebench_judge, statebench_agent):
            assert statebench_task.task_id == TASK and statebench_env.diff().is_empty()
            assert statebench_simulator.respond and statebench_judge.check_requirements
            result = sb.play(statebench_agent, SHOP, TASK)
            assert result.passed and statebench_env.diff() == result.diff
            assert "error" in statebench_env.call("get_order", {})
            assert len(result.calls) == len(statebench_env.calls) - 1

        @marked
        def test_no_fixture():
            assert sb.play("reference").passed
            assert sb.play("noop").diff.is_empty()

        def test_no_marker(statebench_agent):
            assert sb.play(statebench_agent, SHOP, TASK) == sb.play(statebench_agent, SHOP, TASK)
    """
    run(tests, *mode, agent="reference").assert_outcomes(passed=4)
    assert not (project.path / "outputs").exists()


def test_what_is_missing_is_named_and_the_agent_is_never_the_reference(run):
    result = run(
        """
        def test_1(statebench_env): pass
        @marked
        def test_2(statebench_agent): pass
        def test_3(statebench_agent): pass
        @pytest.mark.statebench(SHOP)
        def test_4(statebench_env): pass
        @pytest.mark.statebench(SHOP, "008")
        def test_5(statebench_env): pass
        """
    )
    result.assert_outcomes(errors=5)
    result.stdout.fnmatch_lines(
        [
            "the test names no task; give it the marker *",
            *["statebench_agent has no agent to give: *"] * 2,
            "write the marker as *",
            "unknown customer_support task '008'; did you mean 008-return_item?",
        ]
    )


def test_an_agent_from_the_ini_file(project, run):
    project.write("pytest.ini", "[pytest]\nstatebench_agent = noop\nstatebench_min_pass_rate = 1")
    tests = "@marked\ndef test_it(statebench_agent): assert sb.play(statebench_agent).passed"
    run(tests).assert_outcomes(failed=1)
    run(tests, agent="reference").assert_outcomes(passed=1)


def test_an_agent_from_the_variables_is_wrapped_and_set_up_as_in_a_run(project, run):
    write_data(project.path / "data")
    server = project.serve(Model())
    project.write(
        "conftest.py",
        """
        import pytest
        @pytest.fixture
        def statebench_agent(statebench_agent):
            if not isinstance(statebench_agent, type):
                statebench_agent.system_prompt += " Be brief."
            return statebench_agent
        """,
    )
    tests = """
        @pytest.mark.statebench(SHOP, "1-cancel_order", data="data", protocol="live")
        def test_marked(statebench_agent):
            with pytest.raises(sb.BenchError, match="another task"):
                sb.play(statebench_agent, task="2-cancel_order")
            assert sb.play(statebench_agent).passed

        def test_unmarked(statebench_agent):
            assert sb.play(statebench_agent, SHOP, "2-cancel_order", data="data", protocol="live").passed
    """
    run(tests, agent_model_reasoning_level="low").assert_outcomes(passed=2)
    bodies = [request.body for request in server.requests if request.role == "agent"]
    assert {body["reasoning"]["effort"] for body in bodies} == {"low"}
    assert bodies[0]["instructions"].endswith("Be brief.")


def test_a_class_runs_on_the_thread_that_built_it(project, run):
    project.write(
        "agents/mine.py",
        """
        import sqlite3, pytest_statebench as sb
        class Mine(sb.BaseAgent):
            def __init__(self): self.db = sqlite3.connect(":memory:")
            def act(self, conversation): return str(self.db.execute("select 7").fetchone()[0]), [], []
        """,
    )
    tests = "@marked\ndef test_it(statebench_agent): assert sb.play(statebench_agent).replies[0] == '7'"
    run(tests, agent="Mine").assert_outcomes(passed=1)


def test_play_follows_overrides_and_never_drops_one_in_silence(run):
    tests = """
        class Leaves:
            def respond(self, conversation): return "[TASK_DONE]"

        @pytest.fixture
        def statebench_simulator(): return Leaves()

        @marked
        def test_it(statebench_env):
            statebench_env.call("get_order", {})
            result = sb.play("noop")
            assert (len(result.conversation), len(result.calls)) == (3, 1)
            assert result.to_dict()["provenance"]["setup"]["overridden_fixtures"] == ("statebench_simulator",)
            with pytest.raises(sb.BenchError, match="play once"):
                sb.play("noop")
    """
    run(tests).assert_outcomes(passed=1)


@pytest.mark.parametrize("mode", [[], ["-n", "1"]])
def test_an_agent_that_no_test_plays_is_refused(run, mode):
    result = run("def test_other(): pass", *mode, agent="noop")
    assert result.ret == 4
    assert "--statebench-agent needs --statebench-domain" in result.stderr.str()


@pytest.mark.parametrize("option", [{"min_pass_rate": 1}, {"checks": "rules:polite"}])
def test_what_only_a_run_can_honour_is_refused(run, option):
    assert run("def test_it(statebench_agent): pass", agent="noop", **option).ret == 4


def test_a_failed_assertion_shows_the_conversation_once_and_no_key(run):
    os.environ["OPENAI_API_KEY"] = KEY
    tests = """
        def leaky(turn):
            print(os.environ["OPENAI_API_KEY"])
            return f"Try {os.environ['OPENAI_API_KEY']}."

        def test_bare():
            assert sb.play(leaky, SHOP, TASK, says=["First."]).passed

        def test_with_a_message():
            result = sb.play(leaky, SHOP, TASK, says=["Second."])
            assert result.passed, result.explanation

        def test_many():
            results = [sb.play("reference", SHOP, TASK), sb.play(leaky, SHOP, TASK, says=["Third."])]
            assert all(result.passed for result in results)
    """
    result = run(tests, "--assert=rewrite", "-rN")
    result.assert_outcomes(failed=3)
    said = [line.partition("customer: ")[2] for line in result.outlines if line.startswith("E ")]
    assert list(filter(None, said)) == ["First.", "Second.", "Third."]
    result.stdout.fnmatch_lines(
        ["E * 008-return_item: the final state is wrong*", "E * agent: Try ?redacted?."]
    )
    assert KEY[:12] not in result.stdout.str()


def test_a_time_limit_of_pytests_is_not_taken_for_the_agents_fault(run):
    tests = """
        import signal, threading, time
        def slow(turn):
            signal.pthread_kill(threading.main_thread().ident, signal.SIGUSR1)
            while True: time.sleep(0.01)

        def test_it():
            before = signal.signal(signal.SIGUSR1, lambda *_: pytest.fail("Too slow"))
            try:
                assert sb.play(slow, SHOP, TASK).diff.is_empty()
            finally:
                signal.signal(signal.SIGUSR1, before)
    """
    result = run(tests)
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["E * Failed: Too slow"])
