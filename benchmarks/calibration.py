"""Are the verdicts right as often as they claim? Simulate histories whose truth is known, and count.

    python benchmarks/calibration.py [--histories 5000] [--dated 1000] [--only WORD]

Each history goes through ``EffectEstimator`` and ``decide``, which are behind ``daydream.compare``.
It prints the tables in docs/statistics.md, and exits with status 1 if a target is missed.
"""

import argparse
import sys
import zlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from scipy import special

from benchmarks.dated_histories import TIMELINES
from daydream.analysis.comparing.effects import EffectEstimator
from daydream.analysis.comparing.verdicts import decide
from daydream.analysis.metric_values import Measure
from daydream.analysis.metrics import describe
from daydream.analysis.stats.design import SETTINGS, Covariates
from daydream.analysis.stats.intervals import ALPHA, holm, two_sided_p
from daydream.evidence.vocabulary import DIMENSIONS
from daydream.support.parallel import Processes, map_batches

MOST_FALSE, COVERAGE, POWER_GAP = 0.06, (0.93, 0.98), 0.05
MOST_FALSE_IN_TIME, MOST_FALSE_IN_LOOKS = 0.08, 0.10
EVEN, EASY, HARD = (0.25, 0.25, 0.25, 0.25), (0.1, 0.15, 0.3, 0.45), (0.45, 0.3, 0.15, 0.1)
REPOSITORY_EFFECTS = np.array([-1.2, -0.4, 0.4, 1.2])


@dataclass(frozen=True)
class History:
    covariates: Covariates
    treated: np.ndarray
    measures: list[Measure]
    reference: Callable[[], np.ndarray] | None = None
    """Each metric's p-value under a test that knows how the history was made, signed as its estimate."""


def covariates(case, size=None, day=None, closed=None, **labels):
    unknown = np.zeros(len(case), np.intp)
    codes = {name: labels.get(name, unknown) for name in ("head_sha", "tenant", "mode", *SETTINGS)}
    size, day, closed = (np.full(len(case), np.nan) if part is None else part for part in (size, day, closed))
    return Covariates(
        case, codes, size, day, closed, labels.get("author", unknown), np.zeros(len(case), bool)
    )


def measure(name, top, bottom=None):
    nothing = np.zeros(len(top), bool)
    bottom = np.ones(len(top)) if bottom is None else bottom
    return Measure(describe(name), top.astype(float), bottom.astype(float), nothing, nothing)


def mixed_model(columns, outcomes, case):
    """The first column's coefficient and p-value for each outcome, by the model that made the data.

    That is a linear mixed model with an intercept for each case, fitted by REML over a grid of variance
    ratios, with Satterthwaite's degrees of freedom. Without re-reviews it is ordinary least squares.
    """
    columns = columns[:, np.abs(np.diag(np.linalg.qr(columns, mode="r"))) > 1e-8]
    both, width = np.column_stack([columns, outcomes]), columns.shape[1]
    runs, sums = np.bincount(case), np.add.reduceat(both, np.flatnonzero(np.diff(case, prepend=-1)))
    ratios = np.expm1(np.linspace(0, 4, 81))[:, None]
    gram = both.T @ both - (sums.T * (ratios / (1 + ratios * runs))[:, None]) @ sums
    inverse, cross = np.linalg.inv(gram[:, :width, :width]), gram[:, :width, width:]
    fitted, free = inverse @ cross, len(case) - width
    spread = (np.einsum("gii->gi", gram[:, width:, width:]) - (cross * fitted).sum(axis=1)) / free
    penalty = np.log1p(ratios * runs).sum(axis=1) - np.linalg.slogdet(inverse)[1]
    deviance, variance = (
        free * np.log(spread) + penalty[:, None],
        np.log(spread * inverse[:, :1, 0]),
    )
    best, each = deviance.argmin(axis=0), np.arange(outcomes.shape[1])
    near = best.clip(1, len(ratios) - 2) + np.array([[-1], [0], [1]])
    curvature = np.diff(deviance[near, each], 2, axis=0)[0]
    slope = (variance[near[2], each] - variance[near[0], each]) / 2
    degrees = 1 / (1 / free + np.where(best > 0, slope**2 / np.maximum(curvature, 1e-9), 0))
    estimate = fitted[best, 0, each]
    return estimate, two_sided_p(estimate / np.exp(variance[best, each] / 2), degrees)


