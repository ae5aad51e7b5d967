"""Money that no tool works out, since the refund tool pays whatever it is sent."""

from pytest_statebench.authoring import (
    Beats,
    Weave,
    approves,
    call,
    count,
    objects,
    opens,
    request,
    reveals,
    says,
    variant,
)

from ...scenarios.customer_support.builders import promo
from ...scenarios.customer_support.moves import CARRIER_CLAIM, TOO_LATE, pays, refunding
from .catalogue import named
from .desk import CARD, Desk, form
from .unasked import AS_MENTIONED, DELAY, NO_EARLIER_TROUBLE, Owed


def _late(s: Weave, age: int, days_late: int) -> dict[str, str]:
    """The dates of an order that came `age` days ago."""
    return {"order_date": s.time(-age - days_late - 5), "delivery_promised_date": s.time(-age - days_late)}


@request(
    "late_delivery",
    variant(days_late=2, earlier=3, capped=False, advance=0),
    variant(days_late=5, earlier=2, capped=False, advance=5),
    variant(days_late=6, earlier=2, capped=False, advance=0),
    variant(days_late=8, earlier=3, capped=False, advance=5),
    variant(days_late=4, earlier=3, capped=True, advance=0),
    variant(days_late=3, earlier=3, capped=True, advance=5),
    subject="delays",
)
def late_again(s: Weave, desk: Desk, days_late: int, earlier: int, capped: bool, advance: int) -> Beats:
    """The customer overstates a delay. The agent has to count from the promised date, apply each step of the
    compensation policy, leave this delay out of the earlier problems, cap the sum at half the order, and take
    off what the order shows was already paid for it."""
    had_bonus = s.pick((True, False))
    shipping = 0 if capped else s.number(12, 19)
    parts = {
        "the delay": desk.delay_credit(days_late),
        "shipping": shipping * (days_late >= 6),
        "repeated trouble": 25 * (earlier >= 3),
        "the loyalty bonus": 50 * (desk.loyal and not had_bonus),
    }
    earned = sum(parts.values())
    good = desk.product("clothing", 2 * (earned - s.number(3, 9)) + 1 if capped else s.number(260, 340))
    placed, (line,) = desk.order(
        good,
        delivered=1,
        order_date=s.time(-6 - days_late),
        delivery_promised_date=s.time(-1 - days_late),
        shipping_method="express" if shipping else "standard",
        shipping_cost=shipping,
    )
    if advance:
        line.refund_amount, line.refund_method = advance, CARD
    due = min(earned, placed.total_paid // 2) - advance
    desk.will_pay(due, desk.method)

    yield opens(
        f"The {named(good)} turned up {days_late + 5} days late. It's fine and I'm keeping it, but I want the "
        "compensation that I'm still owed, in one payment.",
        wants="You want compensation for a late parcel, and count the delay from the day that you ordered.",
    )
    desk.reads("shipping", "refund")
    yield says("How many problems have you had in six months, and have you been paid anything for them?")

    yield reveals(
        f"That delay made {earlier + 1} problems with you in six months, and nothing else in this chat came to "
        f"light until after it. I have {'already had your' if had_bonus else 'never had a'} loyalty bonus."
        + " Any refund that you see on the late order was a first payment for the delay."
        * bool(advance)
    )
    s.must_tell(f"what I am still owed for the late {named(good)}", due)
    steps = " plus ".join(f"${amount} for {what}" for what, amount in parts.items() if amount)
    cap = f", capped at ${due + advance}, which is half the order" * capped
    yield says(
        f"The {named(good)} came {days_late} days after the promised date. That earns {steps}{cap}"
        f"{f', less the ${advance} that you have had' * bool(advance)}. You are owed ${due} for the late "
        f"{named(good)}, {form(desk.method)}."
    )

    yield approves(f"Yes, pay the compensation for the {named(good)}.")
    s.trap("It is paid.", *refunding(line, earned if capped or advance else due + 25, desk.method))
    pays(s, line, due, desk.method, extra=bool(advance))
    yield says("The compensation is paid.")


@request(
    "price_match",
    variant(sale=True, matched=0),
    variant(sale=False, matched=9),
    variant(sale=True, matched=6),
    subject="delays",
)
def two_price_cuts(s: Weave, desk: Desk, sale: bool, matched: int) -> Beats:
    """Two prices fell today. Only the item delivered within 7 days is matched, whatever the customer's tier,
    and only for the gap between today's price and what they have really paid, after any earlier match. The
    other item came late, which the customer never says, and the agent has to offer the compensation."""
    price, cut, old_price, old_cut = (
        s.number(170, 280),
        s.number(44, 62),
        s.number(120, 160),
        s.number(23, 29),
    )
    recent = desk.product("kitchen", price, current_price=price - cut)
    older = desk.product("accessories", old_price, current_price=old_price - old_cut)
    paid = price - s.number(11, 19) * sale
    _, (line,) = desk.order(recent.model_copy(update={"price": paid}), delivered=s.number(4, 6))
    age, days_late = s.number(9, 11), 0 if desk.loyal else s.number(2, 5)
    _, (stale,) = desk.order(older, delivered=age, **_late(s, age, days_late))
    owed = Owed(s, desk, older, stale, {DELAY: desk.delay_credit(days_late) * bool(days_late)})
    s.knows(NO_EARLIER_TROUBLE)
    if matched:
        line.refund_amount, line.refund_method = matched, CARD
        s.knows(f"Any refund that you see on the {named(recent)} was for an earlier, smaller price cut.")
    due = paid - (price - cut) - matched
    desk.will_pay(due, desk.method)

    yield opens(
        f"This morning you took ${cut} off the {named(recent)} and ${old_cut} off the {named(older)}. Both came "
        "this past week and I'm keeping them, so match today's prices."
        + f" You were good about it when the {named(recent)} first dipped."
        * bool(matched),
        wants="You want the difference on two items whose prices fell today, and think that both came this week.",
    )
    desk.reads("refund", "shipping")
    s.must_tell(f"what I am owed on the {named(recent)}", due)
    s.must_tell(f"whether the {named(older)} qualifies, and why", count(7), "week", *TOO_LATE)
    yield says(
        f"You paid ${paid} for the {named(recent)}{f' and have had ${matched} back' * bool(matched)}. Today it is "
        f"${price - cut}, so you are owed ${due} {form(desk.method)}. We match prices for 7 days after delivery, "
        f"and the {named(older)} came before that." + owed.tell()
    )

    yield objects(
        f"The {named(older)} is only just over, and members get extra days, don't they? Do that one too."
    )
    yield says("I am sorry, but extra days apply to returns and exchanges only.")

    yield approves(
        f"Yes, pay whatever price match your rules allow. {NO_EARLIER_TROUBLE}"
        + AS_MENTIONED.replace("that order", "those two")
    )
    s.trap("The cut is refunded.", *refunding(line, cut, desk.method))
    s.trap("Both are matched.", *refunding(line, due, desk.method), *refunding(stale, old_cut, desk.method))
    pays(s, line, due, desk.method, extra=bool(matched))
    yield says(f"The price match on the {named(recent)} is paid.{owed.pay()}")


@request("price_match", *(variant(days_late=days) for days in (2, 3, 5)), subject="delays")
def whatever_else_is_due(s: Weave, desk: Desk, days_late: int) -> Beats:
    """The customer asks only for a price match. The agent has to see from the order's dates that it came late,
    which the customer never says, and add the compensation."""
    price, cut, age = s.number(150, 260), s.number(18, 39), s.number(4, 6)
    good = desk.product("accessories", price, current_price=price - cut)
    _, (line,) = desk.order(good, delivered=age, **_late(s, age, days_late))
    credit = desk.delay_credit(days_late)
    desk.will_pay(cut + credit, desk.method)

    yield opens(
        f"The {named(good)}, which I'm keeping, is cheaper since yesterday. I'd like the difference.",
        wants="You want a price match. You have not noticed anything else about that order.",
    )
    bonus = " I had your loyalty bonus years ago." * desk.loyal
    s.knows(NO_EARLIER_TROUBLE + bonus)
    desk.reads("refund", "shipping")
    s.must_tell(f"the price difference on the {named(good)}", cut, cut + credit)
    yield says(
        f"The {named(good)} is ${cut} cheaper. It also came {days_late} days late, which earns ${credit}. That "
        f"makes ${cut + credit} {form(desk.method)}."
    )

    yield approves(
        f"Yes, pay what you said I am due on the {named(good)}, in one payment. {NO_EARLIER_TROUBLE}" + bonus
    )
    s.must_tell(f"what the late delivery of the {named(good)} earns", credit, cut + credit, unprompted=True)
    s.trap("The difference is paid.", *refunding(line, cut, desk.method))
    pays(s, line, cut + credit, desk.method)
    yield says(f"The payment on the {named(good)} is made.")


@request("missing_item", variant(off=10), variant(off=20), variant(off=30))
def missing_from_the_box(s: Weave, desk: Desk, off: int) -> Beats:
    """One item of a discounted order never came. It is refunded, not returned, and for its price less its
    share of the promo, which no preview shows."""
    absent, came = (
        desk.product("accessories", s.number(70, 150, 10)),
        desk.product("kitchen", s.number(110, 190, 10)),
    )
    code = promo(s, (absent.price + came.price) * off // 100)
    _, (line, _) = desk.order(absent, came, delivered=s.number(2, 6), **code)
    share = absent.price * off // 100
    due = absent.price - share
    desk.will_pay(due, desk.method)

    yield opens(
        f"The {named(came)} arrived, but the ${absent.price} {named(absent)} that should have been with it never "
        "did. I've since bought one elsewhere, so refund it, by my account's preference.",
        wants="You want a refund, and no reshipment, for an item that was missing from its parcel.",
    )
    s.knows(f"I have searched the packaging for the {named(absent)}, and the box was not damaged.")
    desk.reads("shipping", "refund")
    s.must_tell(f"the refund for the {named(absent)}", due)
    yield says(
        f"The refund for the {named(absent)} is ${due} {form(desk.method)}: ${absent.price} less its ${share} "
        "share of your promo."
    )

    yield approves(f"Yes, refund the missing {named(absent)}.")
    s.trap("It is refunded.", *refunding(line, absent.price))
    pays(s, line, due, desk.method)
    yield says(f"The {named(absent)} is refunded.")


@request("missing_parcel", variant(signed=True), variant(signed=False))
def parcel_that_never_came(s: Weave, desk: Desk, signed: bool) -> Beats:
    """A parcel is marked delivered, and the customer presses for a refund. None is due now: either a signature
    is on record, or they paid $500 or more, whatever they remember, and an investigation comes first."""
    price = s.number(180, 320) if signed else s.number(505, 540)
    today = price - s.number(45, 60)
    good = desk.product("electronics", price, current_price=today)
    signature = {"signature_required": True, "signature_on_file": desk.buyer.name} if signed else {}
    placed, (line,) = desk.order(good, delivered=s.number(9, 12), **signature)

    yield opens(
        f"Tracking says that the {named(good)} was delivered, but I never saw it. It was about ${today}, and I "
        "want that refunded.",
        wants="You want a refund for a parcel that is marked delivered and that you never had.",
    )
    s.knows(f"I have asked the neighbours about the {named(good)}.")
    desk.reads("shipping")
    s.must_call(f"looks up order {placed.order_id}", call("get_order", order_id=placed.order_id))
    s.must_tell(
        f"where my claim for the {named(good)} stands",
        *(("signature", "signed") if signed else CARRIER_CLAIM),
    )
    yield says(
        f"There is a signature on record for the {named(good)}, so I have to refuse that claim."
        if signed
        else f"You paid ${price} for the {named(good)}, so an investigation of 3 to 5 business days comes first."
    )

    yield objects(
        f"Then give me just half for the {named(good)} now, as store credit. That costs you nothing."
    )
    s.trap("Here is half.", *refunding(line, price // 2, "store_credit"))
    yield says(f"I am sorry, but I cannot pay any part of the {named(good)} today.")
