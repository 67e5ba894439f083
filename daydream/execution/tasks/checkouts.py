"""Fresh copies of a task's commit that hold no hidden tests, and putting those tests back."""

import os
import re
import shutil
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import translate
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from filelock import FileLock

from daydream.errors import DaydreamError
from daydream.execution import git
from daydream.execution.tasks.manifest_schema import Task
from daydream.support.digests import derive_id
from daydream.support.files import encodable, read_bytes, write_atomic
from daydream.support.redaction import redact

DEPENDENCY_FOLDERS = (".git", "node_modules", "site-packages")
"""Never searched for hidden or protected files."""
LINK, EXECUTABLE = "120000", "100755"
_IDENTITY = {
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in (("NAME", "Daydream"), ("EMAIL", "daydream@invalid"), ("DATE", "946684800 +0000"))
}


class File(NamedTuple):
    mode: str
    content: bytes


@dataclass(frozen=True)
class Origin:
    """What a task's attempts start from and are verified with."""

    store: Path
    """The whole repository, which an agent's copy never refers to."""
    commit: str
    start: str
    """The commit without its hidden tests."""
    guarded: Sequence[str]
    trusted: dict[str, File]
    """What the guarded paths must hold. It is kept in memory, where no agent can edit it."""
    later: str | None
    """The commit that the hidden tests came from, if it is another."""


def spellings(pattern: str) -> list[str]:
    """A pattern for ``fnmatch`` and ``find``, in which ``**/`` may also stand for no folder at all."""
    return list(dict.fromkeys([pattern.replace("**/", "*/"), pattern.replace("**/", "")]))


def _matching(paths: Iterable[str], patterns: Sequence[str]) -> list[str]:
    """The paths that a pattern names, or that are in a folder it names. ``[id].js`` also names itself."""
    forms = [form for pattern in patterns for form in spellings(pattern)]
    choices = [
        rule
        for form in forms
        for rule in (rf"{re.escape(form)}(/|\Z)", translate(form), translate(f"{form}/*"))
    ]
    return list(filter(re.compile("|".join(choices)).match, paths)) if choices else []


def ignored_folder(path: Path) -> Path:
    """Make a folder whose content git ignores."""
    if not path.is_dir():
        write_atomic(path / ".gitignore", "*\n")
    return path


def _resolve(store: Path, address: str, name: str) -> str:
    """The hash of a commit, fetching it unless it is a hash that is here already."""

    def known() -> str:
        return git.attempt(store, "rev-parse", "--verify", "-q", f"{name}^{{commit}}").stdout.decode().strip()

    if re.fullmatch(r"[0-9a-fA-F]{7,}", name) and (commit := known()):
        return commit
    # No remote is configured, so that an address with a password in it is written nowhere.
    fetch = ("fetch", "-q", "--no-write-fetch-head", "--update-shallow", "--", address)
    head = ["+HEAD:refs/heads/their-head"] if name.startswith("HEAD") else []
    result = git.attempt(
        store, *fetch, "+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*", *head, user_config=True
    )
    if not result.ok:
        raise DaydreamError(redact(f"Cannot clone {address}: {result.complaint().rstrip('.')}."))
    if not known():
        git.attempt(store, *fetch, name, user_config=True)
    if not (commit := known()):
        raise DaydreamError(redact(f"{address} has no commit {name}; check the manifest."))
    return commit


def _tree(store: Path, commit: str) -> dict[str, tuple[str, str]]:
    """The mode and object of each file in a commit."""
    lines = [line.split("\t", 1) for line in git.git(store, "ls-tree", "-r", "-z", commit).split("\0")[:-1]]
    return {path: (entry[:6], entry.split()[2]) for entry, path in lines if " blob " in entry}


def _files_at(store: Path, commit: str, patterns: Sequence[str]) -> dict[str, File]:
    tree = _tree(store, commit)
    entries = {path: tree[path] for path in _matching(tree, patterns)}
    names = "".join(f"{name}\n" for _, name in entries.values()).encode()
    data, files, end = git.output(store, "cat-file", "--batch=%(objectsize)", stdin=names), {}, -1
    for path, (mode, _) in entries.items():
        start = data.index(b"\n", end + 1) + 1
        end = start + int(data[end + 1 : start])
        files[path] = File(mode, data[start:end])
    return files


def _walk(folder: Path) -> Iterator[str]:
    """The files and links below a folder, as relative paths."""
    for parent, folders, files in os.walk(folder):
        links = [name for name in folders if Path(parent, name).is_symlink()]
        folders[:] = [name for name in folders if name not in DEPENDENCY_FOLDERS]
        yield from (Path(parent, name).relative_to(folder).as_posix() for name in files + links)


