"""The tool that quotes policy. No write waits for it to be called."""

from pytest_statebench.domains.arguments import scalar
from pytest_statebench.domains.tools import Param, ToolError, tool
from pytest_statebench.domains.travel.policies import POLICIES
from pytest_statebench.domains.travel.records import CABINS, LOYALTY_TIERS, TravelDatabase
from pytest_statebench.domains.travel.rules import ROUTES, baggage_allowance
from pytest_statebench.records.transcript import Json

# The advertised topic -> the policy's name, and the arguments that are echoed beside its text.
TOPICS = {
    "cancel": ("cancellation", ("cabin_class", "route_type")),
    "change": ("change", ("cabin_class", "route_type")),
    "baggage": ("baggage", ("cabin_class", "loyalty_tier")),
    "delay_compensation": ("delay_compensation", ()),
    "loyalty": ("loyalty_points", ("loyalty_tier", "route_type")),
    "upgrade": ("upgrade", ("cabin_class",)),
    "hotel_cancel": ("hotel_cancellation", ()),
    "car_rental_cancel": ("car_rental_cancellation", ()),
}
ALIASES = {"cancellation": "cancel", "points": "loyalty"}
DEFAULTS = {"cabin_class": "economy", "loyalty_tier": "basic", "route_type": "domestic"}


@tool(
    "Read the company's policy on one topic.",
    Param(
        "topic",
        "cancel: cancelling a flight. change: changing a flight. baggage: bag allowances and fees. "
        "delay_compensation: what a delay earns. loyalty: paying with points. upgrade: moving to a higher "
        "cabin. hotel_cancel: cancelling a hotel. car_rental_cancel: cancelling a car.",
        required=True,
        choices=tuple(TOPICS),
    ),
    Param("cabin_class", "It bears on cancelling, changing, bags and upgrades.", choices=CABINS),
    Param("loyalty_tier", "It bears on bags.", choices=LOYALTY_TIERS),
    Param(
        "route_type",
        "It bears on fees, and on the length of the free period after booking.",
        choices=[route.name for route in ROUTES],
    ),
)
def get_policies(db: TravelDatabase, args: Json) -> Json:
    topic = scalar(args, "topic")
    topic = ALIASES.get(topic, topic)
    if topic not in TOPICS:
        raise ToolError(f"topic must be one of: {', '.join(TOPICS)}.")
    policy, echoed = TOPICS[topic]
    args = DEFAULTS | args
    if policy == "baggage":
        allowance = baggage_allowance(scalar(args, "cabin_class"), scalar(args, "loyalty_tier"))
        return {"topic": policy, **{name: args[name] for name in echoed}, **allowance}
    return {
        "topic": policy,
        "rules": POLICIES[policy],
        **{f"applicable_{name}": args[name] for name in echoed},
    }
