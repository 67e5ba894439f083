"""Which comments become runs and findings. They are model-written, in the layouts that review bots use."""

import hashlib
import json
from pathlib import Path

import daydream
from daydream.execution.github.client import GitHub
from tests.support import benchmark
from tests.support import bot_comments as written
from tests.support.importing import BOT, cart, imported

RABBIT = "coderabbitai[bot]"


def test_folded_findings_have_a_place_and_an_outcome_and_a_wrong_count_is_a_problem(github, capsys):
    pull = github.shop.open_pull(cart())
    review = pull.review(RABBIT, written.CODERABBIT_REVIEW)
    pull.comment(RABBIT, "cart.py", 30, written.CODERABBIT_INLINE, review=review)
    pull.push(cart(_13="mended()"))
    pull.review(RABBIT, "<details>\n<summary>🧹 Nitpick comments (2)</summary>\n\nA new layout\n</details>")
    pull.merge()
    evidence = imported(github, bots=[RABBIT])
    assert evidence.findings["placement", "path", "start_line", "outcome"].rows() == [
        ("inline", "cart.py", 30, "ignored"),
        ("folded", "cart.py", 12, "acted_on"),
        ("folded", "cart.py", 20, "ignored"),
        ("folded", "cart.py", 22, "ignored"),
    ]
    assert evidence.runs["finding_count"].to_list() == [4, None]
    [message] = evidence.problems["message"]
    assert "acme/shop#1 states 2 nitpick comments, but 0 were found" in message
    assert "lists 1 problem" in capsys.readouterr().out


def test_a_notice_is_no_run(github, capsys):
    for notice in written.NOTICES:
        pull = github.shop.open_pull(cart())
        pull.say(BOT, notice)
        pull.review(BOT, notice)
    imported(github, status=1)
    assert "has commented, but posted no review" in capsys.readouterr().err


def test_a_summary_that_was_edited_in_place_belongs_to_the_commit_that_it_names(github):
    pull = github.shop.open_pull(cart())
    summary = pull.say("greptile-apps[bot]", "<h3>Greptile Summary</h3>")
    second = pull.push(cart(_4="mended()"))
    summary.edit(
        f"<h3>Greptile Summary</h3>\n\nIt is sound.\n\n<sub>Last reviewed commit: {second[:7]}</sub>"
    )
    pull.push(cart(_4="mended()", _5="more()"))
    runs = imported(github, bots=["greptile-apps"]).runs
    assert runs["head_sha", "started_at", "finding_count"].rows() == [(second, summary.edited_at, 0)]


def test_a_repeated_comment_is_one_finding_and_the_same_words_elsewhere_are_another(github):
    pull = github.shop.open_pull(cart())
    for line in (3, 3, 3, 20):
        pull.comment(BOT, "cart.py", line, "The total ignores shipping.")
    pull.push(cart(_1=None))
    pull.comment(BOT, "cart.py", 2, "The total ignores shipping.").thumbs_up = ["dev"]
    pull.push(cart(_1=None, _3="mended()"))
    pull.merge()
    evidence = imported(github)
    assert evidence.findings["start_line", "times_posted", "outcome"].rows() == [
        (3, 4, "acted_on"),
        (20, 1, "ignored"),
    ]
    assert evidence.runs["finding_count", "repeated_findings"].rows() == [(2, 0), (0, 1)]


def test_a_list_of_all_findings_adds_only_those_that_are_not_inline(github):
    pull, qodo = github.shop.open_pull(cart()), "qodo-code-review[bot]"
    pull.say(qodo, written.QODO_REVIEW.replace(written.SHA, pull.head))
    pull.comment(qodo, "cart.py", 8, written.QODO_INLINE)
    evidence = imported(github, bots=[qodo])
    assert evidence.findings["placement", "times_posted", "severity"].rows() == [
        ("inline", 1, "high"),
        ("folded", 1, "medium"),
    ]
    assert evidence.runs.height == 1 and evidence.problems.is_empty()


def test_a_bot_under_a_persons_account_is_known_by_its_layout_and_a_file_by_its_hash(github):
    pull = github.shop.open_pull(cart())
    pull.say("ci-user", written.PR_AGENT_GUIDE.replace("f" * 64, hashlib.sha256(b"cart.py").hexdigest()))
    pull.push(cart(_9="mended()"))
    pull.merge()
    findings = imported(github, bots=["ci-user"]).findings
    assert findings["path", "outcome"].rows() == [("cart.py", "acted_on"), (None, None)]


def test_copilots_two_logins_are_one_reviewer_and_a_thumb_is_a_clean_review_by_codex(github):
    pull = github.shop.open_pull(cart())
    review = pull.review("copilot-pull-request-reviewer[bot]", written.COPILOT_REVIEW)
    pull.comment("Copilot", "cart.py", 3, "The total overflows.", review=review)
    pull.thumb_up("chatgpt-codex-connector[bot]")
    evidence = imported(github, bots=["Copilot", "chatgpt-codex-connector"])
    assert evidence.runs["reviewer", "finding_count"].rows() == [
        ("copilot-pull-request-reviewer[bot]", 3),
        ("chatgpt-codex-connector[bot]", 0),
    ]
    assert evidence.findings["confidence"].to_list() == [None, "low", "low"]
    assert evidence.people_comments.is_empty()


def test_free_text_is_split_on_request_and_its_findings_get_outcomes(github):
    pull = github.shop.open_pull(cart())
    pull.say(BOT, "## Issues\n\n1. `cart.py:3` - The total overflows.\n2. `cart.py:9` - The file stays open.")
    pull.push(cart(_3="mended()"))
    pull.merge()
    assert imported(github).runs["finding_count"].to_list() == [None]
    imported(github, "--extract")
    findings = imported(github).findings
    assert findings["extractor", "outcome"].rows() == [("offline", "acted_on"), ("offline", "ignored")]


