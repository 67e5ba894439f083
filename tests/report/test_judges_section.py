import json
from pathlib import Path

import polars as pl
import pytest

from daydream.cli.main import main
from tests.support import judging
from tests.support.browser import chromium, opened
from tests.support.provider import Provider, Reply

MARKUP = "</script><a href=x>{{ y }}"


@pytest.fixture
def provider(monkeypatch):
    def script(request):
        packet = judging.fenced(request, "packet")
        reply = "No." if packet["run"]["id"] == "run-8" else json.dumps(judging.assessment(packet, score=1))
        return Reply(reply, cost=0.25)

    frames = judging.tables(range(1, 9))
    judging.saved(Path("runs"), frames | {"runs": frames["runs"].with_columns(title=pl.lit(MARKUP))})
    with Provider(script) as running:
        judging.use(running, monkeypatch)
        yield running


def written(capsys, *words):
    assert main([*words, "--json", "-"]) == 0
    return json.loads(capsys.readouterr().out)


def test_a_report_shows_the_judges_spend_and_failures(provider, capsys):
    first = written(capsys, "report", "runs", "--judge", "model", "--max-cost", "5")
    page = Path(first["report"]).read_text()
    # Seven answers, and two tries at the eighth, at 25 cents each.
    assert (first["assessed"], first["cached"], len(provider.requests)) == (7, 0, 9)
    assert all(text in page for text in ("What judging cost", "$2.25", "9 calls", "left 1 run unscored"))
    second = written(capsys, "report", "runs", "--judge", "model")
    assert (second["assessed"], second["cached"]) == (0, 7)
    assert "$0.50" in Path(second["report"]).read_text()


def test_the_agreement_report_in_a_browser(provider, capsys):
    Path("mine, final.csv").write_text(
        "run_id,readability,note\n" + "".join(f"run-{n},{n},{MARKUP}\n" for n in range(1, 9))
    )
    result = written(
        capsys,
        "judge",
        "agreement",
        "runs",
        "--judge",
        "model",
        "--labels",
        "mine, final.csv",
        "--repeat",
        "3",
    )
    with chromium() as browser, opened(browser, Path(result["report"])) as page:
        assert "model:judge-1 against itself" in page.locator("#agreement").inner_text()
        page.locator("#disagreements").get_by_text(MARKUP).first.click()
        assert judging.TYPO in page.locator("dialog[open]").inner_text()


def test_three_labels_are_too_few_to_call_the_agreement_good_or_poor(provider, capsys):
    Path("few.csv").write_text("run_id,readability\nrun-1,1\nrun-2,5\nrun-3,9\n")
    assert main(["judge", "agreement", "runs", "--labels", "few.csv"]) == 0
    assert "too few to say" in capsys.readouterr().out


def test_the_first_dated_change_gets_a_verdict_under_each_judge(provider, capsys):
    Path("changes.csv").write_text("date,release\n2026-08-05,2.0\n")
    result = written(capsys, "judge", "agreement", "runs", "--judge", "model", "--changes", "changes.csv")
    assert {(row["question"], row["judge"]) for row in result["verdicts"]} == {
        ("Release 2.0 began on 2026-08-05", judge) for judge in ("model:judge-1", "offline")
    }
