import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import cohen_kappa_score
from statsmodels.stats.inter_rater import cohens_kappa

import daydream
from daydream.analysis.judges import sensitivity
from daydream.analysis.judges.agreement import agreement, disagreements
from daydream.cli.main import main
from daydream.evidence.model import from_frames
from daydream.judging.panel import convene
from tests.support import judging
from tests.support.provider import Provider


def scored(cases=None, **judges):
    """Evidence in which each judge gave the runs these readability scores."""
    count = len(next(iter(judges.values())))
    runs = pl.DataFrame({"run_id": [f"r{n:03}" for n in range(count)], "case_id": cases})
    scores = [
        runs.select(
            "run_id", judge=pl.lit(name), metric=pl.lit("readability"), value=pl.Series(values, dtype=float)
        )
        for name, values in judges.items()
    ]
    return from_frames(runs=runs, scores=pl.concat(scores))


def between(evidence):
    [row] = agreement(convene(evidence)).between.to_dicts()
    return row


def noisy_scores(count):
    generator = np.random.default_rng(1)
    first = generator.integers(0, 11, count)
    return first, np.clip(first + generator.integers(-1, 4, count), 0, 10)


def test_kappa_its_interval_and_bias_equal_outside_references():
    first, second = noisy_scores(400)
    row = between(scored(a=first, b=second))
    reference = cohens_kappa(np.histogram2d(first, second, np.arange(12))[0], wt="quadratic")
    assert row["kappa"] == pytest.approx(cohen_kappa_score(first, second, weights="quadratic"))
    assert (row["kappa_low"], row["kappa_high"]) == pytest.approx(
        (reference.kappa_low, reference.kappa_upp), abs=0.005
    )
    assert row["bias_low"] < row["bias"] == pytest.approx((second - first).mean())


def test_repeat_reviews_of_one_case_do_not_narrow_the_interval():
    first, second = noisy_scores(20)
    cases = [f"c{n:02}" for n in range(20)]
    once = between(scored(cases, a=first, b=second))
    often = between(scored(cases * 10, a=np.tile(first, 10), b=np.tile(second, 10)))
    assert (often["count"], often["kappa_low"]) == (200, pytest.approx(once["kappa_low"]))


def test_what_cannot_be_known_is_null():
    assert between(scored(a=[7] * 9, b=[7] * 9))["kappa"] is None
    few = between(scored(a=[1, 5, 9, None], b=[1, 5, 9, 3]))
    assert (few["count"], few["kappa"], few["kappa_low"]) == (3, 1, None)
    assert between(scored(a=range(6), b=range(6)))["kappa_low"] == pytest.approx(0.025 ** (1 / 6))


def test_the_widest_disagreements_come_first():
    found = agreement(convene(scored(a=[5, 5, 5, 9], b=[5, 6, 7, 1])))
    rows = disagreements(found, on_gold=False)
    assert rows.select("run_id", "high_judges", "gap").rows() == [("r003", ["a"], 8), ("r002", ["b"], 2)]


def test_a_verdict_that_changes_with_the_judge():
    noise, later = np.tile([-1, 0, 1, 0], 20), np.arange(80) >= 40
    evidence = scored([f"c{n}" for n in range(80)], keen=5 + noise + 2 * later, flat=5 + noise)
    runs = evidence.runs.with_columns(
        prompt=pl.Series(np.where(later, "new", "old")),
        started_at=pl.Series([datetime(2026, 8, 1, tzinfo=UTC) + timedelta(hours=6 * n) for n in range(80)]),
    )
    evidence = from_frames(runs=runs, scores=evidence.scores)
    rows = sensitivity.verdicts(evidence, sensitivity.rankings(evidence))
    assert rows.select("judge", "verdict", "changed").rows() == [
        ("flat", "inconclusive", True),
        ("keen", "better", True),
    ]


def test_repeatability_of_a_model_and_a_person_and_nothing_is_paid_unasked(monkeypatch):
    evidence, score = judging.history(range(1, 9)), 4
    with Provider(lambda request: judging.assessment(judging.fenced(request, "packet"), score)) as provider:
        judging.use(provider, monkeypatch)
        assert agreement(convene(evidence)).judges == ["offline"]
        convene(evidence, ["model"])
        assert len(judging.asked_runs(provider)) == 8
        score = 6
        for _ in range(2):
            convene(evidence, ["model"], repeat=5)
        assert len(judging.asked_runs(provider)) == 5
        monkeypatch.delenv("DAYDREAM_JUDGE_MODEL")
        Path("mine.csv").write_text("run_id,readability\nrun-1,5\nrun-2,8\nrun-1,2\n")
        found = agreement(convene(evidence, labels=["mine.csv"]))
        assert provider.requests == []
    assert found.judges == ["labels", "model:judge-1", "offline"]
    again = found.repeatability.filter(metric="readability").select("first", "count", "bias")
    assert again.rows() == [("labels", 1, -3), ("model:judge-1", 5, 2)]
    assert found.between.filter(first="labels", second="model:judge-1")["bias"].to_list() == [-2.5]


def test_force_leaves_a_second_opinion(monkeypatch):
    with Provider(judging.answer) as provider:
        judging.use(provider, monkeypatch)
        daydream.assess(judging.history(), "model")
        daydream.assess(judging.history([1, 2]), "model", force=True)
    again = agreement(convene(judging.history())).repeatability
    assert again.select("count", "distance").unique().rows() == [(2, 0)]


def test_the_three_public_judges_as_published(samples, capsys):
    assert main(["judge", "agreement", str(samples / "martian"), "--json", "-"]) == 0
    result = json.loads(capsys.readouterr().out)
    models = [row for row in result["agreement"] if row["second"] != "offline"]
    assert [row["count"] for row in models] == [1644] * 3
    assert all(0.92 <= round(row["kappa"], 2) <= 0.94 for row in models)
    opus = daydream.leaderboard(daydream.load(samples / "martian"), judge=models[0]["first"])
    ranked = [row["reviewer"] for row in result["rankings"] if row["judge"] == models[0]["first"]]
    assert ranked == opus["reviewer"].to_list()


def test_a_named_model_is_paid_for_what_its_cache_lacks(monkeypatch):
    with Provider(judging.answer) as provider:
        judging.use(provider, monkeypatch)
        daydream.assess(judging.history([1]), "model:other")
        convene(judging.history(), ["model:other"])
        assert judging.asked_runs(provider) == ["run-1", "run-2", "run-3"]
