import pytest

import daydream
from tests.support.judging import NULL_USER, SQL_SEARCH, TYPO, contest, edges, history


def by_length(review):
    return {"readability": (len(review["findings"]), "Counted."), "brevity": 7.5, "importance": None}


def test_a_function_assesses_under_its_own_name_beside_other_judges():
    seen = []

    def watching(review):
        seen.append(review)
        return {}

    judged = daydream.assess(daydream.assess(daydream.assess(history([1])), by_length), by_length)
    assert judged.scores.filter(judge="by_length").select("metric", "value", "reason").rows() == [
        ("readability", 2, "Counted."),
        ("brevity", 7.5, None),
        ("importance", None, None),
    ]
    assert judged.scores.filter(judge="offline").height == 7
    daydream.assess(history([1]), watching)
    assert [finding["body"] for finding in seen[0]["findings"]] == [NULL_USER, TYPO]
    assert "+send(user.email)" in seen[0]["diffs"]["users.py"]


def test_a_function_matches_and_its_verdicts_make_a_leaderboard():
    def equal(finding, gold):
        return (0.9, "The same words.") if finding["body"] == gold["body"] else False

    judged = daydream.match(contest([TYPO, NULL_USER], [NULL_USER, SQL_SEARCH]), equal)
    assert edges(judged) == [("f2", "g1")]
    assert daydream.leaderboard(judged, judge="equal").select("tp", "fp", "fn").row(0) == (1, 1, 1)


def test_a_run_on_which_the_function_fails_is_unscored_and_named(capsys):
    def picky(review):
        return {"readability": 10 / (int(review["run_id"][-1]) - 1)}

    judged = daydream.assess(history(), picky)
    assert judged.judgments["state"].to_list() == ["failed", "scored", "scored"]
    assert judged.scores["value"].to_list() == [10, 5]
    assert "run-1: it raised ZeroDivisionError" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (7, "must return a dict"),
        ({"readability": 11}, "from 0 to 10"),
        ({"readability": float("nan")}, "from 0 to 10"),
        ({"cost_usd": 1}, "cannot be called 'cost_usd'"),
    ],
)
def test_a_function_that_never_gives_a_valid_answer_is_an_error(answer, message):
    def broken(review):
        return answer

    with pytest.raises(daydream.DaydreamError, match=message):
        daydream.assess(history(), broken)


def test_a_lambda_has_no_name_to_keep_its_verdicts_under():
    with pytest.raises(daydream.DaydreamError, match="`def`"):
        daydream.match(contest([TYPO], [TYPO]), lambda finding, gold: True)
