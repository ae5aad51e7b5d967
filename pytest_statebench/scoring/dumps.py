"""Data that was pasted into a message: JSON, a record's fields, or a policy's text."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache

from pytest_statebench.scoring.sentences import Sentence

Shingles = frozenset[tuple[str, ...]]
"""Every run of four words in some texts."""

_JSON_STARTS = re.compile(r"""(?:\[\s*)?\{\s*\\?["'][^"'\n]{1,80}["']\s*:""")
_MACHINE = re.compile(
    r"\b[a-z]+_[a-z_]+\W?\s*[:=|]|[:=|]\s*(?:null|[Tt]rue|[Ff]alse)\b|\d{4}-\d\d-\d\dT\d|\b[a-z]+ id ?[:=]"
)
_FIELD = re.compile(r"[a-z_]+:|[^$:=]*[:=][^$]*\Z")
_WHOLE_RECORD = 6
"""With this many marks of a machine, all that lies between them is data too."""
_QUOTED_SENTENCES = 2
_QUOTED_WORDS = 120
"""An agent may quote two sentences freely, and up to this many words if it says more than that itself."""


def without_json(message: str) -> tuple[str, str]:
    """The message's prose, and all from its first JSON object to its last."""
    if not (first := _JSON_STARTS.search(message)):
        return message, ""
    end = message.rfind("}", first.start()) + 1 or len(message)
    return f"{message[: first.start()]}\n{message[end:].lstrip(']')}", message[first.start() : end]


def fields(sentences: Sequence[Sentence]) -> set[int]:
    """The positions of a record's fields, known by names and values that nobody writes for a customer."""
    marks = [
        position
        for position, sentence in enumerate(sentences)
        for _ in _MACHINE.finditer(sentence.row or sentence.text)
    ]
    if len(marks) < 2:
        return set()
    found = set(range(marks[0], marks[-1] + 1) if len(marks) >= _WHOLE_RECORD else marks)
    return found | {position for position, sentence in enumerate(sentences) if _FIELD.match(sentence.text)}


def recited(sentences: Sequence[Sentence], sources: Callable[[], Sequence[Shingles]]) -> set[int]:
    """The positions of the sentences that are copied from `sources`, if they are more than a quotation."""
    if len(sentences) <= _QUOTED_SENTENCES:
        return set()
    known = sources()
    copied = {position for position, sentence in enumerate(sentences) if _is_copied(sentence.text, known)}
    words = word_count(sentences[position] for position in copied)
    outweighs = words > _QUOTED_WORDS or 2 * words > word_count(sentences)
    return copied if len(copied) > _QUOTED_SENTENCES and outweighs else set()


def word_count(sentences: Iterable[Sentence]) -> int:
    return sum(len(sentence.text.split()) for sentence in sentences)


@lru_cache(maxsize=2048)
def shingles(text: str) -> Shingles:
    words = re.findall(r"[^\W_]+", text.casefold())
    return frozenset(zip(words, words[1:], words[2:], words[3:], strict=False))


def _is_copied(text: str, sources: Sequence[Shingles]) -> bool:
    own = fresh = shingles(text)
    for source in sources:
        fresh -= source
    return 3 * len(fresh) < len(own)
