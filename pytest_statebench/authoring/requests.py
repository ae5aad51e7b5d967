"""Declaring the hard set's requests, finding a domain's, and combining them into scenarios."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from importlib import import_module
from itertools import cycle
from pkgutil import iter_modules
from random import Random
from typing import Protocol

from pytest_statebench.authoring.scenario import Scenario, declared_in, summary_of
from pytest_statebench.authoring.weave import Beats, Weave
from pytest_statebench.domains import find_world
from pytest_statebench.errors import BenchError
from pytest_statebench.records.transcript import Json

PACKAGE = "pytest_statebench.bundled.suites.hard"
MIN_ROWS = 30
OPENING_REQUESTS = (3, 2, 3, 2, 3, 1)
"""How many requests a task opens with, in turn. Each task also has one afterthought."""


class Desk(Protocol):
    """What the requests of one task share. Each domain's package has a class of this name."""

    def __init__(self, s: Weave) -> None:
        """Add the customer."""

    def finish(self) -> str:
        """Crowd the database, once the requests have added their records. Give the opening's last words."""


@dataclass(frozen=True)
class Request:
    name: str
    summary: str
    topic: str
    variants: tuple[Json, ...]
    write: Callable[..., Beats]
    late: bool
    subject: str


def request(
    topic: str, *variants: Json, late: bool = False, subject: str = ""
) -> Callable[[Callable[..., Beats]], Request]:
    """Declare the generator `function(story, desk, **variant)`, as `scenario` declares a function.

    A `late` request starts with `adds`. It is set up last, so it can depend on what the others come to.
    Requests that would contradict one another name the same `subject`, and no task gets two of them.
    """

    def declare(write: Callable[..., Beats]) -> Request:
        name, summary = write.__name__, summary_of(write, topic, variants)
        return Request(name, summary, topic, variants, write, late, subject or name)

    return declare


def hard_domains() -> list[str]:
    return [module.name for module in iter_modules(import_module(PACKAGE).__path__)]


def requests_of(domain: str) -> list[Request]:
    if domain not in hard_domains():
        raise BenchError(f"there are no hard tasks for {domain}, only for {', '.join(hard_domains())}")
    return declared_in(f"{PACKAGE}.{domain}", Request)


class Medley(Scenario):
    """A scenario made of requests. Its variant holds one of each request's, by the request's name."""

    def tell(self, domain: str, variant: Json, seed: str) -> Weave:
        story = Weave(find_world(domain), seed)
        self.write(story, **variant)
        return story


def medley(domain: str, requests: Sequence[Request]) -> Medley:
    def write(s: Weave, **variants: Json) -> None:
        desk: Desk = import_module(f"{PACKAGE}.{domain}").Desk(s)
        for one in requests:
            s.include(one.name, one.write(s, desk, **variants[one.name]))
        postscript = desk.finish()
        if s.rows < MIN_ROWS:
            raise BenchError(f"the desk of {domain} leaves {s.rows} rows, and a hard task needs {MIN_ROWS}")
        s.tell(postscript)

    name = "+".join(one.name for one in requests)
    summary = " ".join(f"({number}) {one.summary}" for number, one in enumerate(requests, start=1))
    return Medley(name, summary, requests[0].topic, "compound", (), write)


def deal_medleys(domain: str, random: Random) -> Iterator[tuple[Scenario, Json]]:
    """Without end. The least used requests go first, and each goes through its variants in turn."""
    requests = requests_of(domain)
    variants = {one.name: cycle(random.sample(one.variants, len(one.variants))) for one in requests}
    uses = dict.fromkeys(variants, 0)

    for size in cycle(OPENING_REQUESTS):
        chosen: list[Request] = []
        for late in [False] * size + [True]:
            taken = {one.subject for one in chosen}
            free = [one for one in requests if one.late == late and one.subject not in taken]
            if not free:
                raise BenchError(
                    f"{domain} needs {max(OPENING_REQUESTS)} opening requests and a late one that fit together"
                )
            # The slack lets any requests meet, where strict turns would keep some apart.
            chosen.append(min(free, key=lambda one: uses[one.name] + 3 * random.random()))
            uses[chosen[-1].name] += 1
        yield medley(domain, chosen), {one.name: next(variants[one.name]) for one in chosen}
