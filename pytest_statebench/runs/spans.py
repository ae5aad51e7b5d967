"""One episode as an OpenTelemetry trace, by the GenAI conventions. Imported only when there is an exporter."""

import json
import os
import time
from contextlib import AbstractContextManager

from opentelemetry.context import Context
from opentelemetry.logs import get_logger
from opentelemetry.trace import Span, SpanKind, StatusCode, TracerProvider, set_span_in_context, use_span

from pytest_statebench import clock
from pytest_statebench.clients.meter import current_meter
from pytest_statebench.records.events import Event, Failed, ModelCalled, Said, ToolCalled
from pytest_statebench.records.provenance import Setup
from pytest_statebench.records.result import Result
from pytest_statebench.records.transcript import Json, is_error, plain
from pytest_statebench.records.watching import Watcher, tool_began
from pytest_statebench.redaction import printable, redact
from pytest_statebench.results.rows import Slot
from pytest_statebench.results.summary import explain

_SCOPE = "pytest_statebench"
_PROVIDERS: dict[str | None, str] = {"azure_openai": "azure.ai.openai"}
_CONTENT_SWITCH = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"


class Trace(Watcher):
    """The episode's span holds one for each of the agent's turns, which holds its model calls and tools."""

    def __init__(self, provider: TracerProvider, setup: Setup, slot: Slot) -> None:
        self._tracer, self._setup = provider.get_tracer(_SCOPE), setup
        switch = os.environ.get(_CONTENT_SWITCH, "").strip().lower()
        self._with_content = switch in ("true", "span_only", "span_and_event")
        self._latest, self._heard = time.time_ns(), ""
        self._turn: Span | None = None
        # With an empty context, so that it is a trace of its own whatever span pytest runs under.
        self._root = self._tracer.start_span(printable(f"episode {setup.domain}/{slot.task_id}"), Context())
        self._shared = {"gen_ai.conversation.id": f"{self._root.get_span_context().trace_id:032x}"}
        about = {"domain": setup.domain, "protocol": setup.protocol, "task_id": slot.task_id, "run": slot.run}
        about = {f"statebench.{name}": value for name, value in about.items()}
        self._root.set_attributes(_cleared(self._shared | about | self._operation("invoke_workflow")))

    def turn(self) -> AbstractContextManager[object]:
        """The span is current, so those of the agent's own libraries fall under it."""
        agent, self._latest = self._setup.agent, time.time_ns()
        attributes = {"gen_ai.agent.name": agent, "gen_ai.agent.version": self._setup.agent_version}
        attributes |= self._content("input.messages", [_message("user", self._heard)])
        self._turn = self._start("invoke_agent", agent, self._root, self._latest, attributes)
        # An exception's text may hold a key.
        return use_span(self._turn, record_exception=False, set_status_on_exception=False)

    def see(self, event: Event) -> None:
        match event:
            case ModelCalled():
                self._chat(event)
            case ToolCalled():
                self._tool(event)
            case Said(role="simulator", aside=False):
                self._heard = event.text
            case Said(aside=False) if self._turn:
                said = _message("assistant", event.text) | {"finish_reason": "stop"}
                self._turn.set_attributes(self._content("output.messages", [said]))
                self._end_turn()
            case Failed() if self._turn:
                self._fail(self._turn, f"{event.role}_fault", event.message)
                self._end_turn()
        self._latest = time.time_ns()

    def end(self, result: Result | None) -> None:
        self._end_turn()
        if result and result.verdict:
            self._evaluate(result)
        self._root.end()

    def _evaluate(self, result: Result) -> None:
        """A fail is a finding. Only a void is an error of the episode."""
        score = result.task_completion_pass
        verdict: Json = {
            "gen_ai.evaluation.name": "statebench",
            "gen_ai.evaluation.score.label": result.verdict,
            "gen_ai.evaluation.score.value": None if score is None else float(score),
            "gen_ai.evaluation.explanation": explain(result) if self._with_content and not score else None,
        }
        # The conventions want a log record, which a backend for traces alone would never see.
        self._root.set_attributes(verdict := _cleared(verdict))
        get_logger(_SCOPE).emit(
            event_name="gen_ai.evaluation.result", context=set_span_in_context(self._root), attributes=verdict
        )
        if result.fault and result.verdict == "void":
            self._fail(self._root, f"{result.fault.source}_fault", result.fault.message)

    def _chat(self, event: ModelCalled) -> None:
        """A call that the agent only reports is taken to have begun with the event before it."""
        call, meter = event.call, current_meter()
        since = meter.waiting_since
        began = time.time_ns() - int((clock.now() - since) * 1e9) if since else self._latest
        tokens = {
            "input_tokens": call.input_tokens,
            "output_tokens": call.output_tokens,
            "cache_read.input_tokens": call.cached_input_tokens,
            "cache_write.input_tokens": call.cache_write_tokens,
            "reasoning.output_tokens": call.reasoning_output_tokens,
        }
        attributes: Json = {f"gen_ai.usage.{name}": count for name, count in tokens.items() if call.counted}
        attributes |= {
            "gen_ai.provider.name": since and _PROVIDERS.get(meter.provider, meter.provider),
            "gen_ai.request.model": (model := call.deployment or call.model),
            "gen_ai.response.model": call.model,
            "statebench.role": event.role,
            "statebench.replayed": call.replayed,
        }
        parent = self._turn if self._turn and event.role == "agent" else self._root
        self._start("chat", model, parent, began, attributes, SpanKind.CLIENT).end()

    def _tool(self, event: ToolCalled) -> None:
        attributes = {"gen_ai.tool.name": event.name, "gen_ai.tool.type": "function"}
        attributes |= self._content("tool.call.arguments", event.arguments)
        attributes |= self._content("tool.call.result", event.result)
        began = max(tool_began.get(), self._latest)
        span = self._start("execute_tool", event.name, self._turn or self._root, began, attributes)
        if not event.ran or (isinstance(event.result, dict) and is_error(event.result)):
            self._fail(span, "tool_error" if event.ran else "bad_call", "")
        span.end()

    def _start(
        self,
        operation: str,
        subject: str,
        parent: Span,
        began: int,
        attributes: Json,
        kind: SpanKind = SpanKind.INTERNAL,
    ) -> Span:
        attributes = _cleared(self._shared | self._operation(operation) | attributes)
        name = printable(f"{operation} {subject}".strip())
        return self._tracer.start_span(name, set_span_in_context(parent), kind, attributes, start_time=began)

    def _end_turn(self) -> None:
        turn, self._turn = self._turn, None
        if turn:
            turn.end()

    def _fail(self, span: Span, kind: str, message: str) -> None:
        """A fault's message may quote the conversation."""
        span.set_attribute("error.type", kind)
        span.set_status(StatusCode.ERROR, printable(message) if self._with_content else None)

    def _content(self, name: str, value: object) -> Json:
        return {f"gen_ai.{name}": json.dumps(redact(plain(value)))} if self._with_content else {}

    @staticmethod
    def _operation(name: str) -> Json:
        return {"gen_ai.operation.name": name}


def _message(role: str, text: str) -> Json:
    return {"role": role, "parts": [{"type": "text", "content": text}]}


def _cleared(attributes: Json) -> Json:
    """Without blanks or secrets, or the lone surrogates for which an exporter would drop a whole batch."""
    return {
        name: printable(value) if isinstance(value, str) else value
        for name, value in attributes.items()
        if value is not None and value != ""
    }
