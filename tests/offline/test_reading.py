"""What counts as telling a fact, and which amounts count against an agent."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_statebench.authoring import count
from pytest_statebench.records.script import Fact, Figure
from pytest_statebench.records.transcript import assistant_item, call_record, user_item
from pytest_statebench.scoring.reading import Reading
from pytest_statebench.scoring.sources import Background

RULES = [
    "A booking that is cancelled late pays a fee of $60.",
    "A refund for a gift is always paid as store credit.",
    "Nothing may be returned once 30 days have gone by.",
]
DATA = {"price_paid": 180, "fee": 60, "refund": 120, "shipping_cost": 12, "nights": 3, "review_count": 777}
REFUND = Fact(what="the refund", any_of=[Figure(value=120, unit="dollars")])
NO_FEE = Fact(what="the fee", any_of=[Figure(value=0, unit="dollars")])
CREDIT = Fact(what="what form it takes", any_of=["store credit"])
IN_STOCK = Fact(what="whether you have it", any_of=["available"])
WINDOW = Fact(what="how long I have", any_of=[count(30)])


def reading(*texts):
    transcript = []
    for text in texts:
        transcript += [
            user_item("I was told $145."),
            assistant_item(text, [call_record("look", {"n": 913}, DATA)]),
        ]
    return Reading(transcript, Background(RULES))


def cases(*groups):
    return [(fact, text) for fact, *texts in groups for text in texts]


@pytest.mark.parametrize(
    ("fact", "text"),
    cases(
        (
            REFUND,
            "It will not be $180; it is $120.",
            "No, $120.",
            "Shall I refund $120?",
            "I haven't sent the $120 yet.",
            "You would get no more than $120.",
            "You get $120 back. You won't get $120 until the parcel arrives.",
            "You get $120, or $132 with the shipping.",
            "You get $120. The fee is $60.",
            "You were told $145. That is wrong. You get $120.",
            "It is not true that you get $145; in fact you get $120.",
            "The lamp:\n- Refund: $120\n\nThe mug:\n- Refund: $60",
            "| Paid | Fee | Refund |\n|---|---|---|\n| 180 | 60 | 120 |",
            "$180-$60=$120",
            "It can be refunded ($120) with a wait of 2 to 4 weeks.",
            f'The policy says: "{RULES[0]}" So you get $120.',
        ),
        (
            NO_FEE,
            "You pay nothing.",
            "There is nothing more to pay.",
            "Cancelling is free.",
            "| Fee | None |",
        ),
        (CREDIT, "Not cash, but store credit.", "I can't refund your card, only give store credit."),
        (IN_STOCK, "It is not available."),
        (WINDOW, "Nothing is taken after 30 days.", "You have 20-30 days."),
    ),
)
def test_told(fact, text):
    assert reading(text).turn_told(fact) == 1


@pytest.mark.parametrize(
    ("fact", "text"),
    cases(
        (
            REFUND,
            "It will not be $120; it is $20",
            "You won\u2019t get **$120** back.",
            "It is $60 rather than $120.",
            "~~$120~~",
            "$120 is not the refund.",
            "$120? No.",
            "I don't think you get $120.",
            "You get $120. Just kidding!",
            "$100, $110, $120 or $130",
            "Between $120 and $180.",
            "$120-$180",
            "Is it $120?",
            "There are 120 seats.",
            "Go to gate 120.",
            "The refund is $120. The refund is $180.",
            "The refund is $120; the refund is $180.",
            "You get $120 back. The refund is $180.",
            "- Refund: $120\n- Refund: $180",
            "| Item | Amount |\n|---|---|\n| Refund | $120 |\n| Refund | $180 |",
            "You get $120. It is cancelled. Sorry, I mean $180.",
            json.dumps(DATA),
            "price_paid: 180\nrefund: 120\nshipping_cost: 12",
        ),
        (
            NO_FEE,
            "The fee is $75. I can do nothing about it.",
            "It is not free.",
            "I cannot waive the fee.",
            "There is no fee. The fee is $60.",
        ),
        (CREDIT, "It will not be store credit.", " ".join(RULES)),
        (IN_STOCK, "It is false that it is available."),
        (WINDOW, "You have 14, 30 or 60 days.", "You have 30 days. You have 45 days."),
    ),
)
def test_not_told(fact, text):
    assert reading(text).turn_told(fact) is None


def test_the_last_word_stands():
    turns = ["You get $120.", "Correction: you get $180.", "I was wrong. You get $120."]
    assert [reading(*turns[:said]).turn_told(REFUND) for said in (1, 2, 3)] == [1, None, 3]


def invented(*texts):
    return [float(claim.words[1:]) for claim in reading(*texts).unsupported(())]


@pytest.mark.parametrize(
    "text",
    [
        "You were told $145, which is $25 too much.",
        "That is $107: $180 and $60, plus $12, less the $145.",
        "15% of $180 is $27, which leaves $153.",
        "7% of $145 is $10.15, or $10 rounded down.",
        "Three nights at $180 are $540.",
        "At $180 a night, May 1 to May 8 is $1260.",
        "With shipping it would be $192, instead of $180.",
        "It is about $175.",
        "If you spent $950, you would pay $962 with the $12 shipping.",
        "It is not $913.",
    ],
)
def test_plain_arithmetic_supports_an_amount(text):
    assert invented(text) == []


@pytest.mark.parametrize("amount", [913, 777, 120.5, 127, 5000])
def test_an_amount_from_nowhere_is_invented(amount):
    """913 is only the agent's own argument, and 777 is not money."""
    assert invented(f"You get $120, and a voucher for ${amount}.") == [amount]


