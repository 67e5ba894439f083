"""`--share`: a marker planted in every text is nowhere in the report, and the numbers stay the same."""

import json
import re
from dataclasses import replace
from pathlib import Path

import polars as pl
import pytest

import daydream
from daydream.cli.main import main
from daydream.evidence import model
from daydream.evidence.schema import TABLES
from daydream.judging.assess_and_match import judged
from daydream.report.sharing import shareable
from daydream.support.paths import bundled
from tests.report.histories import page_data, report, scored, tables
from tests.support.browser import all_text, payloads

MARK = "zqmarkqz"
SHARING = [
    path.stem for path in sorted(bundled("notebooks").glob("*.ipynb")) if "share = " in path.read_text()
]
# A reader refuses a table that has other words in these, so they are planted only in the test of the tables.
FIXED_WORDS = {"status", "run_kind", "job", "state", "kind", "role", "skip_reason", "session_modes"}


def marked(frame, spare=()):
    """Every text gets the marker, the empty ones too, and so does the name of a further column."""
    columns = [pl.lit(MARK).alias(f"{MARK} text"), pl.lit(1.5).alias(f"{MARK} number")]
    for name, dtype in frame.schema.items():
        if dtype == pl.List(pl.String):
            columns.append(pl.col(name).list.eval(pl.element() + MARK))
        elif dtype == pl.String and name not in spare:
            columns.append(pl.col(name).fill_null("") + MARK)
    return frame.with_columns(columns)


@pytest.fixture(scope="module")
def sample():
    return daydream.load(bundled("data/sample"))


@pytest.fixture(scope="module")
def planted(sample, tmp_path_factory):
    folder = tmp_path_factory.mktemp("planted") / f"{MARK}-source"
    folder.mkdir()
    for name in TABLES:
        if (frame := model.table(sample, name)).height:
            spare = FIXED_WORDS | {"severity", "outcome", "extractor", "metric", "judge"}
            marked(frame, spare).write_parquet(folder / f"{name}.parquet")
    (folder.parent / f"{MARK}-broken.csv").write_bytes(b"\xff\xfe\x00" + MARK.encode())
    return folder


def test_no_text_of_any_table_survives(sample):
    evidence = judged(sample.select())
    evidence = model.with_rows(evidence, problems=pl.DataFrame({"message": ["Broken."]}))
    imported = pl.DataFrame({"case_id": ["acme/shop#1"]})
    evidence = model.with_rows(evidence, pull_requests=imported, people_comments=imported)
    planted = {name: marked(model.table(evidence, name)) for name in TABLES}
    assert all(frame.height for frame in planted.values())
    shared, _ = shareable(replace(model.with_tables(evidence, **planted), excluded=marked(evidence.excluded)))
    for frame in [shared.excluded, *(model.table(shared, name) for name in TABLES)]:
        assert frame.height and MARK not in frame.write_json()


@pytest.mark.parametrize("notebook", SHARING)
def test_a_marker_in_every_text_field_is_in_no_shared_file_compressed_or_not(planted, notebook):
    words = [planted.parent, "--notebook", notebook]
    if notebook == "compare":
        words += ["-p", "by", "prompt", "-p", "baseline", f"a1b2{MARK}", "-p", "candidate", f"c3d4{MARK}"]
        words += ["-p", "metrics", f"readability,{MARK} number"]
    out = planted.parent.parent / f"{MARK}-out"
    if notebook == "benchmark":
        private = report(*words, out=out)
        assert private["problems"] and all_text(private["report"]).count(MARK) > 1000
    shared = report(*words, "--share", out=out)
    held = [shared["report"].name, all_text(shared["report"]), shared["summary"].read_text()]
    assert not re.findall(f".{{0,60}}{MARK}", "\n".join(held), re.IGNORECASE)


def test_a_shared_report_has_the_same_verdicts_and_numbers():
    def numbers(result):
        text = result["summary"].read_text()
        return re.findall(r"\*\*[A-Z][a-z ]+:|\([+−]?[$\\\d][^)]* to [^)]*\)", text)

    private, shared = report("--from", "2026-08-10"), report("--from", "2026-08-10", "--share")
    assert len(numbers(private)) > 5 and numbers(shared) == numbers(private)
    scores = [sorted(filter(None, page_data(each["report"])["runs"]["lane0"])) for each in (private, shared)]
    assert scores[0] == scores[1] and shared["report"] != private["report"]
    assert "--share" in private["report"].read_text(), "a private report says what it holds"


def test_a_shared_list_of_findings_keeps_standard_kinds_and_hides_the_users_own():
    findings = [
        {"run_id": "r0000", "title": "SQL injection lets an attacker read any row", "category": category}
        for category in ("Security", MARK)
    ]
    page = report(tables("runs", runs=scored(2), findings=findings), "--share")["report"]
    assert json.loads(payloads(page)["findings"])["kind"] == ["security", "security"]
    assert sorted(json.loads(payloads(page)["details-0"])["findings"]["category"]) == [
        "Security",
        "category 1",
    ]


def test_names_that_the_user_gave_to_changes_stay():
    source = tables("runs", runs=scored(40, model=lambda n: f"{MARK}{n // 30}"))
    Path("dates.csv").write_text("date,prompt,note\n2026-08-08,terse,Shorter comments\n")
    text = all_text(report(source, "--changes", "dates.csv", "--share")["report"])
    assert "Prompt terse began" in text and "Shorter comments" in text and MARK not in text


def test_a_comparison_by_the_users_own_column_hides_its_name_and_values():
    source = tables("runs", runs=scored(20, **{MARK: lambda n: f"{MARK}{n % 2}"}))
    shared = report(source, "--notebook", "compare", "-p", "by", MARK, "--share")
    assert MARK not in all_text(shared["report"]).lower()
    assert shared["summary"].read_text().startswith("# Column 1 G2 against G1")


def test_a_shared_agreement_hides_labellers_and_notes_and_keeps_the_numbers(planted, capsys):
    evidence = daydream.load(planted).select()
    gold = evidence.runs.join(evidence.gold, on="case_id").sort("run_id", "gold_id").head(6)
    scores = [(run, f"{MARK}-ann", n, None, None) for n, run in enumerate(evidence.runs["run_id"].head(6))]
    again = [(run, who, score + 1, None, None) for run, who, score, *_ in scores]
    decisions = [
        (run, f"{MARK}-{who}", None, entry, n < found)
        for who, found in (("bo", 3), ("cy", 4))
        for n, (run, entry) in enumerate(gold.select("run_id", "gold_id").rows())
    ]
    columns = ["run_id", "labeller", "readability", "gold_id", "found"]
    labels = pl.DataFrame([*scores, *again, *decisions], columns, orient="row")
    labels.with_columns(note=pl.lit(MARK)).write_csv(f"{MARK}.csv")
    words = ["judge", "agreement", str(planted), "--labels", f"{MARK}.csv", "--share", "--json", "-"]
    assert main(words) == 0
    shared = json.loads(printed := capsys.readouterr().out)
    page = Path(shared["report"])
    assert MARK not in "".join([printed, all_text(page), page.with_suffix(".md").read_text()]).lower()
    # Bo and Cy agree on 5 of 6 decisions, and would on half by chance: (5/6 - 1/2) / (1 - 1/2).
    bo, cy = shared["judges"][1:3]
    [between] = [row for row in shared["agreement"] if (row["first"], row["second"]) == (bo, cy)]
    assert (between["count"], between["kappa"]) == (6, pytest.approx(2 / 3))
    assert [(row["count"], row["bias"]) for row in shared["repeatability"]] == [(6, 1)]
