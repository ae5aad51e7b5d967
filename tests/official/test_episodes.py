"""One episode on a stand-in checkout: what is sent, and who is blamed."""

import json

import pytest

from support.checkout import OPENING, RATINGS, TAG, TEST_TASK, play, role_of, write
from support.server import call, calls, error, say

NOW = "2026-01-02T03:04:05"


@pytest.fixture
def episode(assemble, server):
    def episode(model=None, **options):
        server.handler = model or play()
        benchmark = assemble(**options)
        benchmark.validate()
        return benchmark.play_and_score(TEST_TASK)

    return episode


def sent(server, role):
    return [request.body for request in server.requests if role_of(request) == role]


def messages(system, user):
    return [{"role": "system", "content": system}, {"role": "user", "content": user}]


def text(value):
    return json.dumps(value, ensure_ascii=False)


def test_every_request_is_the_checkouts(episode, server):
    assert episode().verdict == "pass"

    opening, result = {"role": "user", "content": OPENING}, {"tags": ["café", "thé"], "at": NOW}
    tools = [
        {"type": "function", "name": name, "description": "THEIR TOOL", "parameters": {"type": "object"}}
        for name in ("tag_note", "add_note")
    ]
    step = {
        "model": "m",
        "instructions": f"THEIR travel AGENT at {NOW} for u1\n",
        "tools": tools,
        "max_output_tokens": 4096,
        "temperature": 0,
    }
    output = {"type": "function_call_output", "call_id": "call_0_0", "output": text(result)}
    assert sent(server, "agent") == [
        step | {"input": [opening], "previous_response_id": None},
        step | {"input": [output], "previous_response_id": "resp_0"},
    ]

    made = [{"name": "tag_note", "arguments": TAG, "result": result}]
    transcript = [opening, {"role": "assistant", "content": "Tagged.", "tool_calls": made}]
    untouched = [{"id": "N0", "tags": ["déjà"]}, {"id": "N1", "tags": ["café"]}]
    brief = f"THEIR user_sim_base.md\n u1 is brisk and has {untouched}"
    assert sent(server, "customer") == [
        {"model": "m", "input": messages(brief, text(transcript)), "max_output_tokens": 8192}
    ]

    evidence = text([[*transcript, {"role": "user", "content": "Thanks. [BYE]"}], made])
    for role, file in (("conduct", "judge_task_requirements.md"), ("ux", "judge_ux_quality_user.md")):
        assert sent(server, role) == [
            {
                "model": "m",
                "input": messages("THEIR JUDGE", f"THEIR {file}\n {evidence}"),
                "max_output_tokens": 16384,
                "text": {"format": {"type": "json_object"}},
                "reasoning": {"effort": "high"},
            }
        ]


def test_the_ux_score_is_worked_out_and_not_taken_from_the_judge(episode):
    result = episode()
    assert (result.ux_score, result.ux_reasoning) == (4.3, "Smooth.")


def test_the_checkout_decides_when_a_conversation_ends(episode, server):
    result = episode(play(customer=say("Done. [TASK_DONE]")))
    assert (result.ended_by, result.turns, len(sent(server, "customer"))) == ("turn_limit", 3, 2)
    kinds = [item.get("type") or item["role"] for item in sent(server, "agent")[2]["input"]]
    assert kinds == ["user", "function_call", "function_call_output", "message", "user"]


def test_the_verdict_is_the_checkouts_and_the_explanation_ours(episode):
    result = episode(play(calls(("tag_note", TAG), ("tag_note", TAG), ("add_note", {}))))
    assert (result.verdict, result.state_requirements_reasoning) == ("fail", "THEIR REASONING")
    assert result.state_requirements_details == {"THEIR DETAILS": 1}
    assert result.state_problems == ['notes[N1].tags: expected ["café", "thé"], found ["café", "thé", "thé"]']
    assert result.state_overlooked == ["notes[N2]: created, but no requirement asks for it"]
    # Their records, results and snapshots share one list. What we recorded must not have grown with it.
    assert result.conversation[1]["tool_calls"][0]["result"]["tags"] == ["café", "thé"]
    assert result.state_diff.modified["notes"]["N1"]["tags"]["old"] == ["café"]


