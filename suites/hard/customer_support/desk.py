"""What the requests of one task share: the customer, their order numbers, and the money paid out so far."""

from typing import Any

from pytest_statebench.authoring import MIN_ROWS, Weave
from pytest_statebench.domains.customer_support.records import Order, OrderItem, Product

from ...scenarios.customer_support.builders import RETURN_DAYS, customer, order, usual_terms
from .catalogue import BRANDS, COLOURS, GOODS

CARD, CREDIT, GIFT_CARD = "original_payment", "store_credit", "gift_card"

_NUMBERS = (
    "The order numbers in my inbox are {}, but I can't tell you which is which.",
    "I found these numbers, and don't know what was in each: {}.",
    "It will all be somewhere in {}.",
)
_TERMS_FIRST = (
    "Give me the figures first, and change nothing until I say yes.",
    "Before you change anything, I want to hear the terms, and then I'll confirm.",
    "Please tell me what you propose, with the amounts, and wait for my yes.",
)
_ONE_YES = "One yes will do for an order's refunds."
"""So that a sum which the agent comes upon late may still be paid."""
_DESTINATION = (
    "The price of an item that I return or cancel can come back the way it normally does. Any other money "
    "should be paid apart from that, by the refund preference on my account."
)


def form(method: str) -> str:
    return "as store credit" if method == CREDIT else "to your card"


class Desk:
    def __init__(self, s: Weave) -> None:
        self._s = s
        self.tier = s.pick(("standard", "silver", "gold", "platinum"))
        self.method = s.pick((CARD, CREDIT))
        """Where money goes that no return or cancellation pays."""
        self.buyer = customer(
            s,
            self.tier,
            total_orders=s.pick((s.number(20, 48), s.number(51, 80))),
            preferred_refund_method=self.method,
            store_credit_balance=s.number(11, 60),
            has_prime_shipping=s.pick((False, False, True)),
        )
        self._payouts: list[tuple[int, str]] = []
        self._orders: list[Order] = []
        self._bought: list[Product] = []
        self._read: set[str] = set()

    # The records

    def product(self, category: str, price: int, kind: str | None = None, **fields: Any) -> Product:
        s, kind = self._s, kind or self._s.fresh(GOODS[category])
        naming = {
            "product_id": s.new_id("PROD-"),
            "name": self._in_a_new_colour(f"{s.pick(BRANDS)} {kind}", kind.lower()),
        }
        return s.add(Product, naming | usual_terms(s, category, price, kind) | fields)

    def twin(self, good: Product, **fields: Any) -> Product:
        """The same model in another colour, at a slightly higher price."""
        differs = {
            "product_id": self._s.new_id("PROD-"),
            "name": self._in_a_new_colour(good.name.rpartition(", ")[0], good.subcategory),
            "price": good.price + self._s.number(4, 19),
            "current_price": None,
        }
        return self._s.add(Product, good.to_dict() | differs | fields)

    def order(self, *goods: Product, delivered: int, **fields: Any) -> tuple[Order, list[OrderItem]]:
        """A delivered order, which the customer lists among the others. Its first item may get a twin."""
        placed, lines = order(self._s, self.buyer, *goods, delivered=delivered, **fields)
        self.lists(placed, goods[0])
        return placed, lines

    def lists(self, placed: Order, *goods: Product) -> None:
        self._orders.append(placed)
        self._bought += goods

    def has_only_one(self, good: Product) -> None:
        """The customer owns no twin of it."""
        self._bought = [other for other in self._bought if other is not good]

    # The policy, as it falls on this customer

    def window(self, category: str) -> int:
        extensions = (self.tier in ("gold", "platinum")) + self.buyer.has_prime_shipping
        return RETURN_DAYS.get(category, 30) + 15 * extensions

    @property
    def loyal(self) -> bool:
        """The once-only bonus for a delay is open to them."""
        return self.tier == "platinum" and self.buyer.total_orders >= 50

    def delay_credit(self, days_late: int) -> int:
        return (5 if days_late < 3 else 15) * {"gold": 3, "platinum": 4}.get(self.tier, 2) // 2

    def restocking(self, good: Product) -> tuple[int, int]:
        """The fee on a change of mind, and what is left of it after the tier's discount."""
        fee = good.price * 15 // 100 if good.category == "electronics" and self.tier != "platinum" else 0
        return fee, fee - fee * {"gold": 50, "silver": 25}.get(self.tier, 0) // 100

    # The money

    def will_pay(self, amount: int, method: str = CARD) -> None:
        """Say so before the first beat, so that an afterthought can count on it."""
        self._payouts.append((amount, method))

    def paid(self, *methods: str) -> list[int]:
        return [amount for amount, method in self._payouts if method in methods]

    # The reference

    def reads(self, *topics: str) -> None:
        """Look up the customer, the listed orders and these policies, each once in the conversation."""
        lookups = [
            ("get_customer", "customer_id", self.buyer.customer_id),
            *(("get_order", "order_id", number) for number in self._numbers()),
            *(("get_policies", "topic", topic) for topic in topics),
        ]
        for tool, name, value in lookups:
            if value not in self._read:
                self._read.add(value)
                self._s.looks(tool, **{name: value})

    def finish(self) -> str:
        s = self._s
        bought = self._bought or [self.product("clothing", s.number(60, 140))]
        twins = [self.twin(good) for good in s.shuffled(bought)[:3]]
        self.order(*twins, delivered=s.number(9, 28))
        while s.rows < MIN_ROWS:
            goods = [self.product(category, s.number(25, 140)) for category in s.shuffled(list(GOODS))[:2]]
            order(s, customer(s), *goods, self.twin(s.pick(twins)), delivered=s.number(2, 40))
        *others, last = self._numbers()
        numbers = f"{', '.join(others)} and {last}"
        s.knows(f"I have no item numbers, only the orders {numbers}.", _DESTINATION, _ONE_YES)
        return f"{s.pick(_NUMBERS).format(numbers)} {_DESTINATION} {s.pick(_TERMS_FIRST)} {_ONE_YES}"

    def _numbers(self) -> list[str]:
        return sorted(placed.order_id for placed in self._orders)

    def _in_a_new_colour(self, model: str, kind: str) -> str:
        _, colour = self._s.fresh([(kind, colour) for colour in COLOURS])
        return f"{model}, {colour.title()}"
