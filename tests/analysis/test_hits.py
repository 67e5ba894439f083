import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import daydream
from tests.support.histories import benchmark, evidence


@pytest.fixture(scope="module")
def martian(samples):
    return daydream.load(samples / "martian")


def totals(rows):
    result = pl.col("result")
    counts = rows.group_by("reviewer").agg(
        tp=(result == "hit").sum(),
        fp=result.is_in(["false", "duplicate"]).sum(),
        fn=(result == "missed").sum(),
    )
    return sorted(counts.rows())


def board(runs, judge=None, **options):
    return sorted(daydream.leaderboard(runs, judge, **options)["reviewer", "tp", "fp", "fn"].rows())


def test_every_result_has_its_row():
    found = {"a": ["x"], "b": ["x"], "c": [], "d": ["z?"]}
    rows = daydream.hits(benchmark(("bot", "c", found), gold={"c": ["x", "y", "z?", "w?"]}))
    assert rows["finding_id", "gold_id", "result"].rows() == [
        ("a", "x", "hit"),
        ("b", "x", "duplicate"),
        ("c", None, "false"),
        ("d", "z?", "optional"),
        (None, "y", "missed"),
    ]


def test_rows_carry_the_columns_of_findings_and_gold():
    runs = benchmark(("bot", "c", {"a": ["x"]}), gold={"c": ["x", "y"]})
    runs = runs.replace(
        findings=runs.findings.with_columns(team=pl.lit("web"), result=pl.lit("mine")),
        gold=runs.gold.with_columns(team=pl.Series(["api", "db"])),
    )
    assert daydream.hits(runs)["result", "team", "gold_team", "finding_result"].rows() == [
        ("hit", "web", "api", "mine"),
        ("missed", "db", "db", None),
    ]


def test_counts_recorded_without_findings_become_rows_without_ids():
    judgment = {"run_id": "r00000", "judge": "verifier", "job": "match", "tp": 3, "fp": 1, "fn": 2}
    rows = daydream.hits(evidence([{"reviewer": "bot"}], judgments=[judgment]))
    assert totals(rows) == [("bot", 3, 1, 2)] and rows["finding_id"].null_count() == 6


def test_no_gold_gives_no_rows():
    runs = evidence([{"reviewer": "bot"}])
    assert daydream.hits(runs).is_empty() and daydream.leaderboard(runs, by="tenant").is_empty()


@given(
    st.lists(st.sets(st.sampled_from(["x", "y", "z?"])), max_size=4), st.sampled_from(["complete", "failed"])
)
def test_rows_add_up_to_the_leaderboard(edges, status):
    found = {f"f{number}": sorted(gold) for number, gold in enumerate(edges)}
    runs = benchmark(("bot", "c", found, {"status": status}), gold={"c": ["x", "y", "z?"]})
    assert totals(daydream.hits(runs)) == board(runs)


def test_rows_add_up_under_each_judge_of_code_review_bench(martian):
    for judge in martian.judgments["judge"].unique():
        assert totals(daydream.hits(martian, judge)) == board(martian, judge)


def test_slices_add_up_to_the_whole(martian):
    sliced = daydream.leaderboard(martian, by="tenant")
    assert sliced["tenant"].n_unique() > 1
    assert sorted(sliced.group_by("reviewer").agg(pl.sum("tp", "fp", "fn")).rows()) == board(martian)


def test_a_failed_attempt_without_the_label_stays_in_its_cases_slice():
    runs = benchmark(
        ("a", "c", {"f": ["x"]}, {"tenant": "shop"}),
        ("b", "c", {}, {"status": "failed"}),
        ("a", "d", {}),
        gold={"c": ["x"], "d": ["x"]},
    )
    assert daydream.leaderboard(runs, by=["tenant"])["tenant", "reviewer", "tp", "fn"].rows() == [
        ("shop", "a", 1, 0),
        ("shop", "b", 0, 1),
        (None, "a", 0, 1),
    ]


@pytest.mark.parametrize(
    ("label", "message"),
    [("tenat", "did you mean 'tenant'"), ("severity", "hits"), ("reviewer", "own column")],
)
def test_a_label_that_cannot_slice_is_explained(label, message):
    with pytest.raises(daydream.DaydreamError, match=message):
        daydream.leaderboard(benchmark(("a", "c", {}), gold={"c": ["x"]}), by=label)


def test_removing_every_finding_removes_the_recorded_hits_too(martian):
    silent = martian.replace(findings=martian.findings.clear())
    for counting in ("one-to-one", "published"):
        assert {row[1] for row in board(silent, counting=counting)} == {0}
    assert {row[1:] for row in board(silent)} == {(0, 0, 137)}
    unchanged = martian.replace(findings=martian.findings, gold=martian.gold, matches=martian.matches)
    assert unchanged.judgments.equals(martian.judgments) and unchanged.runs.equals(martian.runs)
