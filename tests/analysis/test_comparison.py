import json
from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests

import daydream
from daydream.analysis.comparing.comparison import cases_won_and_lost, comparison
from daydream.evidence.model import with_tables
from daydream.evidence.vocabulary import DIMENSIONS, RECORDED
from tests.support.histories import START, benchmark, era, evidence, only

LEAK = "The database connection leaks when the retry loop in fetch_orders raises a timeout"


def verdict(runs, by="prompt", baseline="a", candidate="b", metric="score", **options):
    runs = evidence(runs) if isinstance(runs, list) else runs
    return only(daydream.compare(runs, by, baseline, candidate, [metric], **options))


def paired(count, gain, **labels):
    """The same cases under prompts a and b. They differ far more from one another than the prompts do."""
    level = np.random.default_rng(9).normal(0, 3, count)
    sides = era("a", count, 5, 1, 0.5, "c", **labels), era("b", count, 5 + gain, 2, 0.5, "c", **labels)
    return [
        [run | {"score": run["score"] + extra} for run, extra in zip(side, level, strict=True)]
        for side in sides
    ]


def scores(runs):
    return [run["score"] for run in runs]


def test_the_same_cases_get_the_paired_t_test():
    before, after = paired(12, 0.8)
    row, expected = verdict(before + after), stats.ttest_rel(scores(after), scores(before))
    assert (row["design"], row["verdict"], row["unpaired_cases"]) == ("paired", "better", 0)
    assert (row["difference"], row["low"], row["high"], row["p_value"]) == pytest.approx(
        (0.8, *expected.confidence_interval(), expected.pvalue)
    )


def test_repeats_are_averaged_within_a_case_and_cases_without_a_partner_are_counted():
    before, after = paired(12, 0.8)
    repeats = [run | {"score": run["score"] + step} for run in after[:4] for step in (-1, 1)]
    row = verdict(before + after + repeats + era("a", 3, 50))
    assert row["p_value"] == pytest.approx(stats.ttest_rel(scores(after), scores(before)).pvalue)
    assert (row["baseline_cases"], row["candidate_runs"], row["unpaired_cases"]) == (12, 20, 3)
    assert "3 with no partner" in row["summary"]


@pytest.mark.parametrize("label", ["head_sha", "mode"])
def test_runs_of_another_commit_or_mode_are_not_partners(label):
    before, after = paired(12, 0.8)
    assert (
        verdict([run | {label: "x"} for run in before] + [run | {label: "y"} for run in after])["design"]
        == "adjusted"
    )


def test_paired_f1_comes_from_pooled_counts_with_a_jackknife_interval():
    counts = np.random.default_rng(0).integers(0, 5, (2, 10, 3))
    runs = [{"prompt": prompt, "case_id": f"c{case}"} for prompt in "ab" for case in range(10)]
    judgments = [
        {"run_id": f"r{index:05}", "judge": "j", "job": "match", "tp": tp, "fp": fp, "fn": fn}
        for index, (tp, fp, fn) in enumerate(counts.reshape(-1, 3).tolist())
    ]

    def gain(cases):
        tp, fp, fn = cases.sum(axis=1).T
        return np.diff(2 * tp / (2 * tp + fp + fn))[0]

    error = np.sqrt(9 * np.var([gain(np.delete(counts, case, axis=1)) for case in range(10)]))
    row = verdict(evidence(runs, judgments=judgments), metric="f1")
    assert (row["low"], row["high"]) == pytest.approx(stats.t.interval(0.95, 9, gain(counts), error))


def test_unrelated_cases_with_nothing_to_adjust_for_get_welchs_test():
    before, after = era("a", 15, 5), era("b", 15, 7, spread=2, seed=1)
    undated = [run | {"started_at": None} for run in before + after]
    row, welch = verdict(undated), stats.ttest_ind(scores(after), scores(before), equal_var=False)
    assert (row["design"], row["verdict"]) == ("adjusted", "better")
    assert (row["low"], row["high"]) == pytest.approx(tuple(welch.confidence_interval()), rel=0.05)
    assert "observational" in row["summary"]
    assert "lack dates and authors, so drift over time and a change in the mix" in row["summary"]


