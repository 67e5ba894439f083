"""``benchmark clean``. Links are removed and never followed, so nothing outside the workspace is touched."""

import shutil
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from daydream.errors import DaydreamError
from daydream.evidence.readers.workspace import results
from daydream.evidence.readers.workspace.store import MANIFEST, Workspace

_EVERYTHING = (
    "cache",
    "harbor",
    "transactions",
    "results",
    "runtime",
    "snapshots",
    "imports",
    "cases",
    MANIFEST,
)


def clean(workspace: Workspace, parts: Collection[str]) -> list[Path]:
    """Remove any of ``cache``, ``jobs``, ``trajectories``, ``compiled`` and ``all``. Returns what went."""
    with workspace.running():
        # Every path is checked before the first is removed.
        doomed = [workspace.path(name) for name in (_EVERYTHING if "all" in parts else ())]
        if "cache" in parts:
            doomed.append(workspace.path("cache"))
        if "compiled" in parts:
            doomed += [path for path in workspace.path("harbor").glob("*") if path.name != "jobs"]
        if "trajectories" in parts:
            found = workspace.path("harbor/jobs").glob("*/*/agent/trajectory.json")
            doomed += [workspace.path(str(path.parent)) / path.name for path in found]
        if "jobs" in parts:
            doomed.append(workspace.path("harbor/jobs"))
            _keep_scores(workspace)
        doomed = [path for path in doomed if path.is_symlink() or path.exists()]
        with workspace.locked():
            for path in doomed:
                if path.is_dir() and not path.is_symlink():
                    shutil.rmtree(path)
                else:
                    path.unlink(missing_ok=True)
    return doomed


def _keep_scores(workspace: Workspace) -> None:
    for run in results.ledger(workspace).runs:
        if not workspace.path(results.results_file(run)).exists():  # a run of the original Daydream
            with suppress(DaydreamError):
                results.save_results(workspace, run, results.load_results(workspace, run))
        run.state = "cleaned"
        results.save_run(workspace, run)
