"""The account of the sources, and problems that stand beside a verdict and keep a gate from deciding."""

import csv
import io
import json
import random
from pathlib import Path

import polars as pl
import pytest
import xlsxwriter
from markdown_it import MarkdownIt

import daydream
from daydream.cli.main import main
from daydream.report.text.summary import escaped
from tests.support.browser import all_text
from tests.support.trajectories import write

SIDES = ("--by", "variant", "--baseline", "old", "--candidate", "new")


@pytest.fixture
def run(capsys):
    def command(*words):
        status = main(list(words))
        return status, capsys.readouterr().out

    return command


def scores(spelling="old", cost="0.2"):
    """The candidate is better than the first half of the baseline, and worse than the baseline as a whole."""
    rows = [f"new,c{n},{6 + n % 3 / 10},0.2,web" for n in range(12)]
    rows += [f"old,c{n},5,0.2,web" for n in range(6)] + [
        f"{spelling},c{n},9.5,{cost},Web" for n in range(6, 12)
    ]
    return str(write("scores.csv", "\n".join(["variant,case_id,readability,cost_usd,team", *rows])))


def test_check_accounts_for_files_columns_rows_and_keys(run):
    write("t/runs.csv", "Run ID,case_id,Spend,prompt,status\nr1,a,0.5,v1,ok\nr2,b,0.7,n/a,error\n")
    write("t/findings.csv", "run_id,message,votes\nr1,Leak,2\nr9,Lost,0\n")
    write("t/gold.csv", "case_id,title\na,Leak\n")
    write("t/README.md", "Ours")
    status, text = run("check", "t")
    lines = [" ".join(line.split()) for line in text.splitlines()]
    assert status == 4
    assert not {
        "Run ID run_id, text 2 values",
        "Spend spend, a metric of your own 2 values if it is our cost_usd: --map cost_usd=spend",
        "prompt text 1 value, 1 more taken as unknown",
        "t/findings.csv: findings, 1 of 2 rows used",
        "message body, text 2 values",
        "votes not used; kept for SQL 2 values",
        "t/README.md: not a table",
        "1 of 2 runs are on a case with gold",
        "1 run: the review failed",
        "Start times (started_at) would show quality over time.",
        "1 problem could change a verdict, so a gate on it cannot tell.",
    } - set(lines)

    write("t/findings.csv", "run_id,message\nr1,Leak\n")
    status, text = run("check", "t", "--map", "cost_usd=spend", "--json", "-")
    account = json.loads(text)
    assert (status, account["problems"]) == (0, [])
    assert "cost_usd" not in [unlock["column"] for unlock in account["unlocks"]]


def test_a_problem_that_could_change_the_verdict_stands_beside_it_and_stops_the_gate(run):
    status, text = run("compare", scores("Old"), *SIDES, "--gate")
    doubt = text.split("\n\n")[1]
    assert "'Old' and 'old' count as two values of variant" in doubt
    assert status == 4 and "cannot tell" in text
    assert run("compare", "scores.csv", *SIDES, "--gate", "--despite-problems")[0] == 0
    assert set(daydream.compare(daydream.load("scores.csv"), "variant", "old", "new")["doubts"]) == {1}


def test_a_problem_in_a_column_that_takes_no_part_does_not_stop_the_gate(run):
    assert "could change this" not in run("compare", scores(), *SIDES, "--gate")[1]  # `web` beside `Web`
    assert run("compare", scores(cost="cheap"), *SIDES, "--gate")[0] == 4
    assert run("compare", "scores.csv", *SIDES, "--gate", "--metric", "readability")[0] == 0


@pytest.mark.parametrize("share", [[], ["--share"]])
def test_the_report_shows_the_doubt_with_the_verdict(run, share):
    sides = ("-p", "by", "variant", "-p", "baseline", "old", "-p", "candidate", "new")
    _, text = run("report", scores("Old"), "--notebook", "compare", *sides, *share, "--json", "-")
    page = all_text(Path(json.loads(text)["report"]))
    assert "1 problem in the sources could change this." in page
    assert "Do not rely on that yet" in page and "Prefer " not in page
    assert ("How the tables were read" in page, "values of variant" in page) == (not share, not share)


