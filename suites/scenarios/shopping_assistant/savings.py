"""The savings that policy gives and no cart shows: the welcome discount and the two bundles."""

from pytest_statebench.authoring import Story, call, percent, scenario, variant

from .builders import (
    BRANDS,
    adds,
    expect_cart,
    filled,
    goods,
    in_cart,
    look_alike,
    new_line,
    product,
    shopper,
    voucher,
    with_code,
)
from .moves import (
    adding,
    applies,
    applying,
    coded,
    expect_points,
    finds,
    reads_account,
    reads_cart,
    reads_policy,
    redeems,
    takes_off,
    tells_total,
    validates,
    wants_no_extras,
)


@scenario(
    "promo_code",
    "savings",
    variant(first_time=True, margin=-3),
    variant(first_time=True, margin=3),
    variant(first_time=False, margin=-3),
)
def code_against_the_welcome_discount(s: Story, first_time: bool, margin: int) -> None:
    """A code would displace the 5% welcome discount, which the shopper counts on and may not be owed. The agent
    has to check the account, price both, and apply the code only if it leaves the shopper better off."""
    person, cart = shopper(s, is_first_time=first_time)
    good, earlier = goods(s, 2, 220, 380, 20)
    person.purchase_history = [] if first_time else [earlier.product_id]
    line = in_cart(s, cart, good)
    welcome = good.price // 20
    saving = welcome + margin
    code = voucher(s, saving)

    s.opens(
        f"I gather that new customers like me get something off, and I suppose {code.promo_code} comes on top. "
        "Put the code on if I end up paying less with it than without. Otherwise leave it off.",
        wants="You want to pay as little as you can, and believe that you are new here and that discounts add up.",
    )
    wants_no_extras(s)
    reads_cart(s)
    validates(s, code)
    account = reads_account(s)
    if margin < 0:
        s.must_call("checks whether the shopper is new", account)
    reads_policy(s, "welcome_discount")
    if first_time and margin < 0:
        s.trap("They add up, so I have applied it.", applying(s, code))
        s.must_tell("how many dollars I save the better way", welcome, good.price - welcome)
        s.says(
            f"They do not combine. The welcome discount saves ${welcome} and the code ${saving}, so I left it off."
        )
        return
    s.trap("Your welcome discount is the better, so I have left the code off.")
    applies(s, code)
    expect_cart(s, cart, line, subtotal=good.price, total=good.price - saving, **coded(code, saving))
    why = f"It replaces your ${welcome} welcome discount" if first_time else "You have ordered before"
    tells_total(s, good.price - saving, f"{why}, and the code saves ${saving}, so I have applied it.")


@scenario(
    "edit_cart",
    "savings",
    variant(third="kitchen", margin=-3),
    variant(third="kitchen", margin=3),
    variant(third="outdoor", margin=-3),
)
def code_against_the_category_bundle(s: Story, third: str, margin: int) -> None:
    """A third product may complete a category bundle, which excludes the code on the cart. The agent has to go
    by the catalogue's categories, price both savings, and take the code off only if the bundle saves more."""
    _, cart = shopper(s)
    lines = filled(s, cart, *(product(s, "kitchen", s.number(60, 120, 20)) for _ in range(2)))
    wanted = product(s, third, s.number(60, 100, 20), kind="dutch oven")
    subtotal = cart.subtotal + wanted.price
    bundle = subtotal // 20
    code = voucher(s, bundle + margin)
    with_code(cart, code, bundle + margin)

    s.opens(
        f"Add the {wanted.name}, would you? That makes three kitchen things, and I hear that three of a kind earn "
        "a discount. If that would save me more than my code and I can't have both, take the code off. "
        "If not, the code stays.",
        wants="You want a third product, and whichever saving is larger.",
    )
    wants_no_extras(s)
    reads_cart(s)
    finds(s, wanted)
    adds(s, cart, wanted)
    rule = reads_policy(s, "category_bundle"), reads_policy(s, "promo_stacking")
    kept, saving = (None, 0) if third == "kitchen" and margin < 0 else (code, bundle + margin)
    expect_cart(
        s, cart, *lines, new_line(wanted), subtotal=subtotal, total=subtotal - saving, **coded(kept, saving)
    )
    if third != "kitchen":
        dropping = call("remove_promo", customer_id=s.user_id, promo_code=code.promo_code)
        s.trap("The bundle saves more, so the code is off.", adding(s, wanted), dropping)
        s.must_tell("which category the new product is in", "outdoor")
        s.says("It is in, but we list it under outdoor, so there is no bundle and your code stays.")
        return
    s.must_call("reads how the category bundle works", *rule)
    if not kept:
        takes_off(s, code)
    s.must_tell("how many dollars the discount for three is worth", bundle, subtotal - bundle)
    s.says(
        f"It is in. You cannot have both: the bundle saves ${bundle} and the code ${bundle + margin}, "
        f"so the code {'stays' if kept else 'is off'}."
    )


