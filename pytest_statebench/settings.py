"""What the user asked for, checked once."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from pytest_statebench.errors import BenchError
from pytest_statebench.redaction import keep_variable_secret

DEFAULT_TIMEOUT = 1800.0
MAX_RUNS = 1000
MAX_WORKERS = 1024


def _comma_separated(value: object) -> object:
    if not isinstance(value, str):
        return value
    if not (names := tuple(dict.fromkeys(filter(None, map(str.strip, value.split(",")))))):
        raise ValueError("names nothing")
    return names


_Names = Annotated[tuple[str, ...], BeforeValidator(_comma_separated)]
_Share = Annotated[float, Field(ge=0, le=1)]
_Path = Annotated[Path, AfterValidator(Path.expanduser)]


class Settings(BaseModel):
    """One field for each entry of `options.OPTIONS`, which describes them."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    domain: _Names = ()
    suite: str | None = None
    policy: str | None = None
    protocol: Literal["offline", "live", "official"] | None = None
    data: _Path | None = None
    split: Literal["train", "test", "all"] | None = None
    tasks: _Names = ()
    num_runs: int = Field(default=5, ge=1, le=MAX_RUNS)
    num_runs_idx_start: int = Field(default=1, ge=1, le=MAX_RUNS)
    agent_class: str | None = None
    agent_client_class: str | None = None
    agent_provider: Literal["azure_openai", "openai"] | None = None
    agent_api_key_var: str | None = None
    agent_model_name: str | None = None
    agent_model_reasoning_level: str | None = None
    retrieve_learnings_top_k: int = Field(default=3, ge=1)
    learnings: _Path | None = None
    no_score: bool = False
    no_ux_score: bool = False
    score_reasoning_effort: Literal["low", "medium", "high"] | None = None
    output_dir: _Path | None = None
    resume: bool = False
    num_workers: int = Field(default=1, ge=1, le=MAX_WORKERS)
    retry_attempts: int = Field(default=1, ge=1)
    timeout: float = Field(default=DEFAULT_TIMEOUT, gt=0, le=1e6)
    max_cost: float | None = Field(default=None, gt=0)
    prices: _Names = ()
    min_pass_rate: _Share | None = None
    baseline: _Path | None = None
    max_void: _Share = 0.0

    @classmethod
    def parse(cls, values: Mapping[str, object], prefix: str = "--") -> Self:
        """From option values, of which None means not given. `prefix` is how the user spells an option."""
        given = {name: v.strip() if isinstance(v, str) else v for name, v in values.items() if v is not None}
        keep_variable_secret(str(given.get("agent_api_key_var", "")))
        try:
            # `--statebench-baseline=$UNSET` must not quietly drop a gate, nor mean the current folder.
            if blank := [name for name, value in given.items() if value == ""]:
                raise BenchError(f"{prefix}{blank[0].replace('_', '-')} is empty; give it a value")
            return cls.model_validate(given)
        except ValidationError as error:
            problem = error.errors()[0]
            message = problem["msg"].removeprefix("Value error, ").replace("--", prefix)
            for name in map(str, problem["loc"][:1]):
                message = f"{prefix}{name.replace('_', '-')}={given[name]}: {message}"
            raise BenchError(message) from None

    @property
    def runs(self) -> range:
        return range(self.num_runs_idx_start, self.num_runs_idx_start + self.num_runs)

    @property
    def chosen_split(self) -> str:
        return self.split or ("all" if self.tasks else "test")

    @property
    def joins(self) -> bool:
        """The run keeps the episodes that its folder holds."""
        return self.resume or self.num_runs_idx_start > 1

    @property
    def gated(self) -> bool:
        return self.min_pass_rate is not None or self.baseline is not None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        conflicts = {
            "--domain and --suite select different lanes; give one": self.domain and self.suite,
            "--no-score is for conversations, not for --suite": self.suite and self.no_score,
            "--policy needs --suite": self.policy and not self.suite,
            "--no-ux-score adds nothing to --no-score; give one": self.no_score and self.no_ux_score,
            "a gate needs scores; drop --no-score": self.no_score and self.gated,
            "--agent-client-class needs --agent-class": self.agent_client_class and not self.agent_class,
            "--agent-provider and --agent-api-key-var set up the built-in client, so they cannot go with "
            "--agent-client-class": self.agent_client_class
            and (self.agent_provider or self.agent_api_key_var),
        }
        for message, found in conflicts.items():
            if found:
                raise ValueError(message)
        return self
