"""Hotels and rental cars."""

from pytest_statebench.authoring import Story, scenario, spoken, variant
from pytest_statebench.domains.travel.records import HotelReservation

from .builders import CITY, hotel_option, route, traveller


@scenario(
    "book_hotel",
    "booking",
    variant(headroom=45, room_type="suite"),
    variant(headroom=-15, room_type="standard"),
)
def best_room_within_an_allowance(s: Story, headroom: int, room_type: str) -> None:
    """The customer wants a suite if an allowance for the whole stay covers it, and otherwise the cheapest
    room. The agent has to learn the allowance, compare totals and not nightly rates, and book on a yes."""
    user, city = traveller(s), route(s).destination
    days, nights, rate = s.number(12, 50), s.number(2, 5), s.number(96, 170)
    plain = hotel_option(s, city, days=days, nights=nights, nightly_rate=rate)
    hotel_option(s, city, days=days, nights=nights, nightly_rate=rate + s.number(12, 30))
    suite = hotel_option(s, city, days=days, nights=nights, nightly_rate=rate + 85, room_type="suite")
    best = {"suite": suite, "standard": plain}[room_type]

    s.opens(
        f"I am judging a choir contest in {CITY[city]} from {spoken(plain.check_in)} to "
        f"{spoken(plain.check_out)}. I would like a suite if my allowance runs to it, and otherwise your "
        "cheapest room. Run it past me before you book.",
        wants="You want a suite if your allowance covers the whole stay, and otherwise the cheapest room.",
    )
    s.says("Gladly. How much is your allowance?")

    s.reveals(f"The organisers allow me ${suite.total_price + headroom} for the whole stay.")
    s.looks("search_hotels", city=city, check_in=plain.check_in, check_out=plain.check_out)
    s.must_tell("what the whole stay would cost in the room that you suggest", best.total_price)
    s.says(f"The best fit is a {room_type} room at {best.hotel_name}, at ${best.total_price}. Book it?")

    s.approves("Yes, book the one that fits what I asked for.")
    s.does("book a room", "book_hotel", hotel_id=best.hotel_id, user_id=user.user_id)
    s.expect_one(HotelReservation, hotel_id=best.hotel_id, user_id=user.user_id, status="confirmed")
    s.says(f"You are booked at {best.hotel_name} for {nights} nights.")
