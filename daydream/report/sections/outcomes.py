"""What developers did with the comments."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from daydream.analysis.behaviour import outcomes
from daydream.analysis.behaviour.common_evidence import on_common_evidence
from daydream.analysis.comparing.comparison import comparison
from daydream.analysis.history.eras import LABELS, SMALL_ERA
from daydream.analysis.labels import short
from daydream.analysis.metric_values import per_run
from daydream.analysis.metrics import ACTED_ON_PER_CASE, VOLUME
from daydream.evidence.model import Evidence
from daydream.evidence.vocabulary import OUTCOMES, SEVERITIES
from daydream.report import figures
from daydream.report.document import (
    Beside,
    Block,
    Column,
    Details,
    Figure,
    Lane,
    Lanes,
    Note,
    Paragraph,
    Rows,
    Section,
    Table,
    Tile,
    Tiles,
    Verdict,
)
from daydream.report.sections import effects, yardsticks
from daydream.support.wording import counted, days, formatted, sentence_case, span

RATES = ("acted_on_rate", "dismissed_rate")
_MOST_ROWS = 8
_MOST_RIVALS = 3
_CAUTION = (
    "A changed line is a sign that a comment was useful, not proof: the line may have changed for another "
    "reason, and a good comment may be fixed elsewhere or in a later pull request."
)
_LEFT_OPEN = (
    "ReviewPhin leaves an ignored finding open, like one that is still waiting, so its rates count only the "
    "findings that were resolved or dismissed."
)
_SETTLED = pl.col("outcome").is_in(OUTCOMES).fill_null(False)
_PLACES = {"inline": "on the code", "folded": "folded away", "summary": "in the summary"}
_FROM_REVIEWPHIN = pl.col("format").eq_missing("reviewphin")
_METHOD = (
    "In an imported history, acted on means that the suggestion was applied, the commented lines changed, a "
    "reply says that it was fixed, the bot marked it as addressed and its file changed, or it got a "
    "thumbs-up. Dismissed is a reply that turns it down, a thumbs-down, or resolved with no change. "
    "Ignored is neither. Other sources record their own outcomes. Rates count only findings whose "
    "outcome is settled, so a recent era is not marked down for its open pull requests. Intervals "
    "are 95%, and allow for the findings of one pull request going together."
)


def section(evidence: Evidence, roll_ups: Sequence[Block] | None = None) -> Section | None:
    """``roll_ups`` are a notebook's own, and stand in place of the rates by severity and by path."""
    findings = outcomes.findings_with_runs(evidence)
    if not findings.height:
        return None
    title, overall = "What developers did with the comments", outcomes.rates(findings)
    if not overall["settled"].item():
        lead = f"None of the {counted(findings.height, 'finding')} has a settled outcome yet."
        return Section("outcomes", title, [_reasons(findings) or Paragraph(_METHOD)], lead)
    pulls = outcomes.comments_per_pull_request(evidence, findings)
    if roll_ups is None:
        roll_ups = [Beside([block for block in (_by_severity(findings), _by_area(findings)) if block])]
    blocks = [
        _tiles(findings, overall, pulls),
        Note(" ".join(_cautions(findings))),
        yardsticks.rates(evidence),
        _over_time(evidence, findings),
        _by_set_up(evidence, findings),
        *roll_ups,
        _by_placement(findings),
        _ignored(findings),
        _volume(pulls),
        Details("How outcomes are decided", [Paragraph(_METHOD), *filter(None, [_reasons(findings)])]),
    ]
    return Section("outcomes", title, [block for block in blocks if block], _sentence(overall))


