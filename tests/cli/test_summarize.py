import pytest

from tests.support.trajectories import copied, document, sample_run, step, write


def cells(markdown, phase):
    (row,) = (line for line in markdown.splitlines() if line.startswith(f"| {phase} |"))
    return row.strip("| ").split(" | ")


def test_a_run_folder_gives_its_totals_and_a_row_for_each_phase(cli, samples, tmp_path):
    text = cli("summarize", sample_run(samples, "47aebb4f")).stdout
    # As in the reference summary, which however cannot find the cost.
    for expected in ("309,121 in (185,089 cached, 60% hit)", "14,487 out", "81 / 31", "4m 42s", "$0.58"):
        assert expected in text
    assert cells(text, "Exploration")[3:6] == ["3", "28,540 (49%)", "1,553"]
    assert cells(text, "Deep review")[3:6] == ["17", "157,858 (72%)", "6,963"]
    assert cells(text, "Deep review")[-1] == "2m 16s"
    assert not list(tmp_path.iterdir())


def test_an_unknown_model_has_no_cost_and_is_named(cli, samples):
    text = cli("summarize", sample_run(samples, "d0aedd5d") / "trajectory.json").stdout
    assert "**Cost:** unavailable" in text and "No price is known for acme-coder-9" in text


def test_an_archive_gives_its_latest_run_even_if_it_was_killed(cli, samples):
    text = cli("summarize", samples / "daydream-archive").stdout
    assert "d803129d" in text and "48,039 in" in text and "lower bounds" in text


def test_any_agents_trajectory_is_summarized_with_its_text_kept_as_text(cli):
    steps = [step(1, usage=(10, 0, 1, 0.5)), step(2, usage=(20, 0, 1))]
    text = cli("summarize", write("t.json", document(*steps, model="a|<b>\n# c"))).stdout
    assert cells(text, "No phase")[1:] == [
        r"a\|\<b\> \# c",
        "2",
        "0",
        "30 (0%)",
        "2",
        "at least $0.50",
        "n/a",
    ]


@pytest.mark.parametrize("path", ["missing", "empty", "notes.txt"])
def test_a_path_without_a_trajectory_is_status_1(cli, tmp_path, path):
    (tmp_path / "empty").mkdir()
    write("notes.txt", "")
    result = cli("summarize", path, status=1)
    assert path in result.stderr and not result.stdout


def test_it_warns_of_one_broken_trajectory_and_is_status_2_when_all_are(cli, samples):
    folder = copied(sample_run(samples, "d0aedd5d"), "run")
    write(folder / "trajectories/deep-python.json", "{")
    assert "deep-python.json" in cli("summarize", folder).stderr
    for name in ("trajectory.json", "trajectories/deep-structure.json"):
        write(folder / name, "[]")
    assert not cli("summarize", folder, status=2).stdout
    (folder / "manifest.json").unlink()
    cli("summarize", folder, status=2)
    cli("summarize", folder / "trajectory.json", status=2)
