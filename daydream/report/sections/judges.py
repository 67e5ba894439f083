"""Who judges the judge: agreement, what depends on the judge, and the disagreements."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from daydream.analysis.judges.agreement import RESAMPLES, Agreement, disagreements
from daydream.analysis.metrics import describe
from daydream.analysis.stats.intervals import MIN_CASES
from daydream.evidence.model import Evidence
from daydream.evidence.vocabulary import OFFLINE
from daydream.judging.labelling import FOUND
from daydream.report import figures
from daydream.report.document import Block, Column, Details, Heading, Note, Paragraph, Rows, Section, Table
from daydream.support.wording import counted, formatted, listed, sentence_case, span

_TO_READ, _IN_VIEW = 300, 8
_STRENGTHS = ((0.8, "closely"), (0.6, "well"), (0.4, "moderately"))
_TONES = {"better": "good", "worse": "bad"}
_KAPPA = Column("kappa", "Kappa", "ratio", interval=("kappa_low", "kappa_high"))
_METHOD = (
    "Kappa is 1 for full agreement and 0 for what chance gives; on scores it has quadratic weights, so a "
    f"wide gap counts for more. Intervals are 95%, from {RESAMPLES:,} resamples of cases. Judges that agree "
    "can still share a mistake: only labels of your own can show that."
)
_COMMON_GROUND = (
    "Only runs that all these judges scored are used. Two reviewers are compared on the cases that they "
    "share, with no correction for the number of pairs."
)


def _named(frame: pl.DataFrame) -> pl.DataFrame:
    names = {
        name: "Found gold" if name == FOUND else sentence_case(describe(name, dimensions=[name]).label)
        for name in frame["metric"]
    }
    return frame.with_columns(name=pl.col("metric").replace(names))


def _kappa(row: dict[str, Any]) -> str:
    limits = span(row["kappa_low"], row["kappa_high"], "ratio")
    amount = counted(row["count"], "decision" if row["metric"] == FOUND else "run")
    return f"{formatted(row['kappa'], 'ratio')} ({f'{limits}, ' if limits else ''}{amount})"


def _strength(kappa: float) -> str:
    return next((word for least, word in _STRENGTHS if kappa >= least), "poorly")


def _in_words(rows: pl.DataFrame, topic: str, people: Sequence[str]) -> str:
    """How well the judges agree, with the lowest and the highest kappa. People's labels matter most."""
    rows = rows.filter(pl.col("cases") >= MIN_CASES)
    if rows.is_empty():
        return f"On {topic}, no two judges share {MIN_CASES} cases, which is too few to say how they agree."
    if (labelled := rows.filter(pl.col("first").is_in(people))).height:
        rows = labelled
    ordered = _named(rows.drop_nulls("kappa")).sort("kappa", maintain_order=True).to_dicts()
    one_pair = rows.select("first", "second").n_unique() == 1
    who = f"{rows['first'][0]} and {rows['second'][0]}" if one_pair else "the judges"
    if not ordered:
        return f"On {topic}, {who} gave only one value, so kappa is undefined."

    def where(row: dict[str, Any]) -> str:
        dimension = "" if row["metric"] == FOUND else f" for {row['name'].lower()}"
        return _kappa(row) + dimension + ("" if one_pair else f" between {row['first']} and {row['second']}")

    worst, best = ordered[0], ordered[-1]
    strength = " to ".join(dict.fromkeys(_strength(row["kappa"]) for row in (worst, best)))
    figure = f"is {where(best)}" if worst is best else f"runs from {where(worst)} up to {where(best)}"
    return f"On {topic}, {who} agree {strength}: kappa {figure}."


def _chart(rows: pl.DataFrame, title: str) -> Block:
    points = _named(rows).select(
        label="name",
        value="kappa",
        low="kappa_low",
        high="kappa_high",
        detail=pl.format("{} runs rated by both", "count"),
    )
    figure = figures.intervals(points, title, style="ratio", axis_title="Kappa", reference=0)
    # An axis fitted to the values would make poor agreement look as wide as good.
    lowest = min([0, *points["low"].drop_nulls(), *points["value"].drop_nulls()])
    figure.spec["layout"]["xaxis"]["range"] = [lowest - 0.03, 1.03]
    return figure


def _rated_by_both(found: Agreement) -> Rows:
    """The runs behind each row of ``found.between``."""
    rated = found.ratings.select("run_id", "metric", "judge").unique()
    both = rated.rename({"judge": "first"}).join(rated.rename({"judge": "second"}), on=["run_id", "metric"])
    return Rows(both, by=["metric", "first", "second"])


def _scores_table(
    rows: pl.DataFrame, bias: str, title: str | None = None, opens: Rows | None = None
) -> Table:
    columns = [
        Column("name", "Dimension"),
        _KAPPA,
        Column("bias", bias, "signed", interval=("bias_low", "bias_high")),
        Column("distance", "Points apart", "score"),
        Column("count", "Runs", "count", opens=opens),
    ]
    return Table(_named(rows), columns, title)


