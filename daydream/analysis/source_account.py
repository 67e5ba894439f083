"""How the sources were read: every file and column, what joined, and what more would show."""

from typing import NamedTuple

import polars as pl

from daydream.evidence import model
from daydream.evidence.model import Evidence
from daydream.evidence.schema import ACCOUNT
from daydream.evidence.vocabulary import DIMENSIONS

_OWN_READINGS = {
    "own metric": "a metric of your own",
    "own label": "a label of your own",
    "unused": "not used; kept for SQL",
}


class Join(NamedTuple):
    what: str
    joined: int
    of: int


class Unlock(NamedTuple):
    column: str
    sentence: str


def sources(evidence: Evidence) -> pl.DataFrame:
    """A row for each ``source`` and ``format``, with its ``runs`` and ``findings``."""
    counts = evidence.findings.group_by("run_id").agg(findings=pl.len())
    runs = evidence.runs.select("run_id", "source", "format").join(counts, on="run_id", how="left")
    return (
        runs.group_by("source", "format").agg(pl.len().alias("runs"), pl.col("findings").sum()).sort("source")
    )


def files(evidence: Evidence) -> pl.DataFrame:
    """A row for each plain table: ``path``, ``table``, and how many of its ``rows`` are ``used``."""
    read = model.table(evidence, ACCOUNT).filter(pl.col("heading").is_null(), pl.col("table").is_not_null())
    return read.select("path", "table", rows="given", used="used")


def unused_files(evidence: Evidence) -> pl.DataFrame:
    """The ``path`` of each file that is not read and is no problem, and the ``reason``."""
    return model.table(evidence, ACCOUNT).filter(pl.col("table").is_null()).select("path", reason="reading")


def columns(evidence: Evidence) -> pl.DataFrame:
    """A row for each column of a plain table: its ``heading``, our ``name``, and how it is ``read_as``.

    ``values`` counts its known cells, and ``unknown`` those that held a placeholder or could not be read.
    """
    read = model.table(evidence, ACCOUNT).filter(pl.col("heading").is_not_null())
    return read.select(
        "path",
        "table",
        "heading",
        name="column_name",
        read_as=pl.col("reading").replace(_OWN_READINGS),
        values="used",
        unknown=(pl.col("given") - pl.col("used")).clip(0),
        lookalike="lookalike",
    )


def joins(evidence: Evidence) -> list[Join]:
    """Rows that belong to no run were left out in reading, and ``files`` counts them."""
    runs, cases = evidence.runs, evidence.cases["case_id"].unique()
    found = []
    if len(cases):
        with_gold = runs["case_id"].is_in(cases.implode()).sum()
        found.append(
            Join("cases with gold have a run", int(cases.is_in(runs["case_id"].implode()).sum()), len(cases))
        )
        found.append(Join("runs are on a case with gold", int(with_gold), runs.height))
    if runs.height:
        found.append(Join("runs name their case", runs["case_id"].count(), runs.height))
        found.append(Join("runs have their findings recorded", runs["finding_count"].count(), runs.height))
    if used := runs.filter(pl.col("input_tokens") > 0).height:
        priced = runs.filter(pl.col("input_tokens") > 0)["cost_usd"].count()
        found.append(Join("runs with tokens have a cost", priced, used))
    return found


def unlocks(evidence: Evidence) -> list[Unlock]:
    """The columns and tables that the evidence lacks, each with what it would give."""
    runs, findings = evidence.runs, evidence.findings
    has_text = findings["title"].count() or findings["body"].count() or runs["overview"].count()
    wants = {
        "started_at": (runs["started_at"].count(), "Start times (started_at) would show quality over time."),
        "prompt": (
            runs["prompt"].count() or runs["release"].count(),
            "A prompt or release on each run, or a file for --changes, would give a verdict on every change.",
        ),
        "case_id": (
            runs["case_id"].count(),
            "A case_id would pair the runs on a pull request, so that a re-review is no new evidence.",
        ),
        "findings": (
            has_text or evidence.scores["metric"].is_in(DIMENSIONS).any(),
            "The text of findings and overviews would give the seven dimensions.",
        ),
        "gold": (
            evidence.cases.height or evidence.judgments["tp"].count(),
            "Gold findings for some cases would give precision, recall and a leaderboard.",
        ),
        "outcome": (
            findings["outcome"].count(),
            "What developers did with each finding (outcome) would show how many were acted on.",
        ),
        "cost_usd": (
            runs["cost_usd"].count(),
            "Cost in dollars (cost_usd), or tokens and a priced model, would show what each change costs.",
        ),
        "lines_changed": (
            runs["lines_changed"].count() or runs["files_changed"].count(),
            "The size of each change (lines_changed) would let verdicts allow for it.",
        ),
        "author": (
            runs["author"].count() or not runs["started_at"].count(),
            "Who wrote each change (author) would let a verdict on before and after allow for it.",
        ),
    }
    return [Unlock(column, sentence) for column, (present, sentence) in wants.items() if not present]
