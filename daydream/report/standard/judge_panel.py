"""The sections on how far judges agree, and the panel of judges that they are about."""

from collections.abc import Iterable
from pathlib import Path

import polars as pl

from daydream.analysis.judges.agreement import agreement as agreement_in
from daydream.evidence.dated_changes import change_names
from daydream.evidence.model import Evidence
from daydream.judging import labelling
from daydream.judging.panel import Panel, convene
from daydream.report.document import Section
from daydream.report.notebook import Report
from daydream.report.parameters import as_names
from daydream.report.sections import judges as sections
from daydream.report.sharing import shareable_panel
from daydream.report.study import Study


def panel(
    report: Report,
    evidence: Evidence,
    judges: str | Iterable[str] | None = None,
    labels: str | Path | Iterable[str | Path] | None = None,
    repeat: int = 0,
) -> Panel:
    """Gather every judge's verdicts on the report's runs, and make those runs safe to share if asked.

    The offline judge, the recorded judges and all that the score cache knows take part at no cost.

    Args:
        report: The report.
        evidence: Its evidence with the texts, from ``report.evidence(private=True)``.
        judges: Further judges to put to work, as a list or as "a,b". Only these are ever paid.
        labels: Tables of people's labels. Each person counts as one more judge.
        repeat: How many runs each of the paid models scores a second time.

    Returns:
        An object with ``evidence``, which holds every judge's verdicts, and people's ``labels`` as a frame.

    Example:
        >>> from daydream.report import Report, standard
        >>> report = Report("mine", sources="data/sample")
        >>> "offline" in standard.panel(report, report.evidence(private=True)).evidence.scores["judge"]
        True
    """
    settings = report.settings
    gathered = convene(
        evidence,
        as_names(judges),
        labelling.label_files(labels),
        repeat=repeat,
        output_dir=settings.output_dir,
        max_cost=settings.max_cost,
        scheduler=settings.scheduler,
    )
    if settings.share:
        gathered = shareable_panel(gathered, change_names(settings.changes))
    report.study = Study(gathered.evidence, gathered.evidence, None, settings.counting)
    return gathered


def agreement(panel: Panel, pairs: pl.DataFrame) -> Section:
    """Kappa and bias for every two judges, and each judge against itself.

    Args:
        panel: The result of ``standard.panel``.
        pairs: The rows of ``daydream.agreement`` to show.

    Returns:
        The section.

    Example:
        >>> from daydream.report import Report, standard
        >>> report = Report("mine", sources="data/sample")
        >>> panel = standard.panel(report, report.evidence(private=True))
        >>> standard.agreement(panel, daydream.agreement(panel.evidence)).key
        'agreement'
    """
    return sections.section(agreement_in(panel, pairs))


def judge_effects(rankings: pl.DataFrame, verdicts: pl.DataFrame) -> Section | None:
    """Whether the order of reviewers, or any verdict, depends on who judged.

    Args:
        rankings: The rows of ``daydream.rankings_by_judge`` to show.
        verdicts: The rows of ``daydream.verdicts_by_judge`` to show.

    Returns:
        The section, or None when both are empty, as they are with only one judge.

    Example:
        >>> from daydream.report import standard
        >>> evidence = daydream.load("data/sample")
        >>> standard.judge_effects(daydream.rankings_by_judge(evidence), daydream.verdicts_by_judge(evidence))
    """
    return sections.effects(rankings, verdicts)


def disagreements(report: Report, panel: Panel) -> Section | None:
    """The runs on which the judges differ most, with their reasons.

    Args:
        report: The report.
        panel: The result of ``standard.panel``.

    Returns:
        The section, or None when they do not differ or the report is shared, since it quotes the reviews.

    Example:
        >>> from daydream.report import Report, standard
        >>> report = Report("mine", sources="data/sample", share=True)
        >>> standard.disagreements(report, standard.panel(report, report.evidence(private=True))) is None
        True
    """
    if report.settings.share:
        return None
    return sections.to_read(agreement_in(panel, between=pl.DataFrame()), panel.evidence)


def write_sample(report: Report, evidence: Evidence, size: int) -> list[Path]:
    """Write a blind sample for people to label. It shows no judge's opinion, nor who wrote each review.

    Args:
        report: The report, in whose output folder the sample is written.
        evidence: Its evidence with the texts, from ``report.evidence(private=True)``.
        size: How many reviews to draw.

    Returns:
        The tables that were written. Filled in, they are the ``labels`` of ``standard.panel``.

    Example:
        >>> from daydream.report import Report, standard
        >>> report = Report("mine", sources="data/sample")
        >>> standard.write_sample(report, report.evidence(private=True), 3)[0].suffix
        '.csv'
    """
    return labelling.write_sample(evidence, size, report.settings.output_dir)
