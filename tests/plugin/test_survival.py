"""Long runs: each test causes the real fault."""

import itertools
import os
import re
import shlex
import signal
import socket
import sys
import threading
import traceback

import pytest

from support import shop
from support.marks import thorough
from support.project import wait_until
from support.server import error, raw
from support.shop import Model, findings, kind_of, number_of

FOLDER = "outputs/customer_support"
PRICES = "m=1000/100/2000"
PER_EPISODE = 7 * 0.102
MODES = {"serial": [], "threads": ["--statebench-num-workers=2"], "xdist": ["-n", "2"]}

posix_only = pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")


def asked(server):
    return sorted(
        (number_of(request), kind_of(request)) for request in server.requests if request.role != "agent"
    )


@pytest.fixture
def stall():
    """A handler that does not answer until the test is over."""
    over = threading.Event()
    yield lambda request: over.wait(120) and None
    over.set()


def test_resume_keeps_what_is_done_and_pays_only_for_the_rest(project, bench, quick_retries):
    shop.write_data(project.path / "data", test=4)
    outage = lambda request: error(500) if number_of(request) == 4 else None  # noqa: E731
    project.serve(
        Model(lazy=[2], ux=lambda request: findings() if number_of(request) == 3 else None, customer=outage)
    )
    first = bench(prices=PRICES, min_pass_rate=0.7)
    assert first.ret == 10
    before, spent = project.trajectories(), project.metrics()["cost"]["agent"]["usd"]

    server = project.serve(Model())
    [command] = re.findall("to resume: pytest (.*)", first.stdout.str())
    result = project.pytester.runpytest_inprocess(*shlex.split(command))
    assert result.ret == 0
    result.assert_outcomes(passed=3, failed=1)
    assert asked(server) == [(3, "ux"), (4, "customer"), (4, "requirements"), (4, "ux")]
    after = project.trajectories()
    assert after[:2] == before[:2]
    assert after[2]["conversation"] == before[2]["conversation"]
    assert [attempt["verdict"] for attempt in after[3]["earlier_attempts"]] == ["void"]
    assert project.metrics()["cost"]["agent"]["usd"] == pytest.approx(spent + 4 * 0.102)
    assert project.metrics()["complete"] is True

    server.requests.clear()
    assert bench(resume=True, min_pass_rate=0.8).ret == 4
    assert not server.requests


@pytest.mark.parametrize("changed", ["agent digest", "agent model", "judge model", "lock digest", "split"])
def test_resume_refuses_other_settings_and_says_which(project, bench, agent, data, changed):
    project.serve(Model())
    options = {"agent_class": agent("pass", base="StateBenchAgent")}
    bench(**options)
    if changed == "agent digest":
        agent("edited = True", base="StateBenchAgent")
    elif changed == "lock digest":
        path = data / shop.HOME / "tasks/1-cancel_order.json"
        path.write_bytes(path.read_bytes().replace(b"Be polite", b"Be brief"))
    elif changed == "split":
        options["split"] = "all"
    else:
        os.environ[f"STATE_BENCH_{'AGENT' if changed == 'agent model' else 'EVAL'}_MODEL"] = "other"
    result = bench(resume=True, **options)
    assert result.ret == 4
    assert f"{changed}: " in result.stderr.str()


@posix_only
@pytest.mark.parametrize(
    ("mode", "sign"),
    [("serial", "SIGINT"), ("threads", "SIGTERM"), thorough("xdist", "SIGTERM"), ("xdist", "SIGKILL")],
)
def test_a_signal_loses_nothing_that_was_paid_for(project, start, bench, stall, mode, sign):
    project.serve(Model(ux=lambda request: stall(request) if number_of(request) == 2 else None))
    process = start(*MODES[mode], prices=PRICES)
    wait_until(lambda: [saved["verdict"] for saved in project.trajectories()] == ["pass", None])
    (os.killpg if sign == "SIGKILL" else os.kill)(process.pid, getattr(signal, sign))
    output = process.communicate(timeout=60)[0]
    if sign != "SIGKILL":
        assert process.returncode == 2
        assert "to resume: pytest " in output
        assert (project.metrics()["complete"], project.metrics()["aggregate"]["scored"]) == (False, 1)

    server = project.serve(Model())
    assert bench(resume=True).ret == 0
    assert [kind_of(request) for request in server.requests if request.role != "judge"] == []
    assert asked(server) == [(2, "requirements"), (2, "ux")]


def test_an_interrupt_stops_the_episodes_in_flight_and_blames_no_agent(project, bench, agent):
    project.serve(Model(), ["EVAL"])
    body = """
    def act(self, conversation):
        if self.runtime_context.task_id.startswith("2"):
            time.sleep(0.2)
            raise KeyboardInterrupt
        while True:
            with suppress(Exception): pass
    """
    result = bench(agent_class=agent(body, top="from contextlib import suppress"), num_workers=2)
    wait_until(lambda: not any("suppress" in frame.f_code.co_names for frame in _agents_frames()))
    ends = [(saved["verdict"], saved["fault"]["source"]) for saved in project.trajectories()]
    assert (result.ret, ends) == (2, [("void", "harness")])


