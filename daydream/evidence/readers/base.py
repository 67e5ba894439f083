"""What a reader provides, and the helpers that most readers need."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from daydream.evidence.readers.json_files import read_json as read_json
from daydream.evidence.rows import Rows
from daydream.support.digests import stamp_of


@dataclass(frozen=True)
class Source:
    """A file or folder in one format."""

    path: Path
    scratch: Path
    """A folder for temporary copies, removed when loading ends."""
    columns: Mapping[str, str] = field(default_factory=dict)
    """For plain tables: our name for a column, to the user's."""
    logs: Path | None = None
    """For a ReviewPhin export: its logs, when they are not beside the database."""
    named: bool = True
    """False when the user did not give this path, but a folder in which it was found."""


class Unit(NamedTuple):
    """The smallest part of a source that is read again when it changes: usually one run."""

    key: str
    """Unique in the source and stable; the path of the unit's file or folder where it has one."""
    stamp: str
    """Differs whenever anything that ``read`` would see differs."""
    payload: Any = None
    """Whatever else ``read`` needs. It is pickled to worker processes."""


@dataclass(frozen=True)
class Reader:
    """A source format. The loader fills in ``runs.format`` and ``runs.source``."""

    format: str
    detect: Callable[[Path], bool]
    """Whether the path itself is a source in this format. The loader searches folders below it."""
    units: Callable[[Source], Iterable[Unit]]
    """List the source's units cheaply. Raises ``DaydreamError`` when the whole source is unusable."""
    read: Callable[[Source, Unit, Rows], None]
    """Add one unit's rows, perhaps in another process. An exception costs that unit only."""
    fill: Callable[[Source, Sequence[Unit]], Sequence[Unit]] | None = None
    """Give a batch of units their payloads just before they are read, in the loading process."""
    file_by_file: bool = False
    """Whether each file is found by itself, so that those in a folder are one source, named after it."""


def _files_below(folder: str) -> list[str]:
    """The files below a folder, to a bounded depth. A folder that cannot be listed has none."""
    files, folders = [], [(folder, 8)]
    for path, levels in folders:
        try:
            with os.scandir(path) as listing:
                for entry in listing:
                    if not entry.is_dir():
                        files.append(entry.path)
                    elif levels:
                        folders.append((entry.path, levels - 1))
        except OSError:
            continue
    return files


def stamp(*paths: str | Path) -> str:
    """A digest of the names, sizes and change times of these files and of all files below these folders."""
    marks: list[tuple[Any, ...]] = []
    for path in map(str, paths):
        for name in _files_below(path) or [path]:
            try:
                status = os.stat(name)  # noqa: PTH116  (a Path per file doubles the time on large sources)
                marks.append((name, status.st_size, status.st_mtime_ns, status.st_ctime_ns))
            except OSError:
                marks.append((name,))
    return stamp_of(sorted(marks))
