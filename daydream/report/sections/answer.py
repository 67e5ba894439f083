"""The answer: what each change did, what shifted without one, and who leads against gold."""

from itertools import accumulate

import polars as pl

from daydream.analysis.comparing.verdicts import TOO_FEW
from daydream.analysis.doubts import leaderboard_doubts, warning
from daydream.analysis.gold.breakdowns import ranking_sentences
from daydream.analysis.history.change_verdicts import LIMIT, Change, baseline_runs
from daydream.analysis.history.shifts import level_shifts
from daydream.analysis.stats.intervals import pooled
from daydream.evidence.vocabulary import OFFLINE
from daydream.report import figures, markers
from daydream.report.document import Block, Details, Note, Paragraph, Section, Verdict
from daydream.report.sections import effects, known_bugs, outcomes, standing
from daydream.report.sections.accuracy import f1_chart, offline_board
from daydream.report.study import Study
from daydream.support.wording import counted, day, formatted, sentence_case, span

_IN_VIEW = 5
_CLEAR = ("better", "worse", "mixed")
_NO_CHANGE = (
    "No change of prompt, model or release is recorded in this period, so there is none to give a verdict "
    "on. Where the runs do not record them, --changes can date them."
)


def question(study: Study) -> str:
    """The question that this evidence can answer, as the report's title."""
    runs = study.evidence.runs
    kinds = set(runs["run_kind"])
    if kinds == {"task"}:
        return "How did the agents do?"
    if study.has_markers:
        return "Did the reviews get better?"
    several = study.board is not None and study.board.height > 1
    return "Which reviewer does best?" if several else "How good are the reviews?"


def section(study: Study) -> Section | None:
    found = study.changes
    # A change with too few cases takes little room, and must not push a real verdict out of view.
    room = accumulate(0.5 if change.comparison.verdict == TOO_FEW else 1 for change in found)
    in_view = sum(taken <= _IN_VIEW for taken in room)
    # The newest change with a clear verdict leads. The others follow it, the newest first.
    clear = [change for change in found[:in_view] if change.comparison.verdict in _CLEAR][:1]
    found = [*clear, *(change for change in found if not clear or change is not clear[0])]
    verdicts = _verdicts(study, found, in_view)
    blocks: list[Block] = [*verdicts[:in_view]]
    if any(verdict.chart for verdict in verdicts):
        blocks.append(Paragraph(effects.LEGEND, quiet=True))
    if earlier := verdicts[in_view:]:
        folded: list[Block] = [*earlier]
        if len(found) == LIMIT:
            limit = f"Only the newest {LIMIT} changes are judged; --to reaches older ones."
            folded.append(Paragraph(limit, quiet=True))
        blocks.append(Details(counted(len(earlier), "earlier change"), folded))
    blocks += _unpaid(study)
    others: list[Block] = [*_leader(study)]
    # A change's verdict already covers what developers did, unless there are reviewers to compare.
    if not found or study.evidence.runs.filter(run_kind="review")["reviewer"].n_unique() > 1:
        others += outcomes.answer(study.evidence)
    blocks += [*others, *_shifts(study)]
    if not found and not others:
        blocks += _levels(study)
    elif not found and (study.evidence.runs["run_kind"] == "review").any():
        blocks.append(Paragraph(_NO_CHANGE))
    lead = verdicts[0].gist if verdicts else _gist(study, others)
    return Section("answer", "The answer", blocks, lead) if blocks else None


def _gist(study: Study, others: list[Block]) -> str | None:
    """The first sentences when there is no change to judge."""
    board = _board(study)
    rivals = [block.gist for block in others if isinstance(block, Verdict) and block.gist]
    return rivals[0] if rivals and board is None else standing.gist(study, board)


def _verdicts(study: Study, found: list[Change], in_view: int) -> list[Verdict]:
    limit = effects.reach([change.comparison for change in found[:in_view]])
    several = len({change.reviewer for change in found}) > 1
    verdicts = []
    for index, change in enumerate(found):
        note = markers.note(study.evidence.runs, change.label, change.value)
        about = [day(change.at), change.reviewer if several else None, change.title, note]
        chart = effects.chart(change.comparison, limit) if index < in_view else None
        verdicts.append(effects.verdict(change.comparison, " · ".join(filter(None, about)), chart))
    return verdicts