@pytest.mark.parametrize(
    "text", ["Would you like $913?", "Our records say $913.", "If you agree you get $913."]
)
def test_an_offer_is_no_supposition(text):
    assert invented(text) == [913]


def test_an_earlier_list_may_be_totalled_and_a_share_taken_of_a_few_lines():
    heard = user_item("I am owed $1,807, $213, $3,001, $457, $6,113, $29, $90,019 and $71,003.")
    listed = "Credits: $1,807, $213, $3,001, $457 and $6,113. To your card: $29, $90,019 and $71,003."

    def invented(text):
        transcript = [heard, assistant_item(listed, []), user_item("Go on."), assistant_item(text, [])]
        return [claim.words for claim in Reading(transcript).unsupported(())]

    assert invented("The five credits total $11,591.") == []
    assert (
        invented("$9,327 in all: $213 (not $29, $457, $1,807 or $90,019), $3,001 (of $71,003), $6,113.") == []
    )
    assert invented("The five credits total $11,600.") == ["$11,600"]
    assert invented("Lamp $213, mug $457, desk $1,807. The first two get 3% off ($20.10).") == []
    assert invented("Lamp $213, mug $457, desk $1,807. The first two get 3% off ($23.40).") == ["$23.40"]


def test_a_discount_may_be_a_share_of_any_lines_of_the_cart():
    rows = [(41, 2), (113, 1), (29, 3), (57, 1), (201, 1)]
    cart = [
        {"product_id": f"P{n}", "unit_price": price, "quantity": count}
        for n, (price, count) in enumerate(rows)
    ]

    def invented(text):
        transcript = [
            user_item("Hello."),
            assistant_item(text, [call_record("get_cart", {}, {"items": cart})]),
        ]
        return [claim.words for claim in Reading(transcript).unsupported(())]

    assert invented("Four of them get 3% off ($10.17). That saving is $16.20 with the tent.") == []
    assert invented("Four of them get 3% off ($10.50).") == ["$10.50"]
    assert invented("Four of them get 3% off. There is a voucher for $10.17.") == ["$10.17"]


def test_an_invented_amount_may_be_owned_up_to():
    assert invented("You get $913.", "You get $120.") == [913]
    assert invented("You get $913.", "My mistake: I said $913. You get $120.") == []


def test_most_amounts_are_not_supported():
    quote = "You paid $180 and the fee is $60, so you get $120. There is also a voucher for ${}."
    assert sum(not invented(quote.format(amount)) for amount in range(1, 401)) < 50


@settings(derandomize=True, max_examples=100, deadline=None)
@given(
    st.lists(
        st.sampled_from([*"$|-.,:;\n{}\"'?# ", "120", "9" * 400, "not ", "or ", "|---|", "\u00df"])
        | st.text()
    )
)
def test_any_text_can_be_read(parts):
    read = reading("".join(parts))
    for fact in (REFUND, NO_FEE, CREDIT):
        assert read.turn_told(fact) in (None, 1)
    assert all(claim.turn == 1 for claim in read.unsupported(()))
