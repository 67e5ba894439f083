"""The sections on a single run."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from daydream.evidence.model import Evidence, with_tables
from daydream.report.document import Section, as_blocks
from daydream.report.sections import run as sections
from daydream.report.sections import run_findings as findings_section
from daydream.support.dates import Moment


def one_run(
    run_id: object = None, since: Moment = None, until: Moment = None
) -> Callable[[Evidence], Evidence]:
    """Choose one run, for the ``narrow`` argument of ``Report.evidence``.

    Args:
        run_id: The run's id, or its first characters. By default the latest run with steps and findings.
        since, until: The period in which to look for that latest run.

    Returns:
        A function that gives the evidence of that run alone.

    Example:
        >>> from daydream.report import standard
        >>> standard.one_run("sim-0001")(daydream.load("data/sample")).runs["run_id"].to_list()
        ['sim-0001']
    """
    return sections.only(run_id, since, until)


def run_overview(evidence: Evidence) -> Section:
    """A run's totals, settings and overview.

    Args:
        evidence: The evidence of one run.

    Returns:
        The section.

    Example:
        >>> from daydream.report import standard
        >>> standard.run_overview(daydream.load("data/sample").select(run_id="sim-0001")).lead[:12]
        'Run sim-0001'
    """
    return sections.overview(evidence)


def run_timeline(evidence: Evidence, roll_ups: Sequence[Any] = ()) -> Section | None:
    """Which agent worked when, and what each phase used.

    Args:
        evidence: The evidence of one run.
        roll_ups: Frames, plotly figures or blocks to show after that.

    Returns:
        The section, or None when the run has no recorded steps.

    Example:
        >>> from daydream.report import standard
        >>> standard.run_timeline(standard.one_run()(daydream.load("data/sample"))).title
        'Agents and phases'
    """
    section = sections.timeline(evidence)
    return section and replace(section, blocks=[*section.blocks, *as_blocks(roll_ups)])


def run_files(evidence: Evidence) -> Section | None:
    """The files that changed, against the files that the reviewer read.

    Args:
        evidence: The evidence of one run.

    Returns:
        The section, or None when neither is recorded.

    Example:
        >>> from daydream.report import standard
        >>> standard.run_files(standard.one_run()(daydream.load("data/sample"))).title
        'Files changed and files read'
    """
    return sections.files(evidence)


def run_findings(evidence: Evidence, findings: pl.DataFrame) -> Section:
    """Each finding, beside the code that it points at and what the reviewer had read.

    Args:
        evidence: The evidence of one run.
        findings: The rows of its ``findings`` to show, in order.

    Returns:
        The section.

    Example:
        >>> from daydream.report import standard
        >>> evidence = standard.one_run()(daydream.load("data/sample"))
        >>> standard.run_findings(evidence, evidence.findings.head(1)).lead[:9]
        '1 finding'
    """
    return findings_section.section(with_tables(evidence, findings=findings))
