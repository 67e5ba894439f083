"""Options and output that several commands share."""

import argparse
import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from daydream.errors import DaydreamError, UsageError
from daydream.support.files import write_atomic
from daydream.support.paths import output_folder

if TYPE_CHECKING:
    from daydream.analysis.advice.rules import Rule
    from daydream.evidence.model import Evidence


def add_sources(parser: argparse.ArgumentParser, *, out: bool = True) -> None:
    """The sources and how to read them. ``loading`` turns these into arguments for ``daydream.load``."""
    parser.add_argument("sources", nargs="*", metavar="SOURCE", help="a file or folder of recorded runs")
    group = parser.add_argument_group("reading")
    group.add_argument("--db", metavar="FILE", help="a ReviewPhin database")
    group.add_argument("--logs", metavar="DIR", help="its run logs, when they are not beside it")
    group.add_argument(
        "--map", action="append", default=[], metavar="OURS=THEIRS", help="rename a plain table's column"
    )
    group.add_argument(
        "--changes", metavar="FILE", help="a table that dates prompt, model and release changes"
    )
    group.add_argument("--scheduler", metavar="ADDRESS", help="read and judge offline on this Dask cluster")
    if out:
        parser.add_argument("--out", metavar="DIR", help="folder for reports and caches (benchmark-report)")


def add_period(parser: argparse.ArgumentParser, *, where: bool = False) -> None:
    group = parser.add_argument_group("selecting")
    group.add_argument("--from", dest="since", metavar="DATE", help="first day (UTC), a timestamp, or 7d")
    group.add_argument("--to", dest="until", metavar="DATE", help="last day (UTC), included")
    group.add_argument("--modes", metavar="A,B", help="modes to keep, in place of reviews of the change")
    if where:
        group.add_argument(
            "--where",
            action="append",
            default=[],
            metavar="COLUMN=VALUE",
            help="keep only such runs, as in tenant=shop; repeat it for other columns or further values",
        )


def sliced(evidence: "Evidence", arguments: argparse.Namespace) -> "Evidence":
    """The part of the evidence that ``--where`` names."""
    from daydream.analysis import slices

    return slices.sliced(evidence, slices.parse_where(arguments.where))


def add_judging(parser: argparse.ArgumentParser, *, force: bool = False) -> None:
    """Who judges, what that may cost, and how findings count against gold."""
    group = parser.add_argument_group("judging")
    group.add_argument("--judge", metavar="J", help="offline, model, cascade, agent, or one that is recorded")
    if force:
        group.add_argument(
            "--force", action="store_true", help="judge the selected runs again, cached or not"
        )
    add_max_cost(group)
    group.add_argument(
        "--counting", choices=["one-to-one", "published"], help="how findings count against gold"
    )


def add_max_cost(group: argparse._ActionsContainer) -> None:
    group.add_argument(
        "--max-cost", type=_dollars, metavar="USD", help="stop asking a model judge at this spend"
    )


def _dollars(text: str) -> float:
    with suppress(ValueError):
        if (amount := float(text)) >= 0:
            return amount
    raise argparse.ArgumentTypeError(f"give a number of dollars, such as 2.50, not {text!r}")


def typed(values: Mapping[str, Any]) -> dict[str, Any]:
    """The options that the user gave. A limit of 0 is one of them."""
    return {name: value for name, value in values.items() if value or isinstance(value, float)}


def pairs(entries: list[str], option: str) -> dict[str, str]:
    """Repeated ``NAME=VALUE`` options as a mapping."""
    for entry in entries:
        if not all(entry.partition("=")):
            raise UsageError(f"{option} takes NAME=VALUE, not {entry!r}.")
    return {name.strip(): value for name, _, value in (entry.partition("=") for entry in entries)}


def source_paths(arguments: argparse.Namespace) -> list[str]:
    return [*arguments.sources, *([arguments.db] if arguments.db else [])]


def loading(arguments: argparse.Namespace) -> dict[str, Any]:
    """Keyword arguments for ``daydream.load``, apart from ``output_dir``."""
    return {
        "logs": arguments.logs,
        "columns": pairs(arguments.map, "--map") or None,
        "changes": arguments.changes,
        "scheduler": arguments.scheduler,
    }


def output_dir(arguments: argparse.Namespace) -> Path:
    return output_folder(arguments.out)


def cache_dir(arguments: argparse.Namespace) -> Path | None:
    """For commands that write only the cache: they go without it where the default folder is read-only."""
    try:
        return output_folder(arguments.out)
    except DaydreamError:
        if arguments.out:
            raise
        return None


def emit_json(value: object, destination: str) -> None:
    """Write JSON to a file, or for ``-`` to standard output."""
    text = json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False, default=_plain)
    if destination == "-":
        print(text)
    else:
        write_atomic(Path(destination), text + "\n")


def _plain(value: object) -> str:
    return str(value.isoformat() if hasattr(value, "isoformat") else value)


def add_rules(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--rules", type=Path, metavar="FILE", help="hold back the findings that these saved rules drop"
    )


def rules(arguments: argparse.Namespace) -> "Rule | None":
    """The rules of ``--rules``, checked before anything is run or paid for."""
    if not arguments.rules:
        return None
    from daydream.analysis.advice.rules import read_rules

    return read_rules(arguments.rules.expanduser())
