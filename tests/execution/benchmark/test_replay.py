"""``daydream replay``, with real git and small programs as the reviewers."""

import json
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import daydream
from tests.support import benchmark as support
from tests.support.benchmark import EVICTION, NEGATIVE, TENANT, benchmark, objective, reporting
from tests.support.clones import Clone, module, with_bugs
from tests.support.pi import pi_environment
from tests.support.provider import Provider, Reply

BOT = r"""file=$(tr -d '\0' < "$DAYDREAM_CHANGED_FILES"); echo "$file" >> "$2"
for line in $1; do printf '{"title": "Look here", "path": "%s", "start_line": %s}\n' "$file" "$line"; done |
  paste -sd, | sed 's/.*/[&]/'
"""
EVERY_LINE = " ".join(map(str, range(1, 21)))


def bot(lines, log="log"):
    """A command that comments on these lines of the changed file, and notes each review in a log."""
    if not Path("bot.sh").exists():
        Path("bot.sh").write_text(BOT)
    return f"sh bot.sh '{lines}' {Path(log).resolve()}"


def reviews(log):
    return len(Path(log).read_text().split())


def replay(source, baseline, candidate, *options, status=0):
    sides = [
        word for pair in (("--baseline", baseline), ("--candidate", candidate)) if pair[1] for word in pair
    ]
    support.daydream("replay", source, *sides, "--yes", "--json", "replay.json", *options, status=status)
    return json.loads(Path("replay.json").read_text()) if status not in (1, 2) else None


def metric(outcome, name):
    [row] = [row for row in outcome["metrics"] if row["metric"] == name]
    return row


def test_a_comment_on_every_line_loses_to_finding_the_bugs(tmp_path, capsys):
    clone = with_bugs(tmp_path / "shop", 7)
    before = clone.state()
    outcome = replay("shop", bot("10"), bot(EVERY_LINE), "--gate", status=3)
    assert clone.state() == before
    assert (outcome["cases"], outcome["verdict"]) == (7, "worse")
    assert "can detect a change in recall" in capsys.readouterr().err
    assert {"precision", "f1"}.isdisjoint(row["metric"] for row in outcome["metrics"])
    # Lines 9 to 11 of 20 point at the bug, so one scattered comment hits it 15% of the time.
    assert metric(outcome, "net_recall")["difference"] == pytest.approx(-0.85)
    assert "(named by its fix)" in Path(outcome["report"]).read_text()

    evidence = daydream.load(outcome["workspace"])
    board = daydream.leaderboard(evidence)
    assert board.select("recall", "precision", "fp", "findings", "rank_low").rows() == [
        (1, None, None, 7, 1),
        (1, None, None, 140, 2),
    ]
    assert dict(daydream.hits(evidence)["result"].value_counts().rows()) == {"hit": 14, None: 133}
    views = [objective(outcome["workspace"], run)["objective"] for run in set(evidence.runs["benchmark_run"])]
    assert sorted((round(view["net_recall"], 2), view["precision"]) for view in views) == [
        (0, None),
        (0.85, None),
    ]

    # The sides swap places, and neither is run again.
    assert replay("shop", bot(EVERY_LINE), bot("10"), "--gate", "--share")["verdict"] == "better"
    assert reviews("log") == 14
    shared = Path(json.loads(Path("replay.json").read_text())["report"]).read_text()
    assert "bot.sh" not in shared
    assert "part1" not in shared
    support.daydream("report", outcome["workspace"])
    assert "has the highest recall net of chance (85%" in capsys.readouterr().out


def test_only_what_is_lacking_or_changed_is_run(tmp_path):
    with_bugs(tmp_path / "shop", 2)
    old, new = bot("1", "old"), bot("10", "new")
    replay("shop", old, new, "--limit", 1)
    replay("shop", old, bot("2", "new"), "--attempts", 2, "--limit", 1)
    assert (reviews("old"), reviews("new")) == (2, 3)
    outcome = replay("shop", old, new, "--again", "candidate")
    assert (reviews("old"), reviews("new")) == (3, 5)
    compared = daydream.load(outcome["workspace"]).runs.drop_nulls("replay")
    assert compared.group_by("replay", "case_id").len()["len"].to_list() == [1] * 4
    Path("bot.sh").write_text(f"{BOT}# edited\n")
    replay("shop", old, old, "--limit", 1)  # the same reviewer on both sides is run for each
    assert reviews("old") == 5


