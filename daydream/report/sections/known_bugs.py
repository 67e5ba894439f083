"""Gold that lists only some defects: recall beside volume and chance, and what became of past comments."""

import polars as pl

from daydream.analysis.gold import past_comments
from daydream.analysis.gold.chance import net_recall, with_chance
from daydream.analysis.gold.counting import GoldBasis, gold_outcomes, run_counts
from daydream.evidence.vocabulary import OFFLINE
from daydream.report import figures
from daydream.report.document import Block, Column, Figure, Note, Paragraph, Rows, Table, Tile, Tiles
from daydream.support.wording import counted, formatted, listed, span

_KINDS = {
    "named": "Named by its fix",
    "traced": "Traced by blame",
    "replanted": "Replanted",
    "history": "Acted on in review",
    "manual": "Added by hand",
}
_MEANING = (
    "These cases list only some of their defects, so another finding may well be right, and there is no "
    "precision. By chance is what as many comments, scattered over the changed lines, would have hit. Net "
    "recall takes that away: commenting on every line earns 0, and many comments that miss earn less."
)
_FAVOUR = (
    "This gold favours the bot that wrote it: its own comments are the ones that developers could act on, "
    "and another reviewer gets no credit for a real defect that nobody raised at the time. Read the new "
    "findings before you count them against a reviewer."
)
_BY_PLACE = " Offline, a finding counts when it points at lines that the fix changed, whatever it says."


def blocks(basis: GoldBasis, names: pl.DataFrame, heading: str = "Reviewer") -> list[Block]:
    """The table of recall, and the same for each kind of case. ``names`` has ``run_id`` and ``name``."""
    kinds = basis.evidence.cases.filter("current").select("case_id", "kind").unique("case_id")
    counts = (
        with_chance(basis, run_counts(basis))
        .filter(~pl.col("complete"), state="scored")
        .join(names, on="run_id")
        .join(kinds, on="case_id", how="left")
    )
    if not counts.select((pl.col("tp") + pl.col("fn")).sum()).item():
        return []
    runs = counts.select("run_id", "name", "kind")
    found = gold_outcomes(basis).filter("found").select("run_id", "finding_id").join(runs, on="run_id")
    findings = basis.findings.drop("case_id").join(runs, on="run_id")
    order = names["name"].unique(maintain_order=True).to_list()

    def table(by: list[str], title: str, caption: str | None) -> Table:
        frame = _figures(counts, by).sort(*by[:-1], pl.col("name").cast(pl.Enum(order)))
        columns = [
            Column("name", heading),
            Column("found", "Found", "count", note="of", opens=Rows(found, by=by)),
            Column("recall", "Recall", "percent"),
            Column("findings_per_run", "Findings per review", "number", opens=Rows(findings, by=by)),
            Column("chance_recall", "By chance", "percent"),
            Column("net_recall", "Net recall", "percent", interval=("net_recall_low", "net_recall_high")),
            Column("cases", "Cases", "count", opens=Rows(runs, by=by)),
        ]
        if "kind" in by:
            frame = frame.with_columns(origin=pl.col("kind").replace(_KINDS).fill_null("Curated"))
            columns.insert(0, Column("origin", "Kind of case"))
        return Table(frame, columns, title, caption)

    is_by_place = basis.judge == OFFLINE and basis.gold["places"].count() > 0
    caption = _MEANING + (_BY_PLACE if is_by_place else "")
    present = counts["kind"].unique().to_list()
    if len(present) > 1:
        return [
            table(["name"], "Known defects found", caption),
            table(["kind", "name"], "By kind of case", None),
        ]
    origin = f" ({_KINDS[present[0]].lower()})" if present[0] in _KINDS else ""
    return [table(["name"], f"Known defects found{origin}", caption)]


def _figures(counts: pl.DataFrame, by: list[str]) -> pl.DataFrame:
    known = (pl.col("tp") + pl.col("fn")).sum()
    totals = counts.group_by(by).agg(
        found=pl.col("tp").sum(),
        of=pl.format("of {}", known),
        recall=(pl.col("tp").sum() / known).fill_nan(None),
        cases=pl.col("case_id").n_unique(),
    )
    return totals.join(net_recall(counts, by), on=by, nulls_equal=True)


def past_comments_by_name(basis: GoldBasis, names: pl.DataFrame) -> dict[str, pl.DataFrame]:
    """The fates of past comments, for each reviewer that was run on an imported history."""
    runs = basis.evidence.runs
    # A bot's recorded reviews wrote the gold, so they keep and repeat all of their own part of it.
    replayed = names.join(
        runs.filter(pl.col("isolated").is_not_null()), on="run_id", how="semi", maintain_order="left"
    )
    fates = replayed.join(past_comments.past_comments(basis), on="run_id", maintain_order="left")
    return {str(name): rows for (name,), rows in fates.partition_by("name", as_dict=True).items()}


