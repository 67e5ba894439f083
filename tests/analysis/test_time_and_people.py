"""Before-and-after comparisons: drift, weeks, authors, other eras and outcomes that have yet to settle."""

from datetime import timedelta

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm

import daydream
from benchmarks import calibration, placebo
from daydream.analysis.comparing import adjustment
from daydream.analysis.history.shifts import level_shifts
from daydream.analysis.stats import movement
from daydream.report import Report
from tests.support.histories import START, only


def history(count=400, days=84, seed=0, **columns):
    """Pull requests at an even pace, with prompt b from the middle on. Columns are functions of the day."""
    random, day = np.random.default_rng(seed), np.linspace(0, days, count, endpoint=False)
    runs = {
        "run_id": [f"r{index}" for index in range(count)],
        "case_id": [f"c{index}" for index in range(count)],
        "started_at": [START + timedelta(days=each) for each in day],
        "prompt": np.where(day < days / 2, "a", "b"),
    }
    return pl.DataFrame(runs | {name: make(day, random) for name, make in columns.items()})


def compared(runs, metric="score", findings=None):
    tables = {} if findings is None else {"findings": findings}
    return only(
        daydream.compare(daydream.Evidence.from_frames(runs=runs, **tables), "prompt", "a", "b", metric)
    )


def drifting(step):
    return lambda day, random: day / 42 + step * (day >= 42) + random.normal(size=len(day))


def test_steady_drift_is_not_credited_to_the_change_and_a_step_on_top_of_it_is():
    runs = history(score=drifting(0))
    row = compared(runs)
    assert row["verdict"] == "inconclusive" and row["raw_difference"] > 0.8
    assert "allow for drift over time" in row["summary"] and "lack authors" in row["summary"]
    assert compared(runs.drop("started_at"))["verdict"] == "better"
    row = compared(history(score=drifting(1.5)))
    assert row["verdict"] == "better" and row["low"] < 1.5 < row["high"] < row["raw_difference"]


def test_drift_is_no_unexplained_shift_and_a_step_on_top_of_it_is():
    def shifts(step):
        runs = history(score=drifting(step)).with_columns(prompt=pl.lit("a"))
        return level_shifts(daydream.Evidence.from_frames(runs=runs))

    assert shifts(0).is_empty()
    assert abs(only(shifts(3))["at"] - (START + timedelta(days=42))) < timedelta(days=2)


@pytest.mark.parametrize("dated", [True, False])
def test_a_new_mix_of_authors_is_not_credited(dated):
    random = np.random.default_rng(0)
    careful = random.random(400) < np.repeat([0.15, 0.85], 200)
    author = 10 * careful + random.integers(0, 4, 400)
    runs = history().with_columns(
        author=pl.Series(author).cast(pl.String), score=1.5 * careful + random.normal(size=400)
    )
    runs = runs if dated else runs.drop("started_at")
    row = compared(runs)
    assert row["verdict"] == "inconclusive" and abs(row["difference"]) < 0.4 < 0.9 < row["raw_difference"]
    assert compared(runs.drop("author"))["verdict"] == "better"


def test_an_author_column_that_only_names_each_sides_bot_hides_nothing():
    runs = history(score=lambda day, random: (day >= 42) + random.normal(size=len(day)))
    assert compared(runs.with_columns(author="prompt"))["low"] == compared(runs)["low"]


