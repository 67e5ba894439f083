import csv
from pathlib import Path

import polars as pl
import pytest

import daydream
from daydream.judging.labelling import read_labels, write_sample
from tests.support.judging import NULL_USER, TYPO, contest, history, tables


def labels(text, evidence=None):
    Path("labels.csv").write_text(text)
    return (
        read_labels(["labels.csv"], evidence or history()).select("judge", "run_id", "metric", "value").rows()
    )


def fill_in(path, **answers):
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = [row | answers for row in csv.DictReader(file)]
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return rows


@pytest.mark.parametrize(
    "text",
    [
        "run_id,noob_friendliness,readability\nrun-1,7.5,\nrun-2,,3\n",
        "My labels\n\nRun ID;Noob friendliness;Readability\r\nrun-1;7,5;n/a\r\n run-2 ;;3\r\n;;\r\n",
        "run_id,dimension,score\nrun-1,noobFriendliness,7.5\nrun-2,Readability,3\n",
    ],
)
def test_wide_long_and_spreadsheet_tables_give_the_same_labels(text):
    assert labels(text) == [
        ("labels", "run-1", "noob_friendliness", 7.5),
        ("labels", "run-2", "readability", 3),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("run_id,readability\nrun-1,5\nrun-2,11\n", "line 3: a score is from 0 to 10, not 11"),
        ("run_id,readability\nrun-1,good\n", "line 2.*'good'"),
        ("run_id,readability\nrun-1,\n", "holds no label"),
        ("run_id,readability\nrun-1,5\n,5\n", "line 3: the row names no run"),
        ("id,readability\nrun-1,5\n", "no run_id or item column"),
        ("run_id,readability,importanse\nrun-1,5,5\n", "did you mean 'importance'"),
        ("run_id,metric,value\nrun-1,readibility,5\n", "line 2.*did you mean 'readability'"),
        ("run_id,gold_id,found\nrun-1,g1,yes\n", "line 2.*no gold entry 'g1'"),
        ("run_id,labeller,readability\nrun-1,offline,5\n", "already a judge"),
        ("run_id,readability\nelsewhere,5\n", "none of the selected runs"),
        ("", "no run_id or item column"),
    ],
)
def test_a_bad_table_gets_a_sentence(text, message):
    with pytest.raises(daydream.DaydreamError, match=f"labels.csv.*{message}"):
        labels(text)


def test_a_label_of_an_unknown_run_is_reported_and_one_outside_the_period_is_not(capsys):
    text = "run_id,readability\nrun-1,5\nrun-3,5\nrun-9,5\n"
    assert len(labels(text, history().select(until="2026-08-02"))) == 1
    assert "line 4: no source has the run 'run-9', so the row is left out.\n" in capsys.readouterr().err


def test_a_blind_sample_hides_who_wrote_and_who_judged_and_reads_back():
    frames = tables(range(1, 9))
    runs = frames["runs"].with_columns(reviewer=pl.lit("HIDDEN"), overview=pl.lit("=1+1 is the overview"))
    evidence = daydream.assess(history(range(1, 9), runs=runs))
    [path] = write_sample(evidence, 5, "out")
    assert not any(word in path.read_text() for word in ("HIDDEN", "run-", "offline"))
    rows = fill_in(path, readability="4")
    assert all(row["review"].startswith("'=1+1") and "send(user.email)" in row["change"] for row in rows)
    read = read_labels([path], evidence)
    assert (read["run_id"].n_unique(), read["value"].to_list()) == (5, [4] * 5)

    [second] = write_sample(evidence, 5, "out")
    assert [row["item"] for row in fill_in(second)] == [row["item"] for row in rows]
    assert read_labels([path], evidence).equals(read)


def test_a_sample_of_decisions_on_gold_reads_back():
    evidence = contest([NULL_USER, TYPO], [NULL_USER])
    _, path = write_sample(evidence, 5, "out")
    [row] = fill_in(path, found="Yes")
    assert (row["gold"], row["findings"]) == (NULL_USER, f"{NULL_USER}\n\n{TYPO}")
    assert read_labels([path], evidence).rows() == [("labels", "r", "found", "g1", 1, None)]
