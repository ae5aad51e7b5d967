"""Writing scenarios, and generating tasks from them. docs/writing-scenarios.md is the guide."""

from pytest_statebench.authoring.requests import MIN_ROWS, request
from pytest_statebench.authoring.scenario import scenario, variant
from pytest_statebench.authoring.stage import spoken
from pytest_statebench.authoring.story import Story, call, count, percent
from pytest_statebench.authoring.weave import Beats, Weave, adds, approves, objects, opens, reveals, says

__all__ = [
    "MIN_ROWS",
    "Beats",
    "Story",
    "Weave",
    "adds",
    "approves",
    "call",
    "count",
    "objects",
    "opens",
    "percent",
    "request",
    "reveals",
    "says",
    "scenario",
    "spoken",
    "variant",
]
