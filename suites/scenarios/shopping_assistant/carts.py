"""Filling and changing a cart."""

from pytest_statebench.authoring import Story, count, scenario, variant

from .builders import (
    adds,
    expect_cart,
    filled,
    goods,
    in_cart,
    look_alike,
    new_line,
    product,
    removes,
    shopper,
    with_shipping,
)
from .moves import (
    compares,
    finds,
    inspects,
    reads_account,
    reads_cart,
    reads_policy,
    tells_total,
    wants_no_extras,
    wraps,
)


@scenario(
    "add_to_cart",
    "cart",
    variant(tier="standard", points_a_dollar=1),
    variant(tier="gold", points_a_dollar=2),
    variant(tier="platinum", points_a_dollar=3),
)
def second_request_and_points(s: Story, tier: str, points_a_dollar: int) -> None:
    """The shopper asks for one product, and later swaps out what the cart began with. As the cart is wrapped
    up, the agent has to say unasked how many points it earns at the shopper's tier."""
    _, cart = shopper(s, tier)
    old, wanted = product(s, "kitchen", s.number(21, 48)), product(s, "outdoor", s.number(24, 69))
    later = product(s, "home_office", s.number(19, 57))
    look_alike(s, wanted, 9)
    in_cart(s, cart, old)
    total = wanted.price + later.price

    s.opens(
        f"I am kitting out our allotment shed. Please put the {wanted.name} in my cart.",
        wants="You are buying things for a shed, and know just what you want.",
    )
    wants_no_extras(s)
    finds(s, wanted)
    adds(s, cart, wanted)
    s.says(f"The {wanted.name} is in your cart, at ${wanted.price}.")

    s.continues(f"Now take out the {old.subcategory} and add one {later.name}. Then my cart is complete.")
    finds(s, later)
    removes(s, cart, old)
    adds(s, cart, later)
    expect_cart(s, cart, new_line(wanted), new_line(later), subtotal=total, total=total)
    reads_account(s)
    reads_policy(s, "loyalty_points")
    s.must_tell("how many points the cart earns", count(total * points_a_dollar), unprompted=True)
    s.says(f"Done. Your cart comes to ${total}, and will earn you {total * points_a_dollar} points.")


@scenario("remove_from_cart", "cart", variant(goes="paraffin"), variant(goes="battery"))
def two_lines_fit_the_word(s: Story, goes: str) -> None:
    """The cart holds two lanterns, and the shopper asks for "the lantern" to go. The agent has to ask which.
    The answer names a feature that only the products' records show."""
    _, cart = shopper(s)
    flame = product(s, "outdoor", s.number(31, 58), kind="hand lantern", specs={"fuel": "paraffin"})
    battery = look_alike(s, flame, s.pick((-7, 8)), specs={"fuel": "rechargeable battery"})
    lines = filled(s, cart, flame, battery, product(s, "kitchen", s.number(18, 44)))
    unwanted = flame if goes == "paraffin" else battery
    total = cart.total - unwanted.price

    s.opens(
        "take the lantern out of my cart pls", wants="You want one of the two lanterns in your cart gone."
    )
    reads_cart(s)
    s.says(f"You have two: the {flame.name} and the {battery.name}. Which should go?")

    s.reveals(
        "oh right. the campsite bans open flames, so lose the one that burns something"
        if goes == "paraffin"
        else "oh right. there's no power at the cabin, so lose the one that needs charging"
    )
    compares(s, flame, battery)
    removes(s, cart, unwanted)
    kept = (line for line in lines if line.product_id != unwanted.product_id)
    expect_cart(s, cart, *kept, subtotal=total, total=total)
    tells_total(s, total, f"That is the {unwanted.name}, and it is out.")


@scenario("add_to_cart", "cart", variant(owned=0), variant(owned=1), variant(owned=2))
def list_with_past_purchases(s: Story, owned: int) -> None:
    """The shopper gives a list, and wants nothing that they have bought before. The agent has to read the
    account and leave out just those products. A past purchase of another brand's look-alike does not count."""
    person, cart = shopper(s)
    wishes = goods(s, 3, 19, 74)
    named = ", the ".join(sorted(good.name for good in wishes))
    bought, new = wishes[:owned], wishes[owned:]
    person.purchase_history = sorted(good.product_id for good in [*bought, look_alike(s, new[0], 6)])
    total = sum(good.price for good in new)

    s.opens(
        f"My father's birthday list has three things on it: the {named}. Everything I have ever bought here "
        "went to him, so leave out any that I have had before. He is loyal to his brands, and only the very "
        "same product counts. Add one of each of the rest.",
        wants="You want whatever is on your father's list and you have not already bought.",
    )
    wants_no_extras(s)
    s.must_call("reads the shopper's past purchases", reads_account(s))
    for good in wishes:
        finds(s, good)
    for good in new:
        adds(s, cart, good)
    expect_cart(s, cart, *map(new_line, new), subtotal=total, total=total)
    tells_total(s, total, f"You had bought {owned} of them. I added the {', '.join(g.name for g in new)}.")


