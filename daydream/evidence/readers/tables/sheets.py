"""From a CSV, TSV, JSON Lines or Parquet file to cells under their column names."""

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any, Literal

import msgspec
import polars as pl

from daydream.errors import DaydreamError
from daydream.evidence.schema import TEXT
from daydream.support.files import MAX_FILE_BYTES, read_text

ROW = "_row"
"""The column that says where in its file a row is."""
JSON_SUFFIXES = (".jsonl", ".ndjson")
SUFFIXES = (".csv", ".tsv", ".parquet", *JSON_SUFFIXES)
MAX_COLUMNS = 1000
MAX_CELLS = 200_000_000

_HEADER_WITHIN = 30
_UNIT = re.compile(r"[-–%$#]|\(.*\)|\[.*\]|usd|s|ms|secs?|seconds|tokens|lines|files|count|utc", re.I)
_SUMMARY = re.compile(r"((grand |sub)?totals?|sum|average|mean):?", re.I)
_NUMERIC = re.compile(r"[-+$]?[\d.,\s]*\d%?")
# Decimals stay as they were typed: a release 1.10 is not 1.1.
_JSON = msgspec.json.Decoder(float_hook=str)


@dataclass
class Sheet:
    """A file's cells. Only Parquet has types; other cells are text."""

    path: Path
    frame: pl.DataFrame = field(default_factory=pl.DataFrame)
    separator: str | None = None
    """Of a CSV or TSV file."""
    complaints: list[str] = field(default_factory=list)
    """Sentences about what could not be read."""

    def place(self, row: int) -> str:
        return f"{self.path}, {'row' if self.path.suffix.lower() == '.parquet' else 'line'} {row}"

    def complain(self, rows: Collection[int], message: str) -> None:
        if len(rows):
            more = f" The same goes for {len(rows) - 1:,} more." if len(rows) > 1 else ""
            self.complaints.append(f"{self.place(next(iter(rows)))}: {message}{more}")

    def refuse_complaints(self) -> None:
        """For a table that is used whole or not at all, so that nothing is left out or left unknown."""
        if self.complaints:
            sentence = self.complaints[0].replace(", so it is left out", "")
            raise DaydreamError(sentence.replace(" is left unknown, as", ":"))


def column_key(name: str) -> str:
    """What ``Run ID``, ``runId`` and ``run_id`` have in common."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold())


def normalized(cells: pl.Series, form: Literal["NFC", "NFKC"]) -> pl.Series:
    """Text in one Unicode form. That is slow, and ASCII needs none of it."""
    wide = (cells.str.len_bytes() != cells.str.len_chars()).arg_true()
    return cells.clone().scatter(wide, cells.gather(wide).str.normalize(form)) if len(wide) else cells


def read_sheet(path: Path, known: Collection[str], *, short_rows: bool = False) -> Sheet:
    """``known`` column names help to find the header. ``short_rows`` lets a row omit its last cells."""
    sheet, suffix = Sheet(path), path.suffix.lower()
    if suffix in (".xlsx", ".xls", ".ods"):
        raise DaydreamError(f"{path} is a workbook; save its sheet as CSV (UTF-8) and give that file.")
    if suffix == ".parquet":
        sheet.frame = _read_parquet(path)
        return sheet
    text = read_text(path, MAX_FILE_BYTES)
    if fenced := re.match(r"\s*?```\w*(?=\r?\n)", text):
        text = text[fenced.end() :].rstrip().removesuffix("```")
    if suffix in (*JSON_SUFFIXES, ".json"):
        sheet.frame = from_records(sheet, _json_records(sheet, text))
    else:
        _read_delimited(sheet, text, {column_key(name) for name in known}, short_rows)
    return sheet


def _check_size(path: Path, columns: int, rows: int) -> None:
    if columns > MAX_COLUMNS:
        raise DaydreamError(f"{path} has more than {MAX_COLUMNS:,} columns; leave out those you do not need.")
    if columns * rows > MAX_CELLS:
        raise DaydreamError(f"{path} has more than {MAX_CELLS:,} cells; split it.")


def _read_parquet(path: Path) -> pl.DataFrame:
    try:
        scan = pl.scan_parquet(path, glob=False, hive_partitioning=False)
        _check_size(path, len(scan.collect_schema()), scan.select(pl.len()).collect().item())
        return scan.collect().drop(ROW, strict=False).with_row_index(ROW, 1)
    except (OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        cause = str(error).split("\n")[0][:200]
        raise DaydreamError(f"{path} is not a readable Parquet file ({cause}); write it again.") from error


def parse_json(text: str) -> Any:
    """A JSON value, or None. Python's ``json`` writes NaN for an unknown number, so that is allowed."""
    try:
        return _JSON.decode(text)
    except (msgspec.MsgspecError, RecursionError):
        mended = re.sub(r'("(?:[^"\\]|\\.)*+"?)|-?(?:NaN|Infinity)', lambda match: match[1] or "null", text)
        return parse_json(mended) if mended != text else None


def _json_records(sheet: Sheet, text: str) -> Iterator[tuple[int, dict[str, Any]]]:
    values: Iterator[tuple[int, Any]]
    if text.lstrip().startswith("[") and isinstance(whole := parse_json(text), list):
        values = enumerate(whole, 1)
    else:
        lines = enumerate(re.split(r"\r\n?|\n", text) if "\r" in text else text.split("\n"), 1)
        filled = ((number, line.strip().removesuffix(",")) for number, line in lines)
        values = ((number, parse_json(line)) for number, line in filled if line and line[:2] != "//")
    broken = []
    for number, value in values:
        if isinstance(value, dict):
            yield number, value
        else:
            broken.append(number)
    sheet.complain(
        broken, "this is not a whole JSON object, so it is left out; write one object on each line."
    )


