"""One verdict for a whole comparison, from the verdicts on its metrics."""

from collections.abc import Sequence
from dataclasses import dataclass

from daydream.analysis.comparing.verdicts import (
    BETTER,
    CONFOUNDED,
    INCONCLUSIVE,
    TOO_FEW,
    WORSE,
    Result,
    repeats_reward,
)
from daydream.analysis.metrics import BASES, Basis

MIXED, NOT_MEASURED = "mixed", "not_measured"


@dataclass(frozen=True)
class Overall:
    verdict: str
    basis: Basis | None
    """The kind of evidence that the verdict rests on. For ``not_measured``, the strongest that there is."""
    grounds: tuple[Result, ...] = ()
    """The results that led to the verdict: gains first, and the strongest evidence first among each."""


def with_verdict(results: Sequence[Result], *verdicts: str) -> list[Result]:
    return [result for result in results if result.verdict in verdicts]


def on_quality(results: Sequence[Result]) -> list[Result]:
    """The results that may decide whether the reviews got better, the strongest evidence first."""
    effects = [result.effect for result in results]
    deciding = [r for r in results if r.effect.metric.decides and not repeats_reward(r.effect, effects)]
    return sorted(deciding, key=lambda result: BASES.index(result.effect.metric.basis))


def overall(results: Sequence[Result]) -> Overall:
    """A gain must show in the strongest evidence that has enough data. A loss counts in any real evidence.

    Rule-based estimates, volume and cost take no part.
    """
    quality = on_quality(results)
    if not quality:
        present = (result.effect.metric.basis for result in results)
        return Overall(NOT_MEASURED, min(present, key=BASES.index, default=None))
    estimated = with_verdict(quality, BETTER, WORSE, INCONCLUSIVE) or with_verdict(quality, CONFOUNDED)
    if not estimated:
        return Overall(TOO_FEW, quality[0].effect.metric.basis, tuple(quality))
    strongest = estimated[0].effect.metric.basis
    leading = [result for result in estimated if result.effect.metric.basis == strongest]
    gains, losses = with_verdict(leading, BETTER), with_verdict(quality, WORSE)
    if gains:
        return Overall(MIXED if losses else BETTER, strongest, (*gains, *losses))
    if losses:
        return Overall(WORSE, losses[0].effect.metric.basis, tuple(losses))
    return Overall(leading[0].verdict, strongest, tuple(leading))
