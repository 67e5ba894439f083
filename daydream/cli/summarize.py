"""``daydream summarize``: one run as Markdown."""

import argparse
from pathlib import Path

from daydream.support.progress import notice, warn
from daydream.support.wording import located


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "path",
        metavar="PATH",
        help="an ATIF trajectory or a run folder; of an archive or .daydream/, the latest run",
    )


def run(arguments: argparse.Namespace) -> int:
    from daydream.evidence.loading.one_run import Unparsable, read_trajectories
    from daydream.evidence.pricing.costs import with_costs
    from daydream.report.text.run_summary import markdown

    try:
        evidence = with_costs(read_trajectories(Path(arguments.path).expanduser()))
    except Unparsable as error:
        notice(f"daydream: {error}")
        return 2
    for path, message in evidence.problems.select("path", "message").rows():
        warn(located(path, message))
    print(markdown(evidence), end="")
    return 0
