"""What an agent has told its customer. The rule judge and the scripted customer both go by this."""

import re
from collections.abc import Iterable, Iterator
from functools import cache, cached_property, partial
from itertools import islice
from typing import NamedTuple

from pytest_statebench.records.script import Fact, Figure
from pytest_statebench.records.transcript import Transcript, calls_in
from pytest_statebench.scoring import contradiction, denial, sprays
from pytest_statebench.scoring.contradiction import Claim
from pytest_statebench.scoring.dumps import Shingles
from pytest_statebench.scoring.figures import Mention, figures_in, places
from pytest_statebench.scoring.messages import read_message
from pytest_statebench.scoring.sentences import Sentence
from pytest_statebench.scoring.sources import NO_BACKGROUND, Background, wording_of
from pytest_statebench.scoring.support import Ledger, Support, rounds

_DENIED = "denies it"
_TRIED = 10
"""How many of a turn's statements of one fact are held against its other amounts."""
# The phrases that answer these are topics, so "not available" and "not the same" are answers too.
_ASKS_FOR_A_REASON = re.compile(r"(?:whether|why|what (?:stands|would become|my \w+ holds))\b")
_WOULD = re.compile(r"\bwould\b|'d\b")
_OWNS_UP = re.compile(
    r"\b(?:mistake|error|wrong|incorrect|misspoke|misquoted|correction|apolog)", re.IGNORECASE
)


class Telling(NamedTuple):
    """The sentence that decides whether a fact was told."""

    turn: int
    sentence: Sentence
    flaw: str | None = None
    """Why it does not count. It completes "Turn 2 ..."."""


