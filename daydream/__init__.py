"""Did that change make your AI code reviewer better?

The names in ``__all__`` are the public API. They are imported on first use, so that the command line and
the programs that run in containers start without the analysis libraries.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from daydream.errors import DaydreamError

if TYPE_CHECKING:
    from daydream.analysis.comparing.comparison import compare
    from daydream.analysis.gold.leaderboard import leaderboard
    from daydream.evidence.model import Evidence
    from daydream.judging.assessing import assess
    from daydream.judging.classifying import classify
    from daydream.judging.matching import match
    from daydream.sources import load

__version__ = "0.1.0"
__all__ = ["DaydreamError", "Evidence", "assess", "classify", "compare", "leaderboard", "load", "match"]

_HOMES = {
    "Evidence": "daydream.evidence.model",
    "assess": "daydream.judging.assessing",
    "classify": "daydream.judging.classifying",
    "compare": "daydream.analysis.comparing.comparison",
    "leaderboard": "daydream.analysis.gold.leaderboard",
    "load": "daydream.sources",
    "match": "daydream.judging.matching",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'daydream' has no attribute {name!r}")
        return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