def test_a_failure_that_our_check_does_not_see_is_still_explained(episode, checkout):
    scoring = checkout / "state_bench/scoring.py"
    write(scoring, scoring.read_text(encoding="utf-8").replace("int(not missing)", "0"))
    result = episode()
    assert (result.verdict, result.state_problems) == ("fail", ["THEIR REASONING"])


def test_a_stray_database_in_the_working_directory_is_not_scored(episode, pytester):
    write(pytester.path / f"state_bench/domains/travel/task_envs/{TEST_TASK}.json", {"notes": []})
    assert episode().verdict == "pass"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"id": "N9"}, "the checkout's tool tag_note raised KeyError('N9') on the arguments {'id': 'N9'}"),
        ("{not json", "the arguments for tag_note are not a JSON object"),
        ('{"id": "N1", "tag": NaN}', "the checkout's tool tag_note was not run"),
    ],
)
def test_bad_arguments_fail_and_the_model_is_shown_no_error(episode, server, arguments, message):
    result = episode(play(call("tag_note", arguments)))
    assert (result.verdict, result.ended_by, len(server.requests)) == ("fail", "agent_error", 1)
    assert result.fault.message.startswith(message)


def test_an_unknown_tool_gets_an_error_and_is_not_recorded(episode, server):
    result = episode(play(calls(("shred_note", {}), ("tag_note", TAG))))
    assert (result.verdict, result.tool_calls) == ("pass", 1)
    assert "error" in json.loads(sent(server, "agent")[1]["input"][0]["output"])


@pytest.mark.parametrize("role", ["conduct", "ux"])
def test_a_judges_outage_is_void_with_its_cause(episode, role):
    result = episode(play(**{role: error(400, "No such judge.")}))
    assert (result.verdict, result.task_completion_pass, result.ux_score) == ("void", None, None)
    assert "No such judge." in result.fault.message
    assert (result.ux_user_control, result.task_requirements_met) == (
        (5, None) if role == "conduct" else (None, 1)
    )


@pytest.mark.parametrize(
    ("role", "reply", "cause"),
    [
        ("conduct", {}, "TaskRequirementsJudge could not read it"),
        ("conduct", {"details": []}, "ids missing: ['polite']"),
        ("conduct", {"details": [{"id": "polite", "passed": True}], "score": 0}, "does not follow"),
        ("ux", {}, "UXQualityJudge could not read it"),
        ("ux", RATINGS | {"user_effort": 9}, "user_effort"),
    ],
)
def test_a_judges_unusable_reply_is_asked_for_again_and_then_void(episode, server, role, reply, cause):
    result = episode(play(**{role: say(json.dumps(reply))}))
    assert (result.verdict, len(sent(server, role))) == ("void", 3)
    assert cause in result.fault.message


def test_a_missed_requirement_fails(episode):
    details = [{"id": "polite", "passed": False, "reasoning": "Curt."}]
    result = episode(play(conduct=say(json.dumps({"details": details}))))
    assert result.verdict == "fail"
    assert (
        result.missed_requirements[0].items() >= {"requirement": "Be polite.", "reasoning": "Curt."}.items()
    )


def test_retrieval_uses_the_checkouts_wording(episode, server):
    result = episode(play(call("retrieve_learnings", {"query": "tags"})), agent="EmptyMemoryAgent")
    first = sent(server, "agent")[0]
    assert first["instructions"] == f"THEIR travel AGENT at {NOW} for u1\n\nTHEIR RETRIEVAL INSTRUCTION"
    assert first["tools"][-1]["description"] == "THEIR RETRIEVAL TOOL"
    assert result.conversation[1]["tool_calls"][0]["result"] == {"learnings": []}


def test_a_blank_query_fails_as_it_does_in_state_bench(episode):
    result = episode(play(call("retrieve_learnings", {"query": " "})), agent="EmptyMemoryAgent")
    assert (result.verdict, result.fault.message) == ("fail", "query must be a text that is not blank")
