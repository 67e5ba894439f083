"""Keeps copied notebooks running. The code is in ``daydream.evidence.dated_changes``."""

from daydream.evidence.dated_changes import change_names

__all__ = ["change_names"]
