"""The prompts and settings that a user's source keeps in files of their own."""

import ast
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from pytest_statebench.identity.files import parse

_ONLY_READ = (".md", ".j2", ".jinja", ".jinja2", ".prompt", ".yaml", ".yml", ".toml")
_MAYBE_WRITTEN = (".txt", ".json")
"""These count only in a module that writes no file, since there they may be a log or a memory."""
_FOLDER = re.compile(r"(?:\./)?((?:\w+/)*(?:prompts?|templates?|instructions?))(?:/.*)?")
_WRITERS = ("write", "writelines", "write_text", "write_bytes", "dump", "touch")
_MODE = re.compile(r"[wax][bt+]*|r[bt]?\+b?")
_MAX_NAME_CHARS = 200


def texts_named_in(file: Path, project: Path) -> Iterator[Path]:
    """Those whose name, or whose folder of prompts, is written out in `file`."""
    nodes = list(ast.walk(parse(file)))
    words = {
        node.value
        for node in nodes
        if isinstance(node, ast.Constant)
        and isinstance(node.value, str)
        and len(node.value) < _MAX_NAME_CHARS
    }
    writes = any(getattr(node, "attr", "") in _WRITERS for node in nodes) or any(map(_MODE.fullmatch, words))
    suffixes = _ONLY_READ if writes else _ONLY_READ + _MAYBE_WRITTEN
    for word in filter(str.isprintable, words):
        for place in (file.parent, project):
            with suppress(OSError):  # Most words are no path at all.
                if word.endswith(suffixes) and (place / word).is_file():
                    yield (place / word).resolve()
                elif folder := _FOLDER.fullmatch(word):
                    inside = (place / folder[1]).rglob("*")
                    yield from (
                        path.resolve() for path in inside if path.suffix in _ONLY_READ + _MAYBE_WRITTEN
                    )
