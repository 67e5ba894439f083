"""``TARGET/.daydream/``: a folder for each run, and beside them a copy of the latest run's working files."""

import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from filelock import FileLock

from daydream.errors import DaydreamError
from daydream.support.files import write_atomic, write_json

_SHARED = ("diff.patch", "recommended.patch", "deep")


def state_folder(target: Path) -> Path:
    """Make ``.daydream/``, private and ignored by git."""
    folder = target / ".daydream"
    # A reviewed branch could commit a link here, to have us write and delete somewhere else.
    for path in (folder, *(folder.iterdir() if folder.is_dir() else ())):
        if path.is_symlink():
            raise DaydreamError(f"{path} is a symbolic link, and Daydream writes there; remove it.")
    try:
        folder.mkdir(mode=0o700, exist_ok=True)
        if not (folder / ".gitignore").exists():
            write_atomic(folder / ".gitignore", "*\n")
        (folder / "runs").mkdir(mode=0o700, exist_ok=True)
    except OSError as error:
        raise DaydreamError(
            f"Cannot write to {folder}: {error.strerror}; review a writable checkout."
        ) from error
    return folder


def write_files(folder: Path, files: Mapping[str, Any]) -> None:
    """Text and bytes are written as they are, anything else as JSON."""
    for name, content in files.items():
        if isinstance(content, str | bytes):
            write_atomic(folder / name, content)
        else:
            write_json(folder / name, content)


def share_latest(run: Path) -> None:
    """Replace the shared files with this run's, so that none is left from an earlier one."""
    state = run.parents[1]
    with FileLock(state / ".shared.lock"):
        for name in _SHARED:
            if (state / name).is_dir():
                shutil.rmtree(state / name)
            (state / name).unlink(missing_ok=True)
            if (run / name).is_dir():
                copy_folder(run / name, state / name)
            elif (run / name).exists():
                shutil.copy(run / name, state / name)


def copy_folder(folder: Path, copy: Path) -> Path:
    """Stops at the first failure, where ``shutil.copytree`` goes on and raises a list of them all."""
    for name in files_in(folder):
        (copy / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(folder / name, copy / name)
    return copy


def files_in(folder: Path) -> list[str]:
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())
