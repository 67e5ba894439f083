"""Which problems in the sources could change a given verdict, and what took no part in it."""

from collections.abc import Sequence

import polars as pl

from daydream.analysis.labels import as_text
from daydream.analysis.metrics import METRICS, Metric
from daydream.evidence import model
from daydream.evidence.model import Evidence
from daydream.evidence.schema import ACCOUNT, SCHEMAS, TEXT
from daydream.support.wording import counted, listed, located

OWN_COLUMN = "own column"
"""In shared evidence, stands for a column of the user's that is no longer there."""
_SELECTING = {"case_id", "head_sha", "tenant", "attempt", "status", "run_kind", "mode", "finding_count"}
_SET_UP = {"reviewer", "model", "prompt", "release"}
_ADJUSTING = {"started_at", "closed_at", "author", "lines_changed", "files_changed"}
"""These matter unless both sides ran the same cases."""
_OF_GOLD = {*SCHEMAS["gold"], *SCHEMAS["cases"], *SCHEMAS["matches"], "tp", "fp", "fn", "job", "state"}
_OF_COST = {"cost_usd", "input_tokens", "cached_tokens", "cache_write_tokens", "output_tokens"}
_MOST_NAMED = 6


def _inputs(metric: Metric) -> set[str]:
    """The columns that a metric is worked out from."""
    names = {metric.name, "metric", "value", "judge"}
    if metric.basis == "gold":
        return names | _OF_GOLD
    if metric.basis == "outcomes":
        return names | {"outcome"}
    return names | _OF_COST if metric.name in _OF_COST else names


def _own_labels(runs: pl.DataFrame) -> set[str]:
    """Without a column that is text only because one of its numbers could not be read."""
    texts = (cells for cells in runs if cells.name not in SCHEMAS["runs"] and cells.dtype == TEXT)
    first = (cells.drop_nulls().head(200) for cells in texts)
    return {cells.name for cells in first if cells.cast(pl.Float64, strict=False).count() <= len(cells) / 2}


def doubts(
    evidence: Evidence,
    compared: pl.Series,
    by: str,
    metrics: Sequence[Metric] | None = None,
    *,
    paired: bool = False,
) -> tuple[str, ...]:
    """The problems that could change a verdict on the ``compared`` runs, as sentences.

    Without ``metrics``, whatever can be measured is compared, so a problem with any measure counts.
    """
    problems = evidence.problems.filter("affects_verdict")
    if not problems.height:
        return ()
    run, name = pl.col("run_id"), pl.col("column_name")
    known = pl.concat([evidence.runs["run_id"], evidence.excluded["run_id"]])
    of_another_run = run.is_in(known.implode()) & ~run.is_in(compared.implode())
    if metrics is None:
        unrelated = name.is_in([OWN_COLUMN, *_own_labels(evidence.runs), *(_ADJUSTING if paired else ())])
    else:
        used = _SELECTING.union(_SET_UP, () if paired else _ADJUSTING, *map(_inputs, metrics))
        unrelated = ~name.is_in(list(used))
    relevant = problems.filter(~of_another_run.fill_null(False), ~(unrelated & (name != by)).fill_null(False))
    return tuple(located(path, message) for path, message in relevant.select("path", "message").rows())


def leaderboard_doubts(evidence: Evidence) -> tuple[str, ...]:
    return doubts(evidence, evidence.runs["run_id"], "reviewer", [METRICS["f1"]], paired=True)


def warning(found: Sequence[str]) -> str:
    """What stands beside a verdict that these doubts are about."""
    more = " `daydream check` lists them all." if len(found) > 1 else ""
    return f"{counted(len(found), 'problem')} in the sources could change this. {found[0]}{more}"


def left_aside(evidence: Evidence, by: str, values: Sequence[str | None]) -> tuple[str, ...]:
    """Notes on a user's tables: the runs on neither side, and the columns that mean nothing to Daydream."""
    account = model.table(evidence, ACCOUNT)
    if not account.filter(reading="read").height:
        return ()
    notes = []
    labels = as_text(evidence.runs, by)
    others = labels.filter(~(labels.eq_missing(values[0]) | labels.eq_missing(values[1])))
    if len(others):
        named = [repr(value) if value else "unknown" for value in others.unique().sort(nulls_last=True)]
        notes.append(f"On neither side: {counted(len(others), 'run')} whose {by} is {listed(named, 4)}.")
    own = account.filter(pl.col("column_name") != by, pl.col("used") > 0)
    for reading, what in (
        (["own label", "unused"], "Columns that take no part"),
        (["own metric"], "Metrics of your own, where higher is better unless --lower-is-better names them"),
    ):
        columns = own.filter(pl.col("reading").is_in(reading)).select("heading", "lookalike")
        names = [
            f"{heading} (if it is our {ours}, say so with --map)" if ours else heading
            for heading, ours in columns.unique().sort("lookalike", "heading", nulls_last=True).rows()
        ]
        if names:
            notes.append(f"{what}: {listed(names, _MOST_NAMED)}.")
    return tuple(notes)
