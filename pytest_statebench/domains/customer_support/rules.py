"""The shop's policy as numbers and pure functions. The oddities are STATE-Bench's: tasks need them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from pytest_statebench.domains.customer_support.records import Customer, Order, OrderItem, Product, Warranty

# Tuples, not sets: an agent's reason may be any JSON value, hashable or not.
FAULT_REASONS = ("defective", "wrong_item", "damaged_in_transit")
RETURN_REASONS = ("defective", "wrong_item", "not_as_described", "changed_mind", "damaged_in_transit")

CATEGORY_WINDOW_DAYS = {"electronics": 15, "books": 14}
DEFAULT_WINDOW_DAYS = 30
EXTENDED_TIERS = ("gold", "platinum")
TIER_EXTRA_DAYS = 15
PRIME_EXTRA_DAYS = 15
GRACE_DAYS = 15
HOLIDAY_MONTHS = (11, 12)
HOLIDAY_LAST_JANUARY_DAY = 31

RESTOCKING_PERCENT = 15
RESTOCKING_WAIVED_TIER = "platinum"
RESTOCKING_DISCOUNT_PERCENT = {"gold": 50, "silver": 25}
FREE_LABEL_SUBTOTAL = 50
RETURN_POSTAGE = 8
FREE_SHIPPING_SUBTOTAL = 100
SHIPPING_CLAWBACK = 8
BULK_LINES = 3
BULK_CLAWBACK_PER_ITEM = 5
REPEAT_SURCHARGE = 5

INTERCEPT_FEE = 10
CANCELLATION_FEE_PER_ITEM = {"pending": 0, "processing": 0, "lost": 0, "in_transit": INTERCEPT_FEE}
"""By shipping status. An order in any other status cannot be cancelled."""

REPLACE_BELOW_PRICE = 100
REPEAT_FAULT_CLAIMS = 2
RECENT_LAPSE_DAYS = 30
REPAIR_PERCENT = 40
LAPSED_REPAIR_DISCOUNT_PERCENT = 50

# No tool enforces the rest. The policy texts state them, and the agent has to apply them.
LAPSED_REPLACEMENT_DISCOUNT_PERCENT = 25
MAKER_WARRANTY_MONTHS = 12
STANDARD_SHIPPING = 8
PRICE_MATCH_DAYS = 7
HIGH_VALUE = 500
INVESTIGATION_BUSINESS_DAYS = (3, 5)
SILENT_TRACKING_DAYS = 7
FRAGILE_GOODWILL = 10
SHORT_DELAY_CREDIT = 5
LONG_DELAY_DAYS = 3
LONG_DELAY_CREDIT = 15
COMPENSATION_MULTIPLIER = {"gold": 1.5, "platinum": 2.0}
SHIPPING_REFUND_DELAY_DAYS = 6
REPEAT_TROUBLE_COUNT = 3
REPEAT_TROUBLE_MONTHS = 6
REPEAT_TROUBLE_CREDIT = 25
LOYALTY_ORDERS = 50
LOYALTY_BONUS = 50
COMPENSATION_CAP_PERCENT = 50


def share(amount: float, part: int, whole: int = 100) -> int:
    """`part` in `whole` of `amount`, cut toward zero."""
    return int(amount * part / whole)


def days_since(moment: str, clock: datetime) -> int:
    """Whole periods of 24 hours, rounded down."""
    return (clock - datetime.fromisoformat(moment)).days


def tier_extra_days(customer: Customer) -> int:
    return TIER_EXTRA_DAYS if customer.membership_tier in EXTENDED_TIERS else 0


def extra_days(customer: Customer) -> int:
    return tier_extra_days(customer) + (PRIME_EXTRA_DAYS if customer.has_prime_shipping else 0)


def return_window(product: Product, customer: Customer) -> int:
    """Returns go by the category, and ignore the product's own `return_window_days`."""
    return CATEGORY_WINDOW_DAYS.get(product.category, DEFAULT_WINDOW_DAYS) + extra_days(customer)


def exchange_window(product: Product, customer: Customer) -> int:
    """Exchanges go by the product, with no allowance for holidays, grace or faults."""
    return product.return_window_days + extra_days(customer)


def in_holiday_extension(order: Order, clock: datetime) -> bool:
    """The extension ends as its last day begins."""
    ordered = datetime.fromisoformat(order.order_date)
    return ordered.month in HOLIDAY_MONTHS and clock <= datetime(
        ordered.year + 1, 1, HOLIDAY_LAST_JANUARY_DAY
    )


def return_timing(
    order: Order, reason: object, days_over: int, clock: datetime
) -> Literal["in_time", "grace", "too_late"]:
    """`days_over` is the item's age less its return window."""
    if reason in FAULT_REASONS or days_over <= 0 or in_holiday_extension(order, clock):
        return "in_time"
    return "grace" if days_over <= GRACE_DAYS else "too_late"