def test_an_interrupted_replay_keeps_its_reviews_and_resumes(tmp_path):
    with_bugs(tmp_path / "shop", 2)
    hold = f"while test -f part1.py -a ! -f {tmp_path}/go; do sleep 0.1; done; "
    sides = [
        "--baseline",
        bot("1", "old"),
        "--candidate",
        hold + bot("10", "new").replace("bot.sh", f"{tmp_path}/bot.sh"),
    ]
    command = [sys.executable, "-m", "daydream", "replay", "shop", *sides, "--yes"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as running:
        next(line for line in running.stderr if line.startswith("[3/4]"))
        running.send_signal(signal.SIGINT)
        assert "the same command resumes" in running.stderr.read()
    assert running.returncode == 130
    Path("go").touch()
    outcome = replay("shop", sides[1], sides[3])
    assert (reviews("old"), reviews("new")) == (2, 2)
    assert daydream.load(outcome["workspace"]).problems.is_empty()


def test_a_bot_that_crashes_gets_a_sentence_and_is_tried_again_once_mended(tmp_path, capsys, monkeypatch):
    with_bugs(tmp_path / "shop", 1)
    crashing = 'test "$MENDED" || { echo "No module named bot" >&2; exit 2; }; echo []'
    replay("shop", "echo []", crashing, status=1)
    said = capsys.readouterr().err.splitlines()[-1]
    assert "The candidate" in said
    assert "No module named bot" in said
    monkeypatch.setenv("MENDED", "yes")
    assert replay("shop", "echo []", crashing)["verdict"] == "too_few"


def test_nothing_is_run_unconfirmed_or_with_a_slip_in_the_options(tmp_path, cli):
    with_bugs(tmp_path / "shop", 1)
    assert (
        "add --yes" in cli("replay", "shop", "--baseline", bot("1"), "--candidate", bot("2"), status=1).stderr
    )
    replay("shop", bot("1"), bot("2"), "--gate", "--margin", "recal=0.1", status=2)
    replay("shop", None, bot("2"), status=2)
    assert not Path("log").exists()


def test_without_fixes_it_shows_the_findings_gained_and_lost_and_writes_outside_the_clone(
    tmp_path, capsys, monkeypatch
):
    clone = Clone(tmp_path / "shop")
    clone.commit("Start", {"README.md": "Shop\n"})
    clone.commit("Add totals", {"a.py": module("total")})
    before = clone.state()
    old, new = (bot(lines).replace("bot.sh", f"{tmp_path}/bot.sh") for lines in ("1 10", "10 17 20"))
    monkeypatch.chdir(clone.folder)
    support.daydream("replay", ".", "--baseline", old, "--candidate", new, "--yes", "--json", "-")
    said = capsys.readouterr()
    outcome = json.loads(said.out)
    assert "No fix was found" in said.err
    assert outcome["verdict"] == "not_measured"
    page = Path(outcome["report"]).read_text()
    assert "raises 2 findings that the baseline does not, and drops 1" in page
    assert clone.state() == before


def test_rules_filter_the_candidate_and_diff_only_both_sides(tmp_path, capsys):
    clone = Clone(tmp_path / "shop")
    clone.commit("Start", {"a.py": module("total").replace("<=", "!=")})
    clone.commit("Loosen", {"a.py": ("!=", "<=")})
    clone.commit("Fix an overrun", {"a.py": ("<=", "<")})
    Path("rules.json").write_text(json.dumps({"schema_version": 1, "keep": "start_line <> 11"}))
    outcome = replay("shop", bot("1 10 11"), None, "--diff-only", "--rules", "rules.json")
    runs = daydream.load(outcome["workspace"]).runs.sort("replay")
    assert runs["finding_count"].to_list() == [2, 1]
    assert "+rules-" in runs["prompt"][1]
    assert "Held back 2 findings of the candidate" in capsys.readouterr().err


def test_an_imported_history_needs_no_curation_and_its_own_reviews_are_the_baseline(github, capsys):
    repository = github.repository("acme/shop")
    repository.commit({"README.md": "Shop\n"})
    pull = repository.open_pull({"shop/cache.py": support.CACHE + "\n" * 20 + "LIMIT = 10\n"}, "Cache orders")
    pull.comment("helper[bot]", "shop/cache.py", 5, f"**{TENANT['title']}**\n\n{TENANT['body']}")
    pull.comment("helper[bot]", "shop/cache.py", 15, "Prefer single quotes in this module.")
    pull.comment("maintainer", "shop/cache.py", 26, "This limit is far too low for our largest customers.")
    fixed = support.CACHE.replace("setdefault(number", "setdefault((tenant, number)")
    pull.push({"shop/cache.py": fixed + "\n" * 20 + "LIMIT = 1000\n"}, "Fix key")
    pull.merge()
    support.daydream(
        "import", "github", "acme/shop", "--bot", "helper", "--from", "2026-01-01", "--out", "history"
    )

    outcome = replay("history", None, reporting([TENANT, EVICTION]))
    page = Path(outcome["report"]).read_text()
    assert (
        "keeps 1 of 2 comments that were acted on, drops 1 of 1 that was ignored, and raises 1 new one"
        in page
    )
    assert "favours the bot that wrote it" in page
    evidence = daydream.load(outcome["workspace"])
    results = daydream.hits(evidence.select(replay="baseline"))["result"]
    assert sorted(results) == ["false", "hit", "missed"]
    benchmark("mine", "ws", "--from-history", "history")
    benchmark("validate", "ws")
    assert (
        daydream.load("ws").runs["reviewer"].to_list()
        == evidence.select(replay="baseline").runs["reviewer"].to_list()
    )
    replay("history", "recorded:nobody", "echo []", status=1)
    assert "no recorded reviewer 'nobody'" in capsys.readouterr().err


def test_a_curated_workspace_keeps_its_precision(workspace):
    outcome = replay(workspace, reporting([TENANT, NEGATIVE]), reporting([TENANT, EVICTION]))
    assert metric(outcome, "precision")["raw_difference"] == 0.5
    assert "net_recall" not in [row["metric"] for row in outcome["metrics"]]


def test_two_profiles_of_the_own_reviewer_take_the_commands_place(tmp_path, monkeypatch):
    with_bugs(tmp_path / "shop", 1)
    Path("keen").mkdir()
    Path("keen/system.md").write_text("Watch for overruns.")

    def script(request):
        overrun = {"title": "The loop overruns", "body": "It uses <=.", "path": "part0.py", "start_line": 10}
        return Reply(
            json.dumps({"findings": [overrun] if "Watch for overruns" in request.text else []}), cost=0.01
        )

    with Provider(script) as provider:
        for name, value in pi_environment(provider).items():
            monkeypatch.setenv(name, value)
        outcome = replay("shop", "bundled", "keen")
    assert metric(outcome, "recall")["raw_difference"] == 1
    assert not any("Fix the overrun" in request.text for request in provider.requests)


def test_the_readmes_quick_start_runs():
    clone = Clone("path/to/clone")
    clone.commit("Start", {"README.md": "Shop\n"})
    clone.commit("Add a basket", {"basket.py": "def add(item, items=[]):\n    return items\n"})
    clone.commit("Fix the shared list", {"basket.py": ("[]", "()")})
    readme = (Path(__file__).parents[3] / "README.md").read_text()
    command = re.search(r"## Quick start.*?```sh\n(.*?)\n```", readme, re.S)[1]
    subprocess.run(["bash", "-c", f"{command} --yes --json replay.json"], check=True)
    assert metric(json.loads(Path("replay.json").read_text()), "recall")["raw_difference"] == 1
