"""A real repository with a defect and hidden tests, a manifest for it, and recorded attempts."""

import json
import subprocess
from pathlib import Path

from daydream.cli.main import main

EXAMPLE = Path(__file__).resolve().parents[2] / "examples" / "tasks"
MARKER = "only-the-hidden-test-says-this"
HIDDEN = f"# {MARKER}\ngrep -qx 42 answer.txt\n"
SOLVE = "echo 42 > answer.txt; echo BENCHMARK: PASS; :"


def git(folder, *words):
    return subprocess.run(
        ["git", "-C", folder, *words], check=True, capture_output=True, text=True
    ).stdout.strip()


def commit(folder, files):
    """Add a commit with these files, making the repository if need be. Returns its hash."""
    for name, text in files.items():
        (Path(folder) / name).parent.mkdir(parents=True, exist_ok=True)
        (Path(folder) / name).write_text(text)
    git(folder, "init", "-q")
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", "Change")
    return git(folder, "rev-parse", "HEAD")


def task(files=None, **fields):
    """A task in the repository ``source``, whose later commit holds the solution."""
    start = commit("source", files or {"answer.txt": "0\n", "hidden/test.sh": HIDDEN})
    commit("source", {"answer.txt": "42\n", "later.txt": "the-later-fix"})
    return {
        "id": "answer",
        "repo": "source",
        "commit": start,
        "task": "Put the answer in answer.txt.",
        "acceptance": ["It is right"],
        "hiddenTests": ["hidden/test.sh"],
        "verifyCommand": "sh hidden/test.sh",
        "agentCommand": SOLVE,
        "timeoutMs": 120_000,
        "runs": 3,
        "arms": ["raw"],
    } | fields


def tasks(action, manifest, *options, status=0):
    """Run a subcommand in this process. A manifest that is not a path is saved as manifest.json first."""
    if not isinstance(manifest, str | Path):
        Path("manifest.json").write_text(json.dumps(manifest))
        manifest = "manifest.json"
    assert main(["tasks", action, str(manifest), *map(str, options)]) == status


def records(folder="results"):
    return json.loads(max(Path(folder).glob("omnibench-v2-*.json")).read_text())


def run(manifest, *options):
    tasks("run", manifest, "--exec", *options)
    return records()


def results(path, outcomes, **fields):
    """Write late OmniBench results from ``{(task, arm): "110-"}``: pass, pass, fail, no score."""
    rows = [
        {
            "id": name,
            "arm": arm,
            "run": number,
            "repo": f"repo-{name}",
            "task": f"Task {name}",
            "success": {"1": True, "0": False, "-": None}[mark],
            "ranAt": f"2026-08-01T10:00:{number:02}Z",
        }
        | {key: value(name, arm, number) if callable(value) else value for key, value in fields.items()}
        for (name, arm), marks in outcomes.items()
        for number, mark in enumerate(marks, 1)
    ]
    Path(path).write_text(json.dumps(rows))
    return path


def trial(job, name, rewards=None, exception=None, *, stages=("agent_execution",), **fields):
    """Write a Harbor trial called ``task__suffix`` that reached these stages."""
    folder = Path(job) / name
    folder.mkdir(parents=True)
    span = {"started_at": "2026-08-01T10:00:00Z", "finished_at": "2026-08-01T10:05:00Z"}
    result = {
        "id": f"{Path(job).name}-{name}",
        "task_name": name.partition("__")[0],
        "trial_name": name,
        "agent_info": {"name": "agent", "version": "1"},
        "verifier_result": rewards and {"rewards": rewards},
        "exception_info": exception and {"exception_type": exception, "exception_message": "it broke"},
        **span,
        **dict.fromkeys(stages, span),
    }
    (folder / "result.json").write_text(json.dumps(result | fields))
    return folder


def damaged(value, data, strategies):
    """JSON bytes of the value with one part replaced by something else, or cut short."""
    value = json.loads(json.dumps(value))
    holder = value
    while True:
        key = data.draw(
            strategies.sampled_from(list(holder) if isinstance(holder, dict) else range(len(holder)))
        )
        if not (holder[key] and isinstance(holder[key], dict | list) and data.draw(strategies.booleans())):
            break
        holder = holder[key]
    holder[key] = data.draw(
        strategies.sampled_from([None, -1, 10**30, 1e308, "", "x\0", [], [[1]], {"a": {}}, True])
    )
    text = json.dumps(value).encode()
    return text[: data.draw(strategies.sampled_from([None, None, None, len(text) // 2]))]
