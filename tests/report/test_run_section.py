import json

import pytest

import daydream
from daydream.report.sections import run, run_findings
from tests.support.browser import all_text, chromium, opened
from tests.support.trajectories import sample_run


def page_of(cli, *words):
    return json.loads(cli("report", *words, "--json", "-").stdout)["report"]


def test_the_page_of_a_run_shows_its_timeline_files_and_findings(cli, samples):
    path = page_of(cli, samples / "daydream-archive", "--notebook", "run", "-p", "run_id", "47ae")
    with chromium() as browser, opened(browser, path) as page:
        assert page.locator("#timeline .ytick").count() == 13
        assert "Not read" in page.locator("#files tr", has_text="ledger/export.py").first.inner_text()
        page.click("#timeline summary:has-text('deep-python')")
        assert "ledger/invoice.py" in page.inner_text("#timeline details[open] table")
        findings = page.locator("#findings").inner_text()
    assert "5 findings, 3 resting on files that were read" in findings
    assert "it names tests/test_invoice.py, which it did not read" in findings
    assert "▶    29 +    return gross" in findings


def test_a_shared_page_names_no_file_agent_or_repository(cli, samples):
    text = all_text(page_of(cli, sample_run(samples, "47aebb4f"), "--notebook", "run", "--share"))
    assert "read 4 of 5 changed files" in text
    assert not [word for word in ("ledger", "invoice", "deep-python", "47aebb4f", "sonnet") if word in text]


def test_every_part_renders_for_any_kind_of_run(samples):
    evidence = daydream.load(
        samples / "daydream-archive", samples / "atif/terminus-2", samples / "atif/letta"
    )
    for run_id, count in evidence.runs.select("run_id", "finding_count").rows():
        one = run.only(run_id)(evidence)
        assert run_id in run.overview(one).lead
        assert run.timeline(one).blocks
        assert run.files(one) or one.runs["format"].item() == "atif"
        assert ("not the same as finding nothing" in run_findings.section(one).lead) == (count is None)


def test_an_id_must_begin_exactly_one_run(samples):
    evidence = daydream.load(samples / "daydream-archive")
    assert run.only(None)(evidence).runs["run_id"].item().startswith("64e8cf85")
    assert run.only(None, until="2026-08-17")(evidence).runs["run_id"].item().startswith("47aebb4f")
    for typed, message in (("4", "give more of the id"), ("zz", "no run 'zz'")):
        with pytest.raises(daydream.DaydreamError, match=message):
            run.only(typed)(evidence)


@pytest.mark.parametrize("source", ["daydream-archive", "atif/spec/minimal-v1.0.json"])
def test_the_explore_notebook_answers_on_other_sources(cli, samples, source):
    assert "Spend by week" in all_text(page_of(cli, samples / source, "--notebook", "explore"))
