"""Trips of several parts, which have to be found and handled together."""

from pytest_statebench.authoring import Story, scenario, spoken, variant

from .builders import (
    CITY,
    KEEP_EXTRAS,
    NO_NUMBERS,
    OWN_REASONS,
    alternative,
    booking,
    car,
    car_option,
    city_of,
    day_of,
    flight,
    hotel,
    hotel_option,
    route,
    set_clock,
    traveller,
)
from .moves import book_car, book_room, must_have_read, read_account
from .terms import Cancellation, Change, quote_together


@scenario(
    "cancel_trip",
    "cancellation",
    variant(days=1, car_class="suv", nights_lost=0.5, days_lost=1, surcharge=50),
    variant(days=1, car_class="midsize", nights_lost=0.5, days_lost=1, surcharge=0),
    variant(days=14, car_class="luxury", nights_lost=0, days_lost=0, surcharge=50),
    variant(days=14, car_class="economy", nights_lost=0, days_lost=0, surcharge=0),
)
def whole_trip_called_off(
    s: Story, days: int, car_class: str, nights_lost: float, days_lost: int, surcharge: int
) -> None:
    """A trip is off, and the customer forgets what it holds. The agent has to find both flights, the room and
    the car, add up refunds under four different rules, and spare a later visit to the same city."""
    set_clock(s, 12)
    user, way = traveller(s), route(s)
    out = booking(s, user, flight(s, way, days=days, hour=8))
    back = booking(s, user, flight(s, way.back, days=days + 4), "business")
    room = hotel(s, user, way.destination, days=days, nights=4)
    hire = car(s, user, way.destination, days=days, length=4, car_class=car_class)
    spared_flight = booking(s, user, flight(s, way, days=days + 45))
    spared_room = hotel(s, user, way.destination, days=days + 45, nights=2)
    parts = [
        Cancellation.at_rate(s, out, 15, 50),
        Cancellation.at_rate(s, back, 5),
        Cancellation(s, room, int(room.nightly_rate * nights_lost)),
        Cancellation(s, hire, hire.daily_rate * days_lost + surcharge),
    ]
    refund = sum(part.refund for part in parts)

    s.opens(
        f"Well, the wedding in {CITY[way.destination]} is off. Don't ask. I was going on {spoken(s.day(days))}, "
        "and I've lost track of what I booked for it. All of that has to go, once you've given me the total "
        "I get back.",
        wants="You want everything booked for one trip cancelled, once you know the total refund.",
    )
    s.knows(NO_NUMBERS, "It was a four-night trip. My later visit to the same city is still on.")
    read_account(s, out, back, room, hire, spared_flight, spared_room)
    s.must_tell("the total refund for everything on that trip", refund)
    s.says(
        f"{' '.join(part.preview() for part in parts)} That is ${refund} in all. Shall I cancel these four?"
    )

    s.approves("Yes, cancel everything that belongs to that trip, and only that trip.")
    s.says(" ".join(part.make() for part in parts))


@scenario(
    "change_trip",
    "change",
    variant(route_type="domestic", cabin="economy", out_fee=150, back_fee=75),
    variant(route_type="international", cabin="economy", out_fee=200, back_fee=100),
    variant(route_type="international", cabin="business", out_fee=200, back_fee=0),
)
def round_trip_put_back(s: Story, route_type: str, cabin: str, out_fee: int, back_fee: int) -> None:
    """The customer puts a trip back and wants to stay just as long, so the flight home has to move too. Each leg
    has its own notice and cabin, and so its own fee, and the customer wants one total."""
    user, way, shift = traveller(s), route(s, route_type), s.number(2, 4)
    out, back = flight(s, way, days=5), flight(s, way.back, days=15)
    first = Change(s, booking(s, user, out), alternative(s, out, later=shift), out_fee)
    second = Change(s, booking(s, user, back, cabin), alternative(s, back, later=shift), back_fee)
    alternative(s, back, later=shift - 1, dearer=6)
    other = booking(s, user, flight(s, route(s), days=s.number(30, 50)))

    s.opens(
        f"The dig I am joining near {city_of(out)} starts late, so I now leave on {day_of(first.to)}. I must "
        "still be there for exactly as many days. What does rearranging my flights come to? I will decide then.",
        wants="You want to leave later and stay just as long, once you know the total cost.",
    )
    s.knows(NO_NUMBERS, KEEP_EXTRAS, OWN_REASONS, "I want my bookings changed, not cancelled.")
    read_account(s, first.ticket, second.ticket, other)
    s.looks("get_policies", topic="change", route_type=route_type)
    s.says(f"Both legs move by {shift} days. {quote_together(s, first, second)} Shall I?")

    s.approves("Yes, change the bookings so that the stay is as long as before.")
    s.says(f"{first.make()} {second.make()}")


