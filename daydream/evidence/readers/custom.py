"""Readers of formats that a user adds, in Python, through an environment variable, or as a plug-in."""

import os
import runpy
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

import polars as pl

from daydream.errors import DaydreamError, unknown_name
from daydream.evidence.readers.base import Reader, Source, Unit
from daydream.evidence.rows import Rows
from daydream.evidence.schema import TABLES

ReadFile = Callable[[Path], Mapping[str, pl.DataFrame | Iterable[Mapping[str, Any]]]]

_REGISTERED: dict[str, Reader] = {}


def register_reader(format: str | Reader, pattern: str | None = None, read: ReadFile | None = None) -> None:
    """Teach ``load`` a format of your own. It is tried before the built-in ones.

    The loader searches folders, checks types, removes credentials, and turns a file that fails into a row of
    ``problems``. Your files are read afresh each time, so a change to your reader takes effect at once.

    For the command line, put the call in a Python file and name that file in ``DAYDREAM_READERS``.

    Args:
        format: A name for the format, which becomes ``runs.format``. Registering a name again replaces its
            reader. It may also be a whole ``Reader``, for a format that is not one file at a time.
        pattern: The names of the format's files, such as ``*.review.json``.
        read: A function from one file's path to its tables: a dict of each table's name and its rows, as a
            Polars frame or a list of dicts.

    Returns:
        Nothing.

    Example:
        >>> from pathlib import Path
        >>> def read(path):
        ...     notes = path.read_text().splitlines()
        ...     return {
        ...         "runs": [{"run_id": path.stem, "finding_count": len(notes)}],
        ...         "findings": [{"run_id": path.stem, "body": note} for note in notes],
        ...     }
        >>> daydream.register_reader("notes", "*.notes", read)
        >>> _ = Path("first.notes").write_text("The total is wrong.")
        >>> daydream.load("first.notes").findings.select("run_id", "body").rows()
        [('first', 'The total is wrong.')]
    """
    if isinstance(format, Reader):
        reader = format
    elif isinstance(format, str) and pattern and isinstance(pattern, str) and callable(read):
        reader = _of_files(format, pattern, read)
    else:
        raise DaydreamError("A reader needs a name, a pattern such as '*.review.json', and a function.")
    _REGISTERED[reader.format] = _never_cached(reader)


def _of_files(name: str, pattern: str, read_file: ReadFile) -> Reader:
    def read(source: Source, unit: Unit, rows: Rows) -> None:
        tables = read_file(source.path)
        if not isinstance(tables, Mapping):
            raise DaydreamError(
                f"The reader {name} returned {type(tables).__name__}; return a dict of tables."
            )
        for table, content in tables.items():
            if table not in TABLES:
                raise unknown_name("table", table, TABLES)
            records = content.iter_rows(named=True) if isinstance(content, pl.DataFrame) else content
            for number, record in enumerate(records, 1):
                defaults = {"finding_id": str(number)} if table == "findings" else {}
                rows.add(table, **{**defaults, **record})

    return Reader(
        format=name,
        detect=lambda path: path.absolute().match(pattern) and path.is_file(),
        units=lambda source: [Unit(str(source.path), "")],
        read=read,
        file_by_file=True,
    )


def _never_cached(reader: Reader) -> Reader:
    """The cache is keyed on Daydream's own code, and cannot tell when a user's has changed."""

    def units(source: Source) -> Iterator[Unit]:
        return (unit._replace(stamp=uuid.uuid4().hex) for unit in reader.units(source))

    # A worker process imports the module of `read` by name, which a notebook or a script does not have.
    def read(source: Source, unit: Unit, rows: Rows) -> None:
        reader.read(source, unit, rows)

    return replace(reader, units=units, read=read)


def registered() -> list[Reader]:
    """The user's readers, the newest first."""
    _load_plug_ins()
    for path in filter(None, os.environ.get("DAYDREAM_READERS", "").split(os.pathsep)):
        _run_file(Path(path).expanduser().absolute())
    return list(reversed(_REGISTERED.values()))


@cache
def _load_plug_ins() -> None:
    for plug_in in entry_points(group="daydream.readers"):
        try:
            plug_in.load()
        except Exception as error:
            raise DaydreamError(
                f"The reader plug-in {plug_in.value} failed to load ({error!r}); mend or uninstall it."
            ) from error


@cache
def _run_file(path: Path) -> None:
    try:
        names = runpy.run_path(str(path))
    except Exception as error:
        raise DaydreamError(
            f"{path}, named in DAYDREAM_READERS, failed to load ({error!r}); mend it or leave it out."
        ) from error
    if isinstance(names.get("READER"), Reader):
        register_reader(names["READER"])
