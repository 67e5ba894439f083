"""`daydream report`: its output, its options and its errors."""

import json
import shlex
import shutil
import stat
from datetime import UTC, datetime, timedelta
from pathlib import Path

import nbformat
import pytest

from daydream.cli.main import main
from tests.report.histories import odd_tables, page_data, report, scored, tables
from tests.support import judging
from tests.support.browser import payloads
from tests.support.provider import Provider

SAMPLE = Path(__file__).parents[2] / "data" / "sample"


def refusal(capsys, *words, status=1):
    assert main(["report", *map(str, words)]) == status
    printed = capsys.readouterr()
    assert printed.out == "" and len(printed.err.splitlines()) == 1, printed
    assert not list(Path().glob("benchmark-report/reports/*"))
    return printed.err


def test_json_is_alone_on_standard_output_and_a_second_report_uses_the_cache(cli, samples):
    words = ("report", samples / "reviewphin", "--from", "2026-08-07", "--to", "2026-08-07", "--json", "-")
    first, second = (json.loads(cli(*words).stdout) for _ in range(2))
    counts = ("selected", "excluded", "assessed", "cached")
    assert [first[name] for name in counts] == [2, 42, 2, 0]
    assert [second[name] for name in counts] == [2, 42, 0, 2]
    path = Path(first["report"])
    assert path.parent == Path("benchmark-report/reports").resolve() and second["report"] == first["report"]
    assert stat.S_IMODE(path.stat().st_mode) == 0o600 and path.with_suffix(".md").exists()


def test_with_no_source_the_sample_is_reported_as_simulated_and_only_the_real_gain_is_credited(capsys):
    assert main(["report"]) == 0
    printed = capsys.readouterr().out
    summary = next(Path("benchmark-report/reports").glob("*.md")).read_text()
    for text in (printed, summary):
        assert "simulated" in text
        assert text.index("Better: Prompt c3d4") < text.index("No clear change: Release 1.5.0")
    assert "rule-based" in summary and "cost" in summary


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["nowhere"], "nowhere"),
        (["empty"], "empty"),
        (["corrupt"], "review-worker.sqlite"),
        (["runs", "--from", "2026-02-30"], "'2026-02-30' is not a date"),
        (["runs", "--from", "2026-08-09", "--to", "2026-08-01"], "swap the two dates"),
        (["runs", "--from", "2027-01-01"], "the runs date from 1 to 2 Aug 2026"),
        (["runs", "--modes", "full"], "choose --modes from review"),
        (["runs", "--judge", "ofline"], "did you mean 'offline'"),
        (["runs", "-p", "sinse", "2026-08-01"], "did you mean 'since'"),
        (["runs", "-p", "share", "maybe"], "true or false"),
        (["runs", "--notebook", "compair"], "did you mean 'compare'"),
        (["runs", "--notebook", "corrupt/review-worker.sqlite"], "not a Jupyter notebook"),
        (["runs", "--out", "corrupt/review-worker.sqlite"], "--out"),
    ],
)
def test_bad_input_gets_one_clear_sentence(capsys, words, said):
    tables("runs", runs=scored(4, mode="review"))
    Path("empty").mkdir()
    Path("corrupt").mkdir()
    Path("corrupt/review-worker.sqlite").write_bytes(b"SQLite format 3\0" + b"x" * 5000)
    assert said in refusal(capsys, *words)


def test_the_command_in_the_report_makes_the_same_report_on_a_later_day():
    today = datetime.now(UTC)
    source = tables("my runs", runs=scored(20, started_at=lambda n: today - timedelta(days=n)))
    first = report(source, "--from", "7d")
    html = first["report"].read_text()
    command = shlex.split(html.split("<code>daydream report ")[1].split("</code>")[0].replace("&#39;", "'"))
    assert command == ["my runs", "--from", f"{today - timedelta(days=7):%Y-%m-%d}", "--out", "out"]
    assert first["selected"] == 8 and report(*command[:-2])["report"] == first["report"]
    assert report(source)["report"] != first["report"], "another period does not overwrite it"


def test_a_damaged_copy_of_the_compressed_library_is_made_again():
    source = tables("runs", runs=scored(8))
    library = payloads(report(source)["report"])["plotly"]
    (kept,) = Path("out/tmp").glob("plotly-*")
    kept.write_bytes(kept.read_bytes()[:-9])
    assert payloads(report(source)["report"])["plotly"] == library


