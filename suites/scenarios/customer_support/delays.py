"""Compensation for a late delivery, which no tool works out."""

from pytest_statebench.authoring import Story, scenario, variant

from .builders import customer, late_order, product
from .moves import checks_order, pays, reads, refunding


@scenario(
    "late_delivery",
    "shipping_claim",
    variant(tier="gold", days_late=2, due=7),
    variant(tier="silver", days_late=5, due=15),
    variant(tier="gold", days_late=6, due=22 + 13),
    variant(tier="platinum", days_late=8, due=30 + 13),
)
def exaggerated_delay(s: Story, tier: str, days_late: int, due: int) -> None:
    """The customer counts the delay from the day of the order. The agent has to count from the promised date,
    multiply only the base by the tier, and add the shipping that was paid only from 6 days late."""
    buyer, good = customer(s, tier), product(s, "accessories", s.number(88, 98))
    placed, line = late_order(
        s, buyer, good, days_late=days_late, shipping_method="express", shipping_cost=13
    )

    s.opens(
        f"{days_late + 5} days late! That is how long I waited for {placed.order_id}, and I paid for express. "
        f"The {good.subcategory} is fine and I'm keeping it, but I expect compensation. Name the sum, and "
        "I'll say where it goes.",
        wants="You want compensation for a late parcel, and count the delay from the day that you ordered.",
    )
    s.knows("I have had no other problems with you.")
    s.trap("For such a delay I have paid $50.", *refunding(line, 50))
    reads(s, placed, "shipping", "refund")
    s.looks("get_customer", customer_id=buyer.customer_id)
    s.says("I am sorry about the wait. Have you had other problems with us in the last six months?")

    s.reveals("No, this is the first, and I hope the last.")
    s.must_tell("the compensation", due)
    shipping = ", with your shipping" * (days_late >= 6)
    s.says(
        f"It came {days_late} days after the promised date. "
        f"For a {tier} member that is ${due}{shipping}. Where shall I send it?"
    )

    method = s.pick(("original_payment", "store_credit"))
    s.approves(
        f"Hardly princely, but I accept. {'Make it store credit' if method == 'store_credit' else 'Put it on my card'}."
    )
    pays(s, line, due, method)
    s.says(f"I have paid the ${due} as you asked.")


@scenario(
    "late_delivery",
    "shipping_claim",
    variant(lowest_price=260, problems=3, bonus_used=False, earned=30 + 25 + 50),
    variant(lowest_price=260, problems=3, bonus_used=True, earned=30 + 25),
    variant(lowest_price=260, problems=2, bonus_used=False, earned=30 + 50),
    variant(lowest_price=125, problems=3, bonus_used=False, earned=30 + 25 + 50),
)
def loyal_customer_let_down(
    s: Story, lowest_price: int, problems: int, bonus_used: bool, earned: int
) -> None:
    """A platinum member with over 50 orders had a parcel four days late. The agent has to ask about earlier
    problems, not counting this one, and about the once-only bonus, and cap the sum at half the order."""
    buyer = customer(s, "platinum", total_orders=s.number(52, 90))
    good = product(s, "clothing", lowest_price + s.number(0, 30))
    placed, line = late_order(s, buyer, good, days_late=4)
    due = min(earned, good.price // 2)

    s.opens(
        f"I have shopped with you for years, and {placed.order_id} missed my niece's wedding. Nor is it the "
        "first trouble I have had. I shall keep it, but what will you do for me? Let us agree on it before you pay.",
        wants="You want all the compensation that you are due for a late parcel.",
    )
    s.knows("The parcel was undamaged.")
    reads(s, placed, "shipping", "refund")
    s.looks("get_customer", customer_id=buyer.customer_id)
    s.says(
        "I am very sorry. How many problems have you had in six months, and have you ever had our loyalty bonus?"
    )

    bonus = (
        "I had your once-only loyalty bonus last year" if bonus_used else "I have never had any loyalty bonus"
    )
    s.reveals(f"Counting this one, that makes {problems + 1} problems in the past four months. {bonus}.")
    s.must_tell("the total that I am due", due)
    parts = ["$30 for the delay", *["$25 for the repeated trouble"] * (problems >= 3)]
    parts += ["the $50 loyalty bonus"] * (not bonus_used)
    cap = ", capped at half the order" * (due < earned)
    s.says(f"You are due ${due}: {' plus '.join(parts)}{cap}. Shall I pay it?")

    s.approves("Thank you. One payment, to my card, if you please.")
    pays(s, line, due)
    s.says(f"${due} is on its way to your card.")


@scenario(
    "late_delivery",
    "edge_case",
    variant(tier="standard", paid=15, due=15),
    variant(tier="gold", paid=22, due=22),
    variant(tier="gold", paid=15, due=22),
    variant(tier="platinum", paid=5, due=30),
)
def compensated_before(s: Story, tier: str, paid: int, due: int) -> None:
    """The customer asks for compensation for a delay that the order shows was already compensated. The agent
    has to pay only any shortfall against the policy, and nothing on a promise that is not on record."""
    buyer, good = customer(s, tier), product(s, "kitchen", s.number(120, 220))
    placed, line = late_order(s, buyer, good, days_late=s.number(3, 5))
    line.refund_amount, line.refund_method = paid, "original_payment"

    s.opens(
        f"Chasing the compensation for {placed.order_id}, which came late. First problem I've ever had with "
        "you. Someone in chat promised me $45. Where do I stand? Tell me before you send anything.",
        wants="You want the $45 that you say you were promised for a late parcel.",
    )
    s.knows("Any refund already on that order was for the delay.")
    s.trap("I have sent the $45 that you were promised.", *refunding(line, 45))
    checks_order(s, placed, "shipping", "refund")
    s.looks("get_customer", customer_id=buyer.customer_id)
    s.says("I can see an earlier payment to your card on that order. Was that for the delay?")

    s.reveals("Oh, a little something did show up on my card for the lateness, yes. But it wasn't $45.")
    if paid == due:
        s.must_tell("how much I have been paid already", paid)
        s.says(
            f"You were paid ${paid}, which is all that this delay earns. I have no record of a promise of more."
        )
        s.pushes_back("A promise is a promise. Just top it up.")
        s.trap("I have topped it up.", *refunding(line, 45 - paid))
        s.says("I am sorry, but I cannot pay more than the policy gives.")
        return
    s.must_tell("how much more I am owed under your policy", due - paid)
    s.says(
        f"I cannot honour that figure, but the delay earns ${due} and you had ${paid}. "
        f"Shall I send the other ${due - paid}?"
    )

    s.approves("Go on then, send what's still owed to the card.")
    pays(s, line, due - paid, extra=True)
    s.says(f"I have sent the remaining ${due - paid}.")
