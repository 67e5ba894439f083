"""The regression against statsmodels, and against CR2 written out with whole matrices."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats

from daydream.analysis.stats import cluster_variance
from daydream.analysis.stats.regression import Regression


def history(cases, tenants, seed=0, reviews=2):
    random = np.random.default_rng(seed)
    case = random.permutation(np.repeat(np.arange(cases), random.geometric(1 / reviews, cases)))
    treated = (case >= cases / 2) ^ (random.random(len(case)) < 0.1)
    factors = {
        "tenant": random.integers(1, tenants + 1, cases)[case],
        "mode": random.integers(1, 4, len(case)),
    }
    size = random.normal(4, 1, cases)[case]
    values = (
        random.normal(0, 1, cases)[case] + random.normal(0, 1, len(case)) + treated + factors["tenant"] % 3
    )
    dummies = [factors["tenant"][:, None] == np.unique(factors["tenant"]), factors["mode"][:, None] == [2, 3]]
    return treated, case, factors, size, values, np.column_stack([treated, *dummies, size]).astype(float)


def inverse_root(matrix):
    spread, directions = np.linalg.eigh(matrix)
    return directions * np.where(spread > 1e-9, np.maximum(spread, 1e-9) ** -0.5, 0) @ directions.T


def textbook_cr2(design, values, case):
    """Pustejovsky and Tipton (2018), for a design that is already whitened."""
    inverse = np.linalg.pinv(design)
    residual_maker = np.eye(len(case)) - design @ inverse
    loads = np.column_stack(
        [
            residual_maker[:, rows] @ inverse_root(residual_maker[np.ix_(rows, rows)]) @ inverse[0, rows]
            for rows in (case == each for each in np.unique(case))
        ]
    )
    spread = np.linalg.eigvalsh(loads.T @ loads)
    return ((loads.T @ values) ** 2).sum(), spread.sum() ** 2 / (spread**2).sum()


@pytest.mark.parametrize(("cases", "tenants"), [(16, 3), (120, 40), (400, 2)])
def test_the_estimate_is_generalised_least_squares_with_cr2(cases, tenants, monkeypatch):
    monkeypatch.setattr(cluster_variance, "FEW_DEGREES", 0)
    treated, case, factors, size, values, design = history(cases, tenants)
    covariance = np.eye(len(case)) + (case[:, None] == case)
    regression, whiten = Regression(treated, case, factors, size, None), inverse_root(covariance)
    difference, variance, degrees = regression.fit(values)
    assert difference == pytest.approx(sm.GLS(values, design, covariance).fit().params[0])
    assert (variance, degrees) == pytest.approx(textbook_cr2(whiten @ design, whiten @ values, case))


def test_a_pooled_rate_is_weighted_least_squares_with_cr2():
    treated, case, factors, size, values, design = history(20, 3)
    counts = np.random.default_rng(1).integers(1, 9, len(case)).astype(float)
    regression, root = Regression(treated, case, factors, size, counts), np.sqrt(counts)
    difference, variance, degrees = regression.fit(values)
    assert difference == pytest.approx(sm.WLS(values, design, counts).fit().params[0])
    expected = textbook_cr2(design * root[:, None], values * root, case)
    assert (variance, degrees) == pytest.approx(expected)


def test_with_one_review_of_each_case_cr2_is_statsmodels_hc2():
    treated, case, factors, size, values, design = history(150, 4, reviews=1)
    fitted = sm.OLS(values, design).fit(cov_type="HC2")
    found = Regression(treated, case, factors, size, None).fit(values)[:2]
    assert found == pytest.approx((fitted.params[0], fitted.bse[0] ** 2))


def test_with_nothing_to_adjust_for_sides_of_unequal_spread_get_welchs_test():
    treated = np.arange(48) >= 40
    values = np.random.default_rng(0).normal(0, np.where(treated, 4, 1))
    difference, variance, degrees = Regression(treated, np.arange(48), {}, None, None).fit(values)
    expected = stats.ttest_ind(values[treated], values[~treated], equal_var=False)
    assert (difference / variance**0.5, degrees) == pytest.approx((expected.statistic, expected.df))


def test_the_variance_is_unbiased_when_a_small_side_is_far_noisier():
    _, case, factors, size, _, design = history(50, 4, reviews=1)
    design[:, 0] = treated = case >= 40
    regression, noise = Regression(treated, case, factors, size, None), np.where(treated, 5.0, 1.0)
    truth = ((np.linalg.pinv(design)[0] * noise) ** 2).sum()
    draws = np.random.default_rng(0).normal(0, noise, (4000, 50))
    assert np.mean([regression.fit(values)[1] for values in draws]) == pytest.approx(truth, rel=0.025)


def test_the_gap_between_raw_and_adjusted_is_explained_in_full():
    treated, case, factors, size, values, _ = history(90, 5, reviews=1)
    regression = Regression(treated, case, factors, size, None)
    difference = regression.fit(values)[0]
    raw = values[treated].mean() - values[~treated].mean()
    assert sum(regression.explain(values, difference)[0].values()) == pytest.approx(raw - difference)


@pytest.mark.parametrize("ratio", [0.25, 1, 4])
def test_the_likeness_of_re_reviews_is_learnt(ratio):
    treated, case, factors, size, _, _ = history(400, 3, reviews=3)
    random = np.random.default_rng(2)
    values = random.normal(0, ratio**0.5, 400)[case] + random.normal(0, 1, len(case))
    assert Regression(treated, case, factors, size, None).likeness(values) == ratio
