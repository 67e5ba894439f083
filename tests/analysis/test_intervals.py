import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.power import TTestPower

from daydream.analysis.stats.intervals import Estimate, holm, pooled
from tests.support.histories import only


@given(st.lists(st.floats(0, 1), min_size=1, max_size=9))
def test_holm_equals_statsmodels(p_values):
    assert holm(p_values) == pytest.approx(multipletests(p_values, method="holm")[1])


def test_a_mean_of_independent_rows_gets_the_t_interval():
    values = np.random.default_rng(0).normal(5, 2, 9)
    frame = pl.DataFrame({"numerator": values, "denominator": 1, "case_id": None})
    row = only(pooled(frame, share=False))
    assert (row["low"], row["high"]) == pytest.approx(
        tuple(stats.ttest_1samp(values, 0).confidence_interval())
    )


def test_repeating_every_case_does_not_narrow_a_shares_interval():
    frame = pl.DataFrame({"numerator": [1] * 14 + [0] * 6, "denominator": 1, "case_id": range(20)})
    assert pooled(pl.concat([frame] * 10))["low", "high"].row(0) == pytest.approx(
        pooled(frame)["low", "high"].row(0)
    )


def test_a_perfect_record_still_leaves_doubt():
    row = only(pooled(pl.DataFrame({"numerator": 1, "denominator": 1, "case_id": range(6)})))
    assert (row["low"], row["high"]) == pytest.approx(
        tuple(stats.binomtest(6, 6).proportion_ci(method="wilson"))
    )


def test_what_is_detectable_and_the_cases_needed_agree_with_statsmodels():
    estimate = Estimate.of(0.1, 1 / 30, 29, 30, 10)
    assert estimate.detectable(1) == pytest.approx(
        TTestPower().solve_power(nobs=30, alpha=0.05, power=0.8), rel=0.01
    )
    needed = TTestPower().solve_power(effect_size=0.25, alpha=0.05 / 7, power=0.8)
    assert estimate.cases_for(0.25, 30, 7) == pytest.approx(needed, abs=1.5)


def test_cases_that_all_agree_get_the_sign_test():
    assert Estimate.of(1.0, 0.0, 7, 8, 10).p_value == pytest.approx(stats.binomtest(8, 8).pvalue)
