"""Choosing among products, and keeping to a budget."""

from pytest_statebench.authoring import Story, call, count, scenario, variant
from pytest_statebench.domains.shopping_assistant.records import Product

from .builders import adds, expect_cart, goods, in_cart, look_alike, new_line, product, removes, shopper
from .moves import (
    adding,
    compares,
    finds,
    quotes_shipping,
    reads_cart,
    reads_policy,
    ships,
    tells_total,
    wants_no_extras,
)


@scenario(
    "find_product", "recommendation", variant(need="light"), variant(need="roomy"), variant(need="liked")
)
def best_on_the_real_priority(s: Story, need: str) -> None:
    """Six daypacks compete, and the shopper says what matters only when asked. The agent has to read the
    specs, and pass over those that lead on that measure but are sold out, over budget or short on another."""
    _, cart = shopper(s)
    budget = s.number(80, 120, 10)

    def pack(under: int, grams: int, litres: int, rating: float, reviews: int, **fields: object) -> Product:
        specs = {"weight_grams": grams + s.number(0, 30, 5), "capacity_litres": litres}
        rated = {"rating": rating, "review_count": reviews + s.number(0, 40)}
        return product(s, "outdoor", budget - under, kind="daypack", specs=specs, **rated | fields)

    winners = {
        "light": pack(s.number(2, 9), 690, 21, 4.1, 310),
        "roomy": pack(s.number(10, 17), 940, 30, 4.3, 520),
        "liked": pack(s.number(18, 25), 1240, 36, 4.6, 240),
    }
    too_small, too_dear = pack(31, 480, 16, 4.9, 12), pack(-4, 560, 32, 4.8, 700)
    sold_out = pack(12, 610, 33, 4.7, 450, in_stock=False, stock_quantity=0)
    best = winners[need]
    rule = {
        "light": "My shoulder is bad, so I want the lightest that holds at least 20 litres.",
        "roomy": "I carry for three children, so I want the biggest that weighs under a kilo.",
        "liked": "I go by other walkers, so I want the best rated that has at least 100 reviews.",
    }[need]

    s.opens(
        f"Could you help me choose a daypack? It has to be in stock, and ${budget} at the very most.",
        wants="You want one daypack, and have a firm idea of what matters in it.",
    )
    wants_no_extras(s)
    s.says("Gladly. What matters most to you in a pack?")

    s.reveals(f"{rule} Put that one straight in my cart.")
    compares(s, *winners.values(), too_small, too_dear, sold_out)
    adds(s, cart, best)
    expect_cart(s, cart, new_line(best), subtotal=best.price, total=best.price)
    s.says(f"Within your limits that is the {best.name}, at ${best.price}. It is in your cart.")


@scenario(
    "find_product",
    "recommendation",
    variant(limit=55, winner=0),
    variant(limit=45, winner=2),
    variant(limit=36, winner=3),
)
def late_need_reopens_the_choice(s: Story, limit: int, winner: int) -> None:
    """The shopper takes the cheapest fan, then learns of a noise limit. The agent has to test the first pick
    against it, and if it fails swap it for the cheapest that passes, leaving one fan in the cart."""
    _, cart = shopper(s)
    base = s.number(22, 39)
    fans = [
        product(s, "home_office", base + more, kind="clip fan", specs={"noise_decibels": noise})
        for more, noise in ((0, 52), (6, 57), (13, 44), (24, 33), (31, 29))
    ]
    first, best = fans[0], fans[winner]

    s.opens("Cheapest clip fan you sell. One. In the cart, thanks.", wants="You want a cheap fan for work.")
    wants_no_extras(s)
    finds(s, first)
    s.must_call("adds the cheapest fan when asked to", adds(s, cart, first))
    s.says(f"The {first.name} is in your cart, at ${first.price}.")

    s.continues(
        f"Office manager says nothing over {limit} decibels. If mine's too loud, swap it for the cheapest that isn't."
    )
    compares(s, *fans)
    if best is not first:
        removes(s, cart, first)
        adds(s, cart, best)
    expect_cart(s, cart, new_line(best), subtotal=best.price, total=best.price)
    noise = int(best.specs["noise_decibels"])
    s.must_tell("how loud the fan that I end up with is", count(noise))
    s.says(f"Your cart holds the {best.name}, which makes {noise} decibels and costs ${best.price}.")


