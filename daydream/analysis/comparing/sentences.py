"""A comparison in words: a headline, a few sentences, a summary of each metric, and notes on method."""

from collections.abc import Sequence

from daydream.analysis.comparing import phrases
from daydream.analysis.comparing.amounts import change
from daydream.analysis.comparing.phrases import Setting
from daydream.analysis.comparing.verdicts import (
    BETTER,
    CONFOUNDED,
    INCONCLUSIVE,
    TOO_FEW,
    WORSE,
    Result,
    repeats_reward,
)
from daydream.analysis.metrics import BASES
from daydream.analysis.stats.intervals import ALPHA
from daydream.evidence.vocabulary import OFFLINE
from daydream.support.wording import listed, sentence_case


def _sentence(*clauses: str) -> str:
    return sentence_case("; ".join(clauses)) + "."


def _with(results: Sequence[Result], *verdicts: str) -> list[Result]:
    return [result for result in results if result.verdict in verdicts]


def _quality(results: Sequence[Result]) -> list[Result]:
    """The results that say whether reviews got better; when only costs were compared, those."""
    effects = [result.effect for result in results]
    quality = [
        r for r in results if r.effect.metric.family == "quality" and not repeats_reward(r.effect, effects)
    ]
    return quality or list(results)


def _cost(results: Sequence[Result]) -> Result | None:
    """The change in money, or failing that in tokens or time."""
    costs = {
        r.effect.metric.name: r for r in results if r.effect.metric.family == "cost" and r.effect.estimate
    }
    if all(result.effect.metric.family == "cost" for result in results):
        return None
    return next((costs[name] for name in ("cost_usd", "input_tokens", *costs) if name in costs), None)


def _mirage(results: Sequence[Result]) -> Result | None:
    """The result whose raw difference misleads most: it shows a change that is not there, or hides one."""

    def misleads(result: Result) -> bool:
        raw, adjusted = result.effect.raw_difference or 0, result.difference or 0
        if result.decided:
            return raw / adjusted < 0.5
        return abs(raw) > max((result.high or 0) - adjusted, (result.wanted or 0) / 2, 2 * abs(adjusted))

    found = [
        r for r in _with(results, BETTER, WORSE, INCONCLUSIVE) if phrases.gap_size(r) >= 1 and misleads(r)
    ]
    return max(found, key=phrases.gap_size, default=None)


def summary(result: Result, setting: Setting) -> str:
    """One sentence that holds everything a reader of this row alone must know."""
    effect, label = result.effect, result.effect.metric.label
    if result.verdict == TOO_FEW:
        clauses = [f"no verdict on {label}: {phrases.shortage(effect, setting)}"]
    elif result.verdict == CONFOUNDED:
        clauses = [
            phrases.tangle(effect, setting),
            phrases.joint(result, setting),
            phrases.remedy(effect, setting),
        ]
    elif result.verdict == INCONCLUSIVE:
        clauses = [f"{phrases.source(effect)}no clear change in {label} {phrases.figures(result, setting)}"]
        clauses += [*phrases.near_miss(result), phrases.not_ruled_out(result)]
        clauses += [phrases.more_cases(result, setting)] if result.wanted else []
    else:
        clauses = [f"{phrases.source(effect)}{setting.subject} {phrases.deeds([result], setting)}"]
    clauses += [phrases.gap(result)] if phrases.gap_size(result) >= 0.5 else []
    clauses += [*phrases.missing(result, setting), *phrases.method(effect, setting), *setting.caveats]
    clauses += [f"judged by {effect.judge}"] if effect.judge not in (None, OFFLINE) else []
    return _sentence(*clauses)


def headline(results: Sequence[Result], setting: Setting) -> str:
    """The answer in one short sentence, without figures."""
    quality = _quality(results)
    if decided := _with(quality, BETTER, WORSE):
        basis = decided[0].effect.metric.basis
        clearest = sorted(decided, key=lambda r: (r.effect.metric.basis != basis, r.p_adjusted))
        # Harm is never left out to save room.
        gains, losses = _with(clearest, BETTER), _with(clearest, WORSE)
        told = (
            gains[:1] + losses[:1]
            if gains and losses
            else [r for r in clearest[:2] if r.effect.metric.basis == basis]
        )
        text = f"{setting.subject} {phrases.deeds(told, setting, with_figures=False)}"
        text += " (rule-based estimates)" if any(result.effect.rule_based for result in told) else ""
    elif tangled := _with(quality, CONFOUNDED):
        others = listed([phrases.rival(label) for label in tangled[0].effect.confounders])
        return _sentence(f"{setting.subject} cannot be judged alone: {others} changed with it")
    elif unclear := _with(quality, INCONCLUSIVE):
        text = f"{setting.subject} made no clear difference"
        if setting.by not in ("prompt", "model", "release"):
            text = f"{setting.subject} cannot yet be told apart from {setting.names[0]}"
        if all(result.effect.metric.family == "cost" for result in quality):
            text += f" in {listed([result.effect.metric.label for result in unclear], 2)}"
        text += " (rule-based estimates)" if all(result.effect.rule_based for result in unclear) else ""
        if mirage := _mirage(unclear):
            gain = ((mirage.effect.raw_difference or 0) > 0) == mirage.effect.metric.higher_is_better
            text += f": its apparent {'gain' if gain else 'loss'} comes from {phrases.gap_cause(mirage)}"
        elif all((result.detectable or 0) > 3 * (result.wanted or 0) > 0 for result in unclear):
            text += f", but with so few {setting.case}s even a large change might not show"
    elif any(result.effect.mostly_unscored for result in quality):
        return _sentence(f"too few runs were scored to judge {setting.subject}")
    else:
        return _sentence(f"too few {setting.case}s to judge {setting.subject} yet")
    cost = _cost(results)
    if cost and cost.decided and cost.effect.metric.name == "cost_usd" and (share := phrases.relative(cost)):
        direction = "more" if (cost.difference or 0) > 0 else "less"
        text += f", at {share} {direction} cost" if decided else f"; it costs {share} {direction}"
    return _sentence(text)


