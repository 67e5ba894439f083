"""Small ATIF documents and Daydream run folders, written by hand for tests."""

import json
import shutil
from pathlib import Path


def step(number, source="agent", *, usage=None, phase=None, calls=(), **more):
    """``usage`` is (prompt, cached, completion[, cost]); each call is (tool, arguments, result)."""
    built = {"step_id": number, "source": source, "message": "", **more}
    if usage:
        names = ("prompt_tokens", "cached_tokens", "completion_tokens", "cost_usd")
        built["metrics"] = {
            name: value for name, value in zip(names, usage, strict=False) if value is not None
        }
    if phase:
        built["extra"] = {"daydream_phase": phase}
    if calls:
        numbered = [(f"c{index}", *call) for index, call in enumerate(calls)]
        built["tool_calls"] = [
            {"tool_call_id": key, "function_name": tool, "arguments": given}
            for key, tool, given, _ in numbered
        ]
        built["observation"] = {
            "results": [{"source_call_id": key, "content": result} for key, *_, result in numbered]
        }
    return built


def document(*steps, name="some-agent", model="acme-1", **more):
    agent = {"name": name, "version": "1.0", "model_name": model}
    return {"schema_version": "ATIF-v1.7", "session_id": "s1", "agent": agent, "steps": list(steps), **more}


def write(path, value):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(value if isinstance(value, str) else json.dumps(value), encoding="utf-8")
    return path


def edit(path, change):
    value = json.loads(Path(path).read_text(encoding="utf-8"))
    change(value)
    write(path, value)


def review(folder, *, changed, calls=(), findings=None, checkout="/srv/shop"):
    """A run folder with one reviewing agent. Each finding is (file, rationale)."""
    folder = Path(folder)
    extra = {"target_dir": checkout, "backend": "claude"}
    write(
        folder / "trajectory.json", document(step(1, phase="deep", calls=calls), name="daydream", extra=extra)
    )
    write(
        folder / "diff.patch",
        "".join(f"diff --git a/{path} b/{path}\n@@ -0,0 +1 @@\n+x\n" for path in changed),
    )
    if findings is not None:
        items = [
            {"id": n, "file": path, "description": "A", "rationale": why}
            for n, (path, why) in enumerate(findings, 1)
        ]
        write(folder / "deep/merged-items.json", {"items": items})
    return folder


def sample_run(samples, prefix):
    (folder,) = (samples / "daydream-archive/runs").glob(f"{prefix}*")
    return folder


def copied(source, target):
    """A writable copy of a sample folder."""
    target = Path(shutil.copytree(source, target, copy_function=shutil.copyfile))
    for path in (target, *target.rglob("*/")):
        path.chmod(0o755)
    return target


def only_run(evidence):
    (run,) = evidence.runs.to_dicts()
    return run


def score(evidence, metric):
    values = evidence.scores.filter(metric=metric, judge="recorded")["value"].to_list()
    return values[0] if values else None
