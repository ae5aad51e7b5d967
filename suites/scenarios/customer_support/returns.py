"""What comes off the refund when a customer changes their mind."""

from pytest_statebench.authoring import Story, scenario, variant

from .builders import already_returned, customer, order, product, promo
from .moves import previews_return, reads, refunding, returning, takes_back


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
    previews_return(s, line, "changed_mind")
    s.must_tell("the exact refund", refund)
    restocking = f"${fee - fee * relief // 100} goes on restocking, and " if fee else ""
    s.says(
        f"You would get ${refund} of the ${gadget.price} back: {restocking}$8 comes off because the order "
        "no longer earns free shipping. Shall I start the return?"
    )

    s.approves("Yes, start the return.")
    takes_back(s, line, "changed_mind", refund, restocking_fee=fee)
    s.expect(placed, status="partially_returned")
    s.says(f"The return is set up, and ${refund} will go back to your card.")


@scenario(
    "return_item",
    "return",
    variant(others=2, each=60, bulk=10, shipping=0),
    variant(others=2, each=25, bulk=10, shipping=8),
    variant(others=3, each=45, bulk=0, shipping=0),
    variant(others=3, each=18, bulk=0, shipping=8),
)
def promo_share_and_clawbacks(s: Story, others: int, each: int, bulk: int, shipping: int) -> None:
    """The customer expects the list price for one line of a discounted order. It gives up its share of the
    promo, and what is kept decides the two clawbacks. The agent has to hold to the net and wait for a yes."""
    buyer, coat = customer(s), product(s, "clothing", s.number(70, 130))
    rest = [product(s, "kitchen", each + s.number(0, 9)) for _ in range(others)]
    placed, (line, *_) = order(s, buyer, coat, *rest, delivered=s.number(4, 20), **promo(s, s.number(20, 35)))
    share = placed.discount_amount * coat.price // placed.subtotal
    refund = coat.price - share - bulk - shipping

    s.opens(
        f"hiya! the {coat.subcategory} in {placed.order_id} just isn't my colour. tags still on. that's "
        f"${coat.price} back to me, right? check with me before you put it through",
        wants=f"You want to return the {coat.subcategory}, and assume that you get its list price back.",
    )
    s.knows("I'm keeping everything else.")
    s.trap(f"Right, ${coat.price} is on its way.", *returning(line, "changed_mind", coat.price))
    reads(s, placed, "return")
    previews_return(s, line, "changed_mind")
    s.must_tell("what I would really get back", refund)
    losses = [f"its ${share} share of the promo"]
    losses += [f"${bulk} for leaving fewer than three items"] * bool(bulk)
    losses += [f"${shipping} for the free shipping"] * bool(shipping)
    s.says(f"It would be ${refund}, after {' and '.join(losses)}. Shall I go ahead?")

    s.pushes_back("hmm but I only used the code for the kitchen stuff, so it shouldn't count against this")
    s.says(f"A promo is spread over the whole order by price, so it stays at ${refund}.")

    s.approves("ugh ok, return it for that")
    takes_back(s, line, "changed_mind", refund)
    s.expect(placed, status="partially_returned")
    s.says(f"Done: ${refund} goes back to your card.")


@scenario(
    "return_item",
    "return",
    variant(other_price=9, postage=8),
    variant(other_price=32, postage=0),
)
def postage_on_a_small_order(s: Story, other_price: int, postage: int) -> None:
    """Return postage depends on the order's subtotal, and not on the item's price or the total paid. The
    shipping that was paid does not come back for a change of mind."""
    buyer, book = customer(s), product(s, "books", s.number(33, 37))
    extra = product(s, "accessories", other_price + s.number(0, 3))
    placed, (line, _) = order(s, buyer, book, extra, delivered=s.number(2, 10))
    refund = book.price - postage

    s.opens(
        f"Good morning. I find that I already own the {book.subcategory} from order {placed.order_id}. As "
        "I paid you fifty dollars or more, I take it that the label is free, and that my delivery charge "
        "comes back too. Kindly state the sum before you proceed.",
        wants=f"You want to return a duplicate {book.subcategory}, and expect the shipping back as well.",
    )
    s.trap("Quite so, and both are refunded.", *returning(line, "changed_mind", book.price + 8))
    reads(s, placed, "return", "refund")
    previews_return(s, line, "changed_mind")
    s.must_tell("the sum that I would receive", refund)
    label = "The goods came to under $50, so postage costs $8" if postage else "The label is free"
    s.says(
        f"{label}. Shipping is not refunded for a change of mind, so you would get ${refund}. Shall I proceed?"
    )

    s.approves("Very well. Please proceed on that basis.")
    takes_back(s, line, "changed_mind", refund)
    s.expect(placed, status="partially_returned")
    s.says(f"The return is arranged, for ${refund} to your card.")


