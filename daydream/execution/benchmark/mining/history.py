"""A user's git history, read through a scratch repository that borrows its objects and never writes to it."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

from daydream.errors import DaydreamError
from daydream.execution import git
from daydream.execution.review.change import commit_of, look_up

_BLAMED = re.compile(
    r"^([0-9a-f]{40}) (\d+) (\d+)(?: \d+)?\n(?:(?!filename ).*\n)*filename (.+)\n", re.MULTILINE
)
_NUMSTAT = re.compile(r"(\d+|-)\t(\d+|-)\t(?:\0([^\0]+)\0)?([^\0]+)\0")
_ABBREVIATION = 7
_WHOLE_FILE = "--unified=10000000"


@dataclass(frozen=True)
class Commit:
    sha: str
    parents: tuple[str, ...]
    time: int
    """When it was committed, in seconds since 1970."""
    message: str

    @property
    def subject(self) -> str:
        return self.message.partition("\n")[0].strip()

    @property
    def parent(self) -> str:
        return self.parents[0]


class ChangedFile(NamedTuple):
    path: str
    old_path: str
    added: int
    removed: int


class Line(NamedTuple):
    """A line of a file, as some commit left it."""

    commit: str
    path: str
    number: int


class History:
    """Questions about the commits that lead to ``tip``. ``folder`` is the scratch repository."""

    def __init__(self, source: Path, folder: Path, tip: str) -> None:
        self.source, self.folder, self.tip = source, folder, tip
        self.changed_files = lru_cache(maxsize=4096)(self._changed_files)

    @property
    def name(self) -> str:
        top = Path(look_up(self.source, "rev-parse", "--show-toplevel") or self.source)
        return top.name.removesuffix(".git") or top.parent.name

    @property
    def is_shallow(self) -> bool:
        return (self.folder / "shallow").exists()

    @cached_property
    def commits(self) -> dict[str, Commit]:
        """Every commit by its id, the newest first."""
        return {commit.sha: commit for commit in self.log(self.tip)}

    @cached_property
    def _by_abbreviation(self) -> dict[str, list[str]]:
        index: dict[str, list[str]] = {}
        for sha in self.commits:
            index.setdefault(sha[:_ABBREVIATION], []).append(sha)
        return index

    @cached_property
    def _children(self) -> dict[str, Commit]:
        return {parent: commit for commit in self.commits.values() for parent in commit.parents}

    def child_of(self, commit: Commit) -> Commit | None:
        """The earliest commit that was made on top of this one."""
        return self._children.get(commit.sha)

    def log(self, *revisions: str) -> list[Commit]:
        listing = git.output(self.folder, "log", "-z", "--format=%H %ct %P%n%B", *revisions, "--")
        commits = []
        for entry in filter(None, listing.decode(errors="replace").split("\0")):
            header, _, message = entry.partition("\n")
            sha, time, *parents = header.split()
            commits.append(Commit(sha, tuple(parents), int(time), message.strip()))
        return commits

    def named(self, abbreviation: str) -> Commit | None:
        """The one commit of this history whose id starts so."""
        candidates = self._by_abbreviation.get(abbreviation[:_ABBREVIATION], [])
        found = [sha for sha in candidates if sha.startswith(abbreviation)]
        return self.commits[found[0]] if len(found) == 1 else None

    def resolve(self, name: str) -> str:
        """The commit that a branch, a tag or any other revision means in the user's repository."""
        if not (sha := commit_of(self.source, name)):
            raise DaydreamError(f"{self.source} has no commit or branch {name!r}; check the name.")
        return sha

    def _changed_files(self, old: str, new: str) -> list[ChangedFile]:
        listing = git.git(self.folder, "diff", "--numstat", "-z", "--find-renames", old, new)
        return [
            ChangedFile(path, old_path or path, int(added.strip("-") or 0), int(removed.strip("-") or 0))
            for added, removed, old_path, path in _NUMSTAT.findall(listing)
        ]

    def whole_diff(self, old: str, new: str, file: ChangedFile) -> list[str]:
        """Every line of a file's two versions, each after its sign: a space, ``-`` or ``+``."""
        paths = (f":(literal){path}" for path in {file.path, file.old_path})
        options = (_WHOLE_FILE, "--find-renames", "--histogram")
        patch = git.output(self.folder, "diff", *options, old, new, "--", *paths).decode(errors="replace")
        body = patch.partition("\n@@ ")[2].partition("\n")[2]
        return [line for line in body.split("\n") if line[:1] in (" ", "-", "+")]

    def blame(
        self,
        start: str,
        path: str,
        numbers: Sequence[int] | None,
        *,
        since: int,
        after: str | None = None,
        ignore: Sequence[str] = (),
    ) -> dict[int, Line]:
        """Who wrote these lines of a file (None for all), looking through moves and changes of white space.

        Lines from before the time ``since`` are left out, which spares the walk through older history.
        So are those of the commit ``after`` and its ancestors.
        """
        if after == start or (numbers is not None and not numbers):
            return {}
        options = [f"-L{number},{number}" for number in numbers or ()]
        options += [f"--ignore-rev={sha}" for sha in ignore]
        options += ["--line-porcelain", "-w", "-M", "-C", f"--since=@{max(since - 1, 0)} +0000"]
        listing = git.git(self.folder, "blame", *options, f"{after}..{start}" if after else start, "--", path)
        return {
            int(found[3]): Line(found[1], found[4], int(found[2]))
            for found in _BLAMED.finditer(listing)
            if "\nboundary\n" not in found[0]
        }

    def count_touching(self, old: str, new: str, paths: Sequence[str]) -> int:
        """How many commits after ``old``, up to ``new``, changed these files."""
        return int(
            git.git(self.folder, "--literal-pathspecs", "rev-list", "--count", f"{old}..{new}", "--", *paths)
        )

    def last_touching(self, start: str, path: str) -> Commit | None:
        return self.commits.get(
            git.git(self.folder, "--literal-pathspecs", "rev-list", "-1", start, "--", path)
        )

    def has_change(self, base: str | None, head: str) -> bool:
        """Whether both commits are there, and differ."""
        return (
            bool(base) and git.attempt(self.folder, "diff-tree", "--quiet", f"{base}", head).returncode == 1
        )

    def read(self, commit: str, path: str) -> bytes | None:
        result = git.attempt(self.folder, "cat-file", "blob", f"{commit}:{path}")
        return result.stdout if result.ok else None

    def with_files(self, commit: str, files: Mapping[str, bytes | None]) -> str:
        """A new scratch commit: ``commit`` with these files replaced, or for None removed."""
        if not files:
            return commit
        listing = git.git(self.folder, "--literal-pathspecs", "ls-tree", "-z", commit, "--", *files)
        modes = {path: mode for mode, path in re.findall(r"(\d+) [^\t]+\t([^\0]+)\0", listing)}
        script = (
            b"commit refs/scratch\nmark :1\ncommitter Daydream <> 0 +0000\ndata 0\nfrom %s\n"
            % commit.encode()
        )
        for path, content in files.items():
            name = b'"%s"' % b"".join(b"\\%03o" % byte for byte in os.fsencode(path))
            if content is None:
                script += b"D %s\n" % name
            else:
                mode = modes.get(path, "100644").encode()
                script += b"M %s inline %s\ndata %d\n%s\n" % (mode, name, len(content), content)
        # Other ways of writing an object that the user's repository already has would touch that file's date.
        command = ("-c", "fastimport.unpackLimit=0", "fast-import", "--quiet", "--force")
        return git.git(self.folder, *command, stdin=script + b"\nget-mark :1\nreset refs/scratch\n")


