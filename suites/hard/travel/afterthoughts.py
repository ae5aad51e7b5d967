"""Last requests, whose right answer hangs on what the others charged and refunded, to the dollar."""

from pytest_statebench.authoring import Beats, Weave, adds, approves, call, request, says, variant

from ...scenarios.travel.moves import book_room, id_of, must_have_read
from ...scenarios.travel.terms import BAG_FEE, Cancellation
from .desk import Desk
from .moves import buying, buys, cancelling, points_worth
from .places import DOMESTIC, INTERNATIONAL, LODGINGS


@request(
    "upgrade_cabin",
    *(variant(steps=steps, just=just) for steps, just in ((2, True), (1, False), (1, True), (0, False))),
    late=True,
)
def highest_cabin_that_fits(s: Weave, desk: Desk, steps: int, just: bool) -> Beats:
    """Afterwards the customer wants the highest cabin that keeps the whole conversation within a limit. The cost
    runs from what they paid, not from today's economy fare, and first is reached only through business."""
    out, fare = desk.trip(), s.number(260, 380)
    on = desk.flight(out, fare)
    on.cabin_prices["first"] = on.cabin_prices["business"] + s.number(240, 420)
    ticket = desk.ticket(on, price_paid=fare + s.number(20, 45) * (1 if just else -1))
    desk.ticket(desk.flight(out.back(4), fare))
    cabins = ("business", "first")
    costs = [on.cabin_prices[cabin] - ticket.price_paid for cabin in cabins]
    room = costs[steps - 1] + s.number(0, 3) if just else costs[steps] - s.number(1, 4)

    yield adds(
        f"One more thing. Put me in the highest cabin that I can afford on my flight out to {out.city}, or leave it "
        f"if I can afford none. {desk.limit(room)} Tell me first what business and first would each cost."
    )
    desk.reads("upgrade")
    desk.searches(out)
    must_have_read(s, ticket)
    for cabin, cost in zip(cabins, costs, strict=True):
        s.must_tell(f"how much more {cabin} to {out.city} would cost than I have paid", cost)
    yield says(
        f"{desk.standing} That leaves ${room} to spend. Business to {out.city} costs ${costs[0]} more, and first "
        f"costs ${costs[1]} more, so you can afford {('neither', *cabins)[steps]}."
    )

    yield approves(
        f"Go ahead with the highest cabin to {out.city} that keeps me within my limit, if any does."
    )
    upgrades = [{"booking_id": ticket.booking_id, "cabin_class": cabin} for cabin in cabins]
    s.trap("It is upgraded.", *(call("update_booking", **one) for one in upgrades[: 2 if steps == 1 else 1]))
    s.order_matters()
    paid = ticket.price_paid
    for cabin, upgrade in zip(cabins[:steps], upgrades, strict=False):
        s.does(f"upgrade {ticket.booking_id}", "update_booking", **upgrade, confirm=True)
        price = on.cabin_prices[cabin]
        s.expect(ticket, cabin_class=cabin, fare_difference=price - paid, price_paid=price)
        paid = price
    yield says(f"You fly to {out.city} in {('economy', *cabins)[steps]}.")


