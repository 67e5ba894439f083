"""When prompts, models and releases changed, and what the periods between the changes were like."""

from collections.abc import Mapping, Sequence
from datetime import timedelta
from functools import lru_cache
from typing import NamedTuple

import polars as pl

from daydream.analysis.labels import case_key
from daydream.analysis.metric_values import Measurer
from daydream.evidence.model import Evidence, in_time_order
from daydream.evidence.schema import COUNT

LABELS = ("prompt", "model", "release")
SMALL_ERA = 10
"""An era with fewer cases is flagged: its means say little."""
_ABSENCE = 20
"""A value has gone away, rather than alternating, once this many runs in a row were made without it."""
_STREAM = ["reviewer", "run_kind"]


def _key(*columns: str) -> pl.Expr:
    """One number for a combination of labels, which is far quicker to group by than their texts."""
    return pl.struct(columns).hash()


def stints(runs: pl.DataFrame, label: str) -> pl.DataFrame:
    """The dated reviews that have this label, in order, each with the number of its value's ``stint``.

    A stint is a value's unbroken time in use. Values that alternate or run side by side each have one long
    stint; a value that is rolled back to starts a new one. ``row`` is the run's place in ``runs``.
    """
    dated = (
        runs.select(*_STREAM, "run_id", "started_at", "tenant", "mode", value=label)
        .with_row_index("row")
        .drop_nulls(["started_at", "value"])
        .filter(pl.col("run_kind") != "task")
        .pipe(in_time_order)
        .with_columns(
            stream=_key(*_STREAM),
            work=_key(*_STREAM, "mode"),
            lane=_key(*_STREAM, "tenant", "mode"),
            own=_key(*_STREAM, "value"),
        )
    )
    # Absence is counted among the runs of the value's own repositories and modes. Otherwise a quiet
    # repository with a prompt of its own would seem to roll back each time it had a review.
    lane, own = "lane", "own"
    dated = dated.with_columns(place=pl.int_range(pl.len()).over("stream")).with_columns(
        gap=pl.col("place").diff().over(own) - 1,
        away=pl.col("started_at").diff().over(own),
        displaced=(pl.col("value") != pl.col("value").shift().over(lane)).fill_null(True),
    )
    usual_gap = pl.col("gap").quantile(0.75).over(own)
    returned = (
        pl.col("displaced")
        & (pl.col("gap") >= pl.max_horizontal(_ABSENCE, 10 * usual_gap))
        & (pl.col("away") >= timedelta(hours=12))
    )
    dated = dated.with_columns(opens=returned | pl.col("gap").is_null())
    start = pl.when("opens").then(pl.col("opens").cum_sum()).alias("stint")
    return (
        dated.with_columns(start)
        .with_columns(pl.col("stint").forward_fill().over(own))
        .drop("gap", "away", "displaced", "opens")
    )


def successions(dated: pl.DataFrame) -> pl.DataFrame:
    """A row for each stint that took work from an earlier one, with that one's number as ``before``."""
    spans = dated.group_by("stint").agg(
        pl.col("reviewer", "value").first(),
        at=pl.col("started_at").first(),
        until=pl.col("started_at").last(),
        runs=pl.len().cast(COUNT),
    )
    # Its predecessor is whatever was last used for the same work: in the same repository and mode, or
    # else in the same mode. A value that only ever serves a mode of its own replaced nothing.
    stint = pl.col("stint")
    steps = pl.concat(
        dated.select("stint", before=stint.shift().over(lane), closeness=pl.lit(closeness))
        for closeness, lane in enumerate(["work", "lane"])
    ).filter(pl.col("before") < stint)
    earlier = spans.select(
        before="stint",
        previous="value",
        previous_runs="runs",
        previous_until="until",
        previous_span=pl.col("until") - pl.col("at"),
    )
    chosen = (
        steps.group_by("stint", "before", "closeness")
        .len()
        .join(earlier, on="before")
        .sort("closeness", "len", "previous_runs", "before")
        .unique("stint", keep="last")
    )
    rows = spans.sort("stint").with_columns(again=~pl.struct("reviewer", "value").is_first_distinct())
    rows = rows.join(chosen, on="stint").filter(pl.col("value") != pl.col("previous"))
    overlap = pl.min_horizontal("until", "previous_until") - pl.col("at")
    side_by_side = overlap * 2 > pl.min_horizontal(pl.col("until") - pl.col("at"), "previous_span")
    kind = pl.when(side_by_side).then(pl.lit("alongside")).when("again").then(pl.lit("returned"))
    return rows.select(
        *["reviewer", "value", "previous", "at", "until", "runs"],
        kind.otherwise(pl.lit("replaced")).alias("kind"),
        *["stint", "before"],
    ).sort("stint")


