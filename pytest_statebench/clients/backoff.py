"""Sets how often a request is tried, and how long the pauses are. The values are read at each use."""

import random

FIRST_PAUSE = 0.25
MAX_PAUSE = 30.0
MAX_RETRY_AFTER = 300.0
"""A server that asks for a longer wait has run out of quota."""

TRIES = 8
"""For an outage of a deployment that has answered before: about half a minute."""
THROTTLED_TRIES = 12
"""For a rate limit, which is often counted by the minute: about two of those."""
UNREACHABLE_SECONDS = 9.0
"""A server that takes no connection for this long is dead. The run stops, and can be resumed."""
FEW_TRIES = 3
"""For what seldom mends, or is paid for each time: an unusable reply, a time-out, a refused key."""
MAX_FAILED_REQUESTS = 3
"""A deployment is dead once this many requests have given up on it with no answer in between."""

# A deployment that has never answered is probably set up wrongly, and the user should hear so soon.
TRIES_BEFORE_FIRST_ANSWER = 5
SECONDS_BEFORE_FIRST_ANSWER = 5.0
CONNECT_TIMEOUT = 4.0

_jitter = random.Random()  # The global generator is the agent's to seed.


def pause_after(failures: int) -> float:
    return min(FIRST_PAUSE * 2.0 ** min(failures - 1, 20), MAX_PAUSE) * _jitter.uniform(0.75, 1)
