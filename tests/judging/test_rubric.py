"""The compact answer, batches, the rubric's editions, and dimensions of one's own."""

import json
import shutil
from pathlib import Path

import polars as pl
import pytest

import daydream
from daydream.cli.main import main
from daydream.evidence.model import only_runs
from tests.support.judging import asked_runs, fenced, history, saved, tables

RELEASED = Path(__file__).parents[1] / "released/stored"
TONE = """\
## Tone (`tone`)

Is it courteous?

- **0**: Insulting.
- **10**: Courteous.

## Fix effort (for each finding)

How little work does it ask for?

- 0: A rewrite.
- 10: One line.
"""


def compact(packet, each=None, **whole):
    """The findings' importance is 6, 7, 6, 7 and so on."""
    findings = [
        {
            "why": "The diff shows it.",
            "groundedness": 4,
            "importance": 6 + index % 2,
            "targeting": 5,
            **(each or {}),
        }
        for index in range(len(packet["reviewOutput"]["findings"]))
    ]
    answer = {
        "findings": findings,
        "why": "Plain.",
        "noobFriendliness": 1,
        "unjargonity": 2,
        "readability": 3,
    }
    if packet["reviewOutput"].get("overview"):
        answer |= {"groundedness": 9, "assessmentScope": 8}
    return answer | whole


def scores_of(evidence, run_id="run-1"):
    return dict(evidence.scores.filter(run_id=run_id).select("metric", "value").rows())


def batches(frames):
    assert main(["judge", "prepare", str(saved(Path("runs"), frames)), "--judge-model", "me"]) == 0
    return [json.loads(path.read_text()) for path in Path("benchmark-report/tmp/batches").glob("*.json")]


def write(batch, answer=compact):
    answers = {number: answer(item) for number, item in batch["items"].items()}
    Path(batch["answerFile"]).write_text(json.dumps({"batch": batch["batch"], "answers": answers}))


def without_overview(days):
    frames = tables(days)
    return frames | {"runs": frames["runs"].drop("overview")}


def test_an_agent_answers_many_runs_in_few_files(capsys):
    prepared = batches(tables(range(1, 31)))
    assert sorted(len(batch["items"]) for batch in prepared) == [5, 25]
    assert "run-1" not in json.dumps(prepared)
    for batch in prepared:
        write(batch)
    assert main(["judge", "store"]) == 0
    assert capsys.readouterr().out.endswith("2 stored, 0 rejected, nothing pending.\n")
    assert not list(Path("benchmark-report/tmp/batches").glob("*.json"))
    judged = daydream.assess(daydream.load("runs"), "agent")
    assert judged.judgments.select("state", "rubric").rows() == [("scored", "2")] * 30
    assert scores_of(judged) == {
        "noob_friendliness": 1,
        "unjargonity": 2,
        "readability": 3,
        "importance": 7,  # 6.5, rounded half up
        "targeting": 5,
        "assessment_scope": 8,
        "groundedness": 9,
    }


def test_without_an_overview_groundedness_is_scored_once_for_each_finding():
    write(*batches(without_overview([1])))
    assert main(["judge", "store"]) == 0
    scores = scores_of(daydream.assess(daydream.load("runs"), "agent"))
    assert (scores["groundedness"], scores["assessment_scope"]) == (4, None)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda answer: answer["findings"].pop(), "findings must be a list of 2"),
        (lambda answer: answer["findings"][1].update(importance=11), "findings[1].importance is 11"),
        (lambda answer: answer.pop("assessmentScope"), "lacks assessmentScope"),
        (lambda answer: answer.update(overall=9), 'unknown key "overall"'),
    ],
)
def test_one_faulty_answer_in_a_batch_loses_no_other(damage, message, capsys):
    def answer(item):
        value = compact(item)
        if "Change 2" in item["reviewOutput"]["overview"]:
            damage(value)
        return value

    write(*batches(tables()), answer)
    assert main(["judge", "store"]) == 1
    printed = capsys.readouterr()
    assert message in printed.err and "1 pending" in printed.out
    [left] = batches(tables())
    assert [item["reviewOutput"]["overview"][:8] for item in left["items"].values()] == ["Change 2"]


@pytest.fixture
def released_cache():
    """A cache of the first release, which has judged the one run in the returned evidence."""
    shutil.copytree(RELEASED / "score-cache", "benchmark-report")
    return daydream.load(RELEASED / "judged")


def test_a_cache_of_the_first_rubric_keeps_to_it_until_asked(provider, released_cache, monkeypatch, capsys):
    def rubrics(evidence):
        return daydream.assess(evidence, "model").judgments["rubric"].to_list()

    assert (rubrics(released_cache), rubrics(history([1])), asked_runs(provider)) == (["1"], ["1"], ["run-1"])
    assert "DAYDREAM_JUDGE_RUBRIC=2" in capsys.readouterr().err
    monkeypatch.setenv("DAYDREAM_JUDGE_RUBRIC", "2")
    assert (rubrics(released_cache), asked_runs(provider)) == (["2"], ["r"])
    monkeypatch.delenv("DAYDREAM_JUDGE_RUBRIC")
    assert rubrics(released_cache) == ["2"]
    monkeypatch.setenv("DAYDREAM_JUDGE_RUBRIC", "1")
    assert (rubrics(released_cache), asked_runs(provider)) == (["1"], [])


