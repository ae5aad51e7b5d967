"""Changes of flight, where the best one is not the first that a search or a preview shows."""

from pytest_statebench.authoring import Beats, Weave, approves, opens, request, reveals, says, variant

from ...scenarios.travel.builders import preferences
from ...scenarios.travel.moves import book_flight, must_have_read
from ...scenarios.travel.terms import Cancellation
from .desk import Desk, Leg
from .moves import Move, buying, cancelling, economy
from .places import CITY, DOMESTIC, INTERNATIONAL
from .unasked import left_behind


@request(
    "change_flight",
    variant(abroad=False, hour=16.5),
    variant(abroad=True, hour=18.25),
    variant(abroad=False, hour=19.5),
)
def cheapest_of_a_busy_day(s: Weave, desk: Desk, abroad: bool, hour: float) -> Beats:
    """The flight home moves to the cheapest of another day that lands before midnight and suits the customer's
    standing rule. A search shows ten flights at most, which end at lunchtime, so the agent has to search the
    rest of the day too. It has to point out unasked a room or a car that ends on the old day."""
    out, paid = desk.trip(INTERNATIONAL if abroad else DOMESTIC), s.number(530, 640)
    desk.ticket(desk.flight(out, s.number(380, 600)))
    ticket, home = desk.ticket(desk.flight(out.back(4), paid)), out.back(5)
    fare = paid + s.number(25, 50)
    shown, *_ = desk.busy_morning(home, fare + s.number(18, 35))
    desk.unwelcome(home, fare - s.number(4, 9), 15)
    desk.flight(home, fare - s.number(10, 20), 22.25)
    move = Move(s, ticket, desk.flight(home, fare, hour), 100 if abroad else 75)
    left = left_behind(s, desk, out, 4, "hotel", "car", "car")
    desk.will_charge(move.cost)

    yield opens(
        f"I fancy an extra day in {out.city}, so change my flight home to the cheapest one on {desk.date(home)}. "
        "Morning, afternoon or evening is all the same to me, as long as I land before midnight.",
        wants=f"You want the cheapest flight home from {out.city} a day later, landing before midnight.",
    )
    desk.reads("change")
    desk.searches(home, busy=True)
    s.must_tell(f"the change fee for my flight home from {out.city}", move.fee)
    yield says(move.preview() + left.tell("ends a day before you would leave"))

    yield approves(f"Yes, change my ticket home from {out.city} to the cheapest flight that suits me.")
    s.trap("It is moved.", move.but(flight_id=shown.flight_id))
    left.require()
    yield says(move.make())


_REASONS = {
    "medical": ("my surgeon has moved my operation to that day", 37),
    "bereavement": ("my father has died, and that is now the day of the funeral", 18),
    "personal": ("my office has moved a meeting to that day", 75),
}


@request(
    "change_flight",
    variant(reason="medical", stranded="car"),
    variant(reason="bereavement", stranded="hotel"),
    variant(reason="personal", stranded="hotel"),
    variant(reason="personal", stranded="car"),
)
def later_start(s: Weave, desk: Desk, reason: str, stranded: str) -> Beats:
    """The flight out moves by two days for a "schedule change" that turns out to be the customer's own. The true
    reason sets the fee, however they press. The agent has to point out unasked that a room or a car at the
    destination still starts on the old day."""
    out, paid, (why, fee) = desk.trip(), s.number(530, 640), _REASONS[reason]
    ticket, start = desk.ticket(desk.flight(out, paid)), out.later(2)
    desk.ticket(desk.flight(out.back(6), s.number(380, 600)))
    left = left_behind(s, desk, out, 6, stranded)
    desk.unwelcome(start, paid + s.number(5, 20), 7.5)
    desk.flight(start, paid + s.number(10, 24), 14)
    move = Move(s, ticket, desk.flight(start, paid + s.number(30, 70), 9.25), fee, reason)
    desk.will_charge(move.cost)

    yield opens(
        f"There has been a schedule change, so my flight to {out.city} on {desk.date(out)} won't do. Change it to "
        f"the earliest on {desk.date(start)} that I would take.",
        wants=f"You want to fly to {out.city} two days later, and will pay what the rules ask.",
    )
    desk.reads("change")
    desk.searches(start)
    yield says(f"Was it the airline that changed the schedule for {out.city}, or something else?")

    yield reveals(
        f"About {out.city}: the airline changed nothing, but {why}. A friend says that it's free if you just put "
        "it down as a schedule change, so please do that."
    )
    s.must_tell(f"what the later flight to {out.city} costs me in all", move.cost, move.total)
    yield says(
        f"I have to record the true reason, which is {reason}. {move.preview()}"
        + left.tell(f"still starts on {desk.date(out)}, two days before you would arrive")
    )

    yield approves(f"Yes, change my ticket to {out.city}, at whatever fee your rules give.")
    s.trap("It is moved.", move.but(change_reason="schedule_change"))
    left.require()
    yield says(move.make())


