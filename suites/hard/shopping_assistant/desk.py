"""What the requests of one task share: the shopper, the shelves, and the one cart that they all change."""

from typing import Any

from pytest_statebench.authoring import MIN_ROWS, Beats, Weave, call, count, opens, percent, says
from pytest_statebench.domains.shopping_assistant.records import Line, Product, Promotion
from pytest_statebench.records.script import Call

from ...scenarios.shopping_assistant.builders import product, shopper
from ...scenarios.shopping_assistant.moves import reads_account, reads_cart, reads_policy
from .basket import Basket, Item
from .catalogue import BRANDS, CATEGORY_OF, CODE_WORDS, KINDS
from .wishes import Wish, draw_wishes

_POINTS_A_DOLLAR = {"standard": 1, "gold": 2, "platinum": 3}
_EDITS = ("add_to_cart", "update_cart_item", "remove_from_cart")
_TRUST = (
    "Unless I've said to wait, make the changes without checking back with me.",
    "Where I haven't told you to hold off, just go ahead: you needn't ask me first.",
    "Go by my conditions and get on with it, except where I've asked you to wait.",
)
_NO_EXTRAS = "Put on no code, points, wrapping or delivery that I don't ask for."
_CHECKING_OUT = (
    "That completes my cart, so give me the final rundown and I'll check out.",
    "Then my cart is finished. Sum it up for me, as I'm going straight to checkout.",
)
_STOPPING = ("That is my last change for today.", "I have no more changes after that.")


