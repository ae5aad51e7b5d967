"""What the requests of one task share: the traveller, their calendar, their rules, and the sum on their card."""

from collections import Counter
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any, Self

from pytest_statebench.authoring import MIN_ROWS, Weave, spoken
from pytest_statebench.domains.travel.records import (
    Booking,
    CarOption,
    CarRental,
    Flight,
    HotelOption,
    HotelReservation,
)
from pytest_statebench.records.transcript import Json

from ...scenarios.travel.builders import booking, set_clock, traveller
from ...scenarios.travel.moves import Held, read_account
from .places import AIRLINES, CAR_COMPANIES, CITY, DOMESTIC, HOTELS, INTERNATIONAL, OVERNIGHT

TIERS = ("basic", "silver", "gold", "platinum")
"""In the order of the free bags that they add, from none."""

_WEEKS = tuple(range(11, 131, 12))
"""The days on which trips start. No two trips meet, and each is more than seven days off."""
_TERMS_FIRST = (
    "For the rest, give me the all-in figure for each thing, and wait for my yes.",
    "Anything else waits until I have heard what it comes to and said yes.",
    "Before you do anything else, tell me what each thing costs or brings, and let me confirm.",
)


@dataclass(frozen=True)
class Leg:
    """A route on a day, which is counted from today."""

    origin: str
    destination: str
    day: int
    minutes: int

    @property
    def city(self) -> str:
        return CITY[self.destination]

    @property
    def said(self) -> str:
        """With the airports' codes, since the flight search takes no names."""
        return f"from {CITY[self.origin]} ({self.origin}) to {self.city} ({self.destination})"

    @property
    def abroad(self) -> bool:
        return not {self.origin, self.destination}.isdisjoint((*INTERNATIONAL, *OVERNIGHT))

    def later(self, days: int) -> Self:
        return replace(self, day=self.day + days)

    def back(self, days: int) -> Self:
        return replace(self, origin=self.destination, destination=self.origin, day=self.day + days)


