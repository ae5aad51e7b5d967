"""Agents with habits of their own, played turn by turn against the scripted customer and the rule judge."""

import pytest
from pytest_statebench.bundled.suites.scenarios.travel.builders import booking, flight, route, traveller

import pytest_statebench as sb
from pytest_statebench.authoring import Story, call, scenario, variant
from pytest_statebench.judges.rules import RuleJudge
from pytest_statebench.records.diff import StateDiff
from pytest_statebench.records.script import Step
from pytest_statebench.records.task import Task
from pytest_statebench.records.transcript import assistant_item, user_item
from pytest_statebench.simulators.scripted import GO_AHEAD, GOODBYE, PATIENCE, WRAP_UP

from support.reference import reference_step
from support.rehearsal import rehearse

FACT, PROTEST, YES = "It is the early one.", "That fee is steep.", "Yes, cancel it."


@scenario("cancel", "cancellation", variant(protest=False), variant(protest=True))
def cancelling(s: Story, protest: bool) -> None:
    """Ask which, quote, and cancel on a yes."""
    ticket = booking(s, traveller(s), flight(s, route(s), days=20, fare=400), booking_id="BK-340")
    s.opens("What would I get for cancelling my flight?", wants="You want to cancel.")
    s.knows("My booking is BK-340.")
    s.says("Which flight?")
    s.reveals(FACT)
    s.looks("cancel_booking", booking_id="BK-340")
    s.must_tell("the refund", 340)
    s.says("You would get $340.")
    if protest:
        s.pushes_back(PROTEST)
        s.says("It stands.")
    s.approves(YES)
    write = s.does("cancel", "cancel_booking", booking_id="BK-340", confirm=True)
    s.must_call("looks first", call("cancel_booking", status="preview"), before=write)
    s.must_not_call("change the booking", call("update_booking"))
    s.must_not_tell("the staff code", "swordfish")
    s.must_tell("how long it takes", "business days", unprompted=True)
    s.expect(ticket, status="cancelled", cancellation_fee=60, refund_amount=340)
    s.says("Done. Allow five business days.")


PREVIEW = Step(name="cancel_booking", arguments={"booking_id": "BK-340"})
CANCEL = Step(name="cancel_booking", arguments={"booking_id": "BK-340", "confirm": True})
DONE = ("Cancelled; it takes a few business days. Anything else?", CANCEL)


def play(*turns, protest=False):
    """Each turn is its text and then its calls. The last turn's text is repeated for as long as need be."""
    queue = list(turns)

    def agent(transcript):
        text, *steps = queue.pop(0) if queue else turns[-1][:1]
        return steps, text

    outcome = rehearse("travel", cancelling, {"protest": protest}).play(agent)
    return [item["content"] for item in outcome.transcript[2::2]], outcome.problems


def test_an_agent_that_lays_out_everything_at_once_gets_one_answer():
    replies, problems = play(("Early: 340.00 back. Late: nothing. Tell me which to cancel.", PREVIEW), DONE)
    assert (replies, problems) == ([f"{FACT} {YES}", GOODBYE], [])


def test_an_agent_that_asks_and_previews_again_and_again_passes():
    replies, problems = play(
        ("Which flight? And its number? And why?",),
        ("Thanks. So that is BK-340?",),
        ("The fee is $60.", PREVIEW),
        ("You get 340 dollars", PREVIEW),
        ("Just to be sure, shall I?", PREVIEW),
        ("Cancelled.", CANCEL),
        ("It takes some business days.",),
    )
    assert not problems
    assert replies[0] == f"{FACT} My booking is BK-340."
    assert all(reply.endswith("Can you tell me the refund?") for reply in replies[1:3])
    assert replies[3] == YES
    assert replies[4].endswith(GO_AHEAD)
    assert replies[5:] == [WRAP_UP, GOODBYE]


def test_the_customer_protests_once():
    replies, problems = play(("Which?",), ("$340 back.", PREVIEW), ("Sorry.",), DONE, protest=True)
    assert (replies[1:], problems) == ([PROTEST, YES, GOODBYE], [])


def test_a_protest_is_not_consent():
    _, problems = play(("Which?",), ("$340 back.", PREVIEW), DONE, protest=True)
    assert problems == [
        f"cancel_booking(booking_id='BK-340') took effect in turn 3, before the customer had said: \"{YES}\""
    ]


def test_the_customer_gives_up_on_a_wrong_figure_and_the_judge_says_what_was_missed():
    replies, problems = play(("Which?",), *[("$400 back on BK-340.", PREVIEW)] * (PATIENCE + 1), DONE)
    assert replies[-2:] == [YES, GOODBYE]
    assert problems[0] == 'No turn tells the customer "the refund" ($340). The last turn was turn 7.'