@scenario(
    "change_trip",
    "change",
    variant(days=15, fee=75, car_class=None, car_fee=0),
    variant(days=15, fee=75, car_class="suv", car_fee=50),
    variant(days=5, fee=150, car_class="midsize", car_fee=0),
)
def later_arrival_unsettles_the_rest(
    s: Story, days: int, fee: int, car_class: str | None, car_fee: int
) -> None:
    """The customer arrives two days later and leaves as planned. Rooms and cars cannot be edited, so each has to
    be cancelled and booked again with the same supplier, for the right dates and not the cheapest ones."""
    user, way = traveller(s), route(s)
    old, city = flight(s, way, days=days, hour=8), way.destination
    change = Change(s, booking(s, user, old), alternative(s, old, later=2, hour=8), fee)
    room = hotel(s, user, city, days=days, nights=6)
    same = {"hotel_name": room.hotel_name, "nightly_rate": room.nightly_rate + s.number(5, 19)}
    new_room = hotel_option(s, city, days=days + 2, nights=4, **same)
    hotel_option(s, city, days=days + 2, nights=6, **same)
    hotel_option(s, city, days=days + 2, nights=4, nightly_rate=room.nightly_rate - 20)
    dropped, new_car = [Cancellation(s, room, 0)], None
    if car_class:
        hire = car(s, user, city, days=days, length=6, car_class=car_class)
        new_car = car_option(s, city, days=days + 2, length=4, car_class=car_class, company=hire.company)
        car_option(s, city, days=days + 2, length=4, car_class="economy", daily_rate=31)
        dropped.append(Cancellation(s, hire, car_fee))

    s.opens(
        f"I can't get away to {city_of(old)} until {day_of(change.to)}. Move the flight, and make whatever I've "
        "reserved at the other end start that day too: same suppliers, same type, same end date. Lay out the "
        "costs and wait for my OK.",
        wants=f"You want to arrive on {day_of(change.to)}, with all you have reserved there shortened to match.",
    )
    s.knows(NO_NUMBERS, KEEP_EXTRAS, OWN_REASONS, "I want the flight changed, not cancelled.")
    read_account(s, change.ticket, *(part.held for part in dropped))
    s.looks("search_hotels", city=city, check_in=new_room.check_in)
    s.must_tell("what the flight change alone would cost in all", change.cost, change.total)
    s.must_tell("the price of the shorter hotel stay", new_room.total_price)
    terms = [
        change.preview(),
        *(part.preview() for part in dropped),
        f"The new stay is ${new_room.total_price}.",
    ]
    if new_car:
        s.looks("search_car_rentals", pickup_location=city, pickup_date=new_car.pickup_date)
        s.must_tell("the price of the shorter car rental", new_car.total_price)
        terms.append(f"The new rental is ${new_car.total_price}.")
    s.says(f"{' '.join(terms)} Shall I do all that?")

    s.approves("OK, yes: change the flight booking, and replace the rest so that I hold nothing twice.")
    done = [change.make(), *(part.make() for part in dropped), book_room(s, new_room)]
    s.says(" ".join([*done, book_car(s, new_car)] if new_car else done))


@scenario(
    "trip_advice",
    "advice",
    variant(room_type="suite", car_class="midsize", surcharge=0),
    variant(room_type="standard", car_class="suv", surcharge=50),
    variant(room_type="suite", car_class="luxury", surcharge=50),
)
def which_trip_to_give_up(s: Story, room_type: str, car_class: str, surcharge: int) -> None:
    """The customer asks only which of two trips is cheaper to abandon. Each loss has to include the room or the
    car, since a suite or a surcharge can outweigh the flight's fee. Nothing may be cancelled."""
    user, days = traveller(s), s.number(14, 30)
    home = flight(s, route(s), days=days, fare=s.number(300, 480))
    abroad = flight(s, route(s, "international"), days=days + 9, fare=s.number(420, 690))
    room = hotel(s, user, home.destination, days=days, nights=3, room_type=room_type)
    hire = car(s, user, abroad.destination, days=days + 9, length=4, car_class=car_class)
    trips = {
        city_of(home): [
            Cancellation.at_rate(s, booking(s, user, home, "business"), 5),
            Cancellation(s, room, room.total_price if room_type == "suite" else 0),
        ],
        city_of(abroad): [
            Cancellation.at_rate(s, booking(s, user, abroad), 20, 75),
            Cancellation(s, hire, surcharge),
        ],
    }
    losses = {city: sum(part.fee for part in parts) for city, parts in trips.items()}

    s.opens(
        f"Lambing has come early and I can spare time for {' or '.join(trips)}, not both. Counting everything "
        "booked for each, how much would I lose by dropping it? Advice only: I must talk to my wife first.",
        wants="You want to know what abandoning each of two trips would lose you. You cancel nothing today.",
    )
    s.knows(NO_NUMBERS, "By a loss I mean the money that would not be refunded.")
    read_account(s, *(part.held for parts in trips.values() for part in parts))
    must_have_read(s, room)
    must_have_read(s, hire)
    for city, parts in trips.items():
        s.must_tell(f"the total that I would lose on the {city} trip", losses[city])
        for part in parts:
            part.preview()
    each = " ".join(f"Dropping {city} loses ${loss}." for city, loss in losses.items())
    s.says(f"{each} So {min(losses, key=losses.__getitem__)} is the cheaper one to give up.")

    s.continues("That settles it, I should think. Still, leave both as they are until we have talked.")
    s.says("Both trips are just as they were.")
