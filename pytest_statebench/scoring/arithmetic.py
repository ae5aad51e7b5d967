"""The amounts that plain arithmetic makes of others. Each function is one kind of step."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import accumulate, combinations, permutations, product
from math import ceil, floor

_TERMS = 4
_COLUMNS = 4


def reaches(value: float, results: Iterable[float]) -> bool:
    """Whether it is one of them, to the cent, or rounded either way to a whole dollar."""
    sizes = (round(abs(result), 3) for result in results if abs(abs(result) - value) < 1)
    return any(abs(size - value) < 0.01 or value in (floor(size), ceil(size)) for size in sizes)


def sums_and_differences(firsts: Iterable[float], seconds: Collection[float]) -> Iterator[float]:
    for first in firsts:
        for second in seconds:
            yield first + second
            yield first - second


def multiples(amounts: Iterable[float], factors: Iterable[float]) -> Iterator[float]:
    return (amount * factor for amount, factor in product(amounts, factors))


def percentages(amounts: Iterable[float], shares: Iterable[float]) -> Iterator[float]:
    """The share itself, and what is left without it."""
    return multiples(amounts, [factor for share in shares for factor in (share, 1 - share)])


def proportions(amounts: Sequence[float]) -> Iterator[float]:
    """One of them, in the ratio of a smaller to a larger of the others."""
    return (amount * part / whole for amount, part, whole in permutations(amounts, 3) if 0 < part < whole)


def swaps(total: float, parts: Iterable[float], alternatives: Collection[float]) -> Iterator[float]:
    """The total with one of its parts replaced."""
    return (total - part + other for part in parts if part < total for other in alternatives)


def together(amounts: Sequence[float], most: int) -> Iterator[float]:
    """The sums of any few of them."""
    return (sum(few) for size in range(1, most + 1) for few in combinations(amounts, size))


def balances(amounts: Sequence[float]) -> Iterator[float]:
    """Three or four of them, each added or taken away."""
    for size in range(3, _TERMS + 1):
        for first, *others in combinations(amounts, size):
            yield from (first + sum(signed) for signed in product(*((other, -other) for other in others)))


def totals(amounts: Sequence[float]) -> Iterator[float]:
    """Of any stretch of a list or of a table's column: its sum, and its first less the rest."""
    for start, step in product(range(len(amounts)), range(1, _COLUMNS + 1)):
        for total in accumulate(amounts[start::step]):
            yield total
            if step == 1:
                yield 2 * amounts[start] - total
