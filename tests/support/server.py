"""A scripted model on loopback, speaking the Responses API and Chat Completions.

with ModelServer(lambda request: say("Hello")) as server:
    os.environ.update(server.env())
"""

import contextlib
import json
import socket
import threading
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "dummy-key-0123456789"


@dataclass
class Request:
    path: str
    headers: Message
    body: dict
    number: int
    """Its place in `ModelServer.requests`. The ids in its answer are made from this."""

    @property
    def is_chat(self):
        return self.path.partition("?")[0].endswith("/chat/completions")

    @property
    def role(self):
        if self.body.get("tools"):
            return "agent"
        wanted = self.body.get("response_format") or self.body.get("text", {}).get("format") or {}
        return "judge" if wanted.get("type") in ("json_object", "json_schema") else "customer"


@dataclass
class Raw:
    content: bytes
    status: int = 200
    headers: dict = field(default_factory=dict)

    def render(self, request):
        return self


@dataclass
class Verbatim:
    """A whole HTTP reply, after which the server hangs up."""

    content: bytes

    def render(self, request):
        return self


DROP = Verbatim(b"")
"""Close the connection without an answer."""


@dataclass
class Answer:
    text: str | None = None
    calls: tuple = ()
    model: str | None = None
    refusal: str | None = None
    incomplete: str | None = None
    """`max_output_tokens` or `content_filter`."""
    tokens: tuple | None = (100, 20, 10, 5)
    """Input, of which cached; output, of which reasoning. None leaves the usage out."""

    def render(self, request):
        made = [
            (
                f"call_{request.number}_{n}",
                name,
                arguments if isinstance(arguments, str) else json.dumps(arguments),
            )
            for n, (name, arguments) in enumerate(self.calls)
        ]
        body = self._chat(request, made) if request.is_chat else self._response(request, made)
        return raw(json.dumps(body | {"model": self.model or request.body["model"]}).encode())

    def _usage(self, read, written):
        if self.tokens is None:
            return None
        tokens_in, cached, tokens_out, reasoning = self.tokens
        return {
            f"{read}_tokens": tokens_in,
            f"{read}_tokens_details": {"cached_tokens": cached},
            f"{written}_tokens": tokens_out,
            f"{written}_tokens_details": {"reasoning_tokens": reasoning},
            "total_tokens": tokens_in + tokens_out,
        }

    def _response(self, request, made):
        parts = [] if self.text is None else [{"type": "output_text", "text": self.text, "annotations": []}]
        parts += [{"type": "refusal", "refusal": self.refusal}] if self.refusal else []
        message = {"type": "message", "id": f"msg_{request.number}", "role": "assistant", "content": parts}
        output = [message] if parts else []
        output += [
            {
                "type": "function_call",
                "id": f"fc_{call_id}",
                "call_id": call_id,
                "name": name,
                "arguments": text,
            }
            for call_id, name, text in made
        ]
        return {
            "id": f"resp_{request.number}",
            "object": "response",
            "created_at": 0,
            "status": "incomplete" if self.incomplete else "completed",
            "incomplete_details": self.incomplete and {"reason": self.incomplete},
            "error": None,
            "previous_response_id": request.body.get("previous_response_id"),
            "output": [item | {"status": "completed"} for item in output],
            "tools": request.body.get("tools", []),
            "tool_choice": "auto",
            "parallel_tool_calls": True,
            "usage": self._usage("input", "output"),
        }

    def _chat(self, request, made):
        message = {"role": "assistant", "content": self.text, "refusal": self.refusal}
        if made:
            message["tool_calls"] = [
                {"id": call_id, "type": "function", "function": {"name": name, "arguments": text}}
                for call_id, name, text in made
            ]
        cut = "length" if self.incomplete == "max_output_tokens" else self.incomplete
        choice = {"index": 0, "message": message, "finish_reason": cut or ("tool_calls" if made else "stop")}
        return {
            "id": f"chatcmpl-{request.number}",
            "object": "chat.completion",
            "created": 0,
            "choices": [choice],
            "usage": self._usage("prompt", "completion"),
        }


def say(text, **options):
    """A text reply. The options are `Answer`'s fields."""
    return Answer(text, **options)


def call(name, arguments=None, **options):
    """One tool call. Arguments given as a string are sent as they are."""
    return calls((name, {} if arguments is None else arguments), **options)


def calls(*pairs, **options):
    """Several tool calls in one reply, each a (name, arguments) pair."""
    return Answer(calls=pairs, **options)


def error(status, message="The test server refused.", *, headers=None, **fields):
    """An API error. `fields` are `code`, `type` and `param`."""
    body = {"error": {"message": message, "type": None, "param": None, "code": None} | fields}
    return raw(json.dumps(body).encode(), status, headers)


def raw(content, status=200, headers=None):
    return Raw(content, status, {"Content-Type": "application/json"} | (headers or {}))


def in_turn(*replies):
    """A handler that gives these replies in order, and the last one from then on."""
    return lambda request: replies[min(request.number, len(replies) - 1)]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        reply = self.server.answer(self.path, self.headers, body)
        if isinstance(reply, Verbatim):
            self.wfile.write(reply.content)
            self.close_connection = True
            return
        self.send_response(reply.status)
        for name, value in (reply.headers | {"Content-Length": len(reply.content)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(reply.content)

    def handle(self):
        with contextlib.suppress(OSError):  # The client may have timed out, or been killed.
            super().handle()

    def log_message(self, *args):
        pass


class ModelServer(ThreadingHTTPServer):
    """Answers each request with `handler(request)`. An exception in the handler is raised on exit."""

    request_queue_size = 512

    def __init__(self, handler, tls=None):
        self.handler = handler
        self.requests = []
        self.connections = []
        self._faults = []
        self._lock = threading.Lock()
        self._stopping = False
        self._thread = threading.Thread(target=self._serve, daemon=True)
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_address[1]}"

    def env(self, roles=("AGENT", "EVAL"), model="m"):
        """The variables that point `roles` at this server."""
        values = {"PROVIDER": "openai", "BASE_URL": f"{self.url}/v1", "MODEL": model, "API_KEY": KEY}
        return {f"STATE_BENCH_{role}_{name}": value for role in roles for name, value in values.items()}

    def answer(self, path, headers, body):
        with self._lock:
            request = Request(path, headers, body, len(self.requests))
            self.requests.append(request)
        try:
            return self.handler(request).render(request)
        except Exception as fault:
            self._faults.append(fault)
            return error(400, f"The test's handler raised {fault!r}")

    def _serve(self):
        # Unlike `serve_forever`, this does not poll, so it stops at once.
        while not self._stopping:
            self.handle_request()

    def process_request(self, request, client_address):
        self.connections.append(request)
        super().process_request(request, client_address)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *exc_info):
        self._stopping = True
        socket.create_connection(self.server_address).close()
        self._thread.join()
        self.server_close()
        for connection in self.connections:
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        if self._faults:
            raise self._faults[0]
