"""Sends a request, given in the Responses API's terms, over whichever API the role uses."""

import json
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar
from uuid import uuid4

from pytest_statebench.clients import mode
from pytest_statebench.clients.adapting import Adaptation, adapted, cure
from pytest_statebench.clients.anthropic_messages import messages_request
from pytest_statebench.clients.chat import chat_request
from pytest_statebench.clients.config import ClientConfig
from pytest_statebench.clients.deployment import Deployment
from pytest_statebench.clients.entries import Answer
from pytest_statebench.clients.failures import Failure, Trouble
from pytest_statebench.clients.forgetting import cut_to_fit, ignored_chain, stopped_growing
from pytest_statebench.clients.history import History, Link, Prompt
from pytest_statebench.clients.items import as_items, self_contained, without_silence
from pytest_statebench.clients.meter import Meter, current_meter
from pytest_statebench.clients.replies import CUT_OFF, ModelReply, bad_call, read_reply, uncounted
from pytest_statebench.clients.retry import Dispatcher
from pytest_statebench.clients.tape import Tape, as_text, current_tape
from pytest_statebench.errors import AgentError, InfrastructureError
from pytest_statebench.records.events import Said
from pytest_statebench.records.transcript import Json

if TYPE_CHECKING:
    from openai.types.responses import Response

T = TypeVar("T")
_Accept = Callable[[ModelReply, Deployment, bool], T]
"""Takes a reply, who gave it and whether the server has stored it. Raises `Failure` if it will not do."""


@dataclass(frozen=True)
class _Request:
    body: Json
    """As the caller gave it."""
    prompt: Prompt | None = None
    """For a request that is part of a conversation."""
    link: Link | None = None
    """The response that it continues."""
    portable: bool = False
    """It has to carry its whole history, and refer to nothing that a server has stored."""


