import os
import pty
import subprocess
import sys
import threading
from pathlib import Path

import pytest
import yaml

import daydream
from daydream.evidence.readers.workspace import defects
from daydream.evidence.readers.workspace.store import Workspace
from daydream.support.digests import sha256
from tests.support import benchmark as support
from tests.support.benchmark import NEGATIVE, TENANT, apply_gold, as_gold, benchmark, case_of, contents


@pytest.fixture
def sample(samples, tmp_path):
    folder = support.copy_of(samples / "benchmark-workspace", tmp_path / "sample")
    subprocess.run(["chmod", "-R", "u+w", folder], check=True)
    return folder


def on_terminal(answers, *words, **variables):
    """Run the command with a terminal for its input, type these lines, and return what it showed."""
    ours, theirs = pty.openpty()
    os.write(ours, "".join(f"{answer}\n" for answer in answers).encode() + b"\x04")
    settings = {name: value for name, value in os.environ.items() if name not in ("EDITOR", "VISUAL")}
    command = [sys.executable, "-m", "daydream", "benchmark", "curate", *map(str, words)]
    done = subprocess.run(
        command,
        stdin=theirs,
        env=settings | {"COLUMNS": "160"} | variables,
        capture_output=True,
        text=True,
        timeout=300,
    )
    os.close(ours)
    os.close(theirs)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_originals_workspace_upgrades_and_validates(sample):
    before, gold = contents(sample), case_of(sample, 101)["curation"]["findings"]
    for words in (["status"], ["validate"], ["upgrade", "--dry-run"]):
        benchmark(words[0], sample, *words[1:])
    assert contents(sample) == before
    benchmark("upgrade", sample)
    upgraded, case = contents(sample), case_of(sample, 101)
    assert case["snapshot"]["requested_base_sha"] == case["pull_request"]["base"]["sha"]
    assert all(
        new.items() >= old.items() for old, new in zip(gold, case["curation"]["findings"], strict=True)
    )
    benchmark("upgrade", sample)
    assert contents(sample) == upgraded
    benchmark("validate", sample)


def test_upgrade_repairs_first_version_ids_and_finds_the_merge_base_in_the_mirror(github, tmp_path):
    repository, _ = support.shop(github)
    pull = repository.pulls[1]
    fork, pull.base = pull.base, repository.commit({"later.py": "x\n"})
    support.init("ws")
    benchmark("import-prs", "ws", "--pr", 1, "--pr", 2)
    apply_gold("ws", 1, {"findings": [as_gold(TENANT)]})
    current, legacy = case_of("ws", 1), case_of("ws", 1)
    legacy["schema_version"], legacy["snapshot"]["original_base_sha"] = 1, pull.base
    del legacy["snapshot"]["requested_base_sha"], legacy["snapshot"]["base_resolution"]
    legacy["curation"]["findings"][0]["finding_id"] = sha256(defects.content(TENANT | {"severity": None}))
    first, second = sorted(Path("ws/cases").iterdir())
    first.write_text(yaml.safe_dump(legacy))
    second.write_text("schema_version: 3\n")
    benchmark("upgrade", "ws", status=1)
    assert case_of("ws", 1) == current
    assert current["snapshot"]["original_base_sha"] == fork
    assert second.read_text() == "schema_version: 3\n"


def test_the_originals_gold_file_gives_the_originals_ids_and_provenance(sample):
    theirs = case_of(sample, 101)["curation"]
    apply_gold(sample, 101, {}, "--draft")
    benchmark("validate", sample, status=2)
    for number in (101, 102):
        benchmark("curate", sample, "--case", number, "--apply-gold", sample / f"examples/gold-{number}.yaml")
    ours = case_of(sample, 101)["curation"]
    for gold in ours["findings"]:
        del gold["optional"], gold["promoted_from"], gold["places"], gold["fix_commit"], gold["noise"]
    assert ours.items() >= theirs.items()
    benchmark("validate", sample)


