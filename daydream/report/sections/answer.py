"""The answer: what each change did, what shifted without one, and who leads against gold."""

from itertools import accumulate

import polars as pl

from daydream.analysis.comparing.verdicts import TOO_FEW
from daydream.analysis.gold.breakdowns import ranking_sentences
from daydream.analysis.history.change_verdicts import LIMIT, Change, baseline_runs
from daydream.analysis.history.shifts import level_shifts
from daydream.analysis.stats.intervals import pooled
from daydream.evidence.vocabulary import OFFLINE
from daydream.report import figures
from daydream.report.document import Block, Details, Note, Paragraph, Section, Verdict
from daydream.report.sections import effects, markers, outcomes
from daydream.report.sections.accuracy import f1_chart, offline_board
from daydream.report.study import Study
from daydream.support.wording import counted, day, formatted, listed, sentence_case, span

_IN_VIEW = 5
_NO_CHANGE = (
    "No change of prompt, model or release is recorded in this period, so there is none to give a verdict "
    "on. Where the runs do not record them, --changes can date them."
)
_OUTCOMES = {
    # verdict: what to say of one change, and of several
    "better": ("helped", "helped"),
    "worse": ("did harm", "did harm"),
    "mixed": ("helped in some ways and did harm in others",) * 2,
    "confounded": ("cannot be separated from another change", "cannot be separated from other changes"),
    "inconclusive": ("shows no clear effect so far", "show no clear effect so far"),
    "too_few": ("has too few cases to judge", "have too few cases to judge"),
    "not_measured": ("has no measure of quality", "have no measure of quality"),
}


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
    verdicts = _verdicts(study, found, in_view)
    blocks: list[Block] = [*verdicts[:in_view]]
    if any(verdict.chart for verdict in verdicts):
        blocks.append(Paragraph(effects.LEGEND, quiet=True))
    if earlier := verdicts[in_view:]:
        more = [
            Paragraph(f"Only the newest {LIMIT} changes are judged; --to reaches older ones.", quiet=True)
        ]
        blocks.append(
            Details(counted(len(earlier), "earlier change"), earlier + more * (len(found) == LIMIT))
        )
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
    return Section("answer", "The answer", blocks, _overview(found)) if blocks else None


def _overview(found: list[Change]) -> str | None:
    if len(found) < 2:
        return None
    said = []
    for verdict, phrases in _OUTCOMES.items():
        own = [change.comparison for change in found if change.comparison.verdict == verdict]
        subjects = list(dict.fromkeys(comparison.setting.subject for comparison in own))
        if not subjects:
            continue
        said.append(f"{sentence_case(listed(subjects, 3))} {phrases[len(subjects) > 1]}.")
    return " ".join(said)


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


def _leader(study: Study) -> list[Verdict]:
    board = study.board
    if board is not None and board["f1"].count() < 2 and (wider := offline_board(study)) is not None:
        board = wider
    if board is None or not (sentences := ranking_sentences(board)):
        return []
    context = f"{counted(board.height, 'reviewer')} on cases with known defects"
    return [Verdict("Against gold", sentences[0], sentences[1:], "neutral", context, f1_chart(board))]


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
