"""What the travel world tells an agent, and what it must leave for the agent to find out."""

import json
import re

import pytest

from pytest_statebench.domains.environment import WorldEnvironment
from pytest_statebench.domains.travel import WORLD

ENV = WorldEnvironment(WORLD, {"flights": [], "bookings": [], "users": []}, "2026-06-15T10:00:00")
SCHEMAS = {schema["name"]: schema for schema in ENV.tools}
TWO_STEPS = ["without confirm to see the terms", "again with confirm true"]
BAGS = r"over the free allowance, at \$35"

# topic -> (patterns that must match, a pattern that must not)
POLICY_FACTS = {
    "cancel": (
        [
            r"24 hours .*48 hours for an international.*refunded in full",
            r"Basic economy cannot be cancelled unless it is insured",
            r"Economy, domestic.* 15% of the ticket price.*at least \$50",
            r"Economy, international.* 20% of the ticket price.*at least \$75",
            r"Business, domestic.* 5% of the ticket price",
            r"Business, international.* 8% of the ticket price",
            r"First class has no",
            r"Insurance .* every cabin",
            r"route_type",
        ],
        r"delay|airline|cancelled flight|points",
    ),
    "change": (
        [
            r"24 hours .*48 hours for an international.*no change fee",
            r"Basic economy cannot be changed\.$",
            r"domestic.*personal.*\$75 with more than 7 days.*\$150 with 7 days or fewer.*fare difference",
            r"international.*personal.*\$100 with more than 7 days.*\$200 with 7 days or fewer",
            r"medical.* 50% off.*bereavement.* 75% off.*rounded down",
            r"free for jury duty.*military deployment.*schedule change by the airline.*weather",
            r"Business and first pay no change fee.*do pay the fare difference",
            r"change_reason.*personal, medical, bereavement, weather, military, jury_duty, schedule_change",
            r"route_type",
        ],
        r"insur|original|delay|any cabin|correct|afterwards|each booking|verif|proof|claim",
    ),
    "delay_compensation": (
        [
            r"under 120 minutes \(2 hours\).*nothing",
            r"120 minutes to just under 240.*\$25 meal voucher",
            r"240 minutes \(4 hours\) or longer.*rebooking.*\$25.*hotel.*overnight",
            r"overnight.*hotel voucher.*\$50 for incidentals",
        ],
        r"record|update_booking|fee|waive|fare",
    ),
    "loyalty": (
        [
            r"at least 1,000 points",
            r"domestic.*\$0\.01,.*100 points are \$1\.00",
            r"international.*\$0\.015,.*100 points are \$1\.50",
            r"closest 100 points",
            r"entire fare",
        ],
        r"largest|maxim|as many|only|must|tier",
    ),
    "upgrade": (
        [
            r"economy to business costs the listed business fare, less what has been paid",
            r"business to first costs the listed first fare, less what has been paid",
            r"first in one step.*through business",
            r"Basic economy cannot",
        ],
        r"preview|confirm",
    ),
    "hotel_cancel": (
        [
            r"standard room is free.* 48 hours or more",
            r"24 and 48 hours.*half of one night",
            r"Under 24 hours.*one whole night",
            r"suite forfeits its whole price",
        ],
        r"15|:00|\bpm\b|afternoon",
    ),
    "car_rental_cancel": (
        [r"free.* 24 hours or more", r"Under 24 hours.*one day's rate", r"luxury and suv.*always add \$50"],
        r"10|:00|\bam\b|morning",
    ),
}

