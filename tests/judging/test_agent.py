import json
from pathlib import Path

import polars as pl
import pytest
import yaml

import daydream
from daydream.cli.main import main
from tests.support.judging import NULL_USER, TYPO, assessment, contest_tables, edges, saved, tables

ENVELOPE = ("schemaVersion", "runId", "inputDigest", "evaluatorVersion", "judgeModel")
CHECKOUT = Path(__file__).parents[2]


def prepare(*words, source="runs", model="agent-1"):
    assert main(["judge", "prepare", str(source), "--judge-model", model, *words]) == 0
    return json.loads(Path("benchmark-report/tmp/manifest.json").read_text())["pendingRuns"]


def write(entry, answer=assessment):
    packet = json.loads(Path(entry["packet"]).read_text())
    value = {name: packet[name] for name in ENVELOPE} | answer(packet["evidence"])
    Path(entry["assessment"]).write_text(json.dumps(value))
    return value


def ids(entries):
    return [entry["runId"] for entry in entries]


@pytest.fixture(autouse=True)
def _runs(_private_folder):
    saved(Path("runs"), tables())


def test_the_skills_steps_from_prepare_to_the_report(cli):
    pending = prepare("--from", "2026-08-01", "--to", "2026-08-02")
    assert "Groundedness" in Path(pending[0]["instructions"]).read_text()
    for entry in pending:
        write(entry)
    assert cli("judge", "store").stdout == "2 stored, 0 rejected, nothing pending.\n"
    command = json.loads(Path("benchmark-report/tmp/manifest.json").read_text())["report"]
    assert command == "daydream report runs --from 2026-08-01 --to 2026-08-02 --judge agent:agent-1"
    result = json.loads(cli(*command.split()[1:], "--json", "-").stdout)
    assert (result["selected"], result["cached"]) == (2, 2)
    assert "agent:agent-1" in Path(result["report"]).read_text()


def test_a_report_says_how_many_runs_the_agent_has_left(capsys):
    write(prepare()[0])
    assert main(["judge", "store"]) == 0
    assert main(["report", "runs", "--judge", "agent"]) == 0
    sentence = "agent:agent-1 has not assessed 2 of 3 runs"
    assert sentence in capsys.readouterr().err
    assert sentence in next(Path("benchmark-report/reports").glob("*.html")).read_text()
    assert main(["report", "runs", "--judge", "agent", "--from", "2026-08-02"]) == 1
    assert "judged none of the selected runs; run `daydream judge prepare`" in capsys.readouterr().err


def test_widening_force_and_another_model_decide_what_is_pending():
    for entry in prepare("--to", "2026-08-02"):
        write(entry)
    assert main(["judge", "store"]) == 0
    assert ids(prepare()) == ["run-3"]
    assert [path.name for path in Path("benchmark-report/tmp").rglob("run-*")] == ["run-3.json"]
    assert len(prepare(model="agent-2")) == 3
    assert ids(prepare("--to", "2026-08-01", "--force")) == ["run-1"]
    assert ids(prepare()) == ["run-1", "run-3"]


def test_preparing_again_loses_no_pending_assessment():
    [entry] = prepare("--to", "2026-08-01")
    write(entry)
    assert prepare()[0]["drafted"]
    prepare("--from", "2026-08-03", "--force")
    other = prepare(model="agent-2")[0]
    assert other["assessment"] != entry["assessment"]
    assert main(["judge", "store", "--file", entry["assessment"]]) == 0
    judged = daydream.assess(daydream.load("runs"), "agent")
    assert judged.judgments.select("run_id", "judge").rows() == [("run-1", "agent:agent-1")]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda value: value.update(inputDigest="0" * 64), "no packet was prepared"),
        (lambda value: value.update(judgeModel="other"), "no packet was prepared"),
        (lambda value: value.update(schemaVersion=2), "schemaVersion"),
        (lambda value: value.update(overall=9), 'unknown key "overall"'),
        (lambda value: value.update(strengths=["Good."] * 6), "at most 5"),
        (lambda value: value["findings"].pop(), "findings lacks b"),
        (lambda value: value["findings"][1]["targeting"].update(anchorPresent=True), "must be false"),
        (lambda value: value["categories"].update(importance={"score": 6, "reason": "6.5"}), "must be 7"),
        (lambda value: value["categories"]["readability"].update(score=11), "readability.score is 11"),
    ],
)
def test_an_invalid_assessment_is_named_and_the_valid_ones_are_kept(capsys, damage, message):
    bad, *good = prepare()
    damage(value := write(bad))
    Path(bad["assessment"]).write_text(json.dumps(value))
    for entry in good:
        write(entry)
    assert main(["judge", "store"]) == 1
    complaint = capsys.readouterr().err
    assert message in complaint
    assert "run-1.json" in complaint
    assert ids(prepare()) == ["run-1"]
    assert Path(bad["assessment"]).exists()