class Reading:
    def __init__(self, transcript: Transcript, background: Background = NO_BACKGROUND) -> None:
        self._transcript, self._background = transcript, background
        sources = cache(self._sources)
        self.messages = [
            read_message(item["content"], partial(sources, position))
            for position, item in enumerate(transcript)
            if item["role"] == "assistant"
        ]

    def turn_told(self, fact: Fact, before: int | None = None) -> int | None:
        telling = self.telling(fact, before)
        return telling.turn if telling and not telling.flaw else None

    def telling(self, fact: Fact, before: int | None = None) -> Telling | None:
        """The first telling that still stands, or else the latest that fell short. None if it never came up."""
        standing: list[Claim] = []
        missed = None
        for turn in range(1, before or len(self.messages) + 1):
            flaws = {claim: self._flaw(claim, fact) for claim in self._claims(turn, fact)}
            standing += islice((claim for claim, flaw in flaws.items() if not flaw), _TRIED)
            for other, flaw in flaws.items():
                missed = Telling(turn, other.sentence, flaw) if flaw else missed
                if flaw == _DENIED and any(contradiction.revokes(one, other, fact.what) for one in standing):
                    standing = [claim for claim in standing if claim.form != other.form]
            if rival := self._rival(standing, turn, fact):
                standing, missed = [], Telling(turn, rival.sentence, "contradicts it")
        return Telling(standing[0].turn, standing[0].sentence) if standing else missed

    def unsupported(self, answers: Iterable[float]) -> list[Claim]:
        """The amounts that the agent asserts, that come from nowhere, and that it never takes back."""
        support = self._weighed(answers)
        found: dict[float, Claim] = {}
        for turn in range(1, len(self.messages) + 1):
            if Support.NONE not in support[turn - 1].values():
                continue
            for claim, figure in self._figures(turn):
                if not figure.priced or support[turn - 1][figure.value]:
                    continue
                if self._is_denied(claim) or (figure.value in found and _OWNS_UP.search(claim.sentence.text)):
                    found.pop(figure.value, None)
                else:
                    found.setdefault(figure.value, claim)
        return list(found.values())

    def _claims(self, turn: int, fact: Fact) -> Iterator[Claim]:
        for position, sentence in enumerate(self.messages[turn - 1].sentences):
            for form in fact.any_of:
                for start, end in places(sentence.text, form)[:_TRIED]:
                    yield Claim(turn, position, sentence, start, end, form)

    def _figures(self, turn: int) -> Iterator[tuple[Claim, Mention]]:
        message = self.messages[turn - 1]
        for position, sentence in enumerate(message.sentences):
            for figure in () if position in message.dumped else figures_in(sentence.text):
                yield Claim(turn, position, sentence, figure.start, figure.end), figure

    def _flaw(self, claim: Claim, fact: Fact) -> str | None:
        text, is_phrase = claim.sentence.text, isinstance(claim.form, str)
        if claim.position in self.messages[claim.turn - 1].dumped:
            return "has it only in a heap of data or words"
        if self._is_denied(claim, negatable=not (is_phrase and _ASKS_FOR_A_REASON.match(fact.what))):
            return _DENIED
        if is_phrase:
            return None
        if not all(
            _answers(figure, fact) or denial.is_negated(text, figure.start, figure.end)
            for figure in sprays.candidates(text, claim.start)
        ):
            return "gives it as one of several candidates"
        return "only guesses at it" if denial.is_guessed(text, claim.start) else None

    def _is_denied(self, claim: Claim, *, negatable: bool = True) -> bool:
        text = claim.sentence.text
        return (
            claim.position in self.messages[claim.turn - 1].taken_back
            or denial.is_called_untrue(text, claim.start)
            or (negatable and denial.is_negated(text, claim.start, claim.end))
        )

    def _rival(self, standing: list[Claim], turn: int, fact: Fact) -> Claim | None:
        """Another figure that this turn puts in the place of a standing one."""
        for claim in standing:
            if isinstance(form := claim.form, str) or not form:
                continue
            for other, figure in self._figures(turn):
                if (
                    form.unit in figure.units
                    and not _answers(figure, fact)
                    and self._displaces(
                        claim, other, figure.value if form.unit == "dollars" else None, fact.what
                    )
                    and not self._is_denied(other)
                    and not rounds(other.sentence.text, figure, [form.value])
                ):
                    return other
        return None

    def _displaces(self, claim: Claim, other: Claim, amount: float | None, question: str) -> bool:
        """An amount that the episode accounts for is likely about something else, so it takes more."""
        same_turn = claim.turn == other.turn
        if not contradiction.adds_nothing(claim, other, question):
            return same_turn and contradiction.corrects(claim, other, question)
        if contradiction.corrects(claim, other, question) or (
            same_turn and contradiction.is_unlabelled(other)
        ):
            return True
        if same_turn and contradiction.repeats(claim, other, question) and self._adjoin(claim, other):
            return True
        supposed = not same_turn and _WOULD.search(other.sentence.text)
        return amount is not None and not supposed and self._support[other.turn - 1][amount] < Support.SHOWN

    def _adjoin(self, one: Claim, other: Claim) -> bool:
        """Nothing between the two changes the subject."""
        first, last = sorted((one.position, other.position))
        between = self.messages[one.turn - 1].sentences[first + 1 : last]
        words = contradiction.subject(one.rest)
        return all(
            sentence.text.endswith("?") or contradiction.subject(sentence.text) <= words
            for sentence in between
        )

    @cached_property
    def _support(self) -> list[dict[float, Support]]:
        return self._weighed(())

    def _weighed(self, answers: Iterable[float]) -> list[dict[float, Support]]:
        ledger, messages, weighed = Ledger(self._background, answers), iter(self.messages), []
        for item in self._transcript:
            if item["role"] == "user":
                ledger.hear(item["content"])
            elif item["role"] == "assistant":
                ledger.see([call.get("result") for call in calls_in([item])])
                weighed.append(ledger.weigh(next(messages).prose))
        return weighed

    def _sources(self, position: int) -> list[Shingles]:
        results = [call.get("result") for call in calls_in(self._transcript[: position + 1])]
        return [self._background.wording, *wording_of(results)]


def _answers(figure: Mention, fact: Fact) -> bool:
    return any(figure.gives(form) for form in fact.any_of if isinstance(form, Figure))
