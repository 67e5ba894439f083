"""Which of a source's files and worksheets holds which table. Whatever holds none is named."""

import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import polars as pl

from daydream.errors import DaydreamError
from daydream.evidence.readers.tables import export_manifest, grids
from daydream.evidence.readers.tables.cells import column_key
from daydream.evidence.readers.tables.known_columns import ALIASES, TYPES
from daydream.evidence.readers.tables.sheets import (
    SUFFIXES,
    WORKBOOK_SUFFIXES,
    Sheet,
    from_worksheet,
    read_sheet,
)
from daydream.evidence.rows import Rows
from daydream.evidence.schema import TABLES
from daydream.support.paths import OUTPUT_NAME

_TABLE_OF = {column_key(name): name for name in TABLES}
# Names such as `Gold (1)`, `golden_comments` and `finding`.
_LIKE_A_TABLE = re.compile(
    r"(?i)(?:^|[\W_])(?:runs?|findings?|gold(?:en)?|cases|matches|scores|judge?ments|ground.?truth)(?:$|[\W_\d])"
)
_OTHER_DATA = (".sarif", ".rdjson", ".rdjsonl", ".sqlite", ".db", ".numbers", ".gz", ".zip")


class TableFile(NamedTuple):
    path: Path
    worksheet: str | None = None
    cells: pl.DataFrame | None = None
    """Of a worksheet, which was read with the rest of its workbook."""

    def read(self, known: Collection[str]) -> Sheet:
        if self.worksheet and self.cells is not None:
            return from_worksheet(self.path, self.worksheet, self.cells, known)
        return read_sheet(self.path, known)

    def __str__(self) -> str:
        return f"the sheet {self.worksheet} of {self.path.name}" if self.worksheet else self.path.name


def table_named(name: str) -> str | None:
    """The table that a file's stem or a worksheet's name means."""
    return _TABLE_OF.get(column_key(name))


def is_unicode_text(path: Path) -> bool:
    """Excel's "Unicode Text" is tab-separated, and its name ends in ``.txt``."""
    if path.suffix.lower() != ".txt" or not path.is_file():
        return False
    with path.open("rb") as file:
        start = file.read(400)
    return start.startswith(b"\xff\xfe") and b"\t\0" in start


def entries(folder: Path) -> list[Path]:
    """Without hidden files, the lock files of open workbooks, our reports and an export's manifest."""
    ours = (OUTPUT_NAME, export_manifest.NAME)
    return sorted(
        path for path in folder.iterdir() if not path.name.startswith((".", "~$")) and path.name not in ours
    )


def is_table_file(path: Path) -> bool:
    return (path.suffix.lower() in SUFFIXES and not path.is_dir()) or is_unicode_text(path)


def looks_like_a_table(path: Path) -> bool:
    return bool(_LIKE_A_TABLE.search(path.stem))


def tables_in(folder: Path) -> list[Path]:
    """The files in a folder that are named after a table."""
    with suppress(OSError):
        return [path for path in entries(folder) if table_named(path.stem) and is_table_file(path)]
    return []


def _worksheets(path: Path, default: str | None, rows: Rows) -> list[tuple[str, TableFile]]:
    """Sheets are named after tables. If none is ``default``, the one with most of that table's columns is."""
    worksheets = grids.read_workbook(path)
    if default and not worksheets:
        return [(default, TableFile(path))]
    tables = {name: table_named(name) for name in worksheets}
    known = {column_key(name) for name in (*TYPES[default or "runs"], *ALIASES.get(default or "runs", ()))}
    spare = {
        name: grids.known_headings(worksheets[name], known) for name, table in tables.items() if not table
    }
    if default and default not in tables.values() and spare:
        tables[max(spare, key=lambda name: spare[name])] = default
    for name, headings in spare.items():
        if tables[name] is None and any(tables.values()):
            message = f"{path}: the sheet {name} is not named after a table, so it is not read."
            rows.problem(path, message, affects_verdict=headings > 1 or bool(_LIKE_A_TABLE.search(name)))
    return [(table, TableFile(path, name, worksheets[name])) for name, table in tables.items() if table]


def _name_unread(path: Path, rows: Rows) -> None:
    like_a_table = looks_like_a_table(path)
    if path.stem.lower() == "changes":
        rows.unused(path, "read only when it is given with --changes")
    elif path.is_dir():
        if tables_in(path):
            rows.problem(path, f"{path} holds tables too, and is not read; give it as a source of its own.")
        else:
            rows.unused(path, "a folder beside the tables")
    elif is_table_file(path) or path.suffix.lower() in _OTHER_DATA:
        remedy = "give it as a source of its own"
        if like_a_table:
            remedy = "name it like runs.csv, findings.csv or gold.csv, or move it away"
        message = f"{path} is not named after a table, so it is not read; {remedy}."
        rows.problem(path, message, affects_verdict=like_a_table)
    elif table_named(path.stem):
        message = f"{path} is in no format that a table may have, so it is not read; save it as CSV."
        rows.problem(path, message, affects_verdict=True)
    else:
        rows.unused(path, "not a table")


def _in_file(path: Path, default: str | None, rows: Rows) -> list[tuple[str, TableFile]]:
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        return _worksheets(path, default, rows)
    return [(default, TableFile(path))] if default else []


def _is_original(file: TableFile) -> bool:
    """People keep the workbook or the JSON from which they saved a plainer table, beside that table."""
    return file.path.suffix.lower() in (*WORKBOOK_SUFFIXES, ".json", ".txt")


def by_table(source: Path, rows: Rows) -> dict[str, TableFile]:
    """The tables of a file or folder, with the runs first."""
    found: list[tuple[str, TableFile]] = []
    if not source.is_dir():
        found = _in_file(source, "gold" if table_named(source.stem) == "gold" else "runs", rows)
    for path in entries(source) if source.is_dir() else ():
        with rows.attempt(path):
            held = _in_file(path, table_named(path.stem), rows) if is_table_file(path) else []
            found += held
            if not held:
                _name_unread(path, rows)
    files: dict[str, TableFile] = {}
    for table, file in sorted(found, key=lambda pair: _is_original(pair[1])):
        if table not in files:
            files[table] = file
        elif _is_original(file) == _is_original(files[table]):
            raise DaydreamError(f"{source} has both {files[table]} and {file}; keep one of them.")
        else:
            rows.problem(file.path, f"{source}: {file} is not read, as {files[table]} is; keep one of them.")
    return dict(sorted(files.items(), key=lambda item: item[0] != "runs"))
