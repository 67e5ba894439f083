"""A manifest's attempts from start to end, each saved as it finishes."""

import os
import shutil
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import msgspec
from filelock import FileLock, Timeout

from daydream.errors import DaydreamError
from daydream.evidence.readers.omnibench.results import Record, newest_results, read_records, results_folder
from daydream.execution import git, process
from daydream.execution.tasks.attempts import check_task, new_record, run_attempt, score_checkout
from daydream.execution.tasks.checkouts import Origin, fetch_origin, fresh_copy, ignored_folder
from daydream.execution.tasks.manifest import Attempt, TaskManifest
from daydream.execution.tasks.manifest_schema import Task
from daydream.execution.tasks.shell import Shell
from daydream.support.files import write_atomic
from daydream.support.progress import notice, progress

_Item = TypeVar("_Item")
_PREPARED = ".git/daydream-prepared"


def repos_folder(manifest: TaskManifest) -> Path:
    return Path(os.environ.get("OMNIBENCH_REPOS") or manifest.folder / "repos").resolve()


def origins(manifest: TaskManifest, repos: Path) -> Iterator[tuple[Task, Origin | str]]:
    """Each task with its origin, or with the reason why it has none: one bad task never stops the others."""
    with progress("Cloning", len(manifest.tasks)) as advance:
        for task in manifest.tasks:
            try:
                yield task, fetch_origin(task, manifest.folder, repos)
            except DaydreamError as error:
                yield task, str(error)
            advance(1)


def prepare(task: Task, origin: Origin, repos: Path, force: bool) -> str:
    """Make the checkout for work by hand, and say what was done. Work that is there already is kept."""
    checkout = repos / task.folder_name
    if checkout.exists() and not (checkout / _PREPARED).exists():
        # It may be the task's own repository, so not even --force removes it.
        raise DaydreamError(f"{checkout} was not made by prepare; move it away, or name another folder.")
    if checkout.exists() and force:
        shutil.rmtree(checkout)
    if not checkout.exists():
        fresh_copy(origin, checkout)
        (checkout / _PREPARED).touch()
    elif git.git(checkout, "rev-parse", "HEAD") != origin.start or git.git(checkout, "status", "--porcelain"):
        return f"{checkout} is not a fresh copy and was kept; --force discards it"
    return f"{checkout} at {origin.commit[:12]}"


def _prompt_path(manifest: TaskManifest, attempt: Attempt) -> Path:
    return manifest.folder / "prompts" / f"{attempt.name}.txt"


def generate(manifest: TaskManifest) -> list[Path]:
    ignored_folder(manifest.folder / "prompts")
    return [
        write_atomic(_prompt_path(manifest, attempt), attempt.prompt, 0o644, durable=False)
        for attempt in manifest.attempts()
    ]


class Results:
    """A results file that one process adds to. It is whole on disk after every attempt."""

    def __init__(self, manifest: TaskManifest, path: Path) -> None:
        self.manifest, self.path = manifest, path
        self.records = {(r.id, r.arm, r.run): r for r in (read_records(path) if path.exists() else [])}
        self._lock = threading.Lock()

    def logs(self, attempt: Attempt) -> Path:
        stamp = self.path.stem.removeprefix("omnibench-v2-")
        return ignored_folder(self.manifest.folder / "attempts") / stamp / attempt.name

    def save(self, attempt: Attempt, record: Record) -> None:
        record.manifest, record.gates = self.manifest.path.name, self.manifest.gates
        record.baseline_arm = record.arm == self.manifest.baseline
        record.prompt_file = str(_prompt_path(self.manifest, attempt))
        with self._lock:
            self.records[record.id, record.arm, record.run] = record
            write_atomic(
                self.path, msgspec.json.format(msgspec.json.encode(list(self.records.values()))) + b"\n"
            )

    def check_unchanged(self, attempts: Sequence[Attempt]) -> None:
        """Refuse to mix attempts at different tasks or set-ups. Unscored ones count for nothing."""
        planned = {(attempt.task.id, attempt.arm.name): attempt.definition for attempt in attempts}
        for record in self.records.values():
            now = planned.get((record.id, record.arm), record.definition)
            if record.success is not None and now != record.definition:
                raise DaydreamError(
                    f"Task {record.id} or arm {record.arm} has changed since {self.path} was written; "
                    "undo the change, or start new results."
                )


@contextmanager
def _opened(manifest: TaskManifest, path: Path | None) -> Iterator[Results]:
    path = path or results_folder(manifest.path) / f"omnibench-v2-{time.time_ns() // 1_000_000}.json"
    try:
        with FileLock(path.with_name(f".{path.name}.lock"), timeout=0):
            yield Results(manifest, path)
    except Timeout as error:
        raise DaydreamError(f"Another run is writing {path}; wait for it to end.") from error


