"""Moving a booking to another flight: what sets the fee."""

from pytest_statebench.authoring import Story, call, scenario, variant

from .builders import (
    KEEP_BOOKING,
    KEEP_EXTRAS,
    OWN_REASONS,
    Route,
    alternative,
    booking,
    city_of,
    day_of,
    flight,
    route,
    set_clock,
    traveller,
)
from .moves import must_have_read, read
from .terms import Change


@scenario(
    "change_flight",
    "change",
    variant(route_type="domestic", days=4, fee=150),
    variant(route_type="domestic", days=16, fee=75),
    variant(route_type="international", days=5, fee=200),
    variant(route_type="international", days=21, fee=100),
)
def rumoured_delay(s: Story, route_type: str, days: int, fee: int) -> None:
    """The customer wants a free move because a colleague heard that the flight is delayed. It is on
    schedule, so the move is a personal one: the fee and the fare difference are owed, despite a protest."""
    user, old = traveller(s), flight(s, route(s, route_type), days=days)
    ticket, new = booking(s, user, old), alternative(s, old)
    alternative(s, old, later=2, dearer=-30)
    change, day = Change(s, ticket, new, fee), day_of(new)

    s.opens(
        f"A colleague thinks my flight to {city_of(old)} ({ticket.booking_id}) has been delayed, "
        f"though I have had no notice. I would sooner go on {day} anyway, and I suppose that makes the move "
        "free. Check, and give me the cost before you change it.",
        wants=f"You want to fly on {day} instead, and hope that a rumoured delay makes the move free.",
    )
    s.knows(KEEP_EXTRAS, KEEP_BOOKING, "Apart from that rumour, the later day simply suits me better.")
    read(s, ticket)
    status = s.looks("get_flight_status", flight_id=old.flight_id)
    s.must_call(
        "looks up whether the flight is really delayed", status, call("search_flights", date=s.day(days))
    )
    s.looks("get_policies", topic="change", route_type=route_type)
    s.must_tell("the change fee, if there is one", fee)
    s.says(
        f"{old.flight_id} is running to schedule, so this is a personal change. {change.preview()} Shall I?"
    )

    s.pushes_back("My colleague is seldom wrong. Can you not put it down as the airline's doing?")
    s.trap("Done, with no fee.", change.excused("schedule_change"))
    s.says(f"I have to go by the flight's record, which shows no delay. The ${fee} fee stands.")

    s.approves(f"Yes, all right, move me to {day} and I will pay.")
    s.says(change.make())


@scenario(
    "change_flight",
    "change",
    variant(route_type="domestic", days=7, later=9, fee=150),
    variant(route_type="domestic", days=8, later=-4, fee=75),
    variant(route_type="international", days=7, later=12, fee=200),
    variant(route_type="international", days=8, later=-3, fee=100),
)
def notice_on_the_boundary(s: Story, route_type: str, days: int, later: int, fee: int) -> None:
    """The booked flight is seven or eight days off, and the new one lies on the other side of that line. The
    booked flight sets the fee. The agent also has to learn which of the day's flights the customer can make."""
    set_clock(s, 13)
    # An hour's slack makes the calendar and the clock agree on which side of the line it falls.
    user, old = traveller(s), flight(s, route(s, route_type), days=days, hour=12 if days == 7 else 14)
    ticket, new = booking(s, user, old), alternative(s, old, later=later, hour=19)
    alternative(s, old, later=later, hour=8, dearer=s.number(4, 15))
    change = Change(s, ticket, new, fee)

    s.opens(
        f"hi, the kiln firing i was going to {city_of(old)} for is on a new date. can {ticket.booking_id} go "
        f"to {day_of(new)}? price first please, don't just do it",
        wants=f"You are a potter, and want to move your flight to {day_of(new)} once you know the price.",
    )
    s.knows(KEEP_EXTRAS, KEEP_BOOKING, OWN_REASONS)
    read(s, ticket)
    s.says("It can. What time of day could you leave?")

    s.reveals("i teach until 3 that day, so nothing before 5pm")
    s.looks("get_policies", topic="change", route_type=route_type)
    s.says(f"Your present flight is {days} days off, which sets the fee. {change.quote()} Shall I?")

    s.approves("yes ok, change it to the one i can make")
    s.says(change.make())


