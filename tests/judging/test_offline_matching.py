import json
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score

import daydream
from daydream.judging.offline.matcher.model import WEIGHTS_FILE
from tests.support.judging import NULL_USER, SQL_SEARCH, TYPO, contest, edges, fenced, verdict

OPUS = "anthropic_claude-opus-4-5-20251101"


def test_rewordings_match_and_other_findings_do_not():
    findings = [
        TYPO,
        "User input is interpolated into the query string, so an attacker can inject SQL through search.",
        "Null dereference: loadUser can return nil when the account was removed, so reading email crashes.",
    ]
    matched = daydream.match(contest(findings, [NULL_USER, SQL_SEARCH, "The retry loop never sleeps."]))
    assert edges(matched) == [("f2", "g2"), ("f3", "g1")]
    assert "load_user" in matched.matches["reason"][0]
    assert list(Path().iterdir()) == []


def test_a_long_comment_is_read_without_its_decoration():
    body = (
        "![high](https://example.com/high.svg)\n\nThe search term enters the SQL query unescaped.\n\n"
        f"```python\n{'cursor.execute(query, values)' * 200}\n```\n<details>{NULL_USER * 50}</details>"
    )
    finding = {"title": "SQL injection in search", "body": body}
    assert edges(daydream.match(contest([finding], [NULL_USER, SQL_SEARCH]))) == [("f1", "g2")]


@pytest.mark.parametrize(
    ("path", "line", "expected"),
    [("./app/users.py", 41, [("f1", "g1")]), ("app/users.py", 400, []), ("app/orders.py", 41, [])],
)
def test_location_settles_a_terse_comment(path, line, expected):
    gold = {"body": "Can this be nil? It would crash.", "path": "app/users.py", "start_line": 40}
    finding = {"body": NULL_USER, "path": path, "start_line": line}
    assert edges(daydream.match(contest([finding], [gold]))) == expected


def test_the_same_lines_do_not_make_two_defects_one():
    place = {"path": "users.py", "start_line": 3}
    assert edges(daydream.match(contest([place | {"body": SQL_SEARCH}], [place | {"body": NULL_USER}]))) == []


def test_two_remarks_on_one_call_do_not_match_because_of_their_place():
    place = {"path": "feed.py", "start_line": 3}
    finding = "Pass a timeout to this fetch_feed call, or a dead host blocks the worker."
    gold = "fetch_feed is given the primary address where the mirror's was meant."
    assert edges(daydream.match(contest([place | {"body": finding}], [place | {"body": gold}]))) == []


def test_repeated_findings_all_match_and_count_once():
    matched = daydream.match(contest(["Search allows SQL injection through the query."] * 8, [SQL_SEARCH]))
    assert matched.matches.height == 8
    assert daydream.leaderboard(matched).select("tp", "fp").row(0) == (1, 7)


@given(st.lists(st.text(min_size=1).filter(str.strip), min_size=1, max_size=4))
def test_gold_submitted_as_findings_is_all_found_whatever_its_text(texts):
    found = edges(daydream.match(contest(texts, texts)))
    assert {(f"f{n}", f"g{n}") for n in range(1, len(texts) + 1)} <= set(found)


def test_findings_without_text_match_nothing():
    assert edges(daydream.match(contest([{"body": None}], [{"body": None}, TYPO]))) == []


def test_cached_verdicts_equal_fresh_ones():
    evidence = contest([NULL_USER, TYPO], [NULL_USER])
    cold, warm, forced = (
        daydream.match(evidence, output_dir="out", force=force) for force in (False, False, True)
    )
    assert warm.matches.equals(cold.matches)
    assert [each.judgments["reused"][0] for each in (cold, warm, forced)] == [False, True, False]


@pytest.fixture(scope="module")
def public(samples):
    return daydream.match(daydream.load(samples / "martian"))


def kappa_with_opus(evidence, judge):
    decisions = evidence.runs.join(evidence.gold, on="case_id").select("run_id", "gold_id").rows()
    found = (set(evidence.matches.filter(judge=name)["run_id", "gold_id"].rows()) for name in (judge, OPUS))
    assert len(decisions) == 1644
    return cohen_kappa_score(*([decision in each for decision in decisions] for each in found))


def test_the_shipped_matcher_agrees_with_the_opus_judge(public):
    assert kappa_with_opus(public, "offline") >= 0.80


def test_a_runs_verdicts_depend_on_no_other_run(samples, public):
    alone = daydream.match(daydream.load(samples / "martian").select(reviewer="augment", tenant="grafana"))
    among_others = public.matches.filter(
        pl.col("run_id").is_in(alone.runs["run_id"].implode()), judge="offline"
    )
    assert among_others.height > 5
    assert alone.matches.filter(judge="offline").equals(among_others)


def test_the_shipped_cascade_against_a_provider_that_replays_the_opus_judge(public, provider):
    recorded = (
        public.matches.filter(judge=OPUS)
        .join(public.findings.select("run_id", "finding_id", finding="body"), on=["run_id", "finding_id"])
        .join(public.runs.select("run_id", "case_id"), on="run_id")
        .join(public.gold, on=["case_id", "gold_id"])
    )
    same = {(finding.strip(), gold.strip()) for finding, gold in recorded["finding", "body"].rows()}
    provider.script = lambda asked: verdict(
        (fenced(asked, "finding").get("body"), fenced(asked, "gold")["body"]) in same
    )
    assert kappa_with_opus(daydream.match(public, "cascade"), "cascade:judge-1") >= 0.95
    assert len(provider.requests) <= 0.15 * 5323


def test_the_benchmark_meets_both_targets_on_unseen_tenants_and_refits_the_shipped_weights(samples):
    script = Path(__file__).parents[2] / "benchmarks" / "matching.py"
    printed = json.loads(subprocess.check_output([sys.executable, script, samples / "martian", "--quick"]))
    figures, shipped = printed["figures"][OPUS], json.loads(WEIGHTS_FILE.read_text())
    assert (figures["offline"] >= 0.80, figures["cascade"] >= 0.95, figures["asked"] <= 0.15) == (
        True,
        True,
        True,
    )
    assert printed["fitted_on_all"]["weights"] == pytest.approx(shipped["weights"], abs=0.05)
