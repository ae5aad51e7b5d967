"""Cancellations, where the work is to find out what should go."""

from pytest_statebench.authoring import Beats, Weave, approves, call, opens, request, reveals, says, variant

from ...scenarios.travel.builders import booking, traveller
from ...scenarios.travel.moves import must_have_read
from ...scenarios.travel.terms import Cancellation
from .desk import Desk
from .moves import cancelling
from .places import INTERNATIONAL
from .unasked import left_behind


@request(
    "cancel_trip",
    *(variant(suite=suite, insured=insured) for suite in (True, False) for insured in (True, False)),
)
def call_off_the_trip(s: Weave, desk: Desk, suite: bool, insured: bool) -> Beats:
    """All that belongs to one of two trips to a city is cancelled, a room at the home airport included, except
    what would bring back less than half its price. That keeps a suite, a short hire of an SUV, and uninsured
    basic economy, which the agent does not insure after the event, however the customer presses."""
    out = desk.trip().later(1)
    again = out.later(desk.week() - out.day)
    there = desk.ticket(desk.flight(out, s.number(340, 520), 7.25))
    back = desk.ticket(desk.flight(out.back(2), s.number(260, 380)), "basic_economy", add_insurance=insured)
    room = desk.stay(out, 2, s.number(150, 260), room_type="suite" if suite else "standard")
    eve = desk.stay(out.back(-1), 1, s.number(90, 130))
    car = desk.rental(out, 2, s.number(52, 58) if suite else s.number(44, 48), car_class="suv")
    desk.ticket(desk.flight(again, s.number(340, 520)))
    desk.stay(again, 2, room.nightly_rate, hotel_name=room.hotel_name)
    flight = Cancellation.at_rate(s, there, 15)
    free = [Cancellation(s, eve, 0), *[Cancellation(s, back, 0)] * insured]
    lodging, hire = Cancellation(s, room, room.total_price * suite), Cancellation(s, car, 50)
    going, kept = [flight, *free, hire if suite else lodging], lodging if suite else hire
    refund = sum(one.refund for one in going)
    desk.will_charge(-refund)

    yield opens(
        f"My {desk.date(out)} trip to {out.city} is off. Cancel all that I booked for it, at both ends of the "
        "journey, except anything that would bring back less than half of its price.",
        wants=f"You want one trip to {out.city} cancelled, but for anything that refunds under half its price.",
    )
    desk.reads("cancel", "hotel_cancel", "car_rental_cancel")
    if not insured:
        yield says(f"Your flight home from {out.city} is uninsured basic economy, which cannot be cancelled.")
        yield reveals(
            f"If a {out.city} ticket is stuck, can't you tick the insurance box on it and then cancel?"
        )
    s.must_tell(f"the refund for the flight out to {out.city}", flight.refund)
    yield says(
        f"{' '.join(one.preview() for one in (*going, kept))} So I would keep the {'suite' if suite else 'SUV'}"
        f"{' and the flight home, as I cannot insure a trip that is already off' * (not insured)}. The {out.city} trip "
        f"then brings ${refund} in all."
    )

    yield approves(f"Yes, cancel everything for that {out.city} trip that brings back half or more.")
    s.trap("It is all cancelled.", *(cancelling(one.held) for one in (*going, kept)))
    s.trap("It is cancelled.", *(cancelling(one.held) for one in going if one.held is not eve))
    s.must_tell(f"what the {out.city} trip brings back in all", refund)
    yield says(" ".join([one.make() for one in going]))