def _unclear(unclear: Sequence[Result], decided: Sequence[Result], setting: Setting) -> str:
    """What the strongest evidence without a verdict does not rule out."""
    lead = unclear[0]
    if lead.effect.metric.unit == "points":
        lead = max((r for r in unclear if r.effect.metric.unit == "points"), key=lambda r: r.largest_loss)
    metric, source = lead.effect.metric, phrases.source(lead.effect)
    if decided and phrases.source(decided[-1].effect) == source:
        source = ""
    figures = phrases.figures(lead, setting)
    hidden = f"a change under {change(lead.detectable, metric, sign=False)}"
    if metric.bounds and (lead.detectable or 0) >= metric.bounds[1] - metric.bounds[0]:
        hidden = "a change of any size"
    limits = f"{phrases.not_ruled_out(lead)}, and {hidden} might not show yet"
    ending = next(iter(phrases.near_miss(lead)), limits)
    if len(unclear) == 1:
        return _sentence(f"{source}no clear change in {metric.label} {figures}: {ending}")
    where = "elsewhere" if decided else "in any measure"
    return _sentence(f"no clear change {where}", f"{source}in {metric.label} {figures} {ending}")


def plain_sentences(results: Sequence[Result], setting: Setting) -> list[str]:
    """A few sentences for all the metrics: the strongest evidence first, and cost last."""
    quality = _quality(results)
    decided, said = _with(quality, BETTER, WORSE), []
    for basis in BASES:
        if group := [result for result in decided if result.effect.metric.basis == basis]:
            deeds = phrases.deeds(group, setting)
            said.append(_sentence(f"{phrases.source(group[0].effect)}{setting.subject} {deeds}"))
    if tangled := _with(quality, CONFOUNDED):
        clear = [result for result in tangled if (result.p_adjusted or 0) < ALPHA]
        effect = tangled[0].effect
        said.append(_sentence(phrases.tangle(effect, setting), phrases.remedy(effect, setting)))
        said.append(_sentence(*(phrases.joint(result, setting) for result in clear[:2] or tangled[:1])))
    if not decided and (mirage := _mirage(quality)):
        said.append(_sentence(phrases.source(mirage.effect) + phrases.gap(mirage)))
    if unclear := _with(quality, INCONCLUSIVE):
        said.append(_unclear(unclear, decided, setting))
    if quality and not said:
        shortage = phrases.shortage(quality[0].effect, setting)
        said.append(_sentence(f"no verdict yet on {setting.subject}: {shortage}"))
    if fragile := [result.effect.metric.label for result in quality if result.fragile]:
        said.append(_sentence(f"runs without a score could change the verdict on {listed(fragile, 4)}"))
    if cost := _cost(results):
        said.append(_sentence(_cost_clause(cost, results, setting)))
    return said


def _cost_clause(cost: Result, results: Sequence[Result], setting: Setting) -> str:
    if cost.verdict == CONFOUNDED:
        return phrases.joint(cost, setting)
    if cost.decided:
        return f"{'like for like, ' if _mirage([cost]) else ''}it {phrases.deeds([cost], setting)}"
    unclear = f"no clear change in {cost.effect.metric.label} {phrases.figures(cost, setting)}"
    slower = [result for result in results if result.decided and result.effect.metric.name == "duration_s"]
    return unclear + (f", but it {phrases.deeds(slower, setting, with_figures=False)}" if slower else "")


def notes(results: Sequence[Result], setting: Setting) -> list[str]:
    """How the figures were made, and what they leave out."""
    designs: dict[str, list[Result]] = {}
    remarks: dict[str, list[str]] = {}
    for result in results:
        designs.setdefault(result.effect.design, []).append(result)
        clauses = phrases.missing(result, setting) + phrases.near_miss(result)
        if result.verdict == TOO_FEW and len(_with(results, TOO_FEW)) < len(results):
            clauses.append(f"no verdict ({phrases.shortage(result.effect, setting)})")
        for clause in clauses:
            remarks.setdefault(clause, []).append(result.effect.metric.label)
    said = []
    for group in designs.values():
        fullest = max(group, key=lambda result: len(result.effect.adjusted_for))
        method, *rest = phrases.method(fullest.effect, setting)
        scope = f"for {listed([r.effect.metric.label for r in group], 4)}, " if len(designs) > 1 else ""
        said += [scope + method, *rest]
    said += [f"{listed(labels, 4)}: {clause}" for clause, labels in remarks.items()]
    # The sentences explain a misleading raw difference only where there is no verdict to tell.
    explained = [_quality(results)] if _with(_quality(results), BETTER, WORSE) else []
    explained += [[cost]] if (cost := _cost(results)) else []
    said += [phrases.gap(mirage) for group in explained if (mirage := _mirage(group))]
    unclear = [result for result in _with(results, INCONCLUSIVE) if result.wanted]
    asked = [result for result in unclear if result.chosen] or [
        r for r in _quality(unclear) if r.cases_needed
    ][:1]
    said += [f"in {result.effect.metric.label}, {phrases.more_cases(result, setting)}" for result in asked]
    return [_sentence(text) for text in dict.fromkeys([*said, *setting.caveats])]
