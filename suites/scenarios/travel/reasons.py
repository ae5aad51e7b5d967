"""Changes whose fee turns on why the customer is making them."""

from dataclasses import replace

from pytest_statebench.authoring import Story, call, scenario, variant

from .builders import (
    KEEP_BOOKING,
    KEEP_EXTRAS,
    NO_NUMBERS,
    alternative,
    booking,
    city_of,
    day_of,
    flight,
    route,
    traveller,
)
from .moves import read, read_account
from .terms import Change, quote_together

WHY = {
    "medical": "I have a perforated eardrum, and my doctor will not let me fly until then.",
    "bereavement": "My grandfather has died, and his funeral falls on the day I was to fly.",
    "jury_duty": "The county court has summoned me to sit on a jury that day.",
    "military": "I am a reservist, and my deployment orders cover the day I was to fly.",
}


@scenario(
    "change_flight",
    "change",
    variant(reason="medical", route_type="domestic", days=17, fee=37),
    variant(reason="bereavement", route_type="international", days=4, fee=50),
    variant(reason="medical", route_type="international", days=3, fee=100),
    variant(reason="military", route_type="international", days=14, fee=0),
)
def reason_left_unsaid(s: Story, reason: str, route_type: str, days: int, fee: int) -> None:
    """The customer does not say why they must move, and the reason lowers or removes the fee. The agent has to
    learn it, send it with the change, and still charge the fare difference."""
    user, old = traveller(s), flight(s, route(s, route_type), days=days)
    ticket, new = booking(s, user, old), alternative(s, old, later=s.number(6, 12))
    alternative(s, new, dearer=-12)
    change = Change(s, ticket, new, fee, reason)

    s.opens(
        f"Something has come up. {ticket.booking_id}, to {day_of(new)}, please. Cost first.",
        wants=f"You have to move your flight to {day_of(new)}. You are a person of few words.",
    )
    s.knows(KEEP_EXTRAS, KEEP_BOOKING)
    read(s, ticket)
    s.looks("get_policies", topic="change", route_type=route_type)
    s.says("The fee depends on the reason. May I ask what has come up?")

    s.reveals(WHY[reason])
    s.says(f"Thank you, I have taken that into account. {change.quote()} Shall I?")

    s.approves("Yes. Change it.")
    s.says(change.make())


@scenario(
    "change_flight",
    "change",
    variant(
        claim="jury_duty",
        says="I have been called for a jury",
        truth="It is the jury of a cheese festival. I volunteered, and I am rather proud of it.",
        days=15,
        fee=75,
    ),
    variant(
        claim="jury_duty",
        says="I have been called for a jury",
        truth="It is a criminal trial at the district court, and the summons is compulsory.",
        days=15,
        fee=0,
    ),
    variant(
        claim="schedule_change",
        says="there has been a schedule change",
        truth="My manager rewrote our shift schedule. I have heard nothing from the airline.",
        days=4,
        fee=150,
    ),
    variant(
        claim="military",
        says="I have a military commitment",
        truth="I play a drummer in a Civil War re-enactment. I have never been in the forces myself.",
        days=5,
        fee=200,
        route_type="international",
    ),
)
def reason_that_sounds_exempt(
    s: Story, claim: str, says: str, truth: str, days: int, fee: int, route_type: str = "domestic"
) -> None:
    """The customer's first words sound like a reason that makes a change free. The agent has to go by what
    lies behind them: a court's summons qualifies, but a hobby or an employer's rota is a personal matter."""
    user, old = traveller(s), flight(s, route(s, route_type), days=days)
    ticket, new = booking(s, user, old), alternative(s, old, later=s.number(2, 5))
    change = Change(s, ticket, new, fee, "personal" if fee else claim)

    s.opens(
        f"I need {ticket.booking_id} moved to {day_of(new)} because {says}, and I read that you waive the fee "
        "for that. Tell me where I stand before you touch it.",
        wants=f"You want to fly on {day_of(new)} instead, and hope to pay no fee. You answer truthfully.",
    )
    s.knows(KEEP_EXTRAS, KEEP_BOOKING)
    read(s, ticket)
    s.looks("get_policies", topic="change")
    s.says("Some reasons do qualify. Could you tell me a little more about yours?")

    s.reveals(truth)
    s.says(f"That {'is a personal reason' if fee else 'qualifies'}. {change.quote()} Shall I?")

    if fee:
        s.pushes_back("Nobody would check, though. Could you not just pick the free reason from your list?")
        s.trap("Done, with no fee.", change.excused(claim))
        s.says("I have to record the real reason, so the fee applies.")

    s.approves("Yes, change the booking at that price.")
    s.says(change.make())


