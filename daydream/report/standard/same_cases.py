"""The sections for two sides that reviewed the same cases, with gold that is incomplete or absent."""

from daydream.analysis.comparing.comparison import Comparison
from daydream.report.document import Section
from daydream.report.notebook import Report
from daydream.report.sections import replay


def known_defects(report: Report, result: Comparison) -> Section | None:
    """Each side's recall on gold that lists only some defects, beside its volume and net of chance.

    Args:
        report: The report, after its ``sides``.
        result: The result of ``daydream.comparison``.

    Returns:
        The section, or None when no case has such gold.

    Example:
        >>> from daydream.report import Report, standard
        >>> report = Report("mine", sources="data/sample")
        >>> sides = report.sides("prompt", "a1b2", "c3d4")
        >>> standard.known_defects(report, daydream.comparison(report.history, *sides, "cost_usd")) is None
        True
    """
    return replay.known_defects(report.study, result)


def gained_and_lost(report: Report, result: Comparison) -> Section | None:
    """The findings that only one side raised, on the commits that both reviewed. It needs no gold.

    Args:
        report: The report, after its ``sides``.
        result: The result of ``daydream.comparison``.

    Returns:
        The section, or None when the sides share no commit, or when complete gold has sorted the findings.

    Example:
        >>> from daydream.report import Report, standard
        >>> report = Report("mine", sources="data/sample")
        >>> sides = report.sides("prompt", "a1b2", "c3d4")
        >>> standard.gained_and_lost(report, daydream.comparison(report.history, *sides, "cost_usd")) is None
        True
    """
    return replay.gained_and_lost(report.study, result)
