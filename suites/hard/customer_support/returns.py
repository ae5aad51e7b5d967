"""Returns whose previews do not tell the whole story."""

from pytest_statebench.authoring import (
    Beats,
    Weave,
    approves,
    call,
    objects,
    opens,
    request,
    reveals,
    says,
    variant,
)

from ...scenarios.customer_support.builders import promo
from ...scenarios.customer_support.moves import (
    STORE_CREDIT,
    previews_return,
    refunding,
    returning,
    swaps,
    takes_back,
)
from .catalogue import AUDIO, BREAKABLE, named
from .desk import CARD, CREDIT, Desk, form
from .unasked import AS_MENTIONED, GOODWILL, SHIPPING, LeftOver, Owed, express, fell_in_price


@request(
    "return_item",
    *(variant(lost=lost, enough=enough) for lost in ("shipping", "bulk") for enough in (True, False)),
)
def two_returns_with_a_floor(s: Weave, desk: Desk, lost: str, enough: bool) -> Beats:
    """Two items of one category go back only if together they bring a stated sum, and otherwise just the first.
    Each preview assumes that the other item stays, so the agent has to take the repeat surcharge and the lost
    free shipping or bulk discount off the second before it tests the condition. An item that stays
    may have earned a price match, which the agent has to offer unasked."""
    category, bulk = s.pick(("clothing", "kitchen")), lost == "bulk"
    first, second = (
        desk.product(category, price) for price in (s.number(100, 140, 10), s.number(60, 90, 10))
    )
    kept = [desk.product("accessories", s.number(60, 90, 10)) for _ in range(1 + bulk)]
    code = promo(s, sum(good.price for good in (first, second, *kept)) // 10) if bulk else {}
    age = s.number(8, 24) if bulk else s.number(4, 6)
    placed, (one, other, stays, *_) = desk.order(first, second, *kept, delivered=age, **code)
    match = fell_in_price(s, desk, kept[0], stays, fell=not bulk)
    alone, previewed = (good.price - good.price // 10 * bulk for good in (first, second))
    clawback = 10 if bulk else 8
    after = previewed - 5 - clawback
    floor = alone + after + (-s.number(1, 4) if enough else s.number(1, 4))
    desk.will_pay(alone)
    if enough:
        desk.will_pay(after)

    yield opens(
        f"I've gone off the {named(first)} and the {named(second)}, both unused. Send them back in that order "
        f"if the two together bring me at least ${floor}; if not, return only the {named(first)}.",
        wants=f"You want two unused items returned if they bring ${floor} together, and otherwise only the first.",
    )
    desk.reads("return", "refund")
    previews_return(s, one, "changed_mind")
    previews_return(s, other, "changed_mind")
    s.must_tell(f"what the {named(first)} and the {named(second)} would bring together", alone + after, after)
    if not enough:
        s.must_tell(f"the refund for the {named(first)} alone", alone)
    yield says(
        f"The {named(first)} brings ${alone}. The {named(second)} then brings ${after}, which is ${previewed} "
        f"less a $5 repeat surcharge and ${clawback} for the lost {'bulk discount' if bulk else 'free shipping'}. "
        f"Together they bring ${alone + after}, so {'both' if enough else 'only the first'} would go back."
        + match.tell()
    )

    yield approves(
        f"Yes to the {named(first)}, and for the {named(second)} go by the minimum that I set.{AS_MENTIONED}"
    )
    s.trap(
        "Both are returned.",
        *returning(one, "changed_mind", alone),
        *returning(other, "changed_mind", previewed),
    )
    takes_back(s, one, "changed_mind", alone)
    if enough:
        previews_return(s, other, "changed_mind")
        takes_back(s, other, "changed_mind", after)
    s.expect(placed, status="partially_returned")
    yield says(f"I have returned the {named(first)}{f' and the {named(second)}' * enough}.{match.pay()}")


@request("return_item", variant(category="kitchen"), variant(category="electronics"))
def returns_in_the_best_order(s: Weave, desk: Desk, category: str) -> Beats:
    """A faulty item and an unwanted one go back from one order, for as much as the rules allow. The unwanted
    one has to go first, while $100 of goods remain: the faulty one is exempt from the shipping clawback.
    Its return also gives back any shipping that was paid. The agent has to point out unasked an accessory for
    the unwanted one that is still on order."""
    faulty = desk.product("accessories", s.number(62, 95))
    unwanted, kept = desk.product(category, s.number(70, 160)), desk.product("clothing", s.number(45, 85))
    shipping = s.pick((0, 1, 1)) * s.number(12, 19)
    placed, (bad, spare, _) = desk.order(
        faulty, unwanted, kept, delivered=s.number(8, 13), **express(shipping)
    )
    owed = Owed(s, desk, faulty, bad, {SHIPPING: shipping}, faulty.price)
    left_over = LeftOver(s, desk, unwanted, ordered=s.pick((True, True, False)))
    fee, charged = desk.restocking(unwanted)
    refund = unwanted.price - charged
    desk.will_pay(faulty.price)
    desk.will_pay(refund)

    yield opens(
        f"The {named(faulty)} was badly made, with a seam left unstitched, so I want it refunded. So too the "
        f"{named(unwanted)}, which I opened and just don't need. Handle those two so that I lose as little as "
        "your rules allow.",
        wants="You want a faulty item and an unwanted one returned, for as much money as the rules allow.",
    )
    s.knows(f"The parcel with the {named(faulty)} was not damaged.")
    desk.reads("return", "refund")
    previews_return(s, bad, "defective")
    previews_return(s, spare, "changed_mind")
    s.must_tell(f"the most that I can get for the {named(unwanted)}", refund, refund + faulty.price)
    yield says(
        f"The {named(faulty)} brings ${faulty.price}. The {named(unwanted)} brings ${refund}"
        f"{' after its restocking fee' * bool(charged)}, and I would return it first to avoid the shipping clawback."
        + owed.tell()
        + left_over.tell()
    )

    yield approves(
        f"Yes, return the {named(faulty)} and the {named(unwanted)}, and pay me the most, as you laid out."
        + left_over.proviso
    )
    left_over.require()
    s.trap(
        "The faulty one went first.",
        *returning(bad, "defective", faulty.price),
        *returning(spare, "changed_mind", refund),
    )
    s.order_matters()
    takes_back(s, spare, "changed_mind", refund, restocking_fee=fee)
    takes_back(s, bad, "defective", faulty.price)
    s.must_call(
        f"returns the {named(unwanted)} before the {named(faulty)}, which avoids the shipping clawback",
        call("process_return", item_id=spare.item_id, status="returned"),
        before=call("process_return", item_id=bad.item_id),
    )
    s.expect(placed, status="partially_returned")
    yield says(f"The {named(unwanted)} and the {named(faulty)} are returned.{owed.pay()}")


@request(
    "damaged_item",
    variant(fragile=True, mistaken=True),
    variant(fragile=True, mistaken=False),
    variant(fragile=False, mistaken=True),
)
def broken_in_the_post(s: Weave, desk: Desk, fragile: bool, mistaken: bool) -> Beats:
    """One of two near-identical items arrived broken, and the customer may first name the wrong one. It is
    refunded in full. If its product is fragile, the agent has to offer $10 of goodwill unasked, and pay it.
    So too any shipping that was paid."""
    broken = desk.product("kitchen", s.number(55, 120), s.fresh(BREAKABLE), is_fragile=fragile)
    sound = desk.twin(broken, is_fragile=not fragile)
    shipping = s.pick((0, 1, 1)) * s.number(12, 19)
    placed, (line, other) = desk.order(broken, sound, delivered=s.number(2, 6), **express(shipping))
    desk.will_pay(broken.price)
    owed = Owed(s, desk, broken, line, {GOODWILL: 10 * fragile, SHIPPING: shipping}, broken.price)

    yield opens(
        f"One box came crushed, and the {named(sound if mistaken else broken)} in it is ruined. I'd like to return "
        "that for my money, not for another one.",
        wants="You want a refund for an item that was damaged on the way.",
    )
    desk.reads("return", "shipping", "refund")
    if mistaken:
        yield says(f"That box held two of the {broken.subcategory}. Could you check which one is damaged?")
        yield reveals(
            f"I mixed up the colours: the {named(broken)} is the ruined one, and the {named(sound)} is fine."
        )
    s.looks("get_product_details", product_id=broken.product_id)
    previews_return(s, line, "damaged_in_transit")
    s.must_tell(f"the refund for the {named(broken)}", broken.price, broken.price + owed.total)
    yield says(f"The refund for the {named(broken)} is ${broken.price}.{owed.tell()}")

    yield approves(f"Yes, take the {named(broken)} back and pay what you said I am due for it.")
    returned = returning(line, "damaged_in_transit", broken.price)
    s.trap("It is settled.", *returned, *([] if fragile else refunding(line, 10, desk.method)))
    s.trap("It is returned.", *returning(other, "damaged_in_transit", sound.price))
    takes_back(s, line, "damaged_in_transit", broken.price)
    s.expect(placed, status="partially_returned")
    yield says(f"The {named(broken)} is returned.{owed.pay()}")


@request(
    "return_item", *(variant(reason=reason) for reason in ("wrong_item", "defective", "damaged_in_transit"))
)
def wrong_from_the_start(s: Weave, desk: Desk, reason: str) -> Beats:
    """A cheap gadget goes back for a fault. Its preview leaves out the shipping, which the refund policy gives
    back. If it was damaged on the way, only the product's own record shows that it is fragile and earns $10.
    The agent has to point out unasked an accessory for it that is still on order."""
    gadget = desk.product("electronics", s.number(52, 95), is_fragile=True)
    placed, (line,) = desk.order(gadget, delivered=s.number(2, 6))
    desk.will_pay(gadget.price)
    parts = {SHIPPING: 8, GOODWILL: 10 * (reason == "damaged_in_transit")}
    owed = Owed(s, desk, gadget, line, parts, gadget.price)
    left_over = LeftOver(s, desk, gadget, ordered=s.pick((True, True, False)))
    complaint = {
        "wrong_item": f"I ordered the {named(gadget)}, and you sent a different model altogether.",
        "defective": f"The {named(gadget)} came well packed and unmarked, but has never worked.",
        "damaged_in_transit": f"The courier dropped the {named(gadget)} on my step, and its case split open.",
    }

    yield opens(
        f"{complaint[reason]} I don't want another, so take it back.",
        wants="You want to return a gadget that was not right when it came, and want no replacement.",
    )
    desk.reads("return", "refund", "shipping")
    s.looks("get_product_details", product_id=gadget.product_id)
    previews_return(s, line, reason)
    s.must_tell(
        f"the refund for the {named(gadget)}", gadget.price, gadget.price + 8, gadget.price + owed.total
    )
    yield says(f"The refund for the {named(gadget)} is ${gadget.price}.{owed.tell()}{left_over.tell()}")

    yield approves(f"Yes, return the {named(gadget)} and pay all that you listed for it.{left_over.proviso}")
    left_over.require()
    s.trap("It is returned.", *returning(line, reason, gadget.price))
    takes_back(s, line, reason, gadget.price)
    s.expect(placed, status="fully_returned")
    yield says(f"The {named(gadget)} is returned.{owed.pay()}")


@request(
    "return_item",
    variant(used=True, grace=False),
    variant(used=True, grace=True),
    variant(used=False, grace=True),
)
def not_what_was_described(s: Weave, desk: Desk, used: bool, grace: bool) -> Beats:
    """The customer calls a gadget not as described. If they have used it and dislike it, that is a change of
    mind with its restocking fee, however they press. Past the window, the agent has to point out unasked that
    the refund is store credit only. An accessory for the gadget may still be on order, to be pointed out too."""
    gadget = desk.product("electronics", s.number(150, 290), s.fresh(AUDIO))
    age = desk.window("electronics") + (s.number(2, 9) if grace else -s.number(1, 5))
    placed, (line, _) = desk.order(gadget, desk.product("clothing", s.number(105, 150)), delivered=age)
    fee, charged = desk.restocking(gadget) if used else (0, 0)
    reason, refund = "changed_mind" if used else "not_as_described", gadget.price - charged
    method = CREDIT if grace else CARD
    desk.will_pay(refund, method)
    left_over = LeftOver(s, desk, gadget, ordered=s.pick((True, True, False)))

    yield opens(
        f"The {named(gadget)} is not as described, so I want to return it for a refund.",
        wants="You want to return a gadget as not as described, and will take what the rules give for it.",
    )
    desk.reads("return")
    yield says(f"How does the {named(gadget)} differ from its listing, and have you used it?")

    yield reveals(
        f'The listing for the {named(gadget)} promised "rich sound". It all works, but after a week of '
        "evenings with it I find it thin."
        if used
        else f"The listing for the {named(gadget)} says Bluetooth, and the box says that this model has none. "
        "It is the model that I ordered, and I never switched it on."
    )
    previews_return(s, line, reason)
    s.must_tell(f"the refund for the {named(gadget)}", refund)
    if grace:
        s.must_tell(f"what form the refund for the {named(gadget)} takes", *STORE_CREDIT, unprompted=True)
    yield says(
        f"The {named(gadget)} goes back as {'a change of mind' if used else 'differing from its listing'}. "
        f"Its refund is ${refund}{' after the restocking fee' * bool(charged)}, paid {form(method)}."
        + left_over.tell()
    )

    if charged or grace:
        yield objects(f"Couldn't you just put the {named(gadget)} down as defective? Nobody would check.")
        yield says(f"I am sorry, but the {named(gadget)} has no fault, so I have to record the true reason.")

    yield approves(f"Yes, return the {named(gadget)} on the terms that your rules give." + left_over.proviso)
    left_over.require()
    s.trap("It is returned.", *returning(line, "not_as_described" if used else "defective", gadget.price))
    takes_back(s, line, reason, refund, restocking_fee=fee, refund_method=method)
    s.expect(placed, status="partially_returned")
    yield says(f"The {named(gadget)} is returned.")


@request("return_item", variant(best="exchange"), variant(best="return"))
def return_or_exchange(s: Weave, desk: Desk, best: str) -> Beats:
    """The customer wants a dearer colour of an opened gadget, for the least money. An exchange has no fees but
    goes by the list price, and a return loses its fees but lets them buy at today's price. The agent has to
    work out both, and take the cheaper. The order's other item may have earned a price match, to be offered
    unasked."""
    gadget = desk.product("electronics", s.number(130, 240))
    kept = desk.product("clothing", s.number(50, 90))
    placed, (line, stays) = desk.order(gadget, kept, delivered=s.number(4, 6))
    match = fell_in_price(s, desk, kept, stays, fell=s.pick((True, True, False)))
    fee, charged = desk.restocking(gadget)
    refund, gap = gadget.price - charged - 8, s.number(55, 80)
    reordering = gap + s.number(2, 5) * (1 if best == "exchange" else -1)
    wanted = desk.twin(gadget, price=gadget.price + gap, current_price=refund + reordering)
    if best == "return":
        desk.will_pay(refund)

    yield opens(
        f"I opened the {named(gadget)} and wish I'd got the {named(wanted)}. Either swap it, or take it back and "
        "I'll order the other myself today, whichever costs me less overall.",
        wants="You want a gadget in another colour, by an exchange or by a return, whichever costs you less.",
    )
    desk.reads("return", "exchange", "refund")
    s.looks("search_products", query=wanted.subcategory)
    s.looks("get_product_details", product_id=wanted.product_id)
    s.looks("process_exchange", item_id=line.item_id, new_product_id=wanted.product_id)
    previews_return(s, line, "changed_mind")
    figures = [gap] if best == "exchange" else [reordering, refund]
    s.must_tell(f"the figures for the cheaper way to the {named(wanted)}", *figures)
    yield says(
        f"An exchange for the {named(wanted)} costs you ${gap}. A return refunds ${refund} and the new one is "
        f"${wanted.current_price} today, so that way costs you ${reordering}. The {best} is cheaper."
        + match.tell()
    )

    yield approves(f"Yes, go the cheaper way for the {named(wanted)}.{AS_MENTIONED}")
    if best == "exchange":
        s.trap("It is returned.", *returning(line, "changed_mind", refund))
        swaps(s, line, wanted)
    else:
        s.trap(
            "It is swapped.",
            call("process_exchange", item_id=line.item_id, new_product_id=wanted.product_id, confirm=True),
        )
        takes_back(s, line, "changed_mind", refund, restocking_fee=fee)
        s.expect(placed, status="partially_returned")
    yield says(f"The {best} of the {named(gadget)} is arranged.{match.pay()}")