TOOL_FACTS = {
    "search_flights": [
        "IATA code of the airport",
        "airline, by its IATA code",
        "YYYY-MM-DD",
        "cabin_prices maps",
        "early_morning 05:00-08:00, morning 08:00-12:00, afternoon 12:00-17:00",
        "evening 17:00-21:00, red_eye 21:00-05:00",
        "0 means direct",
        "lowest fare; -1",
    ],
    "get_user_details": ["name, email, loyalty tier and points"],
    "get_user_reservations": ["ids only", "get_booking, get_hotel_reservation or get_car_rental"],
    "get_flight_status": ["scheduled, delayed or cancelled"],
    "get_policies": [
        *(f"{topic}: " for topic in [*POLICY_FACTS, "baggage"]),
        "cancelling, changing, bags and upgrades",
        "bears on bags",
        "fees, and on the length of the free period",
    ],
    "create_booking": [
        "All nine required",
        "nothing is filled in",
        "cabin that the flight sells",
        "in full from the balance, which is checked",
        "Needed with points and points_plus_cash",
        "in dollars. Needed with points_plus_cash",
        BAGS,
    ],
    "update_booking": [
        "same flight, send only what changes",
        "all six preferences",
        "Preview a move first with confirm false.*true or left out",
        "For a move, false shows the fee, the fare difference and the new total, and applies nothing",
        "affects the fee",
        "upgrade, which has a cost",
        r"none under 2 hours, meal_voucher \(\$25\) for 2 to 4 hours, full \(rebooking, meal, hotel\) from 4",
        BAGS,
    ],
    "cancel_booking": TWO_STEPS,
    "cancel_hotel_reservation": TWO_STEPS,
    "cancel_car_rental": TWO_STEPS,
    "search_hotels": ["name, or its airport code", "YYYY-MM-DD", "per night; -1"],
    "search_car_rentals": ["code of the airport", "YYYY-MM-DD", "per day; -1"],
    "book_hotel": ["search_hotels"],
    "book_car_rental": ["search_car_rentals"],
}


def absent(facts, text):
    return [fact for fact in facts if not re.search(fact, text, re.MULTILINE)]


@pytest.mark.parametrize("topic", POLICY_FACTS)
def test_a_policy_states_its_facts_and_no_more(topic):
    facts, unsaid = POLICY_FACTS[topic]
    text = "\n".join(ENV.call("get_policies", {"topic": topic})["rules"])
    assert absent(facts, text) == []
    assert re.findall(unsaid, text, re.IGNORECASE) == []


@pytest.mark.parametrize("name", TOOL_FACTS)
def test_a_tool_description_states_its_facts(name):
    assert absent(TOOL_FACTS[name], json.dumps(SCHEMAS[name])) == []


@pytest.mark.parametrize(
    ("cabin", "tier", "free", "fee"),
    [
        ("basic_economy", "basic", 0, 50),
        ("economy", "silver", 2, 35),
        ("business", "gold", 4, 35),
        ("first", "platinum", 6, 35),
        (None, "Gold", 1, 35),
    ],
)
def test_baggage_is_numbers_only(cabin, tier, free, fee):
    result = ENV.call("get_policies", {"topic": "baggage", "cabin_class": cabin, "loyalty_tier": tier})
    assert (result["checked_bags_free"], result["checked_bag_fee"]) == (free, fee)
    assert "rules" not in result


def test_a_topic_has_aliases_and_echoes_its_arguments_unchecked():
    assert ENV.call("get_policies", {"topic": "points", "route_type": None}) == {
        "topic": "loyalty_points",
        "rules": WORLD.policies["loyalty_points"],
        "applicable_loyalty_tier": "basic",
        "applicable_route_type": None,
    }
    assert "error" in ENV.call("get_policies", {"topic": "loyalty_points"})


def test_tool_order_write_marks_and_required_counts():
    offered = [(tool.name, tool.writes, sum(param.required for param in tool.params)) for tool in WORLD.tools]
    assert offered == [
        ("search_flights", False, 3),
        ("get_user_details", False, 1),
        ("get_user_reservations", False, 1),
        ("get_booking", False, 1),
        ("get_flight_status", False, 1),
        ("get_policies", False, 1),
        ("create_booking", True, 9),
        ("update_booking", True, 1),
        ("cancel_booking", True, 1),
        ("search_hotels", False, 1),
        ("book_hotel", True, 2),
        ("get_hotel_reservation", False, 1),
        ("cancel_hotel_reservation", True, 1),
        ("search_car_rentals", False, 1),
        ("book_car_rental", True, 2),
        ("get_car_rental", False, 1),
        ("cancel_car_rental", True, 1),
    ]


def test_an_update_does_not_advertise_basic_economy():
    cabin = SCHEMAS["update_booking"]["parameters"]["properties"]["cabin_class"]
    assert cabin["enum"] == ["economy", "business", "first"]


def test_the_system_prompt_has_four_facts_and_no_procedure():
    prompt = WORLD.agent_prompt.format(now="2026-06-15T10:00:00", user_id="ines")
    assert absent(["customer service.*travel company", "2026-06-15T10:00:00", "ines", "tools"], prompt) == []
    assert not re.search("polic|preview|confirm|fee", prompt)
