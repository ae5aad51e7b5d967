"""Sends a request, given in the Responses API's terms, over whichever API the role uses."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar
from uuid import uuid4

from pytest_statebench.clients import mode
from pytest_statebench.clients.adapting import Adaptation, adapted, cure
from pytest_statebench.clients.anthropic_messages import messages_request
from pytest_statebench.clients.chat import chat_request
from pytest_statebench.clients.config import ClientConfig
from pytest_statebench.clients.deployment import Deployment
from pytest_statebench.clients.failures import Failure, Trouble
from pytest_statebench.clients.forgetting import cut_to_fit, ignored_chain, stopped_growing
from pytest_statebench.clients.history import History, Link, Prompt
from pytest_statebench.clients.items import as_items, self_contained, without_silence
from pytest_statebench.clients.meter import Meter, current_meter
from pytest_statebench.clients.replies import ModelReply, bad_call, read_reply
from pytest_statebench.clients.retry import Dispatcher
from pytest_statebench.errors import AgentError, InfrastructureError
from pytest_statebench.records.events import Said
from pytest_statebench.records.transcript import Json
from pytest_statebench.records.usage import ModelCall

if TYPE_CHECKING:
    from openai.types.responses import Response

T = TypeVar("T")


@dataclass(frozen=True)
class _Request:
    body: Json
    """As the caller gave it."""
    prompt: Prompt | None = None
    """For a request that is part of a conversation."""
    link: Link | None = None
    """The response that it continues."""


class Channel:
    """Sends the requests of a pool and of its members, and keeps the history that they share."""

    def __init__(self, config: ClientConfig) -> None:
        self.config = config
        self.dispatcher = Dispatcher(config)
        self.history = History()

    def ask(self, body: Json, accept: Callable[[ModelReply], T], preferred: Deployment | None) -> T:
        """Send `body` until `accept` takes a reply without raising `Failure`, and return its result."""
        request = _Request(self.config.tuning.applied(body))
        return self._send(request, lambda reply, *_: accept(reply), self.dispatcher.deployments, preferred)

    def respond(
        self, body: Json, check: Callable[[ModelReply], None], preferred: Deployment | None
    ) -> "Response":
        """Send `body` and return the SDK's response. A later request may continue from its id."""
        api, previous = self.config.api, body.get("previous_response_id")
        link = self.history.find(previous) if previous else None
        if api != "responses" and previous and not link:
            raise AgentError(f"previous_response_id {previous!r} is not a response of this episode")
        items = as_items(body["input"])
        if not isinstance(body["input"], str):
            body = body | {"input": items}
        whole = [*link.prompt.items, *link.output, *items] if link else items
        prompt = Prompt(body.get("instructions"), body.get("tools"), whole)
        earlier = link or self.history.latest()

        def keep(reply: ModelReply, deployment: Deployment, stored: bool) -> "Response":
            tokens, response, meter = reply.input_tokens, reply.body, current_meter()
            if not mode.exact and stopped_growing(tokens, prompt, earlier):
                raise Failure(Trouble.TRUNCATED, f"a longer conversation still came to {tokens} tokens")
            check(reply)
            if stored:
                deployment.chains |= bool(previous)
            else:  # Servers that store nothing have no reason to keep their ids unique.
                response = response | {"id": f"resp_{uuid4().hex}", "previous_response_id": previous or None}
            if reply.aside:
                meter.on_event(Said(role=meter.role, text=reply.aside, aside=True))
            output = response["output"] if stored else deepcopy(response["output"])
            grew = bool(earlier and 0 < earlier.input_tokens < tokens)
            self.history.add(response["id"], Link(deployment, prompt, output, stored, tokens, grew))
            from pytest_statebench.clients.responses import response_of

            return response_of(response)

        last_used = earlier.issuer if earlier else None
        first = last_used if link else preferred or last_used
        request = _Request(self.config.tuning.applied(body), prompt, link)
        return self._send(request, keep, self._candidates(whole, link, last_used), first)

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
        request: _Request,
        accept: Callable[[ModelReply, Deployment, bool], T],
        candidates: list[Deployment],
        preferred: Deployment | None,
    ) -> T:
        meter = current_meter()

        def attempt(deployment: Deployment) -> T:
            reply, stored = self._exchange(request, deployment, meter)
            deployment.note_answer()
            if not mode.exact and cut_to_fit(reply.input_tokens, request.body):
                raise Failure(Trouble.TRUNCATED, f"it read only {reply.input_tokens} tokens")
            return accept(reply, deployment, stored)

        with meter.request():
            try:
                return self.dispatcher.send(attempt, candidates, preferred, _settings(request.body), meter)
            except (AgentError, InfrastructureError):
                raise
            except Exception as error:
                if isinstance(error, Failure) and error.sdk_error:
                    raise error.sdk_error from None
                # The caller's input was dealt with above, so this is a fault of ours or of a library.
                said = self.dispatcher.credential.redact(f"{type(error).__name__}: {error}")
                raise InfrastructureError(f"the built-in client broke down ({said})") from None

    def _exchange(self, request: _Request, deployment: Deployment, meter: Meter) -> tuple[ModelReply, bool]:
        """A reply, and whether the server has stored it. A form that gets one is kept for the deployment."""
        adaptations = set(deployment.adaptations)
        while True:
            api = self.config.api
            unstored = Adaptation.WHOLE_HISTORY in adaptations or (request.link and not request.link.stored)
            if api == "responses" and request.prompt and unstored:
                api = "responses-stateless"
            path, usual = _on_the_wire(request, api)
            wire, used = adapted(usual, adaptations)
            try:
                reply = self._post(request, deployment, api, path, wire, meter)
            except Failure as failure:
                if failure.trouble is Trouble.BAD_CALL and request.body.get("tools"):
                    return bad_call(failure), False
                adaptation = None if mode.exact else cure(failure, usual, adaptations)
                if not adaptation:
                    raise
                adaptations.add(adaptation)
                meter.pause(0)
                continue
            if api != self.config.api and Adaptation.WHOLE_HISTORY in adaptations:
                used.add(Adaptation.WHOLE_HISTORY)
            for adaptation in sorted(used, key=str):
                deployment.adaptations.add(adaptation)
                meter.adapted(adaptation.value)
            return reply, api == "responses"

    def _post(
        self, request: _Request, deployment: Deployment, api: str, path: str, wire: Json, meter: Meter
    ) -> ModelReply:
        previous, link = wire.get("previous_response_id"), request.link
        wire = self.config.tuning.merged({"model": deployment.name} | wire)
        content = None
        try:
            content = deployment.server.connect().post(path, wire)
            reply = read_reply(content, api, deployment.name, meter, request.body.get("max_output_tokens"))
        except Failure as failure:
            if failure.trouble is Trouble.BAD_CALL and content is None:  # The model has worked, uncounted.
                meter.answered(ModelCall(model=deployment.name, deployment=deployment.name, counted=False))
            if failure.trouble is Trouble.FORGOTTEN and not link:
                raise AgentError(f"{deployment} knows no response {previous!r}") from None
            if failure.trouble is Trouble.FORGOTTEN and not (deployment.chains or mode.exact):
                failure.trouble = Trouble.STATELESS
            raise
        if previous and link and request.prompt and ignored_chain(reply, previous, request.prompt, link):
            if not mode.exact:
                raise Failure(Trouble.STATELESS, "it ignores it")
            meter.notes.add(f"{deployment} seems to ignore previous_response_id, and to forget the talk")
        return reply


def _on_the_wire(request: _Request, api: str) -> tuple[str, Json]:
    body = request.body
    if api == "responses":
        as_given = mode.exact or isinstance(body["input"], str)
        return "responses", body if as_given else body | {"input": without_silence(body["input"])}
    body = {name: value for name, value in body.items() if name != "previous_response_id"}
    items = request.prompt.items if request.prompt else as_items(body["input"])
    items = items if mode.exact else without_silence(items)
    if api == "chat":
        return "chat/completions", chat_request(body | {"input": items})
    if api == "messages":
        return "messages", messages_request(body | {"input": items})
    unstored = {"input": self_contained(items), "store": False, "include": ["reasoning.encrypted_content"]}
    return "responses", body | unstored


def _settings(body: Json) -> dict[Trouble, str]:
    """Name the settings that a model may refuse. Each is remembered apart, as a caller may retry without it."""
    names = {Trouble.TEMPERATURE: "temperature", Trouble.EFFORT: "reasoning"}
    settings = {trouble: f"{name}={body[name]}" for trouble, name in names.items() if name in body}
    return settings | ({Trouble.STATELESS: "chain"} if body.get("previous_response_id") else {})
