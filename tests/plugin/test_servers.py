"""Whole runs against models and servers as they really behave."""

import json
import os
import random
from dataclasses import replace

import pytest

from support import own, shop
from support.markup import REASONING
from support.page import unpacked
from support.server import call, error, raw, say
from support.shop import Model

FOLDER = "outputs/customer_support"
TEXT_CALL = '<tool_call>{"name": "get_policies", "arguments": {}}</tool_call>'


@pytest.fixture(params=["StateBenchAgent", "Mine"], ids=["stock", "subclass"])
def play(request, project, bench, agent, quick_retries):
    """Plays the first task against a handler. Capitals set a variable for both roles."""
    agent("pass", "StateBenchAgent")

    def play(handler, runs=1, **variables):
        play.server = project.serve(handler)
        for name, value in variables.items():
            os.environ.update({f"STATE_BENCH_{role}_{name}": value for role in ("AGENT", "EVAL")})
        play.result = bench(agent_class=request.param, tasks=shop.task_id(1), num_runs=runs)
        return project.trajectories()

    return play


def verdicts(saved):
    return [one["verdict"] for one in saved]


def edited(answer, request, change):
    body = json.loads(answer.render(request).content)
    change(body)
    return raw(json.dumps(body).encode())


def unheard(saved):
    return [(event["role"], event["reasoning"]) for event in saved["events"] if event.get("reasoning")]


def page_data(project):
    project.statebench("report", FOLDER, "--data", "data")
    # The last pack repeats some text, for the search.
    return unpacked(project.path / FOLDER / "report.html").rpartition("\n")[0]


def test_reasoning_and_prose_never_change_the_conversation_or_the_verdict(project, bench):
    thoughts = [
        "I could say [TASK_DONE], but no.",
        "The fee is $75.\n\nOr 3 < 4?",
        '{"details": []} is wrong.',
    ]
    prose = ["%s", "Here you go: %s", "Sure {ok}.\n```json\n%s\n```\nThat is all.", "```\n%s\n```"]
    rng, forms = random.Random(14), []

    def plain(request):
        if request.role == "customer" and "What is the fee?" not in json.dumps(request.body):
            return say("What is the fee?")
        return Model()(request)

    def wrapped(request):
        answer = plain(request)
        said = answer.text or ""
        if request.role == "judge":
            said = rng.choice(prose) % said
        forms.append(rng.choice(REASONING))
        return replace(answer, text=forms[-1].format(thought=rng.choice(thoughts), said=said))

    os.environ.update(STATE_BENCH_AGENT_API="chat")
    project.serve(plain)
    bench(tasks=shop.task_id(1), output_dir="plain")
    project.serve(wrapped)
    bench(tasks=shop.task_id(1), num_runs=20)
    [expected], saved = project.trajectories("plain"), project.trajectories()
    assert (expected["verdict"], expected["turns"], len(saved), set(forms)) == ("pass", 2, 20, set(REASONING))
    for one in saved:
        assert [one[key] for key in ("conversation", "verdict", "ux_score")] == [
            expected[key] for key in ("conversation", "verdict", "ux_score")
        ]
        calls = [event for event in one["events"] if event["kind"] == "model_called"]
        assert [event["reasoning"] in thoughts for event in calls] == [True] * 9


def test_reasoning_is_kept_apart_and_shown_with_the_text_beside_a_call(project, play):
    def handler(request):
        answer = Model()(request)
        return replace(answer, text=f"<think>{request.role} thinks</think>{answer.text or 'One moment.'}")

    [saved] = play(handler, API="chat")
    assert [item["content"] for item in saved["conversation"][1:]] == [
        "That is cancelled.",
        "Thanks. [TASK_DONE]",
    ]
    assert {role for role, _ in unheard(saved)} == {"agent", "simulator", "judge"}
    page = page_data(project)
    assert [page.count(text) for text in ("agent thinks", "customer thinks", "One moment.")] == [4, 1, 3]


def test_an_agent_with_no_client_of_ours_does_not_say_its_reasoning(project, bench, agent):
    body = """
        def generate_next_turn(self, *, conversation, **rest):
            if len(conversation) == 1:
                return {"text": "<think>Hm.</think>", "tool_calls": [{"name": "get_policies"}]}
            return {"text": "<think>The fee is $75.</think>Let me check."}
    """
    server = project.serve(Model(), ["EVAL"])
    bench(agent_class=agent(body), tasks=shop.task_id(1))
    [saved] = project.trajectories()
    assert (saved["conversation"][1]["content"], "$75" in str(server.requests)) == ("Let me check.", False)
    thoughts = [
        (event["step"], event["reasoning"]) for event in saved["events"] if event["kind"] == "thought"
    ]
    assert thoughts == [(1, "Hm."), (2, "The fee is $75.")]


def test_a_call_written_as_text_stops_the_run(play):
    [saved] = play(Model(agent=lambda request: say(TEXT_CALL)), runs=3)
    assert (saved["verdict"], saved["tool_calls"], play.result.ret) == ("void", 0, 10)
    assert "--tool-call-parser" in play.result.stdout.str()


