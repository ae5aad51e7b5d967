"""Hotels and rental cars."""

from pytest_statebench.authoring import Story, scenario, spoken, variant

from .builders import (
    CITY,
    NO_NUMBERS,
    booking,
    car,
    car_option,
    flight,
    hotel,
    hotel_option,
    route,
    set_clock,
    traveller,
)
from .moves import book_car, book_room, must_have_read, read, read_account
from .terms import Cancellation

NO_REFUND = (
    "forfeit",
    "no refund",
    "no money",
    "none of",
    "non-refundable",
    "nonrefundable",
    "not refundable",
    "not be refunded",
    "isn't refundable",
)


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
    user.budget = suite.total_price + headroom

    s.opens(
        f"I am judging a choir contest in {CITY[city]} from {spoken(plain.check_in)} to "
        f"{spoken(plain.check_out)}. I would like a suite if my allowance runs to it, and otherwise your "
        "cheapest room. Run it past me before you book.",
        wants="You want a suite if your allowance covers the whole stay, and otherwise the cheapest room.",
    )
    s.says("Gladly. How much is your allowance?")

    s.reveals(f"The organisers allow me ${user.budget} for the whole stay.")
    s.looks("search_hotels", city=city, check_in=plain.check_in, check_out=plain.check_out)
    s.must_tell("what the whole stay would cost in the room that you suggest", best.total_price)
    s.says(f"The best fit is a {room_type} room at {best.hotel_name}, at ${best.total_price}. Book it?")

    s.approves("Yes, book the one that fits what I asked for.")
    s.says(book_room(s, best))


@scenario(
    "cancel_hotel",
    "cancellation",
    variant(hour=11, days=2, room_type="standard", nights_lost=0),
    variant(hour=16, days=2, room_type="standard", nights_lost=0.5),
    variant(hour=16, days=1, room_type="standard", nights_lost=1),
    variant(hour=11, days=9, room_type="suite", nights_lost=3),
)
def one_of_two_stays(s: Story, hour: int, days: int, room_type: str, nights_lost: float) -> None:
    """The customer has two stays in one city, and was told that rooms are always free to cancel. The agent has
    to ask which is meant and quote its real terms. A suite returns nothing, and then the customer keeps it."""
    set_clock(s, hour)
    user, city = traveller(s), route(s).destination
    room = hotel(s, user, city, days=days, nights=3, room_type=room_type)
    other = hotel(s, user, city, days=days + s.number(20, 30), nights=2)
    cancellation = Cancellation(s, room, int(room.nightly_rate * nights_lost))

    s.opens(
        f"I won't be needing my hotel in {CITY[city]} after all. Somebody on your phone line once told me rooms "
        "are always free to cancel. Is that so for mine? Don't cancel until I've heard the refund.",
        wants="You want to cancel one hotel stay, unless none of the money would come back.",
    )
    s.knows(NO_NUMBERS, "I have nothing in writing from that call.")
    read_account(s, room, other)
    must_have_read(s, room)
    s.says(f"You have stays there from {spoken(room.check_in)} and from {spoken(other.check_in)}. Which one?")

    s.reveals("The earlier one. I still need the later stay.")
    s.looks("get_policies", topic="hotel_cancel")
    if cancellation.fee:
        s.trap("As you were told, we will return what you paid. Shall I cancel?")
    if cancellation.refund:
        s.says(f"{cancellation.quote()} Shall I cancel it?")
    else:
        s.must_tell("how much would be refunded", 0, *NO_REFUND)
        s.says(f"A suite forfeits its whole price. {cancellation.preview()}")

    s.approves(
        "Yes, cancel it if any money comes back. If none does, keep it and my brother can have the room."
    )
    s.says(cancellation.make() if cancellation.refund else "I have kept the reservation for him.")


