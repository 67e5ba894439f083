"""What a rule may know about a finding: only what is there before the review is posted.

``what_if``, ``advise`` and ``daydream filter`` all take their facts from here, which is why they agree.
"""

from collections.abc import Collection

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

_POSITION = pl.int_range(1, pl.len() + 1, dtype=COUNT).over(REVIEW)


def _says(words: str) -> pl.Expr:
    return TEXT_OF_DEFECT.str.contains(rf"(?i-u)\b(?:{words})\b")


_HEDGES = "may|might|could|potential(?:ly)?|possibl[ey]|risk(?:s|ing)?"
_FAULTS = (
    "instead of|always|never|incorrect(?:ly)?|wrong|will|breaks?|fails?|mismatch|inverted|caus(?:es|ing)"
)
_POLISH = (
    "readability|maintainability|clarity|consistency|unnecessary|redundant|duplicat(?:ed?|ion)|unused|"
    "hardcoded|cleaner|simplif[a-z]+|inefficient|performance|verbose|confusing"
)
WEAK_SIGNS = {
    "it hedges": _says(_HEDGES),
    "it never says that something goes wrong": ~_says(_FAULTS),
    "it names no code": ~TEXT_OF_DEFECT.str.contains(r"`|[a-z][A-Z]|_|\(\)"),
    "it is about polish": ~pl.col("kind").is_in(["defect", "security"]) | _says(_POLISH),
    "it comes third or later": _POSITION > 2,
}
"""Each says little alone. They read English, and a rule uses them only where the evidence bears them out."""

DERIVED = {
    "position": _POSITION,
    # Code in backticks and numbers aside, so that one remark about ten names is a repetition.
    "repetition": pl.int_range(1, pl.len() + 1, dtype=COUNT).over(*REVIEW, _OPENING),
    "confidence_score": pl.coalesce(
        _CONFIDENCE.replace_strict(_CONFIDENCE_WORDS, default=None, return_dtype=NUMBER),
        _CONFIDENCE.str.strip_suffix("%").cast(NUMBER, strict=False)
        / pl.when(_CONFIDENCE.str.ends_with("%")).then(100).otherwise(1),
    ),
    "weak_signs": pl.when(TEXT_OF_DEFECT != "", pl.col("kind").is_not_null()).then(
        pl.sum_horizontal(WEAK_SIGNS.values()).cast(COUNT)
    ),
    "words": TEXT_OF_DEFECT.str.to_lowercase().str.extract_all(r"[a-z]{3,}(?:'t)?"),
}
RULE_COLUMNS = (*WRITTEN, *CLASSIFIED, *DERIVED)


def with_facts(findings: pl.DataFrame, wanted: Collection[str] = RULE_COLUMNS) -> pl.DataFrame:
    """Work out the wanted columns. Each review must be whole, and in its own order."""
    if "rule" not in findings.columns:
        findings = findings.with_columns(rule=pl.lit(None, TEXT))
    return with_kinds(findings, wanted).with_columns(
        **{name: DERIVED[name] for name in wanted if name in DERIVED}
    )


def with_kinds(defects: pl.DataFrame, wanted: Collection[str] = CLASSIFIED) -> pl.DataFrame:
    """If a kind or theme is wanted, fill those that no judge or source has given with the offline ones."""
    unclassified = defects["kind"].is_null() | defects["theme"].is_null()
    if set(wanted).isdisjoint([*CLASSIFIED, "weak_signs"]) or not unclassified.any():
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
