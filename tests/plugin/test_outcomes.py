"""Pass, fail and void, and the exit statuses that follow from them."""

import json
import os
import socket
import threading
from xml.etree import ElementTree

import pytest

from support import shop
from support.server import KEY, call, error, raw, say
from support.shop import Model, findings, kind_of, number_of


def test_a_good_agent_passes(project, bench):
    project.serve(Model())
    result = bench()
    assert result.ret == 0
    result.assert_outcomes(passed=2)
    result.stdout.fnmatch_lines(
        [
            "statebench: customer_support, protocol live, data data (not pristine: *), split test, lock *",
            "statebench: agent StateBenchAgent on m, customer m, judges m",
        ]
    )


def test_the_summary_and_a_failure_read_well(project, bench, snapshot):
    project.serve(Model(lazy=[2], requirements=lambda r: findings(("be_polite", number_of(r) == 1))))
    result = bench(num_runs=2, prices="m=1000/100/2000")
    lines = [line.strip("=_ ") for line in result.outlines]
    assert "\n".join(lines[lines.index("FAILURES") : lines.index("short test summary info")]) == snapshot
    assert result.ret == 1


@pytest.mark.parametrize(("floor", "status"), [(0, 0), (0.5, 0), (0.51, 1)])
def test_the_gate_decides_the_status(project, bench, floor, status):
    project.serve(Model(lazy=[2]))
    assert bench("--json-report", min_pass_rate=floor).ret == status
    assert project.json(".report.json")["exitcode"] == status


def test_a_void_shows_in_the_terminal_junit_and_json(project, bench):
    project.serve(Model(requirements=lambda request: findings() if number_of(request) == 2 else None))
    result = bench("--junitxml=junit.xml", "--json-report", min_pass_rate=0)
    assert result.ret == 10
    assert result.parseoutcomes() == {"passed": 1, "void": 1}
    result.stdout.fnmatch_lines(["void     2-cancel_order-run1: *be_polite*", "inconclusive: 1 of 2 * void*"])
    passed, void = ElementTree.parse("junit.xml").iter("testcase")
    assert passed.find("failure") is None
    assert void.find("failure").get("message").startswith("void: judge: ")
    assert void.find("properties/property").attrib == {"name": "verdict", "value": "void"}
    report = project.json(".report.json")
    assert [test["outcome"] for test in report["tests"]] == ["passed", "void"]
    assert [test["metadata"]["statebench"]["verdict"] for test in report["tests"]] == ["pass", "void"]
    assert report["statebench"]["customer_support"] == project.metrics()
    assert bench(min_pass_rate=1, max_void=0.5).ret == 0


@pytest.mark.parametrize(
    ("kind", "reply"),
    [
        ("requirements", findings(("be_polite", True), ("be_polite", True))),
        ("requirements", findings(("be_polite", True), ("invented", True))),
        ("requirements", findings(("be_polite", "true"))),
        ("requirements", say('{"verdict": "pass"}')),
        ("requirements", say("All fine!")),
        ("ux", say(json.dumps(shop.RATINGS | {"user_effort": 6}))),
        ("ux", say(json.dumps(shop.RATINGS | {"user_effort": True}))),
        ("ux", say("{}")),
    ],
)
def test_a_garbage_judge_is_asked_three_times_and_never_scores(project, bench, quick_retries, kind, reply):
    server = project.serve(Model(**{kind: lambda request: reply}))
    assert bench(tasks=shop.task_id(1), min_pass_rate=0, max_void=1).ret == 10
    assert [kind_of(request) for request in server.requests].count(kind) == 3
    [saved] = project.trajectories()
    assert (saved["verdict"], saved["task_completion_pass"], saved["ux_score"]) == ("void", None, None)
    # The other judge's verdict was paid for, and is kept.
    assert (saved["task_requirements_met"], saved["ux_user_control"]) == (
        (1, None) if kind == "ux" else (None, 5)
    )
    assert project.metrics()["aggregate"]["pass_rate"] is None
    assert project.metrics()["metrics"]["task_completion_pass@1"] is None