def test_scores_of_two_rubrics_are_never_pooled(provider, monkeypatch):
    def assessed(run_id, edition):
        monkeypatch.setenv("DAYDREAM_JUDGE_RUBRIC", edition)
        judged = daydream.assess(only_runs(history(), [run_id]), "model")
        judgments = judged.judgments.drop("rubric") if edition == "1" else judged.judgments  # as released
        return saved(Path(run_id), {"runs": judged.runs, "scores": judged.scores, "judgments": judgments})

    both = daydream.load(assessed("run-1", "1"), assessed("run-2", "2"))
    assert both.scores.select("run_id", "judge").unique().sort("run_id").rows() == [
        ("run-1", "model:judge-1 (rubric 1)"),
        ("run-2", "model:judge-1"),
    ]


@pytest.fixture
def own_folder(monkeypatch):
    Path("mine").mkdir()
    monkeypatch.setenv("DAYDREAM_JUDGE_PROMPTS", "mine")
    return Path("mine")


@pytest.mark.parametrize("file", ["dimensions.md", "rubric.md"])
def test_a_model_scores_dimensions_of_ones_own(provider, own_folder, file):
    assert main(["judge", "prompts", "mine"]) == 0
    with (own_folder / file).open("a") as rubric:
        rubric.write(f"\n{TONE}")
    provider.script = lambda request: compact(fenced(request, "packet"), {"fix_effort": 3}, tone=8)
    judged = daydream.assess(history([1]), "model")
    assert list(scores_of(judged).items())[7:] == [("tone", 8), ("fix_effort", 3)]
    assert "Is it courteous?" in provider.requests[0].text
    assert judged.judgments["rubric"].str.contains("^2-").all()


def test_an_agent_must_score_a_dimension_of_ones_own_or_say_null(own_folder, capsys):
    (own_folder / "dimensions.md").write_text(
        TONE.replace(" ", "\u00a0"), encoding="utf-8-sig", newline="\r\n"
    )
    [batch] = batches(tables([1]))
    write(batch, lambda item: compact(item, {"fix_effort": 3}))
    assert main(["judge", "store"]) == 1
    assert "lacks tone" in capsys.readouterr().err
    write(batch, lambda item: compact(item, {"fix_effort": 3}, tone=None))
    assert main(["judge", "store"]) == 0
    scores = daydream.assess(daydream.load("runs"), "agent").scores
    assert scores.filter(pl.col("metric").is_in(["tone", "fix_effort"]))["value"].to_list() == [None, 3]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TONE.replace("`tone`", "`cost_usd`"), "cannot be called 'cost_usd'"),
        (TONE.replace("**10**", "**100**"), "anchor above 10"),
        (TONE.replace("Is it courteous?", ""), "has no question"),
        ("Please also judge the tone.", "declares no dimension"),
    ],
)
def test_a_faulty_dimension_is_named_before_anything_is_paid(provider, own_folder, text, message):
    (own_folder / "dimensions.md").write_text(text)
    with pytest.raises(daydream.DaydreamError, match=message):
        daydream.assess(history(), "model")
    assert provider.requests == []


def test_a_dimension_of_ones_own_gets_a_verdict_a_lane_and_agreement(provider, own_folder, capsys):
    (own_folder / "dimensions.md").write_text(TONE.partition("## Fix")[0].replace("`tone`", "`zebra_tone`"))
    frames = tables(range(1, 25))
    day = pl.col("started_at").dt.day()
    frames["runs"] = frames["runs"].with_columns(
        prompt=pl.when(day > 12).then(pl.lit("new")).otherwise(pl.lit("old")),
        case_id=pl.format("c{}", day % 12),
    )
    saved(Path("runs"), frames)

    def tone(run_id):
        number = int(run_id.removeprefix("run-"))
        return (8 if number > 12 else 2) + number % 5 % 2

    def script(request):
        packet = fenced(request, "packet")
        return compact(packet, zebra_tone=tone(packet["run"]["id"]))

    provider.script = script
    evidence = daydream.assess(daydream.load("runs"), "model")
    row = daydream.compare(evidence, "prompt", "old", "new").filter(metric="zebra_tone").row(0, named=True)
    assert (row["verdict"], row["basis"], row["overall_verdict"]) == ("better", "model", "better")

    def page(*words):
        capsys.readouterr()
        assert main([*words, "runs", "--judge", "model", "--json", "-"]) == 0
        result = json.loads(capsys.readouterr().out)
        return result, Path(result["report"]).read_text()

    assert "Zebra tone" in page("report")[1]
    assert "zebra" not in page("report", "--share")[1].lower()
    rows = "".join(f"{run_id},{tone(run_id)}\n" for run_id in evidence.runs["run_id"])
    Path("labels.csv").write_text(f"run_id,Zebra tone\n{rows}")
    for flags, name in (((), "zebra_tone"), (("--share",), "measure 1")):
        [agreed] = page("judge", "agreement", "--labels", "labels.csv", *flags)[0]["agreement"][:1]
        assert (agreed["metric"], agreed["kappa"], agreed["count"]) == (name, 1, 24)


def test_unedited_copies_of_the_prompts_keep_scores_of_the_first_rubric(provider, released_cache, own_folder):
    assert main(["judge", "prompts", "mine"]) == 0
    assert daydream.assess(released_cache, "model").judgments.select("rubric", "reused").rows() == [
        ("1", True)
    ]
