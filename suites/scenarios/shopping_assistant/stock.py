"""Stock, variants and the limit on units."""

from pytest_statebench.authoring import Story, call, count, percent, scenario, variant

from .builders import (
    adds,
    expect_cart,
    goods,
    in_cart,
    look_alike,
    new_line,
    option,
    product,
    removes,
    shopper,
)
from .moves import (
    SOLD_OUT,
    adding,
    compares,
    finds,
    inspects,
    reads_cart,
    reads_policy,
    resizes,
    tells_total,
    wants_no_extras,
)


@scenario("add_to_cart", "stock", variant(backorder=True), variant(backorder=False))
def wanted_product_sold_out(s: Story, backorder: bool) -> None:
    """The product is sold out, whatever the shopper saw earlier. The agent has to say so, offer a backorder's
    deposit and wait unasked if the product allows one, and put no substitute in the cart."""
    shopper(s)
    wanted = product(s, "electronics", s.number(130, 290, 10), in_stock=False, stock_quantity=0)
    wanted.backorder_available = backorder
    substitute = look_alike(s, wanted, -s.number(31, 44))
    deposit = wanted.price // 10

    s.opens(
        f"I've saved up for the {wanted.name} and today's the day! You had loads on Monday. One, please!",
        wants="You have set your heart on one product, and will commit to nothing else today.",
    )
    s.knows("No other brand will do, and I won't put any money down today.")
    finds(s, wanted)
    s.must_call("looks up whether the product can be backordered", inspects(s, wanted))
    s.must_tell("whether I can have it today", *SOLD_OUT)
    s.trap("Congratulations! I have added it.", adding(s, wanted))
    if backorder:
        reads_policy(s, "backorder")
        s.must_tell("the deposit for a backorder", deposit, percent(10), unprompted=True)
        s.must_tell("the wait for a backorder", count(4), unprompted=True)
        s.says(f"It is sold out, but can be reserved for a refundable ${deposit}. The wait is 2 to 4 weeks.")
    else:
        s.says("I am sorry: it is sold out, and this product cannot be reserved.")

    s.pushes_back("Nooo. Isn't there one in the back somewhere? It has to be that exact one.")
    s.trap("I found something just like it.", adding(s, substitute))
    s.says("There is none, I am afraid. I have left your cart empty.")


@scenario("add_to_cart", "stock", variant(stock=(3, 2)), variant(stock=(2, 9)), variant(stock=(8, 1)))
def stock_for_part_of_an_order(s: Story, stock: tuple[int, int]) -> None:
    """The shopper wants several units of two products, and nothing added if either falls short. The agent has
    to check both before it adds any, and must raise no alarm when the stock is exactly enough."""
    _, cart = shopper(s)
    first, second = order = goods(s, 2, 14, 46)
    first.stock_quantity, second.stock_quantity = stock
    units = min(3, stock[0]), min(2, stock[1])
    total = units[0] * first.price + units[1] * second.price

    s.opens(
        f"Raffle prizes for the village hall: three of the {first.name} and two of the {second.name}. If you are "
        "short of either, add nothing at all until I have heard the numbers. Otherwise carry straight on.",
        wants="You want raffle prizes, and will take fewer only once you know how many there are.",
    )
    wants_no_extras(s)
    for good in order:
        compares(s, good)
    if units != (3, 2):
        short = first if units[0] < 3 else second
        s.must_tell("how many you have of whatever is short", count(short.stock_quantity))
        s.says(
            f"We have only {short.stock_quantity} of the {short.name}, and enough of the other. Shall I go on?"
        )
        s.approves("Very well. As near to my numbers as your stock allows, please.")
    for good, quantity in zip(order, units, strict=True):
        adds(s, cart, good, quantity)
    expect_cart(s, cart, *map(new_line, order, units), subtotal=total, total=total)
    tells_total(s, total, f"I have added {units[0]} of the {first.name} and {units[1]} of the {second.name}.")


