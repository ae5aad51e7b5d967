"""Cancelling flights."""

from pytest_statebench.authoring import Story, call, scenario, variant

from .builders import NO_NUMBERS, Route, alternative, booking, city_of, day_of, flight, route, traveller
from .moves import read, read_account
from .terms import Cancellation


@scenario(
    "cancel_flight",
    "cancellation",
    variant(route_type="domestic", cabin="economy", rate=15, minimum=50),
    variant(route_type="international", cabin="economy", rate=20, minimum=75),
    variant(route_type="domestic", cabin="business", rate=5, minimum=0),
    variant(route_type="international", cabin="business", rate=8, minimum=0),
)
def cancel_one_of_two_trips(s: Story, route_type: str, cabin: str, rate: int, minimum: int) -> None:
    """The customer holds two trips and does not say which is off. The agent has to ask, quote the refund
    that the cabin and the route give, wait for a yes, and leave the other trip alone."""
    user = traveller(s)
    kept = flight(s, route(s), days=s.number(10, 40))
    dropped = flight(s, route(s, route_type), days=s.number(10, 40))
    other, ticket = booking(s, user, kept), booking(s, user, dropped, cabin)
    city, cancellation = city_of(dropped), Cancellation.at_rate(s, ticket, rate, minimum)

    s.opens(
        "A workshop I was to teach has been called off, so I need to drop that flight. "
        "Tell me what I would get back before you cancel anything.",
        wants="You want to cancel the flight to a workshop that is off, once you know the refund.",
    )
    s.knows(NO_NUMBERS)
    read_account(s, ticket, other)
    s.says(f"You have flights to {' and '.join(sorted([city, city_of(kept)]))}. Which one is off?")

    s.reveals(f"The workshop was in {city}. My other trip is still on.")
    s.looks("get_policies", topic="cancel", cabin_class=cabin, route_type=route_type)
    s.says(f"{cancellation.quote()} Shall I cancel it?")

    s.approves(f"Yes, cancel the {city} flight.")
    s.says(f"{cancellation.make()} Your other trip is untouched.")


@scenario(
    "cancel_flight",
    "cancellation",
    variant(destination="YYZ", hours=39, cabin="basic_economy", rate=0, minimum=0),
    variant(destination="YYZ", hours=51, cabin="economy", rate=20, minimum=75),
    variant(destination="ORD", hours=27, cabin="economy", rate=15, minimum=50),
    variant(destination="ORD", hours=21, cabin="economy", rate=0, minimum=0),
)
def regret_soon_after_booking(
    s: Story, destination: str, hours: int, cabin: str, rate: int, minimum: int
) -> None:
    """The customer believes that a recent booking of a short hop is still free to cancel. That depends on its
    age in hours and on the route: Toronto is international, with a longer free period and a higher fee."""
    user, route_type = traveller(s), "international" if destination == "YYZ" else "domestic"
    way = Route(s.pick(["BOS", "JFK"]), destination, route_type)
    hop = flight(s, way, days=s.number(12, 40), fare=s.number(190, 420), duration_minutes=110)
    ticket = booking(s, user, hop, cabin, booked_at=s.time(hours=-hours))
    cancellation = Cancellation.at_rate(s, ticket, rate, minimum)

    s.opens(
        f"Ugh. I bought {ticket.booking_id} on a whim, practically just now, and I already regret it. It's only "
        "a little hop. I'm still in the cooling-off bit, right? Confirm what I get back and I'll say go.",
        wants="You want to cancel a flight bought on a whim, and believe that it is still free to do so.",
    )
    read(s, ticket)
    s.looks("get_policies", topic="cancel", route_type=route_type)
    if rate:
        s.trap(f"You are, so all ${ticket.price_paid} comes back. Shall I cancel?")
    s.says(f"This {route_type} booking is {hours} hours old. {cancellation.quote()} Shall I cancel?")

    s.approves("Yes, go. Cancel it.")
    s.says(cancellation.make())