def _each(title: str, work: Callable[[_Item], None], items: Sequence[_Item], jobs: int, shell: Shell) -> None:
    with progress(title, len(items)) as advance, ThreadPoolExecutor(jobs) as pool:
        futures = [pool.submit(lambda item: None if shell.cancel.is_set() else work(item), i) for i in items]
        try:
            for future in as_completed(futures):
                future.result()
                advance(1)
        except BaseException:
            shell.cancel.set()
            raise
    if shell.cancel.is_set():
        raise KeyboardInterrupt


def outcome(record: Record) -> str:
    word = {True: "passed", False: "failed", None: "unscored"}[record.success]
    claim = " The agent had claimed a pass." if record.false_completion else ""
    return f"{record.id} {record.arm} #{record.run}: {word}. {record.reason or ''}{claim}".strip()


def execute(manifest: TaskManifest, *, seed: int | None, jobs: int, resume: Path | None) -> Results:
    """Run every attempt that has no score yet. A resumed run keeps its seed unless it is given another."""
    for attempt in manifest.attempts():
        if not attempt.arm.agent_command:
            raise DaydreamError(
                f"{manifest.path}: arm {attempt.arm.name} has no agent command for task {attempt.task.id}; "
                "give agentCommand or --agent-command."
            )
    with _opened(manifest, resume) as results:
        seed = next((record.seed or 0 for record in results.records.values()), 0) if seed is None else seed
        results.check_unchanged(planned := manifest.attempts(seed))
        scored = {key: record for key, record in results.records.items() if record.success is not None}
        pending = [item for item in planned if (item.task.id, item.arm.name, item.run) not in scored]
        if not pending:
            return results
        needed = manifest.narrowed([attempt.task.id for attempt in pending], [], manifest.agent_command)
        found = {task.id: origin for task, origin in origins(needed, repos_folder(manifest))}
        for record in scored.values():
            if isinstance(origin := found.get(record.id), Origin) and origin.commit != record.commit:
                raise DaydreamError(
                    f"Task {record.id} ran at {record.commit}; put that hash in the manifest."
                )
        checked: dict[str, Record] = {}

        def check(task: Task) -> None:
            try:
                if isinstance(origin := found[task.id], str):
                    raise DaydreamError(origin)
                checked[task.id] = check_task(task, origin, shell)
            except DaydreamError as error:
                checked[task.id] = Record(id=task.id, arm="", reason=str(error))

        def run(attempt: Attempt) -> None:
            origin, record = found[attempt.task.id], new_record(attempt, checked[attempt.task.id], shell)
            record.seed = seed
            if isinstance(origin, Origin) and record.reason is None:
                record = run_attempt(attempt, origin, record, shell, results.logs(attempt))
            results.save(attempt, record)
            notice(outcome(record))

        with process.deferring_signals() as cancel:
            shell = Shell(manifest.folder, cancel)
            try:
                _each("Checking tasks", check, needed.tasks, jobs, shell)
                _each("Running attempts", run, pending, jobs, shell)
            except (KeyboardInterrupt, OSError):
                if results.path.exists():
                    notice(f"Finished attempts are in {results.path}; add --resume to go on.")
                raise
        return results


def verify(
    manifest: TaskManifest,
    run: int | None,
    checkout: Path | None,
    output: str | None,
    *,
    new: bool,
    save: bool,
) -> tuple[Results, list[Record]]:
    """Score each task's checkout for the manifest's one arm. ``save`` adds to the newest results by hand."""
    by_hand = None if new else newest_results(manifest.path, by_hand=True)
    shell, repos, records = Shell(manifest.folder), repos_folder(manifest), []
    with _opened(manifest, by_hand) as results:
        results.check_unchanged(manifest.attempts())
        for task, origin in origins(manifest, repos):
            work, (arm,) = checkout or repos / task.folder_name, manifest.setups(task)
            if isinstance(origin, str):
                raise DaydreamError(f"Task {task.id}: {origin}")
            if not work.is_dir():
                raise DaydreamError(f"There is no checkout {work}; run `daydream tasks prepare` first.")
            done = [r.run for r in results.records.values() if (r.id, r.arm) == (task.id, arm.name)]
            attempt = Attempt(task, arm, run or max(done, default=0) + 1)
            record = new_record(attempt, check_task(task, origin, shell), shell)
            record.by_hand = True
            if record.reason is None:
                record = score_checkout(attempt, origin, record, shell, results.logs(attempt), work, output)
            if save:
                results.save(attempt, record)
            records.append(record)
    return results, records
