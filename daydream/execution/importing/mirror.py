"""A bare git repository that holds the commits of pull requests, and answers questions about them."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from pathlib import Path

from daydream.execution import git
from daydream.execution.importing.line_history import Edit, FileChange, parse_edits

_GONE = re.compile(r"not our ref|couldn't find remote ref|unadvertised object|no such remote ref")


class Mirror:
    """It is a ``line_history.History`` of any repository; only fetching writes."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        # The comments of one pull request ask the same questions many times.
        self._ask = lru_cache(maxsize=512)(self._output)
        self._changes = lru_cache(maxsize=512)(self._change)
        self._lines = lru_cache(maxsize=64)(self._read_lines)
        self._resolved: dict[str, str | None] = {}

    def _output(self, *arguments: str) -> bytes:
        return git.output(self.folder, *arguments)

    def fetch(
        self, url: str, environment: Mapping[str, str], pulls: Iterable[int], commits: Iterable[str]
    ) -> set[str]:
        """Fetch these pull requests of GitHub and these commits, and return the commits that are gone."""
        return self.fetch_refs(url, environment, [f"refs/pull/{number}/head" for number in pulls], commits)

    def fetch_refs(
        self, url: str, environment: Mapping[str, str], refs: Iterable[str], commits: Iterable[str]
    ) -> set[str]:
        """Fetch these commits, through these references where possible, and return those that are gone."""
        self.folder.mkdir(parents=True, exist_ok=True)
        git.output(self.folder, "init", "--quiet", "--bare", "--template=", ".")
        self._resolved.clear()
        if not (wanted := self._missing(commits)):
            return set()
        self._fetch(url, environment, [f"+{ref}:{ref}" for ref in refs])
        self._fetch(url, environment, [f"{commit}:refs/kept/{commit}" for commit in self._missing(wanted)])
        return set(self._missing(wanted))

    def resolve(self, commit: str) -> str | None:
        """The whole id of a commit, which may be abbreviated, if this repository has it."""
        if commit not in self._resolved:
            listing = ""
            # In a folder that is no repository, git would answer for one around it.
            if re.fullmatch(r"[0-9a-f]{7,64}", commit) and (self.folder / "HEAD").exists():
                listing = git.git(self.folder, "cat-file", "--batch-check", stdin=f"{commit}\n".encode())
            self._resolved[commit] = listing.split()[0] if " commit " in listing else None
        return self._resolved[commit]

    def _missing(self, commits: Iterable[str]) -> list[str]:
        names = "".join(f"{commit}\n" for commit in sorted(set(commits)))
        listing = git.git(self.folder, "cat-file", "--batch-check", stdin=names.encode())
        return re.findall(r"(?m)^([0-9a-f]{40,64}) missing$", listing)

    def _fetch(self, url: str, environment: Mapping[str, str], refspecs: Sequence[str]) -> None:
        if not refspecs:
            return
        options = ("--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head", "--stdin")
        # The user's configuration has their proxy and certificates.
        result = git.attempt(
            self.folder,
            "--git-dir=.",
            "fetch",
            *options,
            url,
            env=environment,
            stdin="\n".join(refspecs).encode(),
            timeout=None,
            user_config=True,
        )
        if not result.ok and not _GONE.search(os.fsdecode(result.stderr)):
            raise git.GitError(f"git could not fetch {url}: {result.complaint().rstrip('.')}.")
        if not result.ok and len(refspecs) > 1:  # one that is gone fails them all
            middle = len(refspecs) // 2
            self._fetch(url, environment, refspecs[:middle])
            self._fetch(url, environment, refspecs[middle:])

    def merge_base(self, one: str, other: str) -> str | None:
        try:
            return self._ask("merge-base", one, other).decode().strip()
        except git.GitError:
            return None

    def commits(self, old: str, new: str) -> list[str]:
        """The commits after ``old`` up to ``new``; only ``new`` when it does not descend from ``old``."""
        listing = self._ask("rev-list", "--first-parent", "--reverse", "--parents", f"{old}..{new}").decode()
        rows = [line.split() for line in listing.splitlines()]
        if rows and rows[0][1:2] == [old]:
            return [row[0] for row in rows]
        return [] if old == new else [new]

    def head_at(self, tip: str, moment: str) -> str | None:
        """The last commit up to ``tip`` that had been made by then."""
        return (
            self._ask("rev-list", "-1", "--first-parent", f"--before={moment}", tip).decode().strip() or None
        )

    def patch(self, old: str, new: str) -> str:
        return self._output("diff", *git.DIFF_OPTIONS, old, new).decode(errors="replace")

    def lines(self, commit: str, path: str) -> list[str]:
        return self._lines(commit, path)

    def change(self, old: str, new: str, path: str) -> FileChange:
        return self._changes(old, new, path)

    def _read_lines(self, commit: str, path: str) -> list[str]:
        try:
            text = self._output("cat-file", "blob", f"{commit}:{path}").decode(errors="replace")
        except git.GitError:
            return []
        return text.replace("\r\n", "\n").removesuffix("\n").split("\n") if text else []

    def _change(self, old: str, new: str, path: str) -> FileChange:
        listing = os.fsdecode(self._ask("diff-tree", "-r", "-z", "--name-status", "--find-renames", old, new))
        for entry in re.finditer(r"R\d+\0([^\0]+)\0([^\0]+)\0|([A-Z])\0([^\0]+)\0", listing):
            if path != (entry[1] or entry[4]):
                continue
            renamed = entry[2] or path
            if entry[3] in ("A", "D"):
                spans = (range(1, len(self.lines(commit, path)) + 1) for commit in (old, new))
                return FileChange(path, [Edit(*spans)])
            options = ("--unified=0", "--text", "--histogram", "--ignore-cr-at-eol")
            patch = self._ask("diff", *options, f"{old}:{path}", f"{new}:{renamed}")
            return FileChange(renamed, parse_edits(patch.decode(errors="replace")))
        return FileChange(path, [])
