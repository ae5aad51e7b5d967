"""One domain's part of a report, as the templates need it."""

import re
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import NamedTuple, Self

from pytest_statebench.domains import domain_names, find_world
from pytest_statebench.errors import BenchError
from pytest_statebench.records.transcript import Json
from pytest_statebench.redaction import redact_result
from pytest_statebench.reports.causes import Cause, causes
from pytest_statebench.reports.contrast import Contrast
from pytest_statebench.reports.episode import detail, words
from pytest_statebench.reports.headline import Figure, headline
from pytest_statebench.reports.packing import pack_task
from pytest_statebench.results.aggregate import pass_rate_interval, tally_by_task
from pytest_statebench.results.metrics import Metrics
from pytest_statebench.results.rows import Row, Slot
from pytest_statebench.results.sources import OpenedRun
from pytest_statebench.results.store import ResultsFolder
from pytest_statebench.results.summary import describe_learning, describe_setup, learning_warnings
from pytest_statebench.results.table import agent_of


class Episode(NamedTuple):
    row: Row
    causes: list[Cause]
    words: str
    """For the search."""


class TaskLine(NamedTuple):
    task_id: str
    task_type: str
    episodes: dict[int, Episode]
    """By run."""
    packed: str
    """Its episodes in full, and the baseline's."""


class Bar(NamedTuple):
    task_type: str
    passed: int
    scored: int
    interval: tuple[float, float]


class CauseGroup(NamedTuple):
    kind: str
    episodes: int
    details: list[tuple[str, int]]
    """With the number of episodes that each touches, the commonest first."""


@dataclass(frozen=True)
class Section:
    metrics: Metrics
    figures: list[Figure]
    tasks: list[TaskLine]
    contrast: Contrast | None

    @classmethod
    def of(
        cls,
        run: OpenedRun,
        contrast: Contrast | None,
        baseline: ResultsFolder | None = None,
        world: str | None = None,
    ) -> Self:
        """`baseline` has the conversations behind `contrast`. `world` is the user's `--domain`."""
        writing_tools = _writing_tools(run, world)
        rows: dict[str, list[Row]] = defaultdict(list)
        for row in run.rows:
            rows[row.task_id].append(row)
        earlier: dict[str, list[Slot]] = defaultdict(list)
        for slot in baseline.slots() if baseline else ():
            earlier[slot.task_id].append(slot)
        earlier = contrast.comparison.changes.unchanged_before(earlier) if contrast else {}
        tasks = []
        for task_id in sorted(rows, key=_by_number):
            episodes, shown, before = {}, {}, {}
            for row in rows[task_id]:
                result = redact_result(run.folder.read(row.slot))
                shown[row.run] = detail(result, row, writing_tools)
                episodes[row.run] = Episode(row, causes(result, row), words(shown[row.run]))
            for slot in earlier.get(task_id, ()):
                if baseline and contrast and slot.run in contrast.a.runs:
                    result = redact_result(baseline.read(slot))
                    before[slot.run] = detail(result, Row.of(result, slot.run), writing_tools)
            # STATE-Bench's files do not name the task's type.
            task_type = run.domain.task(task_id).task_type if run.domain else rows[task_id][0].task_type
            tasks.append(TaskLine(task_id, task_type or "no type", episodes, pack_task(shown, before)))
        return cls(run.metrics, headline(run.metrics, run.rows), tasks, contrast)

    @property
    def index(self) -> Json:
        """What report.js draws the grid from, and filters it by."""
        numbers: dict[Cause, int] = {}
        tasks = [
            [
                task.task_id,
                task.task_type,
                [
                    [run, row.verdict or "unscored", [numbers.setdefault(one, len(numbers)) for one in found]]
                    for run, (row, found, _) in task.episodes.items()
                ],
            ]
            for task in self.tasks
        ]
        return {
            "name": self.metrics.domain,
            "runs": list(self.metrics.runs),
            "tasks": tasks,
            "causes": [*numbers],
        }

    @property
    def agent(self) -> str:
        return agent_of(self.metrics)

    @property
    def setup(self) -> list[str]:
        metrics = self.metrics
        if not metrics.provenance:
            return [f"written by STATE-Bench, split {metrics.split}"]
        # A report gets passed around, and where the data lies is nobody else's business.
        path = metrics.provenance.data or metrics.provenance.own_data
        data = path and PurePosixPath(path).name
        lines = describe_setup(metrics.provenance.model_copy(update={"data": data, "split": metrics.split}))
        lines += [f"commit {commit}" for commit in metrics.commits]
        return lines + [f"Learning Track: {line}" for line in describe_learning(metrics)]

    @property
    def warnings(self) -> list[str]:
        metrics = self.metrics
        found = {
            "Partial: not every task of the split was scored in every run.": not metrics.complete,
            f"Stopped early: {metrics.stopped_early}.": metrics.stopped_early,
            **{f"{text[0].upper()}{text[1:]}.": True for text in learning_warnings(metrics)},
            f"In {metrics.ended_on_approval} episode(s) the customer approved and left at once, so the agent "
            "could not act.": metrics.ended_on_approval,
            f"Not official: {'; '.join(metrics.unofficial_reasons)}.": metrics.protocol == "official"
            and not metrics.official,
        }
        adapted = [
            f"For the {role}'s server, {change}."
            for role, changes in metrics.adaptations.items()
            for change in changes
        ]
        return [warning for warning, applies in found.items() if applies] + adapted

    @property
    def bars(self) -> list[Bar]:
        """The weakest type first."""
        by_type: dict[str, list[Row]] = defaultdict(list)
        for task in self.tasks:
            by_type[task.task_type] += [episode.row for episode in task.episodes.values()]
        bars = []
        for task_type, rows in by_type.items():
            tasks = list(tally_by_task(rows).values())
            if interval := pass_rate_interval(tasks):
                passed, scored = sum(task.passed for task in tasks), sum(task.scored for task in tasks)
                bars.append(Bar(task_type, passed, scored, interval))
        return sorted(bars, key=lambda bar: (bar.passed / bar.scored, bar.task_type))

    @property
    def cause_groups(self) -> list[CauseGroup]:
        found = [episode.causes for task in self.tasks for episode in task.episodes.values()]
        kinds = Counter(kind for some in found for kind in dict.fromkeys(cause.kind for cause in some))
        details = Counter(cause for some in found for cause in some).most_common()
        return [
            CauseGroup(kind, count, [(cause.detail, times) for cause, times in details if cause.kind == kind])
            for kind, count in kinds.most_common()
        ]


def _writing_tools(run: OpenedRun, given: str | None) -> set[str] | None:
    """Results never choose what is imported, so a world that is not installed must be named by the user."""
    name, world = run.metrics.domain, find_world(given) if given else None
    if (not world or world.name != name) and name in domain_names():
        with suppress(BenchError):
            world = find_world(name)
    return {tool.name for tool in world.tools if tool.writes} if world and world.name == name else None


def _by_number(task_id: str) -> tuple[int, str]:
    number = re.match(r"[0-9]{1,9}", task_id)
    return int(number[0]) if number else 0, task_id