def test_a_comment_past_a_limit_is_a_problem_and_never_a_clean_review(github):
    pull = github.shop.open_pull(cart())
    pull.review(RABBIT, "**Actionable comments posted: 0**\n" + "a " * 500_000)
    pull.push(cart(_1=None))
    pull.comment(RABBIT, "cart.py", 3, "The total overflows.\n\n" + "<details>" * 5_000)
    evidence = imported(github, bots=[RABBIT])
    assert evidence.runs["finding_count"].to_list() == [None, 1]
    assert sorted("300,000 characters" in message for message in evidence.problems["message"]) == [
        False,
        True,
    ]
    assert evidence.findings["title"].to_list() == ["The total overflows"]


def test_after_a_time_out_the_query_is_split_at_once_and_stays_small(github):
    for _ in range(45):
        github.shop.open_pull(head=github.shop.tips["refs/heads/main"])
    github.shop.pulls[1].review(BOT, "No issues found.")
    github.fail(502, when="ids", times=2)
    imported(github)
    sizes = [
        len(request.body["variables"]["ids"])
        for request in github.requests
        if "ids" in (request.body or {}).get("variables", ())
    ]
    assert sizes == [20, 10] + [5] * 9


VERSION_1 = """query($id: ID!) { node(id: $id) { ... on PullRequest {
  id number title body state updatedAt closedAt baseRefOid headRefOid additions deletions changedFiles
  reviews(first: 9) { nodes { id url body author { __typename login } state submittedAt commit { oid } } }
  reviewThreads(first: 9) { nodes {
    isResolved resolvedBy { login } diffSide startDiffSide subjectType
    comments(first: 1) { nodes {
      id url body author { __typename login } createdAt path diffHunk originalLine originalStartLine
      originalCommit { oid } pullRequestReview { id } reactions(first: 3) { nodes { user { login } } }
    } }
  } }
} } }"""


def as_version_1(github, store):
    """Store what the first release kept of the pull request: no replies, and no folded findings."""
    with GitHub() as client:
        pull = client.graphql(VERSION_1, id=f"pull_{github.shop.pulls[1].id}")["node"]
    threads = [
        thread | {"comment": thread.pop("comments")["nodes"][0]} for thread in pull["reviewThreads"]["nodes"]
    ]
    pull |= {
        "reviews": pull["reviews"]["nodes"],
        "reviewThreads": threads,
        "comments": [],
        "timelineItems": [],
    }
    listing, traced = (json.loads((store / name).read_text()) for name in ("listing.json", "traced/1.json"))
    traced["runs"][0]["findings"] = []
    files = {
        "fetched/1.json": {"pull": pull, "authors": {}, "digest": "d"},
        "listing.json": {name: listing[name] for name in ("start", "end", "pulls")},
        "traced/1.json": {"digest": "d", "considered": traced["considered"], "runs": traced["runs"]},
    }
    for name, content in files.items():
        (store / name).write_text(json.dumps({"version": 1} | content))
    github.requests.clear()
    github.git_requests.clear()


def test_an_earlier_import_is_upgraded_in_place_and_asks_only_for_what_it_lacks(github):
    pull = github.shop.open_pull(cart())
    review = pull.review(RABBIT, written.CODERABBIT_REVIEW)
    pull.comment(RABBIT, "cart.py", 30, written.CODERABBIT_INLINE, review=review).reply(
        "dev", "False positive"
    )
    pull.push(cart(_13="mended()"))
    pull.merge()
    fresh = imported(github, bots=[RABBIT])
    [store] = Path("github/.import").glob("127*")

    as_version_1(github, store)
    upgraded = imported(github, bots=[RABBIT])
    assert upgraded.findings.equals(fresh.findings) and upgraded.runs.equals(fresh.runs)
    _, _, asked = github.requests
    assert "replies" in asked.body["query"] and "diffHunk" not in asked.body["query"]
    assert github.git_requests == []

    as_version_1(github, store)
    github.repository("acme/blog")
    imported(github, bots=[RABBIT], project="acme/blog")
    assert daydream.load("github").findings["outcome"].to_list() == [
        "ignored",
        "acted_on",
        "ignored",
        "ignored",
    ]
    assert not any("shop" in json.dumps([request.path, request.body]) for request in github.requests)
    assert imported(github, bots=[RABBIT]).findings.equals(fresh.findings)


def test_a_benchmark_workspace_has_one_copilot_with_its_folded_findings_and_its_silent_reviews(github):
    copilot = "copilot-pull-request-reviewer[bot]"
    for body in (written.COPILOT_REVIEW, "Copilot reviewed 1 out of 1 files and generated no comments."):
        pull = github.shop.open_pull(cart())
        review = pull.review(copilot, body)
        if "suppressed" in body:
            pull.comment("Copilot", "cart.py", 3, "The total overflows.", review=review)
    benchmark.init("ws")
    benchmark.benchmark("import-prs", "ws", "--pr", 1, "--pr", 2)
    for number in (1, 2):
        gold = [{"title": "The total overflows", "body": "It is 32 bits."}]
        benchmark.apply_gold("ws", benchmark.case_of("ws", number)["case_id"], {"findings": gold})
    assert sorted(daydream.load("ws").runs["reviewer", "finding_count"].rows()) == [
        (copilot, 0),
        (copilot, 3),
    ]
