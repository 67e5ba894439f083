"""Listing an export's runs with a stamp for each. Imports only the standard library, so it starts at once."""

from daydream.evidence.readers.reviewphin.database import Location, opened
from daydream.support.folders import files_below

LogFile = tuple[str, int, int]
"""A path, a size and a time of change."""


def _log_files(folder: str, run_id: str) -> list[LogFile]:
    found = []
    if "/" not in run_id and "\0" not in run_id and run_id.strip("."):
        for entry in files_below(f"{folder}/{run_id}", 6):
            if entry.name in ("session.json", "app.ndjson"):
                try:
                    status = entry.stat()
                    found.append((entry.path, status.st_size, status.st_ctime_ns))
                except OSError:
                    found.append((entry.path, 0, 0))
    return sorted(found)


def survey(file: str, settled: str, logs: str) -> list[tuple[str, str, Location, list[LogFile]]]:
    """For each run: its id, a stamp of its rows and logs, where the rows are, and the logs worth reading."""
    runs = []
    with opened(file, settled) as database:
        for run_id, checksums, location in database.survey():
            files = _log_files(logs, run_id)
            runs.append((run_id, f"{checksums}{files}", location, files))
    return runs
