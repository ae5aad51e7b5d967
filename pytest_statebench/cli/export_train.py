"""`statebench export-train`"""

import argparse
import json
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pytest_statebench.authoring.chat import chat_example
from pytest_statebench.authoring.trajectories import write_trajectory
from pytest_statebench.cli.common import say, warn_about
from pytest_statebench.data.domain import Domain
from pytest_statebench.data.learnings import unlike
from pytest_statebench.errors import BenchError, ExitStatus, some
from pytest_statebench.files import validate, write_text
from pytest_statebench.lanes.saved import Saved
from pytest_statebench.protocols import open_protocol
from pytest_statebench.records.result import Result
from pytest_statebench.records.transcript import calls_in
from pytest_statebench.results.reading import read_run
from pytest_statebench.results.rows import Slot
from pytest_statebench.results.sources import find_folders
from pytest_statebench.results.store import ResultsFolder

CHAT_FILE = "train.jsonl"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("results", type=Path, help="the results folder of a run of the train split")
    parser.add_argument(
        "--format",
        choices=("trajectories", "chat"),
        default="trajectories",
        help="files for `statebench learn` (the default), or passed episodes as JSONL for fine-tuning",
    )
    output = parser.add_mutually_exclusive_group(required=True)
    output.add_argument(
        "--output-dir", type=Path, metavar="DIR", help=f"gets <domain>/<task_id>.json, or {CHAT_FILE}"
    )
    output.add_argument("--output", type=Path, metavar="FILE", help="chat: the file to write")
    parser.add_argument("--openai", action="store_true", help="chat: OpenAI's form, in place of TRL's")
    parser.add_argument(
        "--include-failed",
        action="store_true",
        help="chat: also conversations that ran to their end and failed",
    )
    parser.add_argument(
        "--single-calls", action="store_true", help="chat: one call to a message, as some chat templates need"
    )
    parser.add_argument("--hold-out", action="store_true", help="leave out the dev split, to score on it")
    parser.add_argument("--domain", help="default: the one that the results record")
    parser.add_argument("--data", type=Path, metavar="DIR", help="default: the one that the results record")


def run(args: argparse.Namespace) -> int:
    warn_about(args.results)
    if args.format == "chat":
        _export_chat(args)
    elif args.output or args.openai or args.include_failed or args.single_calls:
        raise BenchError("--output, --openai, --include-failed and --single-calls go with --format chat")
    else:
        _export_trajectories(args)
    return ExitStatus.OK


def _export_trajectories(args: argparse.Namespace) -> None:
    """Each task's first finished run. Verdicts play no part, because choosing by them would be a label."""
    folder = ResultsFolder(args.results)
    domain = _train_domain(folder, args)
    target = args.output_dir / domain.name
    if any(target.glob("*.json")):
        raise BenchError(f"{target} already holds trajectories; name another output folder, or move them")
    results: dict[str, Result] = {}
    slots = _slots(folder, domain, args)
    for slot in slots:
        if slot.task_id not in results and (result := _read(folder, slot, domain)).finished:
            results[slot.task_id] = result
    if not results:
        raise BenchError(f"no conversation in {folder.path} ran to its end, so there is nothing to export")
    with _writing(target):
        for result in results.values():
            write_trajectory(target, domain, result)
    print(f"wrote {len(results)} train trajectories to {target}")
    if cut_short := sorted({slot.task_id for slot in slots} - results.keys()):
        print(f"left out, because no run of them finished: {some(cut_short)}")


def _export_chat(args: argparse.Namespace) -> None:
    target: Path = args.output or args.output_dir / CHAT_FILE
    if target.exists():
        raise BenchError(f"{target} already exists; name another output, or move it")
    lines: dict[str, None] = {}
    left_out: Counter[str] = Counter()
    other_tools: set[str] = set()
    for domain, result in _episodes(args):
        if reason := _unfit(result, args.include_failed):
            left_out[reason] += 1
            continue
        example = chat_example(domain, result, openai=args.openai, single_calls=args.single_calls)
        # Trainers cannot read a lone surrogate, which a model can emit.
        line = json.dumps(example, ensure_ascii=False).encode(errors="replace").decode()
        left_out["repeated"] += line in lines
        lines[line] = None
        known = {tool["function"]["name"] for tool in example["tools"]}
        other_tools |= {call["name"] for call in calls_in(result.conversation)} - known
    counts = ", ".join(f"{count} {reason}" for reason, count in sorted(left_out.items()) if count)
    if not lines:
        raise BenchError(f"{args.results} has no episode to export: {counts}")
    with _writing(target):
        write_text(target, "".join(f"{line}\n" for line in lines))
    print(f"wrote {len(lines)} conversation{'s' * (len(lines) != 1)} to {target}")
    if counts:
        print(f"left out: {counts}")
    if other_tools:
        say([f"left out the calls of tools that are not the domain's: {some(sorted(other_tools))}"])


def _unfit(result: Result, include_failed: bool) -> str | None:
    if not result.scored:
        return "void" if result.verdict == "void" else "not scored"
    if not result.task_completion_pass and not include_failed:
        return "failed"
    return None if result.finished else "cut short"


def _episodes(args: argparse.Namespace) -> Iterator[tuple[Domain, Result]]:
    """Those of every domain in the results, each with the prompt and the tools that its agent was given."""
    for folder in find_folders(args.results):
        domain = _train_domain(folder, args)
        recorded = folder.read(folder.slots()[0]).provenance
        if not recorded or recorded.setup.protocol == "official":
            if not args.data:
                raise BenchError(
                    "the prompt and tools of official results come from a checkout's code; name one that you "
                    "trust with --data"
                )
            domain = open_protocol("official", domain.name, args.data, roles=()).domain
        for slot in _slots(folder, domain, args):
            if (result := _read(folder, slot, domain)).finished:
                validate(Saved, {"conversation": result.conversation}, source=folder.file(slot))
            yield domain, result


def _train_domain(folder: ResultsFolder, args: argparse.Namespace) -> Domain:
    domain = read_run([folder], domain=args.domain, data=args.data, split="all").domain
    if domain is None:
        raise BenchError(f"{folder.path} holds a pull suite's results; name a run of a domain's train split")
    if others := sorted({slot.task_id for slot in folder.slots()} - set(domain.task_ids("train"))):
        raise BenchError(
            f"{folder.path} holds tasks that are not in the train split ({some(others)}), and an agent must "
            "not learn from those. Run again with --statebench-split=train"
        )
    return domain


def _slots(folder: ResultsFolder, domain: Domain, args: argparse.Namespace) -> list[Slot]:
    slots = folder.slots()
    if not args.hold_out:
        return slots
    allowed = unlike(domain, domain.task_ids("train"), domain.task_ids("dev"))
    if not (kept := [slot for slot in slots if slot.task_id in allowed]):
        raise BenchError(f"{folder.path} holds only tasks of the dev split, which --hold-out leaves out")
    print(f"held out {len(slots) - len(kept)} episode(s) of {domain.name}'s dev split")
    return kept


def _read(folder: ResultsFolder, slot: Slot, domain: Domain) -> Result:
    result = folder.read(slot)
    if result.finished and result.user_id != domain.task(slot.task_id).user_id:
        raise BenchError(f"{folder.file(slot)} was played on other data; name that with --data")
    return result


@contextmanager
def _writing(target: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise BenchError(f"cannot write to {target}: {error.strerror}") from None
