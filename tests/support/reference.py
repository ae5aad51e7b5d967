"""The reference agent's next move, for agents that a test builds on it."""

from pytest_statebench.agents import controls


def reference_step(task, conversation):
    return controls.reference_step(controls.script_of(task), conversation)