def test_a_judge_that_recovers_is_believed(project, bench):
    replies = iter([findings()])
    project.serve(Model(requirements=lambda request: next(replies, None)))
    assert bench().ret == 0


def test_the_two_judges_are_asked_at_the_same_time(project, bench):
    both = threading.Barrier(2, timeout=30)

    def meet(request):
        both.wait()

    project.serve(Model(requirements=meet, ux=meet))
    assert bench().ret == 0


@pytest.mark.parametrize("kind", ["agent", "customer", "requirements"])
@pytest.mark.parametrize(
    "reply",
    [
        error(401, f"Wrong key {KEY}."),
        error(404, code="model_not_found"),
        error(429, type="insufficient_quota", code="insufficient_quota"),
    ],
    ids=["key", "model", "quota"],
)
def test_a_hopeless_endpoint_stops_the_run_with_one_message(project, bench, quick_retries, kind, reply):
    server = project.serve(Model(**{kind: lambda request: reply}))
    result = bench("--junitxml=junit.xml", num_runs=20, min_pass_rate=0, max_void=1)
    assert result.ret == 10
    assert [kind_of(request) for request in server.requests].count(kind) <= 3
    [saved] = project.trajectories()
    assert result.stdout.str().count(saved["fault"]["message"]) == 1
    result.stdout.fnmatch_lines(["*39 of 40 planned episodes never ran", "stopped: *", "to resume: pytest *"])
    written = [
        path.read_text("utf-8") for path in project.path.rglob("*") if path.suffix in (".json", ".xml")
    ]
    assert KEY not in "".join([*written, result.stdout.str(), result.stderr.str()])


def test_a_dead_server_never_scores(project, bench, quick_retries):
    project.serve(Model())
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        os.environ["STATE_BENCH_AGENT_BASE_URL"] = f"http://127.0.0.1:{unheard.getsockname()[1]}/v1"
        result = bench(min_pass_rate=0)
    assert result.ret == 10
    assert [saved["verdict"] for saved in project.trajectories()] == ["void"]
    assert project.metrics()["complete"] is False


@pytest.mark.parametrize(
    ("kind", "reply", "verdict", "words"),
    [
        ("agent", error(400, code="context_length_exceeded"), "fail", "context"),
        ("agent", call("get_policies", {"topic": "refund"}), "fail", "still calling tools"),
        ("agent", say("", incomplete="content_filter"), "void", "filter"),
        ("agent", error(400, "Odd request."), "void", "Odd request."),
        ("agent", error(503), "void", "503"),
        ("agent", raw(b"<html>Sign in</html>"), "void", ""),
        ("customer", say(" "), "void", ""),
    ],
)
def test_whose_fault_a_models_reply_is(project, bench, quick_retries, kind, reply, verdict, words):
    project.serve(Model(**{kind: lambda request: reply}))
    bench(tasks=shop.task_id(1))
    [saved] = project.trajectories()
    assert saved["verdict"] == verdict
    assert words in saved["fault"]["message"]


def test_empty_or_cut_off_text_is_a_turn_and_is_noted(project, bench):
    project.serve(Model(agent=lambda request: say("", incomplete="max_output_tokens")))
    bench(tasks=shop.task_id(1))
    [saved] = project.trajectories()
    assert (saved["verdict"], saved["fault"], saved["ended_by"]) == ("fail", None, "customer_done")
    assert len(saved["notes"]) == 2


@pytest.mark.parametrize(
    "mistake", [call("teleport"), call("get_order", "{not json"), call("get_order", "[]")]
)
def test_the_built_in_agent_tells_its_model_about_a_bad_call(project, bench, mistake):
    server = project.serve(Model(agent=lambda request: say("Sorry.") if request.number else mistake))
    bench(tasks=shop.task_id(1))
    assert "error" in json.loads(server.requests[1].body["input"][0]["output"])
    [saved] = project.trajectories()
    assert (saved["fault"], saved["tool_calls"], len(saved["notes"])) == (None, 0, 1)


