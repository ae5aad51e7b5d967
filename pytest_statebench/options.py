"""Every option of a run, declared once for pytest, its ini file and `statebench run`.

The entry point imports this in every pytest run, so it imports nothing heavy. `Settings` checks the values.
"""

from typing import Any, Literal, NamedTuple


class Option(NamedTuple):
    name: str
    metavar: str | None
    """None for a switch."""
    help: str
    ini_type: Literal["string", "int", "float", "bool"] = "string"

    @property
    def field(self) -> str:
        return self.name.replace("-", "_")

    @property
    def dest(self) -> str:
        return f"statebench_{self.field}"

    @property
    def argparse_keywords(self) -> dict[str, Any]:
        shape = {"metavar": self.metavar} if self.metavar else {"action": "store_true"}
        return {"help": self.help, "default": None, **shape}


OPTIONS = (
    Option(
        "domain", "NAMES", "run a benchmark: travel, customer_support, shopping_assistant, several, or all"
    ),
    Option("suite", "FILE", "run a pull suite: a file, or pull_starter"),
    Option("policy", "POLICY", "the pull policy: reference, noop or module:attribute"),
    Option("protocol", "NAME", "offline, live or official (default: live when STATE_BENCH_EVAL_* is set)"),
    Option("data", "DIR", "a STATE-Bench checkout, or a generated folder (default: the bundled tasks)"),
    Option("split", "NAME", "train, test or all (default: test)"),
    Option("tasks", "IDS", "only these task ids, with commas between"),
    Option("num-runs", "N", "episodes for each task (default: 5)", "int"),
    Option("num-runs-idx-start", "N", "the number of the first run (default: 1)", "int"),
    Option("agent-class", "NAME", "a class under agents/, module:attribute, reference or noop"),
    Option("agent-client-class", "NAME", "a class under clients/, or module:attribute"),
    Option("agent-provider", "NAME", "azure_openai or openai (default: STATE_BENCH_AGENT_PROVIDER)"),
    Option("agent-api-key-var", "NAME", "the variable that holds the agent's key"),
    Option("agent-model-name", "LABEL", "a label for the results (default: the model really used)"),
    Option("agent-model-reasoning-level", "LEVEL", "the agent's reasoning effort"),
    Option("retrieve-learnings-top-k", "N", "learnings for each retrieval (default: 3)", "int"),
    Option("learnings", "PATH", "the learnings artifact (default: the one `statebench learn` wrote)"),
    Option("no-score", None, "play the conversations, and leave them for `statebench score`", "bool"),
    Option("no-ux-score", None, "skip the user-experience judge", "bool"),
    Option(
        "score-reasoning-effort", "LEVEL", "the judges' effort: low, medium or high (default: the lock's)"
    ),
    Option(
        "output-dir", "DIR", "where results go (default: outputs/<domain>); with several domains, the parent"
    ),
    Option("resume", None, "keep the finished episodes in the output folder, and do the rest", "bool"),
    Option("num-workers", "N", "episodes in flight on threads of one process (default: 1)", "int"),
    Option("retry-attempts", "N", "tries for an episode that is cut short (default: 1)", "int"),
    Option("timeout", "SECONDS", "the agent's time for one episode (default: 1800)", "float"),
    Option("max-cost", "DOLLARS", "start no episode once the run has cost this much", "float"),
    Option("prices", "PRICES", "dollars a million tokens, as MODEL=INPUT/CACHED/OUTPUT, with commas between"),
    Option("min-pass-rate", "RATE", "gate: the lowest acceptable pass rate, from 0 to 1", "float"),
    Option("baseline", "PATH", "gate: no significant drop against this results folder or metrics.json"),
    Option("max-void", "SHARE", "the share of episodes that may be void (default: 0)", "float"),
)