def answer(evidence: Evidence) -> list[Block]:
    """For the report's opening: how often comments were acted on, and how reviewers compare on that."""
    findings = outcomes.findings_with_runs(evidence)
    if not findings.height or not (overall := outcomes.rates(findings))["settled"].item():
        return []
    fair, caveats = on_common_evidence(evidence)
    fair_findings = outcomes.findings_with_runs(fair) if caveats else findings
    reviewers = outcomes.rates(fair_findings, ["reviewer"]).drop_nulls(["reviewer", "value"])
    if reviewers.height < 2:
        kinds = outcomes.ignored_kinds(findings).filter(pl.col("kind") != outcomes.OTHER).head(1)
        said = [
            f"The kind of comment ignored most was {kind} ({ignored:,} of {settled:,})."
            for kind, ignored, settled in kinds["kind", "ignored", "settled"].rows()
        ]
        said = [*yardsticks.sentences(evidence), *said]
        chart = _by_severity(findings) or _by_area(findings)
        return [
            Verdict("What developers did", _sentence(overall), [*said, *_cautions(findings)], chart=chart)
        ]
    busiest, *rivals = reviewers.sort("settled", "reviewer", descending=[True, False])["reviewer"]
    ranked = reviewers.sort("value", "reviewer", descending=[True, False])
    chart = _intervals(
        ranked, fair_findings, "reviewer", "Findings acted on, by reviewer", " ".join([_CAUTION, *caveats])
    )
    return [
        _rivalry(evidence, busiest, rival, None if place else chart)
        for place, rival in enumerate(rivals[:_MOST_RIVALS])
    ]


def _rivalry(evidence: Evidence, baseline: str, rival: str, chart: Figure | None) -> Verdict:
    volume = [VOLUME] if evidence.runs[VOLUME].count() else []
    result = comparison(evidence, "reviewer", baseline, rival, [*RATES, ACTED_ON_PER_CASE, *volume])
    paired = result.design == "paired"
    design = "paired on the commits that both reviewed" if paired else "mostly on different commits"
    verdict = effects.verdict(result, f"{rival} against {baseline}, {design}", chart)
    if result.verdict != "inconclusive":
        return verdict
    headline = f"It is not yet clear whether developers act more on {rival} or on {baseline}."
    return replace(verdict, badge="No clear difference", headline=headline)


def _cautions(findings: pl.DataFrame) -> list[str]:
    return [_CAUTION, _LEFT_OPEN] if findings.select(_FROM_REVIEWPHIN.any()).item() else [_CAUTION]


def _sentence(overall: pl.DataFrame) -> str:
    row = overall.row(0, named=True)
    limits = span(row["low"], row["high"], "percent")
    return (
        f"Developers acted on {formatted(row['value'], 'percent')} of the findings "
        f"({row['acted_on']:,} of {row['settled']:,} settled; likely {limits})."
    )


def _tiles(findings: pl.DataFrame, overall: pl.DataFrame, pulls: pl.DataFrame) -> Block:
    tiles = []
    for outcome, label in (("acted_on", "Acted on"), ("dismissed", "Dismissed"), ("ignored", "Ignored")):
        if outcome == "ignored" and findings.select(_FROM_REVIEWPHIN.all()).item():
            tiles.append(Tile(label, "unknown", "ReviewPhin does not record it"))
            continue
        row = outcomes.rates(findings, outcome=outcome).row(0, named=True)
        detail = f"{row[outcome]:,} of {row['settled']:,}; {span(row['low'], row['high'], 'percent')}"
        tiles.append(
            Tile(
                label,
                formatted(row["value"], "percent"),
                detail,
                opens=Rows(findings.filter(outcome=outcome)),
            )
        )
    if waiting := findings.height - overall["settled"].item():
        detail = f"of {counted(findings.height, 'finding')}; in no rate"
        tiles.append(Tile("Not settled", f"{waiting:,}", detail, opens=Rows(findings.filter(~_SETTLED))))
    each = " from each reviewer" if pulls["reviewer"].n_unique() > 1 else ""
    detail = f"mean{each}, on {counted(pulls['case'].n_unique(), 'pull request')}"
    mean = formatted(pulls["comments"].mean(), "score")
    return Tiles([*tiles, Tile("Comments per pull request", mean, detail, opens=Rows(findings))])


