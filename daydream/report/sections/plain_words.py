"""A comparison for someone with no statistics: the verdict, its cost, how sure it is, and what to do next."""

from daydream.analysis.comparing import phrases
from daydream.analysis.comparing.amounts import amount, change
from daydream.analysis.comparing.comparison import Comparison
from daydream.analysis.comparing.overall import overall
from daydream.analysis.comparing.verdicts import CONFOUNDED, Result
from daydream.analysis.history.eras import LABELS
from daydream.analysis.metrics import VOLUME
from daydream.analysis.stats.intervals import MIN_CASES
from daydream.support.wording import counted, listed, sentence_case

_EVIDENCE = {
    "gold": "the known defects found in",
    "outcomes": "what developers did on",
    "person": "people's own ratings of",
    "model": "a model's scores of",
}
_UNKNOWN = ("confounded", "too_few", "not_measured")
_REPLAY = "run both on the same pull requests with `daydream replay`"


def gist(comparison: Comparison) -> str:
    """Three short sentences, a line each."""
    verdict = _verdict(comparison) + _price(comparison)
    if comparison.doubts:
        return in_doubt(f"{sentence_case(verdict)}.", len(comparison.doubts))
    return "\n".join(
        f"{sentence_case(text)}." for text in (verdict, _sureness(comparison), _next(comparison))
    )


def in_doubt(answer: str, problems: int) -> str:
    """The answer's first sentence, without the assurance and the advice that would follow it."""
    return (
        f"{answer.splitlines()[0]}\nDo not rely on that yet: {counted(problems, 'problem')} in the sources "
        "could change it.\nMend what `daydream check` lists, and make the report again."
    )


def _is_change(comparison: Comparison) -> bool:
    return comparison.by in LABELS


def _verdict(comparison: Comparison) -> str:
    subject, before = comparison.setting.subject, comparison.setting.mentions[0]
    if comparison.verdict in _UNKNOWN:
        return f"it is not yet known whether {subject} is better"
    if comparison.verdict == "inconclusive":
        return f"{subject} is not clearly better or worse than {before}"
    if comparison.verdict == "mixed":
        return f"{subject} is better than {before} in some ways and worse in others"
    if _is_change(comparison) and comparison.setting.case != "task":
        return f"{subject} made the reviews {comparison.verdict}"
    return f"{subject} does {comparison.verdict} than {before}"


def _money(comparison: Comparison) -> Result | None:
    costs = (result for result in comparison.results if result.effect.metric.name == "cost_usd")
    return next((cost for cost in costs if cost.effect.estimate and cost.verdict != CONFOUNDED), None)


def _price(comparison: Comparison) -> str:
    if (cost := _money(comparison)) is None and comparison.setting.metrics_named:
        return ""
    if cost is None:
        unknown = comparison.verdict in _UNKNOWN
        return ", or what it costs" if unknown else "; its effect on cost is not known"
    if not cost.moved:
        return ", with no clear change in cost"
    size = phrases.relative(cost) or change(cost.difference, cost.effect.metric, sign=False)
    return f", and it costs {size} {'more' if (cost.difference or 0) > 0 else 'less'}"


def _sureness(comparison: Comparison) -> str:
    grounds, setting = overall(comparison.results).grounds, comparison.setting
    if not grounds:
        return "nothing recorded here measures quality"
    effect = grounds[0].effect
    if comparison.verdict == "too_few":
        return f"too few {setting.case}s have a result on both sides"
    if effect.too_young:
        return f"too few of its {setting.case}s have settled to compare with the older ones"
    if comparison.verdict == "confounded":
        return f"{listed([phrases.rival(label) for label in effect.confounders])} changed at the same time"
    evidence = "the hidden tests of" if setting.case == "task" else _EVIDENCE.get(effect.metric.basis, "")
    cases = counted(effect.candidate.cases, setting.case)
    others = f"{effect.baseline.cases:,}"
    both = f"with it and {others} without" if _is_change(comparison) else f"against {others}"
    cases = f"the same {cases}" if effect.design == "paired" else f"{cases} {both}"
    if _is_fragile(comparison):
        return f"that rests on {evidence} {cases}, and is in doubt: see the warning below"
    if comparison.verdict == "inconclusive":
        return f"going by {evidence} {cases}, the difference could be chance"
    return f"going by {evidence} {cases}, that is unlikely to be chance"


