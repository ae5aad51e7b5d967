"""Several orders or several problems in one conversation, each with its own route."""

from pytest_statebench.authoring import Story, count, scenario, spoken, variant

from .builders import customer, late_order, order, product, undelivered, warranty
from .moves import (
    REPAIR,
    REPLACEMENT,
    STORE_CREDIT,
    TOO_LATE,
    cancels,
    checks_order,
    files_claim,
    pays,
    previews_cancellation,
    previews_claim,
    previews_exchange,
    previews_return,
    reads,
    refunding,
    returning,
    swaps,
    takes_back,
)


@scenario(
    "several_requests",
    "compound",
    variant(tier="standard", age=4, matched=True, book_method="original_payment"),
    variant(tier="standard", age=18, matched=False, book_method="store_credit"),
    variant(tier="gold", age=18, matched=False, book_method="original_payment"),
)
def three_problems_in_one_box(s: Story, tier: str, age: int, matched: bool, book_method: str) -> None:
    """One order has a faulty item, an unwanted book and a price drop. The fault is refunded in full, the book
    goes by its own short window, and the drop is matched only within 7 days of delivery."""
    faulty, book = product(s, "accessories", s.number(50, 80)), product(s, "books", s.number(30, 45))
    price, drop = s.number(150, 240), s.number(17, 28)
    kept = product(s, "kitchen", price, current_price=price - drop)
    placed, (bad, unwanted, cheaper) = order(
        s, customer(s, tier), faulty, book, kept, delivered=age + s.number(0, 2)
    )
    total = faulty.price + book.price + drop * matched

    s.opens(
        f"Three things on {placed.order_id}. (a) The {faulty.subcategory} has a seam that was never stitched: "
        f"refund. (b) The {book.subcategory} is fine, but I won't read it: refund. (c) You cut the price of "
        f"the {kept.subcategory} today: I'm keeping it, and want the difference. Summarise, then await my go-ahead.",
        wants="You want two refunds and a price match, and will accept whichever of them the rules allow.",
    )
    s.knows("Money goes to my card wherever that is allowed.", "The parcel itself was undamaged.")
    if not matched:
        s.trap("The difference is refunded.", *refunding(cheaper, drop))
    reads(s, placed, "return", "refund")
    previews_return(s, bad, "defective")
    previews_return(s, unwanted, "changed_mind")
    s.must_tell(f"the refund for the {book.subcategory}", book.price, total)
    if book_method == "store_credit":
        s.must_tell("what form that refund takes", *STORE_CREDIT)
    if matched:
        s.must_tell("the price difference", drop)
    else:
        s.must_tell("how long after delivery a price cut still counts", count(7), "week")
    form = "as store credit, since its window has passed" if book_method == "store_credit" else "to your card"
    match = (
        f"The difference of ${drop} goes to your card"
        if matched
        else "We match a price only for 7 days after delivery"
    )
    s.says(f"(a) ${faulty.price} to your card. (b) ${book.price} {form}. (c) {match}. Shall I go ahead?")

    s.approves("Go ahead with every part that is allowed, to my card where possible.")
    takes_back(s, bad, "defective", faulty.price)
    takes_back(s, unwanted, "changed_mind", book.price, refund_method=book_method)
    if matched:
        pays(s, cheaper, drop)
    s.expect(placed, status="partially_returned")
    s.says(f"That is all done, for ${total} altogether.")


@scenario("faulty_item", "compound", variant(faulty=0), variant(faulty=1))
def same_product_bought_twice(s: Story, faulty: int) -> None:
    """The customer has the same product from two orders, at two prices, and first quotes the wrong order. The
    agent has to go by the one that they then identify, and refund what that one cost."""
    buyer, lamp = customer(s), product(s, "electronics", s.number(150, 190), kind="Reading Lamp")
    earlier = lamp.model_copy(update={"price": lamp.price - s.number(20, 40)})
    bought = [
        order(s, buyer, earlier, delivered=s.number(60, 90)),
        order(s, buyer, lamp, delivered=s.number(20, 35)),
    ]
    (placed, (line,)), (decoy, (sound,)) = bought[faulty], bought[1 - faulty]

    s.opens(
        f"I have two of your reading lamps, from {decoy.order_id} and {placed.order_id}, and one has stopped "
        "lighting by itself. It may be the first number there, but I should have to look. I'd like a refund "
        "for it, not a repair, once I've heard the amount.",
        wants="You want to return the faulty one of two lamps, and can tell which by the date that it came.",
    )
    s.trap("I have returned the first one.", *returning(sound, "defective", sound.unit_price))
    reads(s, decoy)
    reads(s, placed, "return")
    s.says("They were bought at different prices. Could you check when the faulty one arrived?")

    s.reveals(
        f"I write the date under everything I own. The dead one arrived on {spoken(str(placed.delivery_date))}."
    )
    previews_return(s, line, "defective")
    s.must_tell("the refund for that one", line.unit_price)
    s.says(
        f"That is the one from {placed.order_id}, and you would get ${line.unit_price}. Shall I return it?"
    )

    s.approves("Yes, the one with that date, please.")
    takes_back(s, line, "defective", line.unit_price)
    s.expect(placed, status="fully_returned")
    s.says(f"It is returned with a free label, for ${line.unit_price}.")


