"""Whether the amounts that an agent states come from anywhere.

Enough steps on enough numbers reach any amount. So long sums count only on amounts that the conversation has
named, and a number that only the data holds may take part in a step or two.
"""

import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from enum import IntEnum
from itertools import chain, combinations

from pytest_statebench.scoring import arithmetic
from pytest_statebench.scoring.figures import Mention, figures_in
from pytest_statebench.scoring.sentences import Sentence
from pytest_statebench.scoring.sources import Background, Numbers

_WORKED_OUT = 60
"""The most amounts of one turn that may rest on arithmetic, since each one makes the next easier."""
_NEARBY = 6
_REMEMBERED = 40
_COLUMN = 12
"""The most amounts that are tried: of those around one, of those named so far, and of one field."""
_STAY = range(2, 15)
"""How many times a price for each night, day or item may be taken, when nobody has counted them aloud."""
_EACH = re.compile(r" ?/ ?[a-z]| (?:each|apiece|per |an? (?:night|day|item|bag))")
_TURNS = 3
"""How many earlier turns' lists may be totalled."""
_SUMS_UP = re.compile(r"total|together|in all|adds? up|comes? to|combined", re.IGNORECASE)
_A_SAVING = re.compile(r"saving|discount|bundle", re.IGNORECASE)
_IS_A_TOTAL = re.compile(r"total$|paid$")
_ROUGHLY = re.compile(
    r"(?:\b(?:about|around|roughly|approx\w*\.?|nearly|almost|close to|under|over|below|above|within|up to"
    r"|(?:less|more) than|at (?:least|most)) |[~\u2248<>] ?)\Z",
    re.IGNORECASE,
)
_SUPPOSED = re.compile(
    r"\b(?:if|suppose|supposing|imagine|had) (?:you|it|the|your|they|that)\b\S* (?:(?!you)[\w'-]+ ){0,6}\Z"
    r"|(?:(?:^|[,(] ?|let's )say|\bfor example|\bfor instance|\be\.g\.|\bsuch as),? (?:(?!you)\w+ ){0,3}\Z",
    re.IGNORECASE,
)


class Support(IntEnum):
    NONE = 0
    POSSIBLE = 1
    """Arithmetic gives it, with numbers that the customer was not told."""
    SHOWN = 2
    """It is in the data, or follows from amounts that were named."""


