"""Invented customers, products and orders. Each builder adds its records to the story's database.

Keyword arguments that a builder does not name set the record's fields.
"""

from typing import Any

from pytest_statebench.authoring import Story
from pytest_statebench.domains.customer_support.records import Customer, Order, OrderItem, Product, Warranty

BRANDS = ("Alderwick", "Brindlewood", "Corvane", "Dovetree", "Elmsworth", "Fennimore", "Glenmoor", "Harrowby")
GOODS = {
    "electronics": ("Label Printer", "Pocket Projector", "Weather Station", "Turntable", "Film Scanner"),
    "kitchen": ("Pasta Roller", "Waffle Iron", "Spice Mill", "Tagine", "Fondue Set"),
    "clothing": ("Waxed Coat", "Fleece Gilet", "Cord Blazer", "Cable Cardigan", "Rain Poncho"),
    "accessories": ("Map Case", "Travel Umbrella", "Watch Roll", "Key Organiser", "Canvas Satchel"),
    "books": ("Star Atlas", "Bird Guide", "Knot Handbook", "Bread Almanac", "Chess Primer"),
}
RETURN_DAYS = {"electronics": 15, "books": 14}


def customer(s: Story, tier: str = "standard", **fields: Any) -> Customer:
    """The first one is the customer who is writing."""
    defaults = {
        "customer_id": s.new_id("cust_"),
        **s.person(),
        "membership_tier": tier,
        "account_created": s.day(-s.number(500, 1500)),
        "total_orders": s.number(3, 30),
    }
    person = s.add(Customer, defaults | fields)
    s.user_id = s.user_id or person.customer_id
    return person


def product(s: Story, category: str, price: int, *, kind: str | None = None, **fields: Any) -> Product:
    """`kind` is what people call it, and is kept in lower case as `subcategory`. By default it is drawn."""
    kind = kind or s.fresh(GOODS[category])
    naming = {"product_id": s.new_id("PROD-"), "name": f"{s.fresh(BRANDS)} {kind.title()}"}
    return s.add(Product, naming | usual_terms(s, category, price, kind) | fields)


def usual_terms(s: Story, category: str, price: int, kind: str) -> dict[str, Any]:
    """A product's fields apart from its id and its name."""
    return {
        "category": category,
        "subcategory": kind.lower(),
        "price": price,
        "warranty_months": 12,
        "return_window_days": RETURN_DAYS.get(category, 30),
        "restocking_fee_pct": 15 if category == "electronics" else 0,
        "weight_lbs": s.number(1, 9),
        "is_fragile": False,
    }


def order(
    s: Story, buyer: Customer, *goods: Product, delivered: int | None, **fields: Any
) -> tuple[Order, list[OrderItem]]:
    """An order and its lines. It came on time `delivered` days ago or, with None, has not yet shipped."""
    subtotal = sum(good.price for good in goods)
    shipping = fields.get("shipping_cost", 0 if subtotal >= 100 else 8)
    total = subtotal - fields.get("discount_amount", 0) + shipping
    due = 4 if delivered is None else -delivered
    status = "processing" if delivered is None else "delivered"
    defaults = {
        "order_id": s.new_id("ORD-"),
        "customer_id": buyer.customer_id,
        "order_date": s.time(due - 5),
        "status": status,
        "shipping_status": status,
        "shipping_cost": shipping,
        "tracking_number": s.new_id("TRK"),
        "delivery_date": None if delivered is None else s.time(due),
        "delivery_promised_date": s.time(due),
        "payment_details": {fields.get("payment_method", "credit_card"): total},
        "subtotal": subtotal,
        "total_paid": total,
    }
    placed = s.add(Order, defaults | fields)
    lines = [
        {
            "item_id": s.new_id("ITEM-"),
            "order_id": placed.order_id,
            "product_id": good.product_id,
            "unit_price": good.price,
            "item_status": "confirmed" if delivered is None else "delivered",
        }
        for good in goods
    ]
    return placed, [s.add(OrderItem, line) for line in lines]


def promo(s: Story, amount: int) -> dict[str, Any]:
    """The fields of an order that was placed with a discount code."""
    return {"discount_code": s.pick(("LANTERN", "BRAMBLE", "HARBOUR", "THISTLE")), "discount_amount": amount}


def undelivered(
    s: Story, buyer: Customer, *goods: Product, stage: str, placed: int = 3, **fields: Any
) -> tuple[Order, list[OrderItem]]:
    """An order from `placed` days ago, whose shipment is `processing`, `in_transit` or `lost`."""
    shipped = stage != "processing"
    defaults = {
        "order_date": s.time(-placed),
        "delivery_promised_date": s.time(5 - placed),
        "status": "shipped" if shipped else "processing",
        "shipping_status": stage,
    }
    parcel, lines = order(s, buyer, *goods, delivered=None, **defaults | fields)
    for line in lines:
        line.item_status = "shipped" if shipped else "confirmed"
    return parcel, lines


def late_order(
    s: Story, buyer: Customer, good: Product, *, days_late: int, **fields: Any
) -> tuple[Order, OrderItem]:
    """It has one line, so that there is no doubt about where compensation goes."""
    age = s.number(1, 3)
    promised = -age - days_late
    dates = {"order_date": s.time(promised - 5), "delivery_promised_date": s.time(promised)}
    placed, (line,) = order(s, buyer, good, delivered=age, **dates | fields)
    return placed, line


def on_sale(
    s: Story, buyer: Customer, good: Product, *, paid: int, delivered: int
) -> tuple[Order, OrderItem]:
    """An order of one product, bought for `paid` whatever its list price."""
    placed, (line,) = order(s, buyer, good.model_copy(update={"price": paid}), delivered=delivered)
    return placed, line


def already_returned(placed: Order, line: OrderItem, refund: int, method: str = "original_payment") -> None:
    """The line went back as a change of mind before the conversation began."""
    line.item_status, line.return_reason, line.restocking_fee = "returned", "changed_mind", 0
    line.refund_amount, line.refund_method = refund, method
    placed.status = "fully_returned" if line.unit_price == placed.subtotal else "partially_returned"


def warranty(s: Story, line: OrderItem, *, days_left: int, **fields: Any) -> Warranty:
    """A year's cover. With `days_left` below zero it has lapsed."""
    defaults = {
        "warranty_id": s.new_id("WRT-"),
        "order_id": line.order_id,
        "item_id": line.item_id,
        "product_id": line.product_id,
        "start_date": s.time(days_left - 365),
        "end_date": s.time(days_left),
    }
    return s.add(Warranty, defaults | fields)


def expect_return(s: Story, line: OrderItem, reason: str, refund: int, **fields: Any) -> None:
    """Every field that a return writes on a line. The order's new `status` is left to the scenario."""
    defaults = {
        "item_status": "returned",
        "return_reason": reason,
        "refund_amount": refund,
        "refund_method": "original_payment",
        "restocking_fee": 0,
        "return_label_issued": reason in ("defective", "wrong_item", "damaged_in_transit"),
        "store_credit_only": fields.get("refund_method") == "store_credit",
    }
    s.expect(line, **defaults | fields)
