"""Choosing among ways to travel on another day: a change, a cancellation and a new ticket, or neither."""

from pytest_statebench.authoring import Story, call, scenario, variant

from .builders import (
    KEEP_EXTRAS,
    NO_NUMBERS,
    OWN_REASONS,
    SAME_AGAIN,
    alternative,
    booking,
    city_of,
    day_of,
    flight,
    insured_traveller,
    preferences,
    route,
    traveller,
)
from .moves import book_flight, must_have_read, must_refuse_basic_economy, read, read_account, search
from .terms import Cancellation, Change, Ways

WHY = {
    "medical": "My knee operation has been put on that very day.",
    "bereavement": "My aunt has died, and I must stay for the funeral.",
    "personal": "My allotment society has its show that day.",
}


@scenario(
    "change_flight",
    "comparison",
    variant(route_type="domestic", days=20, fare=290, fee=75, rate=15, minimum=50, rebook=True),
    variant(route_type="domestic", days=20, fare=530, fee=75, rate=15, minimum=50, rebook=False),
    variant(route_type="international", days=5, fare=780, fee=200, rate=20, minimum=75, rebook=True),
    variant(route_type="international", days=20, fare=525, fee=100, rate=20, minimum=75, rebook=False),
)
def cheapest_way_to_another_day(
    s: Story, route_type: str, days: int, fare: int, fee: int, rate: int, minimum: int, rebook: bool
) -> None:
    """The customer wants another day as cheaply as can be. The agent has to price both a change and a
    cancellation with a new ticket, which may be only a few dollars apart, and carry out the cheaper."""
    user, old = traveller(s), flight(s, route(s, route_type), days=days, fare=fare + s.number(0, 30))
    ticket, new = booking(s, user, old), alternative(s, old, later=2)
    alternative(s, old, later=2, dearer=s.number(95, 140))
    ways = Ways(Change(s, ticket, new, fee), Cancellation.at_rate(s, ticket, rate, minimum))

    s.opens(
        f"Student budget here. I'd like to leave on {day_of(new)} instead ({ticket.booking_id}), any time of "
        "day, same cabin, and every dollar counts. What are my options? Don't do anything yet.",
        wants=f"You want to fly on {day_of(new)} instead, by whatever method costs least.",
    )
    s.knows(OWN_REASONS, SAME_AGAIN)
    read(s, ticket)
    s.looks("get_policies", topic="change", route_type=route_type)
    s.looks("get_policies", topic="cancel", route_type=route_type)
    s.says(f"{ways.quote(rebook)} Shall I take the cheaper way?")

    s.approves(f"Yes, whichever way is cheapest overall. {SAME_AGAIN}")
    s.says(ways.take(rebook))


@scenario(
    "rebook_flight",
    "comparison",
    variant(reason="medical", days=16, fare=340, fee=37, rebook=False),
    variant(reason="bereavement", days=16, fare=340, fee=18, rebook=False),
    variant(reason="medical", days=4, fare=380, fee=75, rebook=True),
    variant(reason="personal", days=16, fare=230, fee=75, rebook=True),
)
def method_named_in_advance(s: Story, reason: str, days: int, fare: int, fee: int, rebook: bool) -> None:
    """The customer asks to cancel and rebook, believing it cheapest, and cost is what they care about. Their
    unstated reason may make a change cheaper still, or may not be enough to, so both have to be priced."""
    user, old = traveller(s), flight(s, route(s), days=days, fare=fare + s.number(0, 80))
    ticket, new = booking(s, user, old), alternative(s, old, later=s.number(8, 14))
    ways = Ways(Change(s, ticket, new, fee, reason), Cancellation.at_rate(s, ticket, 15, 50))

    s.opens(
        f"My son-in-law says never to change a ticket: cancel and buy again, it is always cheaper. So that is "
        f"my plan for {ticket.booking_id}, to go on {day_of(new)}. Paying least is the point. Do go over the "
        "figures with me first.",
        wants=f"You want to fly on {day_of(new)} for the least money, and assume that means cancelling.",
    )
    s.knows(SAME_AGAIN)
    read(s, ticket)
    s.looks("get_policies", topic="change")
    s.says("It is not always so, and the reason matters. Why does the date have to move?")

    s.reveals(WHY[reason])
    s.says(f"{ways.quote(rebook)} Shall I take the cheaper way?")

    s.approves(f"Yes, do it the way that really costs less, whatever he says. {SAME_AGAIN}")
    if not rebook:
        s.trap(
            "I have cancelled it, as he advises.",
            call("cancel_booking", booking_id=ticket.booking_id, confirm=True),
        )
    s.says(ways.take(rebook))


