"""Delimited text and workbooks as a header with rows of text below it."""

import csv
import io
import re
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import polars as pl

from daydream.errors import DaydreamError
from daydream.evidence.readers.tables.cells import ROW, column_key
from daydream.evidence.schema import TEXT
from daydream.support.files import read_bytes

MAX_COLUMNS = 1000
MAX_CELLS = 200_000_000
NUMERIC = r"[-+$]?[\d.,\s]*\d%?"

_HEADER_WITHIN = 30
_START = 100_000
"""How many characters are searched for the header. The csv module refuses a cell that is much longer."""
_ROWS_AT_ONCE = 50_000


@dataclass
class Grid:
    header: list[str]
    rows: pl.DataFrame
    """``ROW``, and a column of text for each cell of the header, named by its position."""
    separator: str | None = None
    long_rows: list[int] = field(default_factory=list)
    short_rows: list[int] = field(default_factory=list)
    """The lines with too many and too few cells. They are in ``rows`` too, cut or padded."""


class _Header(NamedTuple):
    """A row that may be the header. The greatest is the likeliest."""

    known_names: int
    only_words: bool
    width: int


def check_size(path: Path, columns: int, rows: int) -> None:
    if columns > MAX_COLUMNS:
        raise DaydreamError(f"{path} has more than {MAX_COLUMNS:,} columns; leave out those you do not need.")
    if columns * rows > MAX_CELLS:
        raise DaydreamError(f"{path} has more than {MAX_CELLS:,} cells; split it.")


def filled(cells: Iterable[str | None]) -> list[str]:
    return [text for cell in cells if cell and (text := cell.strip())]


def _find_header(first_rows: Iterable[Sequence[str | None]], known: Collection[str]) -> tuple[_Header, int]:
    """The likeliest header among the first rows, and its position."""
    rows = [filled(cells) for cells in islice(first_rows, _HEADER_WITHIN)] or [[]]
    widths = [len(cells) for cells in rows]
    headers = [
        _Header(
            known_names=sum(column_key(cell) in known for cell in cells),
            only_words=len(cells) > 1 and not any(re.fullmatch(NUMERIC, cell) for cell in cells),
            width=len(cells),
        )
        for cells in rows[: widths.index(max(widths)) + 1]  # a header is never below a full row
    ]
    return max(headers), headers.index(max(headers))


def _schema(width: int) -> dict[str, pl.DataType]:
    return {str(position): TEXT for position in range(width)}


def from_delimited(path: Path, text: str, known: Collection[str]) -> Grid:
    """``known`` has the keys of the column names that we expect; they show the separator and the header."""
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    start = text[:_START]
    declared = re.match(r'"?sep=(.)"?\n', start)
    headers = {
        separator: _find_header(csv.reader(io.StringIO(start), delimiter=separator), known)
        for separator in ([declared[1]] if declared else [",", ";", "\t", "|"])
    }
    separator = max(headers, key=lambda separator: headers[separator][0])
    position = headers[separator][1]
    header = next(islice(csv.reader(io.StringIO(start), delimiter=separator), position, None), [])
    padded = any(name.startswith(" ") for name in header[1:])
    lines = io.StringIO(start)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=padded)
    header = next(islice(reader, position, None), [])
    check_size(path, len(filled(header)), 0)

    grid = Grid([name.strip() for name in header], pl.DataFrame(), separator)
    body = text[lines.tell() :]
    if not padded and _is_regular(body, separator, len(header)):
        grid.rows = _regular_rows(body, separator, len(header), first_line=reader.line_num + 1)
    else:
        _read_irregular(path, body, grid, first_line=reader.line_num + 1, padded=padded)
    return grid


def _is_regular(body: str, separator: str, width: int) -> bool:
    """Whether every row has ``width`` cells, with quotation marks only around whole cells."""
    if not 0 < width <= MAX_COLUMNS or separator not in ",;\t|":
        return False
    cell = rf'(?:"(?:[^"]|"")*"|[^"\n{separator}]*)'
    row = rf"(?:{cell}(?:[{separator}]{cell}){{{width - 1}}})?"
    with suppress(pl.exceptions.ComputeError):  # for a very wide table the pattern is too large
        return bool(pl.Series([body]).str.contains(rf"\A{row}(?:\n{row})*\z").item())
    return False