@contextmanager
def opened(path: str | Path, *, needs_head: bool = True) -> Iterator[History]:
    """The history of the branch that is checked out at ``path``, which may also be a bare repository."""
    source = Path(path).expanduser().resolve()
    if not source.is_dir():
        raise DaydreamError(f"{path} is not a folder; give the path of a git repository on this machine.")
    question = ("rev-parse", "--path-format=absolute", "--git-common-dir", "--show-object-format")
    answer = git.attempt(source, *question, user_config=True)
    if not answer.ok:
        said = answer.complaint()
        cause = "is not a git repository" if "not a git repository" in said else f"cannot be read ({said})"
        raise DaydreamError(f"{path} {cause}; give the path of a clone.")
    common, _, object_format = os.fsdecode(answer.stdout).strip().rpartition("\n")
    if object_format != "sha1":
        raise DaydreamError(f"{path} names its commits by {object_format}; cases need a SHA-1 repository.")
    tip = commit_of(source, "HEAD") or ""
    if needs_head and not tip:
        raise DaydreamError(f"{path} has no commit yet, so there is no history to make cases from.")
    with tempfile.TemporaryDirectory(prefix="daydream-history-") as name:
        git.git(name, "init", "--quiet", "--bare", "--template=")
        Path(name, "objects/info/alternates").write_bytes(os.fsencode(f"{common}/objects\n"))
        if Path(common, "shallow").exists():
            shutil.copyfile(Path(common, "shallow"), Path(name, "shallow"))
        yield History(source, Path(name), tip)
