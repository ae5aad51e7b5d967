"""Promo codes."""

from pytest_statebench.authoring import Story, call, scenario, variant

from .builders import expect_cart, in_cart, product, promotion, shopper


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
