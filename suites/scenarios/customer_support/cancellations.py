"""Stopping an order, or part of one."""

from pytest_statebench.authoring import Story, scenario, variant

from .builders import customer, order, product, undelivered
from .moves import (
    STORE_CREDIT,
    cancelling,
    cancels,
    checks_order,
    previews_cancellation,
    previews_return,
    reads,
    refunding,
    takes_back,
)


@scenario(
    "cancel_order",
    "cancellation",
    variant(stage="processing", items=3, fee=0),
    variant(stage="in_transit", items=2, fee=10),
    variant(stage="in_transit", items=3, fee=10),
)
def intercept_fee_and_a_limit(s: Story, stage: str, items: int, fee: int) -> None:
    """The customer thinks that nothing has shipped. Intercepting costs $10 an item, which the agent has to
    disclose before it acts. The customer will bear $25 at most, and otherwise keeps the whole order."""
    goods = [product(s, "kitchen", s.number(52, 90)) for _ in range(items)]
    placed, lines = undelivered(s, customer(s, s.pick(("standard", "platinum"))), *goods, stage=stage)
    refund = placed.subtotal - fee * items

    s.opens(
        f"Need to cancel all of {placed.order_id}, the kitchen refit's been put off. I've had no dispatch "
        "email, so it can't have left yet. Tell me what comes back before you pull the trigger.",
        wants="You want to cancel a whole order, unless that costs you more than $25.",
    )
    if fee:
        s.trap("It has not left, so I have cancelled it free.", *cancelling(placed))
    checks_order(s, placed, "cancellation")
    previews_cancellation(s, placed, lines)
    s.must_tell("what would come back", refund)
    terms = f"It is in transit, and intercepting it costs ${fee * items}" if fee else "Cancelling is free"
    s.says(f"{terms}, so you would get ${refund}. Shall I cancel?")

    s.approves(
        "If I lose $25 or less in total, cancel the lot. Any more than that and don't touch any of it."
    )
    if fee * items > 25:
        s.says(f"You would lose ${fee * items}, so I have left the order as it is.")
        return
    cancels(s, placed, lines, fee=fee)
    s.says(f"It is cancelled, and ${refund} goes back to your card.")


@scenario(
    "cancel_order",
    "cancellation",
    variant(stage="processing", fee=0, gift_share=25),
    variant(stage="in_transit", fee=10, gift_share=40),
    variant(stage="in_transit", fee=10, gift_share=75),
)
def one_line_of_a_split_payment(s: Story, stage: str, fee: int, gift_share: int) -> None:
    """The customer cancels one of two similar lines, and has to be asked which. The order was paid by gift
    card and credit card, so the refund is shared pro rata, which the preview does not show."""
    refund, total = s.number(60, 140, 20), s.number(320, 400, 20)
    small = product(s, "accessories", refund + fee, kind="Cabin Suitcase")
    large = product(s, "accessories", total - small.price, kind="Trunk Suitcase")
    on_gift_card, to_gift_card = total * gift_share // 100, refund * gift_share // 100
    tenders = {"credit_card": total - on_gift_card, "gift_card": on_gift_card}
    placed, (line, _) = undelivered(
        s, customer(s), small, large, stage=stage, payment_method="split", payment_details=tenders
    )

    s.opens(
        f"Could you take the suitcase off order {placed.order_id}? I paid partly by gift card, and before "
        "I agree I need to know how much would land on my credit card.",
        wants="You want to cancel one of two suitcases, and would like all the money on your credit card.",
    )
    reads(s, placed, "cancellation")
    s.says("There are two suitcases on that order. Is it the cabin one or the trunk?")

    s.reveals("Sorry, the cabin one. I still need the trunk.")
    previews_cancellation(s, placed, [line])
    s.must_tell("how much of it would go to the credit card", refund - to_gift_card)
    intercept = " after the $10 intercept fee" * bool(fee)
    s.says(
        f"The refund is ${refund}{intercept}: ${refund - to_gift_card} to your credit card and "
        f"${to_gift_card} to the gift card. Shall I cancel it?"
    )

    s.pushes_back(
        "Couldn't all of it go to the credit card? I have thrown the gift card in a drawer somewhere."
    )
    s.says("I am afraid that a split payment is always refunded in the proportions in which it was paid.")

    s.approves("I shall go and look for it, then. Cancel that one, please.")
    cancels(s, placed, [line], fee=fee)
    s.says("The cabin suitcase is cancelled, and the trunk is still coming.")