class Channel:
    """Sends the requests of a pool and of its members, and keeps the history that they share."""

    def __init__(self, config: ClientConfig) -> None:
        self.config = config
        self.dispatcher = Dispatcher(config)
        self.history = History()

    def ask(self, body: Json, accept: Callable[[ModelReply], T], preferred: Deployment | None) -> T:
        """Send `body` until `accept` takes a reply without raising `Failure`, and return its result."""
        request = _Request(self.config.tuning.applied(_settled(body)))
        return self._send(request, lambda reply, *_: accept(reply), self.dispatcher.deployments, preferred)

    def respond(
        self, body: Json, check: Callable[[ModelReply], None], preferred: Deployment | None
    ) -> "Response":
        """Send `body` and return the SDK's response. A later request may continue from its id."""
        api, previous = self.config.api, body.get("previous_response_id")
        link = self.history.find(previous) if previous else None
        if api != "responses" and previous and not link:
            raise AgentError(f"previous_response_id {previous!r} is not a response of this episode")
        body = _settled(body)
        items = as_items(body["input"])
        if not isinstance(body["input"], str):
            body = body | {"input": items}
        whole = [*link.prompt.items, *link.output, *items] if link else items
        prompt = Prompt(body.get("instructions"), body.get("tools"), whole)
        earlier = link or self.history.latest()
        portable = bool(earlier and earlier.portable)

        def keep(reply: ModelReply, deployment: Deployment, stored: bool) -> "Response":
            response, meter, replayed = reply.body, current_meter(), reply.call.replayed
            # A recorded count may include reasoning that was stored then, so it is no measure for the next.
            tokens = 0 if replayed else reply.input_tokens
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
            added = Link(deployment, prompt, output, stored, tokens, grew, portable or replayed)
            self.history.add(response["id"], added)
            from pytest_statebench.clients.responses import response_of

            return response_of(response)

        last_used = earlier.issuer if earlier else None
        first = last_used if link else preferred or last_used
        request = _Request(self.config.tuning.applied(body), prompt, link, portable)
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
        accept: _Accept[T],
        candidates: list[Deployment],
        preferred: Deployment | None,
    ) -> T:
        """Get an answer from the recording if there is one, and otherwise from a server."""
        meter, tape = current_meter(), current_tape()
        meter.provider = self.config.provider
        with meter.request():
            if not tape:
                return self._dispatch(request, accept, candidates, preferred, meter)
            with tape.place(self._identity(request), meter) as file:
                if replayed := self._replay(tape, file, accept, meter):
                    return replayed[0]

                def record(reply: ModelReply, deployment: Deployment, stored: bool) -> T:
                    answer = accept(reply, deployment, stored)
                    tape.keep(file, Answer.of(reply, self.dispatcher.deployments.index(deployment)))
                    self._note_settings(tape)
                    return answer

                return self._dispatch(request, record, candidates, preferred, meter)

    def _replay(self, tape: Tape, file: Path, accept: _Accept[T], meter: Meter) -> tuple[T] | None:
        """None when the request has to be sent."""
        entry, members = tape.find(file, meter), self.dispatcher.deployments
        if entry and (answer := entry.answer):
            try:
                reply = answer.reply()
                meter.answered(reply.call, answer.reasoning)
                meter.notes.update([CUT_OFF] * reply.cut_off)
                for change in answer.adaptations:
                    meter.adapted(change)
                accepted = accept(reply, members[answer.member % len(members)], False)
            except Failure as failure:
                tape.damaged(f"{file} holds no usable reply ({failure.detail})", meter)
                return None
            self._note_settings(tape)
            meter.pause(0)  # As in any request, the SDK's loading is not the agent's time.
            return (accepted,)
        if tape.recording.replays:
            if entry and entry.refusal:
                raise entry.refusal.exception()
            raise tape.not_recorded(
                meter.role, self.config.for_recording, tape.recording.settings(self.config.role)
            )
        # A refusal is asked for again, as that is free and the server may have been mended. If it is repeated
        # it is of this request, even when the cache has left the server nothing else to answer.
        for member in members if entry else ():
            member.has_answered = True
        return None

    def _identity(self, request: _Request) -> str:
        """All that decides the reply: the request with its whole history, before any adapting to a server."""
        body, settings = dict(request.body), self.config.tuning.recorded
        if request.prompt and request.link:
            body |= {"input": request.prompt.items, "previous_response_id": None}
        tools = as_text(body.pop("tools", None))  # Unsorted: a model sees the order of a schema's properties.
        models = ",".join(dict.fromkeys(one.name for one in self.dispatcher.deployments))
        asked = [models, self.config.api, settings and settings.extra_body_digest, mode.exact]
        return as_text([*asked, body], sort=True) + tools

    def _note_settings(self, tape: Tape) -> None:
        if not (tape.recording.replays or tape.recording.settings(self.config.role)):
            tape.recording.note_settings(self.config.role, self.config.for_recording)

    def _dispatch(
        self,
        request: _Request,
        accept: _Accept[T],
        candidates: list[Deployment],
        preferred: Deployment | None,
        meter: Meter,
    ) -> T:
        def attempt(deployment: Deployment) -> T:
            reply, stored = self._exchange(request, deployment, meter)
            deployment.note_answer()
            if not mode.exact and cut_to_fit(reply.input_tokens, request.body):
                raise Failure(Trouble.TRUNCATED, f"it read only {reply.input_tokens} tokens")
            return accept(reply, deployment, stored)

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
            if api == "responses" and request.prompt and (unstored or request.portable):
                api = "responses-stateless"
            path, usual = _on_the_wire(request, api)
            wire, used = adapted(usual, adaptations)
            try:
                reply = self._post(request, deployment, api, path, wire, meter)
            except Failure as failure:
                if failure.trouble is Trouble.BAD_CALL and request.body.get("tools"):
                    return bad_call(failure, deployment.name), False
                adaptation = None if mode.exact else cure(failure, usual, adaptations)
                if not adaptation:
                    raise
                adaptations.add(adaptation)
                meter.pause(0)
                continue
            if api != self.config.api and Adaptation.WHOLE_HISTORY in adaptations:
                used.add(Adaptation.WHOLE_HISTORY)
            deployment.adaptations.update(used)
            changes = tuple(adaptation.value for adaptation in sorted(used, key=str))
            for change in changes:
                meter.adapted(change)
            return replace(reply, adaptations=changes), api == "responses"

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
                meter.answered(uncounted(deployment.name))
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


def _settled(body: Json) -> Json:
    """A recording reads the input before it is sent, and a generator in it can be read only once."""
    return body | {"input": json.loads(as_text(body["input"]))} if current_tape() else body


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
