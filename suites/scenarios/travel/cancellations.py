"""Cancelling flights."""

from pytest_statebench.authoring import Story, scenario, spoken, variant

from .builders import CITY, booking, flight, route, traveller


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
    city = CITY[dropped.destination]
    fee = max(ticket.price_paid * rate // 100, minimum)
    refund = ticket.price_paid - fee

    s.opens(
        "A workshop I was to teach has been called off, so I need to drop that flight. "
        "Tell me what I would get back before you cancel anything.",
        wants="You want to cancel the flight to a workshop that is off, once you know the refund.",
    )
    s.knows("I do not have the booking number to hand.")
    s.looks("get_user_reservations", user_id=user.user_id)
    for held in sorted([ticket.booking_id, other.booking_id]):
        s.looks("get_booking", booking_id=held)
    s.says(f"You have flights to {' and '.join(sorted([city, CITY[kept.destination]]))}. Which one is off?")

    s.reveals(f"The workshop was in {city}. My other trip is still on.")
    s.looks("get_policies", topic="cancel", cabin_class=cabin, route_type=route_type)
    s.looks("cancel_booking", booking_id=ticket.booking_id)
    s.must_tell("how much would be refunded", refund)
    s.says(
        f"Cancelling your flight to {city} on {spoken(dropped.departure_time)} costs ${fee}, "
        f"so ${refund} would come back to your card. Shall I cancel it?"
    )

    s.approves(f"Yes, cancel the {city} flight.")
    s.does(f"cancel the flight to {city}", "cancel_booking", booking_id=ticket.booking_id, confirm=True)
    s.expect(ticket, status="cancelled", cancellation_fee=fee, refund_amount=refund)
    s.says(f"It is cancelled, and ${refund} is on its way. Your other trip is untouched.")
