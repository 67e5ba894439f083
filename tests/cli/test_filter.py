"""`daydream filter`, rules files, and `review --rules`."""

import json
import subprocess
from pathlib import Path

import polars as pl
import pytest

import daydream
from daydream import advice
from daydream.cli.main import main
from tests.support.reviews import DISCOUNT, archived, make_checkout, printing, read

TYPO = {"title": "A typo", "severity": "low", "path": "README.md"}
UNRATED = {"title": "Is this wanted?"}
REVIEW = {"reviewer": "bot", "findings": [TYPO, DISCOUNT, UNRATED]}


@pytest.fixture
def filtered(capsys):
    """Run the command in this process. Returns its status, what remains, and its messages."""

    def run(rules, review=REVIEW):
        Path("rules.yaml").write_text(rules)
        Path("review.json").write_text(json.dumps(review))
        status = main(["filter", "rules.yaml", "review.json"])
        printed = capsys.readouterr()
        return status, printed.out and json.loads(printed.out), printed.err

    return run


def test_it_fits_into_a_pipe_and_keeps_the_rest_of_the_file(cli):
    advice.save_rules(
        "rules.yaml", "path is distinct from 'README.md'", description="Leave: the docs # alone"
    )

    result = cli("filter", "rules.yaml", "--held-back", "held.json", input=json.dumps(REVIEW))

    assert json.loads(result.stdout) == {"reviewer": "bot", "findings": [DISCOUNT, UNRATED]}
    assert read(Path("held.json"))["findings"] == [TYPO]
    assert result.stderr == "Kept 2 of 3 findings.\n"


def test_a_cap_keeps_the_most_severe(filtered):
    assert filtered("schema_version: 1\ncap: 1\n")[1]["findings"] == [DISCOUNT]
    assert filtered("schema_version: 1\ncap: 2\n")[1]["findings"] == [TYPO, DISCOUNT]


def test_a_finding_lost_to_an_unknown_value_is_named(filtered):
    _, remaining, said = filtered("schema_version: 1\nkeep: severity <> 'low'\n")
    assert remaining["findings"] == [DISCOUNT]
    assert "For 1 the condition rests on a value that is unknown" in said


def test_a_clean_review_stays_clean(filtered):
    assert filtered("schema_version: 1\nkeep: kind <> 'style'\ncap: 3", {"findings": []})[:2] == (
        0,
        {"findings": []},
    )


def test_sarif_stays_sarif(filtered):
    Path("shop.py").write_text("import os\nprint(price)\n")
    ruff = [
        "ruff",
        "check",
        "--isolated",
        "--no-cache",
        "--select",
        "F",
        "--output-format",
        "sarif",
        "shop.py",
    ]
    log = json.loads(subprocess.run(ruff, capture_output=True, check=False).stdout)
    assert [result["ruleId"] for result in log["runs"][0]["results"]] == ["F401", "F821"]

    _, remaining, _ = filtered("schema_version: 1\nkeep: rule <> 'F401'\n", log)

    del log["runs"][0]["results"][0]
    assert remaining == log


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ("keep: knid <> 'style'", "no column 'knid'; did you mean 'kind'?"),
        ("keep: outcome = 'acted_on'", "no column 'outcome'"),
        ("keep: kind = = 'style'", "(character 8)"),
        ("keep: length(title)", "not true or false"),
        ("keep: title in (select content from read_text('secret.txt'))", "a subquery"),
        ("keep: true; copy (select 1) to 'written.csv'", "more than one statement"),
        ("keep: true from read_text('secret.txt')", "FROM clause"),
        ("keep: row_number() over () < 3", "a window function"),
        ("keep: count(*) > 1", "one answer for each finding"),
        ("kep: kind <> 'style'", "did you mean 'keep'?"),
        ("cap: 0", "line 2: `cap`"),
        ("description: Nothing", "has no rule"),
    ],
)
def test_a_bad_rule_names_its_fault_and_touches_no_file(filtered, rules, message):
    Path("secret.txt").write_text("hidden")
    status, remaining, said = filtered(f"schema_version: 1\n{rules}\n")
    assert (status, remaining) == (1, "")
    assert "rules.yaml" in said
    assert message in said
    assert not Path("written.csv").exists()


def test_rules_of_a_later_version_are_refused(filtered):
    assert "version 1, not 2" in filtered("schema_version: 2\ncap: 1\n")[2]


def test_a_saved_rule_gives_the_counts_that_what_if_predicted(samples, filtered):
    evidence = daydream.load(samples / "martian").select(reviewer="coderabbit")
    rule = daydream.advise(evidence).row(0, named=True)
    rules = advice.save_rules("saved.yaml", rule["keep"], cap=6).read_text()
    varied = daydream.what_if(evidence, keep=rule["keep"], cap=6, name="after")
    own = pl.col("extractor") == daydream.leaderboard(evidence)["judge"][0]
    predicted = varied.findings.filter(own).join(varied.runs.filter(reviewer="after"), on="run_id")

    remaining = [
        (run_id, finding["body"])
        for (run_id,), review in evidence.findings.filter(own).group_by("run_id")
        for finding in filtered(rules, {"findings": review.select("body").to_dicts()})[1]["findings"]
    ]

    assert sorted(remaining) == sorted(predicted.select("variant_of", "body").rows())
    assert 100 < len(remaining) < evidence.findings.filter(own).height == 228


def test_a_review_records_what_its_rules_held_back(cli, tmp_path):
    checkout = make_checkout(tmp_path / "shop")
    advice.save_rules("rules.yaml", cap=1)
    command = printing(REVIEW | {"prompt": "v7"})

    shown = cli(checkout, "--command", command, "--backend", "command", "--rules", "rules.yaml").stdout

    [run] = archived()
    evidence = daydream.load(run)
    assert evidence.findings["title"].to_list() == [DISCOUNT["title"]]
    assert evidence.runs["prompt"][0].startswith("v7+rules-")
    held = read(run / "deep/held-back.json")["items"]
    assert {item["description"]: item["held_back"] for item in held} == {
        "A typo": "cap",
        "Is this wanted?": "cap",
    }
    assert "The rules held back 2 findings." in shown
