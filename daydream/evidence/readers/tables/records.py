"""JSON Lines and JSON arrays as rows of text."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import msgspec
import polars as pl

from daydream.errors import DaydreamError
from daydream.evidence.readers.tables.cells import ROW
from daydream.evidence.readers.tables.grids import check_size
from daydream.evidence.schema import TEXT

# Decimals stay as they were typed: a release 1.10 is not 1.1.
_AS_TYPED = msgspec.json.Decoder(float_hook=str)
_ARRAY_START = re.compile(r"(?:\s|//.*)*+(?=\[)")


def typed_value(text: str) -> Any:
    """A JSON value whose decimals are text, or None. NaN, which Python writes for unknown, is null."""
    try:
        return _AS_TYPED.decode(text)
    except (msgspec.MsgspecError, RecursionError):
        mended = re.sub(r'("(?:[^"\\]|\\.)*+"?)|-?(?:NaN|Infinity)', lambda match: match[1] or "null", text)
        return typed_value(mended) if mended != text else None


def is_array(text: str) -> bool:
    return bool(_ARRAY_START.match(text))


def numbered_values(path: Path, text: str) -> Iterator[tuple[int, Any]]:
    """The items of an array, or else the value on each line. None stands for a line that is not JSON."""
    start = _ARRAY_START.match(text)
    if start and isinstance(whole := typed_value(text[start.end() :]), list):
        return enumerate(whole, 1)
    if start and path.suffix.lower() == ".json":
        raise DaydreamError(
            f"{path} is not a whole JSON array; look for a missing end, a comment or a comma too many."
        )
    lines = enumerate(re.split(r"\r\n?|\n", text) if "\r" in text else text.split("\n"), 1)
    filled = ((number, line.strip().removesuffix(",")) for number, line in lines)
    return ((number, typed_value(line)) for number, line in filled if line and line[:2] != "//")


def _cells(record: dict[str, Any], prefix: str = "", depth: int = 4) -> Iterator[tuple[str, str]]:
    for key, value in record.items():
        if isinstance(value, str):
            yield prefix + key, value
        elif isinstance(value, dict) and depth and prefix + key != "detail":
            yield from _cells(value, f"{prefix}{key}_", depth - 1)
        elif value is not None:
            yield prefix + key, msgspec.json.encode(value).decode()


def from_records(path: Path, records: Iterable[tuple[int, dict[str, Any]]]) -> pl.DataFrame:
    """Numbered records as cells. Every record is looked at, so a key may first appear in the last."""
    numbers, rows = [], []
    names: dict[str, Any] = {}
    for number, record in records:
        numbers.append(number)
        rows.append(dict(_cells(record)))
        names |= rows[-1]
        check_size(path, len(names), len(rows))
    columns = [pl.Series(name, [row.get(name) for row in rows], TEXT) for name in names if name != ROW]
    return pl.DataFrame([pl.Series(ROW, numbers, pl.UInt32), *columns])
