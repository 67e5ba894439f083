"""For two sides that reviewed the same cases: the known defects that each found, and what else changed."""

import polars as pl

from daydream.analysis.comparing.comparison import Comparison
from daydream.analysis.comparing.finding_changes import GAINED, LOST, SHARED, finding_changes
from daydream.analysis.labels import as_text
from daydream.report.document import (
    Block,
    Column,
    Details,
    Rows,
    Section,
    Table,
    Tile,
    Tiles,
)
from daydream.report.sections import known_bugs
from daydream.report.study import Study
from daydream.support.wording import counted

_LISTED = 100


def _sides(study: Study, comparison: Comparison) -> pl.DataFrame:
    """Each run's ``name``, the baseline's first, and whether it ``is_candidate``."""
    runs, (before, after) = study.evidence.runs, comparison.setting.names
    value = as_text(runs, comparison.by)
    return (
        runs.select("run_id", is_candidate=value.eq_missing(comparison.candidate))
        .filter(pl.col("is_candidate") | value.eq_missing(comparison.baseline))
        .with_columns(name=pl.when("is_candidate").then(pl.lit(after)).otherwise(pl.lit(before)))
        .sort("is_candidate", maintain_order=True)
    )


def known_defects(study: Study, comparison: Comparison) -> Section | None:
    """How each side did on gold that lists only some defects."""
    if (basis := study.ground) is None or basis.incomplete.is_empty():
        return None
    names = _sides(study, comparison).drop("is_candidate")
    fates, tables = known_bugs.past_comments_by_name(basis, names), known_bugs.blocks(basis, names, "Side")
    if not fates and not tables:
        return None
    after = comparison.setting.names[1]
    lead = known_bugs.found_sentence(basis, names)
    if after in fates:
        name = "The candidate" if after == "candidate" else after
        fates = {name: fates.pop(after), **fates}
        lead = known_bugs.past_comment_sentence(name, fates[name])
    blocks = [*known_bugs.past_comment_blocks(fates, lead=lead), *tables, *_who(study, comparison)]
    return Section("known-defects", "Known defects", blocks, lead)


def _who(study: Study, comparison: Comparison) -> list[Block]:
    """What ``daydream replay`` ran on each side."""
    runs = study.evidence.runs
    if comparison.by != "replay" or "replay_reviewer" not in runs.columns:
        return []
    sides = runs.select("replay", "replay_reviewer").drop_nulls().unique().sort("replay")
    described = sides.with_columns(pl.col("replay_reviewer").str.replace(r"(?s)^`(.*)`", "${1}"))
    columns = [Column("replay", "Side"), Column("replay_reviewer", "Reviewer", "code")]
    return [Table(described, columns, "What was run")] if sides.height else []


def gained_and_lost(study: Study, comparison: Comparison) -> Section | None:
    """The findings of one side alone. Where all gold is complete, it has already sorted them."""
    basis = study.ground
    if basis is not None and basis.incomplete.is_empty():
        return None
    changes = finding_changes(study.evidence, _sides(study, comparison).drop("name"))
    if changes.is_empty():
        return None
    before, after = comparison.setting.mentions
    gained, lost = changes.filter(change=GAINED), changes.filter(change=LOST)
    shared = changes.filter("is_candidate", change=SHARED)
    parts = (
        ("Gained", gained, f"only {after}"),
        ("Lost", lost, f"only {before}"),
        ("Shared", shared, "both"),
    )
    has_known_defects = basis is not None and not basis.gold.is_empty()
    blocks: list[Block | None] = [
        *([] if has_known_defects else _who(study, comparison)),
        Tiles([Tile(label, f"{part.height:,}", whose, opens=_rows(part)) for label, part, whose in parts]),
        _by_rule(pl.concat([gained, lost])),
        *(_listing(label, part) for label, part, _ in parts[:2]),
    ]
    lead = (
        f"On the same changes, {after} raises {counted(gained.height, 'finding')} that {before} does not, "
        f"and drops {lost.height:,}. That alone says nothing of which is right."
    )
    return Section("gained-and-lost", "Findings gained and lost", [block for block in blocks if block], lead)


def _rows(findings: pl.DataFrame) -> Rows:
    return Rows(findings.select("run_id", "finding_id"))


def _by_rule(changes: pl.DataFrame) -> Block | None:
    changes = changes.with_columns(group=pl.coalesce("rule", "category"))
    if changes["group"].drop_nulls().n_unique() < 2:
        return None
    tallies = {name: (pl.col("change") == name).sum() for name in (GAINED, LOST)}
    frame = (
        changes.group_by("group")
        .agg(**tallies, example=pl.coalesce("title", "body").first(), total=pl.len())
        .sort("total", "group", descending=[True, False])
    )
    counts = [
        Column(name, name.capitalize(), "count", opens=Rows(changes.filter(change=name), by=["group"]))
        for name in tallies
    ]
    columns = [Column("group", "Rule or category", missing="none"), Column("example", "For example", "prose")]
    return Table(frame, [*columns, *counts], "What changed most", limit=8)


def _listing(label: str, findings: pl.DataFrame) -> Block | None:
    frame = findings.select(
        "run_id",
        text=pl.coalesce("title", "body", "finding_id"),
        place=pl.concat_str("path", "start_line", separator=":", ignore_nulls=True),
        case=pl.coalesce("case_title", "case_id"),
    )
    columns = [
        Column("text", "Finding", "prose", note="place"),
        Column("case", "Change", "prose", run="run_id"),
    ]
    return (
        Details(f"{label} ({frame.height:,})", [Table(frame, columns, limit=_LISTED)])
        if frame.height
        else None
    )