def section(found: Agreement) -> Section:
    """Kappa and bias for every two judges, and each judge against itself."""
    on_gold, on_scores = found.between.filter(metric=FOUND), found.between.filter(pl.col("metric") != FOUND)
    blocks: list[Block] = []
    leads = []
    if on_gold.height:
        leads.append(_in_words(on_gold, "whether a review found a golden finding", found.people))
        columns = [
            Column("first", "Judge"),
            Column("second", "Compared with"),
            _KAPPA,
            Column("distance", "Differ on", "percent"),
            Column("bias", "Bias of the second", "percent", interval=("bias_low", "bias_high")),
            Column("count", "Decisions", "count", opens=_rated_by_both(found)),
        ]
        blocks.append(Table(on_gold, columns, "Did this review find this golden finding?"))
    if on_scores.height:
        leads.append(_in_words(on_scores, "the dimensions", found.people))
    for (first, second), rows in on_scores.group_by("first", "second", maintain_order=True):
        blocks += [
            _chart(rows, f"{first} and {second}, on each dimension"),
            _scores_table(rows, f"Bias of {second}", opens=_rated_by_both(found)),
        ]
    if not leads:
        leads.append("No two judges have rated the same runs, so there is no agreement to measure.")
        advice = (
            "Add a second opinion: --judge model asks a model, and --sample 30 writes a blind sample to "
            "label and bring back with --labels. What a coding agent has judged is included by itself."
        )
        blocks.append(Note(advice))
    blocks += _repeatability(found)
    if found.between.height:
        blocks.append(Paragraph(_METHOD, quiet=True))
    return Section("agreement", "How far the judges agree", blocks, " ".join(leads))


def _repeatability(found: Agreement) -> list[Block]:
    blocks: list[Block] = [
        _scores_table(rows, "Shift between the two", f"{judge} against itself")
        for (judge,), rows in found.repeatability.group_by("first", maintain_order=True)
    ]
    scorers = set(found.ratings.filter(pl.col("metric") != FOUND)["judge"])
    unknown = [name for name in found.judges if name in scorers - {OFFLINE, *found.repeatability["first"]}]
    notes = ["The offline judge follows fixed rules, so it always repeats itself."]
    if unknown:
        notes.append(
            f"Nothing was rated twice by {listed(unknown)}. --repeat 20 asks a model again, an agent "
            "can be prepared again with --force, and a person can label the same sample on another day."
        )
    return [Heading("Repeatability"), Paragraph(" ".join(notes)), *blocks] if scorers else []


def _by_judge(
    rows: pl.DataFrame, index: Sequence[str], values: Sequence[str]
) -> tuple[pl.DataFrame, list[str]]:
    """A row for each ``index``, and for judge number n the columns ``VALUE n``."""
    judges = sorted(rows["judge"].unique(), key=lambda name: (name == OFFLINE, name))
    table = rows.select(index).unique(maintain_order=True)
    for number, judge in enumerate(judges):
        own = rows.filter(judge=judge).unique(index).select(*index, pl.col(values).name.suffix(f" {number}"))
        table = table.join(own, on=index, how="left", maintain_order="left")
    return table, judges


def effects(ranked: pl.DataFrame, verdicts: pl.DataFrame) -> Section | None:
    """Whether the order of reviewers, or any verdict, depends on who judged."""
    blocks: list[Block] = []
    leads = []
    if ranked["reviewer"].n_unique() > 1:
        leads.append(_order_in_words(ranked))
        blocks.append(_rankings(ranked))
    if verdicts.height:
        leads.append(_verdicts_in_words(verdicts))
        if (changed := verdicts.filter("changed")).height:
            blocks.append(_verdicts(changed, "Verdicts that change with the judge"))
        if (shared := verdicts.filter(changed=False)).height:
            blocks.append(Details("Verdicts that every judge shares", [_verdicts(shared)]))
    if not blocks:
        return None
    blocks.append(Paragraph(_COMMON_GROUND, quiet=True))
    return Section("judge-effects", "What depends on the judge", blocks, " ".join(leads))


def _order_in_words(ranked: pl.DataFrame) -> str:
    moves = ranked.group_by("reviewer").agg(pl.col("rank").max() - pl.col("rank").min())["rank"].to_list()
    if not any(moves):
        return "Every judge puts the reviewers in the same order."
    leaders = ranked.filter(rank=1)["reviewer"].unique(maintain_order=True).to_list()
    top = f"First place goes to {' or '.join(leaders[:5])}, depending on the judge"
    if len(leaders) == 1:
        top = f"Every judge ranks {leaders[0]} first"
    moved = len(moves) - moves.count(0)
    return f"{top}; {moved} of {len(moves)} reviewers change rank, by at most {counted(max(moves), 'place')}."


