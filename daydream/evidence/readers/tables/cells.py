"""Names and cells as text: what two spellings have in common, and what stands for "unknown"."""

import re
import unicodedata
from collections.abc import Callable
from typing import Literal

import polars as pl

ROW = "_row"
"""The column that says where in its file a row is."""

PLACEHOLDER = (
    r"(?i:n/?a|n\.a\.|#n/a|<na>|na[nt]|null|nil|undefined|unknown|\(null\)|\(blank\))"
    r"|None|NONE|\\N|--?|[–—]"
)
"""What people and programs write for a value that they do not have."""
_BLANKS = " \t\r\n\0\u00a0\u200b\ufeff"
_MISSING = rf"^(?:{PLACEHOLDER}|none|\?|)$"


def column_key(name: str) -> str:
    """What ``Run ID``, ``runId`` and ``run_id`` have in common."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold())


def changed_where(cells: pl.Series, wanted: pl.Series, change: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """Apply a slow ``change`` only to the cells that need it, which in a large file are few or none."""
    places = wanted.arg_true()
    return cells.clone().scatter(places, change(cells.gather(places))) if len(places) else cells


def by_value(cells: pl.Series, change: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """Apply a slow ``change`` once to each distinct value."""
    values = cells.drop_nulls().unique(maintain_order=True)
    changed = change(values)
    if values.is_empty():
        return pl.Series(cells.name, dtype=changed.dtype).extend_constant(None, len(cells))
    return cells.replace_strict(values, changed, default=None, return_dtype=changed.dtype)


def normalized(cells: pl.Series, form: Literal["NFC", "NFKC"]) -> pl.Series:
    """Text in one Unicode form. ASCII is in all of them."""
    wide = cells.str.len_bytes() != cells.str.len_chars()
    return changed_where(cells, wide, lambda text: text.str.normalize(form))


def stripped(cells: pl.Series) -> pl.Series:
    return cells.str.strip_chars(_BLANKS).replace("", None)


def blanked(cells: pl.Series, pattern: str) -> pl.Series:
    """Null in place of the cells that match."""
    return cells.set(cells.str.contains(pattern).fill_null(False), None)


def present(cells: pl.Series) -> pl.Series:
    """Numbers, dates or keywords without surrounding spaces, and null in place of a placeholder."""
    plain = cells.str.contains(r"^[0-9][ -~]*[!-~]$|^[0-9]$")
    return changed_where(cells, ~plain, lambda text: blanked(text.str.strip_chars(_BLANKS), _MISSING))
