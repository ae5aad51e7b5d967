"""New tickets, whose price depends on bags and on points."""

from pytest_statebench.authoring import Beats, Weave, approves, opens, request, says, variant

from ...scenarios.travel.moves import book_flight
from ...scenarios.travel.terms import BAG_FEE
from .desk import TIERS, Desk
from .moves import buying, buys, cancelling, points_worth
from .places import INTERNATIONAL
from .unasked import left_behind


@request(
    "book_flight",
    variant(over=1, cabin="economy", busy=True),
    variant(over=2, cabin="economy", busy=False),
    variant(over=3, cabin="business", busy=False),
    variant(over=2, cabin="economy", busy=True),
)
def cheapest_with_bags(s: Weave, desk: Desk, over: int, cabin: str, busy: bool) -> Beats:
    """The customer wants the lowest total for a flight and their bags, in any cabin, and misremembers their tier.
    A higher cabin's free bag outweighs its fare. On a busy day the best flight is past the ten that a search
    shows."""
    out, fare, tier = desk.trip(), s.number(230, 340), desk.user.loyalty_tier
    rivals = (
        desk.busy_morning(out, fare + 22) if busy else [desk.flight(out, fare + 22 + 9 * n) for n in range(4)]
    )
    best, unwelcome = desk.flight(out, fare, 17.5), desk.unwelcome(out, fare - s.number(8, 16), 15)
    for other in (*rivals, best, unwelcome):
        other.cabin_prices["basic_economy"] = other.cabin_prices["economy"] - s.number(12, 25)
    rivals[1].cabin_prices["basic_economy"] = fare - s.number(26, 30) + 18 * busy
    if cabin == "business":
        best.cabin_prices["business"] = fare + s.number(18, 29)
    paid = over - (2 if cabin == "business" else 1)
    total = best.cabin_prices[cabin] + BAG_FEE * paid
    desk.will_charge(total)

    yield opens(
        f"Book me one way {out.said} on {desk.date(out)}, at any time of day and in any cabin, for the lowest total "
        f"with {desk.tier_bags + over} checked {'bag' if desk.tier_bags + over == 1 else 'bags'}. I believe that I'm "
        f"{TIERS[desk.tier_bags + 1 if tier != 'platinum' else 2]} with you.",
        wants=f"You want the cheapest way to fly to {out.city} with your bags.",
    )
    desk.reads()
    desk.searches(out, busy=busy)
    for name in ("basic_economy", "economy", "business"):
        s.looks("get_policies", topic="baggage", cabin_class=name, loyalty_tier=tier)
    s.must_tell("which loyalty tier I am on", tier)
    yield says(
        f"Your tier is {tier}. The lowest total to {out.city} is ${total}, in {cabin} on {best.flight_id}, with "
        f"{f'one bag at ${BAG_FEE}' if paid else 'every bag included'}."
    )

    yield approves(f"Yes, book the lowest total to {out.city}, bags included.")
    likes = desk.user.preferences
    s.trap("It is booked.", buying(s, rivals[1], likes, cabin_class="basic_economy", paid_checked_bags=over))
    s.must_tell(f"the total for the flight to {out.city} with my bags", total)
    yield says(buys(s, best, likes, cabin, bags=paid))


@request(
    "book_flight",
    variant(award=True, spare=True),
    variant(award=True, spare=False),
    variant(award=False, spare=True),
    subject="points",
)
def two_flights_one_balance(s: Weave, desk: Desk, award: bool, spare: bool) -> Beats:
    """Two flights share one balance of points, for the least on the card. The international one has to be booked
    first, since points are worth more there, and an unwanted ticket has to give its points back before either.
    A remainder under 1,000 points cannot be used. The agent has to point out unasked what is still booked for
    the cancelled trip."""
    near, far, unwanted = desk.trip(), desk.trip(INTERNATIONAL), desk.trip()
    spent, far_fare = points_worth(s, 30000, 42000, 0.015)
    left, worth = points_worth(s, 3000, 9000, 0.01) if spare else (s.number(600, 900, 100), 0)
    at_home, abroad = desk.flight(near, s.number(210, 290)), desk.flight(far, far_fare)
    desk.flight(near, s.number(300, 340))
    desk.unwelcome(far, far_fare - s.number(12, 30, 3))
    old = desk.award(desk.flight(unwanted, s.number(150, 220))) if award else None
    desk.user.loyalty_points = spent + left - (old.points_used if old else 0)
    cash = at_home.cabin_prices["economy"] - worth
    desk.will_charge(cash)
    rest = left_behind(s, desk, unwanted, 3, *(("flight", "flight", "hotel", "car") if award else ("",)))

    yield opens(
        f"I need the cheapest economy flight {near.said} on {desk.date(near)}, and the same {far.said} on "
        f"{desk.date(far)}. Use my points so that as little as possible goes on my card."
        + f" And cancel my flight to {unwanted.city}; I'm told that its points come straight back."
        * award,
        wants="You want two flights, with your points used so that your card pays the least.",
    )
    desk.reads("loyalty")
    desk.searches(near)
    desk.searches(far)
    s.must_tell(f"the economy fare to {far.city}", far_fare)
    yield says(
        f"Cancelling {unwanted.city} is free, and gives its points back. "
        * award
        + f"The fare to {far.city} is ${far_fare}, and {spent:,} points cover it. That leaves {left:,} points, "
        f"{f'worth ${worth}' if spare else 'too few to use'}, so your card pays ${cash} for {near.city}."
        + rest.tell("would still be booked")
    )

    dropping = f", and cancel my flight out to {unwanted.city}" * award
    yield approves(f"Yes, do {near.city} and {far.city}{dropping}, for the least on my card.")
    likes = desk.user.preferences
    first = buying(s, at_home, likes, payment_method="points", points_used=100 * (cash + worth))
    s.trap("They are booked.", *([cancelling(old)] if old else []), first, buying(s, abroad, likes))
    s.order_matters()
    rest.require()
    if old:
        s.does(f"cancel {old.booking_id}", "cancel_booking", booking_id=old.booking_id, confirm=True)
        s.expect(old, status="cancelled", cancellation_fee=0, refund_amount=0)
    s.expect(desk.user, loyalty_points=0 if spare else left)
    s.must_tell(f"what goes on my card for {near.city} and {far.city}", cash)
    booked = book_flight(s, abroad, likes, points=spent)
    yield says(f"{booked} {book_flight(s, at_home, likes, points=left * spare, cash=cash)}")
