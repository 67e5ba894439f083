import polars as pl
import pytest
from scipy.stats import binomtest

import daydream
from daydream.analysis.behaviour import outcomes
from daydream.evidence import model
from daydream.report.document import Table, Tiles, walk
from daydream.report.sections.outcomes import answer, section

FINDINGS = [
    ("r1", "Add a docstring", "low", "src/cart/total.py", None, "ignored"),
    ("r1", "Add a docstring", "low", "src/cart/a/b.py", "potential issue", "ignored"),
    ("r1", "SQL injection", "high", "src/main.py", None, "acted_on"),
    ("r2", "Typo in a test", "low", "README.md", None, "dismissed"),
    ("r3", "Rename this", None, "docs/a/b.md", "Style", "ignored"),
    ("r4", "Still open", "high", None, None, None),
    ("other", "From a source without outcomes", "high", None, None, None),
]


@pytest.fixture
def evidence():
    runs = {
        "run_id": ["r1", "r2", "r3", "r4", "clean", "other"],
        "case_id": list("aabcde"),
        "source": ["github"] * 5 + ["archive"],
        "finding_count": [3, 1, 1, 1, 0, 1],
    }
    findings = pl.DataFrame(
        FINDINGS, ["run_id", "title", "severity", "path", "category", "outcome"], orient="row"
    )
    return model.from_frames(runs=pl.DataFrame(runs), findings=findings)


def test_rates_count_only_settled_findings(evidence):
    findings = outcomes.findings_with_runs(evidence)
    assert outcomes.rates(findings)["findings", "settled", "cases", "value"].rows() == [(6, 5, 2, 0.2)]
    assert outcomes.rates(findings, ["severity"], "ignored")["severity", "settled", "value"].rows() == [
        ("high", 1, 0.0),
        ("low", 3, 2 / 3),
        (None, 1, 1.0),
    ]


def test_findings_on_separate_pull_requests_get_wilsons_interval():
    findings = pl.DataFrame({"case": map(str, range(400)), "outcome": ["acted_on"] * 100 + ["ignored"] * 300})
    reference = binomtest(100, 400).proportion_ci(method="wilson")
    assert outcomes.rates(findings)["low", "high"].row(0) == pytest.approx(tuple(reference), abs=0.001)


def test_areas_kinds_and_comments_per_pull_request(evidence):
    findings = outcomes.findings_with_runs(evidence)
    assert outcomes.with_areas(findings)["area"].to_list() == [
        "src/cart/",
        "src/cart/",
        "src/",
        "top level",
        "docs/",
        None,
    ]
    assert outcomes.ignored_kinds(findings)["kind", "ignored", "settled", "example"].rows() == [
        ("documentation", 2, 3, "Add a docstring"),
        ("style", 1, 1, "Rename this"),
    ]
    pulls = outcomes.comments_per_pull_request(evidence, findings)
    assert pulls["case", "comments"].rows() == [("a", 4), ("b", 1), ("c", 1), ("d", 0)]


def test_the_section_shows_counts_and_appears_only_with_outcomes(evidence):
    shown = section(evidence)
    assert shown.lead.startswith("Developers acted on 20% of the findings (1 of 5 settled")
    tiles = next(block for block in shown.blocks if isinstance(block, Tiles)).tiles
    assert [tile.value for tile in tiles] == ["20%", "20%", "60%", "1", "1.5"]
    assert "Kinds of comment most often ignored" in [
        block.title for block in walk(shown.blocks) if isinstance(block, Table)
    ]

    unknown = evidence.findings.with_columns(outcome=pl.lit(None, pl.String))
    without = model.with_tables(evidence, findings=unknown)
    assert section(without) is None and answer(without) == []
    waiting = model.with_tables(evidence, findings=unknown.with_columns(outcome_evidence=pl.lit("Open.")))
    assert section(waiting).lead == "None of the 7 findings has a settled outcome yet."


def test_findings_that_reviewphin_leaves_open_are_not_shown_as_none_ignored(samples):
    shown = section(daydream.load(samples / "reviewphin").select())
    tiles = {tile.label: tile.value for tile in shown.blocks[0].tiles}
    assert tiles["Ignored"] == "unknown"
    assert "only the findings that were resolved or dismissed" in shown.blocks[1].text
