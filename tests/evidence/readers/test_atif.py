import json
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

import daydream
from daydream.evidence.readers.atif.steps import add_trajectory
from daydream.evidence.readers.atif.trajectory import read_trajectory
from daydream.evidence.rows import Rows
from tests.support.trajectories import document, only_run, step, write


def refers(number, *paths):
    references = [{"trajectory_path": path} for path in paths]
    return step(number, "system", observation={"results": [{"subagent_trajectory_ref": references}]})


def test_every_sample_loads_and_the_draft_is_refused_by_name(samples):
    evidence = daydream.load(samples / "atif")
    # 23 JSON files, of which four are parts of another.
    assert len(list((samples / "atif").rglob("*.json"))) - 4 == evidence.runs.height == 19
    unread = evidence.problems.filter(evidence.problems["run_id"].is_null())
    assert [path.rpartition("/")[2] for path in unread["path"]] == ["standalone-single.atif.jsonl"]
    with pytest.raises(daydream.DaydreamError, match=r"ATIF-v2\.0"):
        daydream.load(samples / "atif/spec/standalone-single.atif.jsonl")


@pytest.mark.parametrize("name", ["continuation", "summarization"])
def test_continuations_and_subagents_give_7802_input_tokens(samples, name):
    folder = samples / "atif/terminus-2" / name
    for source in (folder, *folder.iterdir()):
        run = only_run(daydream.load(source))
        assert (run["input_tokens"], run["output_tokens"]) == (7802, 1030)
        assert run["cost_usd"] == pytest.approx(0.029805)


def test_copied_context_is_not_counted_again(samples):
    evidence = daydream.load(samples / "atif/terminus-2/summarization")
    assert evidence.steps["input_tokens"].sum() == 7802
    assert evidence.tool_calls.height == 7


@pytest.mark.parametrize(
    ("name", "tokens", "cost"),
    [
        ("claude-code/harbor-v1.7.json", 84_717, 0.1055304),
        ("claude-code/homemade-1.4.json", 70, 0.1268215),
        ("terminus-2/timeout.json", 982, 0.003905),
        ("fast-agent/embedded-subagent.json", 250, None),
        ("mechacoder/orchestrator.json", None, None),
        ("nemo/gemini.json", None, None),
    ],
)
def test_totals_are_those_in_the_samples_notes(samples, name, tokens, cost):
    run = only_run(daydream.load(samples / "atif" / name))
    assert (run["input_tokens"], run["cost_usd"]) == (tokens, pytest.approx(cost))
    assert run["finding_count"] is None


def test_1000_prompt_tokens_with_800_cached_are_1000_and_a_step_without_metrics_is_null():
    evidence = daydream.load(write("t.json", document(step(1, usage=(1000, 800, 5)), step(2))))
    assert (only_run(evidence)["input_tokens"], only_run(evidence)["cached_tokens"]) == (1000, 800)
    assert evidence.steps["input_tokens"].to_list() == [1000, None]


def test_adjacent_steps_that_repeat_one_calls_usage_are_flagged():
    steps = [step(1, usage=(90, 0, 5)), step(2, usage=(100, 0, 5)), step(3, usage=(100, 0, 5))]
    (message,) = daydream.load(write("t.json", document(*steps))).problems["message"]
    assert "repeats the usage" in message and "step 3" in message
    assert daydream.load(write("u.json", document(*steps[:2]))).problems.is_empty()


def test_steps_dated_outside_their_trial_are_flagged():
    steps = [step(1, timestamp="2026-08-01T10:00:30"), step(2, timestamp="2026-08-02T12:00:00+02:00")]
    rows, during = Rows(), (datetime(2026, 8, 1, 10, tzinfo=UTC), datetime(2026, 8, 1, 11, tzinfo=UTC))
    run = add_trajectory(rows, "r", read_trajectory(write("t.json", document(*steps))), during=during)
    (message,) = rows.frames()["problems"]["message"]
    assert "step 2 dated outside the trial" in message
    assert run["duration_s"] == 24 * 3600 - 30


