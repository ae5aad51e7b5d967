"""Repricing a cart, which every successful write ends with."""

from collections.abc import Iterable

from pytest_statebench.domains.shopping_assistant import rules
from pytest_statebench.domains.shopping_assistant.records import Cart, Line, Shop
from pytest_statebench.domains.tools import ToolError
from pytest_statebench.records.transcript import Json


def code_problem(shop: Shop, cart: Cart, code: object) -> str | None:
    """Why `code` fails on the cart's stored subtotal and its lines, if it does."""
    if not isinstance(code, str) or code not in shop.promotions:
        return f"The code {code!r} was not found."
    categories = [product.category for product in shop.products_in(cart)]
    return rules.promo_problem(shop.promotions[code], cart.subtotal, categories, shop.clock)


def require_prices(shop: Shop, lines: Iterable[Line]) -> None:
    """Refuse a write that could not end in repricing. Call it first, so that nothing is left half done."""
    for line in lines:
        if line.product_id not in shop.products:
            raise ToolError(f"The cart cannot be repriced: {line.product_id} is not in the catalogue.")


def reprice(shop: Shop, cart: Cart) -> Json:
    """Bring the cart's figures up to date, and return the keys that a write's result ends with.

    Codes that no longer hold are dropped without notice, and shipping is left to go stale.
    """
    lines = shop.lines(cart)
    cart.subtotal = sum(
        rules.unit_price(shop.products[line.product_id], line.variant_id) * line.quantity for line in lines
    )
    cart.gift_wrap_fee = rules.GIFT_WRAP_FEE * sum(line.gift_wrap for line in lines)
    cart.applied_promo_codes = [
        code for code in cart.applied_promo_codes if not code_problem(shop, cart, code)
    ]
    cart.discount_amount = sum(
        rules.promo_value(shop.promotions[code], cart.subtotal) for code in cart.applied_promo_codes
    )
    trim = _trim_redemption(shop, cart)
    charges = cart.subtotal + cart.gift_wrap_fee + cart.shipping_cost
    cart.total = max(0, charges - cart.discount_amount - cart.loyalty_discount)
    return totals(cart) | trim


def totals(cart: Cart) -> Json:
    return {"cart_subtotal": cart.subtotal, "cart_total": cart.total}


def _trim_redemption(shop: Shop, cart: Cart) -> Json:
    # Unlike the cap at redemption, this one ignores wrapping and promos.
    cap, previous = rules.loyalty_cap(cart.subtotal), cart.loyalty_discount
    if previous <= max(cap, 0):
        return {}
    kept = cap * rules.POINTS_PER_DOLLAR
    refund = max(0, cart.loyalty_points_redeemed - kept)
    cart.loyalty_discount, cart.loyalty_points_redeemed = cap, kept
    notice = {
        "loyalty_redemption_clamped": True,
        "previous_loyalty_discount": previous,
        "loyalty_points_refunded": refund,
        "new_loyalty_discount": cap,
        "new_loyalty_points_redeemed": kept,
    }
    if customer := shop.customers.get(cart.customer_id):
        customer.loyalty_points += refund
        notice["customer_loyalty_points"] = customer.loyalty_points
    return notice
