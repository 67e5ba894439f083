"""Importing a real git history, in which the fate of every comment is known, through a loopback GitHub."""

import itertools
import json
import random
import signal
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from filelock import FileLock

import daydream
from daydream.cli.main import main
from tests.support.browser import all_text
from tests.support.github import TOKEN, LoopbackGitHub

BOT = "helper[bot]"


def source(name, count=30):
    return [f"{name}_step_{number} = compute({number})" for number in range(1, count + 1)]


def text(lines, **edits):
    """The lines as a file, with ``_5="new"`` in place of line 5, or None to delete it."""
    edited = (edits.get(f"_{number}", line) for number, line in enumerate(lines, 1))
    return "".join(f"{line}\n" for line in edited if line is not None)


@pytest.fixture
def github(tmp_path, monkeypatch):
    with LoopbackGitHub(tmp_path / "github") as github:
        for name, value in github.environment.items():
            monkeypatch.setenv(name, value)
        github.shop = github.repository("acme/shop")
        github.shop.commit({"README.md": "A shop\n"})
        yield github


def run_import(*options, status=0, bot=BOT):
    assert main(["import", "github", "acme/shop", "--bot", bot, "--out", "history", *options]) == status
    return None if status else daydream.load("history")


def reviewed(shop, comments=1, bot=BOT, fixed=0, merge=True):
    """A pull request with a new file, on whose first lines the bot comments."""
    path, lines = f"src/part{len(shop.pulls) % 3}/file{len(shop.pulls)}.py", source("part")
    pull = shop.open_pull({path: text(lines)})
    review = pull.review(bot, "Overview.")
    for number in range(1, comments + 1):
        pull.comment(
            bot, path, 3 * number, f"Problem {number} needs a look.", review=review, hunk="@@ -0,0 +1 @@"
        )
    if fixed:
        pull.push({path: text(lines, **{f"_{3 * number}": "mended()" for number in range(1, fixed + 1)})})
    if merge:
        pull.merge()
    return pull


def refuse_bulk_queries(github):
    """As a server with an older schema does."""
    refusal = {"errors": [{"message": "Field 'subjectType' doesn't exist on type 'PullRequestReviewThread'"}]}
    github.fail(200, body=refusal, when="pullRequests|ids", times=99)