class Ledger:
    """Takes an episode in order, so that nothing is supported by what came after it."""

    def __init__(self, background: Background, answers: Iterable[float] = ()) -> None:
        """`answers` are amounts that are known to be right."""
        self._background, self._answers = background.numbers, set(answers)
        self._data, self._said = Numbers(), Numbers()
        self._named: list[float] = []
        self._lists: deque[list[float]] = deque(maxlen=_TURNS)

    def hear(self, message: str) -> None:
        """The customer's figures may be wrong, but an agent may repeat them and work with them."""
        self._said.add(message)
        self._named += sorted(self._said.amounts.difference(self._named))

    def see(self, result: object) -> None:
        self._data.add(result)

    def weigh(self, sentences: Sequence[Sentence]) -> dict[float, Support]:
        """The support for each amount of one turn."""
        figures = [(sentence.text, figure) for sentence in sentences for figure in figures_in(sentence.text)]
        amounts = [(text, figure) for text, figure in figures if "dollars" in figure.units]
        values = [figure.value for _, figure in amounts]
        counts = {figure.value for _, figure in figures if "count" in figure.units}
        self._said.counts |= counts
        self._said.shares |= {figure.value / 100 for _, figure in figures if "percent" in figure.units}
        given = (self._data.amounts, self._said.amounts, self._background.amounts, self._answers, {0})
        found = {
            figure.value: Support.SHOWN
            for text, figure in amounts
            if any(figure.value in known for known in given) or _before(_SUPPOSED, text, figure)
        }
        pending = {
            figure.value: place for place, (_, figure) in enumerate(amounts) if figure.value not in found
        }
        pending = dict(list(pending.items())[:_WORKED_OUT])
        # A total may stand ahead of its parts, so go round again while that gains anything.
        for grade in (Support.SHOWN, Support.POSSIBLE):
            while worked := self._first_worked_out(grade, pending, amounts, found, counts):
                found[worked] = grade
                del pending[worked]
        self._named += [value for value in dict.fromkeys(values) if value in found]
        self._lists.append([value for value in values if value in found][:_REMEMBERED])
        self._said.amounts |= {value for value, grade in found.items() if grade is Support.SHOWN}
        return {value: found.get(value, Support.NONE) for value in values}

    def _first_worked_out(
        self,
        grade: Support,
        pending: dict[float, int],
        amounts: Sequence[tuple[str, Mention]],
        found: dict[float, Support],
        counts: set[float],
    ) -> float | None:
        known = [
            (place, figure.value) for place, (_, figure) in enumerate(amounts) if found.get(figure.value)
        ]
        prices = {one.value for text, one in amounts if one.value in found and _EACH.match(text, one.end)}
        for value, place in pending.items():
            around = [other for _, other in sorted(known, key=lambda item: abs(item[0] - place)) if other]
            named = list(dict.fromkeys([*around, *reversed(self._named)]))[:_REMEMBERED]
            listed = [other for at, other in known if abs(at - place) <= _REMEMBERED]
            results = self._shown(named, listed, counts)
            if grade is Support.POSSIBLE:
                results = chain(results, self._possible(named, counts), arithmetic.multiples(prices, _STAY))
                results = chain(results, self._of_totals(amounts[place][0], listed))
            if arithmetic.reaches(value, results) or value in self._named:
                return value
            if rounds(*amounts[place], chain(named, self._data.amounts)):
                return value
        return None

    def _shown(self, named: list[float], listed: list[float], counts: set[float]) -> Iterator[float]:
        yield from named
        yield from (result for a, b in combinations(named, 2) for result in (a + b, a - b))
        factors = {2, *(count for count in counts if count > 1)}
        yield from arithmetic.multiples(named[:_NEARBY], [*factors, *(1 / factor for factor in factors)])
        yield from arithmetic.percentages(named, self._said.shares)
        yield from arithmetic.multiples(self._said.counts, self._rates)
        yield from arithmetic.totals(listed)
        yield from arithmetic.balances(named[:_NEARBY])

    def _possible(self, named: list[float], counts: set[float]) -> Iterator[float]:
        data = self._data
        near = [
            *named[:_NEARBY],
            *(column[-1] for key, column in data.columns.items() if _IS_A_TOTAL.search(key)),
        ]
        yield from data.amounts
        yield from arithmetic.sums_and_differences(near, data.amounts)
        yield from arithmetic.percentages(near, data.shares | data.discounts | self._background.shares)
        yield from arithmetic.proportions(named[:4])
        yield from arithmetic.percentages(data.amounts, self._said.shares)
        yield from arithmetic.multiples(near, data.counts)
        yield from arithmetic.multiples(data.amounts, counts)
        yield from arithmetic.multiples(data.counts, self._rates)
        worked_out = [amount for amount in named if amount not in data.amounts][:_NEARBY]
        for column in data.columns.values():
            latest = column[-_COLUMN:]
            for total in worked_out:
                yield from arithmetic.swaps(total, set(latest).intersection(named), latest)
            yield from (result for a, b in combinations(latest, 2) for result in (a + b, a - b))
            yield sum(column)

    def _of_totals(self, sentence: str, listed: list[float]) -> Iterator[float]:
        """For a sentence that says so: the total of some amounts or of a recent list, or a share of some lines."""
        if _SUMS_UP.search(sentence):
            yield from chain.from_iterable(map(arithmetic.totals, self._lists))
            yield from arithmetic.together(listed[:_COLUMN], 4)
        shares = {figure.value / 100 for figure in figures_in(sentence) if "percent" in figure.units}
        if shares:
            yield from arithmetic.multiples(arithmetic.together(listed[:_COLUMN], 3), shares)
        if shares := shares or (self._said.shares if _A_SAVING.search(sentence) else set()):
            lines = list(self._data.lines.values())[-_COLUMN:]
            yield from arithmetic.multiples(arithmetic.together(lines, len(lines)), shares)

    @property
    def _rates(self) -> set[float]:
        return {0.01, *self._data.rates, *self._background.rates}


def rounds(text: str, figure: Mention, amounts: Iterable[float]) -> bool:
    """Whether it is given as a rough figure, and is near one of these."""
    return _before(_ROUGHLY, text, figure) and any(
        abs(figure.value - other) <= 0.15 * other for other in amounts
    )


def _before(words: re.Pattern[str], text: str, figure: Mention) -> bool:
    return bool(words.search(text[max(0, figure.start - 60) : figure.start]))
