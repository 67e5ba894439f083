"""From paths to ``Evidence``."""

from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from daydream.errors import DaydreamError
from daydream.evidence.model import Evidence, from_frames
from daydream.evidence.readers.base import Source
from daydream.evidence.readers.registry import discover
from daydream.evidence.rows import UNIT, Rows


def read_sources(sources, logs, columns, output_dir, scheduler) -> Evidence:
    parts = {}
    with TemporaryDirectory() as scratch:
        for given in sources:
            if isinstance(given, pl.DataFrame):
                given.write_parquet(Path(scratch, f"frame{len(parts)}.parquet"))
                given = Path(scratch, f"frame{len(parts)}.parquet")
            for path, reader in discover(given):
                rows = Rows()
                if reader is None:
                    rows.problem(path, "In no known format.")
                else:
                    source = Source(path, Path(scratch), columns, logs)
                    units = list(reader.units(source))
                    for unit in reader.fill(source, units) if reader.fill else units:
                        with rows.attempt(unit.key):
                            reader.read(source, unit, rows)
                for name, frame in rows.frames().items():
                    if name == "runs":
                        frame = frame.with_columns(
                            format=pl.col("format").fill_null(reader.format),
                            source=pl.col("source").fill_null(path.name),
                        )
                    parts.setdefault(name, []).append(frame.drop(UNIT))
    if "runs" not in parts:
        raise DaydreamError(f"No runs were found. {parts.get('problems', [pl.DataFrame()])[0].rows()}")
    return from_frames(**{name: pl.concat(frames, how="diagonal_relaxed") for name, frames in parts.items()})
