"""What `get_policies` tells an agent.

The texts are incomplete on purpose. Tasks test whether an agent infers the other rules or finds them by
previewing, so saying more here would make scores incomparable with STATE-Bench's.
"""

from pytest_statebench.domains.travel import rules
from pytest_statebench.domains.travel.records import CABINS, LOYALTY_TIERS
from pytest_statebench.domains.travel.rules import DOMESTIC, INTERNATIONAL, ROUTES

_GRACE_PERIOD = (
    f"less than {DOMESTIC.grace_hours} hours after it was made "
    f"({INTERNATIONAL.grace_hours} hours for an international flight)"
)
_CHECK_THE_ROUTE = "These fees depend on the flight's route_type, so look it up."

CANCELLATION = [
    f"A booking cancelled {_GRACE_PERIOD} is refunded in full. Later, the cabin decides.",
    "Basic economy cannot be cancelled unless it is insured.",
    *(
        f"Economy, {route.name}: the fee is {route.economy_cancel_percent}% of the ticket price, "
        f"and at least ${route.economy_cancel_minimum}."
        for route in ROUTES
    ),
    *(
        f"Business, {route.name}: the fee is {route.business_cancel_percent}% of the ticket price."
        for route in ROUTES
    ),
    "First class has no cancellation fee.",
    "Insurance covers a cancellation in every cabin.",
    _CHECK_THE_ROUTE,
]

CHANGE = [
    f"A booking changed {_GRACE_PERIOD} pays no change fee. Later, the rules below apply.",
    "Basic economy cannot be changed.",
    *(
        f"Economy, {route.name}, for a personal reason: ${route.far_change_fee} with more than "
        f"{rules.NEAR_DAYS} days to go before departure, ${route.near_change_fee} with {rules.NEAR_DAYS} "
        "days or fewer. The fare difference comes on top."
        for route in ROUTES
    ),
    f"A medical reason takes {rules.MEDICAL_DISCOUNT_PERCENT}% off that fee, and a bereavement takes "
    f"{rules.BEREAVEMENT_DISCOUNT_PERCENT}% off. Either result is rounded down to whole dollars.",
    "The change is free for jury duty, for a military deployment, for a schedule change by the airline, "
    "and when it is related to weather.",
    "Business and first pay no change fee, but do pay the fare difference.",
    f"The reason must be sent as change_reason, which is one of: {', '.join(rules.CHANGE_REASONS)}.",
    _CHECK_THE_ROUTE,
]

DELAY_COMPENSATION = [
    f"A delay under {rules.VOUCHER_DELAY_MINUTES} minutes ({rules.VOUCHER_DELAY_MINUTES // 60} hours) "
    "earns nothing.",
    f"From {rules.VOUCHER_DELAY_MINUTES} minutes to just under {rules.SEVERE_DELAY_MINUTES}, "
    f"it earns a ${rules.MEAL_VOUCHER} meal voucher.",
    f"At {rules.SEVERE_DELAY_MINUTES} minutes ({rules.SEVERE_DELAY_MINUTES // 60} hours) or longer, it earns "
    f"rebooking, the ${rules.MEAL_VOUCHER} meal voucher, and a hotel when the wait runs overnight.",
    f"An overnight delay brings a hotel voucher and ${rules.OVERNIGHT_INCIDENTALS} for incidentals.",
]

LOYALTY_POINTS = [
    f"Redeeming takes at least {rules.MINIMUM_POINTS:,} points.",
    *(
        f"On {route.name} flights a point is worth ${route.dollars_per_point}, "
        f"so 100 points are ${100 * route.dollars_per_point:.2f}."
        for route in ROUTES
    ),
    f"A redemption is rounded to the closest {rules.POINTS_STEP} points.",
    "Points may pay the entire fare.",
]

UPGRADE = [
    *(
        f"Going from {lower} to {higher} costs the listed {higher} fare, less what has been paid."
        for lower, higher in rules.UPGRADES.items()
    ),
    "Economy cannot go to first in one step; it has to go through business.",
    "Basic economy cannot be upgraded.",
]

HOTEL_CANCELLATION = [
    f"A standard room is free to cancel {rules.ROOM_FREE_HOURS} hours or more ahead of check-in.",
    f"Between {rules.ROOM_HALF_NIGHT_HOURS} and {rules.ROOM_FREE_HOURS} hours ahead, "
    "it costs half of one night.",
    f"Under {rules.ROOM_HALF_NIGHT_HOURS} hours ahead, it costs one whole night.",
    "A suite forfeits its whole price, whenever it is cancelled.",
]

CAR_RENTAL_CANCELLATION = [
    f"A rental is free to cancel {rules.CAR_FREE_HOURS} hours or more ahead of pickup.",
    f"Under {rules.CAR_FREE_HOURS} hours ahead, it costs one day's rate.",
    f"The {' and '.join(rules.SURCHARGED_CARS)} classes always add ${rules.CAR_SURCHARGE} to the fee.",
]

POLICIES: dict[str, object] = {
    "cancellation": CANCELLATION,
    "change": CHANGE,
    "baggage": {
        cabin: {tier: rules.baggage_allowance(cabin, tier) for tier in LOYALTY_TIERS} for cabin in CABINS
    },
    "delay_compensation": DELAY_COMPENSATION,
    "loyalty_points": LOYALTY_POINTS,
    "upgrade": UPGRADE,
    "hotel_cancellation": HOTEL_CANCELLATION,
    "car_rental_cancellation": CAR_RENTAL_CANCELLATION,
}