def test_it_is_the_models_slip_on_a_server_that_has_parsed_a_call(play):
    saved = play(Model(agent=lambda request: say(TEXT_CALL) if request.number else None), runs=2)
    assert verdicts(saved) == ["fail", "fail"]
    assert "as text" in saved[1]["notes"][0]


@pytest.mark.parametrize("api", ["chat", "responses", "responses-stateless"])
def test_an_empty_turn_stands_and_is_replayed_in_a_form_that_servers_take(play, api):
    model = Model(customer=lambda request: say("Hello?") if request.number == 1 else None)

    def handler(request):
        if any(f'"{name}": ""' in json.dumps(request.body) for name in ("content", "text")):
            return error(400, "messages.1: all messages must have non-empty content")
        return model(request) if request.number else say("")

    [saved] = play(handler, API=api)
    assert (saved["verdict"], saved["conversation"][1]["content"]) == ("pass", "")


@pytest.mark.parametrize(
    ("cut", "times", "verdict"),
    [
        (say("I wa", incomplete="max_output_tokens"), 2, "pass"),
        (say("I wa", incomplete="max_output_tokens"), 3, "void"),
        (say("I wa", tokens=(100, 0, 8192, 0)), 3, "void"),
    ],
)
def test_a_customer_who_is_cut_off_is_asked_again(play, cut, times, verdict):
    replies = iter([cut] * times)
    [saved] = play(Model(customer=lambda request: next(replies, None)))
    assert (saved["verdict"], "I wa" in str(saved["conversation"])) == (verdict, False)


def test_commentary_is_kept_apart_from_the_answer(play):
    def two_phases(body):
        [final] = body["output"]
        commentary = final | {
            "phase": "commentary",
            "content": [{"type": "output_text", "text": "Checking."}],
        }
        body["output"] = [commentary, final | {"phase": "final_answer"}]

    [saved] = play(Model(agent=lambda request: edited(say("No fee."), request, two_phases)))
    assert saved["conversation"][1]["content"] == "No fee."
    assert [event["text"] for event in saved["events"] if event.get("aside")] == ["Checking."]


def test_on_our_own_tasks_an_approval_on_the_way_out_earns_one_more_turn(project):
    def handler(request):
        if request.role == "agent":
            return say("Done." if "Yes, please" in json.dumps(request.body) else "Shall I go ahead?")
        if request.role == "customer":
            return say("Yes, please. [TASK_DONE]")
        ids = own.sb.load_domain("travel").task(own.TASKS[0]).requirement_ids
        return say(json.dumps({"details": [{"id": name, "passed": True} for name in ids]} | shop.RATINGS))

    server = project.serve(handler)
    project.pytest(domain="travel", num_runs=1, **own.few(1))
    [saved] = project.trajectories(own.FOLDER)
    assert [item["content"] for item in saved["conversation"][2:]] == ["Yes, please. [TASK_DONE]", "Done."]
    assert (saved["ended_by"], saved["ended_on_approval"]) == ("customer_done", False)
    assert [request.role for request in server.requests].count("customer") == 1
    assert project.statebench("verify", own.FOLDER).ret == 0


MISTRAL = {"message": {"detail": [{"type": "extra_forbidden", "loc": ["body", "max_completion_tokens"]}]}}
TOO_LARGE = "'max_completion_tokens' is too large: 4096. This model's maximum context length is 4096 tokens"
REFUSALS = {
    "temperature": ("chat", error(400, "`temperature` is deprecated for this model."), "temperature", 1),
    "max_completion_tokens": ("chat", raw(json.dumps(MISTRAL).encode(), 422), "max_tokens is sent", 2),
    "max_output_tokens": ("responses", error(400, TOO_LARGE), "token cap", 2),
    "include": ("responses-stateless", error(400, "Not supported.", param="include"), "encrypted", 2),
    "previous_response_id": (
        "responses",
        error(400, "llama.cpp does not support 'previous_response_id'."),
        "history",
        1,
    ),
}


@pytest.mark.parametrize("field", REFUSALS)
def test_a_server_that_refuses_something_of_ours_gets_another_form_once(project, play, field):
    api, refusal, words, refusals = REFUSALS[field]
    model = Model()
    saved = play(lambda request: model(request) if request.body.get(field) is None else refusal, 2, API=api)
    assert verdicts(saved) == ["pass", "pass"]
    assert sum(request.body.get(field) is not None for request in play.server.requests) == refusals
    [change] = project.metrics()["adaptations"]["agent"]
    assert words in change
    assert f"adapted  agent: {change}" in play.result.stdout.str()
    assert all(change in [event.get("change") for event in one["events"]] for one in saved)
    assert project.statebench("verify", FOLDER, "--data", "data").ret == 0


def test_the_judges_work_without_json_mode(project, play):
    model = Model()

    def handler(request):
        if "response_format" in request.body:
            return error(400, "'response_format.type' must be 'json_schema' or 'text'")
        text = json.dumps(request.body)
        return (
            model.requirements(request)
            if "GRADE" in text
            else model.ux(request)
            if "RATE" in text
            else model(request)
        )

    assert verdicts(play(handler, API="chat")) == ["pass"]
    assert project.metrics()["adaptations"] == {"judge": ["JSON mode is left out"]}