def test_every_comment_gets_the_outcome_that_its_history_gives_it(github):
    shop, expected = github.shop, {}
    old, new = source("old"), source("new")

    def comment(pull, title, path, line, outcome, evidence, more="", **fields):
        expected[title] = (outcome, evidence)
        return pull.comment(BOT, path, line, f"{title}{more}", **fields)

    shop.commit({"old.py": text(old), "gone.py": text(source("gone"))})

    pull = shop.open_pull(
        {"new.py": text(new), "extra.py": text(source("extra")), "é a.py": text(source("é"))}
    )
    comment(pull, "Fixed line", "new.py", 5, "acted_on", "The lines changed in commit").outdated = True
    comment(
        pull,
        "Neighbour of a fix",
        "new.py",
        6,
        "ignored",
        "did not change before the pull request was merged",
    )
    comment(pull, "Guard added inside the range", "new.py", 10, "acted_on", "changed", start_line=8)
    comment(
        pull,
        "Suggestion taken",
        "new.py",
        12,
        "acted_on",
        "suggestion was applied",
        "\r\n```suggestion\r\nbetter()\r\n```",
    )
    comment(
        pull,
        "Suggestion that only adds",
        "new.py",
        14,
        "acted_on",
        "suggestion was applied",
        f"\n```suggestion\n{new[13]}\nadded()\n```",
    )
    comment(
        pull,
        "Suggestion not taken",
        "new.py",
        16,
        "ignored",
        "did not change",
        "\n```suggestion\nnever()\n```",
    )
    comment(pull, "Turned down", "new.py", 18, "dismissed", "thumbs-down").thumbs_down = ["dev"]
    comment(pull, "The bot seeded a thumb", "new.py", 19, "ignored", "did not change").thumbs_down = [BOT]
    comment(pull, "Resolved untouched", "new.py", 20, "dismissed", "thread was resolved").resolved = True
    comment(pull, "The bot resolved it", "new.py", 21, "ignored", "did not change").resolved = BOT
    comment(pull, "Resolved and fixed", "new.py", 23, "acted_on", "changed").resolved = True
    comment(pull, "Changed and changed back", "new.py", 25, "ignored", "did not change")
    comment(pull, "Moved in its file", "new.py", 2, "ignored", "did not change")
    comment(pull, "File deleted", "extra.py", 3, "acted_on", "changed")
    comment(pull, "About a whole file", "new.py", None, "acted_on", "The file changed")
    comment(pull, "Renamed only", "é a.py", 3, "ignored", "did not change")
    comment(pull, "Renamed and fixed", "é a.py", 9, "acted_on", "changed")
    shifted = {"_1": f"header()\nheader()\n{new[0]}", "_2": None, "_30": f"{new[29]}\n{new[1]}"}
    pull.push({"new.py": text(new, **shifted, _25="detour()"), "é a.py": None, "b.py": text(source("é"))})
    fixes = {
        "_5": "fixed()",
        "_9": f"guard()\n{new[8]}",
        "_12": "better()",
        "_14": f"{new[13]}\nadded()",
        "_23": "ok()",
    }
    fix = pull.push(
        {"new.py": text(new, **shifted, **fixes), "extra.py": None, "b.py": text(source("é"), _9="x()")}
    )
    pull.merge()

    pull = shop.open_pull({"old.py": text(old, _5=None, _10=None, _15="replaced()"), "gone.py": None})
    comment(pull, "Deleted line restored", "old.py", 5, "acted_on", "changed", side="LEFT")
    comment(pull, "Deleted line stays deleted", "old.py", 10, "ignored", "did not change", side="LEFT")
    comment(pull, "Replacement reworked", "old.py", 15, "acted_on", "changed", side="LEFT")
    comment(
        pull, "Deleted file stays deleted", "gone.py", 2, "ignored", "closed without merging", side="LEFT"
    )
    pull.push({"old.py": text(old, _10=None, _15="reworked()")})
    pull.close()

    pull = shop.open_pull({"lost.py": text(new)})
    comment(pull, "Its commit was collected", "lost.py", 4, None, "no longer on GitHub").thumbs_down = ["dev"]
    pull.force_push({"lost.py": text(new, _4="fixed()")})
    pull.merge()
    shop.collect_garbage()

    for how, first in (("rebase", 3), ("merge", 17)):
        base = shop.git("show", "main:old.py").split("\n")
        mine = {f"_{first}": f"mine_{how}()", f"_{first + 8}": f"also_{how}()"}
        pull = shop.open_pull({"old.py": text(base, **mine)})
        comment(pull, f"Own line after a {how}", "old.py", first, "ignored", "did not change")
        comment(
            pull, f"Main changed it, by {how}", "old.py", first + 2, "ignored", "only with the base branch"
        )
        comment(pull, f"Fixed after a {how}", "old.py", first + 8, "acted_on", "changed")
        theirs = {f"_{first + 2}": f"theirs_{how}()", "_1": f"import {how}\n{base[0]}"}
        shop.commit({"old.py": text(base, **theirs)})
        pull.update_from_main(how)
        pull.push({"old.py": text(base, **mine | theirs | {f"_{first + 8}": "mended()"})})
        pull.merge()

    pull = shop.open_pull({"amended.py": text(new)}, author=None)
    comment(pull, "Fixed by amending", "amended.py", 4, "acted_on", "changed").reply(None, "Will do")
    comment(pull, "Survived amending", "amended.py", 8, "ignored", "did not change")
    pull.force_push({"amended.py": text(new, _4="fixed()")})
    pull.merge(into_main=True)

    pull = shop.open_pull({"open.py": text(new)})
    comment(pull, "Still open", "open.py", 4, None, "still open")
    pull.push({"open.py": text(new, _4="fixed()")})

    github.page_size = 7
    evidence = run_import()
    found = {title: rest for title, *rest in evidence.findings["title", "outcome", "outcome_evidence"].rows()}
    assert {title: outcome for title, (outcome, _) in found.items()} == {
        title: outcome for title, (outcome, _) in expected.items()
    }
    assert [title for title, (_, why) in expected.items() if why not in found[title][1]] == []
    assert found["Fixed line"][1] == f"The lines changed in commit {fix[:7]}."
    assert evidence.problems.is_empty()
    assert {request.method for request in github.requests if request.path != "/graphql"} == {"GET"}
    assert not any("mutation" in request.body["query"] for request in github.requests if request.body)

    refuse_bulk_queries(github)
    through_rest = run_import("--refresh")
    assert any(request.path.endswith("/reactions") for request in github.requests)
    assert through_rest.findings.equals(evidence.findings)
    # Only REST still names a commit that was collected.
    assert through_rest.runs.drop("head_sha").equals(evidence.runs.drop("head_sha"))


