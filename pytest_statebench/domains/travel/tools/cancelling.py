"""Cancelling a flight, a room or a car. A preview is offered, but never required."""

from pytest_statebench.domains.arguments import flag
from pytest_statebench.domains.tools import Param, tool
from pytest_statebench.domains.travel import rules
from pytest_statebench.domains.travel.records import Booking, Reservation, TravelDatabase
from pytest_statebench.domains.travel.tools.common import (
    BOOKING_ID,
    RENTAL_ID,
    RESERVATION_ID,
    find_active,
    rejection,
)
from pytest_statebench.records.transcript import Json

_TWO_STEPS = "Call it once without confirm to see the terms, then again with confirm true to cancel."
CONFIRM = Param("confirm", "True carries out the cancellation; otherwise it is a preview.", type="boolean")


@tool(f"Cancel a flight booking. {_TWO_STEPS}", BOOKING_ID, CONFIRM, writes=True)
def cancel_booking(db: TravelDatabase, args: Json) -> Json:
    booking = find_active(db.bookings, args, "booking_id")
    fee = rules.flight_cancellation_fee(booking, db.flights.get(booking.flight_id), db.clock)
    if fee is None:
        return rejection(
            f"Past the free period, an uninsured booking in cabin {booking.cabin_class} cannot be cancelled."
        )
    refund = booking.price_paid - fee.amount
    # Quirk: the preview knows nothing of this, and points_plus_cash never gets its points back.
    if flag(args.get("confirm")) and booking.payment_method == "points" and booking.points_used > 0:
        refund = 0
        if owner := db.users.get(booking.user_id):
            owner.loyalty_points += booking.points_used
    return _cancel(booking, "booking_id", fee, refund, args)


@tool(f"Cancel a hotel reservation. {_TWO_STEPS}", RESERVATION_ID, CONFIRM, writes=True)
def cancel_hotel_reservation(db: TravelDatabase, args: Json) -> Json:
    room = find_active(db.hotels, args, "reservation_id")
    fee = rules.room_cancellation_fee(room, db.clock)
    return _cancel(room, "reservation_id", fee, room.total_price - fee.amount, args)


@tool(f"Cancel a car rental. {_TWO_STEPS}", RENTAL_ID, CONFIRM, writes=True)
def cancel_car_rental(db: TravelDatabase, args: Json) -> Json:
    rental = find_active(db.car_rentals, args, "rental_id")
    fee = rules.car_cancellation_fee(rental, db.clock)
    return _cancel(rental, "rental_id", fee, rental.total_price - fee.amount, args)


def _cancel(row: Booking | Reservation, key: str, fee: rules.Fee, refund: int, args: Json) -> Json:
    """Give the terms, and apply them if confirmed. Quirk: the refund may be negative."""
    confirmed = flag(args.get("confirm"))
    if confirmed:
        row.status, row.cancellation_fee, row.refund_amount = "cancelled", fee.amount, refund
    return {
        "status": "cancelled" if confirmed else "preview",
        key: getattr(row, key),
        "cancellation_fee": fee.amount,
        "refund_amount": refund,
        "reason": fee.reason,
    }
