"""``daydream.load``: read sources, then add what follows from them without a judge."""

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import polars as pl

from daydream.analysis.behaviour.files_read import with_measures
from daydream.errors import DaydreamError
from daydream.evidence.dated_changes import with_changes
from daydream.evidence.loading.joins import with_join_problems
from daydream.evidence.loading.merging import in_order
from daydream.evidence.loading.pipeline import read_sources
from daydream.evidence.model import Evidence
from daydream.evidence.pricing.costs import with_costs
from daydream.evidence.readers.registry import discover
from daydream.judging.rubrics_used import with_rubrics_apart
from daydream.support.paths import bundled, output_folder

SourceLike = str | os.PathLike[str] | pl.DataFrame | pl.LazyFrame


def default_sources() -> list[Path]:
    """The user's exports in ``data/``, and when there are none, the simulated sample."""
    data = Path("data")
    if not data.is_dir():
        return [bundled("data/sample")]
    # A ReviewPhin export may lie directly in the folder, with other exports in folders beside it.
    folders = [path for path in sorted(data.iterdir()) if path.is_dir() and path.name != "run-logs"]
    found = [path for start in (data, *folders) for path, reader in discover(start) if reader]
    own = [path for path in dict.fromkeys(found) if not path.is_relative_to(data / "sample")]
    return own or [bundled("data/sample")]


def _expanded(source: object) -> list[Path | pl.DataFrame]:
    if isinstance(source, pl.DataFrame | pl.LazyFrame):
        return [source.lazy().collect()]
    if not isinstance(source, str | os.PathLike):
        raise DaydreamError(f"A source is a path or a Polars frame, not {type(source).__name__}.")
    path = Path(source).expanduser()
    if path.parts[:2] == ("data", "sample") and not Path("data/sample").exists():
        return [bundled("data/sample").joinpath(*path.parts[2:])]  # The manual's examples work in any folder.
    # Naming the checkout's data/ must not mix the simulated sample in with real runs.
    holds_sample = path.resolve() == Path("data").resolve() == bundled("data/sample").parent
    return [*default_sources()] if holds_sample else [path]


def load(
    *sources: SourceLike | Iterable[SourceLike],
    logs: str | os.PathLike[str] | None = None,
    columns: Mapping[str, str] | None = None,
    changes: str | os.PathLike[str] | pl.DataFrame | None = None,
    output_dir: str | os.PathLike[str] | None = None,
    scheduler: str | None = None,
) -> Evidence:
    """Read every run in these files, folders or Polars frames of runs. Formats are detected.

    Args:
        *sources: Paths, frames, or lists of them. With none, the exports in ``data/`` are read, or else the
            simulated sample.
        logs: The folder of a ReviewPhin export's run logs.
        columns: For a plain table, the name that it gives to each of our columns.
        changes: A table that dates prompt, model and release changes.
        output_dir: Where to cache the tables as Parquet, so that only changed runs are read again.
        scheduler: The address of a Dask scheduler to read on.

    Returns:
        The evidence of all the sources together. What could not be read is listed in its ``problems``.

    Example:
        >>> evidence = daydream.load(pl.DataFrame({"run_id": ["r1", "r2"], "cost_usd": [0.25, 0.5]}))
        >>> evidence.runs["cost_usd"].sum()
        0.75
    """
    given = [
        expanded
        for entry in sources
        for source in (entry if isinstance(entry, Iterator | list | tuple | set) else [entry])
        for expanded in _expanded(source)
    ]
    evidence = read_sources(
        given or default_sources(),
        logs=Path(logs).expanduser() if logs else None,
        columns=columns or {},
        output_dir=Path(output_dir) if output_dir else None,
        scheduler=scheduler,
    )
    prices = output_folder(Path(output_dir), "evidence") / "prices" if output_dir else None
    evidence = with_join_problems(with_changes(evidence, changes))
    evidence = with_rubrics_apart(evidence)
    return in_order(with_measures(with_costs(evidence, prices)))
