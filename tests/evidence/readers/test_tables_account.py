"""Ordinary tables that once gave a wrong answer beside no problem: each is read rightly, or reported."""

import csv
import json
from datetime import UTC, datetime

import polars as pl
import pytest
import xlsxwriter

import daydream
from daydream import DaydreamError
from tests.support.trajectories import write

RUNS = "run_id,reviewer,case_id\nr1,bot,cart\nr2,bot,search\n"
FINDINGS = "run_id,title\nr1,The discount is applied twice\n"
GOLD = "case_id,title\ncart,The discount is applied twice\nsearch,\n"


def folder(**files):
    """A perfect reviewer on two cases. A keyword such as ``gold_csv`` replaces a file; None removes it."""
    for name, text in ({"runs_csv": RUNS, "findings_csv": FINDINGS, "gold_csv": GOLD} | files).items():
        if text is not None:
            write("t/" + ".".join(name.rsplit("_", 1)), text)
    return daydream.load("t")


def table(text, name="table.csv"):
    return daydream.load(write(name, text))


def doubts(evidence):
    return " ".join(evidence.problems.filter("affects_verdict")["message"])


def notes(evidence):
    return " ".join(evidence.problems.filter(affects_verdict=False)["message"])


def counts(evidence):
    return daydream.leaderboard(evidence)["cases", "tp", "fp", "fn"].rows()


def workbook(name, **sheets):
    with xlsxwriter.Workbook(write(name, ""), {"default_date_format": "dd/mm/yy hh:mm"}) as book:
        for title, rows in sheets.items():
            sheet = book.add_worksheet(title)
            for number, row in enumerate(csv.reader(rows.splitlines()) if isinstance(rows, str) else rows):
                sheet.write_row(number, 0, row)
    return name


@pytest.mark.parametrize("heading", ["issue", "Defect", "Golden comment"])
def test_gold_and_findings_under_a_usual_heading_are_read(heading):
    evidence = folder(
        gold_csv=GOLD.replace("title", heading), findings_csv=FINDINGS.replace("title", heading)
    )
    assert counts(evidence) == [(2, 1, 0, 0)] and evidence.problems.is_empty()


def test_text_in_an_unknown_column_is_never_an_empty_row():
    evidence = folder(gold_csv=GOLD.replace("title", "what is wrong"))
    assert evidence.cases.is_empty()
    assert "if 'what is wrong' holds it, add --map title=what_is_wrong" in doubts(evidence)
    assert counts(daydream.load("t", columns={"title": "what_is_wrong"})) == [(2, 1, 0, 0)]
    assert "--map title=remark" in doubts(folder(findings_csv=FINDINGS.replace("title", "remark")))

    stray = "case_id,title,notes,language\ncart,The discount is applied twice,,go\nsearch,,No escaping,go\n"
    evidence = folder(gold_csv=stray)
    assert evidence.cases["case_id"].to_list() == ["cart"]
    assert "line 3: the row has something in 'notes' but no title" in doubts(evidence)
    assert counts(folder(gold_csv=stray.replace("No escaping", ""))) == [(2, 1, 0, 0)]


def test_an_empty_file_of_findings_is_not_a_clean_review():
    evidence = folder(findings_csv="")
    assert evidence.runs["finding_count"].null_count() == 2
    assert "findings.csv is empty, so the findings are unknown" in doubts(evidence)
    assert "every review counts as clean" in doubts(folder(findings_csv="run_id,title\n"))


def test_a_row_that_only_names_its_run_is_no_finding():
    assert counts(folder(findings_csv=FINDINGS + "r2,\n")) == [(2, 1, 0, 0)]


def test_a_workbook_beside_the_runs_is_read():
    workbook("t/Gold.xlsx", Sheet1=GOLD)
    assert counts(folder(gold_csv=None)) == [(2, 1, 0, 0)]
    assert "Gold.xlsx is not read, as gold.csv is" in notes(folder())


def test_a_workbooks_sheets_are_tables_and_its_cells_keep_their_values():
    runs = [
        ["August"],
        [],
        ["Run ID", "Reviewer", "Case ID", "Date", "Cost USD", "Build", "Cached"],
        ["r1", "bot", "cart", datetime(2026, 8, 2, 9, 30), 1.234, "007", True],
        ["r2", "bot", "search", datetime(2026, 8, 3), "n/a", "008", False],
    ]
    evidence = daydream.load(workbook("all.xlsx", Notes="a,b\n1,2", Runs=runs, findings=FINDINGS, gold=GOLD))
    assert counts(evidence) == [(2, 1, 0, 0)]
    assert evidence.runs["started_at", "cost_usd", "build", "cached"].rows() == [
        (datetime(2026, 8, 2, 9, 30, tzinfo=UTC), 1.234, "007", True),
        (datetime(2026, 8, 3, tzinfo=UTC), None, "008", False),
    ]
    assert notes(evidence) == "all.xlsx: the sheet Notes is not named after a table, so it is not read."


