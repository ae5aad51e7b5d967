"""Sends a request, given in the Responses API's terms, over whichever API the role uses."""

from collections.abc import Callable
from copy import deepcopy
from typing import TYPE_CHECKING, TypeVar
from uuid import uuid4

from pytest_statebench.clients.chat import chat_request
from pytest_statebench.clients.config import ClientConfig
from pytest_statebench.clients.deployment import Deployment
from pytest_statebench.clients.failures import Failure, Trouble
from pytest_statebench.clients.history import History, Link
from pytest_statebench.clients.items import as_items, self_contained
from pytest_statebench.clients.meter import current_meter
from pytest_statebench.clients.replies import ModelReply, read_reply
from pytest_statebench.clients.retry import Dispatcher
from pytest_statebench.errors import AgentError, InfrastructureError
from pytest_statebench.records.events import Said
from pytest_statebench.records.transcript import Json

if TYPE_CHECKING:
    from openai.types.responses import Response

T = TypeVar("T")


class Channel:
    """Sends the requests of a pool and of its members, and keeps the history that they share."""

    def __init__(self, config: ClientConfig) -> None:
        self.config = config
        self.dispatcher = Dispatcher(config)
        self.history = History()

    def ask(self, body: Json, accept: Callable[[ModelReply], T], preferred: Deployment | None) -> T:
        """Send `body` until `accept` takes a reply without raising `Failure`, and return its result."""
        return self._send(body, lambda reply, _: accept(reply), self.dispatcher.deployments, preferred)

    def respond(
        self, body: Json, check: Callable[[ModelReply], None], preferred: Deployment | None
    ) -> "Response":
        """Send `body` and return the SDK's response. A later request may continue from its id."""
        api, previous = self.config.api, body.get("previous_response_id")
        link = self.history.find(previous) if previous else None
        items = as_items(body["input"])
        if api != "responses":
            if previous and not link:
                raise AgentError(f"previous_response_id {previous!r} is not a response of this episode")
            items = (link.items if link else []) + items
        if api != "responses" or not isinstance(body["input"], str):
            body = body | {"input": items}

        def keep(reply: ModelReply, deployment: Deployment) -> "Response":
            check(reply)
            if api == "responses":
                deployment.chains |= bool(previous)
                response, kept = reply.body, []
            else:  # Servers that store nothing have no reason to keep their ids unique.
                response = reply.body | {
                    "id": f"resp_{uuid4().hex}",
                    "previous_response_id": previous or None,
                }
                kept = items + deepcopy(reply.body["output"])
            if reply.text.strip() and any(item["type"] == "function_call" for item in response["output"]):
                current_meter().on_event(Said(role=current_meter().role, text=reply.text, aside=True))
            self.history.add(response["id"], Link(deployment, kept))
            from pytest_statebench.clients.responses import response_of

            return response_of(response)

        last_used = link.issuer if link else self.history.last_used()
        first = last_used if link else preferred or last_used
        return self._send(body, keep, self._candidates(items, link, last_used), first)

    def _candidates(
        self, items: list[Json], link: Link | None, last_used: Deployment | None
    ) -> list[Deployment]:
        """The deployments that can make sense of the request."""
        everyone = self.dispatcher.deployments
        if link and self.config.api == "responses":
            return [link.issuer]
        if last_used and self.config.api != "chat" and any(item.get("id") for item in items):
            # Item ids and encrypted reasoning mean nothing to another resource.
            return [one for one in everyone if one.server is last_used.server]
        return everyone

    def _send(
        self,
        body: Json,
        accept: Callable[[ModelReply, Deployment], T],
        candidates: list[Deployment],
        preferred: Deployment | None,
    ) -> T:
        meter, api = current_meter(), self.config.api
        previous = body.get("previous_response_id")

        def attempt(deployment: Deployment) -> T:
            try:
                content = deployment.server.connect().post(path, {"model": deployment.name} | wire)
                reply = read_reply(content, api, deployment.name, meter)
            except Failure as failure:
                if failure.trouble is Trouble.FORGOTTEN and not (previous and self.history.find(previous)):
                    raise AgentError(f"{deployment} knows no response {previous!r}") from None
                raise
            deployment.note_answer()
            return accept(reply, deployment)

        with meter.request():
            path, wire = _on_the_wire(body, api)
            try:
                return self.dispatcher.send(attempt, candidates, preferred, _settings(body), meter)
            except (AgentError, InfrastructureError):
                raise
            except Exception as error:
                if isinstance(error, Failure) and error.sdk_error:
                    raise error.sdk_error from None
                # The caller's input was dealt with above, so this is a fault of ours or of a library.
                said = self.dispatcher.credential.redact(f"{type(error).__name__}: {error}")
                raise InfrastructureError(f"the built-in client broke down ({said})") from None


def _on_the_wire(body: Json, api: str) -> tuple[str, Json]:
    if api == "responses":
        return "responses", body
    body = {name: value for name, value in body.items() if name != "previous_response_id"}
    items = as_items(body["input"])
    if api == "chat":
        return "chat/completions", chat_request(body | {"input": items})
    unstored = {"input": self_contained(items), "store": False, "include": ["reasoning.encrypted_content"]}
    return "responses", body | unstored


def _settings(body: Json) -> dict[Trouble, str]:
    """Name the settings that a model may refuse. Each is remembered apart, as a caller may retry without it."""
    names = {Trouble.TEMPERATURE: "temperature", Trouble.EFFORT: "reasoning"}
    settings = {trouble: f"{name}={body[name]}" for trouble, name in names.items() if name in body}
    return settings | ({Trouble.STATELESS: "chain"} if body.get("previous_response_id") else {})