@posix_only
def test_a_full_disk_stops_the_run_and_tears_no_file(project, bench):
    project.serve(Model())
    project.write(
        "conftest.py",
        """
        import resource
        def pytest_runtest_setup(item):
            if "run2" in item.name:
                resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
        """,
    )
    process = project.start(
        "-s", "-p", "no:cacheprovider", domain="customer_support", data="data", prices=PRICES
    )
    output = process.communicate(timeout=120)[0]
    assert process.returncode == 10
    assert "stopped: cannot save results" in output
    assert [saved["verdict"] for saved in project.trajectories()] == ["pass", "pass"]
    assert not list(project.path.rglob("*.tmp"))


@pytest.mark.parametrize("mode", ["serial", "threads"])
@pytest.mark.parametrize(
    "hang", ["time.sleep(30)", "while True:\n            with suppress(Exception): pass"]
)
def test_a_hung_agent_fails_at_its_limit_with_its_transcript(
    project, bench, agent, clock, monkeypatch, mode, hang
):
    project.serve(Model(), ["EVAL"])
    # Time passes only once every agent in flight has made its call.
    hanging = threading.Barrier(2 if mode == "threads" else 1, lambda: clock.advance(101))
    monkeypatch.setattr(sys, "hanging", hanging, raising=False)
    body = f"""
def generate_next_turn(self, *, conversation, **kwargs):
    if len(conversation) > 1:
        sys.hanging.wait()
        {hang}
    return {{"tool_calls": [{{"name": "get_customer", "arguments": {{"customer_id": "cust_1"}}}}]}}
"""
    result = bench(*MODES[mode], agent_class=agent(body, top="from contextlib import suppress"), timeout=100)
    assert result.ret == 1
    result.assert_outcomes(failed=2)
    assert [(saved["ended_by"], saved["tool_calls"]) for saved in project.trajectories()] == [
        ("timeout", 1)
    ] * 2
    # One that sleeps cannot be woken, but one that spins must not keep a core busy.
    wait_until(lambda: not any("suppress" in frame.f_code.co_names for frame in _agents_frames()))


def _agents_frames():
    stacks = (traceback.walk_stack(frame) for frame in sys._current_frames().values())
    return [frame for stack in stacks for frame, _ in stack if frame.f_code.co_filename.endswith("mine.py")]


def test_a_tool_that_hangs_is_not_the_agents_fault(project, bench, clock, monkeypatch, stall):
    monkeypatch.setattr("pytest_statebench.domains.environment._TOOL_GRACE_SECONDS", 0.1)
    monkeypatch.setattr(
        "pytest_statebench.domains.environment.WorldEnvironment._run",
        lambda *call: clock.advance(2) or stall(call),
    )
    project.serve(Model())
    assert bench(timeout=1, tasks=shop.task_id(1)).ret == 10
    assert "a tool of the domain hangs" in project.trajectories()[0]["fault"]["message"]


@pytest.mark.parametrize(("slow", "status"), [("outage", 0), ("customer", 0), ("answer", 1)])
def test_only_the_agents_own_waits_are_its_time(project, bench, clock, slow, status):
    busy = iter([error(503)] * (slow == "outage"))

    def agent(request):
        reply = next(busy, None)
        clock.advance(12 if reply or slow == "answer" else 0)
        return reply

    project.serve(Model(agent=agent, customer=lambda request: clock.advance(12 * (slow == "customer"))))
    assert bench(timeout=10, tasks=shop.task_id(1)).ret == status


@pytest.mark.parametrize("kind", ["agent", "customer", "ux"])
def test_a_model_that_never_answers_is_void(project, bench, stall, clock, kind):
    project.serve(Model(**{kind: lambda request: clock.advance(101) or stall(request)}))
    assert bench(timeout=100, tasks=shop.task_id(1)).ret == 10
    assert "gave no answer" in project.trajectories()[0]["fault"]["message"]


@pytest.mark.parametrize(("mode", "most"), [("serial", 3), ("threads", 4), ("xdist", 8)])
def test_a_budget_stops_new_episodes_and_can_be_resumed(project, bench, mode, most):
    project.serve(Model())
    options = {"prices": PRICES, "num_runs": 6, "min_pass_rate": 1}
    result = bench(*MODES[mode], max_cost=2.5 * PER_EPISODE, **options)
    assert result.ret == 10
    result.stdout.fnmatch_lines(["stopped: the run has cost * reaches max-cost *"])
    done = len(project.trajectories())
    assert 3 <= done <= most
    assert bench(resume=True, max_cost=2.5 * PER_EPISODE, **options).ret == 10
    assert len(project.trajectories()) == done
    assert bench(resume=True, max_cost=100, **options).ret == 0
    assert sum(cost["usd"] for cost in project.metrics()["cost"].values()) == pytest.approx(12 * PER_EPISODE)


