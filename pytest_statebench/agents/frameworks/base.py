"""What the adapters of all frameworks share: the domain's tools, and the watch on each model request."""

import json
from abc import abstractmethod
from asyncio import CancelledError
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from traceback import walk_tb
from typing import Any, NamedTuple

from pydantic_core import to_json, to_jsonable_python

from pytest_statebench.agents.builtin import MAX_REQUESTS_PER_TURN
from pytest_statebench.agents.loop import resolved
from pytest_statebench.agents.protocol import Seat
from pytest_statebench.agents.usage import ReportingAgent
from pytest_statebench.clients.errors import ConnectionFailure, ContentFilterError, as_outage
from pytest_statebench.clients.failures import json_or_text
from pytest_statebench.clients.markup import split_reasoning
from pytest_statebench.errors import AgentError, InfrastructureError
from pytest_statebench.identity.files import is_users
from pytest_statebench.records.events import Said, ToolCalled
from pytest_statebench.records.transcript import Json
from pytest_statebench.records.usage import ModelCall, Spend, TokenUsage

_PROVIDERS_FAULTS = {
    *("ModelAPIError", "ModelConnectionError", "ModelTimeoutError", "ModelRequestTimeout"),
    *("ModelEmptyResponseError", "ModelInvalidResponseError", "IncompleteStreamError"),
    # What a library raises as it reads a reply that no model wrote, such as a proxy's page.
    *("AttributeError", "KeyError", "IndexError", "TypeError", "ValueError", "ValidationError"),
}


class Description(NamedTuple):
    """What identifies an agent, beside the files of the project."""

    name: str
    model: str | None = None
    definitions: Sequence[object] = ()
    values: Sequence[object] = ()


class Reply(NamedTuple):
    """A model's, in no framework's terms."""

    call: ModelCall
    text: str = ""
    reasoning: str = ""
    tool_calls: Sequence[tuple[str, object]] = ()
    filtered: bool = False


class FrameworkAgent(ReportingAgent):
    """The framework runs its own loop on our event loop. The user's object is shared, and never changed."""

    seat: Seat

    def __init__(self, agent: Any, arguments: Json, label: str | None) -> None:
        """`arguments` go to each of the framework's runs."""
        super().__init__(label)
        self.inner, self.arguments = agent, arguments
        self._requests, self._cut_short = 0, False
        self._unrun: list[tuple[str, object]] = []

    @staticmethod
    @abstractmethod
    def describe(agent: Any) -> Description: ...

    @abstractmethod
    async def run(self) -> object:
        """Answer the customer's newest message, and return the framework's final output."""

    def take_turn(self, seat: Seat) -> str:
        self.seat, self._requests, self._unrun = seat, 0, []
        try:
            output = resolved(self.run())
        finally:
            for name, arguments in self._unrun:
                self.meter.on_event(ToolCalled(name=name, arguments=_plain(arguments), ran=False))
        return output if isinstance(output, str) else to_json(output or "", fallback=str).decode().strip('"')

    def call_tool(self, name: str, arguments: object) -> str:
        """Run one of the domain's tools, and give its result as JSON text. `arguments` may be that too."""
        arguments = json_or_text(arguments or "{}") if isinstance(arguments, str) else arguments
        if not isinstance(arguments, dict):
            return json.dumps({"error": f"the arguments for {name} are not a JSON object"})
        self.ran(name)
        return json.dumps(self.seat.call(name, arguments), ensure_ascii=False)

    def used_tool(self, name: str, arguments: object, result: object) -> None:
        """Record a call that the framework has run, if the tool is the agent's own."""
        if all(tool["name"] != name for tool in self.seat.tools):
            self.ran(name)
            self.meter.on_event(ToolCalled(name=name, arguments=_plain(arguments), result=_plain(result)))

    def ran(self, name: str) -> None:
        with suppress(StopIteration):
            self._unrun.remove(next(call for call in self._unrun if call[0] == name))

    @contextmanager
    def asking(self) -> Iterator[None]:
        """Around a model request, so that a provider that fails or hangs counts as with the built-in client."""
        self._requests += 1
        if self._requests > MAX_REQUESTS_PER_TURN:
            raise AgentError(
                f"the model was still calling tools after {MAX_REQUESTS_PER_TURN} requests in one turn"
            )
        with self.meter.request():
            try:
                yield
            except Exception as error:
                # The error goes on as it is, since the agent may have a fallback for it.
                self.meter.outage = as_outage(error) or _unusable_reply(error)
                raise
            except CancelledError:
                self._cut_short = True
                raise

    def usage(self, metered: Spend) -> tuple[TokenUsage, Spend]:
        return super().usage(metered.model_copy(update={"incomplete": metered.incomplete or self._cut_short}))

    def answered(self, reply: Reply) -> None:
        text, thought = split_reasoning(reply.text) if reply.tool_calls else ("", "")
        counted = bool(reply.call.input_tokens or reply.call.output_tokens)  # Frameworks give 0 for none.
        self.add_call(reply.call.model_copy(update={"counted": counted}), reply.reasoning or thought)
        if text.strip():
            self.meter.on_event(Said(role="agent", text=text, aside=True))
        self._unrun += reply.tool_calls
        if reply.filtered:
            self.meter.outage = ContentFilterError("a content filter blocked the model's reply")


def _unusable_reply(error: Exception) -> InfrastructureError | None:
    frames = [frame for frame, _ in walk_tb(error.__traceback__)]
    name = type(error).__name__
    if name in _PROVIDERS_FAULTS and frames and not is_users(Path(frames[-1].f_code.co_filename).resolve()):
        return ConnectionFailure(f"{name}: the model's server gave no usable reply")
    return None


def _plain(value: object) -> Any:
    value = json_or_text(value) if isinstance(value, str) else value
    return to_jsonable_python(value, fallback=str, inf_nan_mode="strings", bytes_mode="base64")
