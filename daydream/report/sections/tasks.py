"""Agents at tasks: which arm solves more, at what price, and whether the candidate clears its gates."""

from dataclasses import dataclass, replace

import polars as pl

from daydream.analysis import task_readiness, tasks
from daydream.evidence.model import Evidence, only_runs
from daydream.report import figures
from daydream.report.document import (
    Block,
    Column,
    Details,
    Figure,
    Heading,
    Note,
    Paragraph,
    Rows,
    Section,
    Table,
    Tile,
    Tiles,
    Verdict,
)
from daydream.report.sections import effects, task_detail
from daydream.support.wording import Format, counted, formatted, listed, span

_SETTINGS = {"head_sha": "commit", "task_version": "version of the task", "context_window": "context"}
_GATE_STYLES: dict[str, Format] = {
    "costRatio": "ratio",
    **dict.fromkeys(["pairsPerTask", "repositories", "tasks"], "count"),
}
_MOST_MATCHUPS = 8


@dataclass(frozen=True, eq=False)
class Arms:
    """The attempts, a row for each arm, and the baseline and candidate of each comparison."""

    attempts: pl.DataFrame
    summary: pl.DataFrame
    matchups: list[tuple[str, str]]

    @classmethod
    def of(cls, evidence: Evidence, baseline: object = None, candidate: object = None) -> "Arms | None":
        return cls.of_attempts(tasks.attempts(evidence), baseline, candidate)

    @classmethod
    def of_attempts(
        cls, attempts: pl.DataFrame, baseline: object = None, candidate: object = None
    ) -> "Arms | None":
        if not attempts.height:
            return None
        named = [None if name is None else str(name) for name in (baseline, candidate)]
        matchups = tasks.matchups(attempts, *named)
        names = [*(arm for pair in matchups for arm in pair), *attempts["arm"].unique().sort()]
        place = pl.col("arm").replace_strict({arm: i for i, arm in enumerate(dict.fromkeys(names))})
        return cls(attempts.sort(place, maintain_order=True), tasks.by_arm(attempts).sort(place), matchups)


def only_attempts(evidence: Evidence) -> Evidence:
    """The evidence without its reviews, unless it has nothing else."""
    ids = evidence.runs.filter(run_kind="task")["run_id"]
    return only_runs(evidence, ids) if len(ids) else evidence


def section(evidence: Evidence) -> Section | None:
    return together(Arms.of(evidence), alone=(evidence.runs["run_kind"] == "task").all())


def together(arms: Arms | None, alone: bool) -> Section | None:
    """Every part in one section, for the main report. Beside reviews, all but the verdict is folded."""
    if not arms:
        return None
    first = answer(arms)
    blocks = list(first.blocks)
    if not alone:
        blocks = [block for block in blocks if block != Paragraph(_lead(arms.summary))]
        kept = [block for block in blocks if isinstance(block, Verdict | Note)]
        blocks = [
            *kept,
            Details(
                "Success, cost and time by arm", [b for b in blocks if not isinstance(b, Verdict | Note)]
            ),
        ]
    for part in filter(None, [reliability(arms), each_task(arms), readiness(arms)]):
        body = [*([Paragraph(part.lead)] if part.lead else []), *part.blocks]
        blocks += [Heading(part.title), *body] if alone else [Details(part.title, body)]
    return Section("tasks", "Tasks", blocks, first.lead if alone else _lead(arms.summary))


def answer(arms: Arms | None) -> Section:
    """The paired verdict, success by arm, and what was spent."""
    if not arms:
        lead = "There is nothing to show: give the results of daydream tasks, or a Harbor job, as the source."
        return Section("tasks", "The answer", [], lead)
    blocks: list[Block] = []
    for baseline, candidate in arms.matchups[:_MOST_MATCHUPS]:
        found = tasks.paired_verdict(arms.attempts, baseline, candidate)
        chart = effects.chart(found, effects.reach([found]))
        blocks.append(effects.verdict(found, f"{candidate} against {baseline}", chart))
        blocks += [*_unlike(arms, baseline, candidate), _tiles(arms, baseline, candidate)]
    if blocks:
        blocks.insert(1, Paragraph(effects.LEGEND, quiet=True))
    if left_out := arms.matchups[_MOST_MATCHUPS:]:
        blocks.append(
            Note(f"No verdict is shown for {listed([arm for _, arm in left_out])}; select fewer arms.")
        )
    if arms.summary["scored"].sum():
        blocks.append(_success_chart(arms))
    blocks += [_arm_table(arms), *_doubts(arms)]
    if isinstance(blocks[0], Verdict):
        return Section("tasks", "The answer", [Paragraph(_lead(arms.summary)), *blocks], blocks[0].gist)
    return Section("tasks", "The answer", blocks, _lead(arms.summary))


