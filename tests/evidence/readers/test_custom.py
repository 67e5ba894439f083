import json
import os
from pathlib import Path

import polars as pl
import pytest

import daydream
from daydream.evidence.readers import custom

RELEASED = Path(__file__).parents[2] / "released/notebooks/custom_reader.py"
PLUG_IN = """
import daydream
daydream.register_reader("my-bot", "*.notes", lambda path: {"runs": [{"run_id": path.stem}]})
"""


@pytest.fixture(autouse=True)
def _no_reader_outlives_its_test(monkeypatch):
    monkeypatch.setattr(custom, "_REGISTERED", {})


def notes(**texts):
    Path("exports").mkdir()
    for name, text in texts.items():
        Path(f"exports/{name}.notes").write_text(text)


def test_files_of_a_folder_are_one_source_and_a_bad_one_is_a_problem():
    notes(good='["Wrong total", "Typo"]', bad="[")

    def read(path):
        findings = pl.DataFrame({"run_id": path.stem, "body": json.loads(path.read_text())})
        return {"runs": [{"run_id": path.stem, "started_at": "2026-08-01T12:00:00Z"}], "findings": findings}

    daydream.register_reader("my-bot", "*.notes", read)
    evidence = daydream.load("exports")
    assert evidence.runs.select("run_id", "format", "source").rows() == [("good", "my-bot", "exports")]
    assert evidence.findings.select("finding_id", "body").rows() == [("1", "Wrong total"), ("2", "Typo")]
    assert evidence.problems["path"].to_list() == ["exports/bad.notes"]


def test_a_changed_reader_is_not_hidden_by_the_cache():
    notes(one="")
    for model in ("first", "second"):
        rows = [{"run_id": "one", "model": model}]
        daydream.register_reader("my-bot", "*.notes", lambda path, rows=rows: {"runs": rows})
        assert daydream.load("exports", output_dir="out").runs["model"].to_list() == [model]


@pytest.mark.parametrize(
    ("result", "message"), [(None, "returned NoneType"), ({"run": []}, "did you mean 'runs'")]
)
def test_a_reader_that_returns_the_wrong_thing_is_told_so(result, message):
    notes(one="")
    daydream.register_reader("my-bot", "*.notes", lambda path: result)
    with pytest.raises(daydream.DaydreamError, match=message):
        daydream.load("exports")


def count_runs(cli, source, **env):
    query = "select format, count(*) as runs from runs group by all"
    return json.loads(cli("sql", query, source, "--format", "json", env=env).stdout)


def test_the_command_takes_a_reader_from_a_file_and_runs_it_in_worker_processes(cli):
    Path("exports").mkdir()
    for number in range(450):
        review = {"id": f"r{number}", "at": "2026-08-01T12:00:00Z", "notes": []}
        Path(f"exports/{number}.review.json").write_text(json.dumps(review))
    assert count_runs(cli, "exports", DAYDREAM_READERS=str(RELEASED)) == [{"format": "my-bot", "runs": 450}]
    refusal = cli("sql", "from runs", "exports", env={"DAYDREAM_READERS": "absent.py"}, status=1).stderr
    assert "absent.py, named in DAYDREAM_READERS, failed to load" in refusal


def test_the_command_takes_a_reader_from_an_installed_package(cli):
    notes(one="")
    record = Path("site/my_bot-1.0.dist-info")
    record.mkdir(parents=True)
    (record / "METADATA").write_text("Metadata-Version: 2.1\nName: my-bot\nVersion: 1.0\n")
    (record / "entry_points.txt").write_text("[daydream.readers]\nmy-bot = my_bot\n")
    Path("site/my_bot.py").write_text(PLUG_IN)
    paths = os.pathsep.join(filter(None, ["site", os.environ.get("PYTHONPATH")]))
    assert count_runs(cli, "exports", PYTHONPATH=paths) == [{"format": "my-bot", "runs": 1}]
