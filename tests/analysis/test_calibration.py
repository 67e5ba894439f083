"""A quick, seeded run of benchmarks/calibration.py. Its limits allow for its own sampling error."""

import numpy as np
import pytest
import statsmodels.api as sm

import daydream
from benchmarks import calibration
from daydream.analysis.comparing.effects import EffectEstimator
from daydream.analysis.comparing.verdicts import decide
from daydream.evidence.vocabulary import DIMENSIONS
from tests.support.histories import evidence

HISTORIES = 150


def slack(rate):
    return 2.5 * np.sqrt(rate * (1 - rate) / HISTORIES)


@pytest.mark.parametrize("name", calibration.SCENARIOS)
def test_verdicts_are_calibrated(name):
    found = calibration.calibrate(name, HISTORIES)
    assert found.false <= calibration.MOST_FALSE + slack(0.05)
    assert found.coverage >= calibration.COVERAGE[0] - slack(0.05)
    assert found.abstained < 0.05
    if found.power is not None:
        assert found.power >= found.reference_power - calibration.POWER_GAP - slack(0.1)
    if name == "Repository mix shift":
        assert found.naive_false > 0.9


def test_the_calibration_gets_the_answers_of_compare():
    history = calibration.SCENARIOS["Planted +0.8, re-review clusters"].draw(np.random.default_rng(0))
    known = history.covariates
    lines = np.expm1(known.size).round().clip(0)
    known.size[:] = np.log1p(lines)
    runs = [
        {"prompt": "b" if treated else "a", "case_id": str(known.case[row]), "lines_changed": int(lines[row])}
        | {"started_at": None}  # these scenarios have no dates
        | {name: str(known.labels[name][row]) for name in ("tenant", "mode", "head_sha")}
        for row, treated in enumerate(history.treated)
    ]
    scores = [
        {"run_id": f"r{row:05}", "judge": "j", "metric": measure.metric.name, "value": value}
        for measure in history.measures
        for row, value in enumerate(measure.numerator)
    ]
    table = daydream.compare(evidence(runs, scores=scores), "prompt", "a", "b", DIMENSIONS)
    study = EffectEstimator(
        known, "prompt", np.flatnonzero(~history.treated), np.flatnonzero(history.treated)
    )
    results = decide([study.effect(measure) for measure in history.measures])
    assert table["low", "p_adjusted"].to_numpy() == pytest.approx(
        np.array([(r.low, r.p_adjusted) for r in results])
    )


def test_the_reference_model_is_statsmodels_mixed_model():
    random = np.random.default_rng(0)
    case = np.repeat(np.arange(150), random.geometric(0.4, 150))
    columns = np.column_stack([case % 2, np.ones(len(case)), random.normal(size=len(case))])
    values = 0.2 * columns[:, 0] + random.normal(size=150)[case] + random.normal(size=len(case))
    fitted = sm.MixedLM(values, columns, case).fit()
    estimate, p_value = calibration.mixed_model(columns, values[:, None], case)
    assert (estimate[0], p_value[0]) == pytest.approx((fitted.params[0], fitted.pvalues[0]), abs=0.01)
