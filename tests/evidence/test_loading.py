import os
import subprocess
import sys

import polars as pl
import pytest

import daydream
from daydream.support.paths import bundled
from tests.support.reviewphin import FULL_RUN, assert_same_tables, edit, writable_copy


def test_a_missing_path_and_an_unknown_folder_get_one_sentence(cli, tmp_path):
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes/todo.json").write_text('{"a": 1}')
    assert (
        cli("sql", "select 1", "nowhere", status=1).stderr
        == "daydream: nowhere does not exist; check the path.\n"
    )
    (line,) = cli("sql", "select 1", "notes", status=1).stderr.splitlines()
    assert "notes is in no format" in line and "ReviewPhin" in line


def test_one_unreadable_source_is_reported_and_the_others_load(samples, tmp_path, capsys):
    (tmp_path / "review-worker.sqlite").write_text("broken")
    evidence = daydream.load("review-worker.sqlite", samples / "martian")
    assert evidence.runs.height == 600
    assert evidence.problems["path"].to_list() == ["review-worker.sqlite"]
    assert "Going on without it" in capsys.readouterr().err


def test_a_run_that_is_reached_twice_counts_once(samples, tmp_path):
    copy = writable_copy(samples / "reviewphin", tmp_path / "second")
    once = daydream.load(samples / "reviewphin")
    twice = daydream.load(copy, samples / "reviewphin", copy)
    assert_same_tables(once, twice, ("runs", "findings", "steps", "tool_calls", "context"))


def test_different_runs_with_one_id_are_both_kept_whatever_the_order(samples, tmp_path):
    other = writable_copy(samples / "reviewphin", tmp_path / "other")
    edit(other, f"update review_findings set body = 'Another text' where interaction_run_id = '{FULL_RUN}'")
    evidence = daydream.load(samples / "reviewphin", other)
    both = evidence.findings.filter(pl.col("run_id").str.starts_with(FULL_RUN))
    assert evidence.runs["run_id"].n_unique() == 45
    assert both["run_id"].n_unique() == both["body"].n_unique() == 2
    assert evidence.problems["message"].str.contains("A different run has the id").sum() == 1
    assert_same_tables(evidence, daydream.load(other, samples / "reviewphin"))


def test_sources_with_one_name_are_told_apart(tmp_path):
    for side, cost in (("before", 1), ("after", 2)):
        (tmp_path / side).mkdir()
        (tmp_path / side / "week.csv").write_text(f"case_id,cost_usd\na,{cost}\n")
    runs = daydream.load("before/week.csv", "after/week.csv").runs
    assert dict(runs.select("source", "cost_usd").rows()) == {"before/week.csv": 1, "after/week.csv": 2}


def test_the_default_source_is_the_users_export_and_else_the_sample(samples, tmp_path):
    writable_copy(bundled("data/sample"), tmp_path / "data/sample")
    assert daydream.load().runs["simulated"].all()
    writable_copy(samples / "reviewphin", tmp_path / "export")
    for name in ("review-worker.sqlite", "run-logs"):
        (tmp_path / "export" / name).rename(tmp_path / "data" / name)
    assert daydream.load().runs["format"].to_list() == ["reviewphin"] * 44


def test_loading_writes_nothing_unless_given_an_output_folder(samples, tmp_path):
    daydream.assess(daydream.load(samples / "reviewphin"))
    assert not list(tmp_path.iterdir())


def test_an_oversized_file_and_a_pipe_are_refused_under_a_memory_cap(samples, tmp_path):
    export = writable_copy(samples / "reviewphin", tmp_path / "export")
    log = export / "run-logs" / FULL_RUN
    os.truncate(log / "copilot/reviewer/session.json", 20 * 2**30)
    (log / "app.ndjson").unlink()
    os.mkfifo(log / "app.ndjson")
    program = (
        "import resource; resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31)); import daydream;"
        "print(*daydream.load('export').problems['message'])"
    )
    output = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    ).stdout
    assert "over the limit of 256 MB" in output and "not a regular file" in output


def test_evidence_describes_itself_with_users_text_as_text():
    evidence = daydream.load(
        pl.DataFrame({"case_id": ["a", "b"], "reviewer": ["<b>bot", "<b>bot"], "cost_usd": [1.5, None]})
    )
    assert "2 runs" in repr(evidence) and "$1.50 for the 1 runs" in repr(evidence)
    assert "&lt;b&gt;bot (2)" in evidence._repr_html_()


@pytest.fixture(scope="module")
def scheduler():
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(processes=True, **options) as cluster:
        yield cluster


def test_a_dask_cluster_gives_identical_tables(samples, scheduler):
    sources = [samples / "reviewphin", samples / "daydream-archive", bundled("data/sample")]
    address = scheduler.scheduler_address
    alone = daydream.match(daydream.assess(daydream.load(sources)))
    spread = daydream.load(sources, scheduler=address)
    spread = daydream.match(daydream.assess(spread, scheduler=address), scheduler=address)
    assert_same_tables(alone, spread)
    assert {"read_batch", "estimate"} <= set(scheduler.scheduler.task_prefixes)


def test_a_lazy_frame_is_a_source_and_other_objects_are_refused():
    assert daydream.load(pl.LazyFrame({"case_id": ["a"], "cost_usd": [2.0]})).runs["cost_usd"].to_list() == [
        2
    ]
    with pytest.raises(daydream.DaydreamError, match="a path or a Polars frame, not dict"):
        daydream.load({"case_id": ["a"]})


def test_a_file_name_that_is_not_utf8_sinks_nothing(tmp_path, cli):
    (tmp_path / "runs").mkdir()
    (tmp_path / "runs" / os.fsdecode(b"caf\xe9.csv")).write_text("case_id,cost_usd\na,1\n")
    (tmp_path / "runs" / os.fsdecode(b"caf\xe9.json")).write_text("{}")
    evidence = daydream.load("runs")
    assert (evidence.runs["source"].item(), evidence.problems["path"].item()) == (
        "caf?.csv",
        "runs/caf?.json",
    )
    assert "is not UTF-8" in cli("report", "runs", "--out", os.fsdecode(b"caf\xe9"), status=1).stderr
