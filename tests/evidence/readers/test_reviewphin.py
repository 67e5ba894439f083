import json
import random
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress

import polars as pl
import pytest

import daydream
from daydream.evidence.schema import TABLES
from tests.support.reviewphin import FULL_RUN, assert_same_tables, edit, writable_copy

SESSION = f"run-logs/{FULL_RUN}/copilot/reviewer/session.json"


@pytest.fixture
def export(samples, tmp_path):
    return writable_copy(samples / "reviewphin", tmp_path / "export")


def run(evidence, run_id=FULL_RUN):
    return evidence.runs.row(by_predicate=pl.col("run_id") == run_id, named=True)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_selections_equal_those_that_reviewphin_made(samples):
    evidence = daydream.load(samples / "reviewphin")
    theirs = ("runId", "tenantKey", "promptMode", "promptFingerprint", "reviewPhinVersion", "findingCount")
    for period in json.loads((samples / "reviewphin/expected.json").read_text())["ranges"]:
        selected = evidence.select(period["from"], period["to"], period["modes"])
        ours = selected.runs.select("run_id", "tenant", "mode", "prompt", "release", "finding_count")
        assert ours.rows() == [tuple(entry[key] for key in theirs) for entry in period["selectedRuns"]]
        assert selected.findings.height == sum(entry["findingCount"] for entry in period["selectedRuns"])
    assert (evidence.runs.height, evidence.select().runs.height, evidence.select().excluded.height) == (
        44,
        30,
        14,
    )
    assert evidence.select(modes=["chatter"]).runs["mode"].unique().sort().to_list() == ["memory", "reply"]


def test_a_generated_export_gives_what_was_planted_in_it(samples, tmp_path):
    generator = samples.parent / "tools/make_reviewphin.py"
    subprocess.run([sys.executable, generator, "made", "--runs", "500", "--seed", "7"], check=True)
    truth = json.loads((tmp_path / "made/truth.json").read_text())
    evidence = daydream.load("made")  # enough runs to be read in worker processes
    ours = {row["run_id"]: row for row in evidence.select().runs.iter_rows(named=True)}
    planted = [entry for entry in truth["runs"] if entry["excluded"] is None]
    assert list(ours) == [entry["runId"] for entry in planted]
    pairs = {
        "mode": "promptMode",
        "prompt": "promptFingerprint",
        "release": "reviewPhinVersion",
        "finding_count": "findingCount",
        "title": "title",
        "files_changed": "changedFileCount",
        "input_tokens": "inputTokens",
        "output_tokens": "outputTokens",
    }
    for entry in planted:
        row = ours[entry["runId"]]
        assert {name: row[name] for name in pairs} == {name: entry[key] for name, key in pairs.items()}
        assert row["premium_requests"] == entry["usage"].get("github.copilot.premium-request")
    everything = "".join(str(getattr(evidence, name).rows()) for name in TABLES)
    assert not [canary for canary in truth["canaries"] if canary in everything]


def test_missing_evidence_is_stated_and_the_run_stays(samples):
    selected = daydream.load(samples / "reviewphin").select()
    limited = selected.runs.drop_nulls("limitation")
    assert [f"{time:%d %H:%M}" for time in limited["started_at"]] == ["09 03:49", "18 10:08"]
    assert "no session log" in limited["limitation"][0] and "damaged" in limited["limitation"][1]
    assert selected.problems["run_id"].to_list() == [limited["run_id"][1]]
    assert selected.runs["model"].null_count() == 0  # one is named only by its usage


def test_a_pending_wal_is_read_and_the_source_is_untouched(export, tmp_path):
    with closing(sqlite3.connect(export / "review-worker.sqlite")) as writer:
        writer.execute("update interaction_runs set model = 'only-in-wal' where id = ?", [FULL_RUN])
        writer.commit()
        copy = writable_copy(export, tmp_path / "copy")
    (copy / "review-worker.sqlite-shm").unlink()
    before = contents(copy), contents(export)
    assert run(daydream.load(copy))["model"] == "only-in-wal"
    assert run(daydream.load(export))["model"] == "only-in-wal"
    assert (contents(copy), contents(export)) == before


def test_a_large_export_is_listed_aside_and_its_wal_still_counts(export, cli, tmp_path):
    def counts(source):
        printed = json.loads(cli("report", source, "--json", "-").stdout)
        return printed["selected"], printed["excluded"], printed["problems"]

    small = daydream.load(export)
    selected, excluded, problems = counts(export)
    edit(export, "create table padding as select zeroblob(3000000)")
    assert_same_tables(daydream.load(export), small)
    assert counts(export) == (selected, excluded, problems)
    with closing(sqlite3.connect(export / "review-worker.sqlite")) as writer:
        writer.execute("update interaction_runs set status = 'failed' where id = ?", [FULL_RUN])
        writer.commit()
        pending = writable_copy(export, tmp_path / "pending")
    assert counts(pending) == (selected - 1, excluded + 1, problems)


def test_a_session_log_outside_its_usual_folder_is_found(export):
    expected = run(daydream.load(export))["prompt"]
    (export / "run-logs" / FULL_RUN / "copilot").rename(export / "run-logs" / FULL_RUN / "harness")
    assert expected and run(daydream.load(export))["prompt"] == expected


