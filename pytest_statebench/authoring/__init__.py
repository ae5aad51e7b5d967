"""Writing scenarios, and generating tasks from them. docs/writing-scenarios.md is the guide."""

from pytest_statebench.authoring.scenario import scenario, variant
from pytest_statebench.authoring.stage import spoken
from pytest_statebench.authoring.story import Story, call, count, percent

__all__ = ["Story", "call", "count", "percent", "scenario", "spoken", "variant"]
