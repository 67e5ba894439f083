"""One comparison as a verdict: its sentences, its chart of effects, and its numbers."""

from collections.abc import Sequence

import polars as pl

from daydream.analysis.comparing.amounts import amount, change, interval
from daydream.analysis.comparing.comparison import Comparison
from daydream.analysis.comparing.effects import Effect
from daydream.analysis.comparing.repositories import ByRepository
from daydream.analysis.comparing.verdicts import Result
from daydream.analysis.doubts import warning
from daydream.analysis.metrics import Metric
from daydream.report import figures
from daydream.report.document import Block, Bullets, Column, Details, Figure, Rows, Table, Tone, Verdict
from daydream.report.sections import plain_words, scrutiny
from daydream.support.wording import formatted, sentence_case

BADGES: dict[str, tuple[str, Tone]] = {
    "better": ("Better", "good"),
    "worse": ("Worse", "bad"),
    "mixed": ("Better and worse", "warning"),
    "inconclusive": ("No clear change", "neutral"),
    "confounded": ("Cannot be separated", "warning"),
    "too_few": ("Too few cases", "neutral"),
    "not_measured": ("Quality not measured", "neutral"),
    "higher": ("Higher", "neutral"),
    "lower": ("Lower", "neutral"),
}
_NAMES = {
    "acted_on_rate": "Findings acted on",
    "acted_on_per_case": "Acted on per pull request",
    "dismissed_rate": "Findings dismissed",
    "acceptance_rate": "Runs accepted",
    "success": "Success rate",
    "false_completion": "False completions",
    "coverage": "Files read",
    "grounding_rate": "Findings grounded",
}
_BASES = {
    "gold": "against gold",
    "outcomes": "what developers did",
    "person": "people's own measure",
    "model": "a model's score",
    "rules": "wording, by rules; does not decide",
    "recorded": "recorded; does not decide",
}
_WIDEST = 0.8
"""How far the chart reaches to either side, in parts of a scale. Longer intervals run off its edge."""
LEGEND = (
    "A dot is the estimated change and its line the 95% interval; a filled dot is a clear change. "
    "A grid step is 1 point out of 10, 10 percentage points (pp), or 10% of the earlier level. "
    "Findings per review have no good direction: more is drawn to the right."
)


def name(metric: Metric) -> str:
    return _NAMES.get(metric.name) or sentence_case(metric.label)


def _row_badge(result: Result) -> tuple[str, Tone]:
    """A measure of wording only rises or falls: it is not evidence that the reviews got better."""
    if result.effect.rule_based and result.moved:
        return BADGES["higher" if (result.difference or 0) > 0 else "lower"]
    return BADGES[result.verdict]


def verdict(comparison: Comparison, context: str, chart: Figure | None, folded: bool = True) -> Verdict:
    badge, tone = BADGES[comparison.verdict]
    repositories = comparison.by_repository() if comparison.lead else None
    shown = None
    if folded and comparison.results:
        shown = Details("Numbers and method", workings(comparison, repositories))
    differing = [repositories.sentence] if repositories and repositories.differ else []
    return Verdict(
        badge,
        comparison.headline,
        [*comparison.sentences, *differing],
        tone,
        context,
        chart,
        shown,
        by_repository=scrutiny.repository_sentences(repositories) if repositories else (),
        plain=[*plain_words.figures(comparison), *differing] if shown else (),
        gist=plain_words.gist(comparison),
        doubt=warning(comparison.doubts) if comparison.doubts else None,
    )


def _scale(result: Result) -> float:
    """The size that a difference is drawn against, signed so that better lies to the right."""
    metric, effect = result.effect.metric, result.effect
    level = abs(effect.baseline.value or 0) or abs(effect.candidate.value or 0) or 1.0
    size = metric.bounds[1] if metric.bounds else 1.0 if effect.extremes == (0, 1) else level
    return -size if metric.higher_is_better is False else size


def _drawn(comparison: Comparison) -> list[Result]:
    """Quality, volume, and of the costs the first: money, where it is known. Wording stays in the table."""
    known = [r for r in comparison.results if r.difference is not None and not r.effect.rule_based]
    costs = [result for result in known if result.effect.metric.family == "cost"]
    return [result for result in known if result not in costs[1:]]


def reach(comparisons: Sequence[Comparison]) -> float:
    """One range for several charts, so that equal effects look equal."""
    results = [result for comparison in comparisons for result in _drawn(comparison)]
    ends = [abs((end or 0) / _scale(result)) for result in results for end in (result.low, result.high)]
    dots = [
        abs((result.difference or 0) / _scale(result))
        for result in results
        if result.effect.metric.family == "quality"
    ]
    return 1.06 * min(max([0.1, *dots, *ends]), _WIDEST)


