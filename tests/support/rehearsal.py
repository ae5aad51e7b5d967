"""Playing a scenario in memory, with its solution as written or altered.

It is the product's episode, customer, judge and state check, with no files, so thousands take seconds.
"""

from dataclasses import dataclass
from functools import cache, cached_property

from pytest_statebench.authoring.generator import STAMP, Draw, plan
from pytest_statebench.authoring.tasks import task_document
from pytest_statebench.data.domain import BUNDLED_DATA, Domain
from pytest_statebench.data.folder import DataFolder
from pytest_statebench.domains.environment import WorldEnvironment
from pytest_statebench.episodes.episode import Episode
from pytest_statebench.files import read_json
from pytest_statebench.judges.rules import RuleJudge
from pytest_statebench.records.result import Result
from pytest_statebench.records.task import Task
from pytest_statebench.scoring.requirements import parse_requirements
from pytest_statebench.scoring.state import check_state
from pytest_statebench.simulators.scripted import ScriptedCustomer


@dataclass
class Outcome:
    transcript: list
    problems: list

    def __str__(self):
        lines = []
        for item in self.transcript:
            lines += [f"    {call['name']}({call['arguments']})" for call in item.get("tool_calls") or ()]
            lines.append(f"  {item['role']}: {item['content']}")
        return "\n".join([*lines, *(f"  ! {problem}" for problem in self.problems)])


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
        env = WorldEnvironment(self.world, self.database, self.task.now)
        start, customer = env.snapshot(), ScriptedCustomer(self.script, Domain.max_turns)
        episode = Episode(
            Result(task_id=self.task.task_id), Domain(self.world, None), self.task, env, customer, 600
        )
        while not episode.ended_by:
            steps, text = agent(episode.conversation)
            for step in steps:
                episode.call(step.name, step.arguments)
            episode.say(text)
        assert episode.ended_by == "customer_done", episode.fault
        transcript, diff = episode.conversation, env.diff()
        state = check_state(parse_requirements(self.task), start, diff, strict=True)
        findings = RuleJudge().check_requirements(self.task, transcript, diff)
        return Outcome(transcript, [*state.problems, *(f.reasoning for f in findings if not f.passed)])


def bundled_seed(domain):
    return read_json(DataFolder(BUNDLED_DATA, domain).home / STAMP)["seed"]


@cache
def bundled_rehearsals(domain):
    return [Rehearsal(domain, draw) for draw in plan(domain, bundled_seed(domain))]


def rehearse(domain, scenario, variant, seed="0"):
    return Rehearsal(domain, Draw(f"0-{scenario.topic}", "test", scenario, variant, seed))
