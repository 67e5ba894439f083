import json
import random
from datetime import UTC, date, datetime
from pathlib import Path

import polars as pl
import pytest

import daydream
from daydream import DaydreamError

CLEAN = """run_id,started_at,prompt,release,tenant,case_id,title,cost_usd,input_tokens,Latency ms,team
r1,2026-08-01T09:30:00Z,007,1.10,shop,12,"Fix café, again",0.125,12000,7.5,web
r2,2026-08-13T10:00:00Z,007,1.10,shop,13,Add cart,1234.5,900,,web
r3,2026-08-20T23:15:00Z,a1b2,1.2,blog,12,Tidy,,1500000,8,data
"""


def write(name, content, encoding="utf-8"):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, list):
        content = "".join(json.dumps(record) + "\n" for record in content)
    path.write_bytes(content.encode(encoding))
    return path


def load(content, name="table.csv", **options):
    return daydream.load(write(name, content), **options)


def messages(evidence):
    return " ".join(evidence.problems["message"])


def test_known_columns_are_recognised_and_others_become_metrics_and_labels():
    evidence = load(CLEAN)
    assert evidence.runs[
        "prompt", "release", "case_id", "cost_usd", "input_tokens", "latency_ms", "team"
    ].rows() == [
        ("007", "1.10", "shop#12", 0.125, 12000, 7.5, "web"),
        ("007", "1.10", "shop#13", 1234.5, 900, None, "web"),
        ("a1b2", "1.2", "blog#12", None, 1500000, 8.0, "data"),
    ]
    assert evidence.runs["started_at"][0] == datetime(2026, 8, 1, 9, 30, tzinfo=UTC)
    assert evidence.runs["finding_count"].null_count() == 3
    assert evidence.problems.is_empty()


GERMAN = """Reviews im August;;;;;;;;;;
;;;;;;;;;;
Run ID;Started At;PROMPT;Release;Tenant;Case Id;Title;Cost (USD);Input Tokens;LATENCY MS;Team
r1;01.08.2026 09:30;007;1.10;shop;12.0;Fix cafe\u0301, again;0,125;12.000;7,5; web
;;;;;;;;;;
r2;13.08.2026 10:00;007;1.10;shop;13.0;Add cart;1.234,5;900;n/a;web
r3;20.08.2026 23:15;a1b2;1.2;blog;12.0;Tidy;-;1 500 000;8;data
"""
AMERICAN = """sep=,
,run_id,started_at,prompt,release,tenant,case_id,title,cost_usd,input_tokens,latency_ms,team,
0,r1,8/1/2026 9:30 AM,007,1.10,shop,#12,"Fix café, again",$0.125,"12,000",7.5,web,
1,r2,8/13/26 10:00,007,1.10,shop,#13,Add cart,"$1,234.50",900.0,,web,
2,r3,8/20/2026 11:15:00 PM,a1b2,1.2,blog,#12,Tidy,,1.5E+06,8,data,
"""


@pytest.mark.parametrize(
    ("name", "content", "encoding"),
    [
        ("bom.csv", CLEAN.replace("\n", "\r\n"), "utf-8-sig"),
        ("windows.csv", CLEAN, "cp1252"),
        ("unmarked.csv", CLEAN, "utf-16-le"),
        ("german.CSV", GERMAN, "utf-8"),
        ("unicode.txt", GERMAN.replace(";", "\t"), "utf-16"),
        ("tabs.tsv", GERMAN.replace(";", "\t").replace("\n", "\r"), "utf-8"),
        ("american.csv", AMERICAN, "utf-8"),
        ("fenced.csv", f"```csv\n{CLEAN}```\n", "utf-8"),
        ("joined.csv", CLEAN + CLEAN.split("\n")[0], "utf-8"),
    ],
)
def test_a_file_as_a_spreadsheet_saves_it_equals_the_clean_one(name, content, encoding):
    evidence = daydream.load(write(name, content, encoding))
    assert evidence.runs.drop("source").equals(load(CLEAN).runs.drop("source"))
    assert evidence.problems.is_empty()


