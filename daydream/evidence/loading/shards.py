"""Shards: the tables of one batch of units, as Parquet. A large table stays in them until it is used."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from io import BytesIO
from pathlib import Path

import polars as pl

from daydream.evidence.readers.base import Reader, Source, Unit
from daydream.evidence.rows import UNIT, Rows
from daydream.evidence.schema import SCHEMAS, conform, empty

LARGE_TABLES = ("steps", "tool_calls", "context")
ROW_HASH = "_hash"
"""Stored with each row of a large table, so that a change shows without reading its text."""
INDEX = "_index"

Part = Path | bytes
"""One table of one shard: a file in the cache, or the same bytes in memory."""


@dataclass(frozen=True)
class Work:
    """Units of one source, and for each the token that tags its rows."""

    reader: Reader
    source: Source
    units: Sequence[Unit]
    tokens: Sequence[str]


def row_hash(table: str) -> pl.Expr:
    return pl.struct(name for name in SCHEMAS[table] if name != "run_id").hash()


def read_batch(batch: Sequence[Work]) -> dict[str, bytes]:
    """Read units into one shard. This is what worker processes run."""
    rows = Rows()
    for work in batch:
        for unit, token in zip(work.units, work.tokens, strict=True):
            rows.unit = token
            with rows.attempt(unit.key):
                work.reader.read(work.source, unit, rows)
    shard = {}
    for table, frame in rows.frames().items():
        hashed = frame.with_columns(row_hash(table).alias(ROW_HASH)) if table in LARGE_TABLES else frame
        buffer = BytesIO()
        hashed.write_parquet(buffer, compression_level=1, statistics=False)
        shard[table] = buffer.getvalue()
    return shard


def scan_parts(parts: Sequence[Part]) -> pl.LazyFrame:
    return pl.concat([pl.scan_parquet(part, glob=False) for part in parts], how="diagonal_relaxed")


@dataclass(frozen=True)
class StoredTable:
    """A large table that has not been read yet."""

    name: str
    parts: Mapping[str, Part]
    """By shard."""
    owners: pl.DataFrame
    """The runs that count, in order: ``shard``, ``_unit``, ``run_id`` as stored, and ``_id`` as shown."""

    def filter(self, wanted: pl.Series) -> "StoredTable":
        return replace(self, owners=self.owners.filter(pl.col("_id").is_in(wanted.implode())))

    def needed(self) -> list[Part]:
        shards = self.owners["shard"].unique(maintain_order=True)
        return [self.parts[shard] for shard in shards if shard in self.parts]

    def hashed(self) -> pl.LazyFrame:
        """The rows with their hashes. A run's rows keep their order, but the runs are in none."""
        if not (parts := self.needed()):
            return empty(self.name).lazy().with_columns(row_hash(self.name).alias(ROW_HASH))
        owners = self.owners.lazy().select(UNIT, "run_id", "_id")
        rows = scan_parts(parts).join(owners, on=[UNIT, "run_id"], maintain_order="left")
        return rows.with_columns(run_id="_id").drop(UNIT, "_id")

    def lazy(self) -> pl.LazyFrame:
        return self.hashed().drop(ROW_HASH)

    def collect(self) -> pl.DataFrame:
        return in_run_order(self.name, self.lazy().collect(), self.owners["_id"].unique(maintain_order=True))


def tidy(table: str, frame: pl.DataFrame) -> pl.DataFrame:
    """Further columns in name order and without empty ones, so that they do not depend on the shards."""
    further = [c.name for c in frame if c.name not in SCHEMAS[table] and c.null_count() < frame.height]
    return frame[[*SCHEMAS[table], *sorted(further)]] if frame.height else conform(table, pl.DataFrame())


def in_run_order(
    table: str, frame: pl.DataFrame, run_ids: pl.Series, then: Sequence[str] = ()
) -> pl.DataFrame:
    """The rows of these runs, in their order. One run's rows keep theirs, unless ``then`` sorts them."""
    places = placed(frame.select("run_id", *then), run_ids.alias("run_id").to_frame(), ["run_id"], then)
    return tidy(table, taken(frame, places[INDEX]))


# A table has many columns that a given source leaves empty. Joining and sorting whole rows would fill each
# of them in memory, so the order is worked out on the keys alone.


def placed(keys: pl.DataFrame, runs: pl.DataFrame, on: list[str], then: Sequence[str] = ()) -> pl.DataFrame:
    """The rows of ``keys`` that join ``runs``, in the runs' order, each with its ``INDEX`` in ``keys``."""
    if keys.select(on).equals(runs.select(on)):  # a row for each run, and already in order
        return runs.with_row_index(INDEX)
    joined = keys.with_row_index(INDEX).join(runs.with_row_index("_position"), on=on)
    return joined.sort("_position", *then, INDEX)


def compact(frame: pl.DataFrame) -> pl.DataFrame:
    """The frame with its empty columns as constants, which take no memory."""
    blank = [cells for cells in frame if frame.height and cells.null_count() == frame.height]
    return frame.with_columns(pl.lit(None, cells.dtype).alias(cells.name) for cells in blank)


def taken(frame: pl.DataFrame, indexes: pl.Series) -> pl.DataFrame:
    """These rows of the frame; ``indexes`` holds none twice."""
    return frame if len(indexes) == frame.height and indexes.is_sorted() else compact(frame)[indexes]
