"""The manual's headline figures, on the part of each data set that nothing was tuned on."""

import runpy
from pathlib import Path

import polars as pl
import pytest
from scipy.stats import spearmanr
from sklearn.metrics import cohen_kappa_score

import daydream
from daydream.judging.model.rubric import LATEST, Rubric

BENCHMARKS = Path(__file__).parents[2] / "benchmarks/judges"
load = runpy.run_path(str(BENCHMARKS / "data.py"))["load"]


@pytest.fixture(scope="module")
def crscore(samples):
    return load(samples / "human-labels", "crscore", "unseen")


def with_relevance(crscore, scores, column):
    rated = crscore.runs.join(scores, on="run_id")
    return rated.height, spearmanr(rated["human_relevance"], rated[column].fill_null(-1)).statistic


def test_the_agents_kept_scores_are_by_the_bundled_rubric_and_give_the_manuals_figure(crscore):
    path = BENCHMARKS / "scores/unseen.csv"
    assert Rubric.of_edition(LATEST).version[:8] in path.read_text(), "a changed rubric needs a new edition"
    scores = pl.read_csv(path, comment_prefix="#")
    assert with_relevance(crscore, scores, "targeting") == (200, pytest.approx(0.68, abs=0.005))


def test_offline_groundedness_tracks_relevance(crscore):
    scores = daydream.assess(crscore).scores.filter(metric="groundedness")
    assert with_relevance(crscore, scores, "value")[1] >= 0.45


def test_offline_kinds_agree_with_aacrs_engineers(samples):
    evidence = daydream.classify(load(samples / "human-labels", "aacr", "unseen"))
    both = evidence.runs.join(evidence.findings, on="run_id")
    theirs = {"defect": "Code Defect", "security": "Security Vulnerability", "performance": "Performance"}
    ours = both["kind"].replace_strict(theirs, default="Maintainability and Readability")
    assert cohen_kappa_score(both["human_kind"], ours) >= 0.63


def test_offline_matching_tells_two_defects_on_one_line_apart(samples):
    evidence = daydream.match(load(samples / "human-labels", "bcbench"))
    matched = evidence.runs["run_id"].is_in(evidence.matches["run_id"].implode())
    assert (matched == (evidence.runs["human_match"] == 1)).sum() >= 20
