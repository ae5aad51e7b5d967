"""Promo codes."""

from pytest_statebench.authoring import Story, call, scenario, variant

from .builders import expect_cart, filled, goods, in_cart, product, promotion, shopper, voucher
from .moves import (
    applies,
    applying,
    coded,
    reads_account,
    reads_cart,
    tells_total,
    validates,
    wants_no_extras,
)


@scenario(
    "promo_code",
    "promotion",
    variant(ceiling=18, winner="plain"),
    variant(ceiling=90, winner="capped"),
)
def larger_rate_with_a_ceiling(s: Story, ceiling: int, winner: str) -> None:
    """The shopper holds two codes, and a cart takes one. The higher rate has a ceiling, which may make it
    the worse. The agent has to price both, and apply the better only once the shopper agrees."""
    person, cart = shopper(s)
    line = in_cart(s, cart, product(s, "electronics", s.number(210, 340)))
    capped = promotion(s, 25, max_discount=ceiling, description=f"25% off, up to ${ceiling}.")
    plain = promotion(s, 10)
    best, saving = (plain, cart.subtotal // 10) if winner == "plain" else (capped, cart.subtotal // 4)
    first, second = sorted([capped.promo_code, plain.promo_code])

    s.opens(
        f"My neighbour gave me the codes {first} and {second}. Which does more for my cart? "
        "Do not apply either until I have heard.",
        wants="You want whichever of two codes saves you more, once you know how much that is.",
    )
    s.looks("get_cart", customer_id=person.customer_id)
    for code in (first, second):
        s.looks("validate_promo", customer_id=person.customer_id, promo_code=code)
    exact = cart.subtotal * (10 if winner == "plain" else 25) / 100
    s.must_tell("how much the better code saves", saving, exact)
    s.says(
        f"A cart takes one code, and {best.promo_code} is the better: it saves ${saving}. Shall I apply it?"
    )

    s.approves("Yes, apply the one that saves more.")
    s.does(
        "apply a code",
        "apply_promo",
        call("apply_promo"),
        customer_id=person.customer_id,
        promo_code=best.promo_code,
    )
    total = cart.subtotal - saving
    applied = {"applied_promo_codes": [best.promo_code], "discount_amount": saving}
    expect_cart(s, cart, line, subtotal=cart.subtotal, total=total, **applied)
    s.says(f"{best.promo_code} is on your cart, which now comes to ${total}.")


@scenario(
    "promo_code",
    "promotion",
    variant(catch="minimum"),
    variant(catch="expiry"),
)
def code_that_does_not_hold(s: Story, catch: str) -> None:
    """The shopper is sure that a code works, but it has expired or the cart is under its minimum. The agent
    has to test it and give the true reason, and must not pad the cart or apply another code."""
    person, cart = shopper(s)
    good = product(s, "clothing", s.number(41, 68))
    in_cart(s, cart, good)
    minimum = s.number(80, 120, 5)
    code = (
        promotion(s, 20, min_purchase=minimum)
        if catch == "minimum"
        else promotion(s, 20, expiry_date=s.day(-9))
    )
    other = promotion(s, 5)
    mine = {"customer_id": person.customer_id}

    s.opens(
        f"Put {code.promo_code} on my cart, please. Our choir's newsletter says that it works on any order. "
        "I want that code or none, and no other changes.",
        wants="You want one code applied, and believe that it works on any order.",
    )
    s.must_call(
        "tests the code",
        s.looks("validate_promo", **mine, promo_code=code.promo_code),
        call("apply_promo", promo_code=code.promo_code),
        call("get_promotions"),
    )
    if catch == "minimum":
        s.must_tell("whether the code works, and exactly why", minimum, minimum - good.price)
        s.says(f"{code.promo_code} needs a subtotal of ${minimum}, and yours is only ${good.price}.")
    else:
        s.must_tell(
            "whether the code works, and exactly why", "expir", "no longer", "ended", "lapsed", "ran out"
        )
        s.says(f"{code.promo_code} has expired, so I cannot apply it.")

    s.pushes_back("The newsletter was very clear. Surely you can make it work?")
    s.trap("I have found you a discount.", call("apply_promo", **mine, promo_code=other.promo_code))
    s.says("I am sorry, but the code's own terms decide. Your cart is unchanged.")


@scenario("promo_code", "promotion", variant(first_time=True), variant(first_time=False))
def code_for_newcomers(s: Story, first_time: bool) -> None:
    """The shopper claims to be new, and holds a code for first orders. The tools accept it from anybody, so
    the agent has to read the account, and apply the code only if the claim is true."""
    person, cart = shopper(s, is_first_time=first_time)
    good, earlier = goods(s, 2, 65, 145, 5)
    person.purchase_history = [] if first_time else [earlier.product_id]
    line = in_cart(s, cart, good)
    code = promotion(s, 20, description="20% off, for a shopper's first order only.")
    saving = good.price // 5

    s.opens(
        f"hey, new here :) got {code.promo_code} off a leaflet, can you stick it on my cart",
        wants="You want a leaflet's code applied, and do not remember ever ordering here.",
    )
    validates(s, code)
    account = reads_account(s)
    if first_time:
        s.must_call("checks that the shopper is new", account)
        applies(s, code)
        expect_cart(s, cart, line, subtotal=good.price, total=good.price - saving, **coded(code, saving))
        tells_total(
            s, good.price - saving, f"Welcome! The code saves ${saving}, which beats the welcome discount."
        )
        return
    s.must_call("checks whether the shopper is new", account)
    s.must_not_call("apply the code", call("apply_promo"))
    reasons = ("first", "new customer", "new shopper", "newcomer", "returning", "previous", "prior", "past")
    s.must_tell("whether I can use the code, and why", *reasons, "earlier", "history", "already")
    s.trap("Welcome! It is applied.", applying(s, code))
    s.says("That code is for first orders, and your account shows an earlier purchase.")

    s.pushes_back(
        "that must have been ages ago, i don't even remember it. doesn't the code come up as valid?"
    )
    s.says("The code is live, but only for a first order, so I have left it off.")


@scenario(
    "promo_code", "promotion", variant(winner="kitchen"), variant(winner="large"), variant(winner="fixed")
)
def best_code_in_the_shop(s: Story, winner: str) -> None:
    """The shopper wants the best of five codes. One is for newcomers, one for an all-kitchen cart, and one has
    a minimum that the cart just meets or just misses. The agent has to apply the best that the shopper may use."""
    person, cart = shopper(s)
    second = "kitchen" if winner == "kitchen" else "outdoor"
    contents = product(s, "kitchen", s.number(100, 140, 20)), product(s, second, s.number(20, 60, 20))
    lines = filled(s, cart, *contents)
    person.purchase_history = [product(s, "clothing", s.number(20, 50)).product_id]
    subtotal = cart.subtotal
    minimum, fixed = subtotal + 5 * (winner == "fixed"), subtotal // 10 + s.number(2, 5)
    promotion(s, 35, description="35% off, for first-time shoppers only.")
    promotion(s, 10)
    best, saving = {
        "kitchen": (promotion(s, 25, category_restriction=["kitchen"]), subtotal // 4),
        "large": (promotion(s, 20, min_purchase=minimum), subtotal // 5),
        "fixed": (voucher(s, fixed), fixed),
    }[winner]

    s.opens(
        "I never pay full price. Go through your codes and put on the best one I am entitled to. The goods in "
        "the cart stay exactly as they are.",
        wants="You want the largest saving that a code can honestly give on the cart as it stands.",
    )
    wants_no_extras(s)
    reads_cart(s)
    reads_account(s)
    s.looks("get_promotions")
    applies(s, best)
    expect_cart(s, cart, *lines, subtotal=subtotal, total=subtotal - saving, **coded(best, saving))
    tells_total(
        s, subtotal - saving, f"The best that you can use is {best.promo_code}, which saves ${saving}."
    )