def test_a_review_is_a_run_and_a_comment_whose_whole_body_is_somebot_review_is_no_finding(github):
    pull = github.shop.open_pull({"a.py": text(source("a", 10)), "b.py": "b\n"}, "Add a", body="Why a.")
    first = pull.head
    pull.say("dev", "@helper review")
    pull.say(BOT, "Review in progress, please wait")
    pull.say(BOT, "<!-- walkthrough -->\nThis adds module a.")
    review = pull.review(BOT, "Two things to look at.")
    body = "![high](high.svg)\n\nThe total overflows. Use a wider type.\n```suggestion\nwide()\n```"
    root = pull.comment(BOT, "a.py", 4, body, start_line=3, review=review)
    pull.comment(BOT, "a.py", 5, "@somebot review", review=review)
    pull.comment(BOT, "a.py", 6, "LGTM!", review=review)
    root.reply("dev", "Are you sure?")
    root.reply(BOT, "Yes, the total can exceed the limit.")
    pull.comment("dev", "a.py", 7, "A person's remark about naming.")
    pull.comment(None, "a.py", 8, "A deleted user's remark.")
    pull.say(BOT, "@dev I have noted that.")
    pull.comment(BOT, "a.py", 9, "Never submitted.", review=pull.review(BOT, "Draft", "PENDING"))
    second = pull.push({"c.py": "c\n"})
    pull.say(BOT, "Didn't find any major issues.")
    pull.merge()

    evidence = run_import(bot="Helper")
    shown = evidence.runs["reviewer", "tenant", "case_id", "title", "format"].unique()
    assert shown.rows() == [(BOT, "acme/shop", "acme/shop#1", "Add a", "github")]
    assert evidence.runs[
        "head_sha", "finding_count", "files_changed", "lines_changed", "overview"
    ].rows() == [
        (first, 1, 2, 11, "Two things to look at.\n\nThis adds module a."),
        (second, 0, 3, 12, "Didn't find any major issues."),
    ]
    assert evidence.runs["started_at"][0] == review.at
    assert evidence.findings["title", "severity", "path", "start_line", "end_line", "suggestion"].rows() == [
        ("The total overflows", "high", "a.py", 3, 4, "wide()")
    ]
    assert evidence.findings["diff_hunk"][0].startswith("@@ -0,0 +1,10 @@\n+a_step_1")
    context = evidence.context.filter(run_id=review.node_id)
    assert context["kind", "path"].rows() == [
        ("description", None),
        ("diff", "a.py"),
        ("diff", "b.py"),
        ("later_diff", "c.py"),
    ]
    assert daydream.assess(evidence).scores.filter(metric="targeting")["value"].count() == 1


def test_a_review_written_as_one_comment_has_unknown_findings_not_none(github):
    pull = github.shop.open_pull({"a.py": "a\n"})
    pull.say("machine-user", "## Review\n\n1. The total overflows.\n2. The file is never closed.")
    assert run_import(bot="machine-user").runs["head_sha", "finding_count"].rows() == [(pull.head, None)]


def test_the_report_credits_a_dated_prompt_change_and_does_not_count_open_pull_requests(github, cli):
    shop = github.shop
    for number in range(24):
        shop.now = datetime(2026, 3, 1, 9, tzinfo=UTC) + timedelta(days=number)
        reviewed(shop, 4, fixed=(0, 1, 2)[number % 3] if number < 12 else (2, 3, 4)[number % 3])
    for _ in range(6):
        reviewed(shop, 9, merge=False)
    Path("changes.csv").write_text("date,prompt,note\n2026-03-13,v2,Only real bugs\n")

    done = cli("import", "github", "acme/shop", "--bot", BOT, "--from", "2026-03-01", "--out", "history")
    assert "150 findings: 48 acted on, 0 dismissed, 48 ignored, 54 not settled." in done.stdout
    assert len(github.requests) == 4  # the repository, one list, and 30 pull requests in two batches

    evidence = daydream.load("history", changes="changes.csv")
    row = daydream.compare(evidence, "prompt", "unknown", "v2", ["acted_on_rate"]).row(0, named=True)
    assert (row["baseline"], row["candidate"], row["verdict"]) == (12 / 48, 36 / 48, "better")

    page = json.loads(cli("report", "history", "--changes", "changes.csv", "--json", "-").stdout)["report"]
    opening = Path(page).with_suffix(".md").read_text()
    assert "Better" in opening and "acted on" in opening and "Only real bugs" in opening
    shown = all_text(page)
    assert "Developers acted on 50% of the findings (48 of 96 settled" in shown
    assert "a sign that a comment was useful, not proof" in shown


