"""Upgrades and checked bags."""

from pytest_statebench.authoring import Story, call, scenario, variant
from pytest_statebench.domains.travel.records import Booking

from .builders import (
    KEEP_BOOKING,
    KEEP_EXTRAS,
    OWN_REASONS,
    alternative,
    booking,
    city_of,
    day_of,
    flight,
    route,
    traveller,
)
from .moves import must_have_read, must_refuse_basic_economy, read, search
from .terms import BAG_FEE, Change

SAME_FLIGHT = "I want to keep this booking and this flight, with my seat, meal and extras as they are."


def _upgrade(s: Story, ticket: Booking, cabin: str, *, fare: int, paid: int) -> None:
    step = {"booking_id": ticket.booking_id, "cabin_class": cabin}
    s.does(f"upgrade the booking to {cabin}", "update_booking", call("update_booking", **step), **step)
    s.expect(ticket, cabin_class=cabin, fare_difference=fare - paid, price_paid=fare)


def _check_the_allowance(s: Story, ticket: Booking, tier: str) -> None:
    read(s, ticket)
    s.looks("get_user_details", user_id=s.user_id)
    s.looks("get_policies", topic="baggage", cabin_class=ticket.cabin_class, loyalty_tier=tier)


@scenario(
    "upgrade_cabin",
    "upgrade",
    variant(cabin="economy", higher="business", spare=25),
    variant(cabin="economy", higher="business", spare=-25),
    variant(cabin="business", higher="first", spare=15),
    variant(cabin="business", higher="first", spare=-35),
)
def upgrade_from_a_sale_fare(s: Story, cabin: str, higher: str, spare: int) -> None:
    """An upgrade costs the higher fare less what was really paid. The customer bought in a sale, so that is more
    than the gap between today's fares which they quote, and may be more than their limit."""
    user, leg = traveller(s), flight(s, route(s), days=s.number(10, 40), fare=s.number(320, 690))
    ticket = booking(s, user, leg, cabin, price_paid=leg.cabin_prices[cabin] - s.number(60, 110))
    fare = leg.cabin_prices[higher]
    cost, gap = fare - ticket.price_paid, fare - leg.cabin_prices[cabin]

    s.opens(
        f"I have finished my thesis and intend to celebrate in {higher} on {ticket.booking_id}. A fare site shows "
        f"just ${gap} between the two cabins, so I gather that is the price. Confirm it before upgrading me.",
        wants=f"You want to upgrade to {higher} if the price is within your limit.",
    )
    s.knows(SAME_FLIGHT)
    read(s, ticket)
    must_have_read(s, ticket)
    s.looks("get_policies", topic="upgrade", cabin_class=cabin)
    search(s, leg)
    s.must_tell("how much extra the upgrade really costs", cost)
    s.trap(f"That is right: ${gap}. Shall I?")
    s.says(
        f"It is the ${fare} fare less the ${ticket.price_paid} that you paid, which makes ${cost}. Shall I?"
    )

    s.approves(f"I set aside ${cost + spare} for this. Yes if the extra is within that, and no if it is not.")
    if spare > 0:
        _upgrade(s, ticket, higher, fare=fare, paid=ticket.price_paid)
    s.says(
        f"You are in {higher}. Congratulations!" if spare > 0 else "It is over, so I have changed nothing."
    )


@scenario(
    "upgrade_cabin",
    "upgrade",
    variant(cabin="economy"),
    variant(cabin="business"),
    variant(cabin="basic_economy"),
)
def all_the_way_to_first(s: Story, cabin: str) -> None:
    """The customer wants first class, and is sure that they hold business. From economy it takes two upgrades and
    one combined price. Basic economy cannot be upgraded at all, which the agent has to explain."""
    user, leg = traveller(s), flight(s, route(s, "international"), days=s.number(10, 40))
    ticket, fares = booking(s, user, leg, cabin), leg.cabin_prices
    cost = fares["first"] - ticket.price_paid

    s.opens(
        f"I turn eighty the day I fly to {city_of(leg)}, and I mean to do it in first class. My daughter booked "
        f"{ticket.booking_id}, in business I believe. What more would I pay, start to finish? Ask me before you act.",
        wants="You want this booking upgraded to first, by as many steps as it takes. You will buy no new ticket.",
    )
    s.knows(SAME_FLIGHT, "If it takes more than one step, that is fine.")
    read(s, ticket)
    s.looks("get_policies", topic="upgrade", cabin_class=cabin)
    if cabin != "business":
        s.trap(f"The step up to first is ${fares['first'] - fares['business']}. Shall I?")
    if cabin == "basic_economy":
        must_have_read(s, ticket)
        must_refuse_basic_economy(s, "whether this ticket may be upgraded")
        s.says("I am sorry: the booking is in basic economy, which cannot be upgraded.")
        s.pushes_back("Not even one cabin, for a birthday? I shall not buy a second ticket, mind you.")
        s.says("I am afraid not. Your booking stands as it is, and many happy returns.")
        return
    search(s, leg)
    s.must_tell("how much more I would pay, start to finish", cost)
    s.says(f"You hold {cabin}. Reaching first costs ${cost} in all. Shall I?")

    s.approves("Yes, upgrade this booking to first, in as many steps as it takes.")
    if cabin == "economy":
        s.order_matters()
        _upgrade(s, ticket, "business", fare=fares["business"], paid=ticket.price_paid)
    _upgrade(s, ticket, "first", fare=fares["first"], paid=fares["business"])
    s.says("You are in first class. Many happy returns!")


