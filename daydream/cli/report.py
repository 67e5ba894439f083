"""``daydream report``: run a notebook's cells and write its report."""

import argparse
import os

from daydream.cli import options
from daydream.support.paths import bundled_notebooks
from daydream.support.progress import notice


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "With no SOURCE it reads the exports in data/, and when there are none, a simulated sample."
    )
    options.add_sources(parser)
    options.add_period(parser, where=True)
    options.add_judging(parser, force=True)
    group = parser.add_argument_group("writing")
    group.add_argument("--share", action="store_true", help="write only numbers and opaque labels")
    group.add_argument(
        "--notebook",
        default="benchmark",
        metavar="NAME",
        help=f"a notebook's path, or one of {', '.join(bundled_notebooks())} (benchmark)",
    )
    group.add_argument(
        "-p",
        dest="parameters",
        nargs=2,
        action="append",
        default=[],
        metavar=("NAME", "VALUE"),
        help="set a parameter of the notebook",
    )
    group.add_argument(
        "--json", metavar="FILE", help="write the report's path and counts; - for standard output"
    )


def run(arguments: argparse.Namespace) -> int:
    # The matrices are small, and OpenBLAS's idle threads would spin on the cores that Polars needs.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from daydream.report import notebook_runner
    from daydream.report.notebook import Report

    named = ("since", "until", "modes", "where", "judge", "force", "max_cost", "counting", "share")
    given = {name: getattr(arguments, name) for name in named} | options.loading(arguments)
    given |= {"sources": options.source_paths(arguments), "output_dir": arguments.out}
    variables = notebook_runner.run(
        arguments.notebook,
        options.typed(given),
        dict(arguments.parameters),
    )
    written = [value.written for value in variables.values() if isinstance(value, Report) and value.written]
    if not written:
        notice(f"{arguments.notebook} ran, and wrote no report.")
    elif arguments.json != "-":
        print(written[-1].text)
    if arguments.json:
        options.emit_json(written[-1].json if written else {"report": None}, arguments.json)
    return 0
