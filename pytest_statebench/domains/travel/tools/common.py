"""Arguments that several travel tools take, and how they are read."""

from collections.abc import Mapping
from typing import Any, TypeVar

from pytest_statebench.domains.arguments import find, flag
from pytest_statebench.domains.tools import Param, ToolError
from pytest_statebench.domains.travel.records import MEALS, SEATS, Booking, Flight, Reservation
from pytest_statebench.domains.travel.rules import BAG_FEE
from pytest_statebench.records.transcript import Json

Row = TypeVar("Row", bound=Flight | Booking | Reservation)

USER_ID = Param("user_id", "The customer's id.", required=True)
FLIGHT_ID = Param("flight_id", "The flight's id.", required=True)
BOOKING_ID = Param("booking_id", "The flight booking's id.", required=True)
RESERVATION_ID = Param("reservation_id", "The hotel reservation's id.", required=True)
RENTAL_ID = Param("rental_id", "The car rental's id.", required=True)
PAID_BAGS = Param(
    "paid_checked_bags",
    f"How many checked bags go over the free allowance, at ${BAG_FEE} apiece. Do not count the free ones.",
    type="integer",
)

EXTRAS = (
    Param("seat_type", "Where the customer sits.", choices=SEATS),
    Param("meal_preference", "The meal served on board.", choices=MEALS),
    Param("add_wifi", "Whether the booking has WiFi.", type="boolean"),
    Param("add_extra_legroom", "Whether the seat has extra legroom.", type="boolean"),
    Param("add_insurance", "Whether the trip is insured.", type="boolean"),
)
PREFERENCES = ("cabin_class", *(param.name for param in EXTRAS))


class WrongType(ToolError):
    """A value that STATE-Bench raises on. Unlike after other errors, the call must leave no trace."""


def optional(args: Json, name: str) -> Any:
    """A single value, or None when the argument is blank."""
    value = args.get(name) or None
    if isinstance(value, list | dict):
        raise WrongType(f"{name} takes one value, not a list or an object.")
    return value


def find_active(table: Mapping[str, Row], args: Json, name: str) -> Row:
    row = find(table, args, name)
    if row.status == "cancelled":
        raise ToolError(f"{args.get(name)} has already been cancelled.")
    return row


def fare_of(flight: Flight, cabin: str) -> int:
    if cabin not in flight.cabin_prices:
        sold = ", ".join(flight.cabin_prices) or "none"
        raise ToolError(f"cabin_class must be a cabin that flight {flight.flight_id} sells: {sold}.")
    return flight.cabin_prices[cabin]


def require_preferences(args: Json) -> None:
    if missing := [name for name in PREFERENCES if name not in args]:
        raise ToolError(f"This call needs every preference, and lacks {', '.join(missing)}.")


def set_extras(booking: Booking, args: Json) -> None:
    """Store those that were sent. Quirk: a seat or a meal is stored unchecked, and a null stays null."""
    for param in EXTRAS:
        if param.name in args:
            value = args[param.name]
            is_flag = param.type == "boolean" and value is not None
            setattr(booking, param.name, flag(value) if is_flag else value)


def paid_bags(args: Json) -> int | None:
    """Quirk: unlike the other numbers, it must be a JSON integer, though a boolean will do."""
    bags = args.get("paid_checked_bags")
    return bags if isinstance(bags, int) else None


def pick(row: object, *names: str) -> Json:
    return {name: getattr(row, name) for name in names}


def rejection(reason: str) -> Json:
    """A refusal on grounds of policy, which does not count as a tool error."""
    return {"status": "rejected", "reason": reason}
