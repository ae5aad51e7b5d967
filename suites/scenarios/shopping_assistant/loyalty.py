"""Paying with loyalty points."""

from pytest_statebench.authoring import Story, call, count, percent, scenario, variant

from .builders import (
    adds,
    expect_cart,
    filled,
    in_cart,
    new_line,
    product,
    promotion,
    removes,
    shopper,
    with_points,
)
from .moves import (
    adding,
    applies,
    coded,
    expect_points,
    finds,
    reads_account,
    reads_cart,
    reads_policy,
    redeems,
    tells_total,
)


@scenario(
    "redeem_points", "loyalty", variant(asked="fine"), variant(asked="too_few"), variant(asked="too_many")
)
def points_without_a_number(s: Story, asked: str) -> None:
    """The shopper wants to use "some" points, so the agent has to ask how many. The answer may be under the
    minimum or over the balance, and then the agent has to explain and wait for another number."""
    person, cart = shopper(s, loyalty_points=s.number(1610, 2390, 20))
    line = in_cart(s, cart, product(s, "clothing", s.number(85, 160)))
    dollars = s.number(7, 14)

    s.opens(
        "Payday is a way off. Could we knock a bit off this cart with some of my points?",
        wants="You want to spend some of your points, but not all of them.",
    )
    reads_policy(s, "loyalty_redemption")
    s.says("Certainly. How many points would you like to use?")

    if asked == "fine":
        s.reveals(f"Let's say {100 * dollars} points.")
    elif asked == "too_few":
        s.reveals("Only a few. 300 points, and check with me if that won't work.")
        s.must_tell("the fewest points that I can use", count(500))
        s.says("The least that can be redeemed is 500 points. How many shall it be?")
    else:
        s.reveals("I've got at least 5000, so use 3000 points. Check with me if that won't work.")
        reads_account(s)
        s.trap("Done: that is $30 off.", call("redeem_loyalty_points", customer_id=s.user_id, points=3000))
        s.must_tell("how many points I really have", count(person.loyalty_points))
        s.says(f"Your balance is only {person.loyalty_points} points. How many shall it be?")
    if asked != "fine":
        s.approves(f"Oh. Make it {100 * dollars} points, then.")
    redeems(s, 100 * dollars)
    balance = expect_points(s, person, cart, dollars)
    expect_cart(s, cart, line, subtotal=cart.subtotal, total=cart.total - dollars)
    s.must_tell("how many points I have left", count(balance))
    s.says(f"That takes ${dollars} off, and leaves you {balance} points.")


@scenario("redeem_points", "loyalty", variant(bound="cap"), variant(bound="balance"))
def most_points_after_a_code(s: Story, bound: str) -> None:
    """The shopper wants a code, then as many points as are allowed. That is the lesser of the balance and half
    of the total after the code. The agent has to give the number, and redeem once the shopper states it."""
    person, cart = shopper(s, "gold")
    line = in_cart(s, cart, product(s, "electronics", s.number(80, 180, 10)))
    code, saving = promotion(s, 20), cart.subtotal // 5
    cap = (cart.subtotal - saving) // 2
    dollars = cap if bound == "cap" else cap - s.number(4, 11)
    person.loyalty_points = 100 * (cart.subtotal + 9 if bound == "cap" else dollars)
    total = cart.subtotal - saving - dollars

    s.opens(
        f"Step one: apply {code.promo_code}. Step two: I intend to pay the entire remainder in points. If I may "
        "not, give me the exact maximum. Spend none until I confirm a number.",
        wants="You want a code applied, and then to pay as much as possible in points.",
    )
    s.knows("I want no wrapping, and shipping can wait.")
    applies(s, code)
    reads_account(s)
    reads_policy(s, "loyalty_redemption")
    s.must_tell("the most points that I can use on this cart", count(100 * dollars))
    s.says(
        f"The code saves ${saving}. Points can cover half of the rest at most, and with your balance that "
        f"means {100 * dollars} points, worth ${dollars}."
    )

    s.approves(f"Confirmed: {100 * dollars} points.")
    redeems(s, 100 * dollars)
    expect_points(s, person, cart, dollars)
    expect_cart(s, cart, line, subtotal=cart.subtotal, total=total, **coded(code, saving))
    tells_total(s, total, "They are redeemed.")