@pytest.mark.parametrize(
    ("label", "cause"), [("tenant", "repositories"), ("mode", "modes"), ("model", "models")]
)
def test_a_shift_in_the_mix_is_not_credited_and_is_named(label, cause):
    easy, hard = {label: "easy"}, {label: "hard"}
    row = verdict(
        era("a", 10, 8, **easy) + era("a", 40, 4, **hard) + era("b", 40, 8, **easy) + era("b", 10, 4, **hard)
    )
    assert (row["verdict"], row["raw_difference"], row["difference"]) == (
        "inconclusive",
        pytest.approx(2.4),
        0,
    )
    assert f"a different mix of {cause}" in row["summary"]


def test_a_gain_that_the_mix_hides_is_found():
    runs = era("a", 40, 7, tenant="x") + era("a", 20, 4, tenant="y")
    row = verdict(runs + era("b", 20, 8, tenant="x") + era("b", 40, 5, tenant="y"))
    assert (row["verdict"], row["raw_difference"], row["difference"]) == (
        "better",
        pytest.approx(0),
        pytest.approx(1),
    )


def test_larger_changes_are_allowed_for():
    sizes = np.geomspace(10, 1000, 40)
    runs = [
        run | {"lines_changed": int(lines), "score": run["score"] - np.log1p(int(lines))}
        for side, factor in ((era("a", 40, 9, 1, 0.2), 1), (era("b", 40, 9, 2, 0.2), 4))
        for run, lines in zip(side, sizes * factor, strict=True)
    ]
    row = verdict(runs)
    assert row["verdict"] == "inconclusive" and row["raw_difference"] < -1
    assert "the size of the changes" in row["summary"]


@pytest.mark.parametrize("spread", [0, 1])
def test_eras_that_share_no_size_of_change_are_confounded_by_it(spread):
    runs = [
        run | {"lines_changed": lines + spread * place, "tenant": f"repository {place % 2}"}
        for side, lines in ((era("a", 30, 8, 1), 20), (era("b", 30, 6, 2), 900))
        for place, run in enumerate(side)
    ]
    row = verdict(runs)
    assert (row["verdict"], row["difference"]) == ("confounded", pytest.approx(-2))
    assert "because the size of the work reviewed changed with it" in row["summary"]
    assert "benchmark a and b on the same cases;" in row["summary"]


def test_sizes_that_only_creep_up_do_not_hide_a_gain():
    runs = era("a", 30, 5, 1, 0.3) + era("b", 30, 7, 2, 0.3)
    row = verdict([run | {"lines_changed": 100 + place} for place, run in enumerate(runs)])
    assert (row["verdict"], row["difference"]) == ("better", pytest.approx(2, abs=0.4))


@pytest.mark.parametrize("cap", [600, 10**9])
def test_a_cost_that_grows_with_the_lines_is_not_put_down_to_an_era_of_larger_changes(cap):
    random = np.random.default_rng(3)
    lines = np.exp(np.r_[random.normal(4, 1.2, 600), random.normal(5.5, 1.2, 150)]).astype(int)
    cost = 0.05 + 0.001 * np.minimum(lines, cap) + random.normal(0, 0.01, 750)
    runs = pl.DataFrame({"prompt": ["a"] * 600 + ["b"] * 150, "lines_changed": lines, "cost_usd": cost})
    row = verdict(daydream.load(runs), metric="cost_usd")
    assert row["raw_difference"] > 0.15
    assert (row["verdict"], row["difference"]) == ("inconclusive", pytest.approx(0, abs=0.015))


def test_fewer_false_positives_in_a_table_of_counts_is_no_harm():
    cases = list(range(12))
    runs = pl.DataFrame({"prompt": ["a"] * 12 + ["b"] * 12, "case_id": cases * 2, "tp": 2, "fn": 1})
    counted = daydream.load(runs.with_columns(fp=pl.Series([3, 4] * 6 + [0] * 12)))
    found = dict(daydream.compare(counted, "prompt", "a", "b").select("metric", "verdict").rows())
    assert found == {"f1": "better", "precision": "better", "recall": "inconclusive"}
    assert verdict(counted, metric="fp")["verdict"] == "better"