@pytest.mark.parametrize(
    ("variables", "field"),
    [
        ({"TEMPERATURE": "0"}, "temperature"),
        ({"EXTRA_BODY": '{"temperature": 0}'}, "temperature"),
        ({"MAX_TOKENS": "4096"}, "max_output_tokens"),
    ],
)
def test_what_the_user_set_is_never_dropped(play, variables, field):
    saved = play(lambda request: error(400, f"Unsupported parameter: '{field}'"), runs=2, **variables)
    assert (verdicts(saved), play.result.ret) == (["void"], 10)
    assert all(field in request.body for request in play.server.requests)


@pytest.mark.parametrize("sign", ["null", "absent", "fewer tokens"])
def test_a_server_that_ignores_the_chain_is_sent_the_whole_history(play, sign):
    model = Model()

    def forget(body):
        body["previous_response_id"] = None
        if sign == "absent":
            del body["previous_response_id"]

    def handler(request):
        if not request.body.get("previous_response_id"):
            return model(request)
        lost = say("Which order?", tokens=(50 if sign == "fewer tokens" else 500, 0, 1, 0))
        return lost if sign == "fewer tokens" else edited(lost, request, forget)

    saved = play(handler, runs=2)
    assert verdicts(saved) == ["pass", "pass"]
    assert [len(one["usage"]["agent"]["calls"]) for one in saved] == [5, 4]


@pytest.mark.parametrize(
    ("counts", "verdict"),
    [
        ([2900, 3000, 3000], "void"),
        ([4096, 4096], "void"),
        ([3900, 4000, 3950], "void"),
        ([3000] * 4, "pass"),
    ],
)
def test_a_prompt_that_the_server_cuts_is_void(play, counts, verdict):
    def agent(request):
        return replace(Model().agent(request), tokens=(counts[request.number], 0, 1, 0))

    [saved] = play(Model(agent=agent), API="chat")
    assert (saved["verdict"], "OLLAMA_CONTEXT_LENGTH" in str(saved["fault"])) == (verdict, verdict == "void")


def finishing(reason):
    return raw(json.dumps({"choices": [{"finish_reason": reason}]}).encode())


@pytest.mark.parametrize(
    ("api", "reply"),
    [
        ("responses", error(500, "error parsing tool call: raw='{oops', err=invalid character")),
        ("chat", finishing("function_call_filter: MALFORMED_FUNCTION_CALL")),
    ],
)
def test_a_call_that_the_server_cannot_parse_is_the_models_bad_call(play, api, reply):
    [saved] = play(Model(agent=lambda request: say("I give up.") if request.number else reply), API=api)
    assert (saved["verdict"], len(saved["usage"]["agent"]["calls"])) == ("fail", 2)
    assert "unusable arguments" in saved["notes"][0]
    assert all(text in json.dumps(play.server.requests[1].body) for text in ("ORD-1", "not a JSON object"))


OVERFLOW = json.dumps({"error": {"message": "prompt is too long"}})
ANSWERS = {
    "limit": (error(400, "You have reached your specified API usage limits."), ["void"]),
    "credit": (error(400, "Your credit balance is too low to access the Anthropic API."), ["void"]),
    "no parser": (error(400, '"auto" tool choice requires --enable-auto-tool-choice'), ["void"]),
    "no tools": (error(400, "registry.ollama.ai/library/gemma does not support tools"), ["void"]),
    "expired": (error(400, "API key expired. Please renew the API key."), ["void"]),
    "location": (error(400, "User location is not supported for the API use."), ["void"]),
    "crashed": (error(400, "The model has crashed without additional information."), ["void"]),
    "overflows": (error(400, "Trying to keep the first 9 tokens when context the overflows."), ["fail"] * 2),
    "n_keep": (error(400, "Cannot truncate prompt with n_keep (5000) >= n_ctx (4096)"), ["fail"] * 2),
    "cause": (error(400, "Provider returned error", metadata={"raw": OVERFLOW}), ["fail"] * 2),
    "filter": (finishing("content_filter: PROHIBITED_CONTENT"), ["void"] * 2),
    "misalignment": (error(403, code="misalignment_policy_violation"), ["void"] * 2),
    "bio": (error(403, code="bio_policy"), ["void"] * 2),
}


@pytest.mark.parametrize("kind", ANSWERS)
def test_an_answer_stops_the_run_only_if_every_episode_would_meet_it(play, kind):
    reply, expected = ANSWERS[kind]
    saved = play(lambda request: reply if request.number else call("get_policies"), runs=2, API="chat")
    assert verdicts(saved) == expected


@pytest.mark.parametrize(
    "reply",
    [
        error(500, "Context size has been exceeded."),
        error(402, metadata={"reason": "in_flight_budget_exhausted"}, headers={"Retry-After": "0"}),
    ],
)
def test_what_other_requests_have_caused_is_retried(play, reply):
    assert verdicts(play(Model(agent=lambda request: None if request.number else reply))) == ["pass"]
