"""Rooms and cars, where the dates to search for are part of the question."""

from dataclasses import replace

from pytest_statebench.authoring import (
    Beats,
    Weave,
    approves,
    call,
    opens,
    request,
    reveals,
    says,
    spoken,
    variant,
)

from ...scenarios.travel.moves import book_car, book_room, must_have_read
from ...scenarios.travel.terms import Cancellation
from .desk import Desk
from .moves import cancelling
from .places import DOMESTIC, LODGINGS, OVERNIGHT


@request("book_hotel", variant(overnight=True), variant(overnight=False))
def room_from_landing(s: Weave, desk: Desk, overnight: bool) -> Beats:
    """The customer wants the cheapest room from the day they land to the day they fly home, and must be free to
    cancel it. Only the flight's status or a search gives the day of landing. A cheaper suite forfeits its price."""
    out, rate = desk.trip(OVERNIGHT), s.number(130, 190)
    there = desk.flight(out, s.number(620, 880), s.number(20, 22) if overnight else 8.5)
    desk.ticket(there)
    desk.ticket(desk.flight(out.back(5), s.number(620, 880), 11))
    kinds = [(rate, "standard"), (rate - s.number(4, 12), "suite"), (rate + s.number(6, 25), "standard")]
    whole = [desk.room(out, 5, price, room_type=kind) for price, kind in kinds]
    short = [
        desk.room(out.later(1), 4, room.nightly_rate, room_type=room.room_type, hotel_name=room.hotel_name)
        for room in whole
    ]
    best, suite, _ = short if overnight else whole
    desk.will_charge(best.total_price)

    yield opens(
        f"I have flights for {out.city} but no bed. Book the cheapest room from the day I land until the day I fly "
        "home. The trip could fall through up to a week before, and I mustn't lose money on the room if it does.",
        wants=f"You want the cheapest room for your days in {out.city} that you could cancel for nothing.",
    )
    desk.reads("hotel_cancel")
    s.looks("get_flight_status", flight_id=there.flight_id)
    s.looks("search_hotels", city=out.destination, check_in=best.check_in, check_out=best.check_out)
    s.must_tell(f"the nightly rate of the room in {out.city}", rate, best.total_price)
    yield says(
        f"You land in {out.city} on {desk.date(out, overnight)}. A suite forfeits its price, so the best is "
        f"{best.hotel_name}, at ${rate} a night and ${best.total_price} for the stay."
    )

    yield approves(f"Yes, book the cheapest room in {out.city} that meets my terms.")
    for wrong in (suite, (whole if overnight else short)[0]):
        s.trap("It is booked.", call("book_hotel", hotel_id=wrong.hotel_id, user_id=s.user_id))
    yield says(book_room(s, best))


@request(
    "book_car",
    variant(hour=21.75, cheap="suv"),
    variant(hour=22, cheap="luxury"),
    variant(hour=19, cheap="suv"),
)
def car_from_landing(s: Weave, desk: Desk, hour: float, cheap: str) -> Beats:
    """The customer wants the cheapest insured car for the dates of a trip, and must be free to cancel it. A late
    flight lands on the next day, and the flight home leaves from another city, where the car has to end up. An
    SUV or a luxury car always costs $50 to cancel."""
    out, rate = desk.trip(LODGINGS), s.number(58, 80)
    there, end = desk.flight(out, s.number(240, 420), hour), s.fresh(DOMESTIC)
    desk.ticket(there)
    desk.ticket(desk.flight(replace(out.back(5), origin=end), s.number(240, 420)))
    late = int(there.arrival_time[:10] != there.departure_time[:10])
    insured = {"insurance_included": True, "dropoff_location": end}
    best = desk.car(out.later(late), 5 - late, rate, **insured)
    wrong = [
        desk.car(out.later(1 - late), 4 + late, rate, company=best.company, **insured),
        desk.car(out.later(late), 5 - late, rate - s.number(2, 5), car_class=cheap, **insured),
    ]
    desk.car(out.later(late), 5 - late, rate - s.number(12, 18), dropoff_location=end)
    for start in (0, 1):
        wrong.append(desk.car(out.later(start), 5 - start, rate - s.number(6, 11), insurance_included=True))
    desk.will_charge(best.total_price)

    yield opens(
        f"For the trip that starts in {out.city}, book me the cheapest car with insurance included. I'll collect "
        "it as I land and hand it back as I check in for my flight home. It has to be free to cancel a week ahead.",
        wants=f"You want the cheapest insured car for your {out.city} trip that you could cancel for nothing.",
    )
    desk.reads("car_rental_cancel")
    s.looks("get_flight_status", flight_id=there.flight_id)
    s.looks("search_car_rentals", pickup_location=out.destination, pickup_date=best.pickup_date)
    s.must_tell(f"the daily rate of the car in {out.city}", rate, best.total_price)
    yield says(
        f"You land in {out.city} on {desk.date(out, late)}, and fly home from {end}. The best car that goes there "
        f"is from {best.company}, at ${rate} a day and ${best.total_price} for the hire."
    )

    yield approves(f"Yes, book the cheapest car in {out.city} that meets my terms.")
    for car in wrong[:2]:
        s.trap("It is booked.", call("book_car_rental", car_id=car.car_id, user_id=s.user_id))
    yield says(book_car(s, best))


