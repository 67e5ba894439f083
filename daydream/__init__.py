"""Did that change make your AI code reviewer better?

The names in ``__all__`` are the public API. They are imported on first use, so that the command line and
the programs that run in containers start without the analysis libraries.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from daydream.errors import DaydreamError

if TYPE_CHECKING:
    from daydream.analysis.advice.advising import advise
    from daydream.analysis.advice.variants import what_if
    from daydream.analysis.behaviour.cost import costs, spend
    from daydream.analysis.behaviour.evaluation import evaluate
    from daydream.analysis.behaviour.yardsticks import yardsticks
    from daydream.analysis.comparing.comparison import (
        cases_won_and_lost,
        compare,
        compare_by_repository,
        comparison,
    )
    from daydream.analysis.frames import measure, outcomes
    from daydream.analysis.gold.hits import hits
    from daydream.analysis.gold.leaderboard import leaderboard
    from daydream.analysis.history.change_verdicts import changes
    from daydream.analysis.history.eras import eras
    from daydream.analysis.history.periods import ordinary_movement, pull_requests_by_period
    from daydream.analysis.judges.frames import agreement, rankings_by_judge, verdicts_by_judge
    from daydream.analysis.stats.rates import rates
    from daydream.analysis.tasks import attempts, task_results
    from daydream.analysis.trials.assignment import assign
    from daydream.analysis.trials.planning import plan_trial
    from daydream.evidence.model import Evidence
    from daydream.evidence.readers.custom import register_reader
    from daydream.judging.assessing import assess
    from daydream.judging.classifying import classify
    from daydream.judging.extracting import extract
    from daydream.judging.fix_checking import check_fixes
    from daydream.judging.likely_misses import likely_misses
    from daydream.judging.matching import match
    from daydream.sources import load

__version__ = "0.1.0"
__all__ = [
    "DaydreamError",
    "Evidence",
    "advise",
    "agreement",
    "assess",
    "assign",
    "attempts",
    "cases_won_and_lost",
    "changes",
    "check_fixes",
    "classify",
    "compare",
    "compare_by_repository",
    "comparison",
    "costs",
    "eras",
    "evaluate",
    "extract",
    "hits",
    "leaderboard",
    "likely_misses",
    "load",
    "match",
    "measure",
    "ordinary_movement",
    "outcomes",
    "plan_trial",
    "pull_requests_by_period",
    "rankings_by_judge",
    "rates",
    "register_reader",
    "spend",
    "task_results",
    "verdicts_by_judge",
    "what_if",
    "yardsticks",
]

_HOMES = {
    "Evidence": "daydream.evidence.model",
    "advise": "daydream.analysis.advice.advising",
    "agreement": "daydream.analysis.judges.frames",
    "assess": "daydream.judging.assessing",
    "assign": "daydream.analysis.trials.assignment",
    "attempts": "daydream.analysis.tasks",
    "cases_won_and_lost": "daydream.analysis.comparing.comparison",
    "changes": "daydream.analysis.history.change_verdicts",
    "check_fixes": "daydream.judging.fix_checking",
    "classify": "daydream.judging.classifying",
    "compare": "daydream.analysis.comparing.comparison",
    "compare_by_repository": "daydream.analysis.comparing.comparison",
    "comparison": "daydream.analysis.comparing.comparison",
    "costs": "daydream.analysis.behaviour.cost",
    "eras": "daydream.analysis.history.eras",
    "evaluate": "daydream.analysis.behaviour.evaluation",
    "extract": "daydream.judging.extracting",
    "hits": "daydream.analysis.gold.hits",
    "leaderboard": "daydream.analysis.gold.leaderboard",
    "likely_misses": "daydream.judging.likely_misses",
    "load": "daydream.sources",
    "match": "daydream.judging.matching",
    "measure": "daydream.analysis.frames",
    "ordinary_movement": "daydream.analysis.history.periods",
    "outcomes": "daydream.analysis.frames",
    "plan_trial": "daydream.analysis.trials.planning",
    "pull_requests_by_period": "daydream.analysis.history.periods",
    "rankings_by_judge": "daydream.analysis.judges.frames",
    "rates": "daydream.analysis.stats.rates",
    "register_reader": "daydream.evidence.readers.custom",
    "spend": "daydream.analysis.behaviour.cost",
    "task_results": "daydream.analysis.tasks",
    "verdicts_by_judge": "daydream.analysis.judges.frames",
    "what_if": "daydream.analysis.advice.variants",
    "yardsticks": "daydream.analysis.behaviour.yardsticks",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name in ("plot", "report"):
            return import_module(f"daydream.{name}")
        if name not in _HOMES:
            raise AttributeError(f"module 'daydream' has no attribute {name!r}")
        return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
