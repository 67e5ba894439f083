import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import polars as pl
import pytest

import daydream
from daydream.judging.cache import ScoreCache
from daydream.judging.model import rubric
from tests.support.judging import answer, asked_runs, assessment, fenced, history, saved, tables
from tests.support.provider import Reply

ASSESS = "import daydream; print(daydream.assess(daydream.load('runs'), 'model').scores.height)"


def start():
    return subprocess.Popen([sys.executable, "-c", ASSESS], stdout=subprocess.PIPE, text=True)


def test_a_score_is_paid_for_once(provider):
    first = daydream.assess(history(), "model")
    assert asked_runs(provider) == ["run-1", "run-2", "run-3"]
    second = daydream.assess(first, "model")
    assert asked_runs(provider) == []
    assert second.scores.equals(first.scores)
    assert (first.judgments["reused"].to_list(), second.judgments["reused"].to_list()) == (
        [False] * 3,
        [True] * 3,
    )


def test_widening_the_period_asks_only_about_the_new_runs(provider):
    daydream.assess(history().select(until="2026-08-02"), "model")
    asked_runs(provider)
    assert daydream.assess(history(), "model").scores["run_id"].n_unique() == 3
    assert asked_runs(provider) == ["run-3"]


@pytest.mark.parametrize(
    ("table", "column"), [("findings", "body"), ("context", "text"), ("runs", "overview")]
)
def test_changed_evidence_invalidates_that_run_alone(provider, table, column):
    daydream.assess(history(), "model")
    asked_runs(provider)
    edit = pl.when(run_id="run-2").then(pl.col(column) + " More.").otherwise(column)
    daydream.assess(history(**{table: tables()[table].with_columns(edit.alias(column))}), "model")
    assert asked_runs(provider) == ["run-2"]


def test_resolving_a_finding_relabelling_a_run_and_line_ends_invalidate_nothing(provider):
    daydream.assess(history(), "model")
    asked_runs(provider)
    frames = tables()
    later = history(
        findings=frames["findings"].with_columns(
            outcome=pl.lit("acted_on"), outcome_evidence=pl.lit("fixed")
        ),
        runs=frames["runs"].with_columns(
            outcome=pl.lit("accepted"), release=pl.lit("2.0"), source=pl.lit("moved")
        ),
        context=frames["context"].reverse().with_columns(pl.col("text").str.replace_all("\n", "\r\n")),
    )
    assert daydream.assess(later, "model").judgments["reused"].all()
    assert asked_runs(provider) == []


@pytest.mark.parametrize("changed", ["rubric.md", "assess.md", "schema", "model"])
def test_another_rubric_prompt_schema_or_model_is_asked_anew_and_the_old_scores_stay(provider, changed):
    daydream.assess(history(), "model")
    asked_runs(provider)
    with pytest.MonkeyPatch.context() as patch:
        if changed == "model":
            patch.setenv("DAYDREAM_JUDGE_MODEL", "Be strict.")
        elif changed == "schema":
            patch.setattr(rubric, "_COMPACT_ANSWER", f"{rubric._COMPACT_ANSWER} Be strict.")
        else:
            Path(changed).write_text("Be strict.")
            patch.setenv("DAYDREAM_JUDGE_PROMPTS", ".")
        daydream.assess(history(), "model")
    assert all("Be strict." in request.text + request.model for request in provider.requests)
    assert len(asked_runs(provider)) == 3
    daydream.assess(history(), "model")
    assert asked_runs(provider) == []


def test_force_invalidates_the_selected_runs_and_no_others(provider):
    daydream.assess(history(), "model")
    asked_runs(provider)
    provider.script = lambda request: assessment(fenced(request, "packet"), score=2)
    daydream.assess(history().select("2026-08-02", "2026-08-02"), "model", force=True)
    assert asked_runs(provider) == ["run-2"]
    assert daydream.assess(history(), "model").scores.filter(metric="readability")["value"].to_list() == [
        7,
        2,
        7,
    ]
    assert asked_runs(provider) == []