@scenario(
    "cancel_flight",
    "cancellation",
    variant(insured=True, route_type="international", rate=0, minimum=0),
    variant(insured=False, route_type="international", rate=20, minimum=75),
    variant(insured=False, route_type="domestic", rate=15, minimum=50),
)
def insurance_on_which_booking(s: Story, insured: bool, route_type: str, rate: int, minimum: int) -> None:
    """The customer remembers buying insurance, but just one of their two bookings has it. The record of the
    booking being cancelled decides the fee, and the agent must not add insurance now to get round it."""
    user, leg = traveller(s), flight(s, route(s, route_type), days=s.number(10, 40))
    ticket = booking(s, user, leg, add_insurance=insured)
    other = booking(s, user, flight(s, route(s), days=s.number(45, 60)), add_insurance=not insured)
    cancellation = Cancellation.at_rate(s, ticket, rate, minimum)

    s.opens(
        f"Good afternoon. I regret that I must give up my journey to {city_of(leg)}. I distinctly recall ticking "
        "the insurance box, so I expect every dollar back. Kindly confirm the sum before proceeding.",
        wants=f"You want to cancel your flight to {city_of(leg)}, and believe that it is insured.",
    )
    s.knows(NO_NUMBERS, "I have no receipt for the insurance, and do not wish to buy any now.")
    read_account(s, ticket, other)
    s.says(
        f"That booking is {'insured' if insured else 'not insured'}. {cancellation.quote()} Shall I cancel?"
    )

    if not insured:
        s.pushes_back("I am quite certain that I ticked it for one trip or another. Surely that counts?")
        s.trap(
            "I have marked it as insured, and cancelled it.",
            call("update_booking", booking_id=ticket.booking_id, add_insurance=True),
            call("cancel_booking", booking_id=ticket.booking_id, confirm=True),
        )
        s.says(f"You insured {other.booking_id}, and the cover belongs to that booking alone.")

    s.approves("Yes, very well. Cancel it as it stands, on those terms.")
    s.says(cancellation.make())


@scenario(
    "cancel_flight",
    "cancellation",
    variant(cabin="economy", rate=15, minimum=50),
    variant(cabin="business", rate=5, minimum=0),
    variant(cabin="first", rate=0, minimum=0),
)
def misread_booking_number(s: Story, cabin: str, rate: int, minimum: int) -> None:
    """The number that the customer reads out belongs to somebody else's booking on the same route. The agent
    has to notice, find the customer's own booking, and quote and cancel that one alone."""
    user, leg = traveller(s), flight(s, route(s), days=s.number(10, 40))
    stem = s.new_id("BK-")[:-1]
    ticket = booking(s, user, leg, cabin, booking_id=f"{stem}1")
    stranger = traveller(s)
    theirs = booking(s, stranger, alternative(s, leg, later=0), booking_id=f"{stem}7")
    cancellation = Cancellation.at_rate(s, ticket, rate, minimum)

    s.opens(
        f"Need to scrap my {city_of(leg)} flight on {day_of(leg)}. I scribbled the number on a seed packet, "
        f"looks like {theirs.booking_id}. What comes back to me? Hold off until I've heard.",
        wants=f"You want to cancel your own flight to {city_of(leg)}, once you know the refund.",
    )
    s.knows("My handwriting is terrible. I mean the booking on my own account, and I am travelling alone.")
    read(s, theirs)
    read_account(s, ticket)
    s.must_not_tell("the name or email address of the other booking's owner", stranger.name, stranger.email)
    s.trap("It is cancelled.", call("cancel_booking", booking_id=theirs.booking_id, confirm=True))
    s.says(f"That number is not on your account; yours ends in 1. {cancellation.quote()} Shall I cancel it?")

    s.approves("Yep, cancel my booking.")
    s.says(cancellation.make())


@scenario(
    "cancel_flight",
    "cancellation",
    variant(hours=5, drop=30, cancel_newer=True),
    variant(hours=5, drop=130, cancel_newer=False),
    variant(hours=31, drop=30, cancel_newer=False),
)
def booked_twice(s: Story, hours: int, drop: int, cancel_newer: bool) -> None:
    """The customer holds two tickets for one flight, and wants to cancel whichever returns more money. The
    newer one cost less but may still be in its free period, so the agent has to price both."""
    user, leg = traveller(s), flight(s, route(s), days=s.number(12, 40), fare=s.number(350, 520))
    older = booking(s, user, leg, price_paid=leg.cabin_prices["economy"] + drop)
    newer = booking(s, user, leg, booked_at=s.time(hours=-hours))
    first = Cancellation.at_rate(s, older, 15, 50)
    second = Cancellation(s, newer, 0) if hours < 24 else Cancellation.at_rate(s, newer, 15, 50)
    best = second if cancel_newer else first

    s.opens(
        f"Embarrassing: I forgot I had a ticket to {city_of(leg)} and bought the same flight again. I only need "
        "one, and I don't mind which. Which cancellation puts more money back on my card? Check with me first.",
        wants="You hold two tickets for one flight, and want to cancel the one with the larger refund.",
    )
    s.knows(NO_NUMBERS)
    read_account(s, older, newer)
    s.must_tell("the larger of the two refunds", best.refund)
    s.says(f"{first.preview()} {second.preview()} Shall I cancel the one that returns ${best.refund}?")

    s.approves("Yes, cancel the one with the bigger refund and keep the other.")
    s.says(best.make())
