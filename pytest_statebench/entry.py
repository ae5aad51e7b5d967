"""The `pytest11` entry point. It only declares the options: the plugin proper loads when one turns it on."""

import argparse

import pytest

from pytest_statebench.settings import OPTIONS


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("statebench", "benchmarking agents")
    for option in OPTIONS:
        flag, *others = flags = option.flags("--statebench-")
        group.addoption(*flags, dest=option.dest, **option.argparse_keywords)
        aliases = [other.removeprefix("--").replace("-", "_") for other in others]
        parser.addini(option.dest, f"default for {flag}", option.ini_type, default=None, aliases=aliases)


def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    if _is_on(early_config, early_config.known_args_namespace):
        from pytest_statebench import plugin

        plugin.before_conftests(early_config)


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: pytest.Config) -> None:
    if config.getoption("help"):
        return
    if _is_on(config, config.option):
        from pytest_statebench.plugin.activation import activate

        activate(config)
    elif given := [option.name for option in OPTIONS if config.getoption(option.dest) is not None]:
        # Running the project's own tests instead would pass for a gate that was met.
        raise pytest.UsageError(f"--statebench-{given[0]} needs --statebench-domain or --statebench-suite")


def _is_on(config: pytest.Config, args: argparse.Namespace) -> bool:
    switches = ("statebench_domain", "statebench_suite")
    return any(getattr(args, name, None) is not None or config.getini(name) for name in switches)
