"""The travel company's fees and allowances, as pure functions."""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from typing import NamedTuple

from pytest_statebench.domains.tools import ToolError
from pytest_statebench.domains.travel.records import Booking, Car, Flight, Room


@dataclass(frozen=True)
class Route:
    """The terms that differ between domestic and international flights."""

    name: str
    grace_hours: int
    economy_cancel_percent: int
    economy_cancel_minimum: int
    business_cancel_percent: int
    far_change_fee: int
    near_change_fee: int
    dollars_per_point: float


DOMESTIC = Route(
    name="domestic",
    grace_hours=24,
    economy_cancel_percent=15,
    economy_cancel_minimum=50,
    business_cancel_percent=5,
    far_change_fee=75,
    near_change_fee=150,
    dollars_per_point=0.01,
)
INTERNATIONAL = Route(
    name="international",
    grace_hours=48,
    economy_cancel_percent=20,
    economy_cancel_minimum=75,
    business_cancel_percent=8,
    far_change_fee=100,
    near_change_fee=200,
    dollars_per_point=0.015,
)
ROUTES = (DOMESTIC, INTERNATIONAL)

NEAR_DAYS = 7
MEDICAL_DISCOUNT_PERCENT = 50
BEREAVEMENT_DISCOUNT_PERCENT = 75
EXEMPT_REASONS = ("weather", "military", "jury_duty", "schedule_change")
CHANGE_REASONS = ("personal", "medical", "bereavement", *EXEMPT_REASONS)
UPGRADES = {"economy": "business", "business": "first"}

MINIMUM_POINTS = 1000
POINTS_STEP = 100

DELAY_TIERS = ("none", "meal_voucher", "full")
VOUCHER_DELAY_MINUTES = 120
SEVERE_DELAY_MINUTES = 240
MEAL_VOUCHER = 25
OVERNIGHT_INCIDENTALS = 50

CARRY_ON_BAGS = 1
CABIN_BAGS = {"basic_economy": 0, "economy": 1, "business": 2, "first": 3}
LOYALTY_BAGS = {"basic": 0, "silver": 1, "gold": 2, "platinum": 3}
BAG_FEE = 35
QUOTED_BASIC_ECONOMY_BAG_FEE = 50  # Quirk: it is quoted, but BAG_FEE is charged.
OVERSIZED_BAG_FEE = 100

CHECK_IN_TIME = time(15)
ROOM_FREE_HOURS = 48
ROOM_HALF_NIGHT_HOURS = 24
PICKUP_TIME = time(10)
CAR_FREE_HOURS = 24
SURCHARGED_CARS = ("luxury", "suv")
CAR_SURCHARGE = 50


class Fee(NamedTuple):
    amount: int
    reason: str


def route_named(route_type: str) -> Route:
    return INTERNATIONAL if route_type == INTERNATIONAL.name else DOMESTIC


def route_of(flight: Flight | None) -> Route:
    return route_named(flight.route_type) if flight else DOMESTIC


def in_grace_period(booking: Booking, route: Route, now: datetime) -> bool:
    if not booking.booked_at:
        raise ToolError(f"Booking {booking.booking_id} has no booked_at, so its fee cannot be worked out.")
    return now - datetime.fromisoformat(booking.booked_at) < timedelta(hours=route.grace_hours)


def delay_tier(flight: Flight | None) -> str:
    minutes = flight.delay_minutes if flight and flight.status == "delayed" else 0
    if minutes >= SEVERE_DELAY_MINUTES:
        return "full"
    return "meal_voucher" if minutes >= VOUCHER_DELAY_MINUTES else "none"


def is_severely_delayed(flight: Flight | None) -> bool:
    return delay_tier(flight) == "full"


def flight_cancellation_fee(booking: Booking, flight: Flight | None, now: datetime) -> Fee | None:
    """None when the booking cannot be cancelled."""
    route = route_of(flight)
    if flight and flight.status == "cancelled":
        return Fee(0, "No fee: the airline cancelled the flight.")
    if is_severely_delayed(flight):
        return Fee(0, f"No fee: the flight is delayed by {SEVERE_DELAY_MINUTES} minutes or more.")
    if in_grace_period(booking, route, now):
        return Fee(0, f"No fee: this {route.name} booking is less than {route.grace_hours} hours old.")
    if booking.add_insurance:
        return Fee(0, "No fee: the booking is insured.")
    return _cabin_cancellation_fee(booking.cabin_class, booking.price_paid, route)


