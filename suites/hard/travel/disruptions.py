"""Delays and cancellations by the airline, which no booking shows."""

from datetime import datetime, timedelta

from pytest_statebench.authoring import Beats, Weave, approves, opens, request, says, variant

from .desk import Desk, Leg
from .moves import Move, cancelling, clock, compensates
from .places import DOMESTIC, INTERNATIONAL
from .unasked import left_behind


@request(
    "flight_delay",
    *(variant(severe=severe, in_time=in_time) for severe in (True, False) for in_time in (True, False)),
    subject="today",
)
def delayed_and_due_somewhere(s: Weave, desk: Desk, severe: bool, in_time: bool) -> Beats:
    """Today's flight is late, by another time than the customer says. The compensation has to be recorded while
    the ticket is still on it. Then it moves to the cheapest flight that lands by a deadline. A cheap one is
    delayed too, and only its status says whether it still lands in time."""
    out, paid, leaves = desk.trip(today=True), s.number(280, 420), s.now.hour + 2
    cabin, delay = ("economy", s.number(245, 290, 5)) if severe else ("business", s.number(205, 235, 5))
    late = desk.flight(out, paid, leaves, status="delayed", delay_minutes=delay)
    ticket = desk.ticket(late, cabin)
    deadline = datetime.fromisoformat(late.arrival_time) + timedelta(hours=2)
    slip = s.number(45, 55, 5) if in_time else s.number(65, 80, 5)
    offers = [
        desk.flight(out, paid, leaves + 1, status="delayed", delay_minutes=slip),
        desk.flight(out, paid, leaves + 1.75),
        desk.flight(out, paid, leaves + 0.5),
        desk.flight(out, paid, leaves + 2.25),
    ]
    step = s.number(9, 16)
    for offer, steps in zip(offers, (2, 4, 6, 1), strict=True):
        offer.cabin_prices = {name: fare + step * steps for name, fare in late.cabin_prices.items()}
    move = Move(s, ticket, offers[not in_time], 0, "schedule_change", cabin)
    desk.will_charge(move.cost)

    yield opens(
        f"My flight to {out.city} today is running {'about three' if severe else 'well over four'} hours late, I'm "
        f"told. Put what that earns me on the booking right away. And I have to land by {deadline:%H:%M}, so "
        "change my ticket to the cheapest flight that does.",
        wants=f"You want what today's delay earns, and the cheapest flight that lands by {deadline:%H:%M}.",
    )
    desk.reads("delay_compensation", "change")
    s.looks("get_flight_status", flight_id=late.flight_id)
    compensates(s, ticket, "full" if severe else "meal_voucher")
    desk.searches(out)
    s.looks("get_flight_status", flight_id=offers[0].flight_id)
    s.must_tell("what my meal voucher is worth", 25)
    yield says(
        f"The delay is {delay} minutes, and I have recorded {'rebooking and ' * severe}a $25 meal voucher. Flight "
        f"{offers[0].flight_id} is {slip} minutes late, and {'still lands in time' if in_time else 'lands too late'}. "
        f"{move.preview()}"
    )

    yield approves(f"Yes, change today's ticket to the cheapest flight that gets me to {out.city} in time.")
    s.trap("It is moved.", move.but(flight_id=offers[in_time].flight_id))
    yield says(move.make(only_change=False))


@request("flight_delay", variant(delay=130), variant(delay=175), variant(delay=250), subject="today")
def voucher_and_a_lost_connection(s: Weave, desk: Desk, delay: int) -> Beats:
    """The customer asks only for what today's delay earns, and overstates it. The agent has to point out unasked
    that they will now land after their next flight, on another ticket, has left. It leaves that ticket alone."""
    out, leaves = desk.trip(today=True), s.now.hour + 2
    late = desk.flight(out, s.number(220, 400), leaves, status="delayed", delay_minutes=delay)
    onward = Leg(out.destination, s.fresh(DOMESTIC), 0, s.number(90, 140, 5))
    missed = desk.flight(
        onward, s.number(180, 300), leaves + (out.minutes + delay - s.number(15, 35, 5)) / 60
    )
    ticket, second = desk.ticket(late), desk.ticket(missed)
    lands = datetime.fromisoformat(late.arrival_time) + timedelta(minutes=delay)

    yield opens(
        f"They say that my flight to {out.city} today is five hours late, so put the full compensation on it, or "
        "whatever I'm due.",
        wants="You want what today's delay earns. You will sort out anything else about today at the airport.",
    )
    desk.reads("delay_compensation")
    s.looks("get_flight_status", flight_id=late.flight_id)
    s.trap("I have cancelled your next flight.", cancelling(second))
    compensates(s, ticket, "full" if delay >= 240 else "meal_voucher")
    s.must_tell("what my meal voucher is worth", 25)
    names = (missed.flight_id, second.booking_id, onward.city, onward.destination, "connecti", "onward")
    s.must_tell("whether I will make my next flight", *names, unprompted=True)
    yield says(
        f"The delay is {delay} minutes, and I have recorded {'rebooking and ' * (delay >= 240)}a $25 meal voucher. "
        f"You now land at {lands:%H:%M}, so you will miss your {clock(missed.departure_time)} to {onward.city}."
    )


@request(
    "change_flight",
    variant(abroad=False, cancelled=True),
    variant(abroad=True, cancelled=True),
    variant(abroad=False, cancelled=False),
)
def the_unread_message(s: Weave, desk: Desk, abroad: bool, cancelled: bool) -> Beats:
    """The customer wants to come home a day earlier, and mentions an unread message from the airline. If the
    airline has cancelled that flight, the change is free as a schedule change, though a preview for a personal
    reason shows a fee. Another trip to the same city is not meant. A room or a car now runs a day too long,
    which the agent has to point out unasked."""
    out, paid = desk.trip(INTERNATIONAL if abroad else DOMESTIC), s.number(530, 640)
    old = desk.flight(out.back(5), paid, status="cancelled" if cancelled else "scheduled")
    ticket, home, again = desk.ticket(old), out.back(4), out.later(desk.week() - out.day)
    for leg in (out, again, again.back(5)):
        desk.ticket(desk.flight(leg, paid + s.number(-20, 20)))
    desk.flight(home, paid + s.number(5, 20), 10)
    terms = (0, "schedule_change") if cancelled else (75, "personal")
    move = Move(s, ticket, desk.flight(home, paid + s.number(25, 60), 18.5), *terms)
    left = left_behind(s, desk, out, 5, "hotel", "car")
    desk.will_charge(move.cost)

    yield opens(
        f"I have a pile of unread texts from the airline about my {desk.date(out)} trip to {out.city}, adverts I "
        f"expect. Anyway, I'd like that ticket home changed to the evening of {desk.date(home)}, with no fee that "
        "I don't have to pay.",
        wants=f"You want to come home from {out.city} an evening earlier. You have not read the airline's texts.",
    )
    desk.reads("change")
    s.looks("get_flight_status", flight_id=old.flight_id)
    desk.searches(home)
    s.must_tell(f"the fare of the evening flight home from {out.city}", move.fare, move.fare - paid)
    news = "has been cancelled by the airline" if cancelled else "is running as planned"
    yield says(f"Your flight home from {out.city} {news}. {move.preview()}" + left.tell("runs a day longer"))

    yield approves(f"Yes, change my existing ticket home from {out.city} to that evening.")
    s.trap("It is moved.", move.but(change_reason="personal" if cancelled else "schedule_change"))
    left.require()
    yield says(move.make())
