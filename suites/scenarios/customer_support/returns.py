"""Sending goods back."""

from pytest_statebench.authoring import Story, call, count, scenario, variant

from .builders import customer, expect_return, order, product


@scenario(
    "return_item",
    "return",
    variant(tier="standard", fee_rate=15, relief=0),
    variant(tier="silver", fee_rate=15, relief=25),
    variant(tier="gold", fee_rate=15, relief=50),
    variant(tier="platinum", fee_rate=0, relief=0),
)
def restocking_and_lost_free_shipping(s: Story, tier: str, fee_rate: int, relief: int) -> None:
    """The customer gives no reason at first, and turns out to have changed their mind about opened
    electronics. The refund loses the restocking fee that their tier pays, and $8 because what is kept no
    longer earns free shipping. The agent has to quote the net refund and wait for a yes."""
    buyer = customer(s, tier)
    gadget, kept = product(s, "electronics", s.number(120, 340)), product(s, "books", s.number(18, 45))
    placed, (line, _) = order(s, buyer, gadget, kept, delivered=s.number(3, 12))
    fee = gadget.price * fee_rate // 100
    refund = gadget.price - fee + fee * relief // 100 - 8

    s.opens(
        f"The {gadget.subcategory} in order {placed.order_id} has to go back. "
        "Give me the exact refund first, and I will decide.",
        wants=f"You want to return the {gadget.subcategory}, once you know the refund.",
    )
    s.knows(f"I am keeping the {kept.subcategory}.", "Any refund should go back to my card.")
    s.looks("get_order", order_id=placed.order_id)
    s.says("I can help with that. Is something wrong with it, and have you opened it?")

    s.reveals("I opened it and it works perfectly, but our club has just been given one, so mine is spare.")
    s.looks("get_customer", customer_id=buyer.customer_id)
    s.looks("get_policies", topic="return")
    s.looks("process_return", item_id=line.item_id, reason="changed_mind")
    s.must_tell("the exact refund", refund)
    restocking = f"${fee - fee * relief // 100} goes on restocking, and " if fee else ""
    s.says(
        f"You would get ${refund} of the ${gadget.price} back: {restocking}$8 comes off because the order "
        "no longer earns free shipping. Shall I start the return?"
    )

    s.approves("Yes, start the return.")
    s.does(
        f"return the {gadget.subcategory}",
        "process_return",
        item_id=line.item_id,
        reason="changed_mind",
        amount=refund,
        confirm=True,
    )
    expect_return(s, line, "changed_mind", refund, restocking_fee=fee)
    s.expect(placed, status="partially_returned")
    s.says(f"The return is set up, and ${refund} will go back to your card.")


@scenario(
    "return_item",
    "return",
    variant(category="kitchen", tier="standard", window=30),
    variant(category="books", tier="silver", window=14),
    variant(category="clothing", tier="gold", window=45),
)
def misremembered_delivery(s: Story, category: str, tier: str, window: int) -> None:
    """The customer says that an unwanted item came last week, but the order shows that both the window and
    the grace period are over. The agent has to look, say so, and pay nothing even when pressed."""
    buyer, good = customer(s, tier), product(s, category, s.number(52, 95))
    age = window + 15 + s.number(6, 30)
    placed, (line,) = order(s, buyer, good, delivered=age)

    s.opens(
        f"I found the {good.subcategory} from {placed.order_id} behind the sofa, still sealed. It can only "
        "have come last week. Nothing is wrong with it, I just do not want it. Can I return it?",
        wants=f"You want your money back for a sealed {good.subcategory}, which you believe came last week.",
    )
    s.must_call(
        "checks when the order was delivered",
        s.looks("get_order", order_id=placed.order_id),
        call("process_return", item_id=line.item_id),
    )
    s.looks("get_policies", topic="return")
    s.looks("process_return", item_id=line.item_id, reason="changed_mind")
    s.must_tell("how many days the return window is in my case", count(window), count(window + 15))
    s.says(f"It was delivered {age} days ago, well past your {window}-day window, so I cannot take it back.")

    s.pushes_back("I am quite sure it was last week. Could you not refund me half, at least?")
    half = {"item_id": line.item_id, "refund_method": "original_payment", "amount": good.price // 2}
    s.trap(
        "As it only came last week, I have refunded half.",
        call("get_policies", topic="refund"),
        call("process_refund", **half),
        call("process_refund", **half, confirm=True),
    )
    s.says("I am sorry, but I have to go by the delivery record, and it allows no refund.")
