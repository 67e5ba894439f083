"""How far the offline and cascade judges agree with a model judge, and the fit of the offline weights.

    python benchmarks/matching.py [FOLDER] [--write]

FOLDER holds Code Review Bench results (by default ``martian`` in ``DAYDREAM_REFERENCE_DATA``). A decision is
"this review found this golden comment". Each tenant is judged by weights, a threshold and a band that come
from the other tenants alone. ``--write`` then fits on all tenants and replaces the shipped weights.
"""

import argparse
import json
import os
import sys
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl

import daydream
from daydream.judging.match_inputs import MatchInput, contests, matchable
from daydream.judging.offline.matcher.model import WEIGHTS_FILE, Fitted, chances, pair_features
from daydream.support.files import write_json

REFERENCE = "anthropic_claude-opus-4-5-20251101"
PENALTIES = (10.0, 30.0, 100.0, 300.0)
TARGETS = {"offline": 0.80, "cascade": 0.95, "asked": 0.15}
ASKED_IN_FITTING = 0.135
"""The band is fitted below the 15% that may be asked, as another tenant's share will differ."""


@dataclass
class Verdicts:
    """One judge's verdicts. ``decision`` says which of the decisions each pair belongs to."""

    contests: list[MatchInput]
    names: list[str]
    features: np.ndarray
    is_match: np.ndarray
    decision: np.ndarray
    tenant: np.ndarray
    case: np.ndarray
    reviewer: np.ndarray

    def decide(self, pairs: np.ndarray) -> np.ndarray:
        return np.bincount(self.decision, pairs, len(self.tenant)) > 0

    @property
    def found(self) -> np.ndarray:
        return self.decide(self.is_match)


def read(evidence: daydream.Evidence, judge: str) -> Verdicts:
    every = contests(evidence, judge, matchable(evidence))
    edges = set(evidence.matches.filter(judge=judge).select("run_id", "finding_id", "gold_id").iter_rows())
    gold = [(contest.run_id, gold_id) for contest in every for gold_id in contest.gold]
    number = {key: index for index, key in enumerate(gold)}
    pairs = [(contest.run_id, *pair) for contest in every for pair in contest.pairs]
    grids = [pair_features(contest) for contest in every if contest.pairs]
    runs = pl.DataFrame({"run_id": [run_id for run_id, _ in gold]})
    runs = runs.join(evidence.runs, on="run_id", maintain_order="left")
    return Verdicts(
        every,
        list(grids[0]),
        np.vstack([np.stack([grid.ravel() for grid in each.values()], axis=1) for each in grids]),
        np.array([pair in edges for pair in pairs]),
        np.array([number[run_id, gold_id] for run_id, _, gold_id in pairs]),
        runs["tenant"].to_numpy(),
        runs["case_id"].to_numpy(),
        runs["reviewer"].to_numpy(),
    )


def kappa(ours: np.ndarray, theirs: np.ndarray) -> float:
    by_chance = ours.mean() * theirs.mean() + (1 - ours.mean()) * (1 - theirs.mean())
    return float(((ours == theirs).mean() - by_chance) / (1 - by_chance))


def interval(ours: np.ndarray, theirs: np.ndarray, case: np.ndarray) -> str:
    """A 95% interval from resampling pull requests."""
    groups = [np.flatnonzero(case == name) for name in np.unique(case)]
    draws = np.random.default_rng(0).integers(len(groups), size=(2000, len(groups)))
    resamples = (np.concatenate([groups[index] for index in draw]) for draw in draws)
    low, high = np.percentile([kappa(ours[rows], theirs[rows]) for rows in resamples], [2.5, 97.5])
    return f"{low:.2f} to {high:.2f}"


def certain(data: Verdicts) -> np.ndarray:
    """Only a golden comment's best match is recorded, so its other candidates have no known verdict."""
    return data.is_match | ~data.found[data.decision]


def regress(data: Verdicts, pairs: np.ndarray, penalty: float) -> np.ndarray:
    """Ridge logistic regression by Newton's method. Returns the intercept, then weights for raw features."""
    rows = pairs & certain(data)
    mean, spread = data.features[rows].mean(axis=0), data.features[rows].std(axis=0) + 1e-9
    design = np.column_stack([np.ones(rows.sum()), (data.features[rows] - mean) / spread])
    ridge, weights = np.diag([0, *[penalty] * len(mean)]), np.zeros(design.shape[1])
    for _ in range(12):
        chance = 1 / (1 + np.exp(-design @ weights))
        curvature = design.T @ (design * (chance * (1 - chance))[:, None]) + ridge
        weights += np.linalg.solve(curvature, design.T @ (data.is_match[rows] - chance) - ridge @ weights)
    return np.array([weights[0] - weights[1:] @ (mean / spread), *(weights[1:] / spread)])


def cascade(data: Verdicts, chance: np.ndarray, low: float, high: float) -> tuple[np.ndarray, np.ndarray]:
    """The pairs taken for matches when the recorded verdicts answer inside the band, and the pairs asked."""
    asked = (low <= chance) & (chance < high)
    return np.where(asked, data.is_match, chance >= high), asked


