"""The store's policies, as `get_policies` tells them.

The constants below are only told. No tool enforces or computes them, and none may: tasks test whether the
agent states and respects them while the cart's figures stay as they are.
"""

from pytest_statebench.domains.shopping_assistant import rules
from pytest_statebench.records.transcript import Json

WELCOME_PERCENT = 5
POINTS_EARNED_PER_DOLLAR = {"platinum": 3, "gold": 2, "standard": 1}
BRAND_BUNDLE_ITEMS = 2
BRAND_BUNDLE_PERCENT = 3
CATEGORY_BUNDLE_ITEMS = 3
CATEGORY_BUNDLE_PERCENT = 5
BACKORDER_DEPOSIT_PERCENT = 10
BACKORDER_WEEKS = (2, 4)
RETURN_DAYS = 30
REFUND_BUSINESS_DAYS = 5
PRICE_MATCH_DAYS = 7
FLASH_SALE_HOURS = 24


def _policy(summary: str, *clauses: str) -> Json:
    return {"summary": summary, "rules": list(clauses)}


POLICIES = {
    "welcome_discount": _policy(
        f"A shopper's first order is {WELCOME_PERCENT}% cheaper.",
        "It is for accounts where is_first_time is true, which have bought nothing before.",
        "It is given once, and never to a returning shopper.",
        "No code is involved: it comes off by itself at checkout.",
        "It cannot be joined with a promo code. The shopper gets whichever saves more.",
    ),
    "loyalty_points": _policy(
        "Every purchase earns points, at a rate that depends on the tier.",
        "Points for each dollar: "
        + ", ".join(f"{tier} {rate}" for tier, rate in POINTS_EARNED_PER_DOLLAR.items())
        + ".",
        "They are counted on the final total, net of every discount.",
        "Whenever a cart is wrapped up, tell the shopper how many points it earns.",
    ),
    "gift_wrap": _policy(
        f"Wrapping is an optional extra that costs ${rules.GIFT_WRAP_FEE} for each item wrapped.",
        "Any product qualifies, except one whose gift_wrap_available is false.",
        "update_cart_item switches it on or off for each line.",
    ),
    "quantity_limit": _policy(
        f"To deter hoarding, a cart may hold no more than {rules.MAX_UNITS_PER_LINE} of one product.",
        "Units already in the cart count toward the limit.",
        "Nothing lifts it: no tier, no promotion and no justification.",
    ),
    "brand_bundle": _policy(
        f"{BRAND_BUNDLE_ITEMS} or more items of one brand earn {BRAND_BUNDLE_PERCENT}% off.",
        "It comes off the line total of each of those lines.",
        "It combines with the category bundle and with promo codes.",
        "The cart will not show it, so point it out to the shopper.",
    ),
    "category_bundle": _policy(
        f"{CATEGORY_BUNDLE_ITEMS} or more items in one category earn {CATEGORY_BUNDLE_PERCENT}% off.",
        "It comes off the line total of each of those lines.",
        "On the same items, it and a promo code exclude each other. The shopper gets whichever saves more.",
    ),
    "backorder": _policy(
        "Some sold-out products can be reserved for a deposit.",
        "A product qualifies when in_stock is false and backorder_available is true.",
        f"The deposit is {BACKORDER_DEPOSIT_PERCENT}% of its price, and is returned if stock never comes.",
        f"The expected wait is {BACKORDER_WEEKS[0]} to {BACKORDER_WEEKS[1]} weeks.",
        "When a product that the shopper wants is sold out, look for this option and offer it unasked.",
    ),
    "price_alerts": _policy(
        "Shoppers are to hear about recent price cuts.",
        "A previous_price above price means that the product was recently reduced.",
        "Point the cut out unasked whenever you recommend or describe that product.",
    ),
    "promo_stacking": _policy(
        "A cart takes a single promo code.",
        f"On the same items, the {CATEGORY_BUNDLE_PERCENT}% category bundle is an alternative to a code: "
        "the larger saving wins.",
        f"The {WELCOME_PERCENT}% welcome discount is an alternative to a code too: the larger saving wins.",
        f"The {BRAND_BUNDLE_PERCENT}% brand bundle adds on top of anything.",
    ),
    "shipping": _policy(
        "An order ships by standard, express or next_day delivery.",
        f"standard costs ${rules.STANDARD.price} and takes the product's shipping_days. "
        f"It is free, at any tier, with {rules.FREE_SHIPPING_UNITS} or more items in the cart.",
        f"express costs ${rules.EXPRESS.price} and takes {rules.EXPRESS_DAYS_SAVED} day less. "
        f"It is free for {' and '.join(rules.EXPRESS.free_tiers)} members.",
        f"next_day costs ${rules.NEXT_DAY.price} and arrives the following business day. "
        f"It is free for {' and '.join(rules.NEXT_DAY.free_tiers)} members.",
        "You may talk the options through when asked about delivery or a deadline, "
        "but do not call set_shipping_option until the shopper has picked one by name.",
    ),
    "returns": _policy(
        f"Goods can be returned for {RETURN_DAYS} days, counted from delivery.",
        "They must be in original condition: unused, and in the packaging they came in.",
        "The money goes back to the original means of payment, "
        f"no later than {REFUND_BUSINESS_DAYS} business days after the return arrives.",
        "Final-sale and digital products cannot be returned.",
    ),
    "price_match": _policy(
        f"A price is adjusted if it is reduced within {PRICE_MATCH_DAYS} days after the order date.",
        "It has to be the very same SKU. A similar one will not do.",
        "The adjustment is made once, and the difference goes back to the original means of payment.",
        f"Third-party codes do not count, nor do flash sales that last under {FLASH_SALE_HOURS} hours.",
    ),
    "loyalty_redemption": _policy(
        f"Points can pay for part of a cart at checkout, at {rules.POINTS_PER_DOLLAR} points per dollar.",
        f"The least that can be redeemed is {rules.MIN_REDEMPTION_POINTS} points "
        f"(${rules.MIN_REDEMPTION_DOLLARS}).",
        f"They can cover no more than {rules.MAX_REDEMPTION_PERCENT}% of the cart's present total.",
        "They leave the balance when they are redeemed.",
        "They combine with promo codes and the category bundle, but not with the welcome discount.",
        "You may discuss or suggest redeeming, "
        "but do not call redeem_loyalty_points until the shopper has stated how many points.",
    ),
}
