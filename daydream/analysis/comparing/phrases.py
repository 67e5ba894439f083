"""The clauses that verdicts are told in. They need no statistics to understand."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from daydream.analysis.comparing import caveats
from daydream.analysis.comparing.amounts import change, interval
from daydream.analysis.comparing.effects import AGE, MOVEMENT, REPEATS, Effect
from daydream.analysis.comparing.verdicts import BETTER, INCONCLUSIVE, Result
from daydream.analysis.labels import noun, short
from daydream.analysis.stats.design import PERIOD, SETTINGS, SIZE
from daydream.analysis.stats.intervals import MIN_CASES
from daydream.evidence.vocabulary import OFFLINE
from daydream.support.wording import counted, listed, sentence_case

_FACTORS = {"tenant": "repository", SIZE: "change size"}
_MIXES = {
    "tenant": "a different mix of repositories",
    SIZE: "the size of the changes reviewed",
    REPEATS: "pull requests that were reviewed many times",
    PERIOD: "the periods in which each side ran",
    MOVEMENT: "drift over time or a different mix of authors",
}


@dataclass(frozen=True)
class Setting:
    """What is being compared, as the sentences need it."""

    by: str
    baseline: str | None
    candidate: str | None
    case: str = "case"
    """What one case is called: a pull request, a task or a case."""
    values: dict[str, tuple[str, str]] = field(default_factory=dict)
    """Each side's values of the labels that changed together with ``by``."""
    caveats: tuple[str, ...] = ()
    metrics_named: bool = False
    """Whether the user chose the metrics, so that there may be stronger ones."""
    split_warning: str | None = None
    without_outcomes: str | None = None
    """The name of the side whose findings have no outcomes, when the other's have."""

    @property
    def names(self) -> tuple[str, str]:
        names = short(self.by, self.baseline), short(self.by, self.candidate)
        return names if names[0] != names[1] else (str(self.baseline), str(self.candidate))

    @property
    def mentions(self) -> tuple[str, str]:
        """The names as they stand in a sentence."""
        before, after = (f"the {name}" if name in ("baseline", "candidate") else name for name in self.names)
        return before, after

    @property
    def subject(self) -> str:
        return "the candidate" if self.names[1] == "candidate" else f"{noun(self.by)} {self.names[1]}"

    def moved(self, label: str) -> str:
        values = self.values.get(label)
        return rival(label) + (f" ({values[0]} to {values[1]})" if values else "")


def sentence(*clauses: str) -> str:
    return sentence_case("; ".join(clauses)) + "."


def rival(label: str) -> str:
    """Something else that changed."""
    named = {SIZE: "the size of the work reviewed", AGE: "the time that findings have had to settle"}
    return named.get(label) or f"the {noun(label)}"


def cases(effect: Effect, setting: Setting) -> str:
    against = "" if effect.design == "paired" else f" against {effect.baseline.cases:,}"
    return counted(effect.candidate.cases, setting.case) + against


def figures(result: Result, setting: Setting, count: bool = True) -> str:
    metric = result.effect.metric
    limits = interval(result.low, result.high, metric)
    rests_on = f"; {cases(result.effect, setting)}" if count else ""
    return f"({change(result.difference, metric)}, likely {limits}{rests_on})"


def relative(result: Result) -> str | None:
    """A change in cost as a share of what it was."""
    baseline, difference = result.effect.baseline.value, result.difference or 0
    if not baseline or baseline < 0 or difference <= -baseline:
        return None
    share = abs(difference) / baseline
    return f"{share:,.{0 if share >= 0.01 else 1}%}"


