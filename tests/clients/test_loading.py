"""The openai SDK is loaded only for a model, and not on the agent's time."""

import pytest

from support import shop

RUN = {"domain": "customer_support", "data": "data", "num_runs": 1, "tasks": shop.task_id(1)}


def test_an_offline_run_never_loads_the_sdk(project):
    conftest = """
        import sys

        def pytest_terminal_summary(terminalreporter):
            terminalreporter.write_line(f"loaded: {sorted({'openai', 'httpx2'} & set(sys.modules))}")
    """
    project.write("conftest.py", conftest)
    run = project.pytest(
        subprocess=True, domain="travel", protocol="offline", num_runs=1, tasks="001-swap_trip", split="all"
    )
    assert (run.ret, "loaded: []" in run.outlines) == (0, True)


@pytest.mark.parametrize("first_use", ["pass", "self.client._client"])
def test_loading_the_sdk_is_not_the_agents_time(project, first_use):
    shop.write_data(project.path / "data")
    project.serve(shop.Model())
    conftest = """
        import sys, time

        class SlowDisk:
            \"""Puts the clock forward by ten minutes while the SDK loads.\"""

            def find_spec(self, name, path, target=None):
                if name == "openai":
                    time.monotonic = lambda real=time.monotonic: real() + 600

        sys.meta_path.insert(0, SlowDisk())
    """
    project.write("conftest.py", conftest)
    agent = f"""
        from state_bench.agents.state_bench import StateBenchAgent

        class Mine(StateBenchAgent):
            def act(self, conversation):
                {first_use}
                return super().act(conversation)
    """
    project.write("agents/mine.py", agent)
    assert project.pytest(subprocess=True, agent_class="Mine", timeout=300, **RUN).ret == 0
