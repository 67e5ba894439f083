"""Keeps copied notebooks running. The code is in ``daydream.analysis.judges.agreement``."""

from daydream.analysis.judges.agreement import agreement

__all__ = ["agreement"]
