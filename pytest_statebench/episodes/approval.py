"""Noticing a customer who approves an action and hangs up in one message."""

import re

from pytest_statebench.records.transcript import DONE, Transcript

_APPROVAL = re.compile(
    r"\b(yes|yep|yeah|sure|go ahead|go for it|proceed|do (it|that)|i (confirm|approve)|confirmed"
    r"|please (do|process|confirm|cancel|book|add|apply|issue|submit|refund|return))\b",
    re.IGNORECASE,
)
_ASKS_TO_ACT = re.compile(
    r"\b(shall i|should i|(like|want) me to|to (proceed|confirm)|go ahead|please confirm|if you confirm)\b",
    re.IGNORECASE,
)


def left_on_approval(transcript: Transcript) -> bool:
    """A guess from wording: the agent offered to act, and the last reply said yes."""
    if len(transcript) < 3 or transcript[-1]["role"] != "user":
        return False
    offer, reply = transcript[-2:]
    results = [call["result"] for call in offer["tool_calls"] or ()]
    previewed = bool(results) and isinstance(results[-1], dict) and results[-1].get("status") == "preview"
    offered = previewed or _ASKS_TO_ACT.search(offer["content"])
    return bool(offered and _APPROVAL.search(reply["content"].replace(DONE, "")))
