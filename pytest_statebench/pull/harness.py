"""A pull suite's run, assembled from the settings and checked before anything is played."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from pytest_statebench.episodes.faults import describe
from pytest_statebench.episodes.judging import with_verdict
from pytest_statebench.errors import BenchError
from pytest_statebench.files import digest_json, explain
from pytest_statebench.identity.agent import AgentSource
from pytest_statebench.identity.world import code_digest
from pytest_statebench.pull.driver import Playout
from pytest_statebench.pull.envs.statebench import ConversationEnv, ConversationSpec, Worlds
from pytest_statebench.pull.kinds import CONVERSATION, UnknownKind, build, find_env
from pytest_statebench.pull.outcome import after_judging, record, voided
from pytest_statebench.pull.policies import Policy, load_policy
from pytest_statebench.pull.suite import SuiteSource, SuiteTask, load_suite
from pytest_statebench.records.provenance import Provenance, Setup
from pytest_statebench.records.result import FORMAT_VERSION, AgentModel, Evidence, Fault, Result
from pytest_statebench.records.transcript import plain
from pytest_statebench.results.reading import PULL
from pytest_statebench.settings import Settings

_NOTHING_RAN = Evidence(control_mode="pull", modality="rl", world_kind="env", execution_class="not_run")


class PullHarness:
    def __init__(
        self, settings: Settings, suite: SuiteSource, policy: Policy, files: Sequence[Path] = ()
    ) -> None:
        self.settings, self.policy = settings, policy
        self.suite, origin = load_suite(suite, settings)
        self._tasks = {task.id: task for task in self.suite.tasks}
        self._worlds = Worlds(settings)
        self._find = cache(find_env)
        self.task_ids = list(self._tasks)
        faults: dict[str, str] = {}  # A lock that does not match is said once, not for every task.
        for number, task in enumerate(self.suite.tasks):
            if fault := self._fault(task):
                faults.setdefault(fault, f"{origin}: tasks.{number}.env.spec: {fault}")
        if faults:
            raise BenchError("\n".join(faults.values()))

        domains = {task.env.spec["domain"] for task in self.suite.tasks if task.env.kind == CONVERSATION}
        self._protocols = [self._worlds.protocol(domain) for domain in sorted(domains)]
        offline = any(protocol.name == "offline" for protocol in self._protocols)
        self.protocol_defaulted = offline and not settings.protocol
        self._source = AgentSource(filter(None, [policy.act]), files)
        self.provenance = self._provenance()

    @classmethod
    def assemble(cls, settings: Settings, files: Sequence[Path]) -> "PullHarness":
        assert settings.suite
        # The policy comes first, because its module may register the suite's environments.
        policy = load_policy(settings.policy or "reference")
        if policy.problem:
            raise BenchError(policy.problem)
        return cls(settings, settings.suite, policy, files)

    def blank(self, task_id: str, run: int) -> Result:
        """The record of an episode in which nothing has happened."""
        setup = self.provenance.setup
        return Result(
            task_id=task_id,
            agent_name=setup.agent,
            agent_model=AgentModel(
                model_name=setup.agent_model_name or setup.agent, reasoning_level=setup.agent_reasoning_level
            ),
            format_version=FORMAT_VERSION,
            run=run,
            task_type=self._tasks[task_id].env.kind,
            evidence=_NOTHING_RAN,
            started_at=datetime.now(UTC).isoformat(),
            provenance=self.provenance,
        )

    def run(self, task_id: str, run: int) -> Result:
        """One whole episode. Whatever goes wrong ends up in the result. Any thread may call this."""
        return self.score(self.play(task_id, run))

    def play(self, task_id: str, run: int) -> Result:
        """A conversation is left for `score`. Any other kind has its verdict."""
        began, task, blank = time.monotonic(), self._tasks[task_id], self.blank(task_id, run)
        if self.policy.problem:
            return voided(blank, Fault(source="harness", message=self.policy.problem))
        try:
            playout = Playout(task, self._maker(task.env.kind), self.policy, self.settings.timeout)
            playout.play()
            result = record(playout, blank, control=not self.policy.act)
        except BenchError as error:
            return voided(blank, Fault(source="harness", message=str(error)))
        except Exception as error:
            return voided(blank, describe("harness", error))
        result.duration_seconds = round(time.monotonic() - began, 3)
        result.provenance = self.provenance.model_copy(update={"late_sources": self._source.late()})
        return result

    def score(self, result: Result) -> Result:
        if not result.conversation:
            return result
        spec = ConversationSpec.model_validate(self._tasks[result.task_id].env.spec)
        try:
            result = self._worlds.judged(result, spec)
        except Exception as error:
            result = with_verdict(
                result.model_copy(update={"fault": result.fault or describe("harness", error)})
            )
        return after_judging(result)

    def _maker(self, kind: str) -> Callable[[], Any]:
        if kind == CONVERSATION:
            return partial(ConversationEnv, self._worlds, judging=False)
        return partial(build, self._find(kind))

    def _fault(self, task: SuiteTask) -> str | None:
        try:
            if hasattr(self._find(task.env.kind), "check_spec"):
                self._maker(task.env.kind)().check_spec(task.env.spec)
        except UnknownKind:
            pass  # Only that task is void.
        except ValidationError as error:
            return explain(error)
        except Exception as error:
            return str(error) or repr(error)
        return None

    def _provenance(self) -> Provenance:
        locks = [[protocol.name, protocol.lock.digest] for protocol in self._protocols]
        first = next(iter(self._protocols), None)
        code = [one for protocol in self._protocols for one in protocol.domain.world.definitions]
        for kind in sorted({task.env.kind for task in self.suite.tasks}):
            with suppress(UnknownKind):
                code.append(self._find(kind))
        return Provenance(
            setup=Setup(
                domain=self.suite.folder_name,
                protocol=PULL,
                lock_digest=digest_json([plain(self.suite.model_dump()), locks]),
                world_digest=code_digest(code),
                agent=self.policy.name,
                sources=self._source.known,
                agent_digest=self.policy.digest,
                agent_model_name=self.settings.agent_model_name,
                agent_reasoning_level=self.settings.agent_model_reasoning_level,
                simulator_model=first.simulator_name if first else None,
                judge_model=first.judge_name if first else None,
                judge_reasoning_effort=first.judge_effort if first else None,
            ),
            version=version("pytest-statebench"),
            benchmark_version=self.suite.version,
            data=self.settings.data and self.settings.data.as_posix(),
            split="all",
            subset=bool(self.settings.tasks),
            last_run=self.settings.runs[-1],
            suite_tasks=tuple(self._tasks),
        )
