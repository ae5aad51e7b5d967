"""`cache` and `replay`: a reply is paid for once, and a replay is never green for what it does not hold."""

import asyncio
import json
import os
import random
import signal
import threading
from collections import Counter
from contextlib import ExitStack, nullcontext
from functools import partial

import pytest

import pytest_statebench as sb
from pytest_statebench.clients.llm import LLMClient

from support import shop
from support.anthropic_server import AnthropicServer, blocks_of, message, text, thinking, tool_use
from support.project import wait_until
from support.server import KEY, error, raw, say

TASK = shop.task_id(1)
FOLDER = "replies/customer_support"
PROMPTED = """
    def __init__(self, client, system_prompt, *args, **kwargs):
        super().__init__(client, system_prompt + os.environ.get("EXTRA", ""), *args, **kwargs)
"""
STUBBORN = """
    def act(self, conversation):
        try:
            self.client.complete_chat(os.environ.get("EXTRA", "Plan."))
        except Exception:
            pass
        return super().act(conversation)
"""
OWN_TOKENS = "self.add_token_usage(input_tokens=7, output_tokens=3)"


@pytest.fixture
def record(bench):
    return lambda *args, **options: bench(*args, cache="replies", **options)


@pytest.fixture
def replay(bench):
    """With none of the variables, unless `keep` names the ends of some."""

    def run(*args, keep=(), **options):
        with pytest.MonkeyPatch.context() as patch:
            for name in list(os.environ):
                if name.startswith("STATE_BENCH_") and not name.endswith(keep):
                    patch.delenv(name)
            return bench(*args, replay="replies", **options)

    return run


def outcomes(project):
    keys = ("task_id", "run", "verdict", "conversation", "ux_score", "total_tokens", "cost_usd", "notes")
    return [{key: saved.get(key) for key in keys} for saved in project.trajectories()]


def files(project):
    found = sorted((project.path / "replies").rglob("*.json"))
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in found}


def sent(server):
    """The kinds of request since this was last called."""
    seen, server.seen = getattr(server, "seen", 0), len(server.requests)
    return Counter(map(shop.kind_of, server.requests[seen:]))


def claude(request):
    said = json.dumps(request.body["messages"])
    if "tools" in request.body:
        steps = shop.solution(shop.number_of(request))[len(blocks_of(request.body, "tool_result")) :]
        return message(thinking("Next."), tool_use(*steps[0]) if steps else text("That is cancelled."))
    verdict = shop.findings(("be_polite", True)).text if "GRADE" in said else json.dumps(shop.RATINGS)
    return message(text(verdict if "GRADE" in said or "RATE" in said else "Thanks. [TASK_DONE]"))


@pytest.fixture(params=["responses", "chat", "anthropic"])
def server(request, project):
    if request.param != "anthropic":
        os.environ.update({f"STATE_BENCH_{role}_API": request.param for role in ("AGENT", "EVAL")})
        yield project.serve(shop.Model(lazy=[2]), model="gpt-5.1")
        return
    with AnthropicServer(claude) as server:
        os.environ.update(server.env())
        yield server
        assert server.refused == []


def test_a_run_is_paid_for_once_on_every_api(project, server, record, replay):
    status = record(num_runs=2, num_workers=4).ret
    first, paid, kept, count = outcomes(project), project.metrics(), files(project), len(server.requests)
    assert len(kept) == count + 3, "each run of a task has replies of its own"
    assert "replayed" not in paid

    for again in (record, replay):
        result = again(num_runs=2, num_workers=4, max_cost=1e-9)
        metrics = project.metrics()
        assert (result.ret, outcomes(project), files(project)) == (status, first, kept)
        assert len(server.requests) == count
        assert (metrics["metrics"], metrics["provenance"]) == (paid["metrics"], paid["provenance"])
        for role, cost in paid["cost"].items():
            assert metrics["cost"][role] == cost | {"usd": 0}
            assert metrics["replayed"][role]["first_cost"] == cost != metrics["cost"][role]
        assert f"{count} model call(s) were replayed from a recording" in metrics["unofficial_reasons"]
        assert f"replayed {count} model calls (agent " in result.stdout.str()
    assert project.statebench("verify", "outputs/customer_support", "--data", "data").ret == 0


