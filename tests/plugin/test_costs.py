"""Tokens are counted and priced as providers bill them."""

import json
import os

import pytest

from support import shop
from support.server import raw, say

TASK = shop.task_id(1)
KINDS = ("input", "cached_input", "output", "reasoning_output")
CHAT = {"prompt_tokens": 1200, "completion_tokens": 20, "total_tokens": 1220}
DETAILS = {"cached_tokens": 1000, "cache_write_tokens": 100}
CACHE = {"cache_read_input_tokens": 1000, "cache_creation_input_tokens": 100}
ANTHROPIC = {"input_tokens": 100, "output_tokens": 20} | CACHE
HOUR = {"cache_creation": {"ephemeral_5m_input_tokens": 60, "ephemeral_1h_input_tokens": 40}}
GEMINI = {"prompt_tokens": 1000, "completion_tokens": 20, "total_tokens": 2020}
CACHED = ([1200, 1000, 20, 0], 100 + 1000 * 0.1 + 100 * 1.25 + 20 * 5)
HIDDEN = ([1000, 0, 1020, 1000], 1000 + 1020 * 5)
"""Tokens, and their cost in millionths of a dollar at the prices of claude-haiku-4-5."""

STEP = """
    def __init__(self, client, *_, **kwargs): self.client = client
    def act(self, conversation):
        usage = self.client.complete_with_tools(instructions="", input="Hi", tools=[{"type": "function"}]).usage
        self.add_token_usage(input_tokens=usage.input_tokens, output_tokens=0)
        self.add_token_usage(input_tokens=0, output_tokens=usage.output_tokens)
        return "No.", [], []
"""


def billed(project):
    (saved,) = project.trajectories()
    return [saved[f"{kind}_tokens"] for kind in KINDS], pytest.approx(
        saved["usage"]["agent"]["cost_usd"] * 1e6
    )


def serve(project, usage, api="chat", model="claude-haiku-4-5"):
    def reply(request):
        body = json.loads(say("No.").render(request).content)
        return raw(json.dumps(body | {"usage": usage}).encode())

    project.serve(shop.Model(agent=reply), model=model)
    os.environ["STATE_BENCH_AGENT_API"] = api


@pytest.fixture
def own(project, bench, agent):
    """Runs an agent that reports `usage`, given as source, for a client of its own."""

    def run(usage, **options):
        project.serve(shop.Model(), ["EVAL"], "gpt-5.1")
        body = f"def act(self, _):\n    self.add_response_usage({usage})\n    return 'No.', [], []"
        return bench(agent_class=agent(body, top="import anthropic.types, openai.types"), **options)

    return run


@pytest.mark.parametrize("subclass", [False, True])
@pytest.mark.parametrize(
    ("api", "usage", "expected"),
    [
        ("chat", GEMINI, HIDDEN),
        ("responses", {"input_tokens": 1000, "output_tokens": 20, "total_tokens": 2020}, HIDDEN),
        ("chat", CHAT | {"prompt_tokens_details": DETAILS}, CACHED),
        ("responses", {"input_tokens": 1200, "output_tokens": 20, "input_tokens_details": DETAILS}, CACHED),
    ],
)
def test_what_a_server_bills_is_counted(project, bench, agent, subclass, api, usage, expected):
    serve(project, usage, api)
    bench(tasks=TASK, agent_class=agent(STEP) if subclass else None)
    assert billed(project) == expected


@pytest.mark.parametrize(
    ("usage", "expected"),
    [
        (ANTHROPIC, CACHED),
        (f"anthropic.types.Usage(**{ANTHROPIC | HOUR})", (CACHED[0], CACHED[1] + 40 * 0.75)),
        ("anthropic.types.Usage(input_tokens=100, output_tokens=20)", ([100, 0, 20, 0], 200)),
        (f"openai.types.CompletionUsage(**{CHAT | {'prompt_tokens_details': DETAILS}})", CACHED),
        (CHAT | CACHE, CACHED),
        (CHAT | CACHE | {"prompt_tokens": 100}, CACHED),
        (GEMINI | {"completion_tokens_details": {"reasoning_tokens": 1000}}, HIDDEN),
        ({"prompt_tokens": 8, "total_tokens": 8}, ([8, 0, 0, 0], 8)),
        (
            ANTHROPIC | HOUR | {"input_tokens": 50_100},
            ([51_200, 1000, 20, 0], CACHED[1] + 50_000 + 40 * 0.75),
        ),
    ],
)
def test_an_own_clients_usage_is_read_in_any_form(project, own, usage, expected):
    own(usage, tasks=TASK, agent_model_name="claude-haiku-4-5")
    assert billed(project) == expected


@pytest.mark.parametrize(("price", "write"), [("2/0.5/10", 2.5), ("2/0.5/10/3", 3)])
def test_given_prices_cover_cache_writes_and_keep_a_budget(project, own, price, write):
    result = own(ANTHROPIC, agent_model_name="mine", prices=f"mine={price}", max_cost=100)
    assert (result.ret, result.parseoutcomes()) == (1, {"failed": 2})
    cost = (100 * 2 + 1000 * 0.5 + 100 * write + 20 * 10) / 1e6
    assert [saved["cost_usd"] for saved in project.trajectories()] == pytest.approx([cost, cost])


def test_a_budget_stops_an_own_client(project, own):
    result = own(ANTHROPIC, agent_model_name="mine", prices="mine=10000/0/0", max_cost=1)
    assert (result.ret, len(project.trajectories())) == (10, 1)
    assert "reaches max-cost" in result.stdout.str()


@pytest.mark.parametrize(("usage", "label"), [(ANTHROPIC, None), ({"tokens": 5}, "claude-haiku-4-5")])
def test_usage_without_a_model_or_in_no_known_form_is_not_free(project, own, usage, label):
    result = own(usage, agent_model_name=label, max_cost=100)
    assert (result.ret, project.trajectories()[0]["usage"]["agent"]["cost_usd"]) == (10, None)
    assert "name its model with agent-model-name" in result.stdout.str()
