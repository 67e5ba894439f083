from datetime import UTC, datetime
from pathlib import Path

import polars as pl
import pytest

import daydream
from daydream import Evidence
from daydream.evidence.schema import TABLES

RUNS = pl.DataFrame({"run_id": ["a", "b"]})


@pytest.fixture(scope="module")
def sample():
    return daydream.load(Path(__file__).parents[2] / "data/sample")


def test_evidence_rebuilt_from_its_own_frames_is_the_same(sample):
    rebuilt = Evidence.from_frames(**{name: getattr(sample, name) for name in TABLES})
    assert [name for name in TABLES if not getattr(rebuilt, name).equals(getattr(sample, name))] == []


def test_a_removed_run_takes_its_rows_and_the_original_is_unchanged(sample):
    run_id = sample.findings["run_id"][0]
    one = sample.replace(runs=sample.runs.lazy().filter(run_id=run_id))
    assert one.sql("from findings select run_id union from steps select run_id").rows() == [(run_id,)]
    assert sample.runs.height > 300


def test_times_are_read_from_text_and_credentials_are_removed():
    secret = "ghp_" + "aB3dE6gH9j" * 4
    runs = RUNS.with_columns(started_at=pl.Series(["2026-08-01T12:00:00+02:00", ""]), title=pl.lit(secret))
    made = Evidence.from_frames(runs=runs).runs
    assert made["started_at"].to_list() == [datetime(2026, 8, 1, 10, tzinfo=UTC), None]
    assert secret not in made["title"][0] and made["finding_count"].null_count() == 2


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"run": RUNS}, "did you mean 'runs'"),
        ({"runs": [{"run_id": "a"}]}, "must be a Polars frame, not list"),
        ({"runs": RUNS.rename({"run_id": "id"})}, "has no column 'run_id'"),
        ({"runs": pl.DataFrame({"run_id": ["a", None]})}, "Row 2 of the table runs has no run_id"),
        ({"runs": pl.concat([RUNS, RUNS])}, "several rows with run_id 'a'"),
        ({"runs": RUNS.with_columns(cost_usd=pl.lit("cheap"))}, "runs.cost_usd holds 'cheap' in row 1"),
        ({"runs": RUNS.with_columns(attempt=1.5)}, "runs.attempt holds 1.5"),
        ({"runs": RUNS.with_columns(started_at=5)}, "runs.started_at holds 5"),
        ({"runs": RUNS.with_columns(model=pl.lit(["m"]))}, "runs.model has the type List"),
        ({"runs": RUNS, "findings": RUNS.with_columns(severity=pl.lit("hgih"))}, "holds 'hgih'"),
        ({"runs": RUNS, "findings": pl.DataFrame({"run_id": ["c"]})}, "names the run 'c'"),
    ],
)
def test_a_wrong_frame_is_refused_with_its_cause(tables, message):
    with pytest.raises(daydream.DaydreamError, match=message):
        Evidence.from_frames(**tables)
