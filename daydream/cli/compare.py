"""``daydream compare``: the verdict on one change, and a gate for CI."""

import argparse
import math

from daydream.cli import options
from daydream.errors import UsageError
from daydream.support.progress import notice, warn
from daydream.support.wording import counted, located


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "With --gate the exit status is 3 when a metric is worse by more than its margin, 4 when the "
        "evidence or a problem in the sources leaves that open, "
        "and otherwise 0."
    )
    group = parser.add_argument_group("comparing")
    group.add_argument("--by", required=True, metavar="COLUMN", help="prompt, model, release, or any label")
    group.add_argument("--baseline", required=True, metavar="A", help="the label's value before the change")
    group.add_argument("--candidate", required=True, metavar="B", help="its value after the change")
    repeated = {
        "--metric": ("M", "a metric to compare (default: all that both sides have)"),
        "--lower-is-better": ("M", "a metric of your own that should fall"),
        "--effect": ("M=SIZE", "say how many more cases a change of this size needs"),
    }
    for flag, (name, text) in repeated.items():
        group.add_argument(flag, action="append", default=[], metavar=name, help=text)
    group.add_argument(
        "--split", metavar="A:B", help="in a live trial, the planned shares of the two sides (default: equal)"
    )
    options.add_sources(parser)
    options.add_period(parser, where=True)
    options.add_judging(parser)
    parser.set_defaults(counting="one-to-one")
    group = parser.add_argument_group("gating")
    group.add_argument("--gate", action="store_true", help="set the exit status from the verdicts")
    group.add_argument(
        "--despite-problems",
        action="store_true",
        help="decide even if a problem in the sources could change it",
    )
    group.add_argument(
        "--margin",
        action="append",
        default=[],
        metavar="M=VALUE",
        help="the loss to accept, in the metric's units",
    )
    group = parser.add_argument_group("writing")
    group.add_argument(
        "--format", choices=["text", "markdown"], default="text", help="markdown suits a pull request comment"
    )
    group.add_argument("--json", metavar="FILE", help="write a row for each metric; - for standard output")


def sizes(entries: list[str], option: str) -> dict[str, float]:
    found = {}
    for name, text in options.pairs(entries, option).items():
        try:
            found[name] = float(text)
        except ValueError:
            found[name] = math.nan
        if not 0 <= found[name] < math.inf:
            raise UsageError(
                f"{option} {name} takes a size in the metric's own units, like 0.05, not {text!r}."
            )
    return found


def split_of(text: str) -> tuple[float, float]:
    try:
        first, second = (float(part.strip().removesuffix("%")) for part in text.replace("/", ":").split(":"))
    except ValueError:
        first = second = math.nan
    if not (0 < first < math.inf and 0 < second < math.inf):
        raise UsageError(
            f"--split takes the baseline's and the candidate's shares, like 90:10, not {text!r}."
        )
    return first, second


def column_named(typed: str, columns: list[str]) -> str:
    """A spreadsheet's headers are lowered when read, but its owner knows them as they are written."""
    from daydream.evidence.readers.tables.sheets import column_key

    alike = [name for name in columns if column_key(name) == column_key(typed)]
    return alike[0] if len(alike) == 1 else typed


def columns_named(entries: list[str], columns: list[str]) -> list[str]:
    """Names given one to an option or separated by commas. A column's own name may hold a comma."""
    return [
        column_named(name, columns)
        for entry in entries
        for name in ([entry] if entry in columns else map(str.strip, entry.split(",")))
    ]


def run(arguments: argparse.Namespace) -> int:
    margins, effects = sizes(arguments.margin, "--margin"), sizes(arguments.effect, "--effect")
    split = split_of(arguments.split) if arguments.split else None
    if margins and not arguments.gate:
        raise UsageError("--margin only has a meaning with --gate; add that, or leave it out.")
    if not options.source_paths(arguments):
        raise UsageError("Name the files or folders of runs to compare: daydream compare SOURCE... --by ...")

    from daydream.analysis.comparing.ci_gate import gate
    from daydream.analysis.comparing.comparison import comparison, two_sides
    from daydream.cli.judged_for import judged_for
    from daydream.report.text import verdict_text
    from daydream.sources import load

    folder = options.cache_dir(arguments)
    loaded = load(options.source_paths(arguments), output_dir=folder, **options.loading(arguments))
    if loaded.problems.height:
        first = loaded.problems.sort("affects_verdict", descending=True, maintain_order=True).row(
            0, named=True
        )
        count = counted(loaded.problems.height, "problem")
        warn(
            f"{count} in the sources; `daydream check` lists all. {located(first['path'], first['message'])}"
        )
    columns = loaded.runs.columns
    by = column_named(arguments.by, columns)
    metrics, lower = (
        columns_named(names, columns) for names in (arguments.metric, arguments.lower_is_better)
    )
    margins, effects = (
        {column_named(name, columns): size for name, size in given.items()} for given in (margins, effects)
    )
    selected = options.sliced(loaded, arguments).select(arguments.since, arguments.until, arguments.modes)
    evidence, values = two_sides(selected, by, arguments.baseline, arguments.candidate)
    evidence = judged_for(
        evidence,
        metrics,
        arguments.judge,
        output_dir=folder,
        max_cost=arguments.max_cost,
        scheduler=arguments.scheduler,
    )
    found = comparison(
        evidence,
        by,
        *values,
        metrics,
        arguments.judge,
        arguments.counting,
        lower_is_better=lower,
        effects={name: size for name, size in margins.items() if size} | effects,
        split=split,
        history=selected,
    )
    problems = 0 if arguments.despite_problems else len(found.doubts)
    outcome = gate(found.results, margins, metrics, problems) if arguments.gate else None
    if arguments.json:
        options.emit_json(found.table.to_dicts(), arguments.json)
    if arguments.json != "-":
        write = verdict_text.markdown if arguments.format == "markdown" else verdict_text.plain
        print(write(found, outcome))
    elif outcome:
        notice(outcome.sentence)
    return outcome.status if outcome else 0