def test_the_sheet_that_looks_like_runs_is_read_and_a_second_one_is_a_doubt():
    july = 'model,input_tokens\na,"1,200"'
    evidence = daydream.load(workbook("mine.xlsx", About="Exported by hand", July=july, August=july))
    assert evidence.runs["model", "input_tokens"].rows() == [("a", 1200)]
    assert "the sheet August" in doubts(evidence) and "the sheet About" in notes(evidence)


def test_findings_as_excel_saves_them_on_windows():
    write("t/findings.csv", "").write_bytes(
        "run_id;title\r\nr1;Café’s total – off by 1 €\r\n".encode("cp1252")
    )
    assert folder(findings_csv=None).findings["title"].to_list() == ["Café’s total – off by 1 €"]


def test_a_json_array_of_rows():
    rows = [{"model": "a", "release": 1.5, "tp": 1, "fp": 0, "fn": 1}, {"model": "b", "tp": 2}]
    assert table(json.dumps(rows, indent=1), "mine.json").runs.height == 2
    assert table(f"// August\n{json.dumps(rows)}", "noted.json").runs.height == 2
    with pytest.raises(DaydreamError, match=r"cut\.json is not a whole JSON array"):
        table(json.dumps(rows)[:-9], "cut.json")


@pytest.mark.parametrize(
    ("name", "serious"),
    [("gold (1).csv", True), ("golden_comments.json", True), ("gold.yaml", True), ("a.sarif", False)],
)
def test_a_file_beside_the_runs_that_is_not_read_is_named(name, serious):
    write(f"t/{name}", "[]")
    assert folder().problems["path", "affects_verdict"].rows() == [(f"t/{name}", serious)]


def test_tables_beside_a_file_that_was_given_alone_are_named():
    folder()
    assert "t/findings.csv looks like one of Daydream's tables" in notes(daydream.load("t/runs.csv"))
    assert "gold.csv" not in notes(daydream.load("t/runs.csv", "t/gold.csv"))


@pytest.mark.parametrize(
    ("name", "one", "other"),
    [("variant", "Old", "old"), ("model", "gpt 5", "gpt5"), ("case_id", "007", "7"), ("case_id", "#7", "7")],
)
def test_values_that_are_spelled_almost_alike_are_reported_across_sources(name, one, other):
    evidence = daydream.load(
        write("a.csv", f"{name},n\n{one},1\nx,2\n"), write("b.csv", f"{name},n\n{other},3\ny,4\n")
    )
    assert f"{one!r} and {other!r} count as two values of {name}" in doubts(evidence)


@pytest.mark.parametrize(
    ("files", "sentence"),
    [
        ({"gold_csv": GOLD.replace("cart,", "basket,")}, "no run is on the case 'basket'"),
        ({"runs_csv": "run_id\nr1\nr2\n"}, "There is no case_id on 2 runs"),
        ({"findings_csv": FINDINGS.replace("r1", "R1")}, "No run has the run_id 'R1'; if it is 'r1'"),
        ({"findings_csv": "run_id,reviewer,title\nr1,other,Slow\n"}, "names the reviewer 'other'"),
        ({"matches_csv": "run_id,finding_id,gold_id\nr1,f9,g9\n"}, "findings has no finding_id 'f9'"),
        ({"scores_csv": "run_id,metric,value\nr1,mine,1\nr1,mine,2\n"}, "line 3: an earlier row gives"),
        (
            {
                "findings_csv": "run_id,title,path\nr1,A,Cart.py\n",
                "gold_csv": "case_id,title,path\ncart,A,cart.py\n",
            },
            "two values of path",
        ),
        ({"gold_csv": "case_id,path\ncart,a.py\nsearch,\n"}, "gold.csv has no text to match by"),
        ({"runs_csv": RUNS.replace("case_id", "PR")}, "if it is, add --map case_id=pr"),
    ],
)
def test_a_key_that_does_not_join_is_reported(files, sentence):
    assert sentence in doubts(folder(**files))


def test_gold_for_more_cases_than_were_run_changes_no_verdict():
    evidence = folder(gold_csv=GOLD + "login,Open redirect\n")
    assert "no run is on the case 'login'" in notes(evidence) and not doubts(evidence)


def test_placeholders_are_unknown_in_every_table():
    evidence = folder(
        runs_csv="run_id,prompt,model,case_id,effort\nr1,n/a,None,NULL,none\nr2,-,NA,unknown,N/A\n",
        findings_csv="run_id,title,path,body\nr1,Slow,-,null\n",
        gold_csv="case_id,title\nsearch,n/a\n",
    )
    assert evidence.runs["prompt", "model", "case_id"].unique().rows() == [(None, None, None)]
    assert evidence.runs["effort"].to_list() == ["none", None]
    assert evidence.findings["title", "path", "body"].rows() == [("Slow", None, None)]
    assert (evidence.cases.height, evidence.gold.height) == (1, 0)


