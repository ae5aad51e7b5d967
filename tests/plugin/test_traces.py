"""OpenTelemetry."""

import json
import os
from collections import Counter

import pytest
from opentelemetry import trace
from opentelemetry.sdk.logs import LoggerProvider
from opentelemetry.sdk.logs.export import InMemoryLogRecordExporter, SimpleLogRecordProcessor
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

import pytest_statebench as sb

from support.saved import DOMAIN, writing_tasks
from support.server import KEY
from support.shop import Model

CONTENT = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"


@pytest.fixture
def spans(project, monkeypatch):
    """As if the user had set a provider, which a process can do only once."""
    provider, exporter = TracerProvider(shutdown_on_exit=False), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    monkeypatch.setattr("opentelemetry.trace._TRACER_PROVIDER", provider)
    return exporter.get_finished_spans


@pytest.fixture(scope="module")
def task_id():
    return writing_tasks(1)[0].task_id


def test_each_episode_is_a_trace_of_turns_model_calls_and_tools(project, bench, spans):
    project.serve(Model())
    with trace.get_tracer("ci").start_as_current_span("pytest"):
        assert bench(num_workers=2).ret == 0
    roots = {
        span.attributes["statebench.task_id"]: span for span in spans() if span.name.startswith("episode")
    }
    assert len({root.context.trace_id for root in roots.values()}) == 2
    for saved in project.trajectories():
        root = roots[saved["task_id"]]
        assert (root.parent, root.attributes["gen_ai.evaluation.score.label"]) == (None, "pass")
        own = {
            span.context.span_id: span for span in spans() if span.context.trace_id == root.context.trace_id
        }
        found = Counter()
        for span in (span for span in own.values() if span.parent):
            parent = own[span.parent.span_id]
            assert parent.start_time <= span.start_time <= span.end_time <= parent.end_time
            found[parent.name.split()[0], span.name.split()[0], span.attributes.get("statebench.role")] += 1
        calls = {role: spend["calls"] for role, spend in saved["usage"].items()}
        assert found == {
            ("episode", "invoke_agent", None): saved["turns"],
            ("invoke_agent", "execute_tool", None): saved["tool_calls"],
            ("invoke_agent", "chat", "agent"): len(calls["agent"]),
            ("episode", "chat", "simulator"): len(calls["simulator"]),
            ("episode", "chat", "judge"): 2,
        }
        chats = [span.attributes for span in own.values() if span.name == "chat m"]
        assert {chat["gen_ai.provider.name"] for chat in chats} == {"openai"}
        tokens = sum(call["input_tokens"] for role in calls.values() for call in role)
        assert sum(chat["gen_ai.usage.input_tokens"] for chat in chats) == tokens
    assert "ORD-" not in "".join(span.to_json() for span in spans())


@pytest.mark.parametrize("switch", ["", "NO_CONTENT", "true", "SPAN_ONLY"])
def test_content_needs_the_switch_and_never_holds_a_key(spans, task_id, switch):
    os.environ.update({CONTENT: switch, "STATE_BENCH_AGENT_API_KEY": KEY})

    def agent(turn):
        turn.call("get_order", {"order_id": f"private {KEY}"})
        if len(turn.conversation) > 1:
            raise sb.InfrastructureError(f"private {KEY}")
        return f"private {KEY} \ud800"

    with pytest.raises(sb.InfrastructureError):
        sb.play(agent, DOMAIN, task_id)
    texts = [span.to_json() for span in spans()]
    assert KEY not in "".join(texts)
    assert ["private" in text for text in texts] == [switch in ("true", "SPAN_ONLY")] * 5
    root = spans()[-1]
    assert (root.status.is_ok, root.attributes["gen_ai.evaluation.score.label"]) == (False, "void")
    assert "gen_ai.evaluation.score.value" not in root.attributes


def test_an_agents_own_spans_fall_under_its_turn_and_the_verdict_is_logged(spans, task_id, monkeypatch):
    logs, exporter = LoggerProvider(shutdown_on_exit=False), InMemoryLogRecordExporter()
    logs.add_log_record_processor(SimpleLogRecordProcessor(exporter))
    monkeypatch.setattr("pytest_statebench.runs.spans.get_logger", logs.get_logger)

    def agent(turn):
        with trace.get_tracer("mine").start_as_current_span("think"):
            turn.add_usage(model="tiny", input_tokens=9, output_tokens=1)
        turn.call("get_order", {"order_id": "ORD-0"})
        return "No."

    sb.play(agent, DOMAIN, task_id, says=["Hello."])
    chat, think, tool, turn, root = spans()
    assert {span.parent.span_id for span in (chat, think, tool)} == {turn.context.span_id}
    assert (chat.name, tool.attributes["error.type"], root.status.is_ok) == ("chat tiny", "tool_error", True)
    assert tool.start_time >= think.end_time
    [record] = (one.log_record for one in exporter.get_finished_logs())
    assert (record.event_name, record.span_id) == ("gen_ai.evaluation.result", root.context.span_id)
    assert record.attributes["gen_ai.evaluation.score.value"] == 0.0


def test_the_standard_variables_are_enough_even_under_xdist(project, task_id):
    project.write(
        "sink.py",
        """
        from opentelemetry.sdk.trace.export import ConsoleSpanExporter

        def exporter():
            return ConsoleSpanExporter(out=open("spans", "a"), formatter=lambda span: span.to_json(None) + "\\n")
        """,
    )
    project.write("sink-1.dist-info/METADATA", "Name: sink\nVersion: 1\n")
    project.write(
        "sink-1.dist-info/entry_points.txt", "[opentelemetry_traces_exporter]\nsink = sink:exporter\n"
    )
    os.environ["OTEL_TRACES_EXPORTER"] = "sink"
    assert project.pytest("-n1", domain=DOMAIN, tasks=task_id, num_runs=1, subprocess=True).ret == 0
    last = json.loads((project.path / "spans").read_text().splitlines()[-1])
    assert last["name"] == f"episode {DOMAIN}/{task_id}"


def test_an_exporter_that_is_missing_is_named_and_stops_nothing(project, task_id):
    os.environ["OTEL_TRACES_EXPORTER"] = "absent"
    result = project.pytest(domain=DOMAIN, tasks=task_id, num_runs=1)
    assert result.ret == 0
    result.stdout.fnmatch_lines(["traces   are not sent: the OpenTelemetry exporter absent is missing*"])


def test_nothing_is_imported_without_an_exporter(project, task_id):
    project.write(
        "conftest.py",
        "import sys\ndef pytest_unconfigure(): print('imported:', 'opentelemetry' in sys.modules)",
    )
    result = project.pytest(domain=DOMAIN, tasks=task_id, num_runs=1, subprocess=True)
    result.stdout.fnmatch_lines(["*1 passed*", "imported: False"])
