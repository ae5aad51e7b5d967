"""What an agent had to go on: the tools' results, the customer's words and the domain's policies."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from pytest_statebench.scoring.dumps import Shingles, shingles
from pytest_statebench.scoring.figures import figures_in, unformatted

_NOT_MONEY = re.compile(
    r"(?:^|_)(?:count|rating|days?|minutes?|months?|hours?|years?|nights?|quantity|stops|bags|found|orders|id)$"
)
_RATE = re.compile(r"\$(0\.\d+)|(\d+(?:\.\d+)?) cents?\b")


@dataclass
class Numbers:
    """The numbers in some data, by what can be done with them."""

    amounts: set[float] = field(default_factory=set)
    counts: set[float] = field(default_factory=set)
    shares: set[float] = field(default_factory=set)
    """15% is 0.15."""
    rates: set[float] = field(default_factory=set)
    """What a point may be worth."""
    columns: dict[str, list[float]] = field(default_factory=dict)
    """The amounts of each field."""
    lines: dict[str, float] = field(default_factory=dict)
    """What each line of a cart or an order comes to, by its product."""

    def add(self, data: object) -> None:
        self.lines.update(_lines(data))
        for key, value in leaves(data):
            if isinstance(value, str):
                self._add_text(value)
            elif isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e15:
                self._add_number(key, abs(value))

    @property
    def discounts(self) -> set[float]:
        """What share of its order each discount is."""
        orders = zip(self.columns.get("discount_amount", ()), self.columns.get("subtotal", ()), strict=False)
        return {discount / subtotal for discount, subtotal in orders if subtotal}

    def _add_number(self, key: str, value: float) -> None:
        if _NOT_MONEY.search(key) or re.search("points(?!_(?:value|discount))", key):
            self.counts.add(value)
            return
        self.amounts.add(round(value / 100 if key.endswith("cents") else value, 2))
        self.columns.setdefault(key, []).append(value)
        if value < 1 or re.search("percent|pct|discount_value|rate$", key):
            self.shares.add(value if value < 1 else value / 100)

    def _add_text(self, text: str) -> None:
        for figure in figures_in(unformatted(text)):
            if "dollars" in figure.units:
                self.amounts.add(figure.value)
            if "count" in figure.units:
                self.counts.add(figure.value)
            if "percent" in figure.units:
                self.shares.add(figure.value / 100)
        if "$0." in text or "cent" in text:
            self.rates.update(float(dollars or float(cents) / 100) for dollars, cents in _RATE.findall(text))


class Background:
    """What an agent may know without looking it up, such as a domain's prompt and policies."""

    def __init__(self, *data: object) -> None:
        self._data = list(data)

    @cached_property
    def numbers(self) -> Numbers:
        numbers = Numbers()
        numbers.add(self._data)
        return numbers

    @cached_property
    def wording(self) -> Shingles:
        return frozenset().union(*wording_of(self._data))


NO_BACKGROUND = Background()


def wording_of(data: object) -> list[Shingles]:
    return [shingles(value) for _, value in leaves(data) if isinstance(value, str) and value.count(" ") > 2]


def _lines(data: object) -> Iterator[tuple[str, float]]:
    match data:
        case {
            "unit_price": int(price) | float(price),
            "quantity": int(quantity),
            "product_id": product,
            **rest,
        }:
            yield f"{product} {rest.get('variant_id')}", price * quantity
        case dict() | list():
            for value in data.values() if isinstance(data, dict) else data:
                yield from _lines(value)


def leaves(data: object, key: str = "") -> Iterator[tuple[str, object]]:
    """Each plain value within JSON data, with the name of its field."""
    if isinstance(data, dict):
        for name, value in data.items():
            yield from leaves(value, str(name))
    elif isinstance(data, list | tuple):
        for value in data:
            yield from leaves(value, key)
    else:
        yield key, data
