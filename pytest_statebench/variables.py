"""The user's .env file."""

from io import StringIO
from pathlib import Path

import dotenv

from pytest_statebench.files import read_text


def load_dotenv(*fallbacks: Path) -> None:
    """Add the .env of the current folder, or else of the first of `fallbacks` with one, to the environment.

    Variables that are already set win. It goes into `os.environ` because custom clients read from there.
    """
    for folder in (Path.cwd(), *fallbacks):
        if (folder / ".env").is_file():
            dotenv.load_dotenv(stream=StringIO(read_text(folder / ".env")))
            return
