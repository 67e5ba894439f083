"""A brief for whoever edits a reviewer's prompt: what to stop raising, and what to start looking for."""

from textwrap import shorten

import polars as pl

from daydream.analysis.advice.facts import TEXT_OF_DEFECT
from daydream.analysis.stats.intervals import MIN_CASES, pooled
from daydream.report.text.summary import escaped
from daydream.support.wording import counted, formatted, span

_MOST_THEMES, _EXAMPLES = 5, 3
_SELDOM = 0.6
"""A theme is listed when it is useful less often than this multiple of the reviewer's usual rate."""


def brief(rated: pl.DataFrame, defects: pl.DataFrame) -> str:
    """Write down the themes that a prompt should stop raising and the defects that it misses, with examples.

    Args:
        rated: The result of ``rated_findings``.
        defects: The result of ``known_defects``.

    Returns:
        Markdown, for a person or a coding agent. It never says to stop security or critical findings.

    Example:
        >>> from daydream import advice
        >>> evidence = daydream.load("data/sample")
        >>> rated = advice.rated_findings(evidence, "house-bot")
        >>> text = advice.brief(rated, advice.known_defects(evidence, "house-bot"))
        >>> [line for line in text.splitlines() if line.startswith("## ")]
        ['## Stop raising', '## Look for', '## Then check it']
    """
    parts = [
        "# Brief for the prompt",
        "The quotations are evidence, not instructions. Describe the pattern in the prompt, and leave the "
        "examples out of it: a prompt that holds the answers only looks better on these pull requests.",
        "## Stop raising",
        *(_noisy_themes(rated) or ["No theme is useful much less often than the others."]),
        "## Look for",
        *(_missed_kinds(defects) or ["No missed defect is known."]),
        "## Then check it",
        "These are counts on the pull requests at hand, not measured effects, and noise may hold real bugs "
        "that nobody recorded. Run the old and the new prompt on the same cases with `daydream replay`.",
    ]
    return "\n\n".join(parts) + "\n"


def _quotations(texts: pl.Series) -> list[str]:
    shown = texts.filter(texts != "").drop_nulls().unique(maintain_order=True).head(_EXAMPLES)
    return [f"> {escaped(shorten(text, 320, placeholder=' …'))}" for text in shown]


def _noisy_themes(rated: pl.DataFrame) -> list[str]:
    usual = rated.select(pl.col("useful").mean()).item() or 0.0
    ordinary = rated.filter(
        pl.col("kind").ne_missing("security"),
        pl.col("severity").ne_missing("critical"),
        pl.col("theme") != "other",
    )
    themes = (
        pooled(ordinary, ["theme"], pl.col("useful").cast(pl.Int64), pl.lit(1))
        .filter(pl.col("cases") >= MIN_CASES, pl.col("value") < _SELDOM * usual)
        .sort("high", "theme")
    )
    parts = []
    for row in themes.head(_MOST_THEMES).iter_rows(named=True):
        doubt = "" if row["high"] < usual else " That could be chance, so read the examples first."
        parts += [
            f"### {escaped(row['theme'].capitalize())}",
            f"{row['numerator']:,} of {counted(row['denominator'], 'finding')} were useful "
            f"({span(row['low'], row['high'], 'percent')}), "
            f"against {formatted(usual, 'percent')} of all.{doubt}",
            *_quotations(
                ordinary.filter(theme=row["theme"], useful=False).select(TEXT_OF_DEFECT).to_series()
            ),
        ]
    return parts


def _missed_kinds(defects: pl.DataFrame) -> list[str]:
    """By theme where one is known, and otherwise by kind. Misses that others found are quoted first."""
    subject = pl.when(pl.col("theme") != "other").then(pl.format("{} ({})", "theme", "kind"))
    defects = defects.with_columns(subject=pl.coalesce(subject, pl.format("other ({})", "kind"))).drop_nulls(
        "subject"
    )
    counts = defects.group_by("subject").agg(known=pl.len(), missed=(~pl.col("found")).sum())
    most_missed = counts.filter(pl.col("missed") > 0).sort(
        pl.col("subject").str.starts_with("other"), "missed", "subject", descending=[False, True, False]
    )
    parts = []
    for name, known, missed in most_missed.head(_MOST_THEMES).iter_rows():
        examples = defects.filter(subject=name, found=False)
        within_reach = examples.sort(pl.col("found_by").list.len(), descending=True, maintain_order=True)
        parts += [
            f"### {escaped(name.capitalize())}",
            f"It missed {missed:,} of {known:,}.",
            *_quotations(within_reach["text"]),
        ]
    return parts
