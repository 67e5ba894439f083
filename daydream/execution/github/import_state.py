"""What an import keeps beside its tables, so that the next one asks only for what is new.

Each file is written whole, so an interruption loses at most the request that was under way.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import polars as pl

from daydream.errors import DaydreamError
from daydream.evidence.readers.base import derive_id
from daydream.evidence.rows import UNIT, Rows
from daydream.evidence.schema import empty
from daydream.execution.github.bot_reviews import Pull, authors
from daydream.support.files import read_bytes, write_atomic
from daydream.support.redaction import redact_json

FOLDER = ".import"
VERSION = 1


class _Stored(msgspec.Struct, kw_only=True):
    version: int = VERSION


class Listed(msgspec.Struct, array_like=True):
    id: str
    created: str
    updated: str


class Listing(_Stored, kw_only=True):
    """Every pull request that was last updated between ``start`` and ``end``."""

    start: str | None = None
    """Empty for the beginning of time, and None before the first listing."""
    end: str = ""
    pulls: dict[int, Listed] = {}


class Fetched(_Stored, kw_only=True):
    pull: Pull
    authors: dict[str, int]
    digest: str


class Traced(_Stored, kw_only=True):
    """The imported reviews of a pull request, each as its rows by table."""

    digest: str | None = None
    """Of the fetched pull request that they are up to date with."""
    considered: list[str] = []
    """The ids of the reviews and comments that have been looked at, whether or not they were reviews."""
    runs: list[dict[str, list[dict[str, Any]]]] = []


Record = TypeVar("Record", bound=_Stored)


def _read(path: Path, shape: type[Record]) -> Record | None:
    """None for a file that is absent or damaged; it is then made again."""
    try:
        data = read_bytes(path)
        if (version := msgspec.json.decode(data, type=_Stored).version) > VERSION:
            raise DaydreamError(f"{path} has version {version}, from a later Daydream; upgrade to use it.")
        return msgspec.json.decode(data, type=shape)
    except (FileNotFoundError, msgspec.MsgspecError, UnicodeDecodeError):
        return None


class RepositoryStore:
    """One repository's part of the store. Its folder is named by id, so that a rename changes nothing."""

    def __init__(self, out: Path, host: str, repository_id: int) -> None:
        self.folder = out / FOLDER / f"{host.replace(':', '-')}-{int(repository_id)}"

    def listing(self) -> Listing:
        return _read(self.folder / "listing.json", Listing) or Listing()

    def fetched(self, number: int) -> Fetched | None:
        return _read(self.folder / "fetched" / f"{number}.json", Fetched)

    def traced(self, number: int) -> Traced:
        return _read(self.folder / "traced" / f"{number}.json", Traced) or Traced()

    def imported(self) -> set[int]:
        return {int(path.stem) for path in self.folder.glob("traced/[0-9]*.json")}

    def save_listing(self, listing: Listing) -> None:
        write_atomic(self.folder / "listing.json", msgspec.json.encode(listing))

    def save_fetched(self, repository: str, pull: Pull) -> None:
        record = Fetched(
            pull=redact_json(pull), authors=dict(authors(pull)), digest=derive_id(repository, pull)
        )
        write_atomic(self.folder / "fetched" / f"{int(pull['number'])}.json", msgspec.json.encode(record))

    def save_traced(self, number: int, traced: Traced) -> None:
        write_atomic(self.folder / "traced" / f"{number}.json", msgspec.json.encode(traced))


def _every_run(out: Path, rows: Rows) -> Iterator[dict[str, list[dict[str, Any]]]]:
    for path in sorted((out / FOLDER).glob("*/traced/[0-9]*.json")):
        if traced := _read(path, Traced):
            yield from traced.runs
        else:
            rows.problem(path, f"{path} is damaged, so its reviews are missing; import their period again.")


def imported_tables(out: Path) -> dict[str, pl.DataFrame]:
    """The reviews of every import into this folder, oldest first."""
    rows = Rows()
    for run in sorted(_every_run(out, rows), key=lambda run: run["runs"][0]["started_at"]):
        for table, added in run.items():
            for row in added:
                rows.add(table, **row)
    return {name: empty(name) for name in ("runs", "findings")} | {
        name: frame.drop(UNIT) for name, frame in rows.frames().items()
    }