@dataclass(frozen=True)
class Eras:
    """Two eras of production reviews in four repositories, scored on the seven dimensions."""

    cases: tuple[int, int] = (60, 60)
    mixes: tuple[tuple[float, ...], tuple[float, ...]] = (EVEN, EVEN)
    reviews: float = 1.5
    """Mean reviews of a pull request. One in ten of the baseline's has its last review in the next era."""
    correlation: float = 0.5
    effect: float = 0.0
    """Planted in the first dimension, in points. Scores vary by 1 point when all else is equal."""
    skewed: bool = False
    spread: float = 1.0
    """How many times as much scores vary in the new era."""
    noisy_repository: bool = False
    """Scores vary twice as much in one repository."""
    growth: float = 0.0
    """Added to the logarithm of the size of the new era's changes."""
    curved: bool = False
    """Scores fall with the lines changed, up to a thousand, and not with their logarithm."""
    binary: bool = False

    @property
    def truth(self):
        return np.array([self.effect] + [0.0] * (0 if self.binary else len(DIMENSIONS) - 1))

    def noise(self, random, count):
        shape = (count, len(DIMENSIONS) + 1)
        draws = (2 - random.gamma(2, size=shape)) / np.sqrt(2) if self.skewed else random.normal(size=shape)
        return np.sqrt(0.3) * draws[:, :1] + np.sqrt(0.7) * draws[:, 1:]

    def draw(self, random):
        total = sum(self.cases)
        tenants = np.concatenate(
            [random.choice(4, n, p=mix) for n, mix in zip(self.cases, self.mixes, strict=True)]
        )
        case = np.repeat(np.arange(total), random.geometric(1 / self.reviews, total))
        again, last = np.diff(case, prepend=-1) == 0, np.diff(case, append=-1) != 0
        treated = (case >= self.cases[0]) | (again & last & (random.random(total) < 0.1)[case])
        tenant = tenants[case]
        size = random.normal(4.5, 1.2, total)[case] + self.growth * (case >= self.cases[0])
        columns = np.column_stack([treated, tenant[:, None] == np.arange(4), again, size]).astype(float)
        burden = np.minimum(np.exp(size), 1000) / 400 if self.curved else 0.2 * (size - 4.5)
        expected = REPOSITORY_EFFECTS[tenant] - 0.4 * again - burden
        if self.binary:
            chance = 0.4 + expected.clip(-2, 2) / 8 + self.effect * treated
            scores, names = (random.random(len(case)) < chance)[:, None], ["success"]
        else:
            noise = np.sqrt(self.correlation) * self.noise(random, total)[case]
            noise += np.sqrt(1 - self.correlation) * self.noise(random, len(case))
            noise *= (self.spread**treated * (1 + (self.noisy_repository & (tenant == 0))))[:, None]
            scores = 6 + expected[:, None] + treated[:, None] * self.truth + noise
            names = DIMENSIONS
        return History(
            covariates(case, size, tenant=tenant + 1, mode=again + 1, head_sha=np.arange(len(case)) + 1),
            treated,
            [measure(name, column) for name, column in zip(names, scores.T, strict=True)],
            lambda: np.copysign(*mixed_model(columns, scores, case)[::-1]),
        )


@dataclass(frozen=True)
class Outcomes:
    """Two eras of findings that were acted on or not. Some pull requests have many, and they go together."""

    cases: int
    truth = np.zeros(1)
    binary = True

    def draw(self, random):
        tenant = np.concatenate([random.choice(4, self.cases, p=mix) for mix in (HARD, EASY)])
        findings = random.geometric(1 / 4, len(tenant))
        chance = 0.5 + REPOSITORY_EFFECTS[tenant] / 6
        acted = random.binomial(findings, random.beta(3 * chance, 3 * (1 - chance)))
        labels = covariates(np.arange(len(tenant)), tenant=tenant + 1)
        return History(
            labels, np.repeat([False, True], self.cases), [measure("acted_on_rate", acted, findings)]
        )


