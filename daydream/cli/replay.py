"""``daydream replay``: the options. ``replay_command`` carries it out."""

import argparse

from daydream.cli import benchmark


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "--rules filters the candidate, which without --candidate is the baseline with those rules. "
        "With --gate the exit status is 3 when the candidate is worse by more than a margin, 4 when the "
        "evidence cannot settle that, and otherwise 0."
    )
    parser.add_argument(
        "source", metavar="SOURCE", help="a git repository, a folder from `daydream import`, or a workspace"
    )
    group = parser.add_argument_group("the two sides")
    group.add_argument(
        "--baseline",
        metavar="CMD",
        help="a command that prints findings JSON or SARIF; a profile's folder, or `bundled`, for Daydream's "
        "own reviewer; or `recorded[:BOT]` for a history's own reviews",
    )
    group.add_argument("--candidate", metavar="CMD", help="a command, a profile's folder, or `bundled`")
    group.add_argument("--model", metavar="MODEL", help="the reviewers' model")
    for side in ("baseline", "candidate"):
        group.add_argument(f"--{side}-profile", metavar="DIR", help=f"the {side}'s folder of prompt files")
        group.add_argument(
            f"--{side}-model", metavar="MODEL", help=f"the {side}'s model, in place of --model"
        )

    benchmark.add_filters(parser)

    group = parser.add_argument_group("the cases")
    benchmark.add_mining(group)
    group.add_argument("--workspace", metavar="DIR", help="where to keep the cases and reviews (under --out)")

    group = parser.add_argument_group("running")
    group.add_argument("--yes", action="store_true", help="do not ask before running")
    group.add_argument(
        "--attempts",
        type=benchmark.positive,
        default=1,
        metavar="N",
        help="reviews of each case by each side",
    )
    group.add_argument(
        "--concurrency", type=benchmark.positive, default=4, metavar="N", help="reviews at once (4)"
    )
    group.add_argument("--timeout", metavar="SECONDS", help="the limit for one review (1800)")
    group.add_argument(
        "--again",
        action="append",
        default=[],
        choices=["baseline", "candidate"],
        help="run this side afresh, as after a change that Daydream cannot see",
    )
    where = group.add_mutually_exclusive_group()
    where.add_argument("--local", action="store_true", help="run on this machine, as is the default")
    where.add_argument("--containers", action="store_true", help="run each review in a container")
    group.add_argument("--base-image", metavar="IMAGE", help="run in containers made from this image")
    for flag, name, text in (
        ("--reviewer-host", "HOST", "let the containers reach this host, which will see source code"),
        ("--reviewer-env", "NAME", "pass this variable into the containers"),
    ):
        group.add_argument(flag, action="append", default=[], metavar=name, help=text)

    group = parser.add_argument_group("the verdict")
    group.add_argument(
        "--judge", metavar="J", help="who matches findings to gold: offline, model, cascade, agent"
    )
    group.add_argument(
        "--max-cost", type=float, metavar="USD", help="stop asking a model judge at this spend"
    )
    group.add_argument("--gate", action="store_true", help="set the exit status from the verdicts")
    group.add_argument(
        "--despite-problems",
        action="store_true",
        help="decide even if a problem in the results could change it",
    )
    for flag, name, text in (
        ("--margin", "M=VALUE", "the loss to accept, such as net_recall=0.1"),
        ("--metric", "M", "a metric to compare (default: all that both sides have)"),
    ):
        group.add_argument(flag, action="append", default=[], metavar=name, help=text)
    group.add_argument(
        "--share", action="store_true", help="write a report of only numbers and opaque labels"
    )
    group.add_argument("--out", metavar="DIR", help="folder for reports and caches (benchmark-report)")
    group.add_argument(
        "--json", metavar="FILE", help="write report, workspace, cases and verdict; - for standard output"
    )


def run(arguments: argparse.Namespace) -> int:
    from daydream.cli.replay_command import replay

    return replay(arguments)