def test_mentions_and_references_in_markdown_are_code():
    text = "@dana and fix #12 (acme/shop#3, !4, GH-5) `@x` *@a@b* cost $1!"
    [_, line, _] = MarkdownIt().parse(escaped(text))
    code = [token.content for token in line.children if token.type == "code_inline"]
    assert code == ["@dana", "#12", "acme/shop#3", "!4", "GH-5", "@x", "@a@b"]
    assert "".join(token.content for token in line.children) == text


DEFECTS = ["total overflows", "query is injectable", "handle leaks", "loop overruns", "lock is kept"]


def benchmark():
    """On ten cases `new` finds every defect and `old` three, and each has one failed attempt."""
    tables = {"runs": [], "findings": [], "gold": []}
    for case in range(1, 11):
        title = f"The {DEFECTS[case % 5]}"
        tables["gold"].append({"case_id": str(case), "title": title, "path": f"m{case}.py", "optional": "no"})
        for side in ("old", "new"):
            run_id, failed = f"{side}{case}", case == 10
            labels = {"reviewer": side, "case_id": str(case), "status": "failed" if failed else "complete"}
            tables["runs"].append({"run_id": run_id, **labels, "cost_usd": f"0.{case + 10}"})
            if not failed and (side == "new" or case <= 3):
                tables["findings"].append({"run_id": run_id, "title": title, "path": f"m{case}.py"})
    return tables


def save(rows, path):
    frame = pl.DataFrame(rows)
    if path.suffix == ".xlsx":
        with xlsxwriter.Workbook(path) as book:
            frame.write_excel(book)
    elif path.suffix == ".csv":
        text = io.StringIO()
        csv.writer(text, delimiter=";").writerows([frame.columns, *frame.rows()])
        path.write_bytes(text.getvalue().encode("cp1252"))
    else:
        writers = {".json": frame.write_json, ".jsonl": frame.write_ndjson, ".parquet": frame.write_parquet}
        writers[path.suffix](path)


def rename_a_column(tables, seeded):
    rows = tables[seeded.choice(list(tables))]
    old = seeded.choice(list(rows[0]))
    new = seeded.choice([old.upper(), old.replace("_", " ").title(), old[:-1], f"my_{old}", "column_x"])
    rows[:] = [{new if name == old else name: value for name, value in row.items()} for row in rows]
    return new


def respell_a_key(tables, seeded):
    rows = tables[seeded.choice(list(tables))]
    name = seeded.choice([name for name in rows[0] if name in ("run_id", "case_id", "reviewer", "path")])
    spell = seeded.choice(
        [str.upper, "0{}".format, "#{}".format, " {} ".format, "{}x".format, lambda _: "n/a"]
    )
    for row in seeded.sample(rows, seeded.choice([1, len(rows) // 2, len(rows)])):
        row[name] = spell(row[name])


def verdict(tables, folder, suffixes):
    folder.mkdir()
    for (name, rows), suffix in zip(tables.items(), suffixes, strict=True):
        save(rows, folder / f"{name}{suffix}")
    found = daydream.comparison(daydream.load(folder).select(), "reviewer", "old", "new")
    f1 = found.table.filter(metric="f1").select("design", pl.col("difference").round(9)).rows()
    return (found.verdict, f1), found


def test_no_change_of_names_keys_or_format_changes_a_verdict_in_silence(tmp_path):
    expected, clean = verdict(benchmark(), tmp_path / "clean", [".csv"] * 3)
    assert expected == ("better", [("paired", pytest.approx(18 / 19 - 6 / 13))])
    assert not clean.doubts and not clean.left_aside

    outcomes = []
    for seed in range(36):
        seeded, tables = random.Random(seed), benchmark()
        change = [None, rename_a_column, respell_a_key][seed % 3]
        renamed = change and change(tables, seeded)
        suffixes = seeded.choices([".csv", ".json", ".jsonl", ".parquet", ".xlsx"], k=3)
        try:
            result, found = verdict(tables, tmp_path / str(seed), suffixes)
        except daydream.DaydreamError:
            assert change, seed
            outcomes.append("refused")
            continue
        aside = " ".join(found.left_aside)
        said = found.doubts or (renamed in aside if renamed else "On neither side" in aside)
        assert result == expected or (change and said), seed
        outcomes.append("same" if result == expected else "said")
    assert set(outcomes) == {"same", "said", "refused"}