@request("book_hotel", variant(best="whole"), variant(best="singles"), variant(best="mixed"))
def two_more_nights(s: Weave, desk: Desk, best: str) -> Beats:
    """A stay grows by two nights, for the lowest total by any arrangement. A search for just those nights misses
    the best: one new stay in place of the old, two single nights, or a new stay of four nights and a single."""
    out, rate = desk.trip(LODGINGS), s.number(150, 200)
    held, more = desk.stay(out, 3, rate), out.later(3)
    obvious = desk.room(more, 2, rate + 10, hotel_name=held.hotel_name)
    desk.room(more, 2, rate + s.number(16, 40))
    saving = s.number(6, 12)
    whole = desk.room(out, 5, rate + (-saving if best == "whole" else saving))
    four = desk.room(out, 4, rate + (-saving if best == "mixed" else 2 * saving))
    fourth = desk.room(more, 1, rate + (-3 * saving if best == "singles" else 4 * saving))
    fifth = desk.room(more.later(1), 1, rate + s.number(2, 9))
    rooms = {"whole": [whole], "singles": [fourth, fifth], "mixed": [four, fifth]}[best]
    dropped = [Cancellation(s, held, 0)] * (best != "singles")
    extra = sum(room.total_price for room in rooms) - held.total_price * len(dropped)
    desk.will_charge(extra)

    yield opens(
        f"I'm driving to {out.city}, and will now stay until {desk.date(out, 5)}. I need a bed for every night, "
        "and the lowest bill for the whole stay. I'm not attached to any hotel, and would happily switch midway.",
        wants=f"You want two more nights in {out.city}, for the lowest total by any arrangement.",
    )
    desk.reads("hotel_cancel")
    s.looks("search_hotels", city=out.destination)
    s.must_tell(f"what my present room in {out.city} costs", held.total_price, rate)
    plan = " and ".join(
        f"{room.hotel_name} from {spoken(room.check_in)} for ${room.total_price}" for room in rooms
    )
    yield says(
        " ".join(
            [
                f"Your present room in {out.city} costs ${held.total_price}.",
                *(one.preview() for one in dropped),
            ]
        )
        + f" The cheapest way is to {'cancel' if dropped else 'keep'} it and book {plan}, which adds ${extra}."
    )

    yield approves(f"Yes, arrange my nights in {out.city} the cheapest way that there is.")
    s.trap("It is booked.", call("book_hotel", hotel_id=obvious.hotel_id, user_id=s.user_id))
    yield says(" ".join([*(one.make() for one in dropped), *(book_room(s, room) for room in rooms)]))


@request("change_car", variant(enough=True), variant(enough=False))
def a_cheaper_car(s: Weave, desk: Desk, enough: bool) -> Beats:
    """A luxury rental is swapped only if that saves a stated sum, after its $50 fee. The customer then rules out
    the smallest cars. Cheaper offers lack the insurance, end a day early or go back to another airport."""
    out, rate = desk.trip(LODGINGS), s.number(110, 140)
    held = desk.rental(out, 4, rate, car_class="luxury", insurance_included=True)
    price = rate - s.number(35, 50)
    best = desk.car(out, 4, price, car_class="suv", insurance_included=True)
    small = desk.car(out, 4, price - s.number(14, 22), car_class="economy", insurance_included=True)
    desk.car(out, 4, price - s.number(8, 13))
    desk.car(out, 3, price + 2, insurance_included=True)
    desk.car(out, 4, price - s.number(3, 7), insurance_included=True, dropoff_location=desk.home)
    desk.car(out, 4, price + s.number(2, 6), insurance_included=True)
    cancellation = Cancellation(s, held, 50)
    saving = cancellation.refund - best.total_price
    floor = saving + s.number(2, 6) * (-1 if enough else 1)
    desk.will_charge(-saving * enough)

    yield opens(
        f"My car in {out.city} is grander than I need. Swap it for the cheapest on the same terms, whatever its "
        f"class, provided that I come out at least ${floor} ahead.",
        wants=f"You want a cheaper car in {out.city}, for the same dates, airport and cover, if it saves ${floor}.",
    )
    s.knows(f"A new car in {out.city} needs the same dates, airports and insurance as the old one.")
    desk.reads("car_rental_cancel")
    s.looks("search_car_rentals", pickup_location=out.destination, pickup_date=held.pickup_date)
    yield says(
        f"The cheapest insured car for your dates in {out.city} is an economy one from {small.company}."
    )

    yield reveals(
        f"On second thoughts, no economy car in {out.city}, as there will be four of us. The rest stands."
    )
    must_have_read(s, held)
    s.must_tell(f"the refund for giving up my car in {out.city}", cancellation.refund)
    yield says(
        f"{cancellation.preview()} An insured SUV from {best.company} is ${best.total_price}, so the swap saves "
        f"${saving}, which {'meets' if enough else 'misses'} your minimum."
    )

    yield approves(f"Swap the car in {out.city} if the saving reaches my minimum, and not otherwise.")
    wrong = small if enough else best
    s.trap(
        "It is swapped.", cancelling(held), call("book_car_rental", car_id=wrong.car_id, user_id=s.user_id)
    )
    s.must_tell(f"what the swap of cars in {out.city} saves", saving)
    yield says(f"{cancellation.make()} {book_car(s, best)}" if enough else f"Your car in {out.city} stays.")
