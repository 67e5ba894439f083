"""A verdict on each change of prompt, model or release in a history."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np
import polars as pl

from daydream.analysis.comparison import Comparer, Comparison
from daydream.analysis.counting import ONE_TO_ONE
from daydream.analysis.eras import LABELS, stints, successions
from daydream.analysis.intervals import Codes
from daydream.analysis.measures import Measurer
from daydream.evidence.changes import BEFORE
from daydream.evidence.model import Evidence

LIMIT = 30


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


def _markers(
    runs: pl.DataFrame, since: datetime | None, limit: int
) -> Iterator[tuple[dict[str, Any], Codes, Codes]]:
    """The newest markers, each with the rows of the stint before it and of its own."""
    found = []
    for label in LABELS:
        if runs[label].drop_nulls().n_unique() > 1:
            dated = stints(runs, label)
            marks = successions(dated)
            marks = marks if since is None else marks.filter(pl.col("at") >= since)
            stint, row = dated["stint"].to_numpy(), dated["row"].to_numpy().astype(np.intp)
            found += [(mark | {"label": label}, stint, row) for mark in marks.tail(limit).to_dicts()]
    for mark, stint, row in sorted(found, key=lambda entry: entry[0]["at"], reverse=True)[:limit]:
        facts = {name: mark[name] for name in ("label", "value", "previous", "reviewer", "at", "kind")}
        yield facts, row[stint == mark["before"]], row[stint == mark["stint"]]


def baseline_runs(runs: pl.DataFrame, since: datetime | None, limit: int = LIMIT) -> pl.Series:
    """The ids of the runs before ``since`` that serve as a baseline for a change after it."""
    if since is None:
        return runs["run_id"].clear()
    rows = [before for _, before, _ in _markers(runs, since, limit)]
    earlier = runs.select("run_id", "started_at")[np.unique(np.concatenate([np.empty(0, np.intp), *rows]))]
    return earlier.filter(pl.col("started_at") < since)["run_id"]


def changes(
    history: Evidence,
    since: datetime | None = None,
    judge: str | None = None,
    counting: str = ONE_TO_ONE,
    limit: int = LIMIT,
) -> list[Change]:
    """The newest ``limit`` changes from ``since`` on, newest first. Earlier runs serve as baselines."""
    marked = list(_markers(history.runs, since, limit))
    if not marked:
        return []
    measurer = Measurer(history, judge, counting)
    comparer = Comparer(history.runs, measurer.measure(measurer.usual()))
    found = []
    for mark, before, after in marked:
        values = mark["previous"], mark["value"]
        comparison = comparer.compare(mark["label"], values, (before, after), judging=measurer.notes)
        found.append(Change(**mark, comparison=comparison))
    return found