def test_a_rate_cannot_rise_by_more_than_everything():
    row = verdict(rewarded(attempts("a", [0] * 20) + attempts("b", [1] * 20)), metric="reward")
    assert row["low"] < row["difference"] == row["high"] == 1


def test_it_warns_when_the_unscored_attempts_are_the_ones_that_the_baseline_passed():
    # Were all seven failures, 13 wins and 6 losses would leave p at 0.11.
    runs = attempts("a", [0] * 14 + [1] * 6) + attempts("b", [1] * 13 + [None] * 7)
    row = verdict(rewarded(runs), metric="reward")
    assert row["verdict"] == "better"
    assert "could change the verdict" in row["summary"]


def test_reviewing_each_pull_request_five_times_adds_no_certainty():
    runs = era("a", 12, 5) + era("b", 12, 5.6, seed=1)
    assert verdict(runs * 5)["p_value"] == pytest.approx(verdict(runs)["p_value"])


def test_tokens_which_the_change_determines_are_not_adjusted_for():
    assert (
        verdict(era("a", 20, 5, input_tokens=100) + era("b", 20, 7, input_tokens=900))["verdict"] == "better"
    )


@pytest.mark.parametrize("stragglers", [0, 1])
def test_a_prompt_and_a_model_that_changed_on_one_day_are_confounded(stragglers):
    runs = (
        era("a", 30, 5, model="old") + era("b", 30, 7, model="new") + era("b", 2, 7, model="old")[:stragglers]
    )
    row = verdict(runs)
    assert (row["verdict"], row["difference"]) == ("confounded", pytest.approx(2, abs=0.1))
    assert "joint effect" in row["summary"] and "benchmark a and b on the same cases" in row["summary"]
    assert verdict(runs, "model", "old", "new")["verdict"] == "confounded"


def test_runs_of_unknown_model_do_not_separate_the_changes():
    runs = era("a", 30, 5, model="old") + era("b", 30, 7, model="new") + era("a", 9, 5) + era("b", 9, 7)
    assert verdict(runs)["verdict"] == "confounded"


def test_a_model_that_only_one_side_recorded_is_no_change():
    assert verdict(era("a", 30, 5) + era("b", 30, 7, model="new"))["verdict"] == "better"


def test_sides_that_share_no_repository_are_confounded():
    assert verdict(era("a", 20, 5, tenant="x") + era("b", 20, 7, tenant="y"))["verdict"] == "confounded"


def test_a_paired_benchmark_that_changed_the_model_too_is_confounded():
    before, after = paired(12, 2)
    row = verdict([run | {"model": "old"} for run in before] + [run | {"model": "new"} for run in after])
    assert (row["design"], row["verdict"]) == ("paired", "confounded")


@pytest.mark.parametrize(("by", "part"), [("reviewer", "model"), ("release", "prompt")])
def test_a_vendors_model_and_a_releases_own_prompt_are_part_of_the_change(by, part):
    runs = [
        run | {"prompt": None, by: side, part: f"of {side}"}
        for side, mean in (("a", 5), ("b", 7))
        for run in era(side, 20, mean)
    ]
    row = verdict(runs, by)
    assert row["verdict"] == "better"
    assert f"the {part} (of a to of b) counts as part of the change" in row["summary"]


def test_a_release_is_not_credited_with_a_prompt_that_came_before_it():
    row = verdict(
        era("a", 60, 5, release="1") + era("b", 15, 8, release="1") + era("b", 60, 8, release="2"),
        "release",
        1,
        2,
    )
    assert (row["verdict"], row["difference"]) == ("inconclusive", 0)


def test_hundreds_of_repositories_and_models_are_adjusted_for():
    random = np.random.default_rng(0)
    runs = [
        run | {"tenant": f"t{tenant}", "model": f"m{model}", "score": run["score"] + tenant % 7 + model % 3}
        for run in era("a", 1500, 5) + era("b", 1500, 5.5, seed=1)
        for tenant, model in [random.integers(0, [300, 120])]
    ]
    row = verdict(runs)
    assert row["verdict"] == "better" and row["low"] < 0.5 < row["high"]


