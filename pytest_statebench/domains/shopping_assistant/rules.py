"""The shop's rules, as pure functions. A `..._problem` function gives the reason to refuse, or None."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from pytest_statebench.domains.shopping_assistant.records import Cart, Product, Promotion

MAX_UNITS_PER_LINE = 3
GIFT_WRAP_FEE = 5

POINTS_PER_DOLLAR = 100
MIN_REDEMPTION_POINTS = 500
MIN_REDEMPTION_DOLLARS = MIN_REDEMPTION_POINTS // POINTS_PER_DOLLAR
MAX_REDEMPTION_PERCENT = 50

FREE_SHIPPING_UNITS = 5
EXPRESS_DAYS_SAVED = 1


@dataclass(frozen=True)
class Shipping:
    name: str
    price: int
    free_tiers: tuple[str, ...] = ()


STANDARD = Shipping("standard", 6)
EXPRESS = Shipping("express", 12, ("gold", "platinum"))
NEXT_DAY = Shipping("next_day", 15, ("platinum",))
SHIPPING_OPTIONS = (STANDARD, EXPRESS, NEXT_DAY)


def unit_price(product: Product, variant_id: str | None) -> int:
    variant = product.variant(variant_id)
    return product.price + (variant.price_delta if variant else 0)


def availability_problem(product: Product, variant_id: object, units: int) -> str | None:
    """Backorders play no part: what is sold out cannot go into a cart."""
    if not product.variants:
        if variant_id:
            return f"{product.name} has no variants, so leave variant_id out."
        return _stock_problem(product.name, product.in_stock, product.stock_quantity, units)
    if not variant_id:
        return f"{product.name} comes in variants. Choose a variant_id from those that get_variants lists."
    variant = product.variant(variant_id)
    if variant is None:
        return f"{product.name} has no variant {variant_id!r}."
    name = f"{product.name} ({variant.label or variant.variant_id})"
    return _stock_problem(name, variant.in_stock, variant.stock_quantity, units)


def _stock_problem(name: str, in_stock: bool, on_hand: int, units: int) -> str | None:
    if not in_stock:
        return f"{name} is sold out."
    if units > on_hand:
        return f"There is too little stock of {name}: {on_hand} on hand, {units} wanted."
    return None


def limit_problem(product: Product, units: int, held: int) -> str | None:
    """Whether a line may grow to `units`. Each variant has its own line, and so its own limit."""
    if units > MAX_UNITS_PER_LINE:
        return (
            f"The limit is {MAX_UNITS_PER_LINE} units of one product. "
            f"The cart holds {held} of {product.name}, and this would make {units}."
        )
    return None


def wrap_problem(product: Product) -> str | None:
    return None if product.gift_wrap_available else f"{product.name} cannot be gift wrapped."


def is_expired(promo: Promotion, now: datetime) -> bool:
    """A bare date means its first instant, so such a code is dead for nearly all of its last day."""
    return bool(promo.expiry_date) and now > datetime.fromisoformat(promo.expiry_date)


def covers(promo: Promotion, category: object) -> bool:
    allowed = promo.category_restriction
    # Where the restriction is a bare string, `in` looks for a substring, as STATE-Bench does.
    return not allowed or (isinstance(category, str) and category in allowed)


def promo_problem(promo: Promotion, subtotal: int, categories: Iterable[str], now: datetime) -> str | None:
    """Who the customer is plays no part: a code meant for newcomers works for anyone."""
    code, allowed = promo.promo_code, promo.category_restriction or ()
    if not promo.active:
        return f"The code {code} has been switched off."
    if is_expired(promo, now):
        return f"The code {code} expired on {promo.expiry_date}."
    if outside := sorted({category for category in categories if not covers(promo, category)}):
        inside = allowed if isinstance(allowed, str) else ", ".join(allowed)
        return f"The code {code} is only for {inside}, but the cart has items in {', '.join(outside)}."
    if subtotal < (promo.min_purchase or 0):
        return f"The code {code} needs a subtotal of ${promo.min_purchase} or more; this one is ${subtotal}."
    return None


def promo_value(promo: Promotion, subtotal: int) -> int:
    """A fixed discount is not limited by the subtotal."""
    value, ceiling = promo.discount_value or 0, promo.max_discount or 0
    if promo.discount_type == "percentage":
        value = subtotal * value // 100
    return min(value, ceiling) if ceiling > 0 else value


def loyalty_cap(dollars: int) -> int:
    """How much of `dollars` points may pay for."""
    return dollars * MAX_REDEMPTION_PERCENT // 100


def redemption_value(cart: Cart, points: int) -> int:
    """The dollars that `points` take off the cart. Shipping does not count toward the cap."""
    payable = cart.subtotal + cart.gift_wrap_fee - cart.discount_amount
    return min(points // POINTS_PER_DOLLAR, loyalty_cap(payable))


def redemption_problem(cart: Cart, points: int, balance: int) -> str | None:
    if cart.subtotal <= 0:
        return "The cart is empty, so there is nothing to spend points on."
    if cart.loyalty_discount > 0:
        return (
            f"{cart.loyalty_points_redeemed} points already take ${cart.loyalty_discount} off this cart. "
            "Cancel them with cancel_loyalty_redemption before choosing another amount."
        )
    if points < MIN_REDEMPTION_POINTS:
        return f"The minimum to redeem is {MIN_REDEMPTION_POINTS} points, worth ${MIN_REDEMPTION_DOLLARS}."
    if points > balance:
        return f"{points} points were asked for, but the balance is {balance}."
    if redemption_value(cart, points) <= 0:
        return "The cart is too small for points to take anything off it."
    return None


def shipping_waiver(option: Shipping, units: int, tier: str) -> str | None:
    """Why the option is free, if it is."""
    if option == STANDARD and units >= FREE_SHIPPING_UNITS:
        return f"Free, because the cart holds {FREE_SHIPPING_UNITS} or more units."
    if tier.lower() in option.free_tiers:
        return f"Free for the {tier.lower()} tier."
    return None


def shipping_cost(option: Shipping, units: int, tier: str) -> int:
    return 0 if shipping_waiver(option, units, tier) else option.price


def arrival(option: Shipping, shipping_days: int) -> str:
    """When an order arrives, given the `shipping_days` of its slowest product."""
    if option == NEXT_DAY:
        return "the following business day"
    return business_days(max(1, shipping_days - (EXPRESS_DAYS_SAVED if option == EXPRESS else 0)))


def business_days(count: int) -> str:
    return f"{count} business {'day' if count == 1 else 'days'}"
