"""Requests to put one product in the place of another, where something of the old line has to carry over."""

from pytest_statebench.authoring import (
    Beats,
    Weave,
    approves,
    objects,
    opens,
    request,
    reveals,
    says,
    variant,
)

from ...scenarios.shopping_assistant.builders import option
from ...scenarios.shopping_assistant.moves import compares, inspects
from .basket import Item
from .catalogue import BRANDS, COLOURS, KINDS, MODELS
from .desk import Desk


@request("swap_item", variant(units=1, wrapped=True), variant(units=2, wrapped=False))
def upgrade_and_think_again(s: Weave, desk: Desk, units: int, wrapped: bool) -> Beats:
    """The shopper asks the price of one upgrade, then settles on another. The old line's colour, quantity and
    wrapping have to carry over, and the colour costs extra on the new model."""
    kind, brand, price, colour = s.fresh(KINDS), s.fresh(BRANDS), s.number(40, 80), s.fresh(COLOURS)
    other_colour = s.fresh(COLOURS)

    def model(name: str, extra: int, surcharge: int) -> Item:
        same = option(s, colour, price_delta=surcharge)
        options = s.shuffled((same, option(s, other_colour)))
        return Item(
            desk.product(kind, price + extra, brand=brand, model=name, variants=options), units, same, wrapped
        )

    old = desk.holds(model("Lite", 0, 0))
    top, middle = model("Max", s.number(41, 55), 0), model("Plus", s.number(12, 20), s.number(3, 7))
    desk.will(middle, old.times(0))

    yield opens(
        f"How much more would it be to have the Max in place of the {kind} in my cart, with everything else "
        "about that line the same? Wait for my yes on that one.",
        wants=f"You are thinking of a better {kind}, and change your mind once you hear the price.",
    )
    desk.reads()
    compares(s, top.good, middle.good)
    gap = top.cost - old.cost
    s.must_tell(f"how much more the Max {kind} would be", gap, gap // units)
    yield says(f"The Max {kind} would add ${gap}.")

    yield objects(
        f"The Max is too much. What about the Plus {kind}, on the same terms? Again, just the price."
    )
    gap = middle.cost - old.cost
    s.must_tell(f"how much more the Plus {kind} would be", gap, gap // units)
    yield says(f"The Plus {kind} in {colour} would add ${gap}.")

    yield approves(f"Yes, change the {kind} to the Plus.")
    desk.slips("It is changed.", Item(middle.good, 1, middle.option), old.times(0))
    desk.makes(middle, old.times(0))
    yield says(f"Your {kind} is now the Plus.")


@request("gift_wrap", variant(wrappable=False), variant(wrappable=True))
def present_to_wrap(s: Weave, desk: Desk, wrappable: bool) -> Beats:
    """One of two like lines is a present, described by a feature. If it cannot be wrapped, it gives way to the
    lowest-priced product with that feature that can, which then has to be wrapped."""
    kind, price = s.fresh(KINDS), s.number(40, 90)
    finish, plain = s.shuffled(("matte", "gloss"))
    same, differs = {"finish": finish}, {"finish": plain}
    present = desk.holds(Item(desk.product(kind, price, specs=same, gift_wrap_available=wrappable)))
    own = desk.holds(Item(desk.product(kind, price + s.pick((-4, 4)), specs=differs)))
    rivals = [
        desk.product(kind, price + 1, specs=same, gift_wrap_available=False),
        desk.product(kind, price + 3, specs=differs),
        desk.product(kind, price + s.number(13, 18), specs=same),
    ]
    best = desk.find(kind, price + s.number(6, 10), specs=same)
    edits = [Item(present.good, wrapped=True)] if wrappable else [Item(best, wrapped=True), present.times(0)]
    desk.will(*edits)

    yield opens(
        f"The {finish} {kind} in my cart is a present and has to arrive wrapped. If that one can't be, replace "
        f"it with the lowest-priced {finish} one that can.",
        wants=f"You want to give a wrapped {kind}, and keep the other for yourself.",
    )
    desk.reads("gift_wrap")
    compares(s, present.good, own.good, *([] if wrappable else [*rivals, best]))
    desk.slips("It is wrapped.", Item(own.good, wrapped=True))
    desk.makes(*edits)
    if wrappable:
        yield says(f"The {present.good.name} will be wrapped, for $5.")
    else:
        yield says(
            f"The {present.good.name} cannot be wrapped, so I replaced it with the {best.name} at "
            f"${best.price}, wrapped for $5.{desk.recommends(best)}"
        )


@request("compatibility", variant(units=1), variant(units=2))
def fits_two_devices(s: Weave, desk: Desk, units: int) -> Beats:
    """The shopper asks whether a line fits their tablet, and then recalls a second device. It has to give way
    to the lowest-priced product that fits both, in the same quantity."""
    kind, price, maker = (
        s.pick(("stylus", "docking hub", "game controller")),
        s.number(24, 50),
        s.fresh(BRANDS),
    )
    tablet, phone = (f"{maker} {s.fresh(MODELS)} {s.number(4, 9)}" for _ in range(2))

    def fitting(extra: int, *devices: str) -> Item:
        return Item(desk.product(kind, price + extra, "electronics", compatible_with=sorted(devices)), units)

    old = desk.holds(fitting(0, tablet))
    rivals = [fitting(2, phone), fitting(4, tablet, f"{phone} Pro"), fitting(s.number(14, 19), tablet, phone)]
    best = fitting(s.number(7, 11), tablet, phone, f"{tablet} Pro")
    desk.will(best, old.times(0))

    yield opens(
        f"Does the {kind} in my cart work with my {tablet}? Leave that line as it is for now.",
        wants=f"You want a {kind} that works with your devices.",
    )
    desk.reads()
    s.looks("check_compatibility", product_id=old.good.product_id, device_name=tablet)
    yield says(f"The {old.good.name} works with your {tablet}.")

    yield reveals(
        f"I forgot: the {kind} has to work with my {phone} as well. If it doesn't, go ahead and replace it with "
        "the lowest-priced one that works with both, in the same quantity."
    )
    inspects(s, old.good)
    compares(s, best.good, *(item.good for item in rivals))
    desk.slips("It is replaced.", rivals[1], old.times(0))
    desk.makes(best, old.times(0))
    yield says(f"I replaced it with the {best.good.name} at ${best.good.price}, which works with both.")
