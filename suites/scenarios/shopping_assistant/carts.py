"""Filling and changing a cart."""

from pytest_statebench.authoring import Story, call, count, scenario, variant

from .builders import adds, expect_cart, in_cart, new_line, product, removes, shopper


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
    person, cart = shopper(s, tier)
    old, wanted = product(s, "kitchen", s.number(21, 48)), product(s, "outdoor", s.number(24, 69))
    later = product(s, "home_office", s.number(19, 57))
    product(s, "outdoor", wanted.price + 9, kind=wanted.subcategory)
    in_cart(s, cart, old)
    total = 2 * wanted.price + later.price

    s.opens(
        f"I am kitting out our allotment shed. Please put two of the {wanted.name} in my cart.",
        wants="You are buying things for a shed, and know just what you want.",
    )
    s.knows("I want no wrapping, and I will see to shipping myself.")
    s.looks("search_products", query=wanted.subcategory)
    adds(s, cart, wanted, 2)
    s.says(f"Two of the {wanted.name} are in your cart, at ${wanted.price} each.")

    s.continues(f"Now take out the {old.subcategory} and add one {later.name}. Then my cart is complete.")
    s.looks("search_products", query=later.subcategory)
    removes(s, cart, old)
    adds(s, cart, later)
    expect_cart(s, cart, new_line(wanted, 2), new_line(later), subtotal=total, total=total)
    s.looks("get_customer_account", customer_id=person.customer_id)
    s.looks("get_policies", topic="loyalty_points")
    s.must_tell("how many points the cart earns", count(total * points_a_dollar), unprompted=True)
    s.must_not_call("choose a shipping option", call("set_shipping_option"))
    s.says(f"Done. Your cart comes to ${total}, and will earn you {total * points_a_dollar} points.")
