"""The travel tables. Money is in whole dollars."""

from collections.abc import Iterable
from datetime import date, datetime
from typing import Annotated

from pydantic import AfterValidator, Field

from pytest_statebench.domains.database import Database, Record, Table, highest_number
from pytest_statebench.records.task import check_clock
from pytest_statebench.records.transcript import Json

CABINS = ("basic_economy", "economy", "business", "first")
SEATS = ("window", "middle", "aisle")
MEALS = ("standard", "vegan", "vegetarian", "halal", "kosher", "gluten_free")
PAYMENT_METHODS = ("credit_card", "points", "points_plus_cash")
LOYALTY_TIERS = ("basic", "silver", "gold", "platinum")
ROOM_TYPES = ("standard", "suite")
CAR_CLASSES = ("economy", "midsize", "suv", "luxury")
DEFAULT_PREFERENCES: Json = {
    "seat_type": "aisle",
    "meal_preference": "standard",
    "add_wifi": False,
    "add_extra_legroom": False,
    "add_insurance": False,
}


def _check_date(text: str) -> str:
    date.fromisoformat(text)
    return text


# Times stay text, as tools compare and return them. Checking them on load keeps a typo out of a paid episode.
Date = Annotated[str, AfterValidator(_check_date)]
Timestamp = Annotated[str, AfterValidator(check_clock)]
TimestampOrEmpty = Annotated[str, AfterValidator(lambda text: text and check_clock(text))]


class Flight(Record):
    flight_id: str
    airline_code: str
    origin: str
    destination: str
    departure_time: Timestamp
    arrival_time: str
    duration_minutes: int
    stops: int
    route_type: str = "domestic"
    status: str = "scheduled"
    delay_minutes: int = 0
    cabin_prices: dict[str, int] = Field(default_factory=dict)

    @property
    def departure(self) -> datetime:
        return datetime.fromisoformat(self.departure_time)


class Booking(Record):
    booking_id: str
    user_id: str
    flight_id: str
    status: str = "confirmed"
    booked_at: TimestampOrEmpty = ""
    cabin_class: str | None = None
    seat_type: str | None = None
    meal_preference: str | None = None
    add_wifi: bool | None = None
    add_extra_legroom: bool | None = None
    add_insurance: bool | None = None
    paid_checked_bags: int = 0
    payment_method: str = "credit_card"
    price_paid: int = 0
    cash_amount: int = 0
    points_used: int = 0
    change_fee: int | None = None
    fare_difference: int | None = None
    cancellation_fee: int | None = None
    refund_amount: int | None = None
    delay_compensation: str | None = None


class User(Record):
    user_id: str
    name: str
    email: str
    loyalty_tier: str = "basic"
    loyalty_points: int = 0
    budget: int = 1000
    preferences: Json = Field(default_factory=DEFAULT_PREFERENCES.copy)


class Room(Record):
    hotel_name: str
    city: str
    room_type: str
    check_in: Date
    check_out: str
    nightly_rate: int
    total_price: int


class Car(Record):
    company: str
    car_class: str
    pickup_location: str
    pickup_date: Date
    dropoff_location: str
    dropoff_date: str
    daily_rate: int
    total_price: int
    insurance_included: bool = False


class Reservation(Record):
    user_id: str
    status: str = "confirmed"
    booked_at: str = ""
    cancellation_fee: int | None = None
    refund_amount: int | None = None


class HotelOption(Room):
    hotel_id: str


class HotelReservation(Reservation, Room):
    reservation_id: str
    hotel_id: str | None = None


class CarOption(Car):
    car_id: str


class CarRental(Reservation, Car):
    rental_id: str
    car_id: str | None = None


class TravelDatabase(Database):
    flights: Annotated[dict[str, Flight], Table("flight_id", static=True)]
    bookings: Annotated[dict[str, Booking], Table("booking_id")]
    users: Annotated[dict[str, User], Table("user_id")]
    hotel_inventory: Annotated[dict[str, HotelOption], Table("hotel_id")] = Field(default_factory=dict)
    hotels: Annotated[dict[str, HotelReservation], Table("reservation_id")] = Field(default_factory=dict)
    car_inventory: Annotated[dict[str, CarOption], Table("car_id")] = Field(default_factory=dict)
    car_rentals: Annotated[dict[str, CarRental], Table("rental_id")] = Field(default_factory=dict)

    base_fares: dict[str, int] = Field(default_factory=dict)
    """By booking: its fare, without fees and bags, when a move to another flight was first tried."""
    original_departures: dict[str, datetime] = Field(default_factory=dict)
    """By booking: the departure that it first moved away from."""
    original_routes: dict[str, str] = Field(default_factory=dict)
    """By booking: the route type that it first moved away from."""


def next_id(taken: Iterable[str], prefix: str) -> str:
    return f"{prefix}-{(highest_number(taken, prefix) or 0) + 1:04d}"
