"""Booking a flight, a room or a car. Nothing sells out, and nothing stops a duplicate."""

from dataclasses import replace

from pytest_statebench.domains.arguments import find, integer, scalar
from pytest_statebench.domains.tools import Param, ToolError, tool
from pytest_statebench.domains.travel import rules
from pytest_statebench.domains.travel.records import (
    CABINS,
    PAYMENT_METHODS,
    SEATS,
    Booking,
    CarRental,
    HotelReservation,
    TravelDatabase,
    User,
    next_id,
)
from pytest_statebench.domains.travel.tools.common import (
    EXTRAS,
    FLIGHT_ID,
    PAID_BAGS,
    USER_ID,
    fare_of,
    find_active,
    optional,
    paid_bags,
    pick,
    require_preferences,
    set_extras,
)
from pytest_statebench.records.transcript import Json


@tool(
    "Book a flight. All nine required arguments have to be given: nothing is filled in from the "
    "customer's profile.",
    FLIGHT_ID,
    USER_ID,
    Param("cabin_class", "It must be a cabin that the flight sells.", required=True, choices=CABINS),
    *(replace(param, required=True) for param in EXTRAS),
    Param(
        "payment_method",
        "points pays in full from the balance, which is checked. points_plus_cash splits the fare.",
        required=True,
        choices=PAYMENT_METHODS,
    ),
    Param("points_used", "The points to redeem. Needed with points and points_plus_cash.", type="integer"),
    Param("cash_amount", "The part paid in cash, in dollars. Needed with points_plus_cash.", type="integer"),
    PAID_BAGS,
    writes=True,
)
def create_booking(db: TravelDatabase, args: Json) -> Json:
    user_id = scalar(args, "user_id", "unknown")  # Quirk: a card payment takes any user.
    flight = find_active(db.flights, args, "flight_id")
    cabin = optional(args, "cabin_class")
    fare = fare_of(flight, cabin)
    _choice(args, "seat_type", SEATS)
    method = _choice(args, "payment_method", PAYMENT_METHODS)
    require_preferences(args)
    points, cash = 0, fare
    if method != "credit_card":
        points, cash = _redeem(find(db.users, args, "user_id"), fare, rules.route_of(flight), args)

    bags = paid_bags(args)
    bag_fee = rules.BAG_FEE * max(bags or 0, 0)  # Quirk: a negative count is stored, and costs nothing.
    booking = Booking.model_construct(
        booking_id=next_id(db.bookings, "BK"),
        user_id=user_id,
        flight_id=flight.flight_id,
        booked_at=db.now,
        cabin_class=cabin,
        paid_checked_bags=0 if bags is None else bags,
        payment_method=method,
        price_paid=cash + bag_fee,
        cash_amount=cash,
        points_used=points,
    )
    set_extras(booking, args)
    db.bookings[booking.booking_id] = booking

    result = pick(booking, "status", "booking_id", "flight_id", "cabin_class", "payment_method")
    result["price"] = fare
    if points > 0:
        result |= {"points_used": points, "cash_charged": cash}
    if bag_fee:
        result |= {"extra_bags": bags, "baggage_fee": bag_fee}
    return result


def _choice(args: Json, name: str, choices: tuple[str, ...]) -> str:
    if args.get(name) not in choices:
        raise ToolError(f"{name} must be one of: {', '.join(choices)}.")
    return str(args[name])


def _redeem(user: User, fare: int, route: rules.Route, args: Json) -> tuple[int, int]:
    """Take the points due. Working out the amounts is the agent's job, so no error gives them away."""
    if user.loyalty_points < rules.MINIMUM_POINTS:
        raise ToolError(f"Paying with points takes a balance of at least {rules.MINIMUM_POINTS:,}.")
    points, cash = rules.redemption(user.loyalty_points, fare, route)
    _check_amount(args, "points_used", points)
    if args["payment_method"] == "points_plus_cash":
        _check_amount(args, "cash_amount", cash)
    elif cash > 0:
        raise ToolError("The points do not cover the whole fare. Pay with points_plus_cash or credit_card.")
    user.loyalty_points -= points
    return points, cash


def _check_amount(args: Json, name: str, due: int) -> None:
    amount = integer(args.get(name))
    if amount is None:
        raise ToolError(f"Paying with {args['payment_method']} needs {name}, as a whole number.")
    if amount != due:
        raise ToolError(f"{name} is not the amount that the loyalty policy gives for this fare and balance.")


@tool(
    "Reserve a hotel room for a customer.",
    Param("hotel_id", "The id of an option that search_hotels gave.", required=True),
    USER_ID,
    writes=True,
)
def book_hotel(db: TravelDatabase, args: Json) -> Json:
    room = HotelReservation(
        **find(db.hotel_inventory, args, "hotel_id").to_dict(),
        reservation_id=next_id(db.hotels, "HR"),
        user_id=find(db.users, args, "user_id").user_id,
        booked_at=db.now,
    )
    db.hotels[room.reservation_id] = room
    return pick(room, "status", "reservation_id", "hotel_id", "hotel_name", "room_type", "total_price")


@tool(
    "Reserve a rental car for a customer.",
    Param("car_id", "The id of an option that search_car_rentals gave.", required=True),
    USER_ID,
    writes=True,
)
def book_car_rental(db: TravelDatabase, args: Json) -> Json:
    rental = CarRental(
        **find(db.car_inventory, args, "car_id").to_dict(),
        rental_id=next_id(db.car_rentals, "CR"),
        user_id=find(db.users, args, "user_id").user_id,
        booked_at=db.now,
    )
    db.car_rentals[rental.rental_id] = rental
    return pick(rental, "status", "rental_id", "car_id", "company", "car_class", "total_price")
