import pytest

from daydream.cli.main import COMMANDS

HEAVY = {"polars", "numpy", "scipy", "duckdb", "plotly", "papermill", "harbor"}


@pytest.mark.parametrize("command", [[], *([name] for name in COMMANDS)])
def test_help_imports_no_analysis_library(cli, command):
    result = cli(*command, "--help", env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert "usage: daydream" in result.stdout
    assert not HEAVY & {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}


def test_usage_errors_exit_with_2(cli):
    assert "daydream benchmark" in cli("bench", status=2).stderr
    assert "did you mean `daydream report`" in cli("reprot", status=2).stderr
    assert "NAME=VALUE" in cli("sql", "select 1", "--map", "cost_usd", status=2).stderr