def _lead(summary: pl.DataFrame) -> str:
    said = [
        f"{arm['arm']} passed {arm['passed']:,} of {counted(arm['scored'], 'attempt')} "
        f"({formatted(arm['success'], 'percent')})"
        for arm in summary.filter(pl.col("scored") > 0).iter_rows(named=True)
    ]
    unscored = int(summary["unscored"].sum())
    if not said:
        return f"None of the {counted(unscored, 'attempt')} has a score, which is not a score of 0."
    more = f"; {unscored:,} more could not be scored" if unscored else ""
    return f"Arm {listed(said, most=4)}{more}."


def _success_chart(arms: Arms) -> Figure:
    detail = pl.format("{} of {} attempts at {} tasks", "passed", "scored", "tasks")
    rows = arms.summary.filter(pl.col("scored") > 0).select(
        label="arm", value="success", low="success_low", high="success_high", detail=detail
    )
    caption = "95% intervals, with the task as the unit."
    if arms.matchups:
        caption += " They can overlap when the verdict is clear, because it compares the arms task by task."
    chart = figures.intervals(rows, "Success by arm", style="percent", caption=caption)
    chart.spec["layout"]["xaxis"] |= {"range": [-0.015, 1.015]}
    scored = arms.attempts.drop_nulls("success")
    return replace(chart, opens=[Rows(scored.filter(arm=arm)) for arm in rows["label"]])


def _unlike(arms: Arms, baseline: str, candidate: str) -> list[Block]:
    notes: list[Block] = []
    in_harbor = arms.attempts.filter(pl.col("arm").is_in([baseline, candidate]))["agent_options"].count() > 0
    for row in tasks.differences(arms.attempts, baseline, candidate).iter_rows(named=True):
        name = _SETTINGS.get(row["setting"], row["setting"].replace("_", " "))
        values = f"{listed(row['baseline'], 3)} in {baseline}, {listed(row['candidate'], 3)} in {candidate}"
        fact = f"the arms differ in {name} on {counted(row['tasks'], 'task')} ({values})"
        if row["declared"]:
            notes.append(Paragraph(f"As declared, {fact}.", quiet=True))
        # A Harbor job cannot declare anything. Its model is chosen on purpose, and the verdict names it.
        elif not (in_harbor and row["setting"] == "model"):
            notes.append(Note(f"Undeclared difference: {fact}, so the verdict covers that too.", "warning"))
    return notes


def _tiles(arms: Arms, baseline: str, candidate: str) -> Tiles:
    won, lost, tied = tasks.won_and_lost(arms.attempts, baseline, candidate)
    both = arms.attempts.filter(pl.col("arm").is_in([baseline, candidate]))
    before, after = (pl.col("reward").filter(pl.col("arm") == arm).mean() for arm in (baseline, candidate))
    decided = Rows(both.filter((after - before).round(9).over("case_id") != 0))
    tiles = [Tile("Tasks won and lost", f"{won:,} to {lost:,}", f"{tied:,} tied", opens=decided)]
    amounts = {
        "Cost": pl.col("cost_usd"),
        "Token": pl.col("input_tokens") + pl.col("output_tokens"),
        "Time": pl.col("duration_s"),
    }
    for label, amount in amounts.items():
        if found := tasks.ratio(arms.attempts, baseline, candidate, amount):
            detail = [span(found["low"], found["high"], "ratio"), counted(int(found["cases"]), "task")]
            known = Rows(both.filter(amount.is_not_null()).drop_nulls("success"))
            value = f"{found['value']:.2f}×"
            tiles.append(Tile(f"{label} ratio", value, ", ".join(filter(None, detail)), opens=known))
        else:
            tiles.append(Tile(f"{label} ratio", "unknown", "not recorded"))
    return Tiles(tiles)


def _arm_table(arms: Arms) -> Table:
    def share(part: str, whole: str) -> pl.Expr:
        return pl.when(pl.col(whole) > 0).then(pl.format("{} of {}", part, whole))

    summary = arms.summary.with_columns(
        pl.col("priced", "timed").replace(0, None),
        passes=share("passed", "scored"),
        claims=share("false_completions", "claims_checked"),
    )

    def behind(condition: pl.Expr) -> Rows:
        return Rows(arms.attempts.filter(condition), by=["arm"])

    success = pl.col("success")
    graded = (summary["reward"] != summary["success"]).any()
    columns = [
        Column("arm", "Arm"),
        Column("tasks", "Tasks", "count", opens=behind(success.is_not_null())),
        Column(
            "success",
            "Success",
            "percent",
            interval=("success_low", "success_high"),
            note="passes",
            opens=behind(success >= 1),
        ),
        *([Column("reward", "Mean reward", "ratio", count="scored")] if graded else []),
        Column(
            "false_completion",
            "False completions",
            "percent",
            note="claims",
            missing="unknown",
            opens=behind(pl.col("false_completion") > 0),
        ),
        Column("timed_out", "Timed out", "count", opens=behind(pl.col("timed_out"))),
        Column("unscored", "Unscored", "count", opens=behind(success.is_null())),
        Column("cost_usd", "Mean cost", "usd", count="priced", missing="unknown"),
        Column("duration_s", "Mean time", "seconds", count="timed", missing="unknown"),
    ]
    caption = (
        "A false completion is an attempt that claimed a pass and failed its tests. Time is the agent's own."
    )
    return Table(summary, columns, caption=caption)


