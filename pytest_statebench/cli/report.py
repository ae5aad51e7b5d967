"""`statebench report`"""

import argparse
import sys
from pathlib import Path

from pytest_statebench.cli.common import add_source_options, source_of, warn_about
from pytest_statebench.errors import BenchError, ExitStatus
from pytest_statebench.files import write_text
from pytest_statebench.redaction import printable
from pytest_statebench.reports.contrast import Contrast
from pytest_statebench.reports.entrants import measured, reached_folders, read_entrant
from pytest_statebench.reports.rendering import render_html, render_markdown, render_table_markdown
from pytest_statebench.reports.section import Section
from pytest_statebench.results.sources import counterpart, open_run
from pytest_statebench.results.store import REPORT
from pytest_statebench.results.table import Entrant, tabulate


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", type=Path, metavar="DIR", help="a domain's results, or their parent")
    parser.add_argument(
        "others",
        type=Path,
        nargs="*",
        metavar="BASELINE",
        help="a folder or a metrics.json to compare with, and then any more runs for the table and the plot",
    )
    parser.add_argument("--markdown", action="store_true", help="also print a summary for a CI job's page")
    add_source_options(parser)


def run(args: argparse.Namespace) -> int:
    source, sections, domains = source_of(args), [], []
    warn_about(args.path, *args.others)
    others = [read_entrant(path, source) for path in args.others]
    baselines = [one.metrics for one in others[0].domains] if others else []
    # In the order of `baselines`. A metrics.json has no conversations.
    earlier = reached_folders(args.others[0], quietly=True) if others and args.others[0].is_dir() else []
    for folder in reached_folders(args.path):
        opened, contrast, before = open_run(folder, source), None, None
        if baselines:
            baseline = counterpart(opened.metrics, baselines, args.others[0])
            contrast = Contrast.of(baseline, opened.metrics)
            before = earlier[baselines.index(baseline)] if earlier else None
        sections.append(Section.of(opened, contrast, before, source.domain))
        domains.append(measured(opened))
    entrants = [*others[:1], Entrant(str(args.path), domains), *others[1:]]
    several = len(others) > 1
    table = tabulate(entrants) if several or (others and all(one.is_one_run for one in entrants)) else None
    target = args.path / REPORT
    try:
        write_text(target, render_html(sections, table))
    except OSError as error:
        raise BenchError(f"cannot write {target}: {error.strerror}") from None
    if args.markdown:
        print(render_markdown(sections))
        if table and several:
            print(f"\n{render_table_markdown(table)}")
    print(printable(f"wrote {target}"), file=sys.stderr if args.markdown else sys.stdout)
    return ExitStatus.OK
