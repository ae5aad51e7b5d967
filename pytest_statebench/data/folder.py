"""Where a domain's files are, in STATE-Bench's layout and in ours."""

from dataclasses import dataclass
from pathlib import Path

from pytest_statebench import bundled
from pytest_statebench.errors import BenchError, unknown

CUSTOMER_PROMPT = "user_sim_base.md"
REQUIREMENTS_PROMPT = "judge_task_requirements.md"
UX_SYSTEM_PROMPT = "judge_ux_quality.md"
UX_USER_PROMPT = "judge_ux_quality_user.md"
JUDGE_PROMPTS = (REQUIREMENTS_PROMPT, UX_SYSTEM_PROMPT, UX_USER_PROMPT)

BUNDLED_PREFIX = "bundled:"
BUNDLED_SETS = {"bundled:hard": bundled.ROOT / "datasets" / "hard"}
"""Names that stand for a data folder. Results record the name, which means the same on every machine."""


@dataclass(frozen=True)
class DataFolder:
    """One domain's part of a data folder."""

    root: Path
    domain: str
    upstream: bool = False
    """True for STATE-Bench's layout, which also means its lock and its way of scoring."""

    @classmethod
    def open(cls, root: Path, domain: str) -> "DataFolder":
        given = str(root)
        if given.startswith(BUNDLED_PREFIX):
            if given not in BUNDLED_SETS:
                raise unknown("bundled set", given, BUNDLED_SETS)
            root = BUNDLED_SETS[given]
        if not root.is_dir():
            raise BenchError(f"the data folder {root} does not exist; check the data option")
        folder = cls(root.resolve(), domain, upstream=(root / "state_bench" / "domains").is_dir())
        if not folder.tasks.is_dir():
            raise BenchError(
                f"{given} has no tasks for {domain}: expected {folder.tasks}. Name a STATE-Bench checkout, "
                "or a folder written by `statebench generate`"
            )
        return folder

    @property
    def home(self) -> Path:
        return self.root / ("state_bench/domains" if self.upstream else "domains") / self.domain

    @property
    def tasks(self) -> Path:
        return self.home / "tasks"

    @property
    def databases(self) -> Path:
        return self.home / "task_envs"

    @property
    def prompts(self) -> Path:
        return self.home / "prompts"

    @property
    def splits(self) -> Path:
        return self.home / "splits" / "train_test.json"

    @property
    def lock(self) -> Path:
        if self.upstream:
            return self.root / "state_bench/configs/eval_protocols/gpt54.json"
        return self.home / "lock.json"

    @property
    def train_trajectories(self) -> Path:
        return self.root / ("datasets" if self.upstream else "") / "train_task_trajectories" / self.domain
