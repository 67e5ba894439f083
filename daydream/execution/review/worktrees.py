"""The temporary worktree of ``--branch``, and the removal of those that killed runs left behind."""

import fcntl
import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from daydream.errors import DaydreamError
from daydream.execution import git
from daydream.execution.review.change import commit_of

_PREFIX = "daydream-worktree-"


@contextmanager
def _locked(folder: Path, how: int) -> Iterator[None]:
    """Raises ``BlockingIOError`` if another run holds the folder. A lock ends with its process."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, how | fcntl.LOCK_NB)
        yield
    finally:
        os.close(descriptor)


def _remove(checkout: Path, worktree: Path) -> None:
    git.attempt(checkout, "worktree", "remove", "--force", "--force", worktree, user_config=True)


@contextmanager
def temporary_worktree(checkout: Path, ref: str) -> Iterator[Path]:
    if not (commit := commit_of(checkout, ref)):
        raise DaydreamError(
            f"{checkout} has no branch or commit {ref!r}; fetch it, or give another --branch."
        )
    with (
        tempfile.TemporaryDirectory(prefix=_PREFIX, ignore_cleanup_errors=True) as name,
        _locked(Path(name), fcntl.LOCK_SH),
    ):
        worktree = Path(name).resolve() / checkout.name
        try:
            git.git(checkout, "worktree", "add", "--quiet", "--detach", worktree, commit, user_config=True)
            yield worktree
        finally:
            _remove(checkout, worktree)


def remove_abandoned_worktrees(checkout: Path) -> None:
    """Remove our temporary worktrees that no run is using. The user's own worktrees are never touched."""
    listing = git.attempt(checkout, "worktree", "list", "--porcelain", user_config=True).stdout
    for entry in os.fsdecode(listing).split("\n\n")[1:]:
        lines = entry.splitlines()
        if "detached" not in lines:
            continue
        worktree = Path(lines[0].removeprefix("worktree "))
        folder = worktree.parent
        if not re.fullmatch(rf"{_PREFIX}\w{{8}}", folder.name) or worktree == checkout:
            continue
        with suppress(OSError):
            if not folder.exists():
                _remove(checkout, worktree)
                continue
            with _locked(folder, fcntl.LOCK_EX):
                _remove(checkout, worktree)
                folder.rmdir()
