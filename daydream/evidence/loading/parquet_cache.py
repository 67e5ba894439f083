"""The Parquet cache of one path's evidence, under ``evidence/`` in the output folder.

It holds shards and an index of which shard has each unit. It is disposable: whatever is stale, damaged
or written by other code is simply read again from the source.
"""

import time
import uuid
import zlib
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path

from daydream.evidence.loading.shards import Part
from daydream.support.code_keyed_cache import code_version, read_disposable, write_disposable
from daydream.support.files import write_atomic

GRACE_SECONDS = 3600
"""How long a shard outlives its last use, since another process may still be reading it."""
MAX_SMALL_SHARDS = 16
SMALL_SHARD = 100
_READING_LIBRARIES = ("polars", "msgspec", "pydantic", "pyyaml")


def _checksum(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(1 << 22):
            checksum = zlib.crc32(block, checksum)
    return checksum


class ShardStore:
    """Shards in memory or, given a folder, on disk. Writers never touch each other's files."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self._checksums: dict[str, dict[str, int]] = {}
        self._saved: dict[str, str] | None = None
        self.parts: dict[str, dict[str, Part]] = {}
        """By shard, then by table."""
        self.shard_of: dict[str, str] = {}
        """By the token of a unit."""
        self._sizes: dict[str, int] = {}

    def is_new(self) -> bool:
        return self._folder is None or not (self._folder / "index").exists()

    def reuse(self, tokens: Collection[str]) -> None:
        """Take from the cache every intact shard that is still mostly made of these units."""
        shards = (
            read_disposable(self._folder / "index", code_version(*_READING_LIBRARIES))
            if self._folder
            else None
        )
        if shards is None:
            return
        self._saved = {token: name for name, shard in shards.items() for token in shard["units"]}
        crowded = sum(shard["size"] < SMALL_SHARD for shard in shards.values()) > MAX_SMALL_SHARDS
        for name, shard in shards.items():
            live = [token for token in shard["units"] if token in tokens]
            if 2 * len(live) < shard["size"] or (crowded and shard["size"] < SMALL_SHARD):
                continue
            files = {table: self._file(name, table) for table in shard["tables"]}
            with suppress(OSError):
                if {table: _checksum(file) for table, file in files.items()} == shard["tables"]:
                    self._register(name, dict(files), shard["tables"], live, shard["size"])

    def add(self, tokens: Collection[str], tables: Mapping[str, bytes]) -> None:
        name = uuid.uuid4().hex[:16]
        parts: dict[str, Part] = dict(tables)
        if self._folder is not None:
            for table, data in tables.items():
                parts[table] = write_atomic(self._file(name, table), data, durable=False)
        self._register(
            name, parts, {table: zlib.crc32(data) for table, data in tables.items()}, tokens, len(tokens)
        )

    def save(self) -> None:
        """Write the index if it changed, and delete the shards that nobody has used for a while."""
        if self._folder is None or self._saved == self.shard_of:
            return
        units: dict[str, list[str]] = {name: [] for name in self.parts}
        for token, name in self.shard_of.items():
            units[name].append(token)
        shards = {
            name: {"units": tokens, "size": self._sizes[name], "tables": self._checksums[name]}
            for name, tokens in units.items()
        }
        write_disposable(self._folder / "index", code_version(*_READING_LIBRARIES), shards)
        just_dropped = set((self._saved or {}).values())
        for file in self._folder.glob("*/*"):
            with suppress(OSError):
                if file.stem in self.parts:
                    continue
                if file.stem in just_dropped:
                    file.touch()
                elif file.stat().st_mtime < time.time() - GRACE_SECONDS:
                    file.unlink()

    def _file(self, shard: str, table: str) -> Path:
        assert self._folder is not None
        return self._folder / table / f"{shard}.parquet"

    def _register(
        self, name: str, parts: dict[str, Part], checksums: dict[str, int], tokens: Collection[str], size: int
    ) -> None:
        self.parts[name], self._checksums[name], self._sizes[name] = parts, checksums, size
        self.shard_of.update(dict.fromkeys(tokens, name))
