"""The shop's tables. Money is whole dollars."""

import re
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, Field

from pytest_statebench.domains.database import Database, Record, Table
from pytest_statebench.records.task import check_clock
from pytest_statebench.records.transcript import Json

CATEGORIES = ("electronics", "kitchen", "clothing", "accessories", "home_office", "outdoor")


class Variant(BaseModel):
    """How the rules read one entry of `Product.variants`."""

    variant_id: str
    label: str | None = None
    in_stock: bool = True
    price_delta: int = 0
    stock_quantity: int = 0


def _readable_variant(written: Json) -> Json:
    Variant.model_validate(written)
    return written


class Product(Record):
    product_id: str
    name: str
    category: str
    subcategory: str
    brand: str
    price: int
    rating: int | float
    review_count: int
    description: str = ""
    specs: dict[str, str | int | float | bool] = Field(default_factory=dict)
    compatible_with: list[str] = Field(default_factory=list)
    in_stock: bool = True
    stock_quantity: int = 50
    shipping_days: int = 3
    gift_wrap_available: bool = True
    backorder_available: bool = False
    previous_price: int | None = None
    variants: list[Annotated[Json, AfterValidator(_readable_variant)]] | None = None
    """Kept as written, because `get_product_details` shows them so."""

    def read_variants(self) -> list[Variant]:
        return [Variant.model_validate(written) for written in self.variants or ()]

    def variant(self, variant_id: object) -> Variant | None:
        return next((variant for variant in self.read_variants() if variant.variant_id == variant_id), None)


class Customer(Record):
    customer_id: str
    name: str
    email: str
    tier: str = "standard"
    is_first_time: bool = False
    loyalty_points: int = 0
    purchase_history: list[str] = Field(default_factory=list)


class Cart(Record):
    """Its figures are stored, and stay as loaded, right or wrong, until a write reprices them."""

    cart_id: str
    customer_id: str
    item_ids: list[str] = Field(default_factory=list)
    subtotal: int = 0
    discount_amount: int = 0
    gift_wrap_fee: int = 0
    loyalty_discount: int = 0
    loyalty_points_redeemed: int = 0
    shipping_option: str | None = None
    shipping_cost: int = 0
    total: int = 0
    applied_promo_codes: list[str] = Field(default_factory=list)


class Line(Record):
    """Some units of one product, or of one of its variants, in a cart."""

    cart_item_id: str
    customer_id: str
    product_id: str
    quantity: int
    gift_wrap: bool
    variant_id: str | None = None


class Promotion(Record):
    promo_code: str
    description: str
    discount_type: str = "percentage"
    discount_value: int | None = 0
    min_purchase: int | None = 0
    max_discount: int | None = 0
    category_restriction: list[str] | str | None = None
    """One of STATE-Bench's databases has a bare string here."""
    expiry_date: Annotated[str, AfterValidator(lambda text: text and check_clock(text))] = ""
    active: bool = True


class Shop(Database):
    products: Annotated[dict[str, Product], Table("product_id", static=True)]
    carts: Annotated[dict[str, Cart], Table("cart_id")]
    cart_items: Annotated[dict[str, Line], Table("cart_item_id")] = Field(default_factory=dict)
    customers: Annotated[dict[str, Customer], Table("customer_id")]
    promotions: Annotated[dict[str, Promotion], Table("promo_code", static=True)] = Field(
        default_factory=dict
    )

    last_line_number: int = 0
    """Remembered, so that the id of a removed line is never given out again."""

    def model_post_init(self, context: Any) -> None:
        numbered = (re.fullmatch(r"CI-(\d+)", line_id) for line_id in self.cart_items)
        self.last_line_number = max((int(match[1]) for match in numbered if match), default=0)

    def new_line_id(self) -> str:
        self.last_line_number += 1
        return f"CI-{self.last_line_number:04d}"

    def cart_of(self, customer_id: object) -> Cart | None:
        return self.carts.get(f"CART-{customer_id}") if isinstance(customer_id, str) else None

    def lines(self, cart: Cart) -> list[Line]:
        return [self.cart_items[line_id] for line_id in cart.item_ids if line_id in self.cart_items]

    def products_in(self, cart: Cart) -> list[Product]:
        ids = (line.product_id for line in self.lines(cart))
        return [self.products[product_id] for product_id in ids if product_id in self.products]