def test_two_bots_are_paired_where_they_reviewed_the_same_commit(github):
    for number in range(8):
        lines = source("a")
        pull = github.shop.open_pull({"a.py": text(lines)})
        for bot, first in ((BOT, 1), ("rival[bot]", 11)):
            review = pull.review(bot, "Overview.")
            for line in (first, first + 3):
                pull.comment(bot, "a.py", line, "This overflows.", review=review, hunk="@@")
        pull.push({"a.py": text(lines, _11="x()", _14="y()", **({"_1": "z()"} if number % 2 else {}))})
        pull.merge()
    run_import()
    github.requests.clear()
    evidence = run_import(bot="rival")
    assert len(github.requests) == 2  # another bot needs no comment to be read again
    row = daydream.compare(evidence, "reviewer", BOT, "rival[bot]", ["acted_on_rate"]).row(0, named=True)
    assert (row["design"], row["baseline"], row["candidate"], row["verdict"]) == (
        "paired",
        0.25,
        1.0,
        "better",
    )


def asked_for(github):
    ids = [
        node
        for request in github.requests
        if request.body
        for node in request.body["variables"].get("ids", ())
    ]
    return sorted(number for number, pull in github.shop.pulls.items() if f"pull_{pull.id}" in ids)


def test_a_second_import_asks_only_for_what_is_new(github):
    github.page_size = 3
    waiting = reviewed(github.shop, fixed=1, merge=False)
    settled = [reviewed(github.shop) for _ in range(7)]
    before = run_import()
    assert before.findings["outcome"].to_list() == [None] + ["ignored"] * 7

    github.requests.clear()
    github.git_requests.clear()
    assert run_import().findings.equals(before.findings)
    assert (len(github.requests), github.git_requests) == (2, [])

    waiting.merge()
    reviewed(github.shop)
    settled[0].of_kind("inline")[0].thumbs_down = ["dev"]  # which does not count as an update
    github.requests.clear()
    assert run_import().findings["outcome"].to_list() == ["acted_on"] + ["ignored"] * 8
    assert asked_for(github) == [1, 9]
    assert run_import("--refresh").findings["outcome"][1] == "dismissed"


def test_periods_add_up_and_earlier_reviews_still_settle(github):
    pulls = []
    for month in (1, 2, 3, 4):
        github.shop.now = datetime(2026, month, 10, tzinfo=UTC)
        pulls.append(reviewed(github.shop, merge=month != 2))
    assert run_import("--from", "2026-02-01", "--to", "2026-02-10").runs["case_id"].to_list() == [
        "acme/shop#2"
    ]
    assert asked_for(github) == [2]
    pulls[1].merge()
    evidence = run_import("--from", "2026-04-01")
    assert evidence.runs["case_id"].to_list() == ["acme/shop#2", "acme/shop#4"]
    assert evidence.findings["outcome"].to_list() == ["ignored", "ignored"]
    assert run_import().runs.height == 4


def test_an_interrupted_import_goes_on_where_it_stopped(github):
    for _ in range(21):
        reviewed(github.shop, merge=False)
    github.rate_limit(seconds=3000, when="ids", after=1)
    command = [
        sys.executable,
        "-m",
        "daydream",
        "import",
        "github",
        "acme/shop",
        "--bot",
        BOT,
        "--out",
        "history",
    ]
    restore = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=restore) as child:
        assert any("rate limit is reached; waiting until" in line for line in child.stderr)
        child.send_signal(signal.SIGINT)
        assert "run the same command to go on" in child.stderr.read()
    assert child.returncode == 130
    github.requests.clear()
    assert run_import().runs.height == 21
    assert asked_for(github) == [1]


def test_a_rate_limit_is_waited_out_and_a_heavy_query_is_split(github):
    for _ in range(2):
        reviewed(github.shop)
    github.rate_limit("secondary", when="pullRequests")
    github.fail(
        200,
        body={"errors": [{"message": "Something went wrong. This may be the result of a timeout"}]},
        when="ids",
    )
    assert run_import().runs.height == 2


