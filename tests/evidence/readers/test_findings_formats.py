"""SARIF, reviewdog's formats and Code Quality: the parser, and saved files as a source."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import daydream
from daydream.errors import DaydreamError
from daydream.evidence.readers.findings.answer import BadAnswer, Finding
from daydream.evidence.readers.findings.parser import parse_output


def diagnostic(message, line, **further):
    return {"message": message, "location": {"path": "a.py", "range": {"start": {"line": line}}}} | further


def issue(description, line):
    place = {"path": "./a.py", "lines": {"begin": line}}
    return {"description": description, "check_name": "R1", "severity": "blocker", "location": place}


def sarif_run(*messages, tool="lint", **further):
    results = [{"message": {"text": text}} for text in messages]
    return {"tool": {"driver": {"name": tool}}, "results": results} | further


TEXTS = {
    "sarif": json.dumps({"runs": [sarif_run("One"), sarif_run("Two", "Three")]}),
    "rdjson": json.dumps({"diagnostics": [diagnostic(text, 1) for text in ("One", "Two", "Three")]}),
    "rdjsonl": "\n".join(json.dumps(diagnostic(text, 1)) for text in ("One", "Two", "Three")),
    "code-quality": json.dumps([issue(text, 1) for text in ("One", "Two", "Three")]),
    "findings": json.dumps({"findings": [{"title": text} for text in ("One", "Two", "Three")]}),
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(("kind", "severity"), [("sarif", "high"), ("rdjson", "medium"), ("gitlab", "high")])
def test_what_ruff_writes_is_a_source(kind, severity, encoding):
    Path("tax.py").write_text("import os\n\nrate = undefined\n")
    words = ["ruff", "check", "--no-cache", "--isolated", "--select=F", f"--output-format={kind}", "tax.py"]
    Path("pr-7.json").write_text(subprocess.run(words, capture_output=True, text=True).stdout, encoding)

    evidence = daydream.load("pr-7.json")

    assert evidence.runs.select("case_id", "status", "finding_count").rows() == [("pr-7", "complete", 2)]
    assert evidence.findings.select("path", "start_line", "severity", "rule", "title").rows() == [
        ("tax.py", 1, severity, "F401", "F401: `os` imported but unused"),
        ("tax.py", 3, severity, "F821", "F821: Undefined name `undefined`"),
    ]
    assert evidence.problems.is_empty()


def test_a_folder_of_results_has_a_run_for_each_tool_and_keeps_clean_ones():
    lines = [diagnostic("A", 3, severity="ERROR", source={"name": "vet"}, code={"value": "V1"})] * 2
    crashed = sarif_run(tool="crashed", invocations=[{"executionSuccessful": False}])
    files = {
        "pr-1/gl-code-quality-report.json": "[]",
        "pr-2/gl-code-quality-report.json": "[]",
        "pr-3.jsonl": "\r\n".join(map(json.dumps, lines)),
        "pr-4.sarif": json.dumps({"runs": [sarif_run("A"), sarif_run("B"), crashed]}),
        "pr-5.sarif": '{"runs": [{"tool"',
    }
    for name, text in files.items():
        Path("lint", name).parent.mkdir(parents=True, exist_ok=True)
        Path("lint", name).write_text(text)

    evidence = daydream.load("lint")

    assert sorted(evidence.runs.select("case_id", "reviewer", "status", "finding_count").rows()) == [
        ("pr-1", "code-quality", "complete", 0),
        ("pr-2", "code-quality", "complete", 0),
        ("pr-3", "vet", "complete", 2),
        ("pr-4", "crashed", "failed", None),
        ("pr-4", "lint", "complete", 2),
    ]
    assert sorted(Path(path).name for path in evidence.problems["path"]) == ["pr-4.sarif", "pr-5.sarif"]
    with pytest.raises(DaydreamError, match=r"pr-5\.sarif cannot be read: it is not JSON"):
        daydream.load("lint/pr-5.sarif")


def test_an_empty_rdjsonl_file_is_a_clean_review_and_says_so():
    Path("out.rdjsonl").write_text("")
    evidence = daydream.load("out.rdjsonl")
    assert evidence.runs["finding_count"].to_list() == [0]
    assert "It is empty" in evidence.problems["message"].item()


@pytest.mark.parametrize("name", TEXTS)
def test_findings_can_be_taken_out_of_each_format(name):
    output = parse_output(TEXTS[name])
    rest = parse_output(output.without(output.answer.findings[:2]))
    assert (output.format, rest.format) == (name, name)
    assert [finding.title.removeprefix("R1: ") for finding in rest.answer.findings] == ["Three"]


@pytest.mark.parametrize("name", ["sarif", "rdjson", "code-quality"])
def test_the_outputs_of_several_batches_are_joined(name):
    assert len(parse_output(f"{TEXTS[name]}\n{TEXTS[name]}").answer.findings) == 6


def test_a_reviewdog_range_ends_before_its_end_and_severity_may_be_a_number():
    entry = diagnostic("A", 5, severity=3)
    entry["location"]["range"]["end"] = {"line": 7, "column": 1}
    [finding] = parse_output(json.dumps(entry)).answer.findings
    assert (finding.start_line, finding.end_line, finding.severity) == (5, 6, "low")


def test_rules_in_extensions_give_the_level_and_links_leave_the_title():
    rule = {
        "id": "py/sql-injection",
        "defaultConfiguration": {"level": "error"},
        "helpUri": "https://example.com/rule",
        "properties": {"tags": ["security"]},
    }
    message = "This query depends on a [user-provided value](1)."
    results = [
        {"rule": {"index": 0, "toolComponent": {"index": 1}}, "message": {"text": "By index"}},
        {"ruleId": "py/sql-injection", "message": {"text": message}},
    ]
    tool = {"driver": {"name": "CodeQL", "rules": []}, "extensions": [{"name": "a"}, {"rules": [rule]}]}

    first, second = parse_output(json.dumps({"runs": [{"tool": tool, "results": results}]})).answer.findings

    assert (first.severity, first.rule, first.category) == ("high", "py/sql-injection", "security")
    assert (second.severity, second.origin) == ("high", (0, 1))
    assert second.title == "py/sql-injection: This query depends on a user-provided value."
    # The first release posted this finding with its link and without the rule's address.
    assert second.redacted(()).fingerprint == Finding(f"py/sql-injection: {message}").fingerprint


def test_the_parser_needs_only_the_standard_library():
    code = "import daydream.evidence.readers.findings.parser"
    subprocess.run([sys.executable, "-S", "-c", code], cwd=Path(daydream.__file__).parents[1], check=True)


_KEYS = "message description location path range start end line lines begin code value severity source name"
_VALUES = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(_KEYS.split()), inner),
    max_leaves=6,
)


@settings(max_examples=100)
@given(st.dictionaries(st.sampled_from(_KEYS.split()), _VALUES, max_size=2))
def test_any_damage_gives_findings_or_a_reason(damage):
    for value in ({"diagnostics": [diagnostic("A", 1) | damage]}, [issue("A", 1) | damage]):
        try:
            [finding] = parse_output(json.dumps(value)).answer.findings
        except BadAnswer as error:
            assert str(error)
        else:
            assert finding.title