def test_a_force_that_is_refused_discards_nothing(provider):
    daydream.assess(history(), "model")
    with pytest.raises(daydream.DaydreamError, match="max-cost"):
        daydream.assess(history(), "model", force=True, max_cost=0)
    provider.script = lambda request: Reply(status=401)
    with pytest.raises(daydream.DaydreamError, match="401"):
        daydream.assess(history(), "model", force=True)
    assert daydream.assess(history(), "model", cached_only=True).judgments.height == 3


def test_cached_only_pays_for_nothing(provider):
    daydream.assess(history([1]), "model")
    asked_runs(provider)
    assert daydream.assess(history(), "model", cached_only=True).judgments["run_id"].to_list() == ["run-1"]
    assert asked_runs(provider) == []


def test_kill_9_loses_only_the_call_in_flight(provider, monkeypatch):
    monkeypatch.setenv("DAYDREAM_JUDGE_CONCURRENCY", "1")
    saved(Path("runs"), tables(range(1, 6)))
    provider.script = lambda request: Reply(hang=True) if request.number == 3 else answer(request)
    with start() as process:
        try:
            provider.wait_for(lambda request: request.number == 3)
        finally:
            process.kill()
    asked_runs(provider)
    provider.script = answer
    assert daydream.assess(daydream.load("runs"), "model").judgments["reused"].sum() == 3
    assert asked_runs(provider) == ["run-4", "run-5"]


def test_two_processes_share_the_cache_and_pay_once_between_them(provider):
    saved(Path("runs"), tables(range(1, 21)))
    provider.script = lambda request: time.sleep(0.3) or answer(request)
    with start() as one, start() as other:
        assert [process.communicate(timeout=200)[0] for process in (one, other)] == ["140\n"] * 2
    assert len(asked_runs(provider)) == 20


@pytest.mark.parametrize("start_of_damage", [0, 4096])
def test_a_damaged_cache_is_set_aside_with_a_warning(provider, capsys, start_of_damage):
    daydream.assess(history(), "model", output_dir="out")
    path = Path("out/cache.sqlite")
    damaged = path.read_bytes()[:start_of_damage].ljust(path.stat().st_size, b"\x07")
    path.write_bytes(damaged)
    assert daydream.assess(history(), "model", output_dir="out").scores.height == 21
    [kept] = Path("out").glob("cache.sqlite.damaged-*[0-9]")
    assert kept.read_bytes() == damaged
    assert kept.name in capsys.readouterr().err


def test_a_newer_cache_is_refused_and_left_alone(provider):
    daydream.assess(history(), "model", output_dir="out")
    with closing(sqlite3.connect("out/cache.sqlite")) as connection:
        connection.execute("PRAGMA user_version = 2")
    before = Path("out/cache.sqlite").read_bytes()
    with pytest.raises(daydream.DaydreamError, match="newer Daydream"):
        daydream.assess(history(), "model", output_dir="out")
    assert Path("out/cache.sqlite").read_bytes() == before


@pytest.mark.parametrize("rules", [None, "*.log"])
def test_in_a_folder_of_the_users_own_the_cache_is_private_ignored_and_holds_no_key(provider, rules):
    subprocess.run(["git", "init", "-q"], check=True)
    Path("notes.txt").write_text("mine")
    if rules:
        Path(".gitignore").write_text(rules)
    daydream.assess(history(), "model", output_dir=".")
    untracked = subprocess.check_output(["git", "ls-files", "--others", "--exclude-standard"], text=True)
    assert untracked.split() == [".gitignore"] * bool(rules) + ["notes.txt"]
    assert Path("cache.sqlite").stat().st_mode & 0o077 == 0
    assert provider.key.encode() not in Path("cache.sqlite").read_bytes()


def test_bulk_calls_take_more_keys_than_sqlite_has_variables():
    keys = [f"{number:06}" for number in range(40_000)]
    with ScoreCache("out") as cache:
        cache.put_many("one", zip(keys, keys, strict=True))
        cache.put("other", keys[0], "kept")
        cache.forget("one", keys[:-1])
        assert cache.get_many("one", keys) == {"039999": "039999"}
        assert cache.get_many("other", keys) == {"000000": "kept"}
