import json

import polars as pl
import pytest

from daydream.cli.main import main
from daydream.support.paths import bundled
from tests.support.histories import era

SIDES = ["--by", "prompt", "--baseline", "a", "--candidate", "b"]
COLUMNS = """metric design baseline candidate raw_difference difference low high p_value p_adjusted verdict
detectable baseline_cases candidate_cases baseline_runs candidate_runs unpaired_cases unscored_runs
cases_needed judge higher_is_better summary basis overall_verdict ordinary_movement doubts"""


@pytest.fixture
def compare(capsys):
    """Run the command on a CSV file of these runs. It returns the status and both streams."""

    def run(runs, *words, sides=SIDES):
        pl.from_dicts(runs, infer_schema_length=None).write_csv("runs.csv")
        return main(["compare", "runs.csv", *sides, *words]), *capsys.readouterr()

    return run


def fell_by(loss, count=40):
    """The interval reaches about 0.45 to either side."""
    return era("a", count, 6) + era("b", count, 6 - loss, seed=1)


@pytest.mark.parametrize(
    ("runs", "words", "status"),
    [
        (fell_by(-1), [], 0),
        (fell_by(0.1), [], 0),
        (fell_by(0.1), ["--margin", "score=1"], 0),
        (fell_by(0.1), ["--margin", "score=0.2"], 4),
        (fell_by(0.1), ["--margin", "score=0"], 4),
        (fell_by(1), [], 3),
        (fell_by(1), ["--margin", "score=0.9"], 3),
        (fell_by(1), ["--margin", "score=1.1"], 4),
        (fell_by(1), ["--margin", "score=2"], 0),
        (fell_by(1), ["--lower-is-better", "score"], 0),
        (fell_by(1, count=3), [], 4),
        (era("a", 20, 6, model="x") + era("b", 20, 3, model="y"), [], 4),
    ],
)
def test_the_gate_sets_the_exit_status(compare, runs, words, status):
    found, out, _ = compare(runs, "--gate", *words)
    assert found == status
    assert {0: "Gate passed", 3: "Gate failed", 4: "Gate undecided"}[status] in out


def test_a_loss_outranks_a_doubt_and_does_not_fail_without_the_gate(compare):
    runs = [run | {"rare": 1.0 if run["case_id"].endswith("#1") else None} for run in fell_by(2)]
    assert compare(runs, "--gate")[0] == 3
    assert compare(runs)[0] == 0


def test_a_job_in_which_nothing_was_scored_does_not_pass(compare):
    runs = [
        {**run, "status": "unscored", "run_kind": "task", "duration_s": run.pop("score")}
        for run in fell_by(0)
    ]
    status, out, _ = compare([run | {"score": None} for run in runs], "--gate")
    assert status == 4 and "0 of 40 scored" in out


def test_rule_based_estimates_gate_only_when_named(cli):
    words = ["compare", bundled("data/sample"), "--by", "prompt", "--baseline", "c3d4", "--candidate", "a1b2"]
    margins = [f"--margin={name}=9" for name in ("acted_on_rate", "acted_on_per_case", "dismissed_rate")]
    unnamed = cli(*words, "--gate", *margins, "--json", "-")
    assert {row["metric"]: row["verdict"] for row in json.loads(unnamed.stdout)}["unjargonity"] == "worse"
    assert "gate only when named" in unnamed.stderr
    assert "unjargonity is worse" in cli(*words, "--gate", "--metric", "unjargonity", status=3).stdout


def test_json_is_a_list_of_rows_and_nothing_else(compare):
    _, out, _ = compare(fell_by(1), "--json", "-", "--gate", "--effect", "score=0.2")
    (row,) = json.loads(out)
    assert list(row) == COLUMNS.split()
    assert (row["verdict"], row["difference"]) == ("worse", pytest.approx(-1))


def test_the_period_selects_runs(compare):
    days = [run | {"started_at": "2026-08-02"} for run in fell_by(0)] + era(
        "b", 40, 0, started_at="2026-08-03"
    )
    assert compare(days, "--gate")[0] == 3
    assert compare(days, "--gate", "--to", "2026-08-02")[0] == 0


def test_markdown_is_a_table_in_which_labels_stay_text(compare):
    label = "<b>@team|x</b>\n# y"
    runs = era("a", 9, 5) + era(label, 9, 9, name="new")
    _, out, _ = compare(runs, "--format", "markdown", sides=[*SIDES[:-1], label])
    heading, rule, row = (line for line in out.splitlines() if line.startswith("|"))
    assert "\\<b\\>`@team`\\|x\\</b\\> \\# y" in heading and "<b>" not in out
    assert heading.replace("\\|", "").count("|") == rule.count("|") == row.count("|")
    assert "**better**" in row


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["--gate", "--margin", "score"], 2, "NAME=VALUE"),
        (["--gate", "--margin", "score=5%"], 2, "own units"),
        (["--gate", "--margin", "score=-1"], 2, "own units"),
        (["--margin", "score=1"], 2, "--gate"),
        (["--gate", "--margin", "scor=0"], 1, "did you mean 'score'"),
        (["--lower-is-better", "scor"], 1, "did you mean 'score'"),
        (["--from", "2030-01-01"], 1, "None of the 80 runs"),
    ],
)
def test_a_mistake_gets_one_sentence(compare, words, status, message):
    found, out, error = compare(fell_by(0), *words)
    assert (found, out) == (status, "")
    assert message in error


def test_columns_are_found_as_the_spreadsheet_spells_them_and_a_margin_keeps_its_digits(tmp_path, capsys):
    rows = [f"old,{case},{100 + case}\nnew,{case},{103 + case + case % 2}\n" for case in range(8)]
    (tmp_path / "runs.csv").write_text("Variant,Case ID,Latency MS\n" + "".join(rows))
    sides = ["--by", "Variant", "--baseline", "old", "--candidate", "new"]
    named = ["--metric", "Latency MS", "--lower-is-better", "Latency MS", "--margin", "Latency MS=1.125"]
    assert main(["compare", str(tmp_path / "runs.csv"), *sides, *named, "--gate"]) == 3
    assert "worse by 3.50, beyond the margin of 1.125" in capsys.readouterr().out
