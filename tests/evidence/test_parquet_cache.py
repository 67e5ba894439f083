import json
import resource
import signal
import subprocess
import sys

import polars as pl
import pytest

import daydream
from tests.support.reviewphin import FULL_RUN, assert_same_tables, edit, writable_copy


@pytest.fixture
def export(samples, tmp_path):
    return writable_copy(samples / "reviewphin", tmp_path / "export")


def shards(tmp_path, table="runs"):
    return sorted((tmp_path / "out/evidence").glob(f"*/{table}/*.parquet"))


def test_only_changed_runs_are_read_again(export, tmp_path):
    first = daydream.load(export, output_dir="out")
    (original,) = shards(tmp_path)
    assert_same_tables(first, daydream.load(export, output_dir="out"))
    assert shards(tmp_path) == [original]

    edit(export, f"update review_findings set status = 'dismissed' where interaction_run_id = '{FULL_RUN}'")
    assert_same_tables(daydream.load(export, output_dir="out"), daydream.load(export))
    (added,) = set(shards(tmp_path)) - {original}
    assert pl.read_parquet(added)["run_id"].to_list() == [FULL_RUN]


def test_an_edited_log_and_a_deleted_run_show_at_once(export):
    daydream.load(export, output_dir="out")
    log = export / "run-logs" / FULL_RUN / "app.ndjson"
    log.write_text(log.read_text().replace("1.11.0", "9.99.9"))
    edit(export, "delete from interaction_runs where started_at < '2026-08-03'")
    cached = daydream.load(export, output_dir="out")
    assert "9.99.9" in cached.runs["release"]
    assert_same_tables(cached, daydream.load(export))


@pytest.mark.parametrize("pattern", ["*/index", "*/runs/*", "*/context/*"])
@pytest.mark.parametrize("harm", ["flip", "cut", "delete"])
def test_a_damaged_cache_rebuilds_itself(export, tmp_path, pattern, harm):
    daydream.load(export, output_dir="out")
    (file,) = (tmp_path / "out/evidence").glob(pattern)
    data = bytearray(file.read_bytes())
    data[len(data) // 3] ^= 1
    file.unlink() if harm == "delete" else file.write_bytes(data if harm == "flip" else data[:50])
    assert_same_tables(daydream.load(export, output_dir="out"), daydream.load(export))


def test_sql_over_the_cached_files_sees_the_selection_only(export):
    query = "select run_id, kind, path, text from context order by all"
    cached = daydream.load(export, output_dir="out").select(until="2026-08-06")
    assert cached.sql(query).rows() == daydream.load(export).select(until="2026-08-06").sql(query).rows()
    assert cached.sql("select count(distinct run_id) from context").item() == 11


def test_the_output_folder_is_private_and_ignores_itself(export, tmp_path, cli):
    subprocess.run(["git", "init", "-q"], check=True)
    cli("sql", "select 1", export)
    assert (tmp_path / "benchmark-report").stat().st_mode & 0o777 == 0o700
    assert "benchmark-report" not in subprocess.check_output(["git", "status", "--short"], text=True)


def test_two_reports_at_once_both_finish(export):
    command = [sys.executable, "-m", "daydream", "report", export, "--json", "-"]
    both = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(2)]
    assert [json.loads(process.communicate()[0])["selected"] for process in both] == [30, 30]


def test_a_full_disk_is_a_sentence_and_the_earlier_report_stays(export, cli, tmp_path):
    def little_room():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    cli("report", export)
    before = {file: file.read_bytes() for file in (tmp_path / "benchmark-report/reports").iterdir()}
    (line,) = cli("report", export, status=1, preexec_fn=little_room).stderr.splitlines()
    assert "benchmark-report" in line
    assert {file: file.read_bytes() for file in (tmp_path / "benchmark-report/reports").iterdir()} == before
