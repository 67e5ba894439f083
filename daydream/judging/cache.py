"""The score cache: ``cache.sqlite`` in the output folder.

An entry is a text under a ``kind`` and a ``key``. The key is a digest of everything that decided the text,
so an entry is never stale: it is merely no longer asked for.
"""

import fcntl
import json
import os
import sqlite3
import threading
import time
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

from daydream.errors import DaydreamError
from daydream.support.files import write_atomic
from daydream.support.paths import output_folder
from daydream.support.progress import warn

VERSION = 1
FILE_NAME = "cache.sqlite"
_WAIT_SECONDS = 60
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_WANTED = "kind = ? AND key IN (SELECT value FROM json_each(?))"


class ScoreCache:
    """Use as ``with ScoreCache(output_dir) as cache``. Threads and processes can share the file."""

    def __init__(self, output_dir: str | Path | None) -> None:
        self.path = output_folder(output_dir) / FILE_NAME
        self._turn = threading.RLock()
        self._connection: sqlite3.Connection | None = None
        self._identity = 0
        _ignore_in_git(self.path.parent)
        self._locks = os.open(f"{self.path}.lock", os.O_RDWR | os.O_CREAT, 0o600)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._turn:
            self._disconnect()
            os.close(self._locks)
            self._locks = -1

    def get_many(self, kind: str, keys: Iterable[str]) -> dict[str, str]:
        """The entries that exist, by key."""
        return dict(self._run(f"SELECT key, value FROM entries WHERE {_WANTED}", [(kind, _listed(keys))]))

    def get(self, kind: str, key: str) -> str | None:
        return self.get_many(kind, [key]).get(key)

    def put_many(self, kind: str, entries: Iterable[tuple[str, str]]) -> None:
        """Store (key, value) entries in one transaction."""
        now = time.time()
        if rows := [(kind, key, value, now) for key, value in entries]:
            self._run("INSERT OR REPLACE INTO entries VALUES (?, ?, ?, ?)", rows)

    def put(self, kind: str, key: str, value: str) -> None:
        self.put_many(kind, [(key, value)])

    def forget(self, kind: str, keys: Iterable[str], *, keep_as: str | None = None) -> None:
        """Drop these entries, or with ``keep_as`` move them to that kind."""
        if keep_as:
            statement = f"UPDATE OR REPLACE entries SET kind = ? WHERE {_WANTED}"
            self._run(statement, [(keep_as, kind, _listed(keys))])
        else:
            self._run(f"DELETE FROM entries WHERE {_WANTED}", [(kind, _listed(keys))])

    def keys(self, kind: str) -> list[str]:
        """Every key of a kind, the most recently stored first."""
        statement = "SELECT key FROM entries WHERE kind = ? ORDER BY stored_at DESC"
        return [key for (key,) in self._run(statement, [(kind,)])]

    @contextmanager
    def claim(self, key: str) -> Iterator[None]:
        """Keep other processes from working on ``key``. The system lifts the claim if this one is killed."""
        offset = zlib.crc32(key.encode()) >> 1
        while True:
            try:
                # Polled, because a blocking lock takes two processes' threads for a deadlock.
                fcntl.lockf(self._locks, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, offset)
                break
            except (BlockingIOError, PermissionError):
                time.sleep(0.02)
        try:
            yield
        finally:
            if self._locks >= 0:
                fcntl.lockf(self._locks, fcntl.LOCK_UN, 1, offset)

    def _run(self, statement: str, rows: Sequence[tuple[Any, ...]], *, mend: bool = True) -> list[Any]:
        with self._turn:
            try:
                with self._connect() as connection:
                    if len(rows) == 1:
                        return connection.execute(statement, rows[0]).fetchall()
                    return connection.executemany(statement, rows).fetchall()
            except sqlite3.Error as error:
                code = getattr(error, "sqlite_errorcode", None)
                # Text that is not UTF-8 is reported without a code.
                if not mend or (code is not None and code & 0xFF not in _DAMAGE):
                    raise DaydreamError(
                        f"Cannot use the score cache {self.path}: {error}; "
                        "check the disk's free space and the file's permissions."
                    ) from error
                self._set_aside(error)
            return self._run(statement, rows, mend=False)

    def _connect(self) -> sqlite3.Connection:
        if self._connection:
            return self._connection
        # Switching a new file to WAL does not wait for other connections, so processes take turns.
        with self.claim("open"):
            if not self.path.exists():
                self.path.touch(0o600)
            self._identity = self.path.stat().st_ino
            connection = sqlite3.connect(self.path, timeout=_WAIT_SECONDS, check_same_thread=False)
            try:
                self._prepare(connection)
            except BaseException:
                connection.close()
                raise
        self._connection = connection
        return connection

    def _prepare(self, connection: sqlite3.Connection) -> None:
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        if version > VERSION:
            raise DaydreamError(
                f"{self.path} was written by a newer Daydream (cache version {version}); "
                "upgrade Daydream, or choose another folder with --out."
            )
        if version < VERSION:
            connection.executescript(
                "PRAGMA journal_mode = WAL;"
                "CREATE TABLE IF NOT EXISTS entries (kind TEXT NOT NULL, key TEXT NOT NULL,"
                " value TEXT NOT NULL, stored_at REAL NOT NULL, PRIMARY KEY (kind, key));"
                f"PRAGMA user_version = {VERSION};"
            )

    def _disconnect(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    def _set_aside(self, error: sqlite3.Error) -> None:
        self._disconnect()
        with self.claim("open"):
            if not self.path.exists() or self.path.stat().st_ino != self._identity:
                return  # another process was first
            kept = f"{self.path}.damaged-{datetime.now(UTC):%Y%m%dT%H%M%S%f}"
            for suffix in ("-wal", "-shm", ""):
                if (part := Path(f"{self.path}{suffix}")).exists():
                    part.rename(kept + suffix)
        warn(f"The score cache is damaged ({error}). It was kept as {kept}, and a new one was started.")


def _listed(keys: Iterable[str]) -> str:
    return json.dumps(list(keys))


def _ignore_in_git(folder: Path) -> None:
    """In a folder of the user's own, hide the cache from git and leave the other files visible."""
    path, rule = folder / ".gitignore", f"/{FILE_NAME}*"
    rules = path.read_bytes().splitlines() if path.exists() else None
    if rules is None:
        write_atomic(path, f"/.gitignore\n{rule}\n")
    elif not {b"*", rule.encode()} & set(rules):
        with path.open("a") as file:
            file.write(f"\n{rule}\n")