def _doubts(arms: Arms) -> list[Block]:
    """What a reader should know before trusting the rates."""
    attempts = arms.attempts
    blocks: list[Block] = [
        Note(f"{counted(count, 'attempt')}: {text}", "warning")
        for text, count in attempts["limitation"].drop_nulls().value_counts(sort=True).rows()
    ]
    if rerun := tasks.rerun_arms(attempts):
        blocks.append(Note(tasks.POOLED.format(arms=listed(rerun)), "warning"))
    if touched := attempts["restored_files"].count():
        fact = f"{counted(touched, 'attempt')} changed or planted hidden or protected files"
        blocks.append(Note(f"{fact}; these were put back before verifying."))
    unscored = attempts.filter(pl.col("success").is_null())
    if unscored.height:
        reasons = unscored.group_by("error").agg(tasks=pl.col("case_id").n_unique(), attempts=pl.len())
        behind = Rows(unscored, by=["error"])
        columns = [
            Column("error", "Reason", "prose", missing="No reason was recorded."),
            Column("attempts", "Attempts", "count", opens=behind),
            Column("tasks", "At tasks", "count", opens=behind),
        ]
        table = Table(reasons.sort("attempts", "error", descending=True), columns, limit=30)
        blocks.append(Details(f"Why {counted(unscored.height, 'attempt')} went unscored", [table]))
    return blocks


def reliability(arms: Arms | None) -> Section | None:
    """What repeated attempts show: pass@k, all-of-k and flaky tasks."""
    return task_detail.reliability(arms.attempts) if arms else None


def each_task(arms: Arms | None) -> Section | None:
    """The grid of attempts, and success by language and difficulty."""
    return task_detail.each_task(arms.attempts, next(iter(arms.matchups), None)) if arms else None


def readiness(arms: Arms | None) -> Section | None:
    """The gates of each comparison, at the thresholds that the manifest set."""
    if not arms or not arms.matchups:
        return None
    thresholds = task_readiness.recorded_thresholds(arms.attempts)
    blocks: list[Block] = []
    said = []
    for baseline, candidate in arms.matchups[:_MOST_MATCHUPS]:
        gates = task_readiness.gates(arms.attempts, baseline, candidate, thresholds)
        applied = gates.drop_nulls("passed")
        said.append(f"{candidate} clears {applied['passed'].sum()} of {counted(applied.height, 'gate')}")
        blocks.append(_gate_table(gates, f"{candidate} against {baseline}"))
    method = (
        "A gate compares an estimate with a threshold and knows nothing of chance; the verdict does. An "
        "unknown value fails. A manifest can set its own thresholds."
    )
    whose = (
        "the manifest's thresholds" if thresholds else "OmniBench's thresholds, meant for 100 tasks or more"
    )
    return Section("gates", "Gates", [*blocks, Paragraph(method, quiet=True)], f"At {whose}, {listed(said)}.")


def _gate_table(gates: pl.DataFrame, title: str) -> Table:
    rows = []
    for gate in gates.filter(pl.col("result") != "not measured").iter_rows(named=True):
        style = _GATE_STYLES.get(gate["gate"], "percent")
        test = {">=": "at least", "<=": "at most", "<": "under"}[gate["test"]]
        needs = None if gate["threshold"] is None else f"{test} {formatted(gate['threshold'], style)}"
        tone = {True: "good", False: "bad", None: "neutral"}[gate["passed"]]
        rows.append(
            gate | {"shown": formatted(gate["value"], style, "unknown"), "needs": needs, "tone": tone}
        )
    columns = [
        Column("label", "Gate"),
        Column("shown", "Value"),
        Column("needs", "Needs", missing="–"),
        Column("count", "Based on", "count"),
        Column("result", "Result", tone="tone"),
    ]
    idle = [label.lower() for label in gates.filter(result="not measured")["label"]]
    return Table(pl.DataFrame(rows), columns, title, f"Not measured: {listed(idle)}." if idle else None)
