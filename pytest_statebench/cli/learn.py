"""`statebench learn`"""

import argparse
from pathlib import Path

from pytest_statebench.agents.loader import load_root_agent_class
from pytest_statebench.data.domain import load_domain
from pytest_statebench.data.learnings import Shelf
from pytest_statebench.domains import expand
from pytest_statebench.errors import ExitStatus
from pytest_statebench.learning.building import learn
from pytest_statebench.settings import Settings


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--domain", required=True, metavar="NAMES", help="one, several with commas, or all")
    parser.add_argument(
        "--agent-class", required=True, metavar="NAME", help="a class under agents/, or module:attribute"
    )
    parser.add_argument("--data", metavar="DIR", help="default: the domain's own folder")
    parser.add_argument(
        "--trajectories",
        type=Path,
        metavar="DIR",
        help="a folder written by `statebench export-train` (default: the data's train trajectories)",
    )


def run(args: argparse.Namespace) -> int:
    settings = Settings.parse({"domain": args.domain, "data": args.data})
    domains = [load_domain(name, settings.data) for name in expand(settings.domain)]
    agent_class = load_root_agent_class(args.agent_class)
    for domain in domains:
        shelf = Shelf.of(agent_class, domain)
        replaces = shelf.folder.exists()
        manifest = learn(agent_class, domain, settings.data, args.trajectories)
        print(
            f"{domain.name}: learned from {manifest.trajectory_count} of {len(domain.task_ids('train'))} "
            f"train tasks; wrote {shelf.artifact} (digest {manifest.learnings_digest[:12]})"
        )
        if replaces:
            print(f"{domain.name}: moved the earlier learnings to {shelf.folder.parent / '.history'}")
    return ExitStatus.OK
