"""What `statebench doctor` finds out about a server."""

import pytest

from support.server import call, error, say
from support.shop import Model


@pytest.fixture
def doctor(project, data, quick_retries):
    def doctor(**handlers):
        def agent(request):
            return say("Shipped.") if "shipped" in str(request.body) else call("get_order")

        doctor.server = project.serve(Model(**{"agent": agent} | handlers))
        return project.statebench("doctor", "--domain", "customer_support", "--data", "data")

    return doctor


def test_it_plays_a_call_the_step_after_it_a_line_and_a_verdict(doctor):
    assert doctor().ret == 0
    assert [request.role for request in doctor.server.requests] == ["agent", "agent", "customer", "judge"]
    assert doctor.server.requests[1].body["input"][0]["call_id"] == "call_0_0"


def test_it_says_what_it_has_adapted_to(doctor):
    refusal = error(400, "llama.cpp does not support 'previous_response_id'.")
    result = doctor(
        agent=lambda request: refusal if request.body.get("previous_response_id") else call("get_order")
    )
    result.stdout.fnmatch_lines(["ok    agent model: *; the whole history is sent*"])


@pytest.mark.parametrize(
    ("kind", "reply", "line"),
    [
        ("agent", say('<tool_call>{"name": "get_order"}</tool_call>'), "agent model: *--tool-call-parser*"),
        ("agent", say("It is on its way."), "agent model: *chat template*"),
        ("agent", error(400, "m does not support tools"), "agent model: *tool parser*"),
        ("customer", say("<think>Hm", incomplete="max_output_tokens"), "customer model: *token cap*"),
        ("requirements", say('{"ok": true}'), "judge model: *not the verdict*"),
        ("requirements", say('{"details": []}'), "judge model: *not the verdict*"),
    ],
)
def test_it_names_the_fault_and_the_cure(doctor, kind, reply, line):
    result = doctor(**{kind: lambda request: reply})
    assert (result.ret, result.stdout.str().count("FAIL")) == (10, 1)
    result.stdout.fnmatch_lines([f"FAIL  {line}"])