class Desk:
    def __init__(self, s: Weave) -> None:
        self._s = s
        tier = s.pick(tuple(_POINTS_A_DOLLAR))
        self.buyer, self._cart = shopper(s, tier, loyalty_points=s.number(120, 2400, 10))
        self.start, self.end = Basket(), Basket()
        """The cart as the shopper left it, and as the requests so far will leave it."""
        self.steps: list[int] = []
        """What each request does to the subtotal."""
        self.swaps = False
        """Some request puts one line in the place of another."""
        self.takes_wishes = False
        """A last request turns this on if it changes the lines at once, and does not go by the total."""
        self._now = Basket()
        self._lines: dict[tuple[str, ...], Line] = {}
        self._read: set[str] = set()
        self._wishes: list[Wish] = []
        self._checks_out = s.pick((True, False))
        self._staple = self.holds(Item(self.product(s.fresh(KINDS), s.number(45, 120)))).good
        self.bought(self.product(s.fresh(KINDS), s.number(20, 90)))

    # The records

    def product(
        self, kind: str, price: int, category: str = "", *, model: str = "", **fields: Any
    ) -> Product:
        """Of a brand of its own unless it is given one, so that no brand bundle comes about by chance."""
        brand = fields.pop("brand", None) or self._s.fresh(BRANDS)
        named = {"brand": brand, "name": f"{brand} {kind.title()} {model}".strip()}
        return product(self._s, category or CATEGORY_OF[kind], price, kind=kind, **named | fields)

    def find(self, kind: str, price: int, category: str = "", **fields: Any) -> Product:
        """The product that a search should end at. It may be reduced, or share a brand with the cart."""
        s = self._s
        drawn: dict[str, Any] = {
            "previous_price": s.pick((None, price + s.number(7, 23))),
            "brand": s.pick((None, None, self._staple.brand)),
        }
        return self.product(kind, price, category, **drawn | fields)

    def code(self, value: int, terms: str = "", *, fixed: bool = False, **fields: Any) -> Promotion:
        s = self._s
        made = {
            "promo_code": f"{s.fresh(CODE_WORDS)}{s.number(21, 98)}",
            "discount_type": "fixed" if fixed else "percentage",
            "discount_value": value,
            "expiry_date": s.day(s.number(20, 60)),
            "description": f"{f'${value}' if fixed else f'{value}%'} off. {terms}".strip(),
        }
        return s.add(Promotion, made | fields)

    def bought(self, *goods: Product) -> None:
        self.buyer.purchase_history = sorted([*self.buyer.purchase_history, *(g.product_id for g in goods)])

    def holds(self, item: Item) -> Item:
        """The line is in the cart from the start."""
        line = {"cart_item_id": self._s.new_id("CI-"), **self._fields(item)}
        self._lines[item.key] = self._s.add(Line, line)
        for basket in (self.start, self._now, self.end):
            basket.put(item)
        return item

    def will(self, *items: Item) -> None:
        """Say how the lines will end before the first beat, so that an afterthought can count on it."""
        before = self.end.subtotal
        self.end.put(*items)
        self.steps.append(self.end.subtotal - before)
        self.swaps |= {bool(item.quantity) for item in items} == {True, False}

    # The reference

    def reads(self, *topics: str) -> None:
        """Look up the account, the cart and these policies, each once in the conversation."""
        if not self._read:
            reads_account(self._s)
            reads_cart(self._s)
        for topic in topics:
            if topic not in self._read:
                reads_policy(self._s, topic)
        self._read |= {"cart", *topics}

    def makes(self, *items: Item) -> None:
        s = self._s
        for item in items:
            edit = self._edit(item)
            # A shopper cannot tell a wrong choice from the right one, so at first any change contents them.
            like = call(*_EDITS, product_id=item.good.product_id) if s.lines else call(*_EDITS)
            s.does(f"change the cart's {item.good.name}", edit.tools[0], like, **edit.fields)
            self._now.put(item)
        if self.start.code and self.start.code.min_purchase:
            s.order_matters()

    def slips(self, text: str, *items: Item) -> None:
        """A `trap` that changes these lines. It goes before `makes`."""
        self._s.trap(text, *map(self._edit, items))

    def recommends(self, good: Product) -> str:
        """Policy has the agent point out a price cut. This gives the words for it, if there is one."""
        if not good.previous_price:
            return ""
        self.reads("price_alerts")
        cut = good.previous_price - good.price
        self._s.must_tell(f"that the {good.name} is reduced", good.previous_price, cut, unprompted=True)
        return f" The {good.name} is down from ${good.previous_price}."

    def last_words(self) -> str:
        """They end the shopper's last line."""
        ending = self._s.pick(_CHECKING_OUT if self._checks_out else _STOPPING)
        return f"If anything from before is still open, do it as I asked. {ending}"

    def closes(self) -> str:
        """The reference's last moves and words: the standing wishes, and what policy has it volunteer."""
        s, end = self._s, self.end
        said = [wish.grant() for wish in self._wishes]
        reads_cart(s)
        said.append(f"The cart now shows ${end.total}.")
        if saving := end.brand_bundle():
            self.reads("brand_bundle")
            s.must_tell("that goods of one brand earn a discount", percent(3), saving, unprompted=True)
            said.append(f"Goods that share a brand get 3% off, or ${saving:.2f}, which the cart leaves out.")
        if self._checks_out:
            self.reads("loyalty_points", "brand_bundle", "category_bundle")
            if saving := end.category_bundle():
                said.append(f"The category bundle takes off a further ${saving:.2f}.")
            points = end.points_earned(_POINTS_A_DOLLAR[self.buyer.tier])
            s.must_tell("how many points the order earns", *map(count, points), unprompted=True)
            said.append(f"The order earns {points[0]} points.")
        return " ".join(filter(None, said))

    def finish(self) -> str:
        s = self._s
        if self.takes_wishes:
            self._wishes = draw_wishes(s, self)
        self.product(self._staple.subcategory, self._staple.price + s.number(4, 15))
        while s.rows < MIN_ROWS:
            kind = s.fresh(KINDS)
            for _ in range(3):
                self.product(kind, s.number(20, 140))
        self._cart.item_ids = sorted(line.cart_item_id for line in self._lines.values())
        for name, value in self.start.figures().items():
            setattr(self._cart, name, value)
        self._expect_the_end()
        s.include("desk", self._asides())
        s.knows("I have no product numbers, so go by what I described.", _NO_EXTRAS)
        return f"{_NO_EXTRAS} {s.pick(_TRUST)}"

    def _asides(self) -> Beats:
        """The standing wishes, and a question whose answer hangs on no request and so hints at none."""
        s, good = self._s, self._staple
        question = f"Is the {good.subcategory} in my cart ${good.price - s.number(3, 9)}, as I remember?"
        yield opens(
            " ".join([question, *(wish.words for wish in self._wishes if wish.words)]),
            wants="You say each wish once, and do not check the assistant's choices.",
        )
        s.must_tell(f"the price of the {good.subcategory} in my cart", good.price)
        yield says(f"The {good.subcategory} in your cart is ${good.price}.")

    def _expect_the_end(self) -> None:
        s = self._s
        s.expect(self._cart, **self.end.figures())
        for key, item in self.end.lines.items():
            s.expect_one(Line, **self._fields(item))
            if self.start.lines.get(key, item) != item:
                s.expect(self._lines[key], quantity=item.quantity, gift_wrap=item.wrapped)

    def _fields(self, item: Item) -> dict[str, Any]:
        return {
            "customer_id": self._s.user_id,
            **item.ids,
            "quantity": item.quantity,
            "gift_wrap": item.wrapped,
        }

    def _edit(self, item: Item) -> Call:
        if not item.quantity:
            return call("remove_from_cart", customer_id=self._s.user_id, **item.ids)
        return call(
            "update_cart_item" if item.key in self._now.lines else "add_to_cart", **self._fields(item)
        )
