"""`_TEMPERATURE`, `_MAX_TOKENS`, `_EXTRA_BODY` and the efforts."""

import json
import os

import pytest

from support import shop
from support.server import error
from support.shop import Model

SECRET = "zq81-Kx7vPw93LmT0aB"


def test_they_are_sent_and_recorded_without_the_extra_bodys_values(project, bench):
    refusal = error(400, f"No route for {SECRET}")
    server = project.serve(Model(agent=lambda request: refusal if "ORD-2" in str(request.body) else None))
    extra = {"reasoning": {"summary": "auto"}, "gateway": {"route": SECRET}}
    os.environ.update(STATE_BENCH_AGENT_TEMPERATURE="0.6", STATE_BENCH_AGENT_MAX_TOKENS="none")
    os.environ.update(STATE_BENCH_AGENT_EXTRA_BODY=json.dumps(extra), STATE_BENCH_EVAL_MAX_TOKENS="900")
    result = bench(agent_model_reasoning_level="xhigh", score_reasoning_effort="none")

    names = ("temperature", "max_output_tokens", "reasoning", "gateway")
    sent = {one.role: {name: one.body[name] for name in names if name in one.body} for one in server.requests}
    assert sent == {
        "agent": extra | {"temperature": 0.6, "reasoning": {"effort": "xhigh", "summary": "auto"}},
        "customer": {"max_output_tokens": 900},
        "judge": {"max_output_tokens": 900, "reasoning": {"effort": "none"}},
    }
    setup = project.metrics()["provenance"]["setup"]
    assert list(setup["agent_settings"].values())[:3] == [0.6, "none", ["gateway", "reasoning"]]
    assert setup["simulator_settings"]["max_tokens"] == setup["judge_settings"]["max_tokens"] == 900
    files = (path.read_text("utf-8") for path in (project.path / "outputs").rglob("*.json"))
    written = result.stdout.str() + "".join(files)
    assert ("No route for" in written, SECRET in written) == (True, False)


@pytest.mark.parametrize(("role", "compared"), [("AGENT", 0), ("EVAL", 4)])
def test_a_resume_holds_both_roles_equal_and_a_comparison_the_judges(project, bench, role, compared):
    project.serve(Model())
    for folder in ("a", "b"):
        os.environ[f"STATE_BENCH_{role}_EXTRA_BODY"] = json.dumps({"user": folder})
        bench(tasks=shop.task_id(1), output_dir=folder)
    assert bench(tasks=shop.task_id(1), output_dir="a", resume=True).ret == 4
    assert project.statebench("compare", "a", "b").ret == compared


def test_scoring_again_records_the_new_judges_settings_alone(project, bench):
    project.serve(Model())
    bench()
    os.environ["STATE_BENCH_EVAL_TEMPERATURE"] = "1"
    assert project.statebench("score", "--results-dir", "outputs/customer_support", "--resume").ret == 0
    setup = project.metrics()["provenance"]["setup"]
    assert (setup["simulator_settings"], setup["judge_settings"]["temperature"]) == (None, 1)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("TEMPERATURE", value) for value in ("warm", "nan", "-1")),
        *(("MAX_TOKENS", value) for value in ("0", "1.5")),
        *(("EXTRA_BODY", value) for value in (SECRET, "[]", '{"a": NaN}', '{"model": "other"}')),
    ],
)
def test_a_bad_value_is_refused_before_any_request(project, bench, name, value):
    server = project.serve(Model())
    os.environ[f"STATE_BENCH_AGENT_{name}"] = value
    result = bench()
    said = result.stderr.str() + result.stdout.str()
    assert (result.ret, server.requests, f"AGENT_{name}" in said, SECRET in said) == (4, [], True, False)
