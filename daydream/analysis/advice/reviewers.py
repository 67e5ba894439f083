"""The runs of the one reviewer that advice is about."""

import polars as pl

from daydream.analysis.labels import configurations
from daydream.errors import DaydreamError, unknown_name
from daydream.evidence.model import Evidence
from daydream.evidence.schema import TEXT
from daydream.support.wording import listed

SIZE = "size"
_SIZE_BANDS = (
    (20, "under 20 lines"),
    (100, "20 to 99 lines"),
    (500, "100 to 499 lines"),
    (float("inf"), "500 lines or more"),
)


def reviews(evidence: Evidence) -> pl.DataFrame:
    """The runs that are reviews, with the leaderboard's name for each as ``setup``."""
    runs = evidence.runs.filter(pl.col("run_kind") != "task")
    return runs.with_columns(setup=configurations(runs))


def runs_of(evidence: Evidence, reviewer: str | None) -> pl.DataFrame:
    """The runs of a reviewer, named as in ``runs.reviewer``, or of one set-up on the leaderboard."""
    runs = reviews(evidence)
    names = sorted(runs.select(pl.coalesce("reviewer", "setup")).to_series().unique())
    if reviewer is None:
        if len(names) > 1:
            raise DaydreamError(f"There are several reviewers; name one of {listed(names, most=20)}.")
        return runs.drop("setup")
    own = runs.filter((pl.col("reviewer") == str(reviewer)) | (pl.col("setup") == str(reviewer)))
    if own.is_empty():
        raise unknown_name("reviewer", str(reviewer), sorted({*names, *runs["setup"]}))
    return own.drop("setup")


def with_change_labels(runs: pl.DataFrame) -> pl.DataFrame:
    """Add each change's ``language`` and ``size``: the source's labels, or else a band of changed lines."""
    lines = pl.col("lines_changed")
    band = pl.coalesce(pl.when(lines < most).then(pl.lit(name)) for most, name in _SIZE_BANDS)
    given = {
        name: pl.col(name).cast(TEXT) if name in runs.columns else pl.lit(None, TEXT)
        for name in ("language", SIZE)
    }
    return runs.with_columns(given["language"].alias("language"), pl.coalesce(given[SIZE], band).alias(SIZE))