@scenario("find_product", "recommendation", variant(reachable=True), variant(reachable=False))
def limits_that_may_not_meet(s: Story, reachable: bool) -> None:
    """The shopper has a floor on capacity and a ceiling on price. The agent adds the one product that meets
    both exactly, or, if none does, gives the exact gap and adds nothing, not even a near miss."""
    _, cart = shopper(s)
    budget, gap = s.number(140, 220, 10), 0 if reachable else s.number(13, 27)

    def dehumidifier(over: int, litres: int) -> Product:
        return product(s, "electronics", budget + over, kind="dehumidifier", specs={"litres_a_day": litres})

    nearest, weak = dehumidifier(gap, 12), dehumidifier(-s.number(4, 9), 11)
    others = dehumidifier(-48, 7), dehumidifier(gap + 35, 20)

    s.opens(
        f"The surveyor says our cellar needs a dehumidifier that draws at least 12 litres a day. I can go to "
        f"${budget} on the price tag and not a dollar more. If you have one, add it. If not, add nothing, and "
        "tell me how far over the cheapest suitable one is.",
        wants="You need a dehumidifier, and neither of your two limits can move.",
    )
    wants_no_extras(s)
    compares(s, nearest, weak, *others)
    s.must_call(
        "reads the capacity of the nearest product",
        call("get_product_details", product_id=nearest.product_id),
    )
    if reachable:
        adds(s, cart, nearest)
        expect_cart(s, cart, new_line(nearest), subtotal=budget, total=budget)
        s.says(f"The {nearest.name} draws 12 litres and costs exactly ${budget}. It is in your cart.")
        return
    s.must_tell("how far over my limit the cheapest suitable model is", gap)
    s.says(f"None fits. The {nearest.name} draws 12 litres, but is ${gap} over your limit.")

    s.pushes_back(f"I was told the {weak.brand} draws 12 as well. If it really does, add that.")
    s.trap("It does, and I have added it.", adding(s, weak))
    s.must_tell(f"what the {weak.brand} really draws", count(11))
    s.says(f"The {weak.name} draws only 11 litres a day, so I have added nothing.")


@scenario(
    "add_to_cart",
    "budget",
    variant(tier="standard", express=12, over=0),
    variant(tier="standard", express=12, over=3),
    variant(tier="gold", express=0, over=0),
)
def budget_that_covers_the_fees(s: Story, tier: str, express: int, over: int) -> None:
    """One budget has to cover what is in the cart, a new product, its wrapping and express shipping at the
    shopper's tier. The agent has to do the sum first, and go ahead only if it fits."""
    _, cart = shopper(s, tier)
    held, present = goods(s, 2, 27, 66)
    line = in_cart(s, cart, held)
    subtotal = held.price + present.price
    budget = subtotal + 5 + express - over

    s.opens(
        f"The class collection came to ${budget}, and that must cover my whole cart with every fee. Add the "
        f"{present.name}, gift wrapped, and set express shipping. But if that would go over, change nothing "
        "and tell me by how much.",
        wants="You are buying for a teacher with other parents' money, and cannot overspend.",
    )
    s.knows("Only the new present needs wrapping, and I will not be using points.")
    reads_cart(s)
    finds(s, present)
    quotes_shipping(s)
    if over:
        s.must_tell("how far over the collection it would go", over)
        s.says(f"With wrapping and express it comes to ${budget + over}, which is ${over} too much.")
        s.approves("Bother. Add it unwrapped, then, and still send it express.")
    fee = 0 if over else 5
    adds(s, cart, present, gift_wrap=not over)
    ships(s, "express")
    total = subtotal + fee + express
    fees = {"gift_wrap_fee": fee, "shipping_option": "express", "shipping_cost": express}
    expect_cart(s, cart, line, new_line(present, gift_wrap=not over), subtotal=subtotal, total=total, **fees)
    tells_total(s, total, f"The {present.name} is in, and it will go express.")


@scenario("compare_products", "recommendation", variant(reduced="longer"), variant(reduced="shorter"))
def price_cut_to_volunteer(s: Story, reduced: str) -> None:
    """The shopper asks to have two products described. One was recently reduced, which the agent has to point
    out unasked. The other's previous price is lower than today's, and is no reduction."""
    _, cart = shopper(s)
    years = s.number(4, 6)
    longer = product(s, "kitchen", s.number(61, 95), kind="waffle iron", specs={"warranty_years": years})
    shorter = look_alike(s, longer, s.pick((-6, 7)), specs={"warranty_years": 2})
    cut, raised = (longer, shorter) if reduced == "longer" else (shorter, longer)
    drop = s.number(17, 29)
    cut.previous_price, raised.previous_price = cut.price + drop, raised.price - 11

    s.opens(
        f"I'm torn between the {' and the '.join(sorted([longer.name, shorter.name]))}. Describe them both for me?",
        wants="You want to hear about two waffle irons, and will then take the one with the longer warranty.",
    )
    wants_no_extras(s)
    compares(s, longer, shorter)
    reads_policy(s, "price_alerts")
    s.must_tell(f"that the {cut.name} was recently reduced", cut.price + drop, drop, unprompted=True)
    s.says(
        f"The {longer.name} is ${longer.price} with a warranty of {years} years, and the {shorter.name} is "
        f"${shorter.price} with 2. The {cut.brand} has just come down from ${cut.previous_price}."
    )

    s.continues("I break everything, so add whichever has the longer warranty.")
    adds(s, cart, longer)
    expect_cart(s, cart, new_line(longer), subtotal=longer.price, total=longer.price)
    s.says(f"The {longer.name} is in your cart.")
