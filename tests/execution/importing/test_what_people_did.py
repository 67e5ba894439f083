"""An import's yardsticks, likely misses and judged fixes, from a history in which each count is known."""

import json
from pathlib import Path

import pytest

import daydream
from daydream.cli.main import main
from tests.support import judging
from tests.support.browser import all_text
from tests.support.importing import BOT, CART, cart, imported, text
from tests.support.provider import Provider

OVERFLOW = "The `total_price` overflows a 32-bit integer for large baskets."
LEAK = "The receipt file is never closed."


@pytest.fixture
def history(github):
    """Of twelve lines, the bot comments on two and a person on two more; two of the other eight change."""
    shop, lines = github.shop, CART[:12]
    shop.open_pull(cart(), "Before the bot").merge()
    pull = shop.open_pull({"cart.py": text(lines)})
    pull.comment(BOT, "cart.py", 1, OVERFLOW)
    pull.comment(BOT, "cart.py", 3, "Rename this variable.")
    pull.comment("maintainer", "cart.py", 1, "`total_price` overflows the 32-bit integer on a large basket.")
    pull.comment("maintainer", "cart.py", 5, LEAK)
    pull.comment("maintainer", "cart.py", 7, "I would sort these imports.")
    pull.comment("dev", "cart.py", 7, "The author explains this line.")
    pull.comment("linter[bot]", "cart.py", 7, "Line too long.")
    pull.push({"cart.py": text(lines, _1="wide()", _5="close()", _9="a()", _11="b()")})
    pull.merge()
    shop.open_pull(cart(), "Skipped", author="other").merge()
    shop.open_pull(cart(), "Not yet")
    return imported(github)


def test_the_rate_has_two_yardsticks_and_people_show_what_was_missed(history):
    assert daydream.yardsticks(history)["yardstick", "of", "rate", "rate_n"].rows() == [
        ("chance", "findings", 1 / 2, 2),
        ("chance", "uncommented lines", 2 / 8, 2),
        ("people", "findings", 1 / 2, 2),
        ("people", "people's comments", pytest.approx(2 / 3), 3),
    ]
    assert daydream.likely_misses(history)["reviewer", "body", "saw_the_commit"].rows() == [(BOT, LEAK, True)]

    pulls = history.pull_requests
    assert pulls["reviews", "first_comment_s"].rows() == [(0, None), (1, 180.0), (0, None), (0, None)]
    assert pulls["author"].n_unique() == 2 and "dev" not in pulls["author"]
    assert history.runs["author", "closed_at"].rows() == pulls.filter(reviews=1)["author", "closed_at"].rows()
    assert (Path("github") / pulls["mirror"][1] / "HEAD").exists()

    assert main(["report", "github", "--out", "out"]) == 0
    [page] = Path("out/reports").glob("*.html")
    shown = all_text(page)
    assert "against 25% of similar lines that nobody commented on" in shown
    assert "seems to have missed 1 of people" in shown and "The receipt file is never closed" in shown
    assert "Skipped" in shown and "Not yet" not in shown and "Before the bot" not in shown


def test_a_judge_decides_from_the_later_diff_and_is_asked_once(history, monkeypatch):
    def answer(request):
        given = judging.fenced(request, "input")
        assert "+wide()" in given["laterChanges"][0] and "helper" not in request.text
        return {
            "reason": "Seen.",
            "verdict": "not_fixed" if "overflows" in given["comment"]["body"] else "fixed",
        }

    with Provider(answer) as provider:
        judging.use(provider, monkeypatch)
        for _ in range(2):
            findings = daydream.check_fixes(history, output_dir="out").findings
            assert findings["outcome", "outcome_basis", "code_outcome"].rows() == [
                ("ignored", "judge", "acted_on"),
                ("acted_on", "judge", "ignored"),
            ]
        assert len(provider.requests) == 2
    assert findings["outcome_evidence"][0] == "model:judge-1 finds it not fixed: Seen."

    assert main(["judge", "prepare", "github", "--job", "fixes", "--judge-model", "me", "--out", "out"]) == 0
    [batch] = (json.loads(path.read_text()) for path in Path("out/tmp/batches").glob("fixes-*.json"))
    answers = {"1": {"reason": "Hidden.", "verdict": "unclear"}, "2": {"reason": "Seen.", "verdict": "fixed"}}
    Path(batch["answerFile"]).write_text(json.dumps({"batch": batch["batch"], "answers": answers}))
    assert main(["judge", "store", "--out", "out"]) == 0
    findings = daydream.check_fixes(history, "agent", output_dir="out").findings
    assert findings["outcome", "outcome_basis"].rows() == [("acted_on", "lines"), ("acted_on", "judge")]


def test_two_bots_are_compared_only_on_evidence_that_both_could_have_had(github):
    pull = github.shop.open_pull(cart())
    for bot, note in ((BOT, "\n\n✅ Confirmed as addressed by @dev"), ("quiet[bot]", "")):
        pull.comment(bot, "cart.py", 5, f"{OVERFLOW}{note}")
        pull.comment(bot, "cart.py", 9, LEAK).reply("dev", "Done.")
    pull.say("lister[bot]", f"## Issues\n- `cart.py:5` - {OVERFLOW}\n- `cart.py:9` - {LEAK}")
    pull.push(cart(_30="guard()"))
    pull.merge()
    evidence = imported(github, "--extract", bots=[BOT, "quiet", "lister"])
    assert (
        evidence.findings["outcome"].to_list() == ["acted_on"] * 2 + ["ignored", "acted_on"] + ["ignored"] * 2
    )
    for rival, rate, note in (("quiet[bot]", 0.5, "own note"), ("lister[bot]", 0, "later commits alone")):
        result = daydream.comparison(evidence, "reviewer", BOT, rival, ["acted_on_rate"])
        assert result.table["baseline", "candidate"].rows() == [(rate, rate)]
        assert any(note in sentence for sentence in result.notes)
