"""One git history with known fates, served by a loopback GitHub and a loopback GitLab."""

import polars as pl

from tests.support.importing import BOT, CART, cart, imported, text

OLD = [line.replace("cart", "old") for line in CART]


def known_history(shop):
    """Returns the outcome, its basis, the first line and the commit that each title should get."""
    expected = {}

    def comment(pull, title, line, outcome, basis, more="", path="cart.py", author=BOT, **fields):
        expected[title] = (outcome, basis, fields.get("start_line", line), pull.head)
        return pull.comment(author, path, line, f"{title}.{more}", hunk="@@", **fields)

    shop.commit({"old.py": text(OLD)})
    pull = shop.open_pull(cart() | {"gone.py": "a\n"}, body="Why.")
    comment(pull, "Fixed after a shift", 2, "acted_on", "lines")
    comment(pull, "Only shifted", 3, "ignored", "nothing")
    comment(pull, "A range fixed above its last line", 7, "acted_on", "lines", start_line=5)
    comment(pull, "Suggestion", 9, "acted_on", "suggestion", "\n```suggestion\nbetter()\n```").applied = True
    comment(pull, "Fixed elsewhere", 11, "acted_on", "reply", resolved=True).reply(
        "dev", "Good catch, fixed in a follow-up"
    )
    comment(pull, "Refuted", 12, "dismissed", "reply").reply("dev", "False positive")
    comment(pull, "Refuted and then changed", 13, "dismissed", "reply").reply("dev", "This is intentional.")
    comment(pull, "Only asked about", 14, "ignored", "nothing").reply("dev", "Is this fixed?")
    comment(pull, "The bot talked to itself", 15, "ignored", "nothing").reply(BOT, "Fixed.")
    comment(pull, "Liked", 16, "acted_on", "reaction", thumbs_up=["dev"])
    comment(pull, "Disliked", 17, "dismissed", "reaction", thumbs_down=["dev"])
    comment(pull, "Seeded thumbs", 18, "ignored", "nothing", thumbs_up=[BOT], thumbs_down=[BOT])
    comment(pull, "Resolved untouched", 19, "dismissed", "resolved", resolved=True)
    comment(pull, "Changed and changed back", 21, "ignored", "nothing")
    comment(pull, "A whole file", None, "acted_on", "lines", path="gone.py")
    noted = comment(pull, "Noted by the bot", 23, "acted_on", "bot_note", resolved=BOT)
    comment(
        pull, "Noted with a foreign commit", 24, "ignored", "nothing", "\n\n✅ Addressed in commit 1234abc"
    )
    comment(pull, "A person's point", 26, "acted_on", "lines", author="maintainer")
    shifted = {"_1": f"header()\nheader()\n{CART[0]}"}
    pull.push(cart(**shifted, _21="detour()"))
    comment(pull, "On the second commit", 32, "acted_on", "lines")
    fixes = {f"_{line}": f"mended({line})" for line in (2, 5, 13, 26, 30)}
    fix = pull.push(cart(**shifted, **fixes, _9="better()") | {"gone.py": None})
    noted.edit(f"{noted.body}\n\n✅ Addressed in commit {fix[:7]}")
    pull.merge()

    pull = shop.open_pull({"old.py": text(OLD, _5=None, _10=None, _20="mine()")})
    comment(pull, "Deleted line restored", 5, "acted_on", "lines", path="old.py", side="LEFT")
    comment(pull, "Deleted line stays deleted", 10, "ignored", "nothing", path="old.py", side="LEFT")
    comment(pull, "Main changed it", 20, "ignored", "nothing", path="old.py")
    theirs = {"_1": f"import os\n{OLD[0]}", "_22": "theirs()"}
    shop.commit({"old.py": text(OLD, **theirs)})
    pull.update_from_main("rebase")
    pull.push({"old.py": text(OLD, **theirs, _10=None, _20="mine()")})
    pull.close()

    pull = shop.open_pull(cart(), author=None)
    comment(pull, "Fixed by amending", 4, "acted_on", "lines")
    comment(pull, "Survived amending", 8, "ignored", "nothing")
    pull.force_push(cart(_1=None, _4="fixed()"))
    pull.merge()

    shop.open_pull(cart(), "Never reviewed").merge()
    comment(shop.open_pull(cart()), "Still open", 4, None, None)
    return expected


def comments_of(evidence):
    findings = evidence.findings.join(evidence.runs.select("run_id", "head_sha"), on="run_id")
    columns = [
        "title",
        "outcome",
        "outcome_basis",
        "start_line",
        "head_sha",
        "end_line",
        "path",
        "side",
        "outcome_evidence",
    ]
    return pl.concat([findings[columns], evidence.people_comments[columns]]).sort("title")


def test_both_forges_give_each_comment_its_known_outcome(github, gitlab):
    expected = known_history(github.shop)
    gitlab.folder, gitlab.repositories, gitlab.resolves_outdated = github.folder, github.repositories, True
    gitlab.page_size = 7
    from_github, from_gitlab = imported(github), imported(gitlab)

    assert {row[0]: row[1:5] for row in comments_of(from_github).rows()} == expected
    assert comments_of(from_gitlab).rows() == comments_of(from_github).rows()
    yardstick = ["code_outcome", "thread_outcome", "similar_spans", "similar_spans_changed"]
    assert from_gitlab.findings[yardstick].equals(from_github.findings[yardstick])
    pulls = ["case_id", "state", "reviews", "first_comment_s", "base_sha", "head_sha"]
    assert (
        from_gitlab.pull_requests[pulls]
        .drop("reviews", "first_comment_s")
        .equals(from_github.pull_requests[pulls].drop("reviews", "first_comment_s"))
    )
    for evidence in (from_github, from_gitlab):
        assert evidence.pull_requests.filter(reviews=0)["title"].to_list() == ["Never reviewed"]
        assert evidence.problems.is_empty()
    assert set(from_gitlab.runs["format"]) == {"gitlab"}
    assert {request.method for request in gitlab.requests if request.path != "/graphql"} == {"GET"}

    gitlab.fail(404, when="/graphql", times=99)
    assert imported(gitlab, "--refresh").findings.equals(from_gitlab.findings)
    assert any(request.path.endswith("/award_emoji") for request in gitlab.requests)
