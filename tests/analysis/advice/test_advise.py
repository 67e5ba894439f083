"""The search for filters, on simulated reviews whose truth is planted, and on real ones."""

from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest

import daydream
from daydream import advice

START = datetime(2026, 3, 1, tzinfo=UTC)


def history(review, cases=40, dated=True):
    """`review(case)` gives each finding's columns, and `useful`."""
    times = [START + timedelta(days=case) if dated else None for case in range(cases)]
    findings = pl.DataFrame([{"run_id": f"r{case}"} | each for case in range(cases) for each in review(case)])
    outcome = pl.when("useful").then(pl.lit("acted_on")).otherwise(pl.lit("ignored"))
    return daydream.Evidence.from_frames(
        runs=pl.DataFrame(
            {"run_id": [f"r{case}" for case in range(cases)], "reviewer": "bot", "started_at": times}
        ),
        findings=findings.with_columns(outcome=outcome).drop("useful"),
    )


def mixed(case, findings):
    """In an order that says nothing."""
    return [findings[index] for index in np.random.default_rng(case).permutation(len(findings))]


def docs_are_noise(case):
    return mixed(
        case,
        [
            {"path": "docs/it's.md", "useful": False},
            {"path": "src/a.py", "useful": True},
            {"path": "src/a.py", "useful": False},
        ],
    )


@pytest.mark.parametrize(
    ("dated", "held_out", "cases"), [(True, "later", 16), (False, "cross-validated", 40)]
)
def test_a_planted_habit_is_found_and_what_if_confirms_it(dated, held_out, cases):
    evidence = history(docs_are_noise, dated=dated)

    best = daydream.advise(evidence).row(0, named=True)

    assert (best["recommended"], best["held_out"], best["cases"]) == (True, held_out, cases)
    assert (best["noise_removed"], best["hits_kept"]) == (0.5, 1.0)
    assert (best["f_before"], best["f_after"]) == pytest.approx((2 / 4, 2 / 3))
    varied = daydream.what_if(evidence, keep=best["keep"], name="after")
    assert advice.rated_findings(varied, "after")["path"].to_list() == ["src/a.py"] * 80


def test_a_habit_that_ended_is_not_recommended():
    def review(case):
        return mixed(
            case, [{"severity": "low", "useful": case >= 24}, {"severity": "high", "useful": case < 24}]
        )

    best = daydream.advise(history(review)).row(0, named=True)
    assert "low" in best["drops"]
    assert (best["recommended"], best["noise_removed"], best["hits_kept"]) == (False, 0.0, 0.0)


def test_chance_alone_seldom_gives_advice():
    def advised(seed):
        random = np.random.default_rng(seed)

        def review(_):
            rate = random.beta(2, 3)
            return [
                {
                    "severity": random.choice(["low", "high"]),
                    "category": f"c{random.integers(8)}",
                    "useful": random.random() < rate,
                }
                for _ in range(5)
            ]

        return daydream.advise(history(review, dated=seed % 2))["recommended"].any()

    assert sum(map(advised, range(20))) <= 2


def test_security_findings_are_dropped_only_on_request_and_never_in_silence():
    def review(case):
        noise = [{"kind": kind, "severity": "low", "useful": False} for kind in ("security", "style")]
        return mixed(case, [*noise, {"kind": "defect", "severity": "high", "useful": True}])

    evidence = history(review)
    careful, bold = (daydream.advise(evidence, protect=flag).row(0, named=True) for flag in (True, False))

    assert (careful["noise_removed"], careful["serious_dropped"]) == (0.5, 0)
    kept = advice.rated_findings(daydream.what_if(evidence, keep=careful["keep"], name="after"), "after")
    assert set(kept["kind"]) == {"defect", "security"}
    assert (bold["noise_removed"], bold["serious_dropped"]) == (1.0, 40)
    assert "40 of them security findings or critical ones" in bold["drops"]


