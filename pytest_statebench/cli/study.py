"""`statebench study`"""

import argparse
import sys

from pytest_statebench.cli.common import say
from pytest_statebench.cli.learn import SHARED, add_learning_options, progress, size
from pytest_statebench.errors import ExitStatus
from pytest_statebench.files import write_text
from pytest_statebench.learning.study import CONTROL, Design, Study
from pytest_statebench.redaction import printable, redacted_json
from pytest_statebench.reports.contrast import Contrast
from pytest_statebench.reports.curve import curves_of
from pytest_statebench.reports.entrants import measured
from pytest_statebench.reports.rendering import render_html
from pytest_statebench.reports.section import Section
from pytest_statebench.reports.terminal import describe_table
from pytest_statebench.results.sources import OpenedRun, Source, open_run
from pytest_statebench.results.store import OUTPUTS, REPORT, ResultsFolder
from pytest_statebench.results.summary import dollars
from pytest_statebench.results.table import Entrant, tabulate
from pytest_statebench.settings import Settings

TABLE = "study.json"
_OPTIONS = (
    *SHARED,
    "protocol",
    "tasks",
    "num_runs",
    "num_workers",
    "timeout",
    "agent_model_name",
    "agent_model_reasoning_level",
    "retrieve_learnings_top_k",
    "checks",
    "no_ux_score",
    "score_reasoning_effort",
    "max_void",
)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--agents",
        "--agent-class",
        required=True,
        action="extend",
        type=_items,
        metavar="NAMES",
        help="classes that have a build_learnings, with commas between",
    )
    parser.add_argument(
        "--sizes",
        default=[],
        action="extend",
        type=sizes,
        metavar="NUMBERS",
        help="how many trajectories to learn from, with commas between (default: all that are not held out)",
    )
    parser.add_argument(
        "--control", default="EmptyMemoryAgent", metavar="TARGET", help="default: %(default)s"
    )
    parser.add_argument(
        "--split", choices=("dev", "test"), help="what is scored (default: dev, or the --tasks)"
    )
    parser.add_argument(
        "--output-dir",
        default=OUTPUTS / "study",
        metavar="DIR",
        help="a study that is there is resumed (default: %(default)s)",
    )
    add_learning_options(parser, _OPTIONS)


def _items(text: str) -> list[str]:
    if not (items := list(filter(None, map(str.strip, text.split(","))))):
        raise argparse.ArgumentTypeError("is empty")
    return items


def sizes(text: str) -> list[int]:
    return list(map(size, _items(text)))


def run(args: argparse.Namespace) -> int:
    given = {name: getattr(args, name) for name in ("domain", "max_cost", "output_dir", *_OPTIONS)}
    split = args.split or (None if args.tasks else "dev")
    settings = Settings.parse(given | {"agent": args.control, "split": split})
    assert settings.output_dir
    design = Design(args.control, args.agents, args.sizes, args.seed, args.trajectories)
    study = Study(settings, design, settings.output_dir, progress)
    with ResultsFolder(study.folder).locked():
        study.conduct()
        _report(study)
    say([f"the study has cost {dollars(study.spent)}"])
    for doubt in study.doubts:
        print(printable(f"inconclusive: {doubt}"), file=sys.stderr)
    if study.doubts:
        print("the same command goes on from here", file=sys.stderr)
    return ExitStatus.INCONCLUSIVE if study.doubts else ExitStatus.OK


def _report(study: Study) -> None:
    """Of every arm that has a score, and a control to hold it against."""
    for name in (TABLE, REPORT):  # Those of an earlier command may be of other arms.
        (study.folder / name).unlink(missing_ok=True)
    controls: dict[str, OpenedRun] = {}
    runs: dict[str, list[OpenedRun]] = {}
    points: dict[str, tuple[str, int]] = {}
    largest: dict[tuple[str, str], OpenedRun] = {}
    for arm in study.arms:
        if not arm.results.slots():
            continue
        opened = open_run(arm.results, Source(arm.domain, study.settings.data))
        control = controls.setdefault(arm.domain, opened) if arm.name == CONTROL else controls.get(arm.domain)
        if control and control.metrics.tasks.keys() & opened.metrics.tasks.keys():
            runs.setdefault(arm.name, []).append(opened)
            if arm.training:
                learner, lessons, _ = arm.training
                points[arm.name] = learner.name, len(lessons.trajectories)
                largest[arm.domain, learner.name] = opened
    if not points:
        return
    table = tabulate([Entrant(name, list(map(measured, opened))) for name, opened in runs.items()])
    sections = [
        Section.of(opened, Contrast.of(controls[domain].metrics, opened.metrics), controls[domain].folder)
        for (domain, _), opened in largest.items()
    ]
    write_text(study.folder / TABLE, redacted_json(table.model_dump(mode="json")))
    write_text(study.folder / REPORT, render_html(sections, table, curves_of(table, points)))
    say(["", *describe_table(table), f"wrote {study.folder / REPORT} and {study.folder / TABLE}"])
