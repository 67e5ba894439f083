"""A manifest as a Harbor dataset. The agent's image holds the checkout; the tests arrive after it is done."""

import io
import json
import shlex
import shutil
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory

from daydream.errors import DaydreamError
from daydream.evidence.readers.harbor.reader import LABELS_FILE
from daydream.execution import git
from daydream.execution.tasks.checkouts import DEPENDENCY_FOLDERS, LINK, Origin, fresh_copy, spellings
from daydream.execution.tasks.manifest import TaskManifest
from daydream.execution.tasks.manifest_schema import Task
from daydream.execution.tasks.placeholders import FOLDER, VARIABLE
from daydream.execution.tasks.running import origins, repos_folder
from daydream.support.files import write_atomic, write_json
from daydream.support.redaction import redact

_MARKER = ".daydream-tasks"
_IMAGES = {
    "python": "python:3.12",
    "javascript": "node:22",
    "typescript": "node:22",
    "go": "golang:1",
    "rust": "rust:1",
    "java": "maven:3-eclipse-temurin-21",
    "ruby": "ruby:3",
}


def _trusted_archive(origin: Origin) -> bytes:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for path, file in sorted(origin.trusted.items()):
            entry = tarfile.TarInfo(path)
            if file.mode == LINK:
                entry.type, entry.linkname = tarfile.SYMTYPE, file.content.decode()
            else:
                entry.size, entry.mode = len(file.content), int(file.mode[-3:], 8)
            archive.addfile(entry, io.BytesIO(file.content))
    return buffer.getvalue()


def _test_script(task: Task, origin: Origin) -> str:
    """``checkouts.restore`` and the verify command, in sh, since an image need not have Python."""
    skipped = " -o ".join(f"-name {name}" for name in DEPENDENCY_FOLDERS)
    forms = [shlex.quote(f"./{form}") for pattern in origin.guarded for form in spellings(pattern)]
    guarded = " -o ".join(f"-path {form}" for form in forms) or "-false"
    parents = sorted({str(parent) for path in origin.trusted for parent in Path(path).parents[:-1]})
    limit = f"timeout -k 5 {task.timeout_s:g} " if task.timeout_s else ""
    return f"""#!/bin/sh
cp /tests/{LABELS_FILE} /logs/verifier/
rm -f /logs/verifier/reward.json
reward=0
if cd /app; then
  find . \\( {skipped} \\) -prune -o \\( {guarded} \\) -prune -exec rm -rf {{}} +
  for folder in {shlex.join(parents)}; do
    if [ -L "$folder" ] || [ -f "$folder" ]; then rm -f "./$folder"; fi
  done
  tar -xmf /tests/trusted.tar && {limit}sh -c {shlex.quote(task.verify_command or "")} && reward=1
fi
echo "$reward" > /logs/verifier/reward.txt
"""


def _configuration(task: Task, origin: Origin) -> str:
    def table(name: str, values: dict[str, object]) -> str:
        # A JSON string or number is also a TOML one.
        pairs = [(key, value) for key, value in values.items() if value is not None]
        return f"\n[{name}]\n" + "".join(
            f'"{key}" = {json.dumps(v, ensure_ascii=False)}\n' for key, v in pairs
        )

    labels = task.model_dump(include={"id", "language", "framework", "difficulty"})
    return 'schema_version = "1.4"\n' + "".join(
        [
            table("metadata", labels | {"repo": redact(task.repo), "commit": origin.commit}),
            table("agent", {"timeout_sec": task.timeout_s}),
            table("verifier", {"timeout_sec": (task.timeout_s or 86400) + 60}),
            table("environment", {"workdir": "/app", "build_timeout_sec": (task.timeout_s or 3600) + 600}),
            table("environment.env", dict(task.env)),
        ]
    )


def _write_task(task: Task, origin: Origin, folder: Path, base_image: str | None) -> None:
    commands = [task.setup_command or "", task.verify_command or "", *task.env.values()]
    if not task.verify_command or any(FOLDER in text for text in commands):
        raise DaydreamError("It needs a verifyCommand, and cannot use {manifest_dir} inside a container.")
    fresh_copy(origin, folder / "environment" / "repo")
    image = base_image or task.image or _IMAGES.get(task.language or "", "buildpack-deps:bookworm")
    lines = [f"FROM {image}", "COPY repo /app", "WORKDIR /app"]
    if task.setup_command:
        plain = [f"{name}={value}" for name, value in task.env.items() if not VARIABLE.search(value)]
        lines.append(f"RUN {json.dumps(['env', *plain, 'sh', '-c', task.setup_command], ensure_ascii=False)}")
    files: dict[str, str | bytes] = {
        "task.toml": _configuration(task, origin),
        "instruction.md": task.prompt(task.preamble),
        "environment/Dockerfile": "\n".join(lines) + "\n",
        "tests/test.sh": _test_script(task, origin),
        "tests/trusted.tar": _trusted_archive(origin),
    }
    if origin.later:
        fix = git.output(origin.store, "diff", *git.DIFF_OPTIONS, "--binary", origin.start, origin.later)
        files |= {
            "solution/fix.patch": fix,
            "solution/solve.sh": "#!/bin/sh\ngit apply /solution/fix.patch\n",
        }
    for name, content in files.items():
        write_atomic(folder / name, content, 0o755 if name.endswith(".sh") else 0o644)
    labels = {"tenant": redact(task.repo), "title": redact(task.task).strip().split("\n")[0][:200]}
    write_json(
        folder / "tests" / LABELS_FILE, labels | task.model_dump(include={"language", "difficulty"}), 0o644
    )


def build_dataset(manifest: TaskManifest, target: Path, base_image: str | None) -> None:
    """Write a folder per task, all or none: Harbor would skip an incomplete task in silence."""
    if target.exists() and any(target.iterdir()) and not (target / _MARKER).exists():
        raise DaydreamError(f"{target} holds files that build-harbor did not write; choose another --out.")
    target.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=target.parent, prefix=".building-") as scratch:
        staged, errors = Path(scratch).resolve() / "dataset", []
        write_atomic(staged / _MARKER, "1\n")
        for task, origin in origins(manifest, repos_folder(manifest)):
            try:
                if isinstance(origin, str):
                    raise DaydreamError(origin)
                _write_task(task, origin, staged / task.folder_name, base_image)
            except DaydreamError as error:
                errors.append(f"\n  - {task.id}: {error}")
        if errors:
            raise DaydreamError(
                f"{manifest.path} cannot become a Harbor dataset; mend these:{''.join(errors)}"
            )
        if target.exists():
            shutil.move(target, Path(scratch, "old"))
        staged.rename(target)