def _deed(result: Result, setting: Setting) -> tuple[str, str]:
    """A verb, and what it did that to."""
    metric = result.effect.metric
    moved = "raised" if (result.difference or 0) > 0 else "lowered"
    if metric.family == "cost" or metric.higher_is_better is None:
        return moved, metric.label + (f" by {share}" if (share := relative(result)) else "")
    if not metric.decides:
        return moved, metric.label
    if setting.by not in ("prompt", "model", "release"):
        return f"did {result.verdict} than {setting.mentions[0]} on", metric.label
    quality = metric.gain if result.verdict == BETTER else metric.loss
    return ("made reviews", quality) if quality else (moved, metric.label)


def deeds(results: Sequence[Result], setting: Setting, with_figures: bool = True) -> str:
    """What the candidate did to these metrics, gains first. A count is given once for all that share it."""
    done: dict[tuple[str, str], list[str]] = {}
    counts = set()
    for result in sorted(results, key=lambda result: result.verdict != BETTER):
        verb, what = _deed(result, setting)
        count = cases(result.effect, setting)
        shown = f" {figures(result, setting, count not in counts)}" if with_figures else ""
        done.setdefault((result.verdict, verb), []).append(what + shown)
        counts.add(count)
    parts: dict[str, list[str]] = {}
    for (verdict, verb), things in done.items():
        parts.setdefault(verdict, []).append(f"{verb} {listed(things, most=len(things))}")
    link = ", but " if all(result.effect.metric.decides for result in results) else ", and "
    return link.join(" and ".join(part) for part in parts.values())


def source(effect: Effect) -> str:
    """A warning about what a figure rests on, to put before it."""
    if effect.rule_based:
        return "by rule-based estimates of wording, "
    return "with findings matched to gold by offline rules, " if effect.judge == OFFLINE else ""


def _scored(effect: Effect, setting: Setting) -> str:
    return listed(
        [
            f"{side.scored:,} of {side.scored + side.unscored + side.unjudged:,} scored for {name}"
            + (f" ({side.stale:,} against other gold)" if side.stale else "")
            for side, name in zip((effect.baseline, effect.candidate), setting.names, strict=True)
            if side.unscored or side.unjudged
        ]
    )


def shortage(effect: Effect, setting: Setting) -> str:
    """Why there is no verdict."""
    if effect.mostly_unscored:
        return f"most runs have no score ({_scored(effect, setting)})"
    if min(effect.baseline.cases, effect.candidate.cases) < MIN_CASES:
        return f"only {cases(effect, setting)}, and it takes at least {MIN_CASES} on each side"
    if effect.design == "paired":
        return f"fewer than {MIN_CASES} of the {cases(effect, setting)} bear on it"
    return f"too few of the {cases(effect, setting)} can be compared like with like"


def missing(result: Result, setting: Setting) -> list[str]:
    scored = _scored(result.effect, setting)
    young = caveats.young_outcomes(result.effect, setting.case)
    if not scored or result.effect.mostly_unscored:
        return young
    return [scored + (", and the unscored runs could change the verdict" if result.fragile else ""), *young]


def tangle(effect: Effect, setting: Setting) -> str:
    if effect.too_young:
        return f"too few {setting.case}s have settled to compare outcomes, and those are the quickest"
    others = listed([setting.moved(label) for label in effect.confounders])
    return f"{setting.subject} cannot be judged alone, because {others} changed with it"


def joint(result: Result, setting: Setting) -> str:
    effect, metric = result.effect, result.effect.metric
    what = "the difference so far in" if effect.too_young else "their joint effect on"
    return (
        f"{source(effect)}{what} {metric.label} is {change(result.difference, metric)} "
        f"(likely {interval(result.low, result.high, metric)}; {cases(effect, setting)})"
    )


def remedy(effect: Effect, setting: Setting) -> str:
    if effect.too_young:
        return f"wait until more of the newer {setting.case}s have closed"
    same = listed([noun(label) for label in effect.confounders if label not in ("tenant", SIZE, AGE, PERIOD)])
    held = f" with the same {same}" if same else ""
    return f"to separate them, benchmark {' and '.join(setting.names)} on the same cases{held}"


