"""The reviews here are model-written. Real ones are measured by ``benchmarks/bot_comments.py``."""

import polars as pl
import pytest

import daydream
from daydream.evidence.model import from_frames
from tests.support import judging

EXPECTED = [("The total overflows", "high", "src/cart.py", 8), ("The file stays open", "low", "src/io.py", 3)]
LAYOUTS = [
    "Two things:\n\n- **High:** `src/cart.py:8` - The total overflows.\n  - It is 32 bits.\n"
    "- `src/io.py:3`: [nit] The file stays open.",
    "# Review\n\n## Summary\n- Adds a cart\n\n## ✅ Strengths\n- Clear names\n\n## 🔴 High priority "
    "issues\n\n### 1. The total overflows\n**File:** `src/cart.py`, line 8\n\n```py\n- not_an_item\n```\n\n"
    "## Minor suggestions\n\n1. **The file stays open** (`src/io.py:3`)\n\n## Security\nNo concerns found.",
    "| File | Change |\n|---|---|\n| a.py | New |\n\n| Severity | File | Line | Issue |\n|---|---|---|---|\n"
    "| 🟠 High | `src/cart.py` | 8 | The total overflows |\n| Low | src/io.py | 3 | The file stays open |",
    "**1. The total overflows** (High)\nSee src/cart.py:8.\n\n**2. The file stays open**\n\n"
    "- Location: src/io.py#L3\n- Severity: low",
    "<details><summary>[major] The total overflows</summary>\n\nAt `src/cart.py:8`.\n</details>\n"
    "<details><summary>[minor] The file stays open</summary>\n\nAt `src/io.py:3`.\n</details>",
]


def reviews(*texts, **columns):
    return from_frames(runs=pl.DataFrame({"run_id": list("abc"[: len(texts)]), "overview": texts, **columns}))


@pytest.mark.parametrize("text", LAYOUTS, ids=range(len(LAYOUTS)))
def test_lists_headings_and_tables_are_split_offline(text):
    evidence = daydream.extract(reviews(text))
    assert evidence.findings["title", "severity", "path", "start_line"].rows() == EXPECTED
    assert evidence.runs["finding_count"].to_list() == [2]
    assert daydream.extract(evidence).findings.equals(evidence.findings)


def test_prose_stays_unknown_a_clean_review_has_none_and_recorded_findings_stay(capsys):
    evidence = reviews(
        "I worry about the total.", "No issues found.", LAYOUTS[0], finding_count=[None, None, 0]
    )
    found = daydream.extract(evidence)
    assert found.runs["finding_count"].to_list() == [None, 0, 0]
    assert "in 1 review;" in capsys.readouterr().err


def test_extracted_findings_are_matched_to_gold():
    runs = pl.DataFrame(
        {"run_id": "a", "case_id": "1", "overview": f"- {judging.SQL_SEARCH}\n- {judging.TYPO}"}
    )
    evidence = from_frames(
        runs=runs, gold=pl.DataFrame({"case_id": "1", "gold_id": "g", "body": judging.SQL_SEARCH})
    )
    board = daydream.leaderboard(daydream.match(daydream.extract(evidence)))
    assert board["precision", "recall"].rows() == [(0.5, 1.0)]


def test_a_model_reads_prose_once_may_not_invent_a_file_and_replaces_the_offline_split(provider, tmp_path):
    finding = {"title": "Overflow", "body": "It overflows.", "start_line": 8}
    provider.script = lambda request: {
        "findings": [finding | {"path": "src/cart.py" if "not usable" in request.prompt else "invented.py"}]
    }
    for _ in range(2):
        found = daydream.extract(daydream.extract(reviews(LAYOUTS[0])), "model", output_dir=tmp_path)
        assert found.findings["path", "end_line", "extractor"].rows() == [("src/cart.py", 8, "model:judge-1")]
    assert len(provider.requests) == 2
