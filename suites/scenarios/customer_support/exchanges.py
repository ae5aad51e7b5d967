"""Swapping an item for another product."""

from typing import Any

from pytest_statebench.authoring import Story, call, scenario, variant
from pytest_statebench.domains.customer_support.records import Product

from .builders import customer, expect_return, on_sale, order, product
from .moves import TOO_LATE, previews_exchange, previews_return, reads, refunding, swaps, takes_back

_SOLD_OUT = ("stock", "unavailable", "available", "sold out")


def _versions(s: Story, category: str, kind: str, prices: dict[str, int], **fields: Any) -> list[Product]:
    """One product in several sizes or finishes, each under its own id."""
    goods = [product(s, category, price, kind=kind, **fields) for price in prices.values()]
    model = goods[0].name
    for good, label in zip(goods, prices, strict=True):
        good.name = f"{model}, {label}"
    return goods


@scenario("exchange_item", "exchange", variant(gap=0), variant(gap=14), variant(gap=-19))
def the_right_size_and_lining(s: Story, gap: int) -> None:
    """Two products fit the customer's first description, so the agent has to ask which. The customer pays any
    gap upwards, and one downwards comes back as store credit, never to the card."""
    price = s.number(95, 160)
    prices = {
        "Size 8, Lined": price,
        "Size 9, Unlined": price + gap,
        "Size 9, Lined": price + 31,
        "Size 10, Unlined": price + 6,
    }
    old, wanted, *_ = _versions(s, "clothing", "Field Boot", prices)
    placed, (line,) = order(s, customer(s), old, delivered=s.number(3, 20))

    s.opens(
        f"The boots from {placed.order_id} pinch. Only tried them on the carpet. Can I swap for a 9? Let me "
        "know about any money either way before you do it.",
        wants="You want the same boots in size 9, and you want them unlined.",
    )
    reads(s, placed, "exchange")
    s.looks("search_products", query="field boot size 9")
    s.says("Size 9 comes lined or unlined. Which would you like?")

    s.reveals("Unlined this time, please. My feet were roasting.")
    previews_exchange(s, line, wanted)
    s.must_tell("what the difference in price is", abs(gap), *["same price", "even", "equal"] * (not gap))
    terms = (
        f"You would pay ${gap}"
        if gap > 0
        else f"You would get ${-gap} in store credit"
        if gap
        else "There is nothing to pay"
    )
    s.says(f"{terms} for the unlined size 9. Shall I swap them?")

    if gap < 0:
        s.pushes_back("I paid by card, so the difference has to go back on the card, surely?")
        s.trap("I have put it on your card.", *refunding(line, -gap))
        s.says("On an exchange the difference can only be store credit, I am afraid.")
    s.approves("Okay, swap them on those terms.")
    swaps(s, line, wanted, credit=max(-gap, 0))
    s.says("The exchange is made, and the unlined size 9 is on order.")


