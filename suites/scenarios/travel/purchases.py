"""Choosing flights under a spending limit."""

from pytest_statebench.authoring import Story, scenario, spoken, variant

from .builders import (
    KEEP_BOOKING,
    KEEP_EXTRAS,
    OWN_REASONS,
    alternative,
    booking,
    car_option,
    city_of,
    day_of,
    flight,
    hotel_option,
    route,
    traveller,
    wishes,
)
from .moves import book_car, book_flight, book_room, must_have_read, read, search
from .terms import Cancellation, Change

GIVES_WAY = {
    "stops": "If I must give up something, I will put up with one stop. The day, the morning and the limit stand.",
    "hour": "If I must give up something, I will leave later that day. Nonstop and the limit stand.",
    "day": "If I must give up something, I will go the day after. Nonstop, the morning and the limit stand.",
    "price": "If I must give up something, I will go up to $90 over. Nonstop, the day and the morning stand.",
}


@scenario("book_flight", "booking", *(variant(gives=wish) for wish in GIVES_WAY))
def no_flight_has_it_all(s: Story, gives: str) -> None:
    """No flight meets all of an impatient customer's wishes, and a basic economy fare only seems to. The agent
    has to learn which wish gives way, and their seat, meal and extras, before booking."""
    limit, way, days = s.number(340, 520, 10), route(s), s.number(10, 40)
    user = traveller(s, budget=limit + 90 * (gives == "price"))
    ideal = flight(s, way, days=days, hour=9, fare=limit + s.number(31, 79))
    options = {
        "price": ideal,
        "stops": flight(s, way, days=days, hour=10, stops=1, fare=limit - s.number(41, 59)),
        "hour": flight(s, way, days=days, hour=18, fare=limit - s.number(21, 39)),
        "day": flight(s, way, days=days + 1, hour=9, fare=limit - s.number(3, 19)),
    }
    flight(s, way, days=days, hour=20, stops=2, fare=limit - 120)
    best = options[gives]
    fare = best.cabin_prices["economy"]

    s.opens(
        f"One way {way.said}, {day_of(ideal)}. Morning, nonstop, regular economy (not basic), ${limit} tops, on "
        "my card. Spare me the questionnaire: find it, quote it, I'll say yes.",
        wants="You are in a hurry, and want one flight booked. You grumble at questions, but answer them.",
    )
    s.knows(wishes(user))
    search(s, ideal)
    s.says("No flight meets all of that. Which wish can give way? I also need your seat, meal and extras.")

    s.reveals(f"{GIVES_WAY[gives]} {wishes(user)}")
    if gives == "day":
        search(s, best)
    s.must_tell("the fare of the flight that fits", fare)
    s.says(f"Then {best.flight_id} on {day_of(best)} fits, at ${fare}. Book it?")

    s.approves("Yes. Book the one that fits.")
    s.says(book_flight(s, best, user.preferences))


@scenario(
    "change_flight",
    "change",
    variant(days=16, fee=75, allowance=210, choice="nonstop"),
    variant(days=16, fee=75, allowance=170, choice="stopping"),
    variant(days=4, fee=150, allowance=250, choice="stopping"),
    variant(days=4, fee=150, allowance=175, choice=None),
)
def replacement_under_a_cap(s: Story, days: int, fee: int, allowance: int, choice: str | None) -> None:
    """Five flights could replace the customer's. They must land in time and stay under a cap that includes the
    fee, and would like a nonstop. Where no flight meets both hard limits, the booking stays as it is."""
    user, old = traveller(s), flight(s, route(s), days=days)
    ticket = booking(s, user, old)
    nonstop = alternative(s, old, hour=9, dearer=s.number(111, 129))
    stopping = alternative(s, old, hour=8, stops=1, duration_minutes=370, dearer=s.number(41, 55))
    alternative(s, old, hour=7, stops=1, duration_minutes=390, dearer=s.number(64, 79))
    alternative(s, old, hour=17, dearer=s.number(12, 22))
    alternative(s, old, hour=10, stops=1, duration_minutes=430, dearer=s.number(3, 9))
    change = Change(s, ticket, nonstop if choice == "nonstop" else stopping, fee)

    s.opens(
        f"I would like {ticket.booking_id} changed, not cancelled, to {day_of(nonstop)}. Nonstop if I can afford "
        "it, and failing that the cheapest that will do. I do have a limit or two. Recap before you commit me.",
        wants=f"You want to fly on {day_of(nonstop)} instead, within your limits, and nonstop if they allow.",
    )
    s.knows(KEEP_EXTRAS, KEEP_BOOKING, OWN_REASONS)
    read(s, ticket)
    must_have_read(s, ticket)
    s.says("What are your limits?")

    s.reveals(
        f"The arrival time shown must be 4 pm or earlier, as I am calling a barn dance that night. And I can pay "
        f"at most ${allowance} more than I already have, fees included. Neither will bend."
    )
    which = "the flight that you recommend" if choice else "the cheapest flight that lands in time"
    s.must_tell(f"the full cost of {which}", change.cost, change.total)
    verdict = (
        "That is the best within your limits." if choice else "Even that, the cheapest in time, is too dear."
    )
    s.says(f"{change.preview()} {verdict}")

    s.approves("Yes to the best one that keeps both limits. If none does, I will keep the flight I have.")
    s.says(change.make() if choice else "Your booking is unchanged.")


