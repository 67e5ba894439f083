"""Label runs from a table that dates prompt, model and release changes."""

import os
from dataclasses import replace
from pathlib import Path

import polars as pl

from daydream.errors import DaydreamError, unknown_name
from daydream.evidence.model import Evidence, dated_changes_of, with_rows, with_tables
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


def _read(changes: str | os.PathLike[str] | pl.DataFrame) -> tuple[Sheet, pl.DataFrame]:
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
    return sheet, redacted(ordered).with_row_index("place")


def _plain(name: str) -> pl.Expr:
    return pl.col(name).str.normalize("NFKC").str.to_lowercase().str.strip_suffix("[bot]")


def _applying(
    runs: pl.DataFrame, changes: pl.DataFrame, *, same: str | None = None, ahead: bool = False
) -> pl.Series:
    """For each run, the ``place`` of the latest of these changes that covers it, or null.

    With ``same``, only changes that set that label to the run's own value count. With ``ahead``, it is the
    earliest change that covers the run's repository and reviewer, whatever its date.
    """
    changes = changes.with_columns(map(_plain, _SCOPES))
    places = [pl.repeat(None, runs.height, dtype=pl.UInt32, eager=True)]
    # One join for each shape of scope (everyone, a tenant, a reviewer, or both), however many rows there are.
    for part in changes.with_columns(_shape=pl.struct(pl.col(_SCOPES).is_null())).partition_by("_shape"):
        keys = [scope for scope in _SCOPES if part[scope].count()]
        dated = runs.select("started_at", *map(_plain, keys), *([same] if same else []), _all=pl.lit(0))
        dated = dated.with_row_index("_run").drop_nulls()
        by, part = ["_all", *keys, *([same] if same else [])], part.with_columns(_all=pl.lit(0))
        if ahead:
            found = dated.join(part.group_by(by).agg(pl.col("place").min()), on=by)
        else:
            found = dated.sort("started_at").join_asof(
                part.select("date", "place", *by),
                left_on="started_at",
                right_on="date",
                by=by,
                check_sortedness=False,
            )
        places.append(places[0].clone().scatter(found["_run"], found["place"]))
    table = pl.DataFrame({str(number): place for number, place in enumerate(places)})
    return table.min_horizontal() if ahead else table.max_horizontal()


def _labelled(runs: pl.DataFrame, label: str, changes: pl.DataFrame) -> pl.DataFrame:
    values = changes[label].gather(_applying(runs, changes.drop_nulls(label)))
    runs = runs.with_columns(pl.coalesce(label, values))
    noted, name = changes.drop_nulls([label, "note"]), f"{label}_note"
    if not noted.height:
        return runs
    # A note also names the marker of runs that recorded this label themselves.
    notes = changes["note"].gather(_applying(runs, noted, same=label))
    return runs.with_columns(pl.coalesce(notes, column(runs, name)).alias(name))


def with_changes(evidence: Evidence, changes: Changes) -> Evidence:
    """From its date on, each change labels the runs that lack its label. Notes go in ``<label>_note``."""
    if changes is None:
        return evidence
    sheet, listed = _read(changes)
    runs = evidence.runs
    for scope in _SCOPES:
        named = listed.drop_nulls(scope)
        if not named.height:
            continue
        present = runs.drop_nulls("started_at").select(scope).unique().select(_plain(scope)).to_series()
        for row, name in named.filter(~_plain(scope).is_in(present.implode()))[ROW, scope].rows():
            advice = unknown_name(scope, name, runs[scope].drop_nulls().unique().sort())
            sheet.complain([row], f"this change labels no run. {advice}", affects_verdict=False)
    for label in LABELS:
        if listed[label].count():
            runs = _labelled(runs, label, listed)
            if undated := runs.filter(pl.col(label).is_null(), pl.col("started_at").is_null()).height:
                message = f"{sheet.path} gives no {label} to runs without a start time ({undated:,})."
                sheet.problems.append(Complaint(message, affects_verdict=False))
    problems = pl.DataFrame({"message": sheet.complaints}, {"message": TEXT})
    labelled = replace(with_tables(evidence, runs=runs), _dated_changes=listed)
    return with_rows(labelled, problems=problems.with_columns(path=pl.lit(str(sheet.path))))


def with_baselines(evidence: Evidence, changes: Changes = None) -> Evidence:
    """Name the runs before the first change, so that it gets a marker and a verdict.

    By default the changes are those that the evidence was loaded with.
    """
    listed = dated_changes_of(evidence) if changes is None else _read(changes)[1]
    if listed is None:
        return evidence
    runs = evidence.runs
    firsts = (listed[label].gather(_applying(runs, listed.drop_nulls(label), ahead=True)) for label in LABELS)
    named = [pl.coalesce(first.name, BEFORE + first) for first in firsts]
    return replace(with_tables(evidence, runs=runs.with_columns(named)), _dated_changes=None)


def change_names(changes: Changes) -> set[str]:
    """The names that the user gave to changes, which a shared report keeps."""
    if changes is None:
        return set()
    names = set(_read(changes)[1].unpivot([*LABELS, "note"])["value"].drop_nulls())
    return names | {BEFORE + name for name in names}