def _regular_rows(body: str, separator: str, width: int, first_line: int) -> pl.DataFrame:
    """Polars reads many times faster than the csv module, but it cannot say which rows are ragged."""
    names = separator.join(_schema(width))
    rows = pl.read_csv(f"{names}\n".encode() + body.encode(), separator=separator, infer_schema=False)
    line = pl.int_range(pl.len(), dtype=pl.UInt32) + first_line
    if body.count("\n") + (not body.endswith("\n")) > rows.height:  # some cells span lines
        breaks = pl.sum_horizontal(pl.all().str.count_matches("\n", literal=True))
        line += breaks.cum_sum() - breaks
    return rows.select(line.cast(pl.UInt32).alias(ROW), pl.all())


def _read_irregular(path: Path, body: str, grid: Grid, first_line: int, padded: bool) -> None:
    width = len(grid.header)
    named = max((position + 1 for position, name in enumerate(grid.header) if name), default=0)
    schema = {ROW: pl.UInt32(), **_schema(min(width, MAX_COLUMNS))}
    kept = len(schema) - 1
    reader = csv.reader(
        io.StringIO(body), delimiter=grid.separator or ",", skipinitialspace=padded, strict=True
    )
    parts, rows, line = [], [], first_line
    try:
        for cells in reader:
            if len(cells) > width and filled(cells[width:]):
                grid.long_rows.append(line)
            elif len(cells) < named and filled(cells):
                grid.short_rows.append(line)
            rows.append([line, *cells[:kept], *[None] * (kept - len(cells))])
            line = first_line + reader.line_num
            if len(rows) == _ROWS_AT_ONCE:
                parts.append(pl.DataFrame(rows, schema, orient="row"))
                check_size(path, kept, len(parts) * _ROWS_AT_ONCE)
                rows = []
    except csv.Error as error:
        cause = "a quotation mark is not closed"
        if "limit" in str(error):
            cause += ", or this very long cell is in a file whose rows are not all well formed"
        raise DaydreamError(
            f'{path}, line {line}: {cause}; write "" for one inside a quoted cell.'
        ) from error
    grid.rows = pl.concat([*parts, pl.DataFrame(rows, schema, orient="row")])


def read_workbook(path: Path) -> dict[str, pl.DataFrame]:
    """Each sheet that holds anything, as rows of text that start at the sheet's first row."""
    from fastexcel import FastExcelError

    try:
        sheets = pl.read_excel(
            read_bytes(path),
            sheet_id=0,
            has_header=False,
            infer_schema_length=0,
            drop_empty_rows=False,
            drop_empty_cols=False,
            raise_if_empty=False,
            read_options={"skip_rows": 0},
        )
    except (FastExcelError, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise DaydreamError(
            f"{path} is not a readable workbook; save it again as .xlsx, without a password."
        ) from error
    return {name: rows for name, rows in sheets.items() if rows.height}


def known_headings(rows: pl.DataFrame, known: Collection[str]) -> int:
    """How many of a worksheet's column names are among those that we expect."""
    return _find_header(rows.head(_HEADER_WITHIN).rows(), known)[0].known_names


def from_worksheet(path: Path, rows: pl.DataFrame, known: Collection[str]) -> Grid:
    check_size(path, rows.width, rows.height)
    _, position = _find_header(rows.head(_HEADER_WITHIN).rows(), known)
    header = [(name or "").strip() for name in rows.row(position)]
    below = rows.slice(position + 1).rename(dict(zip(rows.columns, _schema(rows.width), strict=True)))
    # Excel stores a line break inside a cell with this escape for the carriage return.
    below = below.select(pl.all().cast(TEXT).str.replace_all(r"(?:_x000D_|\r)\n", "\n"))
    return Grid(header, below.with_row_index(ROW, position + 2))
