"""Keeping secrets out of pytest's own output: the terminal, log files, JUnit and the JSON report.

Reports and warnings are cleared in the process that makes them, before any reporter sees them: an xdist worker
may know a credential that its controller never read.
"""

import logging
import sys
import threading
import warnings
from collections.abc import Generator
from contextlib import ExitStack
from typing import Any

import pytest

from pytest_statebench.records.transcript import Json, plain
from pytest_statebench.redaction import filtered, printable, redact, redact_document, redact_keys

_OUR_PROPERTIES = ("verdict", "trajectory")
_MADE_OF_REPORTS = {"root", "summary", "collectors", "tests", "warnings", "statebench"}


def pytest_configure(config: pytest.Config) -> None:
    """Nothing captures output under -s, nor what an episode's thread prints between two phases of an item."""
    uncaptured = config.getoption("capture", "no") == "no"

    def hide(text: str) -> Any:
        # Otherwise it is pytest that writes, and the password "passed" must not garble its words.
        theirs = uncaptured or threading.current_thread() is not threading.main_thread()
        return redact(text) if theirs else redact_keys(text)

    streams = ExitStack()
    config.add_cleanup(streams.close)
    for stream in (sys.stdout, sys.stderr):
        streams.enter_context(filtered(stream, hide))


def pytest_sessionstart(session: pytest.Session) -> None:
    if plugin := session.config.pluginmanager.get_plugin("logging-plugin"):
        for handler in (plugin.log_cli_handler, plugin.log_file_handler):
            handler.setFormatter(_Formatter(handler.formatter))


@pytest.hookimpl(tryfirst=True)
def pytest_warning_recorded(warning_message: warnings.WarningMessage) -> None:
    text = str(warning_message.message)
    if (hidden := redact(text)) != text:
        warning_message.message = hidden


@pytest.hookimpl(tryfirst=True)
def pytest_collectreport(report: pytest.CollectReport) -> None:
    clear(report)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_logreport(report: pytest.TestReport) -> Generator[None]:
    clear(report)
    if hasattr(report, "wasxfail"):
        report.wasxfail = redact(report.wasxfail)
    report.user_properties = [
        (name, value) if name in _OUR_PROPERTIES else (redact(name), _redact_object(value))
        for name, value in report.user_properties
    ]
    # json-report keeps its own copy of what was printed or logged in each phase.
    extra = getattr(report, "_json_report_extra", {})
    if "metadata" in extra:
        extra["metadata"] = _redact_object(extra["metadata"])
    stage = extra.get(report.when, {})
    stage.update({name: redact(stage[name]) for name in ("stdout", "stderr") if name in stage})
    for record in stage.get("log", ()):
        record.update(zip(list(record), _redact_object(list(record.values())), strict=True))
    yield


@pytest.hookimpl(optionalhook=True, trylast=True)
def pytest_json_modifyreport(json_report: Json) -> None:
    """Clears what the controller and other plugins have added."""
    for name in json_report.keys() - _MADE_OF_REPORTS:
        json_report[name] = _redact_object(json_report[name])
    for test in json_report.get("tests", ()):
        if row := test.get("metadata", {}).get("statebench"):
            row.update(redact_document(row))
    for metrics in json_report.get("statebench", {}).values():
        metrics.update(redact_document(metrics))


class _Formatter(logging.Formatter):
    def __init__(self, inner: logging.Formatter) -> None:
        super().__init__()
        self._inner = inner

    def format(self, record: logging.LogRecord) -> str:
        return str(redact(self._inner.format(record)))


def clear(report: pytest.TestReport | pytest.CollectReport) -> None:
    report.sections = [(title, printable(text)) for title, text in report.sections]
    if isinstance(report.longrepr, tuple):
        path, line, reason = report.longrepr
        report.longrepr = path, line, redact(reason)
    elif report.longrepr:
        crash = getattr(report.longrepr, "reprcrash", None)
        text = f"{crash.message}\n\n{report.longrepr}" if crash else str(report.longrepr)
        if (hidden := redact(text)) != text:
            report.longrepr = hidden


def _redact_object(value: object) -> Any:
    """Reporters write any object as its text. One that holds no secret stays the object that it is."""
    try:
        text = plain(value)
    except ValueError:  # It contains itself.
        text = str(value)
    hidden = redact(text)
    return value if hidden == text else hidden
