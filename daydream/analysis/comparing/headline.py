"""A comparison's answer in one short sentence: quality first, then volume and cost beside it."""

from collections.abc import Sequence

from daydream.analysis.comparing import phrases
from daydream.analysis.comparing.overall import NOT_MEASURED, on_quality, overall, with_verdict
from daydream.analysis.comparing.phrases import Setting
from daydream.analysis.comparing.verdicts import BETTER, CONFOUNDED, TOO_FEW, WORSE, Result
from daydream.analysis.metrics import VOLUME
from daydream.support.wording import listed

EVIDENCE = {
    "gold": "known defects found",
    "outcomes": "what developers did",
    "person": "people's labels and your own metrics",
    "model": "a model's scores",
    "rules": "rule-based estimates of wording",
    "recorded": "recorded facts",
}
"""What each basis is called in a sentence."""


def headline(results: Sequence[Result], setting: Setting) -> str:
    found, beside = overall(results), _volume_and_cost(results)
    if found.verdict == TOO_FEW:
        if any(result.effect.mostly_unscored for result in found.grounds):
            return phrases.sentence(f"too few runs were scored to judge {setting.subject}")
        label = found.grounds[0].effect.metric.label
        which = f" on {label}" if any(result.effect.estimate for result in results) else ""
        return phrases.sentence(f"too few {setting.case}s to judge {setting.subject} yet{which}")
    if found.verdict == CONFOUNDED and found.grounds[0].effect.too_young:
        return phrases.sentence(f"it is too early to judge {setting.subject}: too few outcomes have settled")
    if found.verdict == CONFOUNDED:
        others = listed([phrases.rival(label) for label in found.grounds[0].effect.confounders])
        return phrases.sentence(f"{setting.subject} cannot be judged alone: {others} changed with it")
    if found.verdict == NOT_MEASURED:
        text = f"the quality of {setting.subject} was not measured"
    elif found.grounds[0].decided:
        text = f"{setting.subject} {phrases.deeds(_clearest(found.grounds), setting, with_figures=False)}"
        return phrases.sentence(f"{text}, with {listed(beside)}" if beside else text)
    else:
        text = _no_clear_difference(found.grounds, with_verdict(on_quality(results), BETTER), setting)
    return phrases.sentence(text, f"it has {listed(beside)}") if beside else phrases.sentence(text)


def _clearest(grounds: Sequence[Result]) -> list[Result]:
    """Two results at most. Harm is never left out to save room."""
    basis = grounds[0].effect.metric.basis
    ranked = sorted(
        grounds, key=lambda r: (r.effect.metric.basis != basis, r.effect.metric.name != "f1", r.p_adjusted)
    )
    gains, losses = with_verdict(ranked, BETTER), with_verdict(ranked, WORSE)
    if gains and losses:
        return [gains[0], losses[0]]
    return [result for result in ranked[:2] if result.effect.metric.basis == basis]


def _no_clear_difference(unclear: Sequence[Result], weaker_gains: Sequence[Result], setting: Setting) -> str:
    text = f"{setting.subject} made no clear difference"
    if setting.by not in ("prompt", "model", "release"):
        text = f"{setting.subject} cannot yet be told apart from {setting.mentions[0]}"
    if weaker_gains:
        strongest, weaker = (EVIDENCE[group[0].effect.metric.basis] for group in (unclear, weaker_gains))
        return f"{text} in {strongest}, although it gained in {weaker}"
    if mirage := phrases.misleading(unclear):
        gain = ((mirage.effect.raw_difference or 0) > 0) == mirage.effect.metric.higher_is_better
        return f"{text}: its apparent {'gain' if gain else 'loss'} comes from {phrases.gap_cause(mirage)}"
    if all((result.detectable or 0) > 3 * (result.wanted or 0) > 0 for result in unclear):
        return f"{text}, but on this evidence even a large change might not show"
    return text


def _volume_and_cost(results: Sequence[Result]) -> list[str]:
    """Clear changes in findings per review and in money, such as ``40% fewer findings``."""
    words = {VOLUME: ("more findings", "fewer findings"), "cost_usd": ("more cost", "less cost")}
    said = []
    for result in results:
        if result.moved and result.effect.metric.name in words:
            more, less = words[result.effect.metric.name]
            direction = more if (result.difference or 0) > 0 else less
            said.append(" ".join(filter(None, [phrases.relative(result), direction])))
    return said