@dataclass(frozen=True)
class Benchmark:
    """Two reviewers on the same cases, which differ in their gold, their difficulty and their lure."""

    cases: int
    effect: float = 0.0
    """Added to the log odds that the candidate finds a gold entry."""
    binary = False

    def counts(self, random, cases):
        gold, difficulty = 1 + random.poisson(1.7, cases), random.normal(0, 1, cases)
        tp = random.binomial(gold, special.expit(difficulty - 0.3 + np.array([[0], [self.effect]])))
        fp = random.poisson(random.gamma(2, 1, cases), (2, cases))
        return np.array([2 * tp, tp, tp]), np.array([tp + fp + gold, tp + fp, tp * 0 + gold])

    @cached_property
    def truth(self):
        top, bottom = self.counts(np.random.default_rng(0), 1_000_000)
        return np.diff(top.sum(axis=2) / bottom.sum(axis=2))[:, 0] * bool(self.effect)

    def draw(self, random):
        top, bottom = self.counts(random, self.cases)

        def permutation_test():
            swap = np.vstack([np.zeros(self.cases), np.random.default_rng(0).random((999, self.cases)) < 0.5])
            moved = [np.diff(part, axis=1) @ swap.T * np.array([[1], [-1]]) for part in (top, bottom)]
            ratios = (top.sum(axis=2)[..., None] + moved[0]) / (bottom.sum(axis=2)[..., None] + moved[1])
            gaps = ratios[:, 1] - ratios[:, 0]
            return np.copysign((np.abs(gaps) >= np.abs(gaps[:, :1]) - 1e-12).mean(axis=1), gaps[:, 0])

        measures = [
            measure(name, top[i].ravel(), bottom[i].ravel())
            for i, name in enumerate(("f1", "precision", "recall"))
        ]
        treated = np.repeat([False, True], self.cases)
        return History(covariates(np.tile(np.arange(self.cases), 2)), treated, measures, permutation_test)


@dataclass(frozen=True)
class Tasks:
    """Two agents that pass or fail the same tasks, of very different difficulty."""

    cases: int
    attempts: int = 1
    effect: float = 0.0
    """Added to the log odds that the candidate passes."""
    binary = True

    def chances(self, random, cases):
        return special.expit(random.normal(-0.5, 1.5, cases) + np.array([[0], [self.effect]]))

    @cached_property
    def truth(self):
        return np.diff(self.chances(np.random.default_rng(0), 1_000_000).mean(axis=1))

    def draw(self, random):
        passed = random.random((self.attempts, 2, self.cases)) < self.chances(random, self.cases)

        def conditional_score_test():
            both, runs = passed.sum(axis=(0, 1)), 2 * self.attempts
            excess = (passed[:, 1].sum(axis=0) - both / 2).sum()
            variance = (both * (runs - both)).sum() / (4 * (runs - 1))
            return np.array([np.copysign(2 * special.ndtr(-abs(excess) / np.sqrt(variance + 1e-30)), excess)])

        treated = np.tile(np.repeat([False, True], self.cases), self.attempts)
        case = np.tile(np.arange(self.cases), 2 * self.attempts)
        return History(
            covariates(case), treated, [measure("success", passed.ravel())], conditional_score_test
        )


