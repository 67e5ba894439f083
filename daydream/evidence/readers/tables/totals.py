"""Rows of totals that no word marks as such, or whose other cells are all filled."""

import math

import polars as pl

from daydream.evidence.readers.tables.cells import ROW
from daydream.evidence.readers.tables.sheets import SUMMARY_WORD, TOTALS_LEFT_OUT, Sheet
from daydream.evidence.schema import TEXT, TIME

_MOST = 3
"""A table has at most this many: a sum and a mean below it, and perhaps one above."""


def _summarises(value: float, cells: pl.Series) -> bool:
    """Whether the value is the cells' sum, mean or count, as it may have been rounded."""
    decimals = len(f"{value:.6f}".rstrip("0").partition(".")[2])
    rounding = 0.5001 * 10**-decimals if decimals else 0
    total, count = float(cells.sum()), cells.count()
    return count > 0 and any(
        math.isclose(value, figure, rel_tol=1e-6, abs_tol=rounding)
        for figure in (total, total / count, count)
    )


def without_totals(sheet: Sheet, runs: pl.DataFrame) -> pl.DataFrame:
    """Leave out a row that has no label, where all others have one, and whose numbers summarise theirs."""
    labels = [cells.name for cells in runs if cells.dtype in (TEXT, TIME) and cells.count()]
    numbers = [cells.name for cells in runs if cells.dtype.is_numeric() and cells.name != ROW]
    if not labels or not numbers or runs.height < 3:
        return runs
    # A task may well be called "sum", so such a word counts only in the first row and the last few.
    at_an_end = (pl.col(ROW) == runs[ROW][0]) | (pl.col(ROW) >= runs[ROW].tail(_MOST)[0])
    unlabelled = runs
    for name in labels:
        word = pl.col(name).str.contains(rf"(?i)^{SUMMARY_WORD}$") if runs.schema[name] == TEXT else False
        unlabelled = unlabelled.filter(pl.col(name).is_null() | (at_an_end & word))
    if not 0 < unlabelled.height <= _MOST or runs.height - unlabelled.height < 2:
        return runs
    others = runs.filter(~pl.col(ROW).is_in(unlabelled[ROW].implode()))
    totals, unclear = [], []
    for row in unlabelled.iter_rows(named=True):
        fits = [_summarises(row[name], others[name]) for name in numbers if row[name] is not None]
        if fits and all(fits):
            totals.append(row[ROW])
        elif any(fits) or (fits and row[ROW] > others[ROW][-1] and all(row[name] is None for name in labels)):
            unclear.append(row[ROW])
    sheet.complain(totals, TOTALS_LEFT_OUT, affects_verdict=False)
    sheet.complain(unclear, "this row counts as a run, but looks like totals; delete it, or give it labels.")
    return runs.filter(~pl.col(ROW).is_in(totals)) if totals else runs
