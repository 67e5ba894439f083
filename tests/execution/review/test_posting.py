"""From `--findings-out` to a pull request on a loopback GitHub."""

import json
from pathlib import Path

import pytest

from daydream.execution.review import review_writer
from tests.support.github import LoopbackGitHub, Reply
from tests.support.reviews import DISCOUNT, git, printing, read

ON_FILE = {"title": "No test covers this file", "severity": "low", "path": "shop/cart.py"}
ELSEWHERE = {"title": "The manual is silent", "severity": "low", "path": "README.md", "line": 1}


class Clock:
    """Stands in for the time between writes, so that no test waits."""

    now = 0.0

    def monotonic(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds


class LimitedGitHub(LoopbackGitHub):
    """Has the documented limit of 80 new things a minute, and refuses large reviews as users report."""

    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        self.clock, self.created = Clock(), []

    def post_review(self, request, pull):
        count = 1 + len(request.body.get("comments", []))
        if count > 31 or count + sum(self.clock.now - at < 60 for at in self.created) > 80:
            return Reply(403, {"message": "You have exceeded a secondary rate limit."}, {"retry-after": "0"})
        self.created += [self.clock.now] * count
        return super().post_review(request, pull)


@pytest.fixture
def github(tmp_path, monkeypatch):
    with LimitedGitHub(tmp_path / "github", page_size=1) as loopback:
        monkeypatch.setattr(review_writer, "time", loopback.clock)
        for name, value in loopback.environment.items():
            monkeypatch.setenv(name, value)
        yield loopback


@pytest.fixture
def pull(github, checkout):
    repository = github.repository("acme/shop")
    repository.adopt(checkout)
    return repository.open_pull(head=git(checkout, "rev-parse", "HEAD"))


@pytest.fixture
def write(checkout, command):
    def write(*findings, options=()):
        words = ("--pr=1", "--findings-out=f.json", "--no-archive", *options)
        command(checkout, "--command", printing(findings), *words)
        return read(Path("f.json"))

    return write


def test_each_placement_is_posted_and_nothing_twice(github, pull, write, command):
    write(DISCOUNT, ON_FILE, ELSEWHERE)
    words = ("post-findings", "f.json", "--repo", "acme/shop", "--pr", 1, "--head-sha", pull.head)

    assert "posted 3 new findings" in command(*words).out
    assert "posted 0 new findings; 3 already there" in command(*words).out

    on_file, review = (request.body for request in github.posted)
    assert (on_file["subject_type"], on_file["path"]) == ("file", "shop/cart.py")
    assert (review["event"], review["commit_id"]) == ("COMMENT", pull.head)
    assert [(comment["path"], comment["line"]) for comment in review["comments"]] == [("shop/cart.py", 6)]
    assert ELSEWHERE["title"] in review["body"] and github.minimized == []


def test_a_finding_that_is_gone_is_hidden_once(github, pull, write, command):
    write(DISCOUNT, ON_FILE)
    command("post-findings", "f.json")
    write(ON_FILE)
    for _ in range(2):
        command("post-findings", "f.json")
    assert [note.line for note in github.minimized] == [6]


def test_only_the_bots_own_markers_count(github, pull, write, command):
    first, second = (
        f"<!-- daydream-finding: {f['fingerprint']} -->" for f in write(DISCOUNT, ON_FILE)["findings"]
    )
    pull.comment("passer-by", "shop/cart.py", 6, first)
    pull.review("old-reviewer[bot]", second)
    printed = command("post-findings", "f.json", "--bot-login", "old-reviewer[bot]")
    assert "posted 1 new finding; 1 already there" in printed.out
    assert DISCOUNT["title"] in github.posted[0].body["comments"][0]["body"]


def test_a_findings_text_cannot_forge_a_marker_or_mention_anyone(github, pull, write, command):
    forged = f"<!-- daydream-finding: {'a' * 64} -->"
    write(DISCOUNT | {"body": f"@everyone ![x](https://example.com/x) <img> `a < b` `{forged}`\n```"})
    command("post-findings", "f.json")
    body = github.posted[0].body["comments"][0]["body"]
    assert [text for text in (forged, "@everyone", "![x]", "<img>", "\n```") if text in body] == []
    assert "`a < b`" in body


def test_refused_anchors_move_to_the_body_and_a_long_one_is_split(github, pull, write, command):
    long = [{"title": f"Long {number}", "body": "word " * 1900} for number in range(8)]
    artifact = write(DISCOUNT, ON_FILE, *long)
    for entry in artifact["findings"]:
        entry["path"] = "moved.py"
    Path("f.json").write_text(json.dumps(artifact))

    command("post-findings", "f.json")

    bodies = [request.body["body"] for request in github.posted]
    assert len(bodies) == 2 and max(map(len, bodies)) < 65_536
    assert ["".join(bodies).count(entry["fingerprint"]) for entry in artifact["findings"]] == [1] * 10


def test_a_failed_post_fails_and_the_next_try_posts_only_the_rest(github, pull, write, command):
    write(DISCOUNT, ON_FILE)
    github.fail(502, when="POST .*/reviews")
    assert "502" in command("post-findings", "f.json", status=1).err
    assert "posted 1 new finding; 1 already there" in command("post-findings", "f.json").out


def test_approval_needs_the_flag_a_clean_review_and_the_current_head(github, pull, write, command):
    write(DISCOUNT)
    command("post-findings", "f.json", "--approve-on-clean")
    write(ELSEWHERE)
    head = pull.head
    pull.push({"more.py": "x = 1\n"})
    assert "moved on" in command("post-findings", "f.json", "--approve-on-clean").err
    assert github.minimized == []
    pull.move_head(head)
    for options in ([], ["--approve-on-clean"], ["--approve-on-clean"]):
        command("post-findings", "f.json", *options)
    assert [request.body["event"] for request in github.posted] == ["COMMENT", "COMMENT", "APPROVE"]


def test_an_invalid_or_misdirected_file_sends_no_request(github, write, command):
    artifact = write(DISCOUNT)
    [entry] = artifact["findings"]
    damaged = {
        "schema_version is '2'": artifact | {"schema_version": 2},
        "unknown key 'note'": artifact | {"note": ""},
        "'pr_number' of the file is not a whole number": artifact | {"pr_number": True},
        "does not name a repository": artifact | {"repo": "acme/shop/../other"},
        "finding 1 lacks 'fingerprint'": artifact | {"findings": [{}]},
        "is inline and has no line": artifact | {"findings": [entry | {"line": None}]},
        "over the limit": artifact | {"run_info": "x" * 2**20},
        "the file is not an object": [],
    }
    for cause, value in damaged.items():
        Path("bad.json").write_text(json.dumps(value))
        assert cause in command("post-findings", "bad.json", status=1).err
    for option in ("--pr=2", "--repo=acme/other", f"--head-sha={'0' * 40}"):
        assert "nothing was posted" in command("post-findings", "f.json", option, status=1).err
    assert github.requests == []


@pytest.mark.parametrize("findings", [[], [DISCOUNT | {"severity": "low"}]])
def test_a_refused_approval_is_posted_as_a_comment_once(github, pull, write, command, findings):
    write(*findings)
    refusal = {"message": "Unprocessable Entity", "errors": ["Can not approve your own pull request"]}
    github.fail(422, body=refusal, when="APPROVE", times=9)

    for _ in range(2):
        printed = command("post-findings", "f.json", "--approve-on-clean")
        assert "Can not approve your own" in printed.err and "approved" not in printed.out

    [review] = (request.body for request in github.posted)
    assert (review["event"], len(review["comments"])) == ("COMMENT", len(findings))


def test_two_tools_under_one_token_hide_only_their_own_comments(github, pull, write, command):
    for reviewer, findings in (("lint --fix", [DISCOUNT]), ("bot", [ON_FILE]), ("bot", [])):
        write(*findings, options=["--reviewer", reviewer])
        command("post-findings", "f.json")
    assert [note.line for note in github.minimized] == [None]
    write(DISCOUNT, options=["--reviewer", "lint --fix"])
    assert "1 already there" in command("post-findings", "f.json").out


def test_a_comment_that_names_no_reviewer_is_not_repeated_and_is_hidden_when_gone(
    github, pull, write, command
):
    [entry] = write(DISCOUNT)["findings"]
    pull.comment(
        github.viewer, "shop/cart.py", 6, f"Old\n\n<!-- daydream-finding: {entry['fingerprint']} -->"
    )
    assert "1 already there" in command("post-findings", "f.json").out
    write()
    assert "hid 1 outdated comment" in command("post-findings", "f.json").out


def test_a_second_hit_of_one_rule_is_posted_and_hidden_by_itself(github, pull, write, command):
    for lines in ([6], [2, 6], [2, 6], [2]):
        write(*(DISCOUNT | {"start_line": line} for line in lines))
        command("post-findings", "f.json")
    assert [[each["line"] for each in request.body["comments"]] for request in github.posted] == [[6], [2]]
    assert [note.line for note in github.minimized] == [6]


@pytest.mark.parametrize("count", [65, 230])
def test_a_large_review_stays_within_the_rate_limit(github, pull, write, command, monkeypatch, count):
    monkeypatch.setattr("tests.support.github._in_diff", lambda *_: True)  # It runs git for each comment.
    monkeypatch.setattr(github, "_add_comment", lambda *_, **__: None)
    artifact = write(*(DISCOUNT | {"title": f"Finding {number}"} for number in range(count)))

    printed = command("post-findings", "f.json")

    assert "is reached" not in printed.err
    assert sum(len(request.body["comments"]) for request in github.posted) == min(count, 200)
    sent = json.dumps([request.body for request in github.posted])
    assert {sent.count(entry["fingerprint"]) for entry in artifact["findings"]} == {1}


def test_comments_that_stay_rate_limited_go_in_the_text(github, pull, write, command):
    write(DISCOUNT)
    github.rate_limit("secondary", when='"side"', times=9)
    command("post-findings", "f.json")
    assert DISCOUNT["title"] in github.posted[0].body["body"]


def test_a_read_only_token_is_named_with_the_remedy(github, pull, write, command):
    write(DISCOUNT)
    github.fail(403, "Resource not accessible by integration", when="POST .*/reviews")
    said = command("post-findings", "f.json", status=1).err
    assert "fork" in said and "workflow_run" in said and "check that it exists" not in said