def test_a_miss_in_a_chain_sends_the_whole_history(project, server, record, replay, quick_retries):
    usual = server.handler
    server.handler = lambda request: error(401) if request.number > 1 else usual(request)
    assert record(tasks=TASK).ret == 10
    server.handler, count = usual, len(server.requests)
    assert record(tasks=TASK).ret == 0
    arrived = [request.body for request in server.requests[count:] if request.body.get("tools")]
    assert [body.get("previous_response_id") for body in arrived] == [None, None]
    assert all("café kettle" in json.dumps(body, ensure_ascii=False) for body in arrived)
    assert project.metrics()["replayed"]["agent"]["calls"] == 2
    assert project.metrics()["adaptations"] == {}


def test_later_turns_refer_to_nothing_that_the_server_had_stored(project, record):
    lines = iter(["One more thing.", "Another thing.", "[TASK_DONE]"])
    model = shop.Model(customer=lambda request: say(next(lines)))

    def reasoning(request):
        body = json.loads(model.agent(request).render(request).content)
        output = [{"type": "reasoning", "id": f"rs_{request.number}", "summary": []}, *body["output"]]
        # A server counts the reasoning that it has stored, so the whole history can come to less.
        tokens = 2000 + request.number if request.body.get("store") is False else 9000 + request.number
        usage = {"input_tokens": tokens, "output_tokens": 1}
        return raw(json.dumps(body | {"output": output, "usage": usage}).encode())

    model.handlers["agent"] = reasoning
    server = project.serve(model)
    record(tasks=TASK)
    newest = sorted((project.path / FOLDER).rglob("agent-*"), key=lambda path: path.stat().st_mtime_ns)
    for path in newest[3:]:
        path.unlink()
    count, lines = len(server.requests), iter(["[TASK_DONE]"])
    assert record(tasks=TASK).ret == 0
    later = [request.body for request in server.requests[count:] if request.role == "agent"]
    assert len(later) == 3
    assert "rs_" not in json.dumps(later)


def test_only_what_differs_is_paid_for(project, agent, record):
    server, mine = project.serve(shop.Model()), agent(PROMPTED, base="StateBenchAgent")
    record(tasks=TASK, agent_class=mine)
    assert sent(server) == {"agent": 4, "customer": 1, "requirements": 1, "ux": 1}
    record(tasks=TASK, agent_class=mine, score_reasoning_effort="low")
    assert sent(server) == {"requirements": 1, "ux": 1}
    os.environ["EXTRA"] = " Be brief."
    assert record(tasks=TASK, agent_class=mine).ret == 0
    assert sent(server) == {"agent": 4}
    os.environ["STATE_BENCH_EVAL_EXTRA_BODY"] = '{"top_p": 1}'
    record(tasks=TASK, agent_class=mine)
    assert sent(server) == {"customer": 1, "requirements": 1, "ux": 1}


@pytest.mark.parametrize(
    ("body", "variables", "options", "cause"),
    [
        (PROMPTED, {"EXTRA": " Be brief."}, {}, "request of the agent is not in replies: a prompt"),
        (STUBBORN, {"EXTRA": "Think."}, {}, "request of the agent"),
        (PROMPTED, {}, {"score_reasoning_effort": "low"}, "request of the judge"),
        (PROMPTED, {}, {"num_runs": 2}, f"it has nothing for run2 of {TASK}"),
        (PROMPTED, {"STATE_BENCH_AGENT_MODEL": "m"}, {}, "temperature 0.5, and the variables say m"),
        (PROMPTED, {"STATE_BENCH_EVAL_MODEL": "new"}, {}, "request of the customer"),
    ],
)
def test_a_miss_is_never_green(project, bench, agent, record, body, variables, options, cause):
    server, mine = (
        project.serve(shop.Model(customer=lambda _: say("[TASK_DONE]"))),
        agent(body, "StateBenchAgent"),
    )
    os.environ["STATE_BENCH_AGENT_TEMPERATURE"] = "0.5"
    assert record(tasks=TASK, agent_class=mine).ret == 0
    count = len(server.requests)
    for name in [name for name in os.environ if name.startswith("STATE_BENCH_")]:
        del os.environ[name]
    os.environ.update(variables)
    result = bench(tasks=TASK, agent_class=mine, replay="replies", max_void=1, min_pass_rate=0, **options)
    assert (result.ret, len(server.requests)) == (10, count)
    assert cause in result.stdout.str()
    assert "1 episode(s) made a request that the replay does not hold" in result.stdout.str()
    assert project.trajectories()[-1]["verdict"] == "void"