def _figure(result: Result) -> str:
    metric, level = result.effect.metric, result.effect.baseline.value
    if metric.family == "cost" and level and result.difference is not None:
        return f"{result.difference / level:+.0%}".replace("-", "−")
    return (
        change(result.difference, metric)
        .replace(" percentage points", " pp")
        .replace(" percentage point", " pp")
        .removesuffix(" points")
    )


def chart(comparison: Comparison, limit: float, caption: str | None = None) -> Figure | None:
    rows = []
    for result in _drawn(comparison):
        metric, scale = result.effect.metric, _scale(result)
        value, low, high = ((end or 0) / scale for end in (result.difference, result.low, result.high))
        rows.append(
            {
                "label": name(metric),
                "value": max(-limit * 0.97, min(value, limit * 0.97)),
                "low": low,
                "high": high,
                "text": _figure(result),
                "tone": BADGES[result.verdict][1],
                "detail": f"{BADGES[result.verdict][0]}: {interval(result.low, result.high, metric)}\n"
                f"cases: {result.effect.candidate.cases:,} against {result.effect.baseline.cases:,}",
            }
        )
    if not rows:
        return None
    before, after = comparison.setting.names
    frame = pl.DataFrame(rows)
    figure = figures.intervals(
        frame, f"{after} against {before}", caption=caption, reference=0, row_height=19
    )
    steps = [step for step in range(-20, 21) if 0 < abs(step) / 10 < limit]
    figure.spec["layout"]["xaxis"] |= {
        "range": [-limit, limit],
        "tickvals": [step / 10 for step in steps],
        "showticklabels": False,
    }
    figure.spec["layout"]["margin"] = {"t": 4, "b": 24}
    below = {"yref": "paper", "y": 0, "yanchor": "top", "x": 0, "showarrow": False, "font": {"size": 11}}
    figure.spec["layout"]["annotations"] = [
        {**below, "text": "← worse", "xanchor": "right", "xshift": -6},
        {**below, "text": "better →", "xanchor": "left", "xshift": 6},
    ]
    return figure


def _source(effect: Effect) -> str:
    judge = f"; judge: {effect.judge}" if effect.judge and not effect.rule_based else ""
    return _BASES[effect.metric.basis] + judge


def workings(comparison: Comparison, repositories: ByRepository | None = None) -> list[Block]:
    rows, designs = [], {result.effect.design for result in comparison.results}
    for result in comparison.results:
        effect, metric = result.effect, result.effect.metric
        rows.append(
            {
                "measure": name(metric),
                "source": _source(effect),
                "design": effect.design if len(designs) > 1 else None,
                "before": amount(effect.baseline.value, metric),
                "before_cases": effect.baseline.cases,
                "after": amount(effect.candidate.value, metric),
                "after_cases": effect.candidate.cases,
                "raw": change(effect.raw_difference, metric),
                "change": change(result.difference, metric),
                "interval": None if result.low is None else interval(result.low, result.high, metric),
                "p": None
                if result.p_adjusted is None
                else "<0.001"
                if result.p_adjusted < 0.001
                else formatted(result.p_adjusted),
                "verdict": _row_badge(result)[0],
                "tone": _row_badge(result)[1],
            }
        )
    before, after = comparison.setting.names
    behind = [
        Rows(comparison.side_runs(side), title=f"The runs with {name} that were compared")
        for side, name in enumerate((before, after))
    ]
    columns = [
        Column("measure", "Measure", note="source"),
        Column("before", before, "number", count="before_cases", opens=behind[0]),
        Column("after", after, "number", count="after_cases", opens=behind[1]),
        Column("raw", "Raw difference", "number"),
        Column(
            "change",
            "Paired change" if designs == {"paired"} else "Adjusted change",
            "number",
            note="interval",
            flag="design",
        ),
        Column("p", "Adjusted p", "number"),
        Column("verdict", "Verdict", "number", tone="tone"),
    ]
    caption = (
        f"n counts each {comparison.setting.case} once. Intervals are 95% limits for one measure; a "
        "verdict also allows for the number of measures tested (Holm's method)."
    )
    return [
        Table(pl.DataFrame(rows, infer_schema_length=None), columns, caption=caption),
        *scrutiny.against_ordinary_movement(comparison),
        *(scrutiny.repository_table(repositories, comparison) if repositories else ()),
        Bullets(comparison.notes),
    ]
