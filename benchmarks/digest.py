"""How often the digest calls a week's figure unusual, on real histories in which no reviewer changed.

    python benchmarks/digest.py [FOLDER]

FOLDER holds tables of real commits (by default ``placebo`` in ``DAYDREAM_REFERENCE_DATA``). Each week is set
against the eight before it. The baseline calls a figure unusual when it lies outside those weeks' range.
"""

import os
import sys
from pathlib import Path

import polars as pl

import daydream

FIGURES = ("lines_changed", "detail", "word_length", "tested")
EARLIER = 8


def judged_weeks(file: Path) -> pl.DataFrame:
    weeks = (
        pl.read_csv(file, try_parse_dates=True)
        .group_by(start=pl.col("started_at").dt.truncate("1w"))
        .agg(pl.col(FIGURES).mean(), pull_requests=pl.len())
        .sort("start")
    )
    windows = (
        weeks.slice(first, EARLIER + 1).with_columns(reviewer=first)
        for first in range(weeks.height - EARLIER)
    )
    return daydream.ordinary_movement(pl.concat(windows).with_columns(pl.col("reviewer").cast(pl.String)))


if __name__ == "__main__":
    folder = Path(sys.argv[1]) if sys.argv[1:] else Path(os.environ["DAYDREAM_REFERENCE_DATA"], "placebo")
    for file in sorted(folder.glob("*.csv")):
        alarms = judged_weeks(file).select(
            "reviewer",
            digest=pl.col("movement").str.starts_with("unusually"),
            outside_range=~pl.col("value").is_between("lowest", "highest"),
        )
        weeks = alarms.group_by("reviewer").agg(pl.all().any())
        for name in ("digest", "outside_range"):
            print(
                f"{file.stem}, {name}: {alarms[name].mean():.1%} of {alarms.height:,} figures, "
                f"in {weeks[name].mean():.1%} of {weeks.height} weeks"
            )
