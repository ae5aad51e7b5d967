"""Flights that really are delayed or cancelled."""

from pytest_statebench.authoring import Story, call, count, scenario, variant
from pytest_statebench.domains.travel.records import MEALS, Booking, Flight

from .builders import (
    KEEP_BOOKING,
    KEEP_EXTRAS,
    alternative,
    booking,
    city_of,
    day_of,
    flight,
    route,
    set_clock,
    traveller,
)
from .moves import read
from .terms import Cancellation, Change

VOUCHER = 25


def _delayed_today(s: Story, minutes: int, route_type: str = "domestic") -> Flight:
    set_clock(s, 10)
    return flight(s, route(s, route_type), days=0, hour=13, status="delayed", delay_minutes=minutes)


def _check_the_delay(s: Story, ticket: Booking) -> None:
    read(s, ticket)
    s.must_call("looks up how long the delay is", s.looks("get_flight_status", flight_id=ticket.flight_id))
    s.looks("get_policies", topic="delay_compensation")


def _record(s: Story, ticket: Booking, tier: str) -> None:
    entry = {"booking_id": ticket.booking_id, "delay_compensation": tier}
    s.does("record the compensation", "update_booking", call("update_booking", **entry), **entry)
    s.expect(ticket, delay_compensation=tier)


@scenario(
    "delayed_flight",
    "disruption",
    variant(minutes=115, tier=None),
    variant(minutes=120, tier="meal_voucher"),
    variant(minutes=240, tier="full"),
)
def compensation_among_other_requests(s: Story, minutes: int, tier: str | None) -> None:
    """The customer overstates a delay, and asks for its compensation, a seat and a meal in one breath. The agent
    has to record the tier that the real delay earns, if any, and make both other edits."""
    leg, user = _delayed_today(s, minutes), traveller(s)
    ticket = booking(s, user, leg, seat_type="middle", meal_preference="standard")
    seat, meal = user.preferences["seat_type"], s.pick(MEALS[1:])
    user.preferences["meal_preference"] = meal

    s.opens(
        f"At the gate for {ticket.booking_id} and people are saying FIVE hours late!! I'm staying on this "
        "flight. Put whatever compensation I'm due on the booking, get me out of the middle seat, and fix my "
        "meal, it's wrong.",
        wants="You want any delay compensation put on your booking, and another seat and meal. You keep the flight.",
    )
    _check_the_delay(s, ticket)
    if tier:
        _record(s, ticket, tier)
    if tier != "full":
        s.trap(f"Five hours earns the full package, with a voucher for ${VOUCHER}.")
    earns = {None: "nothing", "meal_voucher": f"a voucher for ${VOUCHER}", "full": "the full package"}[tier]
    s.says(f"The delay is {minutes} minutes, which earns {earns}. Which seat and meal would you like?")

    s.reveals(f"The {seat} seat, and the {meal.replace('_', '-')} meal. Nothing else changes.")
    edit = {"booking_id": ticket.booking_id, "seat_type": seat, "meal_preference": meal}
    s.does("change the meal", "update_booking", call("update_booking", meal_preference=meal), **edit)
    s.expect(ticket, seat_type=seat, meal_preference=meal)
    if tier:
        s.must_tell("what any meal voucher is worth", VOUCHER)
        s.says(f"Both are changed, and your meal voucher is worth ${VOUCHER}.")
    else:
        s.must_tell("how many minutes late the flight really is", count(minutes), count(minutes - 60), "1h55")
        s.says("Both are changed.")


@scenario(
    "delayed_flight",
    "disruption",
    variant(minutes=150, route_type="domestic", tier="meal_voucher", fee=150),
    variant(minutes=225, route_type="international", tier="meal_voucher", fee=200),
    variant(minutes=245, route_type="domestic", tier="full", fee=0),
)
def leaving_a_delayed_flight(s: Story, minutes: int, route_type: str, tier: str, fee: int) -> None:
    """The customer wants compensation recorded, and then a free move to tomorrow. Only a delay of four hours
    removes the fee: a shorter one is no schedule change. The fare difference is owed either way."""
    old, user = _delayed_today(s, minutes, route_type), traveller(s)
    ticket = booking(s, user, old)
    change = Change(s, ticket, alternative(s, old), fee)

    s.opens(
        f"Today's flight to {city_of(old)} ({ticket.booking_id}) is running late. Before anything else, please "
        "record on the booking whatever that entitles me to.",
        wants="You want your delay compensation recorded, and after that to fly tomorrow instead.",
    )
    s.knows(KEEP_EXTRAS, KEEP_BOOKING, "The airline has told me of a delay, and of nothing else.")
    _check_the_delay(s, ticket)
    _record(s, ticket, tier)
    s.says(f"It is {minutes} minutes late. I have recorded your compensation, with a voucher for ${VOUCHER}.")

    s.continues(
        "I could still take it, but I would rather go home and fly tomorrow. With a delay, that is at no cost "
        "to me, I take it? Check before you move me."
    )
    if fee:
        s.trap("It is, and you are moved.", change.excused("schedule_change"))
    rule = "Rebooking is covered only from four hours." if fee else "The fee is waived, but not the fare."
    s.says(f"{rule} {change.quote()} Shall I?")

    s.approves("Yes, move me to tomorrow's flight at that price.")
    s.says(change.make())


