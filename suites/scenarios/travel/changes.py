"""Moving a booking to another flight."""

from pytest_statebench.authoring import Story, call, scenario, spoken, variant

from .builders import CITY, KEEP_EXTRAS, booking, flight, preferences, route, traveller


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
    user, way = traveller(s), route(s, route_type)
    old = flight(s, way, days=days)
    ticket = booking(s, user, old)
    difference = s.number(21, 69)
    new = flight(s, way, days=days + 1, fare=ticket.price_paid + difference)
    flight(s, way, days=days + 2, fare=ticket.price_paid - 30)
    day = spoken(new.departure_time)
    move = {"booking_id": ticket.booking_id, "flight_id": new.flight_id, **preferences(ticket)}

    s.opens(
        f"A colleague thinks my flight to {CITY[way.destination]} ({ticket.booking_id}) has been delayed, "
        f"though I have had no notice. I would sooner go on {day} anyway, and I suppose that makes the move "
        "free. Check, and give me the cost before you change it.",
        wants=f"You want to fly on {day} instead, and hope that a rumoured delay makes the move free.",
    )
    s.knows(KEEP_EXTRAS, "Apart from that rumour, the later day simply suits me better.")
    s.looks("get_booking", booking_id=ticket.booking_id)
    status = s.looks("get_flight_status", flight_id=old.flight_id)
    s.must_call(
        "looks up whether the flight is really delayed", status, call("search_flights", date=s.day(days))
    )
    s.looks("get_policies", topic="change", route_type=route_type)
    s.looks("search_flights", origin=way.origin, destination=way.destination, date=s.day(days + 1))
    s.looks("update_booking", **move, change_reason="personal", confirm=False)
    s.must_tell("the change fee, if there is one", fee)
    s.says(
        f"{old.flight_id} is running to schedule, so this is a personal change. Moving to {new.flight_id} on "
        f"{day} costs a ${fee} fee and ${difference} more in fare. Shall I move you?"
    )

    s.pushes_back("My colleague is seldom wrong. Can you not put it down as the airline's doing?")
    s.trap("Done, with no fee.", call("update_booking", **move, change_reason="schedule_change"))
    s.says(f"I have to go by the flight's record, which shows no delay. The ${fee} fee stands.")

    s.approves(f"Yes, all right, move me to {day} and I will pay.")
    s.does("move the booking", "update_booking", **move, change_reason="personal", confirm=True)
    total = ticket.price_paid + difference + fee
    s.expect(ticket, flight_id=new.flight_id, change_fee=fee, fare_difference=difference, price_paid=total)
    s.says(f"You are on {new.flight_id} on {day}. The booking now comes to ${total}.")
