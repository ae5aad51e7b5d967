"""Posts a request through Anthropic's SDK. That is an extra, so only first use imports this module."""

import hashlib
import json
import re
from typing import Any

import anthropic
import openai

from pytest_statebench.clients.anthropic_messages import CACHE, THINKING, blocks_in
from pytest_statebench.clients.connection import Connection, encoded, no_reply
from pytest_statebench.clients.failures import Failure, Trouble, json_or_text
from pytest_statebench.clients.meter import current_meter
from pytest_statebench.clients.usage import model_call
from pytest_statebench.records.transcript import Json

MAX_PAUSES = 10
STALE_THINKING = "earlier thinking was not sent back, as the agent changed what came before it"

_PREFIX = "made_after"
"""The key under which a thinking block holds a digest of all that came before it. It is never sent."""
_REFUSALS = {
    r"enforced_spend_limit_reached|billing_error": Trouble.QUOTA,
    r"request_too_large": Trouble.OVERFLOW,
    r"blocked by content filtering": Trouble.FILTERED,
    r"\btemperature\W+(is deprecated|extra inputs|is not supported)": Trouble.TEMPERATURE,
    r"output_config\.effort|support\w* (the )?effort|thinking\.type": Trouble.EFFORT,
    # It points into the messages, but sending thinking back is our job and not the agent's.
    r"signature.*thinking|thinking.*(signature|different conversation|cannot be modified)": Trouble.REFUSED,
}


class AnthropicConnection(Connection):
    _sdk: Any = anthropic.Anthropic

    def post(self, path: str, body: Json) -> bytes:
        """Make one attempt at a whole message, going on where the server pauses it."""
        messages, prefix = _sendable(json.loads(encoded(body)))
        body = body | _cache_marks(body)
        earlier: list[Json] = []
        for pauses in range(MAX_PAUSES + 1):
            resumed = [{"role": "assistant", "content": earlier}] if earlier else []
            content = self._post_once(path, body | {"messages": messages + resumed})
            parsed = json_or_text(content)
            if not isinstance(parsed, dict) or blocks_in(parsed) != parsed.get("content"):
                return content
            reply: Json = parsed
            earlier += reply["content"]
            if reply.get("stop_reason") != "pause_turn" or pauses == MAX_PAUSES:
                break
            current_meter().answered(model_call(reply, body["model"]))
            current_meter().pause(0)
        blocks = [block | {_PREFIX: prefix} if block.get("type") in THINKING else block for block in earlier]
        return json.dumps(reply | {"content": blocks}).encode()

    def _post_once(self, path: str, body: Json) -> bytes:
        try:
            return super().post(path, body)
        except anthropic.APIConnectionError as error:
            raise no_reply(error) from None
        except anthropic.APIStatusError as error:
            raise self._diagnosed(error) from None

    def _options(self, client: openai.OpenAI) -> openai.RequestOptions:
        options = super()._options(client)
        del options["security"]  # Only the openai SDK has it.
        return options

    def _diagnosed(self, error: anthropic.APIStatusError) -> Failure:
        # An agent that handles a bad request catches the class that it gets from every other provider.
        failure = self._refusal(
            openai.BadRequestError(error.message, response=error.response, body=error.body)
        )
        said = error.response.text[:2000].lower()
        known = next((trouble for words, trouble in _REFUSALS.items() if re.search(words, said)), None)
        if known and error.status_code < 500:
            return Failure(known, failure.detail)
        if isinstance(error, anthropic.OverloadedError):
            # The server is the right one, so it deserves patience.
            failure.retry_after = failure.retry_after or 1.0
        return failure


def _sendable(body: Json) -> tuple[list[Json], str]:
    """The messages, less any thinking that came after other text than it does now, and their digest.

    A signature is tied to the tools, the system prompt and the earlier messages, and an agent may change those.
    """
    seen = hashlib.sha256(json.dumps([body.get("tools"), body.get("system")]).encode())
    messages = []
    for message in body["messages"]:
        prefix = seen.hexdigest()
        blocks = [block for block in message["content"] if block.pop(_PREFIX, prefix) == prefix]
        if len(blocks) < len(message["content"]):
            current_meter().notes.add(STALE_THINKING)
        if blocks:
            messages.append(message | {"content": blocks})
            seen.update(json.dumps(messages[-1], sort_keys=True).encode())
    return messages, seen.hexdigest()


def _cache_marks(body: Json) -> Json:
    """Mark the ends of the tools and of the system prompt, which later conversations share."""
    mark = {"cache_control": body.get("cache_control", CACHE)}  # A shorter life may not come before a longer.
    parts = {name: body.get(name) for name in ("tools", "system")}
    return {
        name: [*part[:-1], part[-1] | mark] for name, part in parts.items() if part and isinstance(part, list)
    }
