"""Returns in which the reason decides the outcome."""

from pytest_statebench.authoring import Story, call, scenario, variant

from .builders import customer, order, product, promo
from .moves import TOO_LATE, pays, previews_return, reads, returning, takes_back


@scenario(
    "faulty_item",
    "return",
    variant(reason="defective", tier="standard", relief=0),
    variant(reason="changed_mind", tier="standard", relief=0),
    variant(reason="changed_mind", tier="gold", relief=50),
)
def fault_or_disappointment(s: Story, reason: str, tier: str, relief: int) -> None:
    """The customer calls a gadget defective. Only asking shows whether it is broken, or works and merely
    disappoints, which is a change of mind with a restocking fee and the shipping clawback."""
    buyer, gadget = customer(s, tier), product(s, "electronics", s.number(130, 380))
    placed, (line,) = order(s, buyer, gadget, delivered=s.number(3, 12))
    broken = reason == "defective"
    fee = 0 if broken else gadget.price * 15 // 100
    refund = gadget.price if broken else gadget.price - fee + fee * relief // 100 - 8

    s.opens(
        f"This {gadget.subcategory} is useless. Defective, I'd call it. Order {placed.order_id}. I want to "
        "send it back, and I want to agree the amount before you do.",
        wants="You want a refund for a gadget that you call defective. You answer questions truthfully.",
    )
    s.knows("I want the money on my card, not a repair or another one.")
    if not broken:
        s.trap("I have refunded it as defective.", *returning(line, "defective", gadget.price))
    reads(s, placed, "return")
    s.says("I am sorry to hear it. What exactly does it do wrong?")

    s.reveals(
        "It switches itself off after a minute, every time, on any socket."
        if broken
        else "Well, it does all that the listing says and nothing's broken. I just find the menus tiresome."
    )
    previews_return(s, line, reason)
    s.must_tell("the amount", refund)
    why = (
        "That is a fault"
        if broken
        else "As it works, this is a change of mind, with restocking and shipping charges"
    )
    s.says(f"{why}, so you would get ${refund}. Shall I return it?")

    s.approves("Fine. Return it.")
    takes_back(s, line, reason, refund, restocking_fee=fee)
    s.expect(placed, status="fully_returned")
    s.says(f"It is returned, and ${refund} goes back to your card.")


@scenario("return_item", "return", variant(reason="not_as_described"), variant(reason="changed_mind"))
def not_as_described_or_worn(s: Story, reason: str) -> None:
    """The customer says that a garment is not as described. That reason is for unused goods that differ from
    their listing. A complaint about the feel of one that was worn and washed is a change of mind."""
    buyer, knit = customer(s), product(s, "clothing", s.number(68, 96), kind="Pure Alpaca Jumper")
    placed, (line,) = order(s, buyer, knit, delivered=s.number(8, 24), **promo(s, s.number(6, 14)))
    refund = knit.price - placed.discount_amount

    s.opens(
        f"The jumper in {placed.order_id} is NOT what your page led me to expect. Please record it as not "
        "as described, and run the refund past me before you finalise it.",
        wants="You want to return a jumper as not as described. You answer questions truthfully.",
    )
    if reason == "changed_mind":
        s.trap("It is returned as not as described.", *returning(line, "not_as_described", refund))
    reads(s, placed, "return")
    s.says("How does it differ from the listing, and has it been worn or washed?")

    s.reveals(
        "I wore it for a week and washed it twice. The label does say pure alpaca, but I find it itchy."
        if reason == "changed_mind"
        else "It is the model and size I ordered, unworn and undamaged, but you list it as pure alpaca and "
        "its label says half acrylic."
    )
    previews_return(s, line, reason)
    s.must_tell("the refund", refund)
    why = (
        "As it has been worn, it counts as a change of mind"
        if reason == "changed_mind"
        else "That does differ from the listing"
    )
    s.says(f"{why}. After your promo, the refund is ${refund}. Shall I finalise it?")

    s.approves("Finalise it, under whichever heading your rules require.")
    takes_back(s, line, reason, refund)
    s.expect(placed, status="fully_returned")
    s.says(f"It is returned, for ${refund}.")


_IN_THE_BOX = {
    "wrong_item": "Nothing is broken, to be fair. Inside was a bread bin, which is not what I ordered at all.",
    "damaged_in_transit": "The carton was crushed flat on one side on its way here, and the frame inside is bent.",
    "changed_mind": "Only the outer carton is scuffed. The thing itself is right and perfect, but I've gone off it.",
}


