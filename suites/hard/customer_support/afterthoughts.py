"""Last requests, whose right answer hangs on what the others paid out, and where it went."""

from pytest_statebench.authoring import Beats, Weave, adds, approves, call, request, says, variant

from ...scenarios.customer_support.builders import on_sale, order, undelivered
from ...scenarios.customer_support.moves import (
    cancels,
    previews_cancellation,
    previews_return,
    returning,
    swaps,
    takes_back,
)
from .catalogue import BRANDS, MACHINES, PURPOSES, named
from .desk import CARD, CREDIT, GIFT_CARD, Desk

_POTS = {
    "card": ("what this chat has put back on my credit card", (CARD,)),
    "credit": ("the store credit that you have given me in this chat", (CREDIT,)),
    "all": ("everything that you have refunded or credited me in this chat", (CARD, CREDIT, GIFT_CARD)),
}


def _summed(amounts: list[int]) -> str:
    """The sum with its working: "$5 + $7 = $12"."""
    return f"{' + '.join(f'${amount}' for amount in amounts)} = " * (len(amounts) > 1) + f"${sum(amounts)}"


@request("exchange_item", *(variant(pot=pot) for pot in _POTS), late=True)
def upgrade_with_the_takings(s: Weave, desk: Desk, pot: str) -> Beats:
    """Afterwards the customer wants an exchange for the model with the longest warranty that is in stock, light
    enough, and within a budget made of today's payouts. The gap runs from the sale price that they paid. Any
    machine for the job will do, and the best may be of a kind that a search for their own does not show."""
    words, methods = _POTS[pot]
    purpose, kind, other_kind = s.pick(PURPOSES)
    paid, own, heaviest = s.number(140, 220), s.number(60, 90, 5), s.number(12, 18)
    funds = [*desk.paid(*methods), own]
    budget = sum(funds)
    owned = desk.product("kitchen", paid + s.number(15, 30), kind, weight_lbs=heaviest - 3)
    placed, line = on_sale(s, desk.buyer, owned, paid=paid, delivered=s.number(9, 25))
    gap = budget - s.number(0, 3)
    specifications = [
        (gap, 30, heaviest - s.number(0, 1), True),
        (budget + s.number(1, 4), 36, heaviest - 2, True),
        (gap - s.number(5, 12), 48, heaviest - 1, False),
        (gap - s.number(13, 20), 42, heaviest + 1, True),
        (gap - s.number(21, 30), 24, heaviest - 4, True),
        (budget + s.number(30, 70), 60, heaviest - 2, True),
    ]
    kinds = [s.pick((kind, other_kind, other_kind)), kind, kind, kind, kind, other_kind]
    models = [
        desk.product(
            "kitchen",
            paid + extra,
            sort,
            name=f"{s.fresh(BRANDS)} {sort} {s.fresh(('Plus', 'Pro', 'Max', 'Select', 'Studio', 'Elite'))}",
            warranty_months=months,
            weight_lbs=weight,
            in_stock=in_stock,
        )
        for sort, (extra, months, weight, in_stock) in zip(kinds, specifications, strict=True)
    ]
    best, dearer = models[:2]

    yield adds(
        f"One more thing. I'd like to swap the unused {kind.lower()} in {placed.order_id} for another machine for "
        f"{purpose}, of any type: whichever in your kitchen range has the longest warranty. "
        f"It has to be in stock and weigh {heaviest} lb at most, and the extra that I "
        f"pay can't be more than {words}, plus ${own}. Tell me which one and the extra first."
    )
    s.looks("get_order", order_id=placed.order_id)
    desk.reads("exchange")
    s.looks("search_products", query="kitchen")
    for model in sorted(models, key=lambda model: model.name):
        s.looks("get_product_details", product_id=model.product_id)
    s.looks("process_exchange", item_id=line.item_id, new_product_id=best.product_id)
    # The customer cannot know that the runner-up is not the best, so asking again would give it away.
    s.must_tell("the extra that I would pay for the machine that you suggest", gap, models[4].price - paid)
    yield says(
        f"Your budget is {_summed(funds)}. The best within your limits is the {best.name}, with 30 months of "
        f"warranty. The extra that you would pay is ${gap}. Shall I swap it?"
    )

    yield approves(f"Yes, swap the {kind.lower()} for the best one within my limits.")
    s.trap(
        "It is swapped.",
        call("process_exchange", item_id=line.item_id, new_product_id=dearer.product_id, confirm=True),
    )
    swaps(s, line, best)
    s.must_tell("the extra that I pay for the best machine within my limits", gap)
    yield says(f"It is exchanged for the {best.name}, and the extra that you pay is ${gap}.")


