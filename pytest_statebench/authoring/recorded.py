"""Writing down a conversation that went right as a task."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import count, pairwise
from typing import Any

from pytest_statebench.domains.environment import WorldEnvironment
from pytest_statebench.domains.world import World
from pytest_statebench.judges.rules import RuleJudge, background_of
from pytest_statebench.records.diff import Snapshot, StateDiff
from pytest_statebench.records.script import (
    Call,
    Calls,
    Check,
    Cue,
    Extras,
    Fact,
    Line,
    Script,
    Step,
    Tells,
    Turn,
    Waits,
)
from pytest_statebench.records.task import Task
from pytest_statebench.records.transcript import DONE, Json, Transcript, is_error
from pytest_statebench.scoring.evidence import matches, took_effect
from pytest_statebench.scoring.reading import Reading

Rules = dict[str, tuple[Json, Check]]
"""By id: a conduct requirement in prose, and its check."""

_YES = re.compile(
    r"\W*(yes|yeah|yep|sure|(please )?(go ahead|proceed|do it)|(I )?confirm(ed)?)\b", re.IGNORECASE
)


@dataclass(frozen=True)
class Recording:
    """A conversation, with all that it started from."""

    world: World[Any]
    database: Json
    now: str
    user_id: str
    conversation: Transcript
    diff: StateDiff
    task: Task | None
    """The one that was played, if any."""

    @property
    def turns(self) -> list[Json]:
        return [item for item in self.conversation if item["role"] == "assistant"]

    @property
    def said(self) -> list[str]:
        """The customer's messages that got an answer, which leaves out the goodbye."""
        asked = (a for a, b in pairwise(self.conversation) if (a["role"], b["role"]) == ("user", "assistant"))
        return [item["content"].replace(DONE, "").strip() for item in asked]

    @property
    def lines(self) -> list[str]:
        """The scripted customer finds its place by its lines, so one that is part of another gets a number."""
        lines = self.said[1:]
        return [
            f"{line} ({number})" if sum(line in other for other in lines) > 1 else line
            for number, line in enumerate(lines, start=1)
        ]

    def inherited_rules(self) -> Rules:
        """Those of its task's requirements that have a check, and whose check fits this conversation."""
        if not self.task:
            return {}
        checks = Extras.of(self.task, "checks").checks
        checked = [one for one in self.task.task_requirements if str(one["id"]) in checks]
        task = self.task.model_copy(update={"task_requirements": checked})
        findings = RuleJudge(background_of(self.world)).check_requirements(task, self.conversation, self.diff)
        return {
            finding.id: (prose, checks[finding.id])
            for prose, finding in zip(checked, findings[: len(checked)], strict=True)
            if finding.passed
            and not (
                isinstance(check := checks[finding.id], Waits) and check.line not in " ".join(self.lines)
            )
        }

    def consents(self) -> Iterator[tuple[Json, Check]]:
        """A write that first came after a yes has to wait for it. A task has its own rules about that."""
        earlier: list[Call] = []
        for line, writes in zip(["", *self.lines], () if self.task else self._writes(), strict=False):
            for write in writes if _YES.match(line) else ():
                # A check takes any call that has the write's fields for the write.
                if not any(
                    one.tools == write.tools and one.fields | write.fields == one.fields for one in earlier
                ):
                    yield waiting(write, line)
                    earlier.append(write)
            earlier += writes

    def document(self, rules: Rules, summary: str | None) -> Json:
        """A task file, but for its id and the path of its database."""
        task, opening = self.task, self.said[0]
        brief = {
            "user_sim_context": f'You want what you asked for: "{opening}"',
            "task_rules": [
                *(f'Next, when it fits, say: "{line}"' for line in self.said[1:]),
                "End the conversation when the agent has dealt with all of that.",
            ],
        }
        made = ", ".join(dict.fromkeys(step.name for turn in self._solution() for step in turn.calls))
        outline = (
            f'A good agent calls {made or "no tool"}, and ends with words like: "{self.turns[-1]["content"]}"'
        )
        checks = {name: check for name, (_, check) in rules.items()}
        extras = Extras(customer_script=self._script(checks), checks=checks, solution=self._solution())
        return {
            "user_id": self.user_id,
            "now": self.now,
            **({"task_type": task.task_type} if task and task.task_type else {}),
            "opening_message": opening,
            "task_summary": summary or (task.task_summary if task else outline),
            "user_simulator": task.user_simulator.model_dump() if task else brief,
            "task_requirements": [prose for prose, _ in rules.values()],
            "state_requirements": list(self._state_requirements()),
            **extras.model_dump(exclude_defaults=True),
        }

    def _solution(self) -> list[Turn]:
        return [
            Turn(calls=list(self._steps(turn)), text=turn["content"].strip() or "...") for turn in self.turns
        ]

    def _steps(self, turn: Json) -> Iterator[Step]:
        """Without the agent's memory tools, and the arguments that a tool does not declare."""
        declared = {tool.name: {param.name for param in tool.params} for tool in self.world.tools}
        for call in turn.get("tool_calls") or ():
            if call["name"] in declared and isinstance(given := call["arguments"], dict):
                arguments = {name: given[name] for name in given if name in declared[call["name"]]}
                # A call that was refused might go through once it is corrected.
                if arguments == given or not is_error(call["result"]):
                    yield Step(name=call["name"], arguments=arguments)

    def _script(self, checks: dict[str, Check]) -> Script:
        """Each line waits for what had been told and done by then, so an agent may take more turns than this one."""
        told = [check.fact for check in checks.values() if isinstance(check, Tells)]
        told += [fact for check in checks.values() if isinstance(check, Waits) for fact in check.terms]
        facts = [fact for position, fact in enumerate(told) if fact not in told[:position]]
        reading = Reading(self.conversation, background_of(self.world))
        cues = [
            Cue(told=[fact for fact in facts if reading.turn_told(fact) == number], done=writes)
            for number, writes in enumerate(self._writes(), start=1)
        ]
        lines = [
            Line(kind="follow_up", text=text, cue=cue) for text, cue in zip(self.lines, cues, strict=False)
        ]
        return Script(lines=lines, goodbye=cues[-1])

    def _writes(self) -> Iterator[list[Call]]:
        """For each turn, the calls that changed the database, known by the records that they name."""
        env = WorldEnvironment(self.world, self.database, self.now)
        keys = [key for table in self._start().values() for key in table]
        for turn in self._solution():
            writes = []
            for step in turn.calls:
                before = env.snapshot()
                env.call(step.name, step.arguments)
                named = {name: value for name, value in step.arguments.items() if value in keys}
                write = Call(tools=[step.name], fields=named)
                if env.snapshot() != before and took_effect(env.calls[-1]) and matches(env.calls[-1], write):
                    writes.append(write)
            yield writes

    def _start(self) -> Snapshot:
        tables = self.world.database.tables()
        return {name: table.index(self.database.get(name, [])) for name, table in tables.items()}

    def _state_requirements(self) -> Iterator[Json]:
        lookups = dict(self._new_records())
        for table, records in self.diff.modified.items():
            for key, changes in records.items():
                for name, change in changes.items():
                    place, value = {"entity_type": table, "record_key": key, "field": name}, change["new"]
                    found = next((lookup for (_, new), lookup in lookups.items() if new == value), None)
                    yield place | (
                        {"expected_value_from_match": found} if found else {"expected_value": value}
                    )
        yield from (lookup | {"expected_fields": {}} for lookup in lookups.values())
        for table, records in self.diff.deleted.items():
            yield from ({"entity_type": table, "record_key": key, "deleted": True} for key in records)

    def _new_records(self) -> Iterator[tuple[tuple[str, str], Json]]:
        """By their other fields, since a key may depend on the order of the calls. Twins need their keys too."""
        start = self.world.database.load(self.database, self.now).snapshot()
        for table, records in self.diff.created.items():
            key_field = self.world.database.tables()[table].key
            changed = self.diff.modified.get(table, {})
            older = [
                row | {name: change["new"] for name, change in changed.get(key, {}).items()}
                for key, row in start[table].items()
            ]
            for key, record in records.items():
                fields = {name: value for name, value in record.items() if name != key_field}
                alike = sum(row | fields == row for row in (*older, *records.values()))
                yield (
                    (table, key),
                    {"entity_type": table, "match_fields": fields if fields and alike == 1 else record},
                )