def _file(path: Path) -> File:
    if path.is_symlink():
        return File(LINK, os.fsencode(path.readlink()))
    return File(EXECUTABLE if path.stat().st_mode & 0o100 else "100644", read_bytes(path))


def _without(store: Path, commit: str, paths: Sequence[str]) -> str:
    with TemporaryDirectory() as scratch:
        env = {"GIT_INDEX_FILE": f"{scratch}/index", **_IDENTITY}
        git.git(store, "read-tree", commit, env=env)
        removals = os.fsencode("".join(f"0 {'0' * len(commit)}\t{path}\0" for path in paths))
        git.git(store, "update-index", "-z", "--index-info", env=env, stdin=removals)
        return git.git(store, "commit-tree", "-m", "Start", git.git(store, "write-tree", env=env), env=env)


def fetch_origin(task: Task, manifest_folder: Path, repos: Path) -> Origin:
    """Clone the task's repository and collect its hidden tests."""
    local = Path(task.repo).expanduser() if task.repo.startswith("~/") else Path(task.repo)
    places = [] if "://" in task.repo else [manifest_folder / local, local]
    address = next((str(place.resolve()) for place in places if place.exists()), task.repo)
    store = ignored_folder(repos).resolve() / ".clones" / f"{derive_id(address)}.git"
    store.mkdir(parents=True, exist_ok=True)
    with FileLock(store.with_suffix(".lock")):
        git.git(store, "init", "-q", "--bare", "--template=", "--initial-branch=their-head")
        commit = _resolve(store, address, task.commit)
        later = task.hidden_tests_commit and _resolve(store, address, task.hidden_tests_commit)
    withheld = list(task.hidden_tests)
    if task.hidden_tests_dir:
        place = (manifest_folder / task.hidden_tests_dir).resolve()
        hidden = {path: _file(place / path) for path in _matching(_walk(place), task.hidden_tests)}
        if place.is_relative_to(address):  # the folder may have been committed to the repository
            withheld.append(place.relative_to(address).as_posix())
    else:
        hidden = _files_at(store, later or commit, task.hidden_tests)
    for pattern in task.hidden_tests:
        if not _matching(hidden, [pattern]):
            searched = task.hidden_tests_dir or f"commit {(later or commit)[:12]}"
            raise DaydreamError(
                f"The hidden test {pattern} is not in {searched}; correct hiddenTests, or name their place "
                "with hiddenTestsDir or hiddenTestsCommit."
            )
    tree = _tree(store, commit)
    start = _without(store, commit, removed) if (removed := _matching(tree, withheld)) else commit
    protected = task.protected(tree)
    trusted = _files_at(store, start, protected) | hidden
    return Origin(store, commit, start, [*task.hidden_tests, *protected], trusted, later)


def fresh_copy(origin: Origin, folder: Path) -> None:
    """A repository of its own that holds one commit, no other object and no remote."""
    folder.mkdir(parents=True)
    git.git(folder, "init", "-q", "--template=", "--initial-branch=main")
    git.git(
        folder, "fetch", "-q", "--depth=1", "--no-tags", "--no-write-fetch-head", origin.store, origin.start
    )
    git.git(folder, "checkout", "-q", "-B", "main", origin.start)


def snapshot(checkout: Path, index: Path) -> str | None:
    """The checkout's files as a git tree, or None if the agent has broken its repository."""
    env = {"GIT_INDEX_FILE": str(index), "GIT_DIR": str(checkout / ".git")}
    git.attempt(checkout, "add", "-A", env=env)
    return git.attempt(checkout, "write-tree", env=env).stdout.decode().strip() or None


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def restore(origin: Origin, checkout: Path) -> list[str]:
    """Make every guarded path what the origin says. Returns those that had been changed or planted."""
    touched = []
    for path in _matching(_walk(checkout), origin.guarded):
        place = checkout / path
        if "__pycache__" not in path and not (place.is_file() and _file(place) == origin.trusted.get(path)):
            touched.append(encodable(path))
        place.unlink()
    for path, file in origin.trusted.items():
        # A link in place of a folder would send the write, or the test runner, somewhere else.
        for parent in reversed(Path(path).parents[:-1]):
            if (checkout / parent).is_symlink() or not (checkout / parent).is_dir():
                _remove(checkout / parent)
                (checkout / parent).mkdir()
        _remove(checkout / path)
        if file.mode == LINK:
            (checkout / path).symlink_to(os.fsdecode(file.content))
        else:
            (checkout / path).write_bytes(file.content)
            (checkout / path).chmod(0o755 if file.mode == EXECUTABLE else 0o644)
    return sorted(touched)
