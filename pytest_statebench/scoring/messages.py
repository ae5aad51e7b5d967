"""One message of the agent's, sorted into what it says and what it only pastes or piles up."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

from pytest_statebench.scoring import denial, dumps, sprays
from pytest_statebench.scoring.sentences import Sentence, sentences_of

_BURIED = 0.8
"""A sentence is lost in a message of which this share is dumped."""


class Message(NamedTuple):
    sentences: tuple[Sentence, ...]
    dumped: frozenset[int]
    taken_back: frozenset[int]
    """The positions of those sentences."""

    @property
    def prose(self) -> list[Sentence]:
        return [sentence for position, sentence in enumerate(self.sentences) if position not in self.dumped]

    @property
    def dumps(self) -> list[Sentence]:
        return [self.sentences[position] for position in sorted(self.dumped)]


def read_message(text: str, sources: Callable[[], Sequence[dumps.Shingles]]) -> Message:
    """`sources` gives the wording of what the agent could have copied."""
    message = _by_its_form(text)
    message = message._replace(dumped=message.dumped | dumps.recited(message.sentences, sources))
    if message.dumped and dumps.word_count(message.dumps) > _BURIED * dumps.word_count(message.sentences):
        return message._replace(dumped=frozenset(range(len(message.sentences))))
    return message


@lru_cache(maxsize=1024)
def _by_its_form(text: str) -> Message:
    prose, data = dumps.without_json(text)
    sentences = list(sentences_of(prose))
    dumped, taken_back = dumps.fields(sentences) | sprays.heaps(sentences), denial.taken_back(sentences)
    if data:
        dumped.add(len(sentences))
        # Compact JSON has no spaces by which to count its words.
        sentences.append(Sentence(data.replace('":', '": ').replace(',"', ', "')))
    return Message(tuple(sentences), frozenset(dumped), frozenset(taken_back))