def test_the_goal_decides_how_many_hits_may_go():
    def review(case):  # A fifth of the hits are rated low, among four fifths of the noise.
        low = [{"severity": "low", "useful": n == 0} for n in range(17)]
        return mixed(case, low + [{"severity": "high", "useful": n < 4} for n in range(8)])

    evidence = history(review)
    assert not daydream.advise(evidence).filter("recommended", pl.col("drops").str.contains("low")).height
    for goal in ({"keep_hits": 0.75}, {"beta": 0.5}):
        best = daydream.advise(evidence, **goal).row(0, named=True)
        assert (best["recommended"], best["noise_removed"], best["hits_kept"]) == (True, 0.8, 0.8)


def test_too_little_evidence_gives_no_rows_and_none_gives_a_sentence():
    assert daydream.advise(history(docs_are_noise, cases=6)).is_empty()
    unrated = daydream.Evidence.from_frames(runs=pl.DataFrame({"run_id": ["r1"], "reviewer": "bot"}))
    with pytest.raises(daydream.DaydreamError, match="bot has no gold or outcomes"):
        daydream.advise(unrated, "bot")


def test_a_signals_area_is_that_of_scikit_learn():
    from sklearn.metrics import roc_auc_score

    random = np.random.default_rng(1)

    def review(_):
        return [
            {"confidence": f"{score}%", "useful": random.random() < score / 100}
            for score in random.integers(1, 10, 4) * 10
        ]

    rated = advice.rated_findings(history(review))
    verdicts = {row["signal"]: row for row in advice.signals(rated).iter_rows(named=True)}
    assert verdicts["confidence"]["value"] == pytest.approx(
        roc_auc_score(rated["useful"], rated["confidence_score"])
    )
    assert [row["verdict"] for row in verdicts.values()] == [
        "not given",
        "means something",
        "no clear meaning",
    ]
    half = advice.cutoffs(rated).filter(keep="confidence_score >= 0.5").row(0, named=True)
    assert half["hits"] == rated.filter("useful", pl.col("confidence_score") >= 0.5).height


def test_spend_that_buys_nothing_is_named():
    evidence = history(lambda case: [{"useful": case % 2 == 0}], cases=60)
    runs = evidence.runs.with_columns(cost_usd=1.0, lines_changed=pl.Series([300, 5] * 30))
    [proposal] = advice.proposals(evidence.replace(runs=runs)).iter_rows(named=True)
    assert proposal["headline"] == "Spend less on runs whose size is “under 20 lines”."
    assert proposal["effect"].startswith("They take 50% of the spend and bring 0% ")


def test_each_miss_has_its_cause():
    runs = ["failed", "silent", "near", "unread", "far"]
    evidence = daydream.Evidence.from_frames(
        runs=pl.DataFrame(
            {
                "run_id": runs,
                "case_id": runs,
                "reviewer": "bot",
                "run_kind": "benchmark",
                "status": ["failed", *["complete"] * 4],
            }
        ),
        gold=pl.DataFrame(
            {"case_id": runs, "title": "The total ignores shipping", "path": "cart.py", "start_line": 50}
        ),
        findings=pl.DataFrame(
            {
                "run_id": runs[2:],
                "title": "Rename this",
                "path": ["cart.py", "b.py", "cart.py"],
                "start_line": [55, 1, 200],
            }
        ),
        tool_calls=pl.DataFrame({"run_id": runs[3:], "paths": [["b.py"], ["cart.py"]]}),
    )
    assert dict(advice.known_defects(evidence)["run_id", "cause"].rows()) == {
        "failed": "the review failed",
        "silent": "it said nothing",
        "near": "it commented nearby",
        "unread": "it never read the file",
        "far": "it commented on other things",
    }


def test_a_real_tools_silence_is_found(samples):
    evidence = daydream.load(samples / "martian")
    silence = advice.proposals(evidence, "coderabbit").filter(action="coverage").row(0, named=True)
    assert silence["headline"] == "Find out why coderabbit said nothing on 11 of 50 pull requests."
    assert silence["effect"].startswith("They hold 32 of its 83 misses.")
    defects = advice.known_defects(evidence, "coderabbit")
    assert defects["bug_type"].count() == defects.height == 137
    assert defects.filter(case_id="keycloak#37429")["language", "bug_type"].row(0) == (
        "Java",
        "incorrect_value",
    )