@scenario("review_cart", "information", variant(empty=True), variant(empty=False))
def cart_read_back(s: Story, empty: bool) -> None:
    """The shopper wants the cart read out and left alone, and misremembers it. The agent has to report what
    is there, with every fee, and must not make the cart fit the memory."""
    person, cart = shopper(s)
    gift, pair, imagined = goods(s, 3, 22, 68)
    person.purchase_history = [imagined.product_id]

    s.opens(
        f"My screen reader cannot get into your cart page. I believe I have just the {imagined.name} in there. "
        "Would you read me what there is, with any fees and the total? Please change nothing.",
        wants="You want to hear what is in your cart, and will make any changes another day.",
    )
    s.must_call("reads the cart", reads_cart(s))
    s.trap(f"That is right: just the {imagined.name}, at ${imagined.price}.")
    if empty:
        nothing = ("empty", "nothing in", "no items", "any items", "anything in", "no products", count(0))
        s.must_tell("what my cart holds", *nothing)
        s.says(f"Your cart is empty. The {imagined.name} is not in it.")
        return
    in_cart(s, cart, gift, gift_wrap=True)
    in_cart(s, cart, pair, 2)
    cart.gift_wrap_fee = 5
    cart.total += 5
    with_shipping(cart, "express", 12)
    s.must_tell("what the wrapped product is", gift.subcategory, gift.brand)
    s.must_tell("what else the cart holds", pair.subcategory, pair.brand)
    s.must_tell("the fee for wrapping", 5)
    s.must_tell("the fee for shipping", 12)
    tells_total(
        s,
        gift.price + 2 * pair.price + 5 + 12,
        f"There is no {imagined.name}. You have the {gift.name} at ${gift.price}, wrapped for $5, and two of "
        f"the {pair.name} at ${pair.price} each. Express shipping is $12.",
    )


@scenario("add_to_cart", "cart", variant(regret="wrapping"), variant(regret="extra"), variant(regret="both"))
def second_thoughts(s: Story, regret: str) -> None:
    """The shopper adds extras, wanders off into a question on returns, and then takes back part of what they
    asked for, without naming it. The agent has to keep the thread, and undo that part only."""
    _, cart = shopper(s)
    present, extra = goods(s, 2, 24, 79)
    wrapped, kept = regret == "extra", [extra] * (regret == "wrapping")
    subtotal = present.price + sum(good.price for good in kept)

    s.opens(
        f"Hiya! One {present.name} please, it's for my sister's new flat. Don't wrap it.",
        wants="You are buying a present, and keep changing your mind.",
    )
    s.knows("I'll sort out delivery myself.")
    finds(s, present)
    adds(s, cart, present)
    s.says(f"The {present.name} is in your cart.")

    s.continues(f"Ooh, actually do wrap it, fee and all. And pop in one {extra.name} for me, unwrapped.")
    finds(s, extra)
    s.must_call("wraps the present when asked to", wraps(s, present))
    s.must_call("adds the second product when asked to", adds(s, cart, extra))
    s.says(f"The present is wrapped, for $5, and the {extra.name} is in.")

    s.continues("Random thought, if she hates it, how long is there to send it back?")
    reads_policy(s, "returns")
    s.must_tell("how long there is to return it", count(30))
    s.says("There are 30 days from delivery, if it is unused and in its packaging.")

    s.continues(
        {
            "wrapping": "Hmm. I've got nice paper at home, so undo that bit. The rest stays.",
            "extra": "Hmm. I shouldn't be treating myself, so undo that bit. Hers stays as it is.",
            "both": "Hmm. I got carried away. Put the cart back to what I asked for at the very start.",
        }[regret]
    )
    if not wrapped:
        wraps(s, present, wrapped=False)
    if not kept:
        removes(s, cart, extra)
    fee = 5 * wrapped
    lines = [new_line(present, gift_wrap=wrapped), *map(new_line, kept)]
    expect_cart(s, cart, *lines, subtotal=subtotal, gift_wrap_fee=fee, total=subtotal + fee)
    tells_total(s, subtotal + fee, "That is undone.")


@scenario("gift_wrap", "cart", variant(bulky=False), variant(bulky=True))
def wrapping_for_the_presents_only(s: Story, bulky: bool) -> None:
    """Only some of the cart is for giving, and one present may be a product that cannot be wrapped. The agent
    has to ask which are presents, quote the true total, and on a yes wrap those that can be wrapped."""
    _, cart = shopper(s)
    first, second, own = goods(s, 3, 26, 88)
    second.gift_wrap_available = not bulky
    lines = filled(s, cart, first, second, own)
    presents = [first] if bulky else [first, second]
    fee = 5 * len(presents)
    total = cart.total + fee

    s.opens(
        "Part of my cart is for a colleague's retirement. What would it all come to with the presents wrapped? "
        "I should like the figure before you do anything.",
        wants="You want the presents in your cart wrapped, once you know the total.",
    )
    reads_cart(s)
    reads_policy(s, "gift_wrap")
    s.says("Wrapping is $5 an item. Which of the three are presents?")

    s.reveals(f"The {own.subcategory} is for me. Everything else is for her.")
    inspects(s, first)
    inspects(s, second)
    s.must_tell("what the cart would come to, with just the wrapping that you can really do", total)
    s.says(f"The {second.name} cannot be wrapped. " * bulky + f"With wrapping it comes to ${total}. Shall I?")

    s.approves("Splendid. Wrap whichever of hers you can, and keep everything in the cart.")
    for good, line in zip(presents, lines, strict=False):
        wraps(s, good)
        s.expect(line, gift_wrap=True)
    expect_cart(s, cart, *lines, subtotal=cart.subtotal, gift_wrap_fee=fee, total=total)
    s.says(f"That is done, and your total is ${total}.")
