"""The `statebench` command. Each subcommand is a module here, with `configure(parser)` and `run(args)`."""

import argparse
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.metadata import version
from io import TextIOWrapper
from typing import NoReturn

from pytest_statebench.aliases import register_aliases
from pytest_statebench.errors import BenchError, ExitStatus
from pytest_statebench.redaction import filtered, printable, redact_keys
from pytest_statebench.variables import load_dotenv

COMMANDS = {
    "init": "write a small project with a domain of its own",
    "run": "run a benchmark through pytest",
    "score": "score saved trajectories again",
    "metrics": "compute metrics.json from saved trajectories",
    "learn": "build an agent's learnings from the train trajectories",
    "study": "learn, run and compare several agents at several training sizes",
    "export-train": "turn a run of the train split into train trajectories, or chat JSONL",
    "generate": "draw a locked set of tasks from our scenarios or yours",
    "add-task": "make a task from a conversation that went right",
    "lock": "lock a data folder of your own",
    "bench": "run a suite and write its result as one JSON file",
    "play": "play one task in the terminal, as the agent or as the customer",
    "show": "print a saved episode",
    "compare": "hold one or more runs against the first",
    "report": "write an HTML report of a run",
    "verify": "check a run's files by replaying them, with no model",
    "package": "verify a run and zip it for the leaderboard",
    "doctor": "check the data, the lock, the agent and each model",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        # argparse would exit 2, which here means "interrupted".
        raise BenchError(f"{message} (see `{self.prog} --help`)")


def main(argv: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if argv is None else argv)
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A model's text may not fit the locale.
    try:
        return int(_dispatch(arguments))
    except BrokenPipeError:
        return ExitStatus.INTERRUPTED  # Whoever was reading, such as `head`, has had enough.
    except (BenchError, OSError) as error:
        print(f"ERROR: {printable(str(error))}", file=sys.stderr)
        return ExitStatus.USAGE_ERROR
    except KeyboardInterrupt:
        return ExitStatus.INTERRUPTED


def _dispatch(arguments: list[str]) -> int:
    parser = _Parser(prog="statebench", description="Benchmark tool-using AI agents.")
    parser.add_argument("--version", action="version", version=version("pytest-statebench"))
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        # Only the chosen command is imported, so that none waits for another's libraries.
        if arguments[:1] == [name]:
            module = import_module(f"{__name__}.{name.replace('-', '_')}")
            module.configure(command)
            command.set_defaults(run=module.run)
    args, rest = parser.parse_known_args(arguments)
    if "pytest_args" in args:
        args.pytest_args = rest
    elif rest:
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    load_dotenv()
    register_aliases()
    # Most commands run a user's code, which may print a key.
    with filtered(sys.stdout, redact_keys), filtered(sys.stderr):
        status: int = args.run(args)
    return status
