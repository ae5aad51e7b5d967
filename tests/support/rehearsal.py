"""Playing a scenario in memory, with its solution as written or altered.

It goes through `play`, with no files.
"""

from dataclasses import dataclass
from functools import cache, cached_property

import pytest_statebench as sb
from pytest_statebench.authoring.generator import STAMP, Draw, plan
from pytest_statebench.authoring.tasks import task_document
from pytest_statebench.data.domain import BUNDLED_DATA
from pytest_statebench.data.folder import DataFolder
from pytest_statebench.files import read_json
from pytest_statebench.records.task import Task


@dataclass
class Outcome:
    result: sb.PlayResult

    @property
    def transcript(self):
        return self.result.conversation

    @property
    def problems(self):
        record = self.result._result  # `to_dict()` has the same, and is slower.
        return [*record.state_problems, *(missed["reasoning"] for missed in record.missed_requirements)]

    def __str__(self):
        return self.result.explanation


class Rehearsal:
    def __init__(self, domain, draw):
        self.draw, self.story = draw, draw.story(domain)
        self.world, self.script, self.database = self.story.world, self.story.script(), self.story.database()
        self.task = Task.model_validate(task_document(draw.task_id, draw.scenario, self.story))
        self.checks = [check for _, check in self.story.requirements]
        self._writes = [move.step for move in self.story.moves if move.outcome == "write"]

    @property
    def turns(self):
        """The solution as (calls, text) pairs."""
        return [(list(turn.calls), turn.text) for turn in self.story.turns]

    def is_write(self, step):
        return any(step is write for write in self._writes)

    @cached_property
    def reference(self):
        return self.play(self.follower(self.turns))

    def follower(self, turns):
        """An agent that takes each turn once the customer has said the line that leads to it."""
        taken = 0

        def agent(transcript):
            nonlocal taken
            said = " ".join(item["content"] for item in transcript[2::2])
            due = turns[taken : 1 + sum(line.text in said for line in self.script.lines)]
            taken += len(due)
            if not due:
                return [], turns[taken - 1][1]
            return [step for steps, _ in due for step in steps], " ".join(text for _, text in due)

        return agent

    def play(self, agent):
        """`agent` takes the transcript, and gives a turn's calls and text."""

        def take_turn(turn):
            steps, text = agent(turn.conversation)
            for step in steps:
                turn.call(step.name, step.arguments)
            return text

        result = sb.play(take_turn, self.world, self.task, database=self.database)
        assert result._result.ended_by == "customer_done", result.explanation
        return Outcome(result)


def bundled_seed(domain):
    return read_json(DataFolder(BUNDLED_DATA, domain).home / STAMP)["seed"]


@cache
def bundled_rehearsals(domain):
    return [Rehearsal(domain, draw) for draw in plan(domain, bundled_seed(domain))]


def rehearse(domain, scenario, variant, seed="0"):
    return Rehearsal(domain, Draw(f"0-{scenario.topic}", "test", scenario, variant, seed))
