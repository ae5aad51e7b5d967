"""An episode's events, numbered by turn and step, and the transcript that follows from them."""

from collections import Counter, deque
from collections.abc import Collection

from pytest_statebench.records.events import Event, ModelCalled, Said, ToolCalled, transcript_of
from pytest_statebench.records.transcript import Json, Transcript, assistant_item
from pytest_statebench.records.watching import Watcher, current_watcher


class EventLog:
    def __init__(self, opening: str, *, trusts_reports: bool, tools: Collection[str]) -> None:
        """`trusts_reports` shows the judges an agent's own account of its calls, and not what ran."""
        self.events: list[Event] = []
        self.watcher = current_watcher()
        self.notes: list[str] = []
        self.reported: list[Json] | None = None
        """This turn's calls by the agent's own account, if it gives one."""
        self._trusts_reports, self._tools = trusts_reports, tools
        self._turn, self._step = 1, 0
        self._sees_steps = False
        """Where this turn's steps begin is known. It is not for an agent with a loop and a client of its own."""
        self.add(Said(role="simulator", text=opening))

    def continue_from(self, other: "EventLog") -> None:
        """Take on what has happened so far in `other`, which nothing added here will change."""
        vars(self).update(vars(other), events=list(other.events), notes=list(other.notes))

    def watch(self, watcher: Watcher) -> None:
        """For an episode that was set up before its job began. The watcher is told what it has missed."""
        self.watcher = watcher
        for event in self.events:
            watcher.see(event)

    def add(self, event: Event) -> None:
        """Called from whichever thread is at work."""
        if isinstance(event, ModelCalled) and event.role == "agent":
            self.begin_step("")
        elif isinstance(event, ToolCalled) and not self._sees_steps:
            # It may rest on the result of the call before it.
            self._step += isinstance(self.events[-1], ToolCalled)
        event.turn, event.step = self._turn, self._step
        self.events.append(event)
        self.watcher.see(event)
        if isinstance(event, Said) and event.role == "simulator":
            self._step = 1

    def begin_step(self, aside: str) -> None:
        """A step ends with its tool calls. The built-in client may have seen this one, and its text, already."""
        latest, self._sees_steps = self.events[-1], True
        self._step += isinstance(latest, ToolCalled)
        if aside.strip() and not (isinstance(latest, Said) and latest.aside and latest.text == aside):
            self.add(Said(role="agent", text=aside, aside=True))

    def end_turn(self, text: str) -> int:
        """Record the agent's words with the turn's calls, and return the number of that turn."""
        self.begin_step("")
        calls = self._ran() if self.reported is None else self._reconciled(self.reported)
        self.add(Said(role="agent", text=text, calls=calls))
        if not text.strip():
            self.notes.append(f"the agent's turn {self._turn} has no text")
        self._turn, self._step, self.reported, self._sees_steps = self._turn + 1, 0, None, False
        return self._turn - 1

    def transcript(self, *, with_unfinished: bool = False) -> Transcript:
        """`with_unfinished` adds the calls of a turn that was cut short."""
        unfinished = self._ran(self._tools) if with_unfinished else []
        return transcript_of(self.events) + [assistant_item("", unfinished)] * bool(unfinished)

    def _ran(self, only: Collection[str] | None = None) -> list[Json]:
        calls = (event for event in self.events if isinstance(event, ToolCalled) and event.turn == self._turn)
        return [call.record() for call in calls if call.ran and (only is None or call.name in only)]

    def _reconciled(self, reported: list[Json]) -> list[Json]:
        """The domain's calls that really ran, in their order, with the agent's own tools where it puts them."""
        ran = deque(self._ran(self._tools))
        unmatched, calls = Counter(call["name"] for call in ran), []
        for call in reported:
            unmatched[call["name"]] -= 1
            calls.append(ran.popleft() if unmatched[call["name"]] >= 0 else call)
        for name, count in unmatched.items():
            if count > 0:
                self.notes.append(f"the agent called {name} without reporting it")
            elif count < 0 and name in self._tools:
                self.notes.append(f"the agent reported a call of {name} that never ran")
        return reported if self._trusts_reports else [*calls, *ran]
