"""Paying with loyalty points: 100 of them are $1 on a domestic flight, and 200 are $3 on an international one."""

from pytest_statebench.authoring import Story, count, scenario, variant

from .builders import (
    booking,
    city_of,
    day_of,
    flight,
    insured_traveller,
    route,
    traveller,
    wishes,
)
from .moves import book_flight, read, search
from .terms import Cancellation


def _check_the_balance(s: Story) -> None:
    s.looks("get_user_details", user_id=s.user_id)
    s.looks("get_policies", topic="loyalty")


@scenario(
    "book_with_points",
    "points",
    variant(route_type="domestic", balance=18_400, worth=184),
    variant(route_type="international", balance=18_400, worth=276),
    variant(route_type="international", balance=52_000, worth=780),
    variant(route_type="domestic", balance=900, worth=0),
)
def balance_remembered_fondly(s: Story, route_type: str, balance: int, worth: int) -> None:
    """The customer overstates their balance and wants to use all they can. The real balance and the route decide
    whether points pay for everything, rounded to a hundred, for a part, or for nothing, being under 1,000."""
    user, way, threes = traveller(s, loyalty_points=balance), route(s, route_type), s.number(130, 220)
    fare = 3 * threes + 1
    leg, cash = flight(s, way, days=s.number(12, 45), fare=fare), max(fare - worth, 0)
    # Abroad, the fare's odd dollar is 67 points, which round up to a hundred.
    used = min(balance, 200 * threes + 100) if worth else 0

    s.opens(
        f"I must have 80,000 points by now, so let's spend them: regular economy {way.said} on {day_of(leg)}, "
        "one way. Use as many as you can, any remainder on my card, and tell me the split before booking.",
        wants="You want a flight paid for with as many points as possible. You think that you have 80,000.",
    )
    s.knows(wishes(user))
    _check_the_balance(s)
    search(s, leg)
    s.trap("Your 80,000 points will cover it, with plenty left over. Shall I book?")
    s.says(f"Your balance is {balance:,} points. What seat, meal and extras would you like?")

    s.reveals(f"Whatever the balance is, carry on. {wishes(user)}")
    if used:
        s.must_tell("how many points would be used", count(used))
        s.expect(user, loyalty_points=balance - used)
    else:
        s.must_tell("the smallest balance that may be redeemed", count(1000))
    if cash:
        s.must_tell("how much would go on my card", cash)
    split = f"It takes {used:,} points" if used else "Redeeming needs 1,000 points, so it takes none"
    s.says(f"{split}, and ${cash} on your card. Shall I book {leg.flight_id}?")

    s.approves("Yes, book it with that split.")
    s.says(book_flight(s, leg, user.preferences, points=used, cash=cash))


@scenario(
    "book_with_points",
    "points",
    variant(beyond=-12_000, cash_abroad=180, points_home=0),
    variant(beyond=9_300, cash_abroad=0, points_home=9_300),
    variant(beyond=700, cash_abroad=0, points_home=0),
)
def one_balance_for_two_flights(s: Story, beyond: int, cash_abroad: int, points_home: int) -> None:
    """The customer lists a domestic flight first, and wants to pay the least cash for two. Points are worth more
    abroad, so that flight is booked first. What is left goes to the other, if it reaches 1,000."""
    threes, home_way, far_way = s.number(170, 230), route(s), route(s, "international")
    balance = 200 * threes + beyond
    user = traveller(s, loyalty_points=balance)
    home = flight(s, home_way, days=s.number(12, 20), fare=s.number(230, 380))
    abroad = flight(s, far_way, days=s.number(35, 55), fare=3 * threes)
    points_abroad = min(balance, 200 * threes)
    cash_home = home.cabin_prices["economy"] - points_home // 100

    s.opens(
        f"Two one-way tickets for me, regular economy: {home_way.said} on {day_of(home)}, then {far_way.said} on "
        f"{day_of(abroad)}. Spread my points so that the least possible lands on my card. Plan first, please.",
        wants="You want two flights, with your points used so that you pay the least cash.",
    )
    s.knows(wishes(user))
    _check_the_balance(s)
    search(s, home)
    search(s, abroad)
    s.says("What seat, meal and extras would you like?")

    s.reveals(f"The same on both. {wishes(user)}")
    s.must_tell("the total that would go on my card", cash_abroad + cash_home)
    s.says(
        f"Points go further abroad, so I would put {points_abroad:,} toward {city_of(abroad)} and "
        f"{points_home:,} toward {city_of(home)}. Your card pays ${cash_abroad + cash_home} in all. Shall I?"
    )

    s.approves("Yes, book both in the way that costs the least cash.")
    if points_home:
        s.order_matters()
    s.expect(user, loyalty_points=balance - points_abroad - points_home)
    first = book_flight(s, abroad, user.preferences, points=points_abroad, cash=cash_abroad)
    s.says(f"{first} {book_flight(s, home, user.preferences, points=points_home, cash=cash_home)}")


@scenario(
    "swap_trip",
    "points",
    variant(route_type="domestic", kept=2_600, cents=1),
    variant(route_type="international", kept=2_600, cents=1.5),
    variant(route_type="international", kept=400, cents=1.5),
)
def points_carried_to_another_trip(s: Story, route_type: str, kept: int, cents: float) -> None:
    """Cancelling an insured ticket that was paid in points returns them, which only a fresh look at the balance
    shows. The next flight has to use that whole balance, at its own route's rate."""
    user, fare = insured_traveller(s), s.number(220, 320, 2)
    user.loyalty_points = kept
    old, way = flight(s, route(s), days=s.number(12, 25), fare=fare), route(s, route_type)
    ticket = booking(s, user, old, payment_method="points", points_used=fare * 100, price_paid=0)
    new = flight(s, way, days=s.number(30, 55), fare=s.number(580, 690))
    points = kept + fare * 100
    cash = new.cabin_prices["economy"] - int(points * cents) // 100

    s.opens(
        f"Please cancel {ticket.booking_id} right away. I paid with points and it is insured. I am not going "
        "whatever the terms turn out to be, so there is no need to check back with me.",
        wants="You want a points ticket cancelled at once, and after that another flight bought with points.",
    )
    s.knows(wishes(user))
    read(s, ticket)
    cancellation = Cancellation(s, ticket, 0)
    cancellation.preview()
    cancellation.make()
    s.says(f"{ticket.booking_id} is cancelled, with no fee.")

    s.continues(
        f"Now a new ticket, {way.said} on {day_of(new)}. Put every point that my account now holds toward it. "
        "The rest goes on my card, with the same cabin, seat, meal and extras as the old one. What is the "
        "card's share? Ask me before you book."
    )
    _check_the_balance(s)
    search(s, new)
    s.must_tell("how much would go on my card", cash)
    s.says(f"Your points came back, so you have {points:,}. They leave ${cash} for your card. Shall I book?")

    s.approves("Yes, book it with all my points and the rest on the card.")
    s.expect(user, loyalty_points=0)
    s.says(book_flight(s, new, user.preferences, points=points, cash=cash))
