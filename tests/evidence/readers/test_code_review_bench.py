import json
import random
from contextlib import suppress

import polars as pl

import daydream
from tests.support.reviewphin import writable_copy

OPUS = "anthropic_claude-opus-4-5-20251101"


def test_reviews_gold_and_each_judges_own_candidates(samples):
    evidence = daydream.load(samples / "martian")
    assert (evidence.runs.height, evidence.cases.height, evidence.gold.height) == (600, 50, 137)
    assert evidence.select().runs.height == 600 and not evidence.problems.height
    assert evidence.runs["started_at"].count() == evidence.runs["cost_usd"].count() == 0

    counts = evidence.findings.join(evidence.runs, on="run_id").group_by("extractor", "url", "reviewer").len()
    ours = {row[:3]: row[3] for row in counts.rows()}
    for folder in (samples / "martian/results").glob("*/"):
        for url, tools in json.loads((folder / "evaluations.json").read_text()).items():
            for tool, verdict in tools.items():
                assert ours.get((folder.name, url, tool), 0) == verdict["total_candidates"]

    found = (
        evidence.matches.filter(judge=OPUS).join(evidence.runs, on="run_id").unique(["case_id", "gold_id"])
    )
    assert found.height == 118


def test_one_judges_damaged_file_leaves_the_others(samples, tmp_path):
    copy = writable_copy(samples / "martian", tmp_path / "bench")
    (copy / "results" / OPUS / "evaluations.json").write_text('{"cut": ')
    evidence = daydream.load(copy)
    assert evidence.runs.height == 600 and evidence.judgments["judge"].n_unique() == 2
    assert evidence.problems.select(pl.col("path").str.ends_with("evaluations.json")).rows() == [(True,)]


def test_any_damage_is_a_problem_or_a_clear_error(tmp_path):
    url = "https://example.com/a/b/pull/1"
    hit = {"golden_comment": "Leak", "matched_candidate": "It leaks", "confidence": 0.9}
    files = {
        "golden_comments/b.json": [{"url": url, "comments": [{"comment": "Leak", "severity": "High"}]}],
        "results/j/candidates.json": {url: {"tool": [{"text": "It leaks", "line": 3}]}},
        "results/j/evaluations.json": {
            url: {"tool": {"true_positives": [hit], "tp": 1, "total_candidates": 1}}
        },
    }
    generator = random.Random(2)

    def damaged(value):
        if generator.random() < 0.06:
            return generator.choice([None, -1, 1e99, "x", [], {}, [[]]])
        if isinstance(value, dict):
            return {key: damaged(item) for key, item in value.items()}
        return [damaged(item) for item in value] if isinstance(value, list) else value

    reported = 0
    for _ in range(40):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(json.dumps(damaged(content)))
        with suppress(daydream.DaydreamError):
            reported += daydream.load(tmp_path).problems.height > 0
    assert reported
