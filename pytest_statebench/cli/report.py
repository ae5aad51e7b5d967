"""`statebench report`"""

import argparse
import sys
from pathlib import Path

from pytest_statebench.cli.common import add_source_options, source_of, warn_about
from pytest_statebench.errors import BenchError, ExitStatus
from pytest_statebench.files import write_text
from pytest_statebench.redaction import printable
from pytest_statebench.reports.contrast import Contrast
from pytest_statebench.reports.rendering import render_html, render_markdown
from pytest_statebench.reports.section import Section
from pytest_statebench.results.sources import counterpart, find_folders, metrics_at, open_run
from pytest_statebench.results.store import REPORT


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", type=Path, metavar="DIR", help="a domain's results, or their parent")
    parser.add_argument(
        "baseline",
        type=Path,
        nargs="?",
        metavar="BASELINE",
        help="a folder or a metrics.json to compare with",
    )
    parser.add_argument("--markdown", action="store_true", help="also print a summary for a CI job's page")
    add_source_options(parser)


def run(args: argparse.Namespace) -> int:
    source, sections = source_of(args), []
    warn_about(args.path, *filter(None, [args.baseline]))
    baselines = metrics_at(args.baseline, source) if args.baseline else []
    for folder in find_folders(args.path):
        opened, contrast = open_run(folder, source), None
        if baselines:
            contrast = Contrast.of(counterpart(opened.metrics, baselines, args.baseline), opened.metrics)
        sections.append(Section.of(opened, contrast))
    target = args.path / REPORT
    try:
        write_text(target, render_html(sections))
    except OSError as error:
        raise BenchError(f"cannot write {target}: {error.strerror}") from None
    if args.markdown:
        print(render_markdown(sections))
    print(printable(f"wrote {target}"), file=sys.stderr if args.markdown else sys.stdout)
    return ExitStatus.OK
