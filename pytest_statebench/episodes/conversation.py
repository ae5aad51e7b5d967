"""The rules of turn-taking. Pushed agents and pulling policies both go through here."""

import re
from collections import Counter, deque

from pytest_statebench.data.domain import Domain
from pytest_statebench.domains.environment import Environment
from pytest_statebench.episodes.actor import Actor
from pytest_statebench.episodes.faults import describe
from pytest_statebench.errors import InfrastructureError
from pytest_statebench.records.result import Ending, Fault
from pytest_statebench.records.task import Task
from pytest_statebench.records.transcript import DONE, Json, Transcript, assistant_item, clone, user_item
from pytest_statebench.simulators import Simulator

MAX_TOOL_CALLS = 1000

_APPROVAL = re.compile(
    r"\b(yes|yep|yeah|sure|go ahead|go for it|proceed|do (it|that)|i (confirm|approve)|confirmed"
    r"|please (do|process|confirm|cancel|book|add|apply|issue|submit|refund|return))\b",
    re.IGNORECASE,
)
_ASKS_TO_ACT = re.compile(
    r"\b(shall i|should i|(like|want) me to|to (proceed|confirm)|go ahead|please confirm|if you confirm)\b",
    re.IGNORECASE,
)


class Conversation:
    """Call the environment's tools, then `say` to end the turn. It is over once `ended_by` is set."""

    def __init__(self, domain: Domain, task: Task, env: Environment, simulator: Simulator, timeout: float):
        self.domain, self.task, self.env = domain, task, env
        self.transcript: Transcript = [user_item(task.opening_message)]
        self.ended_by: Ending | None = None
        self.fault: Fault | None = None
        self.notes: list[str] = []
        self.customer = Actor("simulator", timeout)
        self._simulator = simulator
        self._calls_seen = 0
        env.max_calls = MAX_TOOL_CALLS

    def say(self, text: str, reported: list[Json] | None = None) -> None:
        """End the agent's turn and get the customer's reply.

        `reported` is the turn's calls by the agent's own account, which includes its memory tools.
        """
        self.transcript.append(assistant_item(text, self._calls_of_turn(reported)))
        turn = len(self.transcript) // 2
        if not text.strip():
            self.notes.append(f"the agent's turn {turn} has no text")
        if turn == self.domain.max_turns:
            self.end(Ending.TURN_LIMIT)
            return
        try:
            reply = self._ask_customer()
        except Exception as error:
            self.end(Ending.OUTAGE, describe("simulator", error))
            return
        self.transcript.append(user_item(reply))
        if self.domain.ends_conversation(reply):
            self.end(Ending.CUSTOMER_DONE)

    def end(self, ending: Ending, fault: Fault | None = None) -> None:
        """Stop, keeping the tool calls of a turn that was cut short."""
        self.env.close()
        self.customer.close()
        if not self.ended_by and (unfinished := self._calls_of_turn(None)):
            self.transcript.append(assistant_item("", unfinished))
        self.ended_by, self.fault = ending, fault

    @property
    def ended_on_approval(self) -> bool:
        """A guess from wording: the agent offered to act, and the reply said both yes and goodbye."""
        if self.ended_by is not Ending.CUSTOMER_DONE:
            return False
        offer, reply = self.transcript[-2:]
        results = [call["result"] for call in offer["tool_calls"] or ()]
        previewed = bool(results) and isinstance(results[-1], dict) and results[-1].get("status") == "preview"
        offered = previewed or _ASKS_TO_ACT.search(offer["content"])
        return bool(offered and _APPROVAL.search(reply["content"].replace(DONE, "")))

    def _ask_customer(self) -> str:
        conversation = clone(self.transcript)
        reply: object = self.customer.run(lambda: self._simulator.respond(conversation))
        if not isinstance(reply, str) or not reply.strip():
            raise InfrastructureError(f"the simulator's reply is not a message: {reply!r:.80}")
        return reply

    def _calls_of_turn(self, reported: list[Json] | None) -> list[Json]:
        """What really ran, in the order it ran, with the agent's own tools where it says they came."""
        ran = self.env.calls[self._calls_seen :]
        self._calls_seen += len(ran)
        if reported is None:
            return ran
        unmatched, pending = Counter(call["name"] for call in ran), deque(ran)
        calls = []
        for call in reported:
            unmatched[call["name"]] -= 1
            calls.append(pending.popleft() if unmatched[call["name"]] >= 0 else call)
        for name, count in unmatched.items():
            if count > 0:
                self.notes.append(f"the agent called {name} without reporting it")
            elif count < 0 and name in self.env.tool_handlers:
                self.notes.append(f"the agent reported a call of {name} that never ran")
        return reported if self.domain.trusts_reported_calls else [*calls, *pending]
