import json

import polars as pl
import pytest

import daydream
from daydream.evidence.kinds import KINDS, THEMES
from daydream.judging.agent_answers import store
from daydream.judging.assess_and_match import judged
from tests.support import judging

EXAMPLES = {
    "Two requests can both pass the check: a race condition spends the coupon twice.": (
        "defect",
        "concurrency",
    ),
    judging.NULL_USER: ("defect", "null handling"),
    judging.SQL_SEARCH: ("security", "injection"),
    "The price list is recomputed on every iteration, which is slow for large carts.": (
        "performance",
        "wasted work",
    ),
    "This block duplicates the one in checkout.py; use a shared helper.": ("maintainability", "duplication"),
    "Please add a test for the refund path, which is untested.": ("tests", "missing tests"),
    "The new option is undocumented; add it to the README.": ("docs", "missing documentation"),
    "Rename `x` to a more descriptive name.": ("style", "naming"),
    "LGTM, thanks!": ("other", "praise"),
}


def kinds(frame):
    return frame.select("kind", "theme").rows()


def test_offline_reaches_every_kind_in_findings_and_gold_and_leaves_the_category():
    evidence = judging.contest([{"body": body, "category": "mine"} for body in EXAMPLES], [*EXAMPLES])
    found = daydream.classify(evidence)
    assert kinds(found.findings) == kinds(found.gold) == [*EXAMPLES.values()]
    assert set(found.findings["kind"]) == set(KINDS)
    assert found.findings["kind_probability"].is_between(0.25, 1).all()
    assert set(found.findings["category"]) == {"mine"}
    assert evidence.findings["kind"].null_count() == len(EXAMPLES)


def test_a_kind_from_the_sources_stays_or_is_kept_beside_the_new_one():
    given = [{"body": judging.SQL_SEARCH, "kind": kind} for kind in ("defect", "bug", None)]
    found = daydream.classify(daydream.classify(judging.contest(given, [judging.TYPO]))).findings
    assert found.select("kind", "recorded_kind").rows() == [
        ("defect", None),
        ("security", "bug"),
        ("security", None),
    ]
    assert found["kind_probability"].is_null().to_list() == [True, False, False]


def test_evidence_without_findings_is_returned_as_it_is():
    assert daydream.classify(daydream.Evidence()).findings.is_empty()


def test_a_model_is_asked_once_for_each_text_and_replaces_the_offline_kinds(provider, tmp_path):
    wrong, right = ({"kind": kind, "probability": 0.8, "theme": "logic"} for kind in ("bug", "defect"))
    provider.script = lambda request: right if "not usable" in request.prompt else wrong
    evidence = daydream.classify(judging.contest([judging.TYPO, judging.SQL_SEARCH], [judging.TYPO]))
    for _ in range(2):
        found = daydream.classify(evidence, "model", output_dir=tmp_path)
        assert kinds(found.findings) + kinds(found.gold) == [("defect", "logic")] * 3
        assert len(provider.requests) == 4  # two texts, each with one invalid reply
    assert all(theme in provider.requests[0].text for theme in THEMES)


def test_a_question_to_a_model_holds_no_credential_and_keeps_to_the_budget(provider, tmp_path):
    secret = "ghp_" + "a1B2" * 9
    provider.script = [{"kind": "security", "probability": 1, "theme": "other"}]
    evidence = judging.contest([f"The token {secret} is committed."], [judging.TYPO])
    with pytest.raises(daydream.DaydreamError, match="--max-cost"):
        daydream.classify(evidence, "model", output_dir=tmp_path, max_cost=0)
    daydream.classify(evidence, "model", output_dir=tmp_path)
    assert len(provider.requests) == 2
    assert not any(secret in request.text for request in provider.requests)


def test_an_agent_answers_a_batch_and_only_its_faulty_answer_is_asked_again(tmp_path, capsys):
    evidence = judging.contest([judging.NULL_USER], [judging.TYPO])

    def classified():
        found = daydream.classify(evidence, "agent:me", output_dir=tmp_path)
        return pl.concat([found.findings["kind"], found.gold["kind"]]).to_list()

    def batch():
        (path,) = (tmp_path / "tmp/batches").glob("classify-*.json")
        return json.loads(path.read_text())

    assert classified() == [None, None]
    assert "2 questions to answer" in capsys.readouterr().err
    answers = {
        "1": {"kind": "defect", "probability": 0.9, "theme": "null handling"},
        "2": {"kind": "typo", "probability": 0.9, "theme": "spelling"},
    }
    (tmp_path / batch()["answerFile"]).write_text(json.dumps({"batch": batch()["batch"], "answers": answers}))
    result = store([], tmp_path)
    assert result["pending"] == 1
    assert "answer 2 was not stored: $.kind" in result["rejected"][0]
    assert classified() == ["defect", None]
    assert batch()["items"] == {"1": {"comment": judging.TYPO}}


def test_a_judge_that_cannot_classify_is_named():
    with pytest.raises(daydream.DaydreamError, match="'gpt'"):
        daydream.classify(judging.history(), "gpt")


def test_a_title_that_repeats_the_start_of_the_body_changes_nothing():
    body = "The loop is\nslow, and the name of `x` is unclear."
    findings = [{"title": title, "body": body} for title in (None, "The loop is slow, and…")]
    found = daydream.classify(judging.contest(findings, [judging.TYPO])).findings
    assert found.select("kind", "kind_probability", "theme").n_unique() == 1


def test_a_report_uses_the_kinds_that_its_judge_has_given_and_pays_for_none(provider):
    evidence = judging.history([1])
    assert judged(evidence, "model").findings["kind"].count() == 0
    provider.script = [{"kind": "docs", "probability": 1, "theme": "other"}]
    daydream.classify(evidence, "model")
    provider.requests.clear()
    assert judged(evidence, "model").findings["kind"].to_list() == ["docs", "docs"]
    assert provider.requests == []
