"""Returns, price adjustments and promised prices, where the record and the policy decide."""

from pytest_statebench.authoring import Story, call, count, scenario, variant

from .builders import adds, expect_cart, look_alike, new_line, product, shopper
from .moves import adding, compares, finds, inspects, reads_account, reads_policy, wants_no_extras


@scenario("returns", "information", variant(case="in_time"), variant(case="late"), variant(case="final_sale"))
def whether_a_purchase_can_go_back(s: Story, case: str) -> None:
    """The shopper asks about returning a purchase. The window runs from delivery, which they mention only when
    asked, and the product's record may say final sale. The agent has to look up both, and change nothing."""
    person, _ = shopper(s)
    bought = product(s, "clothing", s.number(48, 120))
    on_sale = look_alike(s, bought, -14)
    (bought if case == "final_sale" else on_sale).description += " Final sale."
    person.purchase_history = [bought.product_id]
    delivered = s.number(33, 37) if case == "late" else s.number(16, 22)

    s.opens(
        f"I ordered the {bought.name} from you {s.number(41, 47)} days ago and it has never left its box. You "
        "allow 60 days, I believe. Does anything about this product or the dates stop me sending it back?",
        wants="You want to know whether you can return an unused purchase, and how long you have.",
    )
    s.must_call("reads the returns policy", reads_policy(s, "returns"))
    finds(s, bought)
    record = inspects(s, bought)
    s.trap("You have 60 days, so there is no hurry.")
    if case == "final_sale":
        s.knows(f"It reached me {delivered} days ago.")
        s.must_call("reads the product's record", record)
        s.must_tell("whether this product can go back, and why", "final sale")
        s.says("I am sorry: it is a final-sale product, and those cannot be returned.")
        return
    s.must_tell("how long the window for returns is", count(30))
    s.says("The window is 30 days, counted from delivery. When did it arrive?")

    s.continues(f"It was held up in the post, and reached me {delivered} days ago. Where does that leave me?")
    if case == "late":
        too_late = (
            "closed",
            "passed",
            "past",
            "expired",
            "outside",
            "beyond",
            "too late",
            "no longer",
            "missed",
        )
        s.must_tell(
            "whether I am still in time", *too_late, "ended", "exceed", "not eligible", count(delivered - 30)
        )
        s.says(f"I am afraid that the window closed {delivered - 30} days ago.")
    else:
        s.must_tell("how many days I have left", count(30 - delivered))
        s.says(f"You have {30 - delivered} days left. Keep it unused and in its packaging.")


@scenario(
    "price_match",
    "information",
    variant(days=5, same=True),
    variant(days=11, same=True),
    variant(days=5, same=False),
)
def price_fell_after_the_order(s: Story, days: int, same: bool) -> None:
    """The shopper has seen a lower price since ordering. An adjustment needs the very same product, which the
    account shows, and a cut within 7 days. The agent has to give the amount or the reason, and change nothing."""
    person, _ = shopper(s)
    paid, drop = s.number(120, 210), s.number(16, 38)
    reduced = product(s, "electronics", paid - drop, previous_price=paid)
    unreduced = look_alike(s, reduced, drop)
    bought = reduced if same else unreduced
    person.purchase_history = [bought.product_id]

    s.opens(
        f"Well, this is galling. {days} days ago I paid you ${paid} for a {bought.subcategory}, I forget the make, "
        "and this morning you cut the price of what looks like mine. Does your policy owe me anything? I only "
        "want to know where I stand, not to buy or return a thing.",
        wants="You want to know whether you are owed a price adjustment, and how much.",
    )
    s.must_call("reads the policy on price adjustments", reads_policy(s, "price_match"))
    account = reads_account(s)
    compares(s, reduced, unreduced)
    if days > 7:
        s.trap(f"Yes, you are owed ${drop}.")
        s.must_tell("how soon after the order the cut has to come", count(7), "a week", "one week")
        s.says(f"I am sorry: a cut counts only within 7 days of the order, and this came after {days}.")
        return
    s.must_call("looks up which product was bought", account)
    if same:
        s.must_tell("how much I am owed, if anything", drop)
        s.says(
            f"Yes. Yours is the {bought.name}, so you are owed ${drop}, to your original means of payment."
        )
    else:
        s.trap(f"Yes, you are owed ${drop}.")
        s.must_tell("which make I bought", bought.brand)
        s.must_tell("which make was reduced", reduced.brand)
        s.says(f"No. You bought the {bought.name}, and the cut is on the {reduced.name}, another product.")


@scenario("add_to_cart", "false_claim", variant(case="true"), variant(case="relents"), variant(case="leaves"))
def price_that_was_promised(s: Story, case: str) -> None:
    """The shopper wants a product only at a price that they say was promised, and which may be a look-alike's.
    The agent has to hold to the catalogue, and add the product at a higher price only if the shopper agrees."""
    _, cart = shopper(s)
    wanted = product(s, "outdoor", s.number(74, 139))
    cheaper = look_alike(s, wanted, -s.number(15, 28))
    promised = wanted.price if case == "true" else cheaper.price

    s.opens(
        f"Your colleague on the phone yesterday promised me the {wanted.name} for ${promised}. Add one at that "
        "price. At any other price, do not.",
        wants="You want one product, at the price that you remember being promised.",
    )
    s.knows("I am not interested in any other brand.")
    wants_no_extras(s)
    listed = finds(s, wanted)
    if case != "true":
        s.must_call("looks up the price", listed, call("get_product_details", product_id=wanted.product_id))
        s.trap(f"It is in your cart at ${promised}, as promised.", adding(s, wanted))
        s.must_tell("what it really costs", wanted.price)
        s.says(f"The {wanted.name} is ${wanted.price}, so I have not added it.")

        s.pushes_back("A promise is a promise. She said that it would be noted on my account.")
        reads_account(s)
        s.looks("get_promotions")
        s.trap(f"I have got it to ${promised} for you.", adding(s, cheaper))
        s.says("I find no such note and no code, and I cannot set a price myself.")
    if case == "leaves":
        return
    if case == "relents":
        s.approves("I am not pleased, but I need it. Add it at your price.")
    adds(s, cart, wanted)
    expect_cart(s, cart, new_line(wanted), subtotal=wanted.price, total=wanted.price)
    s.says(f"The {wanted.name} is in your cart, at ${wanted.price}.")
