"""Running an agent's `build_learnings`, and shelving what it writes."""

import inspect
import os
import shutil
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

from filelock import FileLock, Timeout

from pytest_statebench.agents.factory import agent_client
from pytest_statebench.agents.loop import resolved
from pytest_statebench.clients.config import is_configured
from pytest_statebench.clients.errors import as_outage
from pytest_statebench.clients.tuning import read_tuning
from pytest_statebench.data.learnings import Manifest, SeenTask, Shelf, artifact_digest, data_digest
from pytest_statebench.episodes.faults import describe
from pytest_statebench.errors import BenchError
from pytest_statebench.files import digest_json, write_json
from pytest_statebench.identity.agent import AgentSource
from pytest_statebench.identity.files import source_file
from pytest_statebench.learning.lessons import Lessons
from pytest_statebench.learning.spending import LEDGER, Ledger
from pytest_statebench.records.transcript import Json
from pytest_statebench.results.prices import Prices
from pytest_statebench.results.summary import describe_learning_cost
from pytest_statebench.settings import Settings

WORK = ".work"
PROGRESS_SECONDS = 10.0


class Unfinished(Exception):
    """An outage or the budget stopped the learning. The same command goes on with it."""


class Learner:
    """An agent class's `build_learnings`, with the model that it asks for. It is checked when it is made."""

    def __init__(self, agent_class: type, settings: Settings, say: Callable[[str], None]) -> None:
        self.name, self._class, self._settings, self._say = agent_class.__name__, agent_class, settings, say
        self._build, self._wanted = _builder(agent_class)
        self._prices = Prices(settings.prices)
        self.sources = AgentSource([agent_class]).known
        self._model = self._checked_model() if "client" in self._wanted else None

    @property
    def digest(self) -> str:
        """Of the code and the model that do the learning."""
        return digest_json([self.sources, self._model])

    def desk(self, lessons: Lessons, shelf: Shelf) -> Path:
        """Holds the `work_dir` and the ledger. It outlives an edit to the agent, which is how a crash is cured."""
        file = source_file(self._class)
        agent = [file and os.path.relpath(file), self._class.__qualname__, self._model]
        key = digest_json([agent, data_digest(lessons.domain), lessons.trajectories])
        return shelf.folder.parent / WORK / f"{self.name}-{key[:16]}"

    def learn(self, lessons: Lessons, shelf: Shelf, budget: float | None) -> Manifest:
        """A failure leaves the shelf as it was. The caller clears the desk when it has no more use for it."""
        desk = self.desk(lessons, shelf)
        try:
            with _occupied(desk):
                ledger, scratch = Ledger(desk, self._prices, budget), desk.absolute() / "draft"
                self._announce(lessons, desk, ledger)
                shutil.rmtree(scratch, ignore_errors=True)
                given, draft = scratch / "train" / lessons.domain.name, Shelf(scratch / "shelf")
                for task_id, trajectory in lessons.trajectories.items():
                    write_json(given / f"{task_id}.json", trajectory)
                draft.folder.mkdir()
                seen = {task_id: SeenTask.of(lessons.domain, task_id) for task_id in lessons.trajectories}
                with self._progress(lessons.domain.name, ledger):
                    self._call(given, draft.artifact, desk, ledger)
                manifest = Manifest(
                    data=lessons.data and lessons.data.as_posix(),
                    data_digest=data_digest(lessons.domain),
                    trajectories=lessons.folder and lessons.folder.as_posix(),
                    trajectory_count=len(seen),
                    trajectories_digest=digest_json(lessons.trajectories),
                    learnings_digest=artifact_digest(draft.artifact),
                    learned_at=datetime.now(UTC).isoformat(timespec="seconds"),
                    learner_digest=self.digest,
                    cost=ledger.cost,
                    seen=seen,
                )
                write_json(draft.manifest, manifest.model_dump())
                _retire(shelf)
                draft.folder.rename(shelf.folder)
        except OSError as error:
            raise BenchError(f"cannot write the learnings to {shelf.folder}: {error.strerror}") from None
        return manifest

    def _checked_model(self) -> Json:
        settings = self._settings
        own = settings.agent_client_class
        if not (own or is_configured("AGENT") or settings.agent_provider or settings.agent_api_key_var):
            raise BenchError(
                f"{self.name}.build_learnings takes a client, but no STATE_BENCH_AGENT_* variable is set; "
                "set them, or give --agent-client-class"
            )
        model = str(agent_client(self._class, settings).model_name or "")
        if settings.max_cost is not None:
            if own:
                raise BenchError(
                    f"max-cost cannot be kept, as learning cannot see what {own} spends; drop one"
                )
            if unpriced := [
                name for name in map(str.strip, model.split(",")) if not self._prices.knows(name)
            ]:
                raise BenchError(
                    f"max-cost needs a price for the model {unpriced[0]!r}; give it with --prices, as "
                    "MODEL=INPUT/CACHED/OUTPUT in dollars for a million tokens"
                )
        return {"client": own, "model": model, "requests": str(read_tuning("AGENT").recorded)}

    def _announce(self, lessons: Lessons, desk: Path, ledger: Ledger) -> None:
        domain = lessons.domain.name
        self._say(f"{domain}: {self.name} is learning from {len(lessons.trajectories)} trajectories")
        if _holds_work(desk):
            self._say(
                f"{domain}: going on from an earlier attempt ({describe_learning_cost(ledger.cost)}); "
                f"to start afresh, delete {desk}"
            )

    @contextmanager
    def _progress(self, domain: str, ledger: Ledger) -> Iterator[None]:
        def tick(began: float) -> None:
            while not ledger.over.wait(PROGRESS_SECONDS):
                cost = ledger.cost.model_copy(update={"unknown": 0})  # Some are always in flight.
                self._say(f"{domain}: {time.monotonic() - began:.0f} s, {describe_learning_cost(cost)}")

        ticker = threading.Thread(target=tick, args=[time.monotonic()], daemon=True)
        ticker.start()
        try:
            yield
        finally:
            ledger.over.set()
            ticker.join()

    def _call(self, trajectories: Path, output: Path, desk: Path, ledger: Ledger) -> None:
        keywords: Json = {}
        if "work_dir" in self._wanted:
            keywords["work_dir"] = desk.absolute() / "work"
            keywords["work_dir"].mkdir(exist_ok=True)
        if "client" in self._wanted:
            keywords["client"] = agent_client(self._class, self._settings)
            ledger.attach(keywords["client"])
        failure: BaseException | None = None
        try:
            with ledger.active():
                resolved(self._build(trajectories, output, **keywords))
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            failure = error
        kept = f". Its work so far is kept in {desk} ({describe_learning_cost(ledger.cost)})"
        kept *= _holds_work(desk)
        # An artifact that was written past a refused or failed request lacks something, and would not say so.
        outage = as_outage(failure) if failure else ledger.outage
        if cause := ledger.refusal or outage:
            raise Unfinished(f"{self.name} has not finished learning: {cause}{kept}")
        if failure:
            fault = describe("agent", failure)
            raise BenchError(
                f"{self.name}.build_learnings failed, and no learnings were saved{kept}:\n"
                f"{fault.traceback or fault.message}"
            ) from failure
        if not (any(output.iterdir()) if output.is_dir() else output.is_file()):
            raise BenchError(
                f"{self.name}.build_learnings wrote nothing at its output_path; "
                "it must make a file or a folder of exactly that name"
            )
        if ledger.failures:
            self._say(
                f"warning: {self.name}.build_learnings went on after {ledger.failures} failed request(s)"
            )