def test_holm_corrects_quality_and_cost_apart_and_the_summary_explains_a_near_miss():
    random = np.random.default_rng(3)
    runs = [
        run | {name: random.normal() for name in [*"uvwxy", "cost_usd"]}
        for side in paired(12, 0.65)
        for run in side
    ]
    table = daydream.compare(evidence(runs), "prompt", "a", "b")
    quality, cost = table.filter(pl.col("metric") != "cost_usd"), only(table.filter(metric="cost_usd"))
    assert quality["p_adjusted"].to_list() == pytest.approx(
        multipletests(quality["p_value"], method="holm")[1]
    )
    assert cost["p_adjusted"] == cost["p_value"]
    row = only(table.filter(metric="score"))
    assert row["low"] > 0 and row["verdict"] == "inconclusive"
    assert "6 metrics tested together" in row["summary"]


def test_each_metric_has_its_good_direction():
    runs = [
        run | {"cost_usd": run["score"], "nags": run["score"]} for run in era("a", 20, 5) + era("b", 20, 7)
    ]
    table = daydream.compare(evidence(runs), "prompt", "a", "b", lower_is_better=["nags"])
    assert table["metric", "verdict"].rows() == [
        ("score", "better"),
        ("nags", "worse"),
        ("cost_usd", "worse"),
    ]


def test_inconclusive_gives_the_largest_loss_and_the_cases_that_a_chosen_effect_needs():
    before, after = paired(12, 0)
    row = verdict(before + after, effects={"score": 0.1})
    spread = np.std(np.subtract(scores(after), scores(before)), ddof=1)
    assert row["cases_needed"] == pytest.approx((2.8 * spread / 0.1) ** 2 - 12, abs=4)
    assert f"a loss of up to {-row['low']:.2f} is not ruled out" in row["summary"]
    assert "to see a change of 0.10 takes about" in row["summary"]


def test_identical_results_do_not_prove_that_nothing_changed():
    row = verdict(
        [{"prompt": prompt, "case_id": f"c{case}", "success": 1} for prompt in "ab" for case in range(8)],
        metric="success",
    )
    assert row["verdict"] == "inconclusive" and row["low"] < -0.2


def test_four_cases_are_too_few():
    row = verdict(era("a", 40, 5) + era("b", 4, 50))
    assert (row["verdict"], row["raw_difference"], row["low"], row["cases_needed"]) == (
        "too_few",
        pytest.approx(45),
        None,
        1,
    )


def attempts(prompt, rewards):
    """Task attempts: a reward, ``timeout`` for the agent's own failure, or None for one without a score."""
    statuses = {"timeout": "failed", None: "unscored"}
    return [
        {
            "prompt": prompt,
            "case_id": f"t{index}",
            "run_kind": "task",
            "status": statuses.get(reward, "complete"),
        }
        | ({} if reward in statuses else {"given": reward})
        for index, reward in enumerate(rewards)
    ]


def rewarded(runs):
    given = [(f"r{index:05}", run.pop("given", None)) for index, run in enumerate(runs)]
    rows = [
        {"run_id": run, "judge": RECORDED, "metric": "reward", "value": value}
        for run, value in given
        if value is not None
    ]
    return evidence(runs, scores=rows)


def test_one_pass_and_nine_judge_errors_is_1_of_10_scored_and_no_verdict():
    row = verdict(rewarded(attempts("a", [0] * 10) + attempts("b", [1] + [None] * 9)), metric="reward")
    assert (row["verdict"], row["unscored_runs"], row["p_value"]) == ("too_few", 9, None)
    assert "1 of 10 scored" in row["summary"]


def test_many_cases_give_no_verdict_either_when_most_are_unscored():
    row = verdict(rewarded(attempts("a", [0] * 100) + attempts("b", [1] * 20 + [None] * 80)), metric="reward")
    assert row["verdict"] == "too_few"


def test_pass_timeout_timeout_is_a_third_and_a_cancelled_trial_is_not_a_zero():
    runs = [
        run | {"case_id": "t"} for run in attempts("a", [1, "timeout", "timeout"]) + attempts("b", [1, None])
    ]
    row = verdict(rewarded(runs), metric="reward")
    assert (row["baseline"], row["candidate"], row["unscored_runs"]) == (pytest.approx(1 / 3), 1, 1)


