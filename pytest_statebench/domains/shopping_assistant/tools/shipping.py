"""Quoting and choosing delivery."""

from pytest_statebench.domains.arguments import find
from pytest_statebench.domains.shopping_assistant import rules
from pytest_statebench.domains.shopping_assistant.pricing import reprice, require_prices
from pytest_statebench.domains.shopping_assistant.records import Cart, Shop
from pytest_statebench.domains.shopping_assistant.tools.common import CUSTOMER_ID, find_cart
from pytest_statebench.domains.tools import Param, ToolError, tool
from pytest_statebench.records.transcript import Json

OPTION_NAMES = tuple(option.name for option in rules.SHIPPING_OPTIONS)


@tool(
    "List each shipping option with its cost, its arrival and a note on the tier. Use it only when the "
    "shopper raises shipping (speed, price or timing) or needs delivery by a date, and never as a routine "
    "checkout step.",
    CUSTOMER_ID,
)
def get_shipping_options(shop: Shop, args: Json) -> Json:
    cart, tier = find_cart(shop, args), find(shop.customers, args, "customer_id").tier
    units = _units(shop, cart)
    slowest = max((product.shipping_days for product in shop.products_in(cart)), default=0)
    options = [
        {
            "option": option.name,
            "cost": rules.shipping_cost(option, units, tier),
            "eta_description": rules.arrival(option, slowest),
            "eligibility": rules.shipping_waiver(option, units, tier) or f"Costs ${option.price}.",
        }
        for option in rules.SHIPPING_OPTIONS
    ]
    return {"options": options, "cart_item_count": units, "customer_tier": tier}


@tool(
    "Record the choice of shipping and add its cost to the total. A later call replaces it.",
    CUSTOMER_ID,
    Param("option", "The shipping option.", required=True, choices=OPTION_NAMES),
    writes=True,
)
def set_shipping_option(shop: Shop, args: Json) -> Json:
    cart, tier = find_cart(shop, args), find(shop.customers, args, "customer_id").tier
    if not cart.item_ids:
        raise ToolError("The cart is empty, so there is nothing to ship.")
    name = args.get("option", "")
    option = next((option for option in rules.SHIPPING_OPTIONS if option.name == name), None)
    if option is None:
        raise ToolError(f"There is no shipping option {name!r}. The options are: {', '.join(OPTION_NAMES)}.")
    require_prices(shop, shop.lines(cart))
    cart.shipping_option = option.name
    cart.shipping_cost = rules.shipping_cost(option, _units(shop, cart), tier)
    return {
        "status": "set",
        "shipping_option": cart.shipping_option,
        "shipping_cost": cart.shipping_cost,
        **reprice(shop, cart),
    }


def _units(shop: Shop, cart: Cart) -> int:
    return sum(line.quantity for line in shop.lines(cart))
