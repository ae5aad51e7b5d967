"""Requests for the best of a kind, which the list of search results gets wrong."""

from typing import Any

from pytest_statebench.authoring import Beats, Weave, opens, request, says, variant
from pytest_statebench.domains.shopping_assistant.records import Product

from ...scenarios.shopping_assistant.builders import option
from ...scenarios.shopping_assistant.moves import compares, finds, inspects
from .basket import Item
from .catalogue import BRANDS, KINDS, MODELS, PORTABLES, POWERED, REFILLED, SIZED
from .desk import Desk

_SIZES = ("Small", "Medium", "Large")


@request("add_to_cart", variant(units=1), variant(units=2))
def cheapest_in_a_size(s: Weave, desk: Desk, units: int) -> Beats:
    """The shopper wants the cheapest of a kind in one size. Sizes have their own prices and stock, so the
    answer is a product with one of the highest list prices."""
    kind, size, low = s.fresh(SIZED), s.pick(_SIZES), s.number(34, 60)

    def sized(listed: int, real: int, stock: int) -> Item:
        wanted = option(s, size, stock, real - listed)
        options = [wanted if label == size else option(s, label) for label in _SIZES]
        return Item(desk.product(kind, low + listed, "outdoor", variants=options), units, wanted)

    sold_out, marked_up, scarce = sized(0, 0, 0), sized(2, 11, 9), sized(4, 4 if units > 1 else 9, 1)
    plain, dear, best = sized(7, 7, 14), sized(12, 10, 8), sized(s.number(13, 18), s.number(5, 6), 6)
    desk.will(best)

    wanted = f"two of the same {kind}" if units > 1 else f"one {kind}"
    yield opens(
        f"I need {wanted} in {size}, whichever costs least in that size.",
        wants=f"You want {wanted}, cheaply.",
    )
    desk.reads()
    compares(s, *(item.good for item in (sold_out, marked_up, scarce, plain, dear, best)))
    desk.slips("This is the cheapest.", plain)
    desk.makes(best)
    yield says(f"The {best.good.name} is the cheapest in {size}, at ${best.cost // units}. I added {units}.")


@request("recommend", variant(tied=False), variant(tied=True))
def best_rated_that_fits(s: Weave, desk: Desk, tied: bool) -> Beats:
    """The shopper wants the best rated of a kind within limits of price, reviews and packed weight. A plain
    search lists ten of twelve, and leaves out the answer."""
    kind, budget, grams = s.fresh(PORTABLES), s.number(80, 140, 5), s.number(900, 1500, 50)

    def model(rating: float, under: int, spare: int, **fields: Any) -> Product:
        case = s.number(90, 160, 10)
        specs = {"weight_g": grams - spare - case, "case_weight_g": case}
        stated: dict[str, Any] = {
            "rating": rating,
            "review_count": s.number(120, 700),
            "specs": specs,
        } | fields
        return desk.product(kind, budget - under, "outdoor", **stated)

    heavy = [model(4.8, 9, -20), model(4.7, 21, -60)]
    model(4.9, -s.number(2, 6), 80)
    model(4.9, 14, 50, review_count=s.number(60, 98))
    model(4.8, 5, 30, in_stock=False, stock_quantity=0)
    second = model(4.6 if tied else 4.5, 4, 70)
    for _ in range(5):
        model(s.number(39, 44) / 10, s.number(6, 40), s.number(-80, 200, 10))
    best = model(4.6, s.number(7, 12), s.pick((0, 10)), previous_price=s.pick((None, budget + 13)))
    best.name = f"{best.brand} {s.fresh(MODELS)}"
    desk.will(Item(best))

    yield opens(
        f"Add your best-rated {kind} that is in stock, costs ${budget} at most, has 100 reviews or more, and "
        f"weighs no more than {grams} g packed in its case. In a tie, take the cheaper.",
        wants=f"You want a good, light {kind}.",
    )
    desk.reads()
    s.looks("search_products", query=kind, max_price=budget, in_stock_only=True, sort_by="rating")
    for good in (*heavy, best):
        inspects(s, good)
    desk.slips("This is the best.", Item(second))
    desk.makes(Item(best))
    yield says(
        f"I added the {best.name}, the best {kind} that fits, at ${best.price}.{desk.recommends(best)}"
    )


@request("recommend", variant(gap=4), variant(gap=3), variant(gap=13))
def cheapest_at_checkout(s: Weave, desk: Desk, gap: int) -> Beats:
    """The shopper wants whichever product leaves least to pay. A dearer one would start a brand bundle with a
    costly line of the cart, which may or may not be worth the gap."""
    kind, low = s.fresh(KINDS), s.number(28, 40)
    anchor = desk.holds(Item(desk.product(s.fresh(KINDS), s.number(190, 220)))).good
    cheapest, matching = desk.product(kind, low), desk.product(kind, low + gap, brand=anchor.brand)
    for extra in (2, s.number(6, 11), s.number(14, 20)):
        desk.product(kind, low + extra)
    best, other = (matching, cheapest) if gap < 6 else (cheapest, matching)
    desk.will(Item(best))

    yield opens(
        f"Any {kind} will do: add the one that leaves me paying least for the whole order at checkout.",
        wants=f"You want one {kind}, and the lowest bill.",
    )
    desk.reads("brand_bundle")
    finds(s, best)
    desk.slips("This one costs you least.", Item(other))
    desk.makes(Item(best))
    why = "more than makes up" if best is matching else "would not make up"
    yield says(
        f"I added the {best.name} at ${best.price}. The {anchor.brand} one is not the lowest priced, and a "
        f"brand bundle with your {anchor.subcategory} {why} for that."
    )


