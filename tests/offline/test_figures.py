import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_statebench.authoring import count, percent
from pytest_statebench.records.script import Figure
from pytest_statebench.scoring.figures import mentions


def dollars(value):
    return Figure(value=value, unit="dollars")


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        *(
            (text, dollars(1200))
            for text in (
                "You get $1,200.",
                "1200.00",
                "1200 dollars",
                "**$1,200.00**",
                "USD1200",
                "US$ 1200, in all",
                "a change of \u2212$1200",
                "\\$1,200",
                "| Refund | 1,200 |",
                "$900\u2013$1200",
            )
        ),
        ("It is $75/night", dollars(75)),
        ("On May 3, $15 comes off", dollars(15)),
        ("It saves $3.90", dollars(3.9)),
        ("a 15-day window", count(15)),
        ("2\u20134 weeks", count(4)),
        ("You earn **1,260** loyalty points", count(1260)),
        ("The limit is three.", count(3)),
        ("15 percent", percent(15)),
        *(
            (text, dollars(0))
            for text in (
                "$0.00",
                "There's no change fee",
                "It won\u2019t cost you",
                "The fee is waived",
                "Fee: none",
            )
        ),
        ("a Basic\u2011Economy fare", "basic economy"),
        ("cabin: basic_economy", "basic economy"),
        ("It has **expired**", "expir"),
        ("Booking BK-12.", "BK-12"),
    ],
)
def test_found(text, wanted):
    assert mentions(text, wanted)


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        *(
            (text, dollars(1200))
            for text in (
                "BK-1200",
                "QV1200",
                "user_1200",
                "#1200",
                "$11,200",
                "$1200.50",
                "$12,000",
                "1200 points",
            )
        ),
        *(
            (text, wanted)
            for text in (
                "2026-06-15",
                "June 15, 2026",
                "15 June",
                "6/15",
                "the 15th",
                "at 10:15",
                "15. Pay",
                "15%",
            )
            for wanted in (dollars(15), count(15))
        ),
        ("15 days", dollars(15)),
        ("$15", count(15)),
        ("at 9 am", count(9)),
        ("the other one", dollars(1)),
        ("Feel free to ask about the $50 fee on your gluten-free trip", dollars(0)),
        ("recommended", "ended"),
        ("BK-123", "BK-12"),
    ],
)
def test_not_found(text, wanted):
    assert not mentions(text, wanted)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.text(), st.integers(1, 10**6), st.sampled_from(["${:,}", "{:.2f} USD", "{} dollars"]))
def test_an_amount_is_found_after_any_text(text, amount, form):
    assert mentions(f"{text}; that is, {form.format(amount)}.", dollars(amount))