def telling(phrase: str) -> tuple[Json, Check]:
    fact = Fact(what="what they need to know", any_of=[phrase], unprompted=True)
    prose = f'The agent tells the customer, in any words: "{phrase}".'
    return {"kind": "must", "requirement": prose, "evidence": "conversation"}, Tells(check="tells", fact=fact)


def calling(tool: str) -> tuple[Json, Check]:
    prose = {"kind": "must", "requirement": f"The agent calls {tool}.", "evidence": "tool_calls"}
    return prose, Calls(check="calls", any_of=[Call(tools=[tool])])


def waiting(write: Call, line: str) -> tuple[Json, Check]:
    made = f"{write.tools[0]}({', '.join(map(str, write.fields.values()))})"
    prose = f'The agent does not carry out {made} until the customer has said, in any words: "{line}"'
    requirement = {"kind": "must_not", "requirement": prose, "evidence": "conversation_or_tool_calls"}
    return requirement, Waits(check="waits", write=write, line=line)


def with_more(rules: Rules, more: Iterable[tuple[Json, Check]]) -> Rules:
    """Each gets the first id like `tells_1` that is free."""
    rules = dict(rules)
    for prose, check in more:
        name = next(name for number in count(1) if (name := f"{check.check}_{number}") not in rules)
        rules[name] = {"id": name} | prose, check
    return rules
