"""Which runs are drawn over time, and the labelled markers above them."""

from typing import Any

import polars as pl

from daydream.analysis.eras import LABELS, markers
from daydream.analysis.labels import short

MOST_STRIPS = 9
_SUFFIXES = {"returned": " again", "alongside": " alongside"}


def on_timeline(runs: pl.DataFrame) -> pl.Series:
    """The review history. Benchmark attempts are drawn only where there is none: they are another thing."""
    dated = runs["started_at"].is_not_null()
    history = dated & (runs["run_kind"] == "review")
    return history if history.any() else dated & (runs["run_kind"] != "task")


def strips(runs: pl.DataFrame, history: pl.DataFrame) -> list[dict[str, Any]]:
    """For each reviewer and label, the value in force when the runs begin and every change after that.

    ``history`` holds the runs before them too, so that a change on their first day is marked.
    """
    drawn = runs.filter(on_timeline(runs)).sort("started_at")
    if not drawn.height:
        return []
    changes = markers(history.filter(on_timeline(history))).filter(pl.col("at") >= drawn["started_at"][0])
    reviewers = drawn.partition_by("reviewer", maintain_order=True)
    several = changes["reviewer"].n_unique() > 1
    found = []
    for own in reviewers:
        reviewer = own["reviewer"][0]
        for label in LABELS:
            known = own.select("started_at", label).drop_nulls()
            changed = changes.filter(pl.col("reviewer").eq_missing(reviewer), pl.col("label") == label)
            if not known.height or (len(reviewers) > 1 and not changed.height):
                continue
            marks = [
                {
                    "at": at.timestamp(),
                    "value": value,
                    "text": short(label, value) + _SUFFIXES.get(kind, ""),
                    "change": True,
                }
                for at, value, kind in changed.select("at", "value", "kind").rows()
            ]
            began, first = known.row(0)
            if not marks or began.timestamp() < marks[0]["at"]:
                marks.insert(
                    0, {"at": began.timestamp(), "value": first, "text": short(label, first), "change": False}
                )

            found.append(
                {
                    "label": label,
                    "reviewer": reviewer,
                    "heading": f"{reviewer or 'unknown'} {label}" if several else label.capitalize(),
                    "values": known[label].unique(maintain_order=True).to_list(),
                    "markers": marks,
                }
            )
    return found[:MOST_STRIPS]
