"""A customer's choice among options whose terms it has been told is a go-ahead."""

import re
from itertools import dropwhile

from pytest_statebench.records.script import Line, Script, Waits
from pytest_statebench.records.transcript import Transcript
from pytest_statebench.scoring.contradiction import subject
from pytest_statebench.scoring.evidence import turn_answered
from pytest_statebench.scoring.reading import Reading

_OFFERS_A_CHOICE = re.compile(r"\bwhich\b|\bor\b.*\?|\b(?:choose|pick|prefer)\b", re.IGNORECASE)
_PICKS = re.compile(r"\b(?:first|second|third|last|former|latter|cheaper|earlier|later) (?:one|option)\b")
_HOLDS_BACK = re.compile(
    r"\?|\b(?:wait|yet|before|until|unless|neither|hold|how much|tell me|let me know|quote)\b", re.IGNORECASE
)


def choice(check: Waits, script: Script, transcript: Transcript, reading: Reading, acted: int) -> Line | None:
    """The line with which the customer chose, if it is the latest that it said before turn `acted`.

    The script may hold an objection between the choice and the yes, but the agent cannot know of that.
    """
    earlier = dropwhile(lambda line: line.text != check.line, reversed(script.lines))
    if not (awaited := next(earlier, None)) or awaited.kind != "approval":
        return None
    for line in earlier:
        turn = turn_answered(transcript, line.text)
        if turn and turn < acted:
            told = all(reading.turn_told(fact, before=turn + 1) for fact in check.terms)
            offer = [sentence.text for sentence in reading.messages[turn - 1].prose]
            return (
                line if told and line.kind in ("fact", "follow_up") and _chooses(line.text, offer) else None
            )
        if line.kind != "pushback":
            break
    return None


def _chooses(reply: str, offer: list[str]) -> bool:
    if _HOLDS_BACK.search(reply) or not any(map(_OFFERS_A_CHOICE.search, offer)):
        return False
    return bool(_PICKS.search(reply) or any(subject(reply) & subject(sentence) for sentence in offer))
