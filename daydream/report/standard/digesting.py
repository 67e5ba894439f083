"""The digest: one period against those before it, short enough for a chat message."""

import re
from collections.abc import Mapping
from dataclasses import replace
from datetime import timedelta
from textwrap import shorten
from typing import Any

import polars as pl

from daydream.analysis.history.periods import HIGH, LOW, NOT_KNOWN, ORDINARY, TOO_LITTLE
from daydream.analysis.history.shifts import level_shifts
from daydream.report.columns import format_of, label_of
from daydream.report.document import (
    Block,
    Bullets,
    Heading,
    Link,
    Paragraph,
    Rows,
    Section,
    Tile,
    Tiles,
    Tone,
    Verdict,
)
from daydream.report.notebook import Report
from daydream.report.sections.effects import BADGES
from daydream.support.wording import Format, counted, day, days, formatted, listed, sentence_case, span

_CATCHES, _CHANGES = 3, 3
_INSTANT = timedelta(microseconds=1)


def about_period(report: Report, periods: pl.DataFrame) -> None:
    """Make the report about the newest of these periods. The earlier runs stay as its ``history``.

    Args:
        report: A report whose evidence is loaded, without ``since``.
        periods: The result of ``daydream.pull_requests_by_period``.

    Returns:
        Nothing.

    Example:
        >>> from daydream.report import Report, standard
        >>> report = Report("mine", sources="data/sample")
        >>> periods = daydream.pull_requests_by_period(report.evidence(), until="2026-08-21")
        >>> standard.about_period(report, periods)
        >>> report.title
        'Review digest, 15 to 21 Aug 2026'
    """
    start, end = periods.select(pl.col("start", "end").max()).row(0)
    study, last = report.study, end - _INSTANT
    chosen = study.evidence.select(start, last, report.settings.modes, run_kind="review")
    report.study = replace(study, evidence=chosen)
    report.settings = replace(report.settings, since=start.isoformat(), until=last.isoformat())
    report.title = f"Review digest, {days(start, last)}"


def digest(
    report: Report,
    periods: pl.DataFrame,
    movement: pl.DataFrame,
    changes: pl.DataFrame,
    catches: pl.DataFrame,
) -> Section:
    """The period's figures beside their usual range, recent changes and shifts, and the best catches.

    Args:
        report: The report, after ``about_period``.
        periods: The figures of each ``reviewer`` and ``start``. Their names decide their formats, as in a
            table.
        movement: The result of ``daydream.ordinary_movement`` on them.
        changes: Rows of ``daydream.changes``.
        catches: Findings, the best first, with their run's ``case_id``.

    Returns:
        The section. The report's Markdown summary holds all of it, if it is the first.

    Example:
        >>> from daydream.report import Report, standard
        >>> report = Report("mine", sources="data/sample")
        >>> weeks = pl.DataFrame({"reviewer": "bot", "start": [1, 2, 3, 4], "reviews": [40, 44, 38, 42]})
        >>> evidence, movement = report.evidence(), daydream.ordinary_movement(weeks)
        >>> changes, catches = daydream.changes(evidence), evidence.findings.clear()
        >>> standard.digest(report, weeks, movement, changes, catches).lead
        'Every figure moved no more than it ordinarily does.'
    """
    runs, blocks = report.study.evidence.runs, list[Block]()
    several = movement["reviewer"].n_unique() > 1
    for (reviewer,), rows in movement.group_by("reviewer", maintain_order=True):
        if several:
            blocks.append(Heading(reviewer))
        own = Rows(runs.filter(pl.col("reviewer").eq_missing(reviewer) if several else True).select("run_id"))
        tiles = [_tile(row, format_of(periods[row["measure"]])) for row in rows.iter_rows(named=True)]
        blocks.append(Tiles([replace(tiles[0], opens=own), *tiles[1:]]))
    blocks += [Heading("Changes and shifts"), *_changes(report, changes, several)]
    if catches.height:
        blocks += [Heading("Best catches"), *_catches(catches)]
    return Section(
        "digest", "In short", blocks, _lead(movement, has_reviews=runs.height > 0, several=several)
    )


def _tile(row: Mapping[str, Any], style: Format) -> Tile:
    detail = sentence_case(row["movement"])
    if row["earlier"]:
        usual = (
            span(row["lowest"], row["highest"], style)
            if row["lowest"] != row["highest"]
            else formatted(row["usual"], style)
        )
        detail += f"; {usual} in the {counted(row['earlier'], 'period')} before"
    tone: Tone = "warning" if row["movement"] in (HIGH, LOW) else "neutral"
    return Tile(label_of(row["measure"]), formatted(row["value"], style), detail, tone)


def _lead(movement: pl.DataFrame, *, has_reviews: bool, several: bool) -> str:
    if not has_reviews:
        return "No review was recorded in this period. Check that the reviewer, and the import, still run."
    unusual = [
        f"{label_of(measure).lower()}{f' of {reviewer}' if several else ''}: {how}"
        for reviewer, measure, how in movement["reviewer", "measure", "movement"].rows()
        if how in (HIGH, LOW)
    ]
    kinds = set(movement["movement"])
    if unusual:
        rest = " The rest is ordinary movement." if ORDINARY in kinds else ""
        return f"Worth a look. {sentence_case(listed(unusual))}.{rest}"
    if ORDINARY not in kinds:
        return "There is too little history yet to say what is ordinary; it takes three earlier periods."
    which = "that can be judged " if kinds & {NOT_KNOWN, TOO_LITTLE} else ""
    return f"Every figure {which}moved no more than it ordinarily does."


def _changes(report: Report, changes: pl.DataFrame, several: bool) -> list[Block]:
    blocks: list[Block] = []
    for row in changes.head(_CHANGES).iter_rows(named=True):
        badge, tone = BADGES[row["verdict"]]
        context = " · ".join(filter(None, [day(row["at"]), row["reviewer"] if several else None]))
        headline, *more = re.split(r"(?<=\.) (?=[A-Z])", row["summary"], maxsplit=1)
        blocks.append(Verdict(badge, headline, more, tone, context))
    study = report.study
    # A shift takes some pull requests to show, so one that began shortly before the period is still news.
    shifts = level_shifts(study.history, study.since and study.since - timedelta(days=14))
    for at, sentence in shifts["at", "sentence"].head(_CHANGES).rows():
        blocks.append(
            Verdict("Unexplained shift", f"Something changed around {day(at)}.", [sentence], "warning")
        )
    return blocks or [Paragraph("No recent change of prompt, model or release, and no unexplained shift.")]


def _catches(catches: pl.DataFrame) -> list[Block]:
    """The best few, each from another pull request."""
    items = []
    for row in (
        catches.unique("case_id", keep="first", maintain_order=True).head(_CATCHES).iter_rows(named=True)
    ):
        said = shorten(
            row["title"] or row["body"] or f"A finding on {row['theme'] or 'this change'}",
            160,
            placeholder=" …",
        )
        facts = ", ".join(filter(None, [row["severity"], row["case_id"], row["path"]]))
        items.append(f"{said} ({facts})" if facts else said)
    every = f"See the {counted(catches.height, 'comment')} that developers acted on"
    return [Bullets(items), Link(every, Rows(catches.select("run_id", "finding_id")))]
