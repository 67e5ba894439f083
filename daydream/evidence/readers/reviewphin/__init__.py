"""A ReviewPhin export: ``review-worker.sqlite`` and ``run-logs/``."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from daydream.errors import DaydreamError
from daydream.evidence.readers.base import Reader, Source, Unit, open_database, settled_database
from daydream.evidence.readers.reviewphin import database, logs, runs
from daydream.evidence.rows import Rows

DATABASE_NAME = "review-worker.sqlite"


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


@contextmanager
def _opened(file: Path, settled: Path) -> Iterator[database.Database]:
    try:
        with closing(open_database(settled)) as connection:
            yield database.Database(connection)
    except sqlite3.Error as error:
        raise DaydreamError(
            f"{file} is not a readable ReviewPhin database ({error}); export it again."
        ) from error


def _file(source: Source) -> Path:
    return source.path / DATABASE_NAME if source.path.is_dir() else source.path


def _units(source: Source) -> Iterator[Unit]:
    file = _file(source)
    settled = settled_database(file, source.scratch)
    folder = str(source.logs or file.parent / "run-logs")
    with _opened(file, settled) as opened:
        for run_id, checksum, location in opened.survey():
            found = logs.find(folder, run_id)
            yield Unit(f"{file}#{run_id}", f"{checksum}{found}", (settled, location, found))


def _fill(source: Source, units: Sequence[Unit]) -> list[Unit]:
    with _opened(_file(source), units[0].payload[0]) as opened:
        records = opened.fetch([unit.payload[1] for unit in units])
    return [
        unit._replace(payload=(record, unit.payload[2])) for unit, record in zip(units, records, strict=True)
    ]


def _read(source: Source, unit: Unit, rows: Rows) -> None:
    record, files = unit.payload
    runs.add_run(record, files, unit.key.rpartition("#")[0], rows)


READER = Reader("reviewphin", _detect, _units, _read, _fill)
