"""What the page carries in compressed form: columns of data, the runs' details, and plotly.js."""

import base64
import hashlib
import zlib
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

import polars as pl

from daydream.support.files import write_atomic

POSITION = "_position"
"""A run's place in the page, oldest first."""
CHUNK = 200
DETAIL_BUDGET = 5_000_000
"""Bytes of the page that findings and reasons may take. The newest runs come first."""
_AT_ONCE = 4


def packed(data: bytes, level: int = 4) -> str:
    return base64.b64encode(zlib.compress(data, level, wbits=31)).decode()


def columnar(frame: pl.DataFrame) -> str:
    """A JSON object with a list for each column."""
    return frame.select(pl.all().implode()).write_ndjson().rstrip()


def script_hash(source: bytes) -> str:
    """The token by which a content security policy allows exactly this script."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(source).digest()).decode()}'"


def plotly_library(folder: Path) -> tuple[str, str]:
    """The hash of plotly.js and the library compressed. Compressing is slow, so it is kept in the folder."""
    package = find_spec("plotly")
    assert package and package.origin
    source = (Path(package.origin).parent / "package_data" / "plotly.min.js").read_bytes()
    kept = folder / f"plotly-{zlib.crc32(source):08x}.txt"
    with suppress(OSError, ValueError):
        checksum, content = kept.read_text(encoding="ascii").split(" ", 1)
        if int(checksum) == zlib.crc32(content.encode()):
            token, library = content.split(" ")
            return token, library
    token, library = script_hash(source), packed(source, level=6)
    write_atomic(kept, f"{zlib.crc32(f'{token} {library}'.encode())} {token} {library}")
    return token, library


def detail_chunks(positions: pl.DataFrame, tables: Mapping[str, pl.DataFrame]) -> list[str]:
    """The tables' rows for ``CHUNK`` runs at a time, from the newest back, as far as the budget goes."""
    chunks: list[str] = []
    spent = 0
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        for batch in _batches(positions, tables):
            for chunk in pool.map(packed, batch):
                spent += len(chunk)
                if spent > DETAIL_BUDGET:
                    return chunks
                chunks.append(chunk)
    return chunks


def _batches(positions: pl.DataFrame, tables: Mapping[str, pl.DataFrame]) -> Iterator[list[bytes]]:
    placed = {
        name: table.join(positions, on="run_id", maintain_order="left")
        .drop("run_id")
        .sort(POSITION, maintain_order=True)
        for name, table in tables.items()
    }

    def chunk(end: int) -> bytes:
        parts = []
        for name, table in placed.items():
            first, last = table[POSITION].search_sorted(pl.Series([max(end - CHUNK, 0), end]), "left")
            parts.append(f'"{name}":{columnar(table[first:last])}')
        return f"{{{','.join(parts)}}}".encode()

    ends = range(positions.height, 0, -CHUNK)
    for start in range(0, len(ends), _AT_ONCE):
        yield [chunk(end) for end in ends[start : start + _AT_ONCE]]
