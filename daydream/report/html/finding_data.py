"""What the page knows about findings and gold: a short row for its lists, and the rest for a run's dialog."""

from dataclasses import dataclass

import polars as pl

from daydream.analysis.gold.counting import GoldBasis
from daydream.analysis.gold.hits import hits_of
from daydream.analysis.judges.choice import judges_of
from daydream.evidence.model import Evidence, findings_for
from daydream.evidence.schema import TEXT
from daydream.judging.offline.kinds.model import predict

MOST_LISTED = 40_000
"""Findings and missed gold entries in the page's list. Those of the newest runs come first."""
LONGEST_HEADLINE = 200
_HUNK_LINES = 12
_DEFECT = ("title", "body", "severity", "kind", "theme", "path", "start_line")
_FINDING = (*_DEFECT, "end_line", "side", "suggestion", "category", "outcome", "outcome_evidence")
LISTED = ("position", "title", "outcome", "result", "kind", "theme", "severity", "path", "start_line")


@dataclass(frozen=True, eq=False)
class FindingData:
    listed: pl.DataFrame
    """The list's rows, numbered by ``row``: ``run_id``, ``finding_id``, ``gold_id`` and the ``LISTED``."""
    unlisted: int
    """How many there were besides."""
    details: dict[str, pl.DataFrame]
    """Tables for the dialog, each with ``run_id``."""


def finding_data(evidence: Evidence, ground: GoldBasis | None, run_ids: pl.Series) -> FindingData:
    """``run_ids`` are the page's runs, in its order."""
    positions = run_ids.to_frame().with_row_index("position")
    results = hits_of(ground).select("run_id", "finding_id", "gold_id", "result") if ground else None
    tables = {
        "findings": _findings(evidence, ground, results).join(
            positions, on="run_id", how="semi", maintain_order="left"
        )
    }
    if ground and results is not None:
        tables["gold"] = _gold(ground, results)
    everything = (
        pl.concat(
            [table.filter(result="missed") if name == "gold" else table for name, table in tables.items()],
            how="diagonal_relaxed",
        )
        .join(positions, on="run_id", maintain_order="left")
        .sort("position", maintain_order=True)
    )
    listed = (
        _with_kinds(everything.tail(MOST_LISTED))
        .with_columns(title=_headline())
        .select("run_id", "finding_id", "gold_id", *LISTED)
        .with_row_index("row")
    )
    for name, rows in (("findings", listed), ("gold", listed.filter(result="missed"))):
        keys = ["run_id", "finding_id" if name == "findings" else "gold_id"]
        if name in tables:
            numbers = rows.select(*keys, "row", "kind", "theme").unique(keys)
            tables[name] = (
                tables[name].drop("kind", "theme").join(numbers, on=keys, how="left", maintain_order="left")
            )
    if ground and len(judges := judges_of(ground.evidence, "match")) > 1:
        tables["opinions"] = pl.concat(_opinions(GoldBasis(ground.evidence, judge)) for judge in judges)
    return FindingData(listed, everything.height - listed.height, tables)


def _with_kinds(rows: pl.DataFrame) -> pl.DataFrame:
    """The offline judge's kind and theme, for the texts that nobody has classified."""
    lacking = pl.col("kind").is_null() & pl.coalesce("title", "body").is_not_null()
    numbered = rows.with_row_index("row")
    texts = numbered.filter(lacking)
    if not texts.height:
        return rows
    return numbered.update(predict(texts).select("kind", "theme", row=texts["row"]), on="row").drop("row")


def _headline() -> pl.Expr:
    """The title, or else the opening of the text without its Markdown emphasis."""
    opening = pl.col("body").str.head(2 * LONGEST_HEADLINE).str.replace_all(r"\*\*|(?m)^#+ ", "")
    text = pl.coalesce("title", opening.str.replace_all(r"\s+", " ").str.strip_chars())
    too_long = text.str.len_chars() > LONGEST_HEADLINE
    return pl.when(too_long).then(text.str.head(LONGEST_HEADLINE) + "…").otherwise(text)


def _findings(evidence: Evidence, ground: GoldBasis | None, results: pl.DataFrame | None) -> pl.DataFrame:
    own = ["run_id", "finding_id"]
    findings = findings_for(evidence, ground.judge if ground else None)
    findings = findings.select(
        *own,
        *_FINDING,
        pl.col("url") if findings.schema.get("url") == TEXT else _unknown("url"),
        # A comment's hunk ends at the commented line, so its tail is what matters.
        diff_hunk=pl.col("diff_hunk").str.split("\n").list.tail(_HUNK_LINES).list.join("\n"),
    )
    if ground is None or results is None:
        return findings.with_columns(_unknown("gold_id"), _unknown("result"))
    reasons = ground.evidence.matches.filter(pl.col("judge").eq_missing(ground.judge))
    explained = results.join(
        reasons.select(*own, "gold_id", why="reason"), on=[*own, "gold_id"], how="left"
    ).unique(own)
    return findings.join(explained, on=own, how="left", maintain_order="left")


def _unknown(name: str) -> pl.Expr:
    return pl.lit(None, TEXT).alias(name)


def _gold(ground: GoldBasis, results: pl.DataFrame) -> pl.DataFrame:
    """Each run's gold entries. ``matched_finding`` is the judge's match, even if that earned another one."""
    entry = ["run_id", "gold_id"]
    counted = results.filter(pl.col("result").is_in(["hit", "missed"])).unique(entry).drop("finding_id")
    named = results.filter(pl.col("finding_id").is_not_null() | pl.col("gold_id").is_not_null())
    matched = ground.edges.unique(entry, keep="first").select(*entry, matched_finding="finding_id")
    result = pl.when("optional").then(pl.lit("optional")).otherwise(pl.col("result").replace("hit", "found"))
    return (
        ground.runs.select("run_id", "case_id")
        .join(named, on="run_id", how="semi")
        .join(ground.gold.select("case_id", "gold_id", "optional", *_DEFECT), on="case_id")
        .join(counted, on=entry, how="left")
        .join(matched, on=entry, how="left")
        .sort("run_id", "optional", pl.col("result") != "hit", "gold_id")
        .select(*entry, *_DEFECT, "matched_finding", result=result)
        .drop_nulls("result")
    )


def _opinions(basis: GoldBasis) -> pl.DataFrame:
    """Whether one judge matched any finding to each gold entry, and why."""
    entry, own = ["run_id", "gold_id"], ["run_id", "finding_id"]
    texts = findings_for(basis.evidence, basis.judge).select(*own, finding=_headline()).unique(own)
    reasons = basis.evidence.matches.filter(judge=basis.judge).select(*own, "gold_id", "reason")
    matched = (
        basis.edges.unique(entry, keep="first")
        .join(texts, on=own, how="left")
        .join(reasons.unique([*own, "gold_id"]), on=[*own, "gold_id"], how="left")
    )
    return (
        basis.runs.filter(state="scored")
        .select("run_id", "case_id")
        .join(basis.gold.select("case_id", "gold_id"), on="case_id")
        .join(matched, on=entry, how="left")
        .select(
            *entry, "finding", "reason", judge=pl.lit(basis.judge), found=pl.col("finding_id").is_not_null()
        )
    )