@pytest.mark.parametrize(
    "written",
    [
        "2026-08-13 15:00:00+05:30",
        "2026/08/13 09:30",
        "13/08/2026 09:30",
        "13 Aug 2026 09:30",
        "13-Aug-26 9:30",
        "August 13, 2026 at 9:30 AM",
        "Thu, 13 Aug 2026 09:30:00 GMT",
        "46247.39583333",
        "1786613400",
        "1786613400000",
        "2026-08-13 09:30:00 UTC",
    ],
)
def test_date_spellings(written):
    assert load(f'started_at,model\n"{written}",m\n').runs["started_at"][0] == datetime(
        2026, 8, 13, 9, 30, tzinfo=UTC
    )


@pytest.mark.parametrize(
    ("content", "sentence"),
    [
        (
            "started_at,model\n01/02/2026,a\n",
            "line 2: 01/02/2026 is ambiguous, as started_at could have the day or the month first",
        ),
        ("started_at,model\n13/02/2026,a\n02/13/2026,a\n", "day first in some rows only"),
        ("model;cost_usd\na;3\nb;1,234\n", "line 3: 1,234 in cost_usd could be 1234 or 1.2340"),
        ("model;cost_usd\na;1.234\n", "could be 1234 or 1.2340"),
        ("model,Model\na,b\n", "has both 'model' and 'Model'"),
        ('model,title\na,"open\nb,c\n', "line 2: a quotation mark is not closed"),
        ("model,title\n", "has no rows"),
        ("", "has no rows"),
        (",".join(f"c{n}" for n in range(1001)) + "\n1\n", "more than 1,000 columns"),
    ],
    ids=lambda value: value[:25],
)
def test_an_ambiguous_or_unusable_file_is_refused_with_the_cause(content, sentence):
    with pytest.raises(DaydreamError, match=r"table\.csv") as refusal:
        load(content)
    assert sentence in str(refusal.value)


def test_other_encodings_and_workbooks_say_how_to_save_them():
    with pytest.raises(DaydreamError, match='in Excel, Save As "CSV UTF-8"'):
        daydream.load(write("russian.csv", "title\nПереполнение буфера в функции\n", "cp1251"))
    with pytest.raises(DaydreamError, match="not a readable workbook"):
        load("PK", "book.xlsx")


def test_bad_cells_and_rows_are_reported_and_the_rest_is_read():
    evidence = load(
        "model,cost_usd,input_tokens,status\na,about 2,1.5,Done\nb,#DIV/0!,3,ERROR\n"
        "c,1,2,3,4\nd\ne,1,2,odd\n"
        "Total,3,5,\n"
    )
    assert evidence.runs.sort("model")["model", "cost_usd", "input_tokens", "status"].rows() == [
        ("a", None, None, "complete"),
        ("b", None, 3, "failed"),
        ("e", 1.0, 2, "complete"),
    ]
    for part in (
        "line 2: cost_usd is left unknown, as 'about 2'",
        "'1.5' is not a whole number",
        "line 4: the row has more",
        "line 5: the row has fewer",
        "'odd' is not known",
        "line 7: this is a row of totals",
    ):
        assert part in messages(evidence)


def test_a_json_key_or_a_decimal_that_first_appears_in_row_5000_is_read():
    records = [{"run_id": f"{n:04}", "cost_usd": 1, "mine": 1} for n in range(4999)]
    last = {"run_id": "4999", "cost_usd": 0.25, "mine": 0.5, "late": "here", "output_tokens": 7}
    assert load([*records, last], "t.jsonl").runs.select(*last).row(-1, named=True) == last
    lines = "run_id,cost_usd,mine\n" + "".join(f"{n:04},1,1\n" for n in range(4999)) + "4999,0.25,0.5\n"
    assert load(lines).runs["cost_usd", "mine"].row(-1) == (0.25, 0.5)


