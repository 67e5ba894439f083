import json
from pathlib import Path

import polars as pl

import daydream
from daydream.cli.main import main
from daydream.report.document import Grid, Note, Table, Verdict, walk
from daydream.report.sections import tasks
from tests.support.browser import all_text, chromium, opened
from tests.support.tasks import results


def report(capsys, *words):
    assert main(["report", *map(str, words), "--json", "-"]) == 0
    return Path(json.loads(capsys.readouterr().out)["report"])


def test_the_main_report_on_public_jobs_gives_harbors_pass_at_k(samples, capsys):
    text = all_text(report(capsys, samples / "harbor-public" / "terminal-bench-2"))
    for figure in ("0.211236", "0.276404", "0.337079", "0.271910", "0.319101", "0.404494"):
        assert figure in text
    assert "tmax-9b did better than qwen3.5-9b" in text


def test_every_time_out_is_marked_in_the_grid_and_no_gate_claims_a_difficulty(samples):
    blocks = walk(tasks.section(daydream.load(samples / "harbor-public" / "terminal-bench-2")).blocks)
    (grid,) = (block for block in blocks if isinstance(block, Grid))
    assert grid.cells["text"].str.contains("t").sum() == 34 + 33
    gates = next(block for block in blocks if isinstance(block, Table) and "gate" in block.frame.columns)
    assert gates.frame["label"][0] == "Mean uplift on all tasks (none has a difficulty)"


def test_numbered_difficulties_are_in_the_order_of_their_numbers():
    path = two_arms(difficulty=lambda task, *_: {"t0": "l10", "t1": "l2"}.get(task, "l1"))
    blocks = walk(tasks.section(daydream.load(path)).blocks)
    table = next(block for block in blocks if getattr(block, "title", None) == "Success by difficulty")
    assert table.frame["difficulty"].to_list() == ["l1", "l2", "l10"]


def test_a_cancelled_job_is_counted_in_plain_view_and_gets_no_rate(samples):
    section = tasks.section(daydream.load(samples / "harbor-public" / "cancelled"))
    assert section.lead == "None of the 64 attempts has a score, which is not a score of 0."
    assert not [block for block in walk(section.blocks) if isinstance(block, Verdict)]


def test_reviews_have_no_section_and_the_notebook_says_so(capsys):
    pl.DataFrame({"run_id": ["a"], "reviewer": ["bot"]}).write_csv("runs.csv")
    assert tasks.section(daydream.load("runs.csv")) is None
    assert "There is nothing to show" in all_text(report(capsys, "runs.csv", "--notebook", "tasks"))


def two_arms(**fields):
    outcomes = {(f"t{n}", arm): marks for n in range(6) for arm, marks in (("raw", "100"), ("omni", "110"))}
    return results("omnibench-v2-1.json", outcomes, **fields)


def test_only_an_undeclared_difference_is_flagged():
    def warnings(**fields):
        path = two_arms(settings=lambda _task, arm, _run: {"reasoningEffort": f"{arm}-effort"}, **fields)
        return [block.text for block in tasks.section(daydream.load(path)).blocks if isinstance(block, Note)]

    (warning,) = warnings()
    assert "reasoning effort on 6 tasks (raw-effort in raw, omni-effort in omni)" in warning
    assert not warnings(varies=["reasoningEffort"])


def test_a_cell_of_the_grid_opens_its_attempt_with_its_output_as_typed(capsys):
    path = two_arms(
        agentExitCode=0,
        verifyExitCode=1,
        verifyOutput=lambda task, arm, run: f"</script><b>{task} {arm} {run}</b>",
        language=lambda task, *_: "go" if task < "t3" else "rust",
    )
    made = report(capsys, path, "--notebook", "tasks", "-p", "baseline", "omni")
    with chromium() as browser, opened(browser, made) as page:
        assert "raw against omni" in page.inner_text("#tasks")
        assert "Success by language" in page.inner_text("#each-task")
        page.get_by_label("t4, raw #2: failed").click()
        assert "</script><b>t4 raw 2</b>" in page.inner_text("dialog[open]")
        assert "Arm\nraw" in page.inner_text("dialog[open] dl >> nth=0")


def test_a_shared_report_keeps_the_conclusions_and_no_text(capsys):
    path = two_arms(
        repo="secret-repo",
        task="secret-task",
        agentOutput="secret-output",
        restoredFiles=["secret-file"],
        settings=lambda _task, arm, _run: {"tools": [f"secret-{arm}"]},
        varies=["tools"],
        gates={"tasks": 6},
    )
    text = all_text(report(capsys, path, "--notebook", "tasks", "--share"))
    assert "secret-" not in text
    assert "at least 6" in text
    assert "Undeclared" not in text


def test_an_arm_that_is_pooled_over_several_results_files_is_flagged(capsys):
    Path("results").mkdir()
    results("results/omnibench-v2-1.json", {("a", "raw"): "000", ("a", "omni"): "000"})
    results("results/omnibench-v2-2.json", {("b", "raw"): "100", ("b", "omni"): "100"})
    assert main(["tasks", "matrix", "results"]) == 0
    assert "pooled" not in capsys.readouterr().err, "other tasks are no second try"
    results("results/omnibench-v2-3.json", {("a", "omni"): "111"}, ranAt="2026-08-02T10:00:00Z")
    assert main(["tasks", "matrix", "results"]) == 0
    assert "results files are pooled for omni." in capsys.readouterr().err
    assert main(["report", "--notebook", "tasks", "results", "--json", "-"]) == 0
    assert "pooled for omni." in Path(json.loads(capsys.readouterr().out)["report"]).read_text()