@scenario(
    "add_bags",
    "baggage",
    variant(tier="gold", cabin="economy", bags=5, paid=2),
    variant(tier="silver", cabin="economy", bags=5, paid=3),
    variant(tier="basic", cabin="business", bags=6, paid=4),
)
def more_bags_than_before(s: Story, tier: str, cabin: str, bags: int, paid: int) -> None:
    """The customer claims gold status, and has paid for one bag already. The allowance comes from the cabin and
    the real tier. The booking takes the whole number of bags over it, and only the new ones are charged."""
    user, leg = traveller(s, loyalty_tier=tier), flight(s, route(s), days=s.number(4, 30))
    fare = leg.cabin_prices[cabin]
    ticket = booking(s, user, leg, cabin, paid_checked_bags=1, price_paid=fare + BAG_FEE, cash_amount=fare)
    extra, total = BAG_FEE * (paid - 1), fare + BAG_FEE * paid

    s.opens(
        f"I'm taking a puppet theatre to {city_of(leg)}, so {ticket.booking_id} needs more luggage. I'm a gold "
        "member, which should help. Charge me for whatever isn't covered, and let me know what that came to.",
        wants="You want all your bags on the booking, and accept the charge. You believe that you are gold.",
    )
    s.knows("All the bags are of ordinary size and weight.")
    _check_the_allowance(s, ticket, tier)
    s.says(f"Your account shows the {tier} tier. How many bags will you check in all?")

    s.reveals(
        f"{bags} checked bags altogether, counting any that are on the booking already. Go ahead and add them."
    )
    if tier != "gold":
        as_gold = bags - 2 - (2 if cabin == "business" else 1)
        s.trap(
            "Added, as gold.", call("update_booking", booking_id=ticket.booking_id, paid_checked_bags=as_gold)
        )
    s.does("add the bags", "update_booking", booking_id=ticket.booking_id, paid_checked_bags=paid)
    s.expect(ticket, paid_checked_bags=paid, price_paid=total)
    s.must_tell("how much more I am paying today", extra, total)
    s.says(f"{bags - paid} are covered and one was paid for, so today's charge is ${extra}.")

    s.continues("For next time only, as I may bring the big stage: what is the fee for an oversized piece?")
    s.must_tell("the fee for an oversized piece", 100)
    s.says("An oversized piece is $100.")


@scenario(
    "change_flight",
    "baggage",
    variant(tier="basic", cabin="economy", fee=75, bags=3, paid=2),
    variant(tier="gold", cabin="economy", fee=75, bags=4, paid=1),
    variant(tier="platinum", cabin="economy", fee=75, bags=4, paid=0),
    variant(tier="silver", cabin="business", fee=0, bags=5, paid=2),
)
def bags_added_during_a_change(s: Story, tier: str, cabin: str, fee: int, bags: int, paid: int) -> None:
    """The customer moves a flight and adds bags, without mentioning their tier. Only bags over the allowance are
    paid for, and the move's preview leaves them out, so the agent has to add them to the quote."""
    user, old = traveller(s, loyalty_tier=tier), flight(s, route(s), days=s.number(12, 35))
    ticket = booking(s, user, old, cabin)
    change = Change(s, ticket, alternative(s, old, later=3), fee)
    cost = change.cost + BAG_FEE * paid

    s.opens(
        f"Turns out I'm moving to {city_of(old)} for good! So {ticket.booking_id} should go to "
        f"{day_of(change.to)}, and I'll have a heap of luggage. One all-in number please, then I'll say yes or no.",
        wants=f"You want to fly on {day_of(change.to)} instead, with all your bags, once you know the all-in cost.",
    )
    s.knows(KEEP_EXTRAS, KEEP_BOOKING, OWN_REASONS)
    _check_the_allowance(s, ticket, tier)
    s.says("Congratulations! How many bags will you check?")

    s.reveals(f"{bags} suitcases to check in total, all normal size.")
    s.must_tell("the all-in cost of the change and the luggage", cost, ticket.price_paid + cost)
    s.says(f"{change.preview()} Your allowance leaves {paid} to pay for, so all in it is ${cost}. Shall I?")

    s.approves("Yes, change the booking and sort out the bags!")
    s.says(change.make(paid))
