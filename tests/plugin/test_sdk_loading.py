"""The built-in agent plays without the openai SDK, and other code still gets what the SDK offers."""

import json
import os

import pytest

from support import shop
from support.server import raw, say
from support.shop import Model
from support.steps import APIS

ONE = {"tasks": shop.task_id(1)}
TELLS_IF_LOADED = """
    import sys

    def pytest_terminal_summary(terminalreporter):
        terminalreporter.write_line(f"SDK loaded: {'openai' in sys.modules}")
"""


class Thinker(Model):
    """It reasons, adds fields that the SDK does not know, and needs a second turn to say goodbye."""

    def agent(self, request):
        body = json.loads(super().agent(request).render(request).content)
        if not request.is_chat:
            thought = {"type": "reasoning", "id": f"rs_{request.number}", "summary": [], "content": None}
            body["output"].insert(0, thought | {"encrypted_content": "é"})
            body["output"][-1] |= {"novel": {"items": [1.5, None]}}
        return raw(json.dumps(body).encode())

    def customer(self, request):
        return super().customer(request) if "Sure?" in json.dumps(request.body) else say("Sure?")


@pytest.mark.parametrize("api", APIS)
def test_the_built_in_agent_sends_and_scores_the_same_without_the_sdk(project, bench, agent, api):
    project.write("conftest.py", TELLS_IF_LOADED)
    os.environ["STATE_BENCH_AGENT_API"] = api

    def played(loaded, **options):
        server = project.serve(Thinker())
        run = bench(subprocess=True, **ONE, **options)
        run.stdout.fnmatch_lines([f"SDK loaded: {loaded}"])
        [saved] = project.trajectories()
        assert saved["turns"] == 2
        sent = [request.body for request in server.requests if request.role == "agent"]
        return sent, saved["conversation"], saved["token_usage"], saved["verdict"]

    assert played(False) == played(True, agent_class=agent("pass", base="StateBenchAgent"))


def test_a_spy_on_the_built_in_agent_finds_the_sdks_methods_and_defaults(project, bench):
    project.serve(Model())
    conftest = """
        import copy, pytest
        from state_bench.client import LLMClient

        @pytest.fixture(autouse=True)
        def spy(monkeypatch):
            def spied(*args, real=LLMClient.complete_with_tools, **kwargs):
                response = real(*args, **kwargs)
                assert response.model_dump()["id"] == copy.deepcopy(response).id
                assert response.output[0].to_dict()["status"] == "completed"
                assert response.usage.input_tokens_details.to_dict() == {"cached_tokens": 20}
                assert (response.temperature, hasattr(response, "nonsense")) == (None, False)
                open("spied", "a").close()
                return response

            monkeypatch.setattr(LLMClient, "complete_with_tools", spied)
    """
    project.write("conftest.py", conftest)
    assert bench(**ONE).ret == 0
    assert (project.path / "spied").exists()


def test_a_fixture_that_wraps_the_built_in_agent_gets_the_sdks_objects(project, bench):
    project.serve(Model(customer=lambda request: say("Bye. [TASK_DONE]")))
    conftest = """
        import pytest
        from openai.types.responses import Response

        @pytest.fixture
        def statebench_agent(statebench_agent):
            response = statebench_agent.client.complete_with_tools(instructions=None, input="Hi", tools=None)
            assert type(response) is Response
            return statebench_agent
    """
    project.write("conftest.py", conftest)
    assert bench(**ONE).ret == 0


def test_loading_the_sdk_is_not_the_agents_time(project, bench, agent):
    project.serve(Model())
    conftest = """
        import sys, time

        class SlowDisk:
            def find_spec(self, name, path, target=None):
                if name == "openai":
                    time.sleep(3.5)

        sys.meta_path.insert(0, SlowDisk())
    """
    project.write("conftest.py", conftest)
    run = bench(subprocess=True, agent_class=agent("pass", base="StateBenchAgent"), timeout=3, **ONE)
    assert run.ret == 0
    assert project.trajectories()[0]["duration_seconds"] > 3.5