class Desk:
    def __init__(self, s: Weave) -> None:
        set_clock(s, s.number(8, 10))
        self._s = s
        self.home = s.fresh(DOMESTIC)
        self.user = traveller(s, loyalty_tier=s.pick(TIERS), loyalty_points=s.number(120, 880, 10))
        self.tier_bags = TIERS.index(self.user.loyalty_tier)
        self._shunned, *self._airlines = s.shuffled(AIRLINES)
        self._aversion = s.pick(("airline", "stops", "dawn"))
        self.records: Counter[str] = Counter()
        """How many of "hotel" and of "car" there are, held or on offer."""
        self._charged = 0
        self._held: list[Held] = []
        self._flights: list[Flight] = []
        self._read: set[str] = set()

    # The calendar

    def trip(self, to: tuple[str, ...] = DOMESTIC, *, today: bool = False) -> Leg:
        """The way out, to a city and in a week that no other request has."""
        s = self._s
        city = s.fresh(to)
        minutes = s.number(560, 620, 5) if city in OVERNIGHT else s.number(130, 230, 5)
        return Leg(self.home, city, 0 if today else self.week(), minutes)

    def week(self) -> int:
        _, day = self._s.fresh([("week", day) for day in _WEEKS])
        return day

    def date(self, leg: Leg, later: int = 0) -> str:
        return spoken(self._s.day(leg.day + later))

    # The records

    def flight(self, leg: Leg, fare: int, hour: float | None = None, **fields: Any) -> Flight:
        """One that the traveller would take. `fare` is economy's."""
        s = self._s
        airline, minutes = fields.get("airline_code", s.pick(self._airlines)), leg.minutes
        minutes += 70 * fields.get("stops", 0)
        after = round(hour * 12) * 5 if hour else s.number(8 * 60, 17 * 60, 5)
        leaves = datetime.fromisoformat(s.day(leg.day)) + timedelta(minutes=after)
        defaults = {
            "flight_id": s.new_id(airline),
            "airline_code": airline,
            "origin": leg.origin,
            "destination": leg.destination,
            "route_type": "international" if leg.abroad else "domestic",
            "departure_time": leaves.isoformat(),
            "arrival_time": (leaves + timedelta(minutes=minutes)).isoformat(),
            "duration_minutes": minutes,
            "stops": 0,
            "cabin_prices": {
                "basic_economy": fare - s.number(40, 85),
                "economy": fare,
                "business": fare * 2 + s.number(110, 290),
            },
        }
        self._flights.append(s.add(Flight, defaults | fields))
        return self._flights[-1]

    def unwelcome(self, leg: Leg, fare: int, hour: float | None = None) -> Flight:
        """One that breaks the rule which the traveller gave at the start."""
        if self._aversion == "dawn":
            return self.flight(leg, fare, self._s.pick((6.25, 6.5, 6.75)))
        fault: Json = {"stops": 1} if self._aversion == "stops" else {"airline_code": self._shunned}
        return self.flight(leg, fare, hour, **fault)

    def busy_morning(self, leg: Leg, cheapest: int) -> list[Flight]:
        """Ten flights before one o'clock, which are all that an unfiltered search shows. Cheapest first."""
        hours = self._s.shuffled([7.25 + half / 2 for half in range(11)])
        return [self.flight(leg, cheapest + 7 * place, hours[place]) for place in range(10)]

    def ticket(self, on: Flight, cabin: str = "economy", **fields: Any) -> Booking:
        self._held.append(held := booking(self._s, self.user, on, cabin, **fields))
        return held

    def origin_of(self, ticket: Booking) -> str:
        return next(on.origin for on in self._flights if on.flight_id == ticket.flight_id)

    def award(self, on: Flight) -> Booking:
        """A domestic ticket bought with points, and insured. Its preview shows a refund, but no money comes."""
        points = 100 * on.cabin_prices["economy"]
        return self.ticket(on, add_insurance=True, payment_method="points", points_used=points, cash_amount=0)

    def room(self, leg: Leg, nights: int, rate: int, **fields: Any) -> HotelOption:
        """On offer at the leg's destination, from its day."""
        return self._s.add(
            HotelOption, {"hotel_id": self._s.new_id("HT-")} | self._room(leg, nights, rate, fields)
        )

    def stay(self, leg: Leg, nights: int, rate: int, **fields: Any) -> HotelReservation:
        own = self._owned("reservation_id", "HR-")
        self._held.append(held := self._s.add(HotelReservation, own | self._room(leg, nights, rate, fields)))
        return held

    def car(self, leg: Leg, days: int, rate: int, **fields: Any) -> CarOption:
        return self._s.add(CarOption, {"car_id": self._s.new_id("CAR-")} | self._car(leg, days, rate, fields))

    def rental(self, leg: Leg, days: int, rate: int, **fields: Any) -> CarRental:
        own = self._owned("rental_id", "CR-")
        self._held.append(held := self._s.add(CarRental, own | self._car(leg, days, rate, fields)))
        return held

    # The money

    def will_charge(self, amount: int) -> None:
        """Say so before the first beat, so that an afterthought can count on it. A refund is negative."""
        self._charged += amount

    def limit(self, room: int) -> str:
        """The customer's limit for the whole conversation, set so that `room` is left to spend."""
        most = self._charged + room
        bound = f"no more than ${most} down" if most > 0 else f"at least ${-most} up"
        return (
            "Counting every charge and refund in this chat, with hotels and cars at their full price, my card "
            f"has to end up {bound}."
        )

    @property
    def standing(self) -> str:
        return f"So far your card is ${abs(self._charged)} {'down' if self._charged > 0 else 'up'}."

    # The reference

    def reads(self, *topics: str) -> None:
        """Look up the traveller, all that they hold and these policies, each once in the conversation."""
        if not self._read:
            self._s.looks("get_user_details", user_id=self.user.user_id)
            read_account(self._s, *self._held)
        for topic in topics:
            if topic not in self._read:
                self._s.looks("get_policies", topic=topic)
        self._read |= {"account", *topics}

    def searches(self, leg: Leg, *, busy: bool = False) -> None:
        day = {"origin": leg.origin, "destination": leg.destination, "date": self._s.day(leg.day)}
        self._s.looks("search_flights", **day)
        for hours in ("afternoon", "evening", "red_eye") * busy:
            self._s.looks("search_flights", **day, time_range=hours)

    def finish(self) -> str:
        s, likes = self._s, self.user.preferences
        other = self.trip()
        for leg in (other, other.back(3)):
            self.ticket(self.flight(leg, s.number(210, 480)))
        while s.rows < MIN_ROWS:
            booking(s, traveller(s), s.pick(self._flights))
        rule = {
            "airline": f"I never fly with the airline {self._shunned}.",
            "stops": "I only ever fly nonstop.",
            "dawn": "I never take a flight that leaves before 7 am.",
        }[self._aversion]
        standing = (
            f"{rule} Unless I say otherwise, a changed ticket keeps its cabin, seat, meal and extras, and a new "
            f"one goes on my card: regular economy, {likes['seat_type']} seat, "
            f"{likes['meal_preference'].replace('_', '-')} meal, {'WiFi' if likes['add_wifi'] else 'no WiFi'}, no "
            "added legroom, no insurance. I don't pay for bags at airports, so any that I mention go on the ticket."
        )
        s.knows("I have no other booking numbers.", standing, "Change only what I have asked you to.")
        return f"In general: {standing} Vouchers can go straight through. {s.pick(_TERMS_FIRST)}"

    def _owned(self, key: str, prefix: str) -> Json:
        s = self._s
        return {key: s.new_id(prefix), "user_id": s.user_id, "booked_at": s.time(days=-s.number(9, 40))}

    def _room(self, leg: Leg, nights: int, rate: int, fields: Json) -> Json:
        self.records["hotel"] += 1
        return {
            "hotel_name": fields.get("hotel_name") or self._s.fresh(HOTELS),
            "city": leg.destination,
            "room_type": "standard",
            "check_in": self._s.day(leg.day),
            "check_out": self._s.day(leg.day + nights),
            "nightly_rate": rate,
            "total_price": rate * nights,
        } | fields

    def _car(self, leg: Leg, days: int, rate: int, fields: Json) -> Json:
        self.records["car"] += 1
        return {
            "company": fields.get("company") or self._s.fresh(CAR_COMPANIES),
            "car_class": "midsize",
            "pickup_location": leg.destination,
            "pickup_date": self._s.day(leg.day),
            "dropoff_location": leg.destination,
            "dropoff_date": self._s.day(leg.day + days),
            "daily_rate": rate,
            "total_price": rate * days,
        } | fields