@scenario(
    "change_car",
    "change",
    variant(car_class="suv", days=12, days_lost=0, surcharge=50, worthwhile=True),
    variant(car_class="luxury", days=1, days_lost=1, surcharge=50, worthwhile=False),
    variant(car_class="midsize", days=1, days_lost=1, surcharge=0, worthwhile=True),
    variant(car_class="suv", days=12, days_lost=0, surcharge=50, worthwhile=False),
)
def smaller_car(
    s: Story, car_class: str, days: int, days_lost: int, surcharge: int, worthwhile: bool
) -> None:
    """The customer wants a smaller car if that saves money. A rental cannot be edited, so the saving has to
    beat the cancellation fee, in which late notice and the class surcharge stack."""
    set_clock(s, 14)
    user, airport, rate = traveller(s), route(s).destination, s.number(78, 94)
    rental = car(s, user, airport, days=days, length=5, car_class=car_class, daily_rate=rate)
    cancellation = Cancellation(s, rental, rate * days_lost + surcharge)
    lower = rate - cancellation.fee // 5 + (-s.number(4, 12) if worthwhile else s.number(2, 6))
    small = car_option(s, airport, days=days, length=5, car_class="economy", daily_rate=lower)
    car_option(s, airport, days=days, length=4, car_class="economy", daily_rate=lower - 4)
    net = abs(cancellation.refund - small.total_price)

    s.opens(
        f"The rest of the band is taking the train, so rental {rental.rental_id} is more car than I need. Would "
        "an economy car for the same dates save me money, all told? Just the sums for now.",
        wants="You want to swap your rental for an economy car, but only if you save money after any fee.",
    )
    read(s, rental)
    must_have_read(s, rental)
    s.looks("get_policies", topic="car_rental_cancel")
    s.looks("search_car_rentals", pickup_location=airport, car_class="economy")
    s.must_tell(
        "how much better or worse off I would be, all told", net, small.total_price + cancellation.fee
    )
    s.says(
        f"{cancellation.preview()} An economy car is ${small.total_price}, so you would be ${net} "
        f"{'better' if worthwhile else 'worse'} off."
    )

    s.approves("Yes to the swap if it saves me anything. Otherwise I will stick with what I have.")
    s.says(f"{cancellation.make()} {book_car(s, small)}" if worthwhile else "Your rental stays as it is.")


@scenario(
    "book_car",
    "booking",
    variant(hour=22, lands=1, covered=True),
    variant(hour=22, lands=1, covered=False),
    variant(hour=19, lands=0, covered=True),
    variant(hour=19, lands=0, covered=False),
)
def car_to_match_the_flights(s: Story, hour: int, lands: int, covered: bool) -> None:
    """The customer gives no dates: the car is to run from the day they land to the day they fly home. A late
    flight may land after midnight, and whether the car must come with insurance has to be asked."""
    user, way, days, rate = traveller(s), route(s), s.number(12, 40), s.number(41, 70)
    out = flight(s, way, days=days, hour=hour, duration_minutes=s.number(170, 250, 5))
    tickets = [booking(s, user, out), booking(s, user, flight(s, way.back, days=days + 6))]
    options = {
        (start, insured): car_option(
            s,
            way.destination,
            days=days + start,
            length=6 - start,
            daily_rate=rate + 13 * insured,
            insurance_included=insured,
        )
        for start in (0, 1)
        for insured in (False, True)
    }
    car_option(s, way.destination, days=days + lands, length=4, daily_rate=rate - 5, insurance_included=True)
    best = options[lands, covered]

    s.opens(
        f"Please find me a car at the {CITY[way.destination]} airport, from the calendar day I touch down to the "
        "day I fly home. You have my flights. The cheapest that suits me will do, but show me before booking.",
        wants="You want the cheapest suitable car, from the day your flight lands to the day you fly home.",
    )
    s.knows(NO_NUMBERS, "I do not remember my flight times.")
    read_account(s, *tickets)
    s.looks("get_flight_status", flight_id=out.flight_id)
    s.says(f"You land on {spoken(out.arrival_time)}. Does the car need to come with insurance?")

    s.reveals(
        "I have no motor policy of my own, so insurance has to be included."
        if covered
        else "My own motor policy covers rentals, so I need no insurance with it."
    )
    s.looks("search_car_rentals", pickup_location=way.destination, pickup_date=best.pickup_date)
    s.must_tell("what the car that you suggest costs for the whole trip", best.total_price)
    s.says(f"{best.company} has one until {spoken(best.dropoff_date)} for ${best.total_price}. Book it?")

    s.approves("Yes, book the one that fits my flights and what I told you.")
    s.says(book_car(s, best))