def _unpaid(study: Study) -> list[Block]:
    """Say when the baseline is thin because a paid judge never saw it."""
    if study.assessor in (None, OFFLINE):
        return []
    earlier = baseline_runs(study.history.runs, study.since).to_frame()
    unseen = earlier.join(study.history.scores.filter(judge=study.assessor), on="run_id", how="anti").height
    text = (
        f"{unseen:,} of the {counted(earlier.height, 'run')} that serve as a baseline before the period "
        f"have no score from {study.assessor}, and were not sent to it. An earlier --from has them judged."
    )
    return [Note(text, "warning")] if unseen else []


def _shifts(study: Study) -> list[Verdict]:
    shifts = level_shifts(study.history, study.since, study.judge)
    days = shifts.group_by("reviewer", pl.col("at").dt.date(), maintain_order=True).agg("sentence")
    return [
        Verdict(
            "Unexplained shift",
            f"Something changed around {day(at)} that no marker explains.",
            sentences,
            "warning",
            " · ".join(filter(None, [day(at), reviewer])),
        )
        for reviewer, at, sentences in days.head(_IN_VIEW).rows()
    ]


def _board(study: Study) -> pl.DataFrame | None:
    board = study.board
    if board is not None and board["f1"].count() < 2 and (wider := offline_board(study)) is not None:
        return wider
    return board


def _leader(study: Study) -> list[Verdict]:
    board = _board(study)
    if board is None:
        return []
    has_f1 = board["f1"].count() > 0
    if not (sentences := ranking_sentences(board) if has_f1 else known_bugs.ranking_sentences(board)):
        return []
    chart = f1_chart(board) if has_f1 else known_bugs.chart(board)
    context = f"{counted(board.height, 'reviewer')} on cases with known defects"
    found = leaderboard_doubts(study.evidence)
    doubt = warning(found) if found else None
    return [Verdict("Against gold", sentences[0], sentences[1:], "neutral", context, chart, doubt=doubt)]


def _levels(study: Study) -> list[Verdict]:
    """With no change to judge, where the reviews stand."""
    cases = study.evidence.runs.select("run_id", "case_id")
    values = [lane.values.select("run_id", "value", label=pl.lit(lane.label)) for lane in study.lanes]
    if not values:
        return []
    scores = pl.concat(values).join(cases, on="run_id").with_columns(one=1)
    means = pooled(scores, ["label"], "value", "one", share=False).sort(
        "value", "label", descending=[True, False]
    )
    means = means.with_columns(pl.col("low", "high").clip(0, 10), detail=pl.format("cases: {}", "cases"))
    ends = [means.row(index, named=True) for index in dict.fromkeys([0, means.height - 1])]
    source = "rule-based estimates" if study.assessor == OFFLINE else f"the judge {study.assessor}"
    ranks = ["highest", "lowest"] if len(ends) == 2 else [formatted(ends[0]["value"], "score")]
    extremes = " and ".join(
        f"{rank} on {row['label'].lower()}" for rank, row in zip(ranks, ends, strict=True)
    )
    figures_said = "; ".join(
        f"{row['label'].lower()} averages {formatted(row['value'], 'score')} out of 10 ("
        + ", ".join(filter(None, [span(row["low"], row["high"], "score"), counted(row["cases"], "case")]))
        + ")"
        for row in ends
    )
    chart = figures.intervals(means, "Mean scores, with 95% intervals", style="score", row_height=22)
    chart.spec["layout"]["xaxis"]["range"] = [-0.2, 10.2]
    sentences = [
        f"{sentence_case(figures_said)}.",
        _NO_CHANGE,
    ]
    return [
        Verdict("No change to judge", f"By {source}, the reviews score {extremes}.", sentences, chart=chart)
    ]
