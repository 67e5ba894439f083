"""Listing an export's runs and logs. Imports only the standard library, so that it starts at once."""

import os
from contextlib import suppress

from daydream.evidence.readers.reviewphin.database import Location, opened
from daydream.support.folders import files_below

LogFile = tuple[str, int, int]
"""A path, a size and a time of change."""


def _log_file(entry: os.DirEntry[str]) -> LogFile:
    try:
        status = entry.stat()
    except OSError:
        return entry.path, 0, 0  # reading it will say what is wrong
    return entry.path, status.st_size, status.st_ctime_ns


def list_logs(folder: str) -> dict[str, list[LogFile]]:
    """The logs that are worth reading, by run id."""
    logs = {}
    with suppress(OSError), os.scandir(folder) as runs:
        for run in runs:
            files = files_below(run.path, 6)
            logs[run.name] = sorted(
                _log_file(file) for file in files if file.name in ("session.json", "app.ndjson")
            )
    return logs


def list_runs(file: str, settled: str) -> list[tuple[str, tuple[int, ...], Location]]:
    """Each run's id, checksums of its rows, and where those rows are."""
    with opened(file, settled) as database:
        return list(database.survey())