def _over_time(evidence: Evidence, findings: pl.DataFrame) -> Block | None:
    if not findings["started_at"].count():
        return None
    values = per_run(evidence, RATES).drop_nulls("value")
    hints = {
        "Acted on": "Share of a review's settled findings that led to a change",
        "Dismissed": "Share that developers turned down",
    }
    lanes = [
        Lane(label, values.filter(metric=name), "percent", hint)
        for name, (label, hint) in zip(RATES, hints.items(), strict=True)
    ]
    caption = (
        "A dot is a review; one with no settled finding, as on an open pull request, leaves a gap. Here each "
        "review counts once, so the means can differ from the rates above, in which each finding does."
    )
    return Lanes(lanes, "Outcomes of every review", caption)


def _by_set_up(evidence: Evidence, findings: pl.DataFrame) -> Block | None:
    keys = [key for key in ("reviewer", *LABELS) if findings[key].n_unique() > 1]
    if not keys:
        return None
    evidence, caveats = on_common_evidence(evidence)
    findings = outcomes.findings_with_runs(evidence) if caveats else findings
    dismissed = outcomes.rates(findings, keys, "dismissed").select(
        *keys, pl.col("value", "low", "high").name.prefix("dismissed_")
    )
    started = pl.col("started_at")
    dates = findings.group_by(keys).agg(first=started.min(), last=started.max())
    table = (
        outcomes.rates(findings, keys)
        .join(dismissed, on=keys, nulls_equal=True)
        .join(dates, on=keys, nulls_equal=True)
    )
    table = table.sort(*keys[: "reviewer" in keys], "first", *keys, nulls_last=True)
    names, periods = [], []
    for row in table.iter_rows(named=True):
        parts = [
            short(key, row[key]) if key == "reviewer" else f"{key} {short(key, row[key])}"
            for key in keys
            if row[key]
        ]
        name = ", ".join(parts) or "unlabelled"
        names.append(name if row.get("reviewer") else sentence_case(name))
        periods.append(row["first"] and days(row["first"], row["last"]))
    table = table.with_columns(
        name=pl.Series(names),
        period=pl.Series(periods, dtype=pl.String),
        small=pl.when(pl.col("cases").fill_null(0) < SMALL_ERA).then(pl.lit("small")),
        waiting=pl.col("findings") - pl.col("settled"),
    )
    noun = "Reviewer" if keys == ["reviewer"] else "Era"
    columns = [
        Column("name", noun, note="period", flag="small"),
        Column("value", "Acted on", "percent", interval=("low", "high"), bar=True),
        Column("dismissed_value", "Dismissed", "percent", interval=("dismissed_low", "dismissed_high")),
        Column("settled", "Settled", "count", opens=Rows(findings.filter(_SETTLED), by=keys)),
        Column(
            "cases",
            "In pull requests",
            "count",
            missing="0",
            opens=Rows(findings.filter(_SETTLED).select("run_id", *keys), by=keys),
        ),
        Column("waiting", "Not settled", "count", opens=Rows(findings.filter(~_SETTLED), by=keys)),
    ]
    caption = "Plain rates, not adjusted for what was reviewed; the verdicts at the top are."
    return Table(table, columns, f"Outcomes by {noun.lower()}", " ".join([caption, *caveats]))


def _intervals(
    table: pl.DataFrame, findings: pl.DataFrame, key: str, title: str, caption: str | None = None
) -> Figure:
    label = pl.format("{}  ({} of {})", pl.col(key).fill_null("not given"), "acted_on", "settled")
    ignored = pl.when(pl.col("ignored") > 0).then(pl.format("{} ignored", "ignored"))
    detail = pl.concat_str(pl.format("{} dismissed", "dismissed"), ignored, separator=", ", ignore_nulls=True)
    figure = figures.intervals(
        table.with_columns(label=label, detail=detail), title, style="percent", caption=caption
    )
    figure.spec["layout"]["xaxis"] |= {"range": [-0.03, 1.03], "dtick": 0.5}
    return replace(figure, opens=Rows(findings.filter(_SETTLED), by=[key]).for_each(table))


