"""The central archive of runs, their labels, and copies of a bundle elsewhere."""

import json
import os
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

from daydream.errors import DaydreamError
from daydream.execution.review.recording import archive_index
from daydream.execution.review.recording.folders import copy_folder, files_in
from daydream.support.files import read_bytes, read_text, write_atomic, write_json


def archive_root(folder: str | Path | None = None) -> Path:
    return (
        Path(folder or os.environ.get("DAYDREAM_ARCHIVE_DIR") or "~/.daydream/archive")
        .expanduser()
        .absolute()
    )


def store(run: Path, manifest: dict[str, Any]) -> Path:
    """Copy a run's folder into the archive. A reader sees all of it or none."""
    root = archive_root()
    root.mkdir(mode=0o700, parents=True, exist_ok=True)
    (root / "runs").mkdir(mode=0o700, exist_ok=True)
    stored: Path = root / "runs" / manifest["session_id"]
    with tempfile.TemporaryDirectory(dir=root, prefix=".staging-") as staging:
        copy = copy_folder(run, Path(staging) / "run")
        write_json(copy / "manifest.json", manifest | {"archive_path": str(stored)})
        copy.rename(stored)
    return stored


def index_run(stored: Path) -> None:
    manifest = _manifest(stored)
    with archive_index.writing(stored.parents[1] / "index.db") as database:
        archive_index.add_run(database, manifest)


def dump(bundle: Path, folder: Path) -> None:
    """Merge a bundle into a folder. Files of an earlier bundle there are removed; all others stay."""
    names = files_in(bundle)
    with suppress(DaydreamError, TypeError):
        for name in set(_manifest(folder).get("files", ())) - set(names):
            if (folder / name).resolve().is_relative_to(folder.resolve()):
                (folder / name).unlink(missing_ok=True)
    for name in sorted(names, key=lambda name: name == "manifest.json"):
        write_atomic(folder / name, read_bytes(bundle / name))


def label_run(root: Path, prefix: str, label: str) -> tuple[str, list[str]]:
    """Label the run whose id starts with ``prefix``. Returns its id and the labels that it had."""
    if not (root / "runs").is_dir():
        raise DaydreamError(f"There is no archive at {root}; set DAYDREAM_ARCHIVE_DIR, or give --archive.")
    found = [run.name for run in (root / "runs").iterdir() if prefix and run.name.startswith(prefix.lower())]
    if not found:
        raise DaydreamError(
            f"{root} has no run {prefix!r}; the folders in {root / 'runs'} are named by run id."
        )
    if len(found) > 1:
        raise DaydreamError(f"{len(found)} runs in {root} start with {prefix!r}; give more of the id.")
    with archive_index.writing(root / "index.db") as database:
        if not database.execute("SELECT 1 FROM runs WHERE session_id = ?", found).fetchone():
            archive_index.add_run(database, _manifest(root / "runs" / found[0]) | {"session_id": found[0]})
        return found[0], archive_index.add_label(database, found[0], label)


def _manifest(folder: Path) -> dict[str, Any]:
    text = read_text(folder / "manifest.json")
    try:
        return dict(json.loads(text))
    except (ValueError, TypeError) as error:
        raise DaydreamError(f"{folder / 'manifest.json'} is damaged ({error}); restore it.") from error
