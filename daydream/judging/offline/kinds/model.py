"""The kind and theme of each finding, from weights that ``benchmarks/judges/kinds.py`` fits.

The weights are fitted on AACR-Bench (alibaba/aacr-bench, Apache-2.0), whose engineers sorted review comments
into four broad kinds. Tests, docs and style are all maintainability there, so the theme tells them apart.
"""

from functools import cache
from pathlib import Path

import numpy as np
import polars as pl

from daydream.evidence.kinds import THEMES
from daydream.judging.offline.kinds.features import (
    CUED_THEMES,
    Matrix,
    plain_texts,
    terms,
    theme_scores,
    whole_texts,
)
from daydream.judging.offline.language import ENGLISH, languages

WEIGHTS = Path(__file__).with_name("weights.csv")
BROAD_KINDS = ("defect", "security", "performance", "maintainability")
BROAD_KIND_OF = {kind: kind for kind in BROAD_KINDS} | dict.fromkeys(
    ("tests", "docs", "style", "other"), "maintainability"
)
_KIND_OF_THEME = np.array([THEMES[theme] for theme in CUED_THEMES])
_BROAD_KIND_OF_THEME = np.array([BROAD_KIND_OF[kind] for kind in _KIND_OF_THEME])
_LEAST_CUE = 0.9
"""A theme needs one plain cue, or a weak one at the very start."""


@cache
def bundled_weights() -> pl.DataFrame:
    return pl.read_csv(WEIGHTS, comment_prefix="#", schema_overrides={"term": pl.String})


def cue_features(scores: Matrix) -> pl.DataFrame:
    """``row``, ``term`` and ``value`` for the cues of each theme and each kind, and for the intercept."""
    columns = {f"theme:{theme}": 0.1 * np.log1p(scores[:, index]) for index, theme in enumerate(CUED_THEMES)}
    for kind in dict.fromkeys(_KIND_OF_THEME):
        columns[f"kind:{kind}"] = 0.25 * np.log1p(scores[:, kind == _KIND_OF_THEME].sum(axis=1))
    wide = pl.DataFrame(columns | {"intercept:": np.ones(len(scores))}).with_row_index("row")
    return wide.unpivot(index="row", variable_name="term").filter(pl.col("value") > 0)


def features(texts: pl.Series, scores: Matrix, rarity: pl.DataFrame) -> pl.DataFrame:
    """``row``, ``term`` and ``value``: TF-IDF of the known words, with length 1, and the cues."""
    value = pl.col("weight") * pl.col("rarity")
    words = (
        terms(texts)
        .join(rarity.select("term", "rarity"), on="term", maintain_order="left")
        .select("row", "term", value=value / (value**2).sum().sqrt().over("row"))
    )
    return pl.concat([words, cue_features(scores)])


def _broad_probabilities(texts: pl.Series, scores: Matrix, weights: pl.DataFrame) -> Matrix:
    logits = (
        features(texts, scores, weights)
        .join(weights, on="term", maintain_order="left")
        .group_by("row")
        .agg((pl.col(BROAD_KINDS) * pl.col("value")).sum())
        .sort("row")
        .select(BROAD_KINDS)
        .to_numpy()
    )
    odds: Matrix = np.exp(logits)
    return odds / odds.sum(axis=1, keepdims=True)


def predict(defects: pl.DataFrame, weights: pl.DataFrame | None = None) -> pl.DataFrame:
    """``kind``, ``kind_probability`` and ``theme`` for each row of findings or gold.

    All three are null for a row without words, and for one that is not in English.
    """
    texts = plain_texts(whole := whole_texts(defects))
    is_readable = (languages(whole).fill_null(ENGLISH) == ENGLISH) & texts.str.contains(r"\w")
    scores = theme_scores(texts)
    chances = _broad_probabilities(texts, scores, bundled_weights() if weights is None else weights)
    broad = np.array(BROAD_KINDS)[chances.argmax(axis=1)]

    # The data has next to no praise, questions or calls for tests, so their cues decide alone.
    is_remark, is_tests = _KIND_OF_THEME == "other", _KIND_OF_THEME == "tests"
    problems = np.where(is_remark, 0, scores)
    only_remarks = (problems.max(axis=1) < _LEAST_CUE) & (scores.max(axis=1) >= 2 * _LEAST_CUE)
    leading = np.array(CUED_THEMES)[problems.argmax(axis=1)]
    about_tests = (leading == "missing tests") & (problems.max(axis=1) >= 2 * _LEAST_CUE)
    fits = (broad[:, None] == _BROAD_KIND_OF_THEME) & ~is_remark
    fits[only_remarks], fits[about_tests] = is_remark, is_tests
    fitting = np.where(fits, scores, 0)
    has_theme = fitting.max(axis=1) >= _LEAST_CUE
    kind = np.where(has_theme, _KIND_OF_THEME[fitting.argmax(axis=1)], broad)

    # A broad kind's probability is shared among the kinds within it, in proportion to their cues.
    own_cues = np.where(kind[:, None] == _KIND_OF_THEME, fitting, 0).sum(axis=1)
    share = np.where(has_theme, own_cues / np.maximum(fitting.sum(axis=1), _LEAST_CUE), 1)
    by_cues_alone = own_cues / (scores.sum(axis=1) + 1)
    probability = np.where(only_remarks | about_tests, by_cues_alone, chances.max(axis=1) * share)

    # A theme of another kind still says more than none: a leak can be a defect or a matter of performance.
    theme = np.where(has_theme, fitting.argmax(axis=1), problems.argmax(axis=1))
    is_clear = has_theme | (problems.max(axis=1) >= 2 * _LEAST_CUE)
    found = pl.DataFrame(
        {
            "kind": kind,
            "kind_probability": probability.round(3),
            "theme": np.where(is_clear, np.array(CUED_THEMES)[theme], "other"),
        }
    )
    return found.select(pl.when(is_readable).then(pl.all()))