def test_a_replay_ignores_the_half_of_the_variables_that_a_fork_has(project, record, replay):
    server = project.serve(shop.Model())
    for role in ("AGENT", "EVAL"):
        for name in ("PROVIDER", "BASE_URL", "MODEL"):
            del os.environ[f"STATE_BENCH_{role}_{name}"]
        azure = {"ENDPOINT": server.url, "DEPLOYMENTS": "a,b", "API_KEY_VAR": "SECRET_KEY"}
        os.environ.update(
            {f"STATE_BENCH_{role}_{name}": value for name, value in azure.items()}, SECRET_KEY=KEY
        )
    assert record(num_workers=2).ret == 0
    count = len(server.requests)
    del os.environ["SECRET_KEY"]
    assert replay(keep=("DEPLOYMENTS", "API_KEY_VAR")).ret == replay().ret == 0
    assert len(server.requests) == count


def test_an_unusable_reply_is_not_kept(project, record, replay, quick_retries):
    bad = {
        "customer": iter([say("")]),
        "requirements": iter([shop.findings(("other", True))] * 4),
        "ux": iter([say("No JSON."), say("{}")]),
        "agent": iter([say('<tool_call>{"name": "get_policies", "arguments": {}}</tool_call>')]),
    }
    server = project.serve(
        shop.Model(**{kind: lambda _, left=left: next(left, None) for kind, left in bad.items()})
    )
    assert [record(tasks=TASK).ret for _ in range(3)] == [10, 10, 0]
    assert sent(server) == {"agent": 5, "customer": 2, "requirements": 5, "ux": 3}
    assert len(list((project.path / FOLDER / TASK).rglob("*.json"))) == 7
    assert replay(tasks=TASK).ret == 0


@pytest.mark.parametrize(
    "refusal",
    [error(400, "Too long.", code="context_length_exceeded"), error(400, "Bad item.", param="input[0].role")],
)
def test_a_refusal_that_fails_the_agent_is_replayed_but_not_cached(project, record, replay, refusal):
    model = shop.Model(agent=lambda request: request.number and refusal)
    project.serve(model)
    assert [run(tasks=TASK).ret for run in (record, record, replay)] == [1] * 3
    assert project.trajectories()[0]["ended_by"] == "agent_error"
    model.handlers.clear()
    assert record(tasks=TASK).ret == 0


def test_a_try_that_an_outage_cut_short_is_not_needed_again(project, record, replay, quick_retries):
    filtered = say("", incomplete="content_filter")
    project.serve(shop.Model(agent=lambda request: request.number in (2, 3, 4) and filtered))
    assert record(tasks=TASK, retry_attempts=2).ret == replay(tasks=TASK, retry_attempts=2).ret == 0


def test_the_files_hold_no_secret(project, record, replay, snapshot):
    def echoing(request):
        body = json.loads(say(f"Your key is {KEY}. \ud83d").render(request).content)
        return raw(json.dumps(body | {"user": request.body["user"]}).encode())

    server = project.serve(shop.Model(agent=echoing))
    os.environ["STATE_BENCH_AGENT_EXTRA_BODY"] = '{"user": "zoe"}'
    assert record(tasks=TASK, no_ux_score=True).ret == 1
    kept = {path.name.partition("-")[0]: content.decode() for path, (content, _) in files(project).items()}
    assert not any(secret in "".join(kept.values()) for secret in (KEY, "zoe", server.url[7:]))
    assert kept == snapshot
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("pytest_statebench.redaction.secrets._credentials", set())  # As in a new process.
        assert replay(tasks=TASK, no_ux_score=True).ret == 1


@pytest.mark.parametrize("content", ["<<<<<<< HEAD", "empty output"])
def test_a_damaged_file_is_named(project, record, replay, content):
    server = project.serve(shop.Model())
    record(tasks=TASK)
    for path in files(project):  # As git may check them out on Windows.
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    (path,) = (project.path / FOLDER).rglob("simulator-*")
    emptied = {"format_version": 1, "answer": {"response": {"output": []}, "call": {}}}
    path.write_text(json.dumps(emptied) if content == "empty output" else content)
    result = replay(tasks=TASK)
    assert (result.ret, path.name in result.stdout.str()) == (10, True)
    sent(server)
    assert (record(tasks=TASK).ret, sent(server)) == (0, {"customer": 1})


def test_what_cannot_work_is_refused_beforehand(project, bench, record, replay):
    project.write("a-file", "")
    for result, cause in [
        (replay(), "replies holds no recording"),
        (record(replay="replies"), "give one"),
        (bench(cache="a-file"), "cannot keep replies in a-file"),
    ]:
        assert (result.ret, cause in result.stderr.str()) == (4, True)


