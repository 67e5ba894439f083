"""Keeps copied notebooks running. The code is in ``daydream.analysis.comparing.comparison``."""

from daydream.analysis.comparing.comparison import comparison

__all__ = ["comparison"]
