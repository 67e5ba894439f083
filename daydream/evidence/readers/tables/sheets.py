"""From a CSV, TSV, JSON, Excel or Parquet file to cells under their column names."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from daydream.errors import DaydreamError
from daydream.evidence.readers.tables import grids, records
from daydream.evidence.readers.tables.cells import ROW as ROW
from daydream.evidence.readers.tables.cells import column_key as column_key
from daydream.support.files import MAX_FILE_BYTES, read_text

JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
SUFFIXES = (".csv", ".tsv", ".parquet", *JSON_SUFFIXES, *WORKBOOK_SUFFIXES)
TOTALS_LEFT_OUT = "this is a row of totals, so it is left out; delete it from the file."
SUMMARY_WORD = r"(?:(?:grand |sub-?)?totals?|sum|average|avg|mean|all|overall|summe|gesamt):?"

_UNIT = re.compile(r"[-–%$#]|\(.*\)|\[.*\]|usd|s|ms|secs?|seconds|tokens|lines|files|count|utc", re.I)
_LAST_SUMMARY = re.compile(r"((grand |sub-?)?totals?|sum|average|mean):?", re.I)
_INNER_SUMMARY = r"(?i)^\s*(?:grand |sub-?)?totals?:?\s*$"


class Complaint(NamedTuple):
    message: str
    affects_verdict: bool = True
    column_name: str | None = None
    """The one column that is in doubt. None means whole rows."""


@dataclass
class Sheet:
    """A file's cells. Only Parquet has types; other cells are text."""

    path: Path
    frame: pl.DataFrame = field(default_factory=pl.DataFrame)
    separator: str | None = None
    """Of a CSV or TSV file."""
    worksheet: str | None = None
    """Its name, in a workbook."""
    row_word: str = "line"
    """What ``ROW`` counts."""
    problems: list[Complaint] = field(default_factory=list)
    rows_left_out: int = 0
    """Rows of the file that are not in ``frame``, apart from empty ones and headers."""
    headings: dict[str, str] = field(default_factory=dict)
    """For each column that has been named, what the file calls it."""

    @property
    def name(self) -> str:
        return f"{self.path}, sheet {self.worksheet}" if self.worksheet else str(self.path)

    @property
    def has_headings(self) -> bool:
        """Whether people wrote the column names for people, as in ``Latency ms``."""
        return bool(self.separator or self.worksheet)

    @property
    def complaints(self) -> list[str]:
        return [problem.message for problem in self.problems]

    def place(self, row: int) -> str:
        return f"{self.name}, {self.row_word} {row}"

    def complain(
        self, rows: Collection[int], message: str, *, affects_verdict: bool = True, column: str | None = None
    ) -> None:
        """Record a problem with these rows, if there are any."""
        if len(rows):
            more = f" The same goes for {len(rows) - 1:,} more." if len(rows) > 1 else ""
            sentence = f"{self.place(next(iter(rows)))}: {message}{more}"
            self.problems.append(Complaint(sentence, affects_verdict, column))

    def refuse_complaints(self) -> None:
        """For a table that is used whole or not at all, so that nothing is left out or left unknown."""
        if self.problems:
            sentence = self.problems[0].message.replace(", so it is left out", "")
            raise DaydreamError(sentence.replace(" is left unknown, as", ":"))


def read_sheet(path: Path, known: Collection[str], *, short_rows: bool = False) -> Sheet:
    """``known`` column names help to find the header. ``short_rows`` lets a row omit its last cells."""
    suffix = path.suffix.lower()
    if suffix == ".parquet":
        return Sheet(path, _read_parquet(path), row_word="row")
    if suffix in WORKBOOK_SUFFIXES:
        worksheets = grids.read_workbook(path)
        named = [name for name in worksheets if column_key(name) == column_key(path.stem)]
        if len(worksheets) > 1 and not named:
            raise DaydreamError(f"{path} has several sheets; call the one to read {path.stem!r}.")
        name = next(iter(named or worksheets), None)
        return from_worksheet(path, name, worksheets[name], known) if name else Sheet(path, _no_rows())
    text = read_text(path, MAX_FILE_BYTES)
    if fenced := re.match(r"\s*?```\w*(?=\r?\n)", text):
        text = text[fenced.end() :].rstrip().removesuffix("```")
    if suffix in JSON_SUFFIXES:
        sheet = Sheet(path, row_word="item" if records.is_array(text) else "line")
        sheet.frame = records.from_records(path, _objects(sheet, text))
        return sheet
    if other := re.match(r'\s*(?:(\[\s*)?\{\s*"|(<(?i:\?xml|!doctype|html|table)))', text):
        what, remedy = ("HTML or XML", "save it as CSV") if other[2] else ("JSON", "end its name in .json")
        raise DaydreamError(f"{path} holds {what}, whatever its name says; {remedy}.")
    grid = grids.from_delimited(path, text, {column_key(name) for name in known})
    return _from_grid(Sheet(path, separator=grid.separator), grid, short_rows)


