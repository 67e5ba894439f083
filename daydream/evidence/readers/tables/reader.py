"""Plain tables: one file of runs, or a folder of files named after our tables."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import polars as pl

from daydream.errors import DaydreamError, unknown_name
from daydream.evidence.readers.base import Reader, Source, Unit, stamp
from daydream.evidence.readers.tables import columns, export_manifest
from daydream.evidence.readers.tables.derive import COUNTS, FACTS, RUN_KEYS, complete
from daydream.evidence.readers.tables.exported import read_written
from daydream.evidence.readers.tables.ids import column, with_run_ids
from daydream.evidence.readers.tables.sheets import (
    JSON_SUFFIXES,
    ROW,
    SUFFIXES,
    Sheet,
    column_key,
    from_records,
    parse_json,
    read_sheet,
)
from daydream.evidence.rows import Rows
from daydream.evidence.schema import COUNT, NUMBER, SCHEMAS, TABLES, TEXT
from daydream.evidence.vocabulary import DIMENSIONS, RUN_KINDS

_SET_UP = ("tenant", "reviewer", "model", "prompt", "release", "mode")
_RUN_LABELS = {name: SCHEMAS["runs"][name] for name in RUN_KEYS}
_TYPES = {name: {**_RUN_LABELS, **SCHEMAS[name]} for name in TABLES}
_TYPES["runs"] |= dict.fromkeys((*DIMENSIONS, *FACTS), NUMBER) | dict.fromkeys(COUNTS, COUNT)
_TYPES["runs"] |= {"judge": TEXT, "findings": TEXT}
_DEFECT_ALIASES = {"file": "path", "line": "start_line"} | dict.fromkeys(
    ("description", "message", "comment"), "body"
)
_ALIASES = {
    "runs": dict.fromkeys(("timestamp", "createdat", "date"), "started_at"),
    "findings": _DEFECT_ALIASES | {"id": "finding_id"},
    "gold": _DEFECT_ALIASES | {"id": "gold_id"},
}
_KEYWORDS = {
    "runs": {
        "status": {
            "complete": "completed success succeeded successful ok done finished passed",
            "partial": "incomplete interrupted cancelled canceled running pending",
            "failed": "failure fail error errored timeout timed_out crashed",
            "unscored": "",
        },
        "run_kind": dict.fromkeys(RUN_KINDS, ""),
    },
    "findings": {"outcome": {"acted_on": "fixed applied addressed", "dismissed": "rejected", "ignored": ""}},
    "judgments": {"job": {"assess": "", "match": ""}, "state": {"scored": "", "failed": "error"}},
}
# The columns that show a file with this name to be that table, and no table of runs.
_SIGNS = {
    "findings": {"body", "finding_id", "severity", "path", "file"},
    "scores": {"metric"},
    "matches": {"gold_id"},
    "context": {"kind"},
}
_AMOUNTS = ("cost_usd", "duration_s", "input_tokens", "cached_tokens", "output_tokens", *COUNTS)
_RUN_NAMES = {column_key(name) for name in _TYPES["runs"]}


def _table_files(folder: Path) -> list[Path]:
    return sorted(
        path for path in folder.iterdir() if path.suffix.lower() in SUFFIXES and not path.name.startswith(".")
    )


def _is_log(path: Path) -> bool:
    """Whether JSON Lines hold an application's log or an agent's events, going by the first line."""
    with path.open("rb") as file:
        keys = {column_key(key.decode()) for key in re.findall(rb'"(\w+)"\s*:', file.readline(65_536))}
    logged = {"level", "levelname"} & keys and {"msg", "message", "event"} & keys and "findings" not in keys
    return bool(logged or ({"type", "event"} & keys and not keys & _RUN_NAMES))


def _detect(path: Path) -> bool:
    if path.is_dir():
        return (path / export_manifest.NAME).exists() or any(
            file.stem.lower() == "runs" and file.is_file() for file in _table_files(path)
        )
    suffix = path.suffix.lower()
    if not path.is_file() or path.stem.lower() == "changes":
        return False
    if suffix == ".txt":  # Excel's "Unicode Text" is tab-separated UTF-16
        with path.open("rb") as file:
            start = file.read(400)
        return start.startswith(b"\xff\xfe") and b"\t\0" in start
    return suffix in (*SUFFIXES, ".xlsx") and not (suffix in JSON_SUFFIXES and _is_log(path))


def _folder(source: Source) -> Path:
    return source.path if source.path.is_dir() else source.path.parent


def _units(source: Source) -> list[Unit]:
    files = _table_files(source.path) if source.path.is_dir() else [source.path]
    return [Unit(str(source.path), stamp(*files, _folder(source) / export_manifest.NAME))]


def _by_table(source: Source, rows: Rows) -> dict[str, Path]:
    if not source.path.is_dir():
        return {"gold" if source.path.stem.lower() == "gold" else "runs": source.path}
    files: dict[str, Path] = {}
    for path in _table_files(source.path):
        if (name := path.stem.lower()) in files:
            raise DaydreamError(
                f"{source.path} has both {files[name].name} and {path.name}; keep one of them."
            )
        if name in TABLES:
            files[name] = path
        elif name != "changes":
            rows.problem(
                path, f"{path} is not named after a table, so it is not read; give it as a source of its own."
            )
    return dict(sorted(files.items(), key=lambda item: item[0] != "runs"))


def _add(rows: Rows, tables: Mapping[str, pl.DataFrame], sheets: list[Sheet]) -> None:
    for name, frame in tables.items():
        rows.extend(name, frame)
    for sheet in sheets:
        for complaint in sheet.complaints:
            rows.problem(sheet.path, complaint)


def _read_written(
    source: Source, files: dict[str, Path], described: export_manifest.ExportManifest, rows: Rows
) -> None:
    """Tables that the user has added beside ours, such as gold, are completed like any others."""
    tables, sheets = {}, {}
    for name, path in files.items():
        with rows.attempt(path):
            if path.name in described.files:
                sheets[name], tables[name] = read_written(path, described.files[path.name])
            else:
                sheets[name] = read_sheet(path, _TYPES[name])
                added = {name: _typed(name, sheets[name], {}, set())}
                if name not in ("gold", "cases") and "runs" in tables:
                    added["runs"] = tables["runs"]
                tables = complete(added, sheets) | tables
    if source.path.is_dir():
        for missing in described.files.keys() - {path.name for path in files.values()}:
            rows.problem(
                source.path / missing, f"{source.path / missing} is missing; write the folder again."
            )
    _add(rows, tables, list(sheets.values()))


def _typed(table: str, sheet: Sheet, renames: Mapping[str, str], used: set[str]) -> pl.DataFrame:
    used |= columns.name_columns(sheet, _TYPES[table], renames, _ALIASES.get(table))
    frame = columns.typed(sheet, _TYPES[table])
    columns.check_spellings(sheet, frame, (name for name in _SET_UP if name in frame.columns))
    for name, spellings in _KEYWORDS.get(table, {}).items():
        frame = columns.keywords(sheet, frame, name, spellings)
    if table == "runs":
        columns.check_scale(sheet, frame, (name for name in DIMENSIONS if name in frame.columns))
        frame = columns.without_negatives(sheet, frame, [name for name in _AMOUNTS if name in frame.columns])
    return frame


def _nested_findings(runs: pl.DataFrame, sheet: Sheet) -> tuple[pl.DataFrame, Sheet | None]:
    """Take the findings out of the runs. A bare number is their count."""
    values = [text and parse_json(text) for text in runs["findings"]]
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

    nested = Sheet(sheet.path)
    nested.frame = from_records(nested, records())
    count = pl.coalesce(counted, column(runs, "finding_count").cast(COUNT))
    return runs.with_columns(finding_count=count).drop("findings"), nested if nested.frame.height else None


def _check_runs(source: Source, sheet: Sheet, runs: pl.DataFrame) -> None:
    names = set(runs.columns)
    if not runs.height:
        raise DaydreamError(
            next(iter(sheet.complaints), f"{sheet.path} has no rows; it should have one for each run.")
        )
    if not source.path.is_dir() and names & _SIGNS.get(sheet.path.stem.lower(), set()):
        raise DaydreamError(
            f"{sheet.path} is not a table of runs; put it in a folder with runs.csv and give that."
        )
    if not source.named and not names & _TYPES["runs"].keys():
        raise DaydreamError(
            f"{sheet.path} has none of the columns of runs; to read it anyway, give the file itself."
        )


def _read(source: Source, _: Unit, rows: Rows) -> None:
    files = _by_table(source, rows)
    described = export_manifest.read_manifest(_folder(source))
    if described and any(path.name in described.files and path.stem == name for name, path in files.items()):
        _read_written(source, files, described, rows)
    else:
        _read_typed(source, files, rows)


def _read_typed(source: Source, files: dict[str, Path], rows: Rows) -> None:
    tables: dict[str, pl.DataFrame] = {}
    sheets: dict[str, Sheet] = {}
    used: set[str] = set()
    seen: list[str] = []

    def read(name: str, sheet: Sheet) -> None:
        seen.extend(sheet.frame.columns[1:])
        tables[name], sheets[name] = _typed(name, sheet, source.columns, used), sheet

    for name, path in files.items():
        known = [*_TYPES[name], *_ALIASES.get(name, ()), *source.columns.values()]
        if name == "runs":
            read(name, read_sheet(path, known))
            _check_runs(source, sheets[name], tables[name])
            tables[name] = with_run_ids(tables[name])
        else:
            with rows.attempt(path):
                read(name, read_sheet(path, known))
                if name == "gold" and not tables[name].height:
                    sheets[name].complaints.append(f"{path} has no rows, so it gives no case any gold.")
    if "format" in tables.get("runs", ()) and "run_kind" not in tables["runs"]:  # theirs, not an export's
        tables["runs"] = tables["runs"].rename({"format": "original_format"})
    if "findings" in tables.get("runs", ()):
        tables["runs"], nested = _nested_findings(tables["runs"], sheets["runs"])
        if nested and "findings" in files:
            raise DaydreamError(
                f"Both {files['runs']} and {files['findings']} hold findings; keep them in one."
            )
        if nested:
            read("findings", nested)
    for ours, theirs in source.columns.items():
        if (
            ours not in used
            and "runs" in tables
            and not any(ours in frame.columns for frame in tables.values())
        ):
            raise DaydreamError(f"{source.path}: {unknown_name('column', theirs, seen)}")
    _add(rows, complete(tables, sheets), list(sheets.values()))


READER = Reader("tables", _detect, _units, _read)
