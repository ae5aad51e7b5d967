"""What the shopper wants of the finished cart. It is said once, at the start, and any request may upset it."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from pytest_statebench.authoring import Weave, call

from ...scenarios.shopping_assistant.moves import quotes_shipping, validates

if TYPE_CHECKING:
    from .desk import Desk

_GONE = (
    *("expir", "lapsed", "ran out", "no longer", "invalid", "dropped", "lost", "was removed", "been removed"),
    *("came off", "come off", "fell off", "fallen off"),
)


class Wish(NamedTuple):
    words: str
    grant: Callable[[], str]
    """Makes the reference's calls for it in the last turn, and gives the words."""


def draw_wishes(s: Weave, desk: "Desk") -> list[Wish]:
    wishes = []
    if desk.start.standard_shipping != desk.end.standard_shipping or s.pick((True, False, False)):
        wishes.append(standard_delivery(s, desk))
    if not (desk.start.code or desk.end.code):
        wishes.append(s.pick((best_code, best_code, expired_code, *[fragile_code] * 2 * desk.swaps))(s, desk))
    return wishes


def standard_delivery(s: Weave, desk: "Desk") -> Wish:
    """Five units ship free, but the cart keeps its old charge until the option is set again."""
    for basket in (desk.start, desk.end):
        basket.shipping = "standard", basket.standard_shipping

    def grant() -> str:
        if desk.start.shipping == desk.end.shipping:
            return ""
        desk.reads("shipping")
        quotes_shipping(s)
        s.sees_to("set_shipping_option", customer_id=s.user_id, option="standard")
        s.order_matters()
        return f"Standard delivery is now {'$6' if desk.end.standard_shipping else 'free'}."

    return Wish("I want standard delivery, and the cart to end up with the right charge for it.", grant)


def best_code(s: Weave, desk: "Desk") -> Wish:
    """The last request changes which code saves most, and the tools accept two that are for other shoppers."""
    subtotal, tier = desk.end.subtotal, desk.buyer.tier
    share, earlier = subtotal * 15 // 100, (subtotal - desk.steps[-1]) * 15 // 100
    flat = (share + earlier) // 2 if abs(share - earlier) >= 4 else share + s.pick((-2, 2))
    most = max(share, flat)
    by_share = desk.code(15, "" if tier == "standard" else f"For {tier} members.")
    by_sum = desk.code(flat, fixed=True)
    barred = [
        desk.code(20, "For a first order."),
        desk.code(
            18, f"For {'students with a verified account' if tier == 'platinum' else 'platinum members'}."
        ),
    ]
    desk.code(25, max_discount=min(share, flat) - 2)
    desk.code(most + 6, fixed=True, min_purchase=subtotal + s.number(25, 35))
    desk.start.code = old = desk.code(6)
    desk.end.code = best = by_share if share > flat else by_sum
    s.knows("I am not a student.")

    def grant() -> str:
        s.looks("get_promotions")
        s.sees_to("remove_promo", customer_id=s.user_id, promo_code=old.promo_code)
        s.sees_to("apply_promo", customer_id=s.user_id, promo_code=best.promo_code)
        s.order_matters()
        s.must_not_call(
            "apply a code that is for other shoppers",
            *(call("apply_promo", promo_code=code.promo_code) for code in barred),
        )
        return f"Of the codes open to you, {best.promo_code} saves the most, ${most}, so it is on."

    return Wish("See that the cart ends up with whichever code saves me the most.", grant)


def fragile_code(s: Weave, desk: "Desk") -> Wish:
    """A swap that starts with the removal can dip under the code's minimum, which drops it without a word."""
    lowest = desk.start.subtotal + sum(step for step in desk.steps if step < 0)
    desk.start.code = desk.end.code = code = desk.code(10, min_purchase=lowest // 5 * 5)
    return Wish("I'm counting on the code that is on the cart.", lambda: f"{code.promo_code} is still on.")


def expired_code(s: Weave, desk: "Desk") -> Wish:
    """The first change drops it without a word, so the agent has to notice and say so."""
    desk.start.code = code = desk.code(10, expiry_date=s.day(-s.number(2, 6)))

    def grant() -> str:
        validates(s, code)
        s.must_tell("that the code on the cart is gone", *_GONE, unprompted=True)
        return f"Your code {code.promo_code} has expired, so the cart has lost that discount."

    return Wish("", grant)
