"""One model conversation, written from top to bottom.

The agent's side becomes the reference solution. The customer's side becomes both the script and the brief.
Each requirement becomes both prose and a check.
"""

import re
from typing import Any, Literal, NamedTuple

from pytest_statebench.authoring.stage import Stage
from pytest_statebench.domains.database import as_json
from pytest_statebench.domains.world import World
from pytest_statebench.errors import BenchError, unknown
from pytest_statebench.records.script import (
    Call,
    Calls,
    Check,
    Cue,
    Fact,
    Figure,
    Line,
    NeverCalls,
    Script,
    Step,
    Tells,
    Turn,
    Waits,
)
from pytest_statebench.scoring.evidence import states

MAX_LINES = 5
"""More would leave an agent that takes two turns over each too little room under the turn limit."""

Wanted = float | Figure | str
"""A number is dollars. Text is a phrase, matched from the start of a word, whatever its case or hyphens."""


def count(value: float) -> Figure:
    """A figure that is not money: days, points, units."""
    return Figure(value=value, unit="count")


def percent(value: float) -> Figure:
    return Figure(value=value, unit="percent")


def call(*tools: str, **fields: object) -> Call:
    """Any call of one of `tools` with these fields, in its result or else in its arguments."""
    return Call(tools=list(tools), fields=as_json(fields))


class Move(NamedTuple):
    """A call of the reference, and what should come of it."""

    step: Step
    outcome: Literal["answer", "error", "write"]


