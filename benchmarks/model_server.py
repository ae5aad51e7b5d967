"""A stand-in for the OpenAI Responses API that replays a data folder's train conversations.

    python benchmarks/model_server.py --data datasets --latency 0.25 --judge-latency 1

The first line printed is the base URL. POST to /responses, /v1/responses or /openai/v1/responses
under it, with any model name. GET /stats returns the counters. A request's shape decides its role:

* With ``tools`` it is the agent: it makes the turn's recorded tool calls, then says the turn's text.
  Like the real API it answers 400 to a ``previous_response_id`` that another model issued, to a tool
  output that answers no call, and to a call left unanswered.
* With a JSON ``text.format`` it is a judge: it passes every requirement when the prompt holds the
  task's requirement ids, and otherwise gives a user-experience score of 4.
* Anything else is the customer: it says the next recorded message, ending with [TASK_DONE].

A task is recognised by its opening message. Tasks that share one are told apart by customer id, and
where that is equal too, all get the first one's recording. A task with no recording gets a one-line
reply and [TASK_DONE]. Token counts are bytes / 4. Streaming is not supported.
"""

import argparse
import asyncio
import contextlib
import itertools
import json
import random
import socket
import time
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from http import HTTPStatus
from pathlib import Path
from typing import Any, TextIO

Json = dict[str, Any]

DONE = "[TASK_DONE]"
NO_RECORDING = "I'm sorry, I can't help with that today."
UX_VERDICT = {
    "user_control": 4,
    "user_effort": 4,
    "response_density": 4,
    "ux_score": 4.0,
    "reasoning": "Fine.",
}
PATHS = ("/responses", "/v1/responses", "/openai/v1/responses")
FAULTS = ("rate_limit", "server_error", "dropped", "truncated")


class ApiError(Exception):
    def __init__(
        self, message: str, code: str = "invalid_value", param: str | None = None, status: int = 400
    ):
        super().__init__(message)
        self.status = status
        kind = "server_error" if status >= 500 else "invalid_request_error"
        self.body = {"error": {"message": message, "type": kind, "param": param, "code": code}}


@dataclass
class Script:
    """One task, and the two sides of its recorded conversation if it has one."""

    opening: str
    user_id: str
    requirement_ids: list[str]
    replies: list[str] = field(default_factory=list)
    turns: list[Json] = field(default_factory=list)


@dataclass(frozen=True)
class Position:
    """How far an agent conversation has got: what a response id stands for."""

    script: Script | None = None
    turn: int = -1
    answered: int = 0
    pending: frozenset[str] = frozenset()


def text_of(content: Any) -> str:
    """The text of a string, a message, or a list of messages or content parts."""
    if isinstance(content, list):
        return "\n".join(map(text_of, content))
    if isinstance(content, dict):
        return text_of(content.get("content") or content.get("text"))
    return content if isinstance(content, str) else ""


def end_of(message: str, prompt: str, start: int = 0) -> int:
    """Where `message`, plain or JSON-escaped, first ends in `prompt[start:]`; 0 if it is absent."""
    for form in dict.fromkeys(
        (message, json.dumps(message, ensure_ascii=False)[1:-1], json.dumps(message)[1:-1])
    ):
        if (at := prompt.find(form, start)) >= 0:
            return at + len(form)
    return 0