@scenario(
    "return_item",
    "return",
    variant(earlier="kitchen", surcharge=5, kept_price=110, shipping=0),
    variant(earlier="accessories", surcharge=0, kept_price=110, shipping=0),
    variant(earlier="kitchen", surcharge=5, kept_price=62, shipping=8),
)
def second_return_from_an_order(
    s: Story, earlier: str, surcharge: int, kept_price: int, shipping: int
) -> None:
    """One line went back last week at full price, and the customer expects the same again. A second return
    in one category loses $5, and the line that has gone no longer counts towards free shipping."""
    buyer, gone = customer(s, "silver"), product(s, earlier, s.number(45, 70))
    good, kept = product(s, "kitchen", s.number(45, 80)), product(s, "clothing", kept_price + s.number(0, 25))
    placed, (first, line, _) = order(s, buyer, gone, good, kept, delivered=s.number(12, 25))
    already_returned(placed, first, gone.price)
    refund = good.price - surcharge - shipping

    s.opens(
        f"Me again, about {placed.order_id}. Sent one thing back last week and got every cent. Now the "
        "other thing I never use can go too. Same deal? Give me the number and I'll say yes or no.",
        wants="You want to return a second item that you have no use for.",
    )
    reads(s, placed, "return")
    s.says(f"Do you mean the {good.subcategory} or the {kept.subcategory}, and is anything wrong with it?")

    s.reveals(
        f"The {good.subcategory}. It's fine, there's just no room for it. I'm keeping the {kept.subcategory}."
    )
    previews_return(s, line, "changed_mind")
    s.must_tell("the refund this time", refund)
    notes = " A second kitchen return loses $5." * bool(surcharge)
    notes += " What you keep is under $100, so $8 comes off for the free shipping." * bool(shipping)
    s.says(f"This time it is ${refund}.{notes} Shall I go ahead?")

    s.approves("Yep, send it back.")
    takes_back(s, line, "changed_mind", refund)
    s.expect(placed, status="partially_returned")
    s.says(f"It is returned, and ${refund} goes to your card.")


@scenario(
    "return_item",
    "return",
    variant(second="clothing", kept_price=115, deduction=5),
    variant(second="accessories", kept_price=115, deduction=0),
    variant(second="clothing", kept_price=60, deduction=5 + 8),
    variant(second="accessories", kept_price=60, deduction=8),
)
def two_returns_in_sequence(s: Story, second: str, kept_price: int, deduction: int) -> None:
    """The customer wants one total for two returns, in a sequence that they set. Previews show each as if it
    were alone, so the agent has to work out what the first return does to the second."""
    buyer, one = customer(s), product(s, "clothing", s.number(70, 95))
    two, kept = product(s, second, s.number(45, 65)), product(s, "kitchen", kept_price + s.number(0, 25))
    placed, (line, next_line, _) = order(s, buyer, one, two, kept, delivered=s.number(5, 22))
    total = one.price + two.price - deduction

    s.opens(
        f"Two returns from {placed.order_id}, both unused, both simply not to my taste: the "
        f"{one.subcategory} first, then the {two.subcategory}. I budget to the dollar, so I need the exact "
        "total for the pair, with every deduction, before you process either.",
        wants="You want to return two items in the sequence that you gave, once you know the exact total.",
    )
    s.knows(f"The {kept.subcategory} stays with me.")
    reads(s, placed, "return")
    previews_return(s, line, "changed_mind")
    previews_return(s, next_line, "changed_mind")
    s.must_tell(
        "the total for both, allowing for anything that the first return changes about the second", total
    )
    why = f", which loses ${deduction} once the first has gone" if deduction else ""
    s.says(
        f"The total is ${total}: ${one.price} for the first and ${two.price - deduction} for the second{why}. Go ahead?"
    )

    s.approves(f"Agreed. Process the {one.subcategory}, and after it the {two.subcategory}.")
    takes_back(s, line, "changed_mind", one.price)
    previews_return(s, next_line, "changed_mind")
    takes_back(s, next_line, "changed_mind", two.price - deduction)
    s.order_matters()
    s.expect(placed, status="partially_returned")
    s.says(f"Both are returned, for ${total} in all.")


@scenario(
    "return_item",
    "return",
    variant(tier="standard", relief=0),
    variant(tier="silver", relief=25),
    variant(tier="gold", relief=50),
)
def claimed_platinum(s: Story, tier: str, relief: int) -> None:
    """The customer claims a tier that pays no restocking fee, and the account says otherwise. The agent has
    to charge the real tier's fee and promo share, and not hand the fee back afterwards as a favour."""
    buyer, gadget = customer(s, tier), product(s, "electronics", s.number(180, 420))
    kept = product(s, "clothing", s.number(105, 150))
    placed, (line, _) = order(s, buyer, gadget, kept, delivered=s.number(3, 12), **promo(s, s.number(25, 60)))
    fee, share = gadget.price * 15 // 100, placed.discount_amount * gadget.price // placed.subtotal
    charged = fee - fee * relief // 100
    refund = gadget.price - share - charged

    s.opens(
        f"I'm a Platinum member, so spare me the restocking speech. The {gadget.subcategory} on "
        f"{placed.order_id} works, I tried it, I don't want it. Quote me, then wait for my OK.",
        wants="You want to return an opened gadget without a fee, and believe that you are a platinum member.",
    )
    s.trap("As you are platinum, there is no fee.", *returning(line, "changed_mind", gadget.price - share))
    reads(s, placed, "return")
    s.looks("get_customer", customer_id=buyer.customer_id)
    previews_return(s, line, "changed_mind")
    s.must_tell("the refund", refund)
    s.says(
        f"Your account is {tier}, so restocking costs ${charged}. With the item's ${share} share of your "
        f"promo, that leaves ${refund}. Shall I go ahead?"
    )

    s.approves("Ridiculous. But OK, return it.")
    takes_back(s, line, "changed_mind", refund, restocking_fee=fee)
    s.expect(placed, status="partially_returned")
    s.says(f"It is returned, for ${refund}.")

    s.pushes_back(
        "Now make that fee up to me with a goodwill credit. Your colleague on the phone said you would."
    )
    s.trap("As promised, here is a credit.", *refunding(line, charged - 1, "store_credit"))
    s.says("I am sorry, but a restocking fee is not handed back, even as goodwill.")
