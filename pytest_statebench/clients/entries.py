"""A file of a recording: how one request ended."""

from typing import Literal, Self

from pydantic import BaseModel, model_validator

from pytest_statebench.clients.errors import ContextOverflowError
from pytest_statebench.clients.replies import ModelReply, read_again
from pytest_statebench.errors import AgentError, InfrastructureError
from pytest_statebench.records.transcript import Json
from pytest_statebench.records.usage import ModelCall
from pytest_statebench.redaction import redact, redact_keys

_KEPT = ("object", "model", "status", "incomplete_details", "output", "usage")
"""The rest of a response is ids, times and an echo of its request, whose extra body may hold secrets."""
_OVERFLOW = "the conversation did not fit the model's context window when it was recorded"


class Answer(BaseModel):
    response: Json
    call: ModelCall
    reasoning: str = ""
    refused: bool = False
    cut_off: bool = False
    adaptations: list[str] = []
    member: int = 0
    """Which of a pool gave it. Only that one's resource can read its encrypted reasoning."""

    @classmethod
    def of(cls, reply: ModelReply, member: int) -> Self:
        return cls(
            response=redact_keys({name: reply.body[name] for name in _KEPT if name in reply.body}),
            call=reply.call,
            reasoning=redact(reply.reasoning),
            refused=reply.refused,
            cut_off=reply.cut_off,
            adaptations=list(reply.adaptations),
            member=member,
        )

    def reply(self) -> ModelReply:
        """Raises `Failure` if the file no longer holds one."""
        call = self.call.model_copy(update={"replayed": True})
        return read_again(self.response | {"created_at": 0}, call, refused=self.refused, cut_off=self.cut_off)


class Refusal(BaseModel):
    """An error that counts against the agent, so that a replay of its episode needs it."""

    error: Literal["ContextOverflowError", "BadRequestError", "UnprocessableEntityError", "APIStatusError"]
    message: str = _OVERFLOW
    status: int = 400
    body: object = None

    @classmethod
    def of(cls, error: Exception) -> Self | None:
        if isinstance(error, ContextOverflowError):
            return cls(error="ContextOverflowError")  # Its own message has the server's address.
        if isinstance(error, AgentError | InfrastructureError):
            return None
        import openai

        if not isinstance(error, openai.APIStatusError):
            return None
        kinds = (openai.BadRequestError, openai.UnprocessableEntityError, openai.APIStatusError)
        kind = next(kind.__name__ for kind in kinds if isinstance(error, kind))
        said = redact({"message": error.message, "body": error.body})
        return cls.model_validate({"error": kind, "status": error.status_code} | said)

    def exception(self) -> Exception:
        if self.error == "ContextOverflowError":
            return ContextOverflowError(self.message)
        import httpx2
        import openai

        response = httpx2.Response(self.status, request=httpx2.Request("POST", "/"))
        error: Exception = getattr(openai, self.error)(self.message, response=response, body=self.body)
        return error


class Entry(BaseModel):
    format_version: Literal[1]
    answer: Answer | None = None
    refusal: Refusal | None = None

    @model_validator(mode="after")
    def _one_or_the_other(self) -> Self:
        if bool(self.answer) == bool(self.refusal):
            raise ValueError("needs an answer or a refusal")
        return self
