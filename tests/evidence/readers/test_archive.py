import json
import shutil
import sqlite3
from contextlib import closing

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import daydream
from daydream.execution.review.recording.evaluation_json import evaluate_folder
from tests.support.trajectories import copied, document, edit, only_run, sample_run, score, step, write


@pytest.fixture(scope="module")
def archive(samples):
    return daydream.load(samples / "daydream-archive")


def run_of(evidence, prefix):
    return evidence.runs.row(by_predicate=pl.col("run_id").str.starts_with(prefix), named=True)


def listing(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*")}


def make_live(samples, prefix, target):
    """What the reviewer leaves in a checkout: trajectories under runs/, and the rest beside it."""
    source = sample_run(samples, prefix)
    run = copied(source, target / "runs" / source.name)
    shutil.rmtree(target / "deep", ignore_errors=True)
    for path in list(run.iterdir()):
        if path.name in ("deep", "diff.patch", "recommended.patch"):
            path.replace(target / path.name)
        elif not path.name.startswith("trajector"):
            path.unlink()


@pytest.mark.parametrize(
    ("prefix", "status", "tokens", "findings", "source"),
    [
        ("47aebb4f", "complete", 309_121, 5, "reported"),
        ("48ed52eb", "complete", 262_510, 6, "reported"),
        ("d0aedd5d", "complete", 86_949, 0, "unavailable"),
        ("64e8cf85", "partial", 40_068 + 79_016, 3, "built_in"),  # Pi: cache reads apart, $0 for unknown
        ("5284ee8a", "partial", 137_332, None, "reported+built_in"),  # its manifest says complete
        ("d803129d", "partial", 48_039, None, "reported+built_in"),  # only a .partial root
    ],
)
def test_the_sample_runs(archive, prefix, status, tokens, findings, source):
    run = run_of(archive, prefix)
    assert (run["status"], run["input_tokens"], run["finding_count"], run["cost_source"]) == (
        status,
        tokens,
        findings,
        source,
    )
    assert archive.steps.filter(run_id=run["run_id"])["input_tokens"].sum() == tokens


def test_a_runs_identity_label_and_findings(archive):
    run = run_of(archive, "48ed52eb")
    assert (run["tenant"], run["case_id"], run["model"], run["release"], run["outcome"]) == (
        "acme/jobq",
        "acme/jobq#57",
        "gpt-5.6-terra",
        "0.27.0",
        "accepted",
    )
    assert (run["files_changed"], run["cost_usd"]) == (4, pytest.approx(0.5164315))
    first = archive.findings.filter(run_id=run["run_id"], finding_id="1").row(0, named=True)
    assert (first["title"], first["path"], first["start_line"], first["severity"]) == (
        "Requeued jobs loop forever",
        "jobq/worker.py",
        26,
        "high",
    )


def test_a_call_that_reported_its_cost_is_not_priced_again(archive):
    assert run_of(archive, "47aebb4f")["cost_usd"] == pytest.approx(0.583191)
    # Only the interrupted call is priced: 21,432 in of which 14,101 cached, and 11 out, at $2, $0.20 and $10.
    interrupted = ((21_432 - 14_101) * 2 + 14_101 * 0.2 + 11 * 10) / 1e6
    run = run_of(archive, "d803129d")
    assert run["cost_usd"] == pytest.approx(0.041397 + interrupted)
    assert "lower bounds" in run["limitation"]


def test_a_partial_run_says_why_and_a_failed_fix_is_no_problem_in_reading(archive):
    reasons = {
        run_id[:8]: error for run_id, error in archive.runs.filter(status="partial")["run_id", "error"].rows()
    }
    assert all(reasons.values()) and "The fix failed for jobq/worker.py" in reasons["64e8cf85"]
    assert archive.problems.is_empty()


def test_context_holds_no_password_and_no_view_from_the_fix(archive):
    context = archive.context.filter(run_id=run_of(archive, "47aebb4f")["run_id"])
    assert "[REDACTED" in context.filter(kind="diff", path="ledger/settings.py")["text"].item()
    assert sorted(context.filter(kind="inspection")["path"]) == [
        "README.md",
        "ledger/invoice.py",
        "web/Total.tsx",
    ]


def test_every_way_to_one_run_counts_it_once(samples, archive, tmp_path):
    folder = sample_run(samples, "47aebb4f")
    (tmp_path / "repository/.git").mkdir(parents=True)
    write("repository/package.json", {})
    make_live(samples, "47aebb4f", tmp_path / "repository/.daydream")
    shutil.copyfile(folder / "trajectory.json", "copy.json")
    ways = [
        folder,
        folder / "trajectory.json",
        folder / "trajectories",
        copied(folder, "bundle"),
        "repository",
        "repository/.daydream",
        "copy.json",
    ]
    for way in ways:
        run = only_run(daydream.load(way))
        assert (run["input_tokens"], run["cost_usd"]) == (309_121, pytest.approx(0.583191)), way
    together = daydream.load(samples / "daydream-archive", *ways)
    assert together.runs.height == 6
    assert (together.steps.height, together.findings.height) == (
        archive.steps.height,
        archive.findings.height,
    )


@pytest.mark.parametrize("prefix", ["48ed52eb", "d0aedd5d", "64e8cf85", "5284ee8a", "d803129d"])
def test_a_live_run_and_its_archived_copy_are_one_run(samples, tmp_path, prefix):
    make_live(samples, prefix, tmp_path / ".daydream")
    assert daydream.load(".daydream", sample_run(samples, prefix)).runs.height == 1


def test_a_lone_trajectory_does_not_hide_the_sources_beside_it(samples):
    write("exports/other.json", document(step(1)))
    shutil.copyfile(sample_run(samples, "47aebb4f") / "trajectory.json", "exports/trajectory.json")
    assert daydream.load("exports").runs.height == 2


def test_shared_live_files_belong_to_the_latest_run_only(samples, tmp_path):
    make_live(samples, "47aebb4f", tmp_path / ".daydream")
    make_live(samples, "64e8cf85", tmp_path / ".daydream")
    evidence = daydream.load(".daydream")
    assert [run_of(evidence, prefix)["finding_count"] for prefix in ("47aebb4f", "64e8cf85")] == [None, 3]
    assert evidence.scores.filter(metric="coverage")["value"].to_list() == [0.5]


def test_the_newest_human_label_wins_from_an_open_database_that_is_left_alone(samples, tmp_path):
    root = copied(samples / "daydream-archive", tmp_path / "archive")
    assert run_of(daydream.load(root, output_dir="out"), "48ed52eb")["outcome"] == "accepted"
    insert = "insert into label_observations (session_id, observed_at, labels, source, labeler_version)"
    insert += " values (?, ?, ?, ?, 'v')"
    one, other = (sample_run(samples, prefix).name for prefix in ("48ed52eb", "d0aedd5d"))
    with closing(sqlite3.connect(root / "index.db")) as connection:
        connection.execute(insert, (one, "2030-01-01T00:00:00+00:00", '["rejected"]', "human"))
        connection.execute(insert, (one, "2031-01-01T00:00:00+00:00", '["contested"]', "auto"))
        connection.execute(insert, (other, "2031-01-01T00:00:00+00:00", '["contested"]', "auto"))
        connection.commit()
        before = listing(root)
        evidence = daydream.load(root, output_dir="out")
        assert listing(root) == before
    assert [run_of(evidence, run_id)["outcome"] for run_id in (one, other)] == ["rejected", "contested"]


def test_a_run_whose_folder_was_deleted_is_read_from_the_index(samples, tmp_path):
    root = copied(samples / "daydream-archive", tmp_path / "archive")
    shutil.rmtree(root / "runs" / sample_run(samples, "48ed52eb").name)
    run = run_of(daydream.load(root), "48ed52eb")
    assert (run["input_tokens"], run["outcome"], run["finding_count"]) == (262_510, "accepted", None)
    assert "missing" in run["limitation"]


def test_a_damaged_index_costs_only_the_labels(samples, tmp_path):
    root = copied(samples / "daydream-archive", tmp_path / "archive")
    write(root / "index.db", "not a database" * 100)
    evidence = daydream.load(root)
    assert evidence.runs.height == 6 and evidence.runs["outcome"].count() == 0
    assert evidence.problems["path"].str.ends_with("index.db").any()


def test_each_damaged_file_costs_only_what_it_held(samples):
    folder = copied(sample_run(samples, "48ed52eb"), "run")
    for name in ("trajectories/deep-python.json", "deep/merged-items.json", "deep/stack-python-records.json"):
        write(folder / name, '{"cut')
    evidence = daydream.load(folder)
    assert (only_run(evidence)["input_tokens"], evidence.findings.height, evidence.problems.height) == (
        262_510,
        6,
        3,
    )
    assert score(evidence, "coverage") is None  # what the lost agent read is unknown
    (folder / "findings.json").unlink()
    rendered = daydream.load(folder).findings.filter(finding_id="5")
    assert rendered.select("path", "start_line", "title").row(0) == (
        "README.md",
        3,
        "Retry behaviour is not described",
    )


def test_coverage_is_unknown_without_the_diff(samples):
    folder = copied(sample_run(samples, "47aebb4f"), "run")
    (folder / "diff.patch").unlink()
    assert score(daydream.load(folder), "coverage") is None
    assert evaluate_folder(folder)["coverage"]["coverage_ratio"] is None


@pytest.mark.parametrize(
    ("failure", "status", "findings"), [("__merge__", "failed", None), ("python", "partial", 0)]
)
def test_a_failed_review_does_not_read_as_a_clean_one(samples, failure, status, findings):
    folder = copied(sample_run(samples, "d0aedd5d"), "run")
    write(folder / "deep/per-stack-failures.json", {failure: "HTTP 500"})
    evidence = daydream.load(folder)
    run = only_run(evidence)
    assert (run["status"], run["finding_count"]) == (status, findings) and "HTTP 500" in run["error"]
    assert evidence.select().runs.is_empty()


def test_a_bundle_folder_used_twice_keeps_the_other_runs_children_out(samples):
    folder = copied(sample_run(samples, "d0aedd5d"), "bundle")
    shutil.copyfile(
        sample_run(samples, "47aebb4f") / "trajectories/deep-react.json",
        folder / "trajectories/deep-react.json",
    )
    evidence = daydream.load(folder)
    assert only_run(evidence)["input_tokens"] == 86_949
    assert "another run" in evidence.problems["message"].item()


def test_old_roots_without_the_scope_marker_have_their_children_added(samples):
    folder = copied(sample_run(samples, "d0aedd5d"), "run")
    edit(folder / "trajectory.json", lambda root: root.update(final_metrics={"total_prompt_tokens": 19_213}))
    edit(
        folder / "manifest.json",
        lambda manifest: [manifest.pop(key) for key in ("daydream", "pipeline_status")],
    )
    run = only_run(daydream.load(folder))
    assert (run["input_tokens"], run["release"]) == (86_949, "0.27.0")


def test_later_layouts_are_refused_clearly(samples):
    folder = copied(sample_run(samples, "d0aedd5d"), "run")
    edit(folder / "manifest.json", lambda manifest: manifest.update(schema_version="2.0"))
    with pytest.raises(daydream.DaydreamError, match=r"version 2\.0"):
        daydream.load(folder)
    with pytest.raises(daydream.DaydreamError, match="layout"):
        daydream.load(write("records.jsonl", '{"schema": "daydream.run.v5"}\n'))


def _replace_somewhere(value, data):
    keys = list(value) if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else []
    if not keys or data.draw(st.integers(0, 5)) == 5:
        return data.draw(
            st.sampled_from([None, -1, 1e300, 10**30, "", "\ud83d", "../x", [], [[]], {}, {"a": None}, True])
        )
    key = data.draw(st.sampled_from(keys))
    value[key] = _replace_somewhere(value[key], data)
    return value


@settings(max_examples=40)
@given(data=st.data())
def test_any_damage_to_one_file_keeps_the_run_and_its_evaluation(samples, tmp_path_factory, data):
    folder = copied(sample_run(samples, "d0aedd5d"), tmp_path_factory.mktemp("damaged") / "run")
    path = data.draw(
        st.sampled_from(sorted(set(folder.rglob("*.json")) - set(folder.glob("deep/coverage*"))))
    )
    if cut := data.draw(st.integers(0, 3)) == 3:
        path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    else:
        write(path, json.dumps(_replace_somewhere(json.loads(path.read_text()), data)))
    try:
        evidence = daydream.load(folder)
    except daydream.DaydreamError as error:
        assert path.name == "manifest.json" and "version" in str(error)
        return
    assert evidence.runs.height == 1
    assert not cut or path.name == "evaluation.json" or str(path) in evidence.problems["path"]
    json.dumps(evaluate_folder(folder), allow_nan=False)
