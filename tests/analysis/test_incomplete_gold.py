"""Gold that lists only some defects, and comparing findings without gold."""

import random

import polars as pl
import pytest
from scipy.stats import hypergeom

import daydream
from daydream.analysis.comparing.finding_changes import finding_changes
from daydream.analysis.gold.detectable import detectable_recall
from daydream.support.line_spans import chance_of_hit

LEAK = "The retry loop leaks a socket on every failed connection"


@pytest.mark.parametrize(("comments", "target", "changed"), [(0, 3, 20), (1, 3, 20), (7, 4, 90), (20, 1, 20)])
def test_the_chance_of_a_hit_is_hypergeometric(comments, target, changed):
    expected = hypergeom.sf(0, changed, target, comments) if comments else 0
    assert chance_of_hit([1] * comments, target, changed) == pytest.approx(expected)


def test_wide_comments_that_cover_the_change_are_sure_to_hit():
    assert chance_of_hit([30, 30, 40], 3, 100) == 1


def mined(lines_by_reviewer, cases):
    """Changes of 100 lines, each with a bug on line 50."""
    runs, findings = [], []
    for reviewer, lines in lines_by_reviewer.items():
        for case in range(cases):
            run_id = f"{reviewer}{case}"
            runs.append({"run_id": run_id, "reviewer": reviewer, "case_id": str(case), "lines_changed": 100})
            findings += [{"run_id": run_id, "title": "Hm", "path": "a.py", "start_line": n} for n in lines()]
    ids = [str(case) for case in range(cases)]
    place = {"path": "a.py", "start_line": 50, "places": "a.py:50-50"}
    return daydream.Evidence.from_frames(
        runs=pl.DataFrame(runs),
        findings=pl.DataFrame(findings),
        cases=pl.DataFrame({"case_id": ids, "complete": False}),
        gold=pl.DataFrame({"case_id": ids, "title": LEAK, **place}),
    )


def test_scattered_comments_earn_nothing_however_many_there_are():
    chance = random.Random(1)
    lines = {"few": lambda: chance.sample(range(1, 101), 4), "many": lambda: chance.sample(range(1, 101), 25)}
    board = daydream.leaderboard(mined(lines, cases=120)).sort("reviewer")
    assert board["recall"][1] > 2 * board["recall"][0]
    assert (board["net_recall_low"] < 0).all()
    assert (board["net_recall_high"] > 0).all()


def test_precision_comes_from_the_complete_cases_alone():
    evidence = daydream.Evidence.from_frames(
        runs=pl.DataFrame(
            {"run_id": ["a", "b"], "case_id": ["whole", "part"], "reviewer": "bot", "lines_changed": 9}
        ),
        findings=pl.DataFrame({"run_id": [*"aabbb"], "title": [LEAK, "A typo", LEAK, "A typo", "Bad name"]}),
        cases=pl.DataFrame({"case_id": ["whole", "part"], "complete": [True, False]}),
        gold=pl.DataFrame({"case_id": ["whole", "part"], "title": LEAK}),
    )
    assert daydream.leaderboard(evidence).select("tp", "fp", "precision", "recall").rows() == [(2, 1, 0.5, 1)]
    assert dict(daydream.hits(evidence)["result"].value_counts().rows()) == {"hit": 2, "false": 1, None: 2}


def test_a_reworded_finding_is_shared_and_not_gained():
    titles = [
        LEAK,
        "The name is misleading",
        "Each failed connection leaks a socket in the retry loop",
        "No index",
    ]
    evidence = daydream.Evidence.from_frames(
        runs=pl.DataFrame({"run_id": ["a", "b"], "case_id": "shop#1"}),
        findings=pl.DataFrame(
            {"run_id": [*"aabb"], "title": titles, "path": "a.py", "start_line": [5, 40, 6, 80]}
        ),
    )
    changes = finding_changes(evidence, pl.DataFrame({"run_id": ["a", "b"], "is_candidate": [False, True]}))
    assert changes["change"].to_list() == ["shared", "shared", "lost", "gained"]


def test_the_detectable_change_agrees_with_connors_formula_for_paired_shares():
    # Connor (1987): n = (1.96 sqrt(0.3) + 0.8416 sqrt(0.3 - d^2))^2 / d^2 is 57 for d = 0.2, and 233 for 0.1.
    assert [detectable_recall(cases) for cases in (4, 57, 233)] == [
        None,
        pytest.approx(0.2, abs=0.011),
        pytest.approx(0.1, abs=0.011),
    ]
