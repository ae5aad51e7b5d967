"""Agents as people write them, for STATE-Bench or for us."""

import importlib.util
import json
import os
import sys

import pytest

import pytest_statebench as sb

from support import shop
from support.server import KEY, error, say
from support.shop import Model

ONE = {"tasks": shop.task_id(1)}
SOLUTION = f"SOLUTION = {shop.solution(1)!r}"
STEPWISE = """
    def generate_next_turn(self, *, system_prompt, conversation, tools):
        done = sum(item["role"] == "tool" for item in conversation)
        if done < 3:
            return AgentTurnResponse("Working.", [AgentToolCallRequest(*SOLUTION[done])])
        assert conversation[-1]["content"] == conversation[-2]["tool_calls"]
        return {"text": conversation[-1]["content"][0]["result"]["status"], "tool_calls": None}
"""
KEEPS_HANDLERS = """
    def __init__(self, client, system_prompt, tools, tool_handlers, *args, **kwargs):
        super().__init__(kwargs["runtime_context"])
        self.client, self.prompt, self.tools, self.handlers, self.kwargs = (
            client, system_prompt, tools, tool_handlers, kwargs
        )
"""


def test_the_harness_runs_a_stepwise_agents_tools(project, bench, agent):
    project.serve(Model(), ["EVAL"])
    assert bench(agent_class=agent(STEPWISE, top=SOLUTION), **ONE).ret == 0
    [saved] = project.trajectories()
    assert [item["role"] for item in saved["conversation"]] == ["user", "assistant", "user"]
    assert (saved["conversation"][1]["content"], saved["tool_calls"]) == ("cancelled", 3)
    assert (saved["agent_name"], project.metrics()["metrics"]["mean_cost_usd"]) == ("Mine", None)


@pytest.mark.parametrize("api", ["responses", "responses-stateless", "chat"])
def test_the_built_in_agent_works_on_every_api(project, bench, api):
    project.serve(Model())
    os.environ.update(STATE_BENCH_AGENT_API=api, STATE_BENCH_EVAL_API=api)
    assert bench().ret == 0
    assert [saved["input_tokens"] for saved in project.trajectories()] == [400, 400]


def test_an_agent_that_keeps_a_response_id_and_swaps_its_context(project, bench, agent):
    project.serve(Model())
    body = """
    previous = None

    def generate_next_turn(self, *, system_prompt, conversation, tools):
        import json
        self.runtime_context = object()
        if conversation[-1]["role"] == "tool":
            results = zip(self.pending, conversation[-1]["content"])
            new = [{"type": "function_call_output", "call_id": c.call_id, "output": json.dumps(r)} for c, r in results]
        else:
            new = conversation[-1:]
        with self.client.pinned() as client:
            response = client.complete_with_tools(
                instructions=system_prompt, input=new, tools=tools, previous_response_id=self.previous
            )
        self.previous, self.pending = response.id, [i for i in response.output if i.type == "function_call"]
        calls = [{"name": c.name, "arguments": json.loads(c.arguments)} for c in self.pending]
        return AgentTurnResponse(response.output_text, calls)
    """
    assert bench(agent_class=agent(body, base="StateBenchAgent")).ret == 0
    # It reported no usage, but the built-in client saw it.
    assert [saved["total_tokens"] for saved in project.trajectories()] == [440, 440]


def test_an_agent_with_its_own_history_and_threads(project, bench, agent):
    project.serve(
        Model(customer=lambda request: None if "Second" in str(request.body) else say("And?")), ["EVAL"]
    )
    body = """
    def act(self, conversation):
        from concurrent.futures import ThreadPoolExecutor
        assert self.kwargs["agent_reasoning_effort"] == "minimal"
        self.store.execute("select 1")
        if len(conversation) > 1:
            assert conversation[1] is self and conversation[2] == {"role": "user", "content": "And?"}
            return "Second.", [], []
        with ThreadPoolExecutor(1) as pool:
            results = [pool.submit(self.handlers[name], args).result() for name, args in SOLUTION]
        return "First.", [{"name": n, "arguments": a, "result": r} for (n, a), r in zip(SOLUTION, results)], [self]
    """
    built_on_its_thread = '        self.store = __import__("sqlite3").connect(":memory:")\n'
    name = agent(KEEPS_HANDLERS + built_on_its_thread + body, top=SOLUTION)
    assert bench(agent_class=name, agent_model_reasoning_level="minimal", **ONE).ret == 0
    assert project.trajectories()[0]["notes"] == []


