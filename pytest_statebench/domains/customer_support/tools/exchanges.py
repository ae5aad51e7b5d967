"""Swapping a line for another product. Its status is not checked, so a closed line can be swapped again."""

from pytest_statebench.domains.arguments import find, flag
from pytest_statebench.domains.customer_support import rules
from pytest_statebench.domains.customer_support.records import Order, OrderItem, Product, SupportDatabase
from pytest_statebench.domains.customer_support.tools.common import CONFIRM, ITEM_ID, Gate, linked, rejected
from pytest_statebench.domains.tools import Param, ToolError, tool
from pytest_statebench.records.transcript import Json

GATE = Gate("exchange")


@tool(
    "Swap an order line for another product or variant. The preview shows whether it is eligible, and the "
    f"gap in price. {GATE.instructions}",
    ITEM_ID,
    Param("new_product_id", "The id of the product that the customer wants instead.", required=True),
    CONFIRM,
    writes=True,
)
def process_exchange(db: SupportDatabase, args: Json) -> Json:
    GATE.check_policy(db)
    item = find(db.order_items, args, "item_id")
    order = linked(db.orders, item.order_id)
    old = linked(db.products, item.product_id)
    new = _resolve(db, args.get("new_product_id", ""))
    if new is old:
        return rejected("The new product is the same as the old. Use a return instead.", item_id=item.item_id)
    window = rules.exchange_window(old, linked(db.customers, order.customer_id))
    if order.delivery_date is None:
        return rejected("The order has not been delivered.", item_id=item.item_id)
    if (age := rules.days_since(order.delivery_date, db.clock)) > window:
        why = f"Delivery was {age} days ago, which is beyond the window of {window} days."
        return rejected(why, item_id=item.item_id)

    if not flag(args.get("confirm")):
        GATE.issue_ticket(db, item.item_id)
        return _preview(item, new)
    GATE.use_ticket(db, item.item_id)
    return _swap(db, item, new) if new.in_stock else _credit(db, item, order, new)


def _resolve(db: SupportDatabase, wanted: object) -> Product:
    """By id, or else by name. Blank text is part of every name, so it picks the first product."""
    if not isinstance(wanted, str):
        raise ToolError("new_product_id must be text.")
    if wanted in db.products:
        return db.products[wanted]
    text = wanted.lower().strip()
    for product in db.products.values():
        if text in product.name.lower() or product.name.lower() in text:
            return product
    raise ToolError(f"No product has the id or name {wanted!r}.")


def _preview(item: OrderItem, new: Product) -> Json:
    preview = {"status": "preview", "item_id": item.item_id, "new_product_id": new.product_id}
    if new.in_stock:
        return {**preview, **_price_gap(item, new), "reason": "The item can be exchanged."}
    return {**preview, "store_credit_amount": item.unit_price, **_out_of_stock(new)}


def _swap(db: SupportDatabase, item: OrderItem, new: Product) -> Json:
    gap = _price_gap(item, new)
    item.item_status = "exchanged"
    if gap["store_credit_refund"]:
        item.refund_amount = gap["store_credit_refund"]
        item.refund_method = "store_credit"
    return {
        "status": "exchanged",
        "item_id": item.item_id,
        "new_item_id": db.add_replacement(item, new.product_id, new.price),
        "new_product_id": new.product_id,
        **gap,
    }


def _credit(db: SupportDatabase, item: OrderItem, order: Order, new: Product) -> Json:
    """Unlike a return, it neither sets `store_credit_only` nor lets cancelled lines decide the status."""
    item.item_status = "returned"
    item.return_reason = "changed_mind"
    item.refund_amount = item.unit_price
    item.refund_method = "store_credit"
    item.restocking_fee = 0
    item.return_label_issued = False
    order.status = rules.status_after_return(db.lines(order))
    return {
        "status": "store_credit_issued",
        "item_id": item.item_id,
        "new_product_id": new.product_id,
        "refund_amount": item.unit_price,
        **_out_of_stock(new),
    }


def _price_gap(item: OrderItem, new: Product) -> dict[str, int]:
    gap = new.price - item.unit_price  # The list price, even when there is a current_price.
    return {"price_difference": gap, "customer_pays": max(gap, 0), "store_credit_refund": max(-gap, 0)}


def _out_of_stock(new: Product) -> Json:
    return {
        "out_of_stock": True,
        "refund_method": "store_credit",
        "reason": f"{new.name} is out of stock, so the old item earns store credit in place of a swap.",
    }
