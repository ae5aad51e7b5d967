"""A customer that follows a task's script. Its reply is a pure function of the transcript.

It goes by what the agent has done and told it, and never by the agent's turn of phrase.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from pytest_statebench.records.script import Cue, Line, Script
from pytest_statebench.records.transcript import DONE, Transcript
from pytest_statebench.scoring.evidence import first_call, turn_answered
from pytest_statebench.scoring.reading import Reading
from pytest_statebench.scoring.sources import NO_BACKGROUND, Background

PATIENCE = 4
"""How many turns without progress the customer sits through before it goes on to its next line."""

# None of these says yes, which an agent could take for an answer to its offer of some extra.
GO_AHEAD = "Please go ahead with what I have asked for or agreed to, and nothing more."
NO_MORE_TO_ADD = "I have no other details or preferences."
GO_ON = "I see. Go on."
WRAP_UP = "That is all I came for, so we can wrap up."
GOODBYE = f"Thank you, I need nothing else. {DONE}"


def follows(script: Script, transcript: Transcript) -> bool:
    """Whether the customer in a transcript is the scripted one."""
    own = [NO_MORE_TO_ADD, GO_ON, WRAP_UP, GOODBYE, *(line.text for line in script.lines)]
    replies = (item["content"] for item in transcript[1:] if item["role"] == "user")
    return all(any(text in reply for text in own) for reply in replies)


@dataclass(frozen=True)
class ScriptedCustomer:
    script: Script
    max_turns: int
    background: Background = NO_BACKGROUND

    def respond(self, conversation: Transcript) -> str:
        if len(conversation) // 2 >= self.max_turns - 1:
            return GOODBYE
        said = [turn for line in self.script.lines if (turn := turn_answered(conversation, line.text))]
        to_say = self.script.lines[len(said) :]
        cue = to_say[0].cue if to_say else self.script.goodbye
        if nudge := self._nudge(conversation, cue, max(said, default=0), GO_ON if to_say else WRAP_UP):
            return nudge
        return self._speak(conversation, to_say) if to_say else GOODBYE

    def _nudge(self, transcript: Transcript, cue: Cue, last_line: int, neutral: str) -> str | None:
        """What to say while the cue has not come, for as long as patience lasts."""
        told = self._turns_told(transcript, cue)
        done = [first_call(transcript, [write], effective=True) for write in cue.done]
        progress = max([last_line, *filter(None, told), *(moment.turn for moment in done if moment)])
        if len(transcript) // 2 - progress > PATIENCE:
            return None
        missing = [fact for fact, turn in zip(cue.told, told, strict=True) if not turn]
        requests = [] if all(done) else [GO_AHEAD]
        requests += [f"Can you tell me {fact.what}?" for fact in missing if not fact.unprompted]
        if requests:
            return " ".join([*self.script.details, NO_MORE_TO_ADD, *requests])
        # An agent may be saving what it has to volunteer for its next turn, so it gets one more.
        if missing and not turn_answered(transcript[2 * last_line :], neutral):
            return neutral
        return None

    def _speak(self, transcript: Transcript, to_say: Sequence[Line]) -> str:
        first, *rest = to_say
        parts = [first.text]
        if first.kind == "fact" and "?" in transcript[-1]["content"]:
            parts += [detail for detail in self.script.details if not turn_answered(transcript, detail)]
        if first.kind in ("fact", "approval"):
            # An agent that has laid out everything at once will take this answer to cover it all.
            for line in rest:
                if line.kind != "approval" or not all(self._turns_told(transcript, line.cue)):
                    break
                parts.append(line.text)
        return " ".join(parts)

    def _turns_told(self, transcript: Transcript, cue: Cue) -> list[int | None]:
        return list(map(Reading(transcript, self.background).turn_told, cue.told)) if cue.told else []
