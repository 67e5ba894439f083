"""The leaderboard as the report shows it, and the A-against-B report on cases with gold."""

import html
import json
import re

import pytest

from daydream.cli.main import main
from tests.report.histories import contest, report, scored, tables


def rows(result, after):
    """The cells of the first table after this text."""
    body = result["report"].read_text().split(after, 1)[1].split("<tbody>", 1)[1].split("</tbody>", 1)[0]
    return [
        [
            " ".join(html.unescape(re.sub("<[^>]+>", " ", cell)).split())
            for cell in re.findall("<td.*?</td>", row)
        ]
        for row in body.split("<tr>")[1:]
    ]


def test_a_reviewer_with_no_findings_has_recall_0_and_precision_na():
    result = report(tables("runs", **contest(6, {"silent": [], "keen": range(3)})))
    _, name, _, precision, recall, *counts = rows(result, "Leaderboard")[1]
    assert name.startswith("silent") and precision == "n/a" and recall.startswith("0% ")
    assert counts == ["0", "0", "6", "6"]


@pytest.mark.parametrize(("found", "cases", "wilson"), [(17, 20, (64, 95)), (850, 1000, (83, 87))])
def test_17_of_20_and_850_of_1000_both_show_their_count_and_interval(found, cases, wilson):
    (row,) = rows(report(tables("runs", **contest(cases, {"bot": range(found)}))), "Leaderboard")
    value, *limits = map(int, re.findall(r"(\d+)%", row[4]))
    assert value == 85 and limits == pytest.approx(wilson, abs=2)
    assert (row[5], row[8]) == (f"{found:,}", f"{cases:,}")


def test_the_frontier_the_unfound_gold_and_a_reviewer_that_was_not_isolated():
    found = {"cheap": range(3), "good": range(8), "wasteful": range(5)}
    labels = {"cost_usd": {"cheap": 0.01, "good": 0.1, "wasteful": 0.5}}
    labels["isolated"] = {"cheap": True, "good": False, "wasteful": True}
    result = report(tables("runs", **contest(10, found, **labels)))
    assert "both cheaper and better: cheap and good." in result["report"].read_text()
    assert [row[1] for row in rows(result, "Gold that nobody finds (2)")] == ["Defect 8", "Defect 9"]
    assert ["not isolated" in row[1] for row in rows(result, "Leaderboard")] == [True, False, False]


def test_code_review_bench_is_shown_with_its_published_counts_and_under_every_judge(samples):
    published = json.loads((samples / "martian/published.json").read_text())
    judge = next(name for name in published if "gpt" in name)
    result = report(samples / "martian", "--counting", "published", "--judge", judge)
    shown = {row[1].split()[0]: list(map(int, row[5:8])) for row in rows(result, "Leaderboard")}
    assert shown == {tool: [each["tp"], each["fp"], each["fn"]] for tool, each in published[judge].items()}
    assert len(rows(result, "F1 under each judge and counting")[0]) == 1 + 3 * 2
    assert result["summary"].read_text().startswith("# Which reviewer does best?")


def test_a_against_b_goes_down_to_the_cases_and_the_findings_behind_them():
    found = {"old": [0, 1, 2], "new": range(1, 11), "other": []}
    source = tables("runs", **contest(12, found, extra={"new": [11]}))
    sides = ["-p", "by", "reviewer", "-p", "baseline", "old", "-p", "candidate", "new"]
    result = report(source, "--notebook", "compare", *sides)
    assert (result["selected"], result["excluded"]) == (24, 12)
    assert "new won 8 of the 12 cases that both sides ran, and lost 1" in result["summary"].read_text()
    assert rows(result, "Lost by new (1)") == [["Case 0 c0", "1.00", "0.00", "−1.00"]]
    assert rows(result, "Found by old more than by new") == [["high", "Defect 0 Case 0", "1 of 1", "0 of 1"]]
    assert rows(result, "Raised by new and not in gold") == [["A noise in 11", "Case 11"]]


def test_a_against_b_takes_the_newest_change_and_keeps_release_1_10_apart_from_1_1(capsys):
    releases = ["1.1", "1.9", "1.10"]
    source = tables("runs", runs=scored(60, release=lambda n: releases[n // 20], team=lambda n: "xyz"[n % 3]))
    for words, title in [
        ([], "# Release 1.10 against 1.9"),
        (
            ["-p", "by", "release", "-p", "baseline", "1.10", "-p", "candidate", "1.1"],
            "# Release 1.1 against 1.10",
        ),
    ]:
        assert report(source, "--notebook", "compare", *words)["summary"].read_text().startswith(title + "\n")
    assert main(["report", str(source), "--notebook", "compare", "-p", "by", "team"]) == 1
    assert "they have x, y and z" in capsys.readouterr().err
