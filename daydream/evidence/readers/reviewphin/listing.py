"""Listing an export's runs and logs."""

import os
from contextlib import suppress
from pathlib import Path

from daydream.evidence.readers.reviewphin.database import Location, opened

DATABASE_NAME = "review-worker.sqlite"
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
