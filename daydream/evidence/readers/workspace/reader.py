"""A ``daydream benchmark`` workspace. Its format is read in ``rows``."""

from pathlib import Path

from daydream.evidence.readers.base import Reader, Source, Unit, stamp
from daydream.evidence.rows import Rows

_READ = ("benchmark.yaml", "cases", "imports", "results", "runtime/harbor.json", "runtime/replay.json")


def _detect(path: Path) -> bool:
    manifest = path / "benchmark.yaml"
    if not manifest.is_file():
        return False
    with manifest.open("rb") as file:  # other tools have files of this name
        return (path / "cases").is_dir() or b"benchmark_id" in file.read(65536)


def _units(source: Source) -> list[Unit]:
    """One unit: an edit to the gold changes how every run is read."""
    return [Unit(str(source.path), stamp(*(source.path / name for name in _READ)))]


def _read(source: Source, unit: Unit, rows: Rows) -> None:
    from daydream.evidence.readers.workspace.rows import (
        read_workspace,  # pydantic and YAML are slow to import
    )

    read_workspace(source.path, rows)


READER = Reader("workspace", _detect, _units, _read)
