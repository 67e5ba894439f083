"""Texts as numbers: how strongly each points to each theme, and which words it holds."""

from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from daydream.evidence.kinds import THEMES

Matrix = NDArray[np.float64]

CUED_THEMES = tuple(theme for theme in THEMES if theme != "other")
_MAX_CHARACTERS = 700
"""Only the opening is read: it states the problem, and what follows is mostly the fix."""
_STEM_LETTERS = 6
_FADING_CHARACTERS = 100
_DECORATION = r"(?s)```.*?(?:```|\z)|<!--.*?(?:-->|\z)|<details\b.*?(?:</details>|\z)|https?://\S+"


def whole_texts(defects: pl.DataFrame) -> pl.Series:
    """Each title and body. A title that was cut from the start of the body is not read twice."""
    title, body = (
        pl.col(name).str.head(20 * _MAX_CHARACTERS).str.strip_chars() for name in ("title", "body")
    )
    start = title.str.replace_all(r"\s+", " ").str.strip_chars_end(".… ")
    is_repeated = body.str.head(1000).str.replace_all(r"\s+", " ").str.starts_with(start).fill_null(False)
    text = pl.concat_str(pl.when(~is_repeated).then(title), body, separator=" ", ignore_nulls=True)
    return defects.select(text=text)["text"]


def plain_texts(texts: pl.Series) -> pl.Series:
    """The opening of each text as lower-case words, with one blank around each."""
    words = (
        pl.col("text")
        .str.replace_all(_DECORATION, " ")
        .str.head(_MAX_CHARACTERS)
        .str.to_lowercase()
        .str.replace_all(r"[^\p{L}\d_]+", " ")
    )
    return texts.to_frame().select(text=pl.concat_str(pl.lit(" "), words.str.strip_chars(), pl.lit(" ")))[
        "text"
    ]


@cache
def _cues() -> pl.DataFrame:
    rows = []
    for line in Path(__file__).with_name("cues.txt").read_text(encoding="utf-8").splitlines():
        if line.startswith("#"):
            continue
        theme, listed = line.split(": ")
        for cue in listed.split(", "):
            words = cue.removesuffix("!")
            pattern = f" {words[:-1]}" if words.endswith("*") else f" {words} "
            rows.append((pattern, CUED_THEMES.index(theme), 1 / 3 if cue.endswith("!") else 1.0))
    return pl.DataFrame(rows, schema=["cue", "theme", "strength"], orient="row")


def theme_scores(texts: pl.Series) -> Matrix:
    """A row for each text and a column for each of ``CUED_THEMES``. Early cues count up to three times."""
    patterns, text = _cues()["cue"].unique().to_list(), pl.col("text")
    earliness = 1 + 2 * (-pl.col("at").cast(pl.Float64) / _FADING_CHARACTERS).exp()
    found = (
        texts.to_frame()
        .with_row_index("row")
        .select(
            "row",
            cue=text.str.extract_many(patterns, overlapping=True),
            at=text.str.find_many(patterns, overlapping=True),
        )
        .explode("cue", "at")
        .unique(["row", "cue"], keep="first", maintain_order=True)
        .join(_cues(), on="cue", maintain_order="left")
        .select("row", "theme", score=pl.col("strength") * earliness)
    )
    scores = np.zeros((len(texts), len(CUED_THEMES)))
    np.add.at(scores, (found["row"].to_numpy(), found["theme"].to_numpy()), found["score"].to_numpy())
    return scores


def terms(texts: pl.Series) -> pl.DataFrame:
    """``row``, ``term`` and ``weight`` for each distinct stem of each text. Early words weigh more."""
    return (
        texts.to_frame()
        .with_row_index("row")
        .select("row", term=pl.col("text").str.extract_all(r"\S{2,}"))
        .with_columns(place=pl.int_ranges(pl.col("term").list.len()))
        .explode("term", "place")
        .drop_nulls()
        .with_columns(pl.col("term").str.head(_STEM_LETTERS))
        .unique(["row", "term"], keep="first", maintain_order=True)
        .select("row", "term", weight=1 + (-pl.col("place") / 15).exp())
    )