@pytest.mark.parametrize(
    ("does", "base", "covered"),
    [
        ("pass", "BaseAgent", False),
        (f"super().act(conversation); {OWN_TOKENS}", "StateBenchAgent", False),
        ("self.add_cost_usd(0)", "BaseAgent", True),
    ],
)
def test_an_agent_that_may_have_a_client_of_its_own(project, agent, record, replay, does, base, covered):
    server = project.serve(shop.Model())
    mine = agent(f"def act(self, conversation):\n    {does}\n    return 'No.', [], []", base)
    told = "does not cover the calls that Mine makes" in record(tasks=TASK, agent_class=mine).stdout.str()
    count = len(server.requests)
    result = replay(tasks=TASK, agent_class=mine, keep=("MODEL",))
    assert (told, result.ret) == ((False, 1) if covered else (True, 4))
    assert ("cannot replay Mine" in result.stderr.str()) != covered
    assert len(server.requests) == count


@pytest.mark.parametrize(
    ("does", "covered"),
    [
        (lambda turn: turn.add_usage(input_tokens=7, output_tokens=3), False),
        (lambda turn: turn.add_usage(cost_usd=0.5), False),
        (lambda turn: turn.add_usage(cost_usd=0), True),
        (lambda turn: LLMClient().complete_chat("Hi"), True),
    ],
)
def test_a_function_is_replayed_only_if_its_calls_were_seen(project, data, does, covered):
    async def mine(turn):
        await asyncio.to_thread(does, turn)
        return "No."

    server = project.serve(shop.Model())
    run = partial(sb.run_bench, "customer_support", mine, control_mode="push", data=data, tasks=TASK)
    assert bool(run(cache="replies")["cache"]["warning"]) != covered
    with nullcontext() if covered else pytest.raises(sb.BenchError, match="cannot replay"):
        assert run(replay="replies")["cache"]["replayed_calls"] == len(server.requests)


@pytest.mark.parametrize(
    ("does", "cause"),
    [
        (OWN_TOKENS, "with a client of its own"),
        ("with suppress(Exception): self.client._client", "made on `client._client`"),
        ("ThreadPoolExecutor().submit(self.client.complete_chat, 'Hi').exception()", "outside its episode's"),
    ],
)
def test_calls_that_get_past_the_recording_void_a_replay(project, agent, record, replay, does, cause):
    server = project.serve(shop.Model())
    record(tasks=TASK)
    top = "from concurrent.futures import ThreadPoolExecutor\nfrom contextlib import suppress"
    mine = agent(f"def act(self, items):\n    {does}\n    return super().act(items)", "StateBenchAgent", top)
    count, result = len(server.requests), replay(tasks=TASK, agent_class=mine, keep=("",), max_void=1)
    assert (result.ret, cause in result.stdout.str(), len(server.requests)) == (10, True, count)


def test_a_control_replays_its_customer_and_judges(project, agent, record, replay):
    project.serve(shop.Model(), ["EVAL"])
    assert "does not cover" not in record(tasks=TASK, agent_class="noop").stdout.str()
    assert replay(tasks=TASK, agent_class="noop").ret == 1
    assert (project.metrics()["protocol"], [*project.metrics()["replayed"]]) == (
        "live",
        ["judge", "simulator"],
    )
    os.environ["STATE_BENCH_AGENT_MODEL"] = "m"
    never_seen = agent("def act(self, _): return 'No.', [], []")
    assert replay(tasks=TASK, agent_class=never_seen, keep=("AGENT_MODEL",)).ret == 4


@pytest.mark.parametrize(
    "reports", ["self.add_cost_usd(0.25)", "self.add_token_usage(input_tokens=1, output_tokens=1)"]
)
def test_an_agents_own_account_of_replayed_calls_is_no_spend(project, agent, record, reports):
    project.serve(shop.Model(), model="gpt-5.1")
    body = f"def act(self, _):\n    self.client.complete_chat('Hi')\n    {reports}\n    return 'No.', [], []"
    mine = agent(body, "StateBenchAgent")
    record(tasks=TASK, agent_class=mine, output_dir="paid")
    record(tasks=TASK, agent_class=mine)
    paid, again = project.metrics("paid"), project.metrics()
    assert (again["cost"]["agent"]["usd"], again["replayed"]["agent"]["calls"]) == (0, 1)
    assert again["metrics"]["mean_cost_usd"] == paid["metrics"]["mean_cost_usd"] > 0
    assert (
        "the new run replayed 4 model calls" in project.statebench("compare", "paid", "outputs").stdout.str()
    )


