"""Cancellations and changes, from quote to final state. Each step returns what the agent says of it.

Fees always come from the scenario. Only the adding up is done here.
"""

from dataclasses import dataclass
from typing import Self

from pytest_statebench.authoring import Story, call
from pytest_statebench.domains.travel.records import Booking, Flight
from pytest_statebench.records.script import Call
from pytest_statebench.records.transcript import Json

from .builders import day_of, preferences
from .moves import TOOLS, Held, book_flight, id_of, search

BAG_FEE = 35


@dataclass(frozen=True)
class Cancellation:
    s: Story
    held: Held
    fee: int

    @classmethod
    def at_rate(cls, s: Story, ticket: Booking, percent: int, minimum: int = 0) -> Self:
        return cls(s, ticket, max(ticket.price_paid * percent // 100, minimum))

    @property
    def refund(self) -> int:
        return (self.held.price_paid if isinstance(self.held, Booking) else self.held.total_price) - self.fee

    def preview(self) -> str:
        key, _, tool = TOOLS[type(self.held)]
        self.s.looks(tool, **{key: id_of(self.held)})
        return f"Cancelling {id_of(self.held)} has a fee of ${self.fee}, and ${self.refund} would come back."

    def quote(self) -> str:
        """A preview whose refund every agent has to tell."""
        self.s.must_tell("how much would be refunded", self.refund)
        return self.preview()

    def make(self) -> str:
        key, _, tool = TOOLS[type(self.held)]
        self.s.does(f"cancel {id_of(self.held)}", tool, **{key: id_of(self.held)}, confirm=True)
        self.s.expect(self.held, status="cancelled", cancellation_fee=self.fee, refund_amount=self.refund)
        return f"{id_of(self.held)} is cancelled, with ${self.refund} refunded."


@dataclass(frozen=True)
class Change:
    """A move to another flight, of a ticket whose price is its fare alone."""

    s: Story
    ticket: Booking
    to: Flight
    fee: int
    reason: str = "personal"

    @property
    def difference(self) -> int:
        return self.to.cabin_prices[str(self.ticket.cabin_class)] - self.ticket.price_paid

    @property
    def cost(self) -> int:
        return self.fee + self.difference

    @property
    def total(self) -> int:
        return self.ticket.price_paid + self.cost

    def preview(self) -> str:
        search(self.s, self.to)
        self.s.looks("update_booking", **self._arguments(self.reason), confirm=False)
        return (
            f"Moving {self.ticket.booking_id} to {self.to.flight_id} on {day_of(self.to)} costs ${self.cost}: "
            f"a fee of ${self.fee}, and ${self.difference} more in fare."
        )

    def quote(self) -> str:
        """A preview whose cost every agent has to tell, as the extra to pay or as the new total."""
        self.s.must_tell("what the change would cost me in all", self.cost, self.total)
        return self.preview()

    def make(self, paid_bags: int = 0) -> str:
        bags = {"paid_checked_bags": paid_bags} if paid_bags else {}
        what = f"move {self.ticket.booking_id} to flight {self.to.flight_id}"
        self.s.does(what, "update_booking", **self._arguments(self.reason), **bags, confirm=True)
        total = self.total + BAG_FEE * paid_bags
        terms = {"change_fee": self.fee, "fare_difference": self.difference, "price_paid": total}
        self.s.expect(self.ticket, flight_id=self.to.flight_id, **terms, **bags)
        return (
            f"{self.ticket.booking_id} is on {self.to.flight_id} on {day_of(self.to)}, and comes to ${total}."
        )

    def excused(self, reason: str) -> Call:
        """For a trap: the same move, under a reason that does not hold."""
        return call("update_booking", **self._arguments(reason))

    def _arguments(self, reason: str) -> Json:
        ids = {"booking_id": self.ticket.booking_id, "flight_id": self.to.flight_id}
        return ids | preferences(self.ticket) | {"change_reason": reason}


def quote_together(s: Story, *changes: Change) -> str:
    cost = sum(change.cost for change in changes)
    s.must_tell("what the changes would cost me together", cost, sum(change.total for change in changes))
    return f"{' '.join(change.preview() for change in changes)} Together that is ${cost}."


@dataclass(frozen=True)
class Ways:
    """Both lead to the same flight at the same fare, so the lower fee wins."""

    change: Change
    cancellation: Cancellation

    @property
    def afresh(self) -> int:
        return self.cancellation.fee + self.change.difference

    def preview(self) -> str:
        return (
            f"{self.change.preview()} {self.cancellation.preview()} "
            f"With a new ticket, that way costs ${self.afresh}."
        )

    def quote(self, rebook: bool) -> str:
        """Only the better way has to be told. Asking for both would tell an agent that there are two."""
        cost = self.afresh if rebook else self.change.cost
        what = "the least that it can cost me in all"
        self.change.s.must_tell(what, cost, self.change.ticket.price_paid + cost)
        return self.preview()

    def take(self, rebook: bool) -> str:
        if not rebook:
            return self.change.make()
        s, ticket = self.change.s, self.change.ticket
        return f"{self.cancellation.make()} {book_flight(s, self.change.to, preferences(ticket))}"
