"""Plain tables: one file of runs, a workbook, or a folder of files named after our tables."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import polars as pl

from daydream.errors import DaydreamError, unknown_name
from daydream.evidence.readers.base import Reader, Source, Unit, stamp
from daydream.evidence.readers.foreign import first_keys, foreign_format
from daydream.evidence.readers.tables import account, columns, export_manifest, files
from daydream.evidence.readers.tables.cells import ROW, column_key
from daydream.evidence.readers.tables.checks import checked
from daydream.evidence.readers.tables.derive import complete
from daydream.evidence.readers.tables.exported import read_written
from daydream.evidence.readers.tables.files import TableFile
from daydream.evidence.readers.tables.ids import column, with_run_ids
from daydream.evidence.readers.tables.known_columns import ALIASES, RUN_KEYS, TYPES
from daydream.evidence.readers.tables.links import with_distinct_ids
from daydream.evidence.readers.tables.records import from_records, typed_value
from daydream.evidence.readers.tables.sheets import JSON_SUFFIXES, Complaint, Sheet
from daydream.evidence.rows import Rows
from daydream.evidence.schema import COUNT, TEXT

# The columns that show a file with this name to be that table, and no table of runs.
_SIGNS = {
    "findings": {"body", "finding_id", "severity", "path", "file"},
    "scores": {"metric"},
    "matches": {"gold_id"},
    "context": {"kind"},
}
_RUN_NAMES = {column_key(name) for name in TYPES["runs"]}
_IN_ANY_FILE = {"title", "url", "status", "source", "started_at", "author", "closed_at", "error"}
"""Columns of runs that too many other JSON files have for them to show a table of runs."""


class _NotRuns(DaydreamError):
    """The file is a table of something else."""


def _is_log(path: Path) -> bool:
    """Whether JSON Lines hold an application's log or an agent's events, going by the first line."""
    keys = {column_key(key) for key in first_keys(path, one_line=True)}
    logged = {"level", "levelname"} & keys and {"msg", "message", "event"} & keys and "findings" not in keys
    return bool(logged or ({"type", "event"} & keys and not keys & _RUN_NAMES))


def _holds_records(path: Path) -> bool:
    """Whether a ``.json`` file is an array of objects, or has an object on each line."""
    with path.open("rb") as file:
        start = file.read(65_536).replace(b"\0", b"")
    return bool(re.match(rb"(?:```json|//.*\n|[^\w{\[])*+(?:\[\s*\{|\{.*\}\s*\n\{)", start))


def _is_table(path: Path) -> bool:
    suffix = path.suffix.lower()
    if not path.is_file() or not files.is_table_file(path) or path.name.startswith("~$"):
        return False
    if suffix not in JSON_SUFFIXES:
        return True
    return not foreign_format(path) and (_holds_records(path) if suffix == ".json" else not _is_log(path))


def _detect(path: Path) -> bool:
    if not path.is_dir():
        return path.stem.lower() != "changes" and _is_table(path)
    return (path / export_manifest.NAME).exists() or any(
        files.table_named(file.stem) == "runs" and _is_table(file) for file in files.entries(path)
    )


def _folder(source: Source) -> Path:
    return source.path if source.path.is_dir() else source.path.parent


def _units(source: Source) -> list[Unit]:
    entries = files.entries(source.path) if source.path.is_dir() else [source.path]
    read = [path for path in entries if files.is_table_file(path)]
    mark = stamp(*read, _folder(source) / export_manifest.NAME)
    return [Unit(str(source.path), f"{mark} {source.named} {[path.name for path in entries]}")]


@dataclass
class _Reading:
    """A user's tables as they are read, one after another."""

    source: Source
    rows: Rows
    tables: dict[str, pl.DataFrame] = field(default_factory=dict)
    sheets: dict[str, Sheet] = field(default_factory=dict)
    headings: list[str] = field(default_factory=list)
    """Of every sheet, as written."""
    mapped: set[str] = field(default_factory=set)
    """The keys of ``source.columns`` that found their column."""

    def read(self, table: str, file: TableFile) -> None:
        self.add(table, file.read([*TYPES[table], *ALIASES.get(table, ()), *self.source.columns.values()]))

    def add(self, table: str, sheet: Sheet) -> None:
        self.headings += sheet.frame.columns[1:]
        self.mapped |= columns.name_columns(sheet, TYPES[table], self.source.columns, ALIASES.get(table))
        frame = checked(table, sheet, columns.typed(sheet, TYPES[table]))
        if table == "findings" and sheet.frame.width == 1:
            raise DaydreamError(
                f"{sheet.name} is empty, so the findings are unknown; if there were none, give it a header."
            )
        if table == "findings" and not frame.height:
            message = f"{sheet.name} has no rows, so every review counts as clean."
            sheet.problems.append(Complaint(message, column_name="finding_count"))
        elif table in ("gold", "matches") and not frame.height:
            effect = "gives no case any gold" if table == "gold" else "matches no finding"
            sheet.problems.append(
                Complaint(f"{sheet.name} has no rows, so it {effect}.", column_name="title")
            )
        account.add_columns(self.rows, table, sheet, frame)
        self.tables[table], self.sheets[table] = frame, sheet


def _add(rows: Rows, tables: Mapping[str, pl.DataFrame], sheets: Mapping[str, Sheet]) -> None:
    for name, frame in tables.items():
        rows.extend(name, frame)
    for sheet in sheets.values():
        for message, affects_verdict, column_name in sheet.problems:
            rows.problem(sheet.path, message, affects_verdict=affects_verdict, column_name=column_name)