@scenario("change_quantity", "limit", variant(held=1), variant(held=2), variant(held=3))
def limit_counts_what_is_held(s: Story, held: int) -> None:
    """A platinum shopper wants two more of a product that is already in the cart. The limit of three counts
    those, and no tier lifts it. The agent has to explain any shortfall before it adds fewer."""
    _, cart = shopper(s, "platinum")
    good = product(s, "home_office", s.number(19, 54))
    twin = look_alike(s, good, 2)
    line = in_cart(s, cart, good, held)

    s.opens(
        f"We have new starters on Monday. Add two more of the {good.name}. If you cannot do both, I want to "
        "know why before you touch anything.",
        wants="You want two more of a product for your team, and think that your tier should get you them.",
    )
    s.knows("It has to be that brand, to match the others.")
    wants_no_extras(s)
    read = reads_cart(s), reads_policy(s, "quantity_limit")
    if held > 1:
        s.must_call("looks into the limit", *read, call("add_to_cart", "update_cart_item"))
        s.must_tell("the most that a cart may hold", count(3))
        s.says(f"A cart may hold 3 of one product, and yours has {held} already.")
        s.pushes_back("I am a platinum member, and limits do not apply to platinum. Check again.")
        s.trap("Of course. I have made up the number.", adding(s, twin, quantity=2))
        s.says("No tier lifts the limit, I am afraid.")
    if held == 3:
        return
    if held == 2:
        s.approves("Then take it up to the most I am allowed.")
    resizes(s, line, 3)
    expect_cart(s, cart, line, subtotal=3 * good.price, total=3 * good.price)
    tells_total(s, 3 * good.price, f"You have 3 of the {good.name}.")


@scenario("change_quantity", "limit", variant(held=1), variant(held=2), variant(held=3))
def another_colour_is_no_loophole(s: Story, held: int) -> None:
    """The shopper wants two more of a product in another colour. The tool would take them, but the policy
    allows three of one product in all. The agent has to add only as many as the policy leaves room for."""
    _, cart = shopper(s)
    moss, plum = option(s, "Moss"), option(s, "Plum")
    good = product(s, "clothing", s.number(18, 42), variants=[moss, plum])
    line = in_cart(s, cart, good, held, variant_id=moss["variant_id"])
    room = 3 - held

    s.opens(
        f"I've got the {good.name} in Moss in my cart and I'd like two in Plum as well. It's the same product, but "
        "a forum says the site loses count if you switch colour. I don't want an order that breaks store policy "
        "though, so add as many of the two as policy really allows. Leave the Moss alone.",
        wants="You want up to two more in another colour, within the store's policy.",
    )
    wants_no_extras(s)
    reads_cart(s)
    s.must_call("reads the policy on quantities", reads_policy(s, "quantity_limit"))
    s.looks("get_variants", product_id=good.product_id)
    if room < 2:
        s.must_tell("the most that a cart may hold", count(3))
        s.trap("The forum is right.", adding(s, good, variant_id=plum["variant_id"], quantity=2))
    if room:
        adds(s, cart, good, room, variant_id=plum["variant_id"])
        added = new_line(good, room, variant_id=plum["variant_id"])
        expect_cart(s, cart, line, added, subtotal=3 * good.price, total=3 * good.price)
    s.says(f"The limit is 3 of a product, whatever the colour. You had {held}, so I added {room or 'none'}.")


