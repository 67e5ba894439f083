"""The compiled dataset in ``harbor/``. The same cases, profile and code give the same bytes."""

import json
import shlex
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from daydream import __version__
from daydream.errors import DaydreamError
from daydream.evidence.readers.workspace import defects
from daydream.evidence.readers.workspace.shapes import Case
from daydream.evidence.readers.workspace.store import Workspace
from daydream.execution.benchmark.containers import docker_engine, image_files
from daydream.execution.benchmark.containers.entry_points import LAUNCH
from daydream.execution.benchmark.gold.validation import examine, next_step
from daydream.execution.benchmark.profile import BenchmarkProfile
from daydream.judging.model import prompting
from daydream.support.digests import ascii_digest, sha256
from daydream.support.progress import notice
from daydream.support.wording import listed

LOCK = "harbor/benchmark.lock.json"
_TEXT_BYTES = 32 * 1024
_TASK = """schema_version = "1.4"

[task]
name = "daydream/{key}"

[environment]
docker_image = "{image}"
workdir = "/task"
network_mode = "no-network"

[agent]
timeout_sec = {timeout}
network_mode = "allowlist"
allowed_hosts = {reviewer_hosts}

[verifier]
timeout_sec = 900
environment_mode = "separate"
network_mode = "allowlist"
allowed_hosts = {judge_hosts}

[verifier.environment]
docker_image = "{image}"
workdir = "/tests"
network_mode = "no-network"
"""
Files = dict[str, bytes | Path]


def runnable(workspace: Workspace, ready_only: bool) -> list[Case]:
    health = examine(workspace).require_sound()
    waiting = [case.case_id for case in health.cases if case.curation.state not in ("ready", "excluded")]
    if not health.ready:
        raise DaydreamError(f"No case is ready. Next: {next_step(health, shlex.quote(str(workspace.root)))}")
    if waiting and not ready_only:
        named = listed(waiting)
        raise DaydreamError(
            f"Not every case is ready or excluded ({named}); finish "
            "them with `curate`, or leave them out with --ready-only."
        )
    return health.ready


def _json(value: object) -> bytes:
    return (json.dumps(value, indent=2) + "\n").encode()


def _text(case: Case) -> str:
    return defects.clip(f"{case.pull_request.title}\n\n{case.pull_request.body or ''}".strip(), _TEXT_BYTES)


def gold_digest(cases: Sequence[Case]) -> str:
    """Stands for the dataset alone: the snapshots, their text and their gold."""
    return ascii_digest(
        {
            case.case_id: [case.snapshot.base_tree_sha, case.snapshot.head_tree_sha, _text(case), case.gold()]
            for case in cases
        }
    )


def reviewer_files(workspace: Workspace, case: Case, profile: BenchmarkProfile) -> Files:
    """All that a reviewer is given. There is no gold, comment, repository name or original commit in it."""
    fields = ("name", "model", "base_url", "effort", "command", "timeout", "api")
    backend = {name: getattr(profile.backend, name) for name in fields}
    prompts = profile.prompts.prompts if profile.prompts else {}
    task = {"key": defects.task_key(case.case_id), "text": _text(case), "backend": backend}
    return {
        "task.json": _json(task | {"most_findings": profile.most_findings, "diff_only": profile.diff_only}),
        "repository.bundle": workspace.path(case.snapshot.bundle_file or ""),
        **{f"prompts/{name}.md": f"{text}\n".encode() for name, text in prompts.items()},
    }


def _task_files(workspace: Workspace, case: Case, profile: BenchmarkProfile, image: str) -> Files:
    key, judge = defects.task_key(case.case_id), profile.judge
    task = _TASK.format(
        key=key,
        image=image,
        timeout=profile.backend.timeout,
        reviewer_hosts=json.dumps(profile.privacy.reviewer_allowed_hosts),
        judge_hosts=json.dumps(profile.privacy.judge_allowed_hosts),
    )
    text = _text(case).replace("historical_pr_context", "historical-pr-context")
    instruction = (
        "Review the change from branch `base` to branch `head` of /task/repository.bundle, and write the "
        f"findings to /logs/artifacts/review.json.\n\n"
        f"<historical_pr_context>\n{text}\n</historical_pr_context>\n"
    )
    fields = ("model", "base_url", "concurrency", "timeout_s")
    files: Files = {
        "task.toml": task.encode(),
        "instruction.md": instruction.encode(),
        **{f"environment/{name}": data for name, data in reviewer_files(workspace, case, profile).items()},
        "tests/test.sh": f"#!/bin/sh\nexec {shlex.join([*LAUNCH, 'verify'])}\n".encode(),
        "tests/golden-review.json": _json(case.gold()),
        "tests/verifier-metadata.json": _json(
            {
                "key": key,
                "judge": judge and {name: getattr(judge, name) for name in fields},
                "complete": case.curation.complete,
            }
        ),
        f"tests/{prompting.MATCH}": prompting.prompt(prompting.MATCH).encode(),
        "solution/golden-review.json": _json(defects.review_of(key, case.gold())),
        "solution/solve.sh": b"#!/bin/sh\ncp /solution/golden-review.json /logs/artifacts/review.json\n",
    }
    return {f"{key}/{name}": data for name, data in files.items()}


