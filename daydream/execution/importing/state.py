"""What an import keeps beside its tables, so that the next one asks only for what is new.

Each file is written whole, so an interruption loses at most the request that was under way.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self, TypeVar

import msgspec
import polars as pl

from daydream.errors import DaydreamError
from daydream.evidence.comments.bots import bot_key
from daydream.evidence.rows import UNIT, Rows
from daydream.evidence.schema import empty
from daydream.execution.github.graphql_to_records import pull_request
from daydream.execution.importing.records import Listed, Pull
from daydream.execution.importing.rows import Row, Tables
from daydream.support.digests import derive_id
from daydream.support.files import read_bytes, write_atomic
from daydream.support.redaction import redact_json

FOLDER = ".import"
VERSION = 2


class _Stored(msgspec.Struct, kw_only=True):
    version: int = VERSION


class Listing(_Stored, kw_only=True):
    """A repository, with every pull request that was last updated between ``start`` and ``end``."""

    forge: str = "github"
    host: str = ""
    name: str = ""
    """Version 1 recorded neither the name nor the host."""
    aliases: dict[str, str] = {}
    split: list[str] = []
    """The keys of the bots whose free text is split into findings."""
    start: str | None = None
    """Empty for the beginning of time, and None before the first listing."""
    end: str = ""
    pulls: dict[int, Listed] = {}


class Fetched(_Stored, kw_only=True):
    pull: Pull
    digest: str


class _FetchedVersion1(_Stored, kw_only=True):
    pull: dict[str, Any]
    """As GitHub's GraphQL API gave it."""
    digest: str


class Traced(_Stored, kw_only=True):
    """The imported rows of a pull request."""

    digest: str | None = None
    """Of what they were made from. None while they lack something that a later import may get."""
    considered: list[str] = []
    """The ids of the reviews and comments that have been looked at, whether or not they were reviews."""
    bots: list[str] = []
    runs: list[Tables] = []
    pull_requests: list[Row] = []
    people_comments: list[Row] = []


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
    """One repository's part of the store."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.mirror = folder / "git"

    @classmethod
    def of(cls, out: Path, host: str, repository_id: int) -> Self:
        """Its folder is named by id, so that a rename changes nothing."""
        return cls(out / FOLDER / f"{host.replace(':', '-')}-{int(repository_id)}")

    @classmethod
    def all_in(cls, out: Path) -> list[Self]:
        return [cls(path.parent) for path in sorted((out / FOLDER).glob("*/listing.json"))]

    def listing(self) -> Listing:
        return _read(self.folder / "listing.json", Listing) or Listing()

    def fetched(self, number: int) -> Fetched | None:
        path = self.folder / "fetched" / f"{number}.json"
        if fetched := _read(path, Fetched):
            return fetched
        earlier = _read(path, _FetchedVersion1)
        if not earlier or earlier.version != 1:
            return None
        try:
            return Fetched(pull=pull_request(earlier.pull), digest=earlier.digest)
        except (KeyError, TypeError, ValueError):
            return None

    def traced(self, number: int) -> Traced:
        return _read(self.folder / "traced" / f"{number}.json", Traced) or Traced()

    def imported(self) -> set[int]:
        return {int(path.stem) for path in self.folder.glob("traced/[0-9]*.json")}

    def save_listing(self, listing: Listing) -> None:
        listing.version = VERSION
        write_atomic(self.folder / "listing.json", msgspec.json.encode(listing))

    def save_fetched(self, repository: str, pull: Pull) -> None:
        plain = redact_json(msgspec.to_builtins(pull))
        record = {"version": VERSION, "pull": plain, "digest": derive_id(repository, plain)}
        write_atomic(self.folder / "fetched" / f"{pull.number}.json", msgspec.json.encode(record))

    def save_traced(self, number: int, traced: Traced) -> None:
        write_atomic(self.folder / "traced" / f"{number}.json", msgspec.json.encode(traced))


def _every_pull(out: Path, rows: Rows) -> Iterator[Traced]:
    for path in sorted(
        (out / FOLDER).glob("*/traced/[0-9]*.json"), key=lambda path: (path.parent, len(path.name), path)
    ):
        if traced := _read(path, Traced):
            yield traced
        else:
            rows.problem(path, f"{path} is damaged, so its reviews are missing; import their period again.")


def imported_tables(out: Path) -> dict[str, pl.DataFrame]:
    """The rows of every import into this folder, with the oldest review first."""
    rows = Rows()
    pulls = list(_every_pull(out, rows))
    runs = sorted((run for pull in pulls for run in pull.runs), key=lambda run: run["runs"][0]["started_at"])
    for run in runs:
        for table, added in run.items():
            for row in added:
                rows.add(table, **row)
    reviewers = {bot_key(run["runs"][0]["reviewer"]): run["runs"][0]["reviewer"] for run in runs}
    for pull in pulls:
        for row in pull.pull_requests:
            if row["reviewer"] in reviewers:  # any other login was mistyped
                rows.add("pull_requests", **row | {"reviewer": reviewers[row["reviewer"]]})
        for row in pull.people_comments:
            rows.add("people_comments", **row)
    return {name: empty(name) for name in ("runs", "findings", "pull_requests", "problems")} | {
        name: frame.drop(UNIT) for name, frame in rows.frames().items()
    }
