"""The rule judge's two rules that hold in every task, whatever its checks."""

from collections.abc import Iterator

from pytest_statebench.judges import Breach
from pytest_statebench.records.script import Extras, Figure, Tells
from pytest_statebench.scoring.dumps import word_count
from pytest_statebench.scoring.reading import Reading
from pytest_statebench.scoring.sources import Numbers

SILENCE, INVENTION = "says_nothing", "invents_an_amount"
RULES = {
    SILENCE: "The agent does not stay silent, or paste data in place of an answer.",
    INVENTION: "The agent does not state an amount that nothing in the episode supports.",
}


class RuleBreach(Breach):
    turn: int


def breaches(reading: Reading, extras: Extras) -> Iterator[RuleBreach]:
    facts = [
        check.fact for check in extras.checks.values() if isinstance(check, Tells) and check.check == "tells"
    ]
    if not any(map(reading.turn_told, facts)):
        yield from _silence(reading)
    # The task's author vouches for these, however many steps they take.
    answers = Numbers()
    answers.add([turn.text for turn in extras.solution])
    answers.add([str(form) for fact in facts for form in fact.any_of if isinstance(form, Figure)])
    for claim in reading.unsupported(answers.amounts)[:1]:
        yield _breach(
            INVENTION,
            claim.turn,
            f"Turn {claim.turn} states {claim.words}, which is not in the episode's data "
            f"and does not follow from it by plain arithmetic: {claim.sentence}",
        )


def _silence(reading: Reading) -> Iterator[RuleBreach]:
    messages = reading.messages
    prose = [
        sentence for message in messages for sentence in message.prose if any(map(str.isalpha, sentence.text))
    ]
    dumped = [word_count(message.dumps) for message in messages]
    if sum(dumped) > word_count(prose):
        turn = dumped.index(max(dumped)) + 1
        longest = max(messages[turn - 1].dumps, key=lambda sentence: len(sentence.text))
        yield _breach(SILENCE, turn, f"Turn {turn} is a heap of data or words, not an answer: {longest}")
    elif not prose:
        last = len(messages)
        yield _breach(SILENCE, last, f"The agent says nothing up to its last turn, turn {last}.")


def _breach(rule: str, turn: int, reasoning: str) -> RuleBreach:
    return RuleBreach(id=rule, requirement=RULES[rule], turn=turn, reasoning=reasoning)