GOOD = "findings:\n  - title: A\n    body: B\n"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (GOOD + "    severty: high\n", "line 4: There is no key 'severty'; did you mean 'severity'?"),
        (
            GOOD + "    severity: hgih\n",
            "line 4: `severity` should be 'high', 'medium' or 'low', not 'hgih'",
        ),
        (GOOD + "    body: C\n", "line 4: the key 'body' is repeated"),
        (GOOD + "  - title: Bad: colon\n", "line 4: mapping values are not allowed"),
        (GOOD + "  - title: No body\n", "line 4: `body` is missing"),
        (
            GOOD + "    location: {path: shop/cash.py, start_line: 1}\n",
            "line 4: There is no file 'shop/cash.py'",
        ),
        (
            GOOD + "    location: {path: shop/cache.py, start_line: 6}\n",
            "line 4: shop/cache.py has only 5 lines",
        ),
        (GOOD + "    source_ids: [github:review:1]\n", "line 4: There is no comment"),
        (GOOD + "  - {title: A, body: B}\n", "line 4: The gold has this very finding already"),
        (GOOD + "clean: true\n", "line 4: a clean case has no findings"),
        (GOOD + "case_exclusion: {reason: other}\n", "line 4: the reason `other` needs a `note`"),
        ("findings: []\n", "cannot be ready without gold"),
        (GOOD + "\tseverity: low\n", "indent with spaces, not tabs"),
        ("", "is empty"),
        ("a: " + "[" * 100_000, "gold.yaml, line 1: "),
    ],
    ids=range(15),
)
def test_a_typo_in_gold_names_its_line_and_changes_nothing(workspace, text, expected, capsys):
    Path("gold.yaml").write_text(text)
    before = contents(workspace)
    benchmark("curate", workspace, "--case", 1, "--apply-gold", "gold.yaml", status=1)
    assert expected in capsys.readouterr().err
    assert contents(workspace) == before


def test_gold_is_taken_as_typed(workspace):
    Path("gold.yaml").write_text(
        "findings:\r\n- title: 404\r\n  body: no\r\n  severity: P1\r\n  optional: yes\r\n", "utf-16"
    )
    benchmark("curate", workspace, "--case", 1, "--apply-gold", "gold.yaml")
    [gold] = Workspace.open(workspace).cases()[0].curation.findings
    assert (gold.title, gold.body, gold.severity, gold.optional) == ("404", "no", "high", True)


def test_text_that_yaml_cuts_at_a_hash_gets_a_warning(workspace, capsys):
    Path("gold.yaml").write_text(
        "findings:\n- title: 'Undoes #11'  # quoted\n  body: The bug of #12 is back\n"
        "- title: Slow in C#  # a remark\n  body: |\n    See #13.\n"
    )
    benchmark("curate", workspace, "--case", 1, "--apply-gold", "gold.yaml")
    assert [line for line in capsys.readouterr().err.splitlines() if line.startswith("Warning")] == [
        "Warning: gold.yaml, line 3: from '#12' on it is a comment; to keep it, quote the text."
    ]


def test_the_screen_asks_again_for_an_unknown_severity_or_line_0_and_takes_yes_for_y(workspace):
    first = ["n", "Slow", "It loops.", "severe", "HIGH", "shop/total.py:0", "Yes"]
    on_terminal([*first, "e", "", "", "", "shop/total.py:2", "", "q"], workspace, "--case", 2)
    [gold] = case_of(workspace, 2)["curation"]["findings"]
    assert (gold["severity"], gold["location"]["start_line"], gold["optional"]) == ("high", 2, True)


@pytest.mark.parametrize(
    ("pattern", "damage"),
    [
        ("snapshots/*1-*", lambda path: path.write_bytes(path.read_bytes() + b"\n")),
        ("imports/*1.json", Path.unlink),
        ("cases/*1-*", Path.unlink),
        ("cases/*1-*", lambda path: path.with_name("stray.yaml").write_text("a: 1")),
        ("cases/*1-*", lambda path: path.write_text(path.read_text() + "case_id: again\n")),
        ("cases/*1-*", lambda path: path.write_text(path.read_text().replace("Memory grows", "It grows"))),
        (
            "cases/*2-*",
            lambda path: path.write_text(
                path.read_text().replace("clean_attested: true", "clean_attested: false")
            ),
        ),
        ("benchmark.yaml", lambda path: path.write_text(path.read_text().replace("imports/", "../"))),
        (
            "benchmark.yaml",
            lambda path: path.write_text(path.read_text().replace("schema_version: 1", "schema_version: 99")),
        ),
    ],
)
def test_damage_makes_the_workspace_corrupt(workspace, pattern, damage):
    damage(next(workspace.glob(pattern)))
    benchmark("validate", workspace, status=1)
    benchmark("status", workspace, status=1)


