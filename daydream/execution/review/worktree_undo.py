"""Exact snapshots of a working tree, uncommitted and untracked files included, to undo an agent's edits."""

import os
from collections.abc import Iterable
from pathlib import Path

from daydream.execution import git


class Snapshots:
    """They live in a repository of their own, in ``folder``, so the user's index and stash are untouched."""

    def __init__(self, checkout: Path, folder: Path) -> None:
        self._checkout = checkout
        self._variables = {
            "GIT_DIR": str(folder),
            "GIT_WORK_TREE": str(checkout),
            "GIT_LITERAL_PATHSPECS": "1",
        }
        algorithm = git.git(checkout, "rev-parse", "--show-object-format", user_config=True)
        objects = git.git(checkout, "rev-parse", "--git-path", "objects", user_config=True)
        git.git(folder, "init", "--bare", "--quiet", "--template=", f"--object-format={algorithm}")
        (folder / "objects/info/alternates").write_bytes(os.fsencode(checkout / objects) + b"\n")
        (folder / "info").mkdir()
        (folder / "info/attributes").write_text("* -text -eol -filter -ident -working-tree-encoding\n")
        # What is ignored now stays out, even if an agent edits the ignore rules.
        self._ignored = set(self._listed("--others", "--ignored", "--directory"))
        self._ignored_folders = tuple(name for name in self._ignored if name.endswith(b"/"))
        self._known: set[bytes] = set()

    def take(self) -> str:
        self._known |= set(self._listed("--cached")) | {
            name
            for name in self._listed("--others")
            if name not in self._ignored and not name.startswith(self._ignored_folders)
        }
        paths = {name: self._checkout / os.fsdecode(name) for name in self._known}
        # A folder here is a submodule or another repository, which is not ours to restore.
        files = {name for name, path in paths.items() if path.is_symlink() or path.is_file()}
        self._git("update-index", "--force-remove", "-z", "--stdin", names=self._known - files)
        self._git("update-index", "--add", "--replace", "-z", "--stdin", names=files)
        return self._git("write-tree").decode().strip()

    def changed(self, before: str, after: str, *, only_new: bool = False) -> set[bytes]:
        options = ["--diff-filter=A"] if only_new else []
        return set(
            self._git("diff-tree", "-r", "-z", "--name-only", *options, before, after).split(b"\0")[:-1]
        )

    def patch(self, before: str, after: str) -> bytes:
        return self._git("diff", *git.DIFF_OPTIONS, "--binary", before, after)

    def restore(self, snapshot: str, names: set[bytes]) -> None:
        """Put these files back as they were. One that did not exist is removed."""
        present = set(self._git("ls-tree", "-r", "-z", "--name-only", snapshot).split(b"\0"))
        for name in names - present:
            (self._checkout / os.fsdecode(name)).unlink(missing_ok=True)
        if wanted := names & present:
            paths = {name: self._checkout / os.fsdecode(name) for name in wanted}
            # Git writes a new file, and would make a private one readable by all.
            modes = {
                path: path.stat().st_mode
                for path in paths.values()
                if path.is_file() and not path.is_symlink()
            }
            self._git("read-tree", snapshot)
            self._git("checkout-index", "--force", "-z", "--stdin", names=wanted)
            for path, mode in modes.items():
                if not path.is_symlink():
                    path.chmod(mode)

    def _listed(self, *options: str) -> list[bytes]:
        listing = git.output(
            self._checkout, "ls-files", "-z", "--exclude-standard", *options, user_config=True
        )
        return listing.split(b"\0")[:-1]

    def _git(self, *arguments: str, names: Iterable[bytes] = ()) -> bytes:
        listing = b"".join(name + b"\0" for name in sorted(names) if not name.endswith(b"/"))
        return git.output(self._checkout, *arguments, env=self._variables, stdin=listing)