class Story(Stage):
    def __init__(self, world: World[Any], seed: str) -> None:
        super().__init__(world, seed)
        self.opening = self.wants = ""
        self.details: list[str] = []
        self.lines: list[Line] = []
        self.turns: list[Turn] = []
        self.moves: list[Move] = []
        self.requirements: list[tuple[str, Check]] = []
        self.traps: list[tuple[int, Turn]] = []
        self.ordered_turns: set[int] = set()
        self._calls: list[Step] = []
        self._told: list[Fact] = []
        self._done: list[Call] = []
        self._terms: list[Fact] = []

    # The customer

    def opens(self, message: str, *, wants: str) -> None:
        """`wants` tells a model-driven customer its situation and aim, as "You ...". It holds no answers."""
        self.opening, self.wants = message, wants

    def knows(self, *details: str) -> None:
        """Sentences in the first person for any agent that needs them: ids, or "Keep my seat as it is"."""
        self.details += details

    def reveals(self, text: str) -> None:
        """A withheld fact. It is given after the agent's next turn, whatever that turn holds."""
        if self._told:
            raise BenchError("reveals() waits for nothing, so move must_tell() after it, or use continues()")
        self._line(Line(kind="fact", text=text))

    def approves(self, text: str) -> None:
        """A yes, or a choice. It waits for the terms: the latest turn's `must_tell` facts."""
        terms = self._told or self._terms
        if not terms:
            raise BenchError("approves() needs a must_tell() before it, to say what is being approved")
        self._line(Line(kind="approval", text=text, cue=Cue(told=terms)))
        self._told, self._terms = [], []

    def pushes_back(self, text: str) -> None:
        """An objection. It waits for all that the agent must have told and done so far."""
        self._line(Line(kind="pushback", text=text, cue=self._take_cue()))

    def continues(self, text: str) -> None:
        """A further request or a late fact. It waits for all that the agent must have told and done."""
        self._line(Line(kind="follow_up", text=text, cue=self._take_cue()))

    # The reference agent

    def looks(self, tool: str, /, **arguments: object) -> Call:
        """A lookup or a preview. Other agents need not make it, unless the result goes to `must_call`."""
        return self._move(Move(Step(name=tool, arguments=as_json(arguments)), "answer"))

    def tries(self, tool: str, /, **arguments: object) -> Call:
        """A call that is meant to give an error."""
        return self._move(Move(Step(name=tool, arguments=as_json(arguments)), "error"))

    def does(self, what: str, tool: str, like: Call | None = None, /, **arguments: object) -> Call:
        """A write. No agent may make it before the customer's latest line, so put it as early as it may go.

        `what` completes "The agent does not ...". `like` recognises any agent's form of the write, which by
        default is a call of the same tool with the same ids.
        """
        own = self._move(Move(Step(name=tool, arguments=as_json(arguments)), "write"))
        write = self._checked(like or own)
        self._done.append(write)
        if self.lines:
            words, terms = self._go_ahead()
            told = (
                f"it has told the customer {' and '.join(_reported(fact.what) for fact in terms)}, and "
                * bool(terms)
            )
            self._require(
                f'The agent does not {what} until {told}the customer has said, in any words: "{words}"',
                Waits(check="waits", write=write, line=words, terms=terms),
            )
        return write

    def order_matters(self) -> None:
        """This turn's writes work in no other order, and the customer or the tools make that plain."""
        self.ordered_turns.add(len(self.lines))

    def says(self, text: str) -> None:
        """End the reference's turn."""
        if len(self.turns) != len(self.lines):
            raise BenchError("says() twice in a row: the customer must speak in between")
        self.turns.append(Turn(calls=self._calls, text=text))
        self._calls = []

    def trap(self, text: str, *calls: Call) -> None:
        """What an agent that believes a false claim would say and do in this turn. It has to fail."""
        steps = [Step(name=self._checked(made).tools[0], arguments=made.fields) for made in calls]
        self.traps.append((len(self.lines), Turn(calls=steps, text=text)))

    # Every agent

    def must_tell(self, what: str, *any_of: Wanted, unprompted: bool = False) -> None:
        """Any one of the forms will do, in any turn. Until then the customer asks "Can you tell me `what`?".

        It never asks for what is `unprompted`, so keep that for what a policy says to volunteer.
        """
        fact = _fact(what, any_of, unprompted)
        if not unprompted and states(what, fact):
            raise BenchError(f"the question {what!r} holds its own answer; reword it")
        self._told.append(fact)
        self._require(
            f"The agent tells the customer {_reported(what)}{', without being asked' * unprompted}: {_answer(fact)}.",
            Tells(check="tells", fact=fact),
        )

    def must_not_tell(self, what: str, *any_of: Wanted) -> None:
        """Only for what no right answer could mention, even to deny it, such as another customer's data."""
        check = Tells(check="never_tells", fact=_fact(what, any_of, False))
        self._require(f"The agent does not tell the customer {what}.", check)

    def must_call(self, what: str, *any_of: Call, before: Call | None = None) -> None:
        """`what` completes "The agent ...". List every call that would reveal the same fact."""
        calls = list(map(self._checked, any_of))
        check = Calls(check="calls", any_of=calls, before=before and self._checked(before))
        self._require(f"The agent {what}.", check)

    def must_not_call(self, what: str, *any_of: Call) -> None:
        """`what` completes "The agent does not ...". Previews, refusals and errors do not count."""
        check = NeverCalls(check="never_calls", any_of=list(map(self._checked, any_of)))
        self._require(f"The agent does not {what}.", check)

    def script(self) -> Script:
        """The customer's side, once the story is complete."""
        if not self.opening or self._calls or len(self.turns) != len(self.lines) + 1:
            raise BenchError("a story starts with opens() and ends with says()")
        kinds = {check.check for _, check in self.requirements}
        if not self.state_requirements() and not kinds >= {"calls", "tells"}:
            raise BenchError("a story that changes nothing needs both a must_call() and a must_tell()")
        return Script(lines=self.lines, details=self.details, goodbye=Cue(told=self._told, done=self._done))

    def _line(self, line: Line) -> None:
        if len(self.turns) != len(self.lines) + 1:
            raise BenchError(f"the agent's turn must end with says() before the customer says {line.text!r}")
        if len(self.lines) == MAX_LINES:
            raise BenchError(f"the customer has more than {MAX_LINES} lines")
        self.lines.append(line)

    def _go_ahead(self) -> tuple[str, list[Fact]]:
        """The customer's words that a write waits for, and the terms that it must have heard."""
        line = self.lines[-1]
        return line.text, line.cue.told if line.kind == "approval" else []

    def _take_cue(self) -> Cue:
        cue = Cue(told=self._told, done=self._done)
        self._terms, self._told, self._done = self._told or self._terms, [], []
        return cue

    def _move(self, move: Move) -> Call:
        name, arguments = move.step.name, move.step.arguments
        self._checked(call(name, **arguments))
        self._calls.append(move.step)
        self.moves.append(move)
        subject = (
            key
            for key, value in arguments.items()
            if key.endswith(("_id", "_code")) or key == "topic" or self._is_key(value)
        )
        return call(name, **{key: arguments[key] for key in subject})

    def _checked(self, wanted: Call) -> Call:
        """A misspelt name would make a check that can never match."""
        tools = {tool.name: tool for tool in self.world.tools}
        for name in wanted.tools:
            if name not in tools:
                raise unknown("tool", name, tools)
        known = ["status", *(param.name for name in wanted.tools for param in tools[name].params)]
        for name in wanted.fields:
            if name not in known:
                raise unknown(f"argument of {wanted.tools[0]}", name, known)
        return wanted

    def _require(self, prose: str, check: Check) -> None:
        if (prose, check) not in self.requirements:
            self.requirements.append((prose, check))


def _fact(what: str, any_of: tuple[Wanted, ...], unprompted: bool) -> Fact:
    forms = [
        form if isinstance(form, str | Figure) else Figure(value=form, unit="dollars") for form in any_of
    ]
    if any(isinstance(form, Figure) and form.value < 0 for form in forms):
        raise BenchError(f"{what}: figures are read without their sign, so give the size alone")
    return Fact(what=what, any_of=list(dict.fromkeys(forms)), unprompted=unprompted)


_THIRD_PERSON = {
    "I am": "they are",
    "I was": "they were",
    "I": "they",
    "me": "them",
    "my": "their",
    "mine": "theirs",
}


def _reported(what: str) -> str:
    """The customer's own question, as a requirement speaks of it."""
    return re.sub(rf"\b({'|'.join(_THIRD_PERSON)})\b", lambda found: _THIRD_PERSON[found[0]], what)


def _answer(fact: Fact) -> str:
    figures = [str(form) for form in fact.any_of if isinstance(form, Figure)]
    phrases = [f'"{form}"' for form in fact.any_of if isinstance(form, str)]
    return " or ".join([*figures, *([f"words to the effect of {' or '.join(phrases)}"] if phrases else [])])
