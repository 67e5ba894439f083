"""``daydream corpus``: ``sql`` and ``export``, with the archive of runs as their source."""

import argparse

from daydream.cli import export, options, sql
from daydream.errors import DaydreamError
from daydream.execution.review.recording.archive import archive_root
from daydream.execution.review.recording.archive_index import LABELS

_LISTING = """
select run_id, strftime(started_at at time zone 'UTC', '%Y-%m-%d %H:%M') as started_at, tenant, case_id,
       reviewer, model, status, finding_count, cost_usd, coalesce(outcome, 'unknown') as label
from runs where {condition} order by runs.started_at desc, run_id"""


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True, metavar="ACTION")

    def action(name: str, summary: str) -> argparse.ArgumentParser:
        added = actions.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        added.add_argument("--archive", metavar="DIR", help="DAYDREAM_ARCHIVE_DIR, or ~/.daydream/archive")
        return added

    listing = action("list", "list the archived runs with their labels, newest first")
    listing.add_argument("--label", type=str.lower, choices=LABELS, help="only the runs with this label")
    listing.add_argument("--format", choices=("table", "csv", "json"), default="table")
    options.add_sources(listing)
    options.add_period(listing, where=True)
    sql.configure(action("sql", "query the archive with DuckDB; a run's label is runs.outcome"))
    export.configure(action("export", "write the archive's tables as plain files"))


def run(arguments: argparse.Namespace) -> int:
    if arguments.archive or not arguments.sources:
        root = archive_root(arguments.archive)
        if not root.is_dir():
            raise DaydreamError(
                f"There is no archive at {root}; run a review, set DAYDREAM_ARCHIVE_DIR, or give --archive."
            )
        arguments.sources = [str(root), *arguments.sources]
    if arguments.action == "export":
        return export.run(arguments)
    if arguments.action == "list":
        labelled = f"list_contains(string_split(coalesce(outcome, 'unknown'), ','), '{arguments.label}')"
        arguments.query = _LISTING.format(condition=labelled if arguments.label else "true")
    return sql.run(arguments)
