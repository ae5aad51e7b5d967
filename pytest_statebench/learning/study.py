"""A control, and each agent at each training size: learned, run and paid for as one piece of work."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pytest_statebench.agents.loader import load_root_agent_class
from pytest_statebench.data.learnings import Manifest, Shelf, artifact_digest
from pytest_statebench.domains import expand
from pytest_statebench.errors import BenchError, ExitStatus
from pytest_statebench.files import digest_json, read_model, write_text
from pytest_statebench.lanes.base import Given, check_tasks_known
from pytest_statebench.lanes.conversations import AgentConversations
from pytest_statebench.learning.building import WORK, Learner, Unfinished, clear
from pytest_statebench.learning.lessons import Lessons
from pytest_statebench.learning.spending import Ledger
from pytest_statebench.records.learned import LearningCost
from pytest_statebench.records.result import Result
from pytest_statebench.results.rows import Cost, Row, Slot
from pytest_statebench.results.store import ResultsFolder
from pytest_statebench.runs.execute import execute
from pytest_statebench.runs.run import Run
from pytest_statebench.runs.stopping import check_priced
from pytest_statebench.settings import Settings

CONTROL = "control"
MARKER = ".study"
_LEARNINGS = "learnings"


@dataclass(frozen=True)
class Design:
    """What a study varies. Its `Settings` hold what every run shares."""

    control: str
    agents: Sequence[str]
    sizes: Sequence[int]
    """Empty for all that there is to learn from."""
    seed: int
    trajectories: Path | None


@dataclass(frozen=True)
class Arm:
    """One agent at one size, in one domain."""

    name: str
    agent: str
    domain: str
    """As the user spelled it."""
    results: ResultsFolder
    training: tuple[Learner, Lessons, Shelf] | None = None


class _ArmConversations(AgentConversations):
    rivals: frozenset[str] = frozenset()
    """The other agents' files. They are loaded in this process too, but an edit to one is nothing to this arm."""

    def play(self, slot: Slot, given: Given) -> Result:
        result = super().play(slot, given)
        assert result.provenance
        late = {file: one for file, one in result.provenance.late_sources.items() if file not in self.rivals}
        result.provenance = result.provenance.model_copy(update={"late_sources": late})
        return result


