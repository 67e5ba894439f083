"""Which runs are drawn over time, and the labelled markers above them."""

from datetime import datetime
from typing import Any

import polars as pl

from daydream.analysis.history.eras import LABELS, markers, markers_on, timelines_of
from daydream.analysis.labels import short
from daydream.evidence.model import Evidence, in_time_order

MOST_STRIPS = 9
_WORDS = {"returned": "{} again", "alongside": "{} alongside {}"}


def on_timeline(runs: pl.DataFrame) -> pl.Series:
    """The review history. Benchmark attempts are another thing, and are drawn only where there is none."""
    dated = runs["started_at"].is_not_null()
    history = dated & (runs["run_kind"] == "review")
    return history if history.any() else dated & (runs["run_kind"] != "task")


def _notes(runs: pl.DataFrame, label: str) -> dict[str, str]:
    """What the user wrote about each value of a label, in the table of changes."""
    if (column := f"{label}_note") not in runs.columns:
        return {}
    return dict(runs.select(label, column).drop_nulls().unique(label, keep="first").cast(pl.String).rows())


def note(runs: pl.DataFrame, label: str, value: str) -> str | None:
    """What the user wrote about one change."""
    return _notes(runs, label).get(value)


def _marker(
    notes: dict[str, str],
    label: str,
    at: datetime,
    value: str,
    kind: str | None = None,
    previous: str | None = None,
) -> dict[str, Any]:
    name = _WORDS.get(kind or "", "{}").format(short(label, value), short(label, previous))
    text = ": ".join(filter(None, [name, notes.get(value)]))
    return {"at": int(at.timestamp()), "value": value, "text": text, "change": kind is not None}


def _with_replaced_values(marks: list[tuple[Any, ...]], known: pl.DataFrame) -> list[tuple[Any, ...]]:
    """A value that was too brief for a marker of its own gets a band if a change is said to replace it."""
    times, values = known
    bands = marks[:1]
    for at, *change in marks[1:]:
        since, shown = bands[-1][:2]
        if change[-1] != shown and change[1] != "alongside":
            start, end = times.search_sorted(since, "right"), times.search_sorted(at, "left")
            if (place := values[start:end].index_of(change[-1])) is not None:
                bands.append(known.row(start + place))
        bands.append((at, *change))
    return bands


def strips(runs: pl.DataFrame, history: Evidence) -> list[dict[str, Any]]:
    """For each reviewer and label, the first value that is known and every change after it.

    ``history`` holds the runs before these too, so that a change on their first day is marked.
    """
    noted = [f"{label}_note" for label in LABELS if f"{label}_note" in runs.columns]
    drawn = in_time_order(
        runs.select("run_id", "started_at", "reviewer", *LABELS, *noted).filter(on_timeline(runs))
    )
    if not drawn.height:
        return []
    shown = on_timeline(history.runs)
    changes = markers_on(timelines_of(history)) if shown.all() else markers(history.runs.filter(shown))
    changes = changes.filter(pl.col("at") >= drawn["started_at"][0])
    reviewers = drawn.partition_by("reviewer", maintain_order=True)
    found = []
    for own in reviewers:
        reviewer = own["reviewer"][0]
        for label in LABELS:
            known = own.select("started_at", label).drop_nulls()
            changed = changes.filter(pl.col("reviewer").eq_missing(reviewer), pl.col("label") == label)
            if not known.height or (len(reviewers) > 1 and not changed.height):
                continue
            marks = changed.select("at", "value", "kind", "previous").rows()
            if not marks or known["started_at"][0] < marks[0][0]:
                marks.insert(0, known.row(0))
            marks, notes = _with_replaced_values(marks, known), _notes(own, label)
            found.append(
                {
                    "label": label,
                    "reviewer": reviewer,
                    "heading": f"{reviewer or 'unknown'} {label}"
                    if len(reviewers) > 1
                    else label.capitalize(),
                    "values": known[label].unique(maintain_order=True).to_list(),
                    "markers": [_marker(notes, label, *mark) for mark in marks],
                }
            )
    return found[:MOST_STRIPS]