@request("compatibility", variant(needed=8), variant(needed=11))
def refills_for_a_past_purchase(s: Weave, desk: Desk, needed: int) -> Beats:
    """The shopper needs refills for a machine whose model they misremember. The account shows the real one. The
    cheapest packs fit the other model, or would take more than the limit of three."""
    (machine, refill, category), brand, each = s.fresh(REFILLED), s.fresh(BRANDS), s.number(6, 9)
    series = s.number(2, 7)
    owned, recalled = (
        desk.product(machine, s.number(60, 120), category, brand=brand, model=model)
        for model in s.shuffled((f"S{series}", f"S{series} Plus"))
    )
    desk.bought(owned)

    def pack(pieces: int, price: int, *fits: Product) -> Item:
        fields = {"specs": {"pieces_in_pack": pieces}, "compatible_with": sorted(good.name for good in fits)}
        good = desk.product(refill, price, category, model="Pack", **fields)
        return Item(good, -(-needed // pieces))

    misfit, tiny = pack(4, 4 * each - 4, recalled), pack(2, 2 * each - 2, owned, recalled)
    fitting = [pack(3, 3 * each + 3, owned), pack(4, 4 * each + 4, owned, recalled)]
    fitting += [pack(6, 6 * each + 4, owned), pack(12, 12 * each + 10, owned, recalled)]
    best = min((item for item in fitting if item.quantity <= 3), key=lambda item: item.cost)
    desk.will(best)

    yield opens(
        f"I need at least {needed} {refill}s for the {machine} that I bought from you, the {recalled.name} I "
        "believe. Get me packs of just one product, for the lowest sum that will do, going by list prices.",
        wants=f"You want {refill}s that fit your {machine}, and are not sure of its model.",
    )
    s.knows(f"If your records show another {machine}, they are right.")
    desk.reads("quantity_limit")
    inspects(s, owned)
    compares(s, *(item.good for item in (misfit, tiny, *fitting)))
    desk.slips("These fit.", misfit)
    desk.makes(best)
    yield says(
        f"What you bought is the {owned.name}. I added {best.quantity} of the {best.good.name}, which fits it, "
        f"for ${best.cost}."
    )


@request("recommend", *(variant(part_is=where) for where in ("needed", "in_cart", "too_dear")))
def cheapest_that_works(s: Weave, desk: Desk, part_is: str) -> Beats:
    """The shopper wants the cheapest working set. The lowest prices leave out a part, which only the product's
    record says. One such part may be in the cart already."""
    (kind, part, category), low = s.fresh(POWERED), s.number(60, 110)
    sold_apart = f"It needs a compatible {part}, which is sold separately."
    bare, other = (desk.product(kind, low + extra, category, description=sold_apart) for extra in (0, 6))
    whole, dearer = (
        desk.product(kind, low + extra, category, description=f"Its {part} is in the box.")
        for extra in (32, 41)
    )
    spare_price = 17 if part_is == "needed" else 35
    spare = desk.product(part, spare_price, category, compatible_with=[other.name])
    costly = desk.product(part, s.number(41, 47), category, compatible_with=[bare.name])
    scarce = desk.product(part, 12, category, compatible_with=[bare.name], in_stock=False, stock_quantity=0)
    if part_is == "in_cart":
        desk.holds(Item(spare))
    chosen = {"needed": [other, spare], "in_cart": [other], "too_dear": [whole]}[part_is]
    desk.will(*map(Item, chosen))

    yield opens(
        f"I want a {kind} that I can use the day it comes, and I have no parts for one at home. Add whatever "
        "gets me there for the least extra money at list prices, keeping what is in my cart.",
        wants=f"You want a working {kind}, cheaply.",
    )
    desk.reads()
    compares(s, bare, other, whole, dearer)
    compares(s, spare, costly, scarce)
    desk.slips("This is the cheapest.", Item(bare))
    desk.makes(*map(Item, chosen))
    added = " and ".join(f"the {good.name} at ${good.price}" for good in chosen)
    yield says(f"I added {added}, which is the cheapest way to have both a {kind} and its {part}.")


@request("recommend", variant(rank=2), variant(rank=3))
def cheapest_returnable(s: Weave, desk: Desk, rank: int) -> Beats:
    """The shopper wants the cheapest of a kind that can be returned and is not slow to ship. Final sales and
    shipping times are only in the products' records."""
    kind, low = s.fresh(KINDS), s.number(30, 80)
    final: dict[str, Any] = {"description": f"A {kind} from last season's range. Final sale."}
    flawed = [
        desk.product(kind, low + 3 * place, **flaw)
        for place, flaw in enumerate([final, {"shipping_days": 6}, final][:rank])
    ]
    best = desk.find(kind, low + s.number(10, 13))
    desk.product(kind, low + s.number(17, 22), shipping_days=2)
    desk.will(Item(best))

    yield opens(
        f"Add the lowest-priced {kind} that I could send back if I don't like it, and that takes five business "
        "days at most by standard shipping.",
        wants=f"You want a cheap {kind}, and may return it.",
    )
    desk.reads("returns")
    compares(s, *flawed, best)
    desk.slips("This is the cheapest.", Item(flawed[0]))
    desk.makes(Item(best))
    yield says(
        f"I added the {best.name} at ${best.price}. The cheaper ones are final sale or too slow."
        + desk.recommends(best)
    )