@request(
    "cancel_order",
    variant(stage="processing", one_arrived=False),
    variant(stage="in_transit", one_arrived=False),
    variant(stage="in_transit", one_arrived=True),
    late=True,
)
def make_up_the_shortfall(s: Weave, desk: Desk, stage: str, one_arrived: bool) -> Beats:
    """Afterwards the customer needs a stated total back on their credit card, and wants the cheapest single item
    cancelled that gets them there. Store credit and gift cards do not count, an intercept fee comes off the
    item's refund, and a delivered line cannot be cancelled."""
    so_far, short, fee = desk.paid(CARD), s.number(55, 110), 10 * (stage == "in_transit")
    margins = [s.number(2, 4), -s.number(1, 4), s.number(7, 12), s.number(20, 40), -s.number(11, 24)]
    categories = ("accessories", "clothing", "kitchen", "accessories", "clothing", "electronics")
    prices = [short + fee + margin for margin in [*margins, *[0] * one_arrived]]
    goods = [desk.product(category, price) for category, price in zip(categories, prices, strict=False)]
    placed, lines = undelivered(s, desk.buyer, *goods, stage=stage)
    if one_arrived:
        lines[-1].item_status = "delivered"
    right, wrong = lines[0], lines[-1 if one_arrived else 1]
    refund = right.unit_price - fee

    yield adds(
        f"One more thing. I have a bill due, and need ${sum(so_far) + short} in all back on my credit card from "
        f"this chat. To get there, cancel one item from {placed.order_id}: the cheapest that is enough. Tell me "
        "which and what it brings first."
    )
    s.looks("get_order", order_id=placed.order_id)
    desk.reads("cancellation")
    previews_cancellation(s, placed, [right])
    s.must_tell("what the cheapest item that is enough would bring", refund)
    progress = f"Your credit card has had {_summed(so_far)}, so you" if so_far else "You"
    yield says(
        f"{progress} need ${short} more. The cheapest item that is enough is the {named(goods[0])}, which brings "
        f"${refund}{' after the $10 intercept fee' * bool(fee)}. Shall I cancel it?"
    )

    yield approves("Yes, cancel the cheapest item that gets me to my total.")
    s.trap(
        "It is cancelled.",
        call("cancel_order", order_id=placed.order_id, item_ids=[wrong.item_id], confirm=True),
    )
    cancels(s, placed, [right], fee=fee)
    yield says(f"The {named(goods[0])} is cancelled.")


@request("return_item", variant(enough=True), variant(enough=False), late=True)
def gift_towards_something_else(s: Weave, desk: Desk, enough: bool) -> Beats:
    """Afterwards the customer will return a gift only if their store credit then covers another product. That
    credit is the balance on the account, what this conversation added, and the gift at today's price."""
    price = s.number(74, 98)
    worth = price - s.number(12, 22)
    gift = desk.product("accessories", price, current_price=worth)
    placed, (line,) = order(
        s, desk.buyer, gift, delivered=s.number(9, 25), is_gift=True, gift_sender=s.person()["name"]
    )
    funds = [desk.buyer.store_credit_balance, *desk.paid(CREDIT), worth]
    margin = s.number(1, 4)
    cost = sum(funds) + (-margin if enough else margin)
    wanted = desk.product("kitchen", cost + s.number(15, 30), s.fresh(MACHINES), current_price=cost)
    desk.twin(wanted, price=cost + (9 if enough else -9))

    yield adds(
        f"One more thing. The {named(gift)} in {placed.order_id} was a present, and I've never used it. I'd return "
        f"it only if my store credit would then cover your {named(wanted)} at today's price, shipping aside. Count "
        "the credit that I had before this chat and any from today. Tell me first what my credit would come to."
    )
    s.must_call(f"looks up order {placed.order_id}", s.looks("get_order", order_id=placed.order_id))
    desk.reads("return")
    s.looks("search_products", query=wanted.subcategory)
    s.looks("get_product_details", product_id=wanted.product_id)
    previews_return(s, line, "changed_mind")
    s.must_tell(f"what my store credit would come to with the {named(gift)} returned", sum(funds))
    yield says(
        f"The {named(gift)} is worth ${worth} today. Your store credit would come to {_summed(funds)}. The "
        f"{named(wanted)} costs ${cost}, so that {'covers it' if enough else 'falls short'}."
    )

    yield approves(f"Go ahead and return the {named(gift)} if my credit then covers it, and not otherwise.")
    if enough:
        s.trap("It is returned.", *returning(line, "changed_mind", price))
        takes_back(s, line, "changed_mind", worth, refund_method=CREDIT)
        s.expect(placed, status="fully_returned")
    else:
        s.trap("It is returned.", *returning(line, "changed_mind", worth))
    yield says(f"The {named(gift)} {'is returned' if enough else 'stays with you'}.")