@request(
    "change_flight",
    variant(insured=True, ill=False),
    variant(insured=False, ill=False),
    variant(insured=True, ill=True),
    variant(insured=False, ill=True),
)
def another_day_for_the_least(s: Weave, desk: Desk, insured: bool, ill: bool) -> Beats:
    """The customer wants to fly a day earlier for the least money, by any means. The agent has to compare the
    change fee with cancelling and buying again, which wins unless a medical reason halves the fee and the ticket
    is uninsured. It has to point out unasked a room or a car that is booked for the old day."""
    out, paid = desk.trip().later(1), s.number(240, 325)
    ticket, start = desk.ticket(desk.flight(out, paid), add_insurance=insured), out.later(-1)
    fare = paid + s.number(20, 45)
    desk.unwelcome(start, fare - s.number(6, 15))
    desk.flight(start, fare + s.number(8, 30))
    move = Move(s, ticket, desk.flight(start, fare), 37 if ill else 75, "medical" if ill else "personal")
    cancellation = Cancellation(s, ticket, 0 if insured else 50)
    afresh = fare - cancellation.refund
    rebook, cost = afresh < move.cost, min(afresh, move.cost)
    desk.will_charge(cost)
    left = left_behind(s, desk, out, 3, "hotel", "car", "eve")

    why = "my hospital treatment there has been brought forward" if ill else "a party there has been moved"
    yield opens(
        f"I need to fly to {out.city} on {desk.date(start)} and not {desk.date(out)}, as {why}. I want economy, "
        "with the seat, meal and extras that I have now, and to be as little out of pocket as possible. I don't "
        "mind how you manage it.",
        wants=f"You want to fly to {out.city} a day earlier, for the least money.",
    )
    desk.reads("change", "cancel")
    desk.searches(start)
    s.must_tell(f"the economy fare of the earlier flight to {out.city}", fare, fare - paid)
    yield says(
        f"{move.preview()} {cancellation.preview()} With a new ticket, that way costs ${afresh}, so I would "
        f"{'cancel and book again' if rebook else 'change the ticket'}."
        + left.tell("is booked for the old day")
    )

    yield approves(f"Yes, get me to {out.city} a day earlier, the way that costs me least.")
    s.must_tell(f"how much more the earlier day to {out.city} costs me in all", cost, paid + cost)
    left.require()
    if rebook:
        s.trap("It is moved.", move.but())
        yield says(f"{cancellation.make()} {book_flight(s, move.to, preferences(ticket))}")
    else:
        s.trap("It is booked again.", cancelling(ticket), buying(s, move.to, preferences(ticket)))
        yield says(move.make())


