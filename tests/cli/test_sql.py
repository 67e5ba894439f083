import csv
import json

import pytest


@pytest.fixture(autouse=True)
def _runs(tmp_path):
    rows = 'a,2026-08-01,=1+1,1.5,10\nb,2026-08-03,"x, ""y""",,5\n'
    (tmp_path / "week.csv").write_text(f"run_id,started_at,title,cost_usd,input_tokens\n{rows}")


def test_json_is_a_list_of_rows_with_unknown_as_null(cli):
    query = """select sum(input_tokens) n, 0.5 half, max(started_at) - min(started_at) span, max(model) model
        from runs"""
    rows = json.loads(cli("sql", query, "week.csv", "--format", "json").stdout)
    assert rows == [{"n": 15, "half": 0.5, "span": 2 * 86_400, "model": None}]


def test_csv_keeps_text_as_text(cli):
    output = cli("sql", "select title from runs order by run_id", "--format", "csv", "week.csv").stdout
    assert list(csv.reader(output.splitlines())) == [["title"], ["'=1+1"], ['x, "y"']]


def test_a_table_of_the_selected_period(cli):
    output = cli("sql", "select run_id, title from runs", "week.csv", "--from", "2026-08-02").stdout
    assert 'x, "y"' in output and "=1+1" not in output


def test_a_bad_query_gets_one_sentence(cli):
    (line,) = cli("sql", "select cots_usd from runs", "week.csv", status=1).stderr.splitlines()
    assert "cots_usd" in line and "cost_usd" in line
