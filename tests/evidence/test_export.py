import csv
import json
from datetime import UTC, datetime
from pathlib import Path

import polars as pl
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import daydream
from daydream.cli.main import main
from daydream.evidence import export, model
from daydream.evidence.schema import TABLES
from daydream.support.paths import bundled

FORMATS = ("csv", "jsonl", "parquet")


def assert_loads_back(file_format, *sources):
    assert main(["export", *map(str, sources), "--out", "out", "--format", file_format]) == 0
    before, after = daydream.load(sources), daydream.load("out")
    for name in TABLES:
        assert_frame_equal(model.table(after, name), model.table(before, name), check_exact=True)


@pytest.mark.parametrize("file_format", FORMATS)
def test_the_sample_loads_back_equal(file_format):
    assert_loads_back(file_format, bundled("data/sample"))


def test_other_programs_runs_load_back_equal_and_count_once_beside_their_export(samples):
    names = (
        "daydream-archive",
        "atif",
        "harbor-job",
        "harbor-public/cancelled",
        "omnibench",
        "benchmark-workspace",
    )
    sources = [samples / name for name in names]
    assert_loads_back("csv", *sources)
    assert daydream.load(sources, "out").runs.height == daydream.load(sources).runs.height


ODD = [
    "=1+1",
    "'=x",
    "'",
    "+",
    " -2",
    "@a",
    "\tx",
    "\r",
    "a\r\nb\n",
    '"',
    "n/a",
    "007",
    " ",
    "\0",
    "e\u0301",
    "Total",
    "1.0",
]


@pytest.mark.parametrize("file_format", FORMATS)
@settings(max_examples=3)
@given(texts=st.lists(st.text(min_size=1), min_size=1, max_size=20))
@example(texts=ODD)
def test_odd_text_lists_and_names_survive(file_format, texts):
    ids = [f"r{number:02}" for number in range(len(texts))]
    runs = pl.DataFrame(
        {"run_id": ids, "format": "x", "source": "y", "title": texts, "=Odd Name": texts, "tiny": 1e-300}
    )
    runs = runs.with_columns(
        started_at=datetime(2026, 8, 1, 1, 2, 3, 456789, UTC),
        flag=True,
        cost_source=pl.lit("unavailable"),
        blank=pl.lit(""),
    )
    calls = pl.DataFrame(
        {"run_id": ids, "paths": [[text, "b"][: number % 3] for number, text in enumerate(texts)]}
    )
    before = model.from_frames(runs=runs, tool_calls=calls)
    export.write_tables(
        {"runs": before.runs, "tool_calls": before.tool_calls}, Path("out"), file_format, "export"
    )
    after = daydream.load("out")
    assert_frame_equal(after.runs, before.runs, check_column_order=False, check_exact=True)
    assert_frame_equal(after.tool_calls, before.tool_calls)


def test_no_cell_is_a_formula_and_a_file_that_a_spreadsheet_saved_again_still_loads():
    titles = ["=cmd()", "+1", "-1+2", "@SUM(A1)", " =x"]
    pl.DataFrame({"run_id": list("abcde"), "overview": titles, "delta": -1.5, "build": "12"}).write_parquet(
        "mine.parquet"
    )
    assert main(["export", "mine.parquet", "--out", "out"]) == 0
    with Path("out/runs.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.reader(file))
    assert {cell for row in rows for cell in row if cell.strip().startswith(tuple("=+-@"))} == {"-1.5"}
    with Path("out/runs.csv").open("w", newline="") as file:
        csv.writer(file, delimiter=";").writerows(
            [[cell.replace("1.5", "1,5") for cell in row] for row in rows]
        )
    assert daydream.load("out").runs["overview", "delta", "build"].rows() == [
        (title, -1.5, "12") for title in titles
    ]


def test_nothing_of_the_users_is_overwritten(capsys):
    Path("mine").mkdir()
    Path("mine/runs.csv").write_text("model\na\n")
    Path("other.csv").write_text("model\nb\n")
    for source, out, cause in [
        ("mine", "mine/copy", "change the source"),
        ("mine/runs.csv", "mine", "change the source"),
        ("other.csv", "mine", "would be lost"),
        ("mine", "other.csv", "is a file"),
    ]:
        assert main(["export", source, "--out", out]) == 1
        assert cause in capsys.readouterr().err
    assert [path.name for path in Path("mine").iterdir()] == ["runs.csv"]


def test_a_later_export_replaces_an_earlier_one_whole():
    Path("a.jsonl").write_text('{"model": "a", "findings": ["Wrong"]}\n')
    Path("b.csv").write_text("model,started_at\nb,2026-08-01\nc,2026-09-01\n")
    assert main(["export", "a.jsonl", "--out", "out"]) == 0
    assert main(["export", "b.csv", "--out", "out", "--format", "parquet", "--to", "2026-08-31"]) == 0
    assert sorted(path.name for path in Path("out").iterdir()) == ["daydream-tables.json", "runs.parquet"]
    assert daydream.load("out").runs["model"].to_list() == ["b"]


def test_a_missing_table_is_reported_and_a_later_version_is_refused():
    Path("a.jsonl").write_text('{"model": "a", "findings": ["Wrong"]}\n')
    main(["export", "a.jsonl", "--out", "out"])
    Path("out/findings.csv").unlink()
    assert "findings.csv is missing" in daydream.load("out").problems["message"].item()
    Path("out/daydream-tables.json").write_text(json.dumps({"version": 2}))
    with pytest.raises(daydream.DaydreamError, match="from a later Daydream"):
        daydream.load("out")