def _read_written(
    source: Source, found: dict[str, TableFile], described: export_manifest.ExportManifest, rows: Rows
) -> None:
    """Tables that the user has added beside ours, such as gold, are completed like any others."""
    reading = _Reading(source, rows)
    tables: dict[str, pl.DataFrame] = {}
    for name, file in found.items():
        with rows.attempt(file.path):
            if file.path.name in described.files:
                reading.sheets[name], tables[name] = read_written(file.path, described.files[file.path.name])
                account.add_file(rows, name, reading.sheets[name], tables[name].height, "read as exported")
                continue
            reading.read(name, file)
            added = {name: reading.tables[name]}
            if name not in ("gold", "cases") and "runs" in tables:
                added["runs"] = tables["runs"]
            completed, used = complete(added, reading.sheets)
            account.add_file(rows, name, reading.sheets[name], used[name])
            tables = completed | tables
    if source.path.is_dir():
        for name in described.files.keys() - {file.path.name for file in found.values()}:
            missing = source.path / name
            rows.problem(missing, f"{missing} is missing; write the folder again.", affects_verdict=True)
    _add(rows, tables, reading.sheets)


def _nested_findings(runs: pl.DataFrame, sheet: Sheet) -> tuple[pl.DataFrame, Sheet | None]:
    """Take the findings out of the runs. A bare number is their count."""
    values = [text and typed_value(text) for text in runs["findings"]]
    counts = [
        len(value) if isinstance(value, list) else value if type(value) is int else None for value in values
    ]
    counted = pl.Series(counts, dtype=COUNT, strict=False)
    unread = runs[ROW].filter(runs["findings"].is_not_null() & counted.is_null())
    sheet.complain(unread, "findings is neither a list nor a count, so it is left unknown.")

    def records() -> Iterator[tuple[int, dict[str, Any]]]:
        for row, run_id, listed in zip(runs[ROW], runs["run_id"], values, strict=True):
            for finding in listed if isinstance(listed, list) else ():
                yield row, (finding if isinstance(finding, dict) else {"body": finding}) | {"run_id": run_id}

    frame = from_records(sheet.path, records())
    nested = Sheet(sheet.path, frame, row_word=sheet.row_word) if frame.height else None
    count = pl.coalesce(counted, column(runs, "finding_count").cast(COUNT))
    return runs.with_columns(finding_count=count).drop("findings"), nested


def _check_runs(source: Source, sheet: Sheet, runs: pl.DataFrame) -> None:
    names = set(runs.columns) - {ROW}
    if not runs.height:
        raise DaydreamError(
            next(iter(sheet.complaints), f"{sheet.name} has no rows; it should have one for each run.")
        )
    if source.path.is_dir():
        return
    keys = {column_key(name) for name in names}
    placed = keys & {"path", "file", "filename", "filepath"} and keys & {"line", "startline", "linenumber"}
    if names & _SIGNS.get(sheet.path.stem.lower(), set()) or (
        placed and keys & {"body", "message", "description", "comment"} and not names & set(RUN_KEYS)
    ):
        raise DaydreamError(
            f"{sheet.name} is not a table of runs; put it in a folder with runs.csv, named after its table."
        )
    ours = names & TYPES["runs"].keys()
    if not source.named and not (ours - _IN_ANY_FILE if sheet.path.suffix.lower() == ".json" else ours):
        raise _NotRuns(
            f"{sheet.name} has none of the columns of runs; to read it anyway, give the file itself."
        )
    if not ours and all(
        runs.schema[name] == TEXT and runs[name].str.contains(r"^[\[{]").all() for name in names
    ):
        raise _NotRuns(f"{sheet.name} holds only nested JSON, so it is not a table with a row for each run.")


def _read_runs(reading: _Reading, found: dict[str, TableFile]) -> None:
    reading.read("runs", found["runs"])
    sheet, runs = reading.sheets["runs"], reading.tables["runs"]
    _check_runs(reading.source, sheet, runs)
    runs = with_distinct_ids(with_run_ids(runs), sheet)
    if "format" in runs.columns and "run_kind" not in runs.columns:  # theirs, not an export's
        runs = runs.rename({"format": "original_format"})
    if "findings" in runs.columns:
        runs, nested = _nested_findings(runs, sheet)
        if nested and "findings" in found:
            raise DaydreamError(
                f"Both {found['runs'].path} and {found['findings'].path} hold findings; keep them in one."
            )
        if nested:
            reading.add("findings", nested)
    reading.tables["runs"] = runs


def _read_typed(source: Source, found: dict[str, TableFile], rows: Rows) -> None:
    reading = _Reading(source, rows)
    if "runs" in found:
        _read_runs(reading, found)
    elif found.keys() - {"gold", "cases"}:
        raise DaydreamError(f"{source.path} has no table of runs that can be read; add one called runs.")
    for name, file in found.items():
        if name != "runs":
            with rows.attempt(file.path):
                reading.read(name, file)
    for ours, theirs in source.columns.items():
        held = any(ours in frame.columns for frame in reading.tables.values())
        if ours not in reading.mapped and "runs" in found and not held:
            raise DaydreamError(f"{source.path}: {unknown_name('column', theirs, reading.headings)}")
    tables, used = complete(reading.tables, reading.sheets)
    for name, sheet in reading.sheets.items():
        account.add_file(rows, name, sheet, used[name])
    _add(rows, tables, reading.sheets)


def _read(source: Source, _: Unit, rows: Rows) -> None:
    found = files.by_table(source.path, rows)
    described = export_manifest.read_manifest(_folder(source))
    if described and any(
        file.path.name in described.files and file.path.stem == name for name, file in found.items()
    ):
        _read_written(source, found, described, rows)
        return
    try:
        _read_typed(source, found, rows)
    except _NotRuns as refusal:
        rows.problem(source.path, str(refusal), affects_verdict=source.named)


READER = Reader("tables", _detect, _units, _read)
