"""The project's suites/, datasets/ and agents/: inside this package in a wheel, beside it in a checkout."""

import sys
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec
from pathlib import Path

_HERE = Path(__file__).resolve().parent
ROOT = _HERE if (_HERE / "suites").is_dir() else _HERE.parents[1]

# The two folders of code get the same dotted names in both cases, such as `pytest_statebench.bundled.suites`.
for _name in ("agents", "suites"):
    _spec = ModuleSpec(f"{__name__}.{_name}", loader=None, is_package=True)
    _spec.submodule_search_locations = [str(ROOT / _name)]
    sys.modules[_spec.name] = globals()[_name] = module_from_spec(_spec)
