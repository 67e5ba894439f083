import json

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching

import daydream
from daydream.analysis.gold import breakdowns, counting
from daydream.evidence.model import with_tables
from tests.support.histories import benchmark, evidence, only

OPUS, GPT = "anthropic_claude-opus-4-5-20251101", "openai_gpt-5.2"
SONNET = "anthropic_claude-sonnet-4-5-20250929"
LEAK = "The database connection leaks when the retry loop in fetch_orders raises a timeout"


@pytest.fixture(scope="module")
def martian(samples):
    return daydream.load(samples / "martian")


def counts(found, gold, **options):
    row = only(daydream.leaderboard(benchmark(("bot", "c", found), gold={"c": gold}), **options))
    return row["tp"], row["fp"], row["fn"]


def test_one_finding_matched_to_two_gold_entries_is_one_hit():
    assert counts({"a": ["x", "y"]}, ["x", "y"]) == (1, 0, 1)
    assert counts({"a": ["x", "y"]}, ["x", "y"], counting="published") == (2, 0, 0)


def test_two_findings_matched_to_one_gold_entry_are_a_hit_and_a_duplicate():
    runs = benchmark(("bot", "c", {"a": ["x"], "b": ["x"], "c": []}), gold={"c": ["x"]})
    outcomes = counting.finding_outcomes(counting.choose_gold_basis(runs))
    assert outcomes["gold_id", "result"].rows() == [
        ("x", "hit"),
        ("x", "duplicate"),
        (None, "false_positive"),
    ]
    assert counts({"a": ["x"], "b": ["x"]}, ["x"]) == (1, 1, 0)


def test_edges_ax_ay_bx_give_two_hits_where_a_greedy_choice_gives_one():
    assert counts({"a": ["x", "y"], "b": ["x"]}, ["x", "y"]) == (2, 0, 0)


def test_two_gold_entries_with_equal_text_and_different_severity_stay_two():
    runs = benchmark(("bot", "c", {"a": ["x"]}), gold={"c": ["x", "y"]})
    runs = with_tables(
        runs, gold=runs.gold.with_columns(title=pl.lit(LEAK), severity=pl.Series(["high", "low"]))
    )
    assert daydream.leaderboard(runs)["tp", "fn"].row(0) == (1, 1)
    recall = breakdowns.recall_by_severity(counting.choose_gold_basis(runs))
    assert recall["severity", "found", "total"].rows() == [("high", 1, 1), ("low", 0, 1)]


def test_no_findings_on_a_case_with_gold_is_recall_0_and_no_precision():
    row = only(daydream.leaderboard(benchmark(("bot", "c", {}), gold={"c": ["x"]})))
    assert (row["recall"], row["f1"], row["precision"], row["precision_high"]) == (0, 0, None, None)


@pytest.mark.parametrize(("found", "total"), [(17, 20), (850, 1000)])
def test_17_of_20_and_850_of_1000_show_their_count_and_interval(found, total):
    attempts = [("bot", f"c{index}", {"a": ["x"]} if index < found else {}) for index in range(total)]
    row = only(daydream.leaderboard(benchmark(*attempts, gold={case: ["x"] for _, case, _ in attempts})))
    wilson = stats.binomtest(found, total).proportion_ci(method="wilson")
    assert (row["tp"], row["cases"], row["recall"]) == (found, total, 0.85)
    assert (row["recall_low"], row["recall_high"]) == pytest.approx(tuple(wilson))


@pytest.mark.parametrize("how", counting.COUNTINGS)
def test_a_finding_that_matches_optional_gold_is_neither_true_nor_false(how):
    assert counts({"a": ["x"], "b": ["y?"]}, ["x", "y?", "z?"], counting=how) == (1, 0, 0)


def test_a_clean_case_makes_findings_false_and_a_case_without_gold_does_not():
    runs = benchmark(("bot", "clean", {"a": []}), ("bot", "no gold", {"a": [], "b": []}), gold={"clean": []})
    assert daydream.leaderboard(runs)["cases", "tp", "fp", "fn"].row(0) == (1, 0, 1, 0)


def test_a_failed_attempt_misses_its_gold_and_a_judge_failure_is_unscored():
    runs = benchmark(
        ("bot", "c", {"a": ["x"]}, {"model": "m"}),
        ("bot", "c", {"a": ["x"]}, {"status": "failed", "judge": None}),
        ("bot", "c", {"a": []}, {"state": "failed", "model": "m"}),
        gold={"c": ["x", "y"]},
    )
    assert daydream.leaderboard(runs)["tp", "fp", "fn", "runs", "unscored"].rows() == [(1, 0, 3, 2, 1)]


def test_chatter_and_unfinished_reviews_do_not_count_without_select():
    history = {"run_kind": "review"}
    runs = benchmark(
        ("bot", "c", {"a": ["x"]}, history),
        ("bot", "c", {}, {**history, "mode": "reply"}),
        ("bot", "c", {}, {**history, "status": "partial"}),
        gold={"c": ["x"]},
    )
    assert only(daydream.leaderboard(runs))["recall"] == 1


def test_set_ups_of_one_reviewer_are_told_apart_by_what_differs():
    runs = benchmark(
        ("pi", "c", {"a": ["x"]}, {"model": "large", "prompt": "a" * 16, "release": "1"}),
        ("pi", "c", {}, {"model": "large", "prompt": "b" * 16, "release": "1"}),
        ("pi", "c", {}, {"model": "small", "prompt": "a" * 16, "release": "1", "source": "job"}),
        ("pi", "c", {}, {"status": "failed", "source": "job"}),
        ("vendor", "c", {}, {"model": "theirs"}),
        gold={"c": ["x"]},
    )
    assert daydream.leaderboard(runs)["reviewer", "runs"].rows() == [
        ("pi (large, prompt aaaaaaaa)", 1),
        ("pi (large, prompt bbbbbbbb)", 1),
        ("pi (small)", 2),
        ("vendor", 1),
    ]