def _cabin_cancellation_fee(cabin: str | None, price: int, route: Route) -> Fee | None:
    if cabin == "economy":
        percent, minimum = route.economy_cancel_percent, route.economy_cancel_minimum
        fee = max(int(price * percent / 100), minimum)
        return Fee(fee, f"Economy, {route.name}: {percent}% of ${price}, at least ${minimum}, makes ${fee}.")
    if cabin == "business":
        percent = route.business_cancel_percent
        fee = int(price * percent / 100)
        return Fee(fee, f"Business, {route.name}: {percent}% of ${price} makes ${fee}.")
    return Fee(0, "No fee in first class.") if cabin == "first" else None


def change_fee(
    booking: Booking, reason: object, departure: datetime | None, route: Route, now: datetime
) -> int | None:
    """The fee for leaving a flight with that departure and route. None when the booking cannot be changed."""
    if in_grace_period(booking, route, now) or reason in EXEMPT_REASONS:
        return 0
    if booking.cabin_class != "economy":
        return 0 if booking.cabin_class in ("business", "first") else None
    # Quirk: days are rounded down, so 7 days and 23 hours is near.
    near = departure is not None and (departure - now).days <= NEAR_DAYS
    fee = route.near_change_fee if near else route.far_change_fee
    if reason == "medical":
        return fee * (100 - MEDICAL_DISCOUNT_PERCENT) // 100
    if reason == "bereavement":
        return fee * (100 - BEREAVEMENT_DISCOUNT_PERCENT) // 100
    return fee


def redemption(balance: int, fare: int, route: Route) -> tuple[int, int]:
    """The points and the cash that together pay `fare`."""
    rate = route.dollars_per_point
    # Quirk: the trip through floating-point dollars can lose a point, and rounding up can overdraw.
    usable = int(min(balance * rate, fare) / rate)
    points = round(usable / POINTS_STEP) * POINTS_STEP
    return points, max(0, int(fare - points * rate))


def baggage_allowance(cabin: str, tier: str) -> dict[str, int]:
    base, bonus = CABIN_BAGS.get(cabin, CABIN_BAGS["economy"]), LOYALTY_BAGS.get(tier, 0)
    return {
        "carry_on": CARRY_ON_BAGS,
        "base_checked_bags": base,
        "loyalty_bonus_checked_bags": bonus,
        "checked_bags_free": base + bonus,
        "checked_bag_fee": QUOTED_BASIC_ECONOMY_BAG_FEE if cabin == "basic_economy" else BAG_FEE,
        "oversized_bag_fee": OVERSIZED_BAG_FEE,
    }


def room_cancellation_fee(room: Room, now: datetime) -> Fee:
    if room.room_type == "suite":
        return Fee(room.total_price, "A suite forfeits its whole price.")
    hours = _hours_until(room.check_in, CHECK_IN_TIME, now)
    if hours >= ROOM_FREE_HOURS:
        return Fee(0, f"No fee: check-in is at least {ROOM_FREE_HOURS} hours away.")
    if hours >= ROOM_HALF_NIGHT_HOURS:
        window = f"{ROOM_HALF_NIGHT_HOURS} to {ROOM_FREE_HOURS} hours"
        return Fee(room.nightly_rate // 2, f"Half of one night is charged: check-in is {window} away.")
    return Fee(room.nightly_rate, f"One night is charged: the notice is under {ROOM_HALF_NIGHT_HOURS} hours.")


def car_cancellation_fee(car: Car, now: datetime) -> Fee:
    if _hours_until(car.pickup_date, PICKUP_TIME, now) >= CAR_FREE_HOURS:
        fee, reason = 0, f"No day is charged: pickup is at least {CAR_FREE_HOURS} hours away."
    else:
        fee, reason = car.daily_rate, f"One day is charged: the notice is under {CAR_FREE_HOURS} hours."
    if car.car_class in SURCHARGED_CARS:
        return Fee(fee + CAR_SURCHARGE, f"{reason} The {car.car_class} class adds ${CAR_SURCHARGE}.")
    return Fee(fee, reason)


def _hours_until(day: str, start: time, now: datetime) -> float:
    return (datetime.combine(date.fromisoformat(day), start) - now) / timedelta(hours=1)
