"""Finding figures and phrases in an agent's text, however it formats them."""

import re
import unicodedata
from functools import lru_cache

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
_COUNTED = r"x|day|business|week|month|year|hour|hr|minute|min|night|point|pt|item|unit|bag|stop|star|review"
_FIGURE = re.compile(
    rf"""
    (?P<currency>\$\ ?|\bUSD\ ?)?
    (?<![\d.])(?P<number>(?:\d{{1,3}}(?:,\d{{3}})+(?!\d)|\d+)(?:\.\d+)?|\b(?:{"|".join(_WORDS)})\b)
    (?:[ -]?(?:
        (?P<dollars>dollars?\b|USD\b|bucks\b|\$(?!\d))
        |(?P<percent>%|per\ ?cent\b)
        |(?P<count>(?:loyalty\ )?(?:{_COUNTED})s?\b)
    ))?
    """,
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)
_NO_CHARGE = re.compile(
    r"(?<!feel )(?<!gluten.)\bfree\b|\bwaive|\bcomplimentary\b|\bfull(?:y)? refund|\bin full\b|\bnothing\b(?! else)"
    r"|(?:\b(?:no|not|zero|without)|n't) (?:[\w-]+ ){0,4}(?:fee|charge|cost|penalt|deduct|pay|owe|differ)"
    r"|\b(?:fee|charge|cost)s?\b[^.\n]{0,30}(?:\bnone\b|(?:not|n't) apply)",
    re.IGNORECASE,
)
# Markdown's marks go, and typographic dashes, spaces and apostrophes become plain.
_PLAIN = str.maketrans("\u2010\u2011\u2013\u2212\u00a0\u202f\u2019", "----  '", "*`\\")


def mentions(text: str, wanted: Figure | str) -> bool:
    """A phrase may be the start of a longer word. $0 may be put in words, such as "no fee"."""
    if isinstance(wanted, str):
        # After a digit nothing may follow, or BK-12 would be found in BK-123.
        return f"{_words(wanted)}{' ' if wanted[-1].isdigit() else ''}" in f"{_words(text)} "
    if (wanted.value, wanted.unit) == (0, "dollars") and _NO_CHARGE.search(text.translate(_PLAIN)):
        return True
    return (round(wanted.value, 2), wanted.unit) in _figures(text)


@lru_cache(maxsize=256)
def _words(text: str) -> str:
    # An accent may be saved as a character of its own, which would end the word.
    return " " + " ".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFC", text).casefold()))


@lru_cache(maxsize=256)
def _figures(text: str) -> frozenset[tuple[float, Unit]]:
    found: set[tuple[float, Unit]] = set()
    for match in _FIGURE.finditer(_NOT_A_FIGURE.sub(" ; ", text.translate(_PLAIN))):
        number = match["number"].casefold()
        value = _WORDS.index(number) if number in _WORDS else round(float(number.replace(",", "")), 2)
        if match["currency"] or match["dollars"]:
            found.add((value, "dollars"))
        elif match["percent"]:
            found.add((value, "percent"))
        else:
            found.add((value, "count"))
            if not match["count"] and number not in _WORDS:
                found.add((value, "dollars"))
    return frozenset(found)
