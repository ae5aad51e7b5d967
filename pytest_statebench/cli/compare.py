"""`statebench compare`"""

import argparse
import json
from pathlib import Path

from pytest_statebench.cli.common import add_source_options, say, source_of, warn_about
from pytest_statebench.errors import ExitStatus
from pytest_statebench.redaction import redact_keys
from pytest_statebench.reports.contrast import Contrast
from pytest_statebench.reports.entrants import read_entrant
from pytest_statebench.reports.rendering import render_table_markdown
from pytest_statebench.reports.terminal import describe_contrast, describe_table
from pytest_statebench.results.sources import counterpart
from pytest_statebench.results.table import Entrant, tabulate


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("a", type=Path, metavar="A", help="the baseline: a results folder or a metrics.json")
    parser.add_argument("others", type=Path, nargs="+", metavar="B", help="the runs to hold against it")
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true", help="print the table as JSON")
    form.add_argument("--markdown", action="store_true", help="print the table for a CI job's page")
    add_source_options(parser)


def run(args: argparse.Namespace) -> int:
    warn_about(args.a, *args.others)
    entrants = [read_entrant(path, source_of(args)) for path in (args.a, *args.others)]
    if args.json:
        print(json.dumps(redact_keys(tabulate(entrants).model_dump(mode="json")), indent=2))
    elif args.markdown:
        print(render_table_markdown(tabulate(entrants)))
    elif len(entrants) > 2:
        say(describe_table(tabulate(entrants)))
    else:
        say(_in_detail(*entrants))
    return ExitStatus.OK


def _in_detail(a: Entrant, b: Entrant) -> list[str]:
    """Two runs leave room for every task that flipped."""
    baselines, where = [one.metrics for one in a.domains], Path(a.name)
    contrasts = [Contrast.of(counterpart(one.metrics, baselines, where), one.metrics) for one in b.domains]
    parts = [describe_contrast(contrast, where, Path(b.name)) for contrast in contrasts]
    if len(b.domains) > 1 and a.is_one_run and b.is_one_run:
        parts.append(describe_table(tabulate([a, b])))
    return [line for part in parts for line in ("", *part)][1:]