def test_an_api_at_the_root_of_its_address_and_a_repository_wherever_it_says(tmp_path, monkeypatch, capsys):
    class Plain(LoopbackGitHub):
        def get_repository(self, request, repository):
            return super().get_repository(request, repository) | {"clone_url": str(tmp_path / "elsewhere")}

    with Plain(tmp_path / "github", at_root=True) as github:
        for name, value in github.environment.items():
            monkeypatch.setenv(name, value)
        shop = github.repository("acme/shop")
        shop.commit({"README.md": "A shop\n"})
        reviewed(shop, 2, fixed=1)
        (tmp_path / "elsewhere").symlink_to(tmp_path / "github/acme/shop.git")
        assert run_import().findings["outcome"].to_list() == ["acted_on", "ignored"]
        assert github.git_requests == []
        assert main(["import", "github", "acme/shpo", "--bot", BOT, "--out", "history"]) == 1
        assert "shows no repository acme/shpo" in capsys.readouterr().err


def test_a_server_that_lacks_graphql_or_a_field_is_told_what_is_needed(github, capsys):
    reviewed(github.shop)
    github.fail(404, when="/graphql", times=3)
    run_import(status=1)
    assert "only GitHub's GraphQL API tells which threads are resolved" in capsys.readouterr().err
    refuse_bulk_queries(github)
    github.fail(200, body={"number": 1}, when="GET /repos/acme/shop/pulls/1 ")
    run_import(status=1)
    assert "lacks the field 'created_at'" in capsys.readouterr().err


def test_an_inline_comment_that_belongs_to_no_review_is_a_finding(github):
    pull = github.shop.open_pull({"a.py": text(source("a"))})
    for line in (3, 9):
        note = pull.comment(BOT, "a.py", line, f"Line {line} overflows.")
        pull.notes.remove(note.review)
        note.review = None
    pull.merge()
    assert run_import().runs["head_sha", "finding_count"].rows() == [(pull.head, 2)]


def test_without_commits_the_reviews_are_kept_and_their_outcomes_come_later(github, capsys, monkeypatch):
    reviewed(github.shop, fixed=1)
    with monkeypatch.context() as patch:
        patch.setattr(github, "serve_git", lambda request: github.answer(request._replace(body=None)))
        run_import(status=1)
    assert "check that the token may read its contents" in capsys.readouterr().err
    findings = daydream.load("history").findings
    assert findings["outcome", "outcome_evidence"].rows() == [
        (None, "The repository's commits could not be fetched.")
    ]
    assert run_import().findings["outcome"].to_list() == ["acted_on"]


def test_no_file_holds_the_token_or_a_credential_that_a_comment_quotes(github, tmp_path):
    pull = reviewed(github.shop)
    pull.comment(BOT, "README.md", 1, "This leaks sk-live0123456789abcdef to the log.")
    run_import()
    stored = b"".join(path.read_bytes() for path in (tmp_path / "history").rglob("*") if path.is_file())
    assert b"This leaks" in stored and b"sk-live0123456789abcdef" not in stored
    assert TOKEN.encode() not in stored and b"extraHeader" not in stored


def test_several_repositories_and_a_rename(github):
    blog = github.repository("acme/blog")
    blog.commit({"README.md": "A blog\n"})
    reviewed(github.shop)
    reviewed(blog, bot="rival[bot]")
    github.renamed["acme/news"] = "acme/blog"
    words = ["import", "github", "https://example.com/acme/shop", "acme/news", "acme/blog"]
    words += ["--bot", "helper", "rival"]
    assert main([*words, "--out", "history", "--api-url", github.web_url]) == 0
    assert sorted(daydream.load("history").runs["case_id"]) == ["acme/blog#1", "acme/shop#1"]


def test_gold_put_beside_an_import_is_read_and_kept(github, tmp_path):
    reviewed(github.shop)
    run_import()
    (tmp_path / "history/gold.csv").write_text("tenant,case_id,title\nacme/shop,1,Problem 1 needs a look\n")
    assert run_import().gold["case_id"].to_list() == ["acme/shop#1"]


