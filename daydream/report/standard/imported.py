"""The section of the main report that only an imported history supports."""

import polars as pl

from daydream.report.document import Section
from daydream.report.notebook import Report
from daydream.report.sections import yardsticks


def misses(report: Report, comments: pl.DataFrame) -> Section | None:
    """What an imported bot missed: people's points, whole pull requests, and how long its reviews took.

    Args:
        report: The report.
        comments: People's acted-on comments, from ``daydream.likely_misses`` with ``matched_too=True``.

    Returns:
        The section, or None when no history was imported.

    Example:
        >>> from daydream.report import Report, standard
        >>> report = Report("mine", sources="data/sample")
        >>> comments = daydream.likely_misses(report.evidence(), matched_too=True)
        >>> standard.misses(report, comments) is None
        True
    """
    return yardsticks.section(report.study.evidence, comments)
