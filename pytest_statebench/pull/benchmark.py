"""A pull suite as a benchmark."""

import time
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path

from pydantic import ValidationError

from pytest_statebench.episodes.verdicts import voided
from pytest_statebench.errors import BenchError
from pytest_statebench.files import digest_json, explain
from pytest_statebench.identity.agent import AgentSource
from pytest_statebench.identity.world import code_digest
from pytest_statebench.lanes.base import Benchmark, Given
from pytest_statebench.pull.conversations import PolicyAgent, open_domains
from pytest_statebench.pull.driver import Playout
from pytest_statebench.pull.envs.statebench import ConversationEnv
from pytest_statebench.pull.kinds import CONVERSATION, UnknownKind, build, find_env
from pytest_statebench.pull.outcome import of_playout, with_conversations_reward, with_steps
from pytest_statebench.pull.policies import Policy
from pytest_statebench.pull.suite import SuiteSource, SuiteTask, load_suite, own_file
from pytest_statebench.records.provenance import Provenance, Setup
from pytest_statebench.records.result import Ending, Evidence, Fault, Result
from pytest_statebench.records.transcript import plain
from pytest_statebench.records.usage import Spend
from pytest_statebench.results.reading import PULL
from pytest_statebench.results.rows import Slot
from pytest_statebench.settings import Settings

_NOTHING_RAN = Evidence(control_mode="pull", modality="rl", world_kind="env", execution_class="not_run")
_THE_SUITES_OWN = ("task_id", "run", "agent_name", "agent_model", "evidence")


class SuiteBenchmark(Benchmark):
    agent_metered = False

    def __init__(
        self, settings: Settings, suite: SuiteSource, policy: Policy, files: Sequence[Path] = ()
    ) -> None:
        self.settings, self._policy = settings, policy
        self.suite, origin = load_suite(suite, settings)
        self._tasks = {task.id: task for task in self.suite.tasks}
        self.split_ids = list(self._tasks)
        self._domains, self._find = open_domains(settings), cache(find_env)
        faults: dict[str, str] = {}  # A lock that does not match is said once, not for every task.
        for number, task in enumerate(self.suite.tasks):
            if fault := self._fault(task):
                faults.setdefault(fault, f"{origin}: tasks.{number}.env.spec: {fault}")
        if faults:
            raise BenchError("\n".join(faults.values()))
        if settings.checks and any(task.env.kind != CONVERSATION for task in self.suite.tasks):
            raise BenchError(
                f"checks are for conversations, and {origin} has other tasks; drop the checks option"
            )
        self._source = AgentSource(filter(None, [policy.act]), files)

        names = {task.env.spec["domain"] for task in self.suite.tasks if task.env.kind == CONVERSATION}
        domains = [self._domains(name) for name in sorted(names)]
        self.fell_to_offline = any(one.fell_to_offline for one in domains)
        code = [definition for one in domains for definition in one.domain.world.definitions]
        for kind in sorted({task.env.kind for task in self.suite.tasks}):
            with suppress(UnknownKind):
                code.append(self._find(kind))
        locks = [[one.protocol.name, one.protocol.lock.digest] for one in domains]
        judges = {"simulator_model", "judge_model", "judge_reasoning_effort"}
        self.provenance = Provenance(
            setup=Setup(
                domain=self.suite.folder_name,
                protocol=PULL,
                lock_digest=digest_json([plain(self.suite.model_dump()), locks]),
                world_digest=code_digest(code),
                checks=dict(sorted(pair for one in domains for pair in one.provenance.setup.checks.items())),
                agent=policy.name,
                agent_digest=policy.digest,
                sources=self._source.known,
                agent_model_name=settings.agent_model_name,
                agent_reasoning_level=settings.agent_model_reasoning_level,
                retry_attempts=settings.retry_attempts,
                **domains[0].provenance.setup.model_dump(include=judges) if domains else {},
            ),
            version=version("pytest-statebench"),
            benchmark_version=self.suite.version,
            data=settings.data and settings.data.as_posix(),
            own_data=own_file(origin) or next((one.domain.own_data for one in domains), None),
            split="all",
            suite_tasks=tuple(self._tasks),
        )

    def blank(self, slot: Slot) -> Result:
        return Result.blank(
            self.provenance, *slot, task_type=self._tasks[slot.task_id].env.kind, evidence=_NOTHING_RAN
        )

    def play(self, slot: Slot, given: Given) -> Result:
        """A conversation is left for `score`. Any other kind has its verdict."""
        began, task, blank = time.monotonic(), self._tasks[slot.task_id], self.blank(slot)
        try:
            if self._policy.problem:
                raise BenchError(self._policy.problem)
            result = self._converse(task, blank) if task.env.kind == CONVERSATION else self._step(task, blank)
        except BenchError as error:
            return voided(blank, Fault(source="harness", message=str(error)))
        if not self._policy.act:
            result.usage["agent"] = Spend(cost_usd=0.0)  # The controls are ours, and known to cost nothing.
        result.duration_seconds = round(time.monotonic() - began, 3)
        result.provenance = self.provenance.model_copy(update={"late_sources": self._source.late()})
        return result

    def score(self, result: Result, given: Given) -> Result:
        if not result.conversation:
            return result
        spec = self._tasks[result.task_id].env.spec
        conversations = self._domains(spec["domain"])
        return with_conversations_reward(
            conversations.score(result, Given(task=conversations.domain.task(spec["task"])))
        )

    def _step(self, task: SuiteTask, blank: Result) -> Result:
        playout = Playout(
            task, partial(build, self._find(task.env.kind)), self._policy, self.settings.timeout
        )
        playout.play()
        return of_playout(playout, blank)

    def _converse(self, task: SuiteTask, blank: Result) -> Result:
        episode = self._domains(task.env.spec["domain"]).episode(Slot(task.env.spec["task"], 1))
        agent = PolicyAgent(self._policy, episode.task, task.cap)
        episode.admit(lambda: agent)
        result = episode.play().model_copy(update={name: getattr(blank, name) for name in _THE_SUITES_OWN})
        if agent.raised and result.fault and result.ended_by is Ending.AGENT_ERROR:
            result.fault.message = f"policy raised: {result.fault.message}"
        return with_conversations_reward(with_steps(result, agent.log), agent.log.count)

    def _fault(self, task: SuiteTask) -> str | None:
        try:
            if task.env.kind == CONVERSATION:
                ConversationEnv(self._domains).check_spec(task.env.spec)
            elif hasattr(found := self._find(task.env.kind), "check_spec"):
                build(found).check_spec(task.env.spec)
        except UnknownKind:
            pass  # Only that task is void.
        except ValidationError as error:
            return explain(error)
        except Exception as error:
            return str(error) or repr(error)
        return None
