"""Unpacking a zip file that a stranger may have made."""

import stat
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory

from pytest_statebench.errors import BenchError
from pytest_statebench.files import MAX_FILE_BYTES

MAX_ENTRIES = 50_000
MAX_TOTAL_BYTES = 2 * 2**30


@contextmanager
def unpacked(path: Path) -> Iterator[Path]:
    """A temporary folder with the archive's JSON files. Nothing is written until every entry is accepted."""
    with TemporaryDirectory(prefix="statebench-") as folder:
        try:
            with zipfile.ZipFile(path) as archive:
                entries = archive.infolist()
                _check(path, entries)
                archive.extractall(folder, [entry for entry in entries if entry.filename.endswith(".json")])
        except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, UnicodeError) as error:
            raise BenchError(f"{path} is not a readable zip file: {error}") from None
        except OSError as error:
            raise BenchError(f"cannot unpack {path}: {error.strerror}") from None
        try:
            yield Path(folder)
        except BenchError as error:
            # The user knows the archive, not the folder.
            raise BenchError(str(error).replace(folder, str(path))) from None


def _check(path: Path, entries: list[zipfile.ZipInfo]) -> None:
    if len(entries) > MAX_ENTRIES:
        raise BenchError(f"{path} has more than the limit of {MAX_ENTRIES:,} entries")
    # zipfile stops reading an entry at its declared size, so the declared sizes can be trusted as limits.
    if sum(entry.file_size for entry in entries) > MAX_TOTAL_BYTES:
        raise BenchError(f"{path} unpacks to more than the limit of {MAX_TOTAL_BYTES // 2**30} GiB")
    seen = set()
    for entry in entries:
        # Windows' rules are the wider ones: either slash separates, and case is ignored.
        name = PureWindowsPath(entry.filename)
        objections = {
            "leads outside the archive": name.anchor or ".." in name.parts,
            "is a link": stat.S_ISLNK(entry.external_attr >> 16),
            "appears twice": name in seen,
            f"is larger than the limit of {MAX_FILE_BYTES // 2**20} MiB": entry.file_size > MAX_FILE_BYTES,
            "is encrypted": entry.flag_bits & 1,
            # The other methods are inflated in one piece, whatever size was declared.
            "is compressed by a method other than deflate": entry.compress_type
            not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED),
        }
        for objection, applies in objections.items():
            if applies:
                raise BenchError(f"{path} is refused: its entry {entry.filename!r} {objection}")
        seen.add(name)
