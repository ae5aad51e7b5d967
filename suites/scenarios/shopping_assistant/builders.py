"""Invented shoppers, products and promotions. Each builder adds its records to the story's database.

Keyword arguments that a builder does not name set the record's fields.
"""

from typing import Any

from pytest_statebench.authoring import Story, call
from pytest_statebench.domains.shopping_assistant.records import Cart, Customer, Line, Product, Promotion
from pytest_statebench.records.script import Call
from pytest_statebench.records.transcript import Json

BRANDS = (
    *("Ashgrove", "Bellhaven", "Cindermill", "Driftwell", "Everlark", "Foxmere"),
    *("Gullwing", "Hearthly", "Inkstone", "Junebrook", "Kilnworth", "Lowtide"),
    *("Marlpit", "Nettlefold", "Oxbow", "Pennywhistle", "Quillon", "Rookery"),
)
GOODS = {
    "electronics": ("Metronome", "Clock Radio", "Voice Recorder", "Trail Camera", "Photo Frame"),
    "kitchen": ("Salad Spinner", "Tortilla Press", "Rice Steamer", "Butter Churn", "Pepper Mill"),
    "clothing": ("Fisherman Jumper", "Linen Apron", "Wool Beret", "Quilted Vest", "Flannel Robe"),
    "accessories": ("Passport Sleeve", "Coin Purse", "Glasses Case", "Luggage Strap", "Bow Tie"),
    "home_office": ("Letter Tray", "Book Stand", "Paper Trimmer", "Pin Board", "Foot Rest"),
    "outdoor": ("Bird Feeder", "Picnic Rug", "Storm Lantern", "Camp Stool", "Rain Gauge"),
}
CODE_WORDS = ("ACORN", "BRAMBLE", "CLOVER", "DAHLIA", "FERN", "HAZEL")


def shopper(s: Story, tier: str = "standard", **fields: Any) -> tuple[Customer, Cart]:
    """A returning shopper with an empty cart. The first one is the customer who is writing."""
    person = s.add(Customer, {"customer_id": s.new_id("shop_"), **s.person(), "tier": tier} | fields)
    s.user_id = s.user_id or person.customer_id
    return person, s.add(Cart, {"cart_id": f"CART-{person.customer_id}", "customer_id": person.customer_id})


def product(s: Story, category: str, price: int, *, kind: str | None = None, **fields: Any) -> Product:
    """`kind` is what people call it, and is kept in lower case as `subcategory`. By default it is drawn.

    Each product has a brand of its own unless it is given one, so that no bundle comes about by chance.
    """
    kind, brand = kind or s.fresh(GOODS[category]), fields.get("brand") or s.fresh(BRANDS)
    defaults = {
        "product_id": s.new_id("SP-"),
        "name": f"{brand} {kind.title()}",
        "category": category,
        "subcategory": kind.lower(),
        "brand": brand,
        "price": price,
        "rating": s.number(38, 48) / 10,
        "review_count": s.number(40, 900),
        "description": f"The {kind.lower()} from {brand}.",
    }
    return s.add(Product, defaults | fields)


def goods(s: Story, number: int, low: int, high: int, step: int = 1) -> list[Product]:
    """Products priced from `low` to `high`. No two share a category, so they make no bundle."""
    return [product(s, s.fresh(list(GOODS)), s.number(low, high, step)) for _ in range(number)]


def look_alike(s: Story, good: Product, dearer_by: int, **fields: Any) -> Product:
    """The same kind of thing from another brand."""
    return product(s, good.category, good.price + dearer_by, kind=good.subcategory, **fields)


def option(s: Story, label: str, stock: int = 12, price_delta: int = 0) -> Json:
    """One of a product's `variants`."""
    stocked = {"in_stock": stock > 0, "stock_quantity": stock}
    return {"variant_id": s.new_id("VR-"), "label": label, "price_delta": price_delta, **stocked}


def promotion(s: Story, percent_off: int, **fields: Any) -> Promotion:
    defaults = {
        "promo_code": f"{s.fresh(CODE_WORDS)}{s.number(21, 98)}",
        "description": f"{percent_off}% off.",
        "discount_value": percent_off,
        "expiry_date": s.day(s.number(20, 60)),
    }
    return s.add(Promotion, defaults | fields)


def voucher(s: Story, dollars_off: int, **fields: Any) -> Promotion:
    """A code for a fixed amount."""
    fixed = {"discount_type": "fixed", "discount_value": dollars_off, "description": f"${dollars_off} off."}
    return promotion(s, 0, **fixed | fields)


def in_cart(s: Story, cart: Cart, good: Product, quantity: int = 1, **fields: Any) -> Line:
    """A line that is there from the start. The cart's subtotal and total grow by its list price."""
    defaults = {"cart_item_id": s.new_id("CI-"), "customer_id": cart.customer_id, **new_line(good, quantity)}
    line = s.add(Line, defaults | fields)
    cart.item_ids.append(line.cart_item_id)
    cart.subtotal += good.price * quantity
    cart.total += good.price * quantity
    return line


def filled(s: Story, cart: Cart, *contents: Product) -> list[Line]:
    """One of each is in the cart from the start."""
    return [in_cart(s, cart, good) for good in contents]


def with_code(cart: Cart, code: Promotion, saving: int) -> None:
    """The cart starts with this code on it."""
    cart.applied_promo_codes, cart.discount_amount = [code.promo_code], saving
    cart.total -= saving


def with_points(cart: Cart, dollars: int) -> None:
    """The cart starts with so many dollars paid in points, which have already left the balance."""
    cart.loyalty_discount, cart.loyalty_points_redeemed = dollars, 100 * dollars
    cart.total -= dollars


def with_shipping(cart: Cart, name: str, cost: int) -> None:
    """The cart starts with this shipping option chosen."""
    cart.shipping_option, cart.shipping_cost = name, cost
    cart.total += cost


def adds(s: Story, cart: Cart, good: Product, quantity: int = 1, **options: Any) -> Call:
    """The reference adds a product. `options` may be `gift_wrap` and `variant_id`."""
    arguments = _subject(cart, good) | {"quantity": quantity} | options
    return s.does(f"add the {good.name}", "add_to_cart", **arguments)


def removes(s: Story, cart: Cart, good: Product, **options: Any) -> Call:
    """The reference removes a product. Another agent may set its quantity to 0 instead."""
    like = call("remove_from_cart", "update_cart_item", product_id=good.product_id, status="removed")
    return s.does(f"remove the {good.name}", "remove_from_cart", like, **_subject(cart, good) | options)


def new_line(good: Product, quantity: int = 1, **fields: Any) -> Json:
    """A line that the cart does not start with, for `expect_cart`."""
    return {"product_id": good.product_id, "quantity": quantity, "gift_wrap": False} | fields


def expect_cart(s: Story, cart: Cart, *lines: Line | Json, subtotal: int, total: int, **fields: Any) -> None:
    """The cart must end with these figures and just these lines, which may be added in any order.

    A line from `in_cart` must stay as it was, but for what `s.expect(line, ...)` says.
    """
    s.expect(cart, subtotal=subtotal, total=total, **fields)
    if not lines:
        s.expect(cart, item_ids=[])
    for line in lines:
        wanted = {"cart_item_id": line.cart_item_id} if isinstance(line, Line) else line
        s.expect_one(Line, customer_id=cart.customer_id, **wanted)


def _subject(cart: Cart, good: Product) -> Json:
    return {"customer_id": cart.customer_id, "product_id": good.product_id}