class Library:
    """Every task, indexed by the rarest inner word of its opening so that a lookup is one pass."""

    def __init__(self, data: Path):
        scripts, frequency = [], Counter[str]()
        recordings = (
            data / ("datasets" if (data / "state_bench").is_dir() else "") / "train_task_trajectories"
        )
        for path in sorted(data.glob("**/domains/*/tasks/*.json")):
            task = json.loads(path.read_bytes())
            ids = [requirement["id"] for requirement in task.get("task_requirements") or []]
            script = Script(task["opening_message"], task["user_id"], ids)
            recording = recordings / path.parents[1].name / path.name
            messages = json.loads(recording.read_bytes())["conversation"] if recording.exists() else []
            script.replies = [m["content"] for m in messages if m["role"] == "user"][1:]
            script.turns = [m for m in messages if m["role"] == "assistant"]
            frequency.update(set(f"{script.opening} {text_of(messages)}".split()))
            scripts.append(script)
        self.index: dict[str, list[Script]] = defaultdict(list)
        for script in scripts:
            words = [
                word for word in script.opening.split(" ")[1:-1] if word and json.dumps(word)[1:-1] == word
            ]
            self.index[min(words, key=frequency.__getitem__, default="")].append(script)

    def matches(self, prompt: str) -> list[Script]:
        words = sorted(self.index.keys() & {"", *prompt.split()})
        return [script for word in words for script in self.index[word] if end_of(script.opening, prompt)]

    def recording(self, prompt: str, context: str = "") -> Script | None:
        def evidence(script: Script) -> tuple[int, int, bool]:
            replayed = end_of(script.turns[0]["content"], prompt) > 0
            return len(script.opening), replayed, script.user_id in prompt or script.user_id in context

        return max((script for script in self.matches(prompt) if script.turns), key=evidence, default=None)


class Model:
    """The three roles. Each turns a request into output items, or raises ApiError."""

    def __init__(self, library: Library, calls_per_round: int):
        self.library = library
        self.calls_per_round = calls_per_round
        self.positions: dict[tuple[str, str], Position] = {}

    @staticmethod
    def say(text: str, key: str) -> list[Json]:
        content = [{"type": "output_text", "text": text, "annotations": []}]
        return [
            {
                "type": "message",
                "id": f"msg_{key}",
                "role": "assistant",
                "status": "completed",
                "content": content,
            }
        ]

    def advance(self, request: Json) -> Position:
        """Apply the request's input to the position it continues from, checking the tool protocol."""
        previous = request.get("previous_response_id")
        start = self.positions.get((request["model"], previous)) if previous else Position()
        if start is None:
            message = f"Previous response with id '{previous}' not found."
            raise ApiError(message, "previous_response_not_found", "previous_response_id")
        script, turn, answered, pending = start.script, start.turn, start.answered, set(start.pending)
        items = request["input"]
        for item in [{"role": "user", "content": items}] if isinstance(items, str) else items:
            if item.get("type") == "function_call":
                pending.add(item["call_id"])
            elif item.get("type") == "function_call_output":
                if item["call_id"] not in pending:
                    raise ApiError(
                        f"No tool call found for output with call_id {item['call_id']}.", param="input"
                    )
                if not isinstance(item["output"], (str, list)):
                    raise ApiError(
                        "A tool output must be a string or a list of parts.", "invalid_type", "input"
                    )
                pending.remove(item["call_id"])
                answered += 1
            elif item.get("role") == "user":
                if turn < 0:
                    script = self.library.recording(
                        text_of(item), text_of([request.get("instructions"), items])
                    )
                turn, answered = turn + 1, 0
        if pending:
            raise ApiError(f"No tool output found for function call {min(pending)}.", param="input")
        return Position(script, turn, answered)

    def agent(self, request: Json, key: str) -> list[Json]:
        at = self.advance(request)
        turns = at.script.turns[at.turn :] if at.script else []
        turn: Json = turns[0] if turns else {"content": NO_RECORDING}
        calls: list[Json] = [
            {
                "type": "function_call",
                "id": f"fc_{key}_{n}",
                "call_id": f"call_{key}_{n}",
                "status": "completed",
            }
            | {"name": call["name"], "arguments": json.dumps(call["arguments"])}
            for n, call in enumerate((turn.get("tool_calls") or [])[at.answered :][: self.calls_per_round])
        ]
        if request.get("store") is not False:
            pending = frozenset(call["call_id"] for call in calls)
            self.positions[request["model"], f"resp_{key}"] = Position(
                at.script, at.turn, at.answered, pending
            )
        return calls or self.say(turn["content"], key)

    def customer(self, request: Json, key: str) -> list[Json]:
        prompt = text_of([request.get("instructions"), request["input"]])
        if script := self.library.recording(prompt):
            at = end_of(script.opening, prompt)
            for reply in script.replies:
                if DONE in reply or not (at := end_of(reply, prompt, at)):
                    return self.say(reply, key)
        return self.say(DONE, key)

    def judge(self, request: Json, key: str) -> list[Json]:
        prompt = text_of([request.get("instructions"), request["input"]])
        candidates = (script.requirement_ids for script in self.library.matches(prompt))
        ids = max((ids for ids in candidates if all(name in prompt for name in ids)), key=len, default=[])
        details = [{"id": name, "passed": True, "reasoning": "Met."} for name in ids]
        return self.say(json.dumps({"details": details} if details else UX_VERDICT), key)


