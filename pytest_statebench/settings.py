"""Every option of a run, declared once for pytest, its ini file, the command and `run_bench`.

The entry point imports this in every pytest run, so nothing heavy is imported until values are parsed.
"""

# ruff: noqa: RUF009  (`_option` returns a dataclass field.)

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from functools import cache
from pathlib import Path
from typing import Any, ClassVar, Literal, NamedTuple, Self, cast, get_args

DEFAULT_TIMEOUT = 1800.0
MAX_RUNS = 1000
MAX_WORKERS = 1024

Names = tuple[str, ...]
Functions = tuple[str | Callable[..., object], ...]
Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]
EFFORTS: tuple[str, ...] = get_args(Effort)


def _option(metavar: str | None, summary: str, default: object = None, **limits: float) -> Any:
    """`metavar` is None for a switch. pydantic finds the limits in the field's metadata."""
    if metavar and isinstance(default, int | float):
        summary += f" (default: {default:g})"
    return field(default=default, metadata={"option": (metavar, summary), **limits})


@dataclass(frozen=True)
class Settings:
    """What the user asked for."""

    __pydantic_config__: ClassVar = {"extra": "forbid", "allow_inf_nan": False}

    domain: Names = _option(
        "NAMES", "run a benchmark: travel, customer_support, shopping_assistant, several, or all", ()
    )
    suite: str | None = _option("FILE", "run a pull suite: a file, or pull_starter")
    policy: str | None = _option("POLICY", "the pull policy: reference, noop or module:attribute")
    protocol: Literal["offline", "live", "official"] | None = _option(
        "NAME", "offline, live or official (default: live when STATE_BENCH_EVAL_* is set)"
    )
    data: Path | None = _option(
        "DIR", "a STATE-Bench checkout, a generated folder, or bundled:hard (default: the bundled tasks)"
    )
    split: Literal["train", "dev", "test", "all"] | None = _option(
        "NAME", "train, dev (a fifth of train), test or all (default: test)"
    )
    tasks: Names = _option("IDS", "only these task ids, with commas between", ())
    num_runs: int = _option("N", "episodes for each task", 5, ge=1, le=MAX_RUNS)
    num_runs_idx_start: int = _option("N", "the number of the first run", 1, ge=1, le=MAX_RUNS)
    agent: str | None = _option(
        "TARGET", "module:attribute, a class under agents/, a service's URL, reference or noop"
    )
    agent_version: str | None = _option(
        "TEXT", "the version of a service, without which it cannot be resumed"
    )
    tools_url: str | None = _option(
        "URL", "where a service elsewhere reaches our MCP server (default: loopback)"
    )
    agent_client_class: str | None = _option("NAME", "a class under clients/, or module:attribute")
    agent_provider: Literal["azure_openai", "openai", "anthropic"] | None = _option(
        "NAME", "azure_openai, openai or anthropic (default: STATE_BENCH_AGENT_PROVIDER)"
    )
    agent_api_key_var: str | None = _option("NAME", "the variable that holds the agent's key")
    agent_model_name: str | None = _option(
        "LABEL", "a label for the results (default: the model really used)"
    )
    agent_model_reasoning_level: str | None = _option("LEVEL", "the agent's reasoning effort")
    retrieve_learnings_top_k: int = _option("N", "learnings for each retrieval", 3, ge=1)
    learnings: Path | None = _option(
        "PATH", "the learnings artifact (default: what `statebench learn` wrote)"
    )
    online: bool = _option(None, "the agent learns as it goes, and is told each verdict", False)
    checks: Functions = _option(
        "FUNCTIONS", "checks of your own, as module:function, with commas between", ()
    )
    no_score: bool = _option(None, "play the conversations, and leave them for `statebench score`", False)
    no_ux_score: bool = _option(None, "skip the user-experience judge", False)
    score_reasoning_effort: Effort | None = _option(
        "LEVEL", "the judges' effort, from none to max (default: the lock's)"
    )
    output_dir: Path | None = _option(
        "DIR", "where results go (default: outputs/<domain>); with several domains, the parent"
    )
    resume: bool = _option(None, "keep the finished episodes in the output folder, and do the rest", False)
    num_workers: int = _option("N", "episodes in flight on threads, in each process", 1, ge=1, le=MAX_WORKERS)
    retry_attempts: int = _option("N", "tries for an episode that is cut short", 1, ge=1)
    timeout: float = _option("SECONDS", "the agent's time for one episode", DEFAULT_TIMEOUT, gt=0, le=1e6)
    max_cost: float | None = _option("DOLLARS", "start no episode once the run has cost this much", gt=0)
    prices: Names = _option(
        "PRICES", "dollars a million tokens, as MODEL=INPUT/CACHED/OUTPUT, with commas between", ()
    )
    cache: Path | None = _option(
        "DIR", "answer repeated model requests from this folder, and keep new replies"
    )
    replay: Path | None = _option("DIR", "answer every model request from this cache, with no network or key")
    min_pass_rate: float | None = _option(
        "RATE", "gate: the lowest acceptable pass rate, from 0 to 1", ge=0, le=1
    )
    stop_when_decided: bool = _option(
        None, "start no more episodes once min-pass-rate is certain to be met or missed", False
    )
    baseline: Path | None = _option("PATH", "gate: no drop against this results folder or metrics.json")
    max_void: float = _option("SHARE", "the share of episodes that may be void", 0.0, ge=0, le=1)

    @classmethod
    def parse(cls, values: Mapping[str, object], prefix: str = "--") -> Self:
        """From option values, of which None means not given. `prefix` is how the user spells an option."""
        from pydantic import ValidationError

        from pytest_statebench.errors import BenchError
        from pytest_statebench.redaction import keep_variable_secret

        given = {name: _tidied(name, value) for name, value in values.items() if value is not None}
        keep_variable_secret(str(given.get("agent_api_key_var", "")))
        # `--statebench-baseline=$UNSET` must not quietly drop a gate, nor mean the current folder.
        if blank := [name for name, value in given.items() if value == ""]:
            raise BenchError(f"{prefix}{blank[0].replace('_', '-')} is empty; give it a value")
        try:
            return cast(Self, _adapter().validate_python(given))
        except ValidationError as error:
            problem = error.errors()[0]
            message = problem["msg"].removeprefix("Value error, ").replace("--", prefix)
            for name in map(str, problem["loc"][:1]):
                message = f"{prefix}{name.replace('_', '-')}={values[name]}: {message}"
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

    def __post_init__(self) -> None:
        conflicts = {
            "--domain and --suite select different lanes; give one": self.domain and self.suite,
            "--no-score is for conversations, not for --suite": self.suite and self.no_score,
            "--cache calls models and --replay does not; give one": self.cache and self.replay,
            "--policy needs --suite": self.policy and not self.suite,
            "--no-ux-score adds nothing to --no-score; give one": self.no_score and self.no_ux_score,
            "a gate needs scores; drop --no-score": self.no_score and self.gated,
            "--stop-when-decided needs --min-pass-rate": self.stop_when_decided
            and self.min_pass_rate is None,
            "--online is for conversations, not for --suite": self.online and self.suite,
            "--online tells the agent each verdict; drop --no-score": self.online and self.no_score,
            "--online plays one episode at a time, as each builds on the last; drop --num-workers": self.online
            and self.num_workers > 1,
            "--online stops at a void, so that a resume keeps the order; drop --max-void": self.online
            and self.max_void,
            "under --online episodes are not independent, as the test of --baseline needs; gate with "
            "--min-pass-rate": self.online and self.baseline,
            "--agent-client-class needs --agent": self.agent_client_class and not self.agent,
            "--agent-provider and --agent-api-key-var set up the built-in client, so they cannot go with "
            "--agent-client-class": self.agent_client_class
            and (self.agent_provider or self.agent_api_key_var),
        }
        for message, found in conflicts.items():
            if found:
                raise ValueError(message)


