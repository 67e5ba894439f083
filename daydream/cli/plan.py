"""``daydream plan``: how many weeks a live trial needs."""

import argparse

from daydream.cli import options
from daydream.cli.compare import column_named, columns_named, sizes, split_of
from daydream.errors import UsageError
from daydream.support.progress import warn
from daydream.support.wording import counted, located


def configure(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("planning")
    repeated = {
        "--effect": ("M=SIZE", "the change to find, such as acted_on_rate=0.1"),
        "--metric": ("M", "a metric to plan for (default: every measure of quality)"),
    }
    for flag, (name, text) in repeated.items():
        group.add_argument(flag, action="append", default=[], metavar=name, help=text)
    group.add_argument(
        "--split", default="50:50", metavar="A:B", help="the baseline's and candidate's shares"
    )
    group.add_argument("--reviewer", metavar="NAME", help="whose history to use (default: the busiest)")
    group.add_argument("--judge", metavar="J", help="whose recorded scores to use")
    group.add_argument("--json", metavar="FILE", help="write a row for each metric; - for standard output")
    options.add_sources(parser)
    options.add_period(parser)


def run(arguments: argparse.Namespace) -> int:
    effects, split = sizes(arguments.effect, "--effect"), split_of(arguments.split)
    if not options.source_paths(arguments):
        raise UsageError("Name the files or folders of past reviews: daydream plan SOURCE...")

    from daydream.analysis.trials.planning import plan_trial
    from daydream.sources import load
    from daydream.support.terminal import one_line

    folder = options.cache_dir(arguments)
    loaded = load(options.source_paths(arguments), output_dir=folder, **options.loading(arguments))
    if problems := loaded.problems.height:
        first = loaded.problems.row(0, named=True)
        warn(f"{counted(problems, 'problem')} in the sources. {located(first['path'], first['message'])}")
    columns = loaded.runs.columns
    plan = plan_trial(
        loaded.select(arguments.since, arguments.until, arguments.modes),
        columns_named(arguments.metric, columns),
        effects={column_named(name, columns): size for name, size in effects.items()},
        share=split[1] / sum(split),
        reviewer=arguments.reviewer,
        judge=arguments.judge,
    )
    if arguments.json:
        options.emit_json(plan.to_dicts(), arguments.json)
    if arguments.json != "-":
        print(*map(one_line, plan["summary"]), sep="\n")
        print("\nGive each pull request its arm with `daydream assign`, and record the arm with its review.")
    return 0
