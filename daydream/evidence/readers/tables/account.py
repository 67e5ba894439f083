"""The account of a plain table: what became of its rows, and how each column was read."""

import polars as pl

from daydream.evidence.readers.tables.cells import ROW
from daydream.evidence.readers.tables.checks import lookalikes
from daydream.evidence.readers.tables.known_columns import TYPES
from daydream.evidence.readers.tables.sheets import Sheet
from daydream.evidence.rows import Rows
from daydream.evidence.schema import ACCOUNT, COUNT, FLAG, NUMBER, TIME

_TYPE_NAMES = {COUNT: "whole number", NUMBER: "number", FLAG: "true or false", TIME: "time"}


def add_file(rows: Rows, table: str, sheet: Sheet, used: int, reading: str = "read") -> None:
    given = sheet.frame.height + sheet.rows_left_out
    rows.add(ACCOUNT, path=sheet.name, table=table, reading=reading, given=given, used=used)


def add_columns(rows: Rows, table: str, sheet: Sheet, typed: pl.DataFrame) -> None:
    """``typed`` is the sheet's frame with its types, before any row was joined or derived."""
    meant = lookalikes(table, typed)
    for name, heading in sheet.headings.items():
        if name == ROW or name not in typed.columns:
            continue
        cells = typed[name]
        if name in TYPES[table]:
            reading = _TYPE_NAMES.get(cells.dtype, "text")
        elif table != "runs":
            reading = "unused"
        else:
            reading = "own metric" if cells.dtype in (COUNT, NUMBER, FLAG) else "own label"
        rows.add(
            ACCOUNT,
            path=sheet.name,
            table=table,
            heading=heading,
            column_name=name,
            reading=reading,
            given=sheet.frame[name if name in sheet.frame.columns else ROW].count(),
            used=cells.count(),
            lookalike=meant.get(name),
        )