def test_severity_blocker_p0_high_or_absent_in_nested_findings():
    spellings = ["blocker", "P0", " HIGH", None, "spicy"]
    findings = [
        {"title": f"F{n}", "severity": word, "file": "a.py", "line": 3} for n, word in enumerate(spellings)
    ]
    evidence = load(
        [{"model": "a", "findings": findings}, {"model": "b", "findings": []}, {"model": "c"}], "t.jsonl"
    )
    assert evidence.findings["severity"].to_list() == ["critical", "critical", "high", None, None]
    assert evidence.findings["path", "start_line", "end_line"].unique().rows() == [("a.py", 3, 3)]
    assert evidence.findings["finding_id"].n_unique() == 5
    assert evidence.runs.sort("model")["finding_count"].to_list() == [5, 0, None]


def test_json_numbers_stay_as_typed_and_a_broken_line_costs_only_itself():
    text = '{"release": 1.10, "case_id": 7, "usage": {"in": 5}, "cost_usd": NaN}\n{"release": \n'
    evidence = load(text, "t.jsonl", columns={"input_tokens": "usage.in"})
    assert evidence.runs["release", "case_id", "input_tokens", "cost_usd"].rows() == [("1.10", "7", 5, None)]
    assert "line 2: this is not a whole JSON object" in messages(evidence)


def test_a_frame_keeps_its_types():
    frame = pl.DataFrame(
        {
            "started_at": [date(2026, 8, 1)],
            "case_id": [7],
            "myScore": [3],
            "zip": ["12"],
            "success": [True],
            "findings": [[{"title": "T", "start_line": 2}]],
        }
    )
    evidence = daydream.load(frame)
    assert evidence.runs["started_at", "case_id", "myScore", "zip"].row(0) == (
        datetime(2026, 8, 1, tzinfo=UTC),
        "7",
        3,
        "12",
    )
    assert evidence.scores["metric", "value"].rows() == [("success", 1.0)]
    assert evidence.findings["title", "start_line"].rows() == [("T", 2)]


def test_map_renames_columns_and_names_a_typo(cli):
    write("mine.csv", "When,Variant,Spend,prompt\n2026-08-01,v1,2.5,Review this\n")
    maps = ["--map", "started_at=when", "--map", "prompt=Variant", "--map", "cost_usd=Spend"]
    rows = cli(
        "sql", "select prompt, cost_usd, original_prompt from runs", "mine.csv", *maps, "--format", "json"
    )
    assert json.loads(rows.stdout) == [{"prompt": "v1", "cost_usd": 2.5, "original_prompt": "Review this"}]
    with pytest.raises(DaydreamError, match="no column 'Spnd'; did you mean 'Spend'"):
        daydream.load("mine.csv", columns={"cost_usd": "Spnd"})


def test_equal_rows_of_two_tables_are_two_runs_and_a_copy_counts_once():
    baseline = write("baseline.csv", "case_id,reward\na,1\na,1\nb,0\n")
    candidate = write("candidate.csv", "case_id,reward\na,1\nb,1\n")
    copy = write("copy.csv", "Reward;Case ID\n0;b\n1;a\n1;a\n")
    assert daydream.load(baseline, candidate).runs.height == 5
    assert daydream.load(baseline, copy).runs.height == 3
    june = write("june.csv", "started_at,model\n2026-06-30T10:00,a\n")
    both = write("both.csv", "started_at,model\n2026-06-30T10:00,a\n2026-07-01T10:00,a\n")
    assert daydream.load(june, both).runs.height == 2


def test_score_columns_and_own_columns_work_in_compare():
    rows = [
        f"{side},c{n},{4 + n % 3 + gain + n % 2 / 10 * gain},{n + gain}"
        for n in range(10)
        for side, gain in (("a", 0), ("b", 2))
    ]
    evidence = load("prompt,case_id,readability,my_score\n" + "\n".join(rows))
    result = daydream.compare(evidence, "prompt", "a", "b")
    assert dict(result["metric", "difference"].rows()) == pytest.approx({"readability": 2.1, "my_score": 2})
    assert result["design", "verdict"].unique().rows() == [("paired", "better")]


