"""Each bot's layout. The accuracy on real comments is measured by ``benchmarks/bot_comments.py``."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from daydream.evidence.comments.bots import BOTS
from daydream.evidence.comments.parser import is_finding, parse_comment, parse_summary
from daydream.evidence.comments.replies import answer_of
from tests.support import bot_comments as written

BUTTON = (
    '<a href="https://example.test">\n  <picture>\n    <img src="open.svg" alt="Open">\n  </picture>\n</a>'
)
INLINE = [
    ("coderabbitai", written.CODERABBIT_INLINE, "Round the total once", "high", "functional correctness"),
    ("coderabbitai", "_🧹 Nitpick (assertive)_\n\n**Shorten `a_b`.**", "Shorten `a_b`", "low", "nitpick"),
    (
        "gemini-code-assist",
        "![security-high](s.svg) ![high](h.svg)\n\nIt is unchecked.",
        "It is unchecked",
        "high",
        "security",
    ),
    (
        "cursor",
        f"### Tax is lost\n\n<!-- **Low Severity** -->\n\nIt is.\n\n{BUTTON}",
        "Tax is lost",
        "low",
        None,
    ),
    (
        "greptile-apps",
        '<a href="#"><img alt="P0" src="p.svg"></a> The key is logged.',
        "The key is logged",
        "critical",
        None,
    ),
    ("qodo-code-review", written.QODO_INLINE, "Total & tax overflow", "high", "correctness"),
    (
        "sourcery-ai",
        "**security (python.lang.audit.eval):** `eval` is unsafe.",
        "`eval` is unsafe",
        None,
        "security",
    ),
    (
        "devin-ai-integration",
        f"<!-- devin-review-comment {{}} -->\n🟡 **The tax is lost twice**\n\n{BUTTON}",
        "The tax is lost twice",
        "medium",
        None,
    ),
    ("devin-ai-integration", "📝 **Info: The tax is rounded**\n\nSo.", "The tax is rounded", "low", None),
    ("claude", "🟡 The test checks too little.", "The test checks too little", "low", None),
    ("claude", "🟣 The old code leaks.", "The old code leaks", None, None),
    (
        "sentry",
        "**Bug:** It divides by zero.\n<sub>Severity: HIGH | Confidence: 0.9</sub>",
        "It divides by zero",
        "high",
        "bug",
    ),
    (
        "cubic-dev-ai",
        '<!-- metadata:{"confidence":8} -->\nP2: The cache grows. Bound it.',
        "The cache grows",
        "medium",
        None,
    ),
]


@pytest.mark.parametrize(("login", "body", "title", "severity", "category"), INLINE)
def test_an_inline_comment_has_its_labels_and_no_boilerplate(login, body, title, severity, category):
    comment = parse_comment(body, f"{login}[bot]")
    assert is_finding(body, inline=True)
    assert (comment.title, comment.severity, comment.category) == (title, severity, category)
    assert not any(mark in comment.body for mark in ("<", "![", "Do it", "🟡", "Severity"))


def test_confidence_and_the_bots_own_note_are_read():
    assert [parse_comment(body, login).confidence for login, body, *_ in INLINE[-2:]] == ["0.9", "8"]
    notes = {
        "It leaks.\n\n✅ Addressed in commits abc1234 to def5678": ("abc1234", "def5678"),
        "It leaks.\n\n✅ Confirmed as addressed by @dev": (),
        "*Resolved in [`abc1234`](https://example.test)*\n\nIt leaks.": ("abc1234",),
        "It leaks.": None,
    }
    for body, commits in notes.items():
        assert (parse_comment(body).addressed_in, parse_comment(body).body) == (commits, "It leaks.")


SUMMARIES = {
    written.CODERABBIT_REVIEW: [
        ("The discount is taken twice", "critical", "cart.py", 12, 14),
        ("Name the limit", "low", "cart.py", 20, 20),
        ("Sort the imports", "low", "cart.py", 22, 22),
    ],
    written.CODERABBIT_NEWER_REVIEW + "\n<!-- by CodeRabbit -->": [
        ("Close the file", "high", "src/cart.py", 8, 9)
    ],
    written.COPILOT_REVIEW: [
        ("The mean of no items is undefined", None, "cart.py", 5, 5),
        ("The voucher stays valid", None, "cart.py", 9, 9),
    ],
    written.GREPTILE_SUMMARY: [("The lock is never released", "high", "src/cart.py", 8, 9)],
    written.GREPTILE_ADDITIONAL + "<!-- greptile_comment -->": [
        ("The lock is never released", None, "src/cart.py", 8, 9)
    ],
    written.QODO_REVIEW: [
        ("Total & tax overflow", "high", "cart.py", 8, 9),
        ("save is retried for ever", "medium", "cart.py", 8, 9),
    ],
    written.PR_AGENT_GUIDE: [("Overflow", None, None, 8, 9), ("Missing Tests", None, None, None, None)],
    written.PR_AGENT_SUGGESTIONS: [
        ("Close the file", "medium", "src/cart.py", 8, 9),
        ("Check the sign", "high", "src/tax.py", 3, 3),
    ],
    written.SOURCERY_REVIEW: [("The retries never end", None, None, None, None)],
    written.CODEX_REVIEW: [("Close the file", "medium", "src/cart.py", 8, 9)],
}


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("body", SUMMARIES, ids=range(len(SUMMARIES)))
def test_the_findings_in_a_summary_are_read_under_any_account(body, ending):
    summary = parse_summary(body.replace("\n", ending), "someone")
    found = [
        (each.title, each.severity, each.path, each.start_line, each.end_line) for each in summary.findings
    ]
    assert (summary.kind, found) == ("review", SUMMARIES[body])
    assert all(count.stated == count.found for count in summary.counts)


@pytest.mark.parametrize(
    ("login", "body", "kind", "inline", "commit"),
    [
        ("sourcery-ai", written.SOURCERY_REVIEW, "review", 3, None),
        ("greptile-apps", written.GREPTILE_SUMMARY, "review", None, written.SHA),
        ("qodo-merge-pro", written.PR_AGENT_SUGGESTIONS, "review", None, "1a2b3c4"),
        ("cursor", "Cursor Bugbot has reviewed your changes and found no new issues!", "review", 0, None),
        (
            "cubic-dev-ai",
            f"**2 issues found** across 3 files\n<!-- cubic:review-post:x:{written.SHA}:y -->",
            "review",
            2,
            written.SHA,
        ),
        (
            "chatgpt-codex-connector",
            "Codex Review: Didn't find any major issues.\n\n**Reviewed commit:** `1a2b3c4d`",
            "review",
            None,
            "1a2b3c4d",
        ),
        ("chatgpt-codex-connector", "**Summary**\n* Changed the cart.", "other", None, None),
        ("gemini-code-assist", "## Summary of Changes\n\nAdds a cart.", "description", None, None),
        ("coderabbitai", "A layout that is new, with three points.", "unknown", None, None),
        *(("someone", notice, "other", None, None) for notice in written.NOTICES),
    ],
)
def test_a_summary_has_a_kind_and_may_state_a_count_and_a_commit(login, body, kind, inline, commit):
    summary = parse_summary(body, login)
    assert (summary.kind, summary.stated_inline, summary.commit) == (kind, inline, commit)


@given(st.sampled_from([*SUMMARIES, *(body for _, body, *_ in INLINE)]), st.sampled_from(BOTS), st.data())
def test_a_damaged_comment_is_read_without_an_error_and_shows_no_token(body, bot, data):
    start, end = sorted(data.draw(st.integers(0, len(body))) for _ in range(2))
    damaged = body[:start] + data.draw(st.sampled_from(["", "```\n", "<!--", "<details>", "\0"])) + body[end:]
    for found in (
        parse_comment(damaged, bot.logins[0]),
        *parse_summary(damaged, bot.logins[0], split=True).findings,
    ):
        assert found.title and not set(f"{found.title}{found.body}{found.path}") & set("\0\1\2\3")


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("Fixed in `1a2b3c4`.", "fixed"),
        ("Good catch, fixed in a follow-up", "fixed"),
        ("@helper done", "fixed"),
        ("Thanks! I've added a check.", "fixed"),
        ("False positive: the caller checks it.", "rejected"),
        ("Won’t fix, it is by design.", "rejected"),
        ("That isn't an issue here.", "rejected"),
        ("Good point.", "agreed"),
        ("Is this fixed?", None),
        ("Not fixed yet.", None),
        ("This should be fixed in a later change.", None),
        ("That is not a false positive.", None),
        ("> False positive\n\nWhy do you say that", None),
        ("Fixed-size buffers are used here.", None),
    ],
)
def test_a_reply_claims_a_fix_rejects_agrees_or_does_none_of_these(reply, answer):
    assert answer_of(reply) == answer
