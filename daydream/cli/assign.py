"""``daydream assign``: print the arm of a pull request in a live trial."""

import argparse

from daydream.analysis.trials.assignment import assign
from daydream.errors import DaydreamError, UsageError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "For example: daydream assign 'shop#12' old=90 new=10"
    parser.add_argument("case", metavar="PULL_REQUEST", help="what names it, such as shop#12")
    parser.add_argument("arms", nargs="+", metavar="ARM", help="an arm's name, or NAME=SHARE")
    parser.add_argument("--trial", default="", metavar="NAME", help="give the same arms a fresh draw")


def run(arguments: argparse.Namespace) -> int:
    entries = [part.strip() for entry in arguments.arms for part in entry.split(",") if part.strip()]
    names, shares = entries, None
    if any("=" in entry for entry in entries):
        names = [entry.rpartition("=")[0].strip() for entry in entries]
        try:
            shares = [float(entry.rpartition("=")[2].removesuffix("%")) for entry in entries]
        except ValueError:
            raise UsageError("Give every arm a share, as in old=90 new=10, or give none.") from None
    try:
        print(assign(arguments.case, names, shares, trial=arguments.trial))
    except DaydreamError as error:
        raise UsageError(str(error)) from None
    return 0