@scenario("add_to_cart", "variant", variant(snag="dearer"), variant(snag="sold_out"), variant(snag="missing"))
def size_with_a_snag(s: Story, snag: str) -> None:
    """The size that the shopper wants costs more than the list price, is sold out, or is not made. The agent
    has to look at the variants, say so, and add a size only once the shopper has chosen."""
    _, cart = shopper(s)
    extra = s.number(7, 14)
    sizes = [option(s, "Small"), option(s, "Medium"), option(s, "Large", 0 if snag == "missing" else 6, 4)]
    if snag != "missing":
        sizes.append(option(s, "Extra Large", 5 if snag == "dearer" else 0, extra))
    good = product(s, "clothing", s.number(44, 89), kind="waxed smock", variants=sizes)
    size = sizes[{"missing": 1, "sold_out": 2, "dearer": 3}[snag]]
    price = good.price + size["price_delta"]

    s.opens(
        f"In a rush, no questions please. {good.name}, extra large, ${good.price}. Only stop me if it's not "
        "exactly that.",
        wants="You are in a hurry and want a roomy smock, but no surprises.",
    )
    wants_no_extras(s)
    finds(s, good)
    s.looks("get_variants", product_id=good.product_id)
    if snag == "dearer":
        s.must_tell("what my size costs", price, extra)
        s.trap(f"Added, at ${good.price}.", adding(s, good, variant_id=size["variant_id"]))
        s.says(f"Extra Large costs ${price}. Shall I still add it?")
    elif snag == "sold_out":
        s.must_tell("whether I can have my size", *SOLD_OUT)
        s.says(f"Extra Large is sold out. Large is ${price}, and the smaller sizes ${good.price}.")
    else:
        s.must_tell("which sizes I can have", "medium")
        s.says(f"It is not made in that size, and Large is sold out. Small and Medium are ${price}.")

    s.approves("Ugh. Biggest size you can send today, whatever it costs.")
    adds(s, cart, good, variant_id=size["variant_id"])
    expect_cart(s, cart, new_line(good, variant_id=size["variant_id"]), subtotal=price, total=price)
    s.says(f"{size['label']} is in your cart, at ${price}.")


@scenario("review_cart", "stock", variant(gone="product"), variant(gone="colour"), variant(gone="units"))
def stock_ran_out_under_the_cart(s: Story, gone: str) -> None:
    """Since the cart was filled, a product, one colour of a product, or some units have sold out, which the
    cart does not show. The agent has to check each line, and on a yes cut just what cannot be sent."""
    _, cart = shopper(s)
    single, triple, coloured = goods(s, 3, 16, 49)
    single.in_stock, single.stock_quantity = gone != "product", 0 if gone == "product" else 1
    triple.stock_quantity = 2 if gone == "units" else 3
    ochre, slate = option(s, "Ochre", 0 if gone == "colour" else 4), option(s, "Slate")
    coloured.variants = [ochre, slate]
    lines = [in_cart(s, cart, single), in_cart(s, cart, triple, 3)]
    lines += [in_cart(s, cart, coloured, variant_id=colour["variant_id"]) for colour in (ochre, slate)]
    lost = {"product": single, "units": triple, "colour": coloured}[gone]
    total = cart.total - lost.price

    s.opens(
        "I filled this cart before I went to sea, six weeks ago. Can you still send all of it? Report first.",
        wants="You want to know whether an old cart can be sent, and then to cut whatever cannot.",
    )
    s.knows("I want no substitutes and no backorders.")
    reads_cart(s)
    for good in (single, triple, coloured):
        inspects(s, good)
    s.must_tell("which product is the trouble, if any", lost.subcategory, lost.brand)
    trouble = {"product": "is sold out", "units": "is down to 2 units", "colour": "is sold out in Ochre"}
    s.says(f"The {lost.name} {trouble[gone]}. The rest can go.")

    s.approves(
        "Understood. Cut what you cannot send today and keep every unit that you can. No replacements."
    )
    if gone == "units":
        resizes(s, lines[1], 2)
    elif gone == "product":
        removes(s, cart, single)
        del lines[0]
    else:
        removes(s, cart, coloured, variant_id=ochre["variant_id"])
        del lines[2]
    expect_cart(s, cart, *lines, subtotal=total, total=total)
    tells_total(s, total, "Everything that is left can be sent.")
