"""Labels of runs as a user names them: values typed as text, and configurations told apart."""

import re
from typing import Any

import polars as pl

from daydream.errors import DaydreamError, unknown_name
from daydream.evidence.schema import TEXT

UNKNOWN = "unknown"
_SETTINGS = ("label", "model", "prompt", "release")
_FINGERPRINT = re.compile(r"(?:sha\d+:)?[0-9a-f]{6,}")
_NOUNS = {"tenant": "repository", "case_id": "case", "head_sha": "commit"}


def noun(label: str) -> str:
    """What a column of runs is called in a sentence."""
    return _NOUNS.get(label, label)


def short(label: str, value: Any) -> str:
    """A value as shown. A long fingerprint is cut, as git cuts a commit's."""
    text = UNKNOWN if value is None else str(value)
    is_digest = (
        label in ("prompt", "head_sha") and len(text) > 10 and text.isalnum() and _FINGERPRINT.fullmatch(text)
    )
    return text[:8] if is_digest else text


def as_text(runs: pl.DataFrame, label: str) -> pl.Series:
    """A column of runs as text."""
    if label not in runs.columns:
        raise unknown_name("label", label, [name for name in runs.columns if runs[name].is_not_null().any()])
    if runs.schema[label].is_nested():
        raise DaydreamError(f"The column {label!r} holds lists, not labels; compare by another column.")
    return runs[label].cast(TEXT)


def find_value(runs: pl.DataFrame, label: str, wanted: Any) -> str | None:
    """The label's value that a user means: itself, an equal number or flag, or the one that it begins."""
    column = as_text(runs, label)
    values: list[str] = sorted(column.drop_nulls().unique())
    typed = str(wanted).strip()
    if wanted is not None and (exact := next((v for v in (str(wanted), typed) if v in values), None)):
        return exact
    if (wanted is None or typed == UNKNOWN) and column.has_nulls():
        return None
    if not values:
        raise DaydreamError(
            f"No selected run has a {noun(label)}; compare by another label, or use --changes."
        )
    if runs.schema[label].is_numeric():
        number = pl.Series([typed]).cast(pl.Float64, strict=False)[0]
        near = [value for value in values if float(value) == number]
    else:
        # Scripts written for the first release name a labelled run on the host "LABEL (not isolated)".
        spellings = typed.lower(), typed.lower().removesuffix(" (not isolated)")
        near = [value for value in values if value.lower() in spellings]
        # Only a fingerprint may be cut short: release 1.1 is not a way to write 1.10.
        if not near and typed:
            near = [value for value in values if value.startswith(typed) and _FINGERPRINT.fullmatch(value)]
    if len(near) > 1:
        raise DaydreamError(
            f"{typed!r} fits more than one {noun(label)} ({', '.join(near[:5])}); type more of it."
        )
    if not near:
        raise unknown_name(f"selected run with {noun(label)}", typed, values)
    return near[0]


def configurations(runs: pl.DataFrame) -> pl.Series:
    """A name for each run's set-up: its reviewer, and whichever settings tell that reviewer's runs apart."""
    settings = [name for name in _SETTINGS if name in runs.columns]
    # The label that a user gave to a benchmark run is its whole name.
    given = pl.lit(None, TEXT)
    if {"benchmark_run", "label"} <= set(runs.columns):
        given = pl.when(pl.col("benchmark_run").is_not_null()).then(pl.col("label").cast(TEXT))
    frame = runs.select(
        pl.coalesce(given, "reviewer", "model", "source", pl.lit(UNKNOWN)).alias("name"),
        "source",
        *[pl.col(name).cast(TEXT) for name in settings],
    )
    # Many runs share a set-up, so each is named once.
    setups = frame.unique()
    named = setups.with_columns(configuration=_names(setups, settings))
    return frame.join(named, on=frame.columns, nulls_equal=True, maintain_order="left")[
        "configuration"
    ].alias("reviewer")


def _names(setups: pl.DataFrame, settings: list[str]) -> pl.Series:
    frame = setups.with_columns(detail=pl.lit(""))
    for setting in settings:
        value, group = pl.col(setting), ["name", "detail"]
        if frame[setting].drop_nulls().n_unique() < 2:
            continue
        # A failed attempt may not have recorded its settings. It must still count against its own set-up.
        known = value.drop_nulls()
        sole = pl.when(known.n_unique() == 1).then(known.first()).over(*group, "source")
        shown = {text: short(setting, text) for text in frame[setting].drop_nulls().unique()}
        if len(set(shown.values())) < len(shown):
            shown = {}
        if setting in ("prompt", "release"):
            shown = {
                text: f"{setting} {shown.get(text, text)}" for text in frame[setting].drop_nulls().unique()
            }
        word = value.fill_null(sole).replace(shown).fill_null(f"{UNKNOWN} {setting}")
        varies = known.n_unique().over(group) > 1
        frame = frame.with_columns(
            detail=pl.when(varies).then(pl.col("detail") + ", " + word).otherwise("detail")
        )
    detailed = pl.format("{} ({})", "name", pl.col("detail").str.slice(2))
    return frame.select(reviewer=pl.when(pl.col("detail") == "").then("name").otherwise(detailed)).to_series()


def case_key() -> pl.Expr:
    """What makes runs depend on one another: their case. A run without one stands alone."""
    return pl.coalesce("case_id", pl.lit("\0") + pl.col("run_id"))
