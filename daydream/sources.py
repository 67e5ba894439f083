"""``daydream.load``: read sources, then add what follows from them without a judge."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

import polars as pl

from daydream.evidence.loading import read_sources
from daydream.evidence.model import Evidence
from daydream.evidence.readers.registry import discover
from daydream.support.paths import bundled

SourceLike = str | os.PathLike[str] | pl.DataFrame


def default_sources() -> list[Path]:
    """The user's exports in ``data/``, and when there are none, the simulated sample."""
    data = Path("data")
    found = [path for path, reader in discover(data) if reader] if data.is_dir() else []
    return [path for path in found if not path.is_relative_to(data / "sample")] or [bundled("data/sample")]


def load(
    *sources: SourceLike | Iterable[SourceLike],
    logs: str | os.PathLike[str] | None = None,
    columns: Mapping[str, str] | None = None,
    changes: SourceLike | None = None,
    output_dir: str | os.PathLike[str] | None = None,
    scheduler: str | None = None,
) -> Evidence:
    """Read every run in these files, folders or Polars frames of runs. Formats are detected.

    With no source, the exports in ``data/`` are read, or else the simulated sample. ``logs`` is the folder
    of a ReviewPhin export's run logs, ``columns`` maps our column names to those of a plain table, and
    ``changes`` is a table that dates prompt, model and release changes. With ``output_dir`` the tables are
    cached there as Parquet, and only changed runs are read again. ``scheduler`` is a Dask address.
    """
    given = [
        source
        for entry in sources
        for source in ([entry] if isinstance(entry, str | os.PathLike | pl.DataFrame) else entry)
    ]
    evidence = read_sources(
        [source if isinstance(source, pl.DataFrame) else Path(source).expanduser() for source in given]
        or list(default_sources()),
        logs=Path(logs).expanduser() if logs else None,
        columns=columns or {},
        output_dir=Path(output_dir) if output_dir else None,
        scheduler=scheduler,
    )
    return evidence
