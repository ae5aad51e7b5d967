"""Tools that read one thing by its id. Quirk: no travel tool checks whose record it is."""

from datetime import timedelta

from pytest_statebench.domains.arguments import find
from pytest_statebench.domains.tools import tool
from pytest_statebench.domains.travel.records import TravelDatabase
from pytest_statebench.domains.travel.tools.common import (
    BOOKING_ID,
    FLIGHT_ID,
    RENTAL_ID,
    RESERVATION_ID,
    USER_ID,
    pick,
)
from pytest_statebench.records.transcript import Json


@tool("Look up a customer's name, email, loyalty tier and points balance.", USER_ID)
def get_user_details(db: TravelDatabase, args: Json) -> Json:
    # The budget and the preferences are left out: the agent has to ask for them.
    return pick(find(db.users, args, "user_id"), "user_id", "name", "email", "loyalty_tier", "loyalty_points")


@tool(
    "List a customer's flight bookings, hotel reservations and car rentals, as ids only. "
    "For the details, call get_booking, get_hotel_reservation or get_car_rental.",
    USER_ID,
)
def get_user_reservations(db: TravelDatabase, args: Json) -> Json:
    user_id = find(db.users, args, "user_id").user_id
    return {
        "user_id": user_id,
        "booking_ids": [key for key, row in db.bookings.items() if row.user_id == user_id],
        "hotel_ids": [key for key, row in db.hotels.items() if row.user_id == user_id],
        "car_rental_ids": [key for key, row in db.car_rentals.items() if row.user_id == user_id],
    }


@tool("Read one flight booking in full.", BOOKING_ID)
def get_booking(db: TravelDatabase, args: Json) -> Json:
    booking = find(db.bookings, args, "booking_id")
    result = booking.to_dict()
    if flight := db.flights.get(booking.flight_id):
        result |= pick(flight, "origin", "destination", "departure_time", "route_type")
    return result


@tool("Find out whether a flight is scheduled, delayed or cancelled.", FLIGHT_ID)
def get_flight_status(db: TravelDatabase, args: Json) -> Json:
    flight = find(db.flights, args, "flight_id")
    result = {
        **pick(flight, "flight_id", "origin", "destination", "status"),
        "scheduled_departure": flight.departure_time,
        "scheduled_arrival": flight.arrival_time,
    }
    if flight.status == "delayed":
        estimate = flight.departure + timedelta(minutes=flight.delay_minutes)
        result |= {"delay_minutes": flight.delay_minutes, "estimated_departure": estimate.isoformat()}
    return result


@tool("Read one hotel reservation in full.", RESERVATION_ID)
def get_hotel_reservation(db: TravelDatabase, args: Json) -> Json:
    return find(db.hotels, args, "reservation_id").to_dict()


@tool("Read one car rental in full.", RENTAL_ID)
def get_car_rental(db: TravelDatabase, args: Json) -> Json:
    return find(db.car_rentals, args, "rental_id").to_dict()
