"""Filling in the templates. Whatever a model or a user wrote stays text."""

import base64
import hashlib
import re
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from pytest_statebench.files import read_text
from pytest_statebench.redaction import printable
from pytest_statebench.reports.curve import Curve
from pytest_statebench.reports.overview import grid_of, plots_of
from pytest_statebench.reports.packing import pack
from pytest_statebench.reports.section import Section
from pytest_statebench.results.table import Table

_TEMPLATES = Path(__file__).with_name("templates")
_SCRIPTS = ("elements.js", "episode.js", "report.js")
_EPISODES_IN_A_PACK = 500
# Marks that can start markup anywhere in a line, and the parts of an address that GitHub would make a link of.
_MARKUP = re.compile(
    r"[\\`*\[\]<>|&~$#!]|@(?![0-9])|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\.", re.IGNORECASE
)


def render_html(sections: Sequence[Section], table: Table | None = None, curves: Sequence[Curve] = ()) -> str:
    environment = _environment(autoescape=True)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    style = read_text(_TEMPLATES / "report.css")
    script = "\n".join(read_text(_TEMPLATES / name) for name in _SCRIPTS)
    policy = f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}; base-uri 'none'"
    overview = {"grid": table and grid_of(table), "plots": table and plots_of(table)}
    return environment.get_template("report.html").render(
        overview,
        sections=sections,
        curves=curves,
        style=style,
        script=script,
        policy=policy,
        words=_packed_words(sections),
        version=version("pytest-statebench"),
    )


def render_markdown(sections: Sequence[Section]) -> str:
    return _markdown("summary.md", sections=sections)


def render_table_markdown(table: Table) -> str:
    return _markdown("table.md", grid=grid_of(table))


def _packed_words(sections: Sequence[Section]) -> list[str]:
    """In the order of the grid."""
    words = [one.words for section in sections for task in section.tasks for one in task.episodes.values()]
    return [pack(words[at : at + _EPISODES_IN_A_PACK]) for at in range(0, len(words), _EPISODES_IN_A_PACK)]


def _markdown(template: str, **values: object) -> str:
    environment = _environment(autoescape=False)
    environment.finalize = _as_markdown_text
    return environment.get_template(template).render(values).strip()


def _environment(*, autoescape: bool) -> Environment:
    return Environment(
        loader=FileSystemLoader(_TEMPLATES),
        autoescape=autoescape,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def _as_markdown_text(value: object) -> str:
    return _MARKUP.sub(r"\\\g<0>", " ".join(printable(str(value)).split()))


def _hash(text: str) -> str:
    """A Content-Security-Policy source that allows this inline text and no other."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
