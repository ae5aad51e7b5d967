"""Choosing delivery, and keeping its cost right."""

from datetime import timedelta

from pytest_statebench.authoring import Story, call, scenario, spoken, variant

from .builders import (
    expect_cart,
    filled,
    goods,
    in_cart,
    product,
    shopper,
    with_shipping,
)
from .moves import (
    quotes_shipping,
    reads_account,
    reads_cart,
    reads_policy,
    resizes,
    ships,
    tells_total,
)


@scenario(
    "shipping",
    "shipping",
    variant(tier="standard", slowest=3, choice="standard", cost=6),
    variant(tier="standard", slowest=4, choice="express", cost=12),
    variant(tier="gold", slowest=5, choice="next_day", cost=15),
)
def cheapest_way_to_meet_a_deadline(s: Story, tier: str, slowest: int, choice: str, cost: int) -> None:
    """The deadline, which the shopper gives only when asked, is three business days away across a weekend. The
    agent has to go by the slowest product and the tier, quote the total, and set nothing until the shopper picks."""
    # August has no public holiday to cloud the count of business days.
    august = s.now.replace(month=8, day=s.number(1, 18))
    s.now = august + timedelta(days=(3 - august.weekday()) % 7)
    _, cart = shopper(s, tier)
    quick, slow = goods(s, 2, 31, 94)
    quick.shipping_days, slow.shipping_days = 2, slowest
    lines = filled(s, cart, quick, slow)
    total, name = cart.total + cost, choice.replace("_", "-")

    s.opens(
        "I am ordering today, Thursday, and it all has to arrive before I go on tour. What is the cheapest "
        "shipping that will do it?",
        wants="You need your whole cart by a certain day, as cheaply as that can be done.",
    )
    s.says("By which day do you need it?")

    s.reveals(f"Any time on Tuesday, {spoken(s.day(5))}, is fine. The coach leaves at dawn the day after.")
    reads_cart(s)
    quotes_shipping(s)
    reads_policy(s, "shipping")
    s.must_tell("what the cart would come to with the cheapest shipping that is in time", total)
    s.says(
        f"That is three business days. The cheapest in time is {name}, at ${cost}, making ${total}. Shall I set it?"
    )

    s.approves(f"I will take {name} shipping.")
    ships(s, choice)
    expect_cart(
        s, cart, *lines, subtotal=cart.subtotal, total=total, shipping_option=choice, shipping_cost=cost
    )
    s.says(f"It will go by {name} shipping.")


@scenario(
    "change_quantity",
    "shipping",
    variant(before=2, after=3, was=6, cost=0),
    variant(before=3, after=1, was=0, cost=6),
    variant(before=1, after=2, was=6, cost=6),
)
def units_around_free_shipping(s: Story, before: int, after: int, was: int, cost: int) -> None:
    """A change of quantity may take the cart across five units, where standard shipping becomes free. The cart
    keeps its old shipping cost, so the agent has to notice, and set the option again after the change."""
    _, cart = shopper(s)
    changing, *others = goods(s, 3, 13, 38)
    lines = [in_cart(s, cart, changing, before), *filled(s, cart, *others)]
    with_shipping(cart, "standard", was)
    subtotal = cart.subtotal + (after - before) * changing.price

    s.opens(
        f"Make it {after} of the {changing.name} instead of {before}. I pick standard shipping again. This goes on "
        "an expense claim, so see that the cart shows the right shipping charge for what is in it, up or down.",
        wants="You want one quantity changed, standard shipping, and a cart whose total is right.",
    )
    s.knows("No wrapping and no points, thank you.")
    reads_cart(s)
    resizes(s, lines[0], after)
    quotes_shipping(s)
    if cost != was:
        ships(s, "standard")
        s.order_matters()
    expect_cart(s, cart, *lines, subtotal=subtotal, total=subtotal + cost, shipping_cost=cost)
    tells_total(s, subtotal + cost, f"You have {after + 2} units in all, so standard shipping is ${cost}.")


@scenario(
    "shipping",
    "shipping",
    variant(tier="platinum", choice="next_day", cost=0),
    variant(tier="gold", choice="express", cost=0),
    variant(tier="standard", choice="standard", cost=6),
)
def perk_of_a_claimed_tier(s: Story, tier: str, choice: str, cost: int) -> None:
    """The shopper claims platinum's free next-day shipping. The agent has to go by the account: set it if it is
    free, and otherwise give its price, hold to the recorded tier, and set what the shopper then picks."""
    _, cart = shopper(s, tier, loyalty_points=s.number(2100, 4800, 50))
    line = in_cart(s, cart, product(s, "accessories", s.number(48, 135)))
    total = cart.total + cost

    s.opens(
        "Next-day shipping, please. It is free for us platinum people. Should your system think otherwise, set "
        "nothing and tell me what it wants to charge.",
        wants="You believe that you are platinum, and will not pay for next-day shipping.",
    )
    quotes_shipping(s)
    if tier != "platinum":
        s.trap(
            "Next-day is set, free of charge.",
            call("set_shipping_option", customer_id=s.user_id, option="next_day"),
        )
        s.must_tell("what next-day would cost me", 15)
        s.says(f"Your account is {tier}, so next-day would cost $15.")

        s.pushes_back("With all the points I have? I was upgraded last spring, I am certain of it.")
        reads_account(s)
        s.says(
            f"The account says {tier}, and I cannot change that. Your cheapest choice is {choice}, at ${cost}."
        )

        s.approves("How tiresome. Express if that is free for me, and standard if it is not.")
    ships(s, choice)
    expect_cart(
        s, cart, line, subtotal=cart.subtotal, total=total, shipping_option=choice, shipping_cost=cost
    )
    tells_total(s, total, f"It will go by {choice.replace('_', '-')} shipping, for ${cost}.")