@pytest.mark.parametrize("values", [["2.1", "2.10"], ["3.9", "3.10", "3.11"]])
def test_versions_in_a_column_of_your_own_stay_apart(values):
    assert sorted(table("\n".join(["sdk", *values])).runs["sdk"]) == sorted(values)
    assert sorted(table("mark\n7.50\n7.25\n6.10\n").runs["mark"]) == [6.1, 7.25, 7.5]


def test_runs_that_share_an_id_get_the_findings_that_name_them():
    runs = "run_id,reviewer,case_id\n1,red,cart\n1,blue,cart\n"
    evidence = folder(runs_csv=runs, findings_csv="run_id,reviewer,title\n1,red,Red\n1,blue,Blue\n")
    titles = evidence.sql("select r.reviewer, f.title from runs r join findings f using (run_id) order by 1")
    assert titles.rows() == [("blue", "Blue"), ("red", "Red")]
    evidence = folder(runs_csv=runs, findings_csv="run_id,title\n1,Whose\n")
    assert evidence.findings.is_empty() and "a row fits several runs" in doubts(evidence)


def test_tables_that_are_each_numbered_from_one_keep_runs_with_equal_results():
    files = [write(f"{n}.csv", f"run_id,reward\n1,1\n2,{n}\n") for n in range(3)]
    runs = daydream.load(files).runs
    assert (runs.height, runs["run_id"].n_unique()) == (6, 6)


@pytest.mark.parametrize(
    "rows",
    [
        "a,bot,4,0.25\nb,bot,7,0.5\n,,5.5,0.75",
        ",,11,0.75\na,bot,4,0.25\nb,bot,7,0.5",
        "a,bot,4,0.25\nb,bot,7,0.5\nTotal,all,11,0.75",
        "a,bot,4,0.25\nSubtotal,,4,0.25\nb,bot,7,0.5",
    ],
)
def test_a_row_of_totals_is_left_out_and_reported(rows):
    evidence = table(f"case_id,reviewer,readability,cost_usd\n{rows}\n")
    assert (evidence.runs.height, evidence.runs["cost_usd"].sum()) == (2, 0.75)
    assert "this is a row of totals" in notes(evidence)


def test_a_last_row_without_labels_that_is_no_total_is_kept_in_doubt():
    evidence = table("case_id,cost_usd\nsum,0.25\nb,0.5\nc,0.1\n,0.91\n")
    assert evidence.runs.height == 4 and "line 5: this row counts as a run" in doubts(evidence)


def test_cached_tokens_above_the_input_are_added_to_it():
    run = {"model": "claude-sonnet-4-5", "input_tokens": 1000, "cached_tokens": 50_000, "output_tokens": 0}
    evidence = daydream.load(pl.DataFrame([run]))
    assert evidence.runs["input_tokens", "cost_usd"].row(0) == (51_000, pytest.approx(0.003 + 0.015))
    mixed = daydream.load(pl.DataFrame([run, run | {"cached_tokens": 10}]))
    assert "Other rows (1) may leave them out too" in doubts(mixed)


@pytest.mark.parametrize(
    ("name", "text", "what"),
    [
        ("t.jsonl", '{"resourceSpans": [{"scopeSpans": []}]}', "an OpenTelemetry export"),
        (
            "s.jsonl",
            '{"parentUuid": null, "sessionId": "a", "timestamp": "2026-08-01"}',
            "a Claude Code session",
        ),
        (
            "c.json",
            '[{"node_id": "x", "html_url": "y", "created_at": "2026-08-01"}]',
            "a reply of GitHub's API",
        ),
        ("e.json", '[{"filePath": "a.js", "messages": []}]', "ESLint's own JSON"),
        ("junit.xml", "<testsuites/>", "XML, such as a JUnit"),
        ("runs.csv", "<html><table></table></html>", "holds HTML or XML"),
        ("runs.csv", '{"model": "a"}', "holds JSON"),
        ("x.jsonl", '{"batches": [{"a": 1}]}', "holds only nested JSON"),
        ("lint.csv", "file,line,message\na.py,3,Unused\n", "not a table of runs"),
    ],
)
def test_a_foreign_file_is_refused_by_name(name, text, what):
    with pytest.raises(DaydreamError) as refusal:
        table(text, name)
    assert what in str(refusal.value) and name in str(refusal.value)


def test_a_long_cell_is_read_and_the_csv_modules_limit_is_left_alone():
    limit = csv.field_size_limit()
    evidence = table(f'model,overview,cost_usd\na,"{"line" * 50_000}\nend",1\nb,,oops\n')
    assert evidence.runs["overview"].str.len_chars().max() == 200_004
    assert "line 4: cost_usd is left unknown" in doubts(evidence)
    assert csv.field_size_limit() == limit


@pytest.mark.parametrize("written", ["5", "August", "Aug 2026", "9:30", "13 Aug 2026 09:30 EST"])
def test_a_partial_or_unplaceable_date_is_unknown(written):
    evidence = table(f"started_at,model\n{written},a\n")
    assert evidence.runs["started_at"].to_list() == [None] and "is not a date" in doubts(evidence)
