"""The collector that readers add rows to, and its conversion to typed, redacted frames."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from itertools import chain, groupby
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import polars as pl

from daydream.errors import DaydreamError
from daydream.evidence.schema import ACCOUNT, COUNT, FLAG, NUMBER, STORED_SCHEMAS, TEXT, TIME, conform
from daydream.support.dates import as_utc, parse_time
from daydream.support.files import encodable
from daydream.support.redaction import MAY_HOLD_A_SECRET, redact

UNIT = "_unit"
"""The column that says which unit of a source a row came from, until the tables are merged."""

_SAMPLE = 2000
_LABELS = ("reviewer", "model", "prompt", "release", "tenant", "case_id", "head_sha")
_UNKNOWN = ("unknown", "undefined", "null", "NULL", "None", "n/a", "N/A", "-")
"""What programs write for a label that they do not know. Plain tables, which people type, have more."""


class _Typed(NamedTuple):
    columns: Mapping[str, pl.DataType]
    unit: str
    rows: Sequence[tuple[Any, ...]]


def describe(error: BaseException) -> str:
    """An exception as the cause in a ``problems`` message."""
    if isinstance(error, DaydreamError):
        return str(error)
    if isinstance(error, OSError):
        return f"Could not be read: {error.strerror or error}."
    if isinstance(error, RecursionError):
        return "Could not be read: it is nested too deeply."
    cause = f"the field {error} is missing" if isinstance(error, KeyError) else str(error).split("\n")[0]
    return f"Could not be read: {cause[:300].rstrip('.')}."


class Rows:
    """What a reader found. Columns that a table does not declare are kept as further columns."""

    def __init__(self) -> None:
        self.unit = ""
        self._rows: dict[str, list[dict[str, Any]]] = {table: [] for table in STORED_SCHEMAS}
        self._frames: dict[str, list[pl.DataFrame]] = {table: [] for table in STORED_SCHEMAS}
        self._typed: dict[str, list[_Typed]] = {table: [] for table in STORED_SCHEMAS}
        self._held: list[list[Any]] = [
            held[table]
            for held in (self._rows, self._typed, self._frames)
            for table in STORED_SCHEMAS
            if table != "problems"
        ]

    def add(self, table: str, /, **values: Any) -> None:
        """Add one row. A time may be a ``datetime`` or ISO 8601 text."""
        values[UNIT] = self.unit
        self._rows[table].append(values)

    def add_typed(
        self, table: str, columns: Mapping[str, pl.DataType], rows: Sequence[tuple[Any, ...]]
    ) -> None:
        """Add rows whose values are sure to have their columns' types; much quicker than ``add``."""
        if rows:
            self._typed[table].append(_Typed(columns, self.unit, rows))

    def extend(self, table: str, frame: pl.DataFrame) -> None:
        """Add many rows whose values already have, or cast to, the declared types."""
        if frame.height:
            self._frames[table].append(conform(table, frame).with_columns(pl.lit(self.unit).alias(UNIT)))

    def problem(
        self,
        path: str | Path,
        message: str,
        run_id: str | None = None,
        *,
        affects_verdict: bool = False,
        column_name: str | None = None,
    ) -> None:
        """``affects_verdict`` is for evidence that is lost or in doubt, in ``column_name`` or altogether."""
        self.add(
            "problems",
            path=str(path),
            run_id=run_id,
            message=message,
            affects_verdict=affects_verdict,
            column_name=column_name,
        )

    def unused(self, path: str | Path, reason: str) -> None:
        """Name a file that is not read, and that nobody would expect to be."""
        self.add(ACCOUNT, path=str(path), reading=reason)

    @contextmanager
    def attempt(self, path: str | Path, run_id: str | None = None) -> Iterator[None]:
        """Turn any failure in the block into a ``problems`` row, and drop the block's other rows."""
        marks = [len(held) for held in self._held]
        try:
            yield
        except (Exception, pl.exceptions.PanicException) as error:
            for held, mark in zip(self._held, marks, strict=True):
                del held[mark:]
            self.problem(path, describe(error), run_id, affects_verdict=True)

    def frames(self) -> dict[str, pl.DataFrame]:
        """The tables that have rows. ``problems`` comes after the rest, to hold the wrong types seen."""
        tables = {}
        for table in STORED_SCHEMAS:
            parts = [*([self._frame(table)] if self._rows[table] else []), *self._frames[table]]
            for columns, blocks in groupby(self._typed[table], key=lambda block: block.columns):
                parts.append(conform(table, _typed_frame(columns, list(blocks))))
            if parts:
                tables[table] = redacted(pl.concat(parts, how="diagonal_relaxed"))
        return tables

    def _frame(self, table: str) -> pl.DataFrame:
        rows = self._rows[table]
        layouts = dict.fromkeys(map(tuple, rows))
        names = dict.fromkeys(name for layout in layouts for name in layout)
        cells: Iterator[list[Any]]
        if len(layouts) == 1:
            cells = map(list, zip(*map(dict.values, rows), strict=True))
        else:
            cells = ([row.get(name) for row in rows] for name in names)
        columns = []
        for name, values in zip(names, cells, strict=True):
            dtype = STORED_SCHEMAS[table].get(name) or _inferred(values)
            if not set(map(type, values)) <= _PLAIN.get(dtype, {type(None)}):
                values = self._coerced(table, name, dtype, values)
            try:
                columns.append(_series(name, values, dtype))
            except (TypeError, ValueError, OverflowError, pl.exceptions.PolarsError):
                columns.append(_series(name, self._coerced(table, name, dtype, values), dtype))
        frame = conform(table, pl.DataFrame(columns))
        if table == "runs":
            frame = frame.with_columns(pl.when(~pl.col(name).is_in(_UNKNOWN)).then(name) for name in _LABELS)
        return frame

    def _coerced(self, table: str, name: str, dtype: pl.DataType, values: list[Any]) -> list[Any]:
        coerce = _as_texts if isinstance(dtype, pl.List) else _COERCIONS.get(dtype, _as_text)
        coerced = [None if value is None else coerce(value) for value in values]
        for row, before, after in zip(list(self._rows[table]), values, coerced, strict=True):
            if after is None and before is not None and before != "":
                self.unit = row[UNIT]
                message = (
                    f"{table}.{name} holds {ascii(before)[:60]}, which is not valid; it is left unknown."
                )
                self.problem("", message, row.get("run_id"), affects_verdict=True, column_name=name)
        return coerced


