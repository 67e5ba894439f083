"""The dimensions that rest on text alone: noob friendliness, unjargonity, readability, importance."""

import polars as pl

from daydream.judging.offline.language import ENGLISH, languages
from daydream.judging.offline.rules import lexicon

_SEVERITY_POINTS = {"critical": 8.0, "high": 6.5, "medium": 4.5, "low": 2.0}
_UNRATED_POINTS = 4.0


def _prose(text: pl.Expr) -> pl.Expr:
    """Lower-case text in which code and links count as one short word, and markup as none."""
    return (
        text.str.replace_all(
            r"(?s)```.*?(?:```|$)|<!--.*?-->|</?(?:details|summary|sub|img|br|p|a|b)(?: [^>]*)?>", ""
        )
        .str.replace_all(r"`[^`\n]+`|https?://[^\s)]+", "code")
        .str.to_lowercase()
    )


def _finding_measures(findings: pl.DataFrame) -> pl.DataFrame:
    text = _prose(pl.concat_str("title", "body", separator="\n\n", ignore_nulls=True))
    measured = findings.select("run_id", "severity", "suggestion", text=text).with_columns(
        consequence=pl.col("text").str.contains(lexicon.CONSEQUENCE),
        next_step=pl.col("text").str.contains(lexicon.NEXT_STEP) | pl.col("suggestion").is_not_null(),
        harm=pl.col("text").str.contains(lexicon.HARM),
        cosmetic=pl.col("text").str.contains(lexicon.COSMETIC),
    )
    cosmetic = pl.col("cosmetic") & ~pl.col("harm")
    rated = pl.col("severity").replace_strict(
        _SEVERITY_POINTS, default=_UNRATED_POINTS, return_dtype=pl.Float64
    )
    points = (rated + 1.5 * pl.col("harm") + 1.0 * pl.col("consequence") - 2.0 * cosmetic).clip(0, 10)
    return (
        measured.with_columns(
            points=points, cosmetic=cosmetic, serious=pl.col("severity").is_in(["critical", "high"])
        )
        .group_by("run_id")
        .agg(
            pl.col("consequence", "next_step", "harm", "cosmetic", "serious").sum(),
            findings=pl.len(),
            points=pl.col("points").mean(),
            text=pl.col("text").str.join("\n\n"),
        )
    )


def _text_measures(text: pl.Expr) -> dict[str, pl.Expr]:
    word = r"[^ \t\r\n]*[a-z0-9][^ \t\r\n]*"
    paragraphs = text.str.split("\n").list.eval(pl.element().str.count_matches(" ", literal=True))
    return {
        "words": text.str.count_matches(word),
        "letters": text.str.len_chars() - text.str.count_matches(r"[ \t\r\n]"),
        "sentences": text.str.count_matches(r"[a-z0-9][^a-z0-9.!?\n]*(?:[.!?]+(?:[ \"')*]|$)|[.!?]*\r?\n|$)"),
        "longest_paragraph": paragraphs.list.max().cast(pl.Int64) + 1,
        "jargon": text.str.count_matches(lexicon.JARGON),
        "long_words": text.str.count_matches(r"[a-z]{11,}"),
        "common_words": text.str.count_matches(lexicon.COMMON_WORDS),
        "foreign": text.str.len_bytes() > 1.3 * text.str.len_chars(),
    }


def estimate(runs: pl.DataFrame, findings: pl.DataFrame) -> pl.DataFrame:
    """For each run, a value and a ``_reason`` column for each of the four dimensions."""
    column = pl.col
    text = pl.concat_str(_prose(column("overview")), "text", separator="\n\n", ignore_nulls=True)
    measured = (
        runs.select("run_id", "overview", "finding_count")
        .join(_finding_measures(findings), on="run_id", how="left", maintain_order="left")
        .with_columns(text=text)
        .with_columns(**_text_measures(column("text")))
    )
    measured = measured.with_columns(languages(measured["text"]))
    words, count = column("words"), column("findings")
    sentence = words / column("sentences").clip(1)
    word_length = column("letters") / words
    hard_words = 100 * (2 * column("jargon") + column("long_words")) / words
    # A few long words are normal in any technical text.
    unjargonity = (10 - 0.25 * (hard_words - 2).clip(0)).clip(0)
    readability = (
        10
        - (0.35 * (sentence - 10)).clip(0, 5)
        - (0.04 * (column("longest_paragraph") - 40)).clip(0, 3)
        - (1.5 * (word_length - 4.8)).clip(0, 3)
    ).clip(0)
    explained = 3.5 * column("consequence") / count + 2.5 * column("next_step") / count + 0.4 * unjargonity
    friendliness = pl.when(count > 0).then(explained).otherwise(0.6 * unjargonity + 0.3 * readability)

    # A text that is too terse to tell passes for English, unless its letters or its length say otherwise.
    may_be_english = ~column("foreign") & ((words < 40) | (column("common_words") > 0.03 * words))
    english = may_be_english & (column("language").fill_null(ENGLISH) == ENGLISH)
    no_text = (
        pl.when(~english)
        .then(pl.lit("The rules read English only."))
        .when(words == 0)
        .then(pl.lit("No text is recorded."))
    )
    no_findings = (
        pl.when(count.is_null() & (column("finding_count") == 0))
        .then(pl.lit("The review has no findings."))
        .when(count.is_null())
        .then(pl.lit("No findings are recorded."))
        .otherwise(no_text)
    )
    hard = pl.format("{} jargon terms and {} long words in {} words", "jargon", "long_words", words)
    estimates = {
        "noob_friendliness": (
            no_text,
            friendliness,
            pl.when(count > 0)
            .then(
                pl.format(
                    "Of {} findings, {} state a consequence and {} a next step; {}.",
                    count,
                    "consequence",
                    "next_step",
                    hard,
                )
            )
            .otherwise(pl.format("From the overview alone: {}.", hard)),
        ),
        "unjargonity": (no_text, unjargonity, pl.format("{}.", hard)),
        "readability": (
            no_text,
            readability,
            pl.format(
                "Sentences average {} words and words {} letters; the longest paragraph has {} words.",
                sentence.round(1),
                word_length.round(1),
                "longest_paragraph",
            ),
        ),
        "importance": (
            no_findings,
            column("points"),
            pl.format(
                "Of {} findings, {} have high or critical severity, {} name a harm and {} are cosmetic.",
                count,
                "serious",
                "harm",
                "cosmetic",
            ),
        ),
    }
    return measured.select(
        "run_id", *(part for name, parts in estimates.items() for part in scored(name, *parts))
    )


def scored(name: str, absent: pl.Expr, value: pl.Expr, reason: pl.Expr) -> tuple[pl.Expr, pl.Expr]:
    """A dimension's two columns. Where ``absent`` says what evidence is missing, there is no value."""
    known = pl.when(absent.is_null()).then(value.round(1))
    return known.alias(name), pl.coalesce(absent, reason).alias(f"{name}_reason")