def test_counts_make_a_leaderboard():
    board = daydream.leaderboard(
        load("reviewer,case_id,tp,fp,fn\na,1,2,1,0\na,2,1,0,3\nb,1,1,1,1\nb,2,0,0,4\n")
    )
    assert board["reviewer", "tp", "fp", "fn", "precision", "recall"].row(0) == ("a", 3, 1, 3, 0.75, 0.5)


def test_a_failed_attempt_at_a_task_is_selected_and_a_failed_review_is_not():
    assert load("case_id,success,status\na,pass,ok\nb,fail,timeout\n").select().runs.height == 2
    assert load("case_id,status\na,ok\nb,timeout\n").select().runs.height == 1


def test_a_folder_of_tables_without_any_ids():
    write("t/runs.csv", "reviewer,tenant,case_id\nbot,shop,1\nbot,blog,1\nbot,shop,2\nbot,shop,3\n")
    write(
        "t/Findings.tsv",
        "tenant\tcase_id\ttitle\tpath\nshop\t1\tThe cart total overflows\tcart.py\n"
        "blog\t1\tRename it\ta.py\nshop\t9\tLost\ta.py\n",
    )
    entry = {"tenant": "shop", "case_id": 1, "title": "The cart total overflows", "path": "cart.py"}
    write(
        "t/gold.jsonl",
        [
            entry | {"severity": "high"},
            entry | {"severity": "low"},
            {"tenant": "blog", "case_id": 1},
            {"tenant": "shop", "case_id": 2, "title": "Missed"},
        ],
    )
    write("t/notes.csv", "a,b\n1,2\n")
    evidence = daydream.load("t")
    assert evidence.runs.sort("case_id")["case_id", "run_kind", "finding_count"].rows() == [
        ("blog#1", "benchmark", 1),
        ("shop#1", "benchmark", 1),
        ("shop#2", "benchmark", 0),
        ("shop#3", "review", 0),
    ]
    assert daydream.leaderboard(evidence)["cases", "tp", "fp", "fn"].rows() == [(3, 1, 1, 2)]
    assert "line 4: the row belongs to no run" in messages(evidence)
    assert "notes.csv is not named after a table" in messages(evidence)

    write("t/gold.jsonl", [entry, {"tenant": "shop", "case_id": 2, "title": "Missed"}])
    before, after = (
        dict(each.cases["case_id", "gold_version"].rows()) for each in (evidence, daydream.load("t"))
    )
    assert before["shop#1"] != after["shop#1"] and before["shop#2"] == after["shop#2"]


def test_the_users_own_matches_and_scores():
    write("t/runs.csv", "run_id,reviewer,case_id\nr1,bot,a\nr2,bot,b\n")
    write("t/findings.csv", "run_id,finding_id,title\nr1,f1,Apples\nr2,f1,Pears\n")
    write("t/gold.csv", "case_id,gold_id,title\na,g1,Oranges\nb,g1,Pears\n")
    write("t/matches.csv", "run_id,finding_id,gold_id\nr1,f1,g1\n")
    write("t/scores.csv", "run_id,metric,value\nr1,readability,7\nr1,mine,2\n")
    evidence = daydream.load("t")
    assert daydream.leaderboard(evidence)["judge", "tp", "fp", "fn"].rows() == [("table", 1, 1, 1)]
    assert dict(evidence.scores["metric", "judge"].rows()) == {"readability": "table", "mine": "recorded"}


def test_an_unreadable_table_does_not_sink_its_folder():
    write("t/runs.csv", "run_id,model\nr1,a\n")
    write("t/findings.parquet", "not Parquet")
    evidence = daydream.load("t")
    assert evidence.runs["finding_count"].to_list() == [None]
    assert "findings.parquet is not a readable Parquet file" in messages(evidence)


def test_logs_and_stray_files_are_not_taken_for_runs():
    write("d/mine.csv", "model\na\n")
    write("d/app.ndjson", [{"level": 30, "msg": "started", "model": "a"}])
    write("d/events.jsonl", [{"type": "session", "id": "1"}])
    write("d/shopping.csv", "item,price\nmilk,2\n")
    write("d/changes.csv", "date,prompt\n2026-08-01,v2\n")
    assert daydream.load("d").runs["source"].to_list() == ["mine.csv"]
    assert daydream.load("d/shopping.csv").runs["price"].to_list() == [2]


