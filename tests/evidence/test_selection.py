from datetime import UTC, date, datetime, timedelta

import polars as pl
import pytest

import daydream
from daydream.evidence.model import from_frames

EDGES = ["2026-07-31T23:59:59.999", "2026-08-01T00:00:00", "2026-08-06T23:59:59.999", "2026-08-07T00:00:00"]


def evidence(**columns):
    size = len(next(iter(columns.values())))
    return from_frames(runs=pl.DataFrame({"run_id": list("abcdef")[:size], **columns}))


def kept(selected):
    return "".join(selected.runs["run_id"])


def test_days_are_whole_and_in_utc():
    dated = evidence(started_at=[*map(datetime.fromisoformat, EDGES), None])
    assert kept(dated.select("2026-08-01", "2026-08-06")) == "bc"
    assert kept(dated.select(date(2026, 8, 1), date(2026, 8, 6))) == "bc"
    assert kept(dated.select("2026-08-07T02:00:00+02:00")) == "d"
    assert kept(dated.select(until="2026-08-01T00:00:00")) == "ab"
    assert kept(dated.select()) == "abcde"
    assert "no start time" in dated.select("2026-08-01").excluded.filter(run_id="e")["reason"].item()


def test_a_period_can_count_back_from_today():
    now = datetime.now(UTC)
    assert kept(evidence(started_at=[now - timedelta(days=9), now - timedelta(days=6)]).select("7d")) == "b"


@pytest.mark.parametrize(
    ("period", "words"),
    [
        (("2026-02-30", None), "'2026-02-30' is not a date"),
        (("01/02/2026", None), "is not a date"),
        (("2026-08-06", "2026-08-01"), "swap the two dates"),
    ],
)
def test_a_bad_period_is_refused(period, words):
    with pytest.raises(daydream.DaydreamError, match=words):
        evidence(tenant=["shop"]).select(*period)


def test_labels_take_a_value_a_list_or_none_and_exclusions_add_up():
    labelled = evidence(tenant=["shop", "bank", None], attempt=[1, 2, 1])
    assert kept(labelled.select(tenant="shop")) == "a"
    assert kept(labelled.select(tenant=["bank", None])) == "bc"
    narrowed = labelled.select(attempt=1).select(tenant="shop")
    assert narrowed.excluded.rows() == [("b", "another attempt"), ("c", "another tenant")]
    with pytest.raises(daydream.DaydreamError, match="did you mean 'tenant'"):
        labelled.select(tennant="shop")


def test_a_failed_attempt_stays_in_a_benchmark_but_not_in_a_history():
    runs = evidence(
        status=["failed", "failed", "unscored", "partial"], run_kind=["review", "benchmark", "task", "review"]
    )
    assert kept(runs.select()) == "bc"
