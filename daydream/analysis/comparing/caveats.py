"""What a comparison on different cases allowed for, could not check, or found amiss, in words."""

from daydream.analysis.comparing.adjustment import AUTHORS, TIME
from daydream.analysis.comparing.amounts import change
from daydream.analysis.comparing.effects import Effect
from daydream.support.wording import counted, listed

_ALLOWED = {TIME: "drift over time", AUTHORS: "who wrote the changes"}
_UNCHECKED = {TIME: ("dates", "drift over time"), AUTHORS: ("authors", "a change in the mix of authors")}
_SPLIT_ALPHA = 0.001
"""A split is checked at every look, and a false alarm would discredit a sound trial, so the bar is high."""


def time_and_people(effect: Effect) -> list[str]:
    clauses = []
    allowed = [name for name in effect.allowed_for if name != TIME or effect.design != "concurrent"]
    if allowed:
        clauses.append(f"the figures allow for {listed([_ALLOWED[name] for name in allowed])}")
    if effect.unchecked:
        lacking, risks = zip(*(_UNCHECKED[name] for name in effect.unchecked), strict=True)
        clauses.append(
            f"the runs lack {' and '.join(lacking)}, so {' and '.join(risks)} could not be checked"
        )
    return clauses


def young_outcomes(effect: Effect, case: str) -> list[str]:
    maturity = effect.maturity
    if maturity is None or not maturity.left_out:
        return []
    left_out = counted(maturity.left_out, case)
    if maturity.days is None:
        return [f"outcomes leave out {left_out} too recent to have settled like the others"]
    time = counted(round(maturity.days), "day") if maturity.days >= 2 else f"{24 * maturity.days:.0f} hours"
    return [
        f"outcomes count only {case}s that closed within {time} and are at least that old, so that both "
        f"sides had equally long, which leaves out {left_out}"
    ]


def ordinary_movement(effect: Effect) -> list[str]:
    if effect.ordinary is None:
        return []
    weeks, dates = effect.ordinary.weeks, len(effect.ordinary.moves)
    stretch = "one week to the next" if weeks == 1 else f"one stretch of {weeks} weeks to the next"
    return [
        f"when nothing is changed, {effect.metric.label} moves by up to about "
        f"{change(effect.ordinary.reach, effect.metric, sign=False)} from {stretch} ({dates} other dates)"
    ]


def uneven_split(
    cases: tuple[int, int], names: tuple[str, str], planned: tuple[float, float] | None
) -> str | None:
    """A warning if concurrent sides did not get the planned shares of the cases; by default, equal ones."""
    from scipy import special

    total, share = sum(cases), planned[1] / sum(planned) if planned else 0.5
    tails = special.bdtr(cases[1], total, share), special.bdtr(cases[0], total, 1 - share)
    if 2 * min(tails) >= _SPLIT_ALPHA:
        return None
    found = f"{names[1]} got {cases[1] / total:.0%} of the {total:,} cases"
    risk = "check how arms are assigned and whether one side's runs go missing, since that can fake a result"
    if planned:
        return f"the split is not what was planned: {found}, not {share:.0%}; {risk}"
    return f"the split is uneven: {found}; unless that was planned, {risk}"
