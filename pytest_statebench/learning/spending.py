"""What learning costs. Each request is written down as it is made, so that a crash forgets none."""

import json
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pytest_statebench.clients.base import BaseLLMClient
from pytest_statebench.clients.llm import ModelClient
from pytest_statebench.clients.meter import Meter
from pytest_statebench.errors import InfrastructureError
from pytest_statebench.files import read_text
from pytest_statebench.records.learned import LearningCost
from pytest_statebench.records.usage import ModelCall
from pytest_statebench.results.prices import Prices

LEDGER = "spend.jsonl"


class OverBudget(BaseException):
    """Unwinds `build_learnings`, whose `except Exception` cannot swallow it."""


class Ledger(Meter):
    """The meter of one artifact, over every attempt at it. Any thread may use it."""

    def __init__(self, folder: Path, prices: Prices | None = None, budget: float | None = None) -> None:
        """`budget` is what this artifact may cost in all."""
        super().__init__()
        self.refusal: str | None = None
        """Why a request was not sent."""
        self.failures = 0
        """Requests of this attempt that met with an outage."""
        self._path, self._prices, self._budget = (folder / LEDGER).absolute(), prices or Prices(), budget
        self._lock, self._totals, self._unpriced = threading.Lock(), Counter[str](), False
        for line in read_text(self._path).splitlines() if self._path.exists() else ():
            with suppress(ValueError):  # A kill may have torn a line.
                self._totals.update(json.loads(line))

    @property
    def cost(self) -> LearningCost:
        """A request that began and never ended may have been paid for."""
        with self._lock:
            totals = self._totals
            unknown = totals["unpriced"] + totals["began"] - totals["ended"]
            return LearningCost(usd=totals["usd"], calls=totals["calls"], unknown=unknown)

    def attach(self, client: BaseLLMClient) -> None:
        """Count a built-in client's requests on whichever thread they are made."""
        if isinstance(client, ModelClient):
            for name in ("ask", "respond"):
                setattr(client._channel, name, self.active()(getattr(client._channel, name)))

    def answered(self, call: ModelCall, reasoning: str = "") -> None:
        usd = self._prices.of_call(call)
        self._unpriced |= usd is None
        self._write(calls=1, usd=usd or 0.0, unpriced=int(usd is None))

    @contextmanager
    def request(self) -> Iterator[None]:
        if self._budget is not None:
            if self._unpriced:
                self.refusal = "max-cost cannot be kept, as a reply did not say what it used"
            elif self.cost.usd >= self._budget:
                self.refusal = "the cost has reached max-cost; raise it to go on"
        if self.refusal or self.over.is_set():
            raise OverBudget
        self._write(began=1)
        try:
            with super().request():
                yield
        except Exception as error:  # After an interrupt, the request stays open: nobody knows what it cost.
            self.failures += isinstance(error, InfrastructureError)
            self._write(ended=1)
            raise
        self._write(ended=1)

    def _write(self, **amounts: float) -> None:
        with self._lock, self._path.open("a", encoding="utf-8") as file:
            self._totals.update(amounts)
            # The newline comes first, so that a torn line takes no other with it.
            file.write(f"\n{json.dumps(amounts)}")