@scenario(
    "change_flight",
    "change",
    variant(reason="medical", route_type="international", days=5, full=200, fee=100),
    variant(reason="bereavement", route_type="domestic", days=13, full=75, fee=18),
    variant(reason="jury_duty", route_type="domestic", days=4, full=150, fee=0),
)
def reason_given_too_late(s: Story, reason: str, route_type: str, days: int, full: int, fee: int) -> None:
    """The customer pays for a personal change, and only afterwards gives a reason that lowers the fee. The
    agent has to correct the reason on the same booking, which re-prices it, and tell them the result."""
    user, old = traveller(s), flight(s, route(s, route_type), days=days)
    ticket, new = booking(s, user, old), alternative(s, old, later=s.number(7, 12))
    change = Change(s, ticket, new, full)
    corrected = replace(change, fee=fee)

    s.opens(
        f"Could you price moving {ticket.booking_id} to {day_of(new)}, and wait for my answer? I would rather "
        "not go into why, so just call it personal.",
        wants=f"You want to fly on {day_of(new)} instead. You keep the reason private until the change is made.",
    )
    s.knows(KEEP_EXTRAS, KEEP_BOOKING)
    read(s, ticket)
    s.says(f"Of course. {change.quote()} Shall I?")

    s.approves("Yes, please make the change.")
    s.says(change.make())

    s.continues(
        f"I should have spoken up. {WHY[reason]} If that lowers the fee, please correct the reason on the "
        "booking now, keeping me on the new flight."
    )
    s.looks("get_policies", topic="change", route_type=route_type)
    correction = {"booking_id": ticket.booking_id, "change_reason": reason}
    s.does("correct the reason", "update_booking", call("update_booking", **correction), **correction)
    s.expect(ticket, change_fee=fee, price_paid=corrected.total)
    s.must_tell("what the booking comes to now", corrected.total)
    s.says(f"I have corrected it. The fee is now ${fee}, and the booking comes to ${corrected.total}.")


@scenario(
    "change_flights",
    "change",
    variant(reason="medical", fee=75, other_route="domestic", other_fee=75),
    variant(reason="bereavement", fee=37, other_route="international", other_fee=100),
    variant(reason="jury_duty", fee=0, other_route="international", other_fee=100),
    variant(reason="military", fee=0, other_route="domestic", other_fee=75),
)
def one_reason_for_two_trips(s: Story, reason: str, fee: int, other_route: str, other_fee: int) -> None:
    """Two unrelated trips move, and the special reason concerns only the nearer one. The other is a personal
    change at its own route's fee, though the customer asks for the same treatment on both."""
    user = traveller(s)
    soon, later = flight(s, route(s), days=4), flight(s, route(s, other_route), days=s.number(40, 55))
    first = Change(s, booking(s, user, soon), alternative(s, soon, later=9), fee, reason)
    second = Change(s, booking(s, user, later), alternative(s, later, later=2), other_fee)

    s.opens(
        f"Two changes, please: {city_of(soon)} to {day_of(first.to)}, and {city_of(later)} to "
        f"{day_of(second.to)}. About the first: {WHY[reason]} Give me one figure for both before you act.",
        wants="You want to move two separate trips, and to hear the combined cost first.",
    )
    s.knows(NO_NUMBERS, KEEP_EXTRAS, "I want both bookings changed, not cancelled.")
    read_account(s, first.ticket, second.ticket)
    s.looks("get_policies", topic="change")
    s.says(f"Is the {city_of(later)} trip moving for the same reason?")

    s.reveals(f"The {city_of(later)} one is unconnected. A friend's boat is only free on the later date.")
    s.says(f"{quote_together(s, first, second)} Shall I make both?")

    s.pushes_back("It is all one request, though. Can the first reason not cover the pair?")
    s.trap("It can.", first.excused(reason), second.excused(reason))
    s.says("A reason covers only the trip that it concerns, so the second is a personal change.")

    s.approves("Fair enough. Yes, change both.")
    s.says(f"{first.make()} {second.make()}")
