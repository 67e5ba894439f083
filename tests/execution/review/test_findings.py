"""Answers in our JSON and in SARIF, fingerprints, and the findings file."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from daydream.evidence.readers.findings.answer import BadAnswer, Finding, parse_answer
from daydream.evidence.readers.findings.sarif import parse_sarif
from daydream.execution.review.recording.findings_file import read_findings


def sarif(*results, **run):
    rules = [
        {
            "id": "R1",
            "defaultConfiguration": {"level": "note"},
            "messageStrings": {"m": {"text": "Unused {0}"}},
        }
    ]
    return {"runs": [{"tool": {"driver": {"name": "lint", "rules": rules}}, "results": list(results)} | run]}


def located(**artifact):
    return [{"physicalLocation": {"artifactLocation": artifact, "region": {"startLine": 3, "endLine": 4}}}]


def test_fingerprints_equal_those_that_other_releases_posted(samples):
    [run] = (samples / "daydream-archive/runs").glob("48ed52eb*")
    items = json.loads((run / "deep/merged-items.json").read_text())["items"]
    ours = {finding.fingerprint for finding in parse_answer({"findings": items}).findings}
    assert ours == {entry["fingerprint"] for entry in read_findings(run / "findings.json")["findings"]}
    assert len(ours) == 6


@pytest.mark.parametrize(
    ("spelling", "level"), [("blocker", "critical"), ("HIGH", "high"), ("odd", None), (None, None)]
)
def test_severity_is_mapped_or_stays_unknown(spelling, level):
    assert parse_answer({"findings": [{"title": "A", "severity": spelling}]}).findings[0].severity == level


def test_text_loses_control_characters_and_a_whole_prompt_becomes_a_fingerprint():
    answer = parse_answer(
        {"findings": [{"body": "Red\x1b[31m\nmore", "path": "a", "line": "7"}], "prompt": "x\ny"}
    )
    assert answer.findings == [Finding("Red", "Red\nmore", None, "a", 7, 7)]
    assert len(answer.prompt) == 12


def test_sarif_rules_bases_and_suppressions():
    log = sarif(
        {
            "ruleIndex": 0,
            "message": {"id": "m", "arguments": ["os"]},
            "locations": located(uri="a%20b.py", uriBaseId="SRC"),
        },
        {"message": {"text": "By index"}, "level": "error", "locations": located(index=0)},
        {"message": {"text": "Nowhere"}},
        {"message": {"text": "Suppressed"}, "suppressions": [{"kind": "inSource"}]},
        {"message": {"text": "Passed"}, "kind": "pass"},
        originalUriBaseIds={"SRC": {"uri": "file:///repo/src/"}},
        artifacts=[{"location": {"uri": "c.py"}}],
        properties={"model": "acme/large"},
    )
    answer = parse_sarif(log)
    assert (answer.reviewer, answer.model) == ("lint", "acme/large")
    assert [(finding.title, finding.severity, finding.place) for finding in answer.findings] == [
        ("R1: Unused os", "low", "/repo/src/a b.py:3"),
        ("By index", "high", "c.py:3"),
        ("Nowhere", "medium", None),
    ]


@pytest.mark.parametrize(
    "log", [{"runs": []}, sarif(results=None), sarif(invocations=[{"executionSuccessful": False}])]
)
def test_sarif_of_a_failed_analysis_is_not_a_clean_review(log):
    with pytest.raises(BadAnswer):
        parse_sarif(log)


_KEYS = """title body path line end_line severity usage cost_usd input_tokens
message text locations level ruleId ruleIndex"""
_VALUES = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=3),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(_KEYS.split()), inner, max_size=4)
    ),
    max_leaves=8,
)


@settings(max_examples=150)
@given(st.dictionaries(st.sampled_from(_KEYS.split()), _VALUES, max_size=3))
def test_any_damage_gives_a_finding_or_a_reason(damage):
    result = {"title": "A", "path": "a", "message": {"text": "A"}} | damage
    for parse, value in (
        (parse_answer, {"findings": [result]} | damage),
        (parse_sarif, sarif(result, properties=damage)),
    ):
        try:
            [finding] = parse(value).findings
        except BadAnswer as error:
            assert str(error)
        else:
            assert finding.title and len(finding.fingerprint) == 64
