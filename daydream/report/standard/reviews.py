"""The sections of the main report, made from the frames that its notebook computes."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from daydream.report.document import Section, as_blocks
from daydream.report.folding import shortened
from daydream.report.notebook import Report
from daydream.report.sections import accuracy as accuracy_section
from daydream.report.sections import answer as answer_section
from daydream.report.sections import cost as cost_section
from daydream.report.sections import outcomes as outcomes_section
from daydream.report.sections import quality as quality_section
from daydream.report.study import Study


def question(report: Report) -> str:
    """The question that a report's evidence can answer, to serve as its title.

    Args:
        report: The report.

    Returns:
        One sentence.

    Example:
        >>> from daydream.report import Report, standard
        >>> standard.question(Report("mine", sources="data/sample"))
        'Did the reviews get better?'
    """
    return answer_section.question(report.study)


def answer(
    report: Report, changes: pl.DataFrame | None = None, board: pl.DataFrame | None = None
) -> Section | None:
    """What each change did, what shifted without one, and who leads against gold.

    Args:
        report: The report.
        changes: Which of the report's changes to show and in what order, as rows of ``daydream.changes``.
        board: The leaderboard whose leader is named, from ``daydream.leaderboard``.

    Returns:
        The section, or None when the evidence answers none of these.

    Example:
        >>> from daydream.report import Report, standard
        >>> standard.answer(Report("mine", sources="data/sample")).title
        'The answer'
    """
    return answer_section.section(report.study.showing(changes=changes, board=board))


def quality(report: Report, scores: pl.DataFrame) -> Section | None:
    """Every review's scores over time and their means in each era, or without a history, by reviewer.

    Args:
        report: The report.
        scores: ``run_id``, ``metric`` and ``value``, as from ``daydream.measure``. Each metric gets a lane.

    Returns:
        The section, or None when there is nothing to draw.

    Example:
        >>> from daydream.report import Report, standard
        >>> report = Report("mine", sources="data/sample")
        >>> scores = daydream.measure(report.evidence(judged=True), ["readability"])
        >>> standard.quality(report, scores).title
        'Quality over time'
    """
    study = report.study.showing(scores=scores)
    section = quality_section.without_history(study) or quality_section.over_time(study)
    return shortened(section, 1) if _has_stronger_evidence(study) else section


def accuracy(report: Report, board: pl.DataFrame) -> Section | None:
    """The leaderboard, how far it depends on the judge, and what was hit and missed.

    Args:
        report: The report.
        board: The reviewers to show, from ``daydream.leaderboard``.

    Returns:
        The section, or None when the leaderboard is empty.

    Example:
        >>> from daydream.report import Report, standard
        >>> report = Report("mine", sources="data/sample")
        >>> standard.accuracy(report, daydream.leaderboard(report.evidence())).title
        'Accuracy against gold'
    """
    section = accuracy_section.section(report.study.showing(board=board)) if board.height else None
    # Beside a history of reviews, the leaderboard alone stays in view.
    return shortened(section, 1) if (report.study.evidence.runs["run_kind"] == "review").any() else section


def outcomes(report: Report, roll_ups: Sequence[Any] = ()) -> Section | None:
    """What developers did with the comments: the rates, over time and by era, around your own roll-ups.

    Args:
        report: The report.
        roll_ups: Frames, plotly figures or blocks, such as the rates by severity and by path.

    Returns:
        The section, or None when no outcome is recorded.

    Example:
        >>> from daydream.report import Report, standard
        >>> report = Report("mine", sources="data/sample")
        >>> tally = daydream.outcomes(report.evidence())["outcome"].value_counts()
        >>> standard.outcomes(report, [tally]).key
        'outcomes'
    """
    return shortened(outcomes_section.section(report.study.evidence, roll_ups=as_blocks(roll_ups)), 2)


def cost(report: Report, costs: pl.DataFrame, roll_ups: Sequence[Any] = ()) -> Section | None:
    """What runs cost and how they behaved: totals, lanes over time and outliers, around your own roll-ups.

    Args:
        report: The report.
        costs: The runs to show, from ``daydream.costs``.
        roll_ups: Frames, plotly figures or blocks, such as the spend by model.

    Returns:
        The section, or None when no cost, time or behaviour is recorded.

    Example:
        >>> from daydream.report import Report, standard
        >>> report = Report("mine", sources="data/sample")
        >>> costs = daydream.costs(report.evidence())
        >>> standard.cost(report, costs, [costs.group_by("model").agg(pl.mean("cost_usd"))]).title
        'Cost and behaviour'
    """
    section = cost_section.of_costs(report.study.evidence, costs, as_blocks(roll_ups))
    return shortened(section, 1) if _has_stronger_evidence(report.study) else section


def _has_stronger_evidence(study: Study) -> bool:
    """Whether there is gold or an outcome, beside which scores and costs take less of the page."""
    return study.ground is not None or study.evidence.findings["outcome"].count() > 0
