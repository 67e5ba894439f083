"""A comparison in words: a few sentences, a summary of each metric, and notes on method."""

from collections.abc import Sequence

from daydream.analysis.comparing import caveats, phrases
from daydream.analysis.comparing.amounts import amount, change
from daydream.analysis.comparing.overall import on_quality, overall, with_verdict
from daydream.analysis.comparing.phrases import Setting, misleading, sentence
from daydream.analysis.comparing.verdicts import BETTER, CONFOUNDED, INCONCLUSIVE, TOO_FEW, WORSE, Result
from daydream.analysis.metrics import DECIDING_BASES, VOLUME
from daydream.analysis.stats.intervals import ALPHA
from daydream.evidence.vocabulary import OFFLINE
from daydream.support.wording import listed


def _cost(results: Sequence[Result]) -> Result | None:
    """The change in money, or failing that in tokens or time."""
    costs = {
        r.effect.metric.name: r for r in results if r.effect.metric.family == "cost" and r.effect.estimate
    }
    return next((costs[name] for name in ("cost_usd", "input_tokens", *costs) if name in costs), None)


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
    clauses += [setting.split_warning] if setting.split_warning else []
    clauses += [f"judged by {effect.judge}"] if effect.judge not in (None, OFFLINE) else []
    return sentence(*clauses)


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
        return sentence(f"{source}no clear change in {metric.label} {figures}: {ending}")
    where = "elsewhere" if decided else "in any measure of quality"
    return sentence(f"no clear change {where}", f"{source}in {metric.label} {figures} {ending}")


def plain_sentences(results: Sequence[Result], setting: Setting) -> list[str]:
    """A few sentences for all the metrics: the strongest evidence first, then volume, wording and cost."""
    quality = on_quality(results)
    decided, said = with_verdict(quality, BETTER, WORSE), []
    for basis in DECIDING_BASES:
        if group := [result for result in decided if result.effect.metric.basis == basis]:
            deeds = phrases.deeds(group, setting)
            said.append(sentence(f"{phrases.source(group[0].effect)}{setting.subject} {deeds}"))
    if tangled := with_verdict(quality, CONFOUNDED):
        clear = [result for result in tangled if (result.p_adjusted or 0) < ALPHA]
        effect = tangled[0].effect
        said.append(sentence(phrases.tangle(effect, setting), phrases.remedy(effect, setting)))
        said.append(sentence(*(phrases.joint(result, setting) for result in clear[:2] or tangled[:1])))
    if not decided and (mirage := misleading(quality)):
        said.append(sentence(phrases.source(mirage.effect) + phrases.gap(mirage)))
    if unclear := with_verdict(quality, INCONCLUSIVE):
        said.append(_unclear(unclear, decided, setting))
    if quality and not said:
        shortage = phrases.shortage(quality[0].effect, setting)
        label = quality[0].effect.metric.label
        said.append(sentence(f"no verdict yet on {setting.subject}: for {label}, {shortage}"))
    if fragile := [result.effect.metric.label for result in quality if result.fragile]:
        said.append(sentence(f"runs without a score could change the verdict on {listed(fragile, 4)}"))
    if not quality and setting.without_outcomes:
        said.append(sentence(f"no finding of {setting.without_outcomes} has an outcome yet"))
    if setting.split_warning:
        said.append(sentence(setting.split_warning))
    said += _beside_quality(results, setting)
    if cost := _cost(results):
        said.append(sentence(_cost_clause(cost, results, setting)))
    return said if quality else [*said, how_to_measure(setting)]


def levels(result: Result, setting: Setting) -> str:
    """A metric's value on each side, and the estimated change."""
    effect = result.effect
    before, after = (amount(side.value, effect.metric) for side in (effect.baseline, effect.candidate))
    return sentence(f"{effect.metric.label} went from {before} to {after} {phrases.figures(result, setting)}")


def how_to_measure(setting: Setting) -> str:
    """The commands that would give evidence on quality."""
    if setting.metrics_named:
        return "None of the metrics named measures quality; leave out --metric to see whether any other does."
    return (
        "To measure quality, run both sides on known defects with `daydream replay SOURCE --baseline CMD "
        "--candidate CMD`, or have a model score these reviews with --judge model."
    )


def _beside_quality(results: Sequence[Result], setting: Setting) -> list[str]:
    """Volume, which is always told, and what else moved without being evidence of quality."""
    said = [_volume(r, setting) for r in results if r.effect.metric.name == VOLUME and r.effect.estimate]
    others = [
        result
        for result in results
        if not result.effect.metric.decides
        and result.effect.metric.family != "cost"
        and result.effect.metric.name != VOLUME
    ]
    if facts := [result for result in others if result.moved and not result.effect.rule_based]:
        said.append(sentence(f"it {phrases.deeds(facts, setting)}"))
    wording = [result for result in others if result.effect.rule_based]
    if moved := [result for result in wording if result.moved]:
        deeds = phrases.deeds(moved, setting, with_figures=not on_quality(results))
        said.append(sentence(f"by rule-based estimates of wording, which do not decide, it {deeds}"))
    elif not on_quality(results) and (mirage := misleading(wording)):
        said.append(sentence(phrases.source(mirage.effect) + phrases.gap(mirage)))
    return said


def _volume(result: Result, setting: Setting) -> str:
    effect = result.effect
    before, after = (amount(side.value, effect.metric) for side in (effect.baseline, effect.candidate))
    figures = phrases.figures(result, setting)
    if result.verdict == INCONCLUSIVE:
        return sentence(f"no clear change in {effect.metric.label}, at {after} against {before} {figures}")
    return levels(result, setting)


def _cost_clause(cost: Result, results: Sequence[Result], setting: Setting) -> str:
    if cost.verdict == CONFOUNDED:
        return phrases.joint(cost, setting)
    if cost.moved:
        return f"{'like for like, ' if misleading([cost]) else ''}it {phrases.deeds([cost], setting)}"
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
        if result.verdict == TOO_FEW and len(with_verdict(results, TOO_FEW)) < len(results):
            clauses.append(f"no verdict ({phrases.shortage(result.effect, setting)})")
        for clause in clauses:
            remarks.setdefault(clause, []).append(result.effect.metric.label)
    said = []
    for group in designs.values():
        fullest = max(group, key=lambda result: len(result.effect.adjusted_for))
        method, *rest = phrases.method(fullest.effect, setting)
        scope = f"for {listed([r.effect.metric.label for r in group], 4)}, " if len(designs) > 1 else ""
        said += [scope + method, *rest]
    for result in overall(results).grounds[:1]:
        said += caveats.ordinary_movement(result.effect)
    said += [f"{listed(labels, 4)}: {clause}" for clause, labels in remarks.items()]
    # The sentences explain a misleading raw difference only where there is no verdict to tell.
    explained = [on_quality(results)] if with_verdict(on_quality(results), BETTER, WORSE) else []
    explained += [[cost]] if (cost := _cost(results)) else []
    said += [phrases.gap(mirage) for group in explained if (mirage := misleading(group))]
    unclear = [result for result in with_verdict(results, INCONCLUSIVE) if result.wanted]
    asked = [result for result in unclear if result.chosen] or [
        r for r in on_quality(unclear) if r.cases_needed != 0
    ][:1]
    said += [f"in {result.effect.metric.label}, {phrases.more_cases(result, setting)}" for result in asked]
    return [sentence(text) for text in dict.fromkeys([*said, *setting.caveats])]
