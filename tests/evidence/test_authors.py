"""Who wrote a change and when it closed, from each source that knows."""

from datetime import UTC, datetime

import daydream
from daydream.report.sharing import shareable


def test_other_names_for_author_and_closing_fill_the_columns_and_stay(tmp_path):
    (tmp_path / "runs.csv").write_text(
        "run_id,PR author,merged_at\na,octo-7,2026-03-01T10:00:00Z\nb,octo-9,\n"
    )
    runs = daydream.load(tmp_path).runs.sort("run_id")
    assert runs["author"].to_list() == runs["pr_author"].to_list() == ["octo-7", "octo-9"]
    assert runs["closed_at"].to_list() == [datetime(2026, 3, 1, 10, tzinfo=UTC), None]


def test_numbered_authors_are_labels_and_are_opaque_when_shared(tmp_path):
    (tmp_path / "runs.csv").write_text("run_id,author\na,4711\nb,4712\nc,4711\n")
    evidence = daydream.load(tmp_path)
    assert sorted(evidence.runs["author"]) == ["4711", "4711", "4712"]
    shared = shareable(evidence)[0].runs["author"]
    assert set(shared) == {"author 1", "author 2"}


def test_reviewphin_records_the_author(samples):
    runs = daydream.load(samples / "reviewphin").runs
    assert {"dchen", "aokafor"} <= set(runs["author"])
