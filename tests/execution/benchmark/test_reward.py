import json

import pytest

from daydream.errors import DaydreamError
from daydream.evidence.readers.workspace import defects
from daydream.evidence.readers.workspace.store import Workspace
from daydream.execution.benchmark.reward import score


def scored(findings, gold, edges=(), optional=""):
    verdicts = [{"candidate_id": f, "gold_id": g, "match": True, "confidence": 0.9} for f, g in edges]
    entries = [{"finding_id": name, "optional": name in optional} for name in gold]
    return score(
        None if findings is None else [{"candidate_id": name} for name in findings], entries, verdicts
    )[0]


def test_ids_and_scores_equal_those_that_the_original_wrote(samples):
    folder = samples / "benchmark-workspace"
    gold, reward, details = (
        json.loads((folder / f"examples/{name}.json").read_text())
        for name in ("golden-review", "reward", "reward-details")
    )
    case = Workspace.open(folder).case("pr-000101-f2ea3844b5c8")
    assert case.gold() == gold
    findings = defects.read_review(folder / "examples/review.json", defects.task_key(case.case_id))
    ours, our_details = score(findings, gold, details["verdicts"])
    assert ours == pytest.approx(reward)
    assert our_details == details


@pytest.mark.parametrize(
    ("findings", "gold", "expected"),
    [
        ("", "", {"precision": 1, "recall": 1, "reward": 1, "clean_task": 1, "clean_pass": 1}),
        ("ab", "", {"precision": 0, "recall": 1, "reward": 0, "clean_task": 1, "clean_pass": 0, "fp": 2}),
        ("", "xy", {"precision": 1, "recall": 0, "reward": 0, "fn": 2}),
        (None, "xy", {"precision": 0, "reward": 0, "fn": 2, "verifier_error": 0}),
        (None, "", {"reward": 0, "clean_task": 1, "clean_pass": 0}),
    ],
)
def test_empty_sides_and_an_invalid_review(findings, gold, expected):
    assert scored(findings, gold).items() >= expected.items()


def test_a_finding_that_matches_optional_gold_is_neither_true_nor_false_and_missing_it_is_free():
    reward = scored("ab", "xyz", ["ax", "by"], optional="yz")
    assert (reward["tp"], reward["fp"], reward["fn"], reward["reward"]) == (1, 0, 0, 1)


FINDING = {"title": "T", "body": "B", "severity": None, "path": "a.py", "start_line": 1, "end_line": 2}


@pytest.mark.parametrize(
    "damage",
    [
        lambda review: review.update(case_id="case-other"),
        lambda review: review.update(findings=None),
        lambda review: review.update(extra=1),
        lambda review: review["findings"][0].update(candidate_id="0" * 64),
        lambda review: review["findings"][0].pop("body"),
        lambda review: review.update(defects.review_of("case-a", [FINDING | {"path": "../a"}])),
        lambda review: review.update(defects.review_of("case-a", [FINDING | {"end_line": None}])),
        lambda review: review.update(defects.review_of("case-a", [FINDING] * 101)),
    ],
)
def test_a_review_that_breaks_the_format_is_invalid(damage, tmp_path):
    review, path = defects.review_of("case-a", [FINDING]), tmp_path / "review.json"
    path.write_text(json.dumps(review))
    assert len(defects.read_review(path, "case-a")) == 1
    damage(review)
    path.write_text(json.dumps(review))
    with pytest.raises(DaydreamError):
        defects.read_review(path, "case-a")


def test_a_review_that_is_a_link_is_invalid(tmp_path):
    (tmp_path / "other.json").write_text(json.dumps(defects.review_of("case-a", [FINDING])))
    (tmp_path / "review.json").symlink_to("other.json")
    with pytest.raises(DaydreamError, match="is a link"):
        defects.read_review(tmp_path / "review.json", "case-a")


@pytest.mark.parametrize(
    "odd",
    [
        {"title": "x" * 900},
        {"body": "é" * 9000},
        {"body": ""},
        {"severity": "critical"},
        {"start_line": None},
        {"path": "/a"},
        {"end_line": None},
    ],
)
def test_a_reviewers_odd_finding_is_fitted_to_the_format(odd):
    assert defects.fault(defects.fitted(FINDING | odd)) is None
