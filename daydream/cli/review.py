"""``daydream review TARGET``, or ``daydream TARGET``."""

import argparse
import os
import re
import select
import sys
import threading
from collections.abc import Callable
from pathlib import Path

from daydream.cli import options
from daydream.errors import DaydreamError, UsageError
from daydream.support.progress import notice, warn


def positive_integer(text: str) -> int:
    if not re.fullmatch(r"#?[1-9]\d{0,11}", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text.removeprefix("#"))


def _repository(text: str) -> str:
    if not re.fullmatch(r"[\w.-]+(/[\w.-]+)+", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not of the form OWNER/NAME")
    return text


def _path(text: str) -> Path:
    return Path(text).expanduser()


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "target", nargs="?", default=".", type=_path, metavar="TARGET", help="a git checkout (.)"
    )
    add = parser.add_argument_group("the change").add_argument
    add("--base", metavar="REF", help="what to compare with (the CI job's base, or the default branch)")
    add("--branch", metavar="REF", help="review this ref, in a temporary worktree")
    add("--repo", type=_repository, metavar="OWNER/NAME", help="the repository (from CI, or the remote)")
    add("--pr", type=positive_integer, metavar="N", help="the pull request (from CI, or git)")

    add = parser.add_argument_group(
        "the reviewer", "Defaults come from DAYDREAM_REVIEW_<OPTION>."
    ).add_argument
    add("--backend", choices=("pi", "command"), help="the Pi agent (default), or your own program")
    add(
        "--command",
        metavar="CMD",
        help="a shell command that prints findings JSON, SARIF, rdjson(l) or Code Quality",
    )
    add("--model", metavar="ID", help="the model's exact id")
    add("--base-url", metavar="URL", help="an OpenAI-compatible endpoint (OpenRouter)")
    add("--api", metavar="KIND", help="openai-completions (default), openai-responses or anthropic-messages")
    add("--effort", metavar="LEVEL", help="reasoning: off, minimal, low, medium, high, xhigh or max")
    add("--profile", type=_path, metavar="DIR", help="a folder of prompt files")

    add = parser.add_argument_group("the flow").add_argument
    add("--copy-profile", type=_path, metavar="DIR", help="write the prompt files to edit, and stop")
    add("--shallow", action="store_true", help="review in one pass")
    add("--review", action="store_true", help="stop after the review")
    add("--yes", "-y", action="store_true", help="fix and test without asking")
    add("--test-command", metavar="CMD", help="how to run the project's tests (detected)")
    add("--timeout", type=positive_integer, metavar="SECONDS", help="for each agent and test run (900)")
    add("--cleanup", action="store_true", help="remove .review-output.md after success")

    options.add_rules(parser)

    add = parser.add_argument_group("the record").add_argument
    add("--reviewer", metavar="NAME", help="the reviewer's name in reports and on comments (its own)")
    add("--findings-out", type=_path, metavar="FILE", help="write a file for post-findings, and do not fix")
    add("--trajectory", type=_path, metavar="PATH", help="write the whole trajectory to this file")
    add("--no-archive", action="store_true", help="neither archive nor upload the run")
    add("--no-eval", action="store_true", help="write no evaluation.json")
    add("--dump-artifacts", type=_path, metavar="DIR", help="also merge the run's bundle into this folder")
    add("--trajectory-hub-repo", metavar="OWNER/DATASET", help="upload the bundle to the Hugging Face Hub")


def run(arguments: argparse.Namespace) -> int:
    from daydream.execution.review.backends.settings import Backend
    from daydream.execution.review.options import Options
    from daydream.execution.review.prompt_set import load_profile
    from daydream.execution.review.session import run_review

    profile = load_profile(arguments.profile or os.environ.get("DAYDREAM_REVIEW_PROFILE"))
    if folder := arguments.copy_profile:
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise DaydreamError(f"{folder} already has content; copy the profile to a new folder.")
        profile.save(folder)
        print(
            f"Wrote {len(profile.prompts)} prompt files to {folder}. Edit them, and pass --profile {folder}."
        )
        return 0
    if arguments.backend == "pi" and arguments.command:
        raise UsageError("--command goes with --backend command, not with --backend pi.")
    for file in filter(None, [arguments.findings_out, arguments.trajectory]):
        if file.exists() and not file.is_file():
            raise DaydreamError(f"{file} is not a regular file; give the name of a file to write.")
    settings = ("model", "base_url", "api", "effort", "command", "timeout")
    backend = Backend.from_environment(
        name=arguments.backend, **{name: getattr(arguments, name) for name in settings}
    )
    return run_review(
        Options(
            target=arguments.target,
            backend=backend,
            profile=profile,
            base=arguments.base,
            branch=arguments.branch,
            repo=arguments.repo,
            pr_number=arguments.pr,
            reviewer=(arguments.reviewer or "").strip() or None,
            shallow=arguments.shallow,
            confirm=_confirmation(arguments, backend.name),
            test_command=arguments.test_command,
            cleanup=arguments.cleanup,
            findings_out=arguments.findings_out,
            trajectory=arguments.trajectory,
            archive=not arguments.no_archive,
            evaluate=not arguments.no_eval,
            dump_folder=arguments.dump_artifacts,
            hub_dataset=arguments.trajectory_hub_repo or os.environ.get("DAYDREAM_TRAJECTORY_HUB_REPO"),
            show=_show,
            rules=options.rules(arguments),
        )
    )


def _show(review: str) -> None:
    encoding = sys.stdout.encoding or "utf-8"
    print(review.encode(encoding, errors="replace").decode(encoding), flush=True)


def _confirmation(
    arguments: argparse.Namespace, backend: str
) -> Callable[[str, threading.Event], bool] | None:
    if arguments.review or arguments.findings_out:
        return None
    if backend == "command":
        if arguments.yes:
            warn("The command backend only reviews, so --yes fixes nothing.")
        return None
    if arguments.yes:
        return lambda question, cancel: True
    return _ask if sys.stdin and sys.stdin.isatty() and sys.stderr.isatty() else None


def _ask(question: str, cancel: threading.Event) -> bool:
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    # input() would go on waiting through Ctrl-C, which at this point only sets `cancel`.
    while not cancel.is_set():
        if select.select([sys.stdin], [], [], 0.1)[0]:
            return sys.stdin.readline().strip().lower() in ("y", "yes")
    notice("")
    return False
