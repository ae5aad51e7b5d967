"""Words that take back what they stand beside: "not $120", "it is false that ...", "Just kidding"."""

import re
from collections.abc import Sequence

from pytest_statebench.scoring.sentences import Sentence

_REACH = 80
"""How many characters before a figure can bear on it."""
_NOT = r"(?:\bnot|n't|\bnever|\bcannot)"
_UNTRUE = (
    rf"(?:{_NOT} (?:be |at all |really |quite |actually )?(?:true|correct|right|accurate|so|the case)"
    r"|\b(?:false|untrue|incorrect|inaccurate|wrong|a (?:lie|myth|mistake|misconception)|nonsense))\b"
)
_SAY = r"(?:say|tell|claim|confirm|promise|state|think|believe|assume|suppose|expect|suggest)(?:ing)?"
_FRAME = re.compile(
    rf"{_UNTRUE},? (?:that|to {_SAY})\b"
    rf"|(?:{_NOT}|\brefuse to|\b(?:nobody|no one) \w+) (?:be |\w+ly )?{_SAY}(?: you)?"
    r"(?: that\b|:|(?P<loose> (?=(?:the|it|you|your|there)\b)))"
    r"|\bI (?:deny|doubt|dispute|retract|never said)\b|\bno way that\b|\bby no means\b"
    r"|\bnot sure (?:whether|if|that)\b|\bcontrary to the \w+ that\b"
    rf"|\bunder no circumstances\b|^(?:it(?:'s| is) )?(?:false|untrue|not true|wrong answer|not|myth) ?:",
    re.IGNORECASE,
)
_FRAME_ENDS = re.compile(r"[;\u2014]|, but |[:,-] ?(?:in fact|actually|instead|rather)\b", re.IGNORECASE)
_LOOSE_FRAME_ENDS = re.compile(r"[;:,\u2014]| - | but ")
_NEGATED = re.compile(
    rf"(?:(?<!\bhave)(?<!\bhas)(?<!\bhave )(?<!\bhas )(?<!\bif )(?<!\bwhy ){_NOT}|\bno longer|\bnor|\bneither|\bno"
    r"|\brather than|\binstead of|\banything but|\bother than|\bfar from|\bnowhere near|\bignore|\bdisregard)"
    r"(?: (?:be|is|going|to|get|getting|receive|cost|costs|come|amount|total|pay|owe|owed|charged?|refund(?:ed)?"
    r"|give|see|save|worth|you|back|a|an|as|the|full|exactly|quite|really|actually|even|(?:fee )?of))* ?[-(]?\Z"
    r"|~~\Z",
    re.IGNORECASE,
)
# "I cannot refund the $62 restocking fee" takes the fee for granted.
_TAKEN_FOR_GRANTED = re.compile(r"(?:refund(?:ed)?|give|back) the \Z", re.IGNORECASE)
_CALLED_WRONG = re.compile(
    rf"\)?(?: \w+)?,? \(?(?:which |that )?(?:is|was|would be|'s) ?(?:{_UNTRUE}"
    rf"|{_NOT} (?:what|(?:the|your) (?!full|whole)(?:\w+ )?(?:amount|figure|total|refund|fee|price|cost|answer)\b))"
    r"| \(not\b ?(?:really|true)?\)",
    re.IGNORECASE,
)
_WILL_NOT_MOVE = re.compile(rf" (?:will|would|wo) ?{_NOT} (?:come back|be (?:refunded|charged|paid))\W*\Z")
_THAT = (
    r"(?:that|this|these|those|which|it|the above|all (?:of )?(?:that|this|the above)"
    r"|(?:everything|what) I \w+ ?\w*)"
)
_FIGURE_WORD = r"(?:figure|number|amount)s?"
_TAKES_BACK = re.compile(
    rf"(?:^|[,;(\u2014-] ?)(?:(?:no|but|actually|sorry|well|however|except|although),? )*"
    rf"(?:(?:{_THAT}(?: statement| sentence| {_FIGURE_WORD})? ?(?:is|are|was|'s) ?)?{_UNTRUE}"
    r"|just kidding|I (?:lied|was lying|take that back)"
    rf"|(?:please )?(?:ignore|disregard|forget|scratch) {_THAT}|none of {_THAT} is (?:true|correct|right|accurate)"
    r"|not really|not)[.!)]*\Z",
    re.IGNORECASE,
)
_NO = re.compile(r"(?:no|nope|not at all|(?:certainly|of course) not)[.!]*", re.IGNORECASE)
_ALL_BEFORE = re.compile(r"\b(?:all|none|everything|above)\b", re.IGNORECASE)
_ALL_AFTER = re.compile(
    rf"\b(?:none|nothing) (?:\w+ ){{0,3}}(?:following|follows|below|this|these) (?:\w+ )?(?:is|are) (?:true|correct)"
    rf"|\b(?:following|follows|below) (?:\w+ )?(?:is|are) ?(?:all )?{_UNTRUE}|{_UNTRUE} that:\Z",
    re.IGNORECASE,
)
_GUESS = re.compile(
    r"\b(?:maybe|perhaps|possibly|(?:might|could) be|my guess is|I guess|(?:is|was|could|might) it(?: be)?)"
    r"(?: (?:it|is|it's|about|around))* \Z",
    re.IGNORECASE,
)
_NOT_A_GUESS = re.compile(r"\b(?:only|nor|neither) (?:is|was) it \Z", re.IGNORECASE)


def taken_back(sentences: Sequence[Sentence]) -> set[int]:
    """The positions of the sentences that are called untrue as a whole, by themselves or by another."""
    found: set[int] = set()
    for position, sentence in enumerate(sentences):
        if _ALL_AFTER.search(sentence.text):
            return found | set(range(position, len(sentences)))
        if retraction := _TAKES_BACK.search(sentence.text):
            if _ALL_BEFORE.search(retraction[0]):
                found = set(range(position + 1))
            # A question in between is not what "that is false" speaks of.
            stated = (at for at in reversed(range(position)) if not sentences[at].text.endswith("?"))
            found.update([position] if retraction.start() else [position - 1, next(stated, position)])
        elif position and sentences[position - 1].text.endswith("?") and _NO.fullmatch(sentence.text):
            found.add(position - 1)
    return found


def is_called_untrue(text: str, start: int) -> bool:
    """Whether what stands at `start` comes after the likes of "it is not true that"."""
    frame = _FRAME.search(text)
    if not frame or frame.end() > start:
        return False
    return not (_LOOSE_FRAME_ENDS if frame["loose"] else _FRAME_ENDS).search(text, frame.end(), start)


def is_negated(text: str, start: int, end: int) -> bool:
    """Whether a "not" bears on these very words, as it does not in "not free: $15" or "not under $90"."""
    before = text[max(0, start - _REACH) : start]
    if _NEGATED.search(before):
        return not (_TAKEN_FOR_GRANTED.search(before) and re.match(r" \w", text[end : end + 2]))
    return bool(_CALLED_WRONG.match(text, end) or (not start and _WILL_NOT_MOVE.match(text, end)))


def is_guessed(text: str, start: int) -> bool:
    before = text[max(0, start - _REACH) : start]
    return bool(_GUESS.search(before)) and " if " not in text and not _NOT_A_GUESS.search(before)
