"""A verdict on each change of prompt, model or release in a history."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import lru_cache
from typing import Any

import numpy as np
import polars as pl

from daydream.analysis.comparing.comparer import Comparer, Comparison
from daydream.analysis.doubts import doubts
from daydream.analysis.gold.counting import ONE_TO_ONE
from daydream.analysis.history.eras import Timeline, timelines, timelines_of
from daydream.analysis.judges import choice
from daydream.analysis.metric_values import Measurer
from daydream.analysis.stats.intervals import Codes
from daydream.evidence.dated_changes import BEFORE, with_baselines
from daydream.evidence.model import Evidence, reviews_only
from daydream.evidence.schema import COUNT, TEXT, TIME
from daydream.support.dates import Moment, Period

LIMIT = 30
_COLUMNS = {
    **dict.fromkeys(["by", "baseline", "candidate", "verdict", "basis", "summary"], TEXT),
    **dict.fromkeys(["design", "reviewer"], TEXT),
    "at": TIME,
    "doubts": COUNT,
}


@dataclass(frozen=True)
class Change:
    """A marker, and how the runs since compare with those of the value that it took over from."""

    label: str
    value: str
    previous: str
    reviewer: str | None
    at: datetime
    kind: str
    """``replaced``, ``returned`` or ``alongside``."""
    comparison: Comparison

    @property
    def title(self) -> str:
        previous, value = self.comparison.setting.names
        if self.previous == BEFORE + self.value:
            return f"{self.label.capitalize()} {value} began"
        verb = {"replaced": "replaced", "returned": "came back in place of", "alongside": "runs beside"}
        return f"{self.label.capitalize()} {value} {verb[self.kind]} {previous}"


class Comparers:
    """Sources may each bring a judge of their own, so each part of a history gets the one that scored it."""

    def __init__(self, history: Evidence, judge: str | None, counting: str = ONE_TO_ONE) -> None:
        self._history, self._judge, self._counting = history, judge, counting
        self._present = choice.judges_of(history, "assess") if judge is None else []
        self._judged = choice.judged_runs(history, "assess") if len(self._present) > 1 else None
        self._made: dict[str | None, tuple[Comparer, list[str]]] = {}

    def for_rows(self, *sides: Codes) -> tuple[Comparer, list[str]]:
        """The comparer for these rows of the runs, and how its judges were chosen."""
        runs, assessor = self._history.runs, None
        if self._judged is not None:
            assessor = choice.best_judge(self._judged, self._present, [runs["run_id"][s] for s in sides])
        if assessor not in self._made:
            measurer = Measurer(self._history, self._judge, self._counting, assessor=assessor)
            self._made[assessor] = Comparer(runs, measurer.measure(measurer.usual())), measurer.notes
        return self._made[assessor]


@lru_cache(maxsize=1)
def comparers_of(history: Evidence, judge: str | None, counting: str) -> Comparers:
    """The changes of a history and the search for unexplained shifts share one measuring of it."""
    return Comparers(history, judge, counting)


def _markers(
    lines: Mapping[str, Timeline], since: datetime | None, limit: int
) -> Iterator[tuple[dict[str, Any], Codes, Codes]]:
    """The newest markers, each with the rows of the stint before it and of its own."""
    found = []
    for label, (dated, marks) in lines.items():
        recent = marks if since is None else marks.filter(pl.col("at") >= since)
        stint, row = dated["stint"].to_numpy(), dated["row"].to_numpy().astype(np.intp)
        found += [(mark | {"label": label}, stint, row) for mark in recent.tail(limit).to_dicts()]
    for mark, stint, row in sorted(found, key=lambda entry: entry[0]["at"], reverse=True)[:limit]:
        facts = {name: mark[name] for name in ("label", "value", "previous", "reviewer", "at", "kind")}
        yield facts, row[stint == mark["before"]], row[stint == mark["stint"]]


def baseline_runs(runs: pl.DataFrame, since: datetime | None, limit: int = LIMIT) -> pl.Series:
    """The ids of the runs before ``since`` that serve as a baseline for a change after it."""
    if since is None:
        return runs["run_id"].clear()
    rows = [before for _, before, _ in _markers(timelines(runs), since, limit)]
    earlier = runs.select("run_id", "started_at")[np.unique(np.concatenate([np.empty(0, np.intp), *rows]))]
    return earlier.filter(pl.col("started_at") < since)["run_id"]


def judged_changes(
    history: Evidence,
    since: datetime | None = None,
    judge: str | None = None,
    counting: str = ONE_TO_ONE,
    limit: int = LIMIT,
) -> list[Change]:
    """The newest ``limit`` changes from ``since`` on, newest first. Earlier runs serve as baselines."""
    return list(_judged_changes(history, since, judge, counting, limit))


# A notebook asks for the table of changes, and then its report asks for the comparisons behind that table.
@lru_cache(maxsize=1)
def _judged_changes(
    history: Evidence, since: datetime | None, judge: str | None, counting: str, limit: int
) -> list[Change]:
    marked = list(_markers(timelines_of(history), since, limit))
    if not marked:
        return []
    comparers, found = comparers_of(history, judge, counting), []
    for mark, before, after in marked:
        comparer, notes = comparers.for_rows(before, after)
        values = mark["previous"], mark["value"]
        comparison = comparer.compare(mark["label"], values, (before, after), judging=notes)
        compared = history.runs["run_id"].gather(np.concatenate([before, after]))
        in_doubt = doubts(history, compared, mark["label"], paired=comparison.design == "paired")
        found.append(Change(**mark, comparison=replace(comparison, doubts=in_doubt)))
    return found


def change_table(found: Sequence[Change]) -> pl.DataFrame:
    rows = [
        {
            "by": change.label,
            "baseline": change.previous,
            "candidate": change.value,
            "verdict": change.comparison.verdict,
            "basis": change.comparison.basis,
            "summary": change.comparison.summary,
            "design": change.comparison.design,
            "reviewer": change.reviewer,
            "at": change.at,
            "doubts": len(change.comparison.doubts),
        }
        for change in found
    ]
    return pl.DataFrame(rows, schema=_COLUMNS)


def changes(
    evidence: Evidence,
    judge: str | None = None,
    counting: str = ONE_TO_ONE,
    *,
    since: Moment = None,
    limit: int = LIMIT,
) -> pl.DataFrame:
    """Give one verdict on each change of prompt, model or release in a history.

    Each change is compared, as ``compare`` would, with the value that it took over from. Gold, outcomes,
    people's labels and a model's scores may decide. Without any of them the verdict is ``not_measured``.

    Args:
        evidence: The runs. They need ``started_at`` and one of ``prompt``, ``model`` and ``release``.
        judge: Whose scores and matches to use. By default, the judge that scored the most runs.
        counting: ``one-to-one``, or ``published`` for the counts against gold that the source recorded.
        since: Judge only the changes from this day on. Earlier runs still serve as their baselines.
        limit: How many of the newest changes to judge.

    Returns:
        A row per change, newest first: ``by``, ``baseline``, ``candidate``, ``verdict``, ``basis``,
        ``summary``, ``design``, ``reviewer`` and ``at``. The verdict is ``better``, ``worse``, ``mixed``,
        ``inconclusive``, ``confounded``, ``too_few`` or ``not_measured``.

    Examples:
        >>> import daydream
        >>> daydream.changes(daydream.load("data/sample")).select("by", "candidate", "basis").rows()
        [('release', '1.5.0', 'outcomes'), ('prompt', 'c3d4', 'outcomes')]
    """
    start = Period.parse(since, None).since
    return change_table(judged_changes(with_baselines(reviews_only(evidence)), start, judge, counting, limit))