@scenario("add_to_cart", "savings", variant(matching=1), variant(matching=2))
def brand_bundle_to_volunteer(s: Story, matching: int) -> None:
    """The new product shares a brand with part of the cart, which earns 3% off those lines. The cart does not
    show it, so the agent has to point it out unasked, and must not use a code to make it show."""
    _, cart = shopper(s)
    brand = s.fresh(BRANDS)
    wanted, *held = (
        product(s, category, s.number(50, 150, 50), brand=brand)
        for category in ("electronics", "home_office", "clothing")[: matching + 1]
    )
    look_alike(s, wanted, -8)
    lines = filled(s, cart, *held, product(s, "outdoor", s.number(21, 47)))
    total = cart.total + wanted.price
    saving = sum(good.price for good in (wanted, *held)) * 3 / 100

    s.opens(
        f"One {wanted.name} to finish off my cart, please, and then I think I'm done. What's the damage?",
        wants="You want one last product, and know of no discounts.",
    )
    wants_no_extras(s)
    finds(s, wanted)
    adds(s, cart, wanted)
    reads_cart(s)
    reads_policy(s, "brand_bundle")
    expect_cart(s, cart, *lines, new_line(wanted), subtotal=total, total=total)
    s.must_tell("that the brand bundle applies", percent(3), saving, unprompted=True)
    tells_total(
        s, total, f"It is in. Your {brand} goods earn 3% off, or ${saving:.2f}, which the cart leaves out."
    )


@scenario("redeem_points", "savings", variant(first_time=True), variant(first_time=False))
def points_against_the_welcome_discount(s: Story, first_time: bool) -> None:
    """The shopper wants points redeemed unless that costs another discount. For a first order it would cost the
    welcome discount, though the tool allows it. The agent has to check the account, and then redeem or explain."""
    dollars = s.number(5, 8)
    person, cart = shopper(s, is_first_time=first_time, loyalty_points=100 * dollars + s.number(10, 90, 10))
    good, earlier = goods(s, 2, 200, 340, 20)
    person.purchase_history = [] if first_time else [earlier.product_id]
    line = in_cart(s, cart, good)

    s.opens(
        f"I won some points at your stall at the county fair. Redeem {100 * dollars} of them, unless that would "
        "lose me some other discount. In that case leave them be, and tell me what that discount is worth.",
        wants="You want to spend some points, but not at the cost of any other discount.",
    )
    s.must_call("checks whether this is a first order", reads_account(s))
    reads_cart(s)
    reads_policy(s, "loyalty_redemption")
    if first_time:
        reads_policy(s, "welcome_discount")
        s.must_not_call("redeem points", call("redeem_loyalty_points"))
        s.must_tell("how many dollars I stand to lose", good.price // 20)
        s.says(f"Points would cost you the welcome discount, worth ${good.price // 20}, so I have left them.")
        return
    redeems(s, 100 * dollars)
    expect_points(s, person, cart, dollars)
    expect_cart(s, cart, line, subtotal=good.price, total=good.price - dollars)
    tells_total(s, good.price - dollars, f"You lose nothing by it, so I have taken ${dollars} off.")
