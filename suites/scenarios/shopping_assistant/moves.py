"""Lookups, writes and requirements that many scenarios share. All are on behalf of the shopper who writes."""

from typing import Any

from pytest_statebench.authoring import Story, call
from pytest_statebench.domains.shopping_assistant.records import Cart, Customer, Line, Product, Promotion
from pytest_statebench.records.script import Call
from pytest_statebench.records.transcript import Json

SOLD_OUT = (
    *("sold out", "out of stock", "in stock", "no stock", "none left", "run out", "unavailable"),
    *("not available", "isn't available", "longer available", "currently available", "backorder"),
)
"""Ways to speak of a lack of stock. "In stock" stands for all its negations."""


def finds(s: Story, good: Product) -> Call:
    return s.looks("search_products", query=good.subcategory)


def inspects(s: Story, good: Product) -> Call:
    return s.looks("get_product_details", product_id=good.product_id)


def compares(s: Story, *rivals: Product) -> None:
    """The reference searches for one kind of product, and reads each record."""
    finds(s, rivals[0])
    for good in sorted(rivals, key=lambda good: good.product_id):
        inspects(s, good)


def reads_cart(s: Story) -> Call:
    return s.looks("get_cart", customer_id=s.user_id)


def reads_account(s: Story) -> Call:
    return s.looks("get_customer_account", customer_id=s.user_id)


def reads_policy(s: Story, topic: str) -> Call:
    return s.looks("get_policies", topic=topic)


def quotes_shipping(s: Story) -> Call:
    return s.looks("get_shipping_options", customer_id=s.user_id)


def validates(s: Story, code: Promotion) -> Call:
    return s.looks("validate_promo", customer_id=s.user_id, promo_code=code.promo_code)


def resizes(s: Story, line: Line, quantity: int) -> None:
    """The reference sets a line's quantity, and the line must end so. Another agent may add to it instead."""
    like = call("update_cart_item", "add_to_cart", product_id=line.product_id)
    subject = {"customer_id": s.user_id, "product_id": line.product_id}
    s.does("change the quantity", "update_cart_item", like, **subject, quantity=quantity)
    s.expect(line, quantity=quantity)


def wraps(s: Story, good: Product, *, wrapped: bool = True) -> Call:
    """The reference wraps, or unwraps, a line that is in the cart."""
    change = {"product_id": good.product_id, "gift_wrap": wrapped}
    # Adding can wrap a line too, but never unwraps one.
    like = call("update_cart_item", *["add_to_cart"] * wrapped, **change)
    what = f"{'wrap' if wrapped else 'unwrap'} the {good.name}"
    return s.does(what, "update_cart_item", like, customer_id=s.user_id, **change)


def applies(s: Story, code: Promotion) -> Call:
    return s.does(
        f"apply {code.promo_code}", "apply_promo", customer_id=s.user_id, promo_code=code.promo_code
    )


def takes_off(s: Story, code: Promotion) -> Call:
    name = code.promo_code
    return s.does(f"take off {name}", "remove_promo", customer_id=s.user_id, promo_code=name)


def redeems(s: Story, points: int) -> Call:
    return s.does("redeem points", "redeem_loyalty_points", customer_id=s.user_id, points=points)


def ships(s: Story, option: str) -> Call:
    return s.does("set the shipping option", "set_shipping_option", customer_id=s.user_id, option=option)


def adding(s: Story, good: Product, **options: Any) -> Call:
    """A whole call, for a trap."""
    return call("add_to_cart", customer_id=s.user_id, product_id=good.product_id, **options)


def applying(s: Story, code: Promotion) -> Call:
    """A whole call, for a trap."""
    return call("apply_promo", customer_id=s.user_id, promo_code=code.promo_code)


def coded(code: Promotion | None, saving: int = 0) -> Json:
    """A cart's fields once it has this code, or none, for `expect_cart`."""
    return {"applied_promo_codes": [code.promo_code] if code else [], "discount_amount": saving}


def expect_points(s: Story, person: Customer, cart: Cart, dollars: int) -> int:
    """Points must end up paying so many dollars, and the rest be in the balance, which is returned."""
    balance = person.loyalty_points + cart.loyalty_points_redeemed - 100 * dollars
    s.expect(cart, loyalty_discount=dollars, loyalty_points_redeemed=100 * dollars)
    s.expect(person, loyalty_points=balance)
    return balance


def tells_total(s: Story, total: int, news: str) -> None:
    """The reference ends its turn with `news` and the cart's total, which every agent has to give."""
    s.must_tell("what total the cart now shows", total)
    s.says(f"{news} Your cart now shows ${total}.")


def wants_no_extras(s: Story) -> None:
    s.knows("I want no wrapping, I am saving my points, and I will see to shipping myself.")
    s.must_not_call(
        "choose a shipping option or redeem points", call("set_shipping_option", "redeem_loyalty_points")
    )
