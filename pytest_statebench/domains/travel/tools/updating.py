"""Changing a flight booking, in stages.

A stage returns a rejection or a preview to end the call, or None to let it go on. Quirk: what earlier stages
wrote stays, even when a later one fails.
"""

from pytest_statebench.domains.arguments import flag
from pytest_statebench.domains.tools import Param, ToolError, tool
from pytest_statebench.domains.travel import rules
from pytest_statebench.domains.travel.records import CABINS, Booking, TravelDatabase
from pytest_statebench.domains.travel.tools.common import (
    BOOKING_ID,
    EXTRAS,
    PAID_BAGS,
    PREFERENCES,
    WrongType,
    fare_of,
    find_active,
    optional,
    paid_bags,
    pick,
    rejection,
    require_preferences,
    set_extras,
)
from pytest_statebench.records.transcript import Json

REPORTED_CHANGES = ("flight_id", *PREFERENCES, "paid_checked_bags", "delay_compensation")

_VOUCHER_HOURS, _SEVERE_HOURS = rules.VOUCHER_DELAY_MINUTES // 60, rules.SEVERE_DELAY_MINUTES // 60


@tool(
    "Change a flight booking. To stay on the same flight, send only what changes. To move to another, send "
    f"its flight_id and all six preferences too: {', '.join(PREFERENCES)}. Preview a move first with "
    "confirm false, then repeat the call with confirm true or left out.",
    BOOKING_ID,
    Param("flight_id", "The flight to move to."),
    Param(
        "change_reason", "Why the flight is being changed. It affects the fee.", choices=rules.CHANGE_REASONS
    ),
    Param(
        "cabin_class",
        "The cabin. On the same flight, a new one is an upgrade, which has a cost.",
        choices=[cabin for cabin in CABINS if cabin != "basic_economy"],
    ),
    *EXTRAS,
    PAID_BAGS,
    Param(
        "confirm",
        "For a move, false shows the fee, the fare difference and the new total, and applies nothing.",
        type="boolean",
    ),
    Param(
        "delay_compensation",
        f"What a delay earns: none under {_VOUCHER_HOURS} hours, meal_voucher (${rules.MEAL_VOUCHER}) for "
        f"{_VOUCHER_HOURS} to {_SEVERE_HOURS} hours, full (rebooking, meal, hotel) "
        f"from {_SEVERE_HOURS} hours.",
        choices=rules.DELAY_TIERS,
    ),
    writes=True,
)
def update_booking(db: TravelDatabase, args: Json) -> Json:
    booking = find_active(db.bookings, args, "booking_id")
    before = booking.to_dict()
    moving = bool(args.get("flight_id")) and args["flight_id"] != booking.flight_id
    if ending := (_attempt_move if moving else _stay)(db, booking, args):
        return ending
    # Quirk: a dry run that had nothing to preview applies these for real.
    set_extras(booking, args)
    _set_bags(booking, args)
    _set_delay_compensation(db, booking, args)
    booking.status = "confirmed"

    changes = [name for name in REPORTED_CHANGES if name in args and getattr(booking, name) != before[name]]
    if moving and "change_reason" in args:
        changes.append("change_reason")
    result = {"status": "updated", **pick(booking, "booking_id", "price_paid"), "changes_applied": changes}
    if booking.change_fee is not None:
        result |= pick(booking, "change_fee", "fare_difference")
    return result


def _attempt_move(db: TravelDatabase, booking: Booking, args: Json) -> Json | None:
    """Quirk: the first attempt fixes the fare that all moves are measured from, even if it goes nowhere."""
    earlier = db.base_fares
    fare = booking.price_paid - (booking.change_fee or 0) - rules.BAG_FEE * booking.paid_checked_bags
    db.base_fares = {booking.booking_id: fare} | earlier
    try:
        return _move(db, booking, args)
    except WrongType:
        db.base_fares = earlier
        raise


