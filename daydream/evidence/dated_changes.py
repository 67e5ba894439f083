"""Label runs from a table that dates prompt, model and release changes."""

import os
from collections.abc import Iterable
from itertools import product
from pathlib import Path
from typing import Any

import polars as pl

from daydream.errors import DaydreamError, unknown_name
from daydream.evidence.model import Evidence, with_rows, with_tables
from daydream.evidence.readers.tables import columns
from daydream.evidence.readers.tables.ids import column
from daydream.evidence.readers.tables.sheets import ROW, Complaint, Sheet, read_sheet
from daydream.evidence.rows import redacted
from daydream.evidence.schema import TEXT, TIME

LABELS = ("prompt", "model", "release")
_SCOPES = ("tenant", "reviewer")
_TYPES = {"date": TIME} | dict.fromkeys((*LABELS, *_SCOPES, "note"), TEXT)
_ALIASES = {"notes": "note", "repository": "tenant", "repo": "tenant", "bot": "reviewer"}
BEFORE = "before "
"""In a report, what the runs before the first change are called, followed by its name."""

Changes = str | os.PathLike[str] | pl.DataFrame | None
Change = dict[str, Any]


def _read(changes: str | os.PathLike[str] | pl.DataFrame) -> tuple[Sheet, list[Change]]:
    """The changes, oldest first. A wrong date would move every verdict, so anything unclear is refused."""
    if isinstance(changes, pl.DataFrame):
        sheet = Sheet(Path("changes"), changes.with_row_index(ROW, 1))
    elif isinstance(changes, str | os.PathLike):
        sheet = read_sheet(Path(changes).expanduser(), _TYPES, short_rows=True)
    else:
        raise DaydreamError(f"changes is a {type(changes).__name__}; give a file's path or a Polars frame.")
    columns.name_columns(sheet, _TYPES, {}, _ALIASES)
    names = [name for name in sheet.frame.columns if name != ROW]
    if "date" not in names or not set(LABELS) & set(names):
        raise DaydreamError(
            f"{sheet.path} needs a date column, and any of prompt, model and release; "
            f"it has {', '.join(names[:10]) or 'no columns'}."
        )
    for name in set(names) - _TYPES.keys():
        if "did you mean" in (advice := str(unknown_name("column", name, _TYPES.keys() - names))):
            raise DaydreamError(f"{sheet.path}: {advice}")
    sheet.frame = sheet.frame.select(ROW, *(name for name in names if name in _TYPES))
    table = columns.typed(sheet, _TYPES)
    table = table.with_columns(pl.lit(None, TEXT).alias(name) for name in _TYPES if name not in names)
    sheet.complain(table.filter(pl.col("date").is_null())[ROW], "the change has no date; give it one.")
    silent = table.filter(pl.all_horizontal(pl.col(LABELS).is_null()))
    sheet.complain(silent[ROW], "the row names no prompt, model or release; give it one.")
    for label in LABELS:
        clashing = table.drop_nulls(label).filter(pl.col(label).n_unique().over("date", *_SCOPES) > 1)
        sheet.complain(
            clashing[ROW][:1], f"another row sets another {label} at the same time; add times of day."
        )
    sheet.refuse_complaints()
    if not table.height:
        sheet.problems.append(
            Complaint(f"{sheet.path} lists no change, so it labels no run.", affects_verdict=False)
        )
    # On one date, a change for one tenant or reviewer wins over a change for all.
    ordered = table.sort("date", pl.sum_horizontal(pl.col(_SCOPES).is_not_null()), ROW)
    return sheet, redacted(ordered).to_dicts()


def _covers(change: Change, scopes: Iterable[str] = _SCOPES) -> pl.Expr:
    def plain(name: pl.Expr) -> pl.Expr:
        return name.str.normalize("NFKC").str.to_lowercase().str.strip_suffix("[bot]")

    tests = (plain(pl.col(scope)) == plain(pl.lit(change[scope])) for scope in scopes if change[scope])
    return pl.all_horizontal(pl.col("started_at").is_not_null(), *tests).fill_null(False)


def _labelled(runs: pl.DataFrame, label: str, changes: list[Change]) -> pl.DataFrame:
    latest = [
        (_covers(change) & (pl.col("started_at") >= change["date"]), change) for change in reversed(changes)
    ]
    values = (pl.when(applies).then(pl.lit(change[label])) for applies, change in latest)
    runs = runs.with_columns(pl.coalesce(label, *values))
    # A note also names the marker of runs that recorded this label themselves.
    notes = [
        pl.when(applies & (pl.col(label) == change[label])).then(pl.lit(change["note"]))
        for applies, change in latest
        if change["note"]
    ]
    name = f"{label}_note"
    return runs.with_columns(pl.coalesce(*notes, column(runs, name)).alias(name)) if notes else runs


def with_changes(evidence: Evidence, changes: Changes) -> Evidence:
    """From its date on, each change labels the runs that lack its label. Notes go in ``<label>_note``."""
    if changes is None:
        return evidence
    sheet, listed = _read(changes)
    runs = evidence.runs
    for change, scope in product(listed, _SCOPES):
        if change[scope] and not runs.select(_covers(change, [scope]).any()).item():
            advice = unknown_name(scope, change[scope], runs[scope].drop_nulls().unique().sort())
            sheet.complain([change[ROW]], f"this change labels no run. {advice}", affects_verdict=False)
    for label in LABELS:
        if dated := [change for change in listed if change[label]]:
            runs = _labelled(runs, label, dated)
            if undated := runs.filter(pl.col(label).is_null(), pl.col("started_at").is_null()).height:
                message = f"{sheet.path} gives no {label} to runs without a start time ({undated:,})."
                sheet.problems.append(Complaint(message, affects_verdict=False))
    problems = pl.DataFrame({"message": sheet.complaints}, {"message": TEXT})
    return with_rows(
        with_tables(evidence, runs=runs), problems=problems.with_columns(path=pl.lit(str(sheet.path)))
    )


def with_baselines(evidence: Evidence, changes: Changes) -> Evidence:
    """For a report: name the runs before the first change, so that it gets a marker and a verdict."""
    if changes is None:
        return evidence
    listed = _read(changes)[1]

    def named(label: str) -> pl.Expr:
        names = (
            pl.when(_covers(change)).then(pl.lit(BEFORE + change[label]))
            for change in listed
            if change[label]
        )
        return pl.coalesce(label, *names)

    return with_tables(evidence, runs=evidence.runs.with_columns(map(named, LABELS)))


def change_names(changes: Changes) -> set[str]:
    """The names that the user gave to changes, which a shared report keeps."""
    listed = [] if changes is None else _read(changes)[1]
    names = {change[key] for change in listed for key in (*LABELS, "note") if change[key]}
    return names | {BEFORE + name for name in names}
