"""A single run folder or trajectory as evidence, read directly, without the loader and its cache."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from daydream.errors import DaydreamError
from daydream.evidence.model import Evidence, from_frames
from daydream.evidence.readers.archive.folder import ROOT_NAMES, RunFolder, names_in
from daydream.evidence.readers.archive.reader import is_run_folder, latest_run, read_unit, run_unit
from daydream.evidence.readers.atif.reader import ENDINGS, add_standalone, is_trajectory, root_of
from daydream.evidence.readers.atif.trajectory import read_trajectory
from daydream.evidence.readers.base import Source
from daydream.evidence.rows import UNIT, Rows


class Unparsable(DaydreamError):
    """There are trajectories, and none of them can be used."""


def read_one(path: Path) -> Evidence:
    """The run of a trajectory file or a run folder; of an archive or a live folder, the latest run."""
    if not path.exists():
        raise DaydreamError(f"{path} does not exist; give a trajectory or a run folder.")
    rows = Rows()
    with TemporaryDirectory() as name:
        scratch = Path(name)
        target = _target(path, scratch)
        with rows.attempt(target):
            if target.is_dir():
                read_unit(Source(target, scratch), run_unit(target, scratch), rows)
            else:
                add_standalone(rows, read_trajectory(target))
    evidence = from_frames(**{table: frame.drop(UNIT) for table, frame in rows.frames().items()})
    if not evidence.runs.height:
        where, why = evidence.problems.select("path", "message").row(0)
        raise Unparsable(f"{where}: {why}")
    return evidence


def read_trajectories(path: Path) -> Evidence:
    """``read_one``, for uses that need steps: a manifest alone will not do."""
    evidence = read_one(path)
    if evidence.steps.height:
        return evidence
    for where, why in evidence.problems.select("path", "message").rows():
        if where and "trajector" in where.removeprefix(str(path.parent)):
            raise Unparsable(f"{where}: {why}")
    raise DaydreamError(f"{path} holds no trajectory with steps; give a trajectory or a run folder.")


def _target(path: Path, scratch: Path) -> Path:
    if not path.is_dir():
        if not path.name.endswith(ENDINGS):
            raise DaydreamError(f"{path} is not a trajectory; give a .json file or a run folder.")
        return path.parent if path.name in ROOT_NAMES and is_run_folder(path.parent) else path
    if is_run_folder(path):
        return path
    if latest := latest_run(path):
        return latest
    roots = sorted({root_of(file, scratch) for file in path.iterdir() if is_trajectory(file)})
    if len(roots) > 1 and not names_in(str(path)) & set(ROOT_NAMES):
        raise DaydreamError(f"{path} holds {len(roots):,} runs; name one, or use `daydream report` for all.")
    if roots:
        return next((root for root in roots if root.name in ROOT_NAMES), roots[0])
    if any(RunFolder(str(path)).trajectory_files()):
        return path
    raise DaydreamError(f"{path} holds no trajectory; give a trajectory or a run folder.")


def stored_quality(folder: Path) -> dict[str, Any] | None:
    """The ``quality`` group of the evaluation that was made when the checkout was at hand."""
    stored: dict[str, Any] = RunFolder(str(folder)).json("evaluation.json", dict[str, Any]) or {}
    quality = stored.get("quality")
    return quality if isinstance(quality, dict) else None