def test_a_budget_is_not_ignored_for_an_agent_of_unknown_cost(project, bench, agent):
    project.serve(Model(), ["EVAL"])
    result = bench(agent_class=agent("def act(self, _): return 'Hi.', [], []"), max_cost=100, prices=PRICES)
    assert (result.ret, len(project.trajectories())) == (10, 1)
    assert "agent's cost is unknown" in result.stdout.str()


def test_a_budget_counts_what_is_known_of_an_episode_with_one_torn_reply(project, bench, quick_retries):
    torn = itertools.cycle([raw(b'{"id": '), None])
    project.serve(Model(customer=lambda request: next(torn)))
    result = bench(max_cost=1.5 * PER_EPISODE, prices=PRICES, num_runs=3)
    assert (result.ret, len(project.trajectories())) == (10, 2)
    result.stdout.fnmatch_lines(
        ["cost * simulator at least $0.2040 (partly unknown)", "stopped: *reaches max-cost*"]
    )


def test_a_dead_endpoint_behind_the_agents_own_client_stops_the_run(project, bench, agent):
    project.serve(Model(), ["EVAL"])
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        name = agent(
            f"def act(self, _): socket.create_connection({unheard.getsockname()})", top="import socket"
        )
        result = bench(agent_class=name, num_runs=20)
    assert (result.ret, result.parseoutcomes()) == (10, {"void": 5})


def test_a_long_run_shows_progress(project, bench, monkeypatch):
    monkeypatch.setattr("pytest_statebench.plugin.terminal.FIRST_PROGRESS_SECONDS", 0)
    project.serve(Model())
    expected = "statebench: 1 of 2 done, pass rate 100.0%, 0 void, spend $0.7140, about 0:0* left"
    bench("-q", prices=PRICES).stdout.fnmatch_lines([expected])


@pytest.fixture
def stalled(project, start, stall):
    """Starts a run whose two episodes have had four answers each, and wait for the customer."""

    def begin(mode):
        server = project.serve(Model(customer=stall))
        process = start(*MODES[mode], prices=PRICES)
        wait_until(lambda: [request.role for request in server.requests].count("customer") == 2)
        return process

    return begin


@posix_only
@pytest.mark.parametrize(
    ("mode", "send"), [("threads", "kill"), ("xdist", "kill"), thorough("xdist", "killpg")]
)
def test_what_was_answered_before_a_sigterm_is_counted(project, bench, stalled, mode, send):
    process = stalled(mode)
    getattr(os, send)(process.pid, signal.SIGTERM)
    process.communicate(timeout=60)
    cost = project.metrics()["cost"]
    assert (process.returncode, cost["agent"]["usd"]) == (2, pytest.approx(8 * 0.102))
    assert cost["simulator"]["unknown"] == 2

    server = project.serve(Model())
    assert bench(resume=True, prices=PRICES, max_cost=7 * 0.102).ret == 10
    assert not server.requests
    assert bench(resume=True, prices=PRICES, max_cost=100).ret == 0
    assert project.metrics()["cost"]["agent"]["usd"] == pytest.approx(16 * 0.102)
    assert project.statebench("verify", FOLDER, "--data=data").ret == 0


@posix_only
def test_an_interrupted_agent_may_have_paid_a_model_of_its_own(project):
    project.write(
        "agents/own.py",
        """
        import pathlib, time
        from pytest_statebench import BaseAgent

        class Own(BaseAgent):
            def act(self, conversation):
                pathlib.Path("asked").touch()
                time.sleep(60)
        """,
    )
    process = project.start(domain="travel", agent_class="Own", num_runs=1)
    wait_until((project.path / "asked").exists)
    process.terminate()
    process.communicate(timeout=60)
    [saved] = project.trajectories("outputs/travel")
    assert (saved["verdict"], saved["usage"]["agent"]["incomplete"]) == ("void", True)
    assert project.metrics("outputs/travel")["cost"]["agent"]["unknown"] == 1


@posix_only
def test_after_a_kill_the_cost_is_called_a_floor(project, bench, stalled):
    process = stalled("threads")
    process.kill()
    process.communicate(timeout=60)
    project.serve(Model())
    result = bench(resume=True, prices=PRICES, max_cost=100)
    assert result.ret == 0
    result.stdout.fnmatch_lines(["cost     agent at least $0.8160 *"])
    assert "agent at least $0.8160" in project.statebench("metrics", "--results-dir", FOLDER).stdout.str()
