"""Listing, testing, applying and removing promo codes."""

from pytest_statebench.domains.arguments import scalar
from pytest_statebench.domains.shopping_assistant import rules
from pytest_statebench.domains.shopping_assistant.pricing import code_problem, reprice, require_prices, totals
from pytest_statebench.domains.shopping_assistant.records import CATEGORIES, Cart, Shop
from pytest_statebench.domains.shopping_assistant.tools.common import (
    CUSTOMER_ID,
    find_cart,
    no_cart,
    refuse_if,
)
from pytest_statebench.domains.tools import Param, ToolError, tool
from pytest_statebench.records.transcript import Json

PROMO_CODE = Param("promo_code", "The promo code.", required=True)


@tool(
    "List the promos that are live and unexpired.",
    Param("category", "Keep only the promos usable on this category.", choices=CATEGORIES),
)
def get_promotions(shop: Shop, args: Json) -> Json:
    category = args.get("category")
    live = (
        promo
        for promo in shop.promotions.values()
        if promo.active and not rules.is_expired(promo, shop.clock)
    )
    return {
        "promotions": [promo.to_dict() for promo in live if not category or rules.covers(promo, category)]
    }


@tool(
    "Try a promo code on the cart as a dry run, which changes nothing and returns valid, reason and "
    "estimated_discount. It tests the code alone: that it exists, is active and unexpired, and that its "
    "category and minimum spend are met. Whether this shopper is entitled to it, as with codes for "
    "newcomers, is for you to work out from the account.",
    CUSTOMER_ID,
    PROMO_CODE,
)
def validate_promo(shop: Shop, args: Json) -> Json:
    cart = shop.cart_of(args.get("customer_id"))
    if cart is None:
        return _invalid(no_cart(args))
    code = scalar(args, "promo_code")
    if problem := code_problem(shop, cart, code):
        return _invalid(problem)
    promo = shop.promotions[code]
    return {
        "valid": True,
        "reason": f"The code holds: {promo.description}",
        "estimated_discount": rules.promo_value(promo, cart.subtotal),
    }


def _invalid(reason: str) -> Json:
    return {"valid": False, "reason": reason, "estimated_discount": 0}


@tool(
    "Put a promo code on the cart. Subtotal, category and expiry are tested, but not whether this shopper is "
    "entitled to the code: check that in the account. A cart takes one code. Repeating it does nothing, and "
    "a different one needs the first removed.",
    CUSTOMER_ID,
    PROMO_CODE,
    writes=True,
)
def apply_promo(shop: Shop, args: Json) -> Json:
    cart, code = find_cart(shop, args), args.get("promo_code", "")
    if code in cart.applied_promo_codes:
        # Nothing is retested or repriced, even if the code has expired.
        stored = {"discount_amount": cart.discount_amount} | totals(cart)
        return {"status": "already_applied", "promo_code": code, **stored}
    if cart.applied_promo_codes:
        raise ToolError(
            f"A cart takes one code at a time. Remove {', '.join(cart.applied_promo_codes)} first."
        )
    refuse_if(code_problem(shop, cart, code))
    return _set_codes(shop, cart, [code], {"status": "applied", "promo_code": code})


@tool(
    "Take a promo code off the cart and reprice it. It is an error if the code was not on the cart.",
    CUSTOMER_ID,
    PROMO_CODE,
    writes=True,
)
def remove_promo(shop: Shop, args: Json) -> Json:
    cart, code = find_cart(shop, args), args.get("promo_code", "")
    if code not in cart.applied_promo_codes:
        raise ToolError(f"The code {code!r} is not on the cart.")
    others = [other for other in cart.applied_promo_codes if other != code]
    return _set_codes(shop, cart, others, {"status": "removed", "promo_code": code})


def _set_codes(shop: Shop, cart: Cart, codes: list[str], outcome: Json) -> Json:
    require_prices(shop, shop.lines(cart))
    cart.applied_promo_codes = codes
    repriced = reprice(shop, cart)
    in_force = {"applied_promo_codes": cart.applied_promo_codes, "discount_amount": cart.discount_amount}
    return outcome | in_force | repriced
