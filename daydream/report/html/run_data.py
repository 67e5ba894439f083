"""What the page knows about each run: for the filters, the lanes, the list and the run's dialog."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl
import polars.selectors as cs

from daydream.analysis import tasks
from daydream.analysis.gold.counting import GoldBasis
from daydream.analysis.metrics import describe
from daydream.evidence.model import Evidence, only_runs
from daydream.evidence.vocabulary import OFFLINE, RECORDED
from daydream.judging.rubrics_used import dimensions_of
from daydream.report import markers
from daydream.report.html import markdown, payloads, sampling
from daydream.report.html.finding_data import FindingData, finding_data
from daydream.support.wording import UNIT_FORMATS, sentence_case

_LISTED = (
    *("run_id", "started_at", "title", "case_id", "status", "outcome", "isolated"),
    *("finding_count", "cost_usd", *sampling.FILTERS, "on_timeline"),
)
_UNSHOWN = ("skip_reason", "session_modes", "run_kind", "simulated")
_MARKDOWN = r"[`*|]|\b_\w|~~|\]\(|(?m)^\s*(?:[-+>#]|\d+\.)"
MARKDOWN_BUDGET = 500_000
"""Characters of a table's Markdown that are rendered, which is slow. Older runs' texts stay as typed."""
LONGEST_TEXT = 20_000
LONGEST_LABEL = 300


@dataclass(frozen=True, eq=False)
class Score:
    description: dict[str, str]
    values: pl.DataFrame


@dataclass(frozen=True, eq=False)
class RunData:
    runs: pl.DataFrame
    """The runs in the page, oldest first."""
    population: pl.DataFrame | None
    """All the report's runs, if those in the page are only a sample of them."""
    scores: list[Score]
    """Of every run in the page."""
    strips: list[dict[str, Any]]
    details: list[str]
    """Findings and reasons, compressed in chunks. The oldest runs' are left out of too large a page."""
    findings: FindingData
    matcher: str | None
    """Who matched findings to gold, in words."""
    reviewer_label: str
    renamed_arms: list[str]


def run_data(
    evidence: Evidence, ground: GoldBasis | None, strips: list[dict[str, Any]], named: Sequence[str]
) -> RunData:
    """The ``named`` runs are in the page even if it holds only a sample."""
    runs, renamed_arms = _with_arms(evidence)
    runs = runs.with_columns(on_timeline=markers.on_timeline(runs))
    reviewer_label = "arm" if (runs["run_kind"] == "task").all() else "reviewer"
    population = None
    if runs.height > sampling.MOST_RUNS:
        population, runs = runs.select(_LISTED), sampling.sample(runs, named)
        evidence = only_runs(evidence, runs["run_id"])
    runs = runs.sort("started_at", "case_id", "reviewer", "run_id")
    findings = finding_data(evidence, ground, runs["run_id"])
    listed = runs.select(_LISTED)
    further = runs.drop(*_LISTED[1:], *_UNSHOWN).select(cs.string() | cs.numeric() | cs.boolean())
    details = {
        "runs": further[[column.name for column in further if column.count() or column.name == "run_id"]],
        **findings.details,
        "reasons": evidence.scores.select("run_id", "judge", "metric", "reason").drop_nulls("reason"),
        "judgments": evidence.judgments.filter(
            pl.col("detail").is_not_null() | (pl.col("state") == "failed")
        ).select("run_id", "judge", "state", "error", "detail"),
    }
    long = ("overview", "body", "suggestion", "error", "diff_hunk")
    details = {
        name: table.with_columns(
            _cut(column, LONGEST_TEXT) for column in long if table.schema.get(column) == pl.String
        )
        for name, table in details.items()
    }
    # An attempt's overview is a program's output, not Markdown.
    newest = runs.filter(pl.col("run_kind") != "task").select("run_id").reverse()
    for name, column in (("runs", "overview"), ("findings", "body"), ("gold", "body")):
        if name in details and column in details[name].columns:
            details[name] = _with_html(details[name], column, newest)
    chunks = payloads.detail_chunks(runs["run_id"], details)
    listed = listed.with_columns(_cut("title", LONGEST_LABEL), pl.col("cost_usd").round_sig_figs(4))
    matcher = None
    if ground:
        matcher = "the offline judge's rules" if ground.judge == OFFLINE else f"the judge {ground.judge}"
    return RunData(
        runs=listed,
        population=population,
        scores=_scores(evidence),
        strips=strips,
        details=chunks,
        findings=findings,
        matcher=matcher,
        reviewer_label=reviewer_label,
        renamed_arms=renamed_arms,
    )


def _cut(name: str, length: int) -> pl.Expr:
    text = pl.col(name)
    return pl.when(text.str.len_chars() > length).then(text.str.head(length) + " […]").otherwise(text)


def _with_html(table: pl.DataFrame, name: str, newest: pl.DataFrame) -> pl.DataFrame:
    """Add ``NAME_html`` for the texts that use Markdown, from the newest run back, within a budget."""
    text = pl.col(name)
    texts = (
        newest.join(table.select("run_id", name), on="run_id", maintain_order="left")
        .select(text.filter(text.str.contains(_MARKDOWN)).unique(maintain_order=True))
        .filter(text.str.len_chars().cum_sum() <= MARKDOWN_BUDGET)
    )
    html = pl.Series(f"{name}_html", [str(markdown.to_html(each)) for each in texts[name]], pl.String)
    return table.join(texts.with_columns(html), on=name, how="left", maintain_order="left")


def _with_arms(evidence: Evidence) -> tuple[pl.DataFrame, list[str]]:
    """The runs with each attempt's arm as its reviewer, and the arms that are not named by their reviewer."""
    attempts = tasks.attempts(evidence)
    if not attempts.height:
        return evidence.runs, []
    arms = attempts.select("run_id", _arm="arm")
    runs = evidence.runs.join(arms, on="run_id", how="left", maintain_order="left")
    renamed = attempts.filter(pl.col("arm").ne_missing(pl.col("reviewer")))["arm"].unique().sort()
    return runs.with_columns(reviewer=pl.coalesce("_arm", "reviewer")).drop("_arm"), renamed.to_list()


def _scores(evidence: Evidence) -> list[Score]:
    headings = {RECORDED: "Recorded measures", OFFLINE: "Scores: rule-based estimates"}
    scores, dimensions = [], dimensions_of(evidence)
    for (judge, name), values in evidence.scores.drop("reason").group_by(
        "judge", "metric", maintain_order=True
    ):
        metric = describe(str(name), dimensions=dimensions)
        description = {
            "judge": str(judge),
            "metric": str(name),
            "label": sentence_case(metric.label.removeprefix("the ")),
            "format": UNIT_FORMATS[metric.unit],
            "heading": headings.get(str(judge), f"Scores by {judge}"),
        }
        scores.append(Score(description, values))
    return scores
