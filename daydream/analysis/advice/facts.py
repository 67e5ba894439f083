"""What a rule may know about a finding: only what is there before the review is posted.

``what_if``, ``advise`` and ``daydream filter`` all take their facts from here, which is why they agree.
"""

from collections.abc import Iterable

import polars as pl

from daydream.evidence.schema import COUNT, NUMBER, TEXT, empty
from daydream.judging.offline.kinds.model import predict

REVIEW = ("run_id", "extractor")
"""What makes one review. Judges that split a text into findings each make a list of their own."""
WRITTEN = (
    "title",
    "body",
    "severity",
    "path",
    "start_line",
    "end_line",
    "suggestion",
    "category",
    "confidence",
    "rule",
)
"""What the reviewer wrote. ``rule`` is a linter's id for its check."""
CLASSIFIED = ("kind", "kind_probability", "theme")

_CONFIDENCE_WORDS = {"low": 0.25, "medium": 0.5, "high": 0.75}
TEXT_OF_DEFECT = pl.concat_str("title", "body", separator="\n", ignore_nulls=True)
_CONFIDENCE = pl.col("confidence").str.strip_chars().str.to_lowercase()
_HEADLINE = pl.coalesce("title", pl.col("body").str.strip_chars().str.extract(r"^(.*)"))
_OPENING = _HEADLINE.str.to_lowercase().str.replace_all(r"`[^`]*`|[\d\s]+", "").str.head(200)

DERIVED = {
    "position": pl.int_range(1, pl.len() + 1, dtype=COUNT).over(REVIEW),
    # Code in backticks and numbers aside, so that one remark about ten names is a repetition.
    "repetition": pl.int_range(1, pl.len() + 1, dtype=COUNT).over(*REVIEW, _OPENING),
    "confidence_score": pl.coalesce(
        _CONFIDENCE.replace_strict(_CONFIDENCE_WORDS, default=None, return_dtype=NUMBER),
        _CONFIDENCE.str.strip_suffix("%").cast(NUMBER, strict=False)
        / pl.when(_CONFIDENCE.str.ends_with("%")).then(100).otherwise(1),
    ),
    "words": TEXT_OF_DEFECT.str.to_lowercase().str.extract_all(r"[a-z]{3,}(?:'t)?"),
}
RULE_COLUMNS = (*WRITTEN, *CLASSIFIED, *DERIVED)


def with_facts(findings: pl.DataFrame, wanted: Iterable[str] = DERIVED) -> pl.DataFrame:
    """Add those of the wanted columns that are derived. Each review must be whole, and in its own order."""
    if "rule" not in findings.columns:
        findings = findings.with_columns(rule=pl.lit(None, TEXT))
    return findings.with_columns(**{name: DERIVED[name] for name in wanted if name in DERIVED})


def with_kinds(defects: pl.DataFrame, wanted: Iterable[str] = CLASSIFIED) -> pl.DataFrame:
    """If a kind or theme is wanted, fill those that no judge or source has given with the offline ones."""
    unclassified = defects["kind"].is_null() | defects["theme"].is_null()
    if set(wanted).isdisjoint(CLASSIFIED) or not unclassified.any():
        return defects
    found = predict(defects)
    return defects.with_columns(
        pl.col("kind").fill_null(found["kind"]),
        pl.col("theme").fill_null(found["theme"]),
        kind_probability=pl.when(pl.col("kind").is_null())
        .then(found["kind_probability"])
        .otherwise("kind_probability"),
    )


def no_findings() -> pl.DataFrame:
    """An empty frame of the columns that a saved rule may read, to try the rule on."""
    return with_facts(empty("findings")).select(RULE_COLUMNS)