_BINARY = Eras(reviews=1, correlation=0, binary=True)
SCENARIOS = {
    "No change, 8 cases a side": Eras((8, 8)),
    "No change, 20 cases a side": Eras((20, 20)),
    "No change, 60 cases a side": Eras(),
    "Repository mix shift": Eras(mixes=(HARD, EASY)),
    "Re-review clusters": Eras((30, 30), reviews=4, correlation=0.7),
    "Unequal eras, 150 and 12": Eras((150, 12)),
    "Skewed scores, 20 a side": Eras((20, 20), skewed=True),
    "Independent re-reviews, 12 a side": Eras((12, 12), reviews=3, correlation=0),
    "Uneven spread, 40 and 12": Eras((40, 12), spread=2, noisy_repository=True),
    "Uneven spread, 10 and 60, the old era noisier": Eras((10, 60), spread=1 / 3),
    "Uneven spread, 15 a side": Eras((15, 15), spread=3),
    "Larger changes, 20 a side": Eras((20, 20), growth=1.2),
    "Larger changes, curved, 20 a side": Eras((20, 20), growth=1.2, curved=True),
    "Larger changes, curved, 100 a side": Eras((100, 100), growth=1.2, curved=True),
    "Slightly larger changes, curved, 200 a side": Eras((200, 200), growth=0.4, curved=True),
    "Acted-on rate, mix shift, 20 a side": Outcomes(20),
    "Planted +2.0, 8 a side": Eras((8, 8), effect=2.0),
    "Planted +1.0, 20 a side": Eras((20, 20), effect=1.0),
    "Planted +0.6, 60 a side": Eras(effect=0.6),
    "Planted +0.8, re-review clusters": Eras((30, 30), reviews=4, correlation=0.7, effect=0.8),
    "Planted +0.6, independent re-reviews": Eras((25, 25), reviews=3, correlation=0, effect=0.6),
    "Planted +1.1, unequal eras": Eras((150, 12), effect=1.1),
    "Planted +0.9, hidden by the mix": Eras(mixes=(EASY, HARD), effect=0.9),
    "Paired F1, no change, 8 cases": Benchmark(8),
    "Paired F1, no change, 20 cases": Benchmark(20),
    "Paired F1, no change, 60 cases": Benchmark(60),
    "Paired F1, planted, 20 cases": Benchmark(20, effect=1.2),
    "Paired F1, planted, 60 cases": Benchmark(60, effect=0.7),
    "Binary, paired, no change, 8 tasks": Tasks(8),
    "Binary, paired, no change, 20 tasks, 3 attempts": Tasks(20, 3),
    "Binary, paired, planted, 20 tasks, 3 attempts": Tasks(20, 3, effect=1.2),
    "Binary, paired, planted, 60 tasks": Tasks(60, effect=1.2),
    "Binary, mix shift, 20 a side": replace(_BINARY, cases=(20, 20), mixes=(HARD, EASY)),
    "Binary, planted +0.25, 60 a side": replace(_BINARY, effect=0.25),
    # No rule was chosen or tuned with these in view.
    "Held out: skewed scores, 60 and 15": Eras((60, 15), skewed=True),
    "Held out: mix shift and uneven spread, 25 a side": Eras((25, 25), (HARD, EASY), spread=2),
    "Held out: re-review clusters, 10 a side": Eras((10, 10), reviews=4, correlation=0.7),
    "Held out: planted +1.3, 12 and 30": Eras((12, 30), effect=1.3),
}


def naive_test(history):
    """Signed p-values of Welch's t-test between the two sides' runs, as if every run were independent."""
    values = np.array([m.numerator / np.maximum(m.denominator, 1) for m in history.measures])
    sides = values[:, ~history.treated], values[:, history.treated]
    parts = [side.var(axis=1, ddof=1) / side.shape[1] + 1e-30 for side in sides]
    degrees = sum(parts) ** 2 / sum(
        part**2 / (side.shape[1] - 1) for part, side in zip(parts, sides, strict=True)
    )
    gap = sides[1].mean(axis=1) - sides[0].mean(axis=1)
    return np.copysign(two_sided_p(gap / np.sqrt(sum(parts)), degrees), gap)


def calls(signed, correct=False):
    """1 for each metric that is called better, -1 for worse, and 0 for no verdict."""
    p_values = np.array(holm(list(np.abs(signed)))) if correct else np.abs(signed)
    return np.copysign(p_values < ALPHA, signed)


@dataclass(frozen=True)
class Figures:
    false: float
    """The share of histories with a false verdict on any metric."""
    coverage: float
    abstained: float
    naive_false: float
    power: float | None
    """The share of all histories in which the first metric's planted gain is called better."""
    reference_power: float | None
    naive_power: float | None
    binary: bool

    @property
    def misses(self):
        checks = {
            "false verdicts": self.false <= MOST_FALSE,
            "coverage": COVERAGE[0] <= self.coverage <= (1 if self.binary else COVERAGE[1]),
            "power": self.power is None or self.reference_power - self.power <= POWER_GAP,
        }
        return [name for name, met in checks.items() if not met]


