"""The hard requests of the travel desk."""

from .desk import Desk

__all__ = ["Desk"]
