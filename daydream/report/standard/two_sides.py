"""The sections that set a candidate against a baseline."""

import polars as pl

from daydream.analysis.comparing.comparison import Comparison
from daydream.errors import unknown_name
from daydream.report.document import Section
from daydream.report.notebook import Report
from daydream.report.sections import versus


def comparison_title(result: Comparison) -> str:
    """A title that names both sides.

    Args:
        result: The result of ``daydream.comparison``.

    Returns:
        The title.

    Example:
        >>> from daydream.report import standard
        >>> result = daydream.comparison(daydream.load("data/sample"), "prompt", "a1b2", "c3d4", "cost_usd")
        >>> standard.comparison_title(result)
        'Prompt c3d4 against a1b2'
    """
    return versus.title(result)


def verdict(result: Comparison) -> Section:
    """The verdict in words, a chart of the effects, and the numbers and method behind them.

    Args:
        result: The result of ``daydream.comparison``.

    Returns:
        The section.

    Example:
        >>> from daydream.report import standard
        >>> result = daydream.comparison(daydream.load("data/sample"), "prompt", "a1b2", "c3d4", "cost_usd")
        >>> standard.verdict(result).title
        'The answer'
    """
    return versus.verdict(result)


def cases(result: Comparison, metric: str, rows: pl.DataFrame) -> Section:
    """The cases that the candidate won and lost.

    Args:
        result: The result of ``daydream.comparison``.
        metric: One of its metrics.
        rows: The cases to show, from ``daydream.cases_won_and_lost`` on that metric.

    Returns:
        The section.

    Example:
        >>> from daydream.report import standard
        >>> sides = (daydream.load("data/sample"), "reviewer", "raw", "omni", "success")
        >>> standard.cases(daydream.comparison(*sides), "success", daydream.cases_won_and_lost(*sides)).title
        'Cases won and lost'
    """
    compared = {each.effect.metric.name: each.effect.metric for each in result.results}
    if metric not in compared:
        raise unknown_name("compared metric", metric, compared)
    return versus.of_cases(result, compared[metric], rows)


def findings_behind(report: Report, result: Comparison) -> Section | None:
    """The known defects that one side found more often than the other, and what each raised besides.

    Args:
        report: The report, after its ``sides``.
        result: The result of ``daydream.comparison`` on those sides.

    Returns:
        The section, or None when the sides have no gold.

    Example:
        >>> from daydream.report import Report, standard
        >>> report = Report("mine", sources="data/sample")
        >>> sides = report.sides("reviewer", "raw", "omni")
        >>> standard.findings_behind(report, daydream.comparison(report.history, *sides)) is None
        True
    """
    return versus.findings(report.study, result)


def by_repository(report: Report, result: Comparison, scores: pl.DataFrame) -> Section | None:
    """Each side's mean scores within each repository, where a shift in the mix of work shows.

    Args:
        report: The report, after its ``sides``.
        result: The result of ``daydream.comparison`` on those sides.
        scores: ``run_id``, ``metric`` and ``value``, as from ``daydream.measure``.

    Returns:
        The section, or None when there are no scores.

    Example:
        >>> from daydream.report import Report, standard
        >>> report = Report("mine", sources="data/sample")
        >>> sides = report.sides("prompt", "a1b2", "c3d4")
        >>> result = daydream.comparison(report.history, *sides, "readability")
        >>> standard.by_repository(report, result, daydream.measure(report.history)).title
        'By repository'
    """
    return versus.mix(report.study.showing(scores=scores), result)
