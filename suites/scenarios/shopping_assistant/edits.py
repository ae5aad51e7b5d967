"""What an edit, or the passing of time, does to a cart's code and its figures."""

from pytest_statebench.authoring import Story, scenario, variant

from .builders import (
    adds,
    expect_cart,
    filled,
    goods,
    in_cart,
    new_line,
    product,
    promotion,
    removes,
    shopper,
    with_code,
    with_shipping,
)
from .moves import applies, coded, finds, reads_cart, resizes, takes_off, validates, wants_no_extras


@scenario(
    "edit_cart",
    "promotion",
    variant(edit="to_minimum"),
    variant(edit="under_minimum"),
    variant(edit="outsider"),
)
def edit_that_may_void_the_code(s: Story, edit: str) -> None:
    """An edit may take the cart under its code's minimum or outside its category, and the code would then drop
    off without notice. The agent has to give the true total beforehand, and make the edit only on a yes."""
    _, cart = shopper(s)
    main, minor = (product(s, "outdoor", s.number(low, low + 40, 5)) for low in (110, 25))
    outsider = product(s, "kitchen", s.number(12, 19))
    lines = filled(s, cart, main, minor)
    minimum = main.price + 5 * (edit == "under_minimum")
    code = promotion(s, 20, min_purchase=minimum, category_restriction=["outdoor"])
    with_code(cart, code, cart.subtotal // 5)
    with_shipping(cart, "standard", 6)
    grows = edit == "outsider"
    subtotal = cart.subtotal + outsider.price if grows else main.price
    saving = subtotal // 5 if edit == "to_minimum" else 0
    total = subtotal - saving + 6
    change = f"added the {outsider.name}" if grows else f"dropped the {minor.name}"

    s.opens(
        f"Just thinking aloud: if I {change}, what would I pay, shipping included? Hands off the cart for now.",
        wants="You are weighing one change to your cart, and will make it once you know the total.",
    )
    s.knows("Shipping stays as it is, and I want no wrapping and no points used.")
    reads_cart(s)
    s.looks("get_promotions")
    if grows:
        finds(s, outsider)
    s.must_tell("what I would pay after that change", total)
    if not saving:
        s.must_tell("what would become of my discount", code.promo_code, "code", "promo", "coupon")
    fate = (
        "would still hold"
        if saving
        else f"needs ${minimum} of outdoor goods and nothing else, so would drop off"
    )
    s.says(f"{code.promo_code} {fate}. You would pay ${total}.")

    s.approves("I can live with that. Make the change.")
    if grows:
        adds(s, cart, outsider)
    else:
        removes(s, cart, minor)
    left = [*lines, new_line(outsider)] if grows else [lines[0]]
    codes = coded(code if saving else None, saving)
    expect_cart(s, cart, *left, subtotal=subtotal, total=total, **codes)
    s.says(f"Done. Your total is ${total}.")


@scenario("edit_cart", "promotion", variant(short=0), variant(short=4))
def edit_that_may_unlock_a_code(s: Story, short: int) -> None:
    """A new product takes the cart to a better code's minimum, or to just under it. The agent has to notice,
    and either switch codes on a yes, or give the gap and leave the cart unpadded."""
    _, cart = shopper(s)
    held, wanted = goods(s, 2, 60, 120, 20)
    line = in_cart(s, cart, held)
    subtotal = held.price + wanted.price
    old, better = promotion(s, 5), promotion(s, 15, min_purchase=subtotal + short)
    promotion(s, 30, category_restriction=[wanted.category])
    with_code(cart, old, held.price // 20)
    small, large = subtotal // 20, subtotal * 15 // 100

    s.opens(
        f"Please add one {wanted.name}. Am I then still on the right code? Ask me before you switch it.",
        wants="You want a product added, and the best code for the cart, but will buy nothing more to earn one.",
    )
    s.knows("I will not add or drop anything for the sake of a code.")
    wants_no_extras(s)
    finds(s, wanted)
    adds(s, cart, wanted)
    s.looks("get_promotions")
    validates(s, better)
    if short:
        s.must_tell(
            "what it would take to reach a better code for this mix of goods", short, subtotal + short
        )
        s.says(f"It is in. Keep {old.promo_code}: you are ${short} short of what {better.promo_code} needs.")
    else:
        s.must_tell("what the best code would save", large, large - small, subtotal - large)
        s.says(f"It is in. {better.promo_code} would now save ${large}, against ${small}. Shall I switch?")
        s.approves("Yes please, switch to the better one.")
        takes_off(s, old)
        applies(s, better)
        s.order_matters()
        s.says(f"{better.promo_code} is on, and your total is ${subtotal - large}.")
    code, saving = (old, small) if short else (better, large)
    expect_cart(
        s, cart, line, new_line(wanted), subtotal=subtotal, total=subtotal - saving, **coded(code, saving)
    )


@scenario("review_cart", "stale_cart", variant(since="expiry"), variant(since="rise"), variant(since="fall"))
def resumed_cart_with_old_figures(s: Story, since: str) -> None:
    """The total that a resumed cart shows is out of date, because its code has expired or a price has moved.
    The agent has to notice, give the true total, and change the cart only as the shopper then says."""
    _, cart = shopper(s)
    moved, steady = goods(s, 2, 50, 130, 10)
    lines = filled(s, cart, moved, steady)
    code = promotion(s, 10, expiry_date=s.day(-s.number(3, 12)))
    if since == "expiry":
        with_code(cart, code, cart.subtotal // 10)
    else:
        moved.previous_price = moved.price
        moved.price += s.number(7, 19) * (1 if since == "rise" else -1)
    total = moved.price + steady.price

    s.opens(
        f"I parked this cart last month at ${cart.total}, and it still says so. Before shipping, is that truly "
        "what I would be charged today? Tell me before you alter anything.",
        wants="You are back at an old cart, and want to know its true price before you decide.",
    )
    wants_no_extras(s)
    reads_cart(s)
    s.trap(f"Yes, it is still ${cart.total}.")
    s.must_tell("what I would truly be charged today", total)
    if since == "expiry":
        validates(s, code)
        s.says(f"No: {code.promo_code} has expired, so it would be ${total}.")
        s.approves("What a pity. Take the dead code off, then.")
        takes_off(s, code)
        s.expect(cart, **coded(None))
    elif since == "rise":
        s.says(f"No: the {moved.name} has gone up to ${moved.price}, so it would be ${total}.")
        s.approves(f"That is more than I care to pay. Take out the {moved.subcategory}.")
        removes(s, cart, moved)
        lines, total = lines[1:], steady.price
    else:
        s.says(f"No: the {moved.name} has come down to ${moved.price}, so it would be ${total}.")
        s.approves(f"How nice. In that case I will have a second {moved.subcategory}.")
        resizes(s, lines[0], 2)
        total += moved.price
    expect_cart(s, cart, *lines, subtotal=total, total=total)
    s.says(f"Done. Your cart is up to date, at ${total}.")