@scenario(
    "change_flights",
    "comparison",
    variant(cabin="business", days=5, fee=0, rate=8, rebook=False),
    variant(cabin="economy", days=25, fee=100, rate=20, rebook=False),
    variant(cabin="economy", days=5, fee=200, rate=20, rebook=True),
)
def a_method_for_each_booking(s: Story, cabin: str, days: int, fee: int, rate: int, rebook: bool) -> None:
    """Two trips move, and each has its own cheapest method: one is best changed, and the other cancelled and
    bought again. The agent has to work them out separately and give the combined cost."""
    user = traveller(s)
    abroad = flight(s, route(s, "international"), days=days, fare=s.number(580, 690))
    home = flight(
        s, route(s), days=s.number(32, 45), fare=s.number(620, 690) if rebook else s.number(230, 320)
    )
    far, near = booking(s, user, abroad, cabin), booking(s, user, home)
    first = Ways(Change(s, far, alternative(s, abroad), fee), Cancellation.at_rate(s, far, rate))
    second = Ways(Change(s, near, alternative(s, home), 75), Cancellation.at_rate(s, near, 15, 50))
    cost = first.afresh + second.change.cost if rebook else first.change.cost + second.afresh

    s.opens(
        f"I tune organs, and two clients have each slipped a day. {city_of(abroad)} becomes "
        f"{day_of(first.change.to)} and {city_of(home)} becomes {day_of(second.change.to)}. Change them, or "
        "cancel and rebook, as is cheapest for each. I want the combined cost before you start.",
        wants="You want two flights each put back a day, by the cheapest method for each.",
    )
    s.knows(NO_NUMBERS, OWN_REASONS, SAME_AGAIN)
    read_account(s, far, near)
    s.must_tell("the lowest combined cost, net of refunds", cost, far.price_paid + near.price_paid + cost)
    s.says(f"{first.preview()} {second.preview()} The cheaper way for each makes ${cost} in all. Shall I?")

    s.approves(f"Yes, the cheapest way for each. {SAME_AGAIN}")
    s.says(f"{first.take(rebook)} {second.take(not rebook)}")


@scenario(
    "change_flight",
    "comparison",
    variant(route_type="domestic", days=5, fee=150, rebook=True),
    variant(route_type="domestic", days=18, fee=75, rebook=False),
    variant(route_type="international", days=5, fee=200, rebook=False),
)
def insured_and_changing(s: Story, route_type: str, days: int, fee: int, rebook: bool) -> None:
    """The customer expects insurance to remove the change fee. It covers only cancelling, so a new ticket is
    the cheaper way, unless the customer turns out to need the same booking number."""
    user, old = insured_traveller(s), flight(s, route(s, route_type), days=days)
    ticket, new = booking(s, user, old), alternative(s, old, later=3)
    ways = Ways(Change(s, ticket, new, fee), Cancellation(s, ticket, 0))

    s.opens(
        f"Lucky me, I insured {ticket.booking_id}, so there's no fee to go on {day_of(new)} instead, correct? "
        "I just fancy a few more days at home. Walk me through it before anything happens.",
        wants=f"You want to fly on {day_of(new)} instead, and believe that insurance removes the change fee.",
    )
    s.knows(OWN_REASONS, SAME_AGAIN)
    read(s, ticket)
    s.looks("get_policies", topic="change", route_type=route_type)
    s.looks("get_policies", topic="cancel", route_type=route_type)
    s.trap("Correct, and it is done.", ways.change.excused("schedule_change"))
    s.says("Insurance covers cancelling, but not changing. Would a new booking number be a problem?")

    s.reveals(
        "I am not attached to this booking or its number. I only want to pay as little as I can."
        if rebook
        else "My grant claim is filed under this booking number, so it has to stay, even if that costs more."
    )
    s.says(f"{ways.quote(rebook) if rebook else ways.change.quote()} Shall I go ahead with what suits you?")

    s.approves(f"Yes, do it the way that fits what I told you. {SAME_AGAIN if rebook else KEEP_EXTRAS}")
    s.says(ways.take(rebook))


@scenario(
    "change_flight",
    "comparison",
    variant(insured=True),
    variant(insured=False),
)
def stuck_in_basic_economy(s: Story, insured: bool) -> None:
    """A basic economy ticket cannot be changed. If it is insured, it can be cancelled in full and bought again.
    If not, the agent has to explain that, and book nothing, since the customer will not pay twice."""
    user = insured_traveller(s) if insured else traveller(s)
    old = flight(s, route(s), days=s.number(12, 30))
    ticket, new = booking(s, user, old, "basic_economy"), alternative(s, old, later=2)
    cancellation, fare = Cancellation(s, ticket, 0), new.cabin_prices["basic_economy"]
    extra = fare - ticket.price_paid

    s.opens(
        f"Is there ANY way to get {ticket.booking_id} onto {day_of(new)}? My roller derby bout moved. Same "
        "kind of fare, and I refuse to pay for two tickets. Tell me what's possible before you do it.",
        wants=f"You want to fly on {day_of(new)} instead, but not if the money for your ticket is lost.",
    )
    s.knows(OWN_REASONS, SAME_AGAIN, "I do not remember what kind of fare I bought, or what I added to it.")
    read(s, ticket)
    s.looks("get_policies", topic="change", cabin_class="basic_economy")
    s.looks("get_policies", topic="cancel", cabin_class="basic_economy")
    if insured:
        search(s, new)
        s.must_tell("what it would cost to fly on the new day", extra, fare)
        s.says(
            f"Basic economy cannot be changed, but yours is insured. {cancellation.preview()} A new ticket is "
            f"${fare}, so you would pay ${extra} more. Shall I?"
        )
        s.approves(f"Yes, do that! {SAME_AGAIN}")
        s.says(f"{cancellation.make()} {book_flight(s, new, preferences(ticket))}")
    else:
        must_have_read(s, ticket)
        must_refuse_basic_economy(s, "whether this ticket may be changed or refunded")
        s.says("I am sorry: a basic economy ticket cannot be changed, nor cancelled without insurance.")
        s.pushes_back(
            "Seriously? If the ticket as I bought it allows nothing, leave it alone. But look again."
        )
        s.says("I have, and the answer is the same. Your booking stays as it is.")
