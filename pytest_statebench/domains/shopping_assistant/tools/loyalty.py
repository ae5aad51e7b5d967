"""Spending loyalty points on a cart, and taking them back."""

from pytest_statebench.domains.arguments import find
from pytest_statebench.domains.shopping_assistant import rules
from pytest_statebench.domains.shopping_assistant.pricing import reprice, require_prices
from pytest_statebench.domains.shopping_assistant.records import Shop
from pytest_statebench.domains.shopping_assistant.tools.common import (
    CUSTOMER_ID,
    find_cart,
    refuse_if,
    whole_number,
)
from pytest_statebench.domains.tools import Param, ToolError, tool
from pytest_statebench.records.transcript import Json


@tool(
    f"Turn loyalty points into dollars off this cart: {rules.POINTS_PER_DOLLAR} points per dollar, at least "
    f"{rules.MIN_REDEMPTION_POINTS} points, and up to {rules.MAX_REDEMPTION_PERCENT}% of the cart's total. "
    "It works alongside promo codes, but not the welcome discount. The points are charged to the balance.",
    CUSTOMER_ID,
    Param(
        "points",
        f"How many points to redeem, best as a multiple of {rules.POINTS_PER_DOLLAR}.",
        type="integer",
        required=True,
    ),
    writes=True,
)
def redeem_loyalty_points(shop: Shop, args: Json) -> Json:
    points = whole_number("points", args.get("points") or 0)
    cart, customer = find_cart(shop, args), find(shop.customers, args, "customer_id")
    refuse_if(rules.redemption_problem(cart, points, customer.loyalty_points))
    require_prices(shop, shop.lines(cart))
    dollars = rules.redemption_value(cart, points)
    spent = dollars * rules.POINTS_PER_DOLLAR
    cart.loyalty_discount, cart.loyalty_points_redeemed = dollars, spent
    customer.loyalty_points -= spent
    # Repricing may trim at once. Then the amounts are those before the trim, and the balance the one after.
    repriced = reprice(shop, cart)
    return {
        "status": "redeemed",
        "points_redeemed": spent,
        "discount_applied": dollars,
        "remaining_balance": customer.loyalty_points,
        **repriced,
    }


@tool("Undo the redemption on the cart and give the points back.", CUSTOMER_ID, writes=True)
def cancel_loyalty_redemption(shop: Shop, args: Json) -> Json:
    cart, customer = find_cart(shop, args), find(shop.customers, args, "customer_id")
    points = cart.loyalty_points_redeemed
    if not (points or cart.loyalty_discount):
        raise ToolError("No points are redeemed on this cart, so there is nothing to cancel.")
    require_prices(shop, shop.lines(cart))
    customer.loyalty_points += points
    cart.loyalty_discount = cart.loyalty_points_redeemed = 0
    return {
        "status": "cancelled",
        "points_credited": points,
        "new_balance": customer.loyalty_points,
        **reprice(shop, cart),
    }