def past_comment_blocks(fates: dict[str, pl.DataFrame], *, lead: str | None = None) -> list[Block]:
    """What each reviewer keeps, drops and adds. A sentence that is the section's ``lead`` is not repeated."""
    found: list[Block] = []
    for name, rows in fates.items():
        if (sentence := past_comment_sentence(name, rows)) != lead:
            found.append(Paragraph(sentence))
        found.append(_tiles(rows))
    return [*found, Note(_FAVOUR, "warning")] if found else []


def past_comment_sentence(name: str, fates: pl.DataFrame) -> str:
    kept, missed, dropped, repeated, new = (fates.filter(fate=fate) for fate in past_comments.FATES)
    acted_on, noise = kept.height + missed.height, dropped.height + repeated.height
    sentence = (
        f"{name} keeps {kept.height:,} of {counted(acted_on, 'comment')} that "
        f"{'was' if acted_on == 1 else 'were'} acted on, drops {dropped.height:,} of {noise:,} that "
        f"{'was' if noise == 1 else 'were'} ignored, and raises {counted(new.height, 'new one')}."
    )
    if fates["run_id"].n_unique() > fates["case_id"].n_unique():
        sentence += " Each comment counts once for every attempt."
    return sentence


def _tiles(fates: pl.DataFrame) -> Tiles:
    kept, missed, dropped, repeated, new = (fates.filter(fate=fate) for fate in past_comments.FATES)
    acted_on, noise = kept.height + missed.height, dropped.height + repeated.height

    def tile(label: str, rows: pl.DataFrame, detail: str, key: str) -> Tile:
        return Tile(label, f"{rows.height:,}", detail, opens=Rows(rows.select("run_id", key)))

    tiles = [
        tile("Kept", kept, f"of {acted_on:,} acted on", "finding_id"),
        tile("Missed", missed, "acted on at the time", "gold_id"),
        tile("Dropped", dropped, f"of {noise:,} ignored or dismissed", "gold_id"),
        tile("Repeated", repeated, "though ignored or dismissed", "finding_id"),
        tile("New", new, "nobody has judged these", "finding_id"),
    ]
    return Tiles(tiles)


def found_sentence(basis: GoldBasis, names: pl.DataFrame) -> str:
    """How many defects each name found, and with how many findings."""
    counts = run_counts(basis).filter(~pl.col("complete"), state="scored")
    totals = names.join(counts, on="run_id", maintain_order="left").group_by("name", maintain_order=True)
    parts = [
        f"{name} found {found:,} of {found + missed:,} with {counted(findings, 'finding')}"
        for name, found, missed, findings in totals.agg(pl.col("tp", "fn", "findings").sum()).rows()
    ]
    return f"Of the known defects, {'; '.join(parts)}."


def ranking_sentences(board: pl.DataFrame) -> list[str]:
    """Who leads on net recall, for a leaderboard that has no F1."""
    if not (rows := board.drop_nulls("net_recall").to_dicts()):
        return []
    first = rows[0]
    parts = [
        formatted(first["net_recall"], "percent"),
        span(first["net_recall_low"], first["net_recall_high"], "percent"),
    ]
    figure = ", ".join(filter(None, [*parts, counted(first["cases"], "case")]))
    standing = "has the highest recall" if len(rows) > 1 else "was scored on recall"
    sentences = [
        f"{first['reviewer']} {standing} net of chance ({figure}).",
        f"It found {first['tp']:,} of {counted(first['tp'] + first['fn'], 'known defect')}, with "
        f"{formatted(first['findings_per_run'])} findings a review.",
    ]
    if first["tied_with"]:
        sentences.append(f"On these cases it cannot be told apart from {listed(first['tied_with'])}.")
    return [*sentences, "The gold lists only some defects, so there is no precision."]


def chart(board: pl.DataFrame) -> Figure:
    rows = board.drop_nulls("net_recall").select(
        label="reviewer",
        value="net_recall",
        low="net_recall_low",
        high="net_recall_high",
        detail=pl.format("cases: {}", "cases"),
    )
    caption = "Lines are 95% intervals. At 0 a reviewer does no better than scattered comments."
    return figures.intervals(
        rows, "Recall net of chance", style="percent", caption=caption, reference=0, row_height=22
    )
