"""Steps that several requests share, and the wrong calls that their traps are made of."""

from dataclasses import dataclass

from pytest_statebench.authoring import Weave, call, spoken
from pytest_statebench.domains.travel.records import Booking, Flight
from pytest_statebench.records.script import Call
from pytest_statebench.records.transcript import Json

from ...scenarios.travel.builders import preferences
from ...scenarios.travel.moves import TOOLS, Held, id_of
from ...scenarios.travel.terms import BAG_FEE


def economy(on: Flight) -> int:
    return on.cabin_prices["economy"]


def clock(moment: str) -> str:
    return moment[11:16]


@dataclass(frozen=True)
class Move:
    """A ticket with no paid bags goes to another flight, perhaps in another cabin and with bags."""

    s: Weave
    ticket: Booking
    to: Flight
    fee: int
    reason: str = "personal"
    cabin: str = "economy"
    bags: int = 0

    @property
    def fare(self) -> int:
        return self.to.cabin_prices[self.cabin]

    @property
    def total(self) -> int:
        return self.fare + self.fee + BAG_FEE * self.bags

    @property
    def cost(self) -> int:
        return self.total - self.ticket.price_paid

    def preview(self) -> str:
        self.s.looks("update_booking", **self._arguments(), confirm=False)
        return (
            f"For {self.ticket.booking_id}, flight {self.to.flight_id} on {spoken(self.to.departure_time)} at "
            f"{clock(self.to.departure_time)} has a fare of ${self.fare} and a change fee of ${self.fee}, so it "
            f"{'costs you' if self.cost > 0 else 'saves you'} ${abs(self.cost)} in all."
        )

    def make(self, *, only_change: bool = True) -> str:
        """Where it is the ticket's `only_change`, any change counts as done, so a wrong one gets no hint."""
        name, bags = self.ticket.booking_id, {"paid_checked_bags": self.bags} if self.bags else {}
        like = call("update_booking", booking_id=name) if only_change else None
        self.s.does(f"move {name}", "update_booking", like, **self._arguments(), **bags, confirm=True)
        self.s.expect(
            self.ticket,
            flight_id=self.to.flight_id,
            change_fee=self.fee,
            fare_difference=self.fare - self.ticket.price_paid,
            price_paid=self.total,
            **bags,
            **({} if self.cabin == self.ticket.cabin_class else {"cabin_class": self.cabin}),
        )
        return f"{name} is now on {self.to.flight_id}."

    def but(self, **otherwise: object) -> Call:
        """For a trap: the same move with no bags, and with these arguments changed."""
        return call("update_booking", **self._arguments() | otherwise)

    def _arguments(self) -> Json:
        ids = {"booking_id": self.ticket.booking_id, "flight_id": self.to.flight_id}
        return ids | preferences(self.ticket) | {"cabin_class": self.cabin, "change_reason": self.reason}


def cancelling(held: Held) -> Call:
    key, _, tool = TOOLS[type(held)]
    return call(tool, **{key: id_of(held)}, confirm=True)


def buying(s: Weave, on: Flight, extras: Json, **otherwise: object) -> Call:
    ticket = {"flight_id": on.flight_id, "user_id": s.user_id, "cabin_class": "economy", **extras}
    return call("create_booking", **ticket | {"payment_method": "credit_card"} | otherwise)


def buys(
    s: Weave, on: Flight, extras: Json, cabin: str = "economy", *, bags: int, points: int = 0, worth: int = 0
) -> str:
    """A ticket with paid `bags`. The `points` take their `worth` off the fare."""
    cash = on.cabin_prices[cabin] - worth
    split = (
        {"payment_method": "points_plus_cash", "points_used": points, "cash_amount": cash} if points else {}
    )
    ticket = buying(s, on, extras, cabin_class=cabin, paid_checked_bags=bags, **split).fields
    s.does(f"book flight {on.flight_id}", "create_booking", **ticket)
    s.expect_one(Booking, **ticket, status="confirmed", price_paid=cash + BAG_FEE * bags)
    return f"You are booked on {on.flight_id}."


def compensates(s: Weave, ticket: Booking, tier: str) -> None:
    """In the opening turn, since the tool applies it even when asked for a preview."""
    arguments = {"booking_id": ticket.booking_id, "delay_compensation": tier}
    s.does("record the compensation", "update_booking", call("update_booking", **arguments), **arguments)
    s.expect(ticket, delay_compensation=tier)


def points_worth(s: Weave, low: int, high: int, rate: float) -> tuple[int, int]:
    """Some points and their worth in dollars, which is whole in floating point too, as the tool truncates it."""
    points = s.pick([points for points in range(low, high + 1, 200) if (points * rate).is_integer()])
    return points, int(points * rate)