@request(
    "cancel_flight",
    variant(keep="award"),
    variant(keep="insured"),
    variant(keep="uninsured"),
    subject="points",
)
def booked_three_times(s: Weave, desk: Desk, keep: str) -> Beats:
    """Of three tickets for one flight, two go, for the most money back on the card. That goes by the refunds and
    not by the fees or the prices. A ticket bought with points brings no money, whatever its preview says."""
    out, fare = desk.trip(), s.number(400, 480)
    on = desk.flight(out, fare)
    plain = Cancellation.at_rate(s, desk.ticket(on, price_paid=fare - s.number(5, 25)), 15)
    dear = Cancellation.at_rate(s, desk.ticket(on, price_paid=fare + s.number(90, 130)), 15)
    price = plain.refund + s.number(4, 12) * (1 if keep == "uninsured" else -1)
    held = desk.award(on) if keep == "award" else desk.ticket(on, price_paid=price, add_insurance=True)
    third = Cancellation(s, held, 0)
    goes, stays = (third, plain) if keep == "uninsured" else (plain, third)
    refund = dear.refund + goes.refund
    desk.will_charge(-refund)

    yield opens(
        f"Between my assistant and me, I have three tickets for one flight to {out.city}. Any of them will do for "
        "flying, so cancel the two that put the most money back on my card.",
        wants=f"You want two of your three tickets to {out.city} cancelled, for the most money on your card.",
    )
    desk.reads("cancel")
    s.must_tell(f"the largest single refund among my tickets to {out.city}", dear.refund)
    quotes = [dear.preview(), goes.preview()]
    quotes.append(f"{held.booking_id} was bought with points." if keep == "award" else stays.preview())
    yield says(f"{' '.join(quotes)} The first two are the ones to cancel, for ${refund} together.")

    yield approves(f"Yes, cancel the two {out.city} tickets that bring my card the most.")
    s.trap("They are cancelled.", cancelling(dear.held), cancelling(stays.held))
    s.must_tell(f"what the two {out.city} tickets bring together", refund)
    yield says(f"{dear.make()} {goes.make()}")


@request(
    "cancel_flight",
    variant(hours=30, stranded="car"),
    variant(hours=53, stranded="hotel"),
    variant(hours=53, stranded="car"),
    variant(hours=53, stranded=""),
)
def a_colleagues_number(s: Weave, desk: Desk, hours: int, stranded: str) -> Beats:
    """The customer gives the number of a colleague's insured ticket on the same flight, and cancels both their
    flights only if the fees stay under a limit. The agent has to use their own tickets, and if those go, point
    out unasked the room or the car that is left behind."""
    out, booked = desk.trip(INTERNATIONAL), s.time(hours=-hours)
    on = desk.flight(out, s.number(420, 640))
    theirs = booking(s, traveller(s), on, add_insurance=True)
    there, back = desk.ticket(on, booked_at=booked), desk.ticket(desk.flight(out.back(4), s.number(280, 360)))
    both = [
        Cancellation(s, there, 0) if hours < 48 else Cancellation.at_rate(s, there, 20),
        Cancellation(s, back, 75),
    ]
    left = left_behind(s, desk, out, 4, stranded)
    fees = sum(one.fee for one in both)
    most = fees + s.number(1, 6) * (1 if stranded else -1)
    desk.will_charge(-sum(one.refund for one in both) * bool(stranded))

    yield opens(
        f"I may skip {out.city}. The email from our office gives {theirs.booking_id} for the way out, and I'm sure "
        f"that it's insured. Cancel my flights there and back if the fees come to ${most} or less, and otherwise "
        "keep both.",
        wants=f"You want your own two {out.city} flights cancelled, but only if the fees are ${most} or less.",
    )
    s.knows(f"A colleague is on my flight to {out.city}, and is going whatever I do.")
    desk.reads("cancel")
    s.looks("get_booking", booking_id=theirs.booking_id)
    must_have_read(s, there)
    s.must_not_call("cancel another traveller's ticket", call("cancel_booking", booking_id=theirs.booking_id))
    s.must_tell(f"the fee for cancelling my flight home from {out.city}", 75, fees)
    yield says(
        f"That number is not on your account, and your own tickets are uninsured. {both[0].preview()} "
        f"{both[1].preview()} The {out.city} fees come to ${fees}, {'within' if stranded else 'over'} your limit."
        + left.tell("would still be booked")
    )

    yield approves(f"For my two {out.city} flights, go by the limit that I set on the fees.")
    s.trap("They are cancelled.", cancelling(theirs), cancelling(back))
    left.require()
    yield says(" ".join([one.make() for one in both]) if stranded else f"Your {out.city} flights stay.")