_TYPES = {one.name: one.type for one in fields(Settings)}
_INI_TYPES: dict[object, Any] = {bool: "bool", int: "int", float: "float", float | None: "float"}


@cache
def _adapter() -> Any:
    from pydantic import TypeAdapter

    return TypeAdapter(Settings)


def _tidied(name: str, value: object) -> object:
    """Without stray spaces, with a list split at its commas and a path's ~ expanded. Blank gives ""."""
    value = value.strip() if isinstance(value, str) else value
    if _TYPES.get(name) in (Names, Functions) and isinstance(value, str):
        return tuple(dict.fromkeys(filter(None, map(str.strip, value.split(","))))) or ""
    if _TYPES.get(name) == Path | None and value and isinstance(value, str | Path):
        return Path(value).expanduser()
    return value


class Option(NamedTuple):
    """A field of `Settings`, as a command line and an ini file have it."""

    field: str
    metavar: str | None
    help: str

    @property
    def name(self) -> str:
        return self.field.replace("_", "-")

    @property
    def spellings(self) -> list[str]:
        """Its name, and then any other that STATE-Bench has for it."""
        return [self.name, "agent-class"] if self.field == "agent" else [self.name]

    def flags(self, prefix: str = "--") -> list[str]:
        return [prefix + name for name in self.spellings]

    @property
    def dest(self) -> str:
        return f"statebench_{self.field}"

    @property
    def ini_type(self) -> Any:
        return _INI_TYPES.get(_TYPES[self.field], "string")

    @property
    def argparse_keywords(self) -> dict[str, Any]:
        shape = {"metavar": self.metavar} if self.metavar else {"action": "store_true"}
        return {"help": self.help, "default": None, **shape}


OPTIONS = tuple(Option(one.name, *one.metadata["option"]) for one in fields(Settings))