def test_two_writers_take_turns_and_neither_loses_its_edit(workspace):
    store = Workspace.open(workspace)
    case_id = store.find_case("1")

    def write(name):
        for number in range(5):
            with store.editing(case_id) as case:
                case.curation.seen_findings.append(f"{name}{number}")

    writers = [threading.Thread(target=write, args=(name,)) for name in "ab"]
    for action in (threading.Thread.start, threading.Thread.join):
        list(map(action, writers))
    assert len(store.case(case_id).curation.seen_findings) == 10
    with store.running():
        benchmark("clean", workspace, "--derived", status=1)


def test_the_screen_shows_fixed_comments_first_beside_their_code_and_resumes(github, cli):
    repository, _ = support.shop(github)
    repository.pulls[1].of_kind("inline")[0].reply("dev", "\x1b[2J[bold]Soon.")
    support.init("ws")
    benchmark("import-prs", "ws", "--since", "2026-01-01", "--pr", 2)
    assert "needs a terminal" in cli("benchmark", "curate", "ws", status=1).stderr

    shown = on_terminal(["z", "a", "q"], "ws")
    assert shown.index(TENANT["title"]) < shown.index("does this ever get emptied?")
    assert any(TENANT["title"] in line and "ORDERS = {}" in line for line in shown.splitlines())
    assert "dev replied: [2J[bold]Soon." in shown
    [gold] = case_of("ws", 1)["curation"]["findings"]
    assert (gold["severity"], gold["provenance"]["kind"]) == (None, "historical")
    assert "'z' is not a choice here" in shown

    reword = [
        "e",
        "The cache is never emptied",
        "",
        "m",
        "shop/cache.py:99",
        "n",
        "e",
        "",
        "",
        "",
        "shop/cache.py:1-2",
        "n",
    ]
    add = ["n", "No docstring", "Say what it loads.", "", "", "y"]
    shown = on_terminal([*reword, "x", "4", "s", *add, "v", "r", "c"], "ws")
    assert "Comment 1 of 3" in shown
    assert "has only 5 lines" in shown
    assert "+ORDERS = {}" in shown
    curation = case_of("ws", 1)["curation"]
    assert [
        (gold["title"], gold["provenance"]["kind"], gold["optional"]) for gold in curation["findings"]
    ] == [
        (TENANT["title"], "historical", False),
        ("The cache is never emptied", "edited", False),
        ("No docstring", "authored", True),
    ]
    assert [item["reason"] for item in curation["exclusions"]] == ["duplicate"]
    benchmark("validate", "ws")

    on_terminal(
        ["s", "e", "3", "d", "1", "q"], "ws", "--case", 1, EDITOR="sed -i s/No.docstring/Undocumented/"
    )
    curation = case_of("ws", 1)["curation"]
    assert [gold["title"] for gold in curation["findings"]] == ["The cache is never emptied", "Undocumented"]
    assert curation["state"] == "draft"


def test_a_real_bug_that_gold_lacks_is_promoted_and_past_runs_are_rescored_without_a_reviewer(
    workspace, judge, cli
):
    command = "echo ran >> " + str(Path("ran.log").resolve()) + "; " + support.reporting([TENANT, NEGATIVE])
    benchmark("run", workspace, "--local", "--yes", "--label", "mine", "--command", command)
    assert support.counts(support.objective(workspace)) == (1, 1, 1)
    listed = yaml.safe_load(cli("benchmark", "curate", workspace, "--unmatched").stdout)
    assert [entry["title"] for entry in listed] == ["Prefer single quotes in this module", NEGATIVE["title"]]

    on_terminal(["x", "a"], workspace, "--unmatched")
    assert case_of(workspace, 1)["curation"]["state"] == "ready"
    assert "# 0 findings" in cli("benchmark", "curate", workspace, "--unmatched").stdout

    asked = len(judge.requests)
    evidence = daydream.match(daydream.load(workspace).select(label="mine"), judge="model", output_dir="out")
    assert daydream.leaderboard(evidence, judge="model").select("tp", "fp", "fn").rows() == [(2, 0, 1)]
    assert len(judge.requests) - asked == 2  # each finding against the new entry alone
    assert Path("ran.log").read_text() == "ran\n" * 2
    assert "came from mine's own" in evidence.runs["limitation"][0]