@pytest.mark.parametrize(("wins", "warned"), [(9, True), (28, False)])
def test_it_warns_when_unscored_runs_could_change_the_verdict(wins, warned):
    runs = attempts("a", [0] * 36) + attempts("b", [1] * wins + [0] * (30 - wins) + [None] * 6)
    for run in runs[30:36]:
        run["given"] = 1
    runs[0].update(status="unscored", given=None)
    runs[1].update(status="unscored", given=None)
    row = verdict(rewarded(runs), metric="reward")
    assert row["verdict"] == "better" and "30 of 36 scored for b" in row["summary"]
    assert ("could change the verdict" in row["summary"]) == warned


def two_reviewers(old):
    cases = [f"c{index}" for index in range(8)]
    found = [("old", case, {LEAK: []}, old) for case in cases] + [
        ("new", case, {LEAK: [LEAK]}) for case in cases
    ]
    return benchmark(*found, gold={case: [LEAK] for case in cases})


@pytest.mark.parametrize(
    ("old", "reason"), [({"gold_version": "v0"}, "against other gold"), ({"judge": "another"}, "by another")]
)
def test_runs_scored_against_different_gold_or_by_different_judges_are_rescored_or_refused(old, reason):
    found = comparison(two_reviewers(old), "reviewer", "old", "new", ["f1"])
    assert found.table["baseline", "candidate", "judge"].row(0) == (1, 1, "offline")
    assert any("matched again offline" in note for note in found.notes)
    with pytest.raises(daydream.DaydreamError, match=f"reviewer old were scored {reason}"):
        verdict(two_reviewers(old), "reviewer", "old", "new", "f1", judge="panel")


def assessed(judge_of):
    runs = era("a", 10, 5) + era("b", 10, 5)
    rows = [
        {
            "run_id": f"r{index:05}",
            "judge": judge,
            "metric": "readability",
            "value": run.pop("score", 0) + bias,
        }
        for index, run in enumerate(runs)
        for judge, bias in judge_of[run["prompt"]]
    ]
    return evidence(runs, scores=rows)


def test_dimensions_scored_by_different_judges_are_refused():
    with pytest.raises(daydream.DaydreamError, match="scored by lenient and not by the judge harsh"):
        verdict(assessed({"a": [("harsh", 0)], "b": [("lenient", 3)]}), metric="readability")


def test_the_judge_that_saw_both_sides_is_chosen_and_named():
    runs = assessed({"a": [("shared", 0)], "b": [("shared", 0), ("lenient", 3)]})
    row = verdict(runs, metric="readability")
    assert (row["judge"], row["difference"]) == ("shared", 0)
    assert "judged by shared" in row["summary"]


def test_a_dimension_that_nobody_assessed_is_estimated_offline_and_says_so():
    runs = [
        run | {"overview": "This change adds a retry to the order client. It looks safe."}
        for run in era("a", 6, 5) + era("b", 6, 5)
    ]
    row = verdict(runs, metric="readability")
    assert row["judge"] == "offline" and row["summary"].startswith("By rule-based estimates")


def test_outcome_rates_are_pooled_over_settled_findings_only():
    runs = era("a", 10, 0) + era("b", 10, 0)
    outcomes = [["acted_on", "dismissed", "ignored", "ignored"]] * 9 + [["acted_on"] * 4]
    outcomes += [["acted_on", None, None]] * 4 + [["ignored", None]] * 4 + [[None]] * 2
    findings = [
        {"run_id": f"r{run:05}", "finding_id": str(index), "outcome": outcome}
        for run, each in enumerate(outcomes)
        for index, outcome in enumerate(each)
    ]
    table = daydream.compare(
        evidence(runs, findings=findings), "prompt", "a", "b", ["acted_on_rate", "dismissed_rate"]
    )
    assert table["baseline", "candidate", "candidate_cases", "higher_is_better"].rows() == [
        (13 / 40, 4 / 8, 8, True),
        (9 / 40, 0, 8, False),
    ]
    assert table["difference"].to_list() == pytest.approx([4 / 8 - 13 / 40, -9 / 40])


def test_chatter_and_unfinished_reviews_do_not_count_without_select():
    runs = (
        era("a", 10, 5) + era("b", 10, 5) + era("b", 10, 99, mode="reply") + era("b", 10, 99, status="failed")
    )
    assert verdict(runs)["candidate"] == pytest.approx(5)


