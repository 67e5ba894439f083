"""For an imported history: the acted-on rate beside its yardsticks, and what the bot missed or skipped."""

import polars as pl

from daydream.analysis.behaviour import yardsticks
from daydream.evidence.model import Evidence
from daydream.report import figures
from daydream.report.document import (
    Beside,
    Block,
    Column,
    Details,
    Figure,
    Paragraph,
    Section,
    Table,
    Tile,
    Tiles,
)
from daydream.support.wording import counted, formatted

_MISSES_IN_VIEW = 8
_CHARTS = {
    "chance": (
        "Lines that changed later",
        "Each finding is set against up to eight spans of the same length that its pull request "
        "added and nobody commented on. Only the gap between the two can be the bot's doing.",
    ),
    "people": (
        "Comments acted on",
        "People are compared in the pull requests on which both commented. The bot's own notes are "
        "not counted, nor are the author's comments.",
    ),
}
_LABELS = {
    # (yardstick, of): (in a chart of one bot, in a table of several)
    ("chance", "findings"): ("Findings", "Lines under its findings changed"),
    ("chance", "uncommented lines"): ("Other lines", "Uncommented lines changed"),
    ("people", "findings"): ("The bot", "Acted on, beside people"),
    ("people", "people's comments"): ("People", "People's comments acted on"),
}


def sentences(evidence: Evidence) -> list[str]:
    """For a history of one bot, its rates beside their yardsticks."""
    said = []
    for (yardstick,), rows in yardsticks.yardsticks(evidence).group_by("yardstick", maintain_order=True):
        if rows.height != 2:
            continue
        own, other = (formatted(rate, "percent") for rate in rows["rate"])
        findings, others = rows["rate_n"]
        if yardstick == "chance":
            said.append(
                f"The lines changed later under {own} of {counted(findings, 'finding')}, "
                f"against {other} of similar lines that nobody commented on."
            )
        else:
            said.append(
                f"Where people commented too, developers acted on {other} of their "
                f"{counted(others, 'comment')} and on {own} of {counted(findings, 'finding')}."
            )
    return said


def rates(evidence: Evidence) -> Block | None:
    """One bot's yardsticks as two charts, or those of several as a table."""
    table = yardsticks.yardsticks(evidence)
    if table["reviewer"].n_unique() > 1:
        return _table(table)
    drawn = [_chart(str(name), rows) for (name,), rows in table.group_by("yardstick", maintain_order=True)]
    return Beside(drawn) if drawn else None


def _chart(yardstick: str, rows: pl.DataFrame) -> Figure:
    title, caption = _CHARTS[yardstick]
    labels = [f"{_LABELS[yardstick, of][0]}  ({count:,})" for of, count in rows["of", "rate_n"].rows()]
    table = rows.select(
        label=pl.Series(labels),
        value="rate",
        low="rate_low",
        high="rate_high",
        detail=pl.format("in {} pull requests", "cases"),
    )
    figure = figures.intervals(table, title, style="percent", caption=caption)
    figure.spec["layout"]["xaxis"] |= {"range": [-0.03, 1.03], "dtick": 0.5}
    return figure


def _table(rows: pl.DataFrame) -> Table:
    table, columns = rows.select("reviewer").unique(maintain_order=True), [Column("reviewer", "Reviewer")]
    for number, ((yardstick, of), (_, label)) in enumerate(_LABELS.items()):
        own = rows.filter(yardstick=yardstick, of=of).select(
            "reviewer", pl.col("^rate.*$").name.suffix(str(number))
        )
        table = table.join(own, on="reviewer", how="left", nulls_equal=True, maintain_order="left")
        limits = (f"rate_low{number}", f"rate_high{number}")
        columns.append(Column(f"rate{number}", label, "percent", interval=limits, count=f"rate_n{number}"))
    caption = " ".join(caption for _, caption in _CHARTS.values())
    return Table(table, columns, "Against chance, and against people", caption, hide_unknown=True)


def section(evidence: Evidence, comments: pl.DataFrame) -> Section | None:
    """``comments`` are from ``daydream.likely_misses``, with those that were matched."""
    pulls = yardsticks.pull_requests_in_scope(evidence)
    reach = yardsticks.reach(pulls)
    if not reach.height and not comments.height:
        return None
    is_one_bot = evidence.runs["reviewer"].n_unique() == 1
    blocks = [
        _tiles(reach, comments) if is_one_bot else _by_bot(reach, comments),
        *_misses(comments.filter(~pl.col("matched")), is_one_bot),
        _never_reviewed(pulls, is_one_bot),
    ]
    title = "What the bot missed" if is_one_bot else "What the bots missed"
    return Section("misses", title, [block for block in blocks if block], _lead(reach, comments, is_one_bot))


