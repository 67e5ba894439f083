"""What developers did with findings: by severity, path, kind of comment, reviewer and era."""

from collections.abc import Sequence

import polars as pl

from daydream.analysis.history.eras import LABELS
from daydream.analysis.labels import case_key
from daydream.analysis.stats.intervals import pooled
from daydream.evidence import model
from daydream.evidence.model import Evidence
from daydream.evidence.schema import COUNT
from daydream.evidence.vocabulary import OUTCOMES

OTHER = "other"
# The first of these words in a comment names its kind, when the reviewer did not.
_KINDS = {
    "security": r"secur\w+|injection|xss|csrf|vulnerab\w+|sanitiz\w+|secrets?|credentials?|authoriz\w+",
    "concurrency": r"race|deadlocks?|thread.safe\w*|concurren\w+|mutex|await\w*|atomic\w*",
    "null and edge cases": r"null|none|nil|off.by.one|edge cases?|bounds|overflow\w*|division|empty",
    "error handling": r"error handling|exceptions?|unhandled|swallow\w*|try.(?:catch|except)|timeouts?",
    "validation": r"validat\w+",
    "resource leaks": r"leak\w*|unclosed|never closed",
    "performance": r"performance|inefficient|quadratic|slow\w*|n\+1|cach(?:e|ing)|optimi[sz]\w+",
    "tests": r"tests?|testing|coverage|assertions?",
    "documentation": r"docstrings?|document\w*|jsdoc|javadoc|readme|comments?|typos?|spelling|grammar",
    "naming": r"renam\w+|naming|(?:descriptive|clearer|misleading) name",
    "types": r"type (?:hints?|annotations?|safety)|typing|annotations?",
    "unused code": r"unused|dead code|unreachable|redundant|unnecessary",
    "structure": r"duplicat\w+|extract|refactor\w*|simplif\w+|complexity|magic numbers?|hard.?coded",
    "logging": r"logging|logger|console\.log|print statements?",
    "style": r"style|formatting|whitespace|indentation|newline|consisten\w+|readability|nit|nitpick",
}
_VAGUE = ["potential issue", "issue", "suggestion", "verification agent", OTHER]
_CONTAINERS = ["src", "lib", "app", "apps", "packages", "pkg", "internal", "services", "crates", "cmd"]


def findings_with_runs(evidence: Evidence) -> pl.DataFrame:
    """The findings of review histories that record outcomes, with their run's labels. ``case`` is never null.

    A source that records none is left out, so that its findings are not shown as waiting for one.
    """
    findings = model.findings_for(evidence, None)
    tracked = pl.col("outcome").is_in(OUTCOMES) | pl.col("outcome_evidence").is_not_null()
    if not findings.select(tracked.any()).item():
        return pl.DataFrame()
    runs = evidence.runs.select(
        "run_id", "format", "source", "reviewer", "tenant", *LABELS, "started_at", "run_kind", case=case_key()
    )
    own = (
        "run_id finding_id title body severity path category placement outcome outcome_basis outcome_evidence"
    )
    joined = findings.select(own.split()).join(runs, on="run_id", maintain_order="left")
    return joined.filter(tracked.any().over("source", "reviewer", "run_kind"))


def rates(findings: pl.DataFrame, by: Sequence[str] = (), outcome: str = "acted_on") -> pl.DataFrame:
    """For each group the count of each outcome, and the share of settled findings that have ``outcome``.

    ``value`` has the 95% limits ``low`` and ``high``, with a pull request as one cluster.
    """
    keys, fate = [*by, "_all"], pl.col("outcome")
    findings = findings.with_columns(_all=pl.lit(0))
    settled = findings.filter(fate.is_in(OUTCOMES))
    counts = findings.group_by(keys).agg(
        *((fate == name).sum().cast(COUNT).alias(name) for name in OUTCOMES),
        findings=pl.len().cast(COUNT),
        settled=fate.is_in(OUTCOMES).sum().cast(COUNT),
    )
    shares = pooled(settled, by, (fate == outcome).cast(COUNT), pl.lit(1, COUNT), "case")
    shares = shares.select(*by, "cases", "value", "low", "high", _all=pl.lit(0))
    return counts.join(shares, on=keys, how="left", nulls_equal=True).sort(keys, nulls_last=True).drop("_all")


def with_areas(findings: pl.DataFrame) -> pl.DataFrame:
    """Add ``area``: the top folder of a finding's path, or the one below a folder such as ``src``."""
    parts = pl.col("path").str.split("/")
    depth = pl.when(parts.list.first().is_in(_CONTAINERS)).then(2).otherwise(1)
    folder = parts.list.head(pl.min_horizontal(depth, parts.list.len() - 1)).list.join("/")
    area = (
        pl.when(parts.list.len() > 1)
        .then(folder + "/")
        .when(pl.col("path").is_not_null())
        .then(pl.lit("top level"))
    )
    return findings.with_columns(area=area)


def with_kinds(findings: pl.DataFrame) -> pl.DataFrame:
    """Add ``kind``: the reviewer's own category, or else one from the comment's opening words."""
    opening = pl.concat_str("title", pl.col("body").str.head(240), separator=" ", ignore_nulls=True)
    keyword = opening.str.to_lowercase().str.extract(
        rf"(?-u:\b)({'|'.join(_KINDS.values())})(?-u:\b)".replace(r"\w", "[a-z]")
    )
    category = pl.col("category").str.to_lowercase()
    findings = findings.with_columns(_keyword=keyword, kind=pl.when(~category.is_in(_VAGUE)).then(category))
    named = (
        pl.when(pl.col("_keyword").str.contains(f"^(?:{words})$")).then(pl.lit(kind))
        for kind, words in _KINDS.items()
    )
    kinds = findings.select(pl.col("_keyword").unique()).with_columns(_kind=pl.coalesce(named))
    joined = findings.join(kinds, on="_keyword", how="left", maintain_order="left")
    return joined.with_columns(kind=pl.coalesce("kind", "_kind", pl.lit(OTHER))).drop("_keyword", "_kind")


def ignored_kinds(findings: pl.DataFrame) -> pl.DataFrame:
    """Each kind's share of ignored findings, with its commonest ignored title, the most ignored first."""
    findings = with_kinds(findings.filter(pl.col("outcome").is_in(OUTCOMES)))
    examples = (
        findings.filter(outcome="ignored")
        .sort(pl.len().over("kind", "title"), "started_at", "run_id", "finding_id", nulls_last=False)
        .group_by("kind")
        .agg(pl.col("title").last().alias("example"), pl.col("run_id").last())
    )
    table = rates(findings, ["kind"], "ignored").join(examples, on="kind")
    return table.sort(
        pl.col("kind") != OTHER, "ignored", "value", "kind", descending=[True, True, True, False]
    )


def comments_per_pull_request(evidence: Evidence, findings: pl.DataFrame) -> pl.DataFrame:
    """A row for each reviewer and pull request, over all of its reviews. A clean review counts as none."""
    keys = ["source", "reviewer", "run_kind"]
    tracked = evidence.runs.join(findings.select(keys).unique(), on=keys, how="semi", nulls_equal=True)
    counts = findings.group_by("run_id").agg(found=pl.len().cast(COUNT))
    return (
        tracked.drop("found", strict=False)
        .join(counts, on="run_id", how="left")
        .select("reviewer", case=case_key(), comments=pl.coalesce("found", "finding_count"))
        .drop_nulls("comments")
        .group_by("reviewer", "case")
        .agg(pl.col("comments").sum())
        .sort("reviewer", "case")
    )
