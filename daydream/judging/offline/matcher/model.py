"""The chance that a finding and a gold entry are one defect, and the reason in words."""

import json
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from daydream.judging.match_inputs import MatchInput
from daydream.judging.offline.matcher.features import Grid, features
from daydream.judging.offline.matcher.lexicon import FAULTS
from daydream.judging.offline.matcher.terms import Terms, common_stems, statement, terms

WEIGHTS_FILE = Path(__file__).with_name("weights.json")

# Changes to the log-odds that are set by judgment: the data that the weights come from has no locations.
_SAME_FAULT_ON_SAME_LINES, _DIFFERENT_FILES = 2.0, -2.5
_FAULTS = frozenset(f"#{name}" for name in FAULTS.split())
_NEAR_LINES = 3
_SAME_TEXT = 8.0
_FEW_STEMS = 5


class Fitted(NamedTuple):
    """What ``benchmarks/matching.py`` fits."""

    intercept: float
    weights: Mapping[str, float]
    threshold: float
    """The offline judge calls a pair a match from this chance up."""
    band: tuple[float, float]
    """The cascade asks the model about chances from the first up to the second."""


@cache
def fitted() -> Fitted:
    stored = json.loads(WEIGHTS_FILE.read_text(encoding="utf-8"))
    return Fitted(stored["intercept"], stored["weights"], stored["threshold"], tuple(stored["band"]))


def pair_features(contest: MatchInput) -> dict[str, Grid]:
    """Texts that are repeated word for word count once, so they do not compete with themselves."""
    gold, findings = ([*map(statement, side.values())] for side in (contest.gold, contest.findings))
    rows, columns = (
        {text: index for index, text in enumerate(dict.fromkeys(side))} for side in (gold, findings)
    )
    found = features([*map(terms, rows)], [*map(terms, columns)])
    if (len(rows), len(columns)) == (len(gold), len(findings)):
        return found
    cells = np.ix_([rows[text] for text in gold], [columns[text] for text in findings])
    return {name: grid[cells] for name, grid in found.items()}


def chances(contest: MatchInput, model: Fitted) -> list[float]:
    """A chance for each of ``contest.pairs``."""
    if not contest.findings or not contest.gold:
        return []
    grids = pair_features(contest)
    weights = np.array([model.weights[name] for name in grids])
    odds = model.intercept + np.array([*grids.values()]).transpose(1, 2, 0) @ weights
    gold, findings = ([*map(statement, side.values())] for side in (contest.gold, contest.findings))
    same = np.array([[bool(text) and text == other for other in findings] for text in gold])
    shifts = [_shift(contest.findings[ours], contest.gold[theirs]) for ours, theirs in contest.pairs]
    chance = 1 / (1 + np.exp(-np.where(same, _SAME_TEXT, odds) - np.reshape(shifts, same.shape)))
    # A few shared words make very short texts look alike, so a cascade never takes them for a clear match.
    terse = np.logical_or.outer(
        *([len(terms(text).stems) < _FEW_STEMS for text in side] for side in (gold, findings))
    )
    chance = np.where(terse & ~same, np.minimum(chance, model.band[1] - 0.01), chance)
    return [round(each, 4) for each in chance.ravel().tolist()]


def _shift(finding: dict[str, Any], gold: dict[str, Any]) -> float:
    """One line can hold two defects, so sharing it counts only for texts that claim one kind of fault."""
    place = _place(finding, gold)
    if (
        place == "the same lines"
        and _FAULTS & terms(statement(finding)).concepts & terms(statement(gold)).concepts
    ):
        return _SAME_FAULT_ON_SAME_LINES
    return _DIFFERENT_FILES if place == "different files" else 0.0


def _place(finding: dict[str, Any], gold: dict[str, Any]) -> str | None:
    if not finding["path"] or not gold["path"]:
        return None
    # One tool writes a path from the repository's root, and another from further up or down.
    shorter, longer = sorted(
        ("/" + each["path"].replace("\\", "/").removeprefix("./").lstrip("/") for each in (finding, gold)),
        key=len,
    )
    if not longer.endswith(shorter):
        return "different files"
    spans = [[line for line in (each["start_line"], each["end_line"]) if line] for each in (finding, gold)]
    if all(spans) and max(map(min, spans)) - min(map(max, spans)) <= _NEAR_LINES:
        return "the same lines"
    return "the same file"


def reason(finding: dict[str, Any], gold: dict[str, Any]) -> str:
    """What two matched texts have in common."""
    ours, theirs = terms(statement(finding)), terms(statement(gold))
    shared = {
        "names": _shared_names(ours, theirs),
        "topics": sorted(concept[1:] for concept in ours.concepts & theirs.concepts),
    }
    signs = [f"{kind} ({', '.join(found[:4])})" for kind, found in shared.items() if found]
    signs.append(f"{len((ours.stems & theirs.stems) - common_stems())} telling words")
    place = _place(finding, gold)
    return f"Estimated from shared {', '.join(signs)}{f'; they point at {place}' if place else ''}."


def _shared_names(ours: Terms, theirs: Terms) -> list[str]:
    names = ours.names | theirs.names
    return [written for word, written in theirs.words.items() if word in names and word in ours.words]
