"""`statebench bench`"""

import argparse
import json
import sys
from contextlib import redirect_stdout
from pathlib import Path
from tempfile import TemporaryFile

from pytest_statebench.bench import OPTION_NAMES, bench_settings
from pytest_statebench.bench.running import CONTROL_MODES, EVIDENCE_CLASSES, bench
from pytest_statebench.errors import BenchError
from pytest_statebench.files import parse_json, write_json
from pytest_statebench.records.transcript import Json
from pytest_statebench.redaction import printable
from pytest_statebench.settings import OPTIONS

_GATES = ("min_pass_rate", "stop_when_decided", "baseline", "max_void")
_OPTIONS = [option for option in OPTIONS if option.field in (*OPTION_NAMES, *_GATES)]
_OWN_HELP = {
    "num_runs": "episodes for each task (default: 1)",
    "output_dir": "also save every episode, and metrics.json, in this folder",
}
_ROWS_SHOWN = 10


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("suite", help="a suite file, pull_starter, or a domain")
    parser.add_argument("--mode", choices=CONTROL_MODES, default="pull", help="default: pull")
    parser.add_argument("--agent", help='reference, noop, module:attribute, or JSON: {"type": "reference"}')
    parser.add_argument("--submission", type=Path, metavar="DIR", help="for artifact_in: the trajectories")
    parser.add_argument("--evidence-class", choices=EVIDENCE_CLASSES, help="what you claim the run to be")
    parser.add_argument("--output", type=Path, metavar="FILE", help="default: standard output")
    for option in _OPTIONS:
        option = option._replace(help=_OWN_HELP.get(option.field, option.help))
        parser.add_argument(f"--{option.name}", **option.argparse_keywords)


def run(args: argparse.Namespace) -> int:
    settings = bench_settings({option.field: getattr(args, option.field) for option in _OPTIONS}, "--")
    _check_writable(args.output)
    # Standard output is for the JSON alone, whatever a policy prints.
    with redirect_stdout(sys.stderr):
        document, done, summary = bench(
            args.suite, _agent(args.agent), settings, "--", args.mode, args.submission, args.evidence_class
        )
    if args.output:
        write_json(args.output, document)
    else:
        print(json.dumps(document, indent=2))
    [(name, checks)] = summary.checks.items()
    lines = [*_summary(document), *done.describe(name), *(check.message for check in checks)]
    lines += [f"stopped: {done.stop.reason}"] * bool(done.stop.reason)
    print(printable("\n".join(lines)), file=sys.stdout if args.output else sys.stderr)
    return summary.status


def _agent(text: str | None) -> object:
    if text is None or not text.lstrip().startswith("{"):
        return text and text.strip()
    try:
        return parse_json(text, "--agent")
    except BenchError as error:
        raise BenchError(f"{error}; write reference, or quote the JSON") from None


def _check_writable(path: Path | None) -> None:
    """Before the run, so that its result is not lost after it."""
    if path is None:
        return
    if path.is_dir():
        raise BenchError(f"--output {path} is a folder; name a file")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=path.parent).close()
    except OSError as error:
        raise BenchError(f"cannot write {path}: {error.strerror}; choose another --output") from None


def _summary(document: Json) -> list[str]:
    total = document["aggregate"]
    unpassed = [row for row in document["per_task"] if row["verdict"] != "pass"]
    lines = [
        f"{row['verdict']} {row['task_id']}: " + row["result"]["explanation"].partition("\n")[0]
        for row in unpassed[:_ROWS_SHOWN]
    ]
    lines += [f"and {len(unpassed) - _ROWS_SHOWN} more"] * (len(unpassed) > _ROWS_SHOWN)
    counts = f"{total['passed']} of {total['scored']} passed, {total['void']} void"
    counts += f", {document['cache']['replayed_calls']} model calls replayed" if "cache" in document else ""
    return [*lines, f"{document['dataset_name']}, {document['agent']}: {counts}"]
