"""The command backend, and how the change and its case are found."""

import json
from pathlib import Path

import pytest

import daydream
from tests.support.reviews import DISCOUNT, archived, commit, git, printing, read

RUFF = "ruff check --no-cache --isolated --select F --output-format sarif"


@pytest.mark.parametrize("ruff", [f"{RUFF} .", f'xargs -0 {RUFF} --exit-zero -- <"$DAYDREAM_CHANGED_FILES"'])
def test_ruff_is_a_reviewer_with_no_key(checkout, cli, ruff):
    commit(checkout, {"shop/tax é.py": "import os\n\nrate = undefined\n"})

    cli(checkout, "--backend", "command", "--command", ruff, "--pr", 3, "--findings-out", "findings.json")

    evidence = daydream.load(archived()[0])
    assert evidence.runs.select("reviewer", "status", "cost_usd", "input_tokens").rows() == [
        ("ruff", "complete", None, None)
    ]
    artifact = read(Path("findings.json"))
    assert (artifact["repo"], artifact["pr_number"]) == ("acme/shop", 3)
    assert artifact["head_sha"] == git(checkout, "rev-parse", "HEAD")
    assert [(entry["path"], entry["line"], entry["title"][:4]) for entry in artifact["findings"]] == [
        ("shop/tax é.py", 1, "F401"),
        ("shop/tax é.py", 3, "F821"),
    ]
    assert read(archived()[0] / "findings.json") == artifact
    assert read(archived()[0] / "manifest.json")["metrics"]["coverage_ratio"] is None


def test_a_command_is_told_the_change_and_may_report_itself(checkout, command, monkeypatch, tmp_path):
    monkeypatch.setenv("DAYDREAM_JUDGE_API_KEY", "for-the-judge")
    usage = {"input_tokens": 900, "cached_tokens": 100, "output_tokens": 30, "cost_usd": 0.25}
    facts = {"reviewer": "house-bot", "release": "2.1", "prompt": "v7", "model": "acme/large"}
    seen = tmp_path / "seen"
    telling = 'echo "$PWD $DAYDREAM_CHECKOUT $DAYDREAM_BASE $DAYDREAM_HEAD $DAYDREAM_JUDGE_API_KEY"'
    showing = f'({telling}; cat "$DAYDREAM_PR_TEXT" "$DAYDREAM_DIFF") >{seen}'

    command(checkout, "--command", f"{showing}; {printing(facts | {'usage': usage, 'findings': [DISCOUNT]})}")

    told, text = seen.read_text().split("\n", 1)
    assert told.split() == [str(checkout), str(checkout), *git(checkout, "rev-parse", "main", "HEAD").split()]
    assert text == f"Add discounts{git(checkout, 'diff', 'main')}\n"
    assert daydream.load(archived()[0]).runs.select(*facts, *usage).to_dicts() == [facts | usage]


@pytest.mark.parametrize(
    ("program", "cause"),
    [
        ("true", "it is empty"),
        ("echo Looks good", "it is not JSON"),
        ("no-such-reviewer", "status 127"),
        ("tools/reviewer", "by its full path"),
        ("echo out of credit >&2; exit 1", "out of credit"),
        (printing({"findings": []}) + "; exit 1", "status 1"),
        (printing({"findings": [DISCOUNT]}) + "; exit 2", "status 2"),
        (printing({"findings": [], "error": "no quota"}), "no quota"),
        (printing({"findings": [{"title": "A", "path": "a", "line": "six"}]}), 'in finding 1, "line"'),
        (printing({"issues": []}), 'no "findings" list'),
        ("yes", "more than 64 MB"),
    ],
)
def test_an_unusable_answer_is_a_failed_run(checkout, command, program, cause):
    assert cause in command(checkout, "--command", program, "--no-eval", status=1).err
    assert read(archived()[0] / "manifest.json")["review_status"] == "failed"


def test_a_hung_command_is_ended(checkout, command):
    assert (
        "within 1 seconds"
        in command(checkout, "--command=sleep 600", "--timeout=1", "--no-eval", status=1).err
    )