@pytest.mark.parametrize("name", ["runs.csv", "runs.jsonl", "runs.parquet"])
def test_any_damage_gives_runs_or_a_clear_error(name):
    frame = pl.read_csv(CLEAN.encode(), infer_schema=False).with_columns(
        findings=pl.lit('[{"title": "T", "line": 2}]')
    )
    {"runs.csv": frame.write_csv, "runs.jsonl": frame.write_ndjson, "runs.parquet": frame.write_parquet}[
        name
    ](name)
    whole, seeded = Path(name).read_bytes(), random.Random(1)
    for _ in range(25):
        start = seeded.randrange(len(whole))
        inserted = seeded.choice([b"", b'"', b"\0", b"\xff", b"\n", b",", b"[" * 5000, b"9" * 400])
        Path(name).write_bytes(whole[:start] + inserted + whole[start + seeded.choice([0, 1, 30, 10**6]) :])
        try:
            evidence = daydream.load(name)
        except DaydreamError as error:
            assert name in str(error)
        else:
            assert (
                evidence.runs.height >= 3
                or evidence.problems.height
                or Path(name).stat().st_size < len(whole)
            )


def test_labels_that_differ_only_in_case_are_kept_and_reported():
    evidence = load("tenant,cost_usd\nshop,1\nShop,2\n")
    assert sorted(evidence.runs["tenant"]) == ["Shop", "shop"]
    assert "'Shop' and 'shop' count as two values of tenant" in messages(evidence)


def test_a_table_that_polars_splits_between_threads():
    count = 30_000
    cells = "".join(f"13.08.2026 09:30;shop;{n};{n},5;{n % 3};0;0\n" for n in range(count))
    write("t/runs.csv", "started_at;tenant;case_id;cost_usd;tp;fp;fn\n" + cells)
    write("t/findings.csv", "case_id,title\n" + "".join(f"{n // 2},Wrong\n" for n in range(count)))
    evidence = daydream.load("t")
    assert evidence.problems.is_empty()
    assert (evidence.runs["cost_usd"].sum(), evidence.runs["finding_count"].sum()) == (count**2 / 2, count)
    assert evidence.judgments["tp"].sum() == count


def test_a_users_column_called_format_does_not_hide_their_metrics():
    evidence = load(
        "format,mine\n" + "".join(f"{side},{n}\n" for side in ("list", "prose") for n in range(6))
    )
    assert daydream.compare(evidence, "original_format", "list", "prose")["metric"].to_list() == ["mine"]


def test_nan_in_a_frame_is_unknown():
    frame = pl.DataFrame({"run_id": list("abc"), "mine": [0.5, float("nan"), float("inf")]})
    assert daydream.load(frame).runs["mine"].to_list() == [0.5, None, None]


def test_a_negative_amount_is_unknown_and_a_score_on_another_scale_is_reported():
    evidence = load("cost_usd,input_tokens,readability\n-1,-1,75\n0,20,7\n")
    assert set(evidence.runs["cost_usd", "input_tokens"].rows()) == {(None, None), (0, 20)}
    assert sorted(evidence.scores["value"]) == [7, 75]
    assert "line 2: cost_usd is left unknown, as -1 is below 0" in messages(evidence)
    assert "line 2: readability is 75, off its scale of 0 to 10" in messages(evidence)


@pytest.mark.parametrize(
    ("gold", "complaint"),
    [
        ("", "gold.csv has no rows"),
        ("case_id,title\nsearch,Unescaped\nCart,Overflow\n", "no run is on the case 'Cart'"),
    ],
)
def test_gold_that_would_score_no_run_is_reported(gold, complaint):
    write("bot/runs.csv", "reviewer,case_id\nmine,cart\n")
    assert complaint in messages(daydream.load(write("bot/gold.csv", gold).parent))


def test_findings_given_alone_are_not_taken_for_runs():
    with pytest.raises(DaydreamError, match="not a table of runs"):
        load("run_id,title,severity\nr1,Overflow,high\n", "findings.csv")