def test_the_era_before_the_period_is_a_baseline_that_no_judge_is_paid_for(monkeypatch):
    frames = judging.tables(range(1, 17))
    frames["runs"].insert_column(1, frames["runs"]["started_at"].dt.day().gt(8).cast(str).alias("prompt"))
    source = judging.saved(Path("runs"), frames)
    with Provider(judging.answer) as provider:
        judging.use(provider, monkeypatch)
        late = report(source, "--from", "2026-08-09", "--judge", "model")
        assert judging.asked_runs(provider) == sorted(f"run-{day}" for day in range(9, 17))
        assert "8 of the 8 runs that serve as a baseline" in late["summary"].read_text()
        assert "judge-1" in late["report"].read_text() and late["assessed"] == 8

        report(source, "--to", "2026-08-08", "--judge", "model")
        provider.requests.clear()
        again = report(source, "--from", "2026-08-09", "--judge", "model")
        assert not provider.requests and again["cached"] == 8
        assert "8 pull requests against 8" in again["summary"].read_text()
        assert len(page_data(again["report"])["runs"]["run_id"]) == 8

        report(source, "--from", "2026-08-16", "--judge", "model", "--force")
        assert judging.asked_runs(provider) == ["run-16"]


def own_notebook(*sources):
    cells = [nbformat.v4.new_code_cell(source) for source in sources]
    cells[0].metadata["tags"] = ["parameters"]
    nbformat.write(nbformat.v4.new_notebook(cells=cells), "own.ipynb")
    return "own.ipynb"


def test_a_notebook_of_the_users_own_gets_parameters_in_the_types_of_their_defaults(capsys):
    notebook = own_notebook("release = None\nmost = 3\nloud = False", "print(repr((release, most, loud)))")
    words = ["-p", "release", "1.10", "-p", "most", "5", "-p", "loud", "yes"]
    assert main(["report", "--notebook", notebook, *words, "--json", "-"]) == 0
    printed = capsys.readouterr()
    assert json.loads(printed.out) == {"report": None} and "('1.10', 5, True)" in printed.err


def test_share_is_refused_by_a_notebook_that_would_ignore_it_and_magics_are_explained(capsys):
    assert "leave out --share" in refusal(capsys, "--notebook", own_notebook("x = 1"), "--share", status=2)
    assert "through papermill" in refusal(capsys, "--notebook", own_notebook("x = 1", "%time x"))


@pytest.mark.parametrize("seed", range(8))
def test_odd_tables_give_a_report_or_a_sentence_and_never_a_traceback(seed, capsys):
    source = tables("runs", **odd_tables(seed))
    for words in (["--share"] * (seed % 2), ["--notebook", "compare"]):
        status = main(["report", str(source), *words])
        printed = capsys.readouterr()
        assert ".html" in printed.out if status == 0 else printed.err.startswith("daydream: ")


@pytest.mark.parametrize("notebook", ["benchmark", "digest"])
def test_a_users_column_may_have_the_name_of_one_that_an_analysis_uses(notebook):
    source = Path(shutil.copytree(SAMPLE, "runs"))
    expected = report(source, "--notebook", notebook)["summary"].read_text()
    names = ("index", "found", "acted_on", "settled", "success_before", "task_valid", "path", "kind", "body")
    runs = [json.loads(line) for line in (source / "runs.jsonl").read_text().splitlines()]
    (source / "runs.jsonl").write_text("\n".join(json.dumps(dict.fromkeys(names, "x") | run) for run in runs))
    assert report(source, "--notebook", notebook)["summary"].read_text() == expected


def test_a_limit_on_cost_must_be_dollars_and_0_is_a_limit(cli):
    assert "number of dollars" in cli("report", "--max-cost", "lots", status=2).stderr
    cell = nbformat.v4.new_code_cell(
        "from daydream.report import Report\nprint(Report('a').settings.max_cost)"
    )
    nbformat.write(nbformat.v4.new_notebook(cells=[cell]), "mine.ipynb")
    assert cli("report", "--notebook", "mine.ipynb", "--max-cost", "0").stderr.startswith("0.0")
