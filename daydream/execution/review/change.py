"""The change under review: its checkout, base and diff."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from daydream.errors import DaydreamError
from daydream.execution import git
from daydream.support.diff import FileDiff, parse_diff

REVIEW_FILE = ".review-output.md"
_USUAL_BASES = ("origin/HEAD", "origin/main", "origin/master", "main", "master")


@dataclass(frozen=True)
class Change:
    checkout: Path
    base: str
    """The name that the base goes by."""
    base_sha: str
    head_sha: str
    patch: bytes
    description: str = ""
    """What the author says about it."""

    @cached_property
    def diff(self) -> str:
        return self.patch.decode(errors="replace")

    @cached_property
    def files(self) -> list[FileDiff]:
        return parse_diff(self.diff)

    def line_count(self, path: str) -> int | None:
        """How many lines a file of the checkout has, or None if there is no such file."""
        try:
            file = (self.checkout / path).resolve()
            if not file.is_relative_to(self.checkout) or not file.is_file():
                # A link or a submodule is one line of a diff.
                inside = not path.startswith("/") and ".." not in Path(path).parts
                return 1 if inside and os.path.lexists(self.checkout / path) else None
            with file.open("rb") as lines:
                return sum(1 for _ in lines)
        except (OSError, ValueError, RuntimeError):
            return None


def look_up(checkout: Path, *arguments: str) -> str | None:
    """Git's one-line answer, or None if it has none."""
    result = git.attempt(checkout, *arguments, user_config=True)
    return (result.stdout.decode(errors="replace").strip() or None) if result.ok else None


def commit_of(checkout: Path, name: str) -> str | None:
    """The commit that a name means. A clone in CI has its branches only under ``origin/``."""
    for candidate in (name, f"origin/{name}"):
        if sha := look_up(checkout, "rev-parse", "--verify", "--end-of-options", f"{candidate}^{{commit}}"):
            return sha
    return None


def find_checkout(target: Path) -> Path:
    if not target.is_dir():
        raise DaydreamError(f"{target} is not a folder; give the git checkout to review.")
    result = git.attempt(target, "rev-parse", "--show-toplevel", user_config=True)
    if not result.ok:
        said = result.complaint()
        cause = "is not in a git repository" if "not a git repository" in said else f"cannot be used ({said})"
        raise DaydreamError(f"{target} {cause}; give the git checkout to review.")
    return Path(os.fsdecode(result.stdout).removesuffix("\n")).resolve()


def read_change(checkout: Path, base: str | None, *, folder: str = ".", description: str = "") -> Change:
    """The tracked files under ``folder`` as they are on disk, against the commit where they left ``base``."""
    if not (head := commit_of(checkout, "HEAD")):
        raise DaydreamError(f"{checkout} has no commit yet; commit the base first.")
    if git.output(checkout, "ls-files", "--unmerged", user_config=True):
        raise DaydreamError(f"{checkout} has unresolved conflicts; finish or abort the merge first.")
    base = base or next((name for name in _USUAL_BASES if commit_of(checkout, name)), None)
    if not base:
        raise DaydreamError(f"{checkout} has no main or master branch; name the base with --base.")
    if not (tip := commit_of(checkout, base)):
        raise DaydreamError(f"{checkout} has no branch or commit {base!r}; fetch it, or give another --base.")
    if not (fork := look_up(checkout, "merge-base", tip, head)):
        raise DaydreamError(
            f"{base} and the head of {checkout} have no commit in common; "
            "if the clone is shallow, run `git fetch --unshallow`."
        )
    paths = (f":(literal){folder}", f":(exclude,glob)**/{REVIEW_FILE}")
    command = ("-c", "core.bigFileThreshold=8m", "diff", *git.DIFF_OPTIONS, fork, "--", *paths)
    if not (patch := git.output(checkout, *command, user_config=True)):
        raise DaydreamError(
            f"There is nothing to review: no tracked file in {checkout / folder} differs from {base}. "
            "Give another --base, or `git add` new files."
        )
    log = look_up(checkout, "log", "--no-show-signature", "--format=%B", "-n", "20", f"{fork}..{head}")
    return Change(checkout, base, fork, head, patch, (description or log or "")[:32_000])