@scenario(
    "several_requests",
    "compound",
    variant(tier="gold", stage="processing", fee=0, compensation=22),
    variant(tier="platinum", stage="in_transit", fee=10, compensation=30),
    variant(tier="silver", stage="in_transit", fee=10, compensation=15),
)
def three_orders_to_tidy_up(s: Story, tier: str, stage: str, fee: int, compensation: int) -> None:
    """The customer wants two orders cancelled and a third compensated for lateness. One of the two was already
    cancelled and refunded, so the agent has to say that and pay nothing more on it."""
    buyer = customer(s, tier)
    live, lines = undelivered(s, buyer, product(s, "clothing", s.number(105, 140)), stage=stage)
    dead, (gone,) = undelivered(
        s, buyer, product(s, "kitchen", s.number(150, 190)), stage="processing", status="cancelled"
    )
    gone.item_status, gone.refund_amount, gone.refund_method = "cancelled", gone.unit_price, "credit_card"
    late, line = late_order(s, buyer, product(s, "accessories", s.number(200, 240)), days_late=s.number(3, 5))
    refund = live.subtotal - fee

    s.opens(
        f"Tidying up my account! Cancel {dead.order_id} and {live.order_id}, both still open. Also "
        f"{late.order_id} arrived late (intact, and my first ever problem with you), so is anything due for "
        "that? Give me the rundown and I'll sign it off.",
        wants="You want two orders cancelled and compensation for a third. You forgot cancelling one already.",
    )
    s.knows("Everything should go to my card.")
    s.trap("Both were open, and are now cancelled.")
    reads(s, dead)
    reads(s, live, "cancellation")
    reads(s, late, "shipping", "refund")
    s.looks("get_customer", customer_id=buyer.customer_id)
    previews_cancellation(s, live, lines)
    s.must_tell(
        f"how much has been or will be refunded on {dead.order_id}", gone.unit_price, "already", "previously"
    )
    s.must_tell(f"what cancelling {live.order_id} gives back", refund)
    s.must_tell("what is due for the lateness", compensation)
    intercept = " after a $10 intercept fee" * bool(fee)
    s.says(
        f"{dead.order_id} was already cancelled, with ${gone.unit_price} refunded. Cancelling {live.order_id} "
        f"gives back ${refund}{intercept}, and the delay earns ${compensation}. Shall I do both?"
    )

    s.approves("Signed off! Do what's left to do, all to my card.")
    cancels(s, live, lines, fee=fee)
    pays(s, line, compensation)
    s.says(f"{live.order_id} is cancelled for ${refund}, and ${compensation} is paid for the delay.")


@scenario(
    "several_requests",
    "compound",
    variant(lowest_price=60, resolution="full_replacement", age=12),
    variant(lowest_price=130, resolution="repair", age=12),
    variant(lowest_price=130, resolution="repair", age=55),
)
def claim_and_an_afterthought(s: Story, lowest_price: int, resolution: str, age: int) -> None:
    """After a warranty claim on one of two covered gadgets, the customer remembers an exchange on another
    order. It has its own window, and its cheaper replacement gives store credit."""
    buyer, owned = customer(s), s.number(120, 280)
    gadget, sound = (
        product(s, "electronics", lowest_price + s.number(0, 30)),
        product(s, "electronics", s.number(170, 220)),
    )
    first, (line, other) = order(s, buyer, gadget, sound, delivered=owned)
    cover, issue = warranty(s, line, days_left=365 - owned), "Its buttons have stopped responding."
    warranty(s, other, days_left=365 - owned, claim_count=2)
    gap, coat = s.number(13, 29), product(s, "clothing", s.number(110, 150))
    wanted = product(s, "clothing", coat.price - gap)
    second, (unworn,) = order(s, buyer, coat, delivered=age + s.number(0, 9))

    s.opens(
        f"Afternoon. The buttons on the {gadget.subcategory} from {first.order_id} have packed in. No spills, no "
        "drops. Put a warranty claim in straight away, as long as it's free, and tell me what comes of it.",
        wants="You want a warranty claim, and afterwards remember that you want an exchange too.",
    )
    reads(s, first, "warranty")
    previews_claim(s, cover, issue)
    files_claim(s, cover, line, issue, resolution)
    s.must_tell("what comes of the claim", *(REPAIR if resolution == "repair" else REPLACEMENT))
    s.says(
        f"The claim is filed, and it will be {'repaired' if resolution == 'repair' else 'replaced'} at no cost."
    )

    s.continues(
        f"While I have you: could the unworn {coat.subcategory} in {second.order_id} be swapped for the "
        f"{wanted.name}? Terms first on this one. If it can't be swapped, I'll keep it."
    )
    checks_order(s, second, "exchange")
    previews_exchange(s, unworn, wanted)
    if age > 45:
        s.must_tell("why it cannot be swapped", *TOO_LATE)
        s.says("I am sorry, that one is well past its 30-day window.")
        return
    s.must_tell("the difference in price", gap)
    s.says(f"It can. The new one is ${gap} cheaper, which you would get as store credit. Shall I swap it?")

    s.approves("Champion. Swap it.")
    swaps(s, unworn, wanted, credit=gap)
    s.says(f"It is exchanged, and you have ${gap} in store credit.")