def role_of(request: Json) -> str:
    if request.get("tools"):
        return "agent"
    kind = ((request.get("text") or {}).get("format") or {}).get("type")
    return "judge" if kind in ("json_object", "json_schema") else "customer"


class Server:
    """HTTP, latency, faults and counters around a Model."""

    def __init__(self, model: Model, options: argparse.Namespace, log: TextIO | None):
        self.model, self.options, self.log = model, options, log
        self.random = random.Random(options.seed)
        self.keys = (f"{time.time_ns():x}{n:x}" for n in itertools.count())
        self.in_flight = 0
        self.tokens: dict[str, int] = {}
        self.stats: Json = {name: Counter() for name in ("calls", "request_bytes", "faults", "errors")}
        self.stats |= {"connections": 0, "peak_in_flight": 0, "simulated_latency": 0.0}

    async def respond(self, body: bytes, headers: dict[str, str]) -> bytes | None:
        """The body that answers one model call, or None to drop the connection."""
        request = json.loads(body)
        role, model, key = role_of(request), request["model"], next(self.keys)
        self.stats["calls"][role] += 1
        self.stats["request_bytes"][role] += len(body)
        fault = self.random.choice(FAULTS) if self.random.random() < self.options.faults else None
        if self.log:
            entry = {"time": time.time(), "role": role, "model": model, "fault": fault, "request": request}
            print(json.dumps(entry), file=self.log, flush=True)
        given = headers.get("api-key") or headers.get("authorization", "").removeprefix("Bearer ")
        if self.options.api_key not in (None, given):
            raise ApiError("Incorrect API key provided.", "invalid_api_key", status=401)
        if request.get("stream"):
            raise ApiError("Streaming is not supported.", "unsupported_parameter", "stream")
        if fault:
            self.stats["faults"][fault] += 1
        if fault == "rate_limit":
            raise ApiError("Rate limit reached.", "rate_limit_exceeded", status=429)
        if fault == "server_error":
            raise ApiError("The server had an error.", "server_error", status=500)
        output = getattr(self.model, role)(request, key)
        latency = self.options.judge_latency if role == "judge" else self.options.latency
        self.stats["simulated_latency"] += latency
        self.in_flight += 1
        self.stats["peak_in_flight"] = max(self.stats["peak_in_flight"], self.in_flight)
        await asyncio.sleep(latency)
        self.in_flight -= 1
        read, written = len(body) // 4, len(json.dumps(output)) // 4
        if previous := request.get("previous_response_id"):  # The real API counts all that came before.
            read = self.tokens[previous] + len(json.dumps(request["input"])) // 4
        self.tokens[f"resp_{key}"] = read + written
        usage: Json = {"input_tokens": read, "output_tokens": written, "total_tokens": read + written}
        usage |= {
            "input_tokens_details": {"cached_tokens": 0},
            "output_tokens_details": {"reasoning_tokens": 0},
        }
        response = {"id": f"resp_{key}", "object": "response", "created_at": int(time.time()), "model": model}
        response |= {
            "status": "completed",
            "error": None,
            "previous_response_id": request.get("previous_response_id"),
            "incomplete_details": None,
            "output": output,
            "usage": usage,
        }
        response |= {"tools": request.get("tools") or [], "tool_choice": "auto", "parallel_tool_calls": True}
        payload = json.dumps(response).encode()
        return (
            None if fault == "dropped" else payload[: len(payload) // 2] if fault == "truncated" else payload
        )

    async def route(
        self, method: str, path: str, headers: dict[str, str], body: bytes
    ) -> tuple[int, bytes | None]:
        try:
            if (method, path) == ("GET", "/stats"):
                return 200, json.dumps(self.stats).encode()
            if method == "POST" and path in PATHS:
                return 200, await self.respond(body, headers)
            error = ApiError(f"No route for {method} {path}.", "not_found", status=404)
        except ApiError as refused:
            error = refused
        except (ValueError, LookupError, TypeError, AttributeError) as malformed:
            error = ApiError(f"Malformed request: {malformed!r}")
        self.stats["errors"][error.status] += 1
        return error.status, json.dumps(error.body).encode()

    async def connection(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self.stats["connections"] += 1
        writer.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        gone = (EOFError, ConnectionError, ValueError, asyncio.LimitOverrunError, asyncio.CancelledError)
        with contextlib.closing(writer), contextlib.suppress(*gone):
            headers: dict[str, str] = {}
            while headers.get("connection", "").lower() != "close":
                first, *lines = (await reader.readuntil(b"\r\n\r\n")).decode("latin-1").strip().split("\r\n")
                method, target, _ = first.split(" ")
                headers = {
                    name.lower(): value.strip() for name, value in (line.split(":", 1) for line in lines)
                }
                body = await reader.readexactly(int(headers.get("content-length", 0)))
                status, payload = await self.route(method, target.partition("?")[0], headers, body)
                if payload is None:
                    return
                head = f"HTTP/1.1 {status} {HTTPStatus(status).phrase}\r\nContent-Type: application/json\r\n"
                head += "Retry-After: 1\r\n" if status == 429 else ""
                writer.write(f"{head}Content-Length: {len(payload)}\r\n\r\n".encode() + payload)
                await writer.drain()

    async def serve(self) -> None:
        async with await asyncio.start_server(
            self.connection, "127.0.0.1", self.options.port, backlog=1024
        ) as server:
            print(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}", flush=True)
            await asyncio.Event().wait()


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--data", type=Path, required=True, metavar="DIR", help="ours, or STATE-Bench's")
    parser.add_argument("--port", type=int, default=0, help="default 0: pick a free one")
    parser.add_argument("--latency", type=float, default=0.0, metavar="SECONDS", help="delay of each call")
    parser.add_argument(
        "--judge-latency", type=float, metavar="SECONDS", help="default: the same as --latency"
    )
    parser.add_argument(
        "--calls-per-round", type=int, default=1, metavar="N", help="most tool calls in one response"
    )
    parser.add_argument("--log", type=Path, metavar="FILE", help="write each request to this JSONL file")
    parser.add_argument(
        "--faults", type=float, default=0.0, metavar="RATE", help="share of calls that fail, 0 to 1"
    )
    parser.add_argument("--seed", type=int, default=0, help="fixes the sequence of faults")
    parser.add_argument("--api-key", metavar="KEY", help="answer 401 to any other key (default: accept all)")
    options = parser.parse_args()
    if options.judge_latency is None:
        options.judge_latency = options.latency
    library = Library(options.data)
    if not library.index:
        parser.error(f"no tasks under {options.data}")
    opened = options.log.open("w") if options.log else contextlib.nullcontext()
    with opened as log, contextlib.suppress(KeyboardInterrupt):
        asyncio.run(Server(Model(library, options.calls_per_round), options, log).serve())


if __name__ == "__main__":
    main()