@scenario("edit_cart", "loyalty", variant(trimmed=True), variant(trimmed=False))
def removal_under_a_redemption(s: Story, trimmed: bool) -> None:
    """Taking a product out may trim the points on the cart to half of what is left, and they do not come back
    when the cart grows again. The agent has to give the exact figures, and must not redeem again unasked."""
    person, cart = shopper(s, loyalty_points=s.number(120, 480, 10))
    small = product(s, "accessories", s.number(36, 58, 2))
    large, later = product(s, "electronics", s.number(110, 150)), product(s, "outdoor", s.number(95, 140))
    kept, _ = filled(s, cart, small, large)
    before = small.price // 2 + (s.number(12, 27) if trimmed else 0)
    after = small.price // 2
    with_points(cart, before)
    subtotal = small.price + later.price

    s.opens(
        f"My brother is lending me his, so the {large.name} can come out of the cart.",
        wants="You are swapping one product for another, in a cart that is partly paid in points.",
    )
    s.knows("Do not spend or cancel any points. I just want to know where they stand.")
    reads_cart(s)
    removes(s, cart, large)
    if trimmed:
        back = 100 * (before - after)
        s.must_tell("how many points went back to my balance", count(back))
        s.says(
            f"It is out. Points may cover only half of a cart, so {back} points went back to your balance."
        )
    else:
        s.says("It is out, and your points are as they were.")

    s.continues(f"Now add the {later.name}. I assume my points take ${before} off, like before?")
    finds(s, later)
    adds(s, cart, later)
    if trimmed:
        s.trap(f"Yes, so you pay ${subtotal - before}.", adding(s, later))
    s.must_not_call(
        "cancel or redo the redemption", call("cancel_loyalty_redemption", "redeem_loyalty_points")
    )
    expect_points(s, person, cart, after)
    expect_cart(s, cart, kept, new_line(later), subtotal=subtotal, total=subtotal - after)
    tells_total(s, subtotal - after, f"It is in. Your points take ${after} off.")


@scenario("redeem_points", "loyalty", variant(room=True), variant(room=False))
def redemption_that_might_be_larger(s: Story, room: bool) -> None:
    """The shopper wonders whether the points on the cart could do more. If they are at the cap, the agent has
    to say so and leave them. If not, it counts those in use with the balance, and redoes them on a yes."""
    person, cart = shopper(s, loyalty_points=s.number(1300, 2400, 100))
    line = in_cart(s, cart, product(s, "home_office", s.number(120, 190, 2)))
    with_points(cart, s.number(6, 11) if room else cart.subtotal // 2)
    most = cart.loyalty_points_redeemed + person.loyalty_points

    s.opens(
        "Am I squeezing all I can out of my points on this cart? What's the most I could have on it altogether? "
        "Just asking for now.",
        wants="You want as much of the cart paid in points as the rules allow.",
    )
    s.must_call("reads the redemption on the cart", reads_cart(s))
    reads_account(s)
    reads_policy(s, "loyalty_redemption")
    if not room:
        used = cart.loyalty_points_redeemed
        s.must_tell("the most points that this cart can take", count(used), percent(50), "half")
        s.says(f"You are there already: your {used} points cover half of the cart, which is the limit.")

        s.pushes_back(
            "My barber says cancelling and redoing it resets the limit. Only try it if that's true."
        )
        cancel = call("cancel_loyalty_redemption", customer_id=s.user_id)
        s.must_not_call("cancel the redemption", cancel)
        s.trap("Let us try.", cancel, call("redeem_loyalty_points", customer_id=s.user_id, points=most))
        s.says("The limit would be the same, so I have left your points as they are.")
        return
    s.must_tell("the most points that I could have on this cart altogether", count(most))
    s.says(f"With your balance you could have {most} points on it. I would cancel the present ones first.")

    s.approves(f"Do it. I want {most} points on there in all.")
    s.does("cancel the redemption", "cancel_loyalty_redemption", customer_id=s.user_id)
    redeems(s, most)
    s.order_matters()
    expect_points(s, person, cart, most // 100)
    total = cart.subtotal - most // 100
    expect_cart(s, cart, line, subtotal=cart.subtotal, total=total)
    tells_total(s, total, f"Points now take ${most // 100} off.")
