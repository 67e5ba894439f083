"""Label runs from a table that dates prompt, model and release changes."""

import os
from pathlib import Path

import polars as pl

from daydream.errors import DaydreamError, unknown_name
from daydream.evidence.model import Evidence, with_rows, with_tables
from daydream.evidence.plain import columns
from daydream.evidence.plain.sheets import ROW, Sheet, read_sheet
from daydream.evidence.rows import redacted
from daydream.evidence.schema import TEXT, TIME

LABELS = ("prompt", "model", "release")
_SCOPES = ("tenant", "reviewer")
_TYPES = {"date": TIME} | dict.fromkeys((*LABELS, *_SCOPES, "note"), TEXT)
_ALIASES = {"notes": "note", "repository": "tenant", "repo": "tenant", "bot": "reviewer"}


def _earlier_label(first: str) -> str:
    """The label of the runs before the first change, so that it has something to be compared with."""
    return f"before {first}"


def _read(changes: str | os.PathLike[str] | pl.DataFrame) -> tuple[Sheet, pl.DataFrame]:
    """A wrong date would move every verdict, so anything unclear is refused."""
    if isinstance(changes, pl.DataFrame):
        sheet = Sheet(Path("changes"), changes.with_row_index(ROW, 1))
    else:
        sheet = read_sheet(Path(changes).expanduser(), _TYPES, short_rows=True)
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
    if sheet.complaints:
        raise DaydreamError(
            sheet.complaints[0].replace(", so it is left out", "").replace(" is left unknown, as", ":")
        )
    return sheet, redacted(table)


def _covers(change: dict[str, str], *scopes: str) -> pl.Expr:
    tests = (pl.col(scope).str.to_lowercase() == change[scope].lower() for scope in scopes if change[scope])
    return pl.all_horizontal(pl.col("started_at").is_not_null(), *tests).fill_null(False)


def with_changes(evidence: Evidence, changes: str | os.PathLike[str] | pl.DataFrame | None) -> Evidence:
    """From its date on, each change labels the runs that lack its label. Notes go in ``<label>_note``."""
    if changes is None:
        return evidence
    sheet, table = _read(changes)
    runs = evidence.runs
    # On one date, a change for one tenant or reviewer wins over a change for all.
    ordered = table.sort("date", pl.sum_horizontal(pl.col(_SCOPES).is_not_null()), ROW).to_dicts()
    for change in ordered:
        for scope in _SCOPES:
            if change[scope] and not runs.select(_covers(change, scope).any()).item():
                advice = unknown_name(scope, change[scope], runs[scope].drop_nulls().unique().sort())
                sheet.complain([change[ROW]], f"this change labels no run. {advice}")
    for label in LABELS:
        if not (dated := [change for change in ordered if change[label]]):
            continue
        note = f"{label}_note"
        started, lacking = pl.col("started_at"), pl.col(label).is_null()
        before = pl.coalesce(
            pl.when(_covers(row, *_SCOPES)).then(pl.lit(_earlier_label(row[label]))) for row in dated
        )
        latest = [(_covers(row, *_SCOPES) & (started >= row["date"]), row) for row in reversed(dated)]
        value = pl.coalesce(*(pl.when(applies).then(pl.lit(row[label])) for applies, row in latest), before)
        undated = runs.filter(lacking, started.is_null()).height
        runs = runs.with_columns(pl.col(label).fill_null(value))
        # A note also names the marker of runs that recorded this label themselves.
        if notes := [
            pl.when(applies & (pl.col(label) == row[label])).then(pl.lit(row["note"]))
            for applies, row in latest
            if row["note"]
        ]:
            runs = runs.with_columns(
                pl.coalesce(*notes, *([note] if note in runs.columns else [])).alias(note)
            )
        if undated:
            sheet.complaints.append(
                f"{sheet.path} gives no {label} to runs without a start time ({undated:,})."
            )
    problems = pl.DataFrame({"message": sheet.complaints}, {"message": TEXT}).with_columns(
        path=pl.lit(str(sheet.path))
    )
    return with_rows(with_tables(evidence, runs=runs), problems=problems)


def change_names(changes: str | os.PathLike[str] | pl.DataFrame | None) -> set[str]:
    """The names that the user gave to changes, which a shared report keeps."""
    if changes is None:
        return set()
    table = _read(changes)[1]
    names = {name for label in LABELS for name in table[label].drop_nulls()}
    return names | {_earlier_label(name) for name in names} | set(table["note"].drop_nulls())
