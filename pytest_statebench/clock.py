"""The clock that every time limit reads. Call it as `clock.now()`, so that a test can put in its own."""

from time import monotonic as now

__all__ = ["now"]
