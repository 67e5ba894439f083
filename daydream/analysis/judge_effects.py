"""Keeps copied notebooks running. The code is in ``daydream.analysis.judges.sensitivity``."""

from daydream.analysis.judges.sensitivity import rankings, verdicts

__all__ = ["rankings", "verdicts"]
