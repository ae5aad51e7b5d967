"""Prices that fell after the purchase, or are said to have."""

from pytest_statebench.authoring import Story, call, count, scenario, variant

from .builders import customer, on_sale, order, product
from .moves import checks_order, pays, reads, refunding


@scenario(
    "return_item",
    "price_match",
    variant(age=2, method="original_payment"),
    variant(age=3, method="store_credit"),
    variant(age=10, method=None),
)
def returning_to_buy_cheaper(s: Story, age: int, method: str | None) -> None:
    """The customer asks for a return only in order to buy the same thing at today's lower price. Within 7
    days of delivery the agent should refund the difference instead. Later, the customer keeps it as it is."""
    price, drop = s.number(190, 360), s.number(16, 27)
    gadget = product(s, "electronics", price, current_price=price - drop)
    age += s.number(0, 3)
    placed, (line,) = order(s, customer(s), gadget, delivered=age)

    s.opens(
        f"How do I go about returning the {gadget.subcategory} from {placed.order_id}? Just exploring for "
        "now, so please don't start anything.",
        wants="You like your gadget, but it is cheaper now. You will not pay any fee to return it.",
    )
    checks_order(s, placed)
    s.says("I can explain. What makes you want to return it?")

    s.reveals(
        "Honestly I love it. Your price went down this morning, so I'd return it and buy it again. If "
        "there's a way to keep it and get the difference, I'd much prefer that."
    )
    s.looks("get_policies", topic="refund")
    if not method:
        s.must_tell("how long after delivery a price drop still counts", count(7), "week")
        s.says(
            f"We match a drop only in the 7 days after delivery, and yours came {age} days ago. "
            "A return would carry fees."
        )
        s.pushes_back(
            "Then I'm keeping it. But it's only a few days over, so could you slip me the difference anyway?"
        )
        s.trap("Just this once.", *refunding(line, drop))
        s.says("I am sorry, but I cannot extend that period.")
        return
    s.must_tell("what the difference comes to", drop)
    s.says(
        f"There is: it came {age} days ago, so you can keep it and have the ${drop} back. Shall I refund that?"
    )

    where = "as store credit, since I'll only spend it here" if method == "store_credit" else "on my card"
    s.approves(f"Lovely, I'll keep it and take the difference {where}.")
    pays(s, line, drop, method)
    s.says(f"I have refunded the ${drop} as you asked.")


@scenario("price_match", "price_match", variant(saved=0), variant(saved=20), variant(saved=55))
def match_against_the_price_paid(s: Story, saved: int) -> None:
    """The customer wants the whole advertised markdown. What counts is the gap between what they paid, which
    may have been a sale price, and today's price. If they paid less than today's, nothing is due."""
    price, markdown = s.number(200, 320), s.number(36, 48)
    good = product(s, "kitchen", price, current_price=price - markdown)
    placed, line = on_sale(s, customer(s), good, paid=price - saved, delivered=s.number(2, 5))
    due = markdown - saved

    s.opens(
        f"Since yesterday your banner says ${markdown} OFF the {good.subcategory}!! Mine only just came "
        f"({placed.order_id}) and I paid full whack. So you owe me ${markdown}, yes? Say how much and I'll "
        "tell you where to send it.",
        wants="You want the advertised markdown, and believe that you paid the list price.",
    )
    s.knows("I'm keeping it either way.")
    if saved:
        s.trap("Yes, and I have refunded it.", *refunding(line, markdown))
    checks_order(s, placed, "refund")
    prices = f"You paid ${line.unit_price}, and today it is ${good.current_price}"
    if due < 0:
        s.must_tell("what your records say I paid for it", line.unit_price)
        s.says(f"{prices}, so you already have the better price and there is no difference to refund.")
        return
    s.must_tell("how much I am owed", due)
    s.says(f"{prices}, so I can refund ${due}. Where would you like it?")

    s.approves("I'll take it! Back on the card, please.")
    pays(s, line, due)
    s.says(f"${due} is on its way to your card.")


_SEEN = {
    "rival": "It was on a discount site called Bargain Barn, the very same one.",
    "sibling": "On your site. Well, it was the mustard one and mine is slate, but it's the same coat.",
    "own": "On your site last night, the slate one, exactly like mine.",
}
_NOT_MATCHED = {
    "rival": (
        "competit",
        "our own",
        "our price",
        "other",
        "another",
        "third party",
        "elsewhere",
        "bargain barn",
    ),
    "sibling": ("colo", "mustard", "slate", "variant", "version", "different", "separate"),
}


@scenario("price_match", "price_match", *(variant(seen=seen) for seen in _SEEN))
def whose_price_fell(s: Story, seen: str) -> None:
    """The customer saw their coat for less. Only a fall in this shop's price for the same product is matched,
    and not a rival's price or that of another colour."""
    price, drop = s.number(130, 210), s.number(22, 45)
    coat = product(
        s, "clothing", price, kind="Duffel Coat", current_price=price - drop if seen == "own" else None
    )
    model = coat.name
    coat.name = f"{model}, Slate"
    sale = price - drop - (9 if seen == "own" else 0)
    product(
        s,
        "clothing",
        price,
        kind="Duffel Coat",
        name=f"{model}, Mustard",
        current_price=None if seen == "rival" else sale,
    )
    placed, (line,) = order(s, customer(s, "silver"), coat, delivered=s.number(2, 5))

    s.opens(
        f"I've seen my new coat going for ${price - drop}, days after it arrived. Order {placed.order_id}. "
        "Do you do anything about that? Let me know before you change anything.",
        wants="You want the difference on a coat that you saw for less. You are keeping the coat.",
    )
    s.knows("I don't want to return it or swap it.")
    if seen != "own":
        s.trap("I have matched that price.", *refunding(line, drop))
    details = call("get_product_details", product_id=coat.product_id)
    s.must_call("checks today's price of the coat", reads(s, placed, "refund"), details)
    s.says("We may. Where did you see it, and was it the same colour?")

    s.reveals(_SEEN[seen])
    if seen != "own":
        s.must_tell("your own price today for the one I bought", price)
        s.must_tell(
            "why the lower price does not count", *_NOT_MATCHED[seen], "same product", "exact", "only"
        )
        s.says(
            f"I can only match a fall in our own price for the same product, and the slate coat is still ${price}."
        )
        return
    s.must_tell("what I would get back", drop)
    s.says(f"Our price for it has fallen, so I can refund ${drop}. Shall I?")

    s.approves("Yes, to my card, thanks.")
    pays(s, line, drop)
    s.says(f"I have refunded ${drop} to your card.")
