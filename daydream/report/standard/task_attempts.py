"""The sections on agents' attempts at tasks."""

import polars as pl

from daydream.report.document import Section
from daydream.report.notebook import Report
from daydream.report.sections import tasks as sections
from daydream.report.sections.tasks import Arms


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
    alone = (report.study.evidence.runs["run_kind"] == "task").all()
    return sections.together(Arms.of_attempts(attempts), alone)


def task_verdict(
    attempts: pl.DataFrame, baseline: str | None = None, candidate: str | None = None
) -> Section:
    """The verdict from comparing arms task by task, with each arm's success, cost and time.

    Args:
        attempts: The attempts, from ``daydream.attempts``.
        baseline: The arm to compare with. By default ``raw``, or else the first.
        candidate: The arm to judge. By default every other.

    Returns:
        The section. Without attempts, it says what to give as the source.

    Example:
        >>> from daydream.report import standard
        >>> lead = standard.task_verdict(daydream.attempts(daydream.load("data/sample"))).lead
        >>> lead.startswith("Arm omni is not clearly better or worse than raw")
        True
    """
    return sections.answer(Arms.of_attempts(attempts, baseline, candidate))


def reliability(attempts: pl.DataFrame) -> Section | None:
    """What repeated attempts show: pass@k, all-of-k and the flaky tasks.

    Args:
        attempts: The attempts, from ``daydream.attempts``.

    Returns:
        The section, or None when no task was attempted twice.

    Example:
        >>> from daydream.report import standard
        >>> standard.reliability(daydream.attempts(daydream.load("data/sample"))).key
        'reliability'
    """
    return sections.reliability(Arms.of_attempts(attempts))


def each_task(
    attempts: pl.DataFrame, baseline: str | None = None, candidate: str | None = None
) -> Section | None:
    """A grid of every attempt, and success by language and difficulty.

    Args:
        attempts, baseline, candidate: As for ``task_verdict``.

    Returns:
        The section, or None when there is no attempt.

    Example:
        >>> from daydream.report import standard
        >>> type(standard.each_task(daydream.attempts(daydream.load("data/sample"))).blocks[0]).__name__
        'Grid'
    """
    return sections.each_task(Arms.of_attempts(attempts, baseline, candidate))


def readiness(
    attempts: pl.DataFrame, baseline: str | None = None, candidate: str | None = None
) -> Section | None:
    """The gates of ``daydream tasks gates``, at the thresholds that the manifest set.

    Args:
        attempts, baseline, candidate: As for ``task_verdict``.

    Returns:
        The section, or None when no two arms share a task.

    Example:
        >>> from daydream.report import standard
        >>> standard.readiness(daydream.attempts(daydream.load("data/sample"))).title
        'Gates'
    """
    return sections.readiness(Arms.of_attempts(attempts, baseline, candidate))
