"""`statebench learn`"""

import argparse
import sys
from collections.abc import Collection
from pathlib import Path

from pytest_statebench.agents.loader import load_root_agent_class
from pytest_statebench.data.domain import load_domain
from pytest_statebench.data.learnings import Shelf
from pytest_statebench.domains import expand
from pytest_statebench.errors import ExitStatus
from pytest_statebench.learning.building import Learner, Unfinished, clear
from pytest_statebench.learning.lessons import Lessons
from pytest_statebench.learning.spending import Ledger
from pytest_statebench.redaction import printable
from pytest_statebench.results.summary import describe_learning_cost
from pytest_statebench.settings import OPTIONS, Settings

SHARED = ("data", "agent_client_class", "agent_provider", "agent_api_key_var", "prices")
"""The options of a run that learning takes too."""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--agent-class",
        "--agent",
        required=True,
        metavar="NAME",
        help="a class under agents/, or module:attribute",
    )
    parser.add_argument("--hold-out", action="store_true", help="leave out the dev split, to tune on it")
    parser.add_argument("--size", type=size, metavar="N", help="learn from a seeded subset of N trajectories")
    add_learning_options(parser, SHARED)


def add_learning_options(parser: argparse.ArgumentParser, shared: Collection[str]) -> None:
    parser.add_argument("--domain", required=True, metavar="NAMES", help="one, several with commas, or all")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="chooses the subset (default: 0)")
    parser.add_argument(
        "--trajectories",
        type=lambda text: Path(text).expanduser(),
        metavar="DIR",
        help="a folder written by `statebench export-train` (default: the data's train trajectories)",
    )
    parser.add_argument(
        "--max-cost", metavar="DOLLARS", help="stop once this is spent, earlier attempts included"
    )
    for option in OPTIONS:
        if option.field in shared:
            parser.add_argument(*option.flags(), dest=option.field, **option.argparse_keywords)


def size(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def progress(line: str) -> None:
    print(printable(line), flush=True)


def run(args: argparse.Namespace) -> int:
    given = {name: getattr(args, name) for name in ("domain", "max_cost", *SHARED)}
    settings = Settings.parse(given | {"agent": args.agent_class})
    agent_class = load_root_agent_class(args.agent_class)
    learner = Learner(agent_class, settings, progress)
    every = [_lessons(name, settings, args) for name in expand(settings.domain)]
    shelves = [Shelf.of(agent_class, lessons.domain) for lessons in every]
    desks = list(map(learner.desk, every, shelves))
    for lessons, shelf, desk in zip(every, shelves, desks, strict=True):
        domain, replaces = lessons.domain, shelf.folder.exists()
        elsewhere = sum(Ledger(other).cost.usd for other in desks if other != desk)
        try:
            manifest = learner.learn(lessons, shelf, settings.max_cost and settings.max_cost - elsewhere)
        except Unfinished as error:
            print(printable(f"inconclusive: {error}"), file=sys.stderr)
            return ExitStatus.INCONCLUSIVE
        progress(
            f"{domain.name}: learned from {manifest.trajectory_count} of {len(domain.task_ids('train'))} "
            f"train tasks; wrote {shelf.artifact} (digest {manifest.learnings_digest[:12]})"
        )
        progress(f"{domain.name}: {describe_learning_cost(Ledger(desk).cost)}")
        if replaces:
            progress(f"{domain.name}: moved the earlier learnings to {shelf.folder.parent / '.history'}")
    # Only now, so that a crash in the last domain does not lose the first one's work, or forget its cost.
    for desk in desks:
        clear(desk)
    return ExitStatus.OK


def _lessons(name: str, settings: Settings, args: argparse.Namespace) -> Lessons:
    lessons = Lessons.read(load_domain(name, settings.data), settings.data, args.trajectories)
    if args.hold_out:
        lessons = lessons.without(lessons.domain.task_ids("dev"))
    return lessons.sample(args.size, args.seed) if args.size else lessons
