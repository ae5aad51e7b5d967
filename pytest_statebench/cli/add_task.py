"""`statebench add-task`"""

import argparse
from pathlib import Path

from pydantic import ValidationError

from pytest_statebench.authoring.adding import add_task, read_recording
from pytest_statebench.authoring.recorded import calling, telling, with_more
from pytest_statebench.cli.common import say
from pytest_statebench.errors import BenchError, ExitStatus, InfrastructureError
from pytest_statebench.files import explain


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("trajectory", type=Path, metavar="TRAJECTORY", help="an episode that passed")
    add("--data", type=Path, required=True, metavar="DIR", help="the data folder to add to, or to start")
    add("--domain", help="a name, or module:attribute (default: the recorded one)")
    add(
        "--from",
        type=Path,
        dest="source",
        metavar="DIR",
        help="the data that it was played on, if that moved",
    )
    add("--id", help="default: the next number, and the last tool that was called")
    add("--split", choices=("test", "train"), default="test", help="default: test")
    add("--summary", metavar="TEXT", help="what a good agent does, for model judges")
    add("--tells", action="append", default=[], metavar="PHRASE", help="add a check that the agent says this")
    add("--calls", action="append", default=[], metavar="TOOL", help="add a check that the agent calls this")


def run(args: argparse.Namespace) -> int:
    name, recording = read_recording(args.trajectory, args.domain, args.source and args.source.expanduser())
    try:
        inherited = recording.inherited_rules()
        rules = with_more(
            inherited, [*recording.consents(), *map(telling, args.tells), *map(calling, args.calls)]
        )
        task = recording.document(rules, args.summary)
    except ValidationError as error:
        raise BenchError(f"cannot make a task of {args.trajectory}: {explain(error)}") from None
    except InfrastructureError as error:
        raise BenchError(f"cannot play {args.trajectory} again: {error}") from None
    file = add_task(name, recording, task, args.data.expanduser(), args.id, args.split)

    lines = [
        f"added {file} to the {args.split} split, and locked the folder",
        f"it has {len(task['state_requirements'])} state requirement(s) and {len(rules)} check(s); "
        "reference passes it, and noop fails it",
    ]
    if recording.task and (lost := [one for one in recording.task.requirement_ids if one not in inherited]):
        lines.append(f"note: left out the requirement(s) {', '.join(lost)}, which no check finds met here")
    if recording.lines != recording.said[1:]:
        lines.append(
            "note: the customer repeats itself, so those lines got a number; reword them if you like"
        )
    say(lines)
    return ExitStatus.OK