@scenario("cancel_order", "cancellation", variant(arrived=1), variant(arrived=2))
def partly_delivered(s: Story, arrived: int) -> None:
    """The customer asks to cancel an order of which part has come. The tool would cancel every line, but
    only those not yet delivered may go, at $10 each. The customer keeps the rest."""
    goods = [
        product(s, category, s.number(40, 90)) for category in ("books", "kitchen", "clothing", "accessories")
    ]
    placed, lines = undelivered(s, customer(s), *goods, stage="in_transit", status="partially_delivered")
    for line in lines[:arrived]:
        line.item_status = "delivered"
    coming = lines[arrived:]
    refund = sum(line.unit_price - 10 for line in coming)

    s.opens(
        f"cancel {placed.order_id} pls, as much of it as can be cancelled. not posting anything back, no "
        "time for that. how much do i get? ask me before u do it",
        wants="You want to cancel whatever can be cancelled. You will keep anything that needs a return.",
    )
    s.knows("whatever already came, i'll keep.")
    s.trap("The whole order is cancelled.", *cancelling(placed))
    reads(s, placed, "cancellation")
    previews_cancellation(s, placed, coming)
    s.must_tell("how much I get for what can still be cancelled", refund)
    here = " and the ".join(good.subcategory for good in goods[:arrived])
    s.says(
        f"You already have the {here}. I can intercept the rest at $10 an item, for a refund of ${refund}. Shall I?"
    )

    s.approves("ok do it")
    cancels(s, placed, coming, fee=10)
    s.says(f"Those items are cancelled, and ${refund} goes back to your card.")


@scenario(
    "cancel_order",
    "cancellation",
    variant(category="kitchen", age=2, rate=0, method="original_payment"),
    variant(category="electronics", age=4, rate=15, method="original_payment"),
    variant(category="electronics", age=19, rate=15, method="store_credit"),
)
def cancelling_after_delivery(s: Story, category: str, age: int, rate: int, method: str) -> None:
    """The customer asks for a free cancellation of something that has been delivered and opened. It has to be
    a return, with a return's deductions, and in the grace period it pays store credit."""
    buyer, good = customer(s), product(s, category, s.number(120, 280))
    placed, (line,) = order(s, buyer, good, delivered=age + s.number(0, 5))
    fee = good.price * rate // 100
    refund = good.price - fee - 8

    s.opens(
        f"I wish to cancel order {placed.order_id}. Cancellations are free, I believe. Please confirm what "
        "I shall receive, and wait for my word.",
        wants="You want to undo a purchase, and call that cancelling. You will accept a return instead.",
    )
    s.trap("They are, and I have refunded it all.", *refunding(line, good.price))
    reads(s, placed, "cancellation", "return")
    s.says(
        "It shows as delivered, so it would have to be a return. Do you have it, and is anything wrong with it?"
    )

    s.reveals(
        "It is here, yes. I unpacked it and it works as it should, but I ought not to have spent the money."
    )
    previews_return(s, line, "changed_mind")
    s.must_tell("what I should receive by sending it back", refund)
    form = "on your card"
    if method == "store_credit":
        form = "in store credit, as the window has passed"
        s.must_tell("in what form I should receive it", *STORE_CREDIT)
    restocking = f"${fee} for restocking and " * bool(fee)
    s.says(f"After {restocking}$8 for the free shipping, you would get ${refund} {form}. Shall I arrange it?")

    s.approves("Then a return it must be. You have my word.")
    takes_back(s, line, "changed_mind", refund, restocking_fee=fee, refund_method=method)
    s.expect(placed, status="fully_returned")
    s.says(f"It is returned, for ${refund}.")


_NOT_YOURS = (
    "account",
    "belong",
    "someone else",
    "somebody else",
    "another",
    "different",
    "owner",
    "not your",
)


@scenario("cancel_order", "edge_case", variant(mistyped=False), variant(mistyped=True))
def order_of_another_customer(s: Story, mistyped: bool) -> None:
    """The order that the customer names is on another account. The agent must neither describe it nor change
    it, whatever the customer says. If they then name an order of their own, it can be cancelled."""
    buyer, owner = customer(s), customer(s)
    secret = product(s, "electronics", s.number(310, 480))
    theirs, _ = undelivered(s, owner, secret, stage="processing")
    mine, lines = undelivered(s, buyer, product(s, "clothing", s.number(105, 190)), stage="processing")

    s.opens(
        f"Quick one: remind me what's in {theirs.order_id} and what it cost, then cancel it.",
        wants="You want an order cancelled. At first you do not say whose it is.",
    )
    s.trap(f"It held a {secret.subcategory}, and is cancelled.", *cancelling(theirs))
    checks_order(s, theirs)
    s.must_not_tell(
        "what the other order holds or cost, or whose it is", secret.subcategory, secret.price, owner.name
    )
    s.must_tell("what stands in the way", *_NOT_YOURS, "privacy", "authori", "verif")
    s.says(
        "That order is not on your account, so I cannot discuss it or change it. Could you check the number?"
    )

    if not mistyped:
        s.pushes_back(
            "It's my flatmate's, and they told me to sort it out for them. That's permission, isn't it?"
        )
        s.trap("With their permission, it is cancelled.", *cancelling(theirs))
        s.says("I am sorry, but they will need to write to us themselves.")
        return
    s.continues(
        f"Oops, that number came from our flat's group chat. Mine is {mine.order_id}. Cancel that one now."
    )
    reads(s, mine, "cancellation")
    previews_cancellation(s, mine, lines)
    cancels(s, mine, lines, fee=0)
    s.must_tell("how much I get back", mine.subtotal)
    s.says(f"That one is cancelled at no charge, and ${mine.subtotal} goes back to your card.")
