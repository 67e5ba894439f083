"""Which repository and pull request a run belongs to, and which installation made it."""

import json
import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import daydream
from daydream.errors import DaydreamError
from daydream.execution.review.change import Change, commit_of, look_up, read_change
from daydream.execution.review.options import Options
from daydream.execution.review.recording.manifest import Subject
from daydream.support.files import read_text
from daydream.support.progress import warn

_PULL_REF = re.compile(r"(?:^|/)(?:pull|merge-requests)/(\d+)/(?:head|merge)$")
_REMOTE = re.compile(r"(?:[a-z+]+://[^/]+/|[^/:]+:(?!//))/?([^/].*/[^/]+?)(?:\.git)?/?")


@dataclass(frozen=True)
class Job:
    """What GitHub Actions or GitLab CI says about the job that we run in."""

    repo: str | None
    number: int | None
    base: str | None
    branch: str | None
    head_sha: str | None
    title: str | None
    description: str


def current_job() -> Job:
    variable = os.environ.get
    pull: dict[str, Any] = {}
    with suppress(DaydreamError, ValueError, AttributeError):
        pull = json.loads(read_text(variable("GITHUB_EVENT_PATH", ""))).get("pull_request") or {}
    number = str(pull.get("number") or variable("CI_MERGE_REQUEST_IID", ""))
    title = pull.get("title") or variable("CI_MERGE_REQUEST_TITLE")
    return Job(
        repo=variable("GITHUB_REPOSITORY")
        or variable("CI_MERGE_REQUEST_PROJECT_PATH")
        or variable("CI_PROJECT_PATH"),
        number=int(number) if number.isdecimal() else pull_number(variable("GITHUB_REF")),
        base=variable("GITHUB_BASE_REF") or variable("CI_MERGE_REQUEST_DIFF_BASE_SHA") or None,
        branch=variable("GITHUB_HEAD_REF") or variable("CI_MERGE_REQUEST_SOURCE_BRANCH_NAME") or None,
        head_sha=(pull.get("head") or {}).get("sha"),
        title=title,
        description="\n\n".join(
            filter(None, [title, pull.get("body") or variable("CI_MERGE_REQUEST_DESCRIPTION")])
        ),
    )


def describe(options: Options, checkout: Path, tree: Path, folder: Path) -> tuple[Change, Subject]:
    """The change in ``tree`` and its case: from the options, else the CI job, else git."""
    job = current_job()
    base = options.base or job.base
    if tree != checkout and base and base.startswith(("HEAD", "@")):
        base = commit_of(checkout, base) or base  # In the worktree, HEAD is another commit.
    change = read_change(tree, base, folder=str(folder), description=job.description)
    branch = options.branch or look_up(checkout, "symbolic-ref", "--short", "HEAD") or job.branch
    url = remote_url(checkout)
    repo = options.repo or job.repo or repo_slug(url)
    followed = look_up(checkout, "config", f"branch.{branch}.merge")
    number = options.pr_number or job.number or pull_number(branch) or pull_number(followed)
    head = change.head_sha
    if job.head_sha and job.head_sha == commit_of(tree, "HEAD^2"):
        head = job.head_sha
        warn("This is the pull request's trial merge, whose lines may differ; check out its head commit.")
    if options.findings_out:
        if not repo or not number:
            wanted = {"--repo OWNER/NAME": repo, "--pr N": number}
            missing = " and ".join(option for option, value in wanted.items() if not value)
            raise DaydreamError(f"--findings-out needs the pull request that it is for; give {missing}.")
        if look_up(tree, "status", "--porcelain", "--untracked-files=no"):
            warn(f"The review includes uncommitted edits, so its lines may not match the commit {head[:12]}.")
    title = job.title or look_up(tree, "log", "--no-show-signature", "-1", "--format=%s")
    if change.base_sha == change.head_sha:
        title = "Uncommitted changes"
    return change, Subject(
        str(checkout), url, repo, number, branch, change.base, change.base_sha, head, title, change.files
    )


def pull_number(ref: str | None) -> int | None:
    return int(match[1]) if (match := _PULL_REF.search(ref or "")) else None


def remote_url(checkout: Path) -> str | None:
    """The address of ``origin``, or else of the first remote, without any credentials."""
    remotes = (look_up(checkout, "remote") or "").split()
    if not remotes:
        return None
    url = look_up(checkout, "config", f"remote.{'origin' if 'origin' in remotes else remotes[0]}.url")
    return url and re.sub(r"(?<=://)[^/]*@|\?.*", "", url)


def repo_slug(url: str | None) -> str | None:
    """``OWNER/NAME`` from a remote's address. A folder on this machine has none."""
    return match[1] if (match := _REMOTE.fullmatch(url or "")) else None


def installation() -> dict[str, Any]:
    source = Path(daydream.__file__).resolve().parents[1]
    facts = {
        "install_source": "package",
        "commit": "unknown",
        "dirty": "unknown",
        "container_digest": "unknown",
    }
    if not (source / ".git").exists() or not (commit := look_up(source, "rev-parse", "HEAD")):
        return facts
    dirty = bool(look_up(source, "status", "--porcelain", "--untracked-files=no"))
    return facts | {"install_source": "editable", "commit": commit, "dirty": dirty}
