from datetime import date
from pathlib import Path

import polars as pl
import pytest

import daydream

RUNS = pl.DataFrame(
    {
        "run_id": list("abcdef"),
        "started_at": ["2026-07-31T23:59:59Z", "2026-08-01", "2026-08-14", "2026-08-14", "2026-08-15", None],
        "tenant": ["shop", "shop", "shop", "blog", "blog", "shop"],
        "prompt": [None, None, None, None, "recorded", None],
    }
)


def labelled(text, encoding="utf-8"):
    Path("changes.csv").write_bytes(text.encode(encoding))
    return daydream.load(RUNS, changes="changes.csv")


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("date,prompt,release,tenant,note\n2026-08-13,v3,,shop,Stricter\n2026-08-01,v2,1.10\n", "utf-8"),
        (
            "Our changes\r\n\r\nDate;Prompt;Release;Tenant;Note\r\n"
            "01/08/2026;v2;1.10;;\r\n13/08/2026;v3;;Shop ;Stricter\r\n",
            "utf-16",
        ),
    ],
)
def test_from_its_date_a_change_labels_the_runs_that_lack_the_label(text, encoding):
    evidence = labelled(text, encoding)
    assert evidence.runs.sort("run_id")["prompt", "release", "prompt_note"].rows() == [
        (None, None, None),
        ("v2", "1.10", None),
        ("v3", "1.10", "Stricter"),
        ("v2", "1.10", None),
        ("recorded", "1.10", None),
        (None, None, None),
    ]
    assert "gives no prompt to runs without a start time (1)" in evidence.problems["message"][0]


def test_a_frame_of_changes_and_a_mistyped_tenant():
    changes = pl.DataFrame({"date": [date(2026, 8, 1)], "model": ["m2"], "tenant": ["shpo"]})
    evidence = daydream.load(RUNS, changes=changes)
    assert evidence.runs["model"].count() == 0
    assert any("did you mean 'shop'" in message for message in evidence.problems["message"])


@pytest.mark.parametrize(
    ("text", "sentence"),
    [
        ("when,prompt\n2026-08-01,v2\n", "needs a date column"),
        ("date,note\n2026-08-01,v2\n", "any of prompt, model and release"),
        ("date,prompt,tenent\n2026-08-01,v2,shop\n", "did you mean 'tenant'"),
        ("date,prompt\n2026-02-30,v2\n", "line 2: .*'2026-02-30' is not a date"),
        ("date,prompt\n01/08/2026,v2\n", "ambiguous"),
        ("date,prompt\n,v2\n", "line 2: the change has no date"),
        ("date,prompt\n2026-08-01,v2\n2026-08-01,v3\n", "another prompt at the same time"),
        ("date,prompt,note\n2026-08-01,v2,Shorter, clearer\n", "more cells than the header"),
    ],
)
def test_an_unclear_table_is_refused(text, sentence):
    with pytest.raises(daydream.DaydreamError, match=f"changes.csv.*{sentence}"):
        labelled(text)


def test_a_missing_file_is_named():
    with pytest.raises(daydream.DaydreamError, match="Cannot read nowhere"):
        daydream.load(RUNS, changes="nowhere.csv")