@dataclass(frozen=True, kw_only=True)
class ReturnQuote:
    """What sending one line back would pay, and each step on the way there."""

    item: OrderItem
    order: Order
    product: Product
    customer: Customer
    reason: Any
    """As the agent sent it. One that no rule names acts like `not_as_described`."""
    grace: bool
    kept: Sequence[OrderItem]
    """The order's other open lines."""
    line_count: int
    """How many lines the order has, closed ones included."""
    returned_categories: Sequence[str]
    """Those of the order's lines that are already returned."""

    @property
    def fault(self) -> bool:
        return self.reason in FAULT_REASONS

    @property
    def gift(self) -> bool:
        return self.order.is_gift and self.reason == "changed_mind"

    @property
    def store_credit_only(self) -> bool:
        return self.gift or self.grace

    @property
    def refund_method(self) -> str:
        return "store_credit" if self.store_credit_only else "original_payment"

    @property
    def restocking_fee(self) -> int:
        charged = self.product.category == "electronics" and self.reason == "changed_mind"
        waived = self.gift or self.customer.membership_tier == RESTOCKING_WAIVED_TIER
        return share(self.item.unit_price, RESTOCKING_PERCENT) if charged and not waived else 0

    @property
    def restocking_discount(self) -> int:
        return share(self.restocking_fee, RESTOCKING_DISCOUNT_PERCENT.get(self.customer.membership_tier, 0))

    @property
    def discount_adjustment(self) -> int:
        order = self.order
        if self.gift or not order.discount_code or order.discount_amount <= 0 or order.subtotal <= 0:
            return 0
        return share(order.discount_amount, self.item.unit_price, order.subtotal)

    @property
    def shipping_clawback(self) -> int:
        """Charged on every such return, even of the whole order, whatever shipping was paid."""
        falls_below = self.order.subtotal >= FREE_SHIPPING_SUBTOTAL > sum(i.unit_price for i in self.kept)
        return SHIPPING_CLAWBACK if falls_below and not self.fault else 0

    @property
    def bulk_clawback(self) -> int:
        discounted = self.order.discount_code and self.order.discount_amount
        falls_below = self.line_count >= BULK_LINES > len(self.kept)
        return BULK_CLAWBACK_PER_ITEM * len(self.kept) if discounted and falls_below else 0

    @property
    def repeat_surcharge(self) -> int:
        return REPEAT_SURCHARGE if self.product.category in self.returned_categories else 0

    @property
    def postage(self) -> int:
        return RETURN_POSTAGE if self.order.subtotal < FREE_LABEL_SUBTOTAL and not self.fault else 0

    @property
    def base(self) -> int:
        if self.gift:
            return self.item.unit_price if self.product.current_price is None else self.product.current_price
        return max(0, self.item.unit_price - self.restocking_fee - self.discount_adjustment)

    @property
    def net(self) -> int:
        deductions = self.shipping_clawback + self.bulk_clawback + self.repeat_surcharge + self.postage
        return max(0, self.base + self.restocking_discount - deductions)


def status_after_return(lines: Sequence[OrderItem]) -> str:
    return "fully_returned" if all(line.closed for line in lines) else "partially_returned"


def split_refund(amount: float, payments: Mapping[str, int]) -> dict[str, float]:
    """Each tender's share. The last in the alphabet gets whatever rounding leaves over."""
    total = sum(payments.values())
    if not total:
        return {}
    *tenders, last = sorted(payments)
    shares = {tender: share(amount, payments[tender], total) for tender in tenders}
    return {**shares, last: amount - sum(shares.values())}


@dataclass(frozen=True)
class Remedy:
    resolution: str
    reason: str
    cost: int = 0
    eligible: bool = True

    @property
    def ships_replacement(self) -> bool:
        """The choice between two paid options is booked as a replacement, at no cost."""
        return self.resolution in ("full_replacement", "paid_repair_or_discounted_replacement")


def warranty_remedy(warranty: Warranty, price: int, days_lapsed: int) -> Remedy:
    if warranty.claim_count >= warranty.max_claims:
        reason = f"The limit of {warranty.max_claims} claims is reached, so only a paid repair is on offer."
        return Remedy("paid_repair", reason, share(price, REPAIR_PERCENT), eligible=False)
    if days_lapsed <= 0:
        if warranty.claim_count >= REPEAT_FAULT_CLAIMS:
            return Remedy("full_replacement", "This is a repeat fault, so the item is replaced.")
        resolution = "full_replacement" if price < REPLACE_BELOW_PRICE else "repair"
        return Remedy(resolution, "The warranty covers this item.")
    expired = f"The warranty expired {days_lapsed} day(s) ago. On offer:"
    if days_lapsed <= RECENT_LAPSE_DAYS:
        cost = share(price, share(REPAIR_PERCENT, 100 - LAPSED_REPAIR_DISCOUNT_PERCENT))
        return Remedy(
            "discounted_repair", f"{expired} a repair at {LAPSED_REPAIR_DISCOUNT_PERCENT}% off.", cost
        )
    offer = f"a repair at full price, or a replacement at {LAPSED_REPLACEMENT_DISCOUNT_PERCENT}% off"
    return Remedy("paid_repair_or_discounted_replacement", f"{expired} {offer}.")
