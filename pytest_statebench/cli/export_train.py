"""`statebench export-train`"""

import argparse
from pathlib import Path

from pytest_statebench.authoring.trajectories import write_trajectory
from pytest_statebench.cli.common import warn_about
from pytest_statebench.data.domain import Domain
from pytest_statebench.errors import BenchError, ExitStatus, some
from pytest_statebench.records.result import Result
from pytest_statebench.results.reading import read_run
from pytest_statebench.results.store import ResultsFolder


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("results", type=Path, help="the results folder of a run of the train split")
    parser.add_argument(
        "--output-dir", type=Path, required=True, metavar="DIR", help="gets <domain>/<task_id>.json"
    )
    parser.add_argument("--domain", help="default: the one that the results record")
    parser.add_argument("--data", type=Path, metavar="DIR", help="default: the one that the results record")


def run(args: argparse.Namespace) -> int:
    folder = ResultsFolder(args.results)
    warn_about(folder.path)
    domain = read_run([folder], domain=args.domain, data=args.data, split="all").domain
    if domain is None:
        raise BenchError(f"{folder.path} holds a pull suite's results; name a run of a domain's train split")
    played = {slot.task_id for slot in folder.slots()}
    if others := sorted(played - set(domain.task_ids("train"))):
        raise BenchError(
            f"{folder.path} holds tasks that are not in the train split ({some(others)}), and an agent must "
            "not learn from those. Run again with --statebench-split=train"
        )
    target = args.output_dir / domain.name
    if any(target.glob("*.json")):
        raise BenchError(f"{target} already holds trajectories; name another output folder, or move them")

    results = _first_finished(folder, domain)
    try:
        for result in results.values():
            write_trajectory(target, domain, result)
    except OSError as error:
        raise BenchError(f"cannot write to {target}: {error.strerror}") from None
    print(f"wrote {len(results)} train trajectories to {target}")
    if cut_short := sorted(played - results.keys()):
        print(f"left out, because no run of them finished: {some(cut_short)}")
    return ExitStatus.OK


def _first_finished(folder: ResultsFolder, domain: Domain) -> dict[str, Result]:
    """By task. Verdicts play no part, because choosing by them would be a label."""
    results: dict[str, Result] = {}
    for slot in folder.slots():
        if slot.task_id not in results and (result := folder.read(slot)).finished:
            if result.user_id != domain.task(slot.task_id).user_id:
                raise BenchError(f"{folder.file(slot)} was played on other data; name that with --data")
            results[slot.task_id] = result
    if not results:
        raise BenchError(f"no conversation in {folder.path} ran to its end, so there is nothing to export")
    return results
