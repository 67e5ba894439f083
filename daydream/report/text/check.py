"""The account of some sources, for a terminal and as JSON."""

from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl

from daydream.analysis import source_account
from daydream.evidence.model import Evidence
from daydream.report.text.tables import aligned
from daydream.support.terminal import one_line
from daydream.support.wording import counted

_MOST_LISTED = 60


def as_json(evidence: Evidence, selected: Evidence) -> dict[str, Any]:
    return {
        "sources": source_account.sources(evidence).to_dicts(),
        "files": source_account.files(evidence).to_dicts(),
        "columns": source_account.columns(evidence).to_dicts(),
        "unused_files": source_account.unused_files(evidence).to_dicts(),
        "joins": [join._asdict() for join in source_account.joins(evidence)],
        "left_out": _left_out(selected).to_dicts(),
        "problems": evidence.problems.to_dicts(),
        "unlocks": [unlock._asdict() for unlock in source_account.unlocks(evidence)],
    }


def plain(evidence: Evidence, selected: Evidence) -> str:
    """``selected`` is what a report would keep of ``evidence``."""
    sources = source_account.sources(evidence).rows()
    problems = evidence.problems.with_columns(
        pl.when(pl.col("message").str.contains(pl.col("path"), literal=True) | pl.col("path").is_null())
        .then("message")
        .otherwise(pl.format("{}: {}", "path", "message"))
    )
    parts = {
        "Sources": [
            f"{source} ({name}): {counted(runs, 'run')}, {counted(findings, 'finding')}"
            for source, name, runs, findings in sources
        ],
        **dict(_tables(evidence)),
        "Not read": [f"{path}: {reason}" for path, reason in source_account.unused_files(evidence).rows()],
        "Joins": [f"{joined:,} of {of:,} {what}" for what, joined, of in source_account.joins(evidence)],
        "Left out of reports and comparisons": [
            f"{counted(runs, 'run')}: {reason}" for reason, runs in _left_out(selected).rows()
        ],
        "What more would show": [unlock.sentence for unlock in source_account.unlocks(evidence)],
        "Problems that change no verdict": problems.filter(~pl.col("affects_verdict"))["message"].to_list(),
        "Problems that could change a verdict": problems.filter("affects_verdict")["message"].to_list(),
    }
    blocks = ["\n".join([one_line(title), *_indented(lines)]) for title, lines in parts.items() if lines]
    return "\n\n".join([*blocks, _conclusion(evidence.problems)])


def _left_out(selected: Evidence) -> pl.DataFrame:
    return (
        selected.excluded.group_by("reason")
        .agg(runs=pl.len())
        .sort("runs", "reason", descending=[True, False])
    )


def _indented(lines: Sequence[str]) -> list[str]:
    shown = [f"  {one_line(line)}".rstrip() for line in lines[:_MOST_LISTED]]
    if len(lines) > _MOST_LISTED:
        shown.append(f"  and {len(lines) - _MOST_LISTED:,} more; --json lists them all")
    return shown


def _tables(evidence: Evidence) -> Iterator[tuple[str, list[str]]]:
    columns = source_account.columns(evidence)
    for path, table, rows, used in source_account.files(evidence).rows():
        cells = [_column(row) for row in columns.filter(path=path, table=table).iter_rows(named=True)]
        lines = aligned(cells).splitlines()
        yield f"{path}: {table}, {used:,} of {counted(rows, 'row')} used", lines or ["as Daydream wrote it"]


def _column(column: dict[str, Any]) -> list[str]:
    renamed = f"{column['name']}, " if column["name"] != column["heading"] else ""
    values = counted(column["values"], "value")
    if column["unknown"]:
        values += f", {column['unknown']:,} more taken as unknown"
    ours = column["lookalike"]
    hint = f"if it is our {ours}: --map {ours}={column['name']}" if ours else ""
    return [column["heading"], renamed + column["read_as"], values, hint]


def _conclusion(problems: pl.DataFrame) -> str:
    if serious := problems.filter("affects_verdict").height:
        return f"{counted(serious, 'problem')} could change a verdict, so a gate on it cannot tell."
    return "No problem could change a verdict." if problems.height else "No problems."
