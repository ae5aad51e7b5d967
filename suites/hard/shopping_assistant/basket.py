"""A cart as the author reckons it, by the policies' own figures and with nothing from the shop's rules."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from itertools import product
from math import ceil, floor

from pytest_statebench.domains.shopping_assistant.records import Product, Promotion
from pytest_statebench.records.transcript import Json


@dataclass(frozen=True)
class Item:
    """How a line is to be. A quantity of 0 takes it out."""

    good: Product
    quantity: int = 1
    option: Json | None = None
    wrapped: bool = False

    @property
    def ids(self) -> Json:
        chosen = {"variant_id": self.option["variant_id"]} if self.option else {}
        return {"product_id": self.good.product_id, **chosen}

    @property
    def key(self) -> tuple[str, ...]:
        return tuple(self.ids.values())

    @property
    def cost(self) -> int:
        return (self.good.price + (self.option["price_delta"] if self.option else 0)) * self.quantity

    def times(self, quantity: int) -> "Item":
        return replace(self, quantity=quantity)


@dataclass
class Basket:
    lines: dict[tuple[str, ...], Item] = field(default_factory=dict)
    code: Promotion | None = None
    shipping: tuple[str | None, int] = (None, 0)
    """The option and its cost."""
    redeemed: int = 0
    """In dollars."""

    def put(self, *items: Item) -> None:
        lines = self.lines | {item.key: item for item in items}
        self.lines = {key: item for key, item in lines.items() if item.quantity}

    @property
    def units(self) -> int:
        return sum(item.quantity for item in self.lines.values())

    @property
    def subtotal(self) -> int:
        return sum(item.cost for item in self.lines.values())

    @property
    def wrapping(self) -> int:
        return 5 * sum(item.wrapped for item in self.lines.values())

    @property
    def standard_shipping(self) -> int:
        return 0 if self.units >= 5 else 6

    @property
    def discount(self) -> int:
        value = (self.code.discount_value or 0) if self.code else 0
        return self.subtotal * value // 100 if self.code and self.code.discount_type != "fixed" else value

    @property
    def total(self) -> int:
        return self.subtotal + self.wrapping + self.shipping[1] - self.discount - self.redeemed

    def figures(self) -> Json:
        """As the cart's record holds them."""
        return {
            "subtotal": self.subtotal,
            "gift_wrap_fee": self.wrapping,
            "applied_promo_codes": [self.code.promo_code] if self.code else [],
            "discount_amount": self.discount,
            "shipping_option": self.shipping[0],
            "shipping_cost": self.shipping[1],
            "loyalty_discount": self.redeemed,
            "loyalty_points_redeemed": 100 * self.redeemed,
            "total": self.total,
        }

    def brand_bundle(self, *, by_units: bool = False) -> float:
        return self._bundled("brand", 2, by_units) * 3 / 100

    def category_bundle(self, *, by_units: bool = False) -> float:
        """Every code here saves more than it, and so displaces it."""
        return 0 if self.code else self._bundled("category", 3, by_units) * 5 / 100

    def points_earned(self, rate: int) -> list[int]:
        """Every fair answer, the plainest first.

        The policies do not say how to round, nor whether two units of one product are two items of a bundle.
        """
        answers = []
        for brands, categories in product((False, True), repeat=2):
            savings = self.brand_bundle(by_units=brands), self.category_bundle(by_units=categories)
            net = self.total - sum(savings)
            answers += [floor(net * rate), ceil(net * rate), floor(net) * rate, ceil(net) * rate]
            answers.append((self.total - sum(map(floor, savings))) * rate)
        return list(dict.fromkeys(answers))

    def _bundled(self, trait: str, least: int, by_units: bool) -> int:
        groups = defaultdict(list)
        for item in self.lines.values():
            groups[getattr(item.good, trait)].append(item)

        def size(items: list[Item]) -> int:
            products = {item.good.product_id for item in items}
            return sum(item.quantity for item in items) if by_units else len(products)

        return sum(item.cost for items in groups.values() if size(items) >= least for item in items)
