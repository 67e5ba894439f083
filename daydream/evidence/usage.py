"""The tokens and money that some work used. Standard library only."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Usage:
    """None is unknown. ``input_tokens`` includes the cached ones."""

    input_tokens: int | None = None
    cached_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None
