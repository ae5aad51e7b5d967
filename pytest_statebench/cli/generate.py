"""`statebench generate`"""

import argparse
import os
from pathlib import Path

from pytest_statebench.authoring.drawing import TASKS_OF_A_VARIANT, Order, draw_tasks
from pytest_statebench.authoring.generator import TEST_TASKS, TRAIN_TASKS, generate
from pytest_statebench.authoring.requests import hard_domains
from pytest_statebench.authoring.scenario import own_scenarios
from pytest_statebench.cli.common import say
from pytest_statebench.domains import BUILT_IN, find_world
from pytest_statebench.errors import BenchError, ExitStatus, some


def size(text: str) -> int:
    if int(text) < 0:
        raise argparse.ArgumentTypeError("cannot be negative")
    return int(text)


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--domain", default="all", help="a name, or module:attribute (default: all the bundled ones)")
    add("--seed", type=int, metavar="N", help="one seed, one set of tasks")
    add("--output-dir", type=Path, metavar="DIR", help="the data folder (default: your world's own)")
    add("--hard", action="store_true", help="hard tasks, like those of bundled:hard")
    add = parser.add_argument_group(
        "your own scenarios", "The seed and the numbers of tasks stay as they were last given."
    ).add_argument
    add("--scenarios", metavar="MODULE", help="a module or a package (default: scenarios)")
    add(
        "--tasks", type=size, metavar="N", help=f"test tasks (at first: {TASKS_OF_A_VARIANT} of each variant)"
    )
    add("--train-tasks", type=size, metavar="N", help="train tasks, with trajectories (at first: none)")


def run(args: argparse.Namespace) -> int:
    say(_bundled(args) if args.domain in (*BUILT_IN, "all") and not args.scenarios else _own(args))
    return ExitStatus.OK


def _bundled(args: argparse.Namespace) -> list[str]:
    if args.seed is None or args.output_dir is None:
        raise BenchError("the bundled domains need --seed and --output-dir; for your own, give --domain")
    if (args.tasks, args.train_tasks) != (None, None):
        raise BenchError(
            "a bundled set has a fixed size; --tasks and --train-tasks go with your own scenarios"
        )
    every = hard_domains() if args.hard else list(BUILT_IN)
    domains = every if args.domain == "all" else [args.domain]
    root = args.output_dir.expanduser()
    generate(domains, args.seed, root, hard=args.hard)
    return [
        *(f"{domain}: {TRAIN_TASKS} train and {TEST_TASKS} test tasks" for domain in domains),
        f"run them with --statebench-data={root}",
    ]


def _own(args: argparse.Namespace) -> list[str]:
    if args.hard:
        raise BenchError("--hard draws from the bundled requests, and not from your own scenarios")
    if args.domain == "all":
        raise BenchError("--scenarios needs the --domain that they are written for")
    world = find_world(args.domain)
    if not (root := args.output_dir or world.data):
        raise BenchError(f"{world.name} has no data folder of its own; name one with --output-dir")
    root = Path(root).expanduser()
    module = os.path.relpath(args.scenarios or "scenarios").removesuffix(".py").replace(os.sep, ".")
    asked = {name: value for name in Order.model_fields if (value := getattr(args, name)) is not None}
    done = draw_tasks(args.domain, own_scenarios(module), root, asked)
    fates = {
        "new": done.new,
        "changed": done.changed,
        "removed": done.removed,
        "yours, left as they are": done.kept,
    }
    return [
        f"{world.name}: drew {len(done.new + done.changed + done.same)} task(s) into {root}; "
        "reference passes them, and noop and the traps fail",
        *(f"  {fate}: {some(ids)}" for fate, ids in fates.items() if ids),
        f"run them with --statebench-domain={args.domain}"
        + f" --statebench-data={root}" * bool(args.output_dir),
    ]