def test_a_suite_of_conversations_is_replayed(project, data):
    server = project.serve(shop.Model(), ["EVAL"])
    run = partial(sb.run_bench, "customer_support", lambda obs: "No.", data=data, tasks=TASK)
    paid = run(cache="replies")
    for name in server.env(["EVAL"]):
        del os.environ[name]
    assert (run(replay="replies")["per_task"], len(server.requests)) == (paid["per_task"], 2)
    (row,) = sb.run_bench("customer_support", lambda obs: "Yes.", data=data, tasks=TASK, replay="replies")[
        "per_task"
    ]
    assert (row["verdict"], row["result"]["scalar"]) == ("void", None)


def test_an_unknown_first_cost_is_not_shown_as_free(project, record):
    project.serve(shop.Model())
    record(tasks=TASK)
    assert "first cost unknown" in record(tasks=TASK).stdout.str()
    assert project.metrics()["metrics"]["mean_cost_usd"] is None


def test_score_uses_the_recording_whoever_the_agent_was(project, agent, record):
    server = project.serve(shop.Model(), ["EVAL"])
    record(agent_class=agent(f"def act(self, _):\n    {OWN_TOKENS}\n    return 'No.', [], []"))
    score, first = ("score", "--results-dir", "outputs/customer_support"), outcomes(project)
    sent(server)
    assert project.statebench(*score, "--cache", "replies", "--reasoning-effort", "low").ret == 0
    assert sent(server) == {"requirements": 2, "ux": 2}
    for name in server.env(["EVAL"]):
        del os.environ[name]
    for effort, status in (("low", 0), ("high", 0), ("medium", 10)):
        assert project.statebench(*score, "--replay", "replies", "--reasoning-effort", effort).ret == status
    assert (outcomes(project), sent(server)) == (first, {})


def test_run_bench_replays_and_leaves_the_client_as_it_was(project, data):
    server = project.serve(shop.Model(lazy=[2]))
    options = {"control_mode": "push", "data": data}
    paid = sb.run_bench("customer_support", "StateBenchAgent", cache="replies", **options)
    count = len(server.requests)
    again = sb.run_bench("customer_support", "StateBenchAgent", replay="replies", **options)
    assert again == paid | {"cache": {"replayed_calls": count, "warning": None}}
    assert (LLMClient().complete_chat("Hi"), len(server.requests)) == ("Thanks. [TASK_DONE]", count + 1)


@pytest.mark.parametrize("seed", range(2))
def test_a_policy_gets_the_replies_of_its_own_run_in_their_order(project, seed):
    """Few questions, so that most are asked again, and a server that never says the same twice."""
    server = project.serve(lambda request: say(f"Reply {request.number}."), ["AGENT"])
    draw = random.Random(seed)
    questions, heard = draw.choices("abc", k=12), []

    def policy(obs):
        client = LLMClient()
        heard.extend(client.complete_chat([{"role": "user", "content": iter(parts)}]) for parts in asked)
        return "0"

    def play(count, **options):
        asked[:] = [[{"type": "input_text", "text": question}] for question in questions[:count]]
        heard.clear()
        suite = {
            "name": "s",
            "tasks": [{"id": "t", "env": {"kind": "reach_target", "spec": {"target": 7}}, "step_cap": 1}],
        }
        voids = sb.run_bench(suite, policy, num_runs=2, **options)["aggregate"]["void"]
        return voids, [heard[:count], heard[count:]]

    asked, part = [], draw.randrange(1, 12)
    _, begun = play(part, cache="replies")
    assert play(12, replay="replies")[0] == 2
    _, whole = play(12, cache="replies")
    assert [run[:part] for run in whole] == begun
    assert len({*heard}) == len(server.requests) == 24
    assert all(request.body["input"][0]["content"] for request in server.requests)
    for name in server.env(["AGENT"]):
        del os.environ[name]
    assert play(12, replay="replies") == (0, whole)


def test_a_killed_run_keeps_its_replies_and_workers_replay_them(project, start, record, replay):
    reached, release = threading.Event(), threading.Event()
    server = project.serve(shop.Model(customer=lambda _: reached.set() or (release.wait(120) and None)))
    with ExitStack() as stack:
        stack.callback(release.set)
        process = start(cache="replies")
        wait_until(reached.is_set)
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()
    assert sent(server) == {"agent": 4, "customer": 1}
    assert record(resume=True).ret == 0
    assert sent(server) == {"agent": 4, "customer": 2, "requirements": 2, "ux": 2}
    assert (replay("-n1", num_workers=2).ret, sent(server)) == (0, {})
    assert project.metrics()["replayed"]["agent"]["calls"] == 8