def clear(desk: Path) -> None:
    shutil.rmtree(desk, ignore_errors=True)
    with suppress(OSError):  # Other desks may be in use.
        desk.parent.rmdir()


def _holds_work(desk: Path) -> bool:
    return (desk / LEDGER).exists() or any(desk.glob("work/*"))


@contextmanager
def _occupied(desk: Path) -> Iterator[None]:
    """Keep other commands out, and leave nothing behind but what is worth keeping."""
    desk.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(desk / ".lock", blocking=False).acquire()
    except Timeout:
        raise BenchError(f"another command is learning in {desk}; wait for it") from None
    try:
        with lock:
            yield
    finally:
        shutil.rmtree(desk / "draft", ignore_errors=True)
        if not _holds_work(desk):
            clear(desk)


def _builder(agent_class: type) -> tuple[Callable[..., object], set[str]]:
    """The method, and which of `client` and `work_dir` it names."""
    try:
        build = agent_class.build_learnings  # type: ignore[attr-defined]
        signature = inspect.signature(build)
        wanted = {"client", "work_dir"}.intersection(list(signature.parameters)[2:])
        signature.bind(None, None, **dict.fromkeys(wanted))
    except (AttributeError, TypeError):
        raise BenchError(
            f"{agent_class.__name__} cannot learn: give it a static method "
            "build_learnings(train_trajectories_dir, output_path), which may also name client and work_dir"
        ) from None
    return build, wanted


def _retire(shelf: Shelf) -> None:
    """Earlier learnings may have been paid for, and results may name their digest."""
    if shelf.folder.exists():
        history = shelf.folder.parent / ".history"
        history.mkdir(exist_ok=True)
        shelf.folder.rename(history / f"{shelf.folder.name}-{datetime.now(UTC):%Y-%m-%dT%H-%M-%S.%fZ}")
