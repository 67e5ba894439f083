"""Recognising an export, and reading it run by run."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

from daydream.evidence.readers.base import Reader, Source, Unit
from daydream.evidence.readers.reviewphin import database, runs
from daydream.evidence.readers.reviewphin.listing import DATABASE_NAME, database_of, list_logs, list_runs
from daydream.evidence.rows import Rows
from daydream.support.digests import stamp_of
from daydream.support.sqlite import open_database, settled_database


def _detect(path: Path) -> bool:
    if path.is_dir():
        return (path / DATABASE_NAME).is_file()
    if path.suffix not in (".sqlite", ".sqlite3", ".db") or not path.is_file():
        return False
    if path.name == DATABASE_NAME:
        return True
    try:
        with closing(open_database(path)) as connection:
            return bool(connection.execute("pragma table_info(interaction_runs)").fetchall())
    except sqlite3.Error:
        return path.suffix == ".sqlite"  # so that reading it says what is wrong


def _units(source: Source) -> Iterator[Unit]:
    file = database_of(source.path)
    settled = settled_database(file, source.scratch)
    logs = list_logs(str(source.logs.absolute() if source.logs else file.parent / "run-logs"))
    for run_id, checksums, location in list_runs(str(file), str(settled)):
        files = logs.get(run_id, [])
        yield Unit(f"{file}#{run_id}", stamp_of((checksums, files)), (settled, location, files))


def _fill(source: Source, units: Sequence[Unit]) -> list[Unit]:
    with database.opened(str(database_of(source.path)), str(units[0].payload[0])) as opened:
        records = opened.fetch([unit.payload[1] for unit in units])
    return [
        unit._replace(payload=(record, unit.payload[2])) for unit, record in zip(units, records, strict=True)
    ]


def _read(source: Source, unit: Unit, rows: Rows) -> None:
    record, files = unit.payload
    runs.add_run(record, files, unit.key.rpartition("#")[0], rows)


READER = Reader("reviewphin", _detect, _units, _read, _fill)