def from_worksheet(path: Path, name: str, rows: pl.DataFrame, known: Collection[str]) -> Sheet:
    grid = grids.from_worksheet(path, rows, {column_key(name) for name in known})
    return _from_grid(Sheet(path, worksheet=name, row_word="row"), grid, short_rows=True)


def _no_rows() -> pl.DataFrame:
    return pl.DataFrame(schema={ROW: pl.UInt32})


def _read_parquet(path: Path) -> pl.DataFrame:
    try:
        scan = pl.scan_parquet(path, glob=False, hive_partitioning=False)
        grids.check_size(path, len(scan.collect_schema()), scan.select(pl.len()).collect().item())
        return scan.collect().drop(ROW, strict=False).with_row_index(ROW, 1)
    except (OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        cause = str(error).split("\n")[0][:200]
        raise DaydreamError(f"{path} is not a readable Parquet file ({cause}); write it again.") from error


def _objects(sheet: Sheet, text: str) -> Iterator[tuple[int, dict[str, Any]]]:
    broken = []
    for number, value in records.numbered_values(sheet.path, text):
        if isinstance(value, dict):
            yield number, value
        else:
            broken.append(number)
    sheet.rows_left_out += len(broken)
    remedy = "write one object on each line" if sheet.row_word == "line" else "write each row as an object"
    sheet.complain(broken, f"this is not a whole JSON object, so it is left out; {remedy}.")


def _from_grid(sheet: Sheet, grid: grids.Grid, short_rows: bool) -> Sheet:
    for name, count in Counter(filter(None, grid.header)).items():
        if count > 1:
            raise DaydreamError(f"{sheet.name} has {count} columns called {name!r}; rename or delete one.")
    rows = _data_rows(grid)
    grids.check_size(sheet.path, len(grids.filled(grid.header)), rows.height)
    totals = _labelled_totals(rows)
    sheet.complain(totals, TOTALS_LEFT_OUT, affects_verdict=False)

    # A cell too many or too few may have moved the others under the wrong names.
    data = rows[ROW].filter(~rows[ROW].is_in(totals))
    long = data.filter(data.is_in(grid.long_rows)).to_list()
    short = [] if short_rows else data.filter(data.is_in(grid.short_rows)).to_list()
    remedy = f"put quotation marks around a cell that holds {sheet.separator!r}"
    sheet.complain(long, f"the row has more cells than the header, so it is left out; {remedy}.")
    sheet.complain(short, "the row has fewer cells than the header, so it is left out.")
    if left_out := totals + long + short:
        sheet.rows_left_out += len(left_out)
        rows = rows.filter(~pl.col(ROW).is_in(left_out))

    columns = [rows[ROW]]
    for position, (name, cells) in enumerate(zip(grid.header, rows.drop(ROW), strict=False)):
        if name != ROW and (name or (cells.count() and not (position == 0 and _are_row_numbers(cells)))):
            columns.append(cells.alias(name or f"column_{position + 1}"))
    sheet.frame = pl.DataFrame(columns)
    return sheet


def _data_rows(grid: grids.Grid) -> pl.DataFrame:
    """Without empty rows, repeats of the header, and a row of units below it. An empty cell is null."""
    names = grid.rows.columns[1:]
    if not names:
        return _no_rows()
    rows = grid.rows.with_columns(pl.when(pl.col(name) != "").then(name) for name in names)
    repeated = pl.all_horizontal(
        pl.col(name).fill_null("") == heading for name, heading in zip(names, grid.header, strict=False)
    )
    # The first cell settles nearly every row, so the others are searched only where it is blank.
    unsure = rows.filter(~pl.col(names[0]).str.contains(r"\S").fill_null(False))
    blank = unsure.filter(~pl.any_horizontal(pl.col(names).str.contains(r"\S").fill_null(False)))[ROW]
    rows = rows.filter(~repeated, ~pl.col(ROW).is_in(blank.implode()))
    if rows.height and len(names) > 1 and all(map(_UNIT.fullmatch, grids.filled(rows.row(0)[1:]))):
        return rows.slice(1)
    return rows


def _labelled_totals(rows: pl.DataFrame) -> list[int]:
    """Rows that hold a word such as "Total", and otherwise only numbers and at least one empty cell."""
    if rows.width < 2:
        return []

    def is_summary(cells: tuple[Any, ...]) -> bool:
        label, *rest = grids.filled(cells[1:]) or [""]
        numbers = all(re.fullmatch(grids.NUMERIC, cell) for cell in rest)
        return bool(_LAST_SUMMARY.fullmatch(label)) and len(rest) < rows.width - 2 and numbers

    # A task may well be called "sum" or "average", so those words count only at the end of the table.
    end = rows.height
    while end and is_summary(rows.row(end - 1)):
        end -= 1
    inner = rows.head(end).filter(pl.coalesce(pl.exclude(ROW)).str.contains(_INNER_SUMMARY))
    return [cells[0] for cells in inner.rows() if is_summary(cells)] + rows[ROW][end:].to_list()


def _are_row_numbers(cells: pl.Series) -> bool:
    """pandas writes them in a first column that has no name."""
    return bool(cells.str.contains(r"^\d+$").fill_null(False).all())
