"""The known formats, and the search of a path for sources in them."""

from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

from daydream.evidence.readers import custom
from daydream.evidence.readers.base import Reader
from daydream.support.paths import OUTPUT_NAME

# Modules of this package that define READER. The first to recognise a path reads it.
MODULES = (
    "reviewphin.reader",
    "code_review_bench",
    "workspace.reader",
    "archive.reader",
    "harbor.reader",
    "omnibench.reader",
    "atif.reader",
    "findings.reader",
    "tables.reader",
)

KNOWN_FORMATS = (
    "a ReviewPhin export, a Daydream archive or benchmark workspace, ATIF trajectories, a Harbor job, "
    "OmniBench or Code Review Bench results, SARIF, reviewdog or Code Quality findings, or a table of runs"
)

SEARCH_DEPTH = 4
_NEVER_SEARCHED = {OUTPUT_NAME, "node_modules", "__pycache__"}
_DATA_SUFFIXES = {
    ".json",
    ".jsonl",
    ".ndjson",
    ".csv",
    ".tsv",
    ".parquet",
    ".sqlite",
    ".db",
    ".xlsx",
    ".xml",
    ".eval",
}


def _readers() -> Iterator[Reader]:
    """Imported one by one, so that a load pays only for the readers that it had to ask."""
    yield from custom.registered()
    for name in MODULES:
        yield import_module(f"{__package__}.{name}").READER


def discover(
    path: Path, depth: int = SEARCH_DEPTH, unused: dict[Path, str] | None = None
) -> Iterator[tuple[Path, Reader | None]]:
    """The sources at or below a path. What looks like data but is in no known format has no reader.

    ``unused`` gets every other file, and every folder that is too deep to search, each with the reason.
    """
    try:
        reader = next((reader for reader in _readers() if reader.detect(path)), None)
        children = sorted(path.iterdir()) if reader is None and path.is_dir() and depth else []
    except OSError:
        yield path, None
        return
    if reader or (path.suffix.lower() in _DATA_SUFFIXES and not children):
        yield path, reader
    elif unused is not None and not children:
        too_deep = not depth and path.is_dir()
        unused[path] = "too deep to search; give it as a source" if too_deep else "holds no recorded runs"
    for child in children:
        hidden = child.name.startswith(".") and child.name != ".daydream"
        if not hidden and child.name not in _NEVER_SEARCHED:
            yield from discover(child, depth - 1, unused)