class Study:
    """Making one refuses what it can before anything is paid for. Conducting it again goes on where it stopped."""

    def __init__(self, settings: Settings, design: Design, folder: Path, say: Callable[[str], None]) -> None:
        self.settings, self.folder, self._say = settings, folder, say
        if not (folder / MARKER).exists() and any(folder.glob("[!.]*")):
            raise BenchError(f"{folder} holds files that are not a study's; name another --output-dir")
        self.arms: list[Arm] = []
        self.doubts: list[str] = []
        """Why the study is not finished."""
        self._stopped = False
        self._sources: set[str] = set()
        self._paid: dict[Path, Cost] = {}
        learners = {agent: Learner(load_root_agent_class(agent), settings, say) for agent in design.agents}
        if len({learner.name.casefold() for learner in learners.values()}) < len(learners):
            raise BenchError("two of the agents' classes have one name, which results go by; rename one")
        controls = {name: self._check(design.control, name) for name in expand(settings.domain)}
        check_tasks_known(settings, [control.split_ids for control in controls.values()])
        for spelled, control in controls.items():
            if control.task_ids:
                self.arms += self._arms(design, learners, spelled, control)

    @property
    def spent(self) -> Cost:
        """By every command so far, also on arms that this one does not ask for."""
        home = self.folder / _LEARNINGS
        files = (*home.glob("*/*/learned.json"), *home.glob("*/.history/*/learned.json"))
        costs = [read_model(file, Manifest).cost or LearningCost() for file in files]
        learning = sum((*costs, *(Ledger(desk).cost for desk in home.glob(f"*/{WORK}/*/"))), LearningCost())
        return sum(self._paid.values(), Cost(usd=learning.usd, unknown=learning.unknown))

    def conduct(self) -> None:
        """All the learning comes first, as it is the likelier to crash. The caller holds the folder's lock."""
        write_text(self.folder / MARKER, "")
        folders = (ResultsFolder(path) for path in self.folder.glob("[!.]*/*/"))
        self._paid = {folder.path: _cost(folder.rows()) for folder in folders}
        try:
            for arm in [arm for arm in self.arms if not self._has_learned(arm)]:
                self._learn(arm)
        except Unfinished as error:
            self._stop(str(error))
        for arm in self.arms:
            if not self._stopped or arm.results.slots():
                self._run(arm)

    def _check(self, agent: str, domain: str, learnings: Path | None = None) -> AgentConversations:
        benchmark = self._benchmark(agent, domain, learnings)
        benchmark.validate()
        check_priced(benchmark.provenance.setup, self.settings)
        self._sources.update(benchmark.provenance.setup.sources or ())
        return benchmark

    def _benchmark(self, agent: str, domain: str, learnings: Path | None) -> _ArmConversations:
        settings = replace(self.settings, agent=agent, domain=(domain,), learnings=learnings, resume=True)
        return _ArmConversations.assemble(settings, domain)

    def _arms(
        self, design: Design, learners: dict[str, Learner], spelled: str, control: AgentConversations
    ) -> Iterator[Arm]:
        domain = control.domain
        if any(map(control.leaked, control.task_ids)):
            raise BenchError(f"the control {design.control} has learned from the tasks that the study scores")
        if design.trajectories and control.protocol.name == "official":
            raise BenchError("official allows only the checkout's train trajectories; drop --trajectories")
        scored = control.split_ids if self.settings.split == "dev" else control.task_ids
        available = Lessons.read(domain, self.settings.data, design.trajectories).without(scored)
        samples = {str(size): available.sample(size, design.seed) for size in sorted(design.sizes)}
        yield Arm(CONTROL, design.control, spelled, ResultsFolder(self.folder / CONTROL / domain.name))
        for agent, learner in learners.items():
            self._check(
                agent, spelled, Path(__file__)
            )  # Any file stands in for the artifact: it is not read.
            for size, lessons in (samples or {"all": available}).items():
                name = f"{learner.name}-{size}"
                shelf = Shelf(self.folder / _LEARNINGS / domain.name / name)
                results = ResultsFolder(self.folder / name / domain.name)
                yield Arm(name, agent, spelled, results, (learner, lessons, shelf))

    def _has_learned(self, arm: Arm) -> bool:
        """Learnings that are out of date are made again, unless episodes were played on them."""
        if not arm.training:
            return True
        learner, lessons, shelf = arm.training
        flaw = "are gone"
        if shelf.manifest.is_file() and shelf.artifact.exists():
            manifest = read_model(shelf.manifest, Manifest)
            flaws = {
                "were made by other code or another model": manifest.learner_digest != learner.digest,
                "were made from other trajectories (by seed, split, tasks or data)": (
                    manifest.trajectories_digest != digest_json(lessons.trajectories)
                ),
                "have been edited": manifest.learnings_digest != artifact_digest(shelf.artifact),
            }
            if not any(flaws.values()):
                clear(learner.desk(lessons, shelf))  # A kill may have come just before this.
                return True
            flaw = next(filter(flaws.__getitem__, flaws))
        if arm.results.slots():
            raise BenchError(
                f"cannot resume {arm.results.path}: its learnings {flaw}. Restore that, move the folder away, "
                "or name another --output-dir"
            )
        return False

    def _learn(self, arm: Arm) -> None:
        assert arm.training
        learner, lessons, shelf = arm.training
        desk = learner.desk(lessons, shelf)
        learner.learn(lessons, shelf, self._budget(Ledger(desk).cost.usd))
        clear(desk)

    def _run(self, arm: Arm) -> None:
        benchmark = self._benchmark(arm.agent, arm.domain, arm.training and arm.training[2].artifact)
        benchmark.rivals = frozenset(self._sources.difference(benchmark.provenance.setup.sources or ()))
        slots, label = set(benchmark.slots()), f"{benchmark.name}: {arm.name}"
        rows = arm.results.rows()
        if any(row.slot not in slots for row in rows):
            raise BenchError(
                f"{arm.results.path} holds more tasks or runs than are asked for now; ask for those too, or "
                "name another --output-dir"
            )
        budget = self._budget(_cost(rows).usd)
        run = Run(
            replace(benchmark.settings, output_dir=arm.results.path, max_cost=budget), [benchmark], "--"
        )
        if self._stopped:
            run.stop.request(self.doubts[0])  # It plays nothing, but what it has is checked and totalled.
        elif left := len(slots) - sum(row.scored for row in rows):
            self._say(f"{label} has {left} episode(s) to play")
        summary = execute(run)
        self._paid[arm.results.path] = _cost(list(run.tallies[benchmark.name].rows.values()))
        if summary.status is ExitStatus.INCONCLUSIVE and not self._stopped:
            if budget is not None and run.spent >= budget:
                self._stop(f"the study has reached max-cost ${self.settings.max_cost:g}; raise it to go on")
            elif run.stop.reason:
                self._stop(f"{label} stopped: {run.stop.reason}")
            else:
                checks = summary.checks[benchmark.name]
                self.doubts += [f"{label}: {one.message.removeprefix('inconclusive: ')}" for one in checks]

    def _budget(self, own: float) -> float | None:
        """What one piece of work may cost in all, of which it has spent `own`."""
        cap = self.settings.max_cost
        return None if cap is None else cap - (self.spent.usd - own)

    def _stop(self, reason: str) -> None:
        self._stopped = True
        self.doubts.insert(0, reason)


def _cost(rows: Sequence[Row]) -> Cost:
    return sum((cost for row in rows for cost in row.cost.values()), Cost())
