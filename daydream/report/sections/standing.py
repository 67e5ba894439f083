"""The report's first sentences when there is no change to judge: where the reviews stand, and what to do."""

import polars as pl

from daydream.analysis.behaviour import outcomes
from daydream.analysis.doubts import leaderboard_doubts
from daydream.analysis.gold.breakdowns import contenders
from daydream.analysis.stats.intervals import MIN_CASES
from daydream.evidence.vocabulary import OFFLINE
from daydream.report.sections.plain_words import in_doubt
from daydream.report.study import Study
from daydream.support.wording import counted, formatted, listed, span

_IMPROVE = "To see what to change next, make this report with `--notebook improve`."


def gist(study: Study, board: pl.DataFrame | None) -> str | None:
    """From the strongest evidence that there is: known defects, then what developers did, then scores."""
    if board is not None and (board["f1"].count() or board["net_recall"].count()):
        ranked = board.drop_nulls("f1" if board["f1"].count() else "net_recall")
        answer, found = _against_gold(study, ranked), leaderboard_doubts(study.evidence)
        return in_doubt(answer, len(found)) if found else answer
    findings = outcomes.findings_with_runs(study.evidence)
    if findings.height and (rates := outcomes.rates(findings).row(0, named=True))["settled"]:
        return (
            f"Developers acted on {formatted(rates['value'], 'percent')} of the comments"
            f"{_price(study.evidence.runs.filter(run_kind='review'))}.\nGoing by "
            f"{counted(rates['settled'], 'comment')}, the true share is likely "
            f"{span(rates['low'], rates['high'], 'percent')}.\n{_IMPROVE}"
        )
    if not study.lanes:
        return None
    source = "rules that measure wording" if study.assessor == OFFLINE else "a judge's opinion"
    return (
        f"Nothing here shows whether the reviews catch real defects{_price(study.evidence.runs)}.\n"
        f"The scores below are only {source}.\n"
        "To find out, run the reviewer on known defects with `daydream replay`."
    )


def _price(runs: pl.DataFrame) -> str:
    cost = runs["cost_usd"].mean()
    return "; their cost is not recorded" if cost is None else f"; a review costs {formatted(cost, 'usd')}"


def _against_gold(study: Study, board: pl.DataFrame) -> str:
    ranked = board if board.height == 1 else contenders(board)
    if not ranked.height:
        return (
            "It is not yet known which reviewer does best.\n"
            f"It takes two that met the same {MIN_CASES} cases, and these share fewer.\n"
            "To find out, run them on more of the same cases."
        )
    first = ranked.row(0, named=True)
    found = f"found {first['tp']:,} of {counted(first['tp'] + first['fn'], 'known defect')}"
    own = study.ground.runs.filter(reviewer=first["reviewer"]) if study.ground else study.evidence.runs
    cost = study.evidence.runs.join(own, on="run_id", how="semi")["cost_usd"].mean()
    price = "its cost is not recorded" if cost is None else f"a review costs {formatted(cost, 'usd')}"
    if first["f1"] is None:  # The gold lists only some defects, so other findings are not counted.
        found += f" with {formatted(first['findings_per_run'])} findings a review; {price}"
    else:
        found += f" and raised {counted(first['fp'], 'other finding')}; {price}"
    cases = counted(first["cases"], "case")
    if board.height == 1:
        limits = span(first["recall_low"], first["recall_high"], "percent") or "not known"
        sure = f"Going by {cases}, the share that it finds is likely {limits}."
        return f"{first['reviewer']} {found}.\n{sure}\n{_IMPROVE}"
    cases = counted(first["shared_cases"], "case")
    if ranked["cases"].n_unique() > 1:
        cases = f"the {cases} that it shares with the others, who met different ones"
    if tied := [name for name in first["tied_with"] if name in ranked["reviewer"]]:
        sure = f"On {cases}, its lead over {listed(tied, 3)} could be chance."
    elif first["rank_low"] == 1:
        sure = f"On {cases}, that lead is unlikely to be chance."
    else:
        sure = f"On {cases}, it is not clear that this lead is real."
    return f"{first['reviewer']} does best: it {found}.\n{sure}\n{_IMPROVE}"
