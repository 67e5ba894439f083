"""The programs that run in containers. They need only the standard library and httpx."""

import json
import os
import shutil
import sys
import time
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from daydream.evidence.readers.workspace import defects
from daydream.execution import process
from daydream.execution.benchmark.changed_lines import changed_spans
from daydream.execution.benchmark.containers import egress_proxy
from daydream.execution.git import git
from daydream.support import line_spans
from daydream.support.digests import sha256
from daydream.support.files import write_json

LAUNCH = ["python3", "-I", "/opt/daydream"]
"""What starts ``main`` in a container, leaving no trace in the environment of a user's own program."""


def check_out(bundle: Path, folder: Path) -> None:
    """A repository with the branches ``base`` and ``head``, and no remote or other history."""
    folder.mkdir(parents=True, exist_ok=True)
    git(folder, "init", "--quiet", "--template=")
    git(folder, "fetch", "--quiet", "--no-write-fetch-head", bundle, "refs/heads/*:refs/heads/*")
    git(folder, "checkout", "--quiet", "head")


def review(task: Path, checkout: Path, artifacts: Path, logs: Path) -> None:
    """Review a task's snapshot. A failed review leaves an account of itself, and no ``review.json``."""
    from daydream.execution.review.backends.settings import Backend
    from daydream.execution.review.prompt_set import load_profile
    from daydream.execution.review.reviewing import review_checkout

    brief = json.loads((task / "task.json").read_bytes())
    backend = Backend(**brief["backend"], api_key=os.environ.get("DAYDREAM_REVIEW_API_KEY"))
    check_out(task / "repository.bundle", checkout)
    changed = changed_spans(checkout, "base", "head")
    started_at, started = datetime.now(UTC), time.monotonic()
    with process.deferring_signals() as cancel:
        profile = load_profile(task / "prompts") if (task / "prompts").exists() else None
        outcome = review_checkout(
            checkout, "base", "head", backend, profile, pr_text=brief["text"], cancel=cancel
        )
    nameless = outcome.reviewer == "command" and sha256(backend.command or "")[:12] == outcome.prompt
    kept = (*defects.CONTENT, *defects.DETAILS)
    found = [{name: getattr(finding, name) for name in kept} for finding in outcome.findings]
    on_the_diff = [finding for finding in found if line_spans.is_within(finding, changed)]
    found = on_the_diff if brief["diff_only"] else found
    account = {
        "findings_off_the_diff": len(outcome.findings) - len(on_the_diff),
        "error": outcome.error,
        "provider_failed": outcome.provider_failed,
        "provider_status": outcome.provider_status,
        "model": outcome.model,
        "prompt": f"{outcome.prompt}+diff-only" if brief["diff_only"] else outcome.prompt,
        "release": outcome.release,
        "reviewer": None if nameless else outcome.reviewer,
        "started_at": started_at.isoformat(),
        "duration_s": round(time.monotonic() - started, 3),
        "usage": {
            name: getattr(outcome.usage, name)
            for name in ("input_tokens", "cached_tokens", "output_tokens", "cost_usd")
        },
    }
    if len(found) > (most := brief["most_findings"]):
        account["error"] = f"The review has {len(found):,} findings; at most {most:,} are judged."
    write_json(logs / "account.json", account, 0o644)
    write_json(logs / "trajectory.json", outcome.trajectory, 0o644)
    if not account["error"]:
        fitted = map(defects.fitted, found)
        write_json(artifacts / "review.json", defects.review_of(brief["key"], fitted), 0o644)


def verify_task(tests: Path) -> None:
    """Score the review against a compiled task's ``tests`` folder."""
    from daydream.execution.benchmark.containers.verifier import model_judge, verify
    from daydream.judging.model.client import JudgeEndpoint

    brief = json.loads((tests / "verifier-metadata.json").read_bytes())
    gold = json.loads((tests / "golden-review.json").read_bytes())
    os.environ["DAYDREAM_JUDGE_PROMPTS"] = str(tests)
    settings = JudgeEndpoint(**brief["judge"], api_key=os.environ.get("DAYDREAM_JUDGE_API_KEY"))
    egress_proxy.attach(settings.base_url)
    review = Path(os.environ.get("DAYDREAM_JUDGE_ARTIFACT_PATH") or "/logs/artifacts/review.json")
    out = Path(os.environ.get("DAYDREAM_JUDGE_OUT_PATH") or "/logs/verifier")
    folder = out.parent if out.name == "reward.json" else out
    verify(review, brief["key"], gold, model_judge(settings), folder, complete=brief.get("complete", True))


def main(words: Sequence[str]) -> str | None:
    """The exit status: nothing, or a sentence."""
    match words:
        case ["review"]:
            egress_proxy.attach(json.loads(Path("/task/task.json").read_bytes())["backend"]["base_url"])
            review(Path("/task"), Path("/workspace/repo"), Path("/logs/artifacts"), Path("/logs/agent"))
        case ["review-here", task, trial]:
            review(
                Path(task), Path(task, "repo"), Path(trial, "artifacts/logs/artifacts"), Path(trial, "agent")
            )
        case ["verify"]:
            verify_task(Path("/tests"))
        case ["gate", *allowed]:
            egress_proxy.serve(allowed)
        case ["probe-gate"]:
            egress_proxy.serve_probe()
        case ["probe", *programs]:
            missing = [name for name in programs if not shutil.which(name)]
            return f"the base image lacks {', '.join(missing)}" if missing else egress_proxy.probe()
    return None


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