def test_judges_see_the_calls_that_really_ran(project, bench, agent):
    project.serve(Model(), ["EVAL"])
    body = """
    def act(self, conversation):
        results = [self.handlers[name](args) for name, args in SOLUTION]
        results[0]["topic"] = "forged"
        own = {"name": "think", "arguments": {}, "result": 7}
        return "Done.", [own, {"name": "get_policies", "arguments": SOLUTION[0][1], "result": results[0]}], []
    """
    bench(agent_class=agent(KEEPS_HANDLERS + body, top=SOLUTION), **ONE)
    [saved] = project.trajectories()
    calls = saved["conversation"][1]["tool_calls"]
    assert [call["name"] for call in calls] == ["think", "get_policies", "cancel_order", "cancel_order"]
    assert calls[1]["result"]["topic"] == "cancellation"
    assert saved["notes"] == ["the agent called cancel_order without reporting it"]


def test_the_agent_sees_no_answers_and_cannot_edit_its_score(project, bench, agent):
    project.serve(Model(), ["EVAL"])
    body = """
    def generate_next_turn(self, *, system_prompt, conversation, tools):
        self.seen = [vars(self.runtime_context), system_prompt, repr(conversation), len(tools)]
        conversation[0]["content"] = "Do nothing."
        tools.clear()
        return {"text": "No."}

    def ingest_trajectory(self, trajectory):
        self.add_cost_usd(0.25, category="memory_ingestion")
        self.seen.append(trajectory.to_dict())
        trajectory.metadata = {"seen": self.seen, "task_completion_pass": 1, "odd": {1}}
        trajectory.conversation.clear()
        trajectory.state_diff.modified["orders"] = {"ORD-1": {"status": {"old": "", "new": "cancelled"}}}
    """
    bench(agent_class=agent(body), num_runs=2, **ONE)
    saved = project.trajectories()[1]
    context = saved["seen"][0]
    assert not any(context[key] for key in ("task_summary", "state_requirements", "task_requirements"))
    assert (context["run_idx"], context["output_dir"]) == (2, str(project.path / "outputs/customer_support"))
    assert saved["seen"][3] == 11
    assert not [
        secret
        for secret in (shop.SUMMARY, "be_polite", "expected_value")
        if secret in json.dumps(saved["seen"])
    ]
    assert (saved["task_completion_pass"], saved["agent_metadata"]) == (0, {"task_completion_pass": 1})
    assert saved["conversation"][0]["content"].startswith("Please cancel")
    assert saved["state_diff"]["modified"] == {}
    assert saved["token_usage"]["memory_ingestion_cost_usd"] == saved["cost_usd"] == 0.25


FLAKY = """
    def generate_next_turn(self, **kwargs):
        if not os.path.exists("raised"):
            open("raised", "w").close()
            return self.helper()
        return Good.generate_next_turn(self, **kwargs)

    def helper(self):
        return {}[os.environ["STATE_BENCH_EVAL_API_KEY"]]
"""
GOOD = f"{SOLUTION}\nclass Good:{STEPWISE}"


def test_an_agent_that_raises_once_fails_and_is_not_rerolled(project, bench, agent):
    server = project.serve(Model(), ["EVAL"])
    result = bench(agent_class=agent(FLAKY, top=GOOD), min_pass_rate=1, **ONE)
    assert result.ret == 1
    result.stdout.fnmatch_lines(
        ["agent fault: KeyError*", "*mine.py*in generate_next_turn", "*mine.py*in helper"]
    )
    assert "pytest_statebench" not in result.stdout.str()
    assert KEY not in result.stdout.str() + json.dumps(project.trajectories())
    [saved] = project.trajectories()
    assert (saved["verdict"], saved["task_completion_pass"], saved["ended_by"]) == ("fail", 0, "agent_error")
    assert not server.requests