def test_results_do_not_depend_on_the_order_of_rows():
    runs = evidence(
        (era("a", 30, 5, tenant="x") + era("a", 9, 3, tenant="y") + era("b", 20, 6, tenant="x")) * 2
    )
    shuffled = with_tables(runs, runs=runs.runs.sample(fraction=1, shuffle=True, seed=1))
    assert verdict(shuffled) == verdict(runs)


@pytest.mark.parametrize(
    ("values", "typed"),
    [
        (["8f42b0bedd936359", "cfc389c75e7e925d"], ["8f42", "cfc"]),
        ([0.0, 0.7], ["0", "0.70"]),
        ([False, True], ["false", True]),
        ([None, "v2"], ["unknown", "V2"]),
    ],
)
def test_labels_are_found_as_users_type_them(values, typed):
    runs = [
        run | {"variant": value}
        for value, mean in zip(values, (5, 8), strict=True)
        for run in era(str(value), 9, mean)
    ]
    assert verdict(runs, "variant", *typed)["difference"] == pytest.approx(3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("promt", "abc1", "abc2"), "did you mean 'prompt'"),
        (("prompt", "abc", "abc2"), "more than one prompt"),
        (("prompt", "abc1", "abc1000"), "the same prompt"),
        (("release", "1.1", "2.0"), "no selected run with release '1.1'"),
        (("model", "x", "y"), "No selected run has a model"),
        (("release", "1.10", "2.0", "scor"), "did you mean 'score'"),
        (("release", "1.10", "2.0", "tenant"), "does not hold numbers"),
        (("release", "1.10", "2.0", "f1"), "have no f1; choose from score"),
    ],
)
def test_a_mistake_gets_a_sentence_that_names_it(arguments, message):
    with pytest.raises(daydream.DaydreamError, match=message):
        verdict(era("abc1000", 6, 5, release="1.10") + era("abc2000", 6, 5, release="2.0"), *arguments)


def test_cases_won_and_lost_name_their_runs():
    runs = benchmark(
        *[("old", "won", {}), ("old", "lost", {"a": ["x"]}), ("old", "clean", {})],
        *[("new", "won", {"a": ["x"]}), ("new", "lost", {"a": ["x"], "b": []}), ("new", "clean", {})],
        gold={"won": ["x"], "lost": ["x"], "clean": []},
    )
    table = cases_won_and_lost(runs, "reviewer", "old", "new", "f1")
    assert table["case_id", "result", "difference", "candidate_runs"].rows() == [
        ("won", "won", 1, ["r00003"]),
        ("clean", "tied", 0, ["r00005"]),
        ("lost", "lost", pytest.approx(-1 / 3), ["r00004"]),
    ]


def test_sentences_put_gold_before_developers_before_a_judges_scores():
    cases = [f"c{index}" for index in range(14)]
    runs = benchmark(
        *[("bot", case, {"a": []}, {"prompt": "a"}) for case in cases],
        *[("bot", case, {"a": ["x"]}, {"prompt": "b"}) for case in cases],
        gold={case: ["x"] for case in cases},
    )
    later = pl.col("run_id") >= "r00014"
    estimates = runs.runs.select(
        "run_id", judge=pl.lit("offline"), metric=pl.lit(DIMENSIONS[2]), value=7.0 - later, reason=None
    )
    findings = runs.findings.with_columns(
        outcome=pl.when(later).then(pl.lit("acted_on")).otherwise(pl.lit("ignored"))
    )
    found = comparison(with_tables(runs, scores=estimates, findings=findings), "prompt", "a", "b")
    assert (found.verdict, found.basis) == ("better", "gold")
    assert found.headline.startswith("Prompt b raised F1") and "read" not in found.headline
    assert [sentence.split(" (")[0] for sentence in found.sentences if "No clear" not in sentence] == [
        "Prompt b raised F1",
        "Prompt b raised the share of findings acted on",
        "By rule-based estimates of wording, which do not decide, it lowered readability.",
    ]


