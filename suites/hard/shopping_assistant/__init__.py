"""The hard requests of the shop."""

from .desk import Desk

__all__ = ["Desk"]