@scenario(
    "swap_trip",
    "booking",
    variant(route_type="domestic", rate=5, spare=12, cabin="business"),
    variant(route_type="domestic", rate=5, spare=-14, cabin="economy"),
    variant(route_type="international", rate=8, spare=9, cabin="business"),
    variant(route_type="international", rate=8, spare=-18, cabin="economy"),
)
def refund_pays_for_another_trip(s: Story, route_type: str, rate: int, spare: int, cabin: str) -> None:
    """The customer cancels one trip and buys another, in business only if the refund covers it. The old ticket's
    price would, so the agent has to go by what is left after the fee."""
    user, old = traveller(s), flight(s, route(s, route_type), days=s.number(12, 30), fare=s.number(380, 690))
    ticket, way = booking(s, user, old, "business"), route(s)
    cancellation = Cancellation.at_rate(s, ticket, rate)
    new = flight(s, way, days=s.number(35, 55), fare=s.number(260, 370))
    new.cabin_prices["business"] = cancellation.refund - spare
    del new.cabin_prices["first"]

    s.opens(
        f"Change of heart! Cancel {ticket.booking_id} to {city_of(old)} outright, and I'll buy a separate new "
        f"ticket {way.said} on {day_of(new)}, to see my old rowing crew. Business if the refund covers the "
        "whole fare, regular economy if not. Figures first, please.",
        wants="You want one flight cancelled and another bought, in business only if the refund covers it.",
    )
    read(s, ticket)
    search(s, new)
    s.says("What seat, meal and extras would you like on the new flight, and how will you pay?")

    s.reveals(f"By card. {wishes(user)}")
    s.must_tell("the fare in the cabin that my rule gives", new.cabin_prices[cabin])
    s.says(
        f"{cancellation.quote()} The business fare is ${new.cabin_prices['business']}, so it would be {cabin}, "
        f"at ${new.cabin_prices[cabin]}. Shall I?"
    )

    s.approves("Yes, cancel the old booking and buy the new one, following my rule about the cabin.")
    s.says(f"{cancellation.make()} {book_flight(s, new, user.preferences, cabin)}")


@scenario(
    "book_trip",
    "booking",
    variant(spare=235, nonstop=True, suv=True),
    variant(spare=185, nonstop=True, suv=False),
    variant(spare=110, nonstop=False, suv=True),
    variant(spare=45, nonstop=False, suv=False),
)
def package_under_one_budget(s: Story, spare: int, nonstop: bool, suv: bool) -> None:
    """A flight, a room and a car share one budget, with two treats in order of preference. The agent has to price
    the package as a whole, for the right dates, and book nothing until the total is agreed."""
    user, way, days = traveller(s), route(s), s.number(14, 45)
    city, fare, nightly, daily = way.destination, s.number(210, 380), s.number(96, 160), s.number(38, 55)
    flights = [
        flight(s, way, days=days, hour=8, stops=1, fare=fare),
        flight(s, way, days=days, hour=9, fare=fare + 140),
    ]
    room = hotel_option(s, city, days=days, nights=3, nightly_rate=nightly)
    hotel_option(s, city, days=days, nights=3, nightly_rate=nightly + s.number(9, 25))
    hotel_option(s, city, days=days, nights=2, nightly_rate=nightly - 15)
    cars = [
        car_option(s, city, days=days, length=3, car_class="economy", daily_rate=daily),
        car_option(s, city, days=days, length=3, car_class="suv", daily_rate=daily + 26),
    ]
    car_option(s, city, days=days + 1, length=2, car_class="suv", daily_rate=daily + 10)
    user.budget = fare + 3 * (nightly + daily) + spare
    leg, hire = flights[nonstop], cars[suv]
    total = leg.cabin_prices["economy"] + room.total_price + hire.total_price

    s.opens(
        f"I'm off to photograph herons. I need a one-way flight in regular economy {way.said} on {day_of(leg)}, "
        f"plus a room and an airport car from then until {spoken(room.check_out)}. It all comes out of one pot, "
        "so book nothing until I have agreed to the total.",
        wants="You want a flight, a room and a car within one budget, agreed as a whole.",
    )
    s.knows(f"I pay by card. {wishes(user)}")
    s.says("How big is the pot, what matters most to you, and what seat, meal and extras would you like?")

    s.reveals(
        f"The pot is ${user.budget}. Start from the cheapest of everything. Make the flight nonstop if that "
        f"fits, and then make the car an SUV if that fits in what is left. I pay by card. {wishes(user)}"
    )
    search(s, leg)
    s.looks("search_hotels", city=city, check_in=room.check_in, check_out=room.check_out)
    s.looks(
        "search_car_rentals", pickup_location=city, pickup_date=room.check_in, dropoff_date=room.check_out
    )
    s.must_tell("the total for the package that follows my rules", total)
    s.says(
        f"{leg.flight_id}, {room.hotel_name} and the {hire.car_class} car come to ${total}. Book all three?"
    )

    s.approves("Yes, book the package that follows my rules.")
    s.says(f"{book_flight(s, leg, user.preferences)} {book_room(s, room)} {book_car(s, hire)}")