def test_findings_without_verdicts_are_matched_offline():
    runs = benchmark(("bot", "c", {LEAK: [], "Rename this variable": []}), gold={"c": [LEAK]}, judge=None)
    assert daydream.leaderboard(runs)["tp", "fp", "fn", "judge"].row(0) == (1, 1, 0, "offline")


def test_counts_recorded_without_gold_are_used():
    judgment = {"run_id": "r00000", "judge": "verifier", "job": "match", "tp": 3, "fp": 1, "fn": 2}
    assert only(daydream.leaderboard(evidence([{"reviewer": "bot"}], judgments=[judgment])))["f1"] == 6 / 9


def test_no_gold_gives_an_empty_leaderboard():
    assert daydream.leaderboard(evidence([{"reviewer": "bot"}])).is_empty()


@pytest.mark.parametrize(
    ("option", "meant"), [({"judge": "panle"}, "panel"), ({"counting": "publish"}, "published")]
)
def test_a_mistyped_option_names_the_nearest(option, meant):
    with pytest.raises(daydream.DaydreamError, match=f"did you mean '{meant}'"):
        counts({}, ["x"], **option)


@given(st.lists(st.lists(st.booleans(), min_size=4, max_size=4), min_size=1, max_size=5))
def test_hits_equal_scipys_maximum_matching(edges):
    found = {f"f{row}": [f"g{column}" for column in np.flatnonzero(marks)] for row, marks in enumerate(edges)}
    hits = (maximum_bipartite_matching(csr_array(np.array(edges, int))) >= 0).sum()
    assert counts(found, [f"g{column}" for column in range(4)]) == (hits, len(edges) - hits, 4 - hits)


@pytest.mark.parametrize("judge", [OPUS, GPT])
def test_the_published_counting_equals_the_published_leaderboard(martian, samples, judge):
    published = json.loads((samples / "martian/published.json").read_text())[judge]
    board = daydream.leaderboard(martian, judge, "published").rows_by_key("reviewer", named=True, unique=True)
    assert len(board) == 12
    for tool, row in board.items():
        assert [row[name] for name in ("tp", "fp", "fn")] == [
            published[tool][name] for name in ("tp", "fp", "fn")
        ]
        ratios = ("precision", "recall", "f1")
        scale = 100 if max(entry["f1"] for entry in published.values()) > 1 else 1
        assert [row[name] for name in ratios] == pytest.approx(
            [published[tool][n] / scale for n in ratios], abs=6e-4
        )


def test_the_third_judge_equals_the_sums_of_its_evaluations(martian, samples):
    reviews = json.loads((samples / "martian/results" / SONNET / "evaluations.json").read_text()).values()
    board = daydream.leaderboard(martian, SONNET, "published")
    assert board.height == 12
    for tool, *found in board["reviewer", "tp", "fp", "fn"].rows():
        assert found == [sum(tools[tool].get(name, 0) for tools in reviews) for name in ("tp", "fp", "fn")]


def test_code_review_bench_gives_the_reference_figures(martian):
    board = daydream.leaderboard(martian, counting="published")
    best = board.row(0, named=True)
    assert (best["reviewer"], best["judge"], best["cases"]) == ("augment", OPUS, 50)
    assert (best["f1_low"], best["f1_high"]) == pytest.approx((0.475, 0.598), abs=0.015)
    assert daydream.leaderboard(martian)["tp", "fp", "fn"].row(0) == (80, 98, 57)
    assert breakdowns.unfound_gold(counting.choose_gold_basis(martian)).height == 137 - 118
    assert "Of the 11 gaps between neighbouring ranks, 1 is clear." in breakdowns.ranking_sentences(board)
    other = daydream.leaderboard(martian, GPT, "published")
    assert "Of the 11 gaps between neighbouring ranks, none are clear." in breakdowns.ranking_sentences(other)


def test_ties_are_mutual_and_a_rank_lies_in_its_range(martian):
    board = daydream.leaderboard(martian)
    tied = dict(board["reviewer", "tied_with"].rows())
    for rank, row in enumerate(board.to_dicts(), 1):
        assert row["rank_low"] <= rank <= row["rank_high"] == row["rank_low"] + len(row["tied_with"])
        assert all(row["reviewer"] in tied[other] for other in row["tied_with"])


def test_sensitivity_covers_every_judge_and_counting(martian):
    table = breakdowns.sensitivity(martian)
    assert table.height == 3 * 2 * 12
    assert dict(table.filter(judge=OPUS, reviewer="augment")["counting", "f1"].rows()) == pytest.approx(
        {"one-to-one": 160 / (160 + 98 + 57), "published": 172 / (172 + 97 + 51)}
    )


def test_the_frontier_leaves_out_who_is_dearer_and_no_better():
    runs = benchmark(
        ("cheap", "c", {"a": ["x"]}, {"cost_usd": 0.1}),
        ("best", "c", {"a": ["x"], "b": ["y"]}, {"cost_usd": 0.5}),
        ("dear", "c", {"a": ["x"]}, {"cost_usd": 0.9}),
        ("unpriced", "c", {"a": ["x"]}),
        gold={"c": ["x", "y"]},
    )
    frontier = breakdowns.frontier(counting.choose_gold_basis(runs))
    assert frontier["reviewer", "on_frontier"].rows() == [("cheap", True), ("best", True), ("dear", False)]