_PLAIN: dict[pl.DataType, set[type]] = {
    TEXT: {str, type(None)},
    COUNT: {int, type(None)},
    NUMBER: {float, type(None)},
    FLAG: {bool, type(None)},
}


def _inferred(values: list[Any]) -> pl.DataType:
    types = set(map(type, values)) - {type(None)}
    if not types:
        return pl.Null()
    for dtype, allowed in ((FLAG, {bool}), (COUNT, {int}), (NUMBER, {int, float}), (TIME, {datetime})):
        if types <= allowed:
            return dtype
    return pl.List(TEXT) if types == {list} else TEXT


def _typed_frame(columns: Mapping[str, pl.DataType], blocks: list[_Typed]) -> pl.DataFrame:
    series = [pl.Series(UNIT, [block.unit for block in blocks for _ in block.rows], TEXT)]
    cells = list(chain.from_iterable(row for block in blocks for row in block.rows))
    for place, (name, dtype) in enumerate(columns.items()):
        values = cells[place :: len(columns)]
        try:
            series.append(_series(name, values, dtype))
        except (TypeError, ValueError):  # a file's name need not be valid Unicode
            series.append(_series(name, list(map(_as_text, values)), dtype))
    return pl.DataFrame(series)


def _series(name: str, values: list[Any], dtype: pl.DataType) -> pl.Series:
    if isinstance(dtype, pl.List):
        # Polars would make a Series of each list, which takes many times longer.
        return pl.Series(
            name, msgspec.json.Encoder().encode_lines(values).decode().split("\n")[:-1]
        ).str.json_decode(dtype)
    return pl.Series(name, values, dtype)


# Each of these gives a value in a column's type, or None when the value has no such reading.


def _as_text(value: Any) -> str | None:
    return encodable(value) if isinstance(value, str | int | float) else None


def _as_texts(value: Any) -> list[str | None] | None:
    return [_as_text(item) for item in value] if isinstance(value, list | tuple) else None


def _as_time(value: Any) -> datetime | None:
    return as_utc(value) if isinstance(value, datetime) else parse_time(value)


def _as_flag(value: Any) -> bool | None:
    return bool(value) if value in (0, 1) else None


def _as_number(value: Any) -> float | None:
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        return None


def _as_count(value: Any) -> int | None:
    number = _as_number(value)
    return int(number) if number is not None and number.is_integer() and abs(number) < 2**53 else None


_COERCIONS: dict[pl.DataType, Callable[[Any], Any]] = {
    TIME: _as_time,
    FLAG: _as_flag,
    NUMBER: _as_number,
    COUNT: _as_count,
}


def redacted(frame: pl.DataFrame) -> pl.DataFrame:
    """The frame with credentials removed from its text columns. Ids are left, as tables join on them."""
    names = [n for n, dtype in frame.schema.items() if dtype == TEXT and n != UNIT and not n.endswith("_id")]
    if not names or not frame.height:
        return frame
    for name in names:
        cells = frame[name]
        if cells.null_count() == frame.height:
            continue
        # A long column of labels has few distinct values, and only those are searched.
        values = cells.unique() if cells.head(_SAMPLE).n_unique() * 4 < min(len(cells), _SAMPLE) else cells
        suspect = pl.any_horizontal(pl.col(name).str.contains(pattern) for pattern in MAY_HOLD_A_SECRET)
        texts = values.to_frame().filter(suspect)[name].unique()
        if changes := {text: safe for text in texts if (safe := redact(text)) != text}:
            frame = frame.with_columns(cells.replace(changes))
    return frame
