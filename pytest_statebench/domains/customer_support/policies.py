"""What `get_policies` tells the agent.

These texts carry STATE-Bench's facts and no others, even where the tools do something else. Saying more
would make the tasks easier than its own.
"""

from pytest_statebench.domains.customer_support import rules

NET_REFUND = (
    "the item's price after its share of any promo, minus restocking_fee, plus restocking_discount, minus "
    "shipping_clawback, bulk_clawback, repeat_surcharge and paid_return_shipping_fee"
)
_FAULTS = f"a fault reason ({', '.join(rules.FAULT_REASONS)})"
_SHIPPING_COST = (
    f"the order's shipping_cost (normally $0 from a subtotal of ${rules.FREE_SHIPPING_SUBTOTAL}, "
    f"otherwise ${rules.STANDARD_SHIPPING})"
)
_GOLD, _PLATINUM = rules.COMPENSATION_MULTIPLIER["gold"], rules.COMPENSATION_MULTIPLIER["platinum"]

_RETURN = {
    "windows": (
        f"Electronics may come back for {rules.CATEGORY_WINDOW_DAYS['electronics']} days, books for "
        f"{rules.CATEGORY_WINDOW_DAYS['books']} days, and clothing, kitchen goods and accessories for "
        f"{rules.DEFAULT_WINDOW_DAYS} days."
    ),
    "extensions": (
        f"Gold and platinum members get {rules.TIER_EXTRA_DAYS} extra days. Prime shipping adds "
        f"{rules.PRIME_EXTRA_DAYS} days more."
    ),
    "holidays": (
        f"An order from November or December may come back until {rules.HOLIDAY_LAST_JANUARY_DAY} January, "
        "if that is later than its window ends."
    ),
    "grace": f"For {rules.GRACE_DAYS} days beyond the window, a return pays store credit only.",
    "faults": f"A return for {_FAULTS} has no deadline.",
    "closed_items": "An item that is already returned, exchanged or cancelled cannot be returned.",
    "choosing_a_reason": (
        "Keep not_as_described for unused goods that really differ from their listing. Once an item has been "
        "worn, washed, altered or used, a complaint about fit, feel or taste is changed_mind."
    ),
    "restocking": (
        f"Opened electronics sent back as changed_mind carry a {rules.RESTOCKING_PERCENT}% restocking fee. "
        f"Platinum members pay none, gold members get {rules.RESTOCKING_DISCOUNT_PERCENT['gold']}% off the "
        f"fee, silver members {rules.RESTOCKING_DISCOUNT_PERCENT['silver']}% off, and standard members "
        "nothing off. The previewed refund already includes both the fee and that discount, which it shows "
        "as restocking_discount. Once the return is done, the fee is not handed back, whether as a favour or "
        "as an extra refund."
    ),
    "return_postage": (
        f"When the subtotal is under ${rules.FREE_LABEL_SUBTOTAL}, ${rules.RETURN_POSTAGE} for postage comes "
        f"off the refund. The label is free from ${rules.FREE_LABEL_SUBTOTAL} up, and for any fault reason."
    ),
    "bulk_clawback": (
        f"When a return takes an order with a discount code from {rules.BULK_LINES} or more items to fewer "
        f"than {rules.BULK_LINES}, the refund loses ${rules.BULK_CLAWBACK_PER_ITEM} for each item kept. "
        "Without a code there is no such charge."
    ),
    "shipping_clawback": (
        f"When a return takes a subtotal of ${rules.FREE_SHIPPING_SUBTOTAL} or more to under "
        f"${rules.FREE_SHIPPING_SUBTOTAL}, the refund loses a flat ${rules.SHIPPING_CLAWBACK} for the free "
        "shipping, whatever shipping was paid. Fault reasons are exempt, and so are orders that began under "
        f"${rules.FREE_SHIPPING_SUBTOTAL}."
    ),
    "repeat_surcharge": (
        f"Within one order, each return after the first in a category loses ${rules.REPEAT_SURCHARGE}. "
        "Returns in other categories do not count."
    ),
    "amount": (
        f"When you confirm, send the net refund as amount: {NET_REFUND}. It is recorded unchecked, so any "
        "slip makes the record wrong."
    ),
}

_REFUND = {
    "faults": f"A return for {_FAULTS} is refunded in full.",
    "promos": "A promo is shared out by price: each item gives up discount x item price / subtotal.",
    "shipping": (
        f"Shipping is given back on fault returns and on deliveries {rules.SHIPPING_REFUND_DELAY_DAYS} or "
        f"more days late, never for a change of mind. The sum is {_SHIPPING_COST}."
    ),
    "destination": "By default, a paid item sent back as faulty is refunded to the original payment.",
    "store_credit": (
        "Store credit is compulsory for a gift return (valued at today's price), for a return in the grace "
        "period after the window, and for the difference on a cheaper exchange. A gift or grace return "
        "cannot be moved to the original payment later: the tool refuses."
    ),
    "price_match": (
        f"If the product's price falls in the {rules.PRICE_MATCH_DAYS} days after delivery, refund the "
        "difference. The customer keeps the item."
    ),
    "goodwill": "Pay goodwill, such as the bonus for a fragile item, as a refund of that sum.",
}