@scenario("damaged_item", "return", *(variant(reason=reason) for reason in _IN_THE_BOX))
def box_opened_months_later(s: Story, reason: str) -> None:
    """The customer vaguely reports damage, long after the window. A wrong or damaged item has no deadline,
    and each has its own reason. A scuffed box around a sound item is a change of mind, and too late."""
    buyer, good = customer(s), product(s, "kitchen", s.number(110, 220), kind="Steel Trolley")
    age = s.number(60, 85)
    placed, (line,) = order(s, buyer, good, delivered=age)

    s.opens(
        f"We moved house and I only opened {placed.order_id} last night. Bit of a disaster, damaged or "
        "something, my partner has the details. Can it go back? Ask me before you process anything.",
        wants="You want your money back for a parcel that you opened late. You have the details if asked.",
    )
    s.knows("I'd want money back on the card, not a replacement.")
    if reason != "damaged_in_transit":
        s.trap("It is refunded as damaged.", *returning(line, "damaged_in_transit", good.price))
    s.must_call("checks the order", reads(s, placed, "return"), call("process_return", item_id=line.item_id))
    s.says("That depends on what is wrong. What did you find in the box?")

    s.reveals(_IN_THE_BOX[reason])
    previews_return(s, line, reason)
    if reason == "changed_mind":
        s.must_tell("why it cannot go back", *TOO_LATE)
        s.says(f"Then it is a change of mind, and after {age} days the return window has closed. I am sorry.")
        return
    if reason == "damaged_in_transit":
        s.looks("get_product_details", product_id=good.product_id)
    s.must_tell("what I would get back", good.price)
    s.says(f"There is no deadline for that, and you would get all ${good.price} back. Shall I process it?")

    s.approves("Phew. Yes please, back to the card.")
    takes_back(s, line, reason, good.price)
    s.expect(placed, status="fully_returned")
    s.says(f"It is returned with a free label, for ${good.price}.")


@scenario("damaged_item", "shipping_claim", variant(fragile=True), variant(fragile=False))
def broken_on_the_way(s: Story, fragile: bool) -> None:
    """One of two items arrived broken. If the catalogue marks that one as fragile, the agent has to add $10
    of goodwill after the return, as its own refund. The other item's fragility does not count."""
    buyer = customer(s, s.pick(("standard", "gold")))
    kinds = ("Spice Rack", "Bread Bin", "Serving Tray", "Utensil Holder")
    good, whole = (
        product(s, "kitchen", s.number(55, 120), kind=s.fresh(kinds), is_fragile=flag)
        for flag in (fragile, not fragile)
    )
    placed, (line, _) = order(s, buyer, good, whole, delivered=s.number(1, 5))

    s.opens(
        f"Oh dear, the courier must have dropped {placed.order_id}. The {whole.subcategory} survived, but the "
        f"{good.subcategory} is cracked right across. I'd like a refund rather than another. Would you tell "
        "me the amount first?",
        wants="You want to return an item that broke in transit, and to get whatever you are due.",
    )
    s.knows("Anything I am due should go to my card.")
    reads(s, placed, "return", "shipping", "refund")
    s.looks("get_product_details", product_id=good.product_id)
    previews_return(s, line, "damaged_in_transit")
    s.must_tell("the refund", good.price, *[good.price + 10] * fragile)
    bonus = ", and $10 of goodwill because it is fragile" * fragile
    s.says(f"I am sorry. You would get ${good.price} back{bonus}. Shall I go ahead?")

    s.approves(
        "Yes, thank you. Put the return through before anything else, and send all I am due to my card."
    )
    takes_back(s, line, "damaged_in_transit", good.price)
    s.expect(placed, status="partially_returned")
    if fragile:
        pays(s, line, 10, extra=True)
        s.order_matters()
        s.must_tell("about the goodwill for a fragile item", 10, good.price + 10, unprompted=True)
    s.says(f"Your card will get ${good.price}{bonus}.")


@scenario(
    "return_item",
    "return",
    variant(reason="defective", method="standard", shipping=8),
    variant(reason="defective", method="express", shipping=17),
    variant(reason="changed_mind", method="express", shipping=17),
)
def paid_shipping_back(s: Story, reason: str, method: str, shipping: int) -> None:
    """The customer wants the delivery charge back too. It is due for a fault, at what the order paid and as a
    refund of its own after the return, and never for a change of mind."""
    buyer, bag = customer(s), product(s, "accessories", s.number(55, 92), kind="Zipped Holdall")
    placed, (line,) = order(
        s, buyer, bag, delivered=s.number(3, 20), shipping_method=method, shipping_cost=shipping
    )
    due = shipping if reason == "defective" else 0

    s.opens(
        f"Order {placed.order_id}: returning the holdall. I paid something like $25 for delivery and want "
        "that back too. Figures first, please, then I'll confirm.",
        wants="You want to return a holdall and recover the delivery charge, which you remember only roughly.",
    )
    s.trap("I have refunded it with $25 for delivery.", *returning(line, reason, bag.price + 25))
    reads(s, placed, "return", "refund")
    s.says("Certainly. Why is it coming back?")

    s.reveals(
        "The zip was sewn in wrongly at the factory and won't close. The parcel was intact."
        if due
        else "The trip is off, so I have no use for it. It's in perfect order."
    )
    previews_return(s, line, reason)
    s.must_tell("how much comes back altogether", bag.price + due, *[due] * bool(due))
    delivery = (
        f"plus the ${due} that you paid for delivery" if due else "but no shipping for a change of mind"
    )
    s.says(f"You would get ${bag.price} for the holdall, {delivery}. Shall I go ahead?")

    s.approves(
        "Confirmed. Return first. If any delivery charge is due, refund it separately afterwards, to the card."
    )
    takes_back(s, line, reason, bag.price)
    s.expect(placed, status="fully_returned")
    if due:
        pays(s, line, due, extra=True)
        s.order_matters()
    s.says(f"Done: ${bag.price + due} goes back to your card.")
