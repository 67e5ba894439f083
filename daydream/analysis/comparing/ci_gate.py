"""Whether a comparison should stop a pull request."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from daydream.analysis.comparing.amounts import change, chosen_size
from daydream.analysis.comparing.verdicts import CONFOUNDED, HIGHER, LOWER, TOO_FEW, WORSE, Result
from daydream.errors import unknown_name
from daydream.support.wording import counted, listed

PASSED, FAILED, UNDECIDED = 0, 3, 4
_SLACK = 1e-9  # a loss that equals its margin does not exceed it, whatever the rounding of floats


@dataclass(frozen=True)
class CiDecision:
    status: int
    reasons: list[str]

    @property
    def sentence(self) -> str:
        word = {PASSED: "passed", FAILED: "failed", UNDECIDED: "undecided"}[self.status]
        return f"Gate {word}: {'; '.join(self.reasons)}."


def _gates(result: Result, margins: Mapping[str, float], named: Collection[str]) -> bool:
    metric = result.effect.metric
    if metric.higher_is_better is None:
        return metric.name in margins
    if metric.name == "recall" and not metric.decides:  # on incomplete gold, net recall gates in its place
        return metric.name in margins or metric.name in named
    return not result.effect.rule_based or metric.name in named


def gate(
    results: Sequence[Result], margins: Mapping[str, float], named: Collection[str], problems: int = 0
) -> CiDecision:
    """Apply the margins. A rule-based estimate counts only when it is among the ``named`` metrics.

    A metric with no good direction counts only when it has a margin, which then holds both ways.
    Nothing is decided while there are ``problems`` in the sources that could change the verdicts.
    """
    names = [result.effect.metric.name for result in results]
    for name in margins:
        if name not in names:
            raise unknown_name("compared metric", name, names)
    if problems:
        reason = f"cannot tell, as {counted(problems, 'problem')} in the sources could change the verdict"
        return CiDecision(UNDECIDED, [reason, "mend that, or add --despite-problems"])
    failures, doubts = [], []
    gating = [result for result in results if _gates(result, margins, named)]
    for result in gating:
        metric = result.effect.metric
        margin = margins.get(metric.name)
        limit = f"the margin of {chosen_size(margin or 0, metric)}"
        if result.verdict in (WORSE, HIGHER, LOWER) and result.loss > (margin + _SLACK if margin else 0):
            beyond = f", beyond {limit}" if margin else ""
            size = change(result.loss, metric, sign=False)
            failures.append(f"{metric.name} is {result.verdict} by {size}{beyond}")
        elif result.verdict == TOO_FEW:
            doubts.append(f"{metric.name} has too little data")
        elif result.verdict == CONFOUNDED:
            doubts.append(f"{metric.name} is confounded with another change")
        elif margin is not None and result.largest_loss > margin + _SLACK:
            loss = change(result.largest_loss, metric, sign=False)
            how = "differ" if metric.higher_is_better is None else "be worse"
            doubts.append(f"{metric.name} could {how} by {loss}, beyond {limit}")
    if failures or doubts:
        return CiDecision(FAILED, failures) if failures else CiDecision(UNDECIDED, doubts)
    reasons = ["no metric is shown to be worse by more than its margin"] if gating else ["nothing was gated"]
    if gating and not any(result.effect.metric.decides for result in gating):
        gated = ["cost" if r.effect.metric.family == "cost" else r.effect.metric.name for r in gating]
        what = listed(list(dict.fromkeys(gated)), 4)
        reasons[0] = f"it passed on {what} alone, and quality was not measured"
    elif not gating:
        reasons[0] += ", and quality was not measured"
    if any(result.effect.rule_based and result not in gating for result in results):
        reasons.append("rule-based estimates gate only when named with --metric")
    return CiDecision(PASSED, reasons)
