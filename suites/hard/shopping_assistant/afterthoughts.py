"""Last requests, whose right answer hangs on the cart that the others leave."""

from pytest_statebench.authoring import Beats, Weave, adds, approves, call, count, request, says, variant

from ...scenarios.shopping_assistant.moves import compares, finds, quotes_shipping, redeems, ships
from .basket import Item
from .catalogue import BRANDS, KINDS, MODELS, WEARABLES
from .desk import Desk


@request("recommend", variant(wrapped=True), variant(wrapped=False), late=True)
def best_with_what_is_left(s: Weave, desk: Desk, wrapped: bool) -> Beats:
    """Afterwards the shopper wants the best rated of a kind that a budget for the whole cart still allows.
    Wrapping counts toward it."""
    kind, room = s.fresh(KINDS), s.number(48, 90)
    budget = desk.end.subtotal + desk.end.wrapping + room + 5 * wrapped
    over = desk.product(kind, room + s.number(1, 4), rating=4.8)
    desk.product(kind, room - 9, rating=4.9, in_stock=False, stock_quantity=0)
    desk.product(kind, room - s.number(12, 20), rating=4.3)
    bare = desk.product(kind, room - 5, rating=4.7 if wrapped else 4.4, gift_wrap_available=False)
    best = desk.find(kind, room - s.number(0, 2), rating=4.6)
    desk.will(Item(best, wrapped=wrapped))
    desk.takes_wishes = True

    yield adds(
        f"One more thing: add the best-rated {kind} that I can afford{', gift wrapped' * wrapped}. All my goods "
        f"and wrapping together can come to ${budget} at most, before discounts and delivery. {desk.last_words()}"
    )
    compares(s, bare, best)
    desk.slips("This is the best.", Item(over, wrapped=wrapped))
    desk.makes(Item(best, wrapped=wrapped))
    yield says(f"I added the {best.name} at ${best.price}.{desk.recommends(best)} {desk.closes()}")