def calibrate(name, histories):
    scenario, random = SCENARIOS[name], np.random.default_rng(zlib.crc32(name.encode()))
    truth = scenario.truth
    ours, naive, reference, covered = [], [], [], []
    for _ in range(histories):
        history = scenario.draw(random)
        study = EffectEstimator(
            history.covariates, "prompt", np.flatnonzero(~history.treated), np.flatnonzero(history.treated)
        )
        results = decide([study.effect(each) for each in history.measures])
        ours.append([{"better": 1, "worse": -1}.get(result.verdict, 0) for result in results])
        covered += [
            result.low <= true <= result.high
            for result, true in zip(results, truth, strict=True)
            if result.verdict not in ("too_few", "confounded")
        ]
        naive.append(calls(naive_test(history)))
        if truth[0]:
            reference.append(calls(history.reference(), correct=True))

    def false(said):
        return float(((np.array(said) != 0) & (np.array(said) != np.sign(truth))).any(axis=1).mean())

    def power(said):
        return float((np.array(said)[:, 0] == 1).mean()) if truth[0] else None

    abstained = 1 - len(covered) / (histories * len(truth))
    powers = power(ours), power(reference), power(naive)
    return Figures(false(ours), float(np.mean(covered)), abstained, false(naive), *powers, scenario.binary)


def dated_verdicts(timeline, pulls, blind):
    """The verdict at each look. ``blind`` withholds dates and authors, as if cases were independent."""
    known = {} if blind else {"day": pulls.day, "closed": pulls.closed, "author": pulls.author}
    facts = covariates(np.arange(timeline.cases), **known)
    values = replace(measure(timeline.metric, pulls.numerator, pulls.denominator), unsettled=pulls.unsettled)
    for week in range(timeline.weeks - timeline.looks + 1, timeline.weeks + 1):
        sides = [np.flatnonzero((pulls.day < 7 * week) & side) for side in (~pulls.treated, pulls.treated)]
        if all(map(len, sides)):
            yield decide([EffectEstimator(facts, "prompt", *sides).effect(values)])[0].verdict


def calibrate_dated(name, histories):
    """The shares of histories with a verdict, by ``compare`` and blind. With a planted gain, ``better``."""
    timeline, random = TIMELINES[name], np.random.default_rng(zlib.crc32(name.encode()))
    counted = {"better"} if timeline.effect else {"better", "worse"}
    drawn = (timeline.pull_requests(random) for _ in range(histories))
    said = [
        [any(each in counted for each in dated_verdicts(timeline, pulls, blind)) for blind in (False, True)]
        for pulls in drawn
    ]
    return np.mean(said, axis=0)


def in_parallel(function, names, histories):
    with Processes() as processes:
        yield from map_batches(partial(function, histories=histories), names, processes=processes)


def print_dated(names, histories):
    """Print the table of histories with dates, and say whether any had too many false verdicts."""
    print("| Scenario | Counted | Daydream | Without dates and authors | Missed |\n|---|---|--:|--:|---|")
    missed = False
    for name, (ours, blind) in zip(names, in_parallel(calibrate_dated, names, histories), strict=True):
        timeline = TIMELINES[name]
        most = MOST_FALSE_IN_LOOKS if timeline.looks > 1 else MOST_FALSE_IN_TIME
        miss = "false verdicts" if not timeline.effect and ours > most else ""
        counted = "Power" if timeline.effect else "False verdicts"
        print(f"| {name} | {counted} | {ours:.1%} | {blind:.1%} | {miss} |", flush=True)
        missed = missed or bool(miss)
    return missed


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--histories", type=int, default=5000, help="for each scenario")
    parser.add_argument("--dated", type=int, default=1000, help="histories for each scenario with dates")
    parser.add_argument("--only", default="", metavar="WORD", help="run the scenarios whose name holds this")
    arguments = parser.parse_args()
    heads = [
        "False verdicts",
        "Coverage",
        "Abstained",
        "Power",
        "Reference power",
        "Naive false",
        "Naive power",
    ]
    print(f"| Scenario | {' | '.join(heads)} | Missed |\n|---|{'--:|' * len(heads)}---|")
    missed = False
    names = [name for name in SCENARIOS if arguments.only.lower() in name.lower()]
    for name, found in zip(names, in_parallel(calibrate, names, arguments.histories), strict=True):
        cells = (found.false, found.coverage, found.abstained, found.power, found.reference_power)
        shown = [
            "" if cell is None else f"{cell:.1%}" for cell in (*cells, found.naive_false, found.naive_power)
        ]
        print(f"| {name} | {' | '.join(shown)} | {', '.join(found.misses)} |", flush=True)
        missed = missed or bool(found.misses)
    print()
    dated = [name for name in TIMELINES if arguments.only.lower() in name.lower()]
    return int(print_dated(dated, arguments.dated) or missed)


if __name__ == "__main__":
    sys.exit(main())
