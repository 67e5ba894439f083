"""Verdicts in words that need no statistics."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from daydream.analysis.design import SETTINGS, SIZE
from daydream.analysis.effects import REPEATS, Effect
from daydream.analysis.intervals import MIN_CASES
from daydream.analysis.labels import noun, short
from daydream.analysis.metrics import BASES
from daydream.analysis.verdicts import BETTER, CONFOUNDED, INCONCLUSIVE, TOO_FEW, Result
from daydream.analysis.wording import capital, change, interval
from daydream.evidence.vocabulary import OFFLINE
from daydream.support.formats import counted, listed

_FACTORS = {"tenant": "repository", SIZE: "change size"}
_MIXES = {
    "tenant": "a different mix of repositories",
    SIZE: "the size of the changes reviewed",
    REPEATS: "pull requests that were reviewed many times",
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
    """The usual value on each side of the labels that changed together with ``by``."""
    caveats: tuple[str, ...] = ()

    @property
    def names(self) -> tuple[str, str]:
        names = short(self.by, self.baseline), short(self.by, self.candidate)
        return names if names[0] != names[1] else (str(self.baseline), str(self.candidate))

    @property
    def subject(self) -> str:
        return f"{noun(self.by)} {self.names[1]}"

    def moved(self, label: str) -> str:
        values = self.values.get(label)
        return f"the {noun(label)}" + (f" ({values[0]} to {values[1]})" if values else "")


def _cases(effect: Effect, setting: Setting) -> str:
    if effect.design == "paired":
        return counted(effect.candidate.cases, setting.case)
    return f"{counted(effect.candidate.cases, setting.case)} against {effect.baseline.cases:,}"


def _figures(result: Result, setting: Setting) -> str:
    metric = result.effect.metric
    limits = interval(result.low, result.high, metric)
    return f"({change(result.difference, metric)}, {limits}, {_cases(result.effect, setting)})"


def _deed(result: Result, setting: Setting) -> str:
    """What the candidate did to a metric that has a verdict."""
    metric, better, difference = result.effect.metric, result.verdict == BETTER, result.difference or 0
    baseline = result.effect.baseline.value
    if metric.family == "cost" and baseline and baseline > 0 and difference > -baseline:
        deed = (
            f"{'raised' if difference > 0 else 'lowered'} {metric.label} by {abs(difference) / baseline:.0%}"
        )
    elif setting.by not in ("prompt", "model", "release"):
        deed = f"did {result.verdict} than {setting.names[0]} on {metric.label}"
    else:
        deed = (metric.gain if better else metric.loss) or (
            f"{'raised' if difference > 0 else 'lowered'} {metric.label}"
        )
    return f"{deed} {_figures(result, setting)}"


def _source(effect: Effect) -> str:
    """A warning about what a figure rests on, to put before it."""
    if effect.rule_based:
        return "by rule-based estimates, "
    return "with findings matched to gold by offline rules, " if effect.judge == OFFLINE else ""


def _scored(effect: Effect, setting: Setting) -> list[str]:
    return [
        f"{side.scored:,} of {side.scored + side.unscored + side.unjudged:,} scored for {name}"
        for side, name in zip((effect.baseline, effect.candidate), setting.names, strict=True)
        if side.unscored or side.unjudged
    ]


def _shortage(effect: Effect, setting: Setting) -> str:
    if any(side.unscored > side.scored for side in (effect.baseline, effect.candidate)):
        return f"most runs have no score ({listed(_scored(effect, setting))})"
    if min(effect.baseline.cases, effect.candidate.cases) < MIN_CASES:
        return f"it takes at least {MIN_CASES} on each side, and there are {_cases(effect, setting)}".replace(
            "are 1 ", "is 1 "
        )
    return f"too few of the {_cases(effect, setting)} can be compared like with like"


def _tangle(effect: Effect, setting: Setting) -> str:
    others = listed([setting.moved(label) for label in effect.confounders])
    return f"{setting.subject} cannot be judged alone, because {others} changed with it"


def _remedy(effect: Effect, setting: Setting) -> str:
    same = listed([noun(label) for label in effect.confounders if label != "tenant"])
    held = f" with the same {same}" if same else ""
    return f"to separate them, benchmark {' and '.join(setting.names)} on the same cases{held}"


def _ruled_out(result: Result) -> str:
    metric = result.effect.metric
    if result.largest_loss <= 0:
        return "the interval leaves out any loss"
    word = "loss" if metric.higher_is_better else "rise"
    return f"a {word} of up to {change(result.largest_loss, metric, sign=False)} is not ruled out"


def _more_cases(result: Result, setting: Setting) -> str:
    wanted = change(result.wanted, result.effect.metric, sign=False)
    if not result.cases_needed:
        return f"a change of {wanted} would probably have shown"
    rounded = int(float(f"{result.cases_needed:.2g}"))
    return f"to see a change of {wanted} takes about {counted(rounded, 'more ' + setting.case)} on each side"


def _near_miss(result: Result) -> bool:
    return result.verdict == INCONCLUSIVE and (result.low or 0) * (result.high or 0) > 0


def _by_chance(result: Result) -> str:
    return (
        f"the interval excludes zero, but among {result.tests} measures tested together one this strong "
        "can arise by chance"
    )


def _gap(result: Result) -> str | None:
    """Why the raw difference misleads, when it is far from the adjusted one."""
    effect, raw = result.effect, result.effect.raw_difference
    if not effect.gap or effect.estimate is None or raw is None:
        return None
    gap = raw - effect.estimate.difference
    if abs(gap) < max(effect.estimate.standard_error, 0.2 * abs(raw), 0.2 * (result.wanted or 0)):
        return None
    cause = max(effect.gap, key=lambda name: effect.gap[name] * gap)
    mix = _MIXES.get(cause, f"a different mix of {cause}s")
    return f"the raw difference in {effect.metric.label} is {change(raw, effect.metric)}, and the gap comes mostly from {mix}"


def _method(effect: Effect, setting: Setting) -> list[str]:
    if effect.design == "paired":
        left = effect.unpaired_cases or 0
        clauses = [f"paired by {setting.case}" + (f", leaving out {left:,} with no partner" if left else "")]
    else:
        factors = listed([_FACTORS.get(name, name) for name in effect.adjusted_for])
        clauses = ["this is observational evidence" + (f", adjusted for {factors}" if factors else "")]
    if companions := [setting.moved(label) for label in SETTINGS if label in effect.companions]:
        clauses.append(
            f"{listed(companions)} {'counts' if len(companions) == 1 else 'count'} as part of the change"
        )
    return clauses


def _missing(result: Result, setting: Setting) -> list[str]:
    effect = result.effect
    scored = _scored(effect, setting)
    if not scored or any(side.unscored > side.scored for side in (effect.baseline, effect.candidate)):
        return []
    return [listed(scored) + (", and the unscored runs could change the verdict" if result.fragile else "")]


def summary(result: Result, setting: Setting) -> str:
    """One sentence that holds everything a reader of this row alone must know."""
    effect, label = result.effect, result.effect.metric.label
    if result.verdict == TOO_FEW:
        clauses = [f"no verdict on {label}: {_shortage(effect, setting)}"]
    elif result.verdict == CONFOUNDED:
        joint = f"their joint effect on {label} is {_figures(result, setting)[1:-1].replace(', ', ' (', 1)})"
        clauses = [_tangle(effect, setting), _source(effect) + joint, _remedy(effect, setting)]
    elif result.verdict == INCONCLUSIVE:
        clauses = [f"{_source(effect)}no clear change in {label} {_figures(result, setting)}"]
        clauses += [_by_chance(result)] * _near_miss(result) + [_ruled_out(result)]
        clauses += [_more_cases(result, setting)] * bool(result.wanted)
    else:
        clauses = [f"{_source(effect)}{setting.subject} {_deed(result, setting)}"]
    if gap := _gap(result):
        clauses.append(gap)
    clauses += [*_missing(result, setting), *_method(effect, setting), *setting.caveats]
    if effect.judge not in (None, OFFLINE):
        clauses.append(f"judged by {effect.judge}")
    return capital("; ".join(clauses)) + "."


def _quality(results: Sequence[Result], setting: Setting) -> list[str]:
    decided = [result for result in results if result.decided]
    unclear = [result for result in results if result.verdict == INCONCLUSIVE]
    tangled = [result for result in results if result.verdict == CONFOUNDED]
    short_of_data = [result for result in results if result.verdict == TOO_FEW]
    said = []
    for basis in BASES:
        if group := [result for result in decided if result.effect.metric.basis == basis]:
            deeds = listed([_deed(result, setting) for result in group], most=len(group))
            said.append(f"{_source(group[0].effect)}{setting.subject} {deeds}")
    if tangled:
        said += _joint(tangled, setting)
    if unclear:
        lead, effect = unclear[0], unclear[0].effect
        where = "elsewhere" if decided else "in " + (effect.metric.label if len(unclear) == 1 else "quality")
        peers = [result for result in unclear if result.effect.metric.basis == effect.metric.basis]
        if effect.metric.unit == "points":
            lead = max(peers, key=lambda result: result.largest_loss)
        metric = lead.effect.metric
        said.append(
            f"{'' if decided and effect.rule_based == decided[-1].effect.rule_based else _source(effect)}"
            f"no clear change {where}; in {metric.label} {_figures(lead, setting)}, {_ruled_out(lead)}, and a change "
            f"under {change(lead.detectable, metric, sign=False)} might not show yet"
        )
    if short_of_data and len(short_of_data) == len(results):
        said.append(f"no verdict yet on {setting.subject}: {_shortage(short_of_data[0].effect, setting)}")
    misleading = [result for result in results if _gap(result)]
    if misleading:
        said.append(str(_gap(max(misleading, key=_gap_size))))
    if any(result.fragile for result in results):
        fragile = listed([result.effect.metric.label for result in results if result.fragile])
        said.append(f"runs that could not be scored could change the verdict on {fragile}")
    return said


def _gap_size(result: Result) -> float:
    estimate = result.effect.estimate
    return (
        abs((result.effect.raw_difference or 0) - estimate.difference) / estimate.standard_error
        if estimate
        else 0
    )


def _joint(tangled: Sequence[Result], setting: Setting) -> list[str]:
    effect = tangled[0].effect
    clear = [result for result in tangled if (result.p_adjusted or 0) < 0.05]
    moves = listed([f"{r.effect.metric.label} {_figures(r, setting)}" for r in clear or tangled[:1]])
    joint = f"together they {'moved' if clear else 'made no clear change to'} {moves}"
    return [_tangle(effect, setting), _source((clear or tangled)[0].effect) + joint, _remedy(effect, setting)]


def cost_sentence(results: Sequence[Result], setting: Setting) -> str | None:
    """The change in money, or failing that in tokens or time."""
    costs = {
        r.effect.metric.name: r for r in results if r.effect.metric.family == "cost" and r.effect.estimate
    }
    lead = next((costs[name] for name in ("cost_usd", "input_tokens", *costs) if name in costs), None)
    if lead is None:
        return None
    metric = lead.effect.metric
    if lead.decided:
        text = f"it {_deed(lead, setting)}"
    elif lead.verdict == CONFOUNDED:
        text = (
            f"their joint effect on {metric.label} is {_figures(lead, setting)[1:-1].replace(', ', ' (', 1)})"
        )
    else:
        text = f"no clear change in {metric.label} {_figures(lead, setting)}"
    if (time := costs.get("duration_s")) and time is not lead and time.decided:
        text += f"{' and' if lead.decided else '; it'} {_deed(time, setting)}"
    return capital(text) + "."


def plain_sentences(results: Sequence[Result], setting: Setting) -> list[str]:
    """A few sentences for all the metrics: the strongest evidence first, and cost last."""
    quality = [result for result in results if result.effect.metric.family == "quality"]
    if not quality:
        return [summary(result, setting) for result in results[:1]]
    cost = cost_sentence(results, setting)
    return [capital(text) + "." for text in _quality(quality, setting)] + ([cost] if cost else [])


def notes(results: Sequence[Result], setting: Setting) -> list[str]:
    """How the figures were made, and what they leave out."""
    said = [clause for result in results[:1] for clause in _method(result.effect, setting)]
    for design in {result.effect.design for result in results} - {
        result.effect.design for result in results[:1]
    }:
        others = [result.effect for result in results if result.effect.design == design]
        said.append(
            f"for {listed([effect.metric.label for effect in others])}, {_method(others[0], setting)[0]}"
        )
    grouped: dict[str, list[str]] = {}
    for result in results:
        clauses = _missing(result, setting) + [_by_chance(result)] * _near_miss(result)
        if result.verdict == TOO_FEW and any(other.verdict != TOO_FEW for other in results):
            clauses.append(f"no verdict, as {_shortage(result.effect, setting)}")
        for clause in clauses:
            grouped.setdefault(clause, []).append(result.effect.metric.label)
    said += [f"{listed(labels, most=4)}: {clause}" for clause, labels in grouped.items()]
    unclear = [result for result in results if result.verdict == INCONCLUSIVE and result.cases_needed]
    said += [f"for {result.effect.metric.label}, {_more_cases(result, setting)}" for result in unclear[:1]]
    return [capital(text) + "." for text in [*said, *setting.caveats]]
