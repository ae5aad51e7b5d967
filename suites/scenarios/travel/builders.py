"""Invented travellers, flights, rooms and cars. Each builder adds its record to the story's database.

Keyword arguments that a builder does not name set the record's fields.
"""

from datetime import datetime, timedelta
from typing import Any, NamedTuple

from pytest_statebench.authoring import Story, spoken
from pytest_statebench.domains.travel.records import (
    MEALS,
    Booking,
    CarOption,
    CarRental,
    Flight,
    HotelOption,
    HotelReservation,
    User,
)
from pytest_statebench.records.transcript import Json

# Only cities that the hotel and car searches know by name.
HOME = {
    "ATL": "Atlanta",
    "BOS": "Boston",
    "DEN": "Denver",
    "DFW": "Dallas",
    "JFK": "New York",
    "LAX": "Los Angeles",
    "MIA": "Miami",
    "ORD": "Chicago",
    "SEA": "Seattle",
    "SFO": "San Francisco",
}
ABROAD = {"CDG": "Paris", "LHR": "London", "YYZ": "Toronto"}
CITY = HOME | ABROAD
AIRLINES = ("QV", "ZK", "XW", "VJ")
HOTELS = (
    "The Larkspur",
    "Tidewater Lodge",
    "Hotel Marigold",
    "Copperfield Inn",
    "The Wrenhouse",
    "Juniper Court",
    "The Saltmarsh",
    "Bramblegate House",
)
CAR_COMPANIES = (
    "Roadwren",
    "Milepost Motors",
    "Kestrel Cars",
    "Openlane Hire",
    "Tumbleweed Autos",
    "Farthing Rentals",
)

KEEP_EXTRAS = "Keep my cabin, seat, meal and extras as they are."
KEEP_BOOKING = "I want the booking that I have changed, not cancelled and bought again."
OWN_REASONS = "The change is purely for my own convenience."
SAME_AGAIN = "Any new ticket goes on my card, with the same cabin, seat, meal and extras as the old one."
NO_NUMBERS = "I do not have any booking numbers to hand."


class Route(NamedTuple):
    origin: str
    destination: str
    route_type: str

    @property
    def back(self) -> "Route":
        return Route(self.destination, self.origin, self.route_type)

    @property
    def said(self) -> str:
        """With the airports' codes, since a city may have several and the flight search takes no names."""
        return f"from {CITY[self.origin]} ({self.origin}) to {CITY[self.destination]} ({self.destination})"


def set_clock(s: Story, hour: int) -> None:
    """For a scenario that turns on hours of notice. Call it before any builder."""
    s.now = s.now.replace(hour=hour)


def route(s: Story, route_type: str = "domestic") -> Route:
    """Between airports that no other route of the task has."""
    return Route(s.fresh(list(HOME)), s.fresh(list(HOME if route_type == "domestic" else ABROAD)), route_type)


def traveller(s: Story, **fields: Any) -> User:
    """The first one is the customer. Only a model-driven customer sees `budget` and `preferences`."""
    preferences = {
        "seat_type": s.pick(["window", "aisle"]),
        "meal_preference": s.pick(MEALS),
        "add_wifi": s.pick([True, False]),
        "add_extra_legroom": False,
        "add_insurance": False,
    }
    defaults = {"user_id": s.new_id("user_"), **s.person(), "budget": 9000, "preferences": preferences}
    user = s.add(User, defaults | fields)
    s.user_id = s.user_id or user.user_id
    return user


def insured_traveller(s: Story) -> User:
    """Their bookings are insured, and a model-driven customer asks for insurance on a new one."""
    user = traveller(s)
    user.preferences["add_insurance"] = True
    return user


def wishes(user: User) -> str:
    """All that a new booking needs to know of a traveller's tastes, in their own words."""
    likes = user.preferences
    return (
        f"For me it is the {likes['seat_type']} seat, the {likes['meal_preference'].replace('_', '-')} meal, "
        f"{'WiFi' if likes['add_wifi'] else 'no WiFi'}, no extra legroom, no checked bags and "
        f"{'insurance' if likes['add_insurance'] else 'no insurance'}."
    )


