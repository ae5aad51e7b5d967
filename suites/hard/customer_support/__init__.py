"""The hard requests of the support desk."""

from .desk import Desk

__all__ = ["Desk"]
