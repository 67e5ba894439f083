"""ATIF 1.x trajectories from any producer. A file is one run, with its subagents and continuations."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import msgspec

from daydream.errors import DaydreamError
from daydream.evidence.readers.archive.folder import ROOT_NAMES, RunFolder
from daydream.evidence.readers.archive.index import Indexed
from daydream.evidence.readers.archive.reader import head, is_run_folder, read_unit, run_unit
from daydream.evidence.readers.archive.rows import add_run
from daydream.evidence.readers.archive.shapes import RunManifest
from daydream.evidence.readers.atif.shapes import text_of
from daydream.evidence.readers.atif.steps import add_trajectory, model_of
from daydream.evidence.readers.atif.trajectory import Trajectory, read_trajectory, resolve
from daydream.evidence.readers.base import Reader, Source, Unit, stamp
from daydream.evidence.rows import Rows
from daydream.support.digests import derive_id
from daydream.support.files import decode, read_bytes

ENDINGS = (".json", ".json.partial", ".jsonl")
_NAMED = re.compile(r'"schema_version"\s*:\s*"ATIF-v')
_UNNAMED = (
    re.compile(r'"agent"\s*:\s*\{'),
    re.compile(r'"steps"\s*:\s*\[\s*\{'),
    re.compile(r'"step_id"\s*:'),
)
_REFERENCE = re.compile(
    rb'"(?:trajectory_path|(?:continued|sibling)_trajectory_ref)"\s*:\s*("(?:[^"\\]|\\.)*")'
)
_PLACEHOLDER = re.compile(r"(?i)\W*(?:normalized_)?(?:session_id|unknown|none|null)\W*")
_TITLE_LENGTH = 120


def is_trajectory(path: Path) -> bool:
    """The whole text is searched, as keys come in any order. It is not parsed, as it may be cut off."""
    if not path.name.endswith(ENDINGS) or not path.is_file():
        return False
    if path.suffix == ".jsonl":
        return b'"ATIF-v2' in head(path, 1024).partition(b"\n")[0]
    try:
        text = decode(read_bytes(path))
    except DaydreamError:
        return b'"ATIF-v' in head(path, 1024)  # then reading it says what is wrong
    if not text.lstrip().startswith("{"):
        return False
    return bool(_NAMED.search(text)) or all(pattern.search(text) for pattern in _UNNAMED)


@lru_cache(maxsize=4096)
def _parts(path: Path, scratch: Path) -> list[Path]:
    """The files that a trajectory refers to, found without parsing it. ``scratch`` is new for each load."""
    with suppress(OSError, ValueError):
        spelled = {msgspec.json.decode(text, type=str) for text in _REFERENCE.findall(read_bytes(path))}
        return sorted({part for reference in spelled if (part := resolve(reference, path.parent))} - {path})
    return []


@lru_cache(maxsize=64)
def _parents(folder: Path, scratch: Path) -> dict[Path, Path]:
    parents: dict[Path, Path] = {}
    with suppress(OSError):
        for path in sorted(folder.iterdir()):
            with suppress(OSError):
                parents |= dict.fromkeys(_parts(path, scratch), path) if is_trajectory(path) else {}
    return parents


def root_of(path: Path, scratch: Path) -> Path:
    """The trajectory that this file is a part of. Every part then leads to one run, which counts once."""
    chain = [path.parent.resolve() / path.name]
    while True:
        last = chain[-1]
        finished = last.with_name(last.name.removesuffix(".partial"))
        if finished != last and is_trajectory(finished):
            parent: Path | None = finished
        else:
            parent = _parents(last.parent, scratch).get(last) or _parents(last.parent.parent, scratch).get(
                last
            )
        if parent is None:
            return last
        if parent in chain:
            return min(chain[chain.index(parent) :])
        chain.append(parent)


def _family(root: Path, scratch: Path) -> list[Path]:
    family, seen = [root], {root}
    for path in family:
        new = [part for part in _parts(path, scratch) if part not in seen]
        seen.update(new)
        family += new
    return family


def _units(source: Source) -> Iterator[Unit]:
    root = root_of(source.path, source.scratch)
    folder = root.parent.parent if root.parent.name == "trajectories" else root.parent
    if (root.name in ROOT_NAMES or folder != root.parent) and is_run_folder(folder):
        yield run_unit(folder, source.scratch)
    else:
        yield Unit(str(root), stamp(*_family(root, source.scratch)))


def _read(source: Source, unit: Unit, rows: Rows) -> None:
    if unit.payload:
        read_unit(source, unit, rows)
    else:
        add_standalone(rows, read_trajectory(unit.key))


def _message(trajectory: Trajectory, role: str, order: int) -> str:
    steps = trajectory.agents[0].steps[::order]
    return next(
        (text for step in steps if step.source == role and (text := text_of(step.message).strip())), ""
    )


def add_standalone(rows: Rows, trajectory: Trajectory) -> None:
    """Add a run of which only the trajectory is known."""
    root = trajectory.root
    if root.by_daydream and root.session_id:
        add_run(rows, RunFolder(None), trajectory, RunManifest(), Indexed())
        return
    if not any(agent.steps for agent in trajectory.agents) and not root.final_metrics:
        raise DaydreamError("It has no steps and no totals, so there is no run in it.")
    own_ids = (str(name) for name in (root.session_id, root.trajectory_id) if name)
    run_id = next((name for name in own_ids if not _PLACEHOLDER.fullmatch(name)), None) or derive_id(
        root.agent,
        *(
            (step.timestamp, step.metrics, step.tool_calls, text_of(step.message))
            for agent in trajectory.agents
            for step in agent.steps
        ),
    )
    request = _message(trajectory, "user", 1).partition("\n")[0]
    rows.add(
        "runs",
        **add_trajectory(rows, run_id, trajectory),
        run_id=run_id,
        status="partial" if trajectory.partial else "complete",
        reviewer=root.agent.name,
        release=None if root.agent.version is None else str(root.agent.version),
        model=model_of(trajectory.agents[:1]),
        title=request if len(request) <= _TITLE_LENGTH else request[:_TITLE_LENGTH].rpartition(" ")[0] + "…",
        overview=_message(trajectory, "agent", -1)[:20_000],
        limitation="A trajectory alone records neither findings nor a diff.",
    )


READER = Reader("atif", is_trajectory, _units, _read, file_by_file=True)
