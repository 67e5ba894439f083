"""Which runs a selection keeps, and why it leaves out the rest."""

from collections.abc import Iterable, Mapping
from typing import Any

import polars as pl

from daydream.errors import unknown_name
from daydream.evidence.schema import TEXT
from daydream.evidence.vocabulary import REVIEW_MODES, SIDE_MODES
from daydream.support.dates import Period

OUTSIDE_PERIOD = "outside the period"


def _wanted_modes(modes: str | Iterable[str]) -> list[str]:
    names = [
        name.strip() for entry in ([modes] if isinstance(modes, str) else modes) for name in entry.split(",")
    ]
    spellings = {"chatter": ["reply", "memory"], "follow-up-thread": ["follow-up-discussion"]}
    return [mode for name in names if name for mode in spellings.get(name, [name])]


def _label_test(runs: pl.DataFrame, name: str, value: Any) -> pl.Expr:
    if name not in runs.columns:
        raise unknown_name("label", name, runs.columns)
    values = list(value) if isinstance(value, list | tuple | set | frozenset | pl.Series) else [value]
    known = pl.Series([item for item in values if item is not None], strict=False)
    test = pl.col(name).is_in(known.cast(runs.schema[name], strict=False).implode()).fill_null(False)
    return test | pl.col(name).is_null() if None in values else test


def split(
    runs: pl.DataFrame, period: Period, modes: str | Iterable[str] | None, labels: Mapping[str, Any]
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The runs that are kept, and a ``run_id`` and ``reason`` for each of the others."""
    started, status, mode = pl.col("started_at"), pl.col("status"), pl.col("mode")
    review = pl.col("run_kind") == "review"
    rules: list[tuple[pl.Expr, pl.Expr]] = []
    if period:
        rules.append((started.is_null(), pl.lit("no start time, so not known to be in the period")))
    if period.since:
        rules.append((started < period.since, pl.lit(OUTSIDE_PERIOD)))
    if period.until:
        rules.append((started > period.until, pl.lit(OUTSIDE_PERIOD)))
    if "mode" in labels and modes is None and isinstance(labels["mode"], str | list | tuple):
        modes, labels = labels["mode"], {name: value for name, value in labels.items() if name != "mode"}
    rules += [(~_label_test(runs, name, value), pl.lit(f"another {name}")) for name, value in labels.items()]
    rules.append((review & (status == "failed"), pl.lit("the review failed")))
    rules.append((review & (status == "partial"), pl.lit("the review did not finish")))
    rules.append((pl.col("skip_reason").is_not_null(), pl.col("skip_reason")))

    if modes and (wanted := _wanted_modes(modes)):
        # A run that did several jobs takes the mode of the first one that is wanted.
        held = pl.coalesce("session_modes", "mode", pl.lit("unknown")).str.split(",")
        first = held.list.eval(pl.element().filter(pl.element().is_in(wanted))).list.first()
        runs = runs.with_columns(_wanted=first)
        rules.append(
            (pl.col("_wanted").is_null(), pl.format("mode {} was not asked for", mode.fill_null("unknown")))
        )
        mode = pl.when(mode.is_not_null()).then("_wanted")
    else:
        in_sessions = pl.col("session_modes").is_not_null()
        aside = mode.is_in(SIDE_MODES) | (in_sessions & ~mode.is_in(REVIEW_MODES))
        rules.append((review & aside, pl.format("mode {} is not a review of the change", mode)))
        rules.append((review & in_sessions & mode.is_null(), pl.lit("no mode is recorded")))

    reason = pl.coalesce(pl.when(test).then(text) for test, text in rules).cast(TEXT)
    marked = runs.with_columns(_reason=reason, mode=mode).drop("_wanted", strict=False)
    left_out = pl.col("_reason").is_not_null()
    return marked.filter(~left_out).drop("_reason"), marked.filter(left_out).select(
        "run_id", reason="_reason"
    )
