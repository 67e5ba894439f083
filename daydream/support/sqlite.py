"""Reading another program's SQLite file without touching it."""

import sqlite3
from functools import partial
from pathlib import Path
from shutil import copyfile
from tempfile import mkdtemp

from daydream.errors import DaydreamError


def settled_database(path: Path, scratch: Path) -> Path:
    """A SQLite file that holds all its commits: ``path``, or a copy with its pending WAL applied."""
    log = Path(f"{path}-wal")
    if not log.is_file() or not log.stat().st_size:
        return path
    copy = Path(mkdtemp(dir=scratch)) / "copy.sqlite"
    copyfile(path, copy)
    copyfile(log, f"{copy}-wal")
    connection = sqlite3.connect(copy)
    try:
        connection.execute("pragma wal_checkpoint(truncate)")
    except sqlite3.Error as error:
        raise DaydreamError(
            f"{path} is not a readable SQLite database ({error}); export it again."
        ) from error
    finally:
        connection.close()
    return copy


def open_database(path: Path) -> sqlite3.Connection:
    """Open a settled SQLite file in a way that never writes to it or beside it."""
    connection = sqlite3.connect(f"{path.resolve().as_uri()}?immutable=1", uri=True)
    connection.text_factory = partial(str, encoding="utf-8", errors="replace")
    return connection