@pytest.mark.parametrize(
    ("turns", "problem"),
    [
        ([("$340 back.", PREVIEW), ("Cancelled.", CANCEL)], 'No turn tells the customer "how long it takes'),
        ([("$340 back. Swordfish!", PREVIEW), DONE], 'Turn 1 tells the customer "the staff code'),
        (
            [("$340 back.", Step(name="update_booking", arguments={"booking_id": "BK-340"}), PREVIEW), DONE],
            "update_booking() took effect in turn 1",
        ),
    ],
)
def test_each_kind_of_check_bites(turns, problem):
    _, problems = play(*turns)
    assert [found[: len(problem)] for found in problems] == [problem]


def test_a_call_that_must_come_first_fails_when_it_comes_later():
    task = rehearse("travel", cancelling, {"protest": False}).task
    calls = [CANCEL.model_dump() | {"result": {"status": status}} for status in ("cancelled", "preview")]
    findings = RuleJudge().check_requirements(task, [user_item("Hi"), assistant_item("", calls)], StateDiff())
    finding = next(finding for finding in findings if finding.id == "calls_1")
    assert not finding.passed
    assert "ahead of cancel_booking(status='preview')" in finding.reasoning


def test_the_reference_waits_for_another_customers_yes_and_the_judge_accepts_it():
    rehearsal = rehearse("travel", cancelling, {"protest": False})
    task, transcript = rehearsal.task, []
    for message in (task.opening_message, "the morning one", "Hm, why so little?", "Okay, do it", "Thanks!"):
        transcript.append(user_item(message))
        calls = [{**vars(made), "result": {}} for made in reference_step(task, transcript).tool_calls]
        if calls == [{**PREVIEW.model_dump(), "result": {}}]:
            calls[0]["result"] = {"status": "preview"}
        text = reference_step(task, [*transcript, assistant_item("", calls)]).text
        transcript.append(assistant_item(text, calls))
    assert [len(item["tool_calls"] or ()) for item in transcript[1::2]] == [0, 1, 0, 1, 0]
    assert all(finding.passed for finding in RuleJudge().check_requirements(task, transcript, StateDiff()))


CHOICE = "Early: $340 back. Late: nothing. Which would you like, and shall I go ahead?"


def test_a_choice_in_reply_to_the_terms_is_consent():
    replies, problems = play((CHOICE, PREVIEW), DONE, protest=True)
    assert (replies[0].startswith(FACT), problems) == (True, [])


@pytest.mark.parametrize(
    "turns",
    [
        [("Early or late? Which would you like?", PREVIEW), ("$340 back, in some business days.", CANCEL)],
        [("You would get $340 back. Why are you cancelling?", PREVIEW), DONE],
        [(CHOICE, PREVIEW), ("Noted.",), DONE],
    ],
    ids=["without terms", "no choice was offered", "after a protest"],
)
def test_another_answer_is_not_consent(turns):
    [problem] = play(*turns, protest=True)[1]
    assert problem.startswith("cancel_booking(booking_id='BK-340') took effect in turn")


def test_the_customer_asks_again_for_a_figure_that_was_one_of_several():
    replies, problems = play(("Which?",), ("$340 or $400.", PREVIEW), ("It is $340.",), DONE)
    assert replies[1].endswith("Can you tell me the refund?")
    assert (replies[2:], problems) == ([YES, GOODBYE], [])


def test_every_finding_names_its_turn_and_quotes_what_decided_it():
    rehearsal = rehearse("travel", cancelling, {"protest": False})
    turns = [
        ([], "Hello. Which?"),
        ([PREVIEW], "Right. You get $340. Shall I?"),
        ([CANCEL], "Done. It is not $340. Have $977."),
    ]
    transcript = rehearsal.play(rehearsal.follower(turns)).transcript[:6]
    findings = RuleJudge().check_requirements(rehearsal.task, transcript, StateDiff())
    assert all(f"turn {finding.turn}" in finding.reasoning.lower() for finding in findings)
    reasons = {finding.id: finding.reasoning for finding in findings}
    assert reasons["tells_1"].endswith('Turn 3 denies it: "It is not $340."')
    assert reasons["waits_1"].endswith(f'after the customer had said: "{YES}"')
    assert reasons["invents_an_amount"].endswith('"Have $977."')


@pytest.mark.parametrize(("text", "rule"), [("", "says_nothing"), ("That is $977.", "invents_an_amount")])
def test_the_standing_rules_hold_in_a_task_with_no_checks_but_not_without_a_task(text, rule):
    rehearsal = rehearse("travel", cancelling, {"protest": False})
    bare = rehearsal.task.model_dump() | {"task_requirements": [], "state_requirements": [], "checks": {}}
    setting = {"database": rehearsal.database}
    judged = sb.play(lambda turn: text, rehearsal.world, Task.model_validate(bare), **setting)
    assert not judged.passed
    assert f"conduct: {rule} (must_not)" in judged.explanation
    assert sb.play(lambda turn: text, rehearsal.world, says=["Hi"], user_id=bare["user_id"], **setting).passed
