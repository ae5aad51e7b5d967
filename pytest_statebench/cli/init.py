"""`statebench init`"""

import argparse
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from pytest_statebench import bundled
from pytest_statebench.cli.common import say
from pytest_statebench.errors import BenchError, ExitStatus

STARTER = bundled.ROOT / "suites" / "starter"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="made if need be; nothing in it is replaced")


def run(args: argparse.Namespace) -> int:
    folder = args.folder.expanduser()
    with TemporaryDirectory() as scratch:
        draft = Path(scratch)
        for file in (*STARTER.glob("*.py"), *STARTER.glob("*.md")):
            shutil.copyfile(file, draft / file.name)
        _generate(draft)
        names = sorted(path.name for path in draft.iterdir())
        if taken := [name for name in names if os.path.lexists(folder / name)]:
            raise BenchError(
                f"{folder} has {', '.join(taken)} already, so nothing was written; name another folder"
            )
        folder.mkdir(parents=True, exist_ok=True)
        for name in names:
            shutil.move(draft / name, folder / name)
    say(
        [
            f"wrote {', '.join(names)} in {folder}. Read README.md, or try:",
            *([] if folder.samefile(".") else [f"  cd {shlex.quote(str(folder))}"]),
            "  pytest",
            "  pytest --statebench-domain=bank:WORLD --statebench-agent=agent:agent",
        ]
    )
    return ExitStatus.OK


def _generate(project: Path) -> None:
    """In a process of its own, where the starter's modules cannot be mistaken for others of their names."""
    command = [sys.executable, "-B", "-m", "pytest_statebench", "generate", "--domain", "bank:WORLD"]
    done = subprocess.run(command, cwd=project, capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise BenchError(f"cannot draw the starter's tasks: {done.stderr.strip()}")
