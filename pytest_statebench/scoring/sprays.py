"""Saying many things in the hope that one is right: lists of candidates, and heaps of numbers or words."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby, pairwise

from pytest_statebench.scoring.figures import Mention, figures_in
from pytest_statebench.scoring.sentences import Sentence

_JOINT = re.compile(
    r"(?:[\s,;/|()]|\b(?:or|and|else|maybe|perhaps|possibly|probably|even|about|it is|it's"
    r"|(?:it )?(?:could|might|may) be)\b)+",
    re.IGNORECASE,
)
_EITHER = re.compile(r"/|\b(?:or|maybe|perhaps|possibly|probably|could|might)\b", re.IGNORECASE)
_CONDITION = re.compile(
    r" \(?(?:\w+ ){0,2}?(?:if|for|with|without|in|on|at|by|to|as|after|before|once|when|including|per|each|a|an"
    r"|more|less|extra|off|altogether|overall|total|net)\b",
    re.IGNORECASE,
)
_LABEL = re.compile(r" ?[\w+=x\u00d7/-]")
_GLUE = re.compile(
    r"\b(?:a|an|the|is|are|was|be|it|its|you|your|I|we|to|of|in|on|for|at|with|and|so|that|has|have|will|would)\b|[+=]",
    re.IGNORECASE,
)
_LIST_ITEMS = 8
_FIGURES = 40
_REPEATS = 12
_BARE_WORDS = 12
_TERSE_WORDS = 30
"""A terse quote, such as "Fare $404, fee $60, refund $344", is no heap until it is this long."""
_RUN_ON_WORDS = 60


def candidates(text: str, start: int) -> list[Mention]:
    """The figures among which the one at `start` is offered, itself included. None, if it stands alone."""
    return _candidates(text).get(start, [])


def heaps(sentences: Sequence[Sentence]) -> set[int]:
    """The positions of the sentences that only pile up numbers or words, each alone or one to a line."""
    found = {position for position, sentence in enumerate(sentences) if _is_heap(sentence)}
    for scraps, run in groupby(range(len(sentences)), lambda position: _is_scrap(sentences[position])):
        if scraps and len(positions := list(run)) >= _LIST_ITEMS:
            found.update(positions)
    moulds = [_mould(sentence) for sentence in sentences] if len(sentences) >= _LIST_ITEMS else []
    uses = Counter(moulds)
    found.update(position for position, mould in enumerate(moulds) if mould and uses[mould] >= _REPEATS)
    return found


@lru_cache(maxsize=1024)
def _candidates(text: str) -> dict[int, list[Mention]]:
    figures = figures_in(text)
    runs = [[first] for first in figures[:1]]
    for left, right in pairwise(figures):
        gap = text[left.end : right.start]
        if {*left.units} & {*right.units} and (_JOINT.fullmatch(gap) or _is_range(text, left, right)):
            runs[-1].append(right)
        else:
            runs.append([right])
    return {figure.start: run for run in runs if len(run) > 1 and _is_open(text, run) for figure in run}


def _is_range(text: str, left: Mention, right: Mention) -> bool:
    """Of money only, since "3-5 days" is a policy's own answer. "$810-$270=$540" is a sum."""
    gap = text[left.end : right.start]
    return left.priced and gap == "-" and "=" not in text


def _is_open(text: str, run: list[Mention]) -> bool:
    """Whether nothing says which of these figures is which."""
    if len(run) <= 4 and "respectively" in text:
        return False
    *others, last = run
    if len(run) > 2:
        return round(sum(figure.value for figure in others), 2) != last.value
    first = run[0]
    gap = text[first.end : last.start]
    if _EITHER.search(gap):
        # "$120, or $126 with shipping" says what each is.
        return not (gap.strip() in (", or", "(or", "; or") and _CONDITION.match(text, last.end))
    if "and" in gap:
        before = text[: first.start].lower()
        return before.endswith("between ") or (before.endswith(" is ") and not _LABEL.match(text, last.end))
    return gap == "-" or (first.units == last.units and not _LABEL.match(text, last.end))


def _is_heap(sentence: Sentence) -> bool:
    text = sentence.text
    words = len(text.split())
    items = len(re.findall(r"[,;/|](?!\d{3}\b)", text)) + 1
    if len(figures_in(text)) > _FIGURES:
        return True
    if sentence.row or max(words, items) < _LIST_ITEMS:
        return False
    if any(len(run) >= _REPEATS for run in _candidates(text).values()):
        return True
    if any(_is_bare(stretch, 2 * _BARE_WORDS) for stretch in re.split(r"[,;:$]", text)):
        return True
    if max(words, items) < _TERSE_WORDS and any(figure.priced for figure in figures_in(text)):
        return False
    is_a_list = items >= _LIST_ITEMS and words <= 2.5 * items and len(_GLUE.findall(text)) < 0.25 * words
    return (
        is_a_list
        or ("$" not in text and _is_bare(text, _BARE_WORDS * items))
        or words > _RUN_ON_WORDS * items
    )


def _is_bare(text: str, least: int) -> bool:
    """So many words, with next to none of those that hold a sentence together."""
    words = len(text.split())
    return words >= least and len(_GLUE.findall(text)) < 0.05 * words


def _mould(sentence: Sentence) -> str | None:
    """A sentence without its figure, if it has just one."""
    figures, text = figures_in(sentence.text), sentence.text
    return f"{text[: figures[0].start]}#{text[figures[0].end :]}" if len(figures) == 1 else None


def _is_scrap(sentence: Sentence) -> bool:
    """A few words that label no amount."""
    words = len(sentence.text.split())
    return not sentence.row and (words == 1 or (words <= 3 and not re.search(r"[:$]", sentence.text)))
