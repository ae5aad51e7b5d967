"""Finding figures and phrases in an agent's text, however it formats them."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

from pytest_statebench.records.script import Figure, Unit

_MONTH = (
    r"(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?|Sep(?:t|tember)?"
    r"|Oct(?:ober)?|Nov(?:ember)?|Dec(?:ember)?)\b"
)
_NOT_A_FIGURE = re.compile(
    "|".join(
        [
            r"\b\d{4}-\d\d-\d\d(?:T[\d:]+)?",
            r"(?<!\$)\b\d{1,2}/\d{1,2}(?:/\d{2,4})?\b",
            rf"\b{_MONTH}\.? \d{{1,2}}(?:-\d{{1,2}})?(?:st|nd|rd|th)?\b(?:,? 20\d\d\b)?",
            rf"(?<![$.,])\b\d{{1,2}} {_MONTH}(?:,? 20\d\d\b)?",
            r"\b\d{1,2}(?::\d\d)+",
            r"\b\d{1,2} ?(?i:[ap]\.?m)\b",
            r"\b\d{1,2}(?:st|nd|rd|th)\b",
            r"\b(?!USD)[A-Za-z]{1,12}[-_]?\d\w*(?:-\d+)*",  # an id
            r"#\d+",
            r"(?m:^ *\d{1,2}[.)] )",  # the number of an item in a list
        ]
    )
)
_WORDS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_FIGURE = re.compile(
    rf"""
    (?P<currency>\$\ ?|\bUSD\ ?)?
    (?<![\d.])(?P<number>(?:\d{{1,3}}(?:,\d{{3}})+(?!\d)|\d+)(?:\.\d+)?|\b(?:{"|".join(_WORDS)})\b)
    (?:[ -]?(?:(?P<dollars>dollars?\b|USD\b|bucks\b|\$(?!\ ?\d))|(?P<percent>%|per\ ?cent\b)))?
    """,
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)
_COUNTED = re.compile(
    r"(?: ?(?:to|or|-) ?\d+)?"  # "2 to 4 weeks"
    r"[ -]?(?:loyalty )?(?:x|day|business|week|month|year|hour|hr|minute|min|night|point|pt|item|unit|bag|stop"
    r"|star|review)s?\b",
    re.IGNORECASE,
)
# A number with no sign is money unless it counts something ("120 seats") or names something ("gate 120").
_NOUN_AFTER = re.compile(
    r"[ -]?(?!(?:a|after|all|altogether|and|as|at|back|because|before|better|but|by|cash|cheaper|comes?|credit"
    r"|difference|discount|due|each|extra|fare|fee|for|from|go|goes|goodwill|has|if|in|including|instead|is|left"
    r"|less|minus|more|net|now|of|off|on|once|or|out|over|overall|per|plus|rather|refund\w*|charge\w*|since|so"
    r"|store|than|that|to|today|together|total|under|was|when|which|will|with|worse|would)\b)[a-z]",
    re.IGNORECASE,
)
_NOUN_BEFORE = re.compile(
    r"\b(?:seat|gate|room|row|flight|size|number|no\.|option|step|quantity|qty|page|model|terminal|rated):? $",
    re.IGNORECASE,
)
_NO_CHARGE = re.compile(
    r"(?<!feel )(?<!-)(?<!gluten )\bfree\b|\bwaive|\bcomplimentary\b|\bfull(?:y)? refund|\bin full\b"
    r"|\b(?:costs?|pay(?:ing)?|owed?|charged?|get|lose|due|refunded)\b:? (?:you )?nothing\b(?! else)"
    r"|\bnothing (?:\w+ ){0,3}?(?:pay|paid|owe|due|charge|back|refund|extra|card|deduct|taken off)"
    r"|(?:\b(?:no|not|zero|without)|n't) (?:[\w-]+ ){0,4}(?:fee|charge|cost|penalt|deduct|pay|owe|differ)"
    r"|\b(?:fee|charge|cost)s?\b[^.\n]{0,30}(?:\bnone\b|(?:not|n't) apply)",
    re.IGNORECASE,
)
# "Not a free change fee" and "does not waive the fee" have the shape of "not any fee".
_STILL_CHARGED = re.compile(r"\b(?:free|waive\w*|the|true)\b.", re.IGNORECASE)
# Markdown's marks go, and typographic dashes, spaces and apostrophes become plain.
_PLAIN = str.maketrans("\u2010\u2011\u2013\u2212\u00a0\u202f\u2019\u201c\u201d", '----  \'""', "*`\\")


class Mention(NamedTuple):
    """A figure, and where it stands in a text."""

    value: float
    units: tuple[Unit, ...]
    """A bare number may be either of two."""
    start: int
    end: int

    @property
    def priced(self) -> bool:
        """It can only be money."""
        return self.units == ("dollars",)

    def gives(self, figure: Figure) -> bool:
        return figure.unit in self.units and self.value == round(figure.value, 2)


def unformatted(text: str) -> str:
    # An accent may be saved as a character of its own, which would end the word.
    return unicodedata.normalize("NFC", text).translate(_PLAIN)


def mentions(text: str, wanted: Figure | str) -> bool:
    """Whether it is there at all, whatever is said about it."""
    return bool(places(unformatted(text), wanted))


def places(text: str, wanted: Figure | str) -> list[tuple[int, int]]:
    """A phrase may be the start of a longer word. $0 may be put in words, such as "no fee"."""
    if isinstance(wanted, str):
        if _spaced(wanted) not in _spaced(text):
            return []
        # After a digit nothing may follow, or BK-12 would be found in BK-123.
        ending = r"(?![^\W_])" if wanted[-1].isdigit() else ""
        pattern = r"(?<![^\W_])" + r"[\W_]+".join(_spaced(wanted).split()) + ending
        return [found.span() for found in re.finditer(pattern, text.casefold())]
    spans = [(found.start, found.end) for found in figures_in(text) if found.gives(wanted)]
    if (wanted.value, wanted.unit) == (0, "dollars"):
        worded = _NO_CHARGE.finditer(text)
        spans += [found.span() for found in worded if not _is_still_charged(found[0])]
    return spans


@lru_cache(maxsize=4096)
def figures_in(text: str) -> tuple[Mention, ...]:
    """Those of an `unformatted` text, in order."""
    text = _NOT_A_FIGURE.sub(lambda found: ";" * len(found[0]), text)
    return tuple(
        Mention(_value(found["number"]), _units(found), *found.span()) for found in _FIGURE.finditer(text)
    )


def _value(number: str) -> float:
    return _WORDS.index(number.lower()) if number.isalpha() else round(float(number.replace(",", "")), 2)


def _units(found: re.Match[str]) -> tuple[Unit, ...]:
    if found["currency"] or found["dollars"]:
        return ("dollars",)
    if found["percent"]:
        return ("percent",)
    text, number, (start, end) = found.string, found["number"], found.span()
    has_cents = number[-3:-2] == "."
    named = _NOUN_AFTER.match(text, end) or _NOUN_BEFORE.search(text, max(0, start - 12), start)
    if number.isalpha() or _COUNTED.match(text, end) or (named and not has_cents):
        return ("count",)
    return ("count", "dollars")


def _is_still_charged(words: str) -> bool:
    return words.lower().startswith(("no ", "not ", "n't ")) and bool(
        _STILL_CHARGED.search(words) and not re.search(r"apply|incur", words)
    )


@lru_cache(maxsize=4096)
def _spaced(text: str) -> str:
    return " " + " ".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFC", text).casefold()))
