"""The project's suites/, datasets/ and agents/: inside this package in a wheel, beside it in a checkout."""

from pathlib import Path

_HERE = Path(__file__).resolve().parent
ROOT = _HERE if (_HERE / "suites").is_dir() else _HERE.parents[1]

# Makes `pytest_statebench.bundled.suites` importable under that one name in both cases.
__path__ = [str(ROOT)]
