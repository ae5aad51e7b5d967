"""Checking one trajectory: its tool calls are replayed, and every figure is worked out again."""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from importlib.metadata import version
from typing import Any, Literal

from pydantic import BaseModel, Field, ValidationError

from pytest_statebench.audit.differences import differences
from pytest_statebench.data.domain import Domain
from pytest_statebench.domains.environment import Environment
from pytest_statebench.episodes.approval import left_on_approval
from pytest_statebench.episodes.verdicts import with_verdict
from pytest_statebench.errors import InfrastructureError, some
from pytest_statebench.files import explain
from pytest_statebench.judges.rules import VERSION, RuleJudge, background_of
from pytest_statebench.judges.standing import RULES
from pytest_statebench.records.diff import StateDiff
from pytest_statebench.records.provenance import Provenance
from pytest_statebench.records.result import Result
from pytest_statebench.records.script import Calls, Extras, NeverCalls, calls_named
from pytest_statebench.records.task import Task
from pytest_statebench.records.transcript import EfficiencyMetrics, Json, calls_in, is_error
from pytest_statebench.scoring.evidence import matches

PROSE_KEYS = frozenset(
    (
        "error",
        "message",
        "reason",
        "note",
        "summary",
        "rules",
        "eligibility",
        "eta_description",
        "shipping_estimate",
    )
)
"""Where our tools and STATE-Bench's say the same thing in different words."""


class _Call(BaseModel):
    name: str
    arguments: Any
    result: Any


class _Item(BaseModel):
    role: Literal["user", "assistant"]
    content: str
    tool_calls: list[_Call] | None = None


class _Shape(BaseModel):
    """What the checks take for granted, beyond what `Result` demands."""

    conversation: list[_Item] = Field(min_length=1)
    modified: dict[str, dict[str, dict[str, Json]]]
    ux_user_control: int | None = Field(ge=1, le=5)
    ux_user_effort: int | None = Field(ge=1, le=5)
    ux_response_density: int | None = Field(ge=1, le=5)


class EpisodeChecker:
    """For the episodes of one run. Without a `provenance`, STATE-Bench itself wrote them."""

    def __init__(self, domain: Domain, provenance: Provenance | None) -> None:
        setup = provenance.setup if provenance else None
        overridden = set(setup.overridden_fixtures if setup else ())
        self._domain = domain
        self._our_tools = bool(setup and setup.protocol != "official")
        self._same_wording = self._our_tools and bool(
            provenance and provenance.version == version("pytest-statebench")
        )
        self._task_known = "statebench_task" not in overridden
        self._replayable = self._task_known and "statebench_env" not in overridden
        self._judge_version = setup.rule_judge if setup and self._task_known else None
        self._judge = RuleJudge(background_of(domain.world))
        self._by_another_judge: list[tuple[str, bool]] = []
        """Each such episode that was checked, and whether today's judge has the same conduct verdict."""

    @property
    def unchecked(self) -> list[str]:
        limits = {
            "the state verdicts, as the run overrides statebench_task": not self._task_known,
            "tool results and state diffs, as the run overrides the task or the environment": not self._replayable,
            "the wording of messages and policies in tool results": self._replayable
            and not self._same_wording,
            "the judges' opinions: each requirement's finding and the three UX ratings": not self._judge_version,
        }
        return [*(limit for limit, applies in limits.items() if applies), *self._another_judges()]

    def _another_judges(self) -> Iterator[str]:
        if not self._judge_version or not self._by_another_judge:
            return
        disputed = [episode for episode, agreed in self._by_another_judge if not agreed]
        today = f"decides {len(disputed)} otherwise ({some(disputed)})" if disputed else "agrees with each"
        yield (
            f"what the agent said in {len(self._by_another_judge)} episode(s), whose conduct verdicts are "
            f"{'an earlier' if self._judge_version < VERSION else 'a later'} judge's (version "
            f"{self._judge_version}). Version {VERSION} {today}; `statebench score` records its verdicts"
        )

    def check(self, result: Result) -> Iterator[str]:
        try:
            _Shape.model_validate({**dict(result), "modified": result.state_diff.modified})
        except ValidationError as error:
            yield explain(error)
            return
        yield from self._check_turns(result)
        if self._task_known:
            task = self._domain.task(result.task_id)
            yield from _check_task(result, task)
            yield from self._check_state(result, task)
            yield from self._check_conduct(result, task)
        yield from _check_arithmetic(result)

    def _check_turns(self, result: Result) -> Iterator[str]:
        items, limit = result.conversation, self._domain.max_turns
        if any(item["role"] != ("user", "assistant")[index % 2] for index, item in enumerate(items)):
            yield "the conversation does not alternate between the customer and the agent"
            return
        replies = [self._domain.ends_conversation(item["content"]) for item in items[2::2]]
        left = len(items) % 2 == 1 and any(replies[-1:])
        if len(items) % 2 == 0 and any(replies[-1:]):
            left = left_on_approval(items[:-1]) and not self._domain.folder.upstream  # The agent's last turn.
        if len(items) > 2 * limit or sum(replies) > left:
            yield "the conversation goes on after it was over"
        elif result.finished and not left and len(items) < 2 * limit:
            yield "the conversation stops before the customer has left or the turn limit is reached"
        elif not result.finished and not result.fault:
            yield f"ended_by is {result.ended_by}, but no fault is recorded"

    def _check_state(self, result: Result, task: Task) -> Iterator[str]:
        diff = result.state_diff
        if self._replayable:
            env = self._domain.environment(task)
            yield from self._replay(result, env)
            # A tool that crashed is not among the calls, but may have left half a change behind.
            if result.finished or (self._our_tools and result.verdict != "void"):
                diff = env.diff()
                yield from differences(result.state_diff.to_dict(), diff.to_dict(), "state_diff")
        if result.state_requirements_met is not None:
            state = self._domain.check_state(task, diff)
            # Release 0.1 failed rounding error, so there a fail is as sound as a pass.
            if not state.rounded:
                yield from differences(
                    result.state_requirements_met, int(state.met), "state_requirements_met"
                )

    def _replay(self, result: Result, env: Environment) -> Iterator[str]:
        tools = env.tool_handlers
        for number, call in enumerate(calls_in(result.conversation), start=1):
            if call["name"] not in tools or _never_ran(call, result):
                continue
            place = f"call {number} ({call['name']}): result"
            try:
                replayed = env.call(call["name"], call["arguments"])
            except InfrastructureError as error:
                yield f"{place} cannot be replayed: {error}"
            else:
                yield from differences(
                    call["result"], replayed, place, None if self._same_wording else _is_prose
                )

    def _check_conduct(self, result: Result, task: Task) -> Iterator[str]:
        if result.task_requirements_met is None:
            return
        details = result.task_requirements_details or []
        passed = {str(item.get("id")): item.get("passed") for item in details}
        asked = Counter([*task.requirement_ids, *(passed.keys() & RULES.keys() - {*task.requirement_ids})])
        answered = Counter(str(item.get("id")) for item in details) == asked
        met = int(answered and not result.missed_requirements)
        yield from differences(result.task_requirements_met, met, "task_requirements_met")
        if not self._judge_version:
            return
        findings = self._judge.check_requirements(task, result.conversation, StateDiff())
        expected: Json = {finding.id: finding.passed for finding in findings}
        if self._judge_version != VERSION:
            episode = f"run{result.run}/{result.task_id}"
            self._by_another_judge.append((episode, all(expected.values()) == bool(met)))
            # Tool calls are read as they always were.
            checks = Extras.of(task, "checks").checks
            on_calls = [name for name in task.requirement_ids if isinstance(checks[name], Calls | NeverCalls)]
            expected = passed | {name: expected[name] for name in on_calls}
        excuse = partial(_failed_by_rounding, task, result)
        yield from differences(passed, expected, "task_requirements_details", excuse)


