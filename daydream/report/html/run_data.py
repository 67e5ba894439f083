"""What the page knows about each run: for the filters, the lanes, the list and the run's dialog."""

from dataclasses import dataclass
from typing import Any

import polars as pl
import polars.selectors as cs

from daydream.analysis.gold.counting import GoldBasis, finding_outcomes, gold_outcomes
from daydream.analysis.metrics import describe
from daydream.evidence.model import Evidence, findings_for
from daydream.evidence.vocabulary import OFFLINE, RECORDED
from daydream.report.html import payloads
from daydream.report.sections import markers
from daydream.support.wording import UNIT_FORMATS, sentence_case

LABELS = ("tenant", "mode", "model", "prompt", "release", "reviewer")
_LISTED = (
    *("run_id", "started_at", "title", "case_id", "status", "outcome", "isolated"),
    *("finding_count", "cost_usd", *LABELS),
)
_UNSHOWN = ("skip_reason", "session_modes", "run_kind", "simulated")
_DEFECT = ("title", "body", "severity", "path", "start_line")
_FINDING = (*_DEFECT, "end_line", "side", "suggestion", "category", "outcome", "outcome_evidence")
_HUNK_LINES = 12
_RESULTS = {"false_positive": "not in gold", "optional": "optional gold"}
LONGEST_TEXT = 20_000
LONGEST_LABEL = 300


@dataclass(frozen=True, eq=False)
class Score:
    description: dict[str, str]
    values: pl.DataFrame


@dataclass(frozen=True, eq=False)
class RunData:
    runs: pl.DataFrame
    """Always in the page, oldest first."""
    scores: list[Score]
    """Always in the page."""
    strips: list[dict[str, Any]]
    details: list[str]
    """Findings and reasons, compressed in chunks. The oldest runs' are left out of too large a page."""


def run_data(evidence: Evidence, ground: GoldBasis | None, strips: list[dict[str, Any]]) -> RunData:
    runs = evidence.runs.sort("started_at", "case_id", "reviewer", "run_id")
    listed = runs.select(*_LISTED, on_timeline=markers.on_timeline(runs))
    further = runs.drop(*_LISTED[1:], *_UNSHOWN).select(cs.string() | cs.numeric() | cs.boolean())
    details = {
        "runs": further[[column.name for column in further if column.count() or column.name == "run_id"]],
        "findings": _findings(evidence, ground),
        "reasons": evidence.scores.select("run_id", "judge", "metric", "reason").drop_nulls("reason"),
        "judgments": evidence.judgments.filter(
            pl.col("detail").is_not_null() | (pl.col("state") == "failed")
        ).select("run_id", "judge", "state", "error", "detail"),
    }
    if ground:
        details["missed"] = gold_outcomes(ground).remove(pl.col("found")).select("run_id", *_DEFECT)
    long = ("overview", "body", "suggestion", "error", "diff_hunk")
    details = {
        name: table.with_columns(
            _cut(column, LONGEST_TEXT) for column in long if table.schema.get(column) == pl.String
        )
        for name, table in details.items()
    }
    chunks = payloads.detail_chunks(runs["run_id"], details)
    listed = listed.with_columns(_cut("title", LONGEST_LABEL), pl.col("cost_usd").round_sig_figs(4))
    return RunData(listed, _scores(evidence), strips, chunks)


def _cut(name: str, length: int) -> pl.Expr:
    text = pl.col(name)
    return pl.when(text.str.len_chars() > length).then(text.str.head(length) + " […]").otherwise(text)


def _findings(evidence: Evidence, ground: GoldBasis | None) -> pl.DataFrame:
    own = ["run_id", "finding_id"]
    # A comment's hunk ends at the commented line, so its tail is what matters.
    hunk = pl.col("diff_hunk").str.split("\n").list.tail(_HUNK_LINES).list.join("\n")
    findings = findings_for(evidence, ground.judge if ground else None).select(
        *own, *_FINDING, diff_hunk=hunk
    )
    if not ground:
        return findings
    gold = gold_outcomes(ground).select("run_id", "gold_id", gold=pl.coalesce("title", "body"))
    reasons = ground.evidence.matches.filter(judge=ground.judge).select(*own, "gold_id", why="reason")
    results = (
        finding_outcomes(ground)
        .join(gold, on=["run_id", "gold_id"], how="left")
        .join(reasons, on=[*own, "gold_id"], how="left")
        .select(*own, pl.col("result").replace(_RESULTS), "gold", "why")
        .unique(own)
    )
    return findings.join(results, on=own, how="left", maintain_order="left")


def _scores(evidence: Evidence) -> list[Score]:
    headings = {RECORDED: "Recorded measures", OFFLINE: "Scores: rule-based estimates"}
    scores = []
    for (judge, name), values in evidence.scores.drop("reason").group_by(
        "judge", "metric", maintain_order=True
    ):
        metric = describe(str(name))
        description = {
            "judge": str(judge),
            "metric": str(name),
            "label": sentence_case(metric.label),
            "format": UNIT_FORMATS[metric.unit],
            "heading": headings.get(str(judge), f"Scores by {judge}"),
        }
        scores.append(Score(description, values))
    return scores