def _by_placement(findings: pl.DataFrame) -> Figure | None:
    findings = findings.drop_nulls("placement").with_columns(pl.col("placement").replace(_PLACES))
    table = (
        outcomes.rates(findings, ["placement"])
        .drop_nulls("value")
        .sort("settled", "placement", descending=True)
    )
    if table.height < 2:
        return None
    caption = "Only a comment on the code has a thread, in which it can get replies and thumbs."
    return _intervals(table, findings, "placement", "Acted on, by where it was posted", caption)


def _by_severity(findings: pl.DataFrame) -> Figure | None:
    table = outcomes.rates(findings, ["severity"]).drop_nulls("value")
    if not table["severity"].count():
        return None
    ordered = table.sort(pl.col("severity").cast(pl.Enum(SEVERITIES)), nulls_last=True)
    return _intervals(
        ordered, findings, "severity", "Acted on, by severity", "Severity is the reviewer's own."
    )


def _by_area(findings: pl.DataFrame) -> Figure | None:
    findings = outcomes.with_areas(findings)
    table = outcomes.rates(findings, ["area"]).drop_nulls(["area", "value"])
    if table.height < 2:  # as in a shared report, which has no folders
        return None
    busiest = table.sort("settled", "area", descending=[True, False]).head(_MOST_ROWS)
    caption = (
        f"The {_MOST_ROWS} with most findings, of {table.height:,}." if table.height > _MOST_ROWS else None
    )
    return _intervals(
        busiest.sort("value", "area", descending=[True, False]),
        findings,
        "area",
        "Acted on, by path",
        caption,
    )


def _ignored(findings: pl.DataFrame) -> Block | None:
    table = outcomes.ignored_kinds(findings)
    if not (table["kind"] != outcomes.OTHER).any():
        return None
    ignored = outcomes.with_kinds(findings.filter(outcome="ignored"))
    columns = [
        Column("kind", "Kind"),
        Column("ignored", "Ignored", "count", opens=Rows(ignored, by=["kind"])),
        Column("value", "Share of its kind", "percent", interval=("low", "high"), count="settled", bar=True),
        *([Column("example", "For example", "prose", run="run_id")] if table["example"].count() else []),
    ]
    caption = "The kind is the reviewer's own category, or else a guess from the comment's first words."
    return Table(table.head(_MOST_ROWS), columns, "Kinds of comment most often ignored", caption)


def _volume(pulls: pl.DataFrame) -> Figure:
    bands = {0: "none", 1: "1", 2: "2", 4: "3 to 4", 7: "5 to 7", 14: "8 to 14"}
    band = pl.coalesce(
        *(pl.when(pl.col("comments") <= most).then(pl.lit(name)) for most, name in bands.items()),
        pl.lit("15 or more"),
    )
    table = (
        pulls.group_by("reviewer", label=band)
        .agg(value=pl.len(), order=pl.col("comments").min())
        .sort("order", "reviewer")
    )
    table = table.rename({"reviewer": "group"}) if pulls["reviewer"].n_unique() > 1 else table
    caption = "All of a reviewer's findings on a pull request, re-reviews included."
    return figures.bars(
        table, "Comments per pull request", style="count", axis_title="Pull requests", caption=caption
    )


def _reasons(findings: pl.DataFrame) -> Table | None:
    if not findings["outcome_evidence"].count():
        return None
    names = {"acted_on": "Acted on", "dismissed": "Dismissed", "ignored": "Ignored"}
    outcome = pl.col("outcome").replace_strict(names, default="Not settled")
    reason = pl.col("outcome_evidence").str.replace(r"commit [0-9a-f]{7,}", "a later commit")
    reason = (
        pl.when(pl.col("outcome_basis") == "judge")
        .then(pl.lit("A judge read the later changes."))
        .otherwise(reason)
    )
    findings = findings.with_columns(outcome, outcome_evidence=reason)
    table = (
        findings.group_by("outcome", "outcome_evidence")
        .len()
        .sort("outcome", "len", "outcome_evidence", descending=[False, True, False])
    )
    columns = [
        Column("outcome", "Outcome"),
        Column("outcome_evidence", "Evidence", "prose"),
        Column("len", "Findings", "count", opens=Rows(findings, by=["outcome", "outcome_evidence"])),
    ]
    return Table(table, columns, limit=20)