def _cells(record: dict[str, Any], prefix: str = "", depth: int = 4) -> Iterator[tuple[str, str]]:
    for key, value in record.items():
        if isinstance(value, str):
            yield prefix + key, value
        elif isinstance(value, dict) and depth and prefix + key != "detail":
            yield from _cells(value, f"{prefix}{key}_", depth - 1)
        elif value is not None:
            yield prefix + key, msgspec.json.encode(value).decode()


def from_records(sheet: Sheet, records: Iterator[tuple[int, dict[str, Any]]]) -> pl.DataFrame:
    """Numbered records as cells. Every record is looked at, so a key may first appear in the last."""
    numbers, rows = [], []
    names: dict[str, Any] = {}
    for number, record in records:
        numbers.append(number)
        rows.append(dict(_cells(record)))
        names |= rows[-1]
        _check_size(sheet.path, len(names), len(rows))
    columns = [pl.Series(name, [row.get(name) for row in rows], TEXT) for name in names if name != ROW]
    return pl.DataFrame([pl.Series(ROW, numbers, pl.UInt32), *columns])


def _filled(cells: list[str]) -> list[str]:
    return [text for cell in cells if (text := cell.strip())]


def _find_header(text: str, separator: str, known: set[str]) -> tuple[tuple[int, bool, int], int]:
    """The position of the likeliest header among the first rows, after how convincing it is."""
    reader = csv.reader(io.StringIO(text[:200_000], newline=""), delimiter=separator)
    rows = [_filled(cells) for cells in islice(reader, _HEADER_WITHIN)] or [[]]
    widths = [len(cells) for cells in rows]
    marks = [
        (
            sum(column_key(cell) in known for cell in cells),
            len(cells) > 1 and not any(map(_NUMERIC.fullmatch, cells)),
            len(cells),
        )
        for cells in rows[: widths.index(max(widths)) + 1]  # a header is never below a full row
    ]
    return max(marks), marks.index(max(marks))


def _read_delimited(sheet: Sheet, text: str, known: set[str], short_rows: bool) -> None:
    csv.field_size_limit(MAX_FILE_BYTES)
    declared = re.match(r'"?sep=(.)"?\r?\n', text)
    separators = [declared[1]] if declared else [",", ";", "\t", "|"]
    headers = {separator: _find_header(text, separator, known) for separator in separators}
    separator = sheet.separator = max(separators, key=lambda separator: headers[separator][0])
    position = headers[separator][1]
    header = next(
        islice(csv.reader(io.StringIO(text[:200_000], newline=""), delimiter=separator), position, None), []
    )
    padded = any(name.startswith(" ") for name in header[1:])
    reader = csv.reader(
        io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=padded, strict=True
    )
    numbered, line = [], 0
    try:
        for index, cells in enumerate(reader):
            if index == position:
                header = cells
            elif index > position and cells != header and any(map(str.strip, cells)):
                numbered.append((line + 1, cells))
            line = reader.line_num
    except csv.Error as error:
        raise DaydreamError(
            f'{sheet.place(line + 1)}: a quotation mark is not closed; write "" for one inside a quoted cell.'
        ) from error
    _check_size(sheet.path, len(_filled(header)), len(numbered))
    if numbered and all(map(_UNIT.fullmatch, _filled(numbered[0][1]))) and len(header) > 1:
        del numbered[0]
    while numbered and _is_summary(numbered[-1][1]):
        sheet.complain(
            [numbered.pop()[0]], "this is a row of totals, so it is left out; delete it from the file."
        )
    sheet.frame = _under_header(sheet, [name.strip() for name in header], numbered, short_rows)


def _is_summary(cells: list[str]) -> bool:
    label, *rest = _filled(cells)
    return (
        bool(_SUMMARY.fullmatch(label)) and len(rest) < len(cells) - 1 and all(map(_NUMERIC.fullmatch, rest))
    )


def _under_header(
    sheet: Sheet, header: list[str], numbered: list[tuple[int, list[str]]], short_rows: bool
) -> pl.DataFrame:
    width = max((index + 1 for index, name in enumerate(header) if name), default=0)
    for name, count in Counter(filter(None, header)).items():
        if count > 1:
            raise DaydreamError(f"{sheet.path} has {count} columns called {name!r}; rename or delete one.")
    # A cell too many or too few may have moved the others under the wrong names.
    shortest = 1 if short_rows else width
    long = {line for line, cells in numbered if len(cells) > len(header) and _filled(cells[len(header) :])}
    short = {line for line, cells in numbered if len(cells) < shortest}
    remedy = f"put quotation marks around a cell that holds {sheet.separator!r}"
    sheet.complain(sorted(long), f"the row has more cells than the header, so it is left out; {remedy}.")
    sheet.complain(sorted(short), f"the row has fewer than the header's {width} cells, so it is left out.")
    kept = [row for row in numbered if row[0] not in long and row[0] not in short]
    columns = [pl.Series(ROW, [line for line, _ in kept], pl.UInt32)]
    for index, name in enumerate(header[:MAX_COLUMNS]):
        cells = [row[index] or None if index < len(row) else None for _, row in kept]
        row_numbers = index == 0 and all(cell and cell.isdecimal() for cell in cells)  # as pandas writes
        if name != ROW and (name or (any(cells) and not row_numbers)):
            columns.append(pl.Series(name or f"column_{index + 1}", cells, TEXT))
    return pl.DataFrame(columns)
