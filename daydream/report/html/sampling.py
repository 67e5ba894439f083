"""For more runs than a page can hold: which of them it shows, and the totals that keep its figures exact."""

from collections.abc import Sequence

import polars as pl

from daydream.report.document import Document, Table, walk

FILTERS = ("tenant", "mode", "model", "prompt", "release", "reviewer")
MOST_RUNS = 20_000
"""With more runs than this, the page holds a random sample of this many."""
MOST_TOTALS = 20_000
"""Combinations of labels for which the page holds totals."""


def named_runs(document: Document) -> list[str]:
    """The runs that the document's tables name, and that a reader will therefore want to open."""
    tables = [block for block in walk(document.sections) if isinstance(block, Table)]
    columns = [
        table.frame[column.run].head(table.limit)
        for table in tables
        for column in table.columns
        if column.run
    ]
    return [str(run_id) for column in columns for run_id in column.drop_nulls()]


def sample(runs: pl.DataFrame, named: Sequence[str]) -> pl.DataFrame:
    """``MOST_RUNS`` of the runs, with the ``named`` ones and the two ends of the timeline added.

    They are chosen by a hash of their ids, so that making the report again shows the same ones.
    """
    lot = runs["run_id"].hash()
    started = pl.when("on_timeline").then("started_at")
    ends = pl.int_range(pl.len()).is_in(pl.concat_list(started.arg_min(), started.arg_max()))
    return runs.filter((lot <= lot.bottom_k(MOST_RUNS).max()) | pl.col("run_id").is_in(named) | ends)


def totals(runs: pl.DataFrame, groups: Sequence[str], lanes: Sequence[str]) -> pl.DataFrame:
    """A row for each combination of labels, with its number of ``runs`` and each lane's mean and count.

    The page adds up the rows that pass its filters. While there are too many rows, the label with the most
    values is left out, and the page offers no filter for it.
    """
    labels = list(FILTERS)
    figures = [pl.len().alias("runs"), pl.col(lanes).mean(), pl.col(lanes).count().name.suffix("_count")]
    while True:
        keys = [*labels, *groups, "on_timeline", "isolated"]
        found = runs.group_by(keys).agg(figures)
        if found.height <= MOST_TOTALS or not labels:
            return found.sort(keys)
        labels.remove(max(labels, key=lambda label: found[label].n_unique()))


def cases_by_group(runs: pl.DataFrame, group: str) -> dict[int, int]:
    """The cases in each group. A case can have runs with several labels, so ``totals`` cannot add them up."""
    case = pl.col("case_id")
    counts = runs.group_by(group).agg(case.drop_nulls().n_unique() + case.null_count())
    return dict(counts.drop_nulls().rows())