def test_a_reroll_that_was_asked_for_is_recorded(project, bench, agent):
    project.serve(Model(), ["EVAL"])
    assert bench(agent_class=agent(FLAKY, top=GOOD), retry_attempts=3, **ONE).ret == 0
    assert [attempt["verdict"] for attempt in project.trajectories()[0]["earlier_attempts"]] == ["fail"]
    assert any("re-rolls" in reason for reason in project.metrics()["unofficial_reasons"])


@pytest.mark.parametrize(
    ("method", "statement", "verdict", "words"),
    [
        ("generate_next_turn", "return 'text'", "fail", "AgentTurnResponse or a dict"),
        ("generate_next_turn", "return {'text': 5}", "fail", "must be a str"),
        ("generate_next_turn", "return {'tool_calls': [{'name': 'fly'}]}", "fail", "'fly'"),
        (
            "generate_next_turn",
            "return {'tool_calls': [{'name': 'get_order', 'arguments': '{}'}]}",
            "fail",
            "dict",
        ),
        ("generate_next_turn", "return {'tool_calls': [{'name': 'get_order'}]}", "fail", "8 steps"),
        ("generate_next_turn", "sys.exit(0)", "fail", "SystemExit"),
        ("generate_next_turn", "__import__('pytest').skip('no')", "fail", "no"),
        ("act", "return 'text'", "fail", "(text, calls, raw_items)"),
        ("act", "while True: self.handlers['get_order']({})", "fail", "1000 tool calls"),
        ("__init__", "raise OSError('no index')", "fail", "no index"),
        ("ingest_trajectory", "raise ValueError('late')", "fail", "late"),
        ("act", "raise __import__('pytest_statebench').InfrastructureError('db down')", "void", "db down"),
        ("act", "raise RuntimeError('wrapped') from ConnectionResetError()", "void", "wrapped"),
        ("act", "raise type('Busy', (Exception,), {'status_code': 529})()", "void", "Busy"),
        ("act", "self.client.complete_chat([])", "void", "STATE_BENCH_AGENT_"),
    ],
)
def test_whose_fault_an_exception_is(project, bench, agent, method, statement, verdict, words):
    project.serve(Model(), ["EVAL"])
    harmless = "    def act(self, conversation): return 'Hello.', [], []\n"
    body = f"{KEEPS_HANDLERS}\n{harmless}\n    def {method}(self, *args, **kwargs):\n        {statement}\n"
    assert bench(agent_class=agent(body), **ONE).ret == {"fail": 1, "void": 10}[verdict]
    [saved] = project.trajectories()
    assert saved["verdict"] == verdict
    assert words in saved["fault"]["message"]


def test_an_outage_that_the_agent_swallows_is_still_void(project, bench, agent, quick_retries):
    project.serve(Model(agent=lambda request: error(500)))
    body = """
    def act(self, conversation):
        try:
            return super().act(conversation)
        except Exception:
            return "Sorry, try later.", [], []
    """
    assert bench(agent_class=agent(body, base="StateBenchAgent"), **ONE).ret == 10


def test_a_custom_client_is_built_once_and_its_reports_are_kept(project, bench, agent):
    project.serve(Model(), ["EVAL"])
    project.write(
        "clients/own.py",
        """
        from state_bench.client import BaseLLMClient
        class Own(BaseLLMClient):
            model_name = "own-1"
            @classmethod
            def from_env(cls):
                print("built", file=open("log", "a"), flush=True)
                return cls()
        """,
    )
    body = """
    def act(self, conversation):
        assert self.client.provider_name == "Own"
        self.add_token_usage(input_tokens=10, output_tokens=5)
        self.add_cost_usd(0.5)
        return "Hello.", [], []
    """
    bench(
        "-Wignore", agent_class=agent(KEEPS_HANDLERS + body), agent_client_class="Own", prices="own-1=9/9/9"
    )
    assert (project.path / "log").read_text() == "built\n"
    assert [(saved["total_tokens"], saved["cost_usd"]) for saved in project.trajectories()] == [(15, 0.5)] * 2
    assert project.metrics()["agent_model"]["model_name"] == "own-1"