def _lead(reach: pl.DataFrame, comments: pl.DataFrame, is_one_bot: bool) -> str | None:
    if not is_one_bot:
        return "A likely miss is a person's acted-on comment that none of a bot's findings matches."
    if comments.height:
        missed = comments.height - comments["matched"].sum()
        return (
            f"It seems to have missed {missed:,} of people's {counted(comments.height, 'acted-on comment')}."
        )
    skipped, total = reach.select("never_reviewed", "pull_requests").row(0)
    return f"It reviewed {total - skipped:,} of {counted(total, 'pull request')}."


def _tiles(reach: pl.DataFrame, comments: pl.DataFrame) -> Tiles:
    tiles = []
    if comments.height:
        missed = comments.filter(~pl.col("matched"))
        detail = f"of {counted(comments.height, 'acted-on comment')} by people"
        tiles.append(Tile("Likely misses", f"{missed.height:,}", detail))
    for row in reach.iter_rows(named=True):
        tiles.append(
            Tile(
                "Never reviewed",
                f"{row['never_reviewed']:,}",
                f"of {counted(row['pull_requests'], 'pull request')}",
            )
        )
        if row["timed"]:
            slow = formatted(row["slow_wait_s"], "seconds")
            detail = f"median of {row['timed']:,}; one in ten waited over {slow}"
            tiles.append(Tile("Time to first comment", formatted(row["median_wait_s"], "seconds"), detail))
    return Tiles(tiles)


def _by_bot(reach: pl.DataFrame, comments: pl.DataFrame) -> Table:
    misses = comments.group_by("reviewer").agg(missed=(~pl.col("matched")).sum(), raised=pl.len())
    table = reach.join(misses, on="reviewer", how="full", coalesce=True).sort("reviewer")
    columns = [
        Column("reviewer", "Reviewer"),
        Column("missed", "Likely misses", "count"),
        Column("raised", "Of people's acted-on comments", "count"),
        Column("never_reviewed", "Never reviewed", "count"),
        Column("pull_requests", "Of pull requests", "count"),
        Column("median_wait_s", "Median time to first comment", "seconds", count="timed"),
    ]
    return Table(table, columns, hide_unknown=True)


def _misses(missed: pl.DataFrame, is_one_bot: bool) -> list[Block]:
    if not missed.height:
        return []
    table = missed.sort("saw_the_commit", "at", descending=True).with_columns(
        place=pl.concat_str("path", "start_line", separator=":", ignore_nulls=True),
        elsewhere=pl.when(~pl.col("saw_the_commit")).then(pl.lit("the bot reviewed another commit")),
    )
    columns = [
        *([] if is_one_bot else [Column("reviewer", "Missed by")]),
        Column("title", "A person wrote", "prose", note="place"),
        Column("case_id", "Pull request", run="run_id", note="elsewhere"),
        Column("outcome_evidence", "What followed", "prose"),
    ]
    caption = "The newest first. They are likely misses only: a finding in other words can be overlooked."
    blocks: list[Block] = [Table(table.head(_MISSES_IN_VIEW), columns, "Likely misses", caption)]
    if (rest := table.slice(_MISSES_IN_VIEW)).height:
        blocks.append(Details(f"{rest.height:,} more", [Table(rest, columns, limit=200)]))
    return blocks


def _never_reviewed(pulls: pl.DataFrame, is_one_bot: bool) -> Details | None:
    skipped = pulls.filter(pl.col("state") != "open", reviews=0)
    earlier = skipped.filter("before_its_time")["case_id"].n_unique()
    skipped = skipped.filter(~pl.col("before_its_time")).sort("closed_at", descending=True)
    if not skipped.height and not earlier:
        return None
    columns = [
        *([] if is_one_bot else [Column("reviewer", "Reviewer")]),
        Column("case_id", "Pull request"),
        Column("title", "Title", "prose"),
        Column("state", "State"),
        Column("closed_at", "Closed", "date"),
    ]
    blocks: list[Block] = [Table(skipped, columns, limit=100, hide_unknown=True)] if skipped.height else []
    if earlier:
        blocks.append(
            Paragraph(
                f"Not counted: {counted(earlier, 'pull request')} that closed before the first review.",
                quiet=True,
            )
        )
    return Details("Pull requests that were never reviewed", blocks)