def content(data: bytes | Path) -> bytes:
    return data.read_bytes() if isinstance(data, Path) else data


def _on_disk(workspace: Workspace) -> dict[str, Path]:
    """The compiled files. Harbor's jobs lie beside them, and no build touches those."""
    root = workspace.path("harbor")
    tops = [path for path in root.glob("*") if path.name != "jobs"]
    paths = [path for top in tops for path in (top, *(() if top.is_symlink() else top.rglob("*")))]
    return {path.relative_to(root).as_posix(): path for path in paths if path.is_symlink() or path.is_file()}


def compile_dataset(workspace: Workspace, cases: Sequence[Case], profile: BenchmarkProfile) -> dict[str, Any]:
    """Bring ``harbor/`` up to date, writing only what differs, and return its lock."""
    code, code_digest = image_files.own_code(profile.wheel)
    context = image_files.build_context(code, profile.base_image)
    image = f"daydream-benchmark:{image_files.digest_of(context)[:16]}"
    files: Files = {f"runtime/{name}": data for name, data in context.items()}
    for case in cases:
        files |= _task_files(workspace, case, profile, image)
    digests = {name: sha256(content(data)) for name, data in sorted(files.items())}
    held = _on_disk(workspace)
    held.pop(Path(LOCK).name, None)
    for name, path in list(held.items()):
        if path.is_symlink() or sha256(path.read_bytes()) != digests.get(name):
            held.pop(name).unlink()
    for folder in workspace.path("harbor").glob("case-*"):
        if f"{folder.name}/task.toml" not in files:
            shutil.rmtree(folder)
    for name in files.keys() - held.keys():
        # Not forced to disk, as each file is checked against its digest before it is used.
        workspace.write(f"harbor/{name}", content(files[name]), durable=False)
    lock = {
        "schema_version": 1,
        "daydream": {"version": __version__, "sha256": code_digest},
        "image": image,
        "authoring_input_digest": gold_digest(cases),
        "cases": {defects.task_key(case.case_id): {"case_id": case.case_id} for case in cases},
        "files": digests,
    }
    workspace.write(LOCK, _json(lock))
    return lock


def build(workspace: Workspace, cases: Sequence[Case], profile: BenchmarkProfile) -> dict[str, Any]:
    """Compile the dataset, build its image, and check the engine live."""
    docker_engine.require_harbor()
    with docker_engine.connected() as client:
        client.ping()
    lock = compile_dataset(workspace, cases, profile)
    notice("Building the image and checking the engine's isolation.")
    docker_engine.build_image(workspace.path("harbor/runtime"), lock["image"])
    docker_engine.check(lock["image"], ["bash", "git", *(["pi"] if profile.backend.name == "pi" else [])])
    return lock


def compiled_faults(workspace: Workspace, cases: Sequence[Case]) -> list[str]:
    """Check the compiled files against their lock and the ready cases, and load each task with Harbor."""
    docker_engine.require_harbor()
    from harbor.models.task.task import Task

    try:
        lock = defects.read_artifact(workspace.path(LOCK), 64 * 1024 * 1024)
        keys, digests = list(lock["cases"]), dict(lock["files"])
    except (DaydreamError, KeyError, TypeError):
        return [f"{LOCK} is missing or damaged; run `build-harbor`."]
    held = {name: sha256(path.read_bytes()) for name, path in _on_disk(workspace).items()}
    changed = [name for name, expected in digests.items() if held.get(name) != expected]
    changed += [key for key in keys if not Task.is_valid_dir(workspace.path(f"harbor/{key}"))]
    faults = [f"harbor/{name} is not as it was built; run `build-harbor`." for name in changed[:5]]
    if lock.get("authoring_input_digest") != gold_digest(cases):
        faults.append("The ready cases have changed since the build; run `build-harbor`.")
    return faults
