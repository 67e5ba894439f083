"""The sections on agents' attempts at tasks."""

import polars as pl

from daydream.report.document import Section
from daydream.report.notebook import Report
from daydream.report.sections import tasks as sections


def tasks(report: Report, attempts: pl.DataFrame) -> Section | None:
    """Everything about attempts at tasks in one section, for a report that may also hold reviews.

    Args:
        report: The report.
        attempts: The attempts to show, from ``daydream.attempts``.

    Returns:
        The section, or None when there is no attempt.

    Example:
        >>> from daydream.report import Report, standard
        >>> report = Report("mine", sources="data/sample")
        >>> standard.tasks(report, daydream.attempts(report.evidence())).key
        'tasks'
    """
    arms = sections.Arms.of_attempts(attempts)
    return sections.together(arms, alone=(report.study.evidence.runs["run_kind"] == "task").all())