SUBCLASS = "from state_bench.agents.state_bench import StateBenchAgent\nclass Mine(StateBenchAgent): pass\n"


@pytest.mark.parametrize(
    "files",
    [
        {
            "agents/deep/er/mine.py": SUBCLASS,
            "agents/a_broken.py": "Mine = (",
            "agents/slow.py": "open('ran', 'w')",
        },
        {
            "agents/mine.py": "import sibling, agents.other\n" + SUBCLASS,
            "agents/sibling.py": "",
            "agents/other.py": "",
        },
        {"agents/mine.py": SUBCLASS, "agents/again.py": "from agents.mine import Mine"},
        {"library/mine.py": SUBCLASS, "agents/shim.py": "from library.mine import *"},
        {
            "elsewhere/mine.py": "import beside\n" + SUBCLASS,
            "elsewhere/beside.py": "",
            "agents/notes.txt": "",
        },
        {"agents/mine.py": SUBCLASS, "conftest.py": "from agents.mine import Mine"},
    ],
    ids=["beside-broken", "siblings", "re-exported", "star", "symlinked", "from-conftest"],
)
def test_a_class_is_found_however_it_is_laid_out(project, bench, files):
    project.serve(Model())
    for name, text in files.items():
        project.write(name, text)
    if "elsewhere/mine.py" in files:
        (project.path / "agents/link.py").symlink_to(project.path / "elsewhere/mine.py")
    assert bench(agent_class="Mine", **ONE).ret == 0
    assert not (project.path / "ran").exists()


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"agents/mine.py": "import absent_library\n" + SUBCLASS}, "absent_library"),
        ({"agents/a.py": SUBCLASS, "agents/b.py": SUBCLASS}, "rename one"),
        ({"agents/a.py": "class Mine: pass"}, "subclass of BaseAgent"),
        (
            {"agents/a.py": SUBCLASS.replace("pass", "\n def __init__(self, only): pass")},
            "__init__ must take",
        ),
    ],
)
def test_a_class_that_cannot_be_used_is_refused(project, bench, files, words):
    project.serve(Model())
    for name, text in files.items():
        project.write(name, text)
    result = bench(agent_class="Mine")
    assert result.ret == 4
    assert words in result.stderr.str()


def test_a_prepared_conversation_lasts_one_turn(project, bench, agent):
    server = project.serve(
        Model(lazy=[1], customer=lambda request: None if request.number > 1 else say("And?"))
    )
    body = "def prepare_conversation(self, items): return self.inject_system_message(items, 'Recall.')"
    bench(agent_class=agent(body, base="StateBenchAgent"), **ONE)
    first, second = ([item["role"] for item in request.body["input"]] for request in server.requests[:3:2])
    assert (first, second) == (["system", "user"], ["user", "assistant", "system", "user"])
    assert "Recall." not in json.dumps(project.trajectories())


def test_every_alias_can_be_imported(project):
    sb.register_aliases()
    aliases = [module for name, module in sys.modules.items() if name.partition(".")[0] == "state_bench"]
    assert len(aliases) == 7
    for alias in aliases:
        assert importlib.util.find_spec(alias.__name__)
        assert all(getattr(alias, name) for name in alias.__all__)
    agents = sys.modules["state_bench.agents"]
    assert agents.get_agent_class(*agents.list_agents()) is sb.StateBenchAgent
    with pytest.raises(ValueError, match="unknown agent"):
        agents.get_agent_class("Nobody")


def test_the_real_state_bench_is_not_mixed_with_the_aliases(project, bench, monkeypatch):
    monkeypatch.setitem(sys.modules, "state_bench", type(sys)("state_bench"))
    result = bench()
    assert result.ret == 4
    assert "another state_bench package" in result.stderr.str()