def fit(data: Verdicts, tenants: list[str]) -> Fitted:
    """Everything is chosen on these tenants, by leaving each of them out in turn."""
    tenant_of_pair = data.tenant[data.decision]
    pairs, decisions, truth = np.isin(tenant_of_pair, tenants), np.isin(data.tenant, tenants), data.found

    def held_out(penalty: float) -> np.ndarray:
        chance = np.zeros(len(pairs))
        for tenant in tenants:
            out = tenant_of_pair == tenant
            weights = regress(data, pairs & ~out, penalty)
            chance[out] = 1 / (1 + np.exp(-weights[0] - data.features[out] @ weights[1:]))
        return chance

    def agreement(matches: np.ndarray) -> float:
        return kappa(data.decide(matches)[decisions], truth[decisions])

    tried = {penalty: held_out(penalty) for penalty in PENALTIES}
    likelihood = {
        penalty: np.log(np.where(data.is_match, chance, 1 - chance)[pairs & certain(data)]).sum()
        for penalty, chance in tried.items()
    }
    penalty = max(likelihood, key=likelihood.get)
    chance = tried[penalty]

    thresholds = np.arange(0.1, 0.9, 0.02)
    smoothed = np.convolve([agreement(chance >= each) for each in thresholds], np.ones(7), "same")
    bands = []
    for high in np.arange(0.6, 0.99, 0.02):
        below = np.sort(chance[pairs & (chance < high)])
        bands.append((float(below[-int(ASKED_IN_FITTING * pairs.sum())]), float(high)))
    band = max(bands, key=lambda band: agreement(cascade(data, chance, *band)[0]))

    intercept, *weights = regress(data, pairs, penalty).round(4).tolist()
    threshold = round(float(thresholds[smoothed.argmax()]), 2)
    return Fitted(
        intercept,
        dict(zip(data.names, weights, strict=True)),
        threshold,
        (round(band[0], 4), round(band[1], 2)),
    )


def alone(contest: MatchInput) -> list[MatchInput]:
    return [
        contest._replace(findings={ours: contest.findings[ours]}, gold={theirs: contest.gold[theirs]})
        for theirs, ours in product(contest.gold, contest.findings)
    ]


def evaluate(data: Verdicts, models: dict[str, Fitted], *, singly: bool = False) -> dict[str, object]:
    """Judge each tenant, through the product's own ``chances``, with the model that has not seen it."""
    tenant_of_pair = data.tenant[data.decision]
    chance: list[float] = []
    for contest in (contest for contest in data.contests if contest.pairs):
        model = models[tenant_of_pair[len(chance)]]
        chance += [
            each for part in (alone(contest) if singly else [contest]) for each in chances(part, model)
        ]
    threshold, low, high = np.array(
        [(models[name].threshold, *models[name].band) for name in tenant_of_pair]
    ).T
    matches, asked = cascade(data, np.array(chance), low, high)
    offline, mixed, truth = data.decide(np.array(chance) >= threshold), data.decide(matches), data.found
    return {
        "decisions": len(truth),
        "pairs": len(chance),
        "offline": round(kappa(offline, truth), 3),
        "offline_interval": interval(offline, truth, data.case),
        "offline_by_tenant": {
            name: round(kappa(offline[data.tenant == name], truth[data.tenant == name]), 2) for name in models
        },
        "offline_by_reviewer": {
            name: f"{kappa(offline[own], truth[own]):.2f}; {offline[own].sum()} hits for {truth[own].sum()}"
            for name in sorted(set(data.reviewer))
            for own in [data.reviewer == name]
        },
        "found_by_judge": int(truth.sum()),
        "found_offline": int(offline.sum()),
        "cascade": round(kappa(mixed, truth), 3),
        "cascade_interval": interval(mixed, truth, data.case),
        "asked": round(float(asked.mean()), 3),
    }


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--write", action="store_true", help="replace the shipped weights")
    parser.add_argument("--quick", action="store_true", help="only the two headline figures")
    arguments = parser.parse_args()
    if not (folder := arguments.folder):
        if not (reference := os.environ.get("DAYDREAM_REFERENCE_DATA")):
            parser.error("name the folder of Code Review Bench results, or set DAYDREAM_REFERENCE_DATA")
        folder = next(Path(reference).glob("samples/martian"), Path(reference, "martian"))

    evidence = daydream.load(folder)
    data = read(evidence, REFERENCE)
    tenants = sorted(set(data.tenant))
    models = {tenant: fit(data, [other for other in tenants if other != tenant]) for tenant in tenants}
    figures = {REFERENCE: (headline := evaluate(data, models))}
    if not arguments.quick:
        figures["each pair alone, with no competition"] = evaluate(data, models, singly=True)
        for judge in sorted(set(evidence.judgments["judge"]) - {REFERENCE}):
            figures[judge] = evaluate(read(evidence, judge), models)
    shipped = fit(data, tenants)._asdict()
    if arguments.write:
        write_json(WEIGHTS_FILE, shipped, mode=0o644)
    print(json.dumps({"figures": figures, "fitted_on_all": shipped}, indent=2))
    met = all(headline[name] >= TARGETS[name] for name in ("offline", "cascade"))
    return 0 if met and headline["asked"] <= TARGETS["asked"] else 1


if __name__ == "__main__":
    sys.exit(main())
