"""Runs of Daydream's reviewer: an archive, a run folder or bundle, a live folder or its repository."""

import re
import sqlite3
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from daydream.errors import DaydreamError
from daydream.evidence.readers.archive.folder import ROOT_NAMES, RunFolder, names_in
from daydream.evidence.readers.archive.index import Indexed, read_index
from daydream.evidence.readers.archive.rows import read_run
from daydream.evidence.readers.base import Reader, Source, Unit, stamp
from daydream.evidence.rows import Rows, describe
from daydream.support.digests import derive_id

_BY_DAYDREAM = re.compile(rb'"agent"\s*:\s*\{[^{}]*"name"\s*:\s*"daydream"')
_FIRST_TIME = re.compile(rb'"timestamp"\s*:\s*"([^"]+)"')


class _Payload(NamedTuple):
    indexed: Indexed = Indexed()
    shared: str | None = None
    problem: str | None = None


def head(path: Path, size: int = 16_384) -> bytes:
    """The start of a regular file, enough to tell its format; nothing for anything else."""
    if not path.is_file():
        return b""
    with path.open("rb") as file:
        return file.read(size).replace(b"\0", b"")  # UTF-16 then reads as ASCII


def is_run_folder(path: Path) -> bool:
    manifest = head(path / "manifest.json")
    if b'"session_id"' in manifest and (b'"archived_at"' in manifest or b'"archive_path"' in manifest):
        return True
    if path.parent.name != "runs" and not {"trajectories", "deep"} & names_in(str(path)):
        return False  # a lone trajectory, perhaps beside other sources
    children = (path / "trajectories" / name for name in islice(names_in(f"{path}/trajectories"), 1))
    return any(_BY_DAYDREAM.search(head(file)) for file in (*(path / name for name in ROOT_NAMES), *children))


def _holds_runs(folder: Path) -> bool:
    return folder.is_dir() and any(is_run_folder(child) for child in islice(folder.iterdir(), 50))


def store_of(path: Path) -> Path | None:
    """The archive root or ``.daydream/`` that a path stands for: the folder that holds ``runs/``."""
    if _holds_runs(path / "runs") or b"label_observations" in head(path / "index.db", 65_536):
        return path
    if (path / ".git").exists() and _holds_runs(path / ".daydream/runs"):
        return path / ".daydream"
    if path.name == "runs" and _holds_runs(path):
        return path.parent
    return None


def _detect(path: Path) -> bool:
    if path.name == "index.db":
        return store_of(path.parent) == path.parent
    if path.name == "evidence.otlp.jsonl" or (
        path.suffix == ".jsonl" and b'"daydream.run.v' in head(path, 512)
    ):
        return True
    return path.is_dir() and (is_run_folder(path) or store_of(path) is not None)


def _started(folder: Path) -> bytes:
    """When a run began, from its content, because copying a folder changes its files' times."""
    files = [folder / name for name in ROOT_NAMES] + sorted((folder / "trajectories").glob("*"))
    return next((found[1] for file in files if (found := _FIRST_TIME.search(head(file)))), b"")


def latest_run(path: Path) -> Path | None:
    """The folder of the run that began last, in an archive or a live folder."""
    store = store_of(path) or store_of(path / ".daydream")
    folders = sorted(folder for folder in store.glob("runs/[!.]*") if folder.is_dir()) if store else []
    return max(folders, key=_started, default=None)


@lru_cache(maxsize=8)
def _survey(store: Path, scratch: Path) -> tuple[dict[str, Indexed], str | None, str | None]:
    """A store's index, why it has none, and the run that owns the shared files; once in each load."""
    index, problem, latest = {}, None, None
    if (store / "index.db").is_file():
        try:
            index = read_index(store / "index.db", scratch)
        except (sqlite3.Error, OSError, DaydreamError) as error:
            problem = f"{describe(error)} Labels given with `daydream label` are missing."
    if (store / "deep").is_dir() or (store / "diff.patch").is_file():
        # Each review overwrites these, so they describe the latest run only.
        latest = latest_run(store)
    return index, problem, latest.name if latest else None


def run_unit(folder: Path, scratch: Path) -> Unit:
    """A single run folder, with its label and shared files if it lies in an archive or a live folder."""
    real = folder.resolve()
    if real.parent.name != "runs":
        return Unit(str(folder), stamp(folder), _Payload())
    return _unit(str(folder), real.name, real.parent.parent, scratch)


def _unit(folder: str, name: str, store: Path, scratch: Path) -> Unit:
    index, _, latest = _survey(store, scratch)
    payload = _Payload(index.get(name, Indexed()))
    paths = [folder]
    if name == latest and "manifest.json" not in names_in(folder):
        payload = payload._replace(shared=str(store))
        paths += [f"{store}/deep", f"{store}/diff.patch"]
    return Unit(folder, derive_id(stamp(*paths), payload), payload)


def _units(source: Source) -> Iterator[Unit]:
    path = source.path
    if path.suffix == ".jsonl" and path.is_file():
        raise DaydreamError(
            f"{path} is in a Daydream layout that this release does not read; export it as ATIF."
        )
    store = path.parent if path.is_file() else store_of(path)
    if store is None:
        yield run_unit(path, source.scratch)
        return
    index, problem, _ = _survey(store, source.scratch)
    if problem:
        yield Unit(str(store / "index.db"), problem, _Payload(problem=problem))
    runs = store / "runs"
    folders = {
        name for name in names_in(str(runs)) if name[0] != "." and (name in index or (runs / name).is_dir())
    }
    for name in sorted(folders | {name for name, entry in index.items() if entry.row and "/" not in name}):
        yield _unit(f"{runs}/{name}", name, store, source.scratch)


def read_unit(source: Source, unit: Unit, rows: Rows) -> None:
    payload: _Payload = unit.payload
    if payload.problem:
        rows.problem(unit.key, payload.problem)
    else:
        read_run(rows, RunFolder(unit.key, payload.shared), payload.indexed)


READER = Reader("daydream", _detect, _units, read_unit)
