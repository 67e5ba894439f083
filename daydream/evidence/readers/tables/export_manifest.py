"""The manifest of a folder that Daydream wrote. With it, the tables are read back exactly."""

from pathlib import Path

import msgspec
import polars as pl

from daydream.errors import DaydreamError
from daydream.evidence.readers.base import read_json
from daydream.evidence.schema import COUNT, FLAG, NUMBER, TEXT, TIME

NAME = "daydream-tables.json"
VERSION = 1
TYPES: dict[str, pl.DataType] = {
    "text": TEXT,
    "integer": COUNT,
    "number": NUMBER,
    "boolean": FLAG,
    "time": TIME,
    "list": pl.List(TEXT),
}


class _Versioned(msgspec.Struct):
    version: int


class ExportManifest(_Versioned):
    written_by: str
    """``export`` or ``import``."""
    files: dict[str, dict[str, str]]
    """Each file's columns, with their types."""


def read_manifest(folder: Path) -> ExportManifest | None:
    path = folder / NAME
    if not path.exists():
        return None
    try:
        if (version := read_json(path, _Versioned).version) <= VERSION:
            manifest: ExportManifest = read_json(path, ExportManifest)
            return manifest
    except (ValueError, RecursionError) as error:
        raise DaydreamError(f"{path} is damaged; write the folder again, or delete this file.") from error
    raise DaydreamError(f"{path} has version {version}, from a later Daydream; upgrade to read it.")


def type_name(dtype: pl.DataType) -> str:
    if dtype.is_numeric():
        return "integer" if dtype.is_integer() else "number"
    return next((name for name, known in TYPES.items() if known == dtype), "text")
