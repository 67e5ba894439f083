"""Write tables as plain files that load back equal."""

from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path

import msgspec
import polars as pl

from daydream.errors import DaydreamError
from daydream.evidence.readers.tables import export_manifest
from daydream.evidence.readers.tables.columns import as_text
from daydream.evidence.readers.tables.formula_guard import guarded
from daydream.evidence.readers.tables.sheets import SUFFIXES
from daydream.evidence.schema import FLAG, TABLES, TEXT
from daydream.support.files import MAX_FILE_BYTES, replacing

# An import leaves the other tables to the user, who may add gold.
_IMPORTED = ("runs", "findings", "context", "pull_requests", "people_comments", "problems")


def _for_spreadsheets(frame: pl.DataFrame) -> pl.DataFrame:
    columns = (
        cells if cells.dtype.is_numeric() or cells.dtype == FLAG else guarded(as_text(cells))
        for cells in frame
    )
    names = guarded(pl.Series(frame.columns, dtype=TEXT))
    return pl.DataFrame([cells.alias(name) for cells, name in zip(columns, names, strict=True)])


def as_csv(frame: pl.DataFrame) -> str:
    """CSV that is safe to open in a spreadsheet. Lists and structs are JSON."""
    return _for_spreadsheets(frame).write_csv()


def _write(frame: pl.DataFrame, path: Path, file_format: str) -> None:
    if file_format == "csv":
        # Excel takes UTF-8 for its local encoding unless there is a byte order mark.
        _for_spreadsheets(frame).write_csv(path, include_bom=True, quote_style="non_numeric")
    elif file_format == "jsonl":
        frame.write_ndjson(path)
        if path.stat().st_size > MAX_FILE_BYTES:
            raise DaydreamError("A table is too large to be read back from JSON Lines; use --format parquet.")
    else:
        frame.write_parquet(path)


def refuse_sources(folder: Path, sources: Iterable[Path]) -> None:
    for source in sources:
        replaced = source.stem.lower() in TABLES and source.resolve().parent == folder.resolve()
        if replaced or folder.resolve().is_relative_to(source.resolve()):
            raise DaydreamError(
                f"Writing to {folder} would change the source {source}; choose another --out."
            )


def check_destination(folder: Path, written_by: str) -> list[str]:
    """The files of an earlier write that will be replaced. Any other table in the folder is refused."""
    if folder.exists() and not folder.is_dir():
        raise DaydreamError(f"{folder} is a file; give a folder to --out.")
    earlier = export_manifest.read_manifest(folder)
    ours = earlier.files if earlier and earlier.written_by == written_by else {}
    names = TABLES if written_by == "export" else _IMPORTED
    tables = [
        path for path in folder.glob("*") if path.stem.lower() in names and path.suffix.lower() in SUFFIXES
    ]
    for path in tables:
        if path.name not in ours:
            raise DaydreamError(
                f"{path} is not from an earlier {written_by} and would be lost; choose another --out."
            )
    return [path.name for path in tables]


def write_tables(
    tables: Mapping[str, pl.DataFrame], folder: Path, file_format: str, written_by: str
) -> list[str]:
    """Write the runs and each other table that has rows. No file changes until all of them are written."""
    earlier = check_destination(folder, written_by)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    files = {f"{name}.{file_format}": rows for name, rows in tables.items() if rows.height or name == "runs"}
    types = {
        name: {key: export_manifest.type_name(dtype) for key, dtype in rows.schema.items()}
        for name, rows in files.items()
    }
    description = export_manifest.ExportManifest(export_manifest.VERSION, written_by, types)
    with ExitStack() as staged:
        for name, rows in files.items():
            _write(rows, staged.enter_context(replacing(folder / name)), file_format)
        listing = staged.enter_context(replacing(folder / export_manifest.NAME))
        listing.write_bytes(msgspec.json.format(msgspec.json.encode(description)) + b"\n")
    for name in set(earlier) - files.keys():
        (folder / name).unlink()
    return list(files)