class Timeline(NamedTuple):
    """One label through a history."""

    stints: pl.DataFrame
    """The ``stint`` of each ``row`` of the runs."""
    successions: pl.DataFrame


def timelines(runs: pl.DataFrame) -> dict[str, Timeline]:
    found = {}
    for label in LABELS:
        dated = stints(runs if runs[label].drop_nulls().n_unique() > 1 else runs.clear(), label)
        found[label] = Timeline(dated.select("row", "stint"), successions(dated))
    return found


@lru_cache(maxsize=1)
def timelines_of(history: Evidence) -> dict[str, Timeline]:
    """A report's markers and its verdicts are about the same changes, which are found once."""
    return timelines(history.runs)


def markers(runs: pl.DataFrame) -> pl.DataFrame:
    """A row for each change of prompt, model or release, oldest first. Runs without the label make none."""
    return markers_on(timelines(runs))


def markers_on(lines: Mapping[str, Timeline]) -> pl.DataFrame:
    found = [
        line.successions.drop("stint", "before").insert_column(1, pl.lit(label).alias("label"))
        for label, line in lines.items()
    ]
    return pl.concat(found).sort("at", maintain_order=True)


def eras(evidence: Evidence, metrics: Sequence[str] = (), judge: str | None = None) -> pl.DataFrame:
    """Describe each combination of reviewer, prompt, model and release that was in use.

    The means are plain ones. ``changes`` says whether a difference between two eras is real.

    Args:
        evidence: The runs.
        metrics: The metrics to average, such as ``cost_usd`` or ``acted_on_rate``.
        judge: The judge whose scores and matches are used. By default the one that scored the most runs.

    Returns:
        A row for each era, oldest first: its labels, ``first`` and ``last`` run, ``runs``, ``cases``, whether
        it is too ``small`` to say much, and each metric's mean with its count in ``METRIC_count``.
        ``labelled`` counts the runs that a person gave a verdict on, and ``accepted`` those they accepted.

    Example:
        >>> history = daydream.load("data/sample").select(tenant="shop")
        >>> daydream.eras(history, ["cost_usd"])["prompt"].first()
        'a1b2'
    """
    metrics = [metrics] if isinstance(metrics, str) else metrics
    keys = ["reviewer", *LABELS]
    frame = evidence.runs.select(*keys, "started_at", "outcome", case=case_key())
    means = []
    for index, measure in enumerate(Measurer(evidence, judge).measure(metrics) if metrics else []):
        top, bottom = pl.col(f"top{index}"), pl.col(f"bottom{index}")
        frame = frame.with_columns(
            pl.Series(f"top{index}", measure.numerator, nan_to_null=True),
            pl.Series(f"bottom{index}", measure.denominator, nan_to_null=True),
        )
        total, name = bottom.filter(top.is_not_null()).sum(), measure.metric.name
        means += [
            pl.when(total > 0).then(top.sum() / total).alias(name),
            total.cast(COUNT).alias(f"{name}_count"),
        ]
    return (
        frame.group_by(keys)
        .agg(
            pl.col("started_at").min().alias("first"),
            pl.col("started_at").max().alias("last"),
            pl.len().cast(COUNT).alias("runs"),
            pl.col("case").n_unique().cast(COUNT).alias("cases"),
            (pl.col("case").n_unique() < SMALL_ERA).alias("small"),
            (pl.col("outcome") == "accepted").sum().cast(COUNT).alias("accepted"),
            pl.col("outcome")
            .is_in(["accepted", "contested", "rejected"])
            .sum()
            .cast(COUNT)
            .alias("labelled"),
            *means,
        )
        .sort("first", *keys, nulls_last=True)
    )
