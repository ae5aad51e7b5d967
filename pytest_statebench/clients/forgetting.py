"""Notices, from a 200 reply, that the model was not shown all of the conversation."""

from pytest_statebench.clients.history import Link, Prompt
from pytest_statebench.clients.replies import ModelReply

_SMALLEST_WINDOW = 1024
_MOST_CHARS_PER_TOKEN = 6


def ignored_chain(reply: ModelReply, previous: str, prompt: Prompt, link: Link) -> bool:
    """A server that continues a response says so, and reads more than it did for that one."""
    shrank = 0 < reply.input_tokens < link.input_tokens and prompt.continues_turn(link.prompt)
    return reply.body.get("previous_response_id") != previous or shrank


def stopped_growing(tokens: int, prompt: Prompt, earlier: Link | None) -> bool:
    """Whether a longer conversation was counted as no more tokens than before."""
    if not earlier or not 0 < tokens <= earlier.input_tokens:
        return False
    if tokens == earlier.input_tokens:  # Some gateways give every request the same made-up count.
        return (earlier.grew or _fills_a_window(tokens)) and prompt.continues(earlier.prompt)
    return tokens >= _SMALLEST_WINDOW and prompt.continues_turn(earlier.prompt)


def cut_to_fit(tokens: int, request: object) -> bool:
    """Whether a request that is plainly longer was counted as exactly one context window."""
    return _fills_a_window(tokens) and len(str(request)) > _MOST_CHARS_PER_TOKEN * tokens


def _fills_a_window(tokens: int) -> bool:
    """Windows are powers of two, and servers keep a few tokens back."""
    window = 1 << ((tokens + 4).bit_length() - 1)
    return window >= _SMALLEST_WINDOW and tokens <= window + 4