@pytest.mark.parametrize(
    ("variables", "words", "sentence"),
    [
        ({"GH_TOKEN": "wrong"}, ["acme/shop", "--bot", BOT], "rejected the token; set GH_TOKEN"),
        ({"GH_TOKEN": "", "PATH": ""}, ["acme/shop", "--bot", BOT], "needs a token"),
        ({}, ["acme/shpo", "--bot", BOT], "shows no repository acme/shpo; check the spelling"),
        ({}, ["shop", "--bot", BOT], "write it as OWNER/REPO"),
        (
            {},
            ["acme/shop", "--bot", "helpr"],
            "did you mean helper[bot]? Bots that did comment: helper[bot] (2), ci[bot] (1).",
        ),
        ({}, ["acme/shop", "--bot", "ci"], "ci has commented, but posted no review"),
        (
            {},
            ["acme/shop", "--bot", BOT, "--from", "2026-06-01"],
            "wrote no comments on pull requests in that period",
        ),
    ],
)
def test_bad_input_gets_a_sentence(github, monkeypatch, capsys, tmp_path, variables, words, sentence):
    reviewed(github.shop).say("ci[bot]", "/deploy")
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert main(["import", "github", *words, "--out", "history"]) == 1
    assert sentence in capsys.readouterr().err
    assert not (tmp_path / "history/runs.csv").exists()


def test_the_folder_is_guarded(github, tmp_path, capsys):
    reviewed(github.shop)
    (tmp_path / "history").mkdir()
    (tmp_path / "history/runs.csv").write_text("model\nmine\n")
    run_import(status=1)
    assert "would be lost" in capsys.readouterr().err
    (tmp_path / "history/runs.csv").unlink()
    run_import()
    with FileLock(tmp_path / "history/.import/lock"):
        run_import(status=1)
    assert "Another import is writing" in capsys.readouterr().err

    for path in (tmp_path / "history/.import").rglob("*.json"):
        path.write_bytes(path.read_bytes()[:30])
    assert run_import().findings.height == 1
    next((tmp_path / "history/.import").rglob("listing.json")).write_text('{"version": 3}')
    run_import(status=1)
    assert "from a later Daydream" in capsys.readouterr().err


def test_a_conflict_settled_in_a_rebase_is_not_a_fix_but_a_later_edit_is(github):
    shop, lines = github.shop, source("old")
    shop.commit({"a.py": text(lines)})
    pull = shop.open_pull({"a.py": text(lines, _5="mine(5)", _20="mine(20)")})
    for line in (5, 20):
        pull.comment(BOT, "a.py", line, f"Line {line} overflows.")
    pull.base = shop.commit({"a.py": text(lines, _5="theirs(5)", _20="theirs(20)")})
    pull.force_push({"a.py": text(lines, _5="both(5)", _20="both(20)")})
    pull.push({"a.py": text(lines, _5="both(5)", _20="mended(20)").replace("\n", "\r\n")})
    pull.merge()
    assert run_import().findings["outcome"].to_list() == ["ignored", "acted_on"]


def test_lines_are_followed_through_random_edits(github):
    """Every line is unique, so a range is untouched exactly when the last file still holds its text."""
    seeded, fresh = random.Random(4), (f"line_{number} = compute()" for number in itertools.count())
    lines, expected = list(itertools.islice(fresh, 120)), {}
    pull = github.shop.open_pull({"a.py": text(lines)})
    for _ in range(5):
        review = pull.review(BOT, "Overview.")
        for _ in range(12):
            start = seeded.randrange(len(lines) - 3)
            end = start + seeded.randint(1, 3)
            body = f"Fault {len(expected)}."
            note = pull.comment(BOT, "a.py", end, body, start_line=start + 1, review=review, hunk="@@")
            expected[note.node_id] = text(lines[start:end])
        for _ in range(8):
            start = seeded.randrange(len(lines))
            lines[start : start + seeded.randint(0, 2)] = itertools.islice(fresh, seeded.randint(0, 3))
        pull.push({"a.py": text(lines)})
    pull.merge()
    fates = {key: "ignored" if block in text(lines) else "acted_on" for key, block in expected.items()}
    assert dict(run_import().findings["finding_id", "outcome"].rows()) == fates
    assert set(fates.values()) == {"ignored", "acted_on"}


def test_a_comment_on_a_line_that_only_opens_like_a_notice_is_a_finding(github):
    findings = [
        "When the review failed, the lock is never released.",
        "Rate limit exceeded errors are swallowed here; retry them.",
        "Actions performed here are not logged.",
        "No comments found for this public API; add a docstring.",
    ]
    pull = github.shop.open_pull({"app.py": text(source("app"))})
    for body in [*findings, "No issues found in this file.", "Review in progress…", "LGTM"]:
        pull.comment(BOT, "app.py", 1, body)
    assert sorted(run_import().findings["body"]) == sorted(findings)
