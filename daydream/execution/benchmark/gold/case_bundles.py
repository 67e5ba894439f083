"""A case's code, frozen as two commits with no history, and read back from its bundle."""

import hashlib
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from daydream.errors import DaydreamError
from daydream.evidence.readers.workspace.shapes import Case, PullRequest, Snapshot, case_id_of
from daydream.evidence.readers.workspace.store import Workspace
from daydream.execution.benchmark.changed_lines import changed_spans
from daydream.execution.git import git, output
from daydream.execution.importing.mirror import Mirror
from daydream.support import line_spans
from daydream.support.digests import sha256
from daydream.support.files import replacing

MIRROR = "cache/repository.git"
MERGE_BASE = "merge_base_v1"
LOCAL = "local_commits"
"""The policy of a snapshot that was taken from a repository on this machine."""
_REPRODUCIBLY = ("--no-reuse-object",)  # so that the bytes do not depend on how the mirror was fetched
_QUICKLY = ("--window=0", "--compression=1")  # such a snapshot is made once, and never refreshed
_NOBODY = {
    f"GIT_{role}_{name}": value
    for role in ("AUTHOR", "COMMITTER")
    for name, value in (
        ("NAME", "Daydream Snapshot"),
        ("EMAIL", "benchmark@daydream"),
        ("DATE", "2026-01-01T00:00:00Z"),
    )
}


def trees(repository: Path, base: str, head: str) -> tuple[str, str]:
    one, other = git(repository, "rev-parse", f"{base}^{{tree}}", f"{head}^{{tree}}").split()
    return one, other


def freeze(
    workspace: Workspace, mirror: Mirror, pull: PullRequest, head: str, gone: set[str], seen: set[str]
) -> Snapshot:
    """Bundle the change from the merge base to ``head``, or say why it cannot be replayed.

    ``gone`` are commits that GitHub no longer has. ``seen`` are those that comments were written on, which
    belong to the pull request even after a force push.
    """
    final = head == pull.head.sha
    snapshot = Snapshot(
        status="unreplayable",
        policy="final_pr_head" if final else "explicit_head",
        requested_head="final" if final else head,
        requested_base_sha=pull.base.sha,
        original_base_sha=pull.base.sha,
        original_head_sha=head,
    )

    def refused(reason: str, detail: str) -> Snapshot:
        return snapshot.model_copy(update={"error": {"reason": reason, "detail": detail}})

    if head in gone:
        return refused("head_unreachable", "GitHub does not have the commit.")
    if not final and head not in seen and mirror.merge_base(head, pull.head.sha) != head:
        return refused("head_not_on_pr", "The commit is not one of the pull request's.")
    if pull.base.sha in gone or not (base := mirror.merge_base(pull.base.sha, head)):
        return refused("base_unreachable", "The commit shares no history with the base that GitHub recorded.")
    if len(set(trees(mirror.folder, base, head))) == 1:
        return refused("equal_trees", "The commit changes nothing.")
    snapshot.original_base_sha = base
    write_bundle(workspace, case_id_of(pull.number, head), snapshot, mirror.folder, base, head)
    return snapshot


def write_bundle(
    workspace: Workspace, case_id: str, snapshot: Snapshot, repository: Path, base: str, head: str
) -> None:
    """Bundle the trees of two commits, and make the snapshot a ready one that describes them."""
    base_tree, head_tree = trees(repository, base, head)
    first = git(repository, "commit-tree", base_tree, "-m", "snapshot base", env=_NOBODY)
    second = git(repository, "commit-tree", head_tree, "-p", first, "-m", "snapshot head", env=_NOBODY)
    snapshot.bundle_file = f"snapshots/{case_id}.bundle"
    workspace.folder("snapshots")
    packing = _QUICKLY if snapshot.policy == LOCAL else _REPRODUCIBLY
    snapshot.bundle_sha256 = _bundle(repository, first, second, workspace.path(snapshot.bundle_file), packing)
    # Git lengthens its abbreviations as a repository grows, which must not change the digest.
    snapshot.diff_sha256 = sha256(output(repository, "diff", "--binary", "--abbrev=7", first, second))
    listing = output(repository, "diff", "--numstat", "--no-renames", "-z", first, second)
    changes = re.findall(r"(\d+|-)\t(\d+|-)\t([^\0]+)\0", listing.decode(errors="replace"))
    snapshot.changed_files = [path for _, _, path in changes]
    snapshot.lines_changed = sum(int(count) for *counts, _ in changes for count in counts if count != "-")
    snapshot.changed_spans = line_spans.as_text(changed_spans(repository, first, second))
    snapshot.status, snapshot.base_resolution = "ready", MERGE_BASE
    snapshot.base_tree_sha, snapshot.head_tree_sha = base_tree, head_tree


def _bundle(repository: Path, base: str, head: str, path: Path, packing: tuple[str, ...]) -> str:
    with tempfile.TemporaryDirectory(dir=repository) as scratch, replacing(path) as temporary:
        options = ("--quiet", "--revs", *packing, "--threads=1", "--delta-base-offset")
        name = git(repository, "pack-objects", *options, f"{scratch}/pack", stdin=f"{head}\n".encode())
        with temporary.open("w+b") as bundle, Path(scratch, f"pack-{name}.pack").open("rb") as pack:
            bundle.write(f"# v2 git bundle\n{base} refs/heads/base\n{head} refs/heads/head\n\n".encode())
            shutil.copyfileobj(pack, bundle)
            bundle.seek(0)
            return hashlib.file_digest(bundle, "sha256").hexdigest()


class Code(Mirror):
    """A snapshot's two commits, ``base`` and ``head``."""

    def line_count(self, path: str) -> int | None:
        return len(self.lines("head", path)) or None


@contextmanager
def opened(workspace: Workspace, case: Case) -> Iterator[Code]:
    """A case's code, checked against its recorded trees. A case with no snapshot has no files."""
    snapshot = case.snapshot
    with tempfile.TemporaryDirectory(prefix="daydream-snapshot-") as name:
        git(name, "init", "--quiet", "--bare", "--template=")
        if snapshot.bundle_file:
            git(name, "fetch", "--quiet", workspace.path(snapshot.bundle_file), "refs/heads/*:refs/heads/*")
            if trees(Path(name), "base", "head") != (snapshot.base_tree_sha, snapshot.head_tree_sha):
                raise DaydreamError(
                    f"{snapshot.bundle_file} does not hold the code that its case records; restore it."
                )
        yield Code(Path(name))


def faults(workspace: Workspace, case: Case) -> list[str]:
    """What a clone of the bundle shows to be wrong: other trees, or gold that points at no line."""
    try:
        with opened(workspace, case) as code:
            return [
                f"cases/{case.case_id}.yaml: {gold.title!r} points outside {gold.location.path}; edit it."
                for gold in case.curation.findings
                if gold.location and gold.location.end_line > (code.line_count(gold.location.path) or 0)
            ]
    except DaydreamError as error:
        return [str(error)]
