"""``daydream check``: account for every file, column, row and key of some sources."""

import argparse

from daydream.cli import options
from daydream.errors import UsageError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "The exit status is 4 when a problem could change a verdict, and otherwise 0."
    options.add_sources(parser, out=False)
    parser.add_argument("--json", metavar="FILE", help="write the whole account; - for standard output")


def run(arguments: argparse.Namespace) -> int:
    if not options.source_paths(arguments):
        raise UsageError("Name the files or folders to check: daydream check SOURCE...")

    from daydream.analysis.comparing.ci_gate import UNDECIDED
    from daydream.report.text import check
    from daydream.sources import load

    evidence = load(options.source_paths(arguments), **options.loading(arguments))
    selected = evidence.select()
    if arguments.json:
        options.emit_json(check.as_json(evidence, selected), arguments.json)
    if arguments.json != "-":
        print(check.plain(evidence, selected))
    return UNDECIDED if evidence.problems["affects_verdict"].any() else 0