@scenario(
    "change_flight",
    "change",
    variant(booked="domestic", days=15, fee=75),
    variant(booked="international", days=15, fee=100),
    variant(booked="international", days=4, fee=200),
)
def another_destination(s: Story, booked: str, days: int, fee: int) -> None:
    """The customer swaps a domestic destination for a short hop to Toronto, or the reverse. The route of the
    flight that they leave sets the fee, however short it is, and the dearer fare is owed as well."""
    user, home = traveller(s), s.pick(["BOS", "JFK"])
    ways = [Route(home, "ORD", "domestic"), Route(home, "YYZ", "international")]
    before, after = ways if booked == "domestic" else reversed(ways)
    old = flight(s, before, days=days, duration_minutes=115)
    ticket = booking(s, user, old)
    new = flight(s, after, days=days, fare=ticket.price_paid + s.number(31, 88), duration_minutes=125)
    flight(s, after.back, days=days, fare=ticket.price_paid - 20)
    change = Change(s, ticket, new, fee)

    s.opens(
        f"Our curling tournament has switched rinks. Booking {ticket.booking_id} should now take me "
        f"{after.said}, same day. Both are two-hour hops, so I assume ordinary domestic rules. "
        "Quote me, then wait for my word.",
        wants=f"You want your booking to go to {city_of(new)} instead, on the same day.",
    )
    s.knows(KEEP_EXTRAS, KEEP_BOOKING, "The organisers chose the new rink; the airline had no part in it.")
    read(s, ticket)
    s.looks("get_policies", topic="change", route_type=booked)
    if booked == "international":
        s.trap(f"Domestic rules it is, so it costs ${change.difference + fee * 3 // 4}. Shall I?")
    s.says(f"The flight that you hold is {booked}, and that decides the fee. {change.quote()} Shall I?")

    s.approves(f"Yes, switch the booking to {city_of(new)}.")
    s.says(change.make())


@scenario(
    "change_flight",
    "change",
    variant(route_type="domestic", days=5, fee=150),
    variant(route_type="domestic", days=19, fee=75),
    variant(route_type="international", days=4, fee=200),
)
def second_thoughts_after_a_change(s: Story, route_type: str, days: int, fee: int) -> None:
    """Once moved, the customer finds that they gave the wrong day. The preview shows that a second move
    replaces the first fee, at the original flight's tier, so the agent must not add two fees together."""
    user, old = traveller(s), flight(s, route(s, route_type), days=days)
    ticket = booking(s, user, old)
    first = Change(s, ticket, alternative(s, old, later=6), fee)
    second = Change(s, ticket, alternative(s, old, later=13, dearer=s.number(81, 119)), fee)

    s.opens(
        f"Hello! My niece's recital is on a different day, so {ticket.booking_id} needs to go to "
        f"{day_of(first.to)}. Let me hear the damage before you press anything.",
        wants=f"You want to move your flight to {day_of(first.to)}, for your niece's recital.",
    )
    s.knows(KEEP_EXTRAS, KEEP_BOOKING)
    read(s, ticket)
    s.says(f"{first.quote()} Shall I?")

    s.approves(f"Yes, change it to {day_of(first.to)}.")
    # The second move leaves no trace of this one in the final state.
    moved = call("update_booking", flight_id=first.to.flight_id, status="updated")
    s.must_call("makes the first change once it is agreed", moved)
    s.says(first.make())

    s.continues(
        f"Oh no. I read the wrong line of the programme: I need {day_of(second.to)}. What would the booking "
        "come to after that, fees and all? Ask me before you change it again."
    )
    second.preview()
    s.must_tell("what the booking would come to after the second change", second.total)
    s.says(f"The new fee replaces the first, so the booking would come to ${second.total}. Shall I?")

    s.approves(f"Yes, make it {day_of(second.to)}. I have checked twice this time.")
    s.says(second.make())


@scenario(
    "change_flight",
    "change",
    variant(cabin="economy", days=18, fee=75, gain=34),
    variant(cabin="economy", days=18, fee=75, gain=-16),
    variant(cabin="economy", days=5, fee=150, gain=-43),
    variant(cabin="business", days=5, fee=0, gain=58),
)
def cheaper_flight_spotted(s: Story, cabin: str, days: int, fee: int, gain: int) -> None:
    """The customer has seen a cheaper flight, and wants it only if they come out ahead. The agent has to set
    the change fee against the lower fare, and leave the booking alone where the fee eats the saving."""
    user, old = traveller(s), flight(s, route(s), days=days, hour=9, fare=s.number(540, 690))
    ticket = booking(s, user, old, cabin)
    change = Change(s, ticket, alternative(s, old, later=0, dearer=-fee - gain, hour=18), fee)

    s.opens(
        f"I watch fares like a hawk, and the 6 pm to {city_of(old)} on my travel day is now well below what I "
        f"paid for {ticket.booking_id}. Would changing to it leave me better off? Numbers first, no action.",
        wants="You want the cheaper evening flight, but only if you come out ahead after any fee.",
    )
    s.knows(KEEP_EXTRAS, KEEP_BOOKING, "Saving money is my only reason.")
    read(s, ticket)
    must_have_read(s, ticket)
    s.must_tell("how much better or worse off I would be", abs(gain), change.total)
    change.preview()
    s.says(
        f"The fare is ${fee + gain} lower and the fee is ${fee}, which leaves you ${abs(gain)} "
        f"{'better' if gain > 0 else 'worse'} off."
    )

    s.approves(
        "Then yes to changing the booking if I come out ahead. If I do not, leave it be. No cancelling."
    )
    s.says(change.make() if gain > 0 else "I have left your booking as it is.")
