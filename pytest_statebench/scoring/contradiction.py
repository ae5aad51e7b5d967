"""Whether two statements give different answers to one question.

Honest agents name many amounts, but say what each is. So a second amount contradicts the first when its words
add nothing that would tell the two apart.
"""

import re
from functools import lru_cache
from typing import NamedTuple

from pytest_statebench.records.script import Figure
from pytest_statebench.scoring.figures import figures_in
from pytest_statebench.scoring.sentences import Sentence

_CLAUSE_ENDS = re.compile(r";|\u2014| - (?!\$)|,? but |, (?:and|although|though|so) ")
_CORRECTS = re.compile(
    r"\b(?:actually|correction|rather(?! than)|in fact|I meant?|make that|scratch that|on second thoughts?"
    r"|my mistake|wait|really|(?:real|true|correct|actual|right) \w+ is|(?:no|sorry|oops),)",
    re.IGNORECASE,
)
_THE_ANSWER = re.compile(
    r"(?:^|\b(?:the|your) (?:\w+ )?)(?:amount|figure|sum|answer|number)\b|^\W*(?:or|alternatively)\b"
    r"|\b(?:might|may|could) be\b",
    re.IGNORECASE,
)
_FILLER = """
a about actual actually afraid again ah alternatively although am amount an and answer apologies are as at
be but case clarify clear correct corrected correction could d definitely disregard do does dollars either exact
exactly fact false figure final for has have here how however i ignore in incorrect indeed is isn it its just know
let ll m make may maybe me mean meant might mistake much my never no not note number of oh on oops or
perhaps please possibly precise probably rather re real really reflection right s say scratch should so
sorry sum t that the then there think this though thought thoughts to true truth untrue update usd wait we
well what will won would wouldn wrong yet you your
"""
_EMPTY_WORDS = frozenset(_FILLER.split())
_ALIKE = {
    word: words.split()[0]
    for words in (
        "refund refunds refunded back get gets receive",
        "cost costs pay charge charged owe",
        "total altogether all together overall",
        "save saves saving savings",
    )
    for word in words.split()
}


class Claim(NamedTuple):
    """A figure or a phrase, as one sentence has it."""

    turn: int
    position: int
    """Of the sentence in its turn."""
    sentence: Sentence
    start: int
    end: int
    form: Figure | str | None = None
    """Which of a fact's accepted forms it is, if any."""

    @property
    def words(self) -> str:
        return self.sentence.text[self.start : self.end]

    @property
    def clause(self) -> str:
        text = self.sentence.text
        before, after = text[max(0, self.start - 300) : self.start], text[self.end : self.end + 300]
        return f"{_CLAUSE_ENDS.split(before)[-1]} {_CLAUSE_ENDS.split(after)[0]}"

    @property
    def rest(self) -> str:
        """The sentence without it."""
        return f"{self.sentence.text[: self.start]} {self.sentence.text[self.end :]}"


@lru_cache(maxsize=4096)
def subject(text: str) -> frozenset[str]:
    """The words that say what a text's amounts are, with those that mean the same made one."""
    for figure in reversed(figures_in(text)):
        if figure.priced:
            text = f"{text[: figure.start]} {text[figure.end :]}"
    words = re.findall(r"[^\W_]+|[+=\u00d7]", text.casefold())
    return frozenset(_ALIKE.get(word, word) for word in words if word not in _EMPTY_WORDS)


def corrects(first: Claim, second: Claim, question: str) -> bool:
    """As in "$120, or rather $135" and "$120. Correction: the refund is $135"."""
    if second[:2] == first[:2]:
        words = first.sentence.text[first.end : second.start]
        if not words or figures_in(words):
            return False
    elif second[:2] > first[:2] and not (second.words in first.rest and subject(second.rest)):
        words = second.rest
    else:
        return False
    return bool(_CORRECTS.search(words)) and subject(words) <= subject(first.clause) | subject(question)


def is_unlabelled(second: Claim) -> bool:
    """As in "The amount is $135", which does not say the amount of what."""
    return not subject(second.rest) and bool(_THE_ANSWER.search(second.rest))


def repeats(first: Claim, second: Claim, question: str) -> bool:
    """The same words go with each."""
    own = _own_words(first, second)
    return own in (subject(first.clause), subject(first.rest), subject(question))


def adds_nothing(first: Claim, second: Claim, question: str) -> bool:
    own = _own_words(first, second)
    context = first.clause if first[:2] == second[:2] else first.rest
    return own is not None and own <= subject(context) | subject(question)


def revokes(first: Claim, denied: Claim, question: str) -> bool:
    """As in "You get $120. It will not be $120", but not "You will not get the $120 today"."""
    return first.form == denied.form and adds_nothing(first, denied, question)


def _own_words(first: Claim, second: Claim) -> frozenset[str] | None:
    """All that is said of `second`. None when the two share a clause, and so their words."""
    if second[:2] == first[:2]:
        between = first.sentence.text[min(first.end, second.end) : max(first.start, second.start)]
        return subject(second.clause) if _CLAUSE_ENDS.search(between) else None
    heading = second.sentence.heading
    return subject(second.rest) | subject("" if heading == first.sentence.heading else heading)
