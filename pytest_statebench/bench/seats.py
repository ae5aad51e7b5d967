"""A person in the agent's seat or the customer's, for `statebench play`."""

import json
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from queue import Empty, SimpleQueue

from pytest_statebench.agents.protocol import Agent, Seat
from pytest_statebench.episodes.episode import Ended
from pytest_statebench.errors import BenchError, unknown
from pytest_statebench.files import parse_json
from pytest_statebench.records.events import Event, Said
from pytest_statebench.records.result import Ending
from pytest_statebench.records.transcript import DONE, Json, Transcript
from pytest_statebench.records.usage import Role
from pytest_statebench.records.watching import Watcher
from pytest_statebench.results.dialogue import narrate

AGENTS_HELP = [
    "A line ends your turn and goes to the customer. These do not:",
    '  /TOOL name=value ...   call a tool; or /TOOL {"name": "value"}',
    "  /tools [TOOL]          list the tools, or show one in full",
    "  /prompt                show the system prompt",
    "  /quit                  leave, and see the verdict",
]
CUSTOMERS_HELP = [f"A line goes to the agent. Leave with /quit, or with {DONE} in a message."]
_SIGNAL_SECONDS = 0.2


class Console(Watcher):
    """The episode's threads print and ask through the main one, which alone can edit a line and take Ctrl-C."""

    def __init__(self, role: Role, say: Callable[[list[str]], None], *, typed: bool) -> None:
        """`typed` says that a terminal shows what the person enters."""
        self.left_early = False
        self._role, self._say, self._typed = role, say, typed
        self._waiting: SimpleQueue[list[str] | Future[str]] = SimpleQueue()
        self._asked = False

    def see(self, event: Event) -> None:
        if not (self._typed and self._asked and isinstance(event, Said) and event.role == self._role):
            self.tell(narrate(event, full=self._role == "agent"))

    def tell(self, lines: list[str]) -> None:
        self._waiting.put(lines)

    def ask(self) -> str:
        """The person's next line. Ends the episode when they leave."""
        self._asked = True
        while True:
            self._waiting.put(answer := Future[str]())
            if (line := answer.result().lstrip("\ufeff").strip()) == "/quit":
                self.left_early = self._role == "agent"
                raise Ended(Ending.CUSTOMER_DONE)
            if line:
                return line

    def serve(self, until: Callable[[], bool]) -> None:
        prompt = f"{'agent' if self._role == 'agent' else 'customer':>8}> " * self._typed
        while not (until() and self._waiting.empty()):
            with suppress(Empty):
                if isinstance(request := self._waiting.get(timeout=_SIGNAL_SECONDS), list):
                    self._say(request)
                    continue
                try:
                    request.set_result(input(prompt))
                except EOFError:
                    self._say([""] * self._typed)
                    request.set_result("/quit")


class PersonAsCustomer:
    def __init__(self, console: Console) -> None:
        self._console = console

    def respond(self, conversation: Transcript) -> str:
        while (line := self._console.ask()).startswith("/"):
            self._console.tell(CUSTOMERS_HELP)
        return line


class PersonAsAgent(Agent):
    """A slip in a command is explained and not played, so it cannot fail the episode."""

    def __init__(self, console: Console) -> None:
        self._console = console

    def respond(self, seat: Seat) -> str:
        while (line := self._console.ask()).startswith("/"):
            name, _, rest = " ".join(line[1:].split(maxsplit=1)).partition(" ")
            try:
                self._console.tell(_command(seat, name, rest))
            except BenchError as error:
                self._console.tell([f"not played: {error}"])
        return line


def _command(seat: Seat, name: str, rest: str) -> list[str]:
    tools = {tool["name"]: tool for tool in seat.tools}
    if name in tools:
        seat.call(name, _arguments(rest, _parameters(tools[name])))
        return []
    if name == "tools" and rest in tools:
        return [json.dumps(tools[rest], indent=2, ensure_ascii=False)]
    if name == "tools" and not rest:
        return [_signature(tool) for tool in tools.values()]
    if name in ("help", "prompt"):
        return AGENTS_HELP if name == "help" else [seat.system_prompt]
    raise unknown("tool", rest if name == "tools" else name, tools)


def _parameters(tool: Json) -> Json:
    return dict(tool.get("parameters", {}).get("properties", {}))


def _signature(tool: Json) -> str:
    required = tool.get("parameters", {}).get("required", ())
    names = (f"{name}=" if name in required else f"[{name}=]" for name in _parameters(tool))
    summary = str(tool.get("description", "")).partition("\n")[0]
    return f"{' '.join(['/' + tool['name'], *names])}\n    {summary}"


def _arguments(text: str, parameters: Json) -> Json:
    """A JSON object, or name=value pairs. A value is JSON where it can be, unless the tool wants text."""
    if text.startswith("{"):
        return dict(parse_json(text, "the arguments"))
    arguments: Json = {}
    while text := text.strip():
        name, equals, text = text.partition("=")
        if not equals:
            raise BenchError(f"write arguments as name=value, with double quotes round spaces, not {name!r}")
        if name not in parameters:
            raise unknown("argument", name, parameters or ["none"])
        word = value = text.partition(" ")[0]
        end = len(word)
        if word.startswith('"') or not _takes_text(parameters[name]):
            with suppress(ValueError):
                parsed, parsed_end = json.JSONDecoder().raw_decode(text)
                if parsed_end >= end:
                    value, end = parsed, parsed_end
        arguments[name], text = value, text[end:]
    return arguments


def _takes_text(schema: Json) -> bool:
    return any("string" in one.get("type", ()) for one in (schema, *schema.get("anyOf", ())))
