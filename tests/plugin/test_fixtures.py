"""Overriding the five fixtures."""

import pytest

from support.shop import Model

OWN_AGENT = """
import pytest, pytest_statebench as sb

class Direct(sb.BaseAgent):
    def act(self, conversation):
        order = {"order_id": "ORD-" + self.number}
        self.env.call("get_policies", {"topic": "cancellation"})
        self.env.call("cancel_order", order)
        self.env.call("cancel_order", order | {"confirm": True})
        return "Done.", [], []

@pytest.fixture
def statebench_agent(statebench_env, statebench_task):
    agent = Direct()
    agent.env, agent.number = statebench_env, statebench_task.task_id[0]
    return agent
"""
OWN_ROLES = """
class Both:
    def respond(self, conversation): return "[TASK_DONE]"
    def check_requirements(self, task, conversation, diff): return [sb.Finding(id="be_polite", passed=True)]
    def rate_experience(self, task, conversation): return None

@pytest.fixture(scope="session")
def statebench_simulator(): return Both()

@pytest.fixture(name="statebench_judge")
def judge(): return Both()
"""


@pytest.mark.parametrize("workers", [1, 2])
def test_an_agent_from_a_fixture_can_be_gated(project, bench, workers):
    project.serve(Model(), ["EVAL"])
    project.write("conftest.py", OWN_AGENT)
    result = bench(min_pass_rate=1, num_workers=workers)
    assert result.ret == 0
    assert "unlocked" not in result.stdout.str()
    assert project.trajectories()[0]["agent_name"] == "Direct"


def test_overriding_the_customer_or_the_judge_unlocks_the_run(project, bench):
    project.write("conftest.py", OWN_AGENT + OWN_ROLES)
    result = bench(protocol="live")
    assert result.ret == 0
    result.stdout.fnmatch_lines(["statebench: unlocked: *statebench_judge, statebench_simulator"])
    assert any("overridden" in reason for reason in project.metrics()["unofficial_reasons"])
    assert project.metrics()["metrics"]["mean_ux_score"] is None


@pytest.mark.parametrize("method", ["respond", "check_requirements"])
def test_a_customer_or_judge_that_exits_is_not_the_agents_fault(project, bench, method):
    project.write(
        "conftest.py", f"{OWN_AGENT}{OWN_ROLES}\nBoth.{method} = lambda *args: __import__('sys').exit()"
    )
    assert bench(protocol="live").parseoutcomes() == {"void": 2}


def test_an_override_that_would_be_ignored_is_refused(project, bench):
    server = project.serve(Model())
    project.write("tests/conftest.py", OWN_AGENT)
    result = bench()
    assert result.ret == 4
    result.stderr.fnmatch_lines(["ERROR: *tests/conftest.py overrides statebench_agent*"])
    assert not server.requests


def test_wrapping_the_default_agent_does_not_get_a_missing_secret_past_a_gate(project):
    project.write(
        "conftest.py",
        "import pytest\n@pytest.fixture\ndef statebench_agent(statebench_agent): return statebench_agent",
    )
    result = project.pytest(domain="customer_support", protocol="offline", min_pass_rate=0)
    assert result.ret == 4
    assert "fell to `reference`" in result.stderr.str()


@pytest.mark.parametrize("workers", [1, 2])
def test_a_fixture_that_raises_voids_its_episode_only(project, bench, workers):
    project.serve(Model())
    project.write(
        "conftest.py",
        """
        import pytest
        @pytest.fixture
        def statebench_env(statebench_env, statebench_task):
            assert statebench_task.task_id != "1-cancel_order", "no database"
            return statebench_env
        """,
    )
    result = bench(num_workers=workers)
    assert (result.ret, result.parseoutcomes()) == (10, {"passed": 1, "void": 1})
    assert "no database" in project.trajectories()[0]["fault"]["message"]


def test_a_skipped_episode_cannot_help_a_gate(project, bench):
    project.serve(Model(lazy=[2]))
    project.write(
        "conftest.py",
        "import pytest\ndef pytest_runtest_setup(item):\n    if '[2-' in item.name: pytest.skip()",
    )
    assert bench(min_pass_rate=1).ret == 10


def test_threads_refuse_a_yield_fixture_that_would_end_too_soon(project, bench):
    server = project.serve(Model())
    project.write("conftest.py", "import pytest\n@pytest.fixture(autouse=True)\ndef tracing(): yield")
    result = bench(num_workers=2)
    assert result.ret == 4
    assert "yield fixture tracing" in result.stderr.str()
    assert not server.requests