def _next(comparison: Comparison) -> str:
    setting, cost = comparison.setting, _money(comparison)
    before, after = setting.mentions
    is_controlled = comparison.design in ("paired", "concurrent")
    if comparison.verdict not in _UNKNOWN and _is_fragile(comparison):
        return "rule that out before you act on it"
    match comparison.verdict:
        case "better":
            step = "keep it" if _is_change(comparison) else f"prefer {after}"
            step += " if the gain is worth the price" if cost and cost.verdict == "worse" else ""
            return step if is_controlled else f"{step}; to be surer, {_REPLAY}"
        case "worse":
            step = f"go back to {before}" if _is_change(comparison) else f"prefer {before}"
            return step if is_controlled else f"{step}, or to be surer, {_REPLAY}"
        case "mixed":
            return "weigh the gain against the loss below before you choose"
        case "not_measured":
            return f"to find out, {_REPLAY}"
        case "confounded" if overall(comparison.results).grounds[0].effect.too_young:
            return f"look again when more {setting.case}s have closed"
        case "too_few":
            return f"look again when each side has at least {counted(MIN_CASES, setting.case)} with a result"
        case "inconclusive" if is_controlled:
            return f"to tell them apart, run both on more {setting.case}s"
    return f"to find out, {_REPLAY}"


def _is_fragile(comparison: Comparison) -> bool:
    return any(result.fragile for result in overall(comparison.results).grounds)


def _warnings(comparison: Comparison) -> list[str]:
    doubts = ["runs without a score could change this verdict"] if _is_fragile(comparison) else []
    return [f"Warning: {doubt}." for doubt in (*doubts, *comparison.setting.caveats)]


def figures(comparison: Comparison) -> list[str]:
    """What stays in view under a verdict's headline. Empty where the full sentences are as short."""
    grounds = overall(comparison.results).grounds
    if comparison.verdict not in ("better", "worse", "mixed", "inconclusive"):
        return []
    shown = {result.verdict: result for result in reversed(grounds)}
    said = [_levels(result, comparison) for result in reversed(shown.values())]
    for result in comparison.results:
        if result.effect.metric.name == VOLUME and result.effect.estimate:
            said.append(
                _averages(result, comparison) + ("." if result.moved else ", which is no clear change.")
            )
    if cost := _money(comparison):
        said.append(_cost(cost, comparison))
    # An uneven split may well have been planned, so it is told without putting the verdict in doubt.
    if split := comparison.setting.split_warning:
        said.append(phrases.sentence(split))
    return [*said, *_warnings(comparison)]


def _averages(result: Result, comparison: Comparison) -> str:
    effect = result.effect
    first, second = (amount(side.value, effect.metric) for side in (effect.baseline, effect.candidate))
    before, after = comparison.setting.mentions
    label = sentence_case(effect.metric.label.removeprefix("the "))
    return f"{label}: {first} with {before}, {second} with {after}"


def _levels(result: Result, comparison: Comparison) -> str:
    metric = result.effect.metric
    low, high = change(result.low, metric, unit=False), change(result.high, metric)
    allowing = "Like for like, the" if result.effect.adjusted_for else "The"
    return f"{_averages(result, comparison)}. {allowing} true change is likely between {low} and {high}."


def _cost(cost: Result, comparison: Comparison) -> str:
    """The plain averages stand in the report's tables, so where the verdict departs from them it says why."""
    averages, level = _averages(cost, comparison), cost.effect.baseline.value
    if not cost.moved:
        return f"{averages}, which is no clear change{' like for like' if cost.effect.adjusted_for else ''}."
    share = phrases.relative(cost)
    if (
        not share
        or not level
        or abs((cost.effect.raw_difference or 0) - (cost.difference or 0)) < level / 100
    ):
        return f"{averages}."
    cause = f", allowing for {phrases.gap_cause(cost)}" if cost.effect.gap else ""
    return (
        f"{averages}. Like for like it {'rose' if (cost.difference or 0) > 0 else 'fell'} by {share}{cause}."
    )