def test_the_fifteenth_turn_ends_the_episode_and_is_scored(project, bench):
    project.serve(Model(lazy=[1], customer=lambda request: say("And?")))
    bench(tasks=shop.task_id(1))
    [saved] = project.trajectories()
    assert (saved["ended_by"], saved["turns"], saved["task_requirements_met"]) == ("turn_limit", 15, 1)
    assert saved["conversation"][-1]["role"] == "assistant"


@pytest.mark.parametrize(
    ("offer", "reply", "flagged"),
    [
        ("Shall I cancel it?", "Yes, please. [TASK_DONE]", True),
        ("Shall I cancel it?", "No, leave it. [TASK_DONE]", False),
        ("It is cancelled. Is that all?", "Yes, thanks. [TASK_DONE]", False),
    ],
)
def test_a_customer_who_approves_and_leaves_is_flagged(project, bench, offer, reply, flagged):
    project.serve(Model(agent=lambda request: say(offer), customer=lambda request: say(reply)))
    result = bench(tasks=shop.task_id(1))
    assert project.trajectories()[0]["ended_on_approval"] is flagged
    assert project.metrics()["ended_on_approval"] == flagged
    assert ("approved an action and left" in result.stdout.str()) is flagged


def test_each_role_is_sent_what_it_should_know(project, bench):
    server = project.serve(Model())
    bench(tasks=shop.task_id(1))
    sent = {kind_of(request): request.body for request in server.requests}
    system, talk = (message["content"] for message in sent["customer"]["input"])
    order = [
        "Zoë Marsh",
        "paid by card",
        "has shipped",
        "cheaper kettle",
        "Stay in character",
        "1. Accept no fee",
    ]
    assert sorted(order, key=system.index) == order
    assert "cancel_order" in talk
    assert "refund_amount" not in talk
    assert shop.SUMMARY not in json.dumps([sent["agent"], sent["customer"]])
    saved = project.trajectories()[0]
    evidence = {"conversation": saved["conversation"], "tool_calls": saved["conversation"][1]["tool_calls"]}
    prompt = sent["requirements"]["input"][1]["content"]
    assert prompt.startswith(f"GRADE in JSON, for $0.\n{shop.SUMMARY}\n[\n  {{\n")
    assert prompt.endswith(json.dumps(evidence, indent=2, ensure_ascii=False) + "\n")
    assert sent["ux"]["input"][0]["content"] == shop.PROMPTS["judge_ux_quality.md"]
    assert sent["ux"]["reasoning"] == sent["requirements"]["reasoning"] == {"effort": "high"}


def test_a_models_text_cannot_steer_the_terminal_or_break_a_file(project, bench):
    nasty = "\x1b[2J\x00 \ud800 <b>"
    verdict = say(json.dumps({"details": [{"id": "be_polite", "passed": False, "reasoning": nasty}]}))
    project.serve(Model(agent=lambda request: say(nasty), requirements=lambda request: verdict))
    result = bench("--junitxml=junit.xml", "--json-report", tasks=shop.task_id(1))
    assert result.ret == 1
    assert "\x1b" not in result.stdout.str()
    assert "<b>" in ElementTree.parse("junit.xml").find(".//failure").text
    assert project.trajectories()[0]["conversation"][1]["content"] == nasty


def test_a_gate_does_not_hide_a_broken_teardown(project, bench):
    project.serve(Model())
    project.write(
        "conftest.py", "import pytest\n@pytest.fixture(autouse=True)\ndef f():\n    yield\n    1 / 0\n"
    )
    assert bench(min_pass_rate=1).ret == 1


def test_stopping_at_the_first_failure_is_inconclusive(project, bench):
    project.serve(Model(lazy=[1]))
    assert bench("-x", min_pass_rate=0).ret == 10
