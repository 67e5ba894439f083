"""A workspace on disk. Each write is one rename under a lock, so a kill never leaves half a file."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import yaml
from filelock import FileLock, Timeout
from pydantic import ValidationError

from daydream.errors import DaydreamError, unknown_name
from daydream.evidence.readers.json_files import parse_json
from daydream.evidence.readers.workspace.manifest import Origin, Privacy, WorkspaceManifest
from daydream.evidence.readers.workspace.shapes import Case, Imported
from daydream.evidence.readers.workspace.stored import Stored
from daydream.support.files import read_bytes, write_atomic
from daydream.support.user_files import Shape, first_fault, read_typed

MANIFEST = "benchmark.yaml"
_WAIT_SECONDS = 60
_SHORTEST_COMMIT = 7


def now() -> str:
    return datetime.now(UTC).isoformat().replace("+00:00", "Z")


def read_stored(path: Path, shape: type[Shape]) -> Shape:
    """A JSON file that Daydream wrote."""
    try:
        data = read_bytes(path)
    except OSError as error:
        raise DaydreamError(f"Cannot read {path}: {error.strerror}; restore it from a copy.") from error
    try:
        return shape.model_validate(parse_json(data))
    except ValidationError as error:
        raise DaydreamError(f"{path}: {first_fault(error)[1]}") from None
    except (DaydreamError, RecursionError) as error:
        raise DaydreamError(f"{path} is not valid JSON; restore it from a copy.") from error


def as_yaml(value: object) -> str:
    dumper = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
    return yaml.dump(value, Dumper=dumper, sort_keys=False, allow_unicode=True, width=110)


@dataclass(frozen=True)
class Workspace:
    root: Path

    @classmethod
    def open(cls, folder: str | Path) -> "Workspace":
        root = Path(folder).expanduser().resolve()
        if not (root / MANIFEST).exists():
            raise DaydreamError(
                f"{folder} is not a benchmark workspace: it has no {MANIFEST}; check the path, or make one "
                "with `daydream benchmark init`."
            )
        return cls(root)

    @classmethod
    def create(cls, folder: str | Path, source: Origin, privacy: Privacy) -> "Workspace":
        workspace = cls(Path(folder).expanduser().resolve())
        # These are all that an interrupted `init` or a `clean --all` leaves.
        if any(path.name != ".gitignore" and path.suffix != ".lock" for path in workspace.root.glob("*")):
            raise DaydreamError(f"{folder} is not empty; give the workspace a new folder.")
        workspace.root.mkdir(parents=True, exist_ok=True)
        workspace.root.chmod(0o700)
        workspace.write(".gitignore", "*\n!.gitignore\n")
        identity: dict[str, Any] = {"benchmark_id": str(uuid.uuid4()), "created_at": now()}
        workspace.save_manifest(
            WorkspaceManifest(schema_version=1, source=source, privacy=privacy, **identity)
        )
        return workspace

    def path(self, name: str) -> Path:
        """A place in the workspace. No link may lead it outside."""
        path = self.root / name
        if not path.resolve().is_relative_to(self.root):
            raise DaydreamError(f"{path} leads outside the workspace; remove the link.")
        return path

    def folder(self, name: str) -> Path:
        """Make a folder, and each one above it, private to the owner."""
        for part in [*reversed(Path(name).parents), Path(name)]:
            self.path(str(part)).mkdir(mode=0o700, exist_ok=True)
        return self.root / name

    def write(self, name: str, content: str | bytes, *, durable: bool = True) -> None:
        self.folder(str(Path(name).parent))
        write_atomic(self.path(name), content, durable=durable)

    def manifest(self) -> WorkspaceManifest:
        return read_typed(self.path(MANIFEST), WorkspaceManifest, guess_types=True)

    def save_manifest(self, manifest: WorkspaceManifest) -> None:
        manifest.pull_requests.sort(key=lambda entry: entry.number)
        manifest.cases.sort(key=lambda entry: (entry.pr_number or 0, entry.case_id))
        manifest.schema_version = manifest.version_needed()
        self._save(MANIFEST, manifest)

    def case(self, case_id: str) -> Case:
        case = read_typed(self.path(f"cases/{case_id}.yaml"), Case, guess_types=True)
        if case.case_id != case_id:
            raise DaydreamError(
                f"cases/{case_id}.yaml holds the case {case.case_id}; restore it from a copy."
            )
        return case

    def cases(self) -> list[Case]:
        return [self.case(entry.case_id) for entry in self.manifest().cases]

    def find_case(self, name: str) -> str:
        """The id of the case with this id, or of the only case of a pull request or a commit."""
        entries = self.manifest().cases
        found = [entry.case_id for entry in entries if name in (entry.case_id, str(entry.pr_number or ""))]
        if not found and len(name) >= _SHORTEST_COMMIT:
            found = [entry.case_id for entry in entries if entry.case_id[-12:].startswith(name[:12])]
        if len(found) > 1:
            subject = f"Pull request {name}" if name.isdecimal() else f"Commit {name}"
            raise DaydreamError(f"{subject} has several cases; choose from {', '.join(found)}.")
        if not found:
            raise unknown_name("case", name, [entry.case_id for entry in entries])
        return found[0]

    def save_case(self, case: Case) -> None:
        self._save(f"cases/{case.case_id}.yaml", case)

    def imported(self, number: int) -> Imported:
        return read_stored(self.path(import_file(number)), Imported)

    def _save(self, name: str, value: Stored) -> None:
        data = value.model_dump(mode="json")
        try:
            type(value).model_validate(data)  # what could not be read back is never written
        except ValidationError as error:
            raise DaydreamError(f"{name} was not changed: {first_fault(error)[1]}") from None
        self.write(name, as_yaml(data))

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other writers of the manifest, the cases and the ledger out. They wait their turn."""
        with self._lock(".benchmark.lock", _WAIT_SECONDS):
            yield

    @contextmanager
    def running(self) -> Iterator[None]:
        """Keep other builds, runs and clean-ups out. Curation can go on meanwhile."""
        with self._lock(".run.lock", 0):
            yield

    @contextmanager
    def editing(self, case_id: str) -> Iterator[Case]:
        """A case as it is now, saved when the block ends without an error."""
        with self.locked():
            case = self.case(case_id)
            yield case
            self.save_case(case)

    @contextmanager
    def _lock(self, name: str, seconds: float) -> Iterator[None]:
        try:
            held = FileLock(self.path(name), mode=0o600).acquire(seconds)
        except Timeout:
            raise DaydreamError(
                f"Another daydream command is writing to {self.root}; try again when it has finished."
            ) from None
        with held:
            yield


def import_file(number: int) -> str:
    return f"imports/pr-{number:06}.json"
