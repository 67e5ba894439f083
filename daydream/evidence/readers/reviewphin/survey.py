"""Listing an export's runs and logs. Imports only the standard library, so that it starts at once."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from daydream.evidence.readers.reviewphin.database import Location, opened

DATABASE_NAME = "review-worker.sqlite"
LARGE_DATABASE = 2 * 1024 * 1024
"""From this size on, the listings are worth processes of their own."""
_MOST_FOLDERS = 1000

LogFile = tuple[str, int, int]
"""A path, a size and a time of change."""


def _log_file(path: str) -> LogFile:
    try:
        status = os.stat(path)  # noqa: PTH116  (a Path for each file would double the time)
    except OSError:
        return path, 0, 0  # reading it will say what is wrong
    return path, status.st_size, status.st_ctime_ns


def _sessions(start: str) -> list[LogFile]:
    files, folders = [], [start]
    for folder in folders:
        try:
            names = os.listdir(folder)  # noqa: PTH208
        except OSError:
            continue
        for name in names:
            if name == "session.json":
                files.append(_log_file(f"{folder}/{name}"))
            elif len(folders) < _MOST_FOLDERS:
                folders.append(f"{folder}/{name}")
    return files


def list_logs(folder: str) -> dict[str, list[LogFile]]:
    """The logs that are worth reading, by run id."""
    logs = {}
    with suppress(OSError):
        for run_id in os.listdir(folder):  # noqa: PTH208
            run = f"{folder}/{run_id}"
            files = _sessions(f"{run}/copilot") or _sessions(run)
            application = _log_file(f"{run}/app.ndjson")
            if application[2] or os.path.lexists(application[0]):
                files.append(application)
            logs[run_id] = sorted(files)
    return logs


def list_runs(file: str, settled: str) -> list[tuple[str, tuple[int, ...], Location]]:
    """Each run's id, checksums of its rows, and where those rows are."""
    with opened(file, settled) as database:
        return list(database.survey())


def database_of(source: Path) -> Path:
    return source / DATABASE_NAME if source.is_dir() else source


def listings(file: Path, settled: Path, logs: Path | None) -> tuple[partial[Any], partial[Any]]:
    """The calls that list an export's runs, and its logs."""
    folder = logs.absolute() if logs else file.parent / "run-logs"
    return partial(list_runs, str(file), str(settled)), partial(list_logs, str(folder))


def likely_listings(sources: Iterable[Path], logs: Path | None) -> Iterator[partial[Any]]:
    """The calls that loading these sources will begin with, if one of them looks like a large export."""
    for source in sources:
        with suppress(OSError):
            file = database_of(source)
            if file.suffix == ".sqlite" and file.stat().st_size > LARGE_DATABASE:
                yield from listings(file, file, logs)
                return
