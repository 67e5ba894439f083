"""The comments here are model-written, in the layouts that review bots use."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from daydream.evidence.comments.parser import is_finding, parse_comment
from daydream.evidence.comments.status import is_notice, says_clean


@pytest.mark.parametrize(
    "body",
    [
        "@somebot review",
        "  @SomeBot review.\r\n",
        "@somebot[bot] full review",
        "@some-bot please review this PR again",
        "@somebot",
        "/review",
        "/gemini review",
        "bugbot run",
        "`@somebot review`",
        "<!-- id --> @somebot review",
        None,
        "",
        "👍",
        ":+1:",
        "LGTM!",
        "Looks good to me, thanks!",
        "Fixed in 1a2b3c4d",
        "<!-- only a marker -->",
        "Review in progress…",
        "> [!IMPORTANT]\n> ## Review skipped\n> Draft detected.",
        "No issues found.",
        "**Actionable comments posted: 0**",
    ],
)
def test_a_comment_whose_whole_body_is_a_trigger_or_boilerplate_is_no_finding(body):
    assert not is_finding(body)


@pytest.mark.parametrize(
    "body",
    [
        "@alice this loop never ends",
        "@alice review the lock order here, it can deadlock",
        "/tmp is not writable here",
        "/health should be public",
        "Typo",
        "Looks good, but the file is never closed",
        "`@override` is missing",
        "```suggestion\n```",
        "There are no comments on this function",
        "The rate limit exceeded error is swallowed",
        "这里会溢出",
        "No issues with the logic, but the name is misleading",
        "This function is processing every row twice",
    ],
)
def test_short_and_odd_findings_are_findings(body):
    assert is_finding(body)


def test_a_summary_is_told_from_a_notice():
    assert is_notice("Helper is reviewing this pull request")
    assert not is_notice("## Overview\nThis change adds a retry when the rate limit is exceeded.")
    assert says_clean("Helper reviewed 3 out of 3 changed files and generated no comments.")
    assert not says_clean(
        "Found 2 issues: the total overflows, and there are no comments on the new function."
    )


@pytest.mark.parametrize(
    ("body", "title", "severity", "category"),
    [
        (
            "_⚠️ Potential issue_ | _🟠 Major_\n\n**Close the file.**\n\nIt leaks.",
            "Close the file",
            "high",
            "potential issue",
        ),
        ("_🧹 Nitpick_ | _🔵 Trivial_\n\n**Shorten this name.**", "Shorten this name", "low", "nitpick"),
        (
            "**<sub><sub>![P1 Badge](p1.svg)</sub></sub>  Guard the empty list**\n\nIt fails.",
            "Guard the empty list",
            "high",
            None,
        ),
        ("![medium](m.svg)\n\nThe total overflows. Use a wider type.", "The total overflows", "medium", None),
        (
            "### Bug: Lock is never released\n\n**High Severity**\n\nIt hangs.",
            "Lock is never released",
            "high",
            "bug",
        ),
        ("**issue (bug_risk):** `run_id` may be null.", "`run_id` may be null", None, "bug risk"),
        ("[nitpick] Rename `x`.", "Rename `x`", "low", "nitpick"),
        ("Severity: BLOCKER\nThe key is logged.", "The key is logged", "critical", None),
        ("High memory use in this loop", "High memory use in this loop", None, None),
        ("**Error handling is missing here**", "Error handling is missing here", None, None),
        ("[urgent] Fix this", "[urgent] Fix this", None, None),
    ],
)
def test_labels_are_read_and_an_unstated_severity_stays_unknown(body, title, severity, category):
    comment = parse_comment(body)
    assert (comment.title, comment.severity, comment.category) == (title, severity, category)


def test_repeated_extras_go_and_code_stays():
    comment = parse_comment(
        "Drop the `<!-- x -->` marker.\r\n```html\r\n<!-- kept -->\r\n```\r\n<!-- hidden -->\r\n"
        "<details>\n<summary>📝 Committable suggestion</summary>\n\n"
        "````suggestion\n  a\n  ```\n````\n</details>\n"
        "<details><summary>🤖 Prompt for AI Agents</summary>Do it.</details>\n\nUseful? React with 👍 / 👎."
    )
    assert comment.body == "Drop the `<!-- x -->` marker.\n```html\n<!-- kept -->\n```"
    assert comment.suggestion == "  a\n  ```"


@given(
    st.lists(
        st.sampled_from(
            ["```", "`", "\n", "<!--", "<details>", "**", "_", "[", "high", ":", "\0", "1", "@a", " "]
        )
    )
)
def test_any_markup_gives_a_title(parts):
    assert 0 < len(parse_comment("".join(parts)).title) <= 120
