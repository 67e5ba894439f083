"""``daydream benchmark``: the options of its subcommands, and which module carries each one out."""

import argparse
from importlib import import_module
from pathlib import Path
from typing import Any

from daydream.cli import options

_GOLD_COMMANDS = ("import-prs", "mine", "add", "curate", "upgrade")
MINED_KINDS = ("named", "traced", "replanted")


def positive(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text) < 10**6:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def add_mining(parser: argparse._ActionsContainer) -> None:
    """The options that choose cases from a history."""
    parser.add_argument(
        "--kind",
        action="append",
        choices=MINED_KINDS,
        help="how to find each bug's commit; repeatable (default: the first of the three that fits)",
    )
    parser.add_argument("--since", metavar="DATE", help="leave out older history: a date, or 90d")
    parser.add_argument("--limit", type=positive, metavar="N", help="at most this many cases (50)")


def add_filters(parser: argparse.ArgumentParser) -> None:
    options.add_rules(parser)
    parser.add_argument(
        "--diff-only", action="store_true", help="hold back the findings on lines that the change left alone"
    )


def _add_profile(parser: argparse.ArgumentParser) -> None:
    """Each option stands for the variable that is its ``dest``."""
    group = parser.add_argument_group("the reviewer and its container")
    for flag, variable, metavar, summary in (
        ("--model", "REVIEW_MODEL", "MODEL", "the reviewer's model"),
        ("--profile", "REVIEW_PROFILE_CANDIDATE", "DIR", "a folder of prompt files"),
        (
            "--command",
            "REVIEW_COMMAND",
            "CMD",
            "review with this program, which prints findings JSON or SARIF",
        ),
        ("--timeout", "BENCHMARK_TIMEOUT", "SECONDS", "the limit for one review (1800)"),
        (
            "--base-image",
            "BENCHMARK_IMAGE",
            "IMAGE",
            "an image with bash, git, Python 3.11+ and the reviewer's tools",
        ),
    ):
        group.add_argument(flag, dest=f"DAYDREAM_{variable}", metavar=metavar, help=summary)
    group.add_argument(
        "--reviewer-env",
        action="append",
        default=[],
        metavar="NAME",
        help="pass this variable to the reviewer",
    )
    group.add_argument(
        "--daydream-wheel", type=Path, metavar="PATH", help="package this, not the installation"
    )
    parser.add_argument("--ready-only", action="store_true", help="leave out the cases that are not ready")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(show_help=parser.print_help)
    commands = parser.add_subparsers(dest="subcommand", metavar="SUBCOMMAND")

    def command(name: str, summary: str, **flags: str) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        subject = "suite" if name == "aggregate" else "workspace"
        sub.add_argument(subject, metavar=subject.upper(), nargs="?" if name == "mine" else None)
        for flag, meaning in flags.items():
            sub.add_argument(f"--{flag.replace('_', '-')}", action="store_true", help=meaning)
        return sub

    many: dict[str, Any] = {"action": "append", "default": []}
    sub = command("init", "make an empty workspace for one repository")
    sub.add_argument("--repo", required=True, metavar="OWNER/REPO")
    sub.add_argument(
        "--reviewer-host", **many, metavar="HOST", help="for containers: a host that may see source code"
    )
    sub.add_argument(
        "--judge-host", **many, metavar="HOST", help="for containers: a host that may see findings and gold"
    )
    command("status", "show the cases and runs, and name the next step")
    command(
        "validate",
        "exit with 0 if ready, 2 if incomplete, 1 if corrupt",
        compiled="check the built tasks too",
    )

    sub = command(
        "import-prs", "import pull requests and freeze their code", refresh="fetch imported ones again"
    )
    sub.add_argument("--pr", **many, metavar="N|URL")
    sub.add_argument("--pr-file", **many, metavar="FILE", help="a number or address on each line")
    sub.add_argument(
        "--head", **many, metavar="[N=]SHA", help="also freeze this commit, or the `commented` one"
    )
    sub.add_argument("--since", metavar="DATE", help="pick merged pull requests that people commented on")
    sub.add_argument("--limit", type=positive, metavar="N", help="how many to pick (20)")
    sub.add_argument("--api-url", metavar="URL", help="GitHub's API, if not github.com (GITHUB_API_URL)")

    sub = command(
        "mine",
        "make cases from bugs that were later fixed, or from comments that were acted on",
        dry_run="only list the cases; needs no WORKSPACE",
        force="ask the judge again, whatever it said before",
    )
    source = sub.add_mutually_exclusive_group(required=True)
    source.add_argument("--from-git", metavar="PATH", help="a clone on this machine")
    source.add_argument("--from-history", metavar="DIR", help="a folder that `daydream import` wrote")
    add_mining(sub)
    sub.add_argument(
        "--judge", metavar="J", help="model or agent: confirm that each bug can be seen, and word its gold"
    )
    sub.add_argument("--max-cost", type=float, metavar="USD", help="stop asking a model judge at this spend")
    sub.add_argument(
        "--out", metavar="DIR", help="folder for the judge's cache and packets (benchmark-report)"
    )
    sub.add_argument("--json", metavar="PATH", help="write the cases as JSON, or for - to standard output")

    sub = command("add", "add local commits as cases, to give them gold by hand")
    sub.add_argument("revisions", nargs="+", metavar="COMMIT", help="a commit, or a range BASE..HEAD")
    sub.add_argument("--from-git", default=".", metavar="PATH", help="their repository (this folder)")

    sub = command(
        "curate",
        "turn past comments into gold",
        draft="with --apply-gold, do not make the case ready",
        accept_fixed="without asking, accept people's comments whose lines were then changed",
        unmatched="offer reviewers' false positives as missing gold",
    )
    sub.add_argument("--case", metavar="ID", help="a case's id, its pull request's number, or its commit")
    sub.add_argument(
        "--apply-gold", type=Path, metavar="FILE", help="replace the case's gold with this YAML file's"
    )
    _add_profile(command("build-harbor", "compile the ready cases into Harbor tasks"))
    command("upgrade", "repair cases in older forms", dry_run="only say what would change")

    sub = command(
        "run",
        "run a reviewer on every case, and score it",
        oracle="submit the gold itself, to prove the dataset and the judge",
        local="run on this machine, with no Docker and no isolation",
        yes="do not ask before spending",
    )
    sub.add_argument("--attempts", type=positive, default=1, metavar="N", help="reviews of each case")
    sub.add_argument("--label", metavar="NAME", help="the run's name in reports and `compare --by label`")
    sub.add_argument("--concurrency", type=positive, default=4, metavar="N", help="trials at once (4)")
    add_filters(sub)
    _add_profile(sub)
    command("calibrate-judge", "try the judge on 24 model-written pairs", yes="do not ask before spending")
    command(
        "clean",
        "remove derived files, or everything",
        cache="the git mirror",
        jobs="the trials' folders; scores stay",
        trajectories="only the trials' trajectories",
        derived="those three and the compiled tasks; scores stay",
        all="everything, the gold and the scores too",
        yes="do not ask before --all",
    )
    sub = command("objective", "print one run's pooled counts")
    sub.add_argument("--run-id", required=True, metavar="ID")
    for printer in (sub, command("aggregate", "pool the runs that a suite manifest lists")):
        printer.add_argument(
            "--json", metavar="PATH", help="write JSON to this file, or for - to standard output"
        )


def run(arguments: argparse.Namespace) -> int:
    if not arguments.subcommand:
        arguments.show_help()
        return 0
    module = "benchmark_cases" if arguments.subcommand in _GOLD_COMMANDS else "benchmark_commands"
    commands = import_module(f"daydream.cli.{module}")
    return int(getattr(commands, arguments.subcommand.replace("-", "_"))(arguments) or 0)