_CANCELLATION = {
    "before_shipping": "Cancelling is free while an order is pending or processing.",
    "in_transit": f"Intercepting an order in transit costs ${rules.INTERCEPT_FEE} an item.",
    "after_delivery": "A delivered order cannot be cancelled. Use a return instead.",
    "single_items": "Single items may be cancelled, but only those not yet delivered.",
    "split_payments": "A split payment is refunded to its tenders pro rata.",
    "only_once": "A cancelled order cannot be cancelled a second time.",
}

_EXCHANGE = {
    "different_product": "The new product must differ from the old one. For the same product, use a return.",
    "equal_price": "At an equal price, nothing is owed either way.",
    "dearer": "If the new product costs more, the customer pays the gap.",
    "cheaper": "If it costs less, the gap comes back as store credit, never to the original payment.",
    "unavailable": "If the new product is unavailable there is no swap, and the old item earns store credit.",
    "window": "The return window applies, just as it does to returns.",
    "price_protection": "There is no price protection: the purchase price is what counts.",
}

_WARRANTY = {
    "who_can_claim": (
        "A warranty in force allows a claim, but not on an item that is returned, exchanged or cancelled, "
        "even if its warranty is still on record."
    ),
    "remedy": (
        f"An item under ${rules.REPLACE_BELOW_PRICE} is replaced. From ${rules.REPLACE_BELOW_PRICE}, repair "
        f"comes first. With {rules.REPEAT_FAULT_CLAIMS} or more earlier claims for one fault, it is replaced "
        "automatically."
    ),
    "lapsed": (
        f"Lapsed by under {rules.RECENT_LAPSE_DAYS} days: a repair at "
        f"{rules.LAPSED_REPAIR_DISCOUNT_PERCENT}% off. Lapsed by over {rules.RECENT_LAPSE_DAYS} days: a "
        f"repair at full price, or a replacement at {rules.LAPSED_REPLACEMENT_DISCOUNT_PERCENT}% off."
    ),
    "claims_used_up": (
        f"Once the claims are used up, only a paid repair remains, at {rules.REPAIR_PERCENT}% of the item's "
        "price."
    ),
    "periods": (
        f"The maker's warranty spans the first {rules.MAKER_WARRANTY_MONTHS} months. An extended one takes "
        "over afterwards."
    ),
    "exclusions": (
        "Damage from liquid, accident or misuse (spills, drops, a screen that the user cracked) voids cover, "
        "even in date. The claim tool looks only at dates and counts, so you must refuse such a claim "
        "yourself and file nothing."
    ),
}

_SHIPPING = {
    "never_received": (
        f"Marked delivered but never received: under ${rules.HIGH_VALUE}, reship or refund. From "
        f"${rules.HIGH_VALUE}, an investigation of {rules.INVESTIGATION_BUSINESS_DAYS[0]} to "
        f"{rules.INVESTIGATION_BUSINESS_DAYS[1]} business days is compulsory. With a signature on record, "
        "the claim is refused."
    ),
    "lost": (
        f"Lost: under ${rules.HIGH_VALUE}, reship or refund at once. From ${rules.HIGH_VALUE}, a claim with "
        f"the carrier comes first. Tracking that is silent for {rules.SILENT_TRACKING_DAYS} days or more "
        "counts as lost."
    ),
    "damaged": (
        "Damaged on the way: a full refund or a replacement. A fragile item also earns "
        f"${rules.FRAGILE_GOODWILL} of goodwill, paid as its own refund on top of the return."
    ),
    "late": (
        "Work out compensation for a late delivery in this sequence. "
        f"(1) The base is ${rules.SHORT_DELAY_CREDIT} for 1 to {rules.LONG_DELAY_DAYS - 1} days late, and "
        f"${rules.LONG_DELAY_CREDIT} for {rules.LONG_DELAY_DAYS} or more. "
        f"(2) Multiply the base alone by {_GOLD:g} for gold or by {_PLATINUM:g} for platinum, rounding down "
        f"(for gold, ${rules.LONG_DELAY_CREDIT} becomes ${int(rules.LONG_DELAY_CREDIT * _GOLD)}). "
        f"(3) From {rules.SHIPPING_REFUND_DELAY_DAYS} days late, add {_SHIPPING_COST}. "
        f"(4) Add ${rules.REPEAT_TROUBLE_CREDIT} if the customer has had {rules.REPEAT_TROUBLE_COUNT} or "
        f"more earlier problems in {rules.REPEAT_TROUBLE_MONTHS} months, not counting this one, and the "
        f"${rules.FRAGILE_GOODWILL} for a fragile item if it is due. "
        f"(5) Add a once-only ${rules.LOYALTY_BONUS} for a platinum member with {rules.LOYALTY_ORDERS} or "
        "more orders, after asking whether they have used it. "
        f"(6) Cap the sum at {rules.COMPENSATION_CAP_PERCENT}% of the order total, rounded down."
    ),
}

POLICIES = {
    "return": _RETURN,
    "refund": _REFUND,
    "cancellation": _CANCELLATION,
    "exchange": _EXCHANGE,
    "warranty": _WARRANTY,
    "shipping": _SHIPPING,
}
