"""Slips in a scenario that would make an unfair task, or a check that cannot fail, are refused."""

import pytest
from pytest_statebench.bundled.suites.scenarios.travel.builders import traveller

from pytest_statebench.authoring import Story, Weave, approves, call, objects, opens, reveals, says
from pytest_statebench.domains import find_world
from pytest_statebench.errors import BenchError


@pytest.mark.parametrize(
    ("slip", "message"),
    [
        (lambda s: s.must_not_call("cancel", call("cancel_bokking")), "did you mean cancel_booking"),
        (lambda s: s.looks("get_booking", id="BK-1"), "unknown argument of get_booking 'id'"),
        (lambda s: traveller(s, tier="gold"), "unknown User field 'tier'"),
        (lambda s: s.expect(traveller(s), points=0), "unknown User field 'points'"),
        (lambda s: s.approves("Yes."), "needs a must_tell"),
        (lambda s: (s.must_tell("the fee", 5), s.reveals("I am ill.")), "waits for nothing"),
        (lambda s: s.must_tell("why it has expired", "expir"), "holds its own answer"),
        (lambda s: s.must_tell("the difference", -5), "without their sign"),
        (lambda s: s.says("Hello again."), "twice in a row"),
        (lambda s: (s.reveals("One."), s.reveals("Two.")), "must end with says"),
        (lambda s: (s.must_tell("the fee", 5), s.script()), "changes nothing"),
    ],
)
def test_a_slip_is_refused(slip, message):
    story = Story(find_world("travel"), "seed")
    story.opens("Hello.", wants="You want help.")
    story.says("Hello.")
    with pytest.raises(BenchError, match=message):
        slip(story)


@pytest.mark.parametrize(
    ("beats", "message"),
    [
        ([approves("Yes.")], "mine: opens.. must be followed by says"),
        ([says("Hello."), approves("Yes."), says("Done.")], "mine: approves.. needs a must_tell"),
        (
            [says("Hello."), objects("No."), says("Oh."), reveals("I am ill.")],
            "mine: reveals.. is out of turn",
        ),
    ],
)
def test_a_request_that_cannot_be_woven_is_refused(beats, message):
    story = Weave(find_world("travel"), "seed")
    story.include("mine", iter([opens("Hello.", wants="You want help."), *beats]))
    with pytest.raises(BenchError, match=message):
        story.tell("Thanks.")