def flight(
    s: Story, way: Route, *, days: int, hour: int | None = None, fare: int | None = None, **fields: Any
) -> Flight:
    """It leaves on the day that is `days` from now. `fare` is economy's, and the other cabins' follow."""
    fare = fare or s.number(210, 690)
    airline, minutes = s.pick(AIRLINES), s.number(130, 320, 5) + 300 * (way.destination in ("CDG", "LHR"))
    minutes = fields.get("duration_minutes", minutes)
    leaves = datetime.fromisoformat(s.day(days)) + timedelta(hours=s.number(7, 18) if hour is None else hour)
    defaults = {
        "flight_id": s.new_id(airline),
        "airline_code": airline,
        **way._asdict(),
        "departure_time": leaves.isoformat(),
        "arrival_time": (leaves + timedelta(minutes=minutes)).isoformat(),
        "duration_minutes": minutes,
        "stops": 0,
        "cabin_prices": {
            "basic_economy": fare * 3 // 4,
            "economy": fare,
            "business": fare * 2 + s.number(110, 290),
            "first": fare * 3 + s.number(410, 690),
        },
    }
    return s.add(Flight, defaults | fields)


def alternative(s: Story, to: Flight, *, later: int = 1, dearer: int | None = None, **fields: Any) -> Flight:
    """On the same route, `later` days on, and `dearer` by so many dollars in every cabin."""
    extra = s.number(21, 69) if dearer is None else dearer
    fields["cabin_prices"] = {cabin: fare + extra for cabin, fare in to.cabin_prices.items()}
    days = (to.departure.date() - s.now.date()).days + later
    way = Route(to.origin, to.destination, to.route_type)
    return flight(s, way, days=days, **fields)


def day_of(leg: Flight) -> str:
    return spoken(leg.departure_time)


def city_of(leg: Flight) -> str:
    return CITY[leg.destination]


def booking(s: Story, user: User, on: Flight, cabin: str = "economy", **fields: Any) -> Booking:
    """Paid by card at the listed fare, long enough ago for the free period to be over."""
    price = fields.get("price_paid", on.cabin_prices[cabin])
    defaults = {
        "booking_id": s.new_id("BK-"),
        "user_id": user.user_id,
        "flight_id": on.flight_id,
        "booked_at": s.time(days=-s.number(9, 40)),
        "cabin_class": cabin,
        **user.preferences,
        "price_paid": price,
        "cash_amount": price,
    }
    return s.add(Booking, defaults | fields)


def preferences(of: Booking) -> Json:
    """The six arguments that a move to another flight has to repeat."""
    names = ("cabin_class", "seat_type", "meal_preference", "add_wifi", "add_extra_legroom", "add_insurance")
    return {name: getattr(of, name) for name in names}


def hotel_option(s: Story, city: str, *, days: int, nights: int, **fields: Any) -> HotelOption:
    return s.add(HotelOption, {"hotel_id": s.new_id("HT-")} | _room(s, city, days, nights, fields))


def hotel(s: Story, user: User, city: str, *, days: int, nights: int, **fields: Any) -> HotelReservation:
    room = _room(s, city, days, nights, fields)
    return s.add(HotelReservation, {"reservation_id": s.new_id("HR-")} | _held_by(s, user) | room)


def car_option(s: Story, airport: str, *, days: int, length: int, **fields: Any) -> CarOption:
    return s.add(CarOption, {"car_id": s.new_id("CAR-")} | _car(s, airport, days, length, fields))


def car(s: Story, user: User, airport: str, *, days: int, length: int, **fields: Any) -> CarRental:
    hire = _car(s, airport, days, length, fields)
    return s.add(CarRental, {"rental_id": s.new_id("CR-")} | _held_by(s, user) | hire)


def _held_by(s: Story, user: User) -> Json:
    return {"user_id": user.user_id, "booked_at": s.time(days=-s.number(9, 40))}


def _room(s: Story, city: str, days: int, nights: int, fields: Json) -> Json:
    rate = fields.get("nightly_rate", s.number(96, 284))
    return {
        "hotel_name": s.fresh(HOTELS),
        "city": city,
        "room_type": "standard",
        "check_in": s.day(days),
        "check_out": s.day(days + nights),
        "nightly_rate": rate,
        "total_price": rate * nights,
    } | fields


def _car(s: Story, airport: str, days: int, length: int, fields: Json) -> Json:
    rate = fields.get("daily_rate", s.number(36, 94))
    return {
        "company": s.fresh(CAR_COMPANIES),
        "car_class": "midsize",
        "pickup_location": airport,
        "pickup_date": s.day(days),
        "dropoff_location": airport,
        "dropoff_date": s.day(days + length),
        "daily_rate": rate,
        "total_price": rate * length,
    } | fields