def test_other_eras_teach_how_much_a_measure_moves_by_itself():
    recent = history(120, 28, score=lambda day, random: 0.9 * (day >= 14) + random.normal(size=len(day)))

    def after(shocks):
        def score(day, random):
            return shocks * random.normal(size=52)[(day // 7).astype(int)] + random.normal(size=len(day))

        past = history(1500, 364, seed=2, score=score).with_columns(
            pl.col("run_id", "case_id") + "-past",
            pl.col("started_at") - timedelta(days=364),
            prompt=pl.lit("earlier"),
        )
        return compared(pl.concat([past, recent]))

    calm, stormy = after(0), after(1)
    assert (calm["verdict"], stormy["verdict"]) == ("better", "inconclusive")
    assert calm["high"] - calm["low"] < compared(recent)["high"] - compared(recent)["low"]
    assert calm["ordinary_movement"] < 0.5 < 1.5 < stormy["ordinary_movement"]


def test_ordinary_movement_is_the_reach_of_the_same_difference_at_other_dates():
    # Twelve weeks a side. Six weeks against the next six differ by 1 on one side, and by 3 on the other.
    weekly = np.repeat([0, 1, 20, 23], 6)
    runs = history(168, 168, score=lambda day, _: weekly[(day // 7).astype(int)])
    (result,) = daydream.comparison(daydream.load(runs), "prompt", "a", "b").results
    # Those are only two dates, so stretches of five weeks are used, which give three on each side.
    assert result.effect.ordinary.weeks == 5
    assert result.effect.ordinary.moves == pytest.approx([0.8, 1, 0.8, 2.4, 3, 2.4])
    assert compared(runs)["ordinary_movement"] == pytest.approx(3)


def test_the_summed_model_is_generalised_least_squares_on_the_cases(monkeypatch):
    sizes = {"_AUTHORS": [0.4, 1], "_BURSTS": [0.2, 1], "_SHOCKS": [0.1, 1], "_DRIFTS": [0.3, 0.5, 1]}
    for name, size in sizes.items():
        monkeypatch.setattr(movement, name, np.array([size], float))
    monkeypatch.setattr(movement, "_SLIGHT", 0)
    random = np.random.default_rng(0)
    day, author = np.repeat(np.arange(-6, 7) * 7.0, 8), random.integers(1, 6, 104)
    values, treated = random.normal(size=104), day >= 0
    step = movement.MovementModel(treated, np.arange(104), day, author, None).step(values)

    same_author, apart = author[:, None] == author, np.abs(day[:, None] - day)
    walk = np.where(np.outer(day, day) > 0, np.minimum(np.abs(day)[:, None], np.abs(day)), 0) / 84
    covariance = np.eye(104) + 0.4 * same_author + 0.2 * (same_author & (apart == 0))
    covariance += 0.1 * np.exp(-apart / 10) + 0.3 * walk + 0.5 * np.outer(day, day) / 84**2
    fitted = sm.GLS(values, np.c_[np.ones(104), treated], covariance).fit()
    plain = values[treated].mean() - values[~treated].mean()
    assert (plain + step.correction, step.variance) == pytest.approx((fitted.params[1], fitted.bse[1] ** 2))


def settling(count=1500, days=56):
    """Nothing changes, but slow pull requests are acted on more, and the open ones have no outcome."""
    random = np.random.default_rng(4)
    slow = random.random(count) < 0.5
    lasted = pl.Series(np.where(slow, 25 * 24, 12)) * timedelta(hours=1)
    runs = history(count, days).with_columns(closed_at=pl.col("started_at") + pl.lit(lasted))
    closed = pl.col("closed_at") < START + timedelta(days=days)
    runs = runs.with_columns(closed_at=pl.when(closed).then("closed_at"))
    outcome = pl.Series(np.where(random.random(count) < np.where(slow, 0.8, 0.2), "acted_on", "ignored"))
    return runs, runs.select("run_id", outcome=pl.when(pl.col("closed_at").is_not_null()).then(outcome))


@pytest.mark.parametrize("metric", ["acted_on_rate", "acted_on_per_case"])
def test_young_outcomes_are_compared_with_equally_quick_ones(metric):
    runs, findings = settling()
    row = compared(runs, metric, findings)
    assert row["verdict"] == "inconclusive" and "closed within 12 hours" in row["summary"]
    assert (row["baseline"], row["candidate"]) == pytest.approx((0.2, 0.2), abs=0.05)
    assert compared(runs.drop("started_at", "closed_at"), metric, findings)["verdict"] == "worse"


def test_without_closing_dates_the_backlog_is_left_out_or_it_is_too_early():
    runs, findings = settling()
    row = compared(runs.drop("closed_at"), "acted_on_rate", findings)
    assert row["verdict"] == "inconclusive" and "too recent to have settled" in row["summary"]
    assert row["candidate_cases"] < 120
    runs, findings = settling(600, 40)
    runs = runs.drop("closed_at").with_columns(
        prompt=pl.when(pl.int_range(600) < 400).then(pl.lit("a")).otherwise(pl.lit("b"))
    )
    found = daydream.comparison(
        daydream.Evidence.from_frames(runs=runs, findings=findings), "prompt", "a", "b"
    )
    assert found.verdict == "confounded" and found.headline.startswith("It is too early to judge prompt b")


def test_very_many_runs_are_bundled_and_give_the_same_answer(monkeypatch):
    random = np.random.default_rng(0)
    later = np.arange(12_000) >= 6_000
    tenant = random.binomial(4, 0.3 + 0.3 * later)
    lines = np.exp(random.normal(4 + 0.3 * later, 1)).astype(int)
    runs = history(12_000).with_columns(
        case_id=(pl.int_range(12_000) // 2).cast(pl.String),
        tenant=pl.Series(tenant).cast(pl.String),
        lines_changed=lines,
        score=tenant - 0.4 * np.log1p(lines) + 0.2 * later + random.normal(size=12_000),
    )
    whole = compared(runs.drop("started_at"))
    monkeypatch.setattr(adjustment, "MANY_RUNS", 1000)
    bundled = compared(runs.drop("started_at"))
    assert bundled["difference"] != whole["difference"] and bundled["low"] < 0.2 < bundled["high"]
    assert (bundled["low"], bundled["high"]) == pytest.approx((whole["low"], whole["high"]), abs=0.015)


@pytest.mark.parametrize(
    "name",
    [
        "Steady drift of 0.5, mean",
        "Weekly shocks of 0.25, pooled rate",
        "A new mix of authors, mean",
        "Unsettled outcomes, per pull request",
    ],
)
def test_simulated_histories_rarely_get_a_false_verdict(name):
    ours, blind = calibration.calibrate_dated(name, 60)
    assert ours <= 0.12 < 0.2 <= blind


def test_real_histories_in_which_nothing_changed_rarely_get_a_verdict(samples):
    counts = placebo.tally(placebo.history(samples / "placebo/curl.csv"), "second")
    assert (counts["windows"], counts["baseline", "false"]) == (28, 12)
    assert counts["ours", "false"] <= 1 and counts["ours", "found"] >= 0.8 * 2 * 28


@pytest.mark.parametrize("share", [False, True])
def test_the_compare_notebook_learns_from_the_same_eras_as_compare(share):
    runs = history(300, 168, score=drifting(0)).with_columns(prompt=pl.int_range(300) // 100)
    runs.write_csv("runs.csv")
    expected = daydream.compare(daydream.load("runs.csv"), "prompt", "1", "2")["low"][0]
    assert daydream.compare(daydream.load(runs[100:]), "prompt", "1", "2")["low"][0] != pytest.approx(
        expected
    )
    report = Report("mine", sources="runs.csv", share=share)
    sides = report.sides("prompt", "1", "2", ["score"])
    found = daydream.comparison(report.history, *sides, report.column("score"))
    assert found.table["low"][0] == pytest.approx(expected) and report.study.evidence.runs.height == 200