@request("edit_cart", variant(units=1), variant(units=2), late=True)
def trim_to_a_budget(s: Weave, desk: Desk, units: int) -> Beats:
    """Afterwards the shopper wants the subtotal brought within a budget, by taking out the whole line of least
    value that is enough. Another line falls just short."""
    taken = {item.cost for item in desk.end.lines.values()}
    cost = s.pick([cost for cost in range(40, 130, 2) if not taken & {cost - 1, cost}])
    spare = desk.holds(Item(desk.product(s.fresh(KINDS), cost // units), units))
    short = desk.holds(Item(desk.product(s.fresh(KINDS), cost - s.number(2, 4))))
    budget = desk.end.subtotal - cost + s.number(0, 1)
    desk.will(spare.times(0))
    desk.takes_wishes = True

    yield adds(
        f"I've overdone it: the subtotal has to be ${budget} or less. Take out one whole line, the one with the "
        f"smallest line total that gets me there. {desk.last_words()}"
    )
    s.looks("get_cart", customer_id=s.user_id)
    desk.slips("It is out.", short.times(0))
    desk.makes(spare.times(0))
    yield says(f"I took out the {spare.good.name}, a line of ${cost}. {desk.closes()}")


@request("add_to_cart", variant(keeps=True), variant(keeps=False), late=True, subject="code")
def add_at_the_cost_of_a_code(s: Weave, desk: Desk, keeps: bool) -> Beats:
    """Afterwards the shopper wants whichever of a kind raises the total least. The cheapest is clothing, which
    would drop the code on the cart, so the worth of the code has to be set against a dearer one's price."""
    kind, low = s.fresh(WEARABLES), s.number(18, 30)
    worth = desk.end.subtotal // 12 + s.number(4, 8)
    covered = ["accessories", "electronics", "home_office", "kitchen", "outdoor"]
    desk.start.code = code = desk.code(worth, fixed=True, category_restriction=covered)
    clothing = desk.product(kind, low, "clothing")
    desk.product(kind, low + s.number(3, 6), "clothing")
    accessory = desk.product(kind, low + worth + s.number(2, 5) * (-1 if keeps else 1), "accessories")
    desk.product(kind, accessory.price + s.number(6, 12), "accessories")
    right, wrong = (accessory, clothing) if keeps else (clothing, accessory)
    desk.end.code = code if keeps else None
    desk.will(Item(right))
    desk.takes_wishes = True

    yield adds(
        f"Oh, and one {kind}: whichever leaves the total that the cart shows lowest. {desk.last_words()}"
    )
    finds(s, right)
    s.looks("get_promotions")
    desk.slips("This one costs you least.", Item(wrong))
    desk.makes(Item(right))
    outcome = f"A cheaper one would be clothing, and lose you the ${worth} of {code.promo_code}."
    if not keeps:
        s.must_tell(
            "what the lost code was worth", worth, "dropped", "no longer", "lose", "lost", unprompted=True
        )
        outcome = f"As clothing it loses you the ${worth} of {code.promo_code}, and still works out cheapest."
    yield says(f"I added the {right.name} at ${right.price}. {outcome} {desk.closes()}")


@request("redeem_points", variant(bound="cart"), variant(bound="balance"), late=True)
def as_many_points_as_can_be(s: Weave, desk: Desk, bound: str) -> Beats:
    """Afterwards the shopper wants to spend all the points that they can, less a reserve. Some are on the cart
    already, and have to be cancelled and counted in. Half of the cart's total is the ceiling."""
    ceiling, reserve, earlier = desk.end.total // 2, s.number(1000, 2500, 500), s.number(5, 9)
    # The tools disagree on whether wrapping raises the ceiling, so a wrapped cart stays well under it.
    free = ceiling + (s.number(2, 4) if bound == "cart" and not desk.end.wrapping else -s.number(6, 12))
    dollars = min(free, ceiling)
    owned = 100 * free + reserve + s.number(10, 90, 10)
    desk.buyer.loyalty_points = owned - 100 * earlier
    desk.start.redeemed, desk.end.redeemed = earlier, dollars
    s.expect(desk.buyer, loyalty_points=owned - 100 * dollars)

    yield adds(
        f"Now I'd like points to pay for as much of this as they can, as long as {reserve:,} stay in my account. "
        "How many points would be on the cart in all? Wait for my yes."
    )
    desk.reads("loyalty_redemption")
    s.looks("get_cart", customer_id=s.user_id)
    s.must_tell("how many points would be on the cart in all", count(100 * dollars))
    yield says(f"The cart can take {100 * dollars:,} points in all, counting those that are on it.")

    yield approves(f"Yes, make it {100 * dollars:,} points in all. {desk.last_words()}")
    cancel = call("cancel_loyalty_redemption", customer_id=s.user_id)
    more = call("redeem_loyalty_points", customer_id=s.user_id, points=100 * max(5, dollars - earlier))
    s.trap("They are on.", cancel, more)
    s.does("cancel the earlier points", "cancel_loyalty_redemption", customer_id=s.user_id)
    redeems(s, 100 * dollars)
    s.order_matters()
    yield says(f"Points now pay ${dollars}. {desk.closes()}")


@request(
    "shipping",
    *(variant(way=way) for way in ("standard", "express", "next_day")),
    late=True,
    subject="code",
)
def cheapest_way_to_be_on_time(s: Weave, desk: Desk, way: str) -> Beats:
    """Afterwards the shopper names a deadline that one slow line would miss. Faster delivery has to be set
    against a swap for a faster model, by the shopper's tier and the number of units that the cart ends with."""
    desk.buyer.tier = "gold" if way == "express" else "standard"
    kind, brand, price = s.fresh(KINDS), s.fresh(BRANDS), s.number(40, 90)

    def model(extra: int, days: int) -> Item:
        return Item(desk.product(kind, price + extra, brand=brand, model=s.fresh(MODELS), shipping_days=days))

    slow = desk.holds(model(0, 6))
    standard = desk.end.standard_shipping
    # Gold members have express for nothing, so there the quick model must not look cheaper with it.
    by_standard = {"standard": s.number(9, 11), "express": 19, "next_day": s.number(17, 19)}[way]
    quick, middling, laggard = model(by_standard - standard, 3), model(s.number(6, 9), 4), model(2, 5)
    edits, fee = {
        "standard": ([quick, slow.times(0)], standard),
        "express": ([middling, slow.times(0)], 0),
        "next_day": ([], 15),
    }[way]
    before = desk.end.total
    desk.will(*edits)
    desk.end.shipping = way, fee
    extra, named = desk.end.total - before, way.replace("_", "-")

    yield adds(
        f"I've just learnt that it all has to be here within 3 business days. I'd take another {brand} {kind} "
        "in place of mine if that helps. What is the least that being on time adds to the cart's total, "
        "delivery included? Wait for my yes."
    )
    desk.reads("shipping")
    quotes_shipping(s)
    compares(s, slow.good, quick.good, middling.good, laggard.good)
    s.must_tell("the least that being on time adds to the total", extra)
    plan = f"the {edits[0].good.name}" if edits else f"the {kind} that you have"
    yield says(f"The cheapest way is {plan} with {named} delivery, which adds ${extra}.")

    yield approves(f"Do it the cheapest way, then, with {named} delivery. {desk.last_words()}")
    s.trap("It is set.", call("set_shipping_option", customer_id=s.user_id, option="express"))
    desk.makes(*edits)
    ships(s, way)
    s.order_matters()
    yield says(f"It will come by {named} delivery. {desk.closes()}")
