"""Whether a reviewer's own severity, confidence and order tell its hits from its noise."""

import polars as pl

from daydream.analysis.stats.intervals import MIN_CASES, t_quantile
from daydream.evidence.schema import COUNT, NUMBER, TEXT
from daydream.evidence.vocabulary import SEVERITIES

# For each signal, a score that is higher for the findings that the reviewer stands behind more.
_SCORES = {
    "severity": -pl.col("severity").replace_strict(SEVERITIES, range(len(SEVERITIES)), default=None),
    "confidence": pl.col("confidence_score"),
    "position": -pl.col("position"),
}
_CONDITIONS = {
    "severity": pl.format("severity in ('{}')", pl.col("score").cast(COUNT).replace_strict(
        {-rank: "', '".join(SEVERITIES[: rank + 1]) for rank in range(len(SEVERITIES))}, return_dtype=TEXT
    )),
    "confidence": pl.format("confidence_score >= {}", "score"),
    "position": pl.format("position <= {}", -pl.col("score").cast(COUNT)),
}  # fmt: skip
_SIGNALS = {
    "signal": TEXT,
    "findings": COUNT,
    "value": NUMBER,
    "low": NUMBER,
    "high": NUMBER,
    "verdict": TEXT,
}


def cutoffs(rated: pl.DataFrame) -> pl.DataFrame:
    """The hits and noise that remain as a cut-off moves along severity, confidence or position.

    These are counts on the data as it is. A cut-off that you pick from them will look a little better than it
    is; ``advise`` allows for that.

    Args:
        rated: The result of ``rated_findings``. Findings without a value are left out of that signal.

    Returns:
        A row for each ``signal`` and cut-off, from strict to lax: ``keep`` (the condition in SQL), the
        ``hits`` and ``noise`` that remain, and both as shares, ``hits_kept`` and ``noise_kept``.

    Example:
        >>> from daydream import advice
        >>> rated = advice.rated_findings(daydream.load("data/sample"), "house-bot", basis="outcomes")
        >>> advice.cutoffs(rated).filter(signal="position")["keep"][0]
        'position <= 1'
    """
    hits, noise = pl.col("hits"), pl.col("noise")
    return pl.concat(
        _scored(rated, signal)
        .group_by("score")
        .agg(hits=pl.col("useful").sum().cast(COUNT), noise=(~pl.col("useful")).sum().cast(COUNT))
        .sort("score", descending=True)
        .with_columns(hits.cum_sum(), noise.cum_sum(), signal=pl.lit(signal), keep=keep)
        .select("signal", "keep", hits, noise, hits_kept=hits / hits.max(), noise_kept=noise / noise.max())
        .fill_nan(None)
        for signal, keep in _CONDITIONS.items()
    )


def signals(rated: pl.DataFrame) -> pl.DataFrame:
    """Whether the reviewer's severity, confidence and order mean anything.

    Args:
        rated: The result of ``rated_findings``.

    Returns:
        A row for each ``signal``. ``value`` is the chance that a hit is ranked above a piece of noise (the
        area under the ROC curve), so 0.5 is a coin toss. ``low`` and ``high`` are its 95% limits, with a pull
        request as one cluster. ``verdict`` is ``means something``, ``points the wrong way``, ``no clear
        meaning``, ``too few`` or ``not given``.

    Example:
        >>> from daydream import advice
        >>> rated = advice.rated_findings(daydream.load("data/sample"), "house-bot", basis="outcomes")
        >>> advice.signals(rated)["signal"].to_list()
        ['severity', 'confidence', 'position']
    """
    rows = []
    for signal in _SCORES:
        scored = _scored(rated, signal)
        value = low = high = None
        if scored.is_empty():
            verdict = "not given"
        elif min(scored.filter(useful=side)["case_id"].n_unique() for side in (True, False)) < MIN_CASES:
            verdict = "too few"
        else:
            value, low, high = _area_under_curve(scored)
            verdict = (
                "means something"
                if low > 0.5
                else "points the wrong way"
                if high < 0.5
                else "no clear meaning"
            )
        rows.append((signal, scored.height, value, low, high, verdict))
    return pl.DataFrame(rows, schema=_SIGNALS, orient="row")


def _scored(rated: pl.DataFrame, signal: str) -> pl.DataFrame:
    return rated.select("case_id", "useful", score=_SCORES[signal].cast(NUMBER)).drop_nulls("score")


def _area_under_curve(scored: pl.DataFrame) -> tuple[float, float, float]:
    """The area and its limits, by DeLong's placements summed over each pull request (Obuchowski, 1997)."""
    score, useful, own_side = pl.col("score"), pl.col("useful"), pl.len().over("useful")
    beaten = (score.rank() - score.rank().over("useful")) / (pl.len() - own_side)
    placed = scored.with_columns(placement=pl.when(useful).then(beaten).otherwise(1 - beaten))
    area: float = placed.select(pl.col("placement").filter(useful).mean()).item()
    influence = (
        placed.select("case_id", part=(pl.col("placement") - area) / own_side).group_by("case_id").sum()
    )
    cases = influence.height
    half_width = float(
        t_quantile(cases - 1) * (cases / (cases - 1) * float((influence["part"] ** 2).sum())) ** 0.5
    )
    return area, max(area - half_width, 0.0), min(area + half_width, 1.0)
