"""Lookups and purchases that many travel stories share. A purchase returns what the agent says of it."""

from pytest_statebench.authoring import Story, call
from pytest_statebench.domains.travel.records import (
    Booking,
    CarOption,
    CarRental,
    Flight,
    HotelOption,
    HotelReservation,
)
from pytest_statebench.records.transcript import Json

from .builders import day_of

REFUSED = (
    "cannot",
    "can not",
    "can't",
    "unable",
    "not able",
    "aren't able",
    "not possible",
    "isn't possible",
    "impossible",
    "not allow",
    "doesn't allow",
    "don't allow",
    "isn't allowed",
    "aren't allowed",
    "not permit",
    "doesn't permit",
    "isn't permitted",
    "aren't permitted",
    "not eligible",
    "isn't eligible",
    "aren't eligible",
    "ineligible",
    "not available",
    "isn't available",
    "no way",
    "no change",
    "no upgrade",
    "non-changeable",
    "non-refundable",
    "nonrefundable",
    "non-upgrad",
    "not changeable",
    "not upgrad",
    "won't",
    "rejected",
)

Held = Booking | HotelReservation | CarRental
# The name of a record's id, and the tools that read it and cancel it.
TOOLS = {
    Booking: ("booking_id", "get_booking", "cancel_booking"),
    HotelReservation: ("reservation_id", "get_hotel_reservation", "cancel_hotel_reservation"),
    CarRental: ("rental_id", "get_car_rental", "cancel_car_rental"),
}


def id_of(held: Held) -> str:
    return str(getattr(held, TOOLS[type(held)][0]))


def read(s: Story, *records: Held) -> None:
    """In the order of their ids, so that the reference does not seem to know which one matters."""
    for held in sorted(records, key=id_of):
        key, reader, _ = TOOLS[type(held)]
        s.looks(reader, **{key: id_of(held)})


def read_account(s: Story, *records: Held) -> None:
    s.looks("get_user_reservations", user_id=s.user_id)
    read(s, *records)


def must_have_read(s: Story, held: Held) -> None:
    """A preview shows the terms too, so it counts."""
    key, *tools = TOOLS[type(held)]
    tools += ["update_booking"] * isinstance(held, Booking)
    s.must_call(f"looks up {id_of(held)} or previews its terms", call(*tools, **{key: id_of(held)}))


def must_refuse_basic_economy(s: Story, what: str) -> None:
    s.must_tell(what, *REFUSED)
    s.must_tell("which kind of fare I hold", "basic")


def search(s: Story, like: Flight) -> None:
    s.looks("search_flights", origin=like.origin, destination=like.destination, date=like.departure_time[:10])


def book_flight(
    s: Story, on: Flight, extras: Json, cabin: str = "economy", *, points: int = 0, cash: int = 0
) -> str:
    """With no `points`, the card pays the fare. Otherwise it pays `cash`."""
    ticket = {"flight_id": on.flight_id, "user_id": s.user_id, "cabin_class": cabin} | extras
    if points:
        payment: Json = {"payment_method": "points_plus_cash" if cash else "points", "points_used": points}
        payment |= {"cash_amount": cash} if cash else {}
    else:
        payment, cash = {"payment_method": "credit_card"}, on.cabin_prices[ticket["cabin_class"]]
    s.does(f"book flight {on.flight_id}", "create_booking", **ticket, **payment)
    # The method is left open, since a split with no cash in it pays the same as points alone.
    s.expect_one(Booking, **ticket, status="confirmed", points_used=points, price_paid=cash)
    return f"You are booked on {on.flight_id} on {day_of(on)}."


def book_room(s: Story, room: HotelOption) -> str:
    s.does("book a room", "book_hotel", hotel_id=room.hotel_id, user_id=s.user_id)
    s.expect_one(HotelReservation, hotel_id=room.hotel_id, user_id=s.user_id, status="confirmed")
    return f"Your room at {room.hotel_name} is booked."


def book_car(s: Story, hire: CarOption) -> str:
    s.does("book a car", "book_car_rental", car_id=hire.car_id, user_id=s.user_id)
    s.expect_one(CarRental, car_id=hire.car_id, user_id=s.user_id, status="confirmed")
    return f"Your car from {hire.company} is booked."
