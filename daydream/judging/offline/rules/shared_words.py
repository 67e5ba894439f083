"""How far a finding speaks in the words of the code that it is about."""

import polars as pl

from daydream.judging.offline.matcher.lexicon import STOP_WORDS

_WORD = r"[A-Z]?[a-z]{2,}|[A-Z]{2,}|[0-9]+"
_STEM_LETTERS = 5
_IDENTIFIER = r"`[^`\n]{2,100}`|(?-u:\b\w*(?:[a-z][A-Z]|\w_\w)\w*)"
_UNCHANGED_WEIGHT = 0.25
"""What a word counts that is only in the lines around the change."""
_ENOUGH_WORDS = 6


def measure(findings: pl.DataFrame, context: pl.DataFrame) -> pl.DataFrame:
    """For each ``finding`` of a run with recorded code: its ``wording``, from 0 to 1, and some counts.

    ``shared`` counts its words that are in the diff. Of its ``names`` of code, ``names_seen`` are in the diff
    or in a tool's result; invented names take away up to half.
    """
    shown = context.filter(pl.col("kind").is_in(["diff", "inspection"])).drop_nulls("text")
    texts = findings.join(shown, on="run_id", how="semi").select(
        "finding", "run_id", text=pl.concat_str("title", "body", separator=" ", ignore_nulls=True)
    )
    diffs = shown.filter(kind="diff").join(texts, on="run_id", how="semi")
    overlap = pl.when(pl.col("run_id").is_in(diffs["run_id"].implode())).then(
        (pl.col("weight").fill_null(0) / _ENOUGH_WORDS).clip(0, 1).sqrt()
    )
    real = pl.col("names_seen") / pl.col("names")
    return (
        texts.join(_shared(texts, diffs), on="finding", how="left")
        .join(_names(texts, shown), on="finding", how="left")
        .select(
            "finding",
            "names",
            "names_seen",
            "shared",
            wording=pl.coalesce(overlap * (0.5 + real.fill_null(1) / 2), real),
        )
    )


def _shared(texts: pl.DataFrame, diffs: pl.DataFrame) -> pl.DataFrame:
    def stems(text: pl.Expr) -> pl.Expr:
        word = pl.element().str.to_lowercase()
        telling = word.filter(~word.is_in(STOP_WORDS.split()))
        return text.str.extract_all(_WORD).list.eval(telling.str.head(_STEM_LETTERS)).list.unique()

    ours = texts.select("finding", "run_id", stem=stems(pl.col("text"))).explode("stem")
    changed_lines = pl.col("text").str.extract_all(r"(?m)^[+-].*").list.join("\n")
    theirs = pl.concat(
        diffs.select("run_id", stem=stems(text), weight=weight).explode("stem")
        for text, weight in ((changed_lines, 1.0), (pl.col("text"), _UNCHANGED_WEIGHT))
    )
    return (
        ours.join(theirs, on=["run_id", "stem"])
        .group_by("finding", "stem")
        .agg(pl.col("weight").max())
        .group_by("finding")
        .agg(pl.col("weight").sum(), shared=pl.len())
    )


def _names(texts: pl.DataFrame, shown: pl.DataFrame) -> pl.DataFrame:
    """Names of code are what stands in backticks, in camelCase or in snake_case."""
    names = (
        texts.select("finding", "run_id", name=pl.col("text").str.extract_all(_IDENTIFIER))
        .explode("name")
        .with_columns(pl.col("name").str.extract(r"([A-Za-z_][A-Za-z0-9_]{2,})"))
        .drop_nulls()
        .unique()
    )
    is_seen = pl.any_horizontal(pl.col("text", "path").str.contains(pl.col("name"), literal=True))
    return (
        names.join(shown.select("run_id", "path", "text"), on="run_id")
        .select("finding", "name", seen=is_seen)
        .group_by("finding", "name")
        .agg(pl.col("seen").any())
        .group_by("finding")
        .agg(names=pl.len(), names_seen=pl.col("seen").sum())
    )