def test_totals_that_leave_out_children_or_earlier_parts_are_added_to():
    def totals(tokens):
        return {"final_metrics": {"total_prompt_tokens": tokens}}

    first = document(
        step(1, usage=(100, 0, 1)),
        refers(2, "kids/a.json"),
        continued_trajectory_ref="next.json",
        **totals(100),
    )
    write("run/trajectory.json", first)
    write("run/kids/a.json", document(step(1), **totals(30)))
    write("run/next.json", document(step(1, usage=(200, 0, 1)), **totals(200)))
    assert only_run(daydream.load("run"))["input_tokens"] == 330


def test_references_that_loop_or_leave_the_folder_are_not_followed(tmp_path):
    outside = write("outside/secret.json", document(step(1, usage=(5000, 0, 1))))
    paths = ("b.json", "../outside/secret.json", str(tmp_path / outside))
    write("run/a.json", document(step(1, usage=(1, 0, 1)), refers(2, *paths)))
    write("run/b.json", document(step(1, usage=(10, 0, 1)), continued_trajectory_ref="a.json"))
    evidence = daydream.load("run")
    assert only_run(evidence)["input_tokens"] == 11
    assert evidence.problems["message"].str.contains("is missing").sum() == 2


def test_a_partial_copy_counts_only_without_the_finished_file():
    write("a/t.json.partial", document(step(1, usage=(10, 0, 1))))
    assert only_run(daydream.load("a"))["status"] == "partial"
    write("a/t.json", document(step(1, usage=(10, 0, 1)), step(2, usage=(20, 0, 1))))
    run = only_run(daydream.load("a"))
    assert (run["status"], run["input_tokens"]) == ("complete", 30)


def test_a_bad_value_costs_that_value_only():
    steps = [
        step(1, usage=(-5, 0, 7), timestamp="yesterday"),
        "stray",
        step(2, usage=("12", 0, float("nan"))),
    ]
    evidence = daydream.load(write("t.json", document(*steps)))
    assert evidence.steps.select("input_tokens", "output_tokens").rows() == [(None, 7), (12, None)]
    assert "steps[0].metrics.prompt_tokens" in evidence.problems["message"][0]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_saved_on_windows_are_read(tmp_path, encoding):
    (tmp_path / "t.json").write_text(json.dumps(document(step(1, usage=(9, 0, 1)))), encoding=encoding)
    assert only_run(daydream.load("t.json"))["input_tokens"] == 9


def test_deep_nesting_is_refused():
    nested = document(step(1))
    for _ in range(60):
        nested = document(step(1), subagent_trajectories=[nested])
    with pytest.raises(daydream.DaydreamError, match="nest"):
        daydream.load(write("t.json", nested))
    text = json.dumps(document(step(1, message="X"))).replace('"X"', "[" * 100_000 + "]" * 100_000)
    with pytest.raises(daydream.DaydreamError, match="nested too deeply"):
        daydream.load(write("u.json", text))


def test_a_trajectory_without_a_real_id_gets_one_from_its_content():
    one, other = (document(step(1, message=text), session_id="NORMALIZED_SESSION_ID") for text in "ab")
    paths = [write("a/t.json", one), write("b/copy.json", one), write("c/t.json", other)]
    evidence = daydream.load(*paths)
    assert evidence.runs.height == 2 and evidence.problems.is_empty()


@given(data=st.data())
def test_a_file_cut_anywhere_is_a_problem_beside_the_good_one(samples, tmp_path_factory, data):
    folder = tmp_path_factory.mktemp("cut")
    whole = (samples / "atif/fast-agent/embedded-subagent.json").read_bytes().rstrip()
    (folder / "cut.json").write_bytes(whole[: data.draw(st.integers(0, len(whole) - 1))])
    write(folder / "good.json", document(step(1)))
    evidence = daydream.load(folder)
    assert only_run(evidence)["run_id"] == "s1"
    assert "cut.json" in evidence.problems["path"].item()