def _rankings(ranked: pl.DataFrame) -> Table:
    placed = ranked.with_columns(
        place=pl.format("rank {}", "rank"), cases=pl.col("cases").min().over("reviewer")
    )
    table, judges = _by_judge(placed, ["reviewer", "cases"], ["f1", "place"])
    columns = [Column(f"f1 {n}", judge, "ratio", note=f"place {n}") for n, judge in enumerate(judges)]
    heading = [Column("reviewer", "Reviewer"), Column("cases", "Cases", "count")]
    return Table(table, [*heading, *columns], "F1 under each judge")


def _verdicts_in_words(verdicts: pl.DataFrame) -> str:
    said = [(pl.col("verdict") == word).any() for word in _TONES]
    each = verdicts.group_by("question", "metric").agg(
        pl.col("changed").any(), opposed=pl.all_horizontal(said)
    )
    changed, opposed = each["changed"].sum(), each["opposed"].sum()
    sentence = f"The judge changes {changed or 'none'} of {counted(each.height, 'verdict')}"
    if opposed:
        return f"{sentence}, {opposed} of them from better to worse."
    return f"{sentence}, though none from better to worse." if changed else f"{sentence}."


def _verdicts(rows: pl.DataFrame, title: str | None = None) -> Table:
    shown = _named(rows).with_columns(
        tone=pl.col("verdict").replace_strict(_TONES, default="neutral"),
        word=pl.col("verdict").str.replace("_", " "),
        size=pl.Series([formatted(value, "signed", "") for value in rows["difference"]], dtype=pl.String),
    )
    table, judges = _by_judge(shown, ["question", "name"], ["word", "tone", "size"])
    columns = [
        Column(f"word {n}", judge, note=f"size {n}", tone=f"tone {n}") for n, judge in enumerate(judges)
    ]
    return Table(table, [Column("question", "Question", note="name"), *columns], title)


def to_read(found: Agreement, evidence: Evidence) -> Section | None:
    """The disagreements themselves, each with the way into its run."""
    runs = evidence.runs.select(
        "run_id", "case_id", "reviewer", about=pl.coalesce("title", "case_id", "run_id")
    )
    on_gold, on_scores = (
        disagreements(found, on_gold=flag)
        .join(runs, on="run_id", maintain_order="left")
        .with_columns(pl.col("high_judges", "low_judges").list.join(", "))
        for flag in (True, False)
    )
    run = Column("about", "Run", note="reviewer", run="run_id")
    blocks: list[Block] = []
    counts = []
    if on_gold.height:
        gold = evidence.gold.join(
            evidence.cases.filter("current"), on=["case_id", "gold_version"], nulls_equal=True
        )
        words = pl.concat_str("title", "body", separator=": ", ignore_nulls=True).str.slice(0, 600)
        rows = on_gold.join(
            gold.select("case_id", "gold_id", gold=words), on=["case_id", "gold_id"], maintain_order="left"
        )
        entry = ["run_id", "gold_id"]
        why = pl.format("{}: {}", "judge", "reason").first()
        reasons = evidence.matches.drop_nulls("reason").sort(pl.col("judge") == OFFLINE, "judge")
        rows = rows.join(reasons.group_by(entry).agg(why=why), on=entry, how="left", maintain_order="left")
        rows = rows.with_columns(
            sides=pl.format("Found, says {}. Missed, says {}.", "high_judges", "low_judges"),
            reasons=pl.concat_str("why", "low_reason", separator=" Against: ", ignore_nulls=True).replace(
                "", None
            ),
        )
        columns = [
            run,
            Column("gold", "Golden finding", "prose", note="sides"),
            Column("high_reason", "Finding in dispute, and the reasons", "prose", note="reasons"),
        ]
        blocks += _first_and_rest(rows, columns, "Found or missed?")
        counts.append(f"on {counted(on_gold.height, 'decision')} about gold")
    if on_scores.height:
        rows = _named(on_scores).with_columns(
            pl.format(
                "{}: {}", f"{end}_judges", pl.col(end).round(1).cast(pl.String).str.strip_suffix(".0")
            ).alias(f"{end}_score")
            for end in ("high", "low")
        )
        sides = [
            Column(f"{end}_score", label, "prose", note=f"{end}_reason")
            for end, label in (("high", "Highest"), ("low", "Lowest"))
        ]
        blocks += _first_and_rest(rows, [run, Column("name", "Dimension"), *sides], "Scores far apart")
        counts.append(f"by two points or more on {counted(on_scores.height, 'score')}")
    lead = f"The judges differ {', and '.join(counts)}. Reading a few shows which judge to believe."
    return Section("disagreements", "Disagreements to read", blocks, lead) if blocks else None


def _first_and_rest(rows: pl.DataFrame, columns: Sequence[Column], title: str) -> list[Block]:
    rest = rows.slice(_IN_VIEW)
    summary = (
        f"{rest.height:,} more" if rest.height <= _TO_READ else f"The next {_TO_READ} of {rest.height:,} more"
    )
    more = [Details(summary, [Table(rest, columns, limit=_TO_READ)])] if rest.height else []
    return [Table(rows.head(_IN_VIEW), columns, title), *more]