def test_anchors_are_checked_against_the_diff(checkout, command):
    lines = [f"line {number}\n" for number in range(1, 41)]
    commit(checkout, {"long.txt": "".join(lines)})
    git(checkout, "branch", "-f", "main")
    commit(checkout, {"long.txt": "".join(["first\n", *lines[1:]])})  # The hunk shows lines 1 to 4.
    places = [
        ("long.txt", 2),
        ("long.txt", 7),
        ("long.txt", 8),
        ("long.txt", 99),
        ("README.md", 1),
        ("no.py", 1),
    ]
    findings = [{"title": f"{n}", "path": path, "line": line} for n, (path, line) in enumerate(places)]

    printed = command(
        checkout,
        "--command",
        printing([*findings, {"title": "6"}]),
        "--pr=1",
        "--findings-out=f.json",
        "--no-archive",
    )

    entries = sorted(read(Path("f.json"))["findings"], key=lambda entry: entry["title"])
    assert [(entry["placement"], entry["line"]) for entry in entries] == [
        ("inline", 2),
        ("inline", 4),
        *[("file", None)] * 2,
        *[("body", None)] * 3,
    ]
    for note in (
        "outside the change",
        "past the end of the file",
        "does not touch this file",
        "no such file",
    ):
        assert note in printed.out


def test_the_diff_is_of_tracked_files_since_the_merge_base_under_any_configuration(checkout, command):
    git(checkout, "switch", "-q", "main")
    commit(checkout, {"later.py": "on_main = True\n"})
    git(checkout, "switch", "-q", "feature")
    (checkout / "README.md").write_text("Edited, not committed.\n")
    (checkout / "untracked.py").write_text("")
    for setting in ("diff.noprefix true", "color.ui always", "diff.external false", "diff.relative true"):
        git(checkout, "config", *setting.split())

    for target in (checkout, checkout / "shop"):
        command(target, "--command", printing([]), "--no-eval")

    changed = [read(run / "manifest.json")["code_context"]["changed_files"] for run in archived()]
    assert changed == [["README.md", "shop/cart.py"], ["shop/cart.py"]]


def test_what_cannot_be_reviewed_ends_clearly_and_records_nothing(checkout, command, tmp_path):
    (tmp_path / "plain").mkdir()
    git(tmp_path, "init", "-q", "unborn")
    git(checkout, "remote", "remove", "origin")
    cases = {
        "is not in a git repository": ["plain"],
        "is not a folder": ["./absent"],
        "has no commit yet": ["unborn"],
        "nothing to review": [checkout, "--base", "feature"],
        "no branch or commit '--all'": [checkout, "--base=--all"],
        "another --branch": [checkout, "--branch", "absent"],
        "give --repo OWNER/NAME and --pr N": [checkout, "--findings-out", "f.json"],
        "not a folder of prompt files": [checkout, "--profile", "plain"],
        "already has content": ["--copy-profile", checkout],
    }
    for cause, words in cases.items():
        assert cause in command(*words, "--command", printing([]), status=1).err
    assert archived() == [] and not (checkout / ".daydream").exists()


def test_a_link_in_place_of_the_state_folder_is_refused(checkout, command, tmp_path):
    (tmp_path / "elsewhere/deep").mkdir(parents=True)
    (checkout / ".daydream").symlink_to(tmp_path / "elsewhere")
    assert "symbolic link" in command(checkout, "--command", printing([]), status=1).err
    assert [path.name for path in (tmp_path / "elsewhere").iterdir()] == ["deep"]


def test_the_case_comes_from_the_ci_job(checkout, command, monkeypatch, tmp_path):
    head = git(checkout, "rev-parse", "HEAD")
    git(checkout, "update-ref", "refs/remotes/origin/trunk", "main")
    git(checkout, "switch", "-q", "--detach", "main")
    git(checkout, "merge", "-q", "--no-ff", "-m", "Trial merge", "feature")
    event = {"pull_request": {"number": 12, "title": "Discounts", "body": None, "head": {"sha": head}}}
    (tmp_path / "event.json").write_text(json.dumps(event))
    job = {"REPOSITORY": "acme/store", "EVENT_PATH": str(tmp_path / "event.json"), "BASE_REF": "trunk"}
    for name, value in job.items():
        monkeypatch.setenv(f"GITHUB_{name}", value)

    assert (
        "trial merge"
        in command(checkout, "--command", printing([]), "--findings-out=f.json", "--no-eval").err
    )

    runs = daydream.load(archived()[0]).runs
    assert runs.select("case_id", "head_sha", "title", "finding_count").rows() == [
        ("acme/store#12", head, "Discounts", 0)
    ]
    assert read(Path("f.json"))["head_sha"] == head


def test_the_pull_request_comes_from_the_ref_that_a_branch_follows(checkout, command):
    git(checkout, "config", "branch.feature.merge", "refs/pull/41/head")
    git(checkout, "remote", "set-url", "origin", "git@git.example.com:acme/shop.git")
    command(checkout, "--command", printing([]), "--no-eval")
    assert read(archived()[0] / "manifest.json")["pr"] == {"number": 41, "repo": "acme/shop"}