@pytest.mark.parametrize(("judge", "expected"), [(None, (0.012, 0.171)), ("openai_gpt-5.2", (-0.012, 0.122))])
def test_code_review_bench_intervals_are_near_the_reference(samples, judge, expected):
    runs = daydream.load(samples / "martian")
    row = verdict(runs, "reviewer", "bugbot", "augment", "f1", judge=judge, counting="published")
    assert (row["low"], row["high"]) == pytest.approx(expected, abs=0.015)
    assert row["verdict"] == ("inconclusive" if judge else "better")


def test_the_fine_tuned_model_is_better_on_terminal_bench(samples):
    runs = daydream.load(samples / "harbor-public/terminal-bench-2")
    row = only(daydream.compare(runs, "source", "qwen3.5-9b", "tmax-9b").filter(metric="reward"))
    assert (row["design"], row["verdict"], row["baseline_cases"], row["unscored_runs"]) == (
        "paired",
        "better",
        89,
        6,
    )
    assert (row["difference"], row["low"], row["high"]) == pytest.approx((0.0607, 0.0074, 0.1140), abs=0.002)


@pytest.mark.parametrize("seed", range(8))
def test_any_ragged_history_gives_finite_figures_and_sentences(seed):
    random = np.random.default_rng(seed)
    for _ in range(12):
        runs = ragged_history(random)
        found = comparison(
            runs, random.choice(["prompt", "release", "model", "reviewer", "tenant"]), "a", "b"
        )
        json.dumps(found.by_repository().table.to_dicts(), allow_nan=False)
        json.dumps(found.table.to_dicts(), allow_nan=False)
        words = " ".join(
            [found.headline, found.summary, *found.sentences, *found.notes, *found.table["summary"]]
        )
        assert not {"nan", "inf", "None", "n/a"} & set(words.replace("(", " ").replace(",", " ").split())
        for row in found.table.filter(pl.col("verdict") != "too_few").to_dicts():
            assert row["low"] <= row["difference"] <= row["high"] and row["low"] < row["high"]
            assert row["p_value"] <= row["p_adjusted"] <= 1
            assert row["verdict"] not in ("better", "worse") or row["low"] * row["high"] > 0


def ragged_history(random):
    """Few runs, with gaps, ties, constants and labels that go together."""
    count, cases = random.integers(4, 70), random.integers(1, 40)
    side = np.arange(count) % 2

    def label():
        kinds = [side, side ^ (random.random(count) < 0.1), random.integers(0, 4, count)]
        return ["a", "b", *np.array(["a", "b", "c", None])[kinds[random.integers(3)]][2:]]

    def number():
        kinds = [side * 1.0, np.zeros(count), random.integers(0, 2, count), random.lognormal(0, 2, count)]
        return pl.Series(kinds[random.integers(4)], dtype=pl.Float64).set(
            pl.Series(random.random(count) < 0.1), None
        )

    columns = {name: label() for name in ("prompt", "release", "model", "reviewer", "tenant")}
    columns |= {name: number() for name in ("score", "cost_usd", "success", "lines_changed")}
    columns["case_id"] = random.integers(0, cases, count).astype(str)
    hours = [np.arange(count), 500 * side, random.integers(0, 9000, count), np.zeros(count)][
        random.integers(4)
    ]
    for name, later in (("started_at", 0), ("closed_at", random.integers(-5, 900, count))):
        known = random.random(count) < random.choice([0, 0.85, 1])
        moments = (START + timedelta(hours=float(hour)) for hour in hours + later)
        times = [moment if has else None for moment, has in zip(moments, known, strict=True)]
        columns[name] = pl.Series(times, dtype=pl.Datetime("us", "UTC"))
    columns |= {"author": label(), "finding_count": random.integers(0, 2, count)}
    findings = [
        {
            "run_id": f"r{run:05}",
            "finding_id": str(index),
            "outcome": ["acted_on", "ignored", None][random.integers(3)],
        }
        for index, run in enumerate(random.integers(0, count, count))
    ]
    return evidence(pl.DataFrame(columns).with_columns(duration_s=1.0).to_dicts(), findings=findings)


def test_a_headline_on_thin_evidence_does_not_read_as_no_change():
    found = comparison(evidence(era("a", 6, 5, spread=3) + era("b", 6, 5, 1, spread=3)), "prompt", "a", "b")
    assert found.headline.endswith("even a large change might not show.")