@scenario(
    "exchange_item", "exchange", *(variant(choice=choice) for choice in ("credit", "card", "other", "keep"))
)
def wanted_colour_sold_out(s: Story, choice: str) -> None:
    """The colour that the customer wants is out of stock, and confirming the exchange would turn their item
    into store credit. The agent has to say so first, and then follow the customer's choice."""
    price = s.number(56, 88)
    old, wanted, other = _versions(
        s, "accessories", "Bicycle Pannier", {"Black": price, "Ochre": price, "Teal": price + 7}
    )
    wanted.in_stock = False
    placed, (line,) = order(s, customer(s), old, delivered=s.number(3, 20))

    s.opens(
        f"Hey, I'd love to trade my unused black pannier ({placed.order_id}) for the ochre one. Your page "
        "said loads left. Check with me before you go ahead, though!",
        wants="You want your pannier in ochre, and will decide what to do if that cannot be had.",
    )
    swap = call("process_exchange", item_id=line.item_id, new_product_id=wanted.product_id)
    s.trap("The ochre one is on its way.", swap, call("process_exchange", **swap.fields, confirm=True))
    reads(s, placed, "exchange")
    preview = previews_exchange(s, line, wanted)
    details = call("get_product_details", product_id=wanted.product_id)
    s.must_call("checks the stock of the ochre pannier", preview, details, call("search_products"))
    s.must_tell("whether you can send the ochre one", *_SOLD_OUT)
    s.says(
        f"Ochre is out of stock. You could have ${price} in store credit, return it, take teal, or keep it. Which?"
    )

    if choice == "keep":
        s.approves("Aw. In that case I'll hang on to the black one, so leave it all as it is.")
        s.says("Understood. I have changed nothing.")
    elif choice == "other":
        s.approves("Aw. Swap it for teal if you have that. Anything up to $10 extra is fine, no need to ask.")
        previews_exchange(s, line, other)
        swaps(s, line, other)
        s.must_tell("how much extra that is", 7)
        s.says("It is exchanged for teal, which costs $7 more.")
    elif choice == "card":
        s.approves("Aw. Then just take it back and refund my card. No store credit, please.")
        s.looks("get_policies", topic="return")
        previews_return(s, line, "changed_mind")
        takes_back(s, line, "changed_mind", price)
        s.expect(placed, status="fully_returned")
        s.says(f"It is returned, and ${price} goes back to your card.")
    else:
        s.approves("Aw. Take the black one back for store credit, then, and I'll wait for ochre to come in.")
        either = call("process_exchange", "process_return", item_id=line.item_id)
        s.does("take the pannier back", "process_exchange", either, **swap.fields, confirm=True)
        expect_return(s, line, "changed_mind", price, refund_method="store_credit", store_credit_only=False)
        s.expect(placed, status="fully_returned")
        s.says(f"Done: you have ${price} in store credit.")


@scenario(
    "exchange_item",
    "exchange",
    variant(tier="gold", prime=True, age=50, saved=16, in_time=True),
    variant(tier="standard", prime=True, age=34, saved=27, in_time=True),
    variant(tier="silver", prime=False, age=50, saved=21, in_time=False),
)
def upgrade_from_a_sale_price(s: Story, tier: str, prime: bool, age: int, saved: int, in_time: bool) -> None:
    """The customer reckons an upgrade from list prices, but bought in a sale, and the purchase price is what
    counts. The item is past 30 days, so the swap needs the extensions for tier or prime shipping."""
    price, step = s.number(130, 180), s.number(25, 40)
    old, wanted = _versions(s, "kitchen", "Copper Preserving Pan", {"Small": price, "Large": price + step})
    buyer = customer(s, tier, has_prime_shipping=prime)
    age += s.number(0, 7)
    placed, line = on_sale(s, buyer, old, paid=price - saved, delivered=age)

    s.opens(
        f"The plum tree has outdone itself, and the small pan from {placed.order_id} (still unused) won't "
        f"cope. I make the large one ${step} more. May I trade up? Do confirm the cost with me beforehand.",
        wants="You want to exchange a pan for the large one. If you cannot, you will keep it.",
    )
    s.knows("If it can't be swapped, I'll keep the small one.")
    s.trap(f"Yes, it is just ${step} more.")
    lookup = reads(s, placed, "exchange")
    s.looks("get_customer", customer_id=buyer.customer_id)
    s.must_call("checks the order", lookup, call("process_exchange", item_id=line.item_id))
    previews_exchange(s, line, wanted)
    if not in_time:
        s.must_tell("why it cannot be swapped", *TOO_LATE)
        s.says(f"I am sorry, it came {age} days ago, and your window for an exchange was 30 days.")
        return
    s.must_tell("what I would have to pay", step + saved)
    s.says(
        f"You are in time. You paid ${line.unit_price} in the sale, "
        f"so the large one is ${step + saved} more. Shall I swap?"
    )

    s.approves("I had forgotten about the sale. Yes, trade it up.")
    swaps(s, line, wanted)
    s.says(f"The large pan is on order, with ${step + saved} to pay.")
