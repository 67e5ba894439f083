"""`--where` on every command that has it. The new prompt helps in `shop` and harms in `api`."""

import json
from pathlib import Path

import polars as pl
import pytest

from daydream.cli.main import main
from daydream.report import Report


@pytest.fixture(autouse=True)
def runs():
    rows = [
        {
            "run_id": f"{tenant}-{prompt}-{case}",
            "case_id": f"{tenant}#{case}",
            "tenant": tenant,
            "Team Name": "secret-web" if case < 6 else None,
            "prompt": prompt,
            "score": case % 3 + (gain if prompt == "new" else 0) + (case % 2) * (prompt == "new") / 10,
        }
        for tenant, gain in (("shop", 2), ("api", -2), ("docs", 0))
        for prompt in ("old", "new")
        for case in range(8)
    ]
    Path("runs").mkdir()
    pl.DataFrame(rows).write_csv("runs/runs.csv")
    pl.DataFrame({"case_id": ["shop#1", "api#1"], "title": ["In shop", "In api"]}).write_csv("runs/gold.csv")


@pytest.fixture
def printed(capsys):
    def run(*words, status=0):
        assert main(list(words)) == status
        output = capsys.readouterr()
        return output.err if status else output.out

    return run


@pytest.mark.parametrize(
    ("where", "count"),
    [
        (["tenant=shop"], 16),
        (["repository=SHOP"], 16),
        (["tenant=shop", "tenant=api"], 32),
        (["tenant=shop", "prompt=new"], 8),
        (["Team Name=secret-web"], 36),
        (["team_name="], 12),
    ],
)
def test_one_column_gives_alternatives_and_several_all_apply(printed, where, count):
    flags = [word for each in where for word in ("--where", each)]
    assert printed("sql", "select count(*) n from runs", "runs", "--format", "csv", *flags) == f"n\n{count}\n"


@pytest.mark.parametrize(("tenant", "verdict"), [("shop", "better"), ("api", "worse")])
def test_a_repository_gets_its_own_verdict(printed, tenant, verdict):
    sides = ["--by", "prompt", "--baseline", "old", "--candidate", "new", "--metric", "score"]
    [row] = json.loads(printed("compare", "runs", *sides, "--where", f"tenant={tenant}", "--json", "-"))
    assert row["verdict"] == verdict
    assert row["difference"] == pytest.approx({"shop": 2.05, "api": -1.95}[tenant])


def test_an_export_holds_no_other_repositorys_gold(printed):
    printed("export", "runs", "--where", "tenant=shop", "--out", "part")
    assert pl.read_csv("part/runs.csv")["tenant"].unique().to_list() == ["shop"]
    assert pl.read_csv("part/gold.csv")["title"].to_list() == ["In shop"]


@pytest.mark.parametrize("how", [["--where", "tenant=shop"], ["-p", "where", "tenant=shop"]])
def test_a_report_names_its_slice_and_the_command_for_it(printed, how):
    result = json.loads(printed("report", "runs", *how, "--json", "-"))
    assert (result["selected"], result["excluded"]) == (16, 32)
    page = Path(result["report"]).read_text()
    assert "only tenant shop" in page
    assert "--where tenant=shop" in page


def test_a_shared_report_does_not_name_its_slice():
    page = Report("mine", sources="runs", where={"Team Name": "secret-web"}, share=True)
    assert page.evidence().runs.height == 36
    assert "secret-web" not in page.write().path.read_text()


@pytest.mark.parametrize(
    ("where", "status", "message"),
    [
        (["tenant"], 2, "takes COLUMN=VALUE"),
        (["tenant!=shop"], 2, "takes COLUMN=VALUE"),
        (["tenent=shop"], 1, "did you mean 'tenant'?"),
        (["tenant=shpo"], 1, "did you mean 'shop'?"),
        (["tenant=shop' or 1=1"], 1, "There is no"),
        (["tenant=shop", "case=api#1"], 1, "all at once"),
    ],
)
def test_a_mistake_is_named(printed, where, status, message):
    flags = [word for each in where for word in ("--where", each)]
    assert message in printed("sql", "select 1", "runs", *flags, status=status)