def not_ruled_out(result: Result) -> str:
    metric = result.effect.metric
    word = {True: "loss", False: "rise", None: "change"}[metric.higher_is_better]
    if result.largest_loss <= 0:
        return f"a {word} is unlikely"
    return f"a {word} of up to {change(result.largest_loss, metric, sign=False)} is not ruled out"


def more_cases(result: Result, setting: Setting) -> str:
    wanted = change(result.wanted, result.effect.metric, sign=False)
    if result.cases_needed is None:
        return (
            f"a change of {wanted} is within the allowance for drift, which more {setting.case}s hardly "
            "shrink, so to see one, run both sides at once with `daydream assign`"
        )
    if not result.cases_needed:
        return f"a change of {wanted} would probably have shown"
    needed = counted(int(float(f"{result.cases_needed:.2g}")), f"more {setting.case}")
    return f"to see a change of {wanted} takes about {needed} on each side"


def near_miss(result: Result) -> list[str]:
    """Why there is no verdict although the interval, which is for this metric alone, excludes zero."""
    if result.verdict != INCONCLUSIVE or (result.low or 0) * (result.high or 0) <= 0:
        return []
    return [
        f"the interval excludes zero, but with {result.tests} metrics tested together that can happen by "
        "chance, so the corrected test gives no verdict"
    ]


def misleading(results: Sequence[Result]) -> Result | None:
    """The result whose raw difference misleads most: it shows a change that is not there, or hides one."""

    def misleads(result: Result) -> bool:
        raw, adjusted = result.effect.raw_difference or 0, result.difference or 0
        if result.moved:
            return raw / adjusted < 0.5
        return abs(raw) > max((result.high or 0) - adjusted, (result.wanted or 0) / 2, 2 * abs(adjusted))

    judged = [result for result in results if result.moved or result.verdict == INCONCLUSIVE]
    return max((r for r in judged if gap_size(r) >= 1 and misleads(r)), key=gap_size, default=None)


def gap_size(result: Result) -> float:
    """How many standard errors the raw difference lies from the adjusted one, or 0 if that is unimportant."""
    effect = result.effect
    if not effect.gap or effect.estimate is None or effect.raw_difference is None:
        return 0
    gap = abs(effect.raw_difference - effect.estimate.difference)
    matters = gap >= 0.2 * max(abs(effect.raw_difference), result.wanted or 0)
    return gap / effect.estimate.standard_error if matters else 0


def gap_cause(result: Result) -> str:
    effect = result.effect
    gap = (effect.raw_difference or 0) - (result.difference or 0)
    cause = max(effect.gap, key=lambda name: effect.gap[name] * gap)
    return _MIXES.get(cause, f"a different mix of {cause}s")


def gap(result: Result) -> str:
    metric, raw = result.effect.metric, result.effect.raw_difference
    return (
        f"the raw difference in {metric.label} is {change(raw, metric)}, but like for like it is "
        f"{change(result.difference, metric, unit=False)}, and the gap comes mostly from {gap_cause(result)}"
    )


def method(effect: Effect, setting: Setting) -> list[str]:
    if effect.design == "paired":
        left = f", leaving out {effect.unpaired_cases:,} with no partner" if effect.unpaired_cases else ""
        clauses = [f"paired by {setting.case}{left}"]
    else:
        factors = listed([_FACTORS.get(name, name) for name in effect.adjusted_for if name != PERIOD], most=8)
        design = "this is observational evidence"
        if effect.design == "concurrent":
            design = (
                "both sides ran at once, so they are compared within periods, with room for a look each week"
            )
        clauses = [
            design + (f", adjusted for {factors}" if factors else ""),
            *caveats.time_and_people(effect),
        ]
    if companions := [setting.moved(label) for label in SETTINGS if label in effect.companions]:
        clauses.append(
            f"{listed(companions)} {'counts' if len(companions) == 1 else 'count'} as part of the change"
        )
    return clauses