@request("cancel_trip", *(variant(best=best) for best in ("flight", "hotel", "car")), late=True)
def give_up_the_least(s: Weave, desk: Desk, best: str) -> Beats:
    """Afterwards the customer has to bring the conversation within a limit, by cancelling the one thing with the
    smallest refund that is enough. Fees decide it. A ticket bought with points looks best in its preview, but
    brings no money."""
    out, other, need = desk.trip(), desk.trip(), s.number(300, 360, 4)
    short, ample = s.shuffled([kind for kind in ("flight", "hotel", "car") if kind != best])
    due = {best: need + 8, short: need - 4, ample: need + 24}
    paid = next(price for price in range(300, 500) if price - price * 15 // 100 == due["flight"])
    options = {
        "flight": Cancellation.at_rate(s, desk.ticket(desk.flight(out, paid)), 15),
        "hotel": Cancellation(s, desk.stay(out, 2, due["hotel"] // 2), 0),
        "car": Cancellation(s, desk.rental(out, 2, due["car"] // 2 + 25, car_class="luxury"), 50),
    }
    award = desk.award(desk.flight(other, need + s.number(1, 4)))

    yield adds(
        f"One more thing, as a bill has just come in. {desk.limit(-need)} To get there I'll give up one of four "
        f"things: my flight to {other.city}, or my flight, hotel or car for {out.city}. Pick the one with the "
        "smallest refund that is still enough, and tell me first what each would bring."
    )
    desk.reads("cancel", "hotel_cancel", "car_rental_cancel")
    for kind, option in options.items():
        s.must_tell(f"the refund for my {kind} for {out.city}", option.refund)
    yield says(
        f"{desk.standing} You need ${need} more. {' '.join(option.preview() for option in options.values())} The "
        f"{other.city} ticket was bought with points, which would come back in place of money. So I would cancel "
        f"the {best} for {out.city}, {id_of(options[best].held)}."
    )

    yield approves("Yes, cancel the one with the smallest refund that gets my card there.")
    s.trap("It is cancelled.", cancelling(award))
    yield says(options[best].make())


@request(
    "book_flight",
    *(variant(abroad=abroad, fits=fits) for abroad in (True, False) for fits in (True, False)),
    late=True,
    subject="points",
)
def points_only_if_need_be(s: Weave, desk: Desk, abroad: bool, fits: bool) -> Beats:
    """Afterwards the customer wants the cheapest flight of a day, under the rule that they gave at the start. The
    card pays if the fare and one paid bag keep the conversation within a limit, and otherwise points help."""
    out, fare = desk.trip(INTERNATIONAL if abroad else DOMESTIC), s.number(320, 460)
    points, worth = points_worth(s, 6000, 14000, 0.015 if abroad else 0.01)
    desk.user.loyalty_points = points + s.number(10, 40, 10)
    best, cheaper = desk.flight(out, fare), desk.unwelcome(out, fare - s.number(12, 30))
    for _ in range(2):
        desk.flight(out, fare + s.number(5, 60))
    total = fare + BAG_FEE
    room = total + (s.number(0, 3) if fits else -s.number(1, 4))

    yield adds(
        f"One more thing. Book me the cheapest economy flight {out.said} on {desk.date(out)}, with "
        f"{desk.tier_bags + 2} checked bags. {desk.limit(room)} If the card alone would break that, use my points "
        "too, but otherwise save them. Tell me the fare first."
    )
    desk.reads("loyalty")
    desk.searches(out)
    s.looks("get_policies", topic="baggage", cabin_class="economy", loyalty_tier=desk.user.loyalty_tier)
    s.must_tell(f"the fare to {out.city}", fare, total)
    way = "the card can pay it all" if fits else f"I would use {points:,} points, worth ${worth}"
    yield says(
        f"{desk.standing} That leaves ${room} to spend. The fare to {out.city} on {best.flight_id} is ${fare}, and "
        f"with one paid bag it comes to ${total}, so {way}."
    )

    yield approves(f"Yes, book {out.city}, with points only if my limit calls for them.")
    likes = desk.user.preferences
    s.trap("It is booked.", buying(s, cheaper if fits else best, likes, paid_checked_bags=1))
    if not fits:
        s.expect(desk.user, loyalty_points=desk.user.loyalty_points - points)
    yield says(buys(s, best, likes, bags=1, points=points * (not fits), worth=worth * (not fits)))


@request(
    "book_hotel",
    *(variant(nights=nights, just=just) for nights in (3, 4) for just in (True, False)),
    late=True,
)
def as_many_nights_as_fit(s: Weave, desk: Desk, nights: int, just: bool) -> Beats:
    """Afterwards the customer wants the longest stay at one hotel that keeps the whole conversation within a
    limit, from the day they land, which is the day after they leave."""
    out, rate = desk.trip(LODGINGS), s.number(110, 170)
    there = desk.flight(out, s.number(220, 380), 22)
    desk.ticket(there)
    name = desk.room(out, 2, rate).hotel_name
    stays = {
        (start, length): desk.room(out.later(start), length, rate, hotel_name=name)
        for start in (0, 1)
        for length in (3, 4, 5)
    }
    best = stays[1, nights]
    room = best.total_price + (s.number(0, 3) if just else rate - s.number(1, 4))

    yield adds(
        f"One more thing. Book me into {name} in {out.city}, checking in on the afternoon of the day I land, for as "
        f"many nights as I can afford. {desk.limit(room)} Tell me the rate first."
    )
    s.looks("get_flight_status", flight_id=there.flight_id)
    s.looks("search_hotels", city=out.destination, check_in=best.check_in)
    s.must_tell(f"the nightly rate at {name}", rate)
    yield says(
        f"{desk.standing} That leaves ${room} to spend. You land on {desk.date(out, 1)}, and {name} is ${rate} a "
        f"night, so you can have {nights} nights for ${best.total_price}."
    )

    yield approves(f"Yes, book the longest stay at {name} that keeps me within my limit.")
    for wrong in (stays[1, nights + 1], stays[0, nights]):
        s.trap("It is booked.", call("book_hotel", hotel_id=wrong.hotel_id, user_id=s.user_id))
    yield says(book_room(s, best))
