"""Read back a table that Daydream wrote, and a spreadsheet may since have saved. Nothing is derived."""

from collections.abc import Mapping
from pathlib import Path

import polars as pl

from daydream.evidence.readers.tables import columns
from daydream.evidence.readers.tables.export_manifest import TYPES
from daydream.evidence.readers.tables.formula_guard import unguarded
from daydream.evidence.readers.tables.sheets import ROW, Sheet, read_sheet
from daydream.evidence.schema import FLAG, TEXT


def _untouched_csv(path: Path, types: columns.Types) -> pl.DataFrame | None:
    """The file as we wrote it is read quickly and at any size. None means that it has been changed."""
    schema = {name: dtype if dtype.is_numeric() or dtype == FLAG else TEXT for name, dtype in types.items()}
    try:
        with path.open("rb") as file:
            if file.read(4) != b'\xef\xbb\xbf"':
                return None
        header = pl.read_csv(path, n_rows=0, infer_schema=False, glob=False).columns
        if unguarded(pl.Series(header)).to_list() != list(types):
            return None
        return pl.read_csv(
            path, schema=dict(zip(header, schema.values(), strict=True)), glob=False
        ).with_row_index(ROW, 2)
    except pl.exceptions.PolarsError:
        return None


def read_written(path: Path, described: Mapping[str, str]) -> tuple[Sheet, pl.DataFrame]:
    types = {name: TYPES.get(kind, TEXT) for name, kind in described.items()}
    untouched = _untouched_csv(path, types) if path.suffix == ".csv" else None
    sheet = read_sheet(path, types) if untouched is None else Sheet(path, untouched, ",")
    if sheet.separator:
        names = unguarded(pl.Series(sheet.frame.columns))
        cells = (unguarded(cells) if cells.dtype == TEXT else cells for cells in sheet.frame)
        sheet.frame = pl.DataFrame([column.alias(name) for column, name in zip(cells, names, strict=True)])
    if untouched is None and sheet.separator:
        columns.name_columns(sheet, types, {})
    return sheet, columns.typed(sheet, types, verbatim=True).drop(ROW)