def test_the_oldest_schema_is_read(export):
    current = daydream.load(export).select()
    edit(
        export,
        """
        create table old as select id, interaction_run_id, prompt_mode, created_at, input_tokens,
            output_tokens, cache_read_tokens, 3 as premium_requests from interaction_run_metrics;
        drop table interaction_run_metrics;
        alter table old rename to interaction_run_metrics;
        update interaction_run_metrics set prompt_mode = 'follow-up-thread'
            where prompt_mode like 'follow-up%';
        create table merge_request_snapshots as select interaction_job_id, created_at, changes_json,
            code_review_json as merge_request_json, comments_json as notes_json from code_review_snapshots;
        drop table code_review_snapshots;
        alter table interaction_jobs rename code_review_id to merge_request_iid;
        alter table interaction_jobs drop trigger_json;
        """,
    )
    old = daydream.load(export)
    columns = ["run_id", "case_id", "title", "mode", "files_changed", "input_tokens"]
    assert old.select().runs[columns].rows() == current.runs[columns].rows()
    assert run(old)["premium_requests"] == 3
    assert old.select(modes=["follow-up-discussion"]).runs.height == 4


def test_a_run_never_borrows_a_snapshot_from_outside_its_time(export):
    edit(
        export,
        f"""update code_review_snapshots set interaction_run_id = null,
        created_at = '2026-08-30T00:00:00.000Z'
        where interaction_run_id = '{FULL_RUN}'""",
    )
    row = run(daydream.load(export))
    assert row["title"] == "Code review 133" and "no snapshot" in row["limitation"]


def test_severity_spellings_are_mapped_and_the_rest_stay_unknown(export):
    for spelling, expected in {
        "blocker": "critical",
        "P0": "critical",
        "HIGH": "high",
        "": None,
        "odd": None,
    }.items():
        edit(
            export, f"pragma ignore_check_constraints = 1; update review_findings set severity = '{spelling}'"
        )
        assert daydream.load(export).findings["severity"].unique().to_list() == [expected]


def test_a_findings_status_is_its_outcome(export):
    for status, outcome in {"resolved": "acted_on", "dismissed": "dismissed", "open": None}.items():
        edit(export, f"update review_findings set status = '{status}'")
        assert daydream.load(export).findings["outcome"].unique().to_list() == [outcome]


def test_db_and_logs_name_other_places(export, cli):
    (export / "review-worker.sqlite").rename("other.db")
    shutil.move(export / "run-logs", "elsewhere")
    query = f"select release from runs where run_id = '{FULL_RUN}'"
    result = cli("sql", query, "--db", "other.db", "--logs", "elsewhere", "--format", "json")
    assert json.loads(result.stdout) == [{"release": "1.11.0"}]


def test_a_credential_in_a_log_reaches_no_table_or_cache(export, tmp_path):
    secret = "ghp_" + "a1B2" * 9
    (export / SESSION).write_text((export / SESSION).read_text().replace("18. rows", f"{secret} rows"))
    evidence = daydream.load(export, output_dir="out")
    assert evidence.context["text"].str.contains("[REDACTED_API_KEY] rows", literal=True).sum() == 1
    cached = [pl.read_parquet(file) for file in (tmp_path / "out").rglob("*.parquet")]
    assert cached and not [frame for frame in cached if secret in str(frame.rows())]


def test_a_corrupt_database_gets_one_sentence(export, cli):
    (export / "review-worker.sqlite").write_bytes(b"not a database" * 100)
    (line,) = cli("sql", "select 1", export, status=1).stderr.splitlines()
    assert "review-worker.sqlite is not a readable ReviewPhin database" in line


@pytest.mark.parametrize("content", ["", "[]", '{"events": 3}', '{"events": [1]}', "[" * 100_000, "\0\0\0"])
def test_a_damaged_log_costs_only_that_runs_evidence(export, content):
    (export / SESSION).write_text(content)
    evidence = daydream.load(export).select()
    assert (evidence.runs.height, evidence.findings.height, evidence.problems.height) == (30, 54, 2)
    assert run(evidence)["prompt"] is None and run(evidence)["release"] == "1.11.0"


@pytest.mark.parametrize("value", ["'{'", "'[1]'", "'3'", "x'ff00'", """'{"path": {}, "startLine": "x"}'"""])
def test_a_damaged_column_is_reported_and_the_finding_stays(export, value):
    edit(export, f"update review_findings set anchor_json = {value} where interaction_run_id = '{FULL_RUN}'")
    evidence = daydream.load(export)
    assert evidence.findings.filter(run_id=FULL_RUN)["path"].to_list() == [None]
    assert FULL_RUN in evidence.problems["run_id"]


def test_any_damage_to_the_database_is_a_problem_or_a_clear_error(export):
    file = export / "review-worker.sqlite"
    whole, generator, loaded = file.read_bytes(), random.Random(1), 0
    for _ in range(25):
        data = bytearray(whole[: generator.choice([len(whole)] * 4 + [generator.randrange(1, len(whole))])])
        for _ in range(generator.choice((3, 30, 300))):
            data[generator.randrange(len(data))] = generator.randrange(256)
        file.write_bytes(data)
        with suppress(daydream.DaydreamError):
            loaded += daydream.assess(daydream.load(export).select()).runs.height > 0
    assert loaded
