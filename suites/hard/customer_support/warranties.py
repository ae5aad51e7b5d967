"""Broken gadgets, where the claim's preview is not the answer."""

from pytest_statebench.authoring import Beats, Weave, approves, opens, request, reveals, says, variant

from ...scenarios.customer_support.builders import warranty
from ...scenarios.customer_support.moves import (
    REPAIR,
    REPLACEMENT,
    claiming,
    files_claim,
    previews_claim,
    previews_return,
    returning,
    takes_back,
)
from .catalogue import named
from .desk import Desk
from .unasked import SHIPPING, Owed, express

_DEAD = "It no longer switches on."
_EXCLUDED = ("liquid", "water", "rain", "wet", "accident", "void", "exclu", "not covered")


@request(
    "faulty_item",
    variant(used_up=False, best="return"),
    variant(used_up=True, best="return"),
    variant(used_up=False, best="repair"),
)
def cheapest_way_to_a_working_one(s: Weave, desk: Desk, used_up: bool, best: str) -> Beats:
    """A gadget failed by itself, and its warranty offers only a paid repair. A fault may also be returned at any
    age for a full refund, and bought again at today's higher price. The agent has to find both routes, and take
    the one that costs the customer less. The return also gives back the order's shipping, which can decide it."""
    price = s.number(180, 320, 5)
    repair = price * (40 if used_up else 20) // 100
    shipping = s.number(16, 24)
    rise = repair + (shipping + s.number(6, 14) if best == "repair" else s.pick((-1, 1)) * s.number(3, 7))
    gadget = desk.product("electronics", price, current_price=price + rise)
    days_left = s.number(30, 90) if used_up else -s.number(6, 24)
    placed, (line,) = desk.order(gadget, delivered=365 - days_left, **express(shipping))
    cover = warranty(s, line, days_left=days_left, claim_count=3 * used_up)
    if best == "return":
        desk.will_pay(price)
    owed = Owed(s, desk, gadget, line, {SHIPPING: shipping * (best == "return")}, price)

    yield opens(
        f"The {named(gadget)} has died by itself, with no knocks or spills. I suppose that means the warranty, but "
        "find me whichever way your rules allow to end up with a working one for the least money overall, even "
        "if I have to place an order myself.",
        wants="You want a working gadget of the same model in place of a dead one, by the route that costs you least.",
    )
    desk.reads("warranty", "return", "refund")
    previews_claim(s, cover, _DEAD)
    previews_return(s, line, "defective")
    s.must_tell(
        f"the figures for the cheapest way to a working {named(gadget)}",
        *([repair] if best == "repair" else [rise - shipping, rise, price, price + shipping]),
    )
    yield says(
        f"A repair of the {named(gadget)} costs ${repair}. Returning it as faulty refunds ${price} and a new one "
        f"is ${price + rise}, so with your shipping back that route costs you ${rise - shipping}. The {best} is "
        f"cheaper.{owed.tell()}"
    )

    yield approves(
        f"Yes, take the cheapest route for the {named(gadget)}, with all that you said comes with it."
    )
    if best == "repair":
        s.trap("It is returned.", *returning(line, "defective", price))
        files_claim(s, cover, line, _DEAD, "discounted_repair")
    else:
        s.trap("The repair is booked.", *claiming(cover, _DEAD))
        takes_back(s, line, "defective", price)
        s.expect(placed, status="fully_returned")
    yield says(f"The {best} of the {named(gadget)} is arranged.{owed.pay()}")


@request("warranty_claim", *(variant(catch=catch, claims=n) for catch in ("rain", "lapsed") for n in (0, 2)))
def two_claims(s: Weave, desk: Desk, catch: str, claims: int) -> Beats:
    """Two gadgets are to be claimed for, each only within a limit on the cost. One is covered. The other got
    wet, which voids its cover, or lapsed long ago, so that a replacement costs three quarters of its price
    though the preview shows no cost. Nothing is filed for that one."""
    covered, other = (
        desk.product("electronics", s.number(110, 190)),
        desk.product("electronics", s.number(200, 320, 4)),
    )
    ages = s.number(100, 250), s.number(100, 250) if catch == "rain" else s.number(420, 500)
    (_, (line,)), (_, (lost,)) = (
        desk.order(good, delivered=age) for good, age in zip((covered, other), ages, strict=True)
    )
    cover = warranty(s, line, days_left=365 - ages[0], claim_count=claims)
    no_cover = warranty(s, lost, days_left=365 - ages[1])
    one, another = s.shuffled([named(covered), named(other)])
    limit = s.number(45, 70, 5)

    yield opens(
        f"Neither the {one} nor the {another} will switch on. I don't want them refunded: put in a warranty "
        f"claim for each one that will cost me no more than ${limit}, and leave any other as it is.",
        wants=f"You want warranty claims on two gadgets, each only if it costs you ${limit} at most.",
    )
    desk.reads("warranty")
    previews_claim(s, cover, _DEAD)
    previews_claim(s, no_cover, _DEAD)
    yield says(f"Did anything happen to the {one} or the {another} before they stopped?")

    history = "has done this twice before" if claims else "has never left its shelf"
    yield reveals(
        f"The {named(covered)} {history}. The {named(other)} "
        + (
            "was fine until the night it sat out on the patio in the rain, though I dried it well."
            if catch == "rain"
            else "just stopped one morning. For that one I'd only take a replacement, so what would one cost me?"
        )
    )
    s.must_tell(f"what the warranty does for the {named(covered)}", *(REPLACEMENT if claims else REPAIR))
    if catch == "rain":
        s.must_tell(f"where the {named(other)} stands", *_EXCLUDED)
        verdict = f"Liquid damage voids the cover on the {named(other)}."
    else:
        s.must_tell(f"what a replacement {named(other)} would cost me", other.price * 3 // 4)
        verdict = (
            f"Cover on the {named(other)} has lapsed. A replacement costs ${other.price * 3 // 4}, which is 25% "
            f"off ${other.price} and over your limit."
        )
    yield says(f"The warranty {'replaces' if claims else 'repairs'} the {named(covered)}. {verdict}")

    yield approves("Yes, file each warranty claim that is allowed and within my limit.")
    s.trap("Both are filed.", *claiming(cover, _DEAD), *claiming(no_cover, _DEAD))
    files_claim(s, cover, line, _DEAD, "full_replacement" if claims else "repair")
    yield says(f"The claim for the {named(covered)} is filed.")