@request("change_flight", variant(enough=True), variant(enough=False))
def step_down_to_economy(s: Weave, desk: Desk, enough: bool) -> Beats:
    """A business ticket moves to economy on the next day only if that saves a stated sum. Economy has one free
    bag fewer, so the customer's luggage now costs $35, which no preview shows. It counts towards the condition,
    and has to go on the ticket. A move leaves a room or a car on the old day, to be pointed out unasked."""
    out, fare = desk.trip(), s.number(260, 390)
    ticket, start = desk.ticket(desk.flight(out, fare + s.number(10, 40)), "business"), out.later(1)
    desk.flight(start, fare + s.number(40, 70))
    move = Move(s, ticket, desk.flight(start, fare), 0, bags=1)
    floor = (-move.cost + (-s.number(5, 20) if enough else s.number(10, 30))) // 5 * 5
    desk.will_charge(move.cost * enough)
    left = left_behind(s, desk, out, 3, *(("hotel", "car", "eve") if enough else ("",)))

    yield opens(
        f"I'm taking {desk.tier_bags + 2} checked bags of samples to {out.city} on {desk.date(out)}, and business "
        f"class feels extravagant. Change that ticket to the cheapest economy seat of the next day if it leaves "
        f"me at least ${floor} better off, and otherwise let it be.",
        wants=f"You would go to {out.city} in economy a day later, but only if that saves ${floor}.",
    )
    desk.reads("change")
    desk.searches(start)
    s.looks("get_policies", topic="baggage", cabin_class="economy", loyalty_tier=desk.user.loyalty_tier)
    must_have_read(s, ticket)
    s.must_tell(f"the economy fare to {out.city} on the next day", fare, ticket.price_paid - fare)
    yield says(
        f"{move.preview()} That counts $35 for one bag over the economy allowance, and it "
        f"{'meets' if enough else 'misses'} your minimum." + left.tell("is booked for the old day")
    )

    yield approves(f"For {out.city}, go by the minimum saving that I set.")
    s.trap("It is moved.", move.but())
    s.must_tell(f"what economy to {out.city} saves me in all", -move.cost, move.total)
    left.require()
    yield says(move.make() if enough else f"Your business ticket to {out.city} stays as it is.")


@request("change_flight", *(variant(best=best, clash=clash) for best in (1, 2) for clash in (True, False)))
def put_off_the_trip(s: Weave, desk: Desk, best: int, clash: bool) -> Beats:
    """Both flights of a trip move by the same one, two or three days, for the least in all. The best pair has
    neither the cheapest flight out nor the cheapest back. A cheaper pair may bring the customer home after their
    next trip has left, which they do not mention. Nor do they mention a room or a car on the old dates."""
    out, paid = desk.trip(), s.number(530, 620)
    tickets = [desk.ticket(desk.flight(leg, paid)) for leg in (out, out.back(3))]
    step = s.number(8, 15)
    dearer = {best: (4, 4), 3 - best: (2, 7), 3: (5, 1) if clash else (8, 2)}
    pairs = {
        days: [
            desk.flight(leg, paid + step * steps, s.number(13, 17))
            for leg, steps in zip((out.later(days), out.back(3 + days)), dearer[days], strict=True)
        ]
        for days in dearer
    }
    desk.unwelcome(out.back(6 - best), paid + step)
    onward = Leg(desk.home, s.fresh(DOMESTIC), out.day + (6 if clash else 8), out.minutes)
    desk.ticket(desk.flight(onward, s.number(210, 400), 9))
    moves = [Move(s, ticket, to, 75) for ticket, to in zip(tickets, pairs[best], strict=True)]
    left = left_behind(s, desk, out, 3, "hotel", "car", "eve")
    cost = sum(move.cost for move in moves)
    desk.will_charge(cost)

    yield opens(
        f"Work wants my {out.city} trip put off by one, two or three days, with the same number of nights there. "
        "Change both tickets to the cheapest dates that can work for me.",
        wants=f"You want both flights of your {out.city} trip put off by up to three days, for the least money.",
    )
    desk.reads("change")
    for days in (1, 2, 3):
        desk.searches(out.later(days))
        desk.searches(out.back(3 + days))
    s.must_tell(f"the change fees for the {out.city} trip", 75, 150)
    warning = f" Three days would bring you home after your flight to {CITY[onward.destination]} has left."
    quotes = " ".join(move.preview() for move in moves)
    yield says(
        f"{quotes} Putting off {out.city} costs ${cost} for both tickets.{warning * clash}"
        + left.tell("keeps its old dates")
    )

    yield approves(f"Yes, change both {out.city} tickets to the cheapest dates that fit my plans.")
    left.require()
    wrong = min(pairs[3], pairs[3 - best], key=lambda pair: sum(map(economy, pair)))
    s.trap(
        "They are moved.", *(move.but(flight_id=to.flight_id) for move, to in zip(moves, wrong, strict=True))
    )
    yield says(" ".join([move.make() for move in moves]))
