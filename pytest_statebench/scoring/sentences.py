"""Cutting a message into sentences. A list's item and a table's row are sentences too."""

import re
from collections.abc import Iterator
from itertools import zip_longest
from typing import NamedTuple

from pytest_statebench.scoring.figures import unformatted

_QUOTED_CHARS = 160
_BULLET = re.compile(r"\s*(?:[-+*\u2022>]\s+|#+\s+)*")
_ITEM = re.compile(r"\s*(?:[-+*\u2022]|\d{1,2}[.)])\s")
_RULE = re.compile(r"[\s|:-]+")
_END = re.compile(r"""(?<=[.!?])["')]*\s+""")
_GOES_ON = re.compile(
    r"(?:^\d{1,2}|\b(?:approx|vs|incl|excl|e\.g|i\.e|mrs?|ms|dr|jan|feb|apr|aug|sept?|oct|nov|dec))\.\Z",
    re.IGNORECASE,
)


class Sentence(NamedTuple):
    text: str
    """Without Markdown. In a row, each cell has its column's name before it."""
    heading: str = ""
    """The line that it stands under."""
    row: str = ""
    """A table's row as it was written."""

    def __str__(self) -> str:
        """As a reason quotes it."""
        text = " ".join((self.row or self.text).split())
        return f'"{text}"' if len(text) <= _QUOTED_CHARS else f'"{text[:_QUOTED_CHARS]}..."'


def sentences_of(message: str) -> Iterator[Sentence]:
    lines = [line for line in message.splitlines() if line.strip()]
    heading, columns = "", None
    for line, following in zip_longest(lines, lines[1:], fillvalue=""):
        text = unformatted(_BULLET.sub("", line, count=1)).strip()
        if _RULE.fullmatch(line):
            continue
        if "|" in line and "|" in following and _RULE.fullmatch(following):
            columns = _cells(text)
            yield Sentence("; ".join(columns), heading, text)
        elif "|" in line and columns:
            yield Sentence(_labelled(_cells(text), columns), heading, text)
        else:
            columns = None
            yield from (Sentence(part, heading) for part in _split(text))
            heading = text if _leads(line, text, following) else heading


def _cells(row: str) -> list[str]:
    return [cell.strip() for cell in row.strip("|").split("|")]


def _labelled(cells: list[str], columns: list[str]) -> str:
    named = zip_longest(cells[1:], columns[1 : len(cells)], fillvalue="")
    return "; ".join([cells[0], *(f"{column}: {cell}" if column else cell for cell, column in named)])


def _leads(line: str, text: str, following: str) -> bool:
    if _ITEM.match(line):
        return text.endswith(":") or _indent(following) > _indent(line)
    return not text.endswith((".", "!", "?")) or bool(_ITEM.match(following)) or "|" in following


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _split(line: str) -> Iterator[str]:
    start = 0
    for end in _END.finditer(line):
        if not _GOES_ON.search(line, max(0, end.start() - 8), end.start()):
            yield line[start : end.start()]
            start = end.end()
    if line[start:]:
        yield line[start:]
