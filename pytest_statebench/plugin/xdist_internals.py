"""Everything that we use of xdist beyond its hooks. pyproject.toml bounds the versions that this is true of."""

from typing import Any

import pytest
from execnet import Channel

_KEY = "statebench"


def open_channel(node: Any) -> Channel:
    """The controller's end of a channel of our own to a worker that is about to start."""
    channel: Channel = node.gateway.newchannel()
    node.workerinput[_KEY] = channel
    return channel


def workers_channel(config: pytest.Config) -> Channel:
    channel: Channel = config.workerinput[_KEY]  # type: ignore[attr-defined]
    return channel


def ramp_delay(config: pytest.Config) -> float:
    return float(config.workerinput.get("rampdelay", 0))  # type: ignore[attr-defined]


def is_shutting_down(node: Any) -> bool:
    """xdist has told the worker to stop, as it does for -x or after too many crashes."""
    return bool(node.shutting_down)


def interactor(config: pytest.Config) -> Any:
    """The worker's plugin that relays reports. It checks each against the item at its `item_index`."""
    return next(one for one in config.pluginmanager.get_plugins() if type(one).__name__ == "WorkerInteractor")