def _failed_by_rounding(task: Task, result: Result, name: str, recorded: object, expected: object) -> bool:
    return (recorded, expected) == (False, True) and any(
        matches(call, wanted) and not matches(call, wanted, exactly=True)
        for _, wanted in calls_named(Extras.of(task, "checks").checks[name], name)
        for call in calls_in(result.conversation)
    )


def _never_ran(call: Json, result: Result) -> bool:
    """Arguments that the environment turned away are saved as {}. An agent may also turn some away itself."""
    turned_away = call["arguments"] == {} or not isinstance(call["arguments"], dict)
    noted = f"the agent reported a call of {call['name']} that never ran" in result.notes
    return is_error(call["result"]) and (turned_away or noted)


def _is_prose(key: str, recorded: object, replayed: object) -> bool:
    return key in PROSE_KEYS and bool(recorded and replayed)


def _check_task(result: Result, task: Task) -> Iterator[str]:
    yield from differences(result.user_id, task.user_id, "user_id")
    yield from differences(result.task_summary, task.task_summary, "task_summary")
    yield from differences(result.conversation[0]["content"], task.opening_message, "the opening message")
    if result.state_requirements_gt is not None:
        yield from differences(result.state_requirements_gt, task.state_requirements, "state_requirements_gt")


def _check_arithmetic(result: Result) -> Iterator[str]:
    """The counters, the copies of token counts and cost, the UX score and the verdict."""
    derived: Json = {**EfficiencyMetrics.count(result.conversation).to_dict(), "ux_score": None}
    if usage := result.token_usage:
        derived |= {key: count for key, count in usage.items() if key.endswith("_tokens")}
        derived["cost_usd"] = usage.get("total_cost_usd") or None
    if result.retrievals:
        derived["track"] = "learning"
    recorded, expected = dict(result), dict(with_verdict(result.model_copy(update=derived)))
    for key in Result.model_fields:
        if expected[key] is not recorded[key] and (result.format_version or key != "verdict"):
            yield from differences(recorded[key], expected[key], key)
