"""What the page carries in compressed form: columns of data, the runs' details, and plotly.js."""

import base64
import hashlib
import zlib
from collections.abc import Mapping
from contextlib import suppress
from importlib.util import find_spec
from io import BytesIO
from pathlib import Path

import polars as pl

from daydream.support.files import write_atomic

POSITION = "_position"
"""A run's place in the page, oldest first."""
CHUNK = 200
DETAIL_BUDGET = 5_000_000
"""Bytes of the page that findings and reasons may take. The newest runs come first."""
_AT_ONCE = 10
_NUMBER = "_chunk"


def packed(data: bytes) -> str:
    return base64.b64encode(zlib.compress(data, 3, wbits=31)).decode()


def columnar(frame: pl.DataFrame) -> str:
    """A JSON object with a list for each column."""
    return frame.select(pl.all().implode()).write_ndjson().rstrip()


def script_hash(source: bytes) -> str:
    """The token by which a content security policy allows exactly this script."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(source).digest()).decode()}'"


def plotly_library(folder: Path) -> tuple[str, str]:
    """The hash of plotly.js, and the library compressed.

    Compressing is slow, so the result is kept in the folder. The hash is always taken afresh, so a page
    would refuse to run a kept copy that was changed.
    """
    package = find_spec("plotly")
    assert package and package.origin
    source = (Path(package.origin).parent / "package_data" / "plotly.min.js").read_bytes()
    token = script_hash(source)
    kept = folder / f"plotly-{zlib.crc32(token.encode()):08x}.bin"
    compressed = b""
    with suppress(OSError):
        compressed = kept.read_bytes()
    if compressed[:4] != zlib.crc32(compressed[4:]).to_bytes(4) or len(compressed) <= 4:
        compressed = zlib.compress(source, 6, wbits=31)
        compressed = zlib.crc32(compressed).to_bytes(4) + compressed
        write_atomic(kept, compressed)
    return token, base64.b64encode(compressed[4:]).decode()


def detail_chunks(run_ids: pl.Series, tables: Mapping[str, pl.DataFrame]) -> list[str]:
    """The tables' rows for ``CHUNK`` runs at a time, from the newest back, as far as the budget goes."""
    positions = run_ids.to_frame().with_row_index(POSITION)
    chunks: list[str] = []
    spent = 0
    for end in range(positions.height, 0, -CHUNK * _AT_ONCE):
        for chunk in map(packed, _chunks(positions[max(end - CHUNK * _AT_ONCE, 0) : end], tables)):
            spent += len(chunk)
            if spent > DETAIL_BUDGET:
                return chunks
            chunks.append(chunk)
    return chunks


def _chunks(positions: pl.DataFrame, tables: Mapping[str, pl.DataFrame]) -> list[bytes]:
    """A JSON object for each chunk of these runs, with each table as a list per column."""
    numbered = positions.lazy().with_columns(((pl.max(POSITION) - pl.col(POSITION)) // CHUNK).alias(_NUMBER))
    chunks = numbered.select(pl.col(_NUMBER).unique().sort())
    for name, table in tables.items():
        rows = table.lazy().join(numbered, on="run_id", maintain_order="left").drop("run_id")
        lists = (
            rows.group_by(_NUMBER).agg(pl.all()).select(_NUMBER, pl.struct(pl.exclude(_NUMBER)).alias(name))
        )
        chunks = chunks.join(lists, on=_NUMBER, how="left", maintain_order="left")
    lines = BytesIO()
    chunks.drop(_NUMBER).collect().write_ndjson(lines)
    return lines.getvalue().split(b"\n")[:-1]