def test_the_assessment_shape_of_reviewphin_is_accepted(samples):
    theirs = json.loads((samples / "reviewphin" / "example-assessment.json").read_text())
    [entry] = [each for each in prepare(source=samples / "reviewphin") if each["runId"] == theirs["runId"]]
    write(entry, lambda packet: {name: value for name, value in theirs.items() if name not in ENVELOPE})
    assert main(["judge", "store", entry["assessment"]]) == 0
    scores = daydream.assess(daydream.load(samples / "reviewphin").select(), "agent").scores
    assert scores.filter(judge="agent:agent-1")["value"].to_list() == [8, 7, 9, 9, 9, 9, 9]


def test_an_agent_matches_findings_to_gold():
    saved(Path("bench"), contest_tables([NULL_USER, TYPO], ["Deleted accounts crash the mailer."]))
    scoring, matching = prepare(source="bench")
    assert "mailer" not in Path(scoring["packet"]).read_text()
    write(scoring)
    assert main(["judge", "store"]) == 0
    assert daydream.match(daydream.load("bench"), "agent").judgments.is_empty()
    pair = {"findingId": "f1", "goldId": "g9", "confidence": 0.9, "reasoning": "The same crash."}
    write(matching, lambda packet: {"matches": [pair]})
    assert main(["judge", "store"]) == 1
    write(matching, lambda packet: {"matches": [pair | {"goldId": "g1"}]})
    assert main(["judge", "store"]) == 0
    assert edges(daydream.match(daydream.load("bench"), "agent")) == [("f1", "g1")]
    assert prepare(source="bench") == []


def test_a_run_id_cannot_steer_a_packet_out_of_its_folder():
    saved(Path("odd"), {"runs": tables([1])["runs"].with_columns(run_id=pl.lit("../../x"), finding_count=0)})
    [entry] = prepare(source="odd")
    assert Path(entry["packet"]).resolve().parent == Path("benchmark-report/tmp/packets").resolve()


def test_the_agent_judge_before_anything_is_stored(capsys):
    assert main(["judge", "store"]) == 1
    assert "daydream judge prepare" in capsys.readouterr().err
    with pytest.raises(daydream.DaydreamError, match="daydream judge prepare"):
        daydream.assess(daydream.load("runs"), "agent")


def test_the_skill_is_where_codex_and_claude_code_look_and_can_be_installed_elsewhere():
    assert main(["judge", "skill"]) == 0
    places = [f"{tool}/skills/review-quality-benchmark/SKILL.md" for tool in (".agents", ".claude")]
    [text] = {(root / place).read_text() for root in (CHECKOUT, Path()) for place in places}
    front = yaml.safe_load(text.split("---")[1])
    assert (front["name"], len(front["description"]) <= 1024) == ("review-quality-benchmark", True)


def test_copied_prompts_keep_the_scores_until_they_are_edited(monkeypatch):
    write(prepare("--to", "2026-08-01")[0])
    assert main(["judge", "store"]) == main(["judge", "prompts", "mine"]) == 0
    monkeypatch.setenv("DAYDREAM_JUDGE_PROMPTS", "mine")
    rubric = Path("mine/rubric.md")
    rubric.write_text(rubric.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert prepare("--to", "2026-08-01") == []
    rubric.write_text("Be strict.")
    assert main(["judge", "prompts", "mine"]) == 0
    assert "Be strict." in Path(prepare("--to", "2026-08-01")[0]["instructions"]).read_text()
