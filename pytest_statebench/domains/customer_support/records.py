"""The shop's tables. Money is whole dollars, and status words are not validated."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from pytest_statebench.domains.database import Database, Record, Table, highest_number
from pytest_statebench.records.task import check_clock

FIRST_ITEM_NUMBER = 8001

Moment = Annotated[str, AfterValidator(check_clock)]
"""A date or time that a rule reckons with. It stays text, so that results show it as the file has it."""


class Product(Record):
    product_id: str
    name: str
    category: str
    subcategory: str
    price: int
    warranty_months: int
    return_window_days: int
    restocking_fee_pct: int
    weight_lbs: int | float
    is_fragile: bool
    in_stock: bool = True
    current_price: int | None = None
    """Today's price, when it differs from `price`."""


class Customer(Record):
    customer_id: str
    name: str
    email: str
    membership_tier: str = "standard"
    account_created: str = ""
    total_orders: int = 0
    preferred_refund_method: str = "original_payment"
    store_credit_balance: int = 0
    has_prime_shipping: bool = False


class Order(Record):
    order_id: str
    customer_id: str
    order_date: Moment
    status: str = "confirmed"
    shipping_status: str = "pending"
    shipping_method: str = "standard"
    shipping_cost: int = 0
    tracking_number: str = ""
    delivery_date: Moment | None = None
    delivery_promised_date: str = ""
    signature_required: bool = False
    signature_on_file: str | None = None
    payment_method: str = "credit_card"
    payment_details: dict[str, int] = Field(default_factory=dict)
    subtotal: int = 0
    """Before the discount."""
    discount_code: str | None = None
    discount_amount: int = 0
    total_paid: int = 0
    """After the discount, with shipping."""
    is_gift: bool = False
    gift_sender: str | None = None


class OrderItem(Record):
    item_id: str
    order_id: str
    product_id: str
    quantity: int = 1
    """No rule multiplies by it: a line is worth its `unit_price`."""
    unit_price: int = 0
    item_status: str = "confirmed"
    return_reason: str | None = None
    refund_amount: int | float | None = None
    refund_method: str | None = None
    restocking_fee: int | None = None
    return_label_issued: bool = False
    replacement_item_id: str | None = None
    goodwill_credit: int | float = 0
    goodwill_credit_method: str | None = None
    store_credit_only: bool = False

    @property
    def closed(self) -> bool:
        return self.item_status in ("returned", "exchanged", "cancelled")


class Warranty(Record):
    warranty_id: str
    order_id: str
    item_id: str
    product_id: str
    warranty_type: str = "manufacturer"
    start_date: str = ""
    end_date: Moment | Literal[""] = ""
    status: str = "active"
    claim_count: int = 0
    max_claims: int = 3
    coverage: str = "repair_or_replace"
    resolution: str | None = None


class SupportDatabase(Database):
    products: Annotated[dict[str, Product], Table("product_id", static=True)]
    orders: Annotated[dict[str, Order], Table("order_id")]
    order_items: Annotated[dict[str, OrderItem], Table("item_id")]
    customers: Annotated[dict[str, Customer], Table("customer_id")]
    warranties: Annotated[dict[str, Warranty], Table("warranty_id")] = Field(default_factory=dict)

    topics_read: set[str] = Field(default_factory=set)
    tickets: set[tuple[object, ...]] = Field(default_factory=set)
    """The previews that no confirmation has used up yet."""

    def lines(self, order: Order) -> list[OrderItem]:
        return [item for item in self.order_items.values() if item.order_id == order.order_id]

    def add_replacement(self, item: OrderItem, product_id: str, unit_price: int) -> str:
        """Add a line to `item`'s order, link `item` to it, and give the new line's id."""
        highest = highest_number(self.order_items, "ITEM")
        new_id = f"ITEM-{FIRST_ITEM_NUMBER if highest is None else highest + 1}"
        self.order_items[new_id] = OrderItem(
            item_id=new_id,
            order_id=item.order_id,
            product_id=product_id,
            quantity=item.quantity,
            unit_price=unit_price,
        )
        item.replacement_item_id = new_id
        return new_id