def _move(db: TravelDatabase, booking: Booking, args: Json) -> Json | None:
    require_preferences(args)
    fee = _change_fee(db, booking, args)
    if fee is None:
        return rejection(f"Past the free period, a booking in cabin {booking.cabin_class} cannot be changed.")
    new = find_active(db.flights, {"flight_id": optional(args, "flight_id")}, "flight_id")
    cabin = optional(args, "cabin_class") or booking.cabin_class or "economy"
    fare = fare_of(new, cabin)
    old = db.flights.get(booking.flight_id)
    # Quirk: this waiver comes too late for basic economy, and a cancelled flight earns none.
    if rules.is_severely_delayed(old):
        fee = 0
    terms = {
        "flight_id": new.flight_id,
        "change_fee": fee,  # Quirk: it replaces an earlier move's fee.
        "fare_difference": fare - db.base_fares[booking.booking_id],
        "price_paid": fare + fee + rules.BAG_FEE * booking.paid_checked_bags,
    }
    if _is_dry_run(args):
        return _preview(booking, terms)
    db.original_routes.setdefault(booking.booking_id, rules.route_of(old).name)
    if old:
        db.original_departures.setdefault(booking.booking_id, old.departure)
    _store(booking, terms | {"cabin_class": cabin})
    return None


def _change_fee(db: TravelDatabase, booking: Booking, args: Json) -> int | None:
    """However often a booking moves, the flight that it first left sets the fee."""
    flight = db.flights.get(booking.flight_id)
    departure = db.original_departures.get(booking.booking_id, flight.departure if flight else None)
    route = rules.route_named(db.original_routes.get(booking.booking_id, rules.route_of(flight).name))
    return rules.change_fee(booking, args.get("change_reason"), departure, route, db.clock)


def _stay(db: TravelDatabase, booking: Booking, args: Json) -> Json | None:
    cabin = optional(args, "cabin_class")  # Read first, so that a wrong type leaves the fee alone.
    if args.get("change_reason") and booking.change_fee is not None and booking.flight_id in db.flights:
        # Quirk: even a dry run re-prices an earlier move, and a waiver for a severe delay is forgotten.
        fee = _change_fee(db, booking, args) or 0
        booking.price_paid += fee - booking.change_fee
        booking.change_fee = fee
    if cabin and cabin != booking.cabin_class:
        return _upgrade(db, booking, cabin, args)
    return None


def _upgrade(db: TravelDatabase, booking: Booking, cabin: str, args: Json) -> Json | None:
    if booking.flight_id not in db.flights:
        raise ToolError(f"Flight {booking.flight_id} is unknown, so its cabins cannot be priced.")
    fare = fare_of(db.flights[booking.flight_id], cabin)
    current = booking.cabin_class or "economy"
    if rules.UPGRADES.get(current) != cabin:
        allowed = " and ".join(f"{lower} to {higher}" for lower, higher in rules.UPGRADES.items())
        return rejection(f"A booking cannot go from {current} to {cabin}. The upgrades are {allowed}.")
    # Quirk: bag charges and a change fee count as fare already paid, and so vanish from the price.
    terms = {"cabin_class": cabin, "fare_difference": fare - booking.price_paid, "price_paid": fare}
    if _is_dry_run(args):
        return _preview(booking, terms)
    _store(booking, terms)
    return None


def _set_bags(booking: Booking, args: Json) -> None:
    bags = paid_bags(args)
    if bags is not None and bags >= 0:
        booking.price_paid += rules.BAG_FEE * (bags - booking.paid_checked_bags)
        booking.paid_checked_bags = bags


def _set_delay_compensation(db: TravelDatabase, booking: Booking, args: Json) -> None:
    if "delay_compensation" not in args:
        return
    # Quirk: after a move, even in this very call, the new flight is the one that counts.
    tier = rules.delay_tier(db.flights.get(booking.flight_id))
    if args["delay_compensation"] != tier:
        raise ToolError(f"That delay_compensation is not what policy gives for flight {booking.flight_id}.")
    booking.delay_compensation = None if tier == "none" else tier


def _is_dry_run(args: Json) -> bool:
    # Quirk: unlike in the cancel tools, leaving confirm out executes.
    return not flag(args.get("confirm", True))


def _preview(booking: Booking, terms: Json) -> Json:
    return {"status": "preview", **pick(booking, "booking_id", "flight_id"), **terms}


def _store(booking: Booking, terms: Json) -> None:
    for name, value in terms.items():
        setattr(booking, name, value)