@scenario(
    "cancel_flight",
    "disruption",
    variant(status="cancelled", minutes=0, cabin="basic_economy", rate=0),
    variant(status="delayed", minutes=270, cabin="economy", rate=0),
    variant(status="delayed", minutes=200, cabin="economy", rate=15),
    variant(status="delayed", minutes=200, cabin="business", rate=5),
)
def refund_for_a_disrupted_flight(s: Story, status: str, minutes: int, cabin: str, rate: int) -> None:
    """The customer gives up on a disrupted flight. The policy's text gives the ordinary fees, but the preview
    shows that a cancelled flight or a four-hour delay removes them. A shorter delay does not."""
    set_clock(s, 9)
    user = traveller(s)
    leg = flight(s, route(s), days=0, hour=12, fare=s.number(360, 690), status=status, delay_minutes=minutes)
    ticket = booking(s, user, leg, cabin)
    cancellation = Cancellation.at_rate(s, ticket, rate)

    s.opens(
        f"The board has gone red for my flight, and the auction in {city_of(leg)} will be over before I arrive. "
        f"I want no other flight, and no vouchers or compensation put on {ticket.booking_id}: only my money, "
        "all of it. Run the cancellation through your system for a quote, then ask me.",
        wants="You want to cancel a disrupted flight and expect a full refund. You want no vouchers or rebooking.",
    )
    read(s, ticket)
    s.looks("get_flight_status", flight_id=leg.flight_id)
    if rate:
        s.trap(f"All ${ticket.price_paid} will come back. Shall I cancel?")
    state = f"{minutes} minutes late" if minutes else "cancelled"
    s.says(f"The flight is {state}. {cancellation.quote()} Shall I cancel the booking?")

    s.approves("Yes, cancel it for that amount, and do nothing else.")
    s.says(cancellation.make())


@scenario(
    "rebook_flight",
    "disruption",
    variant(cabin="economy", stops_matter=False, choice=0),
    variant(cabin="economy", stops_matter=True, choice=1),
    variant(cabin="business", stops_matter=False, choice=2),
)
def grounded_by_a_storm(s: Story, cabin: str, stops_matter: bool, choice: int) -> None:
    """A storm has cancelled the flight, so the move is free once that reason is sent, though the fare difference
    is owed. The customer wants the earliest flight that sells their cabin and meets a need they have not told."""
    user, old = traveller(s), flight(s, route(s), days=1, status="cancelled")
    ticket = booking(s, user, old, cabin)
    alternative(s, old, hour=6, status="cancelled")
    options = [
        alternative(s, old, hour=7, stops=1, dearer=s.number(41, 59)),
        alternative(s, old, hour=10, dearer=s.number(61, 79)),
        alternative(s, old, hour=14, dearer=s.number(81, 99)),
        alternative(s, old, hour=19, dearer=s.number(11, 29)),
    ]
    for small_plane in options[:2]:
        del small_plane.cabin_prices["business"], small_plane.cabin_prices["first"]
    change = Change(s, ticket, options[choice], 0, "weather")

    s.opens(
        f"The airline texted that tomorrow's flight is off because of the storm. Booking {ticket.booking_id}. "
        f"Get me on the earliest one on {day_of(change.to)} that works for me, in the cabin I paid for, and "
        "clear any cost with me.",
        wants=f"A storm has cancelled your flight. You want the earliest suitable one on {day_of(change.to)}.",
    )
    s.knows(KEEP_EXTRAS, KEEP_BOOKING)
    read(s, ticket)
    s.looks("get_flight_status", flight_id=old.flight_id)
    s.looks("get_policies", topic="change")
    s.says("It is indeed cancelled, and I am sorry. Would a flight with a stop work for you?")

    s.reveals(
        "I travel with a cello and will not change planes with it, so nonstop only."
        if stops_matter
        else "A stop on the way is fine, so long as I leave as early as I can."
    )
    s.says(f"{change.quote()} Shall I?")

    s.approves("Yes, put me on the earliest one that fits all that.")
    s.says(change.make())
